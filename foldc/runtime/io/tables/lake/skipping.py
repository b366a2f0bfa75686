"""Decides whether a filter may be true for some row of a file, from its partition values and statistics.

    filter id > 100 and kind == "a"       # skips a file whose ids end at 100, or whose kinds run from "b" to "f"
    filter id % 2 == 0                    # skips none, unless `id` is a partition column

The filter is in the form of `foldc.runtime.io.pruning`, and its calls go by the names of their Python functions.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from foldc.model.errors import JobError
from foldc.runtime.io.pruning import Evaluator, Part
from foldc.runtime.io.tables.lake.snapshot import Bounds

# The result never falls as the first argument rises.
_ASCENDING = {"date_to_timestamp", "timestamp_to_date", "truncate_time", "number_to_decimal", "number_to_float"}
# If a value in a range gives this answer, so does an end of the range, or another argument that lies in it.
_ORDERINGS = ("is_less", "is_at_most", "is_greater", "is_at_least")
_DECIDED_AT_EDGES = {
    True: {*_ORDERINGS, "is_equal", "is_unequal", "is_among", "is_between", "text_starts_with"},
    False: {*_ORDERINGS, "is_unequal", "is_between"},
}


class _Varies(Exception):
    """A value is not the same in all rows of the file."""


class StatisticsEvaluator(Evaluator):
    """A row has, for each column, either its one value in the file or its `Bounds`."""

    def value(self, part: Part, row: Mapping[str, Any]) -> Any:
        value = super().value(part, row)
        if isinstance(value, Bounds):
            raise _Varies
        return value

    def may_be(self, answer: bool, condition: Part, row: Mapping[str, Any]) -> bool:
        """False only if no row gives this answer. A null is neither."""
        match condition:
            case "and" | "or" as word, operands:
                combine = all if (word == "and") == answer else any
                return combine(self.may_be(answer, operand, row) for operand in operands)
            case "call", _, "logical_not", _, _, (operand,):
                return self.may_be(not answer, operand, row)
            case "call", _, "is_null", _, _, (("column", name),) if isinstance(row[name], Bounds):
                return not answer or row[name].may_be_null
        # If the filter fails, it is for the job to say so.
        with suppress(_Varies, JobError):
            if condition[0] == "call" and condition[2] in _DECIDED_AT_EDGES[answer]:
                return answer in self._answers_at_edges(condition, row)
            return self.value(condition, row) is answer
        return True

    def _answers_at_edges(self, call: Part, row: Mapping[str, Any]) -> list[bool | None]:
        ends = [self._ends(argument, row) for argument in call[-1]]
        values = [least for least, _ in ends]
        varying = [index for index, (least, greatest) in enumerate(ends) if least is not greatest]
        if not varying:
            return [self.call(call, values)]
        index = varying[0]
        if len(varying) > 1 or (index and call[2] == "text_starts_with"):
            raise _Varies
        least, greatest = ends[index]
        edges = [greatest, *(value for value in values if value is not None and least <= value <= greatest)]
        return [self.call(call, [*values[:index], edge, *values[index + 1 :]]) for edge in edges]

    def _ends(self, part: Part, row: Mapping[str, Any]) -> tuple[Any, Any]:
        """Its least and greatest value other than null. They are one object if it does not vary."""
        with suppress(_Varies):
            return (value := self.value(part, row)), value
        match part:
            case "column", name if row[name].least is not None and row[name].greatest is not None:
                return row[name].least, row[name].greatest
            case "call", _, name, _, constants, (first, *others) if name in _ASCENDING or constants == ("year",):
                values = [self.value(other, row) for other in others]
                least, greatest = self._ends(first, row)
                return self.call(part, [least, *values]), self.call(part, [greatest, *values])
        raise _Varies
