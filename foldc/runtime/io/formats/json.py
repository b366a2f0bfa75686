"""The `jsonl` and `json` formats, in which each row is a JSON object."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from foldc.model.errors import JobError
from foldc.model.formats import Columns, option, string
from foldc.model.json_paths import JsonPath, path_parts, path_text
from foldc.model.specs import Input
from foldc.model.text_values import format_json
from foldc.model.types import TEXT
from foldc.runtime.io.formats.absent import optional_columns
from foldc.runtime.io.formats.json_keys import key_mark, lacked_fields, required_marks, row_key_finder
from foldc.runtime.io.formats.json_values import (
    JSON_DECODER,
    JsonObject,
    decode_json,
    json_converter,
    members_converter,
)
from foldc.runtime.io.formats.records import Record, RecordReader, TextFormat, text_format
from foldc.runtime.io.formats.rejects import BadRow, RowFault
from foldc.runtime.io.formats.rows import Row
from foldc.runtime.io.formats.streams import StoredFile
from foldc.runtime.io.formats.text import check_decoded, is_decoded

_KEY = re.compile(r'\s*[{,]\s*("(?>(?:[^"\\]++|\\.)*)")\s*:\s*')


def _row_path(value: Any) -> None:
    parts = path_parts(string(value))
    if not all(is_decoded(str(part)) for part in parts):
        raise ValueError("holds half of a surrogate pair, which is no character")
    if any(isinstance(part, int) and part < 0 for part in parts):
        raise ValueError("cannot count from the end of an array, since a file is read as a stream")


class JsonFormat(TextFormat, without=("decimal_mark", "thousands")):
    holds_json = True

    def required_keys(self, spec: Input) -> set[str]:
        return set(required_marks(spec))

    def check_unseen(self, spec: Input, files: Sequence[StoredFile], unseen: set[str]) -> None:
        if lacked := lacked_fields(spec, unseen):
            from foldc.runtime.io.formats.json_hints import unseen_keys_error

            raise unseen_keys_error(spec, files, lacked, self.deeper)

    def deeper(self, path: JsonPath) -> Json:
        """The format that reads what is under a path in this one's rows, if each of those is a whole document."""
        return Json(**vars(self) | {"at": path_text(path_parts(vars(self).get("at", "")) + path)})

    def reader(self, spec: Input, name: str, layout: Any = None) -> RecordReader:
        return JsonReader(spec, name)

    def parse_object(self, text: str) -> JsonObject:
        """Raises RowFault unless the record is one."""
        raise NotImplementedError


class JsonLines(JsonFormat):
    """An object on each line."""

    name = "jsonl"
    extension = ".jsonl"
    scanned_as = "JSON_LINES"
    written_as = "line"

    def read_head(self, spec: Input, name: str, lines: Iterator[str]) -> tuple[RecordReader, Iterator[str]]:
        """Refuses an array or an indented object, whose lines are no bad rows to set aside."""
        reader, head = self.reader(spec, name), []
        for line in lines:
            head.append(line)
            if re.match(r'\s*(?:\[\s*(?:[{\]]|\Z)|\{\s*(?:"[^"]*"\s*:\s*[\[{]\s*)?\Z)', line):
                raise JobError(f"{name} does not have one JSON object on each line; read it with `read json`")
            if line.strip():
                break
        return reader, chain(head, lines)

    def parse_object(self, text: str) -> JsonObject:
        try:
            value = decode_json(text)
        except RowFault as fault:
            if _is_joined(text):
                raise RowFault("", "more follows the line's object; read it with `read json`") from None
            raise RowFault("", f"the line {fault.reason}") from None
        if not isinstance(value, JsonObject):
            raise RowFault("", "the line is not a JSON object; JSON Lines has one object on each line")
        return value

    def line_writer(self, columns: Columns) -> Callable[[Sequence[Any]], str]:
        keys, types = [format_json(name, TEXT) + ":" for name, _ in columns], [type for _, type in columns]
        return lambda row: "{" + ",".join(map(str.__add__, keys, map(format_json, row, types))) + "}\n"


def _is_joined(text: str) -> bool:
    """Whether a line is several whole objects, or has a comma after its one."""
    from foldc.runtime.io.formats.json_documents import json_rows

    try:
        return {row[0] for _, row in json_rows("", io.StringIO(text), ())} == {"{"}
    except JobError:
        return False


class Json(JsonFormat):
    """A run of documents, each of which is a row or an array of rows, or has those under the path `at`."""

    name = "json"
    scanned_as = "JSON_DOCUMENTS"
    has_lines = False
    at: str = option("", _row_path)

    def elements(self, file: StoredFile) -> Iterator[Record]:
        from foldc.runtime.io.formats.json_documents import json_rows

        with self.open_text(file) as text:
            yield from ((number, row, None) for number, row in json_rows(file.path, text, path_parts(self.at)))

    def records(self, spec: Input, file: StoredFile) -> tuple[RecordReader, Iterator[Record]]:
        return self.reader(spec, file.path), self.elements(file)

    def parse_object(self, text: str) -> JsonObject:
        if not isinstance(value := decode_json(text), JsonObject):
            reason = "this element of the array is not an object"
            if isinstance(value, list) and value and isinstance(value[0], JsonObject):
                reason += f'; if it holds the rows, give `read json` its index, as in at = "{self.at}[1]"'
            raise RowFault("", reason)
        return value


@lru_cache(maxsize=64)
def _row_converter(spec: Input) -> Callable[[JsonObject, Mapping[str, Any]], dict[str, Any]]:
    columns = filter(None, spec.file_columns)
    return members_converter([(name, json_converter(text_format(spec), type, name)) for name, type in columns])


class JsonReader(RecordReader):
    format: JsonFormat

    def __init__(self, spec: Input, name: str) -> None:
        super().__init__(spec, name, optional_columns(spec, name))
        self._convert = _row_converter(spec)
        self._keys = row_key_finder(spec)
        self.unseen_keys = self.format.required_keys(spec) - {key_mark((name,)) for name in self.absent}

    def is_skipped(self, text: str) -> bool:
        return not text.strip(" \t")

    def row(self, number: int, text: str, fields: list[str] | None = None) -> Row | BadRow:
        spec, format, parsed = self.spec, self.format, None
        try:
            check_decoded(text, format.encoding)
            members = parsed = format.parse_object(text)
            if format.json_columns:
                members = _with_written_members(text, format.json_columns)
            values = self._convert(members, self.absent)
        except RowFault as fault:
            self._keys.strike(parsed, self.unseen_keys, is_good=False)
            return BadRow(self.name, number, fault.column, fault.reason, text)
        if self.unseen_keys:
            self._keys.strike(parsed, self.unseen_keys, is_good=True)
        if spec.from_folder:
            return tuple([values[name] if name in values else self.absent[name] for name, _ in spec.declared])
        return tuple(values.values())


def _with_written_members(text: str, names: tuple[str, ...]) -> JsonObject:
    """A sound object, in which each of `names` that is not null has its text for a value."""
    members, end = [], 0
    while match := _KEY.match(text, end):
        key = JSON_DECODER.decode(match[1])
        value, end = JSON_DECODER.raw_decode(text, match.end())
        members.append((key, text[match.end() : end] if key in names and value is not None else value))
    return JsonObject(members)
