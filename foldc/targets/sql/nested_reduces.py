"""A nested reduce as SQL: an unrolled loop if the inner rows turn out to be few, and otherwise a join and a reduce."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from foldc.model.types import INT, Type
from foldc.plan.expressions import TRUE, Call, Column, Expression, If, Literal, Ref, transform, walk
from foldc.plan.extremes import extreme_of
from foldc.plan.nested import ZERO, NestedReduce
from foldc.plan.nodes import Barrier, Plan, Table, group_keys
from foldc.plan.operations import apply, is_present, pair
from foldc.plan.steps import Aggregate, expressions_of
from foldc.planner.materialization import is_cheap_to_reread
from foldc.targets.sql.conditional_joins import lower_conditional_join
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.flattening import guarded_by
from foldc.targets.sql.names import column, function, table
from foldc.targets.sql.query import Query, Relation
from foldc.targets.sql.shuffles import lower_reduce
from foldc.targets.sql.statements import (
    Choice,
    CreateTable,
    CreateUnrolled,
    CreateView,
    Statement,
    UnrolledMethod,
    UnrolledStep,
)
from foldc.targets.sql.steps import keep_where, lower_step, lower_steps
from foldc.targets.sql.values import to_sql

# The time to plan a query grows with the rows that are written into it.
_MOST_ROWS = 128
_ID_BITS = 26


def lower_nested_reduce(context: Context, plan: Plan, inputs: Sequence[Query], nested: NestedReduce) -> Query:
    sides = [_named(context, plan, query, nested, side) for side, query in enumerate(inputs)]
    name = context.relations.new(nested.reduce.origin.phase)
    are_few = exp.select(exp.Count(this=exp.Star()).between(1, _MOST_ROWS)).from_(table(sides[nested.inner].name))
    looped = _recorded(context, lambda: _looped(context, sides, nested, name))
    joined = _recorded(context, lambda: _as_view(context, _joined(context, sides, nested), nested, name))
    context.job.statements.append(Choice(are_few, looped.statements, joined.statements))
    query = context.query(joined.rows)
    lower_steps(context, query, nested.reduce, lower_step)
    return query


class _Arm(NamedTuple):
    """One way to make the view of the groups."""

    statements: list[Statement]
    rows: Relation


def _recorded(context: Context, lower: Callable[[], Relation]) -> _Arm:
    """Takes the statements that `lower` adds back out of the job."""
    statements = context.job.statements
    start, rows = len(statements), lower()
    arm = _Arm(statements[start:], rows)
    del statements[start:]
    return arm


def _as_view(context: Context, query: Query, nested: NestedReduce, name: str) -> Relation:
    select, rows = query.finish_as(name, [*group_keys(nested.reduce), *(each.column for each in nested.aggregates)])
    context.job.statements.append(CreateView(name, select))
    return rows


def _possible_id(nested: NestedReduce) -> Column | None:
    """A key that may turn out to differ in every outer row, and whose values are cheap to tell apart."""
    outer = nested.columns_from(nested.outer)
    keys = (outer[key.value.column] for key in nested.keys if isinstance(key.value, Ref) and key.column.type == INT)
    return None if nested.is_unique else next(keys, None)


def _named(context: Context, plan: Plan, query: Query, nested: NestedReduce, side: int) -> Relation:
    """One side under a name, with the columns of that input. It is stored if the job must look at it first."""
    source = plan.by_id[nested.join.inputs[side]]
    role = "inner" if side == nested.inner else "outer"
    name = context.relations.new(f"{nested.join.origin.phase}_{role}")
    names = {column: f"{role}{index}" for index, column in enumerate(source.columns)}
    select = query.finish(list(names), list(names.values()))
    is_shared = sum(not isinstance(each, Table) for each in plan.consumers[source.id]) > 1
    is_stored = is_shared or isinstance(source, Barrier) or is_cheap_to_reread(source)
    if not is_stored and (side == nested.inner or _possible_id(nested)):
        context.job.statements.append(CreateTable(name, select, context.job.temporary("to count its rows")))
        return Relation(name, names)
    context.job.statements.append(CreateView(name, select))
    return Relation(name, names, (), query.depth + 1, query.is_delicate, query.nesting_as(names.items()))


def _joined(context: Context, sides: Sequence[Relation], nested: NestedReduce) -> Query:
    query = lower_conditional_join(context, context.query(sides[0]), context.query(sides[1]), nested.join)
    for phase in nested.maps:
        lower_steps(context, query, phase, lower_step)
    lower_reduce(context, query, replace(nested.reduce, results=()))
    return query


def _looped(context: Context, sides: Sequence[Relation], nested: NestedReduce, name: str) -> Relation:
    outer, inner = (
        {ours: sides[side].names[theirs] for ours, theirs in nested.columns_from(side).items()}
        for side in (nested.outer, nested.inner)
    )
    body = _UnrolledBody(context, outer | inner, nested)
    # The small ones come first, as a larger one may hold their values.
    in_order = sorted(nested.aggregates, key=lambda each: len(list(walk(*expressions_of(each)))))
    results = {aggregate.column: body.result_of(aggregate) for aggregate in in_order}
    has_pair = TRUE if nested.condition == TRUE else apply(">", [body.count(TRUE), ZERO])
    loop, rows = context.relations.new(f"{nested.join.origin.phase}_loop"), sides[nested.outer]
    statements = context.job.statements
    statements.append(
        CreateUnrolled(loop, rows.name, sides[nested.inner].name, tuple(inner.values()), tuple(body.steps))
    )

    def groups(*, merges: bool) -> Relation:
        query = context.query(replace(rows, name=loop, names=outer | body.aggregated))
        scalars = Scalars(context, query, nested.reduce.origin)
        if has_pair != TRUE:
            keep_where(scalars, has_pair)
        for key in nested.keys:
            lower_step(context, query, key)
        for each, result in results.items():
            scalars.define(each, result)
        if merges:
            # A merged aggregate takes the place of its partial one, under the same column.
            lower_reduce(context, query, replace(nested.merging(lambda each: each.column), results=()))
        return _as_view(context, query, nested, name)

    if not (id := _possible_id(nested)):
        return groups(merges=not nested.is_unique)
    alone, merged = _recorded(context, lambda: groups(merges=False)), _recorded(context, lambda: groups(merges=True))
    statements.append(Choice(_all_differ(rows, id), alone.statements, merged.statements))
    return merged.rows


def _all_differ(rows: Relation, id: Column) -> exp.Select:
    """True only if no two rows have one value. A bitmap of the low bits is far quicker than a hash table."""
    mask = exp.Literal.number(2**_ID_BITS - 1)
    low_bits = exp.BitwiseAnd(this=column(rows.names[id]), expression=mask)
    bitmap = function("bitstring_agg", low_bits, exp.Literal.number(0), mask.copy())
    return exp.select(function("bit_count", bitmap).eq(exp.Count(this=exp.Star()))).from_(table(rows.name))


class _UnrolledBody(Query):
    """Stands in for a query of the pairs, and records the columns that are defined in it."""

    def __init__(self, context: Context, names: dict[Column, str], nested: NestedReduce) -> None:
        super().__init__(Relation("pairs", names), context.relations, context.job, context.dialect)
        self.steps: list[UnrolledStep] = []
        self.aggregated: dict[Column, str] = {}
        self._context, self._scalars = context, Scalars(context, self, nested.reduce.origin)
        self._inner = nested.columns_from(nested.inner)
        # By its SQL, the name of each column so far.
        self._defined: dict[str, str] = {}
        self._computed: dict[Expression, Ref] = {}
        self._counts = TRUE if nested.condition == TRUE else self._column(nested.condition)

    def define(self, each: Column, value: exp.Expression, *, forced: bool = False, can_fail: bool = False) -> None:
        if (sql := to_sql(value, "duckdb")) in self._defined:
            self.names[each] = self._defined[sql]
            return
        reads = {read.name: None for read in value.find_all(exp.Column) if read.name in self.names.values()}
        super().define(each, value)
        self._defined[sql] = self.names[each]
        self.steps.append(UnrolledStep("for_each_row", (self.names[each], tuple(reads), value)))

    def result_of(self, aggregate: Aggregate) -> Expression:
        argument = aggregate.argument or TRUE
        if aggregate.function in ("count", "count_if"):
            return self.count(argument if aggregate.function == "count_if" else is_present(argument))
        if not (extreme := extreme_of(aggregate)):
            return self._aggregate(aggregate.function, self._guarded(argument))
        key, value = self._guarded(extreme.key.value), extreme.value
        best = self._aggregate("max" if extreme.key.descending else "min", key)
        values = value if isinstance(value, Ref) and value.column in self._inner else self._guarded(value)
        chosen = self._over_rows(value.type, "choose", *(self.names[each.column] for each in (values, key, best)))
        return pair(apply("reversed order", [best]) if extreme.key.descending else best, chosen)

    def count(self, condition: Expression) -> Expression:
        holds = If((guarded_by(self._counts, condition), Literal(1, INT), ZERO), INT)
        return self._aggregate("sum", self._column(holds))

    def _guarded(self, value: Expression) -> Ref:
        value = transform(value, lambda part: self._computed.get(part, part))
        result = self._column(guarded_by(self._counts, value))
        if isinstance(value, Call):
            self._computed[value] = result
        return result

    def _column(self, value: Expression) -> Ref:
        """Even a column of the outer side gets a copy for each inner row."""
        added = self._context.new_column("value", value.type)
        self.define(added, self._scalars.sql(value))
        return Ref(added)

    def _aggregate(self, name: str, argument: Ref) -> Ref:
        return self._over_rows(argument.type, "aggregate", name, self.names[argument.column])

    def _over_rows(self, type: Type, method: UnrolledMethod, *arguments: str) -> Ref:
        added, meaning = self._context.new_column(method, type), " ".join([method, *arguments])
        if meaning not in self._defined:
            self._defined[meaning] = f"aggregate{len(self.aggregated)}"
            self.steps.append(UnrolledStep(method, (self._defined[meaning], *arguments)))
        self.names[added] = self.aggregated[added] = self._defined[meaning]
        return Ref(added)
