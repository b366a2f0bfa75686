"""Lowers `assert` and `warn`: the rows pass through, and a side branch counts those that fail each check.

Since that branch takes the same rows, no pass can move a filter above it, and since it ends in a sink, none prunes it.
"""

from collections.abc import Iterable, Sequence

from foldc.check.expressions import Expressions
from foldc.check.joins import check_exists_where
from foldc.check.matching import match_keys, table_for
from foldc.check.rows import ERROR_TYPE, Rows
from foldc.check.scope import Scope
from foldc.check.templates import identifier
from foldc.model.declarations import written_name
from foldc.model.specs import Assertion, Check, Output
from foldc.model.types import BOOL, INT, TEXT
from foldc.plan.expressions import Column, Expression, Literal, Ref, columns_in, python_calls
from foldc.plan.nodes import Map, Reduce, Sink, Union
from foldc.plan.operations import apply, is_present, is_untrue, shown_row
from foldc.plan.steps import Aggregate, Compute, Exists, Explode, Filter, MapStep, Origin
from foldc.runtime.io.formats.csv import Print
from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.tokens import tokenize

# Besides those that a check reads.
_MAX_COLUMNS_SHOWN = 12
# Failed rows are hashed into this many buckets, and the first and last of each are kept as examples.
_SAMPLE_BUCKETS = 32


def check_assertion(scope: Scope, rows: Rows, phase: tree.Assertion) -> Rows:
    state = scope.state
    origin = state.origin(phase.name, phase.word, phase.span)
    state.charge(phase.span, parts=len(phase.checks))
    if not phase.checks:
        state.error(phase.span, f"this `{phase.word}` has no checks", "write a condition, `unique` or `exists`")
    branches = _Branches(scope, rows, origin)
    conditions: dict[int, Expression] = {}
    for index, check in enumerate(phase.checks):
        if isinstance(check, tree.Unique):
            branches.repeated_keys(index, check)
        elif isinstance(check, tree.Exists):
            branches.unmatched_rows(index, check)
        elif condition := Expressions(scope, rows).of_type(check, BOOL, "a check"):
            conditions[index] = condition
    if conditions:
        branches.untrue_rows(conditions)
    state.asserted = rows.node
    if branches.ends and not state.is_dry_run:
        checks = tuple(
            Check(_as_written(scope, each.span), each.span.line, "key" if isinstance(each, tree.Unique) else "row")
            for each in phase.checks
        )
        state.assertions.append(branches.finish(Assertion(phase.word, origin.phase, _file_name(phase.span), checks)))
        state.named[origin.phase] = rows.node
    return rows


def assert_merge_keys(scope: Scope, rows: Rows, merge: tree.Merge, keys: Sequence[Column]) -> None:
    """Adds what `assert { unique KEYS; KEY is not null }` would."""
    if any(key.type == ERROR_TYPE for key in keys):
        return
    listed, line = ", ".join(written_name(key.name) for key in keys), merge.span.line
    origin = Origin(scope.state.phase_names.claim(f"merge on {listed}"), merge.span)
    branches = _Branches(scope, rows, origin)
    branches.repeated_keys(0, tree.Unique(merge.span, merge.keys))
    branches.untrue_rows({index: is_present(Ref(key)) for index, key in enumerate(keys, 1)})
    present = (Check(f"{written_name(key.name)} is not null", line) for key in keys)
    checks = (Check(f"unique {listed}", line, "key"), *present)
    scope.state.assertions.append(branches.finish(Assertion("assert", origin.phase, _file_name(merge.span), checks)))


def _file_name(span: Span) -> str:
    return span.file.rpartition("/")[2]


def _as_written(scope: Scope, span: Span) -> str:
    """The source text of a check, on one line and without comments."""
    text = scope.state.text_of(span)
    ends = {comment.span.line: comment.span.column - 1 for comment in tokenize(text, "")[1]}
    lines = text.split("\n")
    return " ".join(filter(None, (line[: ends.get(number)].strip() for number, line in enumerate(lines, 1))))


class _Branches:
    """Builds the side branches. Each gives a row for each failure: the index of the check, and the row as text."""

    def __init__(self, scope: Scope, rows: Rows, origin: Origin) -> None:
        self._scope, self._state, self._rows, self._origin = scope, scope.state, rows, origin
        self.ends: list[Rows] = []

    def _part(self, role: str, span: Span) -> Origin:
        return self._state.part_of(Origin(self._origin.phase, span), role)

    def _shown(self, read: Iterable[Column]) -> list[Column]:
        wanted = {*read, *self._rows.columns[:_MAX_COLUMNS_SHOWN]}
        return [column for column in self._rows.columns if column in wanted]

    def _end(
        self, node: int, origin: Origin, steps: Sequence[MapStep], index: int | Column, shown: Sequence[Column]
    ) -> None:
        state, row = self._state, self._state.column("row", TEXT)
        check = index if isinstance(index, Column) else state.column("check", INT)
        if isinstance(index, int):
            steps = [*steps, Compute(origin, check, Literal(index, INT))]
        steps = (*steps, Compute(origin, row, shown_row([column for column in shown if column.type != ERROR_TYPE])))
        self.ends.append(state.add(Map, origin, (node,), Rows(0, [check, row]), steps=steps, phases=(origin.phase,)))

    def untrue_rows(self, conditions: dict[int, Expression]) -> None:
        origin, shown = self._part("failures", self._origin.span), self._shown(columns_in(*conditions.values()))
        steps: list[MapStep] = []
        failures: dict[int, Expression] = {}
        for index, condition in conditions.items():
            if python_calls(condition):  # The steps below read it twice.
                steps.append(Compute(origin, holds := self._state.column("holds", BOOL), condition))
                condition = Ref(holds)
            failures[index] = is_untrue(condition)
        steps.append(Filter(origin, apply("or", list(failures.values()))))
        if len(failures) == 1:
            self._end(self._rows.node, origin, steps, next(iter(failures)), shown)
            return
        check = self._state.column("check", INT)
        indexes = [apply("if", [fails, Literal(index, INT), Literal(None, INT)]) for index, fails in failures.items()]
        steps.append(Explode(origin, check, apply("list", indexes)))
        steps.append(Filter(origin, is_present(Ref(check))))
        self._end(self._rows.node, origin, steps, check, shown)

    def unmatched_rows(self, index: int, check: tree.Exists) -> None:
        origin, rows = self._part("failures", check.span), self._rows
        shown = self._shown(column for pair in check.matches if (column := rows.get(pair.left.text)))
        if check.condition:
            failing = check._replace(negated=not check.negated)
            found = check_exists_where(self._scope, rows, failing, self._part("exists", check.span))
            self._end(found.node, origin, (), index, shown)
            return
        match = match_keys(self._scope, rows, check.dataset, check.matches)
        step = Exists(origin, table_for(self._scope, match, (), check.span), match.mine, not check.negated)
        self._end(rows.node, origin, [step], index, shown)

    def repeated_keys(self, index: int, check: tree.Unique) -> None:
        state, origin = self._state, self._part("unique", check.span)
        columns = self._scope.columns(self._rows, check.names)
        times = state.column("count()", INT)
        keys = tuple(Compute(origin, column, Ref(column)) for column in columns)
        aggregates = (Aggregate(origin, times, "count"),)
        groups = state.add(
            Reduce, origin, (self._rows.node,), Rows(0, [*columns, times]), keys=keys, aggregates=aggregates
        )
        origin = self._part("failures", check.span)
        is_repeated = Filter(origin, apply(">", [Ref(times), Literal(1, INT)]))
        self._end(groups.node, origin, [is_repeated], index, groups.columns)

    def finish(self, assertion: Assertion) -> int:
        """Count the failures of all branches. Returns the sink."""
        state, span, (failures, *others) = self._state, self._origin.span, self.ends
        for other in others:
            both = Rows(0, [state.column(column.name, column.type) for column in failures.columns])
            sides = zip(both.columns, failures.columns, other.columns, strict=True)
            merged = tuple((column, (Ref(ours), Ref(theirs))) for column, ours, theirs in sides)
            failures = state.add(Union, self._part("union", span), (failures.node, other.node), both, merged=merged)
        origin, (check, row) = self._part("count", span), failures.columns
        bucket = Compute(origin, state.column("lot", INT), apply("bucket", [Ref(row), Literal(_SAMPLE_BUCKETS, INT)]))
        aggregates = (
            Aggregate(origin, state.column("failed", INT), "count"),
            Aggregate(origin, state.column("first", TEXT), "min", Ref(row)),
            Aggregate(origin, state.column("last", TEXT), "max", Ref(row)),
        )
        findings = Rows(0, [check, *(each.column for each in aggregates)])
        keys = (Compute(origin, check, Ref(check)), bucket)
        findings = state.add(Reduce, origin, (failures.node,), findings, keys=keys, aggregates=aggregates)
        name = state.output_names.claim(identifier(f"findings of {assertion.phase.partition('@')[0]}"))
        columns = tuple((column.name, column.type) for column in findings.columns)
        spec = Output(name, Print(), "", columns, assertion=assertion)
        return state.add(Sink, self._origin, (findings.node,), findings, spec=spec).node
