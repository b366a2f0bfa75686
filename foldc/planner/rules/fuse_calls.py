"""Neighbouring Python calls, with the simple steps between them, run in one trip to Python.

    filter f(x) > 1; set y = g(lower(s)) * 2
    becomes
    set g_argument = lower(s); [set f = f(x); filter f > 1; set g = g(g_argument)]; set y = g * 2

It leaves calls that have a step between them which the engine must compute, such as a lookup or one that can fail.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeGuard, cast

from foldc.passes.notes import Log, Obstacle
from foldc.plan.calls import python_template
from foldc.plan.dataflow import row_steps
from foldc.plan.editing import Draft
from foldc.plan.expressions import (
    Call,
    Coalesce,
    Comprehension,
    Expression,
    Literal,
    Param,
    PythonCall,
    Ref,
    ShortCircuit,
    arguments_of,
    can_fail,
    columns_in,
    impure_call,
    python_calls,
    transform,
)
from foldc.plan.nodes import Map, Reduce
from foldc.plan.steps import Compute, Filter, MapStep, defined_by, expressions_of, with_expressions
from foldc.planner.planning import Planning

# A deeper expression is left to the engine.
_MOST_LEVELS = 8


def fuse_calls(planning: Planning, log: Log) -> None:
    if not planning.plan.functions:
        return
    with planning.editing() as draft:
        for node in draft.plan.nodes:
            if len(python_calls(*(value for step in row_steps(node) for value in expressions_of(step)))) < 2:
                continue
            parts = [part for step in row_steps(node) for part in _with_calls_apart(draft, step)]
            steps = _arranged(_with_pure_calls_late(parts))
            runs = list(runs_in(steps))
            _note(log, steps, runs)
            if runs and isinstance(node, Map):
                planning.fused.add(draft.put(replace(node, steps=tuple(steps))).id)
            elif runs and isinstance(node, Reduce):
                planning.fused.add(draft.put(replace(node, results=cast(tuple[Compute, ...], tuple(steps)))).id)


def runs_in(steps: Sequence[MapStep]) -> Iterator[tuple[Filter | Compute, ...]]:
    """The steps of each run, from its first call to its last."""
    calls: list[int] = []
    for position, step in enumerate([*steps, None]):
        if step and _is_call(step):
            calls.append(position)
        elif not (step and _is_simple_step(step)):
            if len(calls) > 1:
                yield cast(tuple[Filter | Compute, ...], tuple(steps[calls[0] : calls[-1] + 1]))
            calls = []


def _note(log: Log, steps: Sequence[MapStep], runs: Sequence[Sequence[MapStep]]) -> None:
    def name(step: MapStep) -> str:
        return f"`{python_calls(*expressions_of(step))[0].function.attribute}`"

    for run in runs:
        log.fired(run[0].origin.span, f"{', '.join(map(name, filter(_is_call, run)))} run in one trip to Python")
    for before, after in pairwise(position for position, step in enumerate(steps) if _is_call(step)):
        if between := next((step for step in steps[before + 1 : after] if not _is_simple_step(step)), None):
            subject = f"{name(steps[after])} is not fused with {name(steps[before])}"
            log.declined(
                between.origin.span, subject, Obstacle(f"the engine computes {log.quote(between)} between them")
            )


def _may_fuse(call: PythonCall) -> bool:
    """A batch function needs no Python values, one that waits has threads, and an inlined one is seldom called."""
    return not (call.function.arrays or call.function.waits or call.function.inlined_from)


def _is_call(step: MapStep) -> TypeGuard[Compute]:
    """Whether the step is just a call on columns."""
    if not (isinstance(step, Compute) and isinstance(step.value, PythonCall)):
        return False
    return _may_fuse(step.value) and all(isinstance(argument, Ref) for argument in step.value.arguments)


def _is_simple(value: Expression, levels: int = _MOST_LEVELS) -> bool:
    """Whether Python's own operators compute it, with no import and no failure."""
    match value:
        case Ref() | Param() | Literal(None | str() | int()):
            return True
        case Literal(float(number)):
            return math.isfinite(number)
        case Call(function) if function.can_fail or not python_template(value):
            return False
        case Call() | ShortCircuit():
            # In Python, each operand of a `coalesce` is nested in the one before.
            levels -= len(value.arguments) * isinstance(value, Coalesce)
            return levels > 0 and all(_is_simple(argument, levels - 1) for argument in value.arguments)
    return False


def _is_simple_step(step: MapStep) -> bool:
    return isinstance(step, Filter | Compute) and all(map(_is_simple, expressions_of(step)))


def _can_hoist(value: Expression) -> bool:
    """Whether each of its calls may be fused, and is made in every row."""
    if isinstance(value, ShortCircuit | Comprehension) and python_calls(*value.arguments[1:]):
        return False
    return (not isinstance(value, PythonCall) or _may_fuse(value)) and all(map(_can_hoist, arguments_of(value)))


def _with_calls_apart(draft: Draft, step: MapStep) -> list[MapStep]:
    """The step, after a step for each of its calls and for each of their arguments that is no column."""
    parts: list[MapStep] = []

    def column_of(name: str, value: Expression) -> Ref:
        if isinstance(value, Ref):
            return value
        parts.append(Compute(step.origin, column := draft.new_column(name, value.type), value))
        return Ref(column)

    def hoisted(part: Expression) -> Expression:
        if not isinstance(part, PythonCall):
            return part
        name = part.function.attribute
        arguments = tuple(column_of(f"{name}_argument", argument) for argument in part.arguments)
        return column_of(f"{name}_result", replace(part, arguments=arguments))

    if not all(map(_can_hoist, expressions_of(step))):
        return [step]
    rest = with_expressions(step, lambda value: transform(value, hoisted))
    if isinstance(step, Compute) and isinstance(step.value, PythonCall):
        return [*parts[:-1], replace(cast(Compute, parts[-1]), column=step.column)]
    return [*parts, rest]


def _with_pure_calls_late(steps: Sequence[MapStep]) -> list[MapStep]:
    """Each goes after the filters that do not need it, and so is made for fewer rows."""
    later: list[MapStep] = []
    for step in reversed(steps):
        position = 0
        if _is_call(step) and not impure_call(step.value):
            for index, other in enumerate(later):
                if not isinstance(other, Filter | Compute) or step.column in columns_in(*expressions_of(other)):
                    break
                position = index + 1 if isinstance(other, Filter) else position
        later.insert(position, step)
    return later


def _arranged(steps: Sequence[MapStep]) -> list[MapStep]:
    """Moves what only the engine can compute out from between calls, where that changes no row."""
    done: list[MapStep] = []
    # The open run, and the steps that wait to see whether a later call needs them.
    run: list[MapStep] = []
    waiting: list[MapStep] = []
    for step in steps:
        if run and isinstance(step, Filter | Compute) and not python_calls(*expressions_of(step)):
            waiting.append(step)
        elif run and _is_call(step) and (split := _split(run, waiting, step)):
            ahead, inside, waiting = split
            done += ahead
            run += [*inside, step]
        else:
            done += [*run, *waiting]
            run, waiting = [], []
            (run if _is_call(step) else done).append(step)
    return [*done, *run, *waiting]


def _split(
    run: Sequence[MapStep], waiting: Sequence[MapStep], call: Compute
) -> tuple[list[MapStep], list[MapStep], list[MapStep]] | None:
    """For the call to join the run: the steps that go ahead of the run, into it, and after it."""
    wanted, needed = columns_in(call.value), set()
    for position, step in reversed(list(enumerate(waiting))):
        if isinstance(step, Filter) or not wanted.keys().isdisjoint(defined_by(step)):
            needed.add(position)
            wanted |= columns_in(*expressions_of(step))
    ahead: list[MapStep] = []
    inside: list[MapStep] = []
    for step in (waiting[position] for position in sorted(needed)):
        if isinstance(step, Compute) and _may_go_ahead(step, [*run, *inside]):
            ahead.append(step)
        elif _is_simple_step(step):
            inside.append(step)
        else:
            return None
    return ahead, inside, [step for position, step in enumerate(waiting) if position not in needed]


def _may_go_ahead(step: Compute, run: Sequence[MapStep]) -> bool:
    is_guarded = can_fail(step.value) and any(isinstance(each, Filter) for each in run)
    return not is_guarded and columns_in(step.value).keys().isdisjoint(c for each in run for c in defined_by(each))
