"""Filters are split at `and`, and each part runs as early as it may.

    lookup, filter a and name == "x"      becomes      filter a, lookup, filter name == "x"
    reduce by k -> filter k > 0           becomes      filter k > 0 -> reduce by k

A phase that several branches take gets the `or` of their filters, and an outer join whose padded rows a filter drops
becomes an inner one.

It leaves a filter that could fail on rows that an earlier step removes, such as `int(text) > 0` after an inner join.
"""

from dataclasses import dataclass, replace
from itertools import takewhile

from foldc.passes.chains import append_before, leave_steps
from foldc.passes.costs import is_costly
from foldc.passes.legality import (
    SHARED,
    Effects,
    effects_of,
    join_sides,
    why_not_cross,
    why_not_cross_phase,
    why_not_leave_loop,
)
from foldc.passes.notes import Log, Obstacle
from foldc.plan.editing import Draft
from foldc.plan.expressions import (
    And,
    Call,
    Column,
    Expression,
    Literal,
    Param,
    Ref,
    arguments_of,
    can_fail,
    columns_in,
    impure_call,
    is_larger_than,
    python_calls,
    substitute,
)
from foldc.plan.nodes import ConditionalJoin, Join, Map, Node, Reduce, Source, Union, Window
from foldc.plan.nulls import rejects_nulls
from foldc.plan.operations import apply
from foldc.plan.steps import Compute, Exists, Filter, MapStep, expressions_of, is_plain_key, plain_key

# A filter may repeat the work of the `set`s that it reads, up to this many operators and operands.
_LARGEST_REPEATED = 40


@dataclass(frozen=True)
class _Move:
    """How far up its map a filter can go."""

    # The index worth moving to, and the filter's form there.
    index: int
    test: Effects[MapStep]
    # Its form at the top of the map, or what stops it before that.
    at_top: Effects[MapStep] | None
    obstacle: Obstacle | None


def push_filters(draft: Draft, log: Log) -> None:
    for shared in draft.each(Map):
        _anticipate_branches(draft, log, shared)
    pending = [phase.id for phase in draft.each(Map)]
    while pending:
        phase = draft.nodes.get(pending.pop())
        if isinstance(phase, Map):
            pending += _push_within(draft, log, phase)
    for reduce in reversed(list(draft.each(Reduce))):
        _push_common_filters(draft, log, reduce)
    for node in draft.plan.nodes:
        if node.id in draft.nodes:
            _anticipate_values(draft, log, draft.nodes[node.id])


def _branches_of(draft: Draft, node: Node) -> list[Map]:
    """The maps that take a node's rows, if they are several, and nothing else does."""
    branches = [each for each in draft.consumers(node) if isinstance(each, Map)]
    return branches if len(branches) >= max(2, len(draft.consumers(node))) else []


def _leading_filters(phase: Map) -> list[Filter]:
    leading = takewhile(lambda step: isinstance(step, Filter) and not impure_call(step.condition), phase.steps)
    return [step for step in leading if isinstance(step, Filter)]


def _push_common_filters(draft: Draft, log: Log, reduce: Reduce) -> None:
    """Moves a filter that every branch of a reduce begins with ahead of it, and so down the levels of a rollup."""
    if not (branches := _branches_of(draft, reduce)):
        return
    common = set.intersection(*({test.condition for test in _leading_filters(each)} for each in branches))
    moved: set[Expression] = set()
    for test in _leading_filters(branches[0]):
        is_safe = not (can_fail(test.condition) or python_calls(test.condition))
        if is_safe and test.condition in common and not why_not_cross_phase(effects_of(test), reduce):
            _push_through(draft, test, draft.nodes[reduce.id])
            moved.add(test.condition)
            log.fired(test.origin.span, f"moved {log.quote(test)} ahead of `{reduce.origin.phase}`, for all branches")
    for branch in branches if moved else ():
        kept = [step for step in branch.steps if not (isinstance(step, Filter) and step.condition in moved)]
        leave_steps(draft, branch, kept)


def _anticipate_branches(draft: Draft, log: Log, shared: Map) -> None:
    """Adds a filter for the rows that some branch keeps, if that can go ahead of a costly step."""
    branches = _branches_of(draft, shared)
    costly = [index for index, step in enumerate(shared.steps) if is_costly(step)]
    if not (costly and branches):
        return
    above = list(map(effects_of, shared.steps))
    cases = []
    for branch in branches:
        tests = _leading_filters(branch)
        early = [
            test.condition
            for test in tests
            if not can_fail(test.condition) and _furthest_move(effects_of(test), above, 0).index <= costly[-1]
        ]
        if not early or any(test.is_anticipated for test in tests):
            return
        cases.append(apply("and", early))
    _add_for_branches(draft, log, shared, Filter(shared.steps[costly[-1]].origin, _any_of(cases)))


def _anticipate_values(draft: Draft, log: Log, shared: Node) -> None:
    """Adds an `in` for each thing that all branches test with `==` or `in`, if that can go ahead of a phase."""
    filters = [_leading_filters(each) for each in _branches_of(draft, shared)]
    if not filters or any(test.is_anticipated for tests in filters for test in tests):
        return
    by_tested = [{_tested_by(test.condition): test.condition for test in tests} for tests in filters]
    for tested in by_tested[0]:
        if tested and columns_in(tested) and all(tested in each for each in by_tested):
            test = Filter(shared.origin, _any_of([each[tested] for each in by_tested]))
            if not can_fail(test.condition) and _can_pass_a_phase(draft, effects_of(test), shared):
                _add_for_branches(draft, log, draft.nodes[shared.id], test)


def _can_pass_a_phase(draft: Draft, test: Effects[MapStep], node: Node) -> bool:
    if not isinstance(node, Map):
        return not why_not_cross_phase(test, node)
    at_top = _furthest_move(test, list(map(effects_of, node.steps)), 0).at_top
    return at_top is not None and not _why_not_leave(draft, at_top, draft.input_of(node))


def _add_for_branches(draft: Draft, log: Log, shared: Node, test: Filter) -> None:
    for branch in _branches_of(draft, shared):
        marked = (replace(step, is_anticipated=True) if isinstance(step, Filter) else step for step in branch.steps)
        draft.put(replace(branch, steps=tuple(marked)))
    if isinstance(shared, Map):
        draft.put(replace(shared, steps=(*shared.steps, test)))
    else:
        _push_through(draft, test, shared)
    log.fired(test.origin.span, f"added {log.quote(test)} to `{shared.origin.phase}`: no branch keeps another row")


def _tested_by(condition: Expression) -> Expression | None:
    """What the condition compares with literals or params, by `==` or `in`."""
    match condition:
        case Call(function, (tested, *values)) if function.name in ("==", "in"):
            return tested if all(isinstance(value, Literal | Param) for value in values) else None
    return None


def _any_of(conditions: list[Expression]) -> Expression:
    """As one `in` where that is possible, which a scan can test."""
    distinct = list(dict.fromkeys(conditions))
    tested, *others = map(_tested_by, distinct)
    if tested and set(others) == {tested}:
        return apply("in", [tested, *dict.fromkeys(value for each in distinct for value in arguments_of(each)[1:])])
    return apply("or", distinct)


def _without_dropped_padding(draft: Draft, log: Log, test: Filter, join: Node) -> Node:
    """An outer join need not make the padded rows that a filter just after it drops."""
    if not isinstance(join, Join | ConditionalJoin) or not draft.is_private(join) or impure_call(test.condition):
        return join
    added = {column for column, _ in join.added}
    if join.miss == "null" and rejects_nulls(test.condition, added):
        log.fired(test.origin.span, f"`{join.origin.phase}` drops rows without a match, as {log.quote(test)} would")
        return draft.put(replace(join, miss="drop"))
    left = set(join.columns) - added - columns_in(*join.left_keys).keys()
    if join.miss == "both" and rejects_nulls(test.condition, left):
        log.fired(test.origin.span, f"`{join.origin.phase}` drops its table's other rows, as {log.quote(test)} would")
        return draft.put(replace(join, miss="null"))
    return join


def _push_within(draft: Draft, log: Log, phase: Map) -> list[int]:
    """Returns the maps that filters went into, where they may go further."""
    ordered: list[Effects[MapStep]] = []
    entered: list[int] = []
    may_leave = not isinstance(draft.input_of(phase), Source | Map)
    # Filters that come first can only trade places with each other, which gains nothing.
    leading = 0
    for step in _split(phase.steps, log):
        if not isinstance(step, Filter | Exists):
            ordered.append(effects_of(step))
            continue
        move = _furthest_move(effects_of(step), ordered, 0 if may_leave else leading)
        obstacle = move.obstacle
        if may_leave and move.at_top and isinstance(move.at_top.step, Filter):
            before = _without_dropped_padding(draft, log, move.at_top.step, draft.input_of(phase))
            obstacle = _why_not_leave(draft, move.at_top, before)
            if not obstacle:
                entered += _push_through(draft, move.at_top.step, before)
                log.fired(step.origin.span, f"moved {log.quote(step)} ahead of `{before.origin.phase}`")
                continue
        if move.index < len(ordered):
            log.fired(step.origin.span, f"moved {log.quote(step)} ahead of {log.quote(ordered[move.index].step)}")
        elif obstacle:
            log.declined(step.origin.span, f"{log.quote(step)} goes no earlier", obstacle)
        ordered.insert(move.index, move.test)
        leading += move.index == leading
    steps = tuple(member.step for member in ordered)
    if steps != phase.steps:
        leave_steps(draft, phase, steps)
    return list(dict.fromkeys(entered))


def _split(steps: tuple[MapStep, ...], log: Log) -> list[MapStep]:
    found: list[MapStep] = []
    for step in steps:
        # After a null, `and` still evaluates the rest, where a second filter would not.
        if isinstance(step, Filter) and isinstance(step.condition, And) and not impure_call(step.condition):
            found += [replace(step, condition=part) for part in step.condition.arguments]
            log.fired(step.origin.span, f"split {log.quote(step)} at `and`")
        else:
            found.append(step)
    return found


def _furthest_move(test: Effects[MapStep], above: list[Effects[MapStep]], top: int) -> _Move:
    best = _Move(len(above), test, None, None)
    moving = test
    for index in reversed(range(top, len(above))):
        other = above[index]
        inlined = _with_value_inlined(moving, other.step) if moving.reads & other.defines else None
        if obstacle := why_not_cross(inlined or moving, other):
            # That a filter follows what it tests is no news.
            return replace(best, obstacle=obstacle if moving.reads.isdisjoint(other.defines) else None)
        moving = inlined or moving
        if not isinstance(other.step, Filter | Exists) and (moving is test or _is_not_repeatable(other.step)):
            best = _Move(index, moving, None, None)
    return replace(best, at_top=moving)


def _with_value_inlined(test: Effects[MapStep], step: MapStep) -> Effects[MapStep] | None:
    if not isinstance(test.step, Filter) or not isinstance(step, Compute) or _is_not_repeatable(step):
        return None
    condition = substitute(test.step.condition, {step.column: step.value})
    too_large = is_larger_than(condition, _LARGEST_REPEATED)
    return None if too_large else effects_of(replace(test.step, condition=condition))


def _is_not_repeatable(step: MapStep) -> bool:
    return not isinstance(step, Compute) or bool(python_calls(step.value))


def _why_not_leave(draft: Draft, test: Effects[MapStep], node: Node) -> Obstacle | None:
    if obstacle := why_not_cross_phase(test, node) or why_not_leave_loop(test, node, draft.plan):
        return obstacle
    if not draft.is_private(node):
        return SHARED
    if python_calls(*expressions_of(test.step)):
        return Obstacle(f"it calls Python, and would make more calls ahead of `{node.origin.phase}`")
    return None


def _push_through(draft: Draft, test: Filter, node: Node) -> list[int]:
    first: list[MapStep] = []
    # For each input that takes the filter, what the node's columns are there.
    sides: dict[int, dict[Column, Expression]]
    if isinstance(node, Reduce):
        first += [key for key in node.keys if not is_plain_key(key)]
        draft.put(replace(node, keys=tuple(map(plain_key, node.keys))))
        sides = {0: {}}
    elif isinstance(node, Join | ConditionalJoin):
        pairs = zip(node.left_keys, node.right_keys, strict=True)
        right = {ours.column: theirs for ours, theirs in pairs if isinstance(ours, Ref)}
        right |= {ours: Ref(theirs) for ours, theirs in node.added}
        sides = {side: right if side else {} for side in join_sides(effects_of(test), node)}
    elif isinstance(node, Union):
        sides = {side: {ours: theirs[side] for ours, theirs in node.merged} for side in range(len(node.inputs))}
    else:
        assert isinstance(node, Window)
        sides = {0: {}}
    entered = []
    for side, values in sides.items():
        steps = [*first, replace(test, condition=substitute(test.condition, values))]
        entered.append(append_before(draft, draft.nodes[node.id], side, steps).id)
    return entered
