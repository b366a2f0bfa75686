"""One open file, with the texts that the editor had at one moment. Each answer is worked out at its first use."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from foldc.check import Checked
from foldc.model.errors import UsageError
from foldc.planner.physical import Job
from foldc.source import CompileError, Diagnostic, Span
from foldc.tools.lint.config import Config, ConfigFinder
from foldc.tools.lint.linter import Finding, check_with_placeholders, findings_in, subject_of
from foldc.tools.lint.rule import Subject
from foldc.tools.lint.rules.errors import compile_error
from foldc.tools.lsp.symbols import OpenFiles, SymbolIndex


class Analysis:
    def __init__(self, path: Path, texts: Mapping[str, str]) -> None:
        self.path = path
        self.files = OpenFiles(texts)
        self.text = self.files.read(path)
        self.checked: Checked | None = None
        self.errors: list[Finding] = []
        self._indexes: dict[Path, SymbolIndex] = {}
        self._config = Config()
        try:
            self.checked = check_with_placeholders(self.text, path, {}, self.files)
            self._config = ConfigFinder().for_folder(path.parent)
        except CompileError as error:
            self.errors = [Finding(compile_error, diagnostic) for diagnostic in error.diagnostics]
        except UsageError as error:
            self.errors = [Finding(compile_error, Diagnostic(Span(str(path), 1, 1, 1, 1), str(error)))]

    def depends_on(self, path: Path) -> bool:
        return os.path.realpath(path) in (os.path.realpath(self.path), *self.files.imported)

    def symbols(self, file: Path) -> SymbolIndex:
        """Of this file, or of one that it imports."""
        if file not in self._indexes:
            self._indexes[file] = SymbolIndex(self.files.texts, self.path, file)
        return self._indexes[file]

    # The rest is for a file that compiles. It may fold the plan, which is too slow for the thread that answers.

    @cached_property
    def _subject(self) -> Subject:
        assert self.checked
        return subject_of(self.checked, self._config)

    def lint(self) -> list[Finding]:
        found = () if self._config.excludes(self.path) else findings_in(self._subject, self._config)
        return [finding for finding in found if finding.diagnostic.span.file == str(self.path)]

    def jobs(self) -> tuple[Job, ...]:
        return self._subject.physical.jobs
