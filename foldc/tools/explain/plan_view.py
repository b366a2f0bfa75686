"""A physical plan as plain data. These fields are those of `explain --format json`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, Protocol, assert_never

from foldc.plan.dataflow import steps_of
from foldc.plan.describe import describe_expression, describe_node
from foldc.plan.expressions import python_calls
from foldc.plan.nodes import (
    Barrier,
    ConditionalJoin,
    Join,
    LoopBoundary,
    Map,
    Node,
    Reduce,
    Sink,
    Source,
    Table,
    Union,
    Window,
    is_reducer,
    phases_of,
    tables_of,
)
from foldc.plan.steps import expressions_of
from foldc.planner.physical import (
    Broadcast,
    DictionaryEncode,
    Fuse,
    GroupingSets,
    Job,
    Load,
    Materialize,
    Operator,
    PartialAggregate,
    PartialTopN,
    PhysicalPlan,
    PushdownSource,
    RecheckSource,
    Scan,
    Shuffle,
    Stream,
    Unroll,
)

Kind = Literal["read", "map", "reduce", "window", "join", "union", "repeat", "barrier", "table", "write", "assert"]
Role = Literal["MAP", "REDUCE"]


@dataclass(frozen=True)
class StepView:
    text: str
    # The phase that it was written in.
    phase: str
    file: str
    line: int
    column: int


@dataclass(frozen=True)
class NodeView:
    id: int
    kind: Kind
    name: str
    text: str
    # None for reads, writes and barriers.
    role: Role | None
    side: Literal["map", "reduce"]
    shuffles: bool
    # Whether it takes rows from the shuffle of an earlier node, as a further input of that.
    shares_shuffle: bool
    combines: bool
    restricted: bool
    phases: tuple[str, ...]
    steps: tuple[StepView, ...]
    inputs: tuple[int, ...]
    # The nodes whose rows its lookups hold whole.
    tables: tuple[int, ...]
    columns: tuple[str, ...]
    file: str
    line: int
    column: int


@dataclass(frozen=True)
class ReadView:
    node: int
    name: str
    # The job that handed the rows over; None if they come from the pipeline's own input.
    job: int | None
    as_table: bool
    streamed: bool


@dataclass(frozen=True)
class OperatorView:
    # The name of its class.
    kind: str
    node: int
    detail: str
    # Whether the job finds out as it runs if it needs the operator.
    conditional: bool


@dataclass(frozen=True)
class JobView:
    number: int
    shape: str
    phases: tuple[str, ...]
    reads: tuple[ReadView, ...]
    nodes: tuple[NodeView, ...]
    stores: tuple[int, ...]
    operators: tuple[OperatorView, ...]
    # The names of the loops in whose every round it runs, outermost first.
    loops: tuple[str, ...]


@dataclass(frozen=True)
class PlanView:
    inputs: tuple[NodeView, ...]
    jobs: tuple[JobView, ...]
    shuffles: int
    intermediate_files: int
    materializations: int

    def nodes(self) -> dict[int, NodeView]:
        return {node.id: node for node in (*self.inputs, *(node for job in self.jobs for node in job.nodes))}


class Written(Protocol):
    """Something with a place in the source."""

    @property
    def file(self) -> str: ...
    @property
    def line(self) -> int: ...
    @property
    def column(self) -> int: ...


def place_of(written: Written) -> tuple[str, int, int]:
    return written.file, written.line, written.column


def view_of(physical: PhysicalPlan) -> PlanView:
    givers = {each.node.id: (job.number, each) for job in physical.jobs for each in job.handed_over}
    return PlanView(
        inputs=tuple(_node(physical, source) for source in physical.plan.sources),
        jobs=tuple(_job(physical, job, givers) for job in physical.jobs),
        shuffles=sum(len(job.shuffles) for job in physical.jobs),
        intermediate_files=len(givers),
        materializations=sum(len(job.each(Materialize)) for job in physical.jobs),
    )


def kind_of(node: Node) -> Kind:
    match node:
        case Source():
            return "read"
        case Map():
            return "map"
        case Reduce():
            return "reduce"
        case Window():
            return "window"
        case Join() | ConditionalJoin():
            return "join"
        case Union():
            return "union"
        case LoopBoundary():
            return "repeat"
        case Barrier():
            return "barrier"
        case Table():
            return "table"
        case Sink():
            return "assert" if node.spec.assertion else "write"
        case _:
            assert_never(node)


def name_of(node: Node) -> str:
    """What a node's rows are called: those of merged maps are the rows after the last of them."""
    if isinstance(node, Source) or (isinstance(node, Sink) and not node.spec.assertion):
        return node.spec.name
    return (phases_of(node) or (node.origin.phase,))[-1]


def _role(node: Node) -> Role | None:
    if isinstance(node, Source | Sink | Barrier):
        return None
    return "REDUCE" if is_reducer(node) else "MAP"


def _in_scan(source: Source) -> Iterator[str]:
    if isinstance(source, RecheckSource):
        yield "only if a row failed a check that the first scan watched"
    if not isinstance(source, PushdownSource):
        return
    yield from ["in the scan: watch the checks"] if source.pushdown.watched else ()
    for each in source.pushdown.derived:
        yield f"in the scan: derive {', '.join(name for name, _ in each.fields)} from {'.'.join(each.path)}"
    yield from (f"in the scan: filter {describe_expression(condition)}" for condition in source.conditions)
    for keys in source.pushdown.groupings:
        yield f"in the scan: combine by {', '.join(keys)}" if keys else "in the scan: combine"
    if top := source.pushdown.top:
        yield "in the scan: keep the first rows" + f" by {', '.join(top.keys)}" * bool(top.keys)


def _later_inputs(shuffle: Shuffle) -> set[int]:
    return {each.node for each in shuffle.inputs} - {shuffle.node.id}


def _node(physical: PhysicalPlan, node: Node, job: Job | None = None) -> NodeView:
    plan = physical.plan
    heading, lines = describe_node(node, plan)
    # A reduce's keys are part of its heading.
    origins = [step.origin for step in steps_of(node)[len(node.keys) if isinstance(node, Reduce) else 0 :]]
    if isinstance(node, Source):
        lines = [*lines, *_in_scan(node)]
    if isinstance(node, Sink) and node.spec.assertion:
        spans = (replace(node.origin.span, line=check.line) for check in node.spec.assertion.checks)
        origins = [replace(node.origin, span=span) for span in spans]
    # Lines that are no step, such as those of a read, are the node's own.
    origins += [node.origin] * (len(lines) - len(origins))
    combiners = [each for each in (job.operators if job else ()) if isinstance(each, PartialAggregate | PartialTopN)]
    return NodeView(
        id=node.id,
        kind=kind_of(node),
        name=name_of(node),
        text=heading,
        role=_role(node),
        side="reduce" if job and node.id in job.reduce_side else "map",
        shuffles=job is not None and any(each is node for each in job.shuffles),
        shares_shuffle=job is not None and any(node.id in _later_inputs(each) for each in job.each(Shuffle)),
        combines=any(each.node is node for each in combiners),
        restricted=node.id in physical.restricted,
        phases=phases_of(node),
        steps=tuple(
            StepView(text, origin.phase, origin.span.file, origin.span.line, origin.span.column)
            for origin, text in zip(origins, lines, strict=True)
            if not origin.is_inside_call
        ),
        inputs=node.inputs,
        tables=tuple(dict.fromkeys(plan.by_id[table].inputs[0] for table in tables_of(node))),
        columns=tuple(column.name for column in node.columns),
        file=node.origin.span.file,
        line=node.origin.span.line,
        column=node.origin.span.column,
    )


def _job(physical: PhysicalPlan, job: Job, givers: dict[int, tuple[int, Materialize | Stream]]) -> JobView:
    def read(node: Node, name: str, *, is_loaded: bool, as_table: bool = False) -> ReadView:
        giver, operator = givers[node.id] if is_loaded else (None, None)
        return ReadView(node.id, name, giver, as_table, isinstance(operator, Stream))

    nodes = tuple(_node(physical, node, job) for node in job.nodes)
    taking = [each for each in job.operators if isinstance(each, Scan | Load)]
    reads = [read(each.node, name_of(each.node), is_loaded=isinstance(each, Load)) for each in taking]
    for table in job.tables:
        rows = physical.plan.by_id[table.inputs[0]]
        reads.append(read(rows, table.origin.phase, is_loaded=not isinstance(rows, Source), as_table=True))
    return JobView(
        number=job.number,
        shape=_shape(nodes),
        phases=tuple(dict.fromkeys(name for node in nodes for name in node.phases)),
        reads=tuple(dict.fromkeys(reads)),
        nodes=nodes,
        stores=tuple(each.node.id for each in job.handed_over),
        operators=tuple(map(_operator, job.operators)),
        loops=tuple(start.origin.phase for start in job.loops),
    )


def _operator(operator: Operator) -> OperatorView:
    detail = ""
    match operator:
        case Materialize():
            detail = operator.reason
        case Broadcast(is_held=False):
            detail = "joined without being held"
        case DictionaryEncode():
            detail = f"dictionary-encodes {', '.join(sorted(key.name for key in operator.keys))}"
        case Fuse():
            calls = python_calls(*(value for step in operator.steps for value in expressions_of(step)))
            detail = f"one trip to Python for {', '.join(call.function.attribute for call in calls)}"
        case Unroll():
            detail = f"unrolled into {name_of(operator.nested.reduce)}, if one side has few rows"
        case GroupingSets():
            detail = f"one pass aggregates its rows for {', '.join(map(name_of, operator.reduces))}"
    is_conditional = isinstance(operator, Materialize) and operator.is_conditional
    return OperatorView(type(operator).__name__, operator.node.id, detail, is_conditional)


def _shape(nodes: tuple[NodeView, ...]) -> str:
    def words(side: str) -> str:
        roles = (node.role for node in nodes if node.role and node.side == side)
        runs = [(role, len(list(run))) for role, run in groupby(roles)]
        return " ".join(" ".join([role] * times) if times < 4 else f"{role}x{times}" for role, times in runs)

    # Every job has a mapper, if only one that hands its rows on as they are.
    return f"[{' / '.join(filter(None, [words('map') or 'MAP', words('reduce')]))}]"
