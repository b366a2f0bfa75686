"""Turns a pipeline's path templates into files, and refuses outputs that would overlap anything."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from foldc.model.errors import JobError, UsageError
from foldc.model.specs import Input, Output, Pipeline
from foldc.model.text_values import format_value
from foldc.runtime.program.command_line import RunOptions, shown_path
from foldc.runtime.program.paths import Paths as ListedPaths
from foldc.runtime.storage.files import Destination, storage_of
from foldc.runtime.storage.names import (
    MANIFEST_NAME,
    PathName,
    extension_of,
    is_data_name,
    is_within,
    name_matches,
    percent_encoded,
    would_read,
)

__all__ = [
    "MANIFEST_NAME",
    "Destination",
    "PathName",
    "Paths",
    "extension_of",
    "is_data_name",
    "is_within",
    "name_matches",
    "percent_encoded",
    "refuse_url",
    "would_read",
]


def refuse_url(path: str) -> None:
    if re.match("[A-Za-z][A-Za-z0-9+.-]*://", path):
        raise JobError(f"{path} is a URL, and this program reads and writes only local files")


def _child_path(folder: str, name: str) -> str:
    # After a link, `..` leads to the parent of where the link points.
    return os.path.dirname(os.path.realpath(folder)) if name == ".." else os.path.join(folder, name)


def _literal_start(folder: str, names: Sequence[PathName]) -> tuple[str, Sequence[PathName]]:
    """Follows the names up to the first glob. A name that exists as it is written is no glob."""
    for index, name in enumerate(names):
        child = _child_path(folder, name.text)
        if name.is_glob and not os.path.lexists(child):
            return folder, names[index:]
        folder = child
    return folder, ()


def _matching_paths(folder: str, names: Sequence[PathName]) -> Iterator[str]:
    folder, names = _literal_start(folder, names)
    if not names:
        if os.path.lexists(folder):
            yield folder
    elif os.path.isdir(folder):
        any_depth = names[0].pattern == "**"
        if any_depth:
            yield from _matching_paths(folder, names[1:])
        for name in sorted(os.listdir(folder)):
            child = os.path.join(folder, name)
            if name_matches(name, names[0].pattern):
                if not any_depth:
                    yield from _matching_paths(child, names[1:])
                elif os.path.isdir(child) and not os.path.islink(child):
                    yield from _matching_paths(child, names)


def _data_files(path: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    if os.path.isdir(path):
        real = os.path.realpath(path)
        if real in above:
            raise JobError(f"{shown_path(path)} is a link back to a folder that holds it")
        for name in sorted(filter(is_data_name, os.listdir(path))):
            yield from _data_files(os.path.join(path, name), (*above, real))
    elif os.path.isfile(path):
        yield path
    elif os.path.exists(path):
        raise JobError(f"{shown_path(path)} is a pipe or device; an input is read more than once, so save it to a file")
    else:
        raise JobError(f"{shown_path(path)} is a link to nothing")


class Paths(ListedPaths):
    """Where one run reads and writes. Making it finds every input and refuses overlaps, and changes nothing."""

    def __init__(self, pipeline: Pipeline, values: Mapping[str, Any], options: RunOptions) -> None:
        self.storage_of = storage_of
        self.input_reports = ()
        self.base = os.path.realpath(options.base)
        self._pipeline = pipeline
        self._values = values
        self._options = options
        self._parameters = {param.name: param for param in pipeline.parameters}
        read = [spec for spec in pipeline.inputs if spec.name not in options.tables]
        # Absolute paths in name order, by input.
        self.inputs: dict[str, list[str]] = {spec.name: self._input_files(spec) for spec in read}  # type: ignore[assignment]
        # A `print` has a destination only when it is redirected.
        self.outputs = {
            output.name: self._output_destination(output)
            for output in pipeline.outputs
            if output.format != "print" or options.redirect is not None
        }
        self.rejects = {
            spec.name: self._rejects_destination(spec.name, spec.rejects) for spec in read if spec.rejects is not None
        }
        self._refuse_overlaps(read)

    def refuse_replaced_inputs(self) -> None:
        pass

    def _expanded(self, template: str) -> tuple[str, str, str]:
        """The folder that a template starts from, its text with params filled in, and that text as a glob."""
        folder, text, pattern = self.base, "", ""
        for piece in re.findall(r"\{\{|\}\}|\{[^{}]+\}|[^{}]+|[{}]", template):
            param = self._parameters.get(piece[1:-1]) if piece[0] == "{" else None
            if param is None:
                value = piece[0] if piece in ("{{", "}}") else piece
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
                elif value.startswith("/") and piece == template[: len(piece)]:
                    folder = "/"
            text += value
            pattern += value if may_glob else glob.escape(value)
        return folder, text, pattern

    def _names(self, template: str) -> tuple[str, list[PathName]]:
        """The folder that a template starts from, and the names that lead on from there."""
        folder, text, pattern = self._expanded(template)
        refuse_url(text)
        if not text or "\0" in text:
            raise JobError(f"{template!r} gives {text!r}, which is not a path")
        names = map(PathName, text.split("/"), pattern.split("/"))
        # The empty name after a final slash is kept: it marks a folder.
        return folder, [name for name in names if name.text not in ("", ".")] + [PathName("", "")] * text.endswith("/")

    def _literal_path(self, template: str) -> str:
        folder, names = self._names(template)
        return os.path.join(folder, *(name.text for name in names))

    def _input_files(self, spec: Input) -> list[str]:
        found = list(_matching_paths(*self._names(spec.path)))
        files = list(dict.fromkeys(file for path in found for file in _data_files(path)))
        if not files:
            reason = "holds no data files" if found else "matches no file"
            raise JobError(f"input {shown_path(self._literal_path(spec.path))} {reason}")
        return files

    def _redirected(self, *names: str) -> str:
        assert self._options.redirect is not None
        return os.path.join(os.path.realpath(self._options.redirect), *names)

    def _output_destination(self, output: Output) -> Destination:
        path = "print.csv" if output.format == "print" else self._literal_path(output.path)
        is_folder = not os.path.splitext(path)[1]
        if output.bins and not is_folder:
            raise JobError(
                f"output {shown_path(path)} has an extension, so it is one file and cannot hold bins; "
                "end its path with / to make it a folder"
            )
        if self._options.redirect is None:
            return Destination(os.path.realpath(path), is_folder)
        name = percent_encoded(output.name).replace(".", "%2E") + ("" if is_folder else extension_of(output))
        return Destination(self._redirected(name), is_folder)

    def _rejects_destination(self, name: str, template: str) -> Destination:
        if self._options.redirect is None:
            return Destination(os.path.realpath(self._literal_path(template)))
        return Destination(self._redirected(percent_encoded(name).replace(".", "%2E") + ".rejects.csv"))

    def _refuse_overlaps(self, read: Sequence[Input]) -> None:
        # What is written: how to call it, its path, and a file that it will hold.
        written = []
        for output in self._pipeline.outputs:
            if place := self.outputs.get(output.name):
                part = [*(f"{column}=" for column in output.bins), f"part-0{extension_of(output)}"]
                written.append(("output", place.path, os.path.join(place.path, *part * place.is_folder)))
        written += [("rejects file", place.path, place.path) for place in self.rejects.values()]
        if self._options.report is not None:
            refuse_url(self._options.report)
            report = os.path.realpath(self._options.report)
            written.append(("report", report, report))
        if self._options.checkpoint is not None:
            refuse_url(self._options.checkpoint)
            checkpoint = os.path.realpath(self._options.checkpoint)
            written.append(("checkpoint folder", checkpoint, os.path.join(checkpoint, "job-0", "0.parquet")))

        def overlap(kind: str, path: str, other_kind: str, other: str) -> JobError:
            return JobError(f"{kind} {shown_path(path)} overlaps {other_kind} {shown_path(other)}")

        in_order = sorted(written, key=lambda entry: entry[1].split("/"))
        for (other_kind, other, _), (kind, path, _) in pairwise(in_order):
            if is_within(path, other):
                raise overlap(kind, path, other_kind, other)

        code = {self._pipeline.source, *(function.module for function in self._pipeline.functions)}
        kept = [("input", file) for files in self.inputs.values() for file in files]
        kept += [("the pipeline's file", os.path.join(self.base, name)) for name in code]
        for other_kind, other in kept:
            real = os.path.realpath(other)
            for kind, path, _ in written:
                if is_within(real, path) and os.path.exists(real):
                    raise overlap(kind, path, other_kind, other)

        # An output that an input would find once it exists makes each run feed on the last.
        for spec in read:
            start, names = _literal_start(*self._names(spec.path))
            start = os.path.realpath(start)
            for kind, path, file in written:
                if is_within(file, start) and would_read(names, os.path.relpath(file, start).split("/")):
                    raise overlap(kind, path, "input", self._literal_path(spec.path))
