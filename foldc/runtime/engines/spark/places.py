"""Finds a pipeline's inputs and outputs when their paths may be URIs. A plain path is always a local one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from foldc.model.errors import JobError
from foldc.model.specs import Input, Output, Pipeline
from foldc.runtime.engines.spark.storage import URI_ROOT, Storage, StoredEntry, is_uri
from foldc.runtime.program.options import RunOptions
from foldc.runtime.storage.files import Destination
from foldc.runtime.storage.names import PathName, extension_of, is_data_name, is_within, name_matches, would_read
from foldc.runtime.storage.paths import Paths


def _comparable(place: str) -> str:
    """A `file:` URI as the local path that it stands for, with links followed."""
    local = re.sub("^file://[^/]*", "", place)
    return place if is_uri(local) else os.path.realpath(local)


class SparkPaths(Paths):
    def __init__(self, pipeline: Pipeline, values: Mapping[str, Any], options: RunOptions, storage: Storage) -> None:
        self._storage = storage
        super().__init__(pipeline, values, options)

    def _names(self, template: str) -> tuple[str, list[PathName]]:
        _, text, pattern = self._expanded(template)
        if not (root := URI_ROOT.match(text)):
            return super()._names(template)
        # The scheme and the authority take the first three places. The empty name after a final slash marks a folder.
        names = list(map(PathName, text.split("/"), pattern.split("/")))[3:]
        return f"{root[0]}/", [name for name in names if name.text] + [PathName("", "")] * text.endswith("/")

    def _input_files(self, spec: Input) -> list[str]:
        root, names = self._names(spec.path)
        if not is_uri(root):
            return super()._input_files(spec)
        found = list(self._matching(*self._literal_start(root, names)))
        files = list(dict.fromkeys(file for uri, entry in found for file in self._data_files(uri, entry)))
        if not files:
            raise JobError(
                f"input {self._literal_path(spec.path)} {'holds no data files' if found else 'matches no file'}"
            )
        return files

    def _literal_start(self, uri: str, names: Sequence[PathName]) -> tuple[str, Sequence[PathName]]:
        """Follows the names up to the first glob. A name that exists as it is written is no glob."""
        while names and (not names[0].is_glob or self._storage.entry(os.path.join(uri, names[0].text))):
            uri, names = os.path.join(uri, names[0].text), names[1:]
        return self._storage.qualified(uri), names

    def _matching(self, uri: str, names: Sequence[PathName]) -> Iterator[tuple[str, StoredEntry]]:
        entry = self._storage.entry(uri)
        if entry and not names:
            yield uri, entry
        elif entry and entry.is_folder:
            any_depth = names[0].pattern == "**"
            if any_depth:
                yield from self._matching(*self._literal_start(uri, names[1:]))
            for child in self._storage.listing(uri):
                if name_matches(child.name, names[0].pattern) and (child.is_folder or not any_depth):
                    rest = names if any_depth else names[1:]
                    yield from self._matching(*self._literal_start(os.path.join(uri, child.name), rest))

    def _data_files(self, uri: str, entry: StoredEntry) -> Iterator[str]:
        if not entry.is_folder:
            yield uri
            return
        for child in self._storage.listing(uri):
            if is_data_name(child.name):
                yield from self._data_files(os.path.join(uri, child.name), child)

    def _destination_at(self, template: str, local: Destination) -> Destination:
        path = self._literal_path(template)
        if self._options.redirect is not None or not is_uri(path):
            return local
        uri = self._storage.qualified(path)
        # A link must be followed before anything is renamed.
        return local._replace(path=f"file://{_comparable(uri)}" if uri.startswith("file:") else uri)

    def _output_destination(self, output: Output) -> Destination:
        local = super()._output_destination(output)
        return local if output.format == "print" else self._destination_at(output.path, local)

    def _rejects_destination(self, name: str, template: str) -> Destination:
        return self._destination_at(template, super()._rejects_destination(name, template))

    def _refuse_overlaps(self, read: Sequence[Input]) -> None:
        places = [*self.outputs.values(), *self.rejects.values()]
        roots = [self._names(spec.path)[0] for spec in read]
        super()._refuse_overlaps([spec for spec, root in zip(read, roots, strict=True) if not is_uri(root)])
        if any(map(is_uri, [*roots, *(place.path for place in places)])):
            self._refuse_overlaps_at_uris(read)

    def _refuse_overlaps_at_uris(self, read: Sequence[Input]) -> None:
        # Each path that is written, with a file that it will hold.
        written = [(place.path, "") for place in self.rejects.values()]
        written += [(self._options.report, "")] if self._options.report else []
        for output in self._pipeline.outputs:
            if place := self.outputs.get(output.name):
                part = "".join(f"/{column}=" for column in output.bins) + f"/part-0{extension_of(output)}"
                written.append((place.path, part * place.is_folder))
        for (first, _), (second, _) in combinations(written, 2):
            if is_within(_comparable(first), _comparable(second)) or is_within(_comparable(second), _comparable(first)):
                raise JobError(f"output {second} overlaps output {first}")
        code = {self._pipeline.source, *(function.module for function in self._pipeline.functions)}
        kept = [*(file for files in self.inputs.values() for file in files), *(f"{self.base}/{name}" for name in code)]
        for path, part in written:
            target = _comparable(path)
            if other := next((file for file in kept if is_within(_comparable(file), target)), None):
                raise JobError(f"output {path} overlaps input {other}")
            for spec in read:
                root, names = self._names(spec.path)
                start, rest = self._literal_start(root if is_uri(root) else f"file://{root}", names)
                start = _comparable(start).rstrip("/")
                if is_within(target, start) and would_read(rest, (target + part)[len(start) + 1 :].split("/")):
                    raise JobError(f"output {path} overlaps input {self._literal_path(spec.path)}")
