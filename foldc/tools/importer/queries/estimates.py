"""Rough counts of rows, from the sizes of tables and the shapes of conditions. Only the order of joins uses them."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from foldc.tools.importer.relations import Filter, Join, Read, Reduce, Relation, SetOperation, Values, Window
from foldc.tools.importer.tables.catalog import Catalog
from foldc.tools.importer.terms import Term

_SELECTIVITIES = {"==": 0.1, "!=": 0.9, "is null": 0.1, "between": 0.2}
_OTHER_SELECTIVITY = 0.4
_ROWS_PER_GROUP = 10
# More than any table has, since the chain inside a `repeat` must start from them.
_ROWS_OF_A_ROUND = 1e30


class Size(NamedTuple):
    unfiltered: float
    # The share of those rows that its filters and joins keep.
    selectivity: float = 1

    @property
    def rows(self) -> float:
        return self.unfiltered * self.selectivity


class Estimator:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._sizes: dict[Relation, Size] = {}

    def size(self, relation: Relation) -> Size:
        if relation not in self._sizes:
            self._sizes[relation] = self._estimate(relation)
        return self._sizes[relation]

    def _estimate(self, relation: Relation) -> Size:
        match relation, [self.size(each) for each in relation.inputs]:
            case Read() as read, _:
                return Size(max(self._catalog.rows(read), 1))
            case Values(rows=rows), _:
                return Size(len(rows))
            case Filter(condition=condition), [size]:
                return Size(size.unfiltered, size.selectivity * selectivity(condition))
            case Join(miss="drop"), [left, right]:
                return Size(max(left.unfiltered, right.unfiltered), left.selectivity * right.selectivity)
            case Join(miss="semi" | "anti"), [left, _]:
                return Size(left.unfiltered, left.selectivity * _OTHER_SELECTIVITY)
            case Reduce(keys=keys), [size]:
                return Size(max(size.rows / _ROWS_PER_GROUP, 1) if keys else 1)
            case Window(keys=(), take=int(take)), [size]:
                return Size(size.unfiltered, min(size.selectivity, take / size.unfiltered))
            case SetOperation(word="union"), [left, right]:
                unfiltered = left.unfiltered + right.unfiltered
                return Size(unfiltered, (left.rows + right.rows) / unfiltered)
            case _, [size, *_]:
                return size
        return Size(_ROWS_OF_A_ROUND)


def selectivity(condition: Term) -> float:
    """The share of rows that it is likely to keep."""
    match condition.function:
        case "and":
            return prod(map(selectivity, condition.arguments))
        case "or":
            return 1 - prod(1 - selectivity(argument) for argument in condition.arguments)
        case "not":
            return max(1 - selectivity(condition.arguments[0]), _SELECTIVITIES["=="])
    return _SELECTIVITIES.get(condition.function, _OTHER_SELECTIVITY)
