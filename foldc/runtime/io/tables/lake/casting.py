"""Converts Arrow columns to a table's own types, and refuses any value that would change on the way."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow
import pyarrow.compute
from pyarrow import types

from foldc.runtime.io.formats.parquet_schema import Stored
from foldc.runtime.io.tables.errors import TableError
from foldc.runtime.io.tables.exact import as_number, first_misfit
from foldc.runtime.io.tables.lake.transaction import Layout

# For the fields of a batch or a struct, and those of the table: the position of the one that holds each, if any does.
Match = Callable[[Sequence[Any], Sequence[Stored]], list[int | None]]


def cast_batch(batch: Any, layout: Layout, match: Match, constants: Mapping[str, Any] = {}) -> Any:
    """`constants` has a scalar for some columns. Any other that the batch lacks is null."""
    arrays = []
    for stored, field, index in zip(layout.columns, layout.schema, match(batch.schema, layout.columns), strict=True):
        if stored.name in constants:
            array = pyarrow.repeat(constants[stored.name], len(batch))
        else:
            array = pyarrow.nulls(len(batch)) if index is None else batch[index]
        arrays.append(_cast(array, stored, field, stored.name, match))
    return pyarrow.RecordBatch.from_arrays(arrays, schema=layout.schema)


def _cast(array: Any, stored: Stored, field: Any, path: str, match: Match, null_records: int = 0) -> Any:
    """`null_records` of its nulls only stand for the null records that it is a field of."""
    if array.null_count > null_records and not field.nullable:
        raise TableError(f"its column `{path}` cannot be null")
    if array.null_count == len(array):
        return pyarrow.nulls(len(array), field.type)
    if types.is_struct(field.type):
        parts = _cast_fields(array, stored, field.type, path, match)
        return pyarrow.StructArray.from_arrays(parts, fields=list(field.type), mask=array.is_null())
    if types.is_nested(field.type):
        return _cast_lists(array, stored, field.type, path, match)
    try:
        return _exactly(array, field.type)
    except ValueError:
        value = first_misfit(partial(_exactly, type=field.type), array)
        shown = repr(value[:40]) if isinstance(value, str) else value
        raise TableError(f"its column `{path}` is {stored.label}, which cannot hold {shown}") from None


def _cast_fields(records: Any, stored: Stored, fields: Any, path: str, match: Match) -> list[Any]:
    given, nulls = records.flatten(), pyarrow.nulls(len(records))
    return [
        _cast(nulls if index is None else given[index], part, field, f"{path}.{part.name}", match, records.null_count)
        for part, field, index in zip(stored.parts, fields, match(records.type, stored.parts), strict=True)
    ]


def _cast_lists(lists: Any, stored: Stored, type: Any, path: str, match: Match) -> Any:
    """A map is a list of keys and values."""
    # A slice would have the items of other rows too.
    lists = pyarrow.concat_arrays([lists])
    (item,), offsets, mask, was_map = stored.parts, lists.offsets, lists.is_null(), types.is_map(lists.type)
    if not types.is_map(type):
        items = _cast(lists.values, item, type.value_field, path, match)
        kind = pyarrow.LargeListArray if types.is_large_list(type) else pyarrow.ListArray
        return kind.from_arrays(offsets, items, type, mask=mask)
    given = lists.values.flatten()
    positions = (0, 1) if was_map else match(lists.values.type, item.parts)
    keys, values = (
        _cast(pyarrow.nulls(len(lists.values)) if index is None else given[index], part, field, path, match)
        for part, field, index in zip(item.parts, (type.key_field, type.item_field), positions, strict=True)
    )
    if not was_map and _repeats_a_key(lists, keys):
        raise TableError(f"its column `{path}` is a map, which cannot have a key twice")
    return pyarrow.MapArray.from_arrays(offsets, keys, values, type, mask=mask)


def _repeats_a_key(lists: Any, keys: Any) -> bool:
    pairs = pyarrow.Table.from_arrays([pyarrow.compute.list_parent_indices(lists), keys], ["list", "key"])
    return len(pairs.group_by(["list", "key"]).aggregate([])) < len(pairs)


def _exactly(array: Any, type: Any) -> Any:
    if array.type == type:
        return array
    if type == pyarrow.uuid() and types.is_string(array.type):
        from uuid import UUID

        return pyarrow.array([None if text is None else UUID(text).bytes for text in array.to_pylist()], type)
    if types.is_time(type) and types.is_string(array.type):
        return pyarrow.compute.utf8_replace_slice(array, 0, 0, "1970-01-01 ").cast("timestamp[us]").cast(type)
    if _is_number(array.type) and _is_number(type):
        return as_number(array, type)
    try:
        return array.cast(type)
    except NotImplementedError:
        raise ValueError from None


def _is_number(type: Any) -> bool:
    return bool(types.is_integer(type) or types.is_floating(type) or types.is_decimal(type))
