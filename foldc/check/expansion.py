"""Checks a chain's phases in order, inlining each stage."""

from collections.abc import Sequence
from functools import partial
from typing import assert_never

from foldc.check import phases
from foldc.check.aggregates import AggregateGroup
from foldc.check.assertions import check_assertion
from foldc.check.column_parameters import with_columns
from foldc.check.expressions import Expressions
from foldc.check.joins import check_join
from foldc.check.loops import check_repeat
from foldc.check.rows import ERROR_TYPE, Rows, unknown_rows
from foldc.check.scope import FnDefinition, Scope, StageArgument, StageDefinition, StageParam, Symbol
from foldc.check.settings import chosen_stage
from foldc.check.types import resolve_type, special_kind
from foldc.hints import did_you_mean
from foldc.model.types import TEXT
from foldc.model.wording import counted
from foldc.plan.expressions import Literal, SortKey
from foldc.syntax import tree
from foldc.syntax.context import ASSERTION_WORDS, PHASE_WORDS, SET_WORDS, STEP_WORDS
from foldc.syntax.foreign import phase_hint
from foldc.syntax.limits import MAX_STAGE_DEPTH
from foldc.syntax.suggestions import suggest


def check_phases(scope: Scope, rows: Rows, written: Sequence[tree.Phase]) -> Rows:
    for phase in written:
        scope.state.charge(phase.span, phases=1)
        before, rows = rows, _phase(scope, rows, phase)
        if rows.node != before.node and not isinstance(phase, tree.Use | tree.Repeat) and not scope.state.is_dry_run:
            scope.state.named[scope.state.nodes[rows.node].origin.phase] = rows.node
    return rows


def _phase(scope: Scope, rows: Rows, phase: tree.Phase) -> Rows:
    match phase:
        case tree.Map():
            return phases.check_map(scope, rows, phase)
        case tree.Reduce():
            return phases.check_reduce(scope, rows, phase)
        case tree.Window():
            return phases.check_window(scope, rows, phase)
        case tree.Join():
            return check_join(scope, rows, phase)
        case tree.Union():
            return phases.check_union(scope, rows, phase)
        case tree.SetOperation():
            return phases.check_set_operation(scope, rows, phase)
        case tree.Barrier():
            return phases.check_barrier(scope, rows, phase)
        case tree.Assertion():
            return check_assertion(scope, rows, phase)
        case tree.Repeat():
            return _repeat(scope, rows, phase)
        case tree.Use():
            return _use(scope, rows, phase)
        case _:
            assert_never(phase)


def _enter(scope: Scope, phase: tree.Use | tree.Repeat, stage: tree.Stage | None) -> None:
    if len(scope.state.expanding) >= MAX_STAGE_DEPTH:
        scope.state.abort(phase.span, f"stages and repeats are nested deeper than the limit of {MAX_STAGE_DEPTH}")
    scope.state.expanding.append((phase, stage))


def _repeat(scope: Scope, rows: Rows, phase: tree.Repeat) -> Rows:
    _enter(scope, phase, None)
    rows = check_repeat(scope, rows, phase, partial(check_phases, scope, written=phase.phases))
    scope.state.expanding.pop()
    return rows


def _stage_named(scope: Scope, name: tree.Name) -> StageDefinition | None:
    if declared := scope.stages.get(name.text):
        stage = scope.use(declared)
        return chosen_stage(stage) if isinstance(stage, StageParam) else stage

    def hint() -> str | None:
        if name.text in scope.datasets:
            return f"`{name.text}` is a dataset: use `join`, `lookup` or `union`"
        if name.text in ("write", "print"):
            return "an output cannot be part of a stage or a `repeat`"
        if name.text in STEP_WORDS:
            return f"a step goes inside a phase: `-> map {{ {name.text} ... }}`"
        close = did_you_mean(name.text, [*scope.stages, *PHASE_WORDS, *ASSERTION_WORDS, *SET_WORDS])
        return (
            close or scope.other_kind(name.text) or phase_hint(name.text) or suggest(name.text, scope.stages, "stages")
        )

    scope.missing(name, "stage", hint)
    return None


def _use(scope: Scope, rows: Rows, use: tree.Use) -> Rows:
    state = scope.state
    stage = _stage_named(scope, use.name)
    if stage is None:
        return unknown_rows()
    active = [outer for _, outer in state.expanding if outer]
    for start, outer in enumerate(active):
        # With other arguments for its `stage` parameters, a stage may well end.
        if outer is stage.syntax and not any(special_kind(each.type) == "stage" for each in outer.parameters):
            cycle = " -> ".join(each.name.text for each in (*active[start:], outer))
            state.error(use.span, f"stage `{outer.name.text}` uses itself: {cycle}", "to loop, use `repeat`")
            return unknown_rows()
    inner, columns = _with_arguments(scope, use, stage)
    if None in columns.values():
        return unknown_rows()
    _enter(scope, use, stage.syntax)
    result = check_phases(inner, rows, with_columns(state, stage.syntax, columns))
    state.expanding.pop()
    if not state.is_dry_run:
        state.named.setdefault(stage.syntax.name.text, result.node)
        state.named.setdefault(use.name.text, result.node)
    return result


def _with_arguments(scope: Scope, use: tree.Use, stage: StageDefinition) -> tuple[Scope, dict[str, tree.Name | None]]:
    """The scope of the body, and the name given for each `column` parameter."""
    state, title = scope.state, f"`{stage.syntax.name.text}`"
    state.used.add(stage.syntax.name.span)
    names = [parameter.name.text for parameter in stage.syntax.parameters]
    given: dict[str, tree.Expression] = {}
    by_name = has_errors = False
    for position, argument in enumerate(use.arguments):
        name = argument.name.text if argument.name else names[position] if position < len(names) else None
        by_name |= argument.name is not None
        if by_name and not argument.name:
            state.error(argument.span, "an argument without a name cannot follow one with a name")
        elif name is None:
            state.error(argument.span, f"stage {title} has {counted(len(names), 'parameter')}")
        elif name not in names:
            state.error(argument.span, f"stage {title} has no parameter `{name}`", suggest(name, names, "parameters"))
        elif name in given:
            state.error(argument.span, f"`{name}` is given twice")
        else:
            given[name] = argument.value
            continue
        has_errors = True
    inner, columns = stage.scope.inner(), {}
    for parameter in stage.syntax.parameters:
        name = parameter.name.text
        if name not in given and not parameter.default and not has_errors:
            state.error(use.span, f"stage {title} needs a value for `{name}`", f"write `{use.name.text}({name} = ...)`")
        value = given.get(name, parameter.default)
        _bind(inner, parameter, value, scope if name in given else stage.scope)
        if special_kind(parameter.type) == "column":
            columns[name] = value if isinstance(value, tree.Name) else None
    return inner, columns


def _bind(inner: Scope, parameter: tree.Parameter, value: tree.Expression | None, outer: Scope) -> None:
    """Give a stage's parameter the value that was written in the scope `outer`."""
    name, kind = parameter.name, special_kind(parameter.type)
    inner.state.charge(parameter.span, parts=1)
    if kind in ("dataset", "stage", "column") and value and not isinstance(value, tree.Name):
        inner.state.error(value.span, f"`{name.text}` must be the name of a {kind}")
    if kind == "dataset":
        inner.datasets[name.text] = Symbol(name.span, outer.dataset(value) if isinstance(value, tree.Name) else None)
    elif kind == "stage":
        stage = _stage_named(outer, value) if isinstance(value, tree.Name) else None
        inner.stages[name.text] = Symbol(name.span, stage)
    elif kind != "column":
        type = TEXT if kind == "path" else resolve_type(inner, parameter.type)
        fits = type and value and Expressions(outer).of_type(value, type, f"`{name.text}`")
        inner.values[name.text] = Symbol(
            name.span, StageArgument(value, outer, type) if type and value and fits else None
        )


def check_declaration(stage: StageDefinition) -> None:
    """Check what does not depend on a use: the parameters and their defaults, and the body if nothing uses it."""
    state, syntax = stage.scope.state, stage.syntax
    seen: dict[str, Symbol[None]] = {}
    inner = stage.scope.inner()
    with state.dry_run():
        for parameter in syntax.parameters:
            stage.scope.declare(seen, parameter.name, None)
            _bind(inner, parameter, parameter.default, stage.scope)
        columns = {each.name.text: each.name for each in syntax.parameters if special_kind(each.type) == "column"}
        if syntax.name.span not in state.used:
            check_phases(inner, unknown_rows(), with_columns(state, syntax, columns))


def check_fn(fn: FnDefinition) -> None:
    """Check what does not depend on a use: the parameters, and the names in the body if nothing uses it."""
    state, syntax, inner = fn.scope.state, fn.syntax, fn.scope.inner()
    seen: dict[str, Symbol[None]] = {}
    with state.dry_run():
        for parameter in syntax.parameters:
            fn.scope.declare(seen, parameter.name, None)
            inner.values[parameter.name.text] = Symbol(parameter.name.span, None)
            if special_kind(parameter.type) != "column":
                resolve_type(fn.scope, parameter.type)
        if syntax.name.span not in state.used:
            rows, anything = unknown_rows(), (SortKey(Literal(None, ERROR_TYPE)),)
            Expressions(inner, rows, AggregateGroup("", rows, is_window=True, order=anything), inside=(syntax,)).check(
                syntax.value
            )
