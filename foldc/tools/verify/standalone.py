"""Runs a plan as a standalone program, for any target, and gives its rows."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from foldc.api.overrides import writing_in
from foldc.api.sampling import Tables, with_rows
from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.plan.nodes import Plan
from foldc.plan.usage import with_only_what_it_uses
from foldc.planner import FOLDED, Folding
from foldc.reference.interpreter import Record
from foldc.runtime.io.formats.json import JsonLines
from foldc.runtime.io.formats.rows import read_rows
from foldc.targets import generate
from foldc.targets.program import Program


def standalone_rows(
    plan: Plan, target: str, settings: Mapping[str, str], tables: Tables, folding: Folding = FOLDED
) -> dict[str, list[Record]]:
    """The rows of each output. `tables` override inputs, and have all their fields."""
    with TemporaryDirectory(prefix="foldc-trial-") as folder:
        plan = with_only_what_it_uses(writing_in(with_rows(plan, tables, folder), folder, JsonLines()), settings)
        run_standalone(generate(plan, target, folding), Path(folder), plan.file.parent, settings)
        written = (Input(sink.spec.name, JsonLines(), "", sink.spec.columns) for sink in plan.sinks)
        return {spec.name: list(read_rows(spec, [f"{folder}/{spec.name}.jsonl"])) for spec in written}


def run_standalone(program: Program, folder: Path, base: Path, settings: Mapping[str, str]) -> str:
    """Saves the program in `folder`, runs it as a user would, and gives what it printed. Raises JobError."""
    file = folder / "program_job.py"
    file.write_text(program.standalone(), encoding="utf-8")
    arguments = [f"--base={base}", "--quiet", *(f"--set={name}={value}" for name, value in settings.items())]
    finished = subprocess.run([sys.executable, file, *arguments], capture_output=True, check=False)
    if finished.returncode:
        message = finished.stderr.decode(errors="replace").strip().removeprefix("error: ")
        raise JobError(message or f"the program ended with status {finished.returncode}")
    return finished.stdout.decode(errors="replace")
