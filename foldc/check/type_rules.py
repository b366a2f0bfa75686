"""Which types are valid, whether a pipeline or a Python annotation names them."""

import re

from foldc.model.types import BOOL, DATE, FLOAT, INT, MAX_PRECISION, TEXT, TIMESTAMP, Type, decimal_type, list_type
from foldc.plan.operations import Mismatch
from foldc.syntax.limits import MAX_RECORD_PARTS, MAX_TYPE_DEPTH

PLAIN_TYPES: dict[str, Type] = {type.kind: type for type in (TEXT, INT, FLOAT, BOOL, DATE, TIMESTAMP)}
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


def check_size(type: Type) -> None:
    """Raises Mismatch if the type of a computed value is past the limits."""
    if (type.item or type.fields) and is_too_large(type):
        raise Mismatch(f"the type of this value {TOO_LARGE}")


def type_from_text(text: str) -> Type | None:
    """Parses a type other than a record, written as in a pipeline."""
    text = text.replace(" ", "")
    if digits := re.fullmatch(r"decimal\(([0-9]{1,2}),([0-9]{1,2})\)", text):
        precision, scale = map(int, digits.groups())
        return decimal_type(precision, scale) if is_valid_decimal(precision, scale) else None
    if text.startswith("list<") and text.endswith(">") and text.count("<") < MAX_TYPE_DEPTH:
        item = type_from_text(text[5:-1])
        return item and list_type(item)
    return PLAIN_TYPES.get(text)
