"""Resolves the types that a pipeline writes."""

from foldc.check.scope import AliasDefinition, Scope
from foldc.check.type_rules import DECIMAL_RULE, PLAIN_TYPES, TOO_LARGE, is_too_large, is_valid_decimal
from foldc.model.types import Type, decimal_type, list_type, record_type
from foldc.syntax import tree
from foldc.syntax.foreign import type_hint
from foldc.syntax.limits import MAX_TYPE_DEPTH
from foldc.syntax.suggestions import suggest

TYPE_NAMES = (*PLAIN_TYPES, "decimal", "list", "json")
PARAMETER_KINDS = ("path", "stage", "dataset", "column")
_SPECIAL = {
    **dict.fromkeys(PARAMETER_KINDS, "only a parameter can have it"),
    "json": "only a whole column of `read json` or `read jsonl` can have it; write `text`",
}


def special_kind(written: tree.TypeName) -> str | None:
    """The name of a type that no value has, such as `path`, which only parameters have."""
    is_bare = written.name and not written.numbers and not written.item
    return written.name.text if written.name and is_bare and written.name.text in _SPECIAL else None


def resolve_type(scope: Scope, written: tree.TypeName, within: tuple[AliasDefinition, ...] = ()) -> Type | None:
    """The type, or None after an error. `within` are the aliases being resolved, to detect cycles."""
    type = _resolve(scope, written, within)
    if type and is_too_large(type):
        scope.state.error(written.span, f"this type {TOO_LARGE}")
        return None
    return type


def _aliased(scope: Scope, name: tree.Name, within: tuple[AliasDefinition, ...]) -> Type | None:
    alias = scope.use(scope.types[name.text])
    if alias is None:
        return None
    if any(alias is outer for outer in within):
        scope.state.error(name.span, f"type `{name.text}` holds itself")
        return None
    if len(within) >= MAX_TYPE_DEPTH:
        scope.state.abort(name.span, f"this type {TOO_LARGE}")
    if not alias.resolved:
        alias.resolved = (resolve_type(alias.scope, alias.syntax.type, (*within, alias)),)
    return alias.resolved[0]


def _resolve(scope: Scope, written: tree.TypeName, within: tuple[AliasDefinition, ...]) -> Type | None:
    state = scope.state
    if written.name is None:
        return _record(scope, written, within)
    name = written.name.text
    if name == "decimal":
        numbers = [int(number.text) if number.text.isdigit() else -1 for number in written.numbers]
        if len(numbers) == 2 and is_valid_decimal(*numbers):
            return decimal_type(*numbers)
        state.error(written.span, "a decimal needs a valid precision and scale", DECIMAL_RULE)
    elif name == "list":
        if written.item:
            item = _resolve(scope, written.item, within)
            return item and list_type(item)
        state.error(written.span, "a list needs the type of its items", "write `list<text>`, say")
    elif name not in PLAIN_TYPES and name not in scope.types:
        usual = type_hint(name)
        hint = usual or suggest(name, [*PLAIN_TYPES, "decimal", "list", *scope.types], "types")
        if name not in scope.syntax.unparsed_words or usual:
            state.error(written.name.span, f"no type `{name}`", _SPECIAL.get(name, hint))
    elif written.numbers or written.item:
        state.error(written.span, f"`{name}` takes no arguments")
    elif name not in PLAIN_TYPES:
        return _aliased(scope, written.name, within)
    else:
        return PLAIN_TYPES[name]
    return None


def _record(scope: Scope, written: tree.TypeName, within: tuple[AliasDefinition, ...]) -> Type | None:
    state = scope.state
    fields: dict[str, tuple[str, Type]] = {}
    for field in written.fields:
        name = field.name.text
        if field.type is None:
            state.error(field.span, f"field `{name}` needs a type", f"write `{name}: text`, say")
        elif field.from_folder:
            state.error(field.span, "only a column can come from a folder, not a field inside one")
        elif field.default and not tree.is_null(field.default):
            hint = "a field can have `= null`, and `coalesce` gives it any other value"
            state.error(field.span, "only a column can have such a default, not a field inside one", hint)
        elif name.lower() in fields:
            state.error(field.name.span, f"there is already a field `{fields[name.lower()][0]}`")
        elif type := _resolve(scope, field.type, within):
            fields[name.lower()] = name, type
    if not written.fields:
        state.error(written.span, "a record needs at least one field")
    return record_type(*fields.values()) if fields and len(fields) == len(written.fields) else None
