"""What the SQL lowering gives a target: for each job, statements to run in order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from sqlglot import exp

from foldc.model.calls import PythonTask
from foldc.model.pushdown import Pushdown
from foldc.plan.expressions import Param
from foldc.plan.nodes import Node
from foldc.plan.steps import Origin
from foldc.planner.physical import Apply, Broadcast, Check, GroupingSets, Job, Materialize, Operator, Write


@dataclass(frozen=True)
class Dialect:
    """How engines differ in the shape of a query. How they differ in values is in each function's definition."""

    name: Literal["duckdb", "spark"]
    param: Callable[[Param], exp.Expression]
    # Gives the Python literal for a query.
    query_code: Callable[[exp.Expression], str]
    # The class that a job's function takes, and the lines that import what a program needs.
    run_type: str
    imports: tuple[str, ...]
    # The function that gives a row for each item of a list.
    explode: str
    # Those that filter a list's items, and that change each.
    list_functions: tuple[str, str]
    # Gives a condition that is always true, but that the engine takes to be volatile.
    volatile: Callable[[], exp.Expression]
    # Gives a number that differs in each row.
    row_id: Callable[[], exp.Expression]
    # Whether a job can take one of two ways, by the result of a query.
    can_choose: bool = False
    # Whether it joins on ranges by sorting, if there are no keys.
    sorts_range_joins: bool = False
    # Whether it can be made to sort in short runs, and then merge them.
    sorts_in_runs: bool = False
    # Whether it calls Python with vectors of a fixed size, and a query's every row if the result is read.
    calls_by_vector: bool = False
    # Whether a join with a lookup table needs a hint to be replicated.
    hints_broadcast: bool = False
    # For a profiled run: notes on a column or a query the node, and the line of it, that it is for.
    mark: Callable[[exp.Expression, Node, Origin], None] | None = None


@dataclass(frozen=True)
class Define:
    """Make `name(guard, arguments...)` compute a call or a fused run in the rows where the guard is true."""

    name: str
    task: PythonTask


@dataclass(frozen=True)
class Enumerate:
    """Make `name` an enum of the texts that the query gives. Only for a dialect that has enums."""

    name: str
    query: exp.Expression


@dataclass(frozen=True)
class CreateScan:
    """Make `name` a view of what a text input's scan gives."""

    name: str
    input: str
    pushdown: Pushdown


@dataclass(frozen=True)
class UnlessPassed:
    """Make `name` a view of an input, which is empty if a scan found that all its rows pass what it watched."""

    name: str
    input: str


@dataclass(frozen=True)
class HashPartitions:
    """The materialized rows that a query groups, its keys, and how many of its aggregates hold all their values."""

    rows: str
    keys: tuple[str, ...]
    aggregates: int
    # An input that has at least as many rows, if those values are all single numbers.
    bounded_by: str | None = None


@dataclass(frozen=True)
class CreateTable:
    """Compute the rows now, once, and keep them until the job ends."""

    name: str
    query: exp.Expression
    # Only for the temporary table of an operator, whose need shows in its SQL and not in the plan.
    cause: Materialize | None = None
    partitions: HashPartitions | None = None


@dataclass(frozen=True)
class HandOver:
    """Keep the rows for later jobs. With `stream` whichever query takes them computes them instead."""

    name: str
    query: exp.Expression
    stream: bool = False


@dataclass(frozen=True)
class Refuse:
    """Fail the run, with the text in the first row, if the query gives one."""

    query: exp.Expression


@dataclass(frozen=True)
class WriteOutput:
    """The query gives an output's columns, ordered and formatted, and then the text of each bin."""

    output: str
    query: exp.Expression
    # Whether it sorts by a text, and holds rows for nothing else. Only for a dialect that `sorts_in_runs`.
    only_sorts_texts: bool = False


@dataclass(frozen=True)
class Drop:
    name: str


@dataclass(frozen=True)
class CreateView:
    """Make `name` stand for the query, which is computed when another selects from it."""

    name: str
    query: exp.Expression


UnrolledMethod = Literal["for_each_row", "aggregate", "choose"]


@dataclass(frozen=True)
class UnrolledStep:
    """A call of a method of the runtime's `UnrolledLoop`, which adds the column that its first argument names."""

    method: UnrolledMethod
    arguments: tuple[str | tuple[str, ...] | exp.Expression, ...]


@dataclass(frozen=True)
class CreateUnrolled:
    """Make `name` a view of the outer rows, with what a loop over the few inner rows computes. Only for DuckDB."""

    name: str
    outer: str
    inner: str
    inner_columns: tuple[str, ...]
    body: tuple[UnrolledStep, ...]


@dataclass(frozen=True)
class HasMostKeys:
    """Whether materialized rows, which came from `inputs`, are likely to match most rows of the `probing` inputs."""

    rows: str
    inputs: tuple[str, ...]
    probing: tuple[str, ...]


@dataclass(frozen=True)
class FitsInMemory:
    """Whether the memory limit allows so many bytes for each row of an input."""

    input: str
    row_bytes: int


Test = exp.Expression | HasMostKeys | FitsInMemory


@dataclass(frozen=True)
class Choice:
    """Run `then` if the test gives true, and else `otherwise`. Only for a dialect that `can_choose`."""

    test: Test
    then: Sequence[Statement]
    otherwise: Sequence[Statement]


Statement = (
    Define
    | CreateScan
    | UnlessPassed
    | Enumerate
    | CreateTable
    | CreateView
    | CreateUnrolled
    | HandOver
    | Refuse
    | WriteOutput
    | Drop
    | Choice
)


def flattened(statements: Sequence[Statement]) -> Iterator[Statement]:
    """The statements, with both arms in the place of each choice."""
    for each in statements:
        yield from flattened([*each.then, *each.otherwise]) if isinstance(each, Choice) else [each]


def _temporary_tables(statements: Sequence[Statement]) -> dict[str, Materialize]:
    causes: dict[str, Materialize] = {}
    for each in statements:
        if isinstance(each, CreateTable) and each.cause:
            causes[each.name] = each.cause
        elif isinstance(each, Choice):
            then, otherwise = _temporary_tables(each.then), _temporary_tables(each.otherwise)
            for name, cause in (then | otherwise).items():
                causes[name] = cause if name in then and name in otherwise else replace(cause, is_conditional=True)
    return causes


@dataclass
class SqlJob:
    job: Job
    statements: list[Statement] = field(default_factory=list)
    # Ordered sets of names. Inputs are views named as their specs, with the declared columns.
    inputs: dict[str, None] = field(default_factory=dict)
    parameters: dict[str, None] = field(default_factory=dict)
    needs: dict[str, None] = field(default_factory=dict)
    # By node, the name under which its rows are handed over.
    datasets: dict[int, str] = field(default_factory=dict)
    # The one that is being lowered.
    node: Node = field(init=False)

    def temporary(self, reason: str) -> Materialize:
        return Materialize(self.node, reason)

    @property
    def with_temporary_tables(self) -> Job:
        """The planned job, with a `Materialize` for each table that an operator keeps for itself."""
        causes = _temporary_tables(self.statements)
        operators: list[Operator] = []
        for operator in self.job.operators:
            operators.append(operator)
            if isinstance(operator, Apply | Broadcast | GroupingSets | Write | Check):
                own = [name for name, cause in causes.items() if cause.node.id == operator.node.id]
                operators += map(causes.pop, own)
        return replace(self.job, operators=tuple(operators))
