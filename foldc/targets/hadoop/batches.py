"""Calls of batch functions, and of those that run concurrently.

Each becomes a step of its own, before which rows wait until there are enough.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from foldc.model.specs import PythonFunction
from foldc.model.types import Type
from foldc.plan.expressions import (
    TRUE,
    And,
    Coalesce,
    Column,
    Comprehension,
    Expression,
    If,
    Literal,
    Or,
    Param,
    PythonCall,
    Ref,
    arguments_of,
    python_calls,
)
from foldc.plan.operations import apply, goes_past, is_untrue
from foldc.plan.steps import Compute, S, with_expressions
from foldc.targets.hadoop.code import Flow, tuple_code
from foldc.targets.hadoop.values import truth_code, value_code

BATCH_ROWS = 4096


def takes_batches(function: PythonFunction) -> bool:
    return bool(function.arrays) or function.concurrency > 1


class Hoister:
    """Moves the batch calls of steps into `calls`, each as `if GUARD then CALL else null`."""

    def __init__(self, new_column: Callable[[str, Type], Column]) -> None:
        self._new_column = new_column
        self.calls: list[Compute] = []

    def without_calls(self, step: S) -> S:
        def hoisted(value: Expression, guard: Expression) -> Expression:
            if isinstance(value, Ref | Literal | Param) or not any(
                takes_batches(call.function) for call in python_calls(value)
            ):
                return value
            if isinstance(value, Comprehension):
                # The calls for its items are made one at a time.
                return replace(value, arguments=(hoisted(value.arguments[0], guard), *value.arguments[1:]))
            done: list[Expression] = []
            for argument in value.arguments:
                done.append(hoisted(argument, apply("and", [guard, *_reaching(value, done)])))
            value = replace(value, arguments=tuple(done))
            # The guard is computed once more, which a Python function in it would notice.
            if not (isinstance(value, PythonCall) and takes_batches(value.function)) or python_calls(guard):
                return value
            column = self._new_column(value.function.attribute, value.type)
            self.calls.append(Compute(step.origin, column, If((guard, value, Literal(None, value.type)), value.type)))
            return Ref(column)

        return with_expressions(step, lambda value: hoisted(value, TRUE))


def _reaching(whole: Expression, before: list[Expression]) -> list[Expression]:
    """Conditions that all hold if the operand after those `before` is evaluated."""
    if isinstance(whole, And | Or | Coalesce):
        return [goes_past(whole, each) for each in before]
    if isinstance(whole, If) and before:
        return [before[0] if len(before) == 1 else is_untrue(before[0])]
    return []


def write_batch_call(flow: Flow, step: Compute, carried: Iterable[Column], flush: str) -> Flow:
    """Gives the flow of the rows with their results, inside the function `flush`."""
    scope, (guard, call, _) = flow.scope, arguments_of(step.value)
    assert isinstance(call, PythonCall)
    kind = "batch_memo" if call.cached and not call.function.arrays else "function"
    function = scope.once(call.function.name, f"task.{kind}({call.function.name!r})")
    held, arguments = (scope.new_variable(f"{step.column.name}_{role}", "[]") for role in ("rows", "arguments"))
    row, given = tuple_code(scope.variables(carried)), tuple_code(value_code(flow, each) for each in call.arguments)
    flow.block.line(
        f"{arguments}.append({given}{f' if {truth_code(flow, guard)} else None' * (guard != TRUE)})", step.origin
    )
    flow.block.line(f"{held}.append({row})")
    flow.block.under(f"if len({held}) >= {BATCH_ROWS}:").line(f"{flush}()")
    flushing = replace(scope.inner_function(flush), rows=flow.rows, present=flow.present)
    results = flushing.loop(
        f"for {row}, {scope.variable(step.column)} in zip({held}, {function}.each({arguments})):", step.origin
    )
    flushing.block.line(f"{held}.clear()")
    flushing.block.line(f"{arguments}.clear()")
    return results
