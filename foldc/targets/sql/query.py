"""A query under construction: a chain of SELECTs, each of which becomes a CTE.

Steps add to the last SELECT for as long as SQL's order of evaluation allows. Which columns each
SELECT carries is decided only at the end, from what the later ones read.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from foldc.plan.expressions import Column, Expression
from foldc.plan.nodes import Node
from foldc.plan.steps import Origin
from foldc.planner.names import Names
from foldc.planner.physical import Materialize
from foldc.targets.sql.names import aliased, column, identifier, table
from foldc.targets.sql.statements import Choice, CreateScan, CreateTable, Dialect, FitsInMemory, HashPartitions, SqlJob

# Engines plan a long chain in more than linear time, so its rows are materialized now and then.
_LONGEST_CHAIN = 60
# An engine that pushes a filter down through this many computed columns could double its size at each.
_DEEPEST_OPEN_COLUMN = 8
# More than a `median` or `quantile` holds for a row, even if each row has a key of its own.
_MOST_BYTES_FOR_A_ROW = 400
_CHOOSING = ("coalesce", "getvariable", "struct_extract", "list_extract")


@dataclass(frozen=True)
class Relation:
    """Rows that a query can select from."""

    name: str
    names: dict[Column, str]
    # The CTEs that define it, unless it is a table or view.
    ctes: tuple[exp.CTE, ...] = ()
    depth: int = 0
    # As in a `Query`.
    is_delicate: bool = False
    nesting: Mapping[str, int] = field(default_factory=dict)


@dataclass
class Select:
    source: str
    ctes: list[exp.CTE] = field(default_factory=list)
    # The names that it reads from its source, besides those that it only carries.
    reads: dict[str, None] = field(default_factory=dict)
    outputs: dict[str, exp.Expression] = field(default_factory=dict)
    # Outputs that stay even if nothing reads them.
    forced: list[str] = field(default_factory=list)
    join: exp.Join | None = None
    hint: exp.Hint | None = None
    where: list[exp.Expression] = field(default_factory=list)
    group: list[exp.Expression] | None = None
    order: list[exp.Ordered] = field(default_factory=list)
    limit: exp.Expression | None = None
    # Set when it is closed.
    name: str = ""
    materialized: Materialize | None = None
    partitions: HashPartitions | None = None

    def build(self, wanted: Sequence[tuple[str, str]]) -> exp.Select:
        """`wanted` pairs each column's name here with its name in the result."""
        qualifier = self.source if self.join else None
        values = [
            aliased(self.outputs[name].copy() if name in self.outputs else column(name, qualifier), alias)
            for name, alias in wanted
        ]
        # SQL has no rows without columns.
        filler = exp.true() if self.group is None else exp.Count(this=exp.Star())
        return exp.Select(
            expressions=values or [aliased(filler, "no_columns")],
            hint=self.hint,
            from_=exp.From(this=table(self.source)),
            joins=[self.join] if self.join else None,
            where=exp.Where(this=exp.and_(*self.where, copy=False)) if self.where else None,
            group=exp.Group(expressions=self.group) if self.group else None,
            order=exp.Order(expressions=self.order) if self.order else None,
            limit=exp.Limit(expression=self.limit) if self.limit else None,
        )


class Query:
    def __init__(self, relation: Relation, relations: Names, job: SqlJob, dialect: Dialect) -> None:
        self.job = job
        self.names = dict(relation.names)
        # For a text column, another that groups the same way, and turns back into it by a cast.
        self.codes: dict[Column, Column] = {}
        self.select = Select(relation.name, list(relation.ctes))
        # Names the next CTE.
        self.label = relation.name
        # The line that is being lowered.
        self.origin: Origin | None = None
        # While a reduce's results are lowered, the text that names a row's group in the message of a failure.
        self.group: Expression | None = None
        # Whether it holds an `else fail` check.
        self.is_delicate = relation.is_delicate
        # By name: through how many computed columns each is defined. One that can fail counts as too many.
        self.nesting = Counter(relation.nesting)
        self.depth = relation.depth
        # Whether its rows come from the scanner, into which an engine can move no condition.
        self.is_scanned = any(isinstance(each, CreateScan) and each.name == relation.name for each in job.statements)
        # The names of columns that are computed from a text or a list, which takes far longer than arithmetic.
        self.computed_from_texts: set[str] = set()
        self._joined_nesting: Mapping[str, int] = {}
        self._relations = relations
        self._mark = dialect.mark
        self._column_names = Names(relation.names.values())
        self._closed: list[Select] = []
        # The SELECT that was last stored only to make every call happen, and the name of the call's result.
        self._stored_call: tuple[Select, str] | None = None
        self._fences_after_call = False

    def needs_fence(self, *columns: Column) -> bool:
        """Whether an engine that moved a condition on the columns into these SELECTs could do harm.

        It could evaluate something that can fail ahead of its guard, or skip an `else fail` check.
        """
        return self.is_delicate or any(self.nesting[self.names[each]] > _DEEPEST_OPEN_COLUMN for each in columns)

    def ready(self, *columns: Column) -> None:
        """Make sure that the open SELECT can read the columns."""
        if any(self.names[each] in self.select.outputs for each in columns):
            self.close()

    def read(self, each: Column, *, qualified: bool = False) -> exp.Column:
        self.select.reads[self.names[each]] = None
        read = column(self.names[each], self.select.source if qualified else None)
        if self._mark and self.origin:
            self._mark(read, self.job.node, self.origin)
        return read

    def work_for(self, origin: Origin) -> None:
        self.origin, self.label = origin, origin.phase

    def define(self, each: Column, value: exp.Expression, *, forced: bool = False, can_fail: bool = False) -> None:
        self.names[each] = name = self._column_names.new(each.name)
        inner = max(map(self._nesting_of, value.find_all(exp.Column)), default=0)
        self.nesting[name] = inner + (_DEEPEST_OPEN_COLUMN + 1 if can_fail else not isinstance(value, exp.Column))
        self.select.outputs[name] = value
        if forced:
            self.select.forced.append(name)

    def _nesting_of(self, read: exp.Column) -> int:
        is_joined = read.table not in ("", self.select.source)
        return self._joined_nesting.get(read.name, 0) if is_joined else self.nesting[read.name]

    def after_outputs(self) -> None:
        """Start a new SELECT if this one computes anything, since WHERE and GROUP BY would come before that."""
        if self.select.outputs:
            self.close()

    def attach(self, other: Relation) -> None:
        """Start a SELECT that will join another relation."""
        if self.select.outputs or self.select.where:
            self.close()
        self.select.ctes += other.ctes
        self.depth += other.depth
        self.is_delicate |= other.is_delicate
        self._joined_nesting = other.nesting

    def close(self, *, materialize: str = "") -> None:
        """`materialize` is a reason to keep the SELECT's rows in a table."""
        self.depth += 1
        self.select.name = self._relations.new(self.label)
        # A table would lose the order of sorted rows.
        if materialize or (self.depth >= _LONGEST_CHAIN and not self.select.order):
            self.select.materialized = self.job.temporary(materialize or "to cut a long chain of steps")
            self.depth, self.is_delicate, self.nesting = 0, False, Counter()
        self._closed.append(self.select)
        self.select = Select(self.select.name)

    def store_call(self, result: Column, *, may_put_off: bool, is_fenced: bool) -> None:
        """Only storing makes an engine call a function once for every row, whatever comes later."""
        self.select.forced.append(self.names[result])
        self._stored_call = (self.select, self.names[result]) if may_put_off else None
        self.close(materialize=f"so that `{result.name}` is called once for each row")
        # Large results and fused runs are worth the fences that let the store be put off past filters too.
        self.is_delicate = self._fences_after_call = may_put_off and is_fenced

    def put_off_store(self, used: Iterable[str]) -> bool:
        """Take back the store after a call, if the open SELECT will use its result in every row. The caller must
        then compute that SELECT in full, and at once."""
        if not self._stored_call:
            return False
        (stored, name), self._stored_call = self._stored_call, None
        later = self._closed[next(index for index, each in enumerate(self._closed) if each is stored) + 1 :]
        needing = {name}
        for select in (*later, self.select):
            only_projects = select is self.select or not (
                select.materialized or select.forced or select.group is not None
            )
            if (select.where and not self._fences_after_call) or select.join or select.limit or not only_projects:
                return False
            used = {*used, *(read.name for test in select.where for read in test.find_all(exp.Column))}
            if select.group is None:
                needing |= {output for output, value in select.outputs.items() if _always_reads(value, needing)}
        if not needing.isdisjoint(used):
            stored.materialized = None
        return not stored.materialized

    def as_relation(self, columns: Sequence[Column]) -> Relation:
        """End the query, for another to build on."""
        if self.select.outputs or self.select.where:
            self.close()
        names = {each: self.names[each] for each in columns}
        ctes = (*self._ctes(dict.fromkeys(names.values())), *self.select.ctes)
        return Relation(self.select.source, names, ctes, self.depth, self.is_delicate, self.nesting)

    def finish(self, columns: Sequence[Column], aliases: Sequence[str]) -> exp.Select:
        """End the query, as a statement's."""
        last = self.select
        is_idle = not (last.outputs or last.where or last.order or last.limit or last.ctes)
        if is_idle and self._closed and not self._closed[-1].materialized and not self._closed[-1].forced:
            last = self._closed.pop()
        wanted = [self.names[each] for each in columns]
        ctes = self._ctes(_needed_by(last, wanted))
        select = last.build(list(zip(wanted, aliases, strict=True)))
        return with_ctes([*ctes, *last.ctes], self._marked(select, self.job.node))

    def _marked(self, select: exp.Select, node: Node) -> exp.Select:
        """Notes whose rows a statement gives."""
        if self._mark:
            self._mark(select, node, node.origin)
        return select

    def finish_as(self, name: str, columns: Sequence[Column]) -> tuple[exp.Select, Relation]:
        """End the query, and describe its rows once they are kept under a name."""
        plain = Names()
        names = {each: plain.new(each.name) for each in columns}
        rows = Relation(name, names, (), self.depth, self.is_delicate, self.nesting_as(names.items()))
        return self.finish(list(names), list(names.values())), rows

    def nesting_as(self, columns_and_names: Iterable[tuple[Column, str]]) -> Counter[str]:
        """The nesting of columns, under the names that a result gives them."""
        return Counter({name: self.nesting[self.names[each]] for each, name in columns_and_names})

    def _ctes(self, wanted: dict[str, None]) -> list[exp.CTE]:
        built = []
        for select in reversed(self._closed):
            names = [*wanted, *(name for name in select.forced if name not in wanted)]
            built.append(select.build([(name, name) for name in names]))
            wanted = _needed_by(select, names)
        ctes: list[exp.CTE] = []
        for select, body in zip(self._closed, reversed(built), strict=True):
            ctes += select.ctes
            if select.materialized:
                query = with_ctes(ctes, self._marked(body, select.materialized.node))
                self._store(CreateTable(select.name, query, select.materialized, select.partitions))
                ctes = []
            else:
                ctes.append(cte(select.name, body))
        return ctes

    def _store(self, groups: CreateTable) -> None:
        """The rows of hash partitions are materialized only if their input may not fit in memory."""
        statements, partitions = self.job.statements, groups.partitions
        if not (partitions and partitions.bounded_by):
            statements.append(groups)
            return
        rows = statements.pop()
        assert isinstance(rows, CreateTable) and isinstance(groups.query, exp.Select)
        direct = CreateTable(
            groups.name, with_ctes([cte(rows.name, rows.query.copy())], groups.query.copy()), groups.cause
        )
        fits = FitsInMemory(partitions.bounded_by, _MOST_BYTES_FOR_A_ROW * partitions.aggregates)
        statements.append(Choice(fits, [direct], [rows, groups]))


def _always_reads(value: exp.Expression, names: set[str]) -> bool:
    """False wherever an engine could find that it has no need of the columns."""
    if value.meta.get("is_fence"):
        value = value.args["ifs"][0].args["true"]
    may_choose = value.find(exp.Case, exp.Connector, exp.Null, exp.In, exp.Between, exp.Window, exp.Lambda)
    has_constants = any(call.name in _CHOOSING for call in value.find_all(exp.Anonymous))
    is_sure = value.meta.get("reads_always") or not (may_choose or has_constants)
    return bool(is_sure) and any(read.name in names for read in value.find_all(exp.Column))


def _needed_by(select: Select, wanted: Sequence[str]) -> dict[str, None]:
    return {name: None for name in wanted if name not in select.outputs} | select.reads


def cte(name: str, body: exp.Expression) -> exp.CTE:
    return exp.CTE(this=body, alias=exp.TableAlias(this=identifier(name)))


def with_ctes(ctes: list[exp.CTE], select: exp.Select) -> exp.Select:
    if ctes:
        select.set("with_", exp.With(expressions=ctes))
    return select
