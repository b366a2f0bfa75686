"""Running the rules over files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from foldc.check import Checked, MissingSetting, check_text
from foldc.check.host import Host
from foldc.source import CompileError, Diagnostic, Span
from foldc.syntax.sources import find_sources, read_source
from foldc.tools.lint.config import Config, ConfigFinder
from foldc.tools.lint.rule import Rule, Subject
from foldc.tools.lint.rules import RULES
from foldc.tools.lint.rules.errors import compile_error
from foldc.tools.lint.rules.noqa import noqas_in


class Finding(NamedTuple):
    rule: Rule
    diagnostic: Diagnostic


class Report(NamedTuple):
    files: list[Path]
    findings: list[Finding]
    # By the `file` of a span.
    texts: dict[str, str]


def check_with_placeholders(text: str, path: Path, settings: dict[str, str], host: Host | None = None) -> Checked:
    """Check with placeholders for the required params that shape the plan: 2, or the first stage that fits."""
    try:
        return check_text(text, path, settings, host)
    except MissingSetting as missing:
        name, choices = missing.name, ["2"] if missing.stages is None else missing.stages
    failure = None
    for choice in choices:
        try:
            return check_with_placeholders(text, path, settings | {name: choice}, host)
        except CompileError as error:
            failure = failure or error
    raise failure or _whole_file_error(path, f"there is no stage for param `{name}` to pick")


def _whole_file_error(path: Path, message: str) -> CompileError:
    return CompileError([Diagnostic(Span(str(path), 1, 1, 1, 1), message)], {})


def _lint_file(path: Path, config: Config, texts: dict[str, str]) -> Iterator[Finding]:
    try:
        try:
            checked = check_with_placeholders(read_source(path), path, {})
        except OSError as error:
            raise _whole_file_error(path, f"cannot read the file: {error.strerror}") from None
    except CompileError as error:
        texts.update(error.texts)
        yield from (Finding(compile_error, diagnostic) for diagnostic in error.diagnostics)
        return
    texts.update(checked.texts)
    yield from findings_in(subject_of(checked, config), config)


def subject_of(checked: Checked, config: Config) -> Subject:
    return Subject(checked, config.max_jobs, config.max_shuffles, config.target, RULES)


def findings_in(subject: Subject, config: Config) -> Iterator[Finding]:
    noqas = {file: noqas_in(subject, file) for file in subject.checked.texts}
    for rule in config.rules():
        for diagnostic in subject.found_by(rule):
            noqa = noqas[diagnostic.span.file].get(diagnostic.span.line)
            if not (noqa and noqa.accepts(rule)):
                yield Finding(rule, diagnostic)


def lint_paths(paths: Sequence[Path], given: Config) -> Report:
    given.validate("--select or --ignore")
    finder, report = ConfigFinder(), Report([], [], {})
    # A library's findings come up again in each file that imports it, so the first file to report a location has it.
    by_location: dict[tuple[str, int, int, str], dict[Finding, None]] = {}
    for path in find_sources(paths):
        config = finder.for_folder(Path(os.path.abspath(path)).parent).overridden_by(given)
        if config.excludes(path):
            continue
        report.files.append(path)
        own = set()
        for finding in _lint_file(path, config, report.texts):
            span = finding.diagnostic.span
            location = (os.path.abspath(span.file), span.line, span.column, finding.rule.code)
            if location in own or location not in by_location:
                own.add(location)
                by_location.setdefault(location, {})[finding] = None
    report.findings.extend(finding for location in sorted(by_location) for finding in by_location[location])
    return report
