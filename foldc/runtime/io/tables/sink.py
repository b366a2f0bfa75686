"""The rules that the sinks of all tables share: what becomes of the old rows, and which columns may be written."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from foldc.model.errors import JobError
from foldc.model.formats import Columns
from foldc.model.text_values import format_value
from foldc.model.types import Type
from foldc.runtime.arrow.types import arrow_schema
from foldc.runtime.io.formats.parquet_schema import Stored, stored_field
from foldc.runtime.io.storage.bins import bin_folders
from foldc.runtime.io.storage.manifest import folder_entries
from foldc.runtime.io.storage.replacing import staying_parts
from foldc.runtime.io.storage.sink import DataSink, Destination
from foldc.runtime.io.tables.protocol import BoundTable

# The value of each bin column, in the output's type for it.
Bin = tuple[Any, ...]
Mode = Literal["replace all", "replace bins", "append", "merge"]

_BATCH_ROWS = 2**16
_WIDER_KINDS = {"int": ("float", "decimal"), "decimal": ("float",)}


class OldTable(NamedTuple):
    """A table that exists, as its sink found it."""

    # None if this write replaces the columns too.
    columns: Sequence[Stored] | None
    is_made_by_foldc: bool
    # Its columns that every new row must have a value for.
    required: Collection[str] = ()
    # Its partition columns. None for a kind that has no partitions, and so takes any `bin by`.
    partitions: Sequence[str] | None = None


class TableSink(DataSink):
    """The engine stages the rows as Parquet parts, each with all the output's columns and the rows of one bin.

    A kind defines `old_table`, `old_bins`, `prepare`, `commit` and `close`, and extends `validate` to check values.
    """

    can_roll_back = False

    def __init__(self, destination: Destination, table: BoundTable) -> None:
        super().__init__(destination._replace(path=table.label))
        assert destination.folder_of
        self.table = table
        self.output = output = destination.folder_of
        replacing: Mode = "replace bins" if output.replace == "bins" else "replace all"
        self.mode: Mode = "merge" if output.merge else "append" if output.append else replacing
        # These are known once it is staged. The table is to be created if there is no old one.
        self.old: OldTable | None = None
        # The output's columns that go into the table, and those of them that an old table lacks.
        self.columns: Columns = ()
        self.added: Columns = ()
        # The table's name for each of `columns`, which may differ in case.
        self.names: dict[str, str] = {}
        # These are known once it is validated. The parts are in the output's order.
        self.parts: list[str] = []
        # With "replace bins": the old bins whose rows go.
        self.replaced_bins: list[Bin] = []

    def old_table(self) -> OldTable | None:
        """Called once, before any job. None if there is no such table."""
        raise NotImplementedError

    def old_bins(self) -> Iterable[Bin]:
        """The distinct values of the output's bin columns in the old table."""
        raise NotImplementedError

    def stage(self, scratch: str) -> None:
        super().stage(scratch)
        self.check_against(self.old_table())

    def check_against(self, old: OldTable | None) -> None:
        """Refuses a write that the table cannot take. A kind may call it again, once it holds the table's lock."""
        output, merge = self.output, self.output.merge
        self.columns = output.columns[:-1] if merge and merge.delete_column else output.columns
        self.names = {name: name for name, _ in self.columns}
        self.old, self.added = old, ()
        if old is None:
            return
        if not (output.replace or output.append or merge or old.is_made_by_foldc):
            ways = {"replace": 'replace = "all"', "append": "append = true", "merge on": "`merge on KEY`"}
            offered = (way for clause, way in ways.items() if clause not in self.table.format.refused_clauses)
            raise JobError(
                f"{self.target} exists and foldc did not make it, so nothing was changed; "
                f"say what becomes of its rows: give its `write` {' or '.join(offered)}"
            )
        if output.bins and old.partitions is not None and _folded(old.partitions) != _folded(output.bins):
            raise JobError(
                f"cannot write {self.target}: it is partitioned by {', '.join(old.partitions) or 'nothing'}, "
                f"not by {', '.join(output.bins)}"
            )
        if old.columns is not None:
            self._match_columns(old.columns, old.required)

    def _match_columns(self, stored: Sequence[Stored], required: Collection[str]) -> None:
        output, merge = self.output, self.output.merge
        held = {name: found for name, _ in self.columns if (found := stored_field(stored, name))}
        optional = set(merge.condition_columns) - set(held) if merge and not output.add_columns else set()
        self.columns = tuple(column for column in self.columns if column[0] not in optional)
        self.added = tuple(column for column in self.columns if column[0] not in held)
        self.names = {name: held[name].name if name in held else name for name, _ in self.columns}
        needed = (*(merge.keys if merge else ()), *output.bins)
        if lacking := [name for name, _ in self.added if name in needed or not output.add_columns]:
            advice = "; give its `write` the option add_columns = true, and the old rows will have nulls there"
            raise JobError(
                f"cannot write {self.target}: it has no column {_listed(lacking)}, only "
                f"{_listed(column.name for column in stored)}{advice * set(needed).isdisjoint(lacking)}"
            )
        if absent := [name for name in required if name not in self.names.values()]:
            raise JobError(f"cannot write {self.target}: its rows must have {_listed(absent)}, which the output lacks")
        for name, type in self.columns:
            if name in held and not _can_take(held[name], type):
                raise JobError(
                    f"cannot write {self.target}: its column `{held[name].name}` is {held[name].label}, "
                    f"and the output's is {type}; convert it first, with `set`"
                )

    def validate(self) -> None:
        paths = sorted(path for path, entry in folder_entries(self.path) if entry.is_file())
        self.parts = [os.path.join(self.path, path) for path in paths]
        self.choose_bins()

    def choose_bins(self) -> None:
        """Sets `replaced_bins`, or refuses to delete bins. It too may be called again."""
        output, paths = self.output, [os.path.relpath(part, self.path) for part in self.parts]
        if not (self.old and output.bins) or output.append or output.merge or output.replace == "all":
            return
        # Each old bin stands as a part of a folder, for which the rules are written.
        types, bins = [dict(output.columns)[name] for name in output.bins], list(self.old_bins())
        keys = [tuple(map(_bin_text, bin, types)) for bin in bins]
        old = {f"{folder}/": bin for folder, bin in zip(bin_folders(output, keys, False), bins, strict=True)}
        staying, self.bins_removed = staying_parts(self.target, output, old, paths, (), self._covered)
        self.replaced_bins = [old[part] for part in sorted(old.keys() - staying)]

    def batches(self, parts: Iterable[str] | None = None) -> Iterator[Any]:
        """The staged rows as record batches: `columns` under the table's names, then a merge's `delete_column`."""
        import pyarrow.parquet

        merge = self.output.merge
        columns = (*self.columns, *(self.output.columns[-1:] if merge and merge.delete_column else ()))
        schema = arrow_schema((self.names.get(name, name), type) for name, type in columns)
        for part in self.parts if parts is None else parts:
            with pyarrow.parquet.ParquetFile(part, coerce_int96_timestamp_unit="us", pre_buffer=False) as file:
                for batch in file.iter_batches(_BATCH_ROWS, columns=list(dict(columns))):
                    yield batch.select(list(dict(columns))).rename_columns(schema.names).cast(schema)


def _bin_text(value: Any, type: Type) -> str | None:
    return None if value is None else format_value(value, type)


def _folded(names: Iterable[str]) -> set[str]:
    return {name.casefold() for name in names}


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _can_take(stored: Stored, type: Type) -> bool:
    """Whether a column is of the right kind for values of a type. Whether each value fits is for its table to say."""
    if stored.type is None:
        return True
    if type.item and stored.type.item:
        return _can_take(stored.parts[0], type.item)
    if type.kind == stored.type.kind == "record":
        fields = [(stored_field(stored.parts, name), of) for name, of in type.fields]
        return all(field is not None and _can_take(field, of) for field, of in fields)
    return stored.type.kind in (type.kind, *_WIDER_KINDS.get(type.kind, ()))
