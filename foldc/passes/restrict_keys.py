"""A reduce or window whose rows meet a filtered side by key computes only the keys that survive on that side.

    usual = items -> reduce by part;  (parts -> filter brand == "x") -> join usual on part
    runs as
    usual = items -> filter exists (the filtered parts) on part -> reduce by part

Only DuckDB does so, since a cluster would have to hold those keys in every task. The pass therefore sets a flag,
and `with_keys_restricted` makes the plan that DuckDB runs. It leaves a reduce whose rows also go elsewhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from foldc.passes.chains import append_before, merges_early_groups, with_steps
from foldc.passes.estimates import selections_before, share_kept
from foldc.passes.legality import BARRIER, SHARED, effects_of, impure_obstacle
from foldc.passes.notes import Log, Obstacle
from foldc.plan.dataflow import expressions_in, needed_before
from foldc.plan.editing import Draft
from foldc.plan.expressions import Column, Expression, Ref, columns_in, impure_call, python_calls
from foldc.plan.jobs import is_shuffle
from foldc.plan.nodes import Barrier, Join, Map, Node, Plan, Reduce, Source, Table, Window
from foldc.plan.steps import Exists, MapStep
from foldc.plan.tables import has_unique_keys, uses_of

# The other side is stored once, and every row of this one is looked up in it. That pays if few keys are left.
_MOST_KEPT = 0.25


@dataclass(frozen=True)
class Meeting:
    """Where the rows of a reducer are matched by its keys with those of another side."""

    # The nodes from the reducer on, ending with the join or the table.
    way: tuple[Node, ...]
    # A join and its input for the other side, or a map and the place of its lookup or `exists`.
    taker: Join | Map
    place: int
    # Each matched key as the reducer computes it, and as the other side does.
    ours: tuple[Expression, ...]
    theirs: tuple[Expression, ...]

    @property
    def other_side(self) -> tuple[int, Sequence[MapStep]]:
        """A node, and the steps that its rows take before they meet ours."""
        if isinstance(self.taker, Join):
            return self.taker.inputs[self.place], ()
        return self.taker.inputs[0], self.taker.steps[: self.place]


def restrict_keys(draft: Draft, log: Log) -> None:
    plan = draft.plan
    covered: set[int] = set()
    for node in plan.nodes:
        if not isinstance(node, Reduce | Window):
            continue
        meeting = meeting_of(plan, node) if is_shuffle(node) and node.id not in covered else None
        obstacle = meeting and (_why_no_gain(draft, node, meeting) or why_not_restricted(plan, meeting))
        name = f"`{node.origin.phase}`"
        if meeting and obstacle:
            log.declined(node.origin.span, f"{name} computes every key", obstacle)
        elif meeting:
            covered.update(each.id for each in meeting.way)
            if not node.restricted:
                taker = meeting.taker.origin.phase
                log.fired(node.origin.span, f"on DuckDB, {name} computes only the keys that `{taker}` can match")
        if node.restricted != (meeting is not None and not obstacle):
            draft.put(replace(node, restricted=not node.restricted))


def meeting_of(plan: Plan, reducer: Reduce | Window) -> Meeting | None:
    keys: dict[Expression, Expression]
    if isinstance(reducer, Reduce):
        keys = {Ref(key.column): key.value for key in reducer.keys}
    else:
        keys = {Ref(key): Ref(key) for key in reducer.keys}
    way: list[Node] = [reducer]
    while keys and not isinstance(way[-1], Join | Table):
        match next(iter(plan.consumers[way[-1].id]), None):
            case Reduce() as node:
                keys = {
                    key.value: keys[key.value]
                    for key in node.keys
                    if key.value == Ref(key.column) and key.value in keys
                }
            case Window() as node:
                keys = {key: value for key, value in keys.items() if key in [*map(Ref, node.keys)]}
            case Map() | Barrier() | Join() | Table() as node:
                pass
            case _:
                return None
        way.append(node)
    end = way[-1]
    taker: Join | Map
    if isinstance(end, Join):
        taker, place = end, 1 - end.inputs.index(way[-2].id)
        theirs, ours = (end.right_keys, end.left_keys) if place else (end.left_keys, end.right_keys)
    elif isinstance(end, Table) and (uses := uses_of(plan, end)):
        taker, step = uses[0]
        place, ours, theirs = taker.steps.index(step), end.keys, step.keys
    else:
        return None
    pairs = [(keys[key], other) for key, other in zip(ours, theirs, strict=True) if key in keys]
    if not pairs:
        return None
    return Meeting(tuple(way), taker, place, tuple(key for key, _ in pairs), tuple(other for _, other in pairs))


def why_not_restricted(plan: Plan, meeting: Meeting) -> Obstacle | None:
    *way, end = meeting.way
    if _branches(plan, meeting) or (isinstance(end, Table) and len(uses_of(plan, end)) > 1):
        return SHARED
    if any(isinstance(node, Barrier) for node in way):
        return replace(BARRIER, blocker=None)
    if call := impure_call(*(value for node in meeting.way for value in expressions_in(node))):
        return impure_obstacle(call)
    if any(effects_of(step).fails_on_miss for node in way if isinstance(node, Map) for step in node.steps):
        return Obstacle("an `else fail` must see all its rows")
    if isinstance(end, Join) and (end.miss == "both" or (end.miss == "null" and meeting.place == 1)):
        return Obstacle(f"`{end.origin.phase}` keeps its rows even where they have no match")
    if isinstance(end, Table) and end.columns and not has_unique_keys(plan, end):
        return Obstacle("every key of a lookup table must be checked to be unique")
    if python_calls(*meeting.ours, *meeting.theirs):
        return Obstacle("a key calls Python, and would make more calls")
    return None


def _why_no_gain(draft: Draft, reducer: Reduce | Window, meeting: Meeting) -> Obstacle | None:
    if isinstance(reducer, Reduce) and merges_early_groups(draft, reducer):
        return Obstacle("its rows are aggregated early, and so are few already")
    other, steps = meeting.other_side
    theirs = selections_before(draft.nodes, draft.nodes[other], steps)
    ours = selections_before(draft.nodes, draft.input_of(reducer))
    # A filter on the very rows that are reduced thins out each key's rows, and may leave every key.
    reduced = {column for source in _sources_of(draft.plan, reducer) for column in source.fields}
    kept = share_kept(step for step in theirs - ours if reduced.isdisjoint(columns_in(step.condition)))
    if kept <= _MOST_KEPT:
        return None
    return Obstacle(f"the other side of `{meeting.taker.origin.phase}` has an estimated {kept:.0%} of the keys")


def _sources_of(plan: Plan, node: Node) -> list[Source]:
    before = {node.id}
    for each in reversed(plan.nodes):
        if each.id in before:
            before.update(each.inputs)
    return [source for source in plan.sources if source.id in before]


def with_keys_restricted(plan: Plan) -> Plan:
    """The plan with an `exists` ahead of each restricted reducer. It has the same rows, in more jobs."""
    for id in [node.id for node in plan.nodes if isinstance(node, Reduce | Window) and node.restricted]:
        reducer = plan.by_id[id]
        assert isinstance(reducer, Reduce | Window)
        meeting = meeting_of(plan, reducer)
        # Its rows may by now give another reducer its keys, and two cannot wait for each other.
        if meeting is None or _branches(plan, meeting):
            continue
        draft = Draft(plan)
        other = _other_side_apart(draft, meeting)
        origin = meeting.taker.origin
        keys = draft.put(Table(id=draft.new_id(), origin=origin, inputs=(other,), columns=(), keys=meeting.theirs))
        append_before(draft, reducer, 0, [Exists(reducer.origin, keys.id, meeting.ours, negated=False)])
        plan = draft.finish()
    return plan


def _branches(plan: Plan, meeting: Meeting) -> bool:
    return any(len(plan.consumers[node.id]) > 1 for node in meeting.way)


def _other_side_apart(draft: Draft, meeting: Meeting) -> int:
    """The id of a node that gives the other side's rows. A lookup then starts a job, after that of its table."""
    other, steps = meeting.other_side
    if isinstance(phase := meeting.taker, Join):
        return other
    rest = phase.steps[meeting.place :]
    if steps:
        columns: tuple[Column, ...] = tuple(needed_before(rest, phase.columns))
        other = draft.put(replace(with_steps(phase, steps), id=draft.new_id(), columns=columns, shared=False)).id
    draft.put(replace(with_steps(phase, rest), inputs=(other,), tail=False))
    return other
