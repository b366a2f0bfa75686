"""Windows as SQL."""

from dataclasses import replace

from sqlglot import exp

from foldc.functions.catalog import AGGREGATORS
from foldc.functions.site import Site
from foldc.model.types import INT, TEXT
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.frames import RUNNING, TimeFrame
from foldc.plan.nodes import Window
from foldc.plan.operations import apply
from foldc.plan.orders import as_written
from foldc.plan.steps import Aggregate, Origin, Take
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.names import function
from foldc.targets.sql.query import Query
from foldc.targets.sql.shuffles import Operands, sort_keys
from foldc.targets.sql.statements import Refuse
from foldc.targets.sql.steps import keep_where, lower_step
from foldc.targets.sql.templates import Filler

# In microseconds. No two timestamps are further apart.
_ALL_TIME = 4 * 10**17


def lower_window(context: Context, query: Query, node: Window) -> None:
    window = _Window(context, query, node)
    for step in node.steps:
        if isinstance(step, Aggregate):
            window.aggregate(step)
        elif isinstance(step, Take):
            window.take(step)
        else:
            lower_step(context, query, step)


def row_limit(scalars: Scalars, count: Expression) -> exp.Expression:
    """The number of rows to keep. A param that is negative fails the run."""
    if not isinstance(count, Literal):
        message = Literal(f"{scalars.where}: a number of rows is negative", TEXT)
        is_negative = scalars.sql(apply("<", [count, Literal(0, INT)]))
        scalars.context.job.statements.append(Refuse(exp.select(scalars.sql(message)).where(is_negative)))
    return scalars.sql(count)


class _Window:
    def __init__(self, context: Context, query: Query, node: Window) -> None:
        self.context = context
        self.query = query
        self.keys = node.keys
        scalars = Scalars(context, query, node.origin)
        self.written = [(scalars.column(key.value, "sort_key"), key.descending) for key in node.order]
        self.order = [*self.written, *((tie, False) for tie in node.ties)]
        # The row numbers of the first sort. Later sorts use them, so that equal rows keep their places too.
        self.position: Column | None = None
        # For frames of time: the first sort key as written, and as a number.
        self.time = self.written[as_written(node.order)[0].nulls_first][0] if node.order else None
        self.ticks: Column | None = None

    def aggregate(self, step: Aggregate) -> None:
        if isinstance(step.frame, TimeFrame):
            self._over_time(step, step.frame.microseconds)
            return
        operands = Operands(self.context, self.query, step)
        self.query.ready(*operands.columns, *self.keys, *(key for key, _ in self.order))
        frame = RUNNING if step.function == "fill_forward" else step.frame
        order: list[tuple[Column, bool]] | None = None
        if step.compares_rows:
            order = self.written
        elif frame or AGGREGATORS[step.function].needs_window:
            order = self._row_order()
        if frame and frame.after is None and self.context.dialect.name == "spark":
            # Spark would aggregate all the later rows again for each row, so it gets them in reverse.
            number = self._numbered(step.origin, "rank" if frame.with_ties else "row_number")
            self.query.ready(number)
            order, frame = [(number, True)], replace(frame, before=None, after=frame.before)
        spec = _frame_sql("RANGE" if frame.with_ties else "ROWS", frame.before, frame.after) if frame else None
        operands.define(lambda raw: self._over(raw, order, spec))

    def _over_time(self, step: Aggregate, span: int) -> None:
        query, dialect, time = self.query, self.context.dialect.name, self.time
        assert time
        if self.ticks is None:
            query.ready(time)
            self.ticks = self.context.new_column("microseconds", INT)
            template = Site((), {}, dialect=dialect).microseconds("$0")
            query.define(self.ticks, Filler(dialect, [query.read(time)]).fill(template))
        # A row with no time is in no frame, but SQL would give it all the rows that have none.
        value = Ref(Scalars(self.context, query, step.origin).column(step.argument or Ref(time), step.column.name))
        timed = apply("if", [apply("is null", [Ref(time)]), Literal(None, value.type), value])
        operands, order = Operands(self.context, query, replace(step, argument=timed)), [(self.ticks, False)]
        query.ready(*operands.columns, *self.keys, self.ticks)
        operands.define(lambda raw: self._over(raw, order, _frame_sql("RANGE", min(span, _ALL_TIME) - 1, 0)))

    def take(self, step: Take) -> None:
        scalars = Scalars(self.context, self.query, step.origin)
        limit = row_limit(scalars, step.count)
        if self.keys:
            keep_where(scalars, apply("<=", [Ref(self._numbered(step.origin)), step.count]))
            return
        order = [(self.position, False)] if self.position else self.order
        top_rows(scalars, order, limit)
        self.query.close()

    def _numbered(self, origin: Origin, function: str = "row_number") -> Column:
        number = self.context.new_column("position", INT)
        self.aggregate(Aggregate(origin, number, function))
        return number

    def _row_order(self) -> list[tuple[Column, bool]]:
        if self.position is None:
            self.position = self.context.new_column("position", INT)
            self.query.define(self.position, self._over(function("row_number"), self.order))
        is_first_sort = self.query.names[self.position] in self.query.select.outputs
        return self.order if is_first_sort else [(self.position, False)]

    def _over(
        self, raw: exp.Expression, order: list[tuple[Column, bool]] | None, frame: exp.WindowSpec | None = None
    ) -> exp.Expression:
        keys = sort_keys(self.query, order or [], self.context.dialect.name)
        if order == []:
            # Spark numbers rows only in some order, even when any will do.
            keys = [exp.Ordered(this=exp.cast(exp.Null(), "int"), nulls_first=False)]
        return exp.Window(
            this=raw,
            partition_by=[self.query.read(key) for key in self.keys],
            order=exp.Order(expressions=keys) if keys else None,
            spec=frame and frame.copy(),
        )


def _frame_sql(unit: str, before: int | None, after: int | None) -> exp.WindowSpec:
    def bound(size: int | None, side: str) -> str:
        return "CURRENT ROW" if size == 0 else f"{'UNBOUNDED' if size is None else size} {side}"

    return exp.WindowSpec(kind=unit, start=bound(before, "PRECEDING"), end=bound(after, "FOLLOWING"))


def top_rows(scalars: Scalars, order: list[tuple[Column, bool]], limit: exp.Expression | None) -> None:
    """Order the open SELECT, and keep only its first rows if there is a limit."""
    query = scalars.query
    if limit and order:
        # An engine turns the best rows so far into a condition on the first key.
        first, descending = order[0]
        order = [(scalars.fenced(Ref(first), first.name), descending), *order[1:]]
    query.after_outputs()
    query.select.order = sort_keys(query, order, scalars.context.dialect.name)
    query.select.limit = limit
