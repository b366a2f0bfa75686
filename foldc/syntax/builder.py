"""Builds the syntax tree, as the parser reduces each rule of the grammar."""

from collections.abc import Iterable
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

from lark import Tree

from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.errors import ParseError, too_deep
from foldc.syntax.limits import MAX_NESTING, MAX_NUMBER_LENGTH
from foldc.syntax.literals import name_text, string_value
from foldc.syntax.tree import Name, Operation, Token

# A rule's tokens, nodes and clauses, with None for a part that is left out.
Parts = list[Any]

_OPERATORS = {"membership": "in", "between": "between", "is_null": "is null", "conditional": "if", "subscript": "index"}
_OPERATORS |= {"is_distinct": "is distinct"}


class _Clause(NamedTuple):
    """A part of a rule that has no node of its own, such as `by a, b`."""

    parts: Parts
    value: Any

    @property
    def span(self) -> Span:
        return _span(self.parts)


def _span(parts: Parts) -> Span:
    first = (parts[0] or parts[1]).span
    last = (parts[-1] or next(filter(None, reversed(parts)))).span
    return first if first is last else Span(first.file, first.line, first.column, last.end_line, last.end_column)


def _values(parts: Parts) -> tuple[Any, ...]:
    return tuple([part.value if type(part) is _Clause else part for part in parts if type(part) is not Token])


def _has(parts: Parts, word: str) -> bool:
    return any(isinstance(part, Token) and part.text == word for part in parts)


def _word(name: Name, *expected: str) -> str:
    """The text of a word that the grammar takes as a name, so that it stays one everywhere else."""
    if name.text not in expected:
        raise ParseError(name.span, f"expected {' or '.join(f'`{word}`' for word in expected)}, found `{name.text}`")
    return name.text


def _node(kind: Any, parts: Parts, *values: Any) -> Any:
    """A part that is left out takes its field's default, or None."""
    fields = zip_longest(kind._fields[1:], values)
    return kind(_span(parts), *[kind._field_defaults.get(name) if value is None else value for name, value in fields])


def _depth(span: Span, inside: Iterable[Any]) -> int:
    depth = 1 + max([getattr(part, "depth", 1) for part in inside], default=0)
    if depth > MAX_NESTING:
        raise too_deep(span)
    return depth


def _operation(parts: Parts, operator: str, operands: tuple[Any, ...]) -> Operation:
    span = _span(parts)
    return Operation(span, operator, operands, _depth(span, operands))


class TreeBuilder:
    def __default__(self, rule: str, parts: Parts, meta: None) -> Any:
        """Builds a rule that has no method: an operator, or the node of the rule's name."""
        if rule in _OPERATORS:
            operation = _operation(parts, _OPERATORS[rule], _values(parts))
            return _operation(parts, "not", (operation,)) if _has(parts, "not") else operation
        if rule[0] == "_":
            return Tree(rule, parts)  # Lark splices these parts into the rule above.
        return _node(getattr(tree, rule.title()), parts, *_values(parts))

    def listed(self, parts: Parts) -> _Clause:
        return _Clause(parts, _values(parts))

    fields = phases = results = checks = steps = listed

    def clause(self, parts: Parts) -> _Clause:
        return _Clause(parts, next(iter(_values(parts)), ()))

    parameters = arguments = options = label = keys = groups = matches = where = miss = clause
    bins = deletion = order = limit = offset = position = guard = clause

    def NAME(self, token: Token) -> Name:
        return Name(token.span, name_text(token))

    def NUMBER(self, token: Token) -> tree.Number:
        if len(token.text) > MAX_NUMBER_LENGTH:
            raise ParseError(token.span, f"this number is longer than the limit of {MAX_NUMBER_LENGTH} characters")
        return tree.Number(token.span, token.text.replace("_", ""))

    def STRING(self, token: Token) -> tree.String:
        return tree.String(token.span, string_value(token))

    def start(self, parts: Parts) -> Any:
        return parts[0]

    def group(self, parts: Parts) -> Any:
        return parts[1]._replace(span=_span(parts))

    param = group

    def import_(self, parts: Parts) -> tree.Import:
        written, path, options = _values(parts)
        names: list[tree.Imported] = []
        for name in written:
            # `pure` covers all the names after it.
            names.append(name._replace(pure=True) if names and names[-1].pure else name)
        return tree.Import(_span(parts), tuple(names), path, options or ())

    def option(self, parts: Parts) -> tree.Argument:
        return tree.Argument(_span(parts), *_values(parts))

    def imported(self, parts: Parts) -> tree.Imported:
        return tree.Imported(_span(parts), parts[-1], len(parts) == 2)

    def map_stage(self, parts: Parts) -> Any:
        name, parameters, steps = _values(parts)
        return _node(tree.Stage, parts, name, parameters, (tree.Map(_span(parts), name, steps),))

    def dataset(self, parts: Parts) -> tree.Chain:
        return self.output(parts[2:])._replace(span=_span(parts), name=parts[0])

    def output(self, parts: Parts) -> tree.Chain:
        sink = parts[-1] if isinstance(parts[-1], tree.Sink) else None
        return tree.Chain(_span(parts), None, parts[0], _values(parts[1:-1] if sink else parts[1:]), sink)

    def read(self, parts: Parts) -> tree.Read:
        format, arguments, columns = _values(parts)
        fields, named = (None, columns) if isinstance(columns, Name) else (columns, None)
        return tree.Read(_span(parts), format, arguments, fields, named)

    def type(self, parts: Parts) -> Any:
        first, *inside = _values(parts)
        if not isinstance(first, Name):
            return _node(tree.TypeName, parts, None, (), None, first)
        return _node(tree.TypeName, parts, first, *(((), *inside) if _has(parts, "<") else inside))

    def origin(self, parts: Parts) -> _Clause:
        _word(parts[1], "folder")
        return _Clause(parts, True)

    def print(self, parts: Parts) -> Any:
        bins, *others = _values(parts)
        return _node(tree.Sink, parts, None, (), bins, None, *others)

    def merge_first(self, parts: Parts) -> Any:
        format, arguments, merge, bins, *others = _values(parts)
        return _node(tree.Sink, parts, format, arguments, bins, merge, *others)

    def sort_key(self, parts: Parts) -> tree.SortKey:
        nulls_first = _has(parts, "nulls") and _word(parts[-1], "first", "last") == "first"
        return tree.SortKey(_span(parts), parts[0], _has(parts, "desc"), nulls_first)

    def sides(self, parts: Parts) -> tree.Sides:
        sizes = {word.text: size for size, word in pairwise(parts) if isinstance(word, Token)}
        with_ties = _has(parts, "with") and bool(_word(parts[-1], "ties"))
        return tree.Sides(_span(parts), sizes.get("before"), sizes.get("after"), with_ties)

    def asof(self, parts: Parts) -> tree.AsOf:
        return tree.AsOf(_span(parts), parts[1], parts[2].text, parts[3])

    def repeat(self, parts: Parts) -> tree.Repeat:
        times, phases = filter(lambda part: part is not None, _values(parts))
        return tree.Repeat(_span(parts), times, phases, _has(parts, "until"))

    def assertion(self, parts: Parts) -> tree.Assertion:
        return tree.Assertion(_span(parts), parts[0].text, *_values(parts))

    def key(self, parts: Parts) -> tree.Assignment:
        return tree.Assignment(_span(parts), parts[0], parts[-1])

    def rollup(self, parts: Parts) -> tree.Rollup:
        return tree.Rollup(_span(parts), parts[0].text, *_values(parts))

    def set_operation(self, parts: Parts) -> tree.SetOperation:
        return tree.SetOperation(_span(parts), parts[0].text, parts[1])

    def pair(self, parts: Parts) -> tree.Pair:
        return tree.Pair(_span(parts), parts[0], parts[-1])

    def exists(self, parts: Parts) -> Any:
        return _node(tree.Exists, parts, *_values(parts))._replace(negated=_has(parts, "not"))

    def infix(self, parts: Parts) -> Any:
        return _operation(parts, parts[1].text, tuple(parts[::2])) if len(parts) > 1 else parts[0]

    def prefix(self, parts: Parts) -> Operation:
        return _operation(parts, "negate" if parts[0].text == "-" else "not", (parts[1],))

    def items(self, parts: Parts) -> Operation:
        return _operation(parts, "list", self.clause(parts).value)

    def comprehension(self, parts: Parts) -> Any:
        values = _values(parts)
        return _node(tree.Comprehension, parts, *values, _depth(_span(parts), values))

    def record(self, parts: Parts) -> tree.Record:
        span, entries = _span(parts), _values(parts)
        return tree.Record(span, entries, _depth(span, [entry.value for entry in entries]))

    def member(self, parts: Parts) -> tree.Member:
        span = _span(parts)
        return tree.Member(span, parts[0], parts[2], _depth(span, parts[:1]))

    def constant(self, parts: Parts) -> tree.Constant:
        return tree.Constant(parts[0].span, {"true": True, "false": False}.get(parts[0].text))

    def call(self, parts: Parts) -> Any:
        call = _node(tree.Call, parts, *_values(parts))
        inside = [*call.arguments, *(key.value for key in call.order), call.condition]
        return call._replace(is_distinct=_has(parts, "distinct"), depth=_depth(call.span, inside))
