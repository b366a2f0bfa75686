"""Samples for `--sample`: the first rows of inputs, and the plan that takes a quick look at those."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from foldc.api.overrides import with_inputs
from foldc.model.formats import Empty
from foldc.model.path_templates import literal_template
from foldc.model.specs import Input, Output
from foldc.model.wording import counted
from foldc.plan.nodes import ConditionalJoin, Join, Map, Node, Plan, Sink, Source, Table, tables_of
from foldc.plan.steps import Lookup
from foldc.plan.usage import with_only_what_it_uses
from foldc.reference.interpreter import Interpreter, Record
from foldc.runtime.io.formats.json import JsonLines
from foldc.runtime.io.formats.rows import write_file

# By the name of an input or output.
Tables = Mapping[str, Sequence[Record]]


def first_rows(plan: Plan, settings: Mapping[str, str], limit: int, whole: Collection[int]) -> dict[str, list[Record]]:
    """The first good rows of each input, other than those whose ids are in `whole`."""
    sources = tuple(source for source in _inputs(plan) if source.id not in whole)
    reader = Interpreter(with_only_what_it_uses(replace(plan, nodes=sources), settings), settings)
    return {source.spec.name: list(islice(reader.read(source), limit)) for source in sources}


def with_rows(plan: Plan, tables: Tables, folder: str) -> Plan:
    """The plan with these rows in place of its inputs. They have all the inputs' fields.

    They are saved in `folder` as JSON Lines, which every target has and which holds every value exactly.
    """

    def saved(spec: Input) -> Input:
        if spec.name not in tables:
            return spec
        file = f"{folder}/given-{spec.name}.jsonl"
        write_file(Output(spec.name, JsonLines(), file, spec.fields), file, tables[spec.name])
        return Input(spec.name, JsonLines(), literal_template(file), spec.fields)

    return with_inputs(plan, saved)


def sample_lines(plan: Plan, sampled: Collection[str], limit: int) -> Iterator[str]:
    if sampled:
        yield f"sampled the first {counted(limit, 'row')} of {', '.join(sampled)}"
    if whole := [source.spec.name for source in _inputs(plan) if source.spec.name not in sampled]:
        yield f"read all of {', '.join(whole)}, as lookup tables must be whole"


def on_sample(plan: Plan, settings: Mapping[str, str], limit: int, folder: str) -> tuple[Plan, list[str]]:
    """The plan for a quick look, in which no check fails the run for want of the other rows, and notes on it."""
    # One more row tells whether an input was cut short.
    samples = first_rows(plan, settings, limit + 1, _only_looked_up(plan))
    cut = {source.id for source in plan.sources if len(samples.get(source.spec.name, ())) > limit}
    partial = {node.id for node in plan.nodes if not cut.isdisjoint(plan.upstream(node.id))}
    nodes = tuple(_lenient(node, partial) if node.id in partial else node for node in plan.nodes)
    notes = list(sample_lines(plan, samples, limit))
    if any(isinstance(node, Join | ConditionalJoin) and node.inputs[1] in partial for node in nodes):
        notes.append("note: a join finds only the matches that are in the sample")
    if not partial.isdisjoint(table for node in nodes for table in tables_of(node)):
        notes.append(
            "note: a lookup in a table made from the sample finds only what is there; `else fail` drops the row"
        )
    if any(sink.id in partial for sink in plan.assertions):
        notes.append("note: assertions on the sample only warn")
    rows = {name: sample[:limit] for name, sample in samples.items()}
    return with_rows(replace(plan, nodes=nodes), rows, folder), notes


def behind_tables(plan: Plan) -> set[int]:
    """The nodes that any lookup table is made from."""
    return plan.upstream(*(node.id for node in plan.nodes if isinstance(node, Table)))


def _only_looked_up(plan: Plan) -> set[int]:
    """The same, less those that also give the rows which look there, as when rows are compared with their total."""
    found: set[int] = set()
    for node in plan.nodes:
        found |= plan.upstream(*tables_of(node)) - plan.upstream(*node.inputs, through_tables=False)
    return found


def _inputs(plan: Plan) -> list[Source]:
    return [source for source in plan.sources if not isinstance(source.spec.format, Empty)]


def _lenient(node: Node, partial: Collection[int]) -> Node:
    """`partial` has the nodes that lack some of their rows."""
    if isinstance(node, Sink) and node.spec.assertion:
        return replace(node, spec=node.spec._replace(assertion=node.spec.assertion._replace(word="warn")))
    if not isinstance(node, Map):
        return node
    steps = (
        replace(step, miss="drop")
        if isinstance(step, Lookup) and step.miss == "fail" and step.table in partial
        else step
        for step in node.steps
    )
    return replace(node, steps=tuple(steps))
