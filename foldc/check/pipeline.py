"""The checker's entry points, from a pipeline's text to its plan."""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from types import MappingProxyType

from foldc.check.files import Files
from foldc.check.host import Host
from foldc.check.scope import Scope, StageParam
from foldc.check.state import CheckAborted, CheckState
from foldc.model.errors import UsageError
from foldc.plan.nodes import Plan, Sink
from foldc.source import RECURSION_LIMIT, CompileError
from foldc.syntax.sources import read_source
from foldc.syntax.suggestions import suggest

_NO_SETTINGS: Mapping[str, str] = MappingProxyType({})


class UnknownSetting(UsageError):
    """A value is given for a param that the pipeline does not have."""

    def __init__(self, name: str, known: Iterable[str]) -> None:
        super().__init__(f"--set {name}: no such param; {suggest(name, known, 'params') or 'the pipeline has none'}")
        self.name = name


@dataclass(frozen=True)
class Checked:
    # As written, with only the nodes that lead to an output or an assertion.
    plan: Plan
    # The names of the pipeline's own file, and the state that the plan was built from.
    scope: Scope

    @property
    def texts(self) -> dict[str, str]:
        """The text of the pipeline and of its libraries, by the `file` of their spans."""
        return self.scope.state.texts

    @cached_property
    def everything(self) -> Plan:
        """All nodes as they were written, with the datasets that no output uses. It is not `completed`."""
        datasets = [declared.definition.node for declared in self.scope.datasets.values() if declared.definition]
        return self.scope.state.outline(self.plan.file, [*self.plan.by_id, *datasets], self.scope.values)

    @cached_property
    def named(self) -> dict[str, int]:
        """The node of `everything` that each dataset or phase name stands for."""
        phases = {name: node for name, node in self.scope.state.named.items() if node in self.everything.by_id}
        return phases | {name: each.definition.node for name, each in self.scope.datasets.items() if each.definition}


def _assertions(state: CheckState) -> set[int]:
    """The sinks of the pipeline's own assertions, and of those on each dataset that it takes from a library."""
    reached, pending = set(), list(state.own_assertions)
    while pending:
        if (each := pending.pop()) not in reached:
            reached.add(each)
            pending += () if isinstance(each, int) else each.assertions
    return {each for each in reached if isinstance(each, int)}


def _refuse_unknown_settings(scope: Scope, plan: Plan) -> None:
    choices = [name for name, declared in scope.stages.items() if isinstance(declared.definition, StageParam)]
    known = dict.fromkeys([*(parameter.name for parameter in plan.parameters), *choices, *scope.state.compiled_in])
    for name in scope.state.settings:
        if name not in known:
            raise UnknownSetting(name, known)


def check_scopes(text: str, path: Path, state: CheckState) -> dict[str, Scope]:
    """The scopes of a pipeline and its libraries, by real path. Errors are left in `state`."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    files = Files(state)
    with suppress(CheckAborted):
        files.check(text, path, PurePosixPath())
    return {file: scope for file, scope in files.scopes.items() if scope}


def check_text(text: str, path: Path, settings: Mapping[str, str] = _NO_SETTINGS, host: Host | None = None) -> Checked:
    """Check a pipeline as if it were stored at `path`, with these `--set` values.

    Raises CompileError with every error in it, or else UsageError if the settings are wrong.
    """
    state = CheckState(settings, host or Host())
    scopes = check_scopes(text, path, state)
    if state.errors:
        files = list(state.texts)
        errors = sorted(state.errors.values(), key=lambda error: (error.span.file != files[0], error.span))
        raise CompileError(errors, state.texts)
    if state.usage_error:
        raise state.usage_error
    scope = scopes[os.path.realpath(path)]
    outputs = (node.id for node in state.nodes.values() if isinstance(node, Sink) and not node.spec.assertion)
    plan = state.build(path, [*outputs, *_assertions(state)], scope.values)
    _refuse_unknown_settings(scope, plan)
    return Checked(plan, scope)


def check_file(path: Path, settings: Mapping[str, str] = _NO_SETTINGS) -> Checked:
    try:
        text = read_source(path)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    return check_text(text, path, settings)
