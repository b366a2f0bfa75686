"""`foldc.load`, and what can be done with a pipeline once it is loaded."""

from __future__ import annotations

import os
from argparse import ArgumentTypeError
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from foldc.api.compiling import Compilation, write_generated
from foldc.api.excerpts import printing
from foldc.api.execution import collect, execute
from foldc.api.values import Setting, setting_texts
from foldc.check import MissingSetting, check_text
from foldc.model.errors import UsageError
from foldc.planner import AS_WRITTEN, RULE_NAMES, Folding
from foldc.runtime.driver.options import RunOptions, byte_size, positive_count
from foldc.runtime.driver.report import RunReport
from foldc.runtime.io.memory import TableSource
from foldc.syntax.sources import read_source
from foldc.syntax.suggestions import suggest
from foldc.targets import TARGETS
from foldc.tools.explain.formats import Explanation

if TYPE_CHECKING:
    import pyarrow

    from foldc.tools.diff.lineage import Lineage
    from foldc.tools.diff.report import Diff

Settings: TypeAlias = Mapping[str, Setting] | None
# By input: an Arrow table, or anything that `pyarrow.table` makes one from.
Inputs: TypeAlias = Mapping[str, Any] | None
FilePath: TypeAlias = str | os.PathLike[str]


def load(
    path: FilePath,
    settings: Settings = None,
    *,
    fold: bool = True,
    disable: Iterable[str] = (),
    threads: int | None = None,
    memory: int | str | None = None,
) -> Pipeline:
    """Read and check a `.fold` file. Reads no data and runs none of its Python functions."""
    try:
        text = read_source(Path(path))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    return loads(text, settings, path=path, fold=fold, disable=disable, threads=threads, memory=memory)


def loads(
    text: str,
    settings: Settings = None,
    *,
    path: FilePath = "pipeline.fold",
    fold: bool = True,
    disable: Iterable[str] = (),
    threads: int | None = None,
    memory: int | str | None = None,
) -> Pipeline:
    """Check a pipeline's text as if it were stored at `path`, which need not exist."""
    disabled = [disable] if isinstance(disable, str) else list(disable)
    _refuse_unknown(disabled, RULE_NAMES, "pass", "passes")
    try:
        options = RunOptions(
            settings=setting_texts(settings),
            threads=None if threads is None else positive_count(str(threads)),
            memory=byte_size(memory) if isinstance(memory, str) else memory,
        )
    except ArgumentTypeError as error:
        raise UsageError(str(error)) from None
    return Pipeline(text, Path(path).absolute(), options, Folding(disabled) if fold else AS_WRITTEN)


def _refuse_unknown(names: Iterable[str], known: Iterable[str], kind: str, plural: str) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            raise UsageError(f"no {kind} `{name}`; {suggest(str(name), known, plural) or 'there are none'}")


class Pipeline:
    """A checked pipeline, from `load` or `loads`. A method's `settings` go over those given there."""

    def __init__(self, text: str, path: Path, options: RunOptions, folding: Folding) -> None:
        self.path = path
        self._text = text
        self._options = options
        self._folding = folding
        # A param that shapes the plan may come with a later call.
        with suppress(MissingSetting):
            self._prepare(None)

    def __repr__(self) -> str:
        return f"<foldc.Pipeline {self.path}>"

    def explain(
        self,
        settings: Settings = None,
        *,
        target: str = TARGETS[0],
        steps: bool = False,
        analyze: bool = False,
        inputs: Inputs = None,
    ) -> Explanation:
        """The plan before and after folding. Only `analyze` runs it, and that writes no output."""
        _refuse_unknown([target], TARGETS, "target", "targets")
        return Explanation(**vars(self._prepare(settings, inputs).explain(target, steps=steps, analyze=analyze)))

    def diff(self, new: Pipeline, *, target: str = TARGETS[0]) -> Diff:
        """What would change if `new` took the place of this pipeline, as `foldc diff` shows it."""
        from foldc.tools.diff.comparison import compare

        _refuse_unknown([target], TARGETS, "target", "targets")
        versions = self._prepare(None).checked, new._prepare(None).checked
        return compare(*versions, (str(self.path), str(new.path)), target, new._folding)

    def lineage(self, column: str, settings: Settings = None) -> list[Lineage]:
        """The input columns and lines behind `OUTPUT.COLUMN`, or behind a column of each output that has it."""
        from foldc.tools.diff.lineage import lineage_of

        return lineage_of(self._prepare(settings).checked, column)

    def compile(self, settings: Settings = None, *, target: str = TARGETS[0], output: FilePath | None = None) -> str:
        """The text of a standalone program, which is also written to `output`. Settings become its defaults."""
        _refuse_unknown([target], TARGETS, "target", "targets")
        home = self.path.parent.resolve() if output is None else Path(output).resolve().parent
        text = self._prepare(settings).program(target, home).standalone()
        if output is not None:
            write_generated({Path(output): text})
        return text

    def run(self, settings: Settings = None, *, inputs: Inputs = None, checkpoint: FilePath | None = None) -> RunReport:
        """Run on DuckDB and write the outputs, as `foldc run` does."""
        call = self._prepare(settings, inputs)
        options = call.options._replace(checkpoint=None if checkpoint is None else os.fspath(checkpoint))
        return execute(call.fold().plan, options, call.folding)

    def collect(self, settings: Settings = None, *, inputs: Inputs = None) -> dict[str, pyarrow.Table]:
        """Run on DuckDB, write nothing, and give each output by its name, and rejected rows as `INPUT.rejects`."""
        call = self._prepare(settings, inputs)
        return collect(call.fold().plan, call.options, call.folding)

    def rows(
        self, name: str, settings: Settings = None, *, inputs: Inputs = None, limit: int | None = None
    ) -> pyarrow.Table:
        """The rows of a dataset, phase or output, as `foldc run --show` prints them. Writes nothing."""
        call = self._prepare(settings, inputs)
        plan = printing(call.checked, name, limit)
        return collect(call.fold(plan).plan, call.options, call.folding)[plan.sinks[0].spec.name]

    def _prepare(self, settings: Settings, inputs: Inputs = None) -> Compilation:
        texts = {**self._options.settings, **setting_texts(settings)}
        checked = check_text(self._text, self.path, texts)
        specs = {source.spec.name: source.spec for source in checked.everything.sources} if inputs else {}
        _refuse_unknown(inputs or (), specs, "input", "inputs")
        sources = {name: TableSource(specs[name], table) for name, table in (inputs or {}).items()}
        return Compilation(checked, self._options._replace(settings=texts, sources=sources), self._folding)
