"""The sinks of one run, which commit together once all jobs have succeeded."""

from __future__ import annotations

import os
import time
from contextlib import ExitStack
from typing import Any

from foldc.model.errors import JobError, message_of
from foldc.model.specs import Pipeline
from foldc.runtime.driver.assertions import AssertionFailed, CheckReport, read_findings, refuse_failures, reports_of
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.paths import Paths
from foldc.runtime.driver.report import JobReport, RunReport, WrittenReport, report_json
from foldc.runtime.driver.signals import stop_signals_deferred
from foldc.runtime.driver.terminal import show_printed
from foldc.runtime.io.storage.sink import DataSink, Destination
from foldc.runtime.io.storage.workspace import scratch_workspace
from foldc.runtime.io.tables.protocol import BoundTable


class Staging:
    """All that one run writes. Leaving the `with` block without `commit` changes no output.

    Write each of `outputs` and `rejects` at its `path`, and set its `rows`.
    """

    def __init__(self, pipeline: Pipeline, paths: Paths, options: RunOptions) -> None:
        self._pipeline = pipeline
        self._paths = paths
        self._options = options
        self._report: DataSink | None = None
        self._sinks: list[DataSink] = []
        self._stack = ExitStack()
        self.outputs: dict[str, DataSink] = {}
        self.rejects: dict[str, DataSink] = {}
        # For each input, how many records of each kind were skipped.
        self.skipped: dict[str, dict[str, Any]] = {}
        # A private folder under TMPDIR.
        self.scratch = ""

    def __enter__(self) -> Staging:
        try:
            with stop_signals_deferred():
                self._open()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, _kind: object = None, error: object = None, _trace: object = None) -> None:
        try:
            # An assertion that has already failed is the likely cause of a later failure.
            if isinstance(error, JobError) and not isinstance(error, AssertionFailed):
                refuse_failures([check for check in self.checks() if check.failed])
        finally:
            with stop_signals_deferred():
                self._stack.close()

    def checks(self) -> tuple[CheckReport, ...]:
        found = ((output.assertion, self.outputs[output.name]) for output in self._pipeline.outputs if output.assertion)
        return tuple(check for assertion, kept in found for check in reports_of(assertion, read_findings(kept)))

    def _open(self) -> None:
        scratch = scratch_workspace()
        self._stack.callback(scratch.close)
        self.scratch = scratch.path
        given, paths = self._options.sinks, self._paths
        for name in (output.name for output in self._pipeline.outputs):
            self.outputs[name] = self._stage(paths.outputs.get(name), given.get(name), paths.tables.get(name))
        for name in (spec.name for spec in self._pipeline.inputs if spec.rejects is not None):
            self.rejects[name] = self._stage(paths.rejects.get(name), given.get(f"{name}.rejects"))
        if (report := self._options.report) is not None:
            self._report = self._stage(Destination(paths.storage_of(report).resolved(report)))

    def _stage(
        self, destination: Destination | None, given: DataSink | None = None, table: BoundTable | None = None
    ) -> DataSink:
        os.mkdir(folder := os.path.join(self.scratch, f"sink-{len(self._sinks)}"))
        if destination is None:
            sink = given or DataSink()
        elif table:
            sink = table.format.open_sink(destination, table)
        else:
            sink = self._paths.storage_of(destination.path).sink(destination)
        self._stack.callback(sink.close)
        self._sinks.append(sink)
        sink.stage(folder)
        return sink

    def report(self, seconds: float, jobs: tuple[JobReport, ...]) -> RunReport:
        names = [output.name for output in self._pipeline.outputs if not output.assertion]
        outputs = tuple(_written(name, self.outputs[name]) for name in names)
        rejects = tuple(_written(name, sink) for name, sink in self.rejects.items())
        inputs = tuple(input._replace(**self.skipped.get(input.name, {})) for input in self._paths.input_reports)
        return RunReport(seconds, jobs, outputs, rejects, inputs, self.checks())

    def _commit_all(self) -> None:
        final: list[str] = []
        with stop_signals_deferred(), ExitStack() as undo:
            for sink in sorted(self._sinks, key=lambda sink: not sink.can_roll_back):
                try:
                    sink.commit()
                except (OSError, JobError) as error:
                    if not final:
                        raise
                    raise JobError(
                        f"{message_of(error)}\n  Committed before this failure: {'; '.join(final)}.\n"
                        "  No output that is not named here was changed."
                    ) from None
                if sink.can_roll_back:
                    undo.callback(sink.roll_back)
                else:
                    final.append(sink.target)
            undo.pop_all()

    def commit(self, report: RunReport) -> RunReport:
        """Commits every sink or, failing that, rolls back all that it can. Then shows what was printed.

        Gives the report with what only publishing can tell.
        """
        started = time.perf_counter()
        self._paths.refuse_changed_inputs()
        refuse_failures(report.checks)
        for sink in self._sinks:
            sink.validate()
        # In one order, so that two runs cannot each hold a lock that the other waits for.
        for sink in sorted(self._sinks, key=lambda sink: sink.target):
            if sink is not self._report:
                sink.prepare()
        outputs = tuple(_written(each.name, self.outputs[each.name]) for each in report.outputs)
        # Most of a write to a table is done in `prepare`.
        report = report._replace(outputs=outputs, seconds=report.seconds + time.perf_counter() - started)
        if self._report:
            with open(self._report.path, "w", encoding="utf-8") as file:
                file.write(report_json(report))
            self._report.prepare()
        self._commit_all()
        with ExitStack() as settling:  # Each, even if another fails.
            for sink in self._sinks:
                settling.callback(sink.settle)
        printed = (output for output in self._pipeline.outputs if output.format.is_printed and not output.assertion)
        show_printed([(output, self.outputs[output.name].path) for output in printed])
        return report


def _written(name: str, sink: DataSink) -> WrittenReport:
    unchanged = len(set(map(os.path.dirname, sink.unchanged)))
    return WrittenReport(name, sink.target, sink.rows, unchanged, sink.bins_removed)
