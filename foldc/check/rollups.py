"""Lowers a reduce with a `rollup` or a `cube` to a reduce for each set of keys, and a union of those.

    reduce by rollup(a, b)      becomes      reduce by a, b -> reduce by a -> reduce, a union of all three, and a map

Each coarser reduce merges the partial aggregates of one with a further key, and the map finishes them. If an aggregate
cannot be merged, as a `median` cannot, each reduce takes the rows themselves.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, islice, product

from foldc.check.rows import Rows
from foldc.check.state import CheckState
from foldc.model.types import BOOL
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.nodes import Map, Node, Reduce, Union
from foldc.plan.partial import aggregator_of, can_split, merged_from_one, split_aggregates
from foldc.plan.steps import Aggregate, Compute, Origin, is_plain_key, plain_key, with_expressions
from foldc.syntax import tree
from foldc.syntax.limits import MAX_GROUPING_SETS

# The names of some keys.
_KeySet = frozenset[str]


def keys_in(part: tree.Assignment | tree.Rollup) -> tuple[tree.Assignment, ...]:
    return part.keys if isinstance(part, tree.Rollup) else (part,)


def _subsets(part: tree.Assignment | tree.Rollup) -> Iterator[Sequence[str]]:
    """The choices of a part's keys to group by, the largest first."""
    names = [key.name.text for key in keys_in(part)]
    if not isinstance(part, tree.Rollup):
        yield names
        return
    for size in reversed(range(len(names) + 1)):
        yield from combinations(names, size) if part.word == "cube" else [names[:size]]


def _key_sets(parts: Iterable[tree.Assignment | tree.Rollup]) -> list[_KeySet]:
    """Each comes after its supersets. Stops just past the limit."""
    choices = product(*(islice(_subsets(part), MAX_GROUPING_SETS + 1) for part in parts))
    return [frozenset(chain(*chosen)) for chosen in islice(choices, MAX_GROUPING_SETS + 1)]


class Rollup:
    """`keys` give the keys of a row, and `columns` are those of the result, in which they may be rolled up."""

    def __init__(
        self, state: CheckState, origin: Origin, phase: tree.Reduce, keys: Sequence[Compute], columns: Sequence[Column]
    ) -> None:
        self._state = state
        self._origin = origin
        self._keys = keys
        self._sets = _key_sets(phase.keys)
        self._columns = columns
        rolled_up = (column for column in columns if column.name not in self._sets[-1])
        self._flags = {column: state.column(f"grouping_{column.name}", BOOL) for column in rolled_up}
        self.groupings: dict[Column, Expression] = dict.fromkeys(columns, Literal(False, BOOL))
        self.groupings |= {column: Ref(flag) for column, flag in self._flags.items()}
        if len(self._sets) > MAX_GROUPING_SETS:
            state.abort(phase.span, f"this reduce has more than the limit of {MAX_GROUPING_SETS} sets of keys")
        # Not so after an error in a key.
        self.is_valid = len(keys) == len(columns) == sum(len(keys_in(part)) for part in phase.keys)

    def add(self, rows: Rows, aggregates: Sequence[Aggregate], results: Sequence[Compute], output: Rows) -> Rows:
        state, origin = self._state, self._origin
        state.charge(origin.span, phases=len(self._sets), columns=2 * len(self._sets) * len(output.columns))
        # The sum of each level is a result, which must fit its type, so a partial sum needs no wider one.
        sums = [each for each in aggregates if aggregator_of(each).is_total]
        others = [each for each in aggregates if each not in sums]
        if all(map(can_split, others)):
            split = split_aggregates(others, state.column, may_be_empty=not self._sets[-1])
            aggregates = [*sums, *split.partial]
            results = [*map(merged_from_one, split.merging), *split.finishing, *results]
            merging = [replace(each, merges_safely=can_split(each)) for each in sums]
            merging += [replace(each, merges_safely=True) for each in split.merging]
            levels = self._merged_levels(rows, aggregates, merging)
        else:
            levels = self._separate_levels(rows, aggregates)
        inputs, merged = tuple(level.id for level in levels.values()), tuple(self._union(levels, aggregates))
        key_count = len(self._columns) + len(self._flags)
        union = state.add_part(Union, state.part_of(origin, "all levels"), inputs, merged=merged, key_count=key_count)
        return state.add(Map, origin, (union.id,), output, steps=tuple(results), phases=(origin.phase,))

    def _merged_levels(
        self, rows: Rows, partial: Sequence[Aggregate], merging: Sequence[Aggregate]
    ) -> dict[_KeySet, Node]:
        finest, *coarser = self._sets
        levels = {finest: self._level(rows.node, self._keys, partial)}
        for names in coarser:
            finer = next(level for own, level in reversed(levels.items()) if own > names and len(own - names) == 1)
            parts = zip(merging, finer.columns[len(names) + 1 :], strict=True)
            merged = [replace(each, column=part, argument=Ref(part)) for each, part in parts]
            levels[names] = self._level(finer.id, self._among(names), merged)
        return levels

    def _separate_levels(self, rows: Rows, aggregates: Sequence[Aggregate]) -> dict[_KeySet, Node]:
        """Keys and arguments are computed once for each row, in a map that all the levels take."""
        state, origin = self._state, self._state.part_of(self._origin, "values")
        steps = [replace(key, origin=origin) for key in self._keys if not is_plain_key(key)]

        def computed(value: Expression) -> Expression:
            if not isinstance(value, Ref):
                steps.append(Compute(origin, state.column("argument", value.type), value))
            return value if isinstance(value, Ref) else Ref(steps[-1].column)

        aggregates, source = [with_expressions(each, computed) for each in aggregates], rows.node
        if steps:
            source = state.add_part(Map, origin, (source,), steps=tuple(steps), phases=(origin.phase,)).id
        return {names: self._level(source, self._among(names), aggregates) for names in self._sets}

    def _among(self, names: _KeySet) -> list[Compute]:
        return [plain_key(key) for key in self._keys if key.column.name in names]

    def _level(self, source: int, keys: Sequence[Compute], aggregates: Sequence[Aggregate]) -> Node:
        """A reduce whose columns are the keys, and then a new one for each aggregate."""
        state = self._state
        own = tuple(replace(each, column=state.column(each.column.name, each.column.type)) for each in aggregates)
        origin = state.part_of(self._origin, f"level {len(keys)}" if keys else "total")
        return state.add_part(Reduce, origin, (source,), keys=tuple(keys), aggregates=own)

    def _union(
        self, levels: dict[_KeySet, Node], aggregates: Sequence[Aggregate]
    ) -> Iterator[tuple[Column, tuple[Expression, ...]]]:
        """The keys and then the flags come first, since they tell the rows apart."""
        for key, column in zip(self._keys, self._columns, strict=True):
            values = (Ref(key.column) if column.name in names else Literal(None, column.type) for names in levels)
            yield column, tuple(values)
        for column, flag in self._flags.items():
            yield flag, tuple(Literal(column.name not in names, BOOL) for names in levels)
        for index, aggregate in enumerate(aggregates):
            yield aggregate.column, tuple(Ref(level.columns[len(names) + index]) for names, level in levels.items())
