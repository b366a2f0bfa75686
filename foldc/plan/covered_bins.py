"""Finds the bins that a run with `replace = "bins"` stands for, from the paths of the files that it reads.

    read csv("in") { ok: bool, day: date from folder }
      -> map { filter ok }                       # a day that was read and has no rows loses its old bin
      -> write csv("lake", replace = "bins") bin by day

      -> map { filter at >= since }              # such a day may only be too early, so the run stops and asks
      -> map { lookup last; filter day == top }  # the rows choose the days, so the other days stay
      -> map { filter day == d; set day = date(at) }  # a row of the day before must not replace that whole day

It works on the plan as written, and hands expressions on in the form of `foldc.plan.partition_pruning`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

from foldc.model.specs import BinCover, CoverKind
from foldc.plan.dataflow import steps_of
from foldc.plan.expressions import Column, Expression, Param, Ref, columns_in, impure_call, walk
from foldc.plan.loops import loop_ends
from foldc.plan.nodes import ConditionalJoin, Join, LoopBoundary, LoopEnd, Node, Plan, Sink, Source, Union, Window
from foldc.plan.partition_pruning import all_of, encoded, folder_columns, from_folders
from foldc.plan.ranges import conjuncts
from foldc.plan.steps import Aggregate, Compute, Exists, Explode, Filter, Lookup, Parse, Step, Take, expressions_of

# Branches that join again multiply. A route that is left out only covers no bin.
_MOST_ROUTES = 100


@dataclass
class _Route:
    """One way that rows take from a source, and what has happened to them on it."""

    source: Source
    # The columns that a file's path decides, and the filters on those alone.
    known: dict[Column, Expression]
    conditions: list[Expression] = field(default_factory=list)
    # For each computed column, the ids of the columns that it was first made from.
    origins: dict[Column, frozenset[int]] = field(default_factory=dict)
    # The same for all that the other filters look at.
    tested: frozenset[int] = frozenset()
    # Whether a param, a time, an impure call or another input may decide which rows are left.
    is_selective: bool = False

    def copy(self) -> _Route:
        return replace(self, known=dict(self.known), conditions=list(self.conditions), origins=dict(self.origins))

    def origins_of(self, *expressions: Expression) -> frozenset[int]:
        return frozenset(id for column in columns_in(*expressions) for id in self.origins.get(column, (column.id,)))

    def compute(self, column: Column, *values: Expression) -> None:
        self.origins[column] = self.origins_of(*values) or frozenset([column.id])
        self.is_selective |= _is_from_outside(*values)

    def assign(self, column: Column, value: Expression) -> None:
        if (known := from_folders(value, self.known)) is None:
            self.compute(column, value)
        else:
            self.known[column], self.origins[column] = known, self.origins_of(value)
            self.is_selective |= _is_from_outside(value)

    def test(self, *expressions: Expression) -> None:
        self.tested |= self.origins_of(*expressions)
        self.is_selective |= _is_from_outside(*expressions)

    def filter(self, condition: Expression) -> None:
        if (known := from_folders(condition, self.known)) is None:
            self.test(condition)
            self.is_selective |= any(column.type.kind in ("date", "timestamp") for column in columns_in(condition))
        else:
            self.conditions.append(known)


def _is_from_outside(*expressions: Expression) -> bool:
    return bool(impure_call(*expressions)) or any(isinstance(part, Param) for part in walk(*expressions))


def _follow_step(route: _Route, step: Step, order: list[Expression]) -> None:
    """`order` is that of the window which the step is in."""
    match step:
        case Filter():
            for part in conjuncts(step.condition):
                route.filter(part)
        case Compute():
            route.assign(step.column, step.value)
        case Aggregate() | Explode():
            route.compute(step.column, *expressions_of(step), *order)
        case Take():
            route.test(step.count, *order)
        case Parse():
            for column, _ in step.groups:
                route.compute(column, step.text)
        case Lookup() | Exists():
            route.is_selective = True
            if isinstance(step, Exists) or step.miss == "drop":
                route.test(*step.keys)


def _follow_join(route: _Route, node: Join | ConditionalJoin, side: int) -> None:
    route.is_selective = True
    for ours, theirs in node.added if side else ():
        route.assign(ours, Ref(theirs))
    if node.miss != "both" and (side or node.miss != "null"):
        route.test(*(node.right_keys if side else node.left_keys))
        route.test(*([node.condition] if isinstance(node, ConditionalJoin) else ()))


def _follow_boundary(route: _Route, node: LoopBoundary, plan: Plan) -> None:
    """A path decides only the columns that no round changes, since there may be any number of rounds, or none."""
    end = node if isinstance(node, LoopEnd) else loop_ends(plan)[node.id]
    rounds = list(zip(plan.by_id[end.start].columns, end.taken, strict=True))
    # Round by round, each changed column may come to depend on all that any of them does.
    mixed = route.origins_of(*(Ref(column) for pair in rounds if pair[0] != pair[1] for column in pair))
    for (ours, theirs), (before, after) in zip(node.pairs, rounds, strict=True):
        if before == after:
            route.assign(ours, Ref(theirs))
        elif node is end:
            route.origins[ours] = mixed
        else:
            route.compute(ours, Ref(theirs))
    if node is end and route.tested & mixed:
        route.tested |= mixed


def _routes_through(plan: Plan, node: Node, before: dict[int, list[_Route]]) -> Iterator[_Route]:
    if isinstance(node, Source):
        yield _Route(node, dict(folder_columns(node, node.spec.from_folder)))
    order = [key.value for key in node.order] if isinstance(node, Window) else []
    for side, input in enumerate(node.inputs):
        for route in map(_Route.copy, before[input]):
            if isinstance(node, Join | ConditionalJoin):
                _follow_join(route, node, side)
            if isinstance(node, LoopBoundary):
                _follow_boundary(route, node, plan)
            for column, values in node.merged if isinstance(node, Union) else ():
                route.assign(column, values[side])
            for step in steps_of(node):
                _follow_step(route, step, order)
            yield route


def _stragglers_guard(route: _Route, bins: Mapping[str, Column]) -> tuple[Mapping[str, Expression], CoverKind] | None:
    """For files that are chosen by their day, and bins by a day in the rows that no filter looks at."""
    chosen_by = [Ref(column) for column in columns_in(*route.conditions) if column.type.kind == "date"]
    days = [name for name, column in bins.items() if column.type.kind == "date"]
    if not (chosen_by and days) or any(bins[name] in route.known for name in days):
        return None
    return None if route.tested & route.origins_of(Ref(bins[days[0]])) else ({days[0]: chosen_by[0]}, "expected")


def _decided_bins(route: _Route, bins: Mapping[str, Column]) -> tuple[Mapping[str, Expression], CoverKind] | None:
    decided = {name: route.known[column] for name, column in bins.items() if column in route.known}
    others = [Ref(column) for name, column in bins.items() if name not in decided]
    # The files of a day hold all its shops, but those of a region need not hold all its days.
    is_one_day = any(value.type.kind == "date" and columns_in(value) for value in decided.values())
    if others and (not is_one_day or route.tested & route.origins_of(*others)):
        return None
    partitions = {column.id for column in columns_in(*decided.values())}
    is_chosen = not partitions or any(column.id in partitions for column in columns_in(*route.conditions))
    if route.tested & partitions:
        return (decided, "doubtful") if is_chosen else None
    return decided, "emptied" if not others and (is_chosen or not route.is_selective) else "doubtful"


def _cover(route: _Route, sink: Sink) -> BinCover | None:
    columns = dict(zip(dict(sink.spec.columns), sink.columns, strict=True))
    bins = {name: columns[name] for name in sink.spec.bins}
    if (found := _decided_bins(route, bins) or _stragglers_guard(route, bins)) is None:
        return None
    values = tuple((name, encoded(value)) for name, value in found[0].items())
    spec = route.source.spec
    return BinCover(spec.path, spec.from_folder, encoded(all_of(route.conditions)), values, found[1])


def with_covered_bins(plan: Plan) -> Plan:
    """For a plan that no pass has changed."""
    sinks = [sink for sink in plan.sinks if sink.spec.replace == "bins" and sink.limit is None]
    if not sinks:
        return plan
    upstream = plan.upstream(*(sink.id for sink in sinks), through_tables=False)
    routes: dict[int, list[_Route]] = {}
    for node in (node for node in plan.nodes if node.id in upstream):
        routes[node.id] = list(islice(_routes_through(plan, node, routes), _MOST_ROUTES))
    changed: dict[int, Node] = {}
    for sink in sinks:
        covers = dict.fromkeys(filter(None, (_cover(route, sink) for route in routes[sink.id])))
        changed[sink.id] = replace(sink, spec=sink.spec._replace(covers=tuple(covers)))
    return replace(plan, nodes=tuple(changed.get(node.id, node) for node in plan.nodes))
