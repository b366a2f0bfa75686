"""Chooses the incremental subplans: for each set of inputs that meet, how to partition them and what to keep."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from foldc.model.formats import Empty
from foldc.passes.legality import effects_of, impure_obstacle
from foldc.passes.notes import Obstacle
from foldc.plan.dataflow import expressions_in, steps_of
from foldc.plan.expressions import can_fail, impure_call, python_calls
from foldc.plan.loops import nesting_of
from foldc.plan.nodes import Join, LoopStart, Map, Node, Plan, Reduce, Sink, Source, Window, tables_of
from foldc.plan.partial import can_split
from foldc.plan.steps import Explode
from foldc.planner.incremental.locality import Local, Locality, bin_columns, partition_columns, whole_inputs
from foldc.planner.rules.restrict_keys import meeting_of

_READ_ANYWAY = Obstacle("another branch needs all its rows, so every file is read anyway")
ONE_FILE = Obstacle("it is one file")
_NOTHING_SAVED = Obstacle("no phase shrinks its rows or calls Python before all are needed")
_OWN_ROWS = Obstacle("the rows that it matches with come from the same files, so they change whenever a file does")
_LOOP = Obstacle("a loop is reused whole or not at all")
_FEWER_KEYS = Obstacle("a full run computes only the keys that are matched, and the others could fail")


@dataclass(frozen=True)
class Subplan:
    """Nodes that run together, on the input partitions that changed."""

    plan: Plan
    sources: tuple[Source, ...]
    # In the order of the plan.
    members: Mapping[int, Local]
    # The members whose rows are kept.
    cuts: tuple[int, ...]
    # The columns by whose values files fall into input partitions. Without any, files may be grouped at will.
    partitions: tuple[str, ...] = ()
    # For each member that is an output, the bin that holds each of the partitions.
    bins: Mapping[int, tuple[str, ...]] = field(default_factory=dict)

    @cached_property
    def nodes(self) -> list[Node]:
        return [self.plan.by_id[id] for id in self.members]

    @cached_property
    def whole_inputs(self) -> list[int]:
        return [id for node in self.nodes for id in whole_inputs(self.plan, node, self.members[node.id])]

    @property
    def must_shrink(self) -> bool:
        """Whether it is worth keeping only if it leaves far fewer rows than it reads."""
        return not any(_is_worth_skipping(node, self.members[node.id]) for node in self.nodes)


@dataclass(frozen=True)
class Choice:
    plan: Plan
    # Each after those that it takes rows from.
    subplans: tuple[Subplan, ...]
    # By node: why a source is in no subplan, or why a phase that takes local rows is not local.
    obstacles: Mapping[int, Obstacle]


def choose_subplans(plan: Plan, restricted: Container[int]) -> Choice:
    """`restricted` has the reducers that a full run gives a semi-join."""
    barred = dict(_restricted_paths(plan, restricted))
    barred |= {id: _LOOP for id, loops in nesting_of(plan).items() if loops or isinstance(plan.by_id[id], LoopStart)}
    while True:
        regions = _regions(plan, barred)
        if not (unfit := _with_unfit_inputs(plan, regions)):
            break
        barred |= unfit
    regions.sort(key=lambda region: len(_depended_on(region, regions)))
    obstacles = {id: obstacle for region in regions for id, obstacle in region.obstacles().items()}
    subplans = tuple(each for region in regions if not region.refusal for each in region.subplans)
    return Choice(plan, subplans, obstacles)


def _is_worth_skipping(node: Node, local: Local) -> bool:
    """Whether a rerun gains by skipping it, however many rows it gives."""
    is_whole_reducer = isinstance(node, Reduce | Window) and not local.is_merged
    is_paired = isinstance(node, Join) and len(local.split) > 1
    return is_whole_reducer or is_paired or isinstance(node, Sink) or bool(python_calls(*expressions_in(node)))


def drops_rows(node: Node) -> bool:
    return any(effects_of(step).changes_rows and not isinstance(step, Explode) for step in steps_of(node))


class _Region:
    """Local nodes that are linked by rows that are taken one input partition at a time."""

    def __init__(self, plan: Plan, locality: Locality, ids: list[int], partition: str | None) -> None:
        self.plan = plan
        self.locality = locality
        self.local = {id: locality.local[id] for id in ids}
        self.nodes = [plan.by_id[id] for id in ids]
        self.sources = tuple(node for node in self.nodes if isinstance(node, Source))
        # By partition column.
        self.localities = {partition: locality} if partition else {}

    def _split_inputs(self, node: Node) -> list[int]:
        return [node.inputs[index] for index in self.local[node.id].split]

    def _at_or_after(self, ids: Iterable[int]) -> set[int]:
        found = set(ids)
        for node in self.nodes:
            if not found.isdisjoint(self._split_inputs(node)):
                found.add(node.id)
        return found

    @cached_property
    def _tail(self) -> set[int]:
        """What follows a lookup after a reduce. It is a subplan of its own, so that a new table costs no scan."""
        reduced = self._at_or_after(node.id for node in self.nodes if isinstance(node, Reduce))
        matching = (node for node in self.nodes if whole_inputs(self.plan, node, self.local[node.id]))
        tail = self._at_or_after(node.id for node in matching if reduced.intersection(self._split_inputs(node)))
        taken = {source for node in self.nodes if node.id in tail for source in self._split_inputs(node)}
        return tail if taken <= reduced else set()

    def _saves_work(self, node: Node) -> bool:
        if _is_worth_skipping(node, self.local[node.id]):
            return True
        shrinks = isinstance(node, Map) and drops_rows(node) and not self.locality.is_from_one_file(node)
        return node.id not in self._tail and (shrinks or isinstance(node, Reduce | Window))

    @cached_property
    def _after_saving(self) -> set[int]:
        return self._at_or_after(node.id for node in self.nodes if self._saves_work(node))

    @cached_property
    def useful(self) -> set[int]:
        """The nodes up to the last that saves work, on each branch."""
        found: set[int] = set()
        for node in reversed(self.nodes):
            if node.id in found or self._saves_work(node):
                found.update([node.id], self._split_inputs(node))
        return found

    def _is_taken_outside(self, id: int, inside: set[int]) -> bool:
        return self.local[id].is_merged or any(each.id not in inside for each in self.plan.consumers[id])

    @cached_property
    def subplans(self) -> list[Subplan]:
        return [self._subplan(ids) for ids in (self.useful - self._tail, self.useful & self._tail) if ids]

    def _subplan(self, ids: set[int]) -> Subplan:
        members = {id: local for id, local in self.local.items() if id in ids}
        cuts = tuple(id for id in members if id in self._after_saving and self._is_taken_outside(id, ids))
        sinks = [sink for sink in self.plan.sinks if sink.id in ids]
        bins = {sink.id: tuple(_bin_holding(sink, locality) for locality in self.localities.values()) for sink in sinks}
        sources = tuple(source for source in self.sources if source.id in self.useful)
        return Subplan(self.plan, sources, members, cuts, tuple(self.localities), bins)

    @property
    def needs_partitions(self) -> bool:
        """Whether they spare more than merging what each file gives would."""

        def needs_them(node: Node, local: Local) -> bool:
            if isinstance(node, Reduce):
                return not (local.is_merged or node.partial or all(map(can_split, node.aggregates)))
            is_whole_window = isinstance(node, Window) and not local.is_merged
            return is_whole_window or isinstance(node, Sink) or (isinstance(node, Join) and len(local.split) > 1)

        return any(needs_them(node, self.local[node.id]) for node in self.nodes)

    @cached_property
    def refusal(self) -> Obstacle | None:
        if not self.subplans:
            return ONE_FILE if all(map(self.locality.is_from_one_file, self.sources)) else _NOTHING_SAVED
        if not self.subplans[0].must_shrink:
            return None
        if any(self._is_taken_outside(id, self.useful) for id in self.useful - self._after_saving):
            return _READ_ANYWAY
        if all(map(self.locality.is_from_one_file, self.sources)) and not self._is_matched_later():
            return ONE_FILE
        return None

    def _is_matched_later(self) -> bool:
        after = self.plan.downstream(*(each.id for id in self.subplans[0].cuts for each in self.plan.consumers[id]))
        return any(tables_of(node) or len(node.inputs) > 1 for node in map(self.plan.by_id.__getitem__, after))

    def obstacles(self) -> dict[int, Obstacle]:
        consumers = (each.id for id in self.local for each in self.plan.consumers[id])
        stops = {id: self.locality.stops[id] for id in consumers if id in self.locality.stops}
        if self.refusal is None:
            return stops
        return {source.id: self.refusal for source in self.sources} | ({} if self.refusal == ONE_FILE else stops)


def _bin_holding(sink: Sink, locality: Locality) -> str:
    return next(name for name, column in bin_columns(sink).items() if column in locality.local[sink.id].held)


def _regions_of(
    plan: Plan, sources: list[Source], partition: str | None, barred: Mapping[int, Obstacle]
) -> list[_Region]:
    locality = Locality(
        plan, [each for each in sources if partition in (None, *partition_columns(each))], partition, barred
    )
    groups: list[set[int]] = []
    for id, local in locality.local.items():
        linked = {id, *(plan.by_id[id].inputs[index] for index in local.split)}
        joined = linked.union(*(group for group in groups if group & linked))
        groups = [*(group for group in groups if not group & linked), joined]
    position = {node.id: index for index, node in enumerate(plan.nodes)}.__getitem__
    in_order = sorted((sorted(group, key=position) for group in groups), key=lambda ids: position(ids[0]))
    return [_Region(plan, locality, ids, partition) for ids in in_order]


def _regions(plan: Plan, barred: Mapping[int, Obstacle]) -> list[_Region]:
    """The partition that takes a region furthest is tried first. What none helps is taken file by file."""
    sources, chosen = [source for source in plan.sources if not isinstance(source.spec.format, Empty)], []
    names = dict.fromkeys(name for source in sources for name in partition_columns(source))
    while found := [
        each for name in names for each in _regions_of(plan, sources, name, barred) if each.needs_partitions
    ]:
        best = max(
            found, key=lambda region: (len(region.useful), -sum(each.is_merged for each in region.local.values()))
        )
        shape = {id: replace(local, held=frozenset()) for id, local in best.local.items()}
        # Every column that allows the same makes the input partitions smaller.
        for other in found:
            if shape == {id: replace(local, held=frozenset()) for id, local in other.local.items()}:
                best.localities |= other.localities
        chosen.append(best)
        sources = [source for source in sources if source.id not in best.local]
    return chosen + _regions_of(plan, sources, None, barred)


def _depended_on(region: _Region, regions: list[_Region]) -> set[int]:
    """All the nodes that must run, or be reused, before the region's own."""
    found: set[int] = set()
    pending = [region]
    while pending:
        needed = (
            region.plan.upstream(*(id for subplan in pending.pop().subplans for id in subplan.whole_inputs)) - found
        )
        found |= needed
        pending += [other for other in regions if not needed.isdisjoint(other.local)]
        found.update(id for other in pending for id in other.local)
    return found


def _with_unfit_inputs(plan: Plan, regions: list[_Region]) -> dict[int, Obstacle]:
    """Members of one region that match with rows that no rerun could find unchanged."""
    for region in regions:
        unfit: dict[int, Obstacle] = {}
        for node in (node for subplan in region.subplans for node in subplan.nodes):
            needed = plan.upstream(*whole_inputs(plan, node, region.local[node.id]))
            others = [other for other in regions if not needed.isdisjoint(other.local)]
            if call := impure_call(*(value for id in sorted(needed) for value in expressions_in(plan.by_id[id]))):
                unfit[node.id] = impure_obstacle(call)
            elif any(isinstance(plan.by_id[id], LoopStart) for id in needed):
                unfit[node.id] = _LOOP
            elif any(other is region or not _depended_on(other, regions).isdisjoint(region.local) for other in others):
                unfit[node.id] = _OWN_ROWS
        if unfit:
            return unfit
    return {}


def _restricted_paths(plan: Plan, restricted: Container[int]) -> Iterator[tuple[int, Obstacle]]:
    for node in plan.nodes:
        meeting = isinstance(node, Reduce | Window) and node.id in restricted and meeting_of(plan, node)
        if meeting and can_fail(*(value for each in meeting.path for value in expressions_in(each))):
            yield from ((each.id, _FEWER_KEYS) for each in (*meeting.path, meeting.consumer))
