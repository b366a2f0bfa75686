"""Finds the columns of JSON Lines and Parquet files, whose types may nest."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from foldc.model.types import (
    NULL,
    TEXT,
    Type,
    list_type,
    record_type,
)
from foldc.runtime.formats.json_rows import JsonNumber, JsonObject, json_line_object
from foldc.runtime.formats.parquet import open_parquet, stored_of_arrow
from foldc.runtime.formats.rejects import BadRow, RowFault, refuse_row, shown_value
from foldc.runtime.formats.text import input_lines, is_decoded
from foldc.starter.guesses import ScalarGuess, Starter, can_name, check_encoding
from foldc.syntax.limits import MAX_TYPE_DEPTH


class _JsonGuess:
    def __init__(self, depth: int = 0) -> None:
        self.depth = depth
        self.shapes: set[str] = set()
        self.scalar = ScalarGuess()
        self.item: _JsonGuess | None = None
        self.members: dict[str, _JsonGuess] = {}

    def see(self, value: Any) -> None:
        if isinstance(value, JsonObject | list) and self.depth >= MAX_TYPE_DEPTH - 1:
            self.shapes |= {"record", "list"}
        elif isinstance(value, JsonObject):
            self.shapes.add("record")
            if len(dict(value)) < len(value):
                raise RowFault("", "a key is repeated")
            for key, member in value:
                (self.members.get(key) or self.members.setdefault(key, _JsonGuess(self.depth + 1))).see(member)
        elif isinstance(value, list):
            self.shapes.add("list")
            self.item = self.item or _JsonGuess(self.depth + 1)
            for element in value:
                self.item.see(element)
        elif value is not None:
            self.shapes.add("scalar")
            self.scalar.see(str(value))
            if isinstance(value, JsonNumber):
                self.scalar.kinds -= {"decimal"}
            elif isinstance(value, str):
                self.scalar.kinds &= {"date", "timestamp"}
                if not is_decoded(value):
                    raise RowFault("", "half of a surrogate pair")

    def type(self) -> Type | None:
        if len(self.shapes) > 1:
            return None
        if self.item:
            item = self.item.type()
            return item and list_type(item)
        if "record" not in self.shapes:
            return self.scalar.type()
        return _declarable(record_type(*((key, type) for key, of in self.members.items() if (type := of.type()))))


def jsonl_starter(file: Path, encoding: str) -> Starter:
    starter, guess = Starter("jsonl"), _JsonGuess()
    for number, line in enumerate(input_lines(file, encoding), 1):
        check_encoding(file, number, line, encoding)
        try:
            guess.see(json_line_object(line) if line.strip(" \t\r\n") else None)
        except RowFault as fault:
            if not guess.members:
                refuse_row(BadRow(str(file), number, "", fault.reason, line.rstrip()))
            starter.count_bad(number)
    return _with_fields(starter, guess.type(), guess.members)


def parquet_starter(file: Path) -> Starter:
    with open_parquet(file) as parquet:
        schema = parquet.schema_arrow
    types = ((stored.name, type) for stored in schema if (type := stored_of_arrow(stored).type))
    return _with_fields(Starter("parquet"), _declarable(record_type(*types)), schema.names)


def _with_fields(starter: Starter, row: Type | None, names: Iterable[str]) -> Starter:
    starter.columns = list(row.fields) if row else []
    for name in names:
        if name not in dict(starter.columns):
            starter.notes.append(f"{shown_value(name)} is left out: it has no one type, or no usable name of its own.")
    return starter


def _declarable(type: Type) -> Type | None:
    """The type less the fields that a pipeline cannot declare, if anything is left."""
    if type.item:
        item = _declarable(type.item)
        return item and list_type(item)
    if type.kind != "record":
        return TEXT if type == NULL else type
    fields: dict[str, tuple[str, Type]] = {}
    for name, of in type.fields:
        if can_name(name) and (declarable := _declarable(of)):
            fields.setdefault(name.casefold(), (name, declarable))
    return record_type(*fields.values()) if fields else None
