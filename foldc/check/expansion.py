"""Running through a chain's phases, with each stage and `repeat` written out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from foldc.check import phases
from foldc.check.aggregates import Group
from foldc.check.assertions import check_assertion
from foldc.check.column_parameters import with_columns
from foldc.check.draft import Cost
from foldc.check.expressions import Expressions
from foldc.check.joins import check_join
from foldc.check.rows import BROKEN, Rows, unknown_rows
from foldc.check.scope import Bound, Choice, Declared, Fn, Scope, Stage
from foldc.check.settings import chosen_stage
from foldc.check.types import resolve_type, special_kind
from foldc.model.types import INT, TEXT
from foldc.plan.expressions import Literal, SortKey
from foldc.syntax import tree
from foldc.syntax.context import ASSERTION_WORDS, PHASE_WORDS, STEP_WORDS
from foldc.syntax.limits import MAX_STAGE_DEPTH
from foldc.syntax.suggestions import did_you_mean, suggest


def check_phases(scope: Scope, rows: Rows, written: Sequence[tree.Phase]) -> Rows:
    for phase in written:
        scope.draft.spend(phase.span, phases=1)
        before, rows = rows, _phase(scope, rows, phase)
        if rows.node != before.node and not isinstance(phase, tree.Use | tree.Repeat) and not scope.draft.rehearsing:
            scope.draft.named[scope.draft.nodes[rows.node].origin.phase] = rows.node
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
    if len(scope.draft.expanding) >= MAX_STAGE_DEPTH:
        scope.draft.give_up(phase.span, f"stages and repeats are nested deeper than the limit of {MAX_STAGE_DEPTH}")
    scope.draft.expanding.append((phase, stage))


def _repeat(scope: Scope, rows: Rows, phase: tree.Repeat) -> Rows:
    draft = scope.draft
    count = Expressions(scope, compile_time=True).of_type(phase.times, INT, "the count of `repeat`")
    times = count.value if isinstance(count, Literal) else None
    if count and (times is None or times < 0):
        draft.error(phase.times.span, "`repeat` needs a whole number, 0 or more", "use literals, params, `+`, `-`, `*`")
    _enter(scope, phase, None)
    if not times or times < 0 or draft.rehearsing:
        with draft.rehearsal():
            _one_round(scope, rows, phase)
    elif phase.phases:
        errors, spent = len(draft.errors), draft.spent
        rows = _one_round(scope, rows, phase)
        if len(draft.errors) == errors:
            # Each round costs what the first did, so an excess is refused before the work.
            total = (start + times * (now - start) for start, now in zip(spent, draft.spent, strict=True))
            draft.afford(phase.span, Cost(*total))
            for _ in range(times - 1):
                rows = _one_round(scope, rows, phase)
    draft.expanding.pop()
    return rows


def _one_round(scope: Scope, before: Rows, phase: tree.Repeat) -> Rows:
    draft = scope.draft
    after = check_phases(scope, before, phase.phases)
    hint = "the phases of a `repeat` must give back the columns that they take"
    if difference := phases.column_difference(before, after):
        draft.error(phase.span, f"the result of a round {difference}", hint)
        return unknown_rows()
    if not (before.complete and after.complete):
        return before
    columns = tuple(column for name in before.names if (column := after.get(name)))
    retype = "convert it with `set`, before the `repeat` or at the end of a round"
    for old, new in zip(before.columns, columns, strict=True):
        if old.type != new.type and BROKEN not in (old.type, new.type):
            draft.error(phase.span, f"`{old.name}` is {old.type} before a round, but {new.type} after it", retype)
            return before
    if after.names != before.names:
        draft.nodes[after.node] = replace(draft.nodes[after.node], columns=columns)
    return Rows(after.node, columns)


def _stage_named(scope: Scope, name: tree.Name) -> Stage | None:
    if declared := scope.stages.get(name.text):
        stage = scope.use(declared)
        return chosen_stage(stage) if isinstance(stage, Choice) else stage

    def hint() -> str | None:
        if name.text in scope.datasets:
            return f"`{name.text}` is a dataset: use `join`, `lookup` or `union`"
        if name.text in ("write", "print"):
            return "an output cannot be part of a stage or a `repeat`"
        if name.text in STEP_WORDS:
            return f"a step goes inside a phase: `-> map {{ {name.text} ... }}`"
        close = did_you_mean(name.text, [*scope.stages, *PHASE_WORDS, *ASSERTION_WORDS])
        return close or scope.other_meaning(name.text) or suggest(name.text, scope.stages, "stages")

    scope.missing(name, "stage", hint)
    return None


def _use(scope: Scope, rows: Rows, use: tree.Use) -> Rows:
    draft = scope.draft
    stage = _stage_named(scope, use.name)
    if stage is None:
        return unknown_rows()
    under_way = [outer for _, outer in draft.expanding if outer]
    for start, outer in enumerate(under_way):
        # With other arguments for its `stage` parameters, a stage may well end.
        if outer is stage.syntax and not any(special_kind(each.type) == "stage" for each in outer.parameters):
            cycle = " -> ".join(each.name.text for each in (*under_way[start:], outer))
            draft.error(use.span, f"stage `{outer.name.text}` uses itself: {cycle}", "to loop, use `repeat`")
            return unknown_rows()
    inner, columns = _with_arguments(scope, use, stage)
    if None in columns.values():
        return unknown_rows()
    _enter(scope, use, stage.syntax)
    result = check_phases(inner, rows, with_columns(draft, stage.syntax, columns))
    draft.expanding.pop()
    if not draft.rehearsing:
        draft.named.setdefault(stage.syntax.name.text, result.node)
        draft.named.setdefault(use.name.text, result.node)
    return result


def _with_arguments(scope: Scope, use: tree.Use, stage: Stage) -> tuple[Scope, dict[str, tree.Name | None]]:
    """The scope of the body, and the name given for each `column` parameter."""
    draft, title = scope.draft, f"`{stage.syntax.name.text}`"
    draft.used.add(stage.syntax.name.span)
    names = [parameter.name.text for parameter in stage.syntax.parameters]
    given: dict[str, tree.Expression] = {}
    by_name = has_errors = False
    for position, argument in enumerate(use.arguments):
        name = argument.name.text if argument.name else names[position] if position < len(names) else None
        by_name |= argument.name is not None
        if by_name and not argument.name:
            draft.error(argument.span, "an argument without a name cannot follow one with a name")
        elif name is None:
            draft.error(argument.span, f"stage {title} has {len(names)} parameter{'s' * (len(names) != 1)}")
        elif name not in names:
            draft.error(argument.span, f"stage {title} has no parameter `{name}`", suggest(name, names, "parameters"))
        elif name in given:
            draft.error(argument.span, f"`{name}` is given twice")
        else:
            given[name] = argument.value
            continue
        has_errors = True
    inner, columns = stage.scope.inner(), {}
    for parameter in stage.syntax.parameters:
        name = parameter.name.text
        if name not in given and not parameter.default and not has_errors:
            draft.error(use.span, f"stage {title} needs a value for `{name}`", f"write `{use.name.text}({name} = ...)`")
        value = given.get(name, parameter.default)
        _bind(inner, parameter, value, scope if name in given else stage.scope)
        if special_kind(parameter.type) == "column":
            columns[name] = value if isinstance(value, tree.Name) else None
    return inner, columns


def _bind(inner: Scope, parameter: tree.Parameter, value: tree.Expression | None, outer: Scope) -> None:
    """Give a stage's parameter the value that was written in the scope `outer`."""
    name, kind = parameter.name, special_kind(parameter.type)
    inner.draft.spend(parameter.span, parts=1)
    if kind in ("dataset", "stage", "column") and value and not isinstance(value, tree.Name):
        inner.draft.error(value.span, f"`{name.text}` must be the name of a {kind}")
    if kind == "dataset":
        inner.datasets[name.text] = Declared(name.span, outer.dataset(value) if isinstance(value, tree.Name) else None)
    elif kind == "stage":
        stage = _stage_named(outer, value) if isinstance(value, tree.Name) else None
        inner.stages[name.text] = Declared(name.span, stage)
    elif kind != "column":
        type = TEXT if kind == "path" else resolve_type(inner, parameter.type)
        fits = type and value and Expressions(outer).of_type(value, type, f"`{name.text}`")
        inner.values[name.text] = Declared(name.span, Bound(value, outer, type) if type and value and fits else None)


def check_declaration(stage: Stage) -> None:
    """Check what does not depend on a use: the parameters and their defaults, and the body if nothing uses it."""
    draft, syntax = stage.scope.draft, stage.syntax
    seen: dict[str, Declared[None]] = {}
    inner = stage.scope.inner()
    with draft.rehearsal():
        for parameter in syntax.parameters:
            stage.scope.declare(seen, parameter.name, None)
            _bind(inner, parameter, parameter.default, stage.scope)
        columns = {each.name.text: each.name for each in syntax.parameters if special_kind(each.type) == "column"}
        if syntax.name.span not in draft.used:
            check_phases(inner, unknown_rows(), with_columns(draft, syntax, columns))


def check_fn(fn: Fn) -> None:
    """Check what does not depend on a use: the parameters, and the names in the body if nothing uses it."""
    draft, syntax, inner = fn.scope.draft, fn.syntax, fn.scope.inner()
    seen: dict[str, Declared[None]] = {}
    with draft.rehearsal():
        for parameter in syntax.parameters:
            fn.scope.declare(seen, parameter.name, None)
            inner.values[parameter.name.text] = Declared(parameter.name.span, None)
            if special_kind(parameter.type) != "column":
                resolve_type(fn.scope, parameter.type)
        if syntax.name.span not in draft.used:
            rows, anything = unknown_rows(), (SortKey(Literal(None, BROKEN)),)
            Expressions(inner, rows, Group("", rows, is_window=True, order=anything), inside=(syntax,)).check(
                syntax.value
            )
