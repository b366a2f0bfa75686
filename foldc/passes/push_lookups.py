"""A lookup and the filter on its result are one unit. If it shrinks the data, it goes ahead of a join.

    join suppliers -> lookup nations on s_nation, filter n_name == "Peru"
    becomes
    join (suppliers -> lookup nations on s_nation, filter n_name == "Peru")

So do an `exists`, and a lookup in a filtered table. It leaves a lookup whose keys come from both sides.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from foldc.passes.chains import append_before, leave_steps
from foldc.passes.estimates import row_bytes, rows_out_per_row, selections_before, share_kept
from foldc.passes.filter_slices import backward_slice
from foldc.passes.legality import SHARED, Effects, effects_of, join_sides, why_not_cross_phase
from foldc.passes.notes import Log, Obstacle
from foldc.plan.dataflow import needed_before
from foldc.plan.editing import Draft
from foldc.plan.expressions import And, Column, Expression, Or, Ref, can_fail, columns_in, python_calls
from foldc.plan.nodes import Join, Map
from foldc.plan.steps import (
    Compute,
    Exists,
    Filter,
    Lookup,
    MapStep,
    defined_by,
    expressions_of,
    substitute_in,
)


def push_lookups(draft: Draft, log: Log) -> None:
    for phase in draft.each(Map):
        if isinstance(join := draft.input_of(phase), Join):
            _push_one(draft, log, phase, join)


def _push_one(draft: Draft, log: Log, phase: Map, join: Join) -> None:
    for index, written in enumerate(phase.steps):
        for test in _tests_in(draft, written):
            moving, rest, obstacle = backward_slice([*map(effects_of, phase.steps[:index]), effects_of(test)])
            steps = [member.step for member in moving]
            if not any(isinstance(step, Lookup | Exists) for step in steps):
                continue
            later = [*(member.step for member in rest), *phase.steps[index + (test is written) :]]
            whole = _as_one(moving)
            obstacle = obstacle or _why_not_leave(draft, whole, steps, join)
            side = 0 if obstacle else join_sides(whole, join)[0]
            if obstacle := obstacle or _why_not_cheaper(draft, join, side, steps, needed_before(later, phase.columns)):
                if test is written:
                    log.declined(test.origin.span, f"{log.quote(test)} stays after `{join.origin.phase}`", obstacle)
                continue
            _move(draft, join, side, steps)
            leave_steps(draft, phase, later)
            message = f"{'moved' if test is written else 'added'} {log.quote(test)} ahead of `{join.origin.phase}`"
            if len(steps) > 1:
                message += f", as one unit with {', '.join(map(log.quote, steps[:-1]))}"
            log.fired(test.origin.span, message)
            return


def _tests_in(draft: Draft, step: MapStep) -> Iterator[MapStep]:
    """The step, if it thins out the rows, and then the weaker filters that it implies."""
    if isinstance(step, Filter):
        yield step
        yield from (replace(step, condition=condition) for condition in _implied_by(step.condition))
    elif (isinstance(step, Exists) and not step.negated) or (
        isinstance(step, Lookup) and step.miss == "drop" and selections_before(draft.nodes, draft.table(step.table))
    ):
        yield step


def _implied_by(condition: Expression) -> Iterator[Expression]:
    """`(a == 1 and b == 2) or (a == 3 and b == 4)` implies `a == 1 or a == 3`, and likewise for `b`."""
    if not isinstance(condition, Or) or can_fail(condition):
        return
    cases = [case.arguments if isinstance(case, And) else (case,) for case in condition.arguments]
    for column in columns_in(condition):
        own = [tuple(part for part in case if list(columns_in(part)) == [column]) for case in cases]
        if all(own):
            yield Or(tuple(And(parts) if len(parts) > 1 else parts[0] for parts in own))


def _as_one(moving: list[Effects[MapStep]]) -> Effects[MapStep]:
    return replace(
        moving[-1],
        reads=frozenset(needed_before([member.step for member in moving], ())),
        can_fail=any(member.can_fail for member in moving),
        impure=next(filter(None, (member.impure for member in moving)), None),
    )


def _why_not_leave(draft: Draft, whole: Effects[MapStep], steps: list[MapStep], join: Join) -> Obstacle | None:
    if obstacle := why_not_cross_phase(whole, join):
        return obstacle
    if join.miss == "both":
        return Obstacle(f"`{join.origin.phase}` keeps the rows of both sides")
    if not draft.is_private(join):
        return SHARED
    if any(
        python_calls(*expressions_of(step)) or not isinstance(step, Lookup | Exists | Filter | Compute)
        for step in steps
    ):
        return Obstacle(f"it needs a costly step, which could see more rows ahead of `{join.origin.phase}`")
    return None


def _why_not_cheaper(
    draft: Draft, join: Join, side: int, moving: list[MapStep], wanted: dict[Column, None]
) -> Obstacle | None:
    arriving = draft.input_of(join, side)
    added = [column for step in moving for column in defined_by(step) if column in wanted]
    in_tables = (
        selections_before(draft.nodes, arriving, moving) - selections_before(draft.nodes, arriving) - set(moving)
    )
    rows = prod(map(rows_out_per_row, moving)) * share_kept(in_tables)
    # Fewer rows on one side are fewer matches too, so the saving counts twice.
    growth = rows * rows * row_bytes([*arriving.columns, *added]) / row_bytes(arriving.columns)
    if growth < 1:
        return None
    return Obstacle(
        f"the columns that it adds would cost `{join.origin.phase}` more than it is estimated to save",
        "drop added columns that nothing uses later",
    )


def _move(draft: Draft, join: Join, side: int, steps: list[MapStep]) -> None:
    if side:
        pairs = zip(join.left_keys, join.right_keys, strict=True)
        theirs: dict[Column, Expression] = {ours.column: other for ours, other in pairs if isinstance(ours, Ref)}
        theirs |= {ours: Ref(other) for ours, other in join.added}
        steps = [substitute_in(step, theirs) for step in steps]
        made = [(column, column) for step in steps for column in defined_by(step)]
        join = draft.put(replace(join, added=(*join.added, *made)))
    append_before(draft, join, side, steps)
