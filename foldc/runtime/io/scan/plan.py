"""Fills the structures of native/scanner.h that tell the scanner what to read."""

from __future__ import annotations

import ctypes
import struct
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from foldc.model.pushdown import (
    Path,
    ScanAggregate,
    ScanColumn,
    ScanConversion,
    ScanMatch,
    ScanPredicate,
    ScanRegex,
    ScanTopN,
)
from foldc.model.specs import Input
from foldc.model.types import Type
from foldc.runtime.arrow.arrays import whole_number
from foldc.runtime.io.formats.csv import Csv
from foldc.runtime.io.formats.csv_header import ABSENT
from foldc.runtime.io.formats.csv_layout import CsvLayout
from foldc.runtime.io.formats.csv_reader import CsvReader
from foldc.runtime.io.formats.csv_records import POSTGRES
from foldc.runtime.io.formats.json_keys import key_mark, object_mark
from foldc.runtime.io.formats.records import RecordReader, TextFormat, text_format
from foldc.runtime.io.formats.scalars import EPOCH_FORMATS, GROUP_MARKS
from foldc.runtime.io.formats.text import LONGEST_RECORD
from foldc.runtime.io.scan.library import C
from foldc.runtime.io.scan.pushdown import MICROSECONDS_IN, BoundPushdown

# Each key has room for this many at once.
_MOST_FIRST_ROWS = 1000
_OPERATORS = {
    **{"in": C.IN, "not in": C.NOT_IN, "not null": C.NOT_NULL},
    **{"<": C.BELOW, "<=": C.AT_MOST, ">": C.ABOVE, ">=": C.AT_LEAST},
    **{"contains": C.CONTAINS_ANY, "starts_with": C.STARTS_WITH_ANY, "ends_with": C.ENDS_WITH_ANY},
}


def _marks(spec: Input) -> Csv:
    """What has the input's quote, escape and comment. The other formats get CSV's defaults."""
    return spec.format if isinstance(spec.format, Csv) else Csv()


def suits_scanner(spec: Input) -> bool:
    """Whether the scanner can read an input. It takes a quote, an escape and a decimal mark for one byte each."""
    marks = _marks(spec).quote + _marks(spec).escape_character
    is_known = spec.format.is_scanned and bool(text_format(spec).scanned_as)
    return is_known and marks.isascii() and " " not in marks and text_format(spec).decimal_mark in ".,"


class _Pinned:
    """A structure at `address`, kept alive with all that it points to."""

    address = 0

    def __init__(self) -> None:
        self._kept: list[Any] = []

    def _keep(self, structure: Any) -> int:
        self._kept.append(structure)
        return ctypes.addressof(structure)

    def _array(self, kind: Any, items: Iterable[Any]) -> int:
        items = list(items)
        return self._keep((kind * len(items))(*items))

    def _text(self, text: str) -> Any:
        encoded = text.encode(errors="surrogatepass")
        start = self._keep(ctypes.create_string_buffer(encoded, len(encoded) + C.PADDING))
        return C.Text(start, start + len(encoded))

    def _value(self, value: Any, type: Type) -> Any:
        """For a scalar or an empty list."""
        if type.kind == "text":
            text = self._text(value)
            return C.Value(text.at, text.end - text.at)
        if type.kind == "float":
            return C.Value(*struct.unpack("Q", struct.pack("d", value)))
        number = 0 if type.kind == "list" else whole_number(value, type)
        return C.Value(number, number >> 64)


def _kind(type: Type) -> Any:
    return getattr(C, type.kind.upper())


def _edges(characters: str) -> list[int]:
    """The code points at which an instruction's characters start and stop, in turn."""
    return [ord(end) + index % 2 for index, end in enumerate(characters)]


def _byte_runs(edges: list[int]) -> list[tuple[int, int]]:
    """The ranges of bytes that only those characters have. UTF-8 never holds the byte 255."""
    runs = [(start, min(stop, 128)) for start, stop in zip(edges[::2], edges[1::2], strict=True) if start < 128]
    if edges and edges[-2] <= 128 and edges[-1] > sys.maxunicode:
        runs[len(runs) - (edges[-2] < 128) :] = [(edges[-2], 255)]
    return runs


def _in_case(name: str, case: Any) -> str:
    """A letter stays as it is if its other case has another length."""
    return "".join(
        other if len((other := case(letter)).encode()) == len(letter.encode()) else letter for letter in name
    )


def _uses(pushdown: BoundPushdown) -> dict[Path, int]:
    """What the pushdown needs of each declared column that it names."""
    needs: list[tuple[Path, str, list[Any]]]
    needs = [(column.path, column.function, [column.argument]) for column in pushdown.columns]
    needs += [(each.path, each.operator, values) for each, values in (*pushdown.predicates, *pushdown.watched)]
    needs += [(aggregate.path, aggregate.function, []) for aggregate in pushdown.aggregates]
    needs += [(derivation.path, "", []) for derivation in pushdown.derived]
    uses: dict[Path, int] = {}
    for path, how, parts in needs:
        is_search = (
            len(path) == 1
            and how.endswith(("contains", "_with"))
            and not any(_marks(pushdown.spec).quote in part for part in parts)
        )
        uses[path[:1]] = max(uses.get(path[:1], C.SEARCHED), C.SEARCHED if is_search else C.USED)
    return uses


class NativePlan(_Pinned):
    """The `Plan` for an input's columns and a pushdown."""

    def __init__(self, pushdown: BoundPushdown, table_bytes: int, held_bytes: int = 0) -> None:
        super().__init__()
        self._pushdown = pushdown
        self._format = text_format(pushdown.spec)
        self._uses = _uses(pushdown)
        # Breadth first, so that the children of each stand together. An item's path ends with None.
        self._nodes: list[tuple[tuple[Any, ...], Type]] = [((), pushdown.row)]
        declared = [self._declared(path, type) for path, type in self._nodes]
        self._indexes = {path: index for index, (path, _) in enumerate(self._nodes)}
        for derivation in pushdown.derived:
            for name, type in derivation.fields:
                self._indexes[(name,)] = len(declared)
                format = self._text((isinstance(derivation, ScanConversion) and derivation.format) or "")
                declared.append(C.Declared(_kind(type), type.precision, type.scale, time_format=format.at))
        plan = C.Plan(self._spelling(self._format), table_bytes=table_bytes, text_as_views=pushdown.text_as_views)
        for field, kind, items in (
            ("declared", C.Declared, declared),
            ("predicates", C.Predicate, [self._predicate(*each) for each in pushdown.predicates]),
            ("watched", C.Predicate, [self._predicate(*each) for each in pushdown.watched]),
            ("derivations", C.Derivation, list(map(self._derivation, pushdown.derived))),
            ("outputs", C.Output, list(map(self._output, pushdown.columns))),
            ("aggregates", C.Aggregate, list(map(self._aggregate, pushdown.aggregates))),
            ("groupings", C.Grouping, list(map(self._grouping, pushdown.groupings))),
        ):
            setattr(plan, field, self._array(kind, items))
            setattr(plan, f"{field.removesuffix('s')}_count", len(items))
        if pushdown.held:
            plan.holding = self._holding(held_bytes)
        if pushdown.top:
            plan.top = self._top(pushdown.top)
        self.address = self._keep(plan)

    @cached_property
    def _marks(self) -> list[tuple[int, int, str]]:
        """The marks of `json_keys`, each after the index of a node and the least state of it that shows the mark."""
        marks = []
        for index, (steps, type) in enumerate(self._nodes):
            path = tuple(step for step in steps if step is not None)
            marks.append((index, C.IS_NULL, key_mark(path)))
            if type.kind == "record":
                marks.append((index, C.PRESENT, object_mark(path)))
        return marks

    def seen_marks(self, result: Any) -> list[str]:
        """Those that a `BlockResult` shows."""
        states = ctypes.string_at(result.seen_states, len(self._nodes))
        return [mark for index, least, mark in self._marks if states[index] >= least]

    def _spelling(self, format: TextFormat) -> Any:
        marks = GROUP_MARKS.get(format.thousands, format.thousands) if format.thousands else ""
        texts = (self._array(C.Text, map(self._text, each)) for each in (marks, format.null))
        return C.Spelling(ord(format.decimal_mark), len(marks), len(format.null), *texts)

    def _declared(self, path: tuple[Any, ...], type: Type) -> Any:
        """It also adds the node's children, for the loop over the nodes to reach."""
        first_child, json_columns = len(self._nodes), self._format.json_columns
        children = ((None, type.item),) if type.item else type.fields
        self._nodes += [((*path, name), child) for name, child in children]
        name, format = (path and path[-1]) or "", self._format.time_format(type) or ""
        epoch_unit = EPOCH_FORMATS.get(format, 0)
        return C.Declared(
            kind=C.RAW_JSON if len(path) == 1 and name in json_columns else _kind(type),
            precision=type.precision,
            scale=type.scale,
            use=self._uses.get(path[:1], C.ONLY_CHECKED),
            first_child=first_child,
            child_count=len(children),
            has_names_alike=len({name.casefold() for name, _ in type.fields}) < len(type.fields),
            name=self._text(name),
            lower_name=self._text(_in_case(name, str.lower)),
            upper_name=self._text(_in_case(name, str.upper)),
            time_format=self._text("" if epoch_unit else format).at,
            epoch_unit=epoch_unit,
        )

    def _predicate(self, predicate: ScanPredicate, values: Sequence[Any]) -> Any:
        type = self._pushdown.type_at(predicate.path)
        encoded = self._array(C.Value, (self._value(value, type) for value in values))
        return C.Predicate(self._indexes[predicate.path], _OPERATORS[predicate.operator], len(values), encoded)

    def _output(self, column: ScanColumn) -> Any:
        unit = MICROSECONDS_IN.get(column.function, 0)
        function = C.TRUNCATE if unit else getattr(C, column.function.upper() or "AS_IS")
        if function in (C.QUOTIENT, C.REMAINDER):
            unit = int(column.argument)
        regex = column.regex and self._regex(column.regex)
        return C.Output(self._indexes[column.path], function, unit, self._text(column.argument), regex)

    def _derivation(self, derivation: ScanMatch | ScanConversion) -> Any:
        return C.Derivation(
            column=self._indexes[derivation.path],
            first_result=self._indexes[(derivation.name,)],
            result_count=len(derivation.fields),
            can_fail=bool(derivation.failure),
            predicates_before=derivation.predicates_before,
            regex=self._regex(derivation.regex) if isinstance(derivation, ScanMatch) else None,
        )

    def _regex(self, regex: ScanRegex) -> int:
        sets = {each: self._character_set(each) for each in {step.characters for step in regex.program}}
        program, forks = [], 0
        for operation, characters, first, second in regex.program:
            program.append(C.Instruction(getattr(C, operation.upper()), first, second, forks, sets[characters]))
            forks += operation == "fork"
        instructions = self._array(C.Instruction, program)
        native = C.Regex(instructions, None, -(-forks // 8), 2 * regex.group_count, self._text(regex.required))
        if (run := regex.only_run) and len(_byte_runs(_edges(run.characters))) <= C.SPANS:
            native.only_run = self._keep(C.Instruction(C.SKIP, run.first, set=self._character_set(run.characters)))
        return self._keep(native)

    def _character_set(self, characters: str) -> Any:
        edges = _edges(characters)
        stops = [min(edge, C.TABLED_CHARACTERS) for edge in (0, *edges, sys.maxunicode)]
        members = b"".join(bytes([index % 2]) * (stop - start) for index, (start, stop) in enumerate(pairwise(stops)))
        widest = [*sorted(_byte_runs(edges), key=lambda run: run[0] - run[1]), *[(0, 0)] * C.SPANS][: C.SPANS]
        shifts_and_limits = (byte % 256 for start, end in widest for byte in (128 - start, end - start - 128))
        spans = b"".join(bytes([byte]) * C.SPAN_BYTES for byte in shifts_and_limits)
        tables = (self._keep(ctypes.create_string_buffer(each)) for each in (members, spans))
        return C.CharacterSet(*tables, len(edges), self._array(ctypes.c_uint32, edges))

    def _aggregate(self, aggregate: ScanAggregate) -> Any:
        held = list(self._pushdown.held).index(aggregate.path) if aggregate.path in self._pushdown.held else 0
        return C.Aggregate(self._indexes[aggregate.path], getattr(C, aggregate.function.upper()), held, aggregate.share)

    def _holding(self, room: int) -> Any:
        columns, held = self._pushdown.columns, self._pushdown.held
        outputs = {column.path: index for index, column in enumerate(columns) if column.path in held}
        array = self._array(C.HeldColumn, (C.HeldColumn(outputs[path], distinct) for path, distinct in held.items()))
        return C.Holding(
            room, len(held), array, self._grouping([each.name for each in columns if each.path not in held])
        )

    def _grouping(self, keys: Sequence[str]) -> Any:
        names = [column.name for column in self._pushdown.columns]
        return C.Grouping(len(keys), self._array(ctypes.c_long, map(names.index, keys)))

    def _top(self, top: ScanTopN) -> Any:
        assert isinstance(top.rows, int)
        names = [column.name for column in self._pushdown.columns]
        order = [
            C.SortKey(names.index(name), is_descending, name in top.nulls_first)
            for name, is_descending in top.order[: C.MOST_SORT_KEYS]
        ]
        rows = max(top.rows, 1) if top.rows <= _MOST_FIRST_ROWS else 0
        return C.TopN(rows, len(order), self._array(C.SortKey, order), *map(self._grouping, (top.keys, names)))


class NativeWalk(_Pinned):
    """The `Walk` through one file of JSON documents, which the scanner keeps up to date."""

    def __init__(self, path: Sequence[str | int]) -> None:
        super().__init__()
        steps = [C.Step(self._text(part), -1) if isinstance(part, str) else C.Step(index=part) for part in (*path, -1)]
        self._walk = C.Walk(len(path), self._array(C.Step, steps))
        self.address = self._keep(self._walk)

    @property
    def is_after_document(self) -> bool:
        return bool(self._walk.documents and not self._walk.depth)


class NativeLayout(_Pinned):
    """The `Layout` of one file. `source` is the value of its source column."""

    def __init__(self, pushdown: BoundPushdown, reader: RecordReader, source: str) -> None:
        super().__init__()
        spec, marks, is_csv = pushdown.spec, _marks(pushdown.spec), isinstance(reader, CsvReader)
        layout = reader.layout if isinstance(reader, CsvReader) else CsvLayout("", 1, ())
        absent = reader.absent if spec.source is None else {**reader.absent, spec.source: source}
        bindings = []
        for index, (name, type) in enumerate(pushdown.row.fields):
            in_rows = name != spec.source and name not in spec.from_folder
            binding = C.Binding(ABSENT if not in_rows else layout.positions[index] if is_csv else 0)
            value = absent.get(name)
            if value is None:
                binding.state = C.IS_NULL if name in absent or spec.format.holds_json else C.MISSING
            # A row that needs any other list or record goes to the exact reader.
            elif value == [] or type.kind not in ("list", "record"):
                binding.state, binding.value = C.PRESENT, self._value(value, type)
            bindings.append(binding)
        self.address = self._keep(
            C.Layout(
                format=C.NUMBERED_LINES if reader.format.line_number else getattr(C, reader.format.scanned_as),
                separator=self._text(layout.separator),
                comment=self._text(marks.comment or ""),
                quote=ord((is_csv and marks.quote) or "\n"),
                escape=ord((is_csv and marks.escape_character) or "\n"),
                width=layout.width,
                omissible=layout.omissible,
                header=self._text(reader.header_letters if isinstance(reader, CsvReader) else ""),
                is_postgres=marks.escape == POSTGRES,
                has_empty_texts=marks.has_empty_texts,
                keeps_empty_rows=marks.keeps_empty_rows,
                ends_with_separator=layout.trailing,
                has_space_after_separator=layout.spaced,
                longest_record=LONGEST_RECORD,
                bindings=self._array(C.Binding, bindings),
            )
        )
