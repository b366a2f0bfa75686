"""Splitting aggregates into a partial half, over any portion of a group, and a half that merges the portions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from foldc.model.types import FLOAT, INT, MAX_PRECISION, Type, decimal_type
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.operations import apply
from foldc.plan.steps import Aggregate, Compute

# Leaves twelve digits, a trillion rows, before a partial sum could overflow where the total does not.
MAX_SUMMED_PRECISION = MAX_PRECISION - 12
_COUNTS = ("count", "count_if")


@dataclass
class Split:
    partial: list[Aggregate] = field(default_factory=list)
    # Aggregates of the partial columns: each is a `sum`, `min` or `max`.
    merging: list[Aggregate] = field(default_factory=list)
    # These define the original columns from the merged ones, where `merging` has not already.
    finishing: list[Compute] = field(default_factory=list)


def can_split(aggregate: Aggregate) -> bool:
    if aggregate.function in ("sum", "mean") and aggregate.argument:
        return aggregate.argument.type.precision <= MAX_SUMMED_PRECISION
    return aggregate.function in (*_COUNTS, "min", "max")


def split_aggregates(
    aggregates: Sequence[Aggregate], new_column: Callable[[str, Type], Column], *, may_be_empty: bool = False
) -> Split:
    """`may_be_empty` is for a reduce without keys, whose one group can have no portions."""
    split = Split()

    def in_two_stages(whole: Aggregate, function: str, type: Type, result: Column | None = None) -> Expression:
        merged = result or new_column(f"{whole.column.name}_{function}", type)
        portion = new_column(f"partial_{merged.name}", type)
        split.partial.append(replace(whole, column=portion, function=function))
        split.merging.append(Aggregate(whole.origin, merged, "sum" if function in _COUNTS else function, Ref(portion)))
        return Ref(merged)

    for whole in aggregates:
        if whole.function == "mean":
            assert whole.argument is not None
            total = in_two_stages(whole, "sum", wide_sum_type(whole.argument.type))
            rows = in_two_stages(whole, "count", INT)
            divided = apply("/", [total if total.type == FLOAT else apply("float", [total]), rows])
            mean = apply("if", [apply(">", [rows, Literal(0, INT)]), divided, Literal(None, FLOAT)])
            split.finishing.append(Compute(whole.origin, whole.column, mean))
        elif whole.function in _COUNTS and may_be_empty:
            rows = apply("coalesce", [in_two_stages(whole, whole.function, INT), Literal(0, INT)])
            split.finishing.append(Compute(whole.origin, whole.column, rows))
        else:
            type = wide_sum_type(whole.column.type) if whole.function == "sum" else whole.column.type
            in_two_stages(whole, whole.function, type, whole.column)
    return split


def wide_sum_type(type: Type) -> Type:
    """A type that holds any partial sum exactly."""
    return type if type == FLOAT else decimal_type(MAX_PRECISION, type.scale)
