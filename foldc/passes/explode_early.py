"""A comprehension that is only exploded becomes steps on rows. Its list is never built, and other folds see its parts.

    explode y = [f(x) for x in items if c(x)]      becomes      explode x = items; filter c(x); set y = f(x)

It leaves `explode ... else null`, which must know whether any item passes.
"""

from dataclasses import replace

from foldc.model.types import BOOL
from foldc.passes.notes import Log
from foldc.plan.dataflow import needed_before
from foldc.plan.editing import Draft
from foldc.plan.expressions import Comprehension, Literal, Ref, substitute
from foldc.plan.nodes import Map
from foldc.plan.steps import Compute, Explode, Filter, MapStep


def explode_early(draft: Draft, log: Log) -> None:
    for phase in draft.each(Map):
        steps: list[MapStep] = []
        for index, step in enumerate(phase.steps):
            if isinstance(step, Explode) and (whole := _exploded_comprehension(phase, index, step)):
                if whole is not step.items:
                    steps.pop()
                steps += _on_rows(draft, step, whole)
                log.fired(step.origin.span, f"`{step.column.name}` is computed after the `explode`, with no list")
            else:
                steps.append(step)
        if tuple(steps) != phase.steps:
            draft.put(replace(phase, steps=tuple(steps)))


def _exploded_comprehension(phase: Map, index: int, step: Explode) -> Comprehension | None:
    """One that is written in the step, or is `set` just before it and has no other use."""
    match step.items, phase.steps[:index]:
        case Comprehension() as whole, _:
            return whole
        case Ref(column), [*_, Compute(column=defined, value=Comprehension() as whole)] if column == defined:
            return None if column in needed_before(phase.steps[index + 1 :], phase.columns) else whole
    return None


def _on_rows(draft: Draft, step: Explode, whole: Comprehension) -> list[MapStep]:
    is_changed = whole.arguments[2] != Ref(whole.item)
    item = draft.new_column(whole.item.name, whole.item.type) if is_changed else step.column
    items, condition, value = (substitute(part, {whole.item: Ref(item)}) for part in whole.arguments)
    steps: list[MapStep] = [Explode(step.origin, item, items)]
    if condition != Literal(True, BOOL):
        steps.append(Filter(step.origin, condition))
    return [*steps, Compute(step.origin, step.column, value)] if is_changed else steps
