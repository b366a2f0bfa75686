"""The `--set` values that shape the plan: `repeat` counts and `stage` params."""

from __future__ import annotations

from foldc.check.draft import Draft, MissingSetting
from foldc.check.scope import Choice, Declared, Scope, Stage
from foldc.model.errors import UsageError
from foldc.model.text_values import format_value, parse_value
from foldc.plan.expressions import Literal
from foldc.syntax import tree
from foldc.syntax.suggestions import suggest


def compiled_value(draft: Draft, name: str) -> Literal | None:
    """The value of a param, which from now on is part of the plan. None if it is not to be had."""
    if draft.rehearsing:
        return None
    parameter = draft.parameters[name]
    text = draft.settings.get(name, parameter.default)
    if text is None:
        draft.misuse = draft.misuse or MissingSetting(name)
        return None
    try:
        value = parse_value(text, parameter.type)
    except ValueError as error:
        draft.misuse = UsageError(f'--set {name}: "{text}" {error}')
        return None
    draft.compiled_in[name] = format_value(value, parameter.type)
    draft.parameters[name] = parameter._replace(default=draft.compiled_in[name])
    return Literal(value, parameter.type)


def _stages_in(scope: Scope) -> dict[str, Declared[Stage | Choice]]:
    return {name: declared for name, declared in scope.stages.items() if not isinstance(declared.meaning, Choice)}


def chosen_stage(choice: Choice) -> Stage | None:
    draft, name, default = choice.scope.draft, choice.syntax.name.text, choice.syntax.default
    stages = _stages_in(choice.scope)
    chosen = draft.settings.get(name, default.text if isinstance(default, tree.Name) else None)
    if chosen not in stages:
        if chosen is None and not draft.rehearsing:
            draft.misuse = draft.misuse or MissingSetting(name, list(stages))
        elif chosen is not None and name in draft.settings:
            hint = suggest(chosen, stages, "stages")
            draft.misuse = UsageError(f"--set {name}: no stage `{chosen}`" + (f"; {hint}" if hint else ""))
        return None
    draft.compiled_in[name] = chosen
    stage = choice.scope.use(stages[chosen])
    return stage if isinstance(stage, Stage) else None


def check_stage_default(choice: Choice) -> None:
    scope, default = choice.scope, choice.syntax.default
    stages = _stages_in(scope)
    if isinstance(default, tree.Name) and default.text not in stages:
        scope.missing(default, "stage", lambda: suggest(default.text, stages, "stages"))
    elif default and not isinstance(default, tree.Name):
        scope.draft.error(default.span, "the default of a `stage` param is the name of a stage, without quotes")
