"""Finds the columns of JSON and Parquet files, whose types may nest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from foldc.model.declarations import FieldPath, all_fields
from foldc.model.errors import JobError
from foldc.model.json_paths import path_parts
from foldc.model.specs import Input
from foldc.model.types import NULL, TEXT, Type, list_type, record_type
from foldc.model.wording import shown_path
from foldc.runtime.io.formats.arrow_columns import stored_of_arrow
from foldc.runtime.io.formats.json import JsonFormat, JsonLines
from foldc.runtime.io.formats.json_values import JsonNumber, JsonObject
from foldc.runtime.io.formats.parquet import Parquet, open_parquet
from foldc.runtime.io.formats.parquet_schema import Stored, fits_declared
from foldc.runtime.io.formats.rejects import RowFault, shown_value
from foldc.runtime.io.formats.rows import file_rows
from foldc.runtime.io.formats.text import is_decoded
from foldc.runtime.io.storage.files import InputFile
from foldc.syntax.limits import MAX_TYPE_DEPTH
from foldc.tools.init.guesses import ScalarGuess, Starter, can_name, check_encoding
from foldc.tools.init.wrappers import Outline


class _JsonGuess:
    def __init__(self, depth: int = 0) -> None:
        self.depth = depth
        self.count = 0
        self.objects = 0
        self.shapes: set[str] = set()
        self.scalar = ScalarGuess()
        self.item: _JsonGuess | None = None
        self.members: dict[str, _JsonGuess] = {}

    def see(self, value: Any) -> None:
        self.count += 1
        if isinstance(value, JsonObject | list) and self.depth >= MAX_TYPE_DEPTH - 1:
            self.shapes |= {"record", "list"}
        elif isinstance(value, JsonObject):
            self.shapes.add("record")
            self.objects += 1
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

    def is_sometimes_lacked(self, path: FieldPath) -> bool:
        """Whether some objects of the record that holds this field lack it."""
        if self.item:
            return self.item.is_sometimes_lacked(path)
        member = self.members[path[0]]
        return member.is_sometimes_lacked(path[1:]) if path[1:] else member.count < self.objects

    def type(self) -> Type | None:
        """None if no type would hold all of it."""
        if len(self.shapes) > 1:
            return None
        if self.item:
            item = self.item.type()
            return item and list_type(item)
        if "record" not in self.shapes:
            return self.scalar.type()
        fields = [(key, type) for key, of in self.members.items() if (type := of.type())]
        record = _declarable(record_type(*fields))
        return record if record and len(record.fields) == len(self.members) else None


def json_starter(format: JsonLines, files: Sequence[InputFile], at: str | None) -> Starter:
    """With None for `at`, it looks for the rows."""
    documents = format.deeper(path_parts(at or ""))
    if at is not None:
        return _starter_as(documents, files) if at else _without_path(format, documents, files)
    outline = Outline(format, files)
    with suppress(JobError):
        if outline.row_path:
            starter = _starter_as(documents.replace(at=outline.row_path), files)
            starter.notes.append("What stands beside the rows is left out. To keep it, run init with --at ''.")
            return starter
    starter = _without_path(format, documents, files)
    if outline.paths and starter.good_rows <= len(files):
        paths = " or ".join(map(shown_value, outline.paths[:5]))
        starter.notes.append(f"Each file is one row. For the rows of an array in it, run init with --at {paths}.")
    return starter


def _without_path(format: JsonLines, documents: JsonFormat, files: Sequence[InputFile]) -> Starter:
    # JSON Lines can be split among tasks, and can set a broken line aside.
    try:
        starter = _starter_as(format, files)
    except JobError:
        return _starter_as(documents, files)
    with suppress(JobError):
        if starter.bad_rows and (other := _starter_as(documents, files)).good_rows > starter.good_rows:
            return other
    return starter


def _starter_as(format: JsonFormat, files: Sequence[InputFile]) -> Starter:
    spec = Input("", format, "", ())
    starter, guess = Starter(spec), _JsonGuess()
    for file in files:
        for number, text, _ in format.records(spec, file)[1]:
            check_encoding(file.path, number, text, format.encoding)
            try:
                guess.see(format.parse_object(text))
            except RowFault as fault:
                if not guess.members:
                    raise JobError(f"{shown_path(file.path)}, line {number}: {fault.reason}") from None
    types = {key: member.type() for key, member in guess.members.items()}
    _set_columns(starter, _declarable(record_type(*((key, type or TEXT) for key, type in types.items()))), types)
    starter.set_options(json_columns=tuple(name for name, _ in starter.spec.declared if not types[name]))
    lacked = [path for path, _ in all_fields(starter.spec.declared) if guess.is_sometimes_lacked(path)]
    starter.set(defaults=tuple((path[0], None) for path in lacked if len(path) == 1))
    starter.set(optional_fields=tuple(path for path in lacked if len(path) > 1))
    # Which rows are bad depends on the columns that are declared.
    for file in files if starter.spec.declared else ():
        rows = file_rows(starter.spec, file, lambda row: starter.count_bad(row.file, row.line))
        starter.good_rows += sum(1 for _ in rows)
    return starter


def parquet_starter(files: Sequence[InputFile]) -> Starter:
    schemas = []
    for file in files:
        with open_parquet(file) as parquet:
            schemas.append([stored_of_arrow(field) for field in parquet.schema_arrow])
    return stored_starter(Input("", Parquet(), "", ()), schemas)


def stored_starter(spec: Input, schemas: Sequence[Sequence[Stored]]) -> Starter:
    """From the columns of each file, or of one table."""
    forms: dict[str, dict[Stored, None]] = {}
    holders: Counter[str] = Counter()
    for columns in schemas:
        holders.update({column.name.casefold() for column in columns})
        for column in columns:
            forms.setdefault(column.name, {})[column] = None
    types = ((name, type) for name, stored in forms.items() if (type := _common_type(list(stored))))
    starter = Starter(spec)
    _set_columns(starter, _declarable(record_type(*types)), forms)
    starter.set(
        defaults=tuple((name, None) for name, _ in starter.spec.declared if holders[name.casefold()] < len(schemas))
    )
    for name, type in starter.spec.declared:
        if any(map(_holds_bytes, forms[name])):
            starter.notes.append(f"{shown_value(name)} is stored as bytes, which {type} reads only if they are UTF-8.")
    return starter


def _holds_bytes(stored: Stored) -> bool:
    return stored.form == "bytes" or any(map(_holds_bytes, stored.parts))


def _common_type(forms: Sequence[Stored]) -> Type | None:
    """Among the types that a column has in several files, one that holds the others."""
    types = (stored.type for stored in forms if stored.type)
    return next((type for type in types if all(fits_declared(stored, type) for stored in forms)), None)


def _set_columns(starter: Starter, row: Type | None, names: Iterable[str]) -> None:
    starter.set(columns=row.fields if row else ())
    for name in names:
        if name not in dict(starter.spec.declared):
            starter.notes.append(f"{shown_value(name)} is left out: it has no one type, or no usable name of its own.")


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
