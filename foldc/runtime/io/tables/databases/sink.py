"""Writes a table of a database. All of it happens in a transaction, which only `commit` ends."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from typing import Any

import pyarrow
import pyarrow.compute

from foldc.model.formats import Columns
from foldc.model.types import BOOL, Type
from foldc.runtime.arrow.arrays import pyarrow_array
from foldc.runtime.io.storage.sink import Destination
from foldc.runtime.io.tables.databases.database import DatabaseColumn, DatabaseRelation, listed, quoted
from foldc.runtime.io.tables.databases.merging import merge_rows
from foldc.runtime.io.tables.databases.values import encoded, for_items
from foldc.runtime.io.tables.databases.writes import Writes
from foldc.runtime.io.tables.errors import TableError, failing_as
from foldc.runtime.io.tables.protocol import BoundTable
from foldc.runtime.io.tables.sink import Bin, OldTable, TableSink


class DatabaseSink(TableSink):
    def __init__(self, destination: Destination, table: BoundTable, writes: Writes) -> None:
        super().__init__(destination, table)
        self._writes = writes
        self._database, self._name, _ = writes.tables[self.output.name]
        self._failing = partial(failing_as, f"cannot write {self.target}")

    def old_table(self) -> OldTable | None:
        if (relation := self._database.relation(self._name)) is None:
            return None
        held = relation.holding(self.output.columns).values()
        types = {column.name: type for column, type in held if self._database.can_write(column, type)}
        return OldTable(relation.schema(types), relation.is_made_by_foldc)

    def old_bins(self) -> Iterable[Bin]:
        bins, columns = self._in_table(self.output.bins), self._relation().columns
        source = f"(SELECT DISTINCT {listed(dict(bins))} FROM {self._name}) AS bins"
        for batch in self._database.batches(source, [(columns[name], type) for name, type in bins]):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    def stage(self, scratch: str) -> None:
        with self._failing():
            super().stage(scratch)
            self._definitions(self.added if self.old else self.columns)
        self._writes.rest()

    def validate(self) -> None:
        self._writes.lock()
        with self._failing():
            # Another run may have made or changed the table meanwhile.
            self.check_against(self.old_table())
            super().validate()
        self._writes.pending.append(self)

    def prepare(self) -> None:
        self._writes.prepare()
        with self._failing():
            self._database.check_constraints()

    def commit(self) -> None:
        with self._failing():
            self._database.commit()

    def close(self) -> None:
        self._database.close()

    def delete_old_rows(self) -> None:
        if not self.old or self.mode not in ("replace all", "replace bins"):
            return
        with self._failing():
            self._database.refuse_cascades(self._name)
            if self.mode == "replace bins":
                self._delete_bins(self._in_table(self.output.bins))
            else:
                # After a TRUNCATE, a reader with an older snapshot would see no rows at all.
                self._database.execute(f"DELETE FROM {self._name}")

    def write_new_rows(self) -> None:
        database, merge = self._database, self.output.merge
        keys = self._in_table(merge.keys if merge else ())
        with self._failing():
            if not self.old:
                key = [f"PRIMARY KEY ({listed(dict(keys))})"] if keys else []
                database.create(self._name, ", ".join([*self._definitions(self.columns), *key]))
            for definition in self._definitions(self.added):
                database.execute(f"ALTER TABLE {self._name} ADD COLUMN {definition}")
            relation, written = self._relation(), self._in_table(dict(self.columns))
            columns = [relation.columns[name] for name, _ in written]
            if not (merge and self.old):
                return database.insert(relation, columns, self._encoded(written, self._kept_batches()))
            database.refuse_unmatched_keys(relation, keys)
            flags = [DatabaseColumn(merge.delete_column, "boolean", BOOL, "bool")] if merge.delete_column else []
            staged = database.staged([*columns, *flags], self._encoded(written, self.batches()))
            merge_rows(database, self._name, staged, list(dict(written)), list(dict(keys)), merge.delete_column)

    def _relation(self) -> DatabaseRelation:
        if (relation := self._database.relation(self._name)) is None:
            raise TableError("it has just been dropped")
        return relation

    def _in_table(self, names: Iterable[str]) -> Columns:
        """Some of the output's columns, under the table's names."""
        return tuple((self.names[name], dict(self.columns)[name]) for name in names)

    def _definitions(self, columns: Columns) -> list[str]:
        return [self._definition(name, type) for name, type in columns]

    def _definition(self, name: str, type: Type) -> str:
        if (definition := self._database.definition(name, type)) is None:
            raise TableError(f"no column can hold `{name}`, which is {type}; `text` makes JSON of it")
        return definition

    def _kept_batches(self) -> Iterator[Any]:
        """Without the rows that a merge deletes."""
        flag = self.output.merge and self.output.merge.delete_column
        for batch in self.batches():
            yield batch.filter(pyarrow.compute.invert(batch[flag])).drop_columns([flag]) if flag else batch

    def _encoded(self, columns: Columns, batches: Iterable[Any]) -> Iterator[Any]:
        """With these columns as the table's own take them."""
        held, encoders = self._relation().columns, {}
        for name, type in columns:
            item = type.item or type
            encoders[name] = partial(encoded, held[name], item, self._database.encoder(held[name], item))

        def encode(batch: Any) -> Any:
            names = batch.schema.names
            arrays = [for_items(encoders[name], batch[name]) if name in encoders else batch[name] for name in names]
            return pyarrow.RecordBatch.from_arrays(arrays, names)

        return map(encode, batches)

    def _delete_bins(self, columns: Columns) -> None:
        """The new rows' bins are named too, since the database may hold values equal that foldc tells apart."""
        self._database.refuse_unmatched_keys(self._relation(), columns)
        firsts = (batch for part in self.parts for batch in islice(self.batches([part]), 1))
        new = (tuple(batch[name][0].as_py() for name, _ in columns) for batch in firsts)
        # IS NOT DISTINCT FROM would compare each row with every bin.
        for nulls, bins in groupby(sorted({*self.replaced_bins, *new}, key=_nulls_in), _nulls_in):
            conditions = [f"{quoted(name)} IS NULL" for (name, _), null in zip(columns, nulls, strict=True) if null]
            pairs = zip(columns, zip(*bins, strict=True), nulls, strict=True)
            if given := {column: values for column, values, is_null in pairs if not is_null}:
                conditions.append(self._is_among(tuple(given), list(given.values())))
            self._database.execute(f"DELETE FROM {self._name} WHERE {' AND '.join(conditions)}")

    def _is_among(self, columns: Columns, values: Sequence[Sequence[Any]]) -> str:
        names, held = list(dict(columns)), self._relation().columns
        arrays = [pyarrow_array(each, type) for each, (_, type) in zip(values, columns, strict=True)]
        batches = self._encoded(columns, [pyarrow.RecordBatch.from_arrays(arrays, names)])
        staged = self._database.staged([held[name] for name in names], batches)
        return f"({listed(names)}) IN (SELECT * FROM {staged} AS bins)"


def _nulls_in(bin: Bin) -> tuple[bool, ...]:
    return tuple(value is None for value in bin)
