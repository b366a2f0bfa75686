"""Turns a pipeline's path templates into files, and refuses outputs that would overlap anything."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any

from foldc.model.errors import JobError, UsageError
from foldc.model.formats import Empty
from foldc.model.path_templates import params_in
from foldc.model.specs import Input, Output, Pipeline
from foldc.model.wording import shown_path
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.overlaps import Overlaps, Written
from foldc.runtime.driver.report import InputReport
from foldc.runtime.driver.tables import bind_tables, open_tables, snapshot_reports, table_paths
from foldc.runtime.driver.templates import Templates
from foldc.runtime.io.source import FileSource
from foldc.runtime.io.storage.damage import manifests_of, refuse_damaged_parts
from foldc.runtime.io.storage.files import InputFile, storage_of
from foldc.runtime.io.storage.listing import Listing, literal_start
from foldc.runtime.io.storage.manifest import parse_manifest
from foldc.runtime.io.storage.names import (
    MANIFEST_NAME,
    below,
    is_uri,
    partitions_of,
)
from foldc.runtime.io.storage.protocol import Storage
from foldc.runtime.io.storage.sink import Destination
from foldc.runtime.io.storage.table_folders import refuse_inside_table, refuse_table_folders
from foldc.runtime.io.tables.protocol import BoundTable, TableRun


class Paths:
    """Where one run reads and writes. Making it finds every input and refuses overlaps, and changes nothing."""

    def __init__(
        self,
        pipeline: Pipeline,
        values: Mapping[str, Any],
        options: RunOptions,
        storage_of: Callable[[str], Storage] = storage_of,
        stack: ExitStack | None = None,
    ) -> None:
        """Leaving `stack` closes what the tables hold open."""
        self.storage_of = storage_of
        self.base = os.path.realpath(options.base)
        self._pipeline = pipeline
        self._values = values
        self._options = options
        self._templates = Templates(pipeline, values, options.settings, self.base)
        read = [spec for spec in pipeline.inputs if spec.format.has_path]
        self._listings = {spec.name: self._listing(spec) for spec in read}
        self.outputs = {
            output.name: self._output_destination(output) for output in pipeline.outputs if output.format.has_path
        }
        self.rejects = {
            spec.name: Destination(self._resolved(self._templates.literal_path(spec.rejects)))
            for spec in read
            if spec.rejects
        }
        run = (stack or ExitStack()).enter_context(closing(TableRun(pipeline, values, self.base, storage_of)))
        bind_tables(run, self._templates)
        self.tables = run.writes
        self._refuse_overlaps(read, run.reads)
        for destination in (*self.outputs.values(), *self.rejects.values()):
            with suppress(PermissionError):  # Of a folder above, which the run may have no right to see.
                self._refuse_inside_bins(destination.path)
        for path in {written.path for written in self._written()}:
            refuse_inside_table(storage_of(path), path)
        # The files to read, in name order, by input. An input may have none.
        self.inputs: dict[str, list[InputFile]] = {}
        # The same, and those that have no bytes to read.
        self._chosen: dict[str, list[InputFile]] = {}
        opened = {spec.name: self._opened(spec) for spec in read}
        tables = open_tables(run)
        self.inputs |= {name: list(source.splits) for name, source in tables.items()}
        # With what only a run knows of its inputs.
        specs = opened | {name: source.spec for name, source in tables.items()}
        self.pipeline = pipeline._replace(inputs=tuple(specs.get(spec.name, spec) for spec in pipeline.inputs))
        self.outputs |= {name: Destination(each.location, pipeline.output(name)) for name, each in self.tables.items()}
        self.outputs = {name: self._with_covered_bins(each) for name, each in self.outputs.items()}
        files = {name: FileSource(opened[name], self.inputs[name]) for name in opened}
        self.sources = {**files, **tables, **options.sources}
        for spec in pipeline.inputs:
            if isinstance(spec.format, Empty):
                self.inputs[spec.name], self.sources[spec.name] = [], FileSource(spec, [])
        self.input_reports = (*map(self._input_report, opened.values()), *snapshot_reports(tables.values()))

    def refuse_changed_inputs(self) -> None:
        """Files are opened by name, and more than once, so a run may have read some of the old and some of the new."""
        for name, files in self._chosen.items():
            if changed := self._listings[name].storage.changed_file(files):
                raise JobError(
                    f"{shown_path(changed.path)} was changed or replaced during the run; "
                    "try again, or read a copy if it is always being written to"
                )

    def _resolved(self, path: str) -> str:
        return self.storage_of(path).resolved(path)

    def _listing(self, spec: Input) -> Listing:
        path = self._templates.literal_path(spec.path)
        listing = Listing(self.storage_of(path), *self._templates.names(spec.path))
        if spec.format.is_columnar:
            refuse_table_folders(listing)
        if not listing.files and not listing.empty_outputs:
            reason = "holds no data files" if listing.matches_something else "matches no file"
            reason += " but for names that start with `_`, which only a glob finds" * bool(listing.passed_over)
            raise JobError(f"input {shown_path(path)} {reason}")
        return listing

    def _opened(self, spec: Input) -> Input:
        """Chooses and checks the input's files. Gives its spec with what their folders and manifests decide."""
        listing = self._listings[spec.name]
        base, names = self._templates.names(spec.path)
        if partitions_of(base) and not is_uri(base):
            spec = spec._replace(base=base)
        if spec.source_path:
            start = literal_start(listing.storage, base, names)[0]
            spec = spec._replace(folder=os.path.dirname(start) if start in listing.real_paths else start)
        files = self._chosen[spec.name] = self._pruned_files(spec)
        # Jobs leave text parts of no bytes. A file that is named by itself must have its header.
        self.inputs[spec.name] = [
            file for file in files if file.size or not (listing.contents and spec.format.may_have_no_bytes(file.path))
        ]
        manifests = manifests_of(listing, files)
        refuse_damaged_parts(listing, files, manifests)
        added = {name for manifest in manifests.values() for name in manifest.added}
        lacking = added.difference(dict(spec.defaults), spec.from_folder)
        return spec._replace(defaults=(*spec.defaults, *((name, None) for name, _ in spec.declared if name in lacking)))

    def _with_covered_bins(self, destination: Destination) -> Destination:
        if not (output := destination.folder_of) or not output.covers:
            return destination
        from foldc.runtime.io.pruning import covered_bins

        # A run that skips no file has all the rows of any day.
        if all(len(files) == len(self._listings[name].files) for name, files in self._chosen.items()):
            output = output._replace(covers=tuple(cover for cover in output.covers if cover.kind != "expected"))
        return destination._replace(covered=covered_bins(output, self._chosen, self.pipeline, self._values, self.base))

    def _pruned_files(self, spec: Input) -> list[InputFile]:
        files = self._listings[spec.name].files
        if not spec.file_filter:
            return files
        from foldc.runtime.io.pruning import pruned_files

        return pruned_files(spec, files, self._pipeline, self._values, self.base)

    def _input_report(self, spec: Input) -> InputReport:
        read = self.inputs[spec.name]
        parents = {file.path.rpartition("/")[0] for file in read} if spec.prunable else ()
        folders = {pair for parent in parents for pair in partitions_of(below(f"{parent}/", spec.base))}
        values = Counter(column.casefold() for column, _ in folders)
        prunable = tuple(column for column in spec.prunable if values[column.casefold()] > 1)
        listing = self._listings[spec.name]
        report = InputReport(spec.name, len(listing.files), len(read), bool(spec.file_filter), prunable)
        return report._replace(passed_over=tuple(listing.passed_over))

    def _output_destination(self, output: Output) -> Destination:
        path = self._templates.literal_path(output.path)
        is_folder = not os.path.splitext(path)[1]
        if output.bins and not is_folder:
            raise JobError(
                f"output {shown_path(path)} has an extension, so it is one file and cannot hold bins; "
                "end its path with / to make it a folder"
            )
        return Destination(self._resolved(path), output if is_folder else None)

    def _written(self) -> Iterator[Written]:
        for path, output, _ in self.outputs.values():
            yield Written.output(path, output)
        for _, path in table_paths(self.tables):
            yield Written("output", path, path)
        for path, *_ in self.rejects.values():
            yield Written("rejects file", path, path)
        if self._options.report is not None:
            yield Written("report", path := self._resolved(self._options.report), path)
        if self._options.checkpoint is not None:
            path = self._resolved(self._options.checkpoint)
            yield Written("checkpoint folder", path, os.path.join(path, "job-0", "0.parquet"))

    def _refuse_overlaps(self, read: Sequence[Input], read_tables: Mapping[str, BoundTable]) -> None:
        overlaps = Overlaps(self._written())
        # A table may be read and written, since a read sees one snapshot. No other output may touch it.
        for kind, path in table_paths(read_tables):
            if (kind, path) not in table_paths(self.tables):
                overlaps.refuse_touching("input", path)
        for listing in self._listings.values():
            overlaps.refuse_holding("input", listing.real_paths)
        code = {self._pipeline.source, *(function.module for function in self._pipeline.functions)}
        files = [file for name in code if os.path.exists(file := os.path.join(self.base, name))]
        overlaps.refuse_holding("the pipeline's file", {file: os.path.realpath(file) for file in files})
        overlaps.refuse_source_code()
        unread = (path for path in self._pipeline.unread_paths if self._values.keys() >= set(params_in(path)))
        for template in (*(spec.path for spec in read), *unread):
            with suppress(UsageError):  # An input that is not read may have an empty path.
                root, names = self._templates.names(template)
                if overlaps.may_reach(root):
                    start, rest = literal_start(self.storage_of(root), root, names)
                    overlaps.refuse_finding(self._templates.literal_path(template), self._resolved(start), rest)

    def _refuse_inside_bins(self, path: str) -> None:
        """The manifest of the binned folder would no longer tell what is in it."""
        storage = self.storage_of(path)
        for name in re.finditer("/[^/]*=", path):
            folder = path[: name.start()]
            entry = storage.entry(f"{folder}/{MANIFEST_NAME}")
            if entry and entry.kind == "file":
                with storage.open(InputFile(f"{folder}/{MANIFEST_NAME}", entry.size, entry.version)) as file:
                    manifest = parse_manifest(shown_path(folder), file.read())
                if manifest and manifest.bins:
                    raise JobError(
                        f"{shown_path(path)} is inside {shown_path(folder)}, which is the output of a `bin by`; "
                        f'to replace some of its bins, write to that folder with replace = "bins" '
                        f"and `bin by {', '.join(manifest.bins)}`"
                    )
