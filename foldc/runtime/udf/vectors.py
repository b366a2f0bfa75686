"""Vectors: the values of one column in a batch, on their way between Arrow and Python."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from datetime import date
from functools import cache
from itertools import accumulate, chain, compress
from operator import itemgetter
from types import NoneType
from typing import Any

from foldc.model.types import BOOL, INT, Type
from foldc.runtime.arrow.arrays import buffers_of
from foldc.runtime.arrow.types import arrow_type
from foldc.runtime.udf.values import holds_kind, result_converter, snapshot_taker, without_negative_zero

# A result of just this class needs no conversion.
_EXACT_CLASSES = {"text": str, "int": int, "float": float, "bool": bool, "date": date}
_NEGATIVE_ZERO = struct.pack("d", -0.0)
_class_of = type


class Vector:
    """It has an Arrow array, Python values or both, and makes the other when that is first needed.

    One of lists or records always has the array.
    """

    def __init__(self, type: Type, array: Any = None, values: list[Any] | None = None) -> None:
        self.type = type
        self._is_nested = type.kind in ("list", "record")
        self._array = array
        self._values = values

    @property
    def array(self) -> Any:
        if self._array is None:
            self._array = vector_of(self.values, self.type).array
        return self._array

    @property
    def values(self) -> list[Any]:
        """With no -0.0."""
        if self._values is None:
            values = self._array.to_pylist()
            # A match that straddles two numbers only costs time.
            buffers = filter(None, self._array.buffers()) if holds_kind(self.type, "float") else ()
            may_hold_one = any(_NEGATIVE_ZERO in buffer.to_pybytes() for buffer in buffers)
            self._values = without_negative_zero(values) if may_hold_one else values
        return self._values

    def own_values(self) -> list[Any]:
        """Values whose lists and records the caller may change."""
        values = self.values
        if self._is_nested:
            self._values = None
        return values

    def snapshots(self) -> list[Any]:
        take = snapshot_taker(self.type)
        return list(map(take, self.values)) if take else self.values

    def has_nulls(self) -> bool:
        return None in self.values if self._array is None else bool(self._array.null_count)

    def slice(self, start: int, count: int) -> Vector:
        array = None if self._array is None else self._array.slice(start, count)
        return Vector(self.type, array, None if self._values is None else self._values[start : start + count])

    def filter(self, mask: Vector) -> Vector:
        if self._values is None or self._is_nested:
            return Vector(self.type, self._array.filter(mask.array))
        return Vector(self.type, values=list(compress(self._values, mask.values)))

    def take(self, positions: list[int]) -> Vector:
        if self._is_nested:
            return Vector(self.type, self._array.take(vector_of(positions, INT).array))
        return Vector(self.type, values=list(map(self.values.__getitem__, positions)))


# Gives a result for each row of some columns. It is also told the number of rows, since there may be no columns.
Compute = Callable[[Sequence[Vector], int], Vector]
# Is told the results of some rows as soon as they are known, with the position of the first.
OnDone = Callable[[int, list[Any]], None]


def vector_of(snapshots: list[Any], type: Type, *, checks: bool = False) -> Vector:
    """With `checks` they are a function's results, and a wrong one raises WrongResult, struct.error or UnicodeError."""
    import pyarrow

    values, children = snapshots, []
    classes = set(map(_class_of, values))
    has_nulls = NoneType in classes
    if type.item:
        children = [vector_of(list(chain.from_iterable(filter(None, values))), type.item, checks=checks).array]
    elif type.fields:
        blank = (None,) * len(type.fields)
        rows = [blank if row is None else row for row in values] if has_nulls else values
        for position, (_, field) in enumerate(type.fields):
            children.append(vector_of(list(map(itemgetter(position), rows)), field, checks=checks).array)
    elif checks and not classes <= {_EXACT_CLASSES.get(type.kind), NoneType}:
        convert = result_converter(type)
        values = [None if value is None else convert(value) for value in values]
    elif type.kind == "float" and not all(values):
        values = [None if value is None else value + 0.0 for value in values]
    buffers = list(map(pyarrow.py_buffer, buffers_of(values, type, has_nulls=has_nulls)))
    nulls = -1 if has_nulls else 0
    array = pyarrow.Array.from_buffers(arrow_type(type), len(values), buffers, nulls, children=children)
    return Vector(type, array, None if children else values)


def mask_of(truths: list[bool]) -> Vector:
    import pyarrow

    buffers = list(map(pyarrow.py_buffer, buffers_of(truths, BOOL, has_nulls=False)))
    return Vector(BOOL, pyarrow.Array.from_buffers(arrow_type(BOOL), len(truths), buffers, 0), truths)


def concatenated(parts: Sequence[Vector]) -> Vector:
    import pyarrow

    return parts[0] if len(parts) == 1 else Vector(parts[0].type, pyarrow.concat_arrays([each.array for each in parts]))


def where_true(guard: Vector, columns: Sequence[Vector], compute: Compute, type: Type) -> Vector:
    """Computes the rows where the guard is true. The others are null."""
    import pyarrow

    mask = guard.array
    if (count := mask.true_count) == len(mask) and count:
        return compute(columns, count)
    if not count:
        return Vector(type, pyarrow.nulls(len(mask), arrow_type(type)))
    return scattered(compute([column.filter(guard) for column in columns], count), mask)


def scattered(results: Vector, mask: Any) -> Vector:
    """The results in the rows where the mask is true, and null in the others."""
    import pyarrow.compute

    before_first, missing = _position_scalars()
    positions = pyarrow.compute.cumulative_sum(mask.cast(missing.type), start=before_first, skip_nulls=True)
    positions = pyarrow.compute.if_else(mask, positions, missing)
    return Vector(results.type, pyarrow.compute.take(results.array, positions, boundscheck=False))


@cache
def _position_scalars() -> tuple[Any, ...]:
    """-1 and null. For a Python number or None, PyArrow would import pandas."""
    return tuple(vector_of([-1, None], INT).array)


def where_present(optional: Sequence[bool], compute: Compute, type: Type) -> Compute:
    """Gives null, with no call, in a row that has a null for a parameter that is not optional."""

    def compute_present(columns: Sequence[Vector], count: int) -> Vector:
        mask = None
        for column, takes_null in zip(columns, optional, strict=True):
            if not takes_null and column.has_nulls():
                import pyarrow.compute

                mask = column.array.is_valid() if mask is None else pyarrow.compute.and_(mask, column.array.is_valid())
        return compute(columns, count) if mask is None else where_true(Vector(BOOL, mask), columns, compute, type)

    return compute_present


def for_items(compute: Compute, type: Type) -> Compute:
    """Computes all the items of a column of lists at once, as `ItemCalls` describes."""
    import pyarrow

    def results(array: Any, given: Type, wanted: Type) -> Any:
        if not (given.item and wanted.item):
            guard, *columns = map(Vector, dict(given.fields).values(), array.flatten())
            return where_true(guard, columns, compute, wanted).array
        lengths = (length or 0 for length in array.value_lengths().to_pylist())
        offsets = vector_of(list(accumulate(lengths, initial=0)), INT).array.cast(pyarrow.int32())
        items = results(array.flatten(), given.item, wanted.item)
        return pyarrow.ListArray.from_arrays(offsets, items, arrow_type(wanted), mask=array.is_null())

    return lambda columns, _: Vector(type, results(columns[0].array, columns[0].type, type))
