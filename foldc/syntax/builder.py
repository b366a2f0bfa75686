"""Building the syntax tree: one method for each rule of the grammar, called as the parser reduces it."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.errors import ParseError, too_deep
from foldc.syntax.limits import MAX_NESTING, MAX_NUMBER_LENGTH
from foldc.syntax.literals import name_text, string_value
from foldc.syntax.tree import Name, Operation, Token

Parts = list[Any]
T = TypeVar("T")


class _Clause(NamedTuple):
    """A list inside a rule, such as `by a, b`."""

    span: Span
    kind: str
    items: tuple[Any, ...]


def _span(parts: Parts) -> Span:
    first, last = parts[0].span, parts[-1].span
    return Span(first.file, first.line, first.column, last.end_line, last.end_column)


def _nodes(parts: Parts) -> tuple[Any, ...]:
    return tuple([part for part in parts if not isinstance(part, Token | _Clause)])


def _first(parts: Parts, kind: type[T]) -> T | None:
    return next((part for part in parts if isinstance(part, kind)), None)


def _clause(parts: Parts, kind: str) -> tuple[Any, ...]:
    return next((part.items for part in parts if isinstance(part, _Clause) and part.kind == kind), ())


def _single(parts: Parts, kind: str) -> Any:
    return next(iter(_clause(parts, kind)), None)


def _has(parts: Parts, word: str) -> bool:
    return any(isinstance(part, Token) and part.text == word for part in parts)


def _depth(span: Span, inside: Iterable[Any]) -> int:
    depth = 1 + max([getattr(part, "depth", 1) for part in inside], default=0)
    if depth > MAX_NESTING:
        raise too_deep(span)
    return depth


def _operation(parts: Parts, operator: str, operands: tuple[Any, ...]) -> Operation:
    span = _span(parts)
    return Operation(span, operator, operands, _depth(span, operands))


def _clause_rule(kind: str) -> Any:
    return staticmethod(lambda parts: _Clause(_span(parts), kind, _nodes(parts)))


def _operation_rule(operator: str) -> Any:
    def build(parts: Parts) -> Operation:
        operation = _operation(parts, operator, _nodes(parts))
        return _operation(parts, "not", (operation,)) if _has(parts, "not") else operation

    return staticmethod(build)


class TreeBuilder:
    arguments = _clause_rule("arguments")
    fields = _clause_rule("fields")
    bins = _clause_rule("bins")
    order = _clause_rule("order")
    limit = _clause_rule("limit")
    phases = _clause_rule("phases")
    keys = _clause_rule("keys")
    results = _clause_rule("results")
    matches = _clause_rule("matches")
    miss = _clause_rule("miss")
    where = _clause_rule("where")
    checks = _clause_rule("checks")
    steps = _clause_rule("steps")

    membership = _operation_rule("in")
    between = _operation_rule("between")
    is_null = _operation_rule("is null")
    conditional = _operation_rule("if")
    subscript = _operation_rule("index")
    items = _operation_rule("list")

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

    def param(self, parts: Parts) -> Any:
        return parts[1]._replace(span=_span(parts))

    def parameter(self, parts: Parts) -> tree.Parameter:
        return tree.Parameter(_span(parts), parts[0], parts[2], parts[4] if len(parts) > 3 else None)

    def import_(self, parts: Parts) -> tree.Import:
        names: list[tree.Imported] = []
        for name in _nodes(parts[:-1]):
            # `pure` covers all the names after it.
            names.append(name._replace(pure=True) if names and names[-1].pure else name)
        return tree.Import(_span(parts), tuple(names), parts[-1])

    def imported(self, parts: Parts) -> tree.Imported:
        return tree.Imported(_span(parts), parts[-1], len(parts) == 2)

    def alias(self, parts: Parts) -> tree.Alias:
        return tree.Alias(_span(parts), parts[1], parts[3])

    def fn(self, parts: Parts) -> tree.Fn:
        return tree.Fn(_span(parts), parts[1], _nodes(parts[2:-1]), parts[-1])

    def map_stage(self, parts: Parts) -> tree.Stage:
        phase = tree.Map(_span(parts), parts[1], parts[-1].items)
        return tree.Stage(phase.span, parts[1], _nodes(parts[2:]), (phase,))

    def chain_stage(self, parts: Parts) -> tree.Stage:
        return tree.Stage(_span(parts), parts[1], _nodes(parts[2:]), parts[-1].items)

    def dataset(self, parts: Parts) -> tree.Chain:
        return self.output(parts[2:])._replace(span=_span(parts), name=parts[0])

    def output(self, parts: Parts) -> tree.Chain:
        sink = _first(parts[-1:], tree.Sink)
        return tree.Chain(_span(parts), None, parts[0], _nodes(parts[1:-1] if sink else parts[1:]), sink)

    def read(self, parts: Parts) -> tree.Read:
        fields = parts[3].items if _first(parts[3:], _Clause) else None
        return tree.Read(_span(parts), parts[1], parts[2].items, fields, _first(parts[3:], Name))

    def argument(self, parts: Parts) -> tree.Argument:
        return tree.Argument(_span(parts), parts[0] if len(parts) > 1 else None, parts[-1])

    def type(self, parts: Parts) -> tree.TypeName:
        numbers = tuple(part for part in parts if isinstance(part, tree.Number))
        item = _first(parts, tree.TypeName)
        return tree.TypeName(_span(parts), _first(parts, Name), numbers, item, _clause(parts, "fields"))

    def field(self, parts: Parts) -> tree.Field:
        from_folder, default = _first(parts, _Clause) is not None, parts[-1] if _has(parts, "=") else None
        return tree.Field(_span(parts), parts[0], _first(parts, tree.TypeName), from_folder, default)

    def origin(self, parts: Parts) -> _Clause:
        if parts[1].text != "folder":
            raise ParseError(parts[1].span, f"expected `folder`, found `{parts[1].text}`")
        return _Clause(_span(parts), "origin", ())

    def sink(self, parts: Parts) -> tree.Sink:
        arguments, bins, order = (_clause(parts, kind) for kind in ("arguments", "bins", "order"))
        return tree.Sink(_span(parts), _first(parts, Name), arguments, bins, order, _single(parts, "limit"))

    def sort_key(self, parts: Parts) -> tree.SortKey:
        return tree.SortKey(_span(parts), parts[0], _has(parts, "desc"))

    def map(self, parts: Parts) -> tree.Map:
        return tree.Map(_span(parts), _first(parts, Name), parts[-1].items)

    def reduce(self, parts: Parts) -> tree.Reduce:
        return tree.Reduce(_span(parts), _first(parts, Name), _clause(parts, "keys"), parts[-1].items)

    def window(self, parts: Parts) -> tree.Window:
        keys, order = _clause(parts, "keys"), _clause(parts, "order")
        return tree.Window(_span(parts), _first(parts, Name), keys, order, parts[-1].items)

    def join(self, parts: Parts) -> tree.Join:
        *name, dataset = (part for part in parts if isinstance(part, Name))
        matches, miss, condition = _clause(parts, "matches"), _single(parts, "miss"), _single(parts, "where")
        return tree.Join(_span(parts), _first(name, Name), dataset, matches, miss, condition, _first(parts, tree.AsOf))

    def asof(self, parts: Parts) -> tree.AsOf:
        return tree.AsOf(_span(parts), parts[1], parts[2].text, parts[3])

    def assertion(self, parts: Parts) -> tree.Assertion:
        return tree.Assertion(_span(parts), parts[0].text, _first(parts, Name), parts[-1].items)

    def unique(self, parts: Parts) -> tree.Unique:
        return tree.Unique(_span(parts), _nodes(parts))

    def union(self, parts: Parts) -> tree.Union:
        return tree.Union(_span(parts), parts[1])

    def repeat(self, parts: Parts) -> tree.Repeat:
        return tree.Repeat(_span(parts), parts[1], parts[2].items)

    def barrier(self, parts: Parts) -> tree.Barrier:
        return tree.Barrier(_span(parts), _first(parts, Name))

    def use(self, parts: Parts) -> tree.Use:
        return tree.Use(_span(parts), parts[0], _clause(parts, "arguments"))

    def assignment(self, parts: Parts) -> tree.Assignment:
        return tree.Assignment(_span(parts), parts[0], parts[-1])

    key = assignment

    def pair(self, parts: Parts) -> tree.Pair:
        return tree.Pair(_span(parts), parts[0], parts[-1])

    def filter(self, parts: Parts) -> tree.Filter:
        return tree.Filter(_span(parts), parts[1])

    def exists(self, parts: Parts) -> tree.Exists:
        (dataset,), matches = _nodes(parts), _clause(parts, "matches")
        return tree.Exists(_span(parts), dataset, matches, _has(parts, "not"), _single(parts, "where"))

    def set(self, parts: Parts) -> tree.Set:
        return tree.Set(_span(parts), _nodes(parts))

    def select(self, parts: Parts) -> tree.Select:
        return tree.Select(_span(parts), _nodes(parts))

    def drop(self, parts: Parts) -> tree.Drop:
        return tree.Drop(_span(parts), _nodes(parts))

    def rename(self, parts: Parts) -> tree.Rename:
        return tree.Rename(_span(parts), _nodes(parts))

    def lookup(self, parts: Parts) -> tree.Lookup:
        return tree.Lookup(_span(parts), parts[1], _clause(parts, "matches"), _single(parts, "miss"))

    def parse(self, parts: Parts) -> tree.Parse:
        return tree.Parse(_span(parts), parts[1], parts[3], _single(parts, "miss"))

    def explode(self, parts: Parts) -> tree.Explode:
        return tree.Explode(_span(parts), parts[1].name, parts[1].value, _single(parts, "miss"))

    def take(self, parts: Parts) -> tree.Take:
        return tree.Take(_span(parts), parts[1])

    def connected(self, parts: Parts) -> Any:
        return _operation(parts, parts[1].text, _nodes(parts)) if len(parts) > 1 else parts[0]

    def prefix(self, parts: Parts) -> Operation:
        return _operation(parts, "negate" if parts[0].text == "-" else "not", (parts[1],))

    def infix(self, parts: Parts) -> Operation:
        return _operation(parts, parts[1].text, (parts[0], parts[2]))

    def member(self, parts: Parts) -> tree.Member:
        span = _span(parts)
        return tree.Member(span, parts[0], parts[2], _depth(span, parts[:1]))

    def constant(self, parts: Parts) -> tree.Constant:
        return tree.Constant(parts[0].span, {"true": True, "false": False}.get(parts[0].text))

    def call(self, parts: Parts) -> tree.Call:
        span, order, frame = _span(parts), _clause(parts, "order"), _first(parts[-1:], tree.Frame)
        arguments = _nodes(parts[1:-1])
        depth = _depth(span, [*arguments, *(key.value for key in order)])
        return tree.Call(span, parts[0], arguments, order, depth, frame)

    def frame(self, parts: Parts) -> tree.Frame:
        return tree.Frame(_span(parts), parts[1], parts[2])

    def group(self, parts: Parts) -> Any:
        return parts[1]._replace(span=_span(parts))
