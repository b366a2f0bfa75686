"""From `--set name=value` to the typed value of each param."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from foldc.model.errors import UsageError
from foldc.model.specs import Pipeline
from foldc.model.spelling import nearest_name
from foldc.model.text_values import parse_value


def parse_settings(pairs: Iterable[str]) -> dict[str, str]:
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not name or not equals:
            raise UsageError(f"--set takes NAME=VALUE, not {pair!r}")
        settings[name] = value
    return settings


def _unknown_parameter(name: str, known: Sequence[str]) -> UsageError:
    close = nearest_name(name, known)
    listing = f"its params are {', '.join(known)}" if known else "it has none"
    return UsageError(f"the pipeline has no param `{name}`; " + (f"did you mean `{close}`?" if close else listing))


def bind_parameters(pipeline: Pipeline, settings: Mapping[str, str]) -> dict[str, Any]:
    """The typed value of every param. That of a path is its text as given."""
    fixed = dict(pipeline.compiled_in)
    known = [*(param.name for param in pipeline.parameters), *fixed]
    for name in settings:
        if name not in known:
            raise _unknown_parameter(name, known)
    values = {}
    missing = []
    for param in pipeline.parameters:
        text = settings.get(param.name, param.default)
        if text is None:
            missing.append(f"--set {param.name}=<{'path' if param.is_path else param.type}>")
            continue
        try:
            text.encode()
            values[param.name] = parse_value(text, param.type)
        except UnicodeError:
            raise UsageError(f"param `{param.name}`: {text!r} is not UTF-8 text") from None
        except ValueError as error:
            # The advice after the semicolon is about options of `read`.
            raise UsageError(f'param `{param.name}`: "{text}" {str(error).partition(";")[0]}') from None
    for name, compiled in fixed.items():
        given = settings.get(name, compiled)
        if given != compiled:
            raise UsageError(f"`{name}` was compiled in as {compiled}; compile again with --set {name}={given}")
    if missing:
        raise UsageError(f"{pipeline.source} needs {' '.join(missing)}")
    return values
