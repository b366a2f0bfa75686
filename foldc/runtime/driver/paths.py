"""Turns a pipeline's path templates into files, and refuses outputs that would overlap anything."""

from __future__ import annotations

import glob
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any

from foldc.model.errors import JobError, UsageError
from foldc.model.formats import Empty
from foldc.model.path_templates import TEMPLATE_TOKEN, params_in
from foldc.model.specs import Input, Output, Pipeline
from foldc.model.text_values import format_value
from foldc.model.wording import shown_path
from foldc.runtime.driver.options import RunOptions
from foldc.runtime.driver.overlaps import Overlaps, Written, refuse_shared_tables
from foldc.runtime.driver.report import InputReport
from foldc.runtime.io.source import DataSource, FileSource
from foldc.runtime.io.storage.damage import manifests_of, refuse_damaged_parts
from foldc.runtime.io.storage.files import InputFile, storage_of
from foldc.runtime.io.storage.listing import Listing, literal_start
from foldc.runtime.io.storage.manifest import parse_manifest
from foldc.runtime.io.storage.names import (
    MANIFEST_NAME,
    URI_ROOT,
    PathName,
    below,
    is_uri,
    partitions_of,
    without_file_scheme,
)
from foldc.runtime.io.storage.protocol import Storage
from foldc.runtime.io.storage.sink import Destination
from foldc.runtime.io.storage.table_folders import refuse_table_folders
from foldc.runtime.io.tables.protocol import Table, TableFormat, TableRun


def _at_paths(tables: Mapping[str, Table]) -> list[Table]:
    return [table for table in tables.values() if table.format.is_path(table.location)]


def _table_source(spec: Input, table: Table) -> DataSource:
    source = table.format.open_source(spec._replace(format=table.format), table)
    if source is None and table.format.missing != "empty":
        raise JobError(
            f"input {table.label} does not exist; "
            'if it may not have been written yet, give its `read` the option missing = "empty"'
        )
    return FileSource(Input(spec.name, Empty(), spec.path, spec.columns), []) if source is None else source


def _snapshot_report(source: DataSource) -> InputReport:
    assert isinstance(source, FileSource)
    spec, files, skipped = source
    return InputReport(spec.name, len(files) + skipped, len(files), is_chosen=bool(spec.file_filter))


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
        self._parameters = {param.name: param for param in pipeline.parameters}
        read = [spec for spec in pipeline.inputs if spec.format.has_path]
        self._listings = {spec.name: self._listing(spec) for spec in read}
        self.outputs = {
            output.name: self._output_destination(output) for output in pipeline.outputs if output.format.has_path
        }
        self.rejects = {
            spec.name: Destination(self._resolved(self._literal_path(spec.rejects))) for spec in read if spec.rejects
        }
        run = (stack or ExitStack()).enter_context(closing(TableRun(pipeline, values, self.base, storage_of)))
        self._read_tables = {spec.name: self._table(spec, run) for spec in pipeline.inputs if spec.format.is_table}
        self.tables = {spec.name: self._table(spec, run) for spec in pipeline.outputs if spec.format.is_table}
        run.reads, run.writes = self._read_tables, self.tables
        self._refuse_overlaps(read)
        for destination in (*self.outputs.values(), *self.rejects.values()):
            with suppress(PermissionError):  # Of a folder above, which the run may have no right to see.
                self._refuse_inside_bins(destination.path)
        # The files to read, in name order, by input. An input may have none.
        self.inputs: dict[str, list[InputFile]] = {}
        # The same, and those that have no bytes to read.
        self._chosen: dict[str, list[InputFile]] = {}
        opened = {spec.name: self._opened(spec) for spec in read}
        with run.opening:
            tables = {name: _table_source(pipeline.input(name), table) for name, table in self._read_tables.items()}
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
        of_snapshots = (_snapshot_report(source) for source in tables.values() if source.spec.mapping)
        self.input_reports = (*map(self._input_report, opened.values()), *of_snapshots)

    def refuse_changed_inputs(self) -> None:
        """Files are opened by name, and more than once, so a run may have read some of the old and some of the new."""
        for name, files in self._chosen.items():
            if changed := self._listings[name].storage.changed_file(files):
                raise JobError(
                    f"{shown_path(changed.path)} was changed or replaced during the run; "
                    "try again, or read a copy if it is always being written to"
                )

    def _expanded(self, template: str) -> tuple[str, str, str]:
        """The folder that a template starts from, its text with params filled in, and that text as a glob."""
        folder, text, pattern = self.base, "", ""
        for token in re.findall(r"\{\{|\}\}|\{[^{}]+\}|[^{}]+|[{}]", template):
            param = self._parameters.get(token[1:-1]) if token[0] == "{" else None
            if param is None:
                value = token[0] if token in ("{{", "}}") else token
            else:
                value = format_value(self._values[param.name], param.type)
            if param and param.is_path and not value:
                raise UsageError(f"param `{param.name}` is an empty path; `.` is the working directory")
            may_glob = param is None or param.is_path
            if not text:
                if param and param.is_path and param.name in self._options.settings:
                    folder = os.getcwd()
                if may_glob and (value.startswith("~/") or (param and value == "~")):
                    folder, value = os.path.expanduser("~"), "." + value[1:]
                elif value.startswith("/") and token == template[: len(token)]:
                    folder = "/"
            text += value
            pattern += value if may_glob else glob.escape(value)
        return folder, text, pattern

    def _names(self, template: str) -> tuple[str, list[PathName]]:
        """The folder that a template starts from, and the names that lead on from there."""
        folder, text, pattern = self._expanded(template)
        if not text or "\0" in text:
            raise JobError(f"{template!r} gives {text!r}, which is not a path")
        names = list(map(PathName, text.split("/"), pattern.split("/")))
        if root := URI_ROOT.match(text):
            # The scheme and the authority are the first three names.
            folder, names = f"{root[0]}/", names[3:]
        # The empty name after a final slash is kept: it marks a folder.
        return folder, [name for name in names if name.text not in ("", ".")] + [PathName("", "")] * text.endswith("/")

    def _literal_path(self, template: str) -> str:
        folder, names = self._names(template)
        return os.path.join(folder, *(name.text for name in names))

    def _resolved(self, path: str) -> str:
        return self.storage_of(path).resolved(path)

    def _filled(self, template: str) -> str:
        """A template that is no path, with the values of its params."""

        def value_of(token: re.Match[str]) -> str:
            return format_value(self._values[token[1]], self._parameters[token[1]].type) if token[1] else token[0][0]

        return TEMPLATE_TOKEN.sub(value_of, template)

    def _table(self, spec: Input | Output, run: TableRun) -> Table:
        assert isinstance(spec.format, TableFormat)
        spec.format.require_libraries()
        format = spec.format.bound(self._filled)
        location = self._filled(spec.path)
        if "://" in location and format.instead_of_url:
            raise UsageError(f"`{format.name}` takes no URL, which {spec.path} gives; {format.instead_of_url}")
        if format.is_path(location) or not location:
            # On every target, a table is opened through foldc's own storage.
            path = without_file_scheme(self._literal_path(spec.path))
            location = storage_of(path).resolved(path)
        return Table(format, location, run)

    def _listing(self, spec: Input) -> Listing:
        path = self._literal_path(spec.path)
        listing = Listing(self.storage_of(path), *self._names(spec.path))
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
        base, names = self._names(spec.path)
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
        path = self._literal_path(output.path)
        is_folder = not os.path.splitext(path)[1]
        if output.bins and not is_folder:
            raise JobError(
                f"output {shown_path(path)} has an extension, so it is one file and cannot hold bins; "
                "end its path with / to make it a folder"
            )
        return Destination(self._resolved(path), output if is_folder else None)

    def _written(self) -> Iterator[Written]:
        for path, output, _ in self.outputs.values():
            part = [*(f"{column}=" for column in output.bins), f"part-0{output.format.extension}"] if output else []
            yield Written("output", path, os.path.join(path, *part))
        # One file may hold several of them.
        for _, path in dict.fromkeys((each.format.name, each.location) for each in _at_paths(self.tables)):
            yield Written("output", path, path)
        for path, *_ in self.rejects.values():
            yield Written("rejects file", path, path)
        if self._options.report is not None:
            yield Written("report", path := self._resolved(self._options.report), path)
        if self._options.checkpoint is not None:
            path = self._resolved(self._options.checkpoint)
            yield Written("checkpoint folder", path, os.path.join(path, "job-0", "0.parquet"))

    def _refuse_overlaps(self, read: Sequence[Input]) -> None:
        refuse_shared_tables(self.tables)
        overlaps = Overlaps(self._written())
        # A table may be read and written, since a read sees one snapshot. No other output may touch it.
        rewritten = {(each.format.name, each.location) for each in self.tables.values()}
        for table in _at_paths(self._read_tables):
            if (table.format.name, table.location) not in rewritten:
                overlaps.refuse_touching("input", table.location)
        for listing in self._listings.values():
            overlaps.refuse_holding("input", listing.real_paths)
        code = {self._pipeline.source, *(function.module for function in self._pipeline.functions)}
        files = [file for name in code if os.path.exists(file := os.path.join(self.base, name))]
        overlaps.refuse_holding("the pipeline's file", {file: os.path.realpath(file) for file in files})
        overlaps.refuse_source_code()
        unread = (path for path in self._pipeline.unread_paths if self._values.keys() >= set(params_in(path)))
        for template in (*(spec.path for spec in read), *unread):
            with suppress(UsageError):  # An input that is not read may have an empty path.
                root, names = self._names(template)
                if overlaps.may_reach(root):
                    start, rest = literal_start(self.storage_of(root), root, names)
                    overlaps.refuse_finding(self._literal_path(template), self._resolved(start), rest)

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
