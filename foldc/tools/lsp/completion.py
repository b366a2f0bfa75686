"""Completion. A name is put at the cursor, and the parser and checker say what it could have been."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args, get_type_hints

from lsprotocol.types import CompletionItemKind as Kind

from foldc.check.aggregates import OVER_ROWS, WINDOW_ONLY
from foldc.check.options import IMPORT_OPTIONS, read_options, write_options
from foldc.check.rows import ERROR_TYPE
from foldc.check.types import PARAMETER_KINDS, TYPE_NAMES, special_kind
from foldc.plan.frames import TIME_UNITS
from foldc.plan.nodes import Join
from foldc.plan.steps import Miss
from foldc.runtime.io.registry import READ_FORMATS, WRITE_FORMATS
from foldc.syntax import tree
from foldc.syntax.spellings import as_written, column_as_written
from foldc.syntax.tokens import STRAY, WORD, tokenize
from foldc.tools.lint.rule import encloses
from foldc.tools.lsp.builtins import builtin_functions
from foldc.tools.lsp.declarations import declared, kind_of, library_of, stage_parameters, types_of
from foldc.tools.lsp.fragments import is_large
from foldc.tools.lsp.occurrences import Occurrence
from foldc.tools.lsp.recovery import CURSOR, MADE_UP

_KINDS = {
    "dataset": Kind.Module,
    "stage": Kind.Method,
    "function": Kind.Function,
    "param": Kind.Constant,
    "type": Kind.Struct,
}
_PLACEHOLDER = re.compile(f"{CURSOR}|{MADE_UP}")


class Offer(NamedTuple):
    label: str
    kind: Kind
    detail: str = ""
    documentation: str = ""
    suffix: str = ""

    @property
    def text(self) -> str:
        return (column_as_written if self.kind == Kind.Field else as_written)(self.label) + self.suffix


class Marked(NamedTuple):
    """A line with the cursor's name instead of the word being typed, which lay between these columns."""

    line: str
    start: int
    end: int


def marked(line: str, column: int) -> Marked | None:
    """None inside a string, a number or a comment."""
    if is_large(line):
        return None
    tokens, comments = tokenize(line, "")
    start = end = column
    for token in (*tokens[:-1], *comments):
        span = token.span
        if span.column < column <= span.end_column:
            if token.type in (WORD, "NAME"):
                start, end = span.column, span.end_column
            elif token.text[0] == "`":
                start = span.column
            elif token.type in ("NUMBER", "COMMENT", STRAY) or (token.type == "STRING" and column < span.end_column):
                return None
    return Marked(f"{line[: start - 1]}{CURSOR} {line[end - 1 :]}", start, end)


def offers(here: Occurrence) -> list[Offer]:
    """The likeliest first."""
    names = _names(here) if here.name and here.name.text == CURSOR else ()
    found: dict[tuple[str, Kind], Offer] = {}
    for offer in (*names, *_words(here.symbols.keywords, Kind.Keyword)):
        found.setdefault((offer.label, offer.kind), offer)
    written = (offer for offer in found.values() if not _PLACEHOLDER.search(offer.label))
    # A declaration that is being typed has them in its signature.
    return [offer._replace(detail=_PLACEHOLDER.sub("…", offer.detail)) for offer in written]


def _words(words: Iterable[str], kind: Kind) -> Iterator[Offer]:
    return (Offer(word, kind) for word in words)


def _names(here: Occurrence) -> Iterator[Offer]:
    parent = here.path[-2]
    match here.role:
        case "value" if isinstance(parent, tree.Argument):
            yield from _arguments(here, parent)
        case "value" if isinstance(parent, tree.Parameter) and special_kind(parent.type) == "stage":
            yield from _declared(here, "stage")
        case "value":
            yield from _values(here)
        case "argument":
            yield from (offer._replace(suffix="") for offer in _argument_names(here))
        case "dataset" | "stage":
            yield from _declared(here, here.role)
        case "function":
            yield from _functions(here)
        case "unit":
            yield from _words(["rows", *TIME_UNITS], Kind.Unit)
        case "type" if isinstance(parent, tree.Read):
            yield from _declared(here, "type")
        case "type":
            yield from _words(TYPE_NAMES, Kind.Struct)
            yield from _declared(here, "type")
            yield from _words(PARAMETER_KINDS if isinstance(here.path[-3], tree.Parameter) else (), Kind.Struct)
        case "format":
            yield from _words(READ_FORMATS if isinstance(parent, tree.Read) else WRITE_FORMATS, Kind.EnumMember)
        case "miss":
            misses = get_type_hints(Join)["miss"] if isinstance(parent, tree.Join) else Miss
            words = [word for word in get_args(misses) if word != "fail" or not isinstance(parent, tree.Explode)]
            yield from _words(words, Kind.EnumMember)
        case "field":
            for record in types_of(here.symbols, parent.record):
                yield from (Offer(name, Kind.Field, str(type)) for name, type in record.fields)
        case "imported":
            if library := library_of(here.symbols, here.path[0]):
                for kind, table in library.tables.items():
                    yield from _words(table if kind != "param" else (), _KINDS[kind])


def _columns(here: Occurrence) -> Iterator[Offer]:
    parent, reached = here.path[-2], here.symbols.at_cursor
    if isinstance(parent, tree.Pair) and parent.left == parent.right and len(reached) == 2:
        # A key that stands alone is looked up on both sides. Those that both have come first.
        theirs = {column.name for column in reached[1]}
        reached = [sorted(reached[0], key=lambda column: column.name not in theirs)]
    for columns in reached:
        yield from (Offer(each.name, Kind.Field, "" if each.type == ERROR_TYPE else str(each.type)) for each in columns)


def _values(here: Occurrence) -> Iterator[Offer]:
    yield from _columns(here)
    if _takes_any_value(here):
        yield from _declared(here, "param")
        yield from _functions(here)


def _takes_any_value(here: Occurrence) -> bool:
    match here.path[-2]:
        case tree.Select() | tree.Drop() | tree.Pair() | tree.Unique() | tree.AsOf():
            return False
        case tree.Merge(keys=keys):
            return here.name not in keys
        case parent:
            return bool(getattr(parent, "name", None) != here.name)


def _functions(here: Occurrence) -> Iterator[Offer]:
    yield from _declared(here, "function")
    # A `fn` may be used anywhere.
    in_window = bool(here.nearest(tree.Window) or here.nearest(tree.Fn))
    in_group = in_window or here.nearest(tree.Reduce) is not None
    hidden = [*(() if in_group else (*OVER_ROWS, "grouping")), *(() if in_window else WINDOW_ONLY)]
    for name, described in builtin_functions().items():
        if name not in hidden:
            yield Offer(name, Kind.Function, described.signatures[0], described.documentation)


def _declared(here: Occurrence, kind: str) -> Iterator[Offer]:
    for parameter in here.parameters:
        if kind == kind_of(parameter):
            yield Offer(parameter.name.text, _KINDS[kind], "parameter")
    for name in here.scope.tables[kind]:
        declaration = declared(here.symbols, here.scope, kind, name)
        # A chain cannot use the dataset that it defines.
        if not (declaration and isinstance(here.path[0], tree.Chain) and encloses(here.path[0].span, declaration.span)):
            yield Offer(name, _KINDS[kind], *(declaration[1:3] if declaration else ()))


def _argument_names(here: Occurrence) -> Iterator[Offer]:
    call = here.path[-3]
    written = call.options if isinstance(call, tree.Import) else call.arguments
    if isinstance(call, tree.Import):
        names = list(IMPORT_OPTIONS)
    elif isinstance(call, tree.Use):
        names = [parameter.name.text for parameter in stage_parameters(here, call)]
    else:
        formats, options = (
            (READ_FORMATS, read_options) if isinstance(call, tree.Read) else (WRITE_FORMATS, write_options)
        )
        names = list(options(formats[call.format.text])) if call.format.text in formats else []
    given = {argument.name.text for argument in written if argument.name}
    return (Offer(name, Kind.Property, suffix=" = ") for name in names if name not in given)


def _arguments(here: Occurrence, argument: tree.Argument) -> Iterator[Offer]:
    call = here.path[-3]
    if not isinstance(call, tree.Use):
        if argument.name is None:
            yield from _declared(here, "param") if argument == call.arguments[0] else _argument_names(here)
        return
    parameters = stage_parameters(here, call)
    if argument.name:
        meant = [parameter for parameter in parameters if parameter.name.text == argument.name.text]
    else:
        meant = list(parameters[call.arguments.index(argument) :][:1])
        yield from _argument_names(here)
    for parameter in meant:
        kind = special_kind(parameter.type)
        if kind == "column":
            yield from _columns(here)
        else:
            yield from _declared(here, kind) if kind in ("dataset", "stage") else _values(here)
