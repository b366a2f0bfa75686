"""Windows as SQL."""

from sqlglot import exp

from foldc.model.types import INT, TEXT
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.nodes import Window
from foldc.plan.operations import apply
from foldc.plan.steps import Aggregate, Origin, Take
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.names import function
from foldc.targets.sql.query import Query
from foldc.targets.sql.shuffles import Operands, sort_keys
from foldc.targets.sql.statements import Refuse
from foldc.targets.sql.steps import keep_where, lower_step

_IN_ROW_ORDER = ("previous", "next", "row_number", "running_sum")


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
        message = Literal(f"{scalars.where}: the number of rows to keep is negative", TEXT)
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

    def aggregate(self, step: Aggregate) -> None:
        operands = Operands(self.context, self.query, step)
        self.query.ready(*operands.columns, *self.keys, *(key for key, _ in self.order))
        if step.function == "rank":
            operands.define(lambda raw: self._over(raw, self.written))
        elif step.function in _IN_ROW_ORDER:
            order = self._row_order()
            operands.define(lambda raw: self._over(raw, order, running=step.function == "running_sum"))
        else:
            operands.define(lambda raw: self._over(raw, None))

    def take(self, step: Take) -> None:
        scalars = Scalars(self.context, self.query, step.origin)
        limit = row_limit(scalars, step.count)
        if self.keys:
            keep_where(scalars, apply("<=", [Ref(self._numbered(step.origin)), step.count]))
            return
        order = [(self.position, False)] if self.position else self.order
        top_rows(scalars, order, limit)
        self.query.close()

    def _numbered(self, origin: Origin) -> Column:
        number = self.context.new_column("place", INT)
        self.aggregate(Aggregate(origin, number, "row_number"))
        return number

    def _row_order(self) -> list[tuple[Column, bool]]:
        if self.position is None:
            self.position = self.context.new_column("position", INT)
            self.query.define(self.position, self._over(function("row_number"), self.order))
        is_first_sort = self.query.names[self.position] in self.query.select.outputs
        return self.order if is_first_sort else [(self.position, False)]

    def _over(
        self, raw: exp.Expression, order: list[tuple[Column, bool]] | None, *, running: bool = False
    ) -> exp.Expression:
        keys = sort_keys(self.query, order or [], self.context.dialect.name)
        if order == []:
            # Spark numbers rows only in some order, even when any will do.
            keys = [exp.Ordered(this=exp.cast(exp.Null(), "int"), nulls_first=False)]
        return exp.Window(
            this=raw,
            partition_by=[self.query.read(key) for key in self.keys],
            order=exp.Order(expressions=keys) if keys else None,
            spec=exp.WindowSpec(kind="ROWS", start="UNBOUNDED", start_side="PRECEDING", end="CURRENT ROW")
            if running
            else None,
        )


def top_rows(scalars: Scalars, order: list[tuple[Column, bool]], limit: exp.Expression | None) -> None:
    """Order the open SELECT, and keep only its first rows if there is a limit."""
    query = scalars.query
    if limit and order and query.is_delicate:
        # An engine turns the best rows so far into a condition on the first key.
        first, descending = order[0]
        order = [(scalars.fenced(Ref(first), first.name), descending), *order[1:]]
    query.after_outputs()
    query.select.order = sort_keys(query, order, scalars.context.dialect.name)
    query.select.limit = limit
