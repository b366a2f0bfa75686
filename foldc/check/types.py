"""Types as they are written."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from foldc.model.types import (
    BOOL,
    DATE,
    FLOAT,
    INT,
    MAX_PRECISION,
    TEXT,
    TIMESTAMP,
    Type,
    decimal_type,
    list_type,
    record_type,
)
from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.limits import MAX_RECORD_PARTS, MAX_TYPE_DEPTH
from foldc.syntax.suggestions import suggest

if TYPE_CHECKING:
    from foldc.check.scope import Alias, Scope

_PLAIN = {type.kind: type for type in (TEXT, INT, FLOAT, BOOL, DATE, TIMESTAMP)}
_FOREIGN = {
    "str": "text", "string": "text", "varchar": "text", "integer": "int", "bigint": "int", "long": "int",
    "double": "float", "real": "float", "number": "float", "boolean": "bool", "datetime": "timestamp",
}  # fmt: skip
TYPE_NAMES = (*_PLAIN, "decimal", "list", "json")
PARAMETER_KINDS = ("path", "stage", "dataset", "column")
_SPECIAL = {
    **dict.fromkeys(PARAMETER_KINDS, "only a parameter can have it"),
    "json": "only a whole column of `read json` or `read jsonl` can have it; write `text`",
}
DECIMAL_RULE = f"write decimal(p, s): p digits in all, from 1 to {MAX_PRECISION}, and s of them after the point"
TOO_LARGE = f"is past the limit of {MAX_TYPE_DEPTH} levels or {MAX_RECORD_PARTS:,} parts"


def is_valid_decimal(precision: int, scale: int) -> bool:
    return 1 <= precision <= MAX_PRECISION and 0 <= scale <= precision


def is_too_large(type: Type) -> bool:
    level, parts = [type], 0
    for _ in range(MAX_TYPE_DEPTH):
        level = [inner for outer in level for inner in ([outer.item] if outer.item else dict(outer.fields).values())]
        parts += len(level)
        if not level or parts > MAX_RECORD_PARTS:
            break
    return bool(level)


def fits(scope: Scope, span: Span, type: Type) -> bool:
    """Whether the type of a computed value is within the limits."""
    if type.item and is_too_large(type):
        scope.draft.error(span, f"the type of this value {TOO_LARGE}")
        return False
    return True


def type_from_text(text: str) -> Type | None:
    """A type that is no record, from the way that a pipeline writes it."""
    text = text.replace(" ", "")
    if digits := re.fullmatch(r"decimal\(([0-9]{1,2}),([0-9]{1,2})\)", text):
        precision, scale = map(int, digits.groups())
        return decimal_type(precision, scale) if is_valid_decimal(precision, scale) else None
    if text.startswith("list<") and text.endswith(">") and text.count("<") < MAX_TYPE_DEPTH:
        item = type_from_text(text[5:-1])
        return item and list_type(item)
    return next((type for kind, type in _PLAIN.items() if kind == text), None)


def special_kind(written: tree.TypeName) -> str | None:
    """The name of a type that no value has, such as `path`, which only parameters have."""
    is_bare = written.name and not written.numbers and not written.item
    return written.name.text if written.name and is_bare and written.name.text in _SPECIAL else None


def resolve_type(scope: Scope, written: tree.TypeName, within: tuple[Alias, ...] = ()) -> Type | None:
    """`within` are the named types whose definitions are being resolved."""
    type = _resolve(scope, written, within)
    if type and is_too_large(type):
        scope.draft.error(written.span, f"this type {TOO_LARGE}")
        return None
    return type


def _aliased(scope: Scope, name: tree.Name, within: tuple[Alias, ...]) -> Type | None:
    alias = scope.use(scope.types[name.text])
    if alias is None:
        return None
    if any(alias is outer for outer in within):
        scope.draft.error(name.span, f"type `{name.text}` holds itself")
        return None
    if len(within) >= MAX_TYPE_DEPTH:
        scope.draft.give_up(name.span, f"this type {TOO_LARGE}")
    if not alias.resolved:
        alias.resolved = (resolve_type(alias.scope, alias.syntax.type, (*within, alias)),)
    return alias.resolved[0]


def _resolve(scope: Scope, written: tree.TypeName, within: tuple[Alias, ...]) -> Type | None:
    draft = scope.draft
    if written.name is None:
        return _record(scope, written, within)
    name = written.name.text
    if name == "decimal":
        numbers = [int(number.text) if number.text.isdigit() else -1 for number in written.numbers]
        if len(numbers) == 2 and is_valid_decimal(*numbers):
            return decimal_type(*numbers)
        draft.error(written.span, "a decimal needs a valid precision and scale", DECIMAL_RULE)
    elif name == "list":
        if written.item:
            item = _resolve(scope, written.item, within)
            return item and list_type(item)
        draft.error(written.span, "a list needs the type of its items", "write `list<text>`, say")
    elif name not in _PLAIN and name not in scope.types:
        usual = _FOREIGN.get(name.lower())
        hint = f"write `{usual}`" if usual else suggest(name, [*_PLAIN, "decimal", "list", *scope.types], "types")
        if name not in scope.syntax.unparsed_words or usual:
            draft.error(written.name.span, f"no type `{name}`", _SPECIAL.get(name, hint))
    elif written.numbers or written.item:
        draft.error(written.span, f"`{name}` takes no arguments")
    elif name not in _PLAIN:
        return _aliased(scope, written.name, within)
    else:
        return next(type for kind, type in _PLAIN.items() if kind == name)
    return None


def _record(scope: Scope, written: tree.TypeName, within: tuple[Alias, ...]) -> Type | None:
    draft = scope.draft
    fields: dict[str, tuple[str, Type]] = {}
    for field in written.fields:
        name = field.name.text
        if field.type is None:
            draft.error(field.span, f"field `{name}` needs a type", f"write `{name}: text`, say")
        elif field.from_folder or field.default:
            draft.error(field.span, "only a column can have a default or come from a folder, not a field inside one")
        elif name.lower() in fields:
            draft.error(field.name.span, f"there is already a field `{fields[name.lower()][0]}`")
        elif type := _resolve(scope, field.type, within):
            fields[name.lower()] = name, type
    if not written.fields:
        draft.error(written.span, "a record needs at least one field")
    return record_type(*fields.values()) if fields and len(fields) == len(written.fields) else None
