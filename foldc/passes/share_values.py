"""A costly call or an aggregate that is written twice in a phase is computed once.

    filter f(x) > 0; set y = f(x) + 1      becomes      set t = f(x); filter t > 0; set y = t + 1

It leaves `if a then f(x) else 0` as a first use, since not every row makes that call.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from foldc.passes.chains import append_before
from foldc.passes.costs import is_costly_call
from foldc.passes.notes import Log
from foldc.plan.describe import describe_expression
from foldc.plan.editing import Draft
from foldc.plan.expressions import (
    Call,
    Column,
    Expression,
    PythonCall,
    Ref,
    arguments_of,
    impure_call,
    substitute,
    transform,
    walk,
)
from foldc.plan.nodes import Map, Reduce
from foldc.plan.steps import Aggregate, Compute, Origin, S, Step, expressions_of, meaning_of, with_expressions


def share_values(draft: Draft, log: Log) -> None:
    for reduce in draft.each(Reduce):
        _share_aggregates(draft, log, reduce)
    for reduce in draft.each(Reduce):
        before = draft.input_of(reduce)
        mapper = before.steps if isinstance(before, Map) and draft.is_private(before) else ()
        # The mapper takes the call, and shares it with its own steps in turn.
        if found := _first_repeated((*reduce.keys, *reduce.aggregates), mapper):
            shared = _computing(draft, log, *found[1:])
            keys, aggregates = _reading(shared, reduce.keys), _reading(shared, reduce.aggregates)
            append_before(draft, draft.put(replace(reduce, keys=keys, aggregates=aggregates)), 0, [shared])
    for phase in draft.each(Map):
        steps = phase.steps
        while found := _first_repeated(steps):
            index, shared = found[0], _computing(draft, log, *found[1:])
            steps = (*steps[:index], shared, *_reading(shared, steps[index:]))
        if steps is not phase.steps:
            draft.put(replace(phase, steps=steps))


def _first_repeated(steps: Sequence[Step], earlier: Sequence[Step] = ()) -> tuple[int, Origin, Expression] | None:
    """The first costly call that a step always makes, and that comes again or is always made `earlier`."""
    later = Counter(filter(is_costly_call, walk(*(value for step in steps for value in expressions_of(step)))))
    if not later:
        return None
    later.update(call for step in earlier for call in _sure_calls(*expressions_of(step)))
    for index, step in enumerate(steps):
        for call in _sure_calls(*expressions_of(step)):
            if later[call] > 1 and not impure_call(call):
                return index, step.origin, call
        later.subtract(filter(is_costly_call, walk(*expressions_of(step))))
    return None


def _sure_calls(*values: Expression) -> Iterator[Expression]:
    """The costly calls that no short circuit guards, outermost first."""
    for value in values:
        yield from [value] if is_costly_call(value) else ()
        yield from _sure_calls(*(value.arguments if isinstance(value, Call | PythonCall) else arguments_of(value)[:1]))


def _computing(draft: Draft, log: Log, origin: Origin, call: Expression) -> Compute:
    log.fired(origin.span, f"`{describe_expression(call)}` is computed once for all its uses")
    return Compute(origin, draft.new_column("shared", call.type), call)


def _reading(shared: Compute, steps: Sequence[S]) -> tuple[S, ...]:
    def read(part: Expression) -> Expression:
        return Ref(shared.column) if part == shared.value else part

    return tuple(with_expressions(step, lambda value: transform(value, read)) for step in steps)


def _share_aggregates(draft: Draft, log: Log, reduce: Reduce) -> None:
    kept: dict[object, Aggregate] = {}
    same: dict[Column, Expression] = {}
    for each in reduce.aggregates:
        first = kept.setdefault(each.column if impure_call(*expressions_of(each)) else meaning_of(each), each)
        if first is not each:
            same[each.column] = Ref(first.column)
    if same and not reduce.partial:
        copies = (Compute(reduce.origin, column, same[column]) for column in reduce.columns if column in same)
        results = (replace(step, value=substitute(step.value, same)) for step in reduce.results)
        draft.put(replace(reduce, aggregates=tuple(kept.values()), results=(*copies, *results)))
        log.fired(reduce.origin.span, f"`{reduce.origin.phase}` computes each different aggregate once")
