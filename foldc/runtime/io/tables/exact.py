"""Converts Arrow arrays without changing a value. A conversion raises ValueError if one does not fit."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyarrow
import pyarrow.compute

from foldc.model.types import MAX_PRECISION

Conversion = Callable[[Any], Any]

# It holds every int and decimal.
_WIDEST = pyarrow.decimal256(2 * MAX_PRECISION, MAX_PRECISION)


def longest(texts: Any) -> int:
    return pyarrow.compute.max(pyarrow.compute.utf8_length(texts)).as_py() or 0


def require(conditions: Any) -> None:
    if pyarrow.compute.all(conditions).as_py() is False:
        raise ValueError


def as_number(numbers: Any, target: Any) -> Any:
    """Numbers in another Arrow type. A float stands for the shortest decimal that gives it, so `real` holds 0.1."""
    source = numbers.type
    if source == target:
        return numbers
    if pyarrow.types.is_integer(source) or pyarrow.types.is_integer(target):
        return (numbers.cast(_WIDEST) if pyarrow.types.is_decimal(target) else numbers).cast(target)
    if pyarrow.types.is_decimal(target):
        may_overflow = source.precision - source.scale + target.scale > MAX_PRECISION
        return (numbers.cast(_WIDEST) if may_overflow else numbers).cast(target)
    if pyarrow.types.is_decimal(source):
        floats = numbers.cast("string").cast(target)
        require(pyarrow.compute.equal(floats.cast("string").cast(_WIDEST), numbers.cast(_WIDEST)))
        return floats
    floats = numbers.cast(target)
    is_same = (pyarrow.compute.equal(each.cast(source), numbers) for each in (floats, floats.cast("string")))
    require(pyarrow.compute.or_(pyarrow.compute.or_(*is_same), pyarrow.compute.is_nan(numbers)))
    return floats


def first_misfit(convert: Conversion, array: Any) -> Any:
    """The first value that a conversion refuses, in an array that has one."""
    while len(array) > 1:
        half = len(array) // 2
        try:
            convert(array[:half])
            array = array[half:]
        except ValueError:
            array = array[:half]
    return array[0].as_py()
