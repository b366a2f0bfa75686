"""Expressions as SQL, with each part that `flattening` hoists as a column of its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import assert_never

from sqlglot import exp

from foldc.model.calls import CallSite, FusedRun, ItemCalls, PythonTask
from foldc.model.specs import PythonFunction
from foldc.model.types import BOOL, Type
from foldc.plan.describe import describe_origin
from foldc.plan.expressions import (
    TRUE,
    And,
    Call,
    Coalesce,
    Column,
    Comprehension,
    Expression,
    If,
    Literal,
    Or,
    Param,
    PythonCall,
    Ref,
    can_fail,
    columns_in,
    is_item,
    python_calls,
    walk,
)
from foldc.plan.steps import Origin
from foldc.planner.names import Names
from foldc.runtime.udf.batch_size import has_large_results, limiter_name
from foldc.targets.sql.flattening import Flattener, Guard, always
from foldc.targets.sql.names import function, identifier
from foldc.targets.sql.query import Query, Relation
from foldc.targets.sql.statements import Define, Dialect, SqlJob
from foldc.targets.sql.values import call_sql, literal_sql


@dataclass
class Context:
    """What all the queries of a program share."""

    dialect: Dialect
    relations: Names
    column_ids: Iterator[int]
    job: SqlJob
    tables: dict[int, tuple[Relation, list[Column]]]

    def query(self, relation: Relation) -> Query:
        return Query(relation, self.relations, self.job, self.dialect)

    def new_column(self, name: str, type: Type) -> Column:
        return Column(next(self.column_ids), name, type)


class Scalars(Flattener):
    """Lowers the expressions of one step into a query."""

    def __init__(self, context: Context, query: Query, origin: Origin) -> None:
        super().__init__(context.dialect.name, context.new_column)
        self.context = context
        self.query = query
        self.where = describe_origin(origin)
        self.origin = query.origin = origin

    def sql(self, expression: Expression) -> exp.Expression:
        """The expression, for the query's open SELECT."""
        return self._in_open_select(self._flat(expression, always))

    def define(self, column: Column, value: Expression) -> None:
        self._define_flat(column, self._flat(value, always))

    def column(self, value: Expression, name: str) -> Column:
        """A column that holds the value."""
        return self._column_of_flat(self._flat(value, always), name)

    def fenced(self, value: Expression, name: str) -> Column:
        """A column that holds the value, and that the engine can be given conditions on."""
        flat = self._flat(value, always)
        if not self.query.needs_fence(*columns_in(flat)) and not can_fail(flat):
            return self._column_of_flat(flat, name)
        return self.fence(self._in_open_select(flat), value.type, name)

    def fence(self, value: exp.Expression, type: Type, name: str) -> Column:
        """Engines move no condition below a volatile column that it reads."""
        column = self.context.new_column(name, type)
        self.query.work_for(self.origin)
        fenced = case(self.context.dialect.volatile(), value)
        fenced.meta["is_fence"] = True
        self.query.define(column, fenced)
        return column

    def _define_flat(self, column: Column, flat: Expression) -> None:
        if isinstance(flat, Ref):
            self.query.names[column] = self.query.names[flat.column]
        else:
            self.query.define(column, self._in_open_select(flat), can_fail=can_fail(flat))
            calls = (part for part in walk(flat) if isinstance(part, Call | Comprehension))
            if any(argument.type.kind in ("text", "list") for call in calls for argument in call.arguments):
                self.query.computed_from_texts.add(self.query.names[column])

    def _column_of_flat(self, flat: Expression, name: str) -> Column:
        if isinstance(flat, Ref):
            return flat.column
        column = self.context.new_column(name, flat.type)
        self._define_flat(column, flat)
        return column

    def _in_open_select(self, flat: Expression) -> exp.Expression:
        group = [self.query.group] if self.query.group and can_fail(flat) else []
        self.query.ready(*columns_in(flat, *group))
        self.query.work_for(self.origin)
        return self._render(flat)

    def _held(self, flat: Expression) -> Expression:
        return Ref(self._column_of_flat(flat, "part"))

    def _python_call(self, call: PythonCall, guard: Guard) -> Expression:
        arguments = [self._hoisted(self._flat(argument, guard), guard) for argument in call.arguments]
        site, is_large = CallSite(call.function.name, self.where, call.cached), has_large_results(call.function)
        return self.call(site, [call.function], arguments, guard(), is_large=is_large)

    def _calls_for_items(self, call: PythonCall, arguments: Expression, result: Type, guard: Guard) -> Expression:
        task = ItemCalls(CallSite(call.function.name, self.where, call.cached), arguments.type, result)
        return self.call(task, [call.function], [self._hoisted(arguments, guard)], guard(), is_large=False)

    def call(
        self,
        task: PythonTask,
        functions: Sequence[PythonFunction],
        arguments: Sequence[Expression],
        reaches: Expression = TRUE,
        *,
        is_large: bool,
    ) -> Ref:
        """A column that holds the result of a call or a fused run, on columns and constants."""
        query, by_vector = self.query, self.context.dialect.calls_by_vector
        label = "_".join(dict.fromkeys(each.attribute for each in functions[:3]))
        name = self.context.relations.new(f"python_{label}")
        self.context.job.statements.append(Define(name, task))
        is_real = self._in_smaller_batches(name) if by_vector and is_large else None
        guard = reaches if is_real is None else is_real if reaches == TRUE else And((is_real, reaches))
        query.ready(*columns_in(guard, *arguments))
        result = self.context.new_column(label, (functions[0] if isinstance(task, CallSite) else task).result)
        sql = function(name, *map(self._render, (guard, *arguments)))
        # The call of an inlined function is for a rare row, and most vectors have none.
        is_rare = functions[0].inlined_from and reaches != TRUE
        query.define(result, case(self._render(reaches), sql) if is_rare else sql, can_fail=True)
        if is_real:
            is_kept = self.fence(self._render(is_real), BOOL, "is_real")
            query.close()
            query.select.where.append(query.read(is_kept))
        if not all(each.pure for each in functions):
            query.store_call(result, may_put_off=by_vector, is_fenced=is_real is not None or isinstance(task, FusedRun))
        return Ref(result)

    def keep_by_call(self, is_kept: Expression) -> None:
        """Filters by a field of a call's result, for which the engine must make the call in every row."""
        value = self.sql(is_kept)
        value.meta["reads_always"] = True
        column = self.fence(value, BOOL, "keep")
        self.query.close()
        self.query.select.where.append(self.query.read(column))

    def _in_smaller_batches(self, name: str) -> Ref:
        """DuckDB calls with 2,048 rows at a time. Copies that make no call spread them out, if memory is short."""
        is_real = self.context.new_column("is_real", BOOL)
        self.query.after_outputs()
        self.query.define(is_real, function("unnest", function(limiter_name(name), exp.true())), forced=True)
        self.query.close()
        return Ref(is_real)

    def _render(self, flat: Expression) -> exp.Expression:
        dialect = self.context.dialect
        match flat:
            case Ref():
                return _variable(flat.column) if is_item(flat.column) else self.query.read(flat.column)
            case Comprehension():
                return self._comprehension(flat)
            case Literal():
                return literal_sql(flat, dialect.name)
            case Param():
                self.context.job.parameters[flat.name] = None
                return dialect.param(flat)
            case Call():
                group = self.query.group
                ending = partial(self._only_on_failure, group) if group and can_fail(flat) else None
                return call_sql(flat, list(map(self._render, flat.arguments)), dialect.name, self.where, ending)
            case And() | Or():
                connect = exp.and_ if isinstance(flat, And) else exp.or_
                return exp.Paren(this=connect(*map(self._render, flat.arguments), copy=False))
            case If():
                return case(*map(self._render, flat.arguments))
            case Coalesce():
                return function("coalesce", *map(self._render, flat.arguments))
            case PythonCall():
                raise AssertionError(f"{python_calls(flat)} should have become a column")
            case _:
                assert_never(flat)

    def _only_on_failure(self, text: Expression) -> exp.Expression:
        """DuckDB would compute it for every row if two failures had it, unless it is volatile."""
        dialect = self.context.dialect
        return case(dialect.volatile(), self._render(text)) if dialect.name == "duckdb" else self._render(text)

    def _comprehension(self, flat: Comprehension) -> exp.Expression:
        (source, condition, value), dialect = flat.arguments, self.context.dialect
        items, (keep, change) = self._render(source), dialect.list_functions
        for name, body, idle in ((keep, condition, TRUE), (change, value, Ref(flat.item))):
            if body != idle:
                variables = [_variable(flat.item)]
                each = exp.Lambda(this=self._render(body), expressions=variables, colon=dialect.name == "duckdb")
                items = function(name, items, each)
        return items


def _variable(item: Column) -> exp.Expression:
    return identifier(f"(item {-item.id})")


def case(condition: exp.Expression, then: exp.Expression, otherwise: exp.Expression | None = None) -> exp.Expression:
    branches = [exp.If(this=condition, true=then)]
    if isinstance(otherwise, exp.Case) and otherwise.this is None:
        return exp.Case(ifs=branches + otherwise.args["ifs"], default=otherwise.args.get("default"))
    return exp.Case(ifs=branches, default=otherwise)


def is_not_null(value: exp.Expression) -> exp.Expression:
    return exp.Not(this=exp.Is(this=value, expression=exp.Null()))
