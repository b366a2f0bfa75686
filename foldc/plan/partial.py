"""Splitting aggregates into a partial half, over any portion of a group, and a half that merges the portions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from foldc.functions.catalog import AGGREGATORS
from foldc.functions.states import Part, State
from foldc.model.types import FLOAT, INT, MAX_PRECISION, NULL, Type, decimal_type
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.operations import aggregate_type, apply
from foldc.plan.steps import Aggregate, Compute, with_expressions

# Leaves twelve digits, a trillion rows, before a partial sum could overflow where the total does not.
MAX_SUMMED_PRECISION = MAX_PRECISION - 12

NewColumn = Callable[[str, Type], Column]


@dataclass
class Split:
    partial: list[Aggregate] = field(default_factory=list)
    # Further keys of the partial half, for the aggregates that are kept as their different values.
    keys: list[Compute] = field(default_factory=list)
    # Aggregates of the partial half's columns.
    merging: list[Aggregate] = field(default_factory=list)
    # These define the original columns from the merged ones, where `merging` has not already.
    finishing: list[Compute] = field(default_factory=list)


def state_of(aggregate: Aggregate) -> State:
    return AGGREGATORS[aggregate.function].state


def can_split(aggregate: Aggregate, *, by_values: bool = False) -> bool:
    """Whether a portion is one row for each key or, `by_values`, at most one for each key and different value."""
    state = state_of(aggregate)
    if aggregate.argument and any(AGGREGATORS[part.function].state.is_total for part in state.parts):
        return aggregate.argument.type.precision <= MAX_SUMMED_PRECISION
    return bool(state.parts) or (by_values and state.ignores_repeats)


def split_aggregates(aggregates: Sequence[Aggregate], new_column: NewColumn, *, may_be_empty: bool = False) -> Split:
    """`may_be_empty` is for a reduce without keys, whose one group can have no portions."""
    split = Split()

    def in_two_stages(whole: Aggregate, part: Part, result: Column | None = None) -> Expression:
        type = aggregate_type(part.function, whole.argument.type if whole.argument else None)
        type = wide_sum_type(type) if AGGREGATORS[part.function].state.is_total else type
        merged = result or new_column(f"{whole.column.name}_{part.function}", type)
        portion = new_column(f"partial_{merged.name}", type)
        split.partial.append(replace(whole, column=portion, function=part.function))
        split.merging.append(Aggregate(whole.origin, merged, part.merged_by, Ref(portion)))
        return Ref(merged)

    def as_key(whole: Aggregate) -> Aggregate:
        def key_for(value: Expression) -> Expression:
            key = next((key for key in split.keys if key.value == value), None)
            if key is None:
                key = Compute(whole.origin, new_column(f"{whole.column.name}_value", value.type), value)
                split.keys.append(key)
            return Ref(key.column)

        return with_expressions(whole, key_for)

    for whole in aggregates:
        state = state_of(whole)
        if not state.parts:
            split.merging.append(as_key(whole))
        elif len(state.parts) > 1:
            result = state.merged(_applied, *(in_two_stages(whole, part) for part in state.parts))
            split.finishing.append(Compute(whole.origin, whole.column, result))
        elif state.is_never_null and may_be_empty:
            rows = _applied("coalesce", in_two_stages(whole, state.parts[0]), 0)
            split.finishing.append(Compute(whole.origin, whole.column, rows))
        else:
            in_two_stages(whole, state.parts[0], whole.column)
    return split


def _applied(name: str, *arguments: Expression | int | None) -> Expression:
    def expression(argument: Expression | int | None) -> Expression:
        if argument is None or isinstance(argument, int):
            return Literal(argument, NULL if argument is None else INT)
        return argument

    return apply(name, list(map(expression, arguments)))


def wide_sum_type(type: Type) -> Type:
    """A type that holds any partial sum exactly."""
    return type if type == FLOAT else decimal_type(MAX_PRECISION, type.scale)
