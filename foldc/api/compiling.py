"""The steps from a checked pipeline to a program or an explanation, which the API and the commands share."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from foldc.api.overrides import with_sources
from foldc.check import Checked
from foldc.model.errors import JobError
from foldc.model.specs import Parameter, Pipeline
from foldc.passes import Folded
from foldc.plan.nodes import Plan
from foldc.planner import Folding, fold_for
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.parameters import bind_parameters
from foldc.runtime.io.storage.local.disk import replacing
from foldc.targets import TARGETS, generate
from foldc.targets.bundle import MARK
from foldc.targets.capabilities import CAPABILITIES
from foldc.targets.line_table import LineTable
from foldc.targets.program import Program

if TYPE_CHECKING:
    from foldc.tools.explain.explanation import Findings


@dataclass(frozen=True)
class Compilation:
    """A checked pipeline, with the options of one call or command."""

    checked: Checked
    options: RunOptions
    folding: Folding

    def fold(self, written: Plan | None = None, target: str = TARGETS[0]) -> Folded:
        """By default, of the whole pipeline."""
        plan = with_sources(written or self.checked.plan, self.options.sources)
        return fold_for(plan, CAPABILITIES[target], self.folding)

    def program(self, target: str, home: Path, lines: LineTable | None = None) -> Program:
        """A program to be kept in the folder `home`. The settings become the defaults of its params."""
        folder = self.checked.plan.file.parent.resolve()
        plan = _with_defaults(self.fold(target=target).plan, self.options.settings, folder)
        base = os.path.relpath(folder, home)
        program = generate(plan, target, self.folding, base=base, for_checkpoints=True, lines=lines)
        if not any(function.inlined_from for function in plan.functions):
            return program
        with_calls = replace(self, folding=self.folding._replace(disabled=(*self.folding.disabled, "inline-calls")))
        return replace(program, after_edits=with_calls.program(target, home, program.lines))

    def explain(self, target: str, *, steps: bool, analyze: bool) -> "Findings":
        from foldc.tools.explain.explanation import explain

        folded, analysis = self.fold(target=target), None
        if analyze:
            from foldc.api.profiling.analysis import analyze as measure

            on_duckdb = folded if target == TARGETS[0] else self.fold()
            analysis = measure(self.checked.plan, on_duckdb.plan, self.options, self.folding)
        return explain(self.checked, folded, target, self.folding, steps=steps, analysis=analysis)


def _with_defaults(plan: Plan, settings: Mapping[str, str], folder: Path) -> Plan:
    given = tuple(param for param in plan.parameters if param.name in settings)
    bind_parameters(Pipeline(plan.file.name, ".", given, (), (), compiled_in=plan.compiled_in), settings)

    def with_default(param: Parameter) -> Parameter:
        value = settings.get(param.name)
        if value is None:
            return param
        # A default path is relative to the pipeline, and one that is typed to the working directory.
        if param.is_path and not os.path.isabs(value) and "://" not in value:
            value = os.path.normpath(os.path.join(os.path.relpath(Path.cwd(), folder), value))
        return param._replace(default=value)

    return replace(plan, parameters=tuple(map(with_default, plan.parameters)))


def write_generated(files: Mapping[Path, str]) -> None:
    """Writes the texts in their order, or none if one would replace a file that foldc did not make."""
    for path in files:
        if path.exists() and not _is_generated(path):
            raise JobError(f"{path} exists, and foldc did not generate it; remove it or choose another path")
    for path, text in files.items():
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as new:
            new.write_bytes(text.encode())


def _is_generated(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MARK.encode() in file.read(2000).splitlines()
