"""Checks `repeat`, and puts its phases between the two nodes of a loop."""

from collections.abc import Callable

from foldc.check.expressions import Expressions
from foldc.check.phases import column_difference
from foldc.check.rows import ERROR_TYPE, Rows, unknown_rows
from foldc.check.scope import Scope
from foldc.check.state import CheckState
from foldc.model.types import INT
from foldc.plan.expressions import Expression, Literal, Param
from foldc.plan.nodes import LoopEnd, LoopStart
from foldc.syntax import tree


def check_repeat(scope: Scope, rows: Rows, phase: tree.Repeat, check_body: Callable[[Rows], Rows]) -> Rows:
    state, rounds = scope.state, _rounds(scope, phase.times)
    if rounds is None or (rounds == Literal(0, INT) and not phase.until_stable):
        with state.dry_run():
            _fits(state, phase, rows, check_body(rows))
        return rows
    origin = state.origin(None, "repeat", phase.span)
    options = {"rounds": rounds, "until_stable": phase.until_stable}
    before = state.add(LoopStart, origin, (rows.node,), _renewed(state, rows), taken=rows.columns, **options)
    after = check_body(before)
    if not _fits(state, phase, before, after):
        return unknown_rows() if column_difference(before, after) else rows
    taken = tuple(column for name in before.names if (column := after.get(name)))
    for pair in zip(before.columns, taken, strict=True):
        state.host.on_namesakes(*pair)
    result = state.add(LoopEnd, origin, (after.node,), _renewed(state, before), taken=taken, start=before.node)
    if state.asserted == after.node:
        state.asserted = result.node
    return result


def _rounds(scope: Scope, written: tree.Expression) -> Expression | None:
    """A param is left for the run to give. Those in arithmetic are compiled in."""
    count = Expressions(scope).of_type(written, INT, "the count of `repeat`")
    if count is None or isinstance(count, Param):
        return count
    count = Expressions(scope, compile_time=True).of_type(written, INT, "the count of `repeat`")
    if count is None or (isinstance(count, Literal) and count.value is not None and count.value >= 0):
        return count
    scope.state.error(written.span, "`repeat` needs a whole number, 0 or more", "use literals, params, `+`, `-`, `*`")
    return None


def _renewed(state: CheckState, rows: Rows) -> Rows:
    renewed = rows.copy()
    for old in rows.columns:
        renewed.put(new := state.column(old.name, old.type))
        state.host.on_definition(new, old)
    return renewed


def _fits(state: CheckState, phase: tree.Repeat, before: Rows, after: Rows) -> bool:
    """Whether a round is known to give the columns that it takes."""
    if difference := column_difference(before, after):
        hint = "the phases of a `repeat` must give back the columns that they take"
        state.error(phase.span, f"the result of a round {difference}", hint)
        return False
    for old in before.columns:
        if (new := after.get(old.name)) and old.type != new.type and ERROR_TYPE not in (old.type, new.type):
            hint = "convert it with `set`, before the `repeat` or at the end of a round"
            state.error(phase.span, f"`{old.name}` is {old.type} before a round, but {new.type} after it", hint)
            return False
    return before.complete and after.complete
