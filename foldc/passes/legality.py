"""Whether a step may move ahead of another step, or of a whole phase. Every pass that moves a step asks here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar, assert_never

from foldc.model.types import TEXT
from foldc.passes.notes import Obstacle
from foldc.plan.dataflow import expressions_in
from foldc.plan.describe import describe_expression
from foldc.plan.expressions import Call, Column, PythonCall, Ref, can_fail, columns_in, impure_call, walk
from foldc.plan.loops import nesting_after, nesting_of
from foldc.plan.nodes import (
    Barrier,
    ConditionalJoin,
    Invariant,
    Join,
    LoopBoundary,
    Map,
    Node,
    Plan,
    Reduce,
    Sink,
    Source,
    Table,
    Union,
    Window,
)
from foldc.plan.partial import MAX_SUMMED_PRECISION, can_split
from foldc.plan.steps import (
    Aggregate,
    Exists,
    Filter,
    Lookup,
    Parse,
    Step,
    Take,
    changes_rows,
    defined_by,
    expressions_of,
)

_LOOP = Obstacle("nothing is folded or moved into or out of a loop")
_BARRIER = Obstacle("nothing is folded or moved across a barrier", "remove the barrier", "barrier")
SHARED = Obstacle("another branch takes the same rows, and needs all of them")

S = TypeVar("S", bound=Step, covariant=True)
T = TypeVar("T", bound=Step)


@dataclass(frozen=True)
class Effects(Generic[S]):
    """All that decides whether a step may move."""

    step: S
    reads: frozenset[Column]
    defines: frozenset[Column]
    # Whether it may drop or repeat rows.
    changes_rows: bool
    can_fail: bool
    fails_on_miss: bool
    impure: PythonCall | None


def effects_of(step: T) -> Effects[T]:
    expressions = expressions_of(step)
    miss = step.miss if isinstance(step, Lookup | Parse) else None
    return Effects(
        step,
        frozenset(columns_in(*expressions)),
        frozenset(defined_by(step)),
        changes_rows=changes_rows(step),
        can_fail=miss == "fail" or can_fail(*expressions),
        fails_on_miss=miss == "fail",
        impure=impure_call(*expressions),
    )


def why_not_cross(mover: Effects[Step], other: Effects[Step]) -> Obstacle | None:
    """Why `mover`, written after `other`, may not run before it."""
    if not mover.reads.isdisjoint(other.defines):
        return Obstacle(f"it needs {_names(mover.reads & other.defines)} from line {_line(other)}")
    if other.impure and (mover.changes_rows or mover.impure):
        return impure_obstacle(other.impure)
    if mover.impure and other.changes_rows:
        return impure_obstacle(mover.impure)
    if mover.can_fail and other.changes_rows:
        return _unguarded(mover, f"line {_line(other)}")
    if other.fails_on_miss and mover.changes_rows and not isinstance(mover.step, Filter | Exists):
        return Obstacle(f"it would hide misses from the `else fail` on line {_line(other)}")
    return None


def why_not_cross_all(mover: Effects[Step], others: Sequence[Effects[Step]]) -> Obstacle | None:
    return next(filter(None, (why_not_cross(mover, other) for other in reversed(others))), None)


def only_adds_columns(step: Step) -> bool:
    """Whether a step need not run on a row that no output takes its columns from."""
    effects = effects_of(step)
    return not (effects.changes_rows or effects.fails_on_miss or effects.impure)


def why_not_cross_phase(test: Effects[Step], node: Node) -> Obstacle | None:
    """Why a filter on the rows that `node` gives may not run on the rows that it takes."""
    if impure := test.impure or impure_call(*expressions_in(node)):
        return impure_obstacle(impure)
    name = f"`{node.origin.phase}`"
    match node:
        case Barrier():
            return barrier_obstacle(node)
        case Reduce() | Window():
            keys = {key.column for key in node.keys} if isinstance(node, Reduce) else set(node.keys)
            if not keys:
                return Obstacle(f"{name} has no keys, so its results depend on every row")
            if others := test.reads - keys:
                return Obstacle(f"it tests {_names(others)}, which is not a key of {name}")
            drops = isinstance(node, Window) and any(isinstance(step, Filter | Take) for step in node.steps)
            return _unguarded(test, name) if drops and test.can_fail else None
        case Join():
            if not join_sides(test, node):
                return Obstacle(f"it tests columns that exist, or may become null, only after {name}")
            return _unguarded(test, name) if test.can_fail and node.miss == "drop" else None
        case ConditionalJoin():
            if join_sides(test, node):
                return _unguarded(test, name) if test.can_fail and node.miss not in ("null", "both") else None
            if node.as_of:
                return Obstacle(f"in the table of {name}, it would change which row is the nearest")
            return Obstacle(f"it tests columns that exist, or may become null, only after {name}")
        case Union():
            return None
        case Source() | Map() | Table() | Sink():
            return Obstacle(f"{name} is not a phase that a filter can pass as a whole")
        case _:
            assert_never(node)


def why_not_leave_loop(test: Effects[Step], node: Node, plan: Plan) -> Obstacle | None:
    """Why a filter after a join or union may not go into a side that is computed ahead of the loop."""
    if not test.can_fail or len(node.inputs) < 2:
        return None
    nesting = nesting_of(plan)
    sides = {nesting_after(plan.by_id[id], nesting[id]) for id in plan.by_id[node.id].inputs}
    return Obstacle("it could fail ahead of a loop that runs no round") if len(sides) > 1 else None


def join_sides(test: Effects[Step], join: Join | ConditionalJoin) -> tuple[int, ...]:
    """The inputs of a join, 0 for left and 1 for right, that must all take a filter that leaves its output."""
    keys = {key.column for key in join.left_keys if isinstance(key, Ref)}
    added = {column for column, _ in join.added}
    if isinstance(join, ConditionalJoin) and join.as_of:
        # Every row of the table is checked, and may be the one that hides another.
        return (0,) if test.reads.isdisjoint(added) else ()
    if test.reads <= keys and not (test.can_fail and join.miss == "null"):
        return (0, 1)
    if test.reads.isdisjoint(added) and join.miss != "both":
        return (0,)
    if test.reads <= added | keys and join.miss == "drop":
        return (1,)
    return ()


def may_begin_before_join(reduce: Reduce, between: Sequence[Step], join: Join, side: int) -> bool:
    """Whether a reduce after a join and some steps may begin in the side that has all its arguments."""
    steps = list(map(effects_of, between))
    if any(step.impure for step in steps) or impure_call(*expressions_in(reduce)):
        return False
    arguments = [value for aggregate in reduce.aggregates for value in expressions_of(aggregate)]
    if can_fail(*arguments) and (not join.pads(1 - side) or any(step.changes_rows for step in steps)):
        return False
    # In a padded row, only a plain column that is no key is sure to be null.
    if join.pads(side) and not all(isinstance(value, Ref) and value not in join.left_keys for value in arguments):
        return False
    return all(map(can_split, reduce.aggregates))


def why_not_decomposable(aggregate: Aggregate, *, by_values: bool = False) -> Obstacle | None:
    """Why an aggregate may not be computed over parts of a group, and merged later."""
    if can_split(aggregate, by_values=by_values):
        return None
    if aggregate.function not in ("sum", "mean") or aggregate.argument is None:
        return Obstacle(f"`{aggregate.function}` needs all the values of a group at once")
    value = describe_expression(aggregate.argument)
    narrower = f"decimal({value}, {MAX_SUMMED_PRECISION}, {aggregate.argument.type.scale})"
    return Obstacle(
        f"`{value}` is a {aggregate.argument.type}, so a partial sum could overflow where the total does not",
        f"if the values fit, use `{narrower}`, which can be summed in parts",
    )


def barrier_obstacle(node: Barrier) -> Obstacle:
    return _LOOP if isinstance(node, LoopBoundary | Invariant) else _BARRIER


def impure_obstacle(call: PythonCall) -> Obstacle:
    name = call.function.attribute
    return Obstacle(
        f"`{name}` is not marked `pure`, so it must see exactly the rows written",
        f"if its result depends only on its arguments, write `import pure {name}`",
        "impure",
    )


def _unguarded(mover: Effects[Step], guard: str) -> Obstacle:
    failing = (part for part in walk(*expressions_of(mover.step)) if isinstance(part, Call) and part.function.can_fail)
    parsed = (
        call.type.kind for call in failing if call.function.name == call.type.kind and call.arguments[0].type == TEXT
    )
    instead = next((f", or use `try_{kind}`" for kind in parsed), "")
    return Obstacle(
        f"it could fail on rows that {guard} removes first", f"if it is safe on every row, write it earlier{instead}"
    )


def _names(columns: Iterable[Column]) -> str:
    return ", ".join(sorted(f"`{column.name}`" for column in columns))


def _line(effects: Effects[Step]) -> int:
    return effects.step.origin.span.line
