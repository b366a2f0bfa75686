"""An as-of join as one sort of both sides, in which each left row takes the last right row before it.

It is for engines that have no such join. The same pass over the rows finds a value that the right side holds twice.
"""

from foldc.model.types import BOOL, TEXT
from foldc.passes.notes import Log
from foldc.plan.describe import describe_expression
from foldc.plan.expressions import Call, Column, Expression, Literal, Ref, SortKey, substitute
from foldc.plan.nodes import ConditionalJoin, Union, Window
from foldc.plan.operations import apply, field, is_present, only_if, pair
from foldc.plan.partial import NewColumn
from foldc.plan.steps import Aggregate, Compute, Filter, WindowStep
from foldc.planner.planning import Planning


def sort_as_of_joins(planning: Planning, _: Log) -> None:
    with planning.editing() as draft:
        for join in draft.each(ConditionalJoin):
            if join.as_of:
                union, window = _sorted(join, draft.new_id(), draft.new_column)
                planning.streamed.add(draft.put(union).id)
                draft.put(window)


def _sorted(join: ConditionalJoin, union_id: int, new_column: NewColumn) -> tuple[Union, Window]:
    assert isinstance(join.condition, Call)
    origin, operator, (mine, written) = join.origin, join.condition.function.name, join.condition.arguments
    added = {ours: Ref(theirs) for ours, theirs in join.added}
    theirs = substitute(written, added)
    # The right row as one value, which is null for a row that can match nothing.
    others = {ours: value for ours, value in added.items() if value != theirs}
    whole = pair(theirs, *others.values())
    if join.right_keys:
        whole = only_if(apply("and", [is_present(key) for key in join.right_keys]), whole)
    keys = [new_column("key", key.type) for key in join.left_keys]
    carried = [column for column in join.columns if column not in added]
    at = mine.column if isinstance(mine, Ref) else new_column("at", mine.type)
    is_left, row = new_column("is_left", BOOL), new_column("right_row", whole.type)
    merged: dict[Column, tuple[Expression, ...]] = {
        **dict(zip(keys, zip(join.left_keys, join.right_keys, strict=True), strict=True)),
        **{column: (Ref(column), Literal(None, column.type)) for column in carried},
        at: (mine, theirs),
        is_left: (Literal(True, BOOL), Literal(False, BOOL)),
        row: (Literal(None, row.type), whole),
    }
    union = Union(
        id=union_id,
        origin=origin,
        inputs=join.inputs,
        columns=tuple(merged),
        merged=tuple(merged.items()),
    )
    before, nearest = new_column("row_before", row.type), new_column("nearest", row.type)
    # A left row without a value sorts after all the right rows.
    is_matched = apply("and", [is_present(Ref(at)), is_present(Ref(nearest))])
    is_kept = Ref(is_left) if join.miss == "null" else apply("and", [Ref(is_left), is_matched])
    shown = [*zip(join.right_keys, keys, strict=True), (theirs, at)]
    steps: list[WindowStep] = [Aggregate(origin, nearest, "fill_forward", Ref(row))]
    if others:
        steps.append(Aggregate(origin, before, "previous", Ref(row)))
        is_repeat = apply("==", [field(Ref(before), "key"), Ref(at)])
        differs = apply("if", [is_repeat, apply("!=", [Ref(before), Ref(row)]), Literal(False, BOOL)])
        is_kept = apply("if", [differs, refusal(shown), is_kept])
    steps.append(Filter(origin, is_kept))
    names = dict(zip(others, (name for name, _ in row.type.fields[1:]), strict=True))
    for column in (column for column in join.columns if column in added):
        steps.append(
            Compute(origin, column, only_if(is_present(Ref(at)), field(Ref(nearest), names.get(column, "key"))))
        )
    # Among equal values, right rows come first if they match.
    order = (SortKey(Ref(at), descending="<" in operator), SortKey(Ref(is_left), descending="=" not in operator))
    return union, Window(
        id=join.id,
        origin=origin,
        inputs=(union_id,),
        columns=join.columns,
        keys=tuple(keys),
        order=order,
        steps=tuple(steps),
    )


def refusal(shown: list[tuple[Expression, Column]]) -> Expression:
    """Fails the run. `shown` has each key as it is written, and the column that holds it."""
    parts: list[Expression] = [Literal("the table of the as-of join holds ", TEXT)]
    for index, (written, column) in enumerate(shown):
        parts += [Literal(f"{', ' * bool(index)}{describe_expression(written)} = ", TEXT), apply("json", [Ref(column)])]
    ending = Literal(" more than once, with different values; keep one of them first, with a window and `take 1`", TEXT)
    return apply("fail with", [apply("concat", [*parts, ending])])
