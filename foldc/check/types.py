"""Types as they are written."""

from foldc.check.draft import Draft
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
from foldc.syntax import tree
from foldc.syntax.limits import MAX_RECORD_PARTS, MAX_TYPE_DEPTH
from foldc.syntax.suggestions import suggest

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


def special_kind(written: tree.TypeName) -> str | None:
    """The name of a type that no value has, such as `path`, which only parameters have."""
    is_bare = written.name and not written.numbers and not written.item
    return written.name.text if written.name and is_bare and written.name.text in _SPECIAL else None


def resolve_type(draft: Draft, written: tree.TypeName) -> Type | None:
    type = _resolve(draft, written)
    if type and is_too_large(type):
        draft.error(written.span, f"this type {TOO_LARGE}")
        return None
    return type


def _resolve(draft: Draft, written: tree.TypeName) -> Type | None:
    if written.name is None:
        return _record(draft, written)
    name = written.name.text
    if name == "decimal":
        numbers = [int(number.text) if number.text.isdigit() else -1 for number in written.numbers]
        if len(numbers) == 2 and is_valid_decimal(*numbers):
            return decimal_type(*numbers)
        draft.error(written.span, "a decimal needs a valid precision and scale", DECIMAL_RULE)
    elif name == "list":
        if written.item:
            item = _resolve(draft, written.item)
            return item and list_type(item)
        draft.error(written.span, "a list needs the type of its items", "write `list<text>`, say")
    elif name not in _PLAIN:
        usual = _FOREIGN.get(name.lower())
        hint = f"write `{usual}`" if usual else suggest(name, [*_PLAIN, "decimal", "list"], "types")
        draft.error(written.name.span, f"no type `{name}`", _SPECIAL.get(name, hint))
    elif written.numbers or written.item:
        draft.error(written.span, f"`{name}` takes no arguments")
    else:
        return next(type for kind, type in _PLAIN.items() if kind == name)
    return None


def _record(draft: Draft, written: tree.TypeName) -> Type | None:
    fields: dict[str, tuple[str, Type]] = {}
    for field in written.fields:
        name = field.name.text
        if field.type is None:
            draft.error(field.span, f"field `{name}` needs a type", f"write `{name}: text`, say")
        elif field.from_folder or field.default:
            draft.error(field.span, "only a column can have a default or come from a folder, not a field inside one")
        elif name.lower() in fields:
            draft.error(field.name.span, f"there is already a field `{fields[name.lower()][0]}`")
        elif type := _resolve(draft, field.type):
            fields[name.lower()] = name, type
    if not written.fields:
        draft.error(written.span, "a record needs at least one field")
    return record_type(*fields.values()) if fields and len(fields) == len(written.fields) else None
