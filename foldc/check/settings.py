"""Resolves compile-time params from `--set`: those in constants, and `stage` params."""

from __future__ import annotations

from foldc.check.scope import Scope, StageDefinition, StageParam, Symbol
from foldc.check.state import CheckState, MissingSetting
from foldc.model.errors import UsageError
from foldc.model.text_values import format_value, parse_value
from foldc.plan.expressions import Literal
from foldc.syntax import tree
from foldc.syntax.suggestions import suggest


def compiled_value(state: CheckState, name: str) -> Literal | None:
    """The value of a param, which is then compiled into the plan. None if it has no valid value."""
    if state.is_dry_run:
        return None
    parameter = state.parameters[name]
    text = state.settings.get(name, parameter.default)
    if text is None:
        state.usage_error = state.usage_error or MissingSetting(name)
        return None
    try:
        value = parse_value(text, parameter.type)
    except ValueError as error:
        state.usage_error = UsageError(f'--set {name}: "{text}" {error}')
        return None
    state.compiled_in[name] = format_value(value, parameter.type)
    state.parameters[name] = parameter._replace(default=state.compiled_in[name])
    return Literal(value, parameter.type)


def _stages_in(scope: Scope) -> dict[str, Symbol[StageDefinition | StageParam]]:
    return {
        name: declared for name, declared in scope.stages.items() if not isinstance(declared.definition, StageParam)
    }


def chosen_stage(choice: StageParam) -> StageDefinition | None:
    state, name, default = choice.scope.state, choice.syntax.name.text, choice.syntax.default
    stages = _stages_in(choice.scope)
    chosen = state.settings.get(name, default.text if isinstance(default, tree.Name) else None)
    if chosen not in stages:
        if chosen is None and not state.is_dry_run:
            state.usage_error = state.usage_error or MissingSetting(name, list(stages))
        elif chosen is not None and name in state.settings:
            hint = suggest(chosen, stages, "stages")
            state.usage_error = UsageError(f"--set {name}: no stage `{chosen}`" + (f"; {hint}" if hint else ""))
        return None
    state.compiled_in[name] = chosen
    stage = choice.scope.use(stages[chosen])
    return stage if isinstance(stage, StageDefinition) else None


def check_stage_default(choice: StageParam) -> None:
    scope, default = choice.scope, choice.syntax.default
    stages = _stages_in(scope)
    if isinstance(default, tree.Name) and default.text not in stages:
        scope.missing(default, "stage", lambda: suggest(default.text, stages, "stages"))
    elif default and not isinstance(default, tree.Name):
        scope.state.error(default.span, "the default of a `stage` param is the name of a stage, without quotes")
