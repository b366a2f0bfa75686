"""The paths of inputs and outputs."""

import os
import posixpath
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

from foldc.model.errors import JobError
from foldc.model.formats import Format
from foldc.model.path_templates import TEMPLATE_TOKEN
from foldc.model.specs import Output
from foldc.plan.nodes import Plan, Sink, Source
from foldc.runtime.driver.overlaps import Overlaps, Written
from foldc.runtime.io.formats.streams import COMPRESSION_SUFFIXES
from foldc.runtime.io.storage.names import URI_ROOT, PathName
from foldc.runtime.io.tables.protocol import TableFormat
from foldc.source import Diagnostic, Span
from foldc.tools.lint.rule import Subject, rule, seen_from

_JSON, _ANY_TEXT = ("jsonl", "json"), ("lines", "files")
# The formats that suit each extension, the usual one first.
_FORMATS_FOR = {
    **dict.fromkeys((".csv", ".tsv"), ("csv", *_ANY_TEXT)),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), (*_JSON, *_ANY_TEXT)),
    **dict.fromkeys((".parquet", ".pq"), ("parquet",)),
    **dict.fromkeys((".sqlite", ".sqlite3"), ("sqlite",)),
    ".xlsx": ("xlsx",),
}
# A path that may start anywhere: with a param that has no default, or in the home folder.
_UNROOTED = ("{", "~")


def _filled(plan: Plan, template: str) -> str:
    """The template with the params that have defaults."""
    defaults = {each.name: each.default for each in plan.parameters if each.default is not None}
    return TEMPLATE_TOKEN.sub(lambda token: defaults.get(token[1], token[0]), template)


def _resolved(plan: Plan, template: str) -> str:
    """As far as is known without the params or the file system."""
    path = _filled(plan, template)
    if URI_ROOT.match(path):
        return path.rstrip("/")
    return posixpath.normpath(path) if path.startswith(_UNROOTED) else os.path.abspath(plan.file.parent / path)


class _Destination(NamedTuple):
    span: Span
    template: str
    # None for a `rejects` file.
    spec: Output | None = None


def _destinations(plan: Plan) -> list[_Destination]:
    outputs = [_Destination(sink.origin.span, sink.spec.path, sink.spec) for sink in plan.sinks]
    rejects = [_Destination(read.origin.span, read.spec.rejects or "") for read in plan.sources]
    return [each for each in (*outputs, *rejects) if each.template]


@rule("W006")
def outputs_overlap(subject: Subject) -> Iterator[Diagnostic]:
    """Two outputs have one path, or one lies inside the other.

    The run would be refused. Params are taken at their defaults, and a `rejects` file counts as an output.
    Sheets of one workbook, and tables of one SQLite file, do not overlap.

    ```fold
    orders = read csv("orders.csv") { amount: int }
    orders -> write csv("out/orders.csv")
    orders -> map { filter amount > 100 } -> write csv("out/orders.csv")
    ```
    """
    plan = subject.plan

    def identity(template: str, format: Format | None) -> list[str]:
        names = _resolved(plan, template).split("/")
        if not isinstance(format, TableFormat):
            return names
        # Such as its sheet or its catalog, whose case does not count.
        table = names, [_filled(plan, text).casefold() for text in format.templates.values()]
        return [*(names if format.is_path(_filled(plan, template)) else []), f"{format.name} {table}"]

    written = [(identity(template, spec and spec.format), span) for span, template, spec in _destinations(plan)]
    for (outer, other), (inner, span) in pairwise(sorted(written)):
        if inner[: len(outer)] == outer:
            relation = "the same path as" if inner == outer else "a path inside that of"
            message = f"this output has {relation} the one on line {other.line}"
            yield Diagnostic(span, message, "give each a path of its own, or write them as one with `union`")


def _overwrites(plan: Plan, output: _Destination, read: Source) -> bool:
    """Whether the driver would refuse the two, going by their paths alone."""
    spec, format = output.spec, output.spec and output.spec.format
    ends = ((output.template, format), (read.spec.path, read.spec.format))
    if not all(path and (not kind or kind.is_path(_filled(plan, path))) for path, kind in ends):
        return False
    ours, theirs = (_resolved(plan, path) for path, _ in ends)
    if read.spec.format.is_table and ours == theirs and type(format) is type(read.spec.format):
        return False
    is_folder = format and format.has_path and not posixpath.splitext(_filled(plan, output.template))[1]
    overlaps = Overlaps([Written.output(ours, spec if is_folder else None)])
    root = uri[0] if (uri := URI_ROOT.match(theirs)) else theirs.partition("/")[0]
    try:
        overlaps.refuse_holding("input", {theirs: theirs})
        overlaps.refuse_finding(theirs, root, [PathName(name, name) for name in theirs[len(root) :].split("/")[1:]])
    except JobError:
        return True
    return False


@rule("W015")
def output_over_input(subject: Subject) -> Iterator[Diagnostic]:
    """An output would replace an input, or lies where an input's folder or glob would find it.

    The run would be refused. Params are taken at their defaults. A table may be both read and written.

    ```fold
    read csv("data/*.csv") { amount: int } -> map { filter amount > 100 } -> write csv("data/large.csv")
    ```
    """
    plan = subject.checked.everything
    for output, read in product(_destinations(subject.plan), plan.sources):
        if _overwrites(plan, output, read):
            noun, where = "output" if output.spec else "`rejects` file", seen_from(output.span, read.origin.span)
            yield Diagnostic(output.span, f"this {noun} overlaps the input {where}", "write it to another place")


def _extension(path: str) -> str:
    stem, extension = posixpath.splitext(path.lower())
    return posixpath.splitext(stem)[1] if extension in COMPRESSION_SUFFIXES else extension


@rule("W014")
def wrong_extension(subject: Subject) -> Iterator[Diagnostic]:
    """A file's extension is that of another format.

    The format alone decides what is read or written. `lines` and `files` suit any text, and the two JSON formats suit
    each other's names. A `.tsv` that is written with commas counts too.

    ```fold
    read csv("orders.csv") { amount: int } -> write csv("copy.parquet")
    ```
    """
    known = {name for names in _FORMATS_FOR.values() for name in names}
    ends: list[Source | Sink] = [*subject.plan.sources, *subject.plan.sinks]
    for end in ends:
        format, extension = end.spec.format, _extension(_filled(subject.plan, end.spec.path))
        suitable = _FORMATS_FOR.get(extension)
        if suitable and format.name in known and format.name not in suitable:
            usual = "json" if extension == ".json" and isinstance(end, Source) else suitable[0]
            message = f"this is `{format.name}`, but the path ends in `{extension}`"
            yield Diagnostic(end.origin.span, message, f"write `{usual}(...)`, or change the extension")
        elif extension == ".tsv" and isinstance(end, Sink) and format.delimiter == ",":
            yield Diagnostic(end.origin.span, "this writes commas to a `.tsv` file", r'add `separator = "\t"`')
