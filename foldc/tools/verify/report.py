"""The result of a verification, in words."""

from collections.abc import Iterator, Sequence

from foldc.api.sampling import sample_lines
from foldc.model.specs import Output
from foldc.model.text_values import format_json
from foldc.model.types import FLOAT
from foldc.model.wording import counted, visible
from foldc.plan.dataflow import steps_of
from foldc.plan.nodes import Plan
from foldc.plan.partial import aggregator_of
from foldc.plan.steps import Aggregate
from foldc.reference.interpreter import Record
from foldc.tools.verify.comparison import Difference
from foldc.tools.verify.verification import Verification

ROWS_SHOWN = 10


def warnings_about(plan: Plan) -> Iterator[str]:
    """What to know before the pipeline is run more than once."""
    if impure := [f"`{function.attribute}`" for function in plan.functions if not function.pure]:
        yield (
            f"note: not marked `pure`: {', '.join(impure)}. Each run calls such a function again, with whatever "
            "effects it has, and rows will differ if its result depends on more than its arguments."
        )


def result_lines(plan: Plan, result: Verification, target: str, sample: int | None) -> Iterator[str]:
    if sample is not None:
        yield from sample_lines(plan, result.sampled, sample)
    disagreement = result.disagreement
    if disagreement and disagreement.failure is not None:
        yield f"the folded program fails, but the pipeline as written does not: {disagreement.failure}"
    else:
        differences = {each.output.name: each for each in (disagreement.differences if disagreement else ())}
        for output in (sink.spec for sink in plan.sinks):
            rows = counted(len(result.expected[output.name]), "row")
            if output.name in differences:
                yield from _difference_lines(differences[output.name], rows)
            else:
                yield f"{_label(output)}: {rows}, the same"
    if disagreement is None:
        compared = any(result.expected.values())
        yield f"ok: folded on {target}, the pipeline gives the same rows as written" + (
            "" if compared else ", but it gives none, so this shows little"
        )
        return
    if result.culprit is None:
        yield f"the {target} program differs from the pipeline as written even with no pass applied"
    else:
        yield f"the first pass that causes this is {result.culprit}; --disable {result.culprit} leaves it out"
    if disagreement.differences and _sums_floats(plan):
        yield "note: float sums vary in their last digits, which can tip a filter, a rounding or a limit after them"


def _label(output: Output) -> str:
    return output.path or "print"


def _difference_lines(difference: Difference, rows: str) -> Iterator[str]:
    missing, extra = difference.missing, difference.extra
    if difference.position is None:
        problem = f"{len(missing):,} only as written (-) and {len(extra):,} only when folded (+)"
    else:
        problem = f"in another order from row {difference.position + 1:,} on, as written (-) and folded (+)"
    yield f"{_label(difference.output)}: {rows} as written; {problem}"
    yield from _row_lines("-", missing, difference.output)
    yield from _row_lines("+", extra, difference.output)


def _row_lines(sign: str, rows: Sequence[Record], output: Output) -> Iterator[str]:
    for row in rows[:ROWS_SHOWN]:
        pairs = zip(output.columns, row, strict=True)
        line = ", ".join(f"{name} = {format_json(value, type)}" for (name, type), value in pairs)
        yield f"  {sign} {visible(line)}"
    if len(rows) > ROWS_SHOWN:
        yield f"  {sign} and {len(rows) - ROWS_SHOWN:,} more"


def _sums_floats(plan: Plan) -> bool:
    return any(
        isinstance(step, Aggregate) and aggregator_of(step).rounds and step.column.type == FLOAT
        for node in plan.nodes
        for step in steps_of(node)
    )
