"""A job or a loop that is skipped or run as a whole."""

from __future__ import annotations

from collections.abc import Callable

from foldc.runtime.driver.jobs import Job, Loop, single_jobs
from foldc.runtime.driver.report import JobReport
from foldc.runtime.incremental.context import CachedDataset, RerunContext
from foldc.runtime.incremental.outputs import keep_output, restore_output
from foldc.runtime.io.formats.streams import compression_of


def run_whole(
    context: RerunContext, job: Job, label: str, run_loop: Callable[[Job], list[JobReport]]
) -> list[JobReport]:
    sinks = [context.staging.outputs[name] for name in job.outputs]
    layouts = [(each.is_folder, compression_of(each.path)) for each in sinks]
    entry = context.entry(job, label, job.inputs, [[context.datasets[name].identity for name in job.needs], layouts])
    # Its function might give something else next time.
    entry.is_temporary = not all(context.pipeline.function(name).pure for name in job.functions)
    content, size = entry.content, 0
    is_skipped = bool(content) and entry.holds(_files_of(content["gives"], content["outputs"]))
    in_loop = [JobReport(each.title, 0.0, True, loop=job.title) for each in single_jobs([job]) if each is not job]
    if is_skipped:
        for each, names, rows in zip(sinks, content["outputs"], content["rows_written"], strict=True):
            restore_output(entry, names, each)
            each.rows = rows
    else:
        entry.forget()
        gives = [entry.new_file(".parquet") for _ in job.gives]
        if isinstance(job.body, Loop):
            given: list[int] = []
            in_loop = context.execute_loop(job, entry.path(gives[0]), run_loop)
        else:
            given, _, size = context.execute(job, list(map(entry.path, gives)))
        content = {"gives": gives, "rows_given": given, "rows_written": [each.rows for each in sinks]}
        if (code := context.code_used(job, job.inputs)) is not None:
            outputs = [keep_output(entry, each) for each in sinks]
            entry.save(content | {"outputs": outputs, "code": code}, _files_of(gives, outputs))
    for index, (name, file) in enumerate(zip(job.gives, content["gives"], strict=True)):
        context.datasets[name] = CachedDataset(f"{entry.birth} {index}", [entry.path(file)].copy)
    return in_loop or [JobReport(job.title, 0.0, is_skipped, sum(content["rows_given"]), size)]


def _files_of(gives: list[str], outputs: list[dict[str, str]]) -> list[str]:
    return [*gives, *(name for names in outputs for name in names.values())]
