"""Checks the steps of maps and windows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from foldc.check.aggregates import AggregateGroup
from foldc.check.expressions import Expressions
from foldc.check.matching import add_values, match_keys, on_miss, table_for
from foldc.check.rows import ERROR_TYPE, Rows
from foldc.check.scope import Scope
from foldc.functions.regex_syntax import parse_regex
from foldc.functions.site import item_of
from foldc.model.types import BOOL, INT, TEXT
from foldc.plan.expressions import Column, Expression, Literal, Ref, SortKey
from foldc.plan.operations import apply, field
from foldc.plan.steps import Compute, Exists, Explode, Filter, Lookup, MapStep, Miss, Origin, Parse, Step, Take
from foldc.syntax import tree

_MISSES: tuple[Miss, ...] = ("drop", "null", "fail")


def define(expressions: Expressions, assignment: tree.Assignment, phase: str) -> tuple[Column, list[Compute]]:
    """The column that `name = value` defines, and the step that computes it unless an aggregate does."""
    state, name, group = expressions.scope.state, assignment.name.text, expressions.group
    known = len(group.aggregates) if group else 0
    value = expressions.settled(assignment.value)
    column = state.column(name, value.type if value else ERROR_TYPE)
    if group and len(group.aggregates) > known and value == Ref(group.aggregates[-1].column):
        group.aggregates[-1] = replace(group.aggregates[-1], column=column)
        return column, []
    return column, [Compute(Origin(phase, assignment.span), column, value)] if value else []


def exploded_fields(origin: Origin, record: Column, records: Expression, columns: Sequence[Column]) -> list[MapStep]:
    """The steps that give a row for each of the records, with a column for each field."""
    fields = zip(columns, dict(record.type.fields), strict=True)
    return [
        Explode(origin, record, records),
        *(Compute(origin, column, field(Ref(record), name)) for column, name in fields),
    ]


class Steps:
    """Checks steps in order. `rows` are the columns after those checked so far."""

    def __init__(
        self, scope: Scope, rows: Rows, phase: str, *, window_order: tuple[SortKey, ...] | None = None
    ) -> None:
        self.scope = scope
        self.phase = phase
        self.rows = rows.copy()
        self.group = (
            None if window_order is None else AggregateGroup(phase, self.rows, is_window=True, order=window_order)
        )
        self.expressions = Expressions(scope, self.rows, self.group)
        self.steps: list[Step] = []

    def check(self, written: Sequence[tree.Step]) -> None:
        for step in written:
            self.scope.state.charge(step.span, parts=1)
            if self.group and not isinstance(step, tree.Set | tree.Filter | tree.Take):
                hint = "put this step in a `map` before or after it"
                self.scope.state.error(step.span, "the steps of a window are `set`, `filter` and `take`", hint)
            before = self.rows.columns if isinstance(step, tree.Select | tree.Drop) else ()
            self._step(step, Origin(self.phase, step.span))
            self.rows.left_out = [column for column in before if not self.rows.get(column.name)]

    def _emit(self, *steps: Step) -> None:
        if self.group:
            self.steps += self.group.aggregates
            self.group.aggregates.clear()
        self.steps += steps

    def _step(self, step: tree.Step, origin: Origin) -> None:
        scope, rows = self.scope, self.rows
        match step:
            case tree.Filter():
                if condition := self.expressions.of_type(step.condition, BOOL, "the condition of a filter"):
                    self._emit(Filter(origin, condition))
            case tree.Exists():
                match = match_keys(scope, rows, step.dataset, step.matches)
                self._emit(Exists(origin, table_for(scope, match, (), step.span), match.mine, step.negated))
            case tree.Set():
                for assignment in step.assignments:
                    self._set(assignment)
            case tree.Select():
                chosen = self._distinct(step.names)
                rows.complete = not rows.complete or all(rows.get(column.name) for column in chosen)
                rows.reset(chosen)
            case tree.Drop():
                for column in self._distinct(step.names):
                    if rows.get(column.name):
                        rows.remove(column)
            case tree.Rename():
                for pair in step.pairs:
                    self._rename(pair)
            case tree.Lookup():
                match = match_keys(scope, rows, step.dataset, step.matches)
                table, added = table_for(scope, match, match.values, step.span), add_values(scope, rows, match)
                self._emit(Lookup(origin, table, match.mine, added, on_miss(scope, step.miss, _MISSES)))
            case tree.Parse():
                self._parse(step, origin)
            case tree.Explode():
                self._explode(step, origin)
            case tree.Take():
                if not self.group:
                    hint = "rows have an order only there: `window order by COLUMN { take 10 }`"
                    scope.state.error(step.span, "`take` works only in a window", hint)
                elif count := self.expressions.row_count(step.rows, "take"):
                    self._emit(Take(origin, count))
            case _:
                assert_never(step)

    def _set(self, assignment: tree.Assignment) -> None:
        column, steps = define(self.expressions, assignment, self.phase)
        self._emit(*steps)
        if replaced := self.rows.get(column.name):
            self.scope.state.host.on_definition(column, assignment.name.span)
            self.scope.state.host.on_namesakes(column, replaced)
            self.rows.put(column)
        else:
            self.scope.add(self.rows, column, assignment.name.span)

    def _distinct(self, names: Sequence[tree.Name]) -> list[Column]:
        self.scope.state.charge(names[0].span, parts=len(names))
        return self.scope.columns(self.rows, names)

    def _rename(self, pair: tree.Pair) -> None:
        scope, rows, new = self.scope, self.rows, pair.left.text
        scope.state.charge(pair.span, parts=1)
        if rows.get(new) and not rows.get(pair.right.text) and rows.complete:
            hint = f"the new name goes first: `rename {pair.right.text} = {new}`"
            fix = scope.state.swapped(pair.left.span, pair.right.span)
            scope.state.error(pair.right.span, f"no column `{pair.right.text}`", hint, fix)
            rows.complete = False
            return
        old = scope.column(rows, pair.right)
        renamed = Column(old.id, new, old.type)
        scope.state.host.on_definition(renamed, pair.left.span)
        if not rows.get(old.name):
            rows.put(renamed)
        elif new.lower() == old.name.lower() or scope.is_free(rows, new, pair.left.span):
            rows.reset([renamed if column is old else column for column in rows.columns])
        else:
            rows.complete = False

    def _parse(self, step: tree.Parse, origin: Origin) -> None:
        scope, span = self.scope, step.pattern.span
        text = self.expressions.of_type(step.text, TEXT, "what `parse` reads")
        pattern = self.expressions.of_type(step.pattern, TEXT, "a pattern")
        miss = on_miss(scope, step.miss, _MISSES)
        try:
            if not (isinstance(pattern, Literal) and pattern.value is not None):
                raise ValueError("a pattern must be written out, as in r'(?P<name>...)'")
            names = parse_regex(pattern.value).names
        except ValueError as error:
            if pattern:
                scope.state.error(span, str(error))
            self.rows.complete = False
            return
        scope.state.charge(span, parts=len(names) + len(pattern.value) // 20)
        groups = tuple((scope.add(self.rows, scope.state.column(name, TEXT), span), number) for name, number in names)
        if text:
            self._emit(Parse(origin, text, pattern.value, groups, miss))

    def _explode(self, step: tree.Explode, origin: Origin) -> None:
        scope, state = self.scope, self.scope.state
        items = self.expressions.list_for(step.item.value, "explode")
        item_type = item_of(items.type) if items else ERROR_TYPE
        names = [(step.position, INT)] if step.position else []
        columns = [
            scope.add(self.rows, state.column(name.text, type), name.span)
            for name, type in (*names, (step.item.name, item_type))
        ]
        keeps_empty = on_miss(scope, step.miss, ("null", "drop")) == "null"
        if not items:
            return
        items = apply("numbered", [items]) if step.position else items
        items = apply("or null", [items]) if keeps_empty else items
        if step.position:
            self._emit(*exploded_fields(origin, state.column("numbered", item_of(items.type)), items, columns))
        else:
            self._emit(Explode(origin, columns[0], items))
