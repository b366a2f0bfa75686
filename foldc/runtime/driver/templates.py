"""Fills the values of a run's params into the templates of paths and names."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Collection, Mapping
from typing import Any

from foldc.model.errors import JobError, UsageError
from foldc.model.path_templates import TEMPLATE_TOKEN
from foldc.model.specs import Pipeline
from foldc.model.text_values import format_value
from foldc.runtime.io.storage.names import URI_ROOT, PathName


class Templates:
    """A path starts from `base`, or from the working directory if it starts with one of the `settings`."""

    def __init__(self, pipeline: Pipeline, values: Mapping[str, Any], settings: Collection[str], base: str) -> None:
        self._parameters = {param.name: param for param in pipeline.parameters}
        self._values = values
        self._settings = settings
        self._base = base

    def _expanded(self, template: str) -> tuple[str, str, str]:
        """The folder that a template starts from, its text with params filled in, and that text as a glob."""
        folder, text, pattern = self._base, "", ""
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
                if param and param.is_path and param.name in self._settings:
                    folder = os.getcwd()
                if may_glob and (value.startswith("~/") or (param and value == "~")):
                    folder, value = os.path.expanduser("~"), "." + value[1:]
                elif value.startswith("/") and token == template[: len(token)]:
                    folder = "/"
            text += value
            pattern += value if may_glob else glob.escape(value)
        return folder, text, pattern

    def names(self, template: str) -> tuple[str, list[PathName]]:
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

    def literal_path(self, template: str) -> str:
        folder, names = self.names(template)
        return os.path.join(folder, *(name.text for name in names))

    def filled(self, template: str) -> str:
        """A template that is no path, with the values of its params."""

        def value_of(token: re.Match[str]) -> str:
            return format_value(self._values[token[1]], self._parameters[token[1]].type) if token[1] else token[0][0]

        return TEMPLATE_TOKEN.sub(value_of, template)
