"""A nested reduce as SQL: an unrolled loop if the inner rows turn out to be few, and otherwise a join and a reduce."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from foldc.model.types import INT, Type
from foldc.plan.expressions import Column, Expression, If, Literal, Ref
from foldc.plan.nested import TRUE, ZERO, NestedReduce
from foldc.plan.nodes import Plan, group_keys
from foldc.plan.operations import apply, is_present, pair
from foldc.plan.steps import Aggregate
from foldc.plan.top_n import extreme_of
from foldc.planner.materialization import is_cheap_to_reread
from foldc.targets.sql.conditional_joins import lower_conditional_join
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.names import table
from foldc.targets.sql.query import Query, Relation
from foldc.targets.sql.shuffles import lower_reduce
from foldc.targets.sql.statements import Choice, CreateLoop, CreateTable, CreateView, LoopMethod, LoopStep
from foldc.targets.sql.steps import keep_where, lower_step, lower_steps
from foldc.targets.sql.values import to_sql

# The time to plan a query grows with the rows that are written into it.
_MOST_ROWS = 128


def lower_nested_reduce(context: Context, plan: Plan, inputs: Sequence[Query], nested: NestedReduce) -> Query:
    statements, reduce = context.job.statements, nested.reduce
    sides = [_named(context, plan, query, nested, side) for side, query in enumerate(inputs)]
    grouped = [*group_keys(reduce), *(each.column for each in reduce.aggregates)]
    name, start, arms = context.relations.new(reduce.origin.phase), len(statements), []
    for way in (_looped, _joined):
        select, rows = way(context, sides, nested).finish_as(name, grouped)
        arms.append([*statements[start:], CreateView(name, select)])
        del statements[start:]
    are_few = exp.Count(this=exp.Star()).between(1, _MOST_ROWS)
    statements.append(Choice(exp.select(are_few).from_(table(sides[nested.inner].name)), *arms))
    query = context.query(rows)
    lower_steps(context, query, reduce, lower_step)
    return query


def _named(context: Context, plan: Plan, query: Query, nested: NestedReduce, side: int) -> Relation:
    """One side under a name, with the columns of that input. The inner side is read more than once."""
    source = plan.by_id[nested.join.inputs[side]]
    role = "inner" if side == nested.inner else "outer"
    name = context.relations.new(f"{nested.join.origin.phase}_{role}")
    names = {column: f"{role}{index}" for index, column in enumerate(source.columns)}
    select = query.finish(list(names), list(names.values()))
    if side == nested.inner and not is_cheap_to_reread(source):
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


def _looped(context: Context, sides: Sequence[Relation], nested: NestedReduce) -> Query:
    outer, inner = (
        {ours: sides[side].names[theirs] for ours, theirs in nested.columns_from(side).items()}
        for side in (nested.outer, nested.inner)
    )
    body = _LoopBody(context, outer | inner, nested)
    results = [body.result_of(aggregate) for aggregate in nested.aggregates]
    has_pair = TRUE if nested.condition == TRUE else apply(">", [body.count(TRUE), ZERO])
    name, rows = context.relations.new(f"{nested.join.origin.phase}_loop"), sides[nested.outer]
    loop = CreateLoop(name, rows.name, sides[nested.inner].name, tuple(inner.values()), tuple(body.steps))
    context.job.statements.append(loop)
    query = context.query(replace(rows, name=name, names=outer | body.aggregated))
    scalars = Scalars(context, query, nested.reduce.origin)
    if has_pair != TRUE:
        keep_where(scalars, has_pair)
    for key in nested.keys:
        lower_step(context, query, key)
    # A merged aggregate takes the place of its partial one, under the same column.
    for aggregate, result in zip(nested.aggregates, results, strict=True):
        scalars.define(aggregate.column, result)
    if not nested.is_unique:
        lower_reduce(context, query, replace(nested.merging(lambda each: each.column), results=()))
    return query


class _LoopBody(Query):
    """Stands in for a query of the pairs, and records the columns that are defined in it."""

    def __init__(self, context: Context, names: dict[Column, str], nested: NestedReduce) -> None:
        super().__init__(Relation("pairs", names), context.relations, context.job)
        self.steps: list[LoopStep] = []
        self.aggregated: dict[Column, str] = {}
        self._context, self._scalars = context, Scalars(context, self, nested.reduce.origin)
        self._inner = nested.columns_from(nested.inner)
        # By its SQL, the name of each column so far.
        self._defined: dict[str, str] = {}
        self._counts = TRUE if nested.condition == TRUE else self._column(nested.condition)

    def define(self, each: Column, value: exp.Expression, *, forced: bool = False, can_fail: bool = False) -> None:
        if (sql := to_sql(value, "duckdb")) in self._defined:
            self.names[each] = self._defined[sql]
            return
        reads = {read.name: None for read in value.find_all(exp.Column) if read.name in self.names.values()}
        super().define(each, value)
        self._defined[sql] = self.names[each]
        self.steps.append(LoopStep("for_each_row", (self.names[each], tuple(reads), value)))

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
        holds = If((_when(self._counts, condition), Literal(1, INT), ZERO), INT)
        return self._aggregate("sum", self._column(holds))

    def _guarded(self, value: Expression) -> Ref:
        return self._column(_when(self._counts, value))

    def _column(self, value: Expression) -> Ref:
        """Even a column of the outer side gets a copy for each inner row."""
        column = self._context.new_column("value", value.type)
        self.define(column, self._scalars.sql(value))
        return Ref(column)

    def _aggregate(self, function: str, argument: Ref) -> Ref:
        return self._over_rows(argument.type, "aggregate", function, self.names[argument.column])

    def _over_rows(self, type: Type, method: LoopMethod, *arguments: str) -> Ref:
        column, meaning = self._context.new_column(method, type), " ".join([method, *arguments])
        if meaning not in self._defined:
            self._defined[meaning] = f"aggregate{len(self.aggregated)}"
            self.steps.append(LoopStep(method, (self._defined[meaning], *arguments)))
        self.names[column] = self.aggregated[column] = self._defined[meaning]
        return Ref(column)


def _when(condition: Expression, value: Expression) -> Expression:
    return value if condition == TRUE else If((condition, value, Literal(None, value.type)), value.type)
