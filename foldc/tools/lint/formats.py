"""Printing findings for people, for programs, for GitHub's annotations and as SARIF 2.1.0."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from foldc import __version__
from foldc.source import Span
from foldc.tools.lint.linter import Finding, Report
from foldc.tools.lint.rules import RULES
from foldc.tools.lint.rules.errors import compile_error


def _level(finding: Finding) -> str:
    return "error" if finding.rule is compile_error else "warning"


def _sentence(finding: Finding) -> str:
    return "; ".join(filter(None, (finding.diagnostic.message, finding.diagnostic.hint)))


def _location(finding: Finding) -> Path:
    """The file, relative to the working directory if it is inside, as code hosts need."""
    file = Path(os.path.abspath(finding.diagnostic.span.file))
    return file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file


def print_text(report: Report) -> None:
    if not report.findings:
        return
    from rich.console import Console  # Slow to import, and a clean run prints nothing here.

    from foldc.tools.diagnostics import render

    console = Console(soft_wrap=True)
    for finding in report.findings:
        rule, diagnostic = finding
        color = "red" if _level(finding) == "error" else "yellow"
        source = report.texts.get(diagnostic.span.file)
        console.print(render(diagnostic, source, f"{rule.code} {rule.name}", color), end="\n\n")


def _position(span: Span) -> dict[str, int]:
    return {"line": span.line, "column": span.column, "end_line": span.end_line, "end_column": span.end_column}


def print_json(report: Report) -> None:
    entries = [
        {
            "code": finding.rule.code,
            "name": finding.rule.name,
            "level": _level(finding),
            "file": finding.diagnostic.span.file,
            **_position(finding.diagnostic.span),
            "message": finding.diagnostic.message,
            "fix": finding.diagnostic.hint,
            "edits": [{**_position(edit.span), "text": edit.text} for edit in finding.diagnostic.fix],
        }
        for finding in report.findings
    ]
    print(json.dumps(entries, indent=2))


def print_github(report: Report) -> None:
    def escaped(value: object, special: str) -> str:
        return "".join(quote(os.fsencode(c), "") if c in special or not c.isprintable() else c for c in str(value))

    for finding in report.findings:
        span = finding.diagnostic.span
        properties = {"file": _location(finding).as_posix(), "line": span.line, "endLine": span.end_line}
        if span.line == span.end_line:  # GitHub takes columns only within one line.
            properties |= {"col": span.column, "endColumn": span.end_column}
        properties["title"] = f"{finding.rule.code} {finding.rule.name}"
        listed = ",".join(f"{key}={escaped(value, '%:,')}" for key, value in properties.items())
        print(f"::{_level(finding)} {listed}::{escaped(_sentence(finding), '%')}")


def _sarif_result(finding: Finding) -> dict[str, Any]:
    span, file = finding.diagnostic.span, _location(finding)
    uri = file.as_uri() if file.is_absolute() else quote(os.fsencode(file.as_posix()))
    region = {"startLine": span.line, "startColumn": span.column, "endLine": span.end_line}
    location = {"artifactLocation": {"uri": uri}, "region": region | {"endColumn": span.end_column}}
    return {
        "ruleId": finding.rule.code,
        "ruleIndex": RULES.index(finding.rule),
        "level": _level(finding),
        # In SARIF's messages, single braces mark placeholders.
        "message": {"text": _sentence(finding).replace("{", "{{").replace("}", "}}")},
        "locations": [{"physicalLocation": location}],
    }


def print_sarif(report: Report) -> None:
    def described(text: str) -> dict[str, str]:
        return {"text": text.partition("```")[0].strip()}

    rules = [
        {
            "id": rule.code,
            "name": rule.name,
            "shortDescription": described(rule.summary),
            "fullDescription": described(rule.documentation),
            "help": described(rule.documentation),
        }
        for rule in RULES
    ]
    run = {
        "tool": {"driver": {"name": "foldc", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding) for finding in report.findings],
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    print(json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2))


FORMATS: dict[str, Callable[[Report], None]] = {
    "text": print_text,
    "json": print_json,
    "github": print_github,
    "sarif": print_sarif,
}
