"""Splits aggregates into partial aggregates, over any subset of a group, and the aggregates that merge them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from foldc.functions.catalog import AGGREGATORS
from foldc.functions.definition import Aggregator
from foldc.model.types import FLOAT, INT, MAX_PRECISION, NULL, Type, decimal_type
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.nodes import Reduce, group_keys
from foldc.plan.operations import aggregate_type, apply, pair
from foldc.plan.steps import Aggregate, Compute, Origin, expressions_of, plain_key, with_expressions

# Leaves twelve digits, a trillion rows, before a partial sum could overflow where the total does not.
MAX_SUMMED_PRECISION = MAX_PRECISION - 12
_ZERO = Literal(0, INT)

NewColumn = Callable[[str, Type], Column]


@dataclass
class TwoStages:
    partial: list[Aggregate] = field(default_factory=list)
    # Further keys of the partial half, for the aggregates that are kept as their different values.
    keys: list[Compute] = field(default_factory=list)
    # Aggregates of the partial half's columns.
    merging: list[Aggregate] = field(default_factory=list)
    # These define the original columns from the merged ones, where `merging` has not already.
    finishing: list[Compute] = field(default_factory=list)


def aggregator_of(aggregate: Aggregate) -> Aggregator:
    return AGGREGATORS[aggregate.function]


def can_split(aggregate: Aggregate, *, by_values: bool = False) -> bool:
    """Whether a partial aggregate is one row for each key, and merges in a fixed room.

    `by_values` also allows one row for each key and different value, and a merge that holds all of a key's rows.
    """
    definition = aggregator_of(aggregate)
    if aggregate.argument and any(AGGREGATORS[function].is_total for function, _ in definition.parts):
        return aggregate.merges_safely or aggregate.argument.type.precision <= MAX_SUMMED_PRECISION
    if by_values:
        return bool(definition.parts or definition.ignores_repeats or definition.of_counts)
    return bool(definition.parts) and not any(AGGREGATORS[merging].keeps_values for _, merging in definition.parts)


def split_aggregates(
    aggregates: Sequence[Aggregate], new_column: NewColumn, *, may_be_empty: bool = False
) -> TwoStages:
    """`may_be_empty` is for a reduce without keys, whose one group can have no partial aggregates."""
    split = TwoStages()

    def in_two_stages(whole: Aggregate, function: str, merged_by: str, result: Column | None = None) -> Expression:
        type = aggregate_type(function, whole.argument.type if whole.argument else None)
        type = wide_sum_type(type) if AGGREGATORS[function].is_total else type
        merged = result or new_column(f"{whole.column.name}_{function}", type)
        partial = new_column(f"partial_{merged.name}", type)
        split.partial.append(replace(whole, column=partial, function=function))
        split.merging.append(Aggregate(whole.origin, merged, merged_by, Ref(partial)))
        return Ref(merged)

    def as_key(whole: Aggregate) -> Aggregate:
        def key_for(value: Expression) -> Expression:
            key = next((key for key in split.keys if key.value == value), None)
            if key is None:
                key = Compute(whole.origin, new_column(f"{whole.column.name}_value", value.type), value)
                split.keys.append(key)
            return Ref(key.column)

        return with_expressions(whole, key_for)

    @cache
    def repeats(origin: Origin) -> Expression:
        split.partial.append(rows := Aggregate(origin, new_column("repeats", INT), "count"))
        return Ref(rows.column)

    for whole in aggregates:
        parts, of_counts = aggregator_of(whole).parts, aggregator_of(whole).of_counts
        if of_counts:
            counted = pair(*expressions_of(as_key(whole)), repeats(aggregates[0].origin))
            split.merging.append(replace(whole, function=of_counts, argument=counted))
        elif not parts:
            split.merging.append(as_key(whole))
        elif whole.function == "mean":
            total, rows = (in_two_stages(whole, *part) for part in parts)
            mean = [apply(">", [rows, _ZERO]), apply("/", [apply("float", [total]), rows]), Literal(None, NULL)]
            split.finishing.append(Compute(whole.origin, whole.column, apply("if", mean)))
        elif aggregator_of(whole).is_never_null and may_be_empty:
            rows = apply("coalesce", [in_two_stages(whole, *parts[0]), _ZERO])
            split.finishing.append(Compute(whole.origin, whole.column, rows))
        else:
            in_two_stages(whole, *parts[0], whole.column)
    return split


def split_reduce(whole: Reduce, partial_id: int, new_column: NewColumn, *, may_be_empty: bool) -> tuple[Reduce, Reduce]:
    """A reduce that gives partial aggregates, and one that merges them and keeps the whole's id."""
    split = split_aggregates(whole.aggregates, new_column, may_be_empty=may_be_empty)
    partial = replace(
        whole, id=partial_id, keys=(*whole.keys, *split.keys), aggregates=tuple(split.partial), results=()
    )
    merging = replace(
        whole,
        inputs=(partial_id,),
        keys=tuple(map(plain_key, whole.keys)),
        aggregates=tuple(split.merging),
        results=(*split.finishing, *whole.results),
    )
    return replace(partial, columns=(*group_keys(partial), *(each.column for each in split.partial))), merging


def merged_from_one(merging: Aggregate) -> Compute:
    """What a merge comes to for a group that has just one partial aggregate."""
    assert merging.argument is not None
    same_type = merging.argument.type == merging.column.type
    return Compute(merging.origin, merging.column, merging.argument if same_type else apply("int", [merging.argument]))


def wide_sum_type(type: Type) -> Type:
    """A type that holds any partial sum exactly."""
    return type if type == FLOAT else decimal_type(MAX_PRECISION, type.scale)
