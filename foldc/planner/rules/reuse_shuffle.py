"""A reduce, window or join takes rows where they are, if the shuffle before it has partitioned them by its keys.

    [ / window by user] [ / reduce by user, day]       becomes      [ / window by user, reduce by user, day]
    [ / reduce by k] [ / reduce by k] [ / join on k]   becomes      [ / reduce by k, reduce by k, join on k]

Where a join or union brings partitioned rows together, their shuffles become one with several inputs.
It leaves `window by country, user` followed by `reduce by country`. Partitioning both by `country` would give
the same rows, but might leave the window to five reducers.
"""

from collections.abc import Iterator

from foldc.passes.legality import barrier_obstacle
from foldc.passes.notes import Log, Obstacle
from foldc.plan.editing import Draft
from foldc.plan.nodes import Barrier, Join, Map, Node, Reduce, Union, Window, is_reducer
from foldc.planner.partitioning import (
    Distribution,
    EqualColumns,
    ShuffleInput,
    has_few_keys,
    shuffle_inputs,
    shuffle_keys,
)
from foldc.planner.planning import Planning

_BRANCHES = Obstacle("the rows before it also go to another branch")
_FEW_REDUCERS = Obstacle("the job before it is partitioned by bools alone, and so has few reducers")


def reuse_shuffle(planning: Planning, log: Log) -> None:
    if sum(map(is_reducer, planning.plan.nodes)) > 1:
        _Reuse(planning, log).run()


class _Reuse:
    def __init__(self, planning: Planning, log: Log) -> None:
        self._planning = planning
        self._log = log
        self._draft = Draft(planning.plan)
        self._equal = EqualColumns(planning.plan)
        # By node, how its rows are partitioned if it runs in the reducers before it.
        self._partitioned: dict[int, Distribution] = {}

    def run(self) -> None:
        for node in self._planning.plan.nodes:
            found = None
            if isinstance(node, Map | Barrier):
                found = self._partitioned.get(node.inputs[0])
            elif isinstance(node, Union):
                found = self._after_union(node)
            elif isinstance(node, Reduce | Window | Join) and is_reducer(node) and shuffle_keys(node):
                # A nested reduce has its place already, and no shuffle.
                found = None if node.id in self._planning.tails else self._after_reducer(node)
            if found:
                self._partitioned[node.id] = found

    def _after_union(self, union: Union) -> Distribution | None:
        """All its sides must be partitioned, by keys that end up in the same columns."""
        if not all(source in self._partitioned for source in union.inputs):
            return None
        sides = [self._partitioned[source] for source in union.inputs]
        held = [
            {column: self._equal.original(source, values[side]) for column, values in union.merged}
            for side, source in enumerate(union.inputs)
        ]
        holders = {original: column for column, original in held[0].items() if original}
        if not holders.keys() >= set(sides[0].keys):
            return None
        keys = tuple(holders[key] for key in sides[0].keys if key)
        inputs: list[ShuffleInput] = []
        for side, originals in zip(sides, held, strict=True):
            if (aligned := side.aligned_to([originals[key] for key in keys])) is None:
                return None
            inputs += aligned.inputs
        return Distribution(keys, tuple(inputs))

    def _after_reducer(self, node: Reduce | Window | Join) -> Distribution:
        keys = self._equal.originals(node.id, shuffle_keys(node))
        inputs: list[ShuffleInput] = []
        for own in shuffle_inputs(node):
            reused = self._reused(node, own.side)
            inputs += reused.inputs if reused else [own]
            if reused and not isinstance(node, Join):
                keys = reused.keys
        if all(each.node != node.id for each in inputs):
            self._planning.tails.add(node.id)
        self._planning.shuffles |= {each.node: tuple(inputs) for each in inputs}
        return Distribution(keys, tuple(inputs))

    def _reused(self, node: Reduce | Window | Join, side: int) -> Distribution | None:
        """The partitioning of one of the node's inputs, if it can take those rows in their reducers."""
        if (given := self._partitioned.get(node.inputs[side])) is None:
            return None
        path = list(self._back_to_reducers(self._draft.input_of(node, side)))
        before = next(filter(is_reducer, path)).origin.phase
        name = f"`{node.origin.phase}`"
        subject = f"{name} needs a shuffle {f'for the rows of `{before}`' if isinstance(node, Join) else 'of its own'}"
        if (fitting := self._fitted(given, node, side)) is None:
            if not any(isinstance(each, Barrier) for each in path):
                keys = ", ".join(f"`{key.name}`" if key else "a computed key" for key in given.keys)
                reason = f"the job of `{before}` is partitioned by {keys}, and its own keys differ"
                self._log.declined(node.origin.span, subject, Obstacle(reason))
            return None
        if barrier := next((each for each in path if isinstance(each, Barrier)), None):
            self._log.declined(barrier.origin.span, subject, barrier_obstacle(barrier))
            return None
        if obstacle := self._why_not(node, path):
            self._log.declined(node.origin.span, subject, obstacle)
            return None
        self._planning.tails.update(each.id for each in path if not is_reducer(each))
        keys = ", ".join(sorted(f"`{key.name}`" for key in fitting.keys if key))
        self._log.fired(node.origin.span, f"{name} runs in the job of `{before}`, partitioned by {keys}")
        return fitting

    def _fitted(self, given: Distribution, node: Reduce | Window | Join, side: int) -> Distribution | None:
        """A reduce or window may have further keys. A join may not, as its other side would get fewer reducers."""
        if isinstance(node, Join):
            return given.aligned_to(self._equal.originals(node.inputs[side], shuffle_keys(node, side)))
        return given if set(given.keys) <= set(self._equal.originals(node.id, shuffle_keys(node))) else None

    def _back_to_reducers(self, node: Node) -> Iterator[Node]:
        pending = [node]
        while pending:
            yield (node := pending.pop())
            if not is_reducer(node):
                pending += (self._draft.nodes[source] for source in reversed(node.inputs))

    def _why_not(self, node: Reduce | Window | Join, path: list[Node]) -> Obstacle | None:
        if not all(map(self._draft.is_private, path)):
            return _BRANCHES
        steps = [step for each in path if isinstance(each, Map) for step in each.steps]
        for before in path:
            if isinstance(before, Reduce | Window | Join):
                if has_few_keys(before) and not has_few_keys(node):
                    return _FEW_REDUCERS
                if obstacle := self._planning.why_not_in_reducer(self._draft, steps, before):
                    return obstacle
        return None
