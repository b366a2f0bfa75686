"""What a lint rule is, and what it may look at."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from inspect import cleandoc
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from foldc.check import Checked
from foldc.check.scope import StageParam
from foldc.check.state import WrittenCall
from foldc.plan.nodes import Plan
from foldc.source import Diagnostic, Span
from foldc.syntax import tree
from foldc.tools.lint.values import Definitions

if TYPE_CHECKING:
    from foldc.passes import Folded
    from foldc.planner.physical import PhysicalPlan
    from foldc.planner.planning import Target

T = TypeVar("T")


def parts_of(*roots: Any) -> Iterator[Any]:
    """Every node of a syntax tree, parents first."""
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        yield node
        pending.extend(part for part in reversed(node) if isinstance(part, tuple))


def encloses(outer: Span, inner: Span) -> bool:
    starts_inside = outer.file == inner.file and (outer.line, outer.column) <= (inner.line, inner.column)
    return starts_inside and (inner.end_line, inner.end_column) <= (outer.end_line, outer.end_column)


def seen_from(finding: Span, other: Span) -> str:
    """Where something else is, for a finding's message."""
    return f"on line {other.line}" if other.file == finding.file else f"at {other}"


def is_spelled_out(written: tree.Expression) -> bool:
    """Whether it names no column, param or argument, and so has one value wherever it is used."""
    parts = list(parts_of(written))
    functions = {part.function for part in parts if isinstance(part, tree.Call)}
    return all(part in functions for part in parts if isinstance(part, tree.Name))


def in_every_use(uses: Iterable[tuple[Hashable, Iterable[Diagnostic]]]) -> Iterator[Diagnostic]:
    """The findings that all uses of one place agree on. A stage or `fn` has a copy of its text for each use."""
    agreed: dict[Hashable, list[Diagnostic]] = {}
    for place, diagnostics in uses:
        found = list(diagnostics)
        spans = {each.span for each in found}
        agreed[place] = [each for each in agreed.get(place, found) if each.span in spans]
    return (diagnostic for diagnostics in agreed.values() for diagnostic in diagnostics)


@dataclass(frozen=True)
class Subject:
    """A file that has no compile errors."""

    checked: Checked
    max_jobs: int | None = None
    max_shuffles: int | None = None
    # The one whose plan is counted. None stands for the default.
    target: str | None = None
    # All that a `noqa` may name, whether they are chosen or not.
    rules: Sequence[Rule] = ()
    _found: dict[str, list[Diagnostic]] = field(default_factory=dict, init=False)

    def found_by(self, rule: Rule) -> list[Diagnostic]:
        """Runs each rule only once."""
        if rule.code not in self._found:
            self._found[rule.code] = list(rule.check(self))
        return self._found[rule.code]

    @property
    def plan(self) -> Plan:
        return self.checked.plan

    @property
    def statements(self) -> tuple[tree.Statement, ...]:
        return self.checked.scope.syntax.statements

    @cached_property
    def _parts(self) -> list[Any]:
        return list(parts_of(*self.statements))

    def written(self, kind: type[T]) -> list[T]:
        return [part for part in self._parts if isinstance(part, kind)]

    def text_of(self, span: Span) -> str:
        return self.checked.scope.state.text_of(span)

    def in_calls(
        self, names: Container[str], check: Callable[[WrittenCall], Iterable[Diagnostic]]
    ) -> Iterator[Diagnostic]:
        """Applies a check to each call of these built-in functions and operators."""
        calls = (each for each in self.checked.scope.state.calls if each.call.function.name in names)
        return in_every_use((each.written.span, check(each)) for each in calls)

    @cached_property
    def definitions(self) -> Definitions:
        return Definitions(self.plan)

    @property
    def is_library(self) -> bool:
        return not self.plan.sinks

    @property
    def offers_stages(self) -> bool:
        """Whether another file, or `--set`, may pick any of the file's stages."""
        stages = self.checked.scope.stages.values()
        return self.is_library or any(isinstance(stage.definition, StageParam) for stage in stages)

    def in_stage(self, span: Span) -> bool:
        """Whether this was written for reuse, so that what suits one use may not suit the next."""
        return span.file != str(self.plan.file) or any(encloses(stage.span, span) for stage in self._stages)

    @cached_property
    def _stages(self) -> list[tree.Stage | tree.Fn]:
        return [each for each in self.statements if isinstance(each, tree.Stage | tree.Fn)]

    @cached_property
    def _capabilities(self) -> Target:
        from foldc.targets.capabilities import CAPABILITIES, DUCKDB

        return CAPABILITIES[self.target] if self.target else DUCKDB

    @cached_property
    def folded(self) -> Folded:
        from foldc.planner import fold_for  # Most files give no rule a reason to fold them.

        return fold_for(self.plan, self._capabilities)

    @cached_property
    def physical(self) -> PhysicalPlan:
        from foldc.planner import plan_jobs

        return plan_jobs(self.folded.plan, self._capabilities)


Check = Callable[[Subject], Iterable[Diagnostic]]


class Rule(NamedTuple):
    code: str
    name: str
    # A one-line summary, the reason, and an example in a `fold` block. docs/lint.md is built from it.
    documentation: str
    check: Check

    @property
    def summary(self) -> str:
        return self.documentation.partition("\n")[0]


def rule(code: str) -> Callable[[Check], Rule]:
    """Makes a rule from a function, with its name and its docstring."""
    return lambda check: Rule(code, check.__name__.replace("_", "-"), cleandoc(check.__doc__ or ""), check)
