"""Lint settings, from the command line and from `[tool.foldc]` in pyproject.toml."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from foldc.hints import did_you_mean
from foldc.model.errors import UsageError
from foldc.syntax.suggestions import suggest
from foldc.targets import TARGETS
from foldc.tools.lint.rule import Rule
from foldc.tools.lint.rules import RULES

_LISTS = ("select", "ignore", "exclude")
_COUNTS = ("max-jobs", "max-shuffles")
_SETTINGS = (*_LISTS, *_COUNTS, "target")


def _is_named(rule: Rule, selector: str) -> bool:
    return selector in (rule.name, "ALL") or (bool(selector) and rule.code.startswith(selector.upper()))


def _refuse_unknown(selectors: Iterable[str], where: str) -> None:
    for selector in selectors:
        if not any(_is_named(rule, selector) for rule in RULES):
            hint = did_you_mean(selector, [rule.name for rule in RULES])
            codes = "the codes are " + ", ".join(rule.code for rule in RULES)
            raise UsageError(f"{where}: no rule `{selector}`; {hint or codes}")


class Config(NamedTuple):
    select: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    max_jobs: int | None = None
    max_shuffles: int | None = None
    target: str | None = None
    # Patterns for files and folders, relative to `folder`.
    exclude: Sequence[str] = ()
    folder: Path = Path()

    def validate(self, where: str) -> Config:
        _refuse_unknown([*(self.select or ()), *self.ignore], where)
        return self

    def overridden_by(self, given: Config) -> Config:
        """A rule selected on the command line runs even if the file ignores it."""
        return self._replace(
            select=self.select if given.select is None else given.select,
            ignore=[*(self.ignore if given.select is None else ()), *given.ignore],
            max_jobs=self.max_jobs if given.max_jobs is None else given.max_jobs,
            max_shuffles=self.max_shuffles if given.max_shuffles is None else given.max_shuffles,
            target=given.target or self.target,
        )

    def rules(self) -> list[Rule]:
        # A limit that is set is meant, whatever is selected.
        selected = ["ALL"] if self.select is None else [*self.select, "B"]
        chosen = [rule for rule in RULES if any(_is_named(rule, selector) for selector in selected)]
        return [rule for rule in chosen if not any(_is_named(rule, selector) for selector in self.ignore)]

    def excludes(self, file: Path) -> bool:
        if not self.exclude:
            return False
        relative = Path(os.path.relpath(file, self.folder))
        paths = [path.as_posix() for path in (relative, *relative.parents[:-1])]
        return any(fnmatchcase(path, Path(pattern).as_posix()) for path in paths for pattern in self.exclude)


def _from_table(table: Any, file: Path) -> Config:
    where = f"{file}: [tool.foldc]"
    if not isinstance(table, dict):
        raise UsageError(f"{where} must be a table")
    for key, value in table.items():
        if key not in _SETTINGS:
            raise UsageError(f"{where} has no setting `{key}`; {suggest(key, _SETTINGS, 'settings')}")
        if key in _LISTS and not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
            raise UsageError(f"{where}: `{key}` must be a list of strings")
        if key in _COUNTS and not (type(value) is int and value >= 0):
            raise UsageError(f"{where}: `{key}` must be a whole number, 0 or more")
        if key == "target" and value not in TARGETS:
            raise UsageError(f"{where}: `target` must be one of {', '.join(TARGETS)}")
    return Config(**{key.replace("-", "_"): value for key, value in table.items()}, folder=file.parent).validate(where)


class ConfigFinder:
    """Finds the nearest pyproject.toml that has a `[tool.foldc]`, looking in each folder once."""

    def __init__(self) -> None:
        self._by_folder: dict[Path, Config] = {}

    def for_folder(self, folder: Path) -> Config:
        if folder not in self._by_folder:
            found = self._in(folder / "pyproject.toml")
            self._by_folder[folder] = found or (self.for_folder(folder.parent) if folder.parents else Config())
        return self._by_folder[folder]

    @staticmethod
    def _in(file: Path) -> Config | None:
        if not os.path.isfile(file):
            return None
        try:
            tools = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool")
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot read {file}: {error}") from None
        return _from_table(tools["foldc"], file) if isinstance(tools, dict) and "foldc" in tools else None
