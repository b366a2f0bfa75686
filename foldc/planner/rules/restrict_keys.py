"""A reduce or window whose rows meet a filtered side by key computes only the keys that survive on that side.

    usual = items -> reduce by part;  (parts -> filter brand == "x") -> join usual on part
    runs as
    usual = items -> filter exists (the filtered parts) on part -> reduce by part

This is a semi-join reduction. It suits one machine: a cluster would have to hold those keys in every task.
It leaves a reduce whose rows also go elsewhere. If the filters turn out to keep most rows, the job skips the `exists`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from foldc.passes.chains import append_before, merges_early_groups, with_steps
from foldc.passes.estimates import selections_before, share_kept
from foldc.passes.legality import SHARED, barrier_obstacle, effects_of, impure_obstacle
from foldc.passes.notes import Log, Obstacle
from foldc.plan.dataflow import expressions_in, needed_before
from foldc.plan.editing import Draft
from foldc.plan.expressions import Column, Expression, Ref, columns_in, impure_call, python_calls
from foldc.plan.nodes import Barrier, Join, Map, Node, Plan, Reduce, Table, Window, is_reducer
from foldc.plan.steps import Exists, MapStep, is_plain_key
from foldc.plan.tables import has_unique_keys, uses_of
from foldc.planner.planning import Planning

# The other side is materialized, and every row of this one is looked up in it. That pays if few keys are left.
_MOST_KEPT = 0.25


@dataclass(frozen=True)
class Meeting:
    """Where the rows of a reducer are matched by its keys with those of another side."""

    # The nodes from the reducer on, ending with the join or the table.
    path: tuple[Node, ...]
    # A join and its input for the other side, or a map and the position of its lookup or `exists`.
    consumer: Join | Map
    position: int
    # Each matched key as the reducer computes it, and as the other side does.
    ours: tuple[Expression, ...]
    theirs: tuple[Expression, ...]

    @property
    def other_side(self) -> tuple[int, Sequence[MapStep]]:
        """A node, and the steps that its rows take before they meet ours."""
        if isinstance(self.consumer, Join):
            return self.consumer.inputs[self.position], ()
        return self.consumer.inputs[0], self.consumer.steps[: self.position]


def restrict_keys(planning: Planning, log: Log) -> None:
    plan = planning.plan
    chosen: list[int] = []
    covered: set[int] = set()
    for node in plan.nodes:
        if not isinstance(node, Reduce | Window) or not is_reducer(node) or node.id in covered:
            continue
        if (meeting := meeting_of(plan, node)) is None:
            continue
        if obstacle := _why_not_cheaper(plan, node, meeting) or why_not_restricted(plan, meeting):
            log.declined(node.origin.span, f"`{node.origin.phase}` computes every key", obstacle)
            continue
        covered.update(each.id for each in meeting.path)
        chosen.append(node.id)
    add_semi_joins(chosen, planning, log)


def add_semi_joins(reducers: Iterable[int], planning: Planning, log: Log) -> None:
    """Puts an `exists` ahead of each reducer. The plan gives the same rows, in more jobs."""
    for id in reducers:
        reducer = planning.plan.by_id.get(id)
        meeting = meeting_of(planning.plan, reducer) if isinstance(reducer, Reduce | Window) else None
        # Its rows may by now give another reducer its keys, and two cannot wait for each other.
        if reducer is None or meeting is None or _branches(planning.plan, meeting):
            continue
        with planning.editing() as draft:
            other, origin = _other_side_apart(draft, meeting), meeting.consumer.origin
            keys = draft.put(Table(id=draft.new_id(), origin=origin, inputs=(other,), columns=(), keys=meeting.theirs))
            append_before(draft, reducer, 0, [Exists(reducer.origin, keys.id, meeting.ours, negated=False)])
        planning.restricted.append(id)
        planning.key_tables.add(keys.id)
        message = f"`{reducer.origin.phase}` computes only the keys that `{origin.phase}` can match"
        log.fired(reducer.origin.span, message)


def meeting_of(plan: Plan, reducer: Reduce | Window) -> Meeting | None:
    keys: dict[Expression, Expression]
    if isinstance(reducer, Reduce):
        keys = {Ref(key.column): key.value for key in reducer.keys}
    else:
        keys = {Ref(key): Ref(key) for key in reducer.keys}
    path: list[Node] = [reducer]
    while keys and not isinstance(path[-1], Join | Table):
        match next(iter(plan.consumers[path[-1].id]), None):
            case Reduce() as node:
                keys = {key.value: keys[key.value] for key in node.keys if is_plain_key(key) and key.value in keys}
            case Window() as node:
                keys = {key: value for key, value in keys.items() if key in [*map(Ref, node.keys)]}
            case Map() | Barrier() | Join() | Table() as node:
                pass
            case _:
                return None
        path.append(node)
    end = path[-1]
    consumer: Join | Map
    if isinstance(end, Join):
        consumer, position = end, 1 - end.inputs.index(path[-2].id)
        theirs, ours = (end.right_keys, end.left_keys) if position else (end.left_keys, end.right_keys)
    elif isinstance(end, Table) and (uses := uses_of(plan, end)):
        consumer, step = uses[0]
        position, ours, theirs = consumer.steps.index(step), end.keys, step.keys
    else:
        return None
    pairs = [(keys[key], other) for key, other in zip(ours, theirs, strict=True) if key in keys]
    if not pairs:
        return None
    return Meeting(tuple(path), consumer, position, tuple(key for key, _ in pairs), tuple(other for _, other in pairs))


def why_not_restricted(plan: Plan, meeting: Meeting) -> Obstacle | None:
    *path, end = meeting.path
    if _branches(plan, meeting) or (isinstance(end, Table) and len(uses_of(plan, end)) > 1):
        return SHARED
    if barrier := next((node for node in path if isinstance(node, Barrier)), None):
        return replace(barrier_obstacle(barrier), blocker=None)
    if call := impure_call(*(value for node in meeting.path for value in expressions_in(node))):
        return impure_obstacle(call)
    if any(effects_of(step).fails_on_miss for node in path if isinstance(node, Map) for step in node.steps):
        return Obstacle("an `else fail` must see all its rows")
    if isinstance(end, Join) and (end.miss == "both" or (end.miss == "null" and meeting.position == 1)):
        return Obstacle(f"`{end.origin.phase}` keeps its rows even where they have no match")
    if isinstance(end, Table) and end.columns and not has_unique_keys(plan, end):
        return Obstacle("every key of a lookup table must be checked to be unique")
    if python_calls(*meeting.ours, *meeting.theirs):
        return Obstacle("a key calls Python, and would make more calls")
    return None


def _why_not_cheaper(plan: Plan, reducer: Reduce | Window, meeting: Meeting) -> Obstacle | None:
    if isinstance(reducer, Reduce) and merges_early_groups(plan.by_id, reducer):
        return Obstacle("its rows are aggregated early, and so are few already")
    other, steps = meeting.other_side
    theirs = selections_before(plan.by_id, plan.by_id[other], steps)
    ours = selections_before(plan.by_id, plan.by_id[reducer.inputs[0]])
    # A filter on the very rows that are reduced thins out each key's rows, and may leave every key.
    before = plan.upstream(reducer.id, through_tables=False)
    reduced = {column for source in plan.sources if source.id in before for column in source.fields}
    kept = share_kept(step for step in theirs - ours if reduced.isdisjoint(columns_in(step.condition)))
    if kept <= _MOST_KEPT:
        return None
    return Obstacle(f"the other side of `{meeting.consumer.origin.phase}` has an estimated {kept:.0%} of the keys")


def _branches(plan: Plan, meeting: Meeting) -> bool:
    return any(len(plan.consumers[node.id]) > 1 for node in meeting.path)


def _other_side_apart(draft: Draft, meeting: Meeting) -> int:
    """The id of a node that gives the other side's rows. A lookup then starts a job, after that of its table."""
    other, steps = meeting.other_side
    if isinstance(phase := meeting.consumer, Join):
        return other
    rest = phase.steps[meeting.position :]
    if steps:
        columns: tuple[Column, ...] = tuple(needed_before(rest, phase.columns))
        other = draft.put(replace(with_steps(phase, steps), id=draft.new_id(), columns=columns)).id
    draft.put(replace(with_steps(phase, rest), inputs=(other,)))
    return other
