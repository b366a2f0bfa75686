"""The plan under construction, with the errors found so far and what is left of the limits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple, NoReturn, ParamSpec, TypeVar

from foldc.check.host import Host
from foldc.check.rows import Rows
from foldc.model.errors import UsageError
from foldc.model.specs import Parameter, PythonFunction
from foldc.model.types import Type
from foldc.plan.expressions import Column
from foldc.plan.nodes import Node
from foldc.plan.operations import Mismatch
from foldc.plan.steps import Origin
from foldc.source import Diagnostic, Span
from foldc.syntax import tree
from foldc.syntax.limits import MAX_COLUMN_USES, MAX_ERRORS, MAX_EXPANDED_PARTS, MAX_PHASES

P = ParamSpec("P")
T = TypeVar("T")


class MissingSetting(UsageError):
    """A param that shapes the plan has no default and was not set."""

    def __init__(self, name: str, stages: Sequence[str] | None = None) -> None:
        role = "sets a `repeat` count" if stages is None else "picks a stage"
        super().__init__(f"param `{name}` {role}, so it is needed to compile; add --set {name}=VALUE")
        self.name = name
        # What a `stage` param could be set to.
        self.stages = stages


class GaveUp(Exception):
    """A limit was passed, and checking stops."""


class Cost(NamedTuple):
    phases: int
    # Steps and values inside stages and repeats; the size of the file bounds the others.
    parts: int
    columns: int


class UniqueNames:
    def __init__(self, joiner: str, key: Callable[[str], str] = str) -> None:
        self._joiner = joiner
        self._key = key
        self._uses: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        name, key = wanted, self._key(wanted)
        while self._key(name) in self._uses:
            self._uses[key] += 1
            name = f"{wanted}{self._joiner}{self._uses[key]}"
        self._uses[self._key(name)] = 1
        return name


class Draft:
    def __init__(self, settings: Mapping[str, str], host: Host) -> None:
        self.settings = settings
        self.host = host
        self.texts: dict[str, str] = {}
        self.errors: dict[tuple[Span, str], Diagnostic] = {}
        self.misuse: UsageError | None = None
        # The spans of the declared names that something refers to.
        self.used: set[Span] = set()

        self.nodes: dict[int, Node] = {}
        self.named: dict[str, int] = {}
        self.parameters: dict[str, Parameter] = {}
        self.compiled_in: dict[str, str] = {}
        self.tables: dict[tuple[Any, ...], int] = {}
        self.functions: dict[PythonFunction, PythonFunction] = {}
        # The names that the user gave to phases and stages.
        self.written_names: set[str] = set()
        # In lower case.
        self.dataset_names: set[str] = set()
        self.phase_names = UniqueNames("#")
        self.input_names = UniqueNames("_", str.lower)
        self.output_names = UniqueNames("_", str.lower)
        self.function_names = UniqueNames("_", str.lower)

        # As `Rows.guards`: of the chain being checked, and of all the pipeline's own chains.
        self.guards: list[int | Rows] = []
        self.own_guards: list[int | Rows] = []
        # The node that the chain's latest assertion looks at.
        self.asserted: int | None = None
        self.impure_calls = 0
        # How many uses of a `fn` are being expanded.
        self.inlining = 0
        # The stage uses and repeats being expanded, outermost first.
        self.expanding: list[tuple[tree.Use | tree.Repeat, tree.Stage | None]] = []
        # While true, phases are only checked: they will not run, so they need no settings.
        self.rehearsing = False
        self.spent = Cost(0, 0, 0)
        self._lines: dict[str, list[str]] = {}
        self._node_ids = count(1)
        self._column_ids = count(1)

    def error(self, span: Span, message: str, hint: str | None = None) -> None:
        if (span, message) in self.errors:
            return
        use = next((use for use, stage in self.expanding if stage), None)
        where = f" (in the stage used at {use.span})" if use else ""
        self.errors[span, message] = Diagnostic(span, message + where, hint)
        if len(self.errors) >= MAX_ERRORS:
            raise GaveUp

    def give_up(self, span: Span, message: str, hint: str | None = None) -> NoReturn:
        outermost = self.expanding[0][0].span if self.expanding else span
        self.errors[outermost, message] = Diagnostic(outermost, message, hint)
        raise GaveUp

    def attempt(self, span: Span, typing: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """The result of a typing rule, or None once its complaint is recorded."""
        try:
            return typing(*args, **kwargs)
        except Mismatch as mismatch:
            self.error(span, mismatch.message, mismatch.hint)
            return None

    def spend(self, span: Span, *, phases: int = 0, parts: int = 0, columns: int = 0) -> None:
        if phases or columns or self.expanding or self.inlining:
            self.spent = Cost(self.spent.phases + phases, self.spent.parts + parts, self.spent.columns + columns)
            self.afford(span, self.spent)

    def afford(self, span: Span, cost: Cost) -> None:
        if cost.phases > MAX_PHASES:
            self.give_up(span, f"the pipeline has more than the limit of {MAX_PHASES:,} phases, once expanded")
        if cost.parts > MAX_EXPANDED_PARTS:
            self.give_up(
                span, f"stages, fns and repeats expand past the limit of {MAX_EXPANDED_PARTS:,} steps and values"
            )
        if cost.columns > MAX_COLUMN_USES:
            self.give_up(span, f"the phases hold more than the limit of {MAX_COLUMN_USES:,} columns in all")

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        before, self.rehearsing = self.rehearsing, True
        yield
        self.rehearsing = before

    def lines_of(self, file: str) -> list[str]:
        if file not in self._lines:
            self._lines[file] = self.texts[file].split("\n")
        return self._lines[file]

    def column(self, name: str, type: Type) -> Column:
        return Column(next(self._column_ids), name, type)

    def origin(self, name: tree.Name | None, kind: str, span: Span) -> Origin:
        wanted = name.text if name else f"{kind}@{span.line}"
        return Origin(wanted if self.rehearsing else self.phase_names.claim(wanted), span)

    def add(self, kind: Callable[..., Node], origin: Origin, inputs: tuple[int, ...], rows: Rows, **rest: Any) -> Rows:
        """Add a node that hands on the columns of `rows`, and give the rows that leave it."""
        node = kind(id=next(self._node_ids), origin=origin, inputs=inputs, columns=rows.columns, **rest)
        self.nodes[node.id] = node
        self.spend(origin.span, columns=len(node.columns))
        return rows.copy(node.id)
