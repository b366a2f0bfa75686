"""A join of a query with a relation, which lookups and every kind of join are built on."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from foldc.plan.expressions import Call, Column, Expression, Ref
from foldc.plan.steps import Origin
from foldc.targets.sql.expressions import Context
from foldc.targets.sql.names import column, function, table
from foldc.targets.sql.query import Query, Relation
from foldc.targets.sql.values import call_sql, operand

_KINDS = {
    "drop": {}, "null": {"side": "LEFT"}, "both": {"side": "FULL"}, "semi": {"kind": "SEMI"}, "anti": {"kind": "ANTI"},
}  # fmt: skip


class OpenJoin:
    """Starts a SELECT of `left` that joins `rows`. It stays open for columns to be added, until `left` closes it."""

    def __init__(self, context: Context, left: Query, rows: Relation, origin: Origin) -> None:
        self._dialect, self._left, self._rows = context.dialect.name, left, rows
        left.attach(rows)
        left.work_for(origin)
        # Both sides may be one relation.
        self._alias = context.relations.new("other") if rows.name == left.select.source else None

    def theirs(self, each: Column) -> exp.Expression:
        return column(self._rows.names[each], self._alias or self._rows.name)

    def on(
        self, ours: Sequence[Column], theirs: Sequence[Column], miss: str, tests: Sequence[Expression] = ()
    ) -> exp.Join:
        """Matches rows whose keys are equal, and that pass `tests`, which compare columns."""
        pairs = zip(ours, theirs, strict=True)
        parts = [
            exp.EQ(this=self._left.read(key, qualified=True), expression=self.theirs(other)) for key, other in pairs
        ]
        condition = exp.and_(*parts, *map(self._sql, tests), copy=False) if parts or tests else exp.true()
        join = self._left.select.join = exp.Join(this=table(self._rows.name, self._alias), on=condition, **_KINDS[miss])
        return join

    def _sql(self, part: Expression) -> exp.Expression:
        if isinstance(part, Call):
            return operand(call_sql(part, list(map(self._sql, part.arguments)), self._dialect, ""))
        assert isinstance(part, Ref)
        is_ours = part.column in self._left.names
        return self._left.read(part.column, qualified=True) if is_ours else self.theirs(part.column)

    def add(self, added: Iterable[tuple[Column, Column]]) -> None:
        for ours, source in added:
            self._left.define(ours, self.theirs(source))

    def fill_keys(self, ours: Sequence[Expression], theirs: Sequence[Column]) -> None:
        """In a full outer join, a row with no left side takes its keys from the right."""
        pairs = zip(ours, theirs, strict=True)
        for key, other in {key.column: other for key, other in pairs if isinstance(key, Ref)}.items():
            self._left.define(key, function("coalesce", self._left.read(key, qualified=True), self.theirs(other)))
