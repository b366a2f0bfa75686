"""Checks the column declarations of a `read`."""

from collections.abc import Iterator
from typing import Any

from foldc.check.expressions import Expressions
from foldc.check.rows import ERROR_TYPE, Rows
from foldc.check.scope import AliasDefinition, Scope
from foldc.check.types import TYPE_NAMES, resolve_type, special_kind
from foldc.model.declarations import FieldPath, inner_fields
from foldc.model.formats import Format
from foldc.model.specs import Input
from foldc.model.text_values import format_value
from foldc.model.types import TEXT, Type
from foldc.plan.expressions import Call, Expression, Literal
from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.limits import MAX_TYPE_DEPTH
from foldc.syntax.suggestions import quoted, suggest


def _written_value(value: Expression) -> Any:
    """The value of a literal, or of a list of them. Raises ValueError for anything else."""
    if isinstance(value, Literal):
        return value.value
    if isinstance(value, Call) and value.function.name == "list":
        return [_written_value(item) for item in value.arguments]
    raise ValueError


def _fields_of(scope: Scope, name: tree.Name) -> tuple[Scope, tuple[tree.Field, ...]]:
    """The scope and field syntax of a named type. The resolved type would lose defaults and `from folder`."""
    first, state = name, scope.state
    for _ in range(MAX_TYPE_DEPTH):
        if name.text not in scope.types:
            break
        alias = scope.use(scope.types[name.text])
        if alias is None:
            return scope, ()
        scope, written = alias.scope, alias.syntax.type
        if written.fields:
            return scope, written.fields
        name = written.name or name
    if name is first and name.text not in (*scope.types, *TYPE_NAMES):
        scope.missing(name, "type", lambda: scope.other_kind(name.text) or suggest(name.text, scope.types, "types"))
    else:
        state.error(first.span, f"type `{first.text}` lists no columns", "write `type NAME = { COLUMN: TYPE, ... }`")
    return scope, ()


def _optional_fields(scope: Scope, written: tree.TypeName, type: Type, path: FieldPath) -> Iterator[FieldPath]:
    """The fields with `= null` inside a type that has been resolved, which does not keep them."""
    if not inner_fields(type):
        return
    if written.item and type.item:
        yield from _optional_fields(scope, written.item, type.item, path)
    elif written.name and (alias := scope.use(scope.types[written.name.text])):
        yield from _optional_fields(alias.scope, alias.syntax.type, type, path)
    for field, (name, of) in zip(written.fields, type.fields, strict=False):
        if field.default:
            yield (*path, name)
        if field.type:
            yield from _optional_fields(scope, field.type, of, (*path, name))


class _AnyFormat(Format):
    holds_json = True
    by_position = True


def check_alias(alias: AliasDefinition) -> None:
    """Check a named type that nothing uses, as leniently as any use would."""
    written = alias.syntax.type
    if written.fields:
        read = tree.Read(written.span, tree.Name(written.span, "json"), (), written.fields)
        DeclaredColumns(alias.scope, read, Rows(), _AnyFormat())
    else:
        resolve_type(alias.scope, written, (alias,))


class DeclaredColumns:
    """Checks the declarations, and adds each column to `rows`."""

    def __init__(self, scope: Scope, read: tree.Read, rows: Rows, format: Format) -> None:
        self.scope, self.read, self.rows, self.format = scope, read, rows, format
        self.columns: list[tuple[str, Type] | None] = []
        self.defaults: list[tuple[str, str | None]] = []
        self.optional_fields: list[FieldPath] = []
        self.json_columns: list[str] = []
        self.from_folder = [format.path_column] if format.path_column else []
        fields = read.fields or ()
        if read.type:
            self.scope, fields = _fields_of(scope, read.type)
            rows.complete = bool(fields)
        for name, type in format.own_columns:
            self.columns.append((name, type))
            scope.is_free(rows, name, read.span, "choose another name")
            rows.put(scope.state.column(name, type))
        if format.own_columns and not all(field.from_folder for field in fields):
            hint = f"it gives {quoted(rows.names)}"
            scope.state.error(read.span, f"`{format.name}` declares no columns but those `from folder`", hint)
            rows.complete, fields = False, ()
        for field in fields:
            self._add(field)
        rows.complete &= any(self.columns)

    def require_some(self) -> None:
        state, span = self.scope.state, self.read.span
        if not any(self.columns) and not self.read.type:
            hint = "list them, as in `{ name: text, amount: int }`; `foldc init FILE` finds them"
            state.error(span, f"`read {self.read.format.text}` needs its columns", hint)
        elif self.format.by_position and 0 < len(self.from_folder) == len(self.columns):
            state.error(span, "with `header = false`, the file's own columns must be listed", "`_` skips one")

    def add_from_path(self, name: str, span: Span) -> None:
        """The `source_path` column, which is a partition column like those `from folder`."""
        self.scope.add(self.rows, self.scope.state.column(name, TEXT), span)
        self.columns.append((name, TEXT))
        self.from_folder.append(name)

    def into(self, spec: Input) -> Input:
        return spec._replace(
            columns=tuple(self.columns),
            defaults=tuple(self.defaults),
            optional_fields=tuple(self.optional_fields),
            format=spec.format.replace(json_columns=tuple(self.json_columns)) if self.json_columns else spec.format,
            from_folder=tuple(self.from_folder),
            source_path=spec.source_path or spec.format.path_column,
        )

    def _add(self, field: tree.Field) -> None:
        state, name = self.scope.state, field.name.text
        if field.type is None and name == "_":
            self.columns.append(None)
            if not self.format.by_position:
                hint = "columns are found by name, and those not declared are ignored"
                state.error(field.span, "`_` skips a position only in csv with `header = false`", hint)
            return
        type = self._type(field) or ERROR_TYPE
        self.scope.add(self.rows, state.column(name, type), field.name.span)
        self.columns.append((name, type))
        if field.from_folder and self.format.is_table:
            state.error(field.span, "no column of a table is `from folder`", "declare it like the others")
        elif field.from_folder:
            self.from_folder.append(name)
            if type.kind in ("list", "record") or name in self.json_columns:
                state.error(field.span, f"`{name}` cannot come from a folder, whose name holds a single value")
            if field.default:
                hint = "without `from folder`, the column is taken from the file, or else a folder, or else the default"
                state.error(field.default.span, "a column `from folder` cannot have a default", hint)
        elif field.default and type != ERROR_TYPE:
            self._default(name, field.default, type)

    def _type(self, field: tree.Field) -> Type | None:
        name = field.name.text
        if field.type is None:
            self.scope.state.error(field.span, f"column `{name}` needs a type", f"write `{name}: text`, say")
            return None
        if special_kind(field.type) == "json" and self.format.holds_json:
            self.json_columns.append(name)
            return TEXT
        type = resolve_type(self.scope, field.type)
        optional = list(_optional_fields(self.scope, field.type, type, (name,))) if type else []
        if optional and not self.format.holds_json:
            message = f"only in `read json` or `read jsonl` can a field inside `{name}` have `= null`"
            self.scope.state.error(field.span, message, f"remove it from `{'.'.join(optional[0])}`")
        self.optional_fields += optional
        return type

    def _default(self, name: str, written: tree.Expression, type: Type) -> None:
        if value := Expressions(self.scope).of_type(written, type, f"the default of `{name}`"):
            try:
                default = _written_value(value)
            except ValueError:
                hint = f"for any other value, default to `null` and use `coalesce({name}, ...)`"
                self.scope.state.error(written.span, "the default of a column is a literal", hint)
            else:
                self.defaults.append((name, None if default is None else format_value(default, type)))
