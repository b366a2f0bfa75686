"""The body of a Python function takes the place of its call, as the plan's own expressions.

    set n = words(line)      becomes      set n = length(words of line), or the call in a row where that is in doubt

A function that has a translation is pure, whether or not its import says so. One stays Python if any part of it has
none, such as a `while` loop or a `print`.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from typing import cast

from foldc.model.specs import PythonFunction, source_digest
from foldc.model.types import Type
from foldc.passes.chains import append_before
from foldc.passes.inlining.module import Module, can_reach
from foldc.passes.inlining.translation import translate
from foldc.passes.inlining.values import Unsupported
from foldc.passes.notes import Log, Obstacle
from foldc.plan.dataflow import expressions_in, steps_of
from foldc.plan.editing import Draft
from foldc.plan.expressions import (
    And,
    Column,
    Comprehension,
    Expression,
    If,
    Literal,
    Param,
    PythonCall,
    Ref,
    ShortCircuit,
    can_fail,
    columns_in,
    impure_call,
    is_item,
    python_calls,
    transform,
)
from foldc.plan.nodes import ConditionalJoin, Map, Node, Plan, Reduce, Window
from foldc.plan.operations import apply
from foldc.plan.steps import Compute, Filter, Origin, S, expressions_of, with_expressions
from foldc.runtime.udf.sources import source_trees

# The pass runs in each round of folding.
_parsed = lru_cache(16)(Module)


def inline_calls(draft: Draft, log: Log) -> None:
    if all(function.inlined_from for function in draft.plan.functions):
        return
    inliner = _Inliner(draft, log)
    for node in draft.plan.nodes:
        if any(inliner.has_translation(call.function) for call in python_calls(*expressions_in(node))):
            draft.put(inliner.node(draft.nodes[node.id]))
        inliner.note_declined(node)
    if inliner.inlined:
        functions = tuple(inliner.inlined.get(each, each) for each in draft.plan.functions)
        draft.plan = replace(draft.plan, functions=functions)


def _modules_of(plan: Plan) -> dict[str, Module]:
    """A run loads all the pipeline's files into one process, with those that they import from their folders."""
    paths = {module: (plan.file.parent / module).resolve() for module, _ in plan.python_files}
    files = {file: tree for path in paths.values() for file, tree in source_trees(str(path)).items()}
    return {
        module: _parsed(source, tuple(tree for tree in files.values() if can_reach(paths[module].stem, tree)))
        for module, source in plan.python_files
    }


class _Inliner:
    def __init__(self, draft: Draft, log: Log) -> None:
        self._draft = draft
        self._log = log
        self._sources = dict(draft.plan.python_files)
        self._modules = _modules_of(draft.plan)
        # Each function that has a translation, as it is declared from now on; and why each other has none.
        self.inlined: dict[PythonFunction, PythonFunction] = {}
        self._obstacles: dict[PythonFunction, Obstacle] = {}
        for function in draft.plan.functions:
            if not function.inlined_from and function.module in self._sources:
                self._try(function)

    def _try(self, function: PythonFunction) -> None:
        source = self._sources[function.module]
        arguments = [Ref(self._draft.new_column("argument", type)) for type in function.parameters]
        try:
            found = translate(
                self._modules[function.module], function, arguments, self._draft.new_column, is_pure=function.pure
            )
        except Unsupported as stopped:
            where = f"{function.module}:{stopped.line}" if stopped.line else function.module
            self._obstacles[function] = Obstacle(f"{where} has {stopped}")
            return
        if python_calls(found.value) and not self._draft.plan.can_skip_calls:
            self._obstacles[function] = Obstacle("unusual rows would call it, and this engine then sends it every row")
        else:
            self.inlined[function] = function._replace(pure=True, inlined_from=source_digest(source))

    def has_translation(self, function: PythonFunction) -> bool:
        return function in self.inlined

    def note_declined(self, node: Node) -> None:
        for step in steps_of(node):
            for call in python_calls(*expressions_of(step)):
                if obstacle := self._obstacles.get(call.function):
                    self._log.declined(step.origin.span, f"`{call.function.attribute}` stays Python", obstacle)

    def node(self, node: Node) -> Node:
        match node:
            case Map():
                return replace(node, steps=self._steps(node.steps))
            case Window():
                return replace(node, steps=self._steps(node.steps))
            case Reduce():
                before: list[Compute] = []
                keys = tuple(self._step(key, before) for key in node.keys)
                aggregates = tuple(self._step(aggregate, before) for aggregate in node.aggregates)
                if before:
                    append_before(self._draft, node, 0, before)
                node = cast(Reduce, self._draft.nodes[node.id])
                return replace(node, keys=keys, aggregates=aggregates, results=self._steps(node.results))
            case ConditionalJoin():
                return replace(node, condition=transform(node.condition, self._marked))
        return node

    def _marked(self, part: Expression) -> Expression:
        """A call that stays is still known to be pure."""
        if isinstance(part, PythonCall):
            return replace(part, function=self.inlined.get(part.function, part.function))
        return part

    def _steps(self, steps: Sequence[S]) -> tuple[S, ...]:
        written: list[S] = []
        for step in steps:
            before: list[Compute] = []
            step = self._step(step, before)
            written += [*cast(list[S], before), step]
        return tuple(written)

    def _step(self, step: S, before: list[Compute]) -> S:
        """Adds what must be computed first to `before`."""
        step = with_expressions(step, partial(self._expression, step.origin, before, is_guarded=False))
        return cast(S, replace(step, condition=_as_filter(step.condition))) if isinstance(step, Filter) else step

    def _expression(self, origin: Origin, before: list[Compute], part: Expression, *, is_guarded: bool) -> Expression:
        if isinstance(part, Ref | Literal | Param):
            return part
        guards = isinstance(part, ShortCircuit | Comprehension)
        arguments = [
            self._expression(origin, before, each, is_guarded=is_guarded or (index > 0 and guards))
            for index, each in enumerate(part.arguments)
        ]
        part = replace(part, arguments=tuple(arguments))
        if not isinstance(part, PythonCall) or part.function not in self.inlined:
            return part
        name = f"`{part.function.attribute}`"
        if (is_guarded and can_fail(*arguments)) or impure_call(*arguments):
            self._log.fired(origin.span, f"{name} is pure, but is inlined only if its arguments are `set` first")
            return self._marked(part)
        return self._translated(origin, before, part)

    def _translated(self, origin: Origin, before: list[Compute], call: PythonCall) -> Expression:
        function, steps, numbers = call.function, list[Compute](), count(1)

        def new_column(name: str, type: Type) -> Column:
            return self._draft.new_column(name if name == "item" else f"{function.attribute}_{next(numbers)}", type)

        def held(argument: Expression) -> Expression:
            if isinstance(argument, Ref | Literal | Param) or any(map(is_item, columns_in(argument))):
                return argument
            steps.append(Compute(origin, new_column("", argument.type), argument))
            return Ref(steps[-1].column)

        module, arguments = self._modules[function.module], list(map(held, call.arguments))
        try:
            found = translate(module, self.inlined[function], arguments, new_column, is_pure=function.pure)
        except Unsupported:  # For these literals, it always raises.
            return self._marked(call)
        falls_back = bool(python_calls(found.value))
        inside = replace(origin, is_inside_call=falls_back)
        before += [*steps, *(Compute(inside, column, value) for column, value in found.columns)]
        doubts = ", and is called only for unusual rows" * falls_back
        self._log.fired(origin.span, f"`{function.attribute}` is inlined{doubts}")
        return found.value


def _as_filter(condition: Expression) -> Expression:
    """A filter takes null for false, so `if a then b else null` is `a and b`, whose parts can move apart."""
    match condition:
        case If((test, then, Literal(None))) if not can_fail(then):
            return apply("and", [test, _as_filter(then)])
        case And(parts):
            return apply("and", list(map(_as_filter, parts)))
    return condition
