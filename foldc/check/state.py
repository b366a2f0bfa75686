"""The state of one run of the checker: the plan so far, the errors, and the size of what is expanded."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn, ParamSpec, TypeVar

from foldc.check.builder import PlanBuilder
from foldc.check.host import Host
from foldc.check.rows import Rows
from foldc.hints import Replacement
from foldc.model.errors import UsageError
from foldc.plan.expressions import Call
from foldc.plan.nodes import Node
from foldc.plan.operations import Mismatch
from foldc.plan.steps import Origin
from foldc.source import Diagnostic, Edit, Span
from foldc.syntax import tree
from foldc.syntax.limits import MAX_COLUMN_USES, MAX_ERRORS, MAX_EXPANDED_PARTS, MAX_PHASES
from foldc.syntax.spellings import spellings

P = ParamSpec("P")
T = TypeVar("T")


class MissingSetting(UsageError):
    """A param that shapes the plan has no default and was not set."""

    def __init__(self, name: str, stages: Sequence[str] | None = None) -> None:
        role = "is part of a constant" if stages is None else "picks a stage"
        super().__init__(f"param `{name}` {role}, so it is needed to compile; add --set {name}=VALUE")
        self.name = name
        # What a `stage` param could be set to.
        self.stages = stages


class CheckAborted(Exception):
    """A limit was passed, and checking stops."""


class Cost(NamedTuple):
    phases: int
    # Steps and values inside stages; the size of the file bounds the others.
    parts: int
    columns: int


class WrittenCall(NamedTuple):
    """A built-in function or operator as it was written, and what it became in one use."""

    written: tree.Operation | tree.Call
    # One for each of the call's arguments.
    operands: tuple[tree.Expression, ...]
    call: Call


class CheckState(PlanBuilder):
    """A plan builder that also collects errors, and stops a pipeline that expands past the limits."""

    def __init__(self, settings: Mapping[str, str], host: Host) -> None:
        super().__init__()
        self.settings = settings
        self.host = host
        self.texts: dict[str, str] = {}
        self.errors: dict[tuple[Span, str], Diagnostic] = {}
        self.usage_error: UsageError | None = None
        # The spans of the declared names that something refers to.
        self.used: set[Span] = set()
        # Where the declaration of each param is that counts.
        self.parameter_spans: dict[str, Span] = {}
        # For lint, since the plan's expressions have no spans.
        self.calls: list[WrittenCall] = []
        # The node that each phase or stage name stands for.
        self.named: dict[str, int] = {}
        # The names that the user gave to phases and stages.
        self.written_names: set[str] = set()
        # In lower case.
        self.dataset_names: set[str] = set()

        # As `Rows.assertions`: of the chain being checked, and of all the pipeline's own chains.
        self.assertions: list[int | Rows] = []
        self.own_assertions: list[int | Rows] = []
        # The node that the chain's latest assertion looks at.
        self.asserted: int | None = None
        self.impure_calls = 0
        # How many uses of a `fn` are being expanded.
        self.inlining = 0
        # The stage uses and repeats being expanded, outermost first.
        self.expanding: list[tuple[tree.Use | tree.Repeat, tree.Stage | None]] = []
        # In a dry run, phases are only checked: they will not run, so they need no settings.
        self.is_dry_run = False
        self.spent = Cost(0, 0, 0)
        self._lines: dict[str, list[str]] = {}

    def error(self, span: Span, message: str, hint: str | None = None, fix: tuple[Edit, ...] = ()) -> None:
        if (span, message) in self.errors:
            return
        if isinstance(hint, Replacement):
            fix = tuple(each.replaced_by(hint.new) for each in spellings(hint.old, span, self.text_of(span))[:1])
        use = next((use for use, stage in self.expanding if stage), None)
        where = f" (in the stage used at {use.span})" if use else ""
        self.errors[span, message] = Diagnostic(span, message + where, hint and str(hint), fix)
        if len(self.errors) >= MAX_ERRORS:
            raise CheckAborted

    def abort(self, span: Span, message: str) -> NoReturn:
        outermost = self.expanding[0][0].span if self.expanding else span
        self.errors[outermost, message] = Diagnostic(outermost, message)
        raise CheckAborted

    def attempt(self, span: Span, typing: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """Applies a typing rule. Returns None after recording its error."""
        try:
            return typing(*args, **kwargs)
        except Mismatch as mismatch:
            self.error(mismatch.span or span, mismatch.message, mismatch.hint)
            return None

    def charge(self, span: Span, *, phases: int = 0, parts: int = 0, columns: int = 0) -> None:
        if phases or columns or self.inlining or any(stage for _, stage in self.expanding):
            self.spent = Cost(self.spent.phases + phases, self.spent.parts + parts, self.spent.columns + columns)
            self._check_limits(span, self.spent)

    def _check_limits(self, span: Span, cost: Cost) -> None:
        if cost.phases > MAX_PHASES:
            self.abort(span, f"the pipeline has more than the limit of {MAX_PHASES:,} phases, once expanded")
        if cost.parts > MAX_EXPANDED_PARTS:
            self.abort(span, f"stages and fns expand past the limit of {MAX_EXPANDED_PARTS:,} steps and values")
        if cost.columns > MAX_COLUMN_USES:
            self.abort(span, f"the phases hold more than the limit of {MAX_COLUMN_USES:,} columns in all")

    @contextmanager
    def dry_run(self) -> Iterator[None]:
        before, self.is_dry_run = self.is_dry_run, True
        yield
        self.is_dry_run = before

    def lines_of(self, file: str) -> list[str]:
        if file not in self._lines:
            self._lines[file] = self.texts[file].split("\n")
        return self._lines[file]

    def text_of(self, span: Span) -> str:
        lines = self.lines_of(span.file)[span.line - 1 : span.end_line]
        lines[-1] = lines[-1][: span.end_column - 1]
        return "\n".join(lines)[span.column - 1 :]

    def swapped(self, one: Span, other: Span) -> tuple[Edit, ...]:
        """The edits that make two parts change places."""
        return Edit(one, self.text_of(other)), Edit(other, self.text_of(one))

    def origin(self, name: tree.Name | None, kind: str, span: Span) -> Origin:
        wanted = name.text if name else f"{kind}@{span.line}"
        return Origin(wanted if self.is_dry_run else self.phase_names.claim(wanted), span)

    def part_of(self, whole: Origin, role: str) -> Origin:
        """For one of the several nodes that a phase becomes."""
        origin = self.origin(tree.Name(whole.span, f"{whole.phase}: {role}"), "", whole.span)
        return Origin(origin.phase, origin.span, part_of=whole.phase)

    def add(self, kind: Callable[..., Node], origin: Origin, inputs: tuple[int, ...], rows: Rows, **rest: Any) -> Rows:
        self.charge(origin.span, columns=len(rows.columns))
        return super().add(kind, origin, inputs, rows, **rest)
