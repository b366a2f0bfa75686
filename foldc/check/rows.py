"""The schema at one point of a chain, with the node that produces it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from foldc.model.types import NULL
from foldc.plan.expressions import Column, Expression

# The type of a column whose definition had an error. Its uses are not reported again.
ERROR_TYPE = NULL


class Rows:
    def __init__(self, node: int = 0, columns: Iterable[Column] = (), *, complete: bool = True) -> None:
        self.node = node
        # False when there may be other columns, after an error or in a stage that nothing uses.
        self.complete = complete
        # The dataset that these rows are, if they have been given a name.
        self.name: str | None = None
        # For a dataset: the sinks of the assertions that run if it is used, and the datasets that it uses.
        self.assertions: list[int | Rows] = []
        # Names that someone could expect to find here, with the reason and the hint for each.
        self.absent: Mapping[str, tuple[str, str]] = {}
        # The columns that a map's last step has just left out. An output may still sort by them.
        self.left_out: Sequence[Column] = ()
        self._by_key = {column.name.lower(): column for column in columns}

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(self._by_key.values())

    @property
    def names(self) -> list[str]:
        return [column.name for column in self._by_key.values()]

    def copy(self, node: int | None = None) -> Rows:
        rows = Rows(self.node if node is None else node, complete=self.complete)
        rows._by_key, rows.absent = self._by_key.copy(), self.absent
        return rows

    def get(self, name: str) -> Column | None:
        column = self._by_key.get(name.lower())
        return column if column and column.name == name else None

    def get_any_case(self, name: str) -> Column | None:
        """The column of this name in any letter case."""
        return self._by_key.get(name.lower())

    def put(self, column: Column) -> None:
        """Add a column at the end, or replace one where it stands."""
        self._by_key[column.name.lower()] = column

    def remove(self, column: Column) -> None:
        del self._by_key[column.name.lower()]

    def reset(self, columns: Iterable[Column]) -> None:
        self._by_key = {column.name.lower(): column for column in columns}


def all_valid(values: Sequence[Expression | None]) -> list[Expression] | None:
    """The values, unless one of them had an error."""
    found = [value for value in values if value is not None]
    return found if len(found) == len(values) else None


def unknown_rows() -> Rows:
    return Rows(complete=False)
