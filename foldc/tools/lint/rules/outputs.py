import posixpath
from collections.abc import Iterator
from itertools import pairwise

from foldc.model.formats import Format
from foldc.model.path_templates import TEMPLATE_TOKEN
from foldc.runtime.io.tables.protocol import TableFormat
from foldc.source import Diagnostic
from foldc.tools.lint.rule import Subject, rule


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
    defaults = {each.name: each.default for each in plan.parameters if each.default is not None}

    def filled(template: str) -> str:
        return TEMPLATE_TOKEN.sub(lambda token: defaults.get(token[1], token[0]), template)

    def names_in(template: str, format: Format | None = None) -> list[str]:
        path = posixpath.normpath(filled(template))
        if not isinstance(format, TableFormat):
            return path.split("/")
        # Such as its sheet or its catalog, whose case does not count.
        table = path, [filled(text).casefold() for text in format.templates.values()]
        return [*(path.split("/") if format.is_path(path) else [""]), f"{format.name} {table}"]

    written = [(names_in(sink.spec.path, sink.spec.format), sink.origin.span) for sink in plan.sinks if sink.spec.path]
    written += [(names_in(read.spec.rejects), read.origin.span) for read in plan.sources if read.spec.rejects]
    for (outer, other), (inner, span) in pairwise(sorted(written)):
        if inner[: len(outer)] == outer:
            relation = "the same path as" if inner == outer else "a path inside that of"
            message = f"this output has {relation} the one on line {other.line}"
            yield Diagnostic(span, message, "give each a path of its own, or write them as one with `union`")
