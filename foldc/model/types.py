"""The language's types, shared by the compiler and the programs it emits.

In Python a value is None, str, int, float, Decimal (at its type's scale), bool, date,
datetime (naive), list, or dict (a record, in field order).
"""

from __future__ import annotations

from typing import Literal, NamedTuple

Kind = Literal["text", "int", "float", "decimal", "bool", "date", "timestamp", "list", "record", "null"]

MAX_PRECISION = 38
INT_MIN = -(2**63)
INT_MAX = 2**63 - 1


class Type(NamedTuple):
    kind: Kind
    precision: int = 0
    scale: int = 0
    item: Type | None = None
    fields: tuple[tuple[str, Type], ...] = ()

    def __str__(self) -> str:
        if self.kind == "decimal":
            return f"decimal({self.precision}, {self.scale})"
        if self.kind == "list":
            return f"list<{self.item}>"
        if self.kind == "record":
            return "{" + ", ".join(f"{name}: {field}" for name, field in self.fields) + "}"
        return self.kind


TEXT = Type("text")
INT = Type("int")
FLOAT = Type("float")
BOOL = Type("bool")
DATE = Type("date")
TIMESTAMP = Type("timestamp")
# The type of a bare `null` while it is being checked; no column or finished expression has it.
NULL = Type("null")


def decimal_type(precision: int, scale: int) -> Type:
    return Type("decimal", precision, scale)


def list_type(item: Type) -> Type:
    return Type("list", item=item)


def record_type(*fields: tuple[str, Type]) -> Type:
    return Type("record", fields=fields)
