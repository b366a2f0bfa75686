"""Aggregate pushdown: reduces as the groupings of a scan.

The scan groups by the raw values that the mapper's steps and the reduce's keys need. Those steps then run once for
each group, and the reduce merges the groups' partial aggregates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal as OneOf
from typing import NamedTuple

from foldc.model.pushdown import SCAN_PRECISION
from foldc.model.types import INT, Type
from foldc.passes.branches import Branch
from foldc.passes.legality import effects_of, why_not_decomposable
from foldc.passes.notes import Declined, Obstacle
from foldc.plan.dataflow import needed_steps
from foldc.plan.describe import describe_expression
from foldc.plan.expressions import Coalesce, Column, Expression, If, Literal, Ref, columns_in, substitute
from foldc.plan.nodes import Reduce, Source
from foldc.plan.operations import apply, convert
from foldc.plan.partial import NewColumn, aggregator_of, split_aggregates, wide_sum_type
from foldc.plan.predicates import is_scalar_for_scans
from foldc.plan.steps import Aggregate, Compute, Explode, Lookup, MapStep, expressions_of, with_expressions
from foldc.planner.pushdown.pieces import pieces_for
from foldc.planner.pushdown.values import Value, Values


class Partial(NamedTuple):
    function: OneOf["count", "sum", "min", "max"]
    # None counts rows.
    value: Value | None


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
        for whole in reduce.aggregates:
            if aggregator_of(whole).ignores_repeats and not self._is_extreme_of_a_value(whole, steps):
                aggregates.append(whole)
                continue
            if obstacle := why_not_decomposable(whole):
                raise Declined(obstacle)
            split = split_aggregates([whole], self._new_column, may_be_empty=not reduce.keys)
            merged = {partial.column: self._from_group(partial, steps) for partial in split.partial}
            aggregates += [with_expressions(each, lambda part: substitute(part, merged)) for each in split.merging]  # noqa: B023
            finishing += split.finishing
        last: list[Compute | Aggregate] = [*reduce.keys, *aggregates]
        steps = list(needed_steps(steps, columns_in(*(value for step in last for value in expressions_of(step)))))
        taken = self.values.enough_for((e for step in (*steps, *last) for e in expressions_of(step)), cuts_times=True)
        keys = tuple(dict.fromkeys((*self._split_items, *taken.values())))
        if unfit := next((key for key in keys if not is_scalar_for_scans(key.type)), None):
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
        value = self.values.plain(_defined(aggregate.argument, steps)) if aggregate.argument else None
        is_ordered = value is not None and _is_ordered_by_scans(value.type)
        return is_ordered and aggregate.function in ("min", "max")

    def _from_group(self, partial: Aggregate, steps: list[MapStep]) -> Expression:
        """A partial aggregate of one group's rows, from that group's keys and partial aggregates."""
        argument = partial.argument and _defined(partial.argument, steps)
        value = self.values.plain(argument) if argument else None
        zero = Literal(0, INT)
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
        argument, type = _defined(written, steps), wide_sum_type(written.type)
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


def _is_ordered_by_scans(type: Type) -> bool:
    return type.kind in ("int", "float", "decimal", "date", "timestamp") and type.precision <= SCAN_PRECISION


def _defined(expression: Expression, steps: Sequence[MapStep]) -> Expression:
    """What a column was `set` to, if the expression is such a column."""
    for step in reversed(steps):
        if isinstance(step, Compute) and expression == Ref(step.column):
            expression = step.value
    return expression
