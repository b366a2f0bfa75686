"""Aggregate pushdown: reduces as the groupings of a scan.

The scan groups by the raw values that the mapper's steps and the reduce's keys need. Those steps then run once for
each group, and the reduce merges the groups' partial aggregates. If its groups are the reduce's own, it may also
finish a `count_distinct`, `median` or `quantile`. Where it turns out that it cannot, the reduce gets their values.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from foldc.model.pushdown import SCAN_PRECISION, AggregateFunction
from foldc.model.types import FLOAT, INT, Type
from foldc.passes.branches import Branch
from foldc.passes.legality import effects_of, why_not_decomposable
from foldc.passes.notes import Declined, Obstacle
from foldc.plan.dataflow import needed_steps
from foldc.plan.describe import describe_expression
from foldc.plan.expressions import Coalesce, Column, Expression, If, Literal, Ref, columns_in
from foldc.plan.nodes import Reduce, Source
from foldc.plan.operations import apply, convert, only_if
from foldc.plan.partial import NewColumn, aggregator_of, split_aggregates, wide_sum_type
from foldc.plan.predicates import is_scalar_for_scans
from foldc.plan.steps import (
    Aggregate,
    Compute,
    Explode,
    Lookup,
    MapStep,
    expressions_of,
    substitute_in,
    with_expressions,
)
from foldc.planner.pushdown.pieces import pieces_for
from foldc.planner.pushdown.values import Value, Values


class Partial(NamedTuple):
    function: AggregateFunction
    # None counts rows.
    value: Value | None
    share: float = 0.0


@dataclass(frozen=True)
class GroupedBranch:
    """A branch as it runs on groups."""

    branch: Branch
    keys: tuple[Value, ...]
    steps: tuple[MapStep, ...]
    merging: Reduce


class Groups:
    """Raises Declined if the scan cannot hold a key or aggregate that the branches need."""

    def __init__(self, source: Source, branches: Sequence[Branch], new_column: NewColumn) -> None:
        self.values = Values(source, new_column)
        self.partials: dict[Partial, Column] = {}
        self._new_column = new_column
        steps = [[step for phase in branch.maps for step in phase.steps] for branch in branches]
        self._split_items: tuple[Value, ...] = ()
        if split := self._split_for_all(steps):
            steps = [[split[1] if step == split[0] else step for step in each] for each in steps]
        self._is_alone = len(branches) == 1
        self.branches = [self._grouped(branch, own) for branch, own in zip(branches, steps, strict=True)]
        wanted = dict.fromkeys(branch.keys for branch in self.branches)
        # A branch whose keys are among another's is merged from that one's groups.
        distinct = {frozenset(keys): keys for keys in wanted}
        self.groupings = [keys for own, keys in distinct.items() if not any(own < other for other in distinct)]

    def grouping_for(self, branch: GroupedBranch) -> int:
        return next(index for index, keys in enumerate(self.groupings) if set(branch.keys) <= set(keys))

    def _split_for_all(self, branches: list[list[MapStep]]) -> tuple[Explode, Compute] | None:
        """An `explode` of a split text that all branches share, and the step that takes its index."""
        for step in branches[0]:
            if not isinstance(step, Explode) or not all(step in steps for steps in branches):
                continue
            # A null text gives no item, but its row would have been checked.
            if any(effects_of(each).fails_on_miss for steps in branches for each in steps[: steps.index(step)]):
                return None
            if pieces := pieces_for(self.values, step, branches[0]):
                self._split_items = (pieces.value,)
                return step, pieces.step
        return None

    def _grouped(self, branch: Branch, steps: list[MapStep]) -> GroupedBranch:
        reduce = branch.reduce
        aggregates: list[Aggregate] = []
        finishing: list[Compute] = []
        holistic = {whole: value for whole in reduce.aggregates if (value := self._held_value(whole, steps))}
        for whole in (each for each in reduce.aggregates if each not in holistic):
            if aggregator_of(whole).ignores_repeats and not self._is_extreme_of_a_value(whole, steps):
                aggregates.append(whole)
                continue
            if obstacle := why_not_decomposable(whole):
                raise Declined(obstacle)
            split = split_aggregates([whole], self._new_column, may_be_empty=not reduce.keys)
            merged = {partial.column: self._from_group(partial, steps) for partial in split.partial}
            aggregates += [substitute_in(each, merged) for each in split.merging]
            finishing += split.finishing
        held = holistic if holistic and self._can_finish(holistic, reduce, aggregates, steps) else {}
        for whole in sorted(holistic, key=_share_of):
            if held:
                finishing.append(self._finished(whole, held[whole], aggregates))
            elif not aggregator_of(whole).ignores_repeats and (obstacle := why_not_decomposable(whole)):
                raise Declined(obstacle)
            else:
                aggregates.append(whole)
        steps, taken = self._needed_by([*reduce.keys, *aggregates], steps)
        keys = tuple(dict.fromkeys((*self._split_items, *taken.values())))
        if unfit := next((key for key in keys if not is_scalar_for_scans(key.type) and key not in held.values()), None):
            raise Declined(Obstacle(f"it would have to group by {unfit}, which is a {unfit.type}"))
        self._refuse_if_sparse(keys, steps)

        def rewritten(expression: Expression) -> Expression:
            return self.values.rewritten(expression, taken)

        merging = replace(
            reduce,
            keys=tuple(with_expressions(key, rewritten) for key in reduce.keys),
            aggregates=tuple(with_expressions(each, rewritten) for each in aggregates),
            results=(*finishing, *reduce.results),
        )
        return GroupedBranch(branch, keys, tuple(with_expressions(step, rewritten) for step in steps), merging)

    def _needed_by(
        self, last: Sequence[Compute | Aggregate], steps: list[MapStep]
    ) -> tuple[list[MapStep], dict[Value, Value]]:
        """The steps that must run on the groups, and what those and the `last` ones take from the scan."""
        steps = list(needed_steps(steps, columns_in(*(value for step in last for value in expressions_of(step)))))
        used = (value for step in (*steps, *last) for value in expressions_of(step))
        return steps, self.values.enough_for(used, cuts_times=True)

    def _held_value(self, aggregate: Aggregate, steps: list[MapStep]) -> Value | None:
        """The column or field of a holistic aggregate that a scan can compute."""
        value = self.values.plain(_definition_of(aggregate.argument, steps)) if aggregate.argument else None
        if value and aggregate.function == "count_distinct":
            return value if is_scalar_for_scans(value.type) else None
        return value if value and aggregator_of(aggregate).of_neighbours and _is_ordered_by_scans(value.type) else None

    def _can_finish(
        self, holistic: dict[Aggregate, Value], reduce: Reduce, others: list[Aggregate], steps: list[MapStep]
    ) -> bool:
        """Whether each group of the reduce is one of the scan's, and nothing else needs the held values."""
        kinds = {(value, aggregator_of(whole).ignores_repeats) for whole, value in holistic.items()}
        if not self._is_alone or self._split_items or len(kinds) > len(set(holistic.values())):
            return False
        needed, taken = self._needed_by([*reduce.keys, *others], steps)
        if any(isinstance(step, Explode) for step in needed):
            return False
        told_apart = {self.values.told_apart_by(_definition_of(key.value, steps)) for key in reduce.keys}
        held = {value.path for value in holistic.values()}
        return all(key in told_apart and key.path not in held for key in taken.values())

    def _finished(self, whole: Aggregate, value: Value, merging: list[Aggregate]) -> Compute:
        """The scan's result if it has one, and else that of the values that it gave. Adds to `merging`."""

        def merged(function: str, partial: Partial, type: Type) -> Expression:
            column = self._new_column(f"{whole.column.name}_{partial.function}", type)
            merging.append(Aggregate(whole.origin, column, function, self._partial(partial, type)))
            return Ref(column)

        merging.append(
            own := replace(whole, column=self._new_column(f"{whole.column.name}_of_values", whole.column.type))
        )
        if between := aggregator_of(whole).of_neighbours:
            lower = merged("max", Partial("lower", value, _share_of(whole)), value.type)
            upper = merged("max", Partial("upper", value, _share_of(whole)), value.type)
            count = merged("sum", Partial("count", value), INT)
            result = apply(between, [lower, Literal(_share_of(whole), FLOAT), upper, count])
        else:
            result = merged("max", Partial("count_distinct", value), INT)
        return Compute(whole.origin, whole.column, apply("coalesce", [result, Ref(own.column)]))

    def _refuse_if_sparse(self, keys: Sequence[Value], steps: list[MapStep]) -> None:
        """Counts cost the engine more to merge than to make. That is a loss if the groups are single rows."""
        lookups = [key for step in steps if isinstance(step, Lookup) for key in step.keys]
        if not lookups or not any(partial.function == "count" for partial in self.partials):
            return
        looked_up = self.values.enough_for(lookups, cuts_times=True)
        for key in keys:
            if key.type.kind in ("int", "decimal", "timestamp") and not key.function and key not in looked_up:
                reason = f"grouping by {key} beside a lookup's keys could leave nearly as many rows"
                raise Declined(Obstacle(reason, "if few combinations occur, write a reduce by them before the lookup"))

    def _is_extreme_of_a_value(self, aggregate: Aggregate, steps: list[MapStep]) -> bool:
        _, argument = _guarded(aggregate.argument and _definition_of(aggregate.argument, steps))
        value = self.values.plain(argument) if argument else None
        is_ordered = value is not None and _is_ordered_by_scans(value.type)
        return is_ordered and aggregate.function in ("min", "max")

    def _from_group(self, partial: Aggregate, steps: list[MapStep]) -> Expression:
        """A partial aggregate of one group's rows, from that group's keys and partial aggregates."""
        argument = partial.argument and _definition_of(partial.argument, steps)
        value = self.values.plain(argument) if argument else None
        zero = Literal(0, INT)
        condition, inner = _guarded(argument)
        if condition and inner and partial.function in ("count", "min", "max") and self.values.plain(inner):
            found = self._from_group(replace(partial, argument=inner), steps)
            return If((condition, found, zero), INT) if partial.function == "count" else only_if(condition, found)
        match partial.function:
            case "count" if argument and not value:
                return If((apply("is null", [partial.argument or argument]), zero, self._rows()), INT)
            case "count":
                return self._partial(Partial("count", value), INT)
            case "count_if" if partial.argument:
                return If((partial.argument, self._rows(), zero), INT)
            case "sum" if partial.argument:
                return self._sum(partial.argument, steps)
            case ("min" | "max") as function if value:
                return self._partial(Partial(function, value), value.type)
        raise Declined(Obstacle(f"a scan has no `{partial.function}`"))

    def _sum(self, written: Expression, steps: list[MapStep]) -> Expression:
        argument, type = _definition_of(written, steps), wide_sum_type(written.type)
        if (value := self.values.plain(argument)) and value.type.precision <= SCAN_PRECISION:
            return self._partial(Partial("sum", value), type)
        match argument:
            case If((condition, then, otherwise)):
                return If((condition, self._sum(then, steps), self._sum(otherwise, steps)), type)
            case Coalesce((first, Literal(0) as zero)):
                return Coalesce((self._sum(first, steps), self._sum(zero, steps)), type)
            case Literal(None):
                return Literal(None, type)
            case Literal(0):
                return convert(Literal(0, INT), type)
            case Literal(1) if argument.type == INT:
                return convert(self._rows(), type)
        reason = f"is a {written.type}" if value else "is computed"
        raise Declined(
            Obstacle(f"`{describe_expression(written)}` {reason}, and a scan adds up only numbers as it reads them")
        )

    def _rows(self) -> Expression:
        return self._partial(Partial("count", None), INT)

    def _partial(self, partial: Partial, type: Type) -> Expression:
        if partial not in self.partials:
            name = "_".join((partial.function, *(partial.value.path if partial.value else ["rows"])))
            self.partials[partial] = self._new_column(name, type)
        return Ref(self.partials[partial])


def _guarded(argument: Expression | None) -> tuple[Expression | None, Expression | None]:
    """The condition after an aggregate's `where`, if it has one, and the argument as it was written."""
    match argument:
        case If((condition, value, Literal(None))):
            return condition, value
    return None, argument


def _share_of(aggregate: Aggregate) -> float:
    return float(aggregate.constants[0]) if aggregate.constants else 0.5


def _is_ordered_by_scans(type: Type) -> bool:
    return type.kind in ("int", "float", "decimal", "date", "timestamp") and type.precision <= SCAN_PRECISION


def _definition_of(expression: Expression, steps: Sequence[MapStep]) -> Expression:
    """What a column was `set` to, if the expression is such a column."""
    for step in reversed(steps):
        if isinstance(step, Compute) and expression == Ref(step.column):
            expression = step.value
    return expression
