"""Turns the SQL templates of `foldc.functions` into sqlglot trees, and puts arguments into them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp, parse_one

from foldc.model.types import NULL, Type
from foldc.targets.sql.literals import cast_sql, joined_text, text_literal
from foldc.targets.sql.names import function, identifier

_ARGUMENT = "ARGUMENT_"
_QUOTED = "TEXT_"
_CALL = "CALL_"
_STRING_OR_CALL = re.compile(r"'[^']*'|\b(?!(?:CAST|TRY_CAST|DECIMAL|decimal)\()(\w+)\(")
_COMPOUND = (exp.Binary, exp.Unary, exp.In, exp.Between)


@lru_cache(maxsize=4096)
def _parsed(template: str, dialect: str) -> exp.Expression:
    """Functions are parsed under other names, since sqlglot rewrites those it knows, even within one dialect."""
    sql = _STRING_OR_CALL.sub(lambda found: _CALL + found[0] if found[1] else found[0], template)
    tree = parse_one(re.sub(r"\$(?=[0-9])", _ARGUMENT, sql), dialect=dialect)
    for call in tree.find_all(exp.Anonymous):
        call.set("this", call.name.removeprefix(_CALL))
    assert isinstance(tree, exp.Expression)
    return tree


def _position(node: exp.Expr) -> int | None:
    is_argument = isinstance(node, exp.Column) and node.name.startswith(_ARGUMENT)
    return int(node.name.removeprefix(_ARGUMENT)) if is_argument else None


@lru_cache(maxsize=4096)
def repeated_positions(template: str, dialect: str) -> frozenset[int]:
    """The arguments that are not evaluated exactly once for each row."""
    mentions: Counter[int] = Counter()
    for node in _parsed(template, dialect).walk():
        if (position := _position(node)) is not None:
            mentions[position] += 1 + _is_conditional(node)
    return frozenset(position for position, count in mentions.items() if count > 1)


def _is_conditional(node: exp.Expr) -> bool:
    while parent := node.parent:
        is_fallback = isinstance(parent, exp.Anonymous) and parent.name == "coalesce" and bool(node.index)
        is_doubled = isinstance(parent, exp.Anonymous) and parent.name == "nullif"
        if is_fallback or is_doubled or isinstance(parent, exp.Case | exp.Lambda | exp.Connector | exp.Between):
            return True
        node = parent
    return False


def operand(value: exp.Expression) -> exp.Expression:
    """The value, safe to put beside any operator: sqlglot adds no parentheses of its own."""
    is_compound = isinstance(value, _COMPOUND) and not isinstance(value, exp.Paren | exp.Dot)
    return exp.Paren(this=value) if is_compound else value


def fail_sql(message: exp.Expression, dialect: str) -> exp.Expression:
    """Fails the run in each row that evaluates it. The message must not be null."""
    return _raised([exp.Literal.string("foldc: "), operand(message)], dialect)


def _raised(parts: list[exp.Expression], dialect: str) -> exp.Expression:
    return function("error" if dialect == "duckdb" else "raise_error", joined_text(parts))


def unchanged(aggregate: exp.Expression) -> exp.Expression:
    return aggregate


@dataclass(frozen=True)
class Filler:
    """What a template's placeholders and macros stand for."""

    dialect: str
    arguments: Sequence[exp.Expression]
    result: Type = NULL
    where: str = ""
    over: Callable[[exp.Expression], exp.Expression] = unchanged
    # Gives the text that ends the message of a failure.
    ending: Callable[[], exp.Expression] | None = None

    def fill(self, template: str) -> exp.Expression:
        root = exp.Paren(this=_parsed(template, self.dialect).copy())
        nodes = list(root.walk())
        if root.find(exp.Lambda):
            self._keep_variables_apart(nodes)
        used: set[int] = set()
        for node in reversed(nodes):
            if (position := _position(node)) is not None:
                value = self.arguments[position].copy() if position in used else self.arguments[position]
                used.add(position)
            elif isinstance(node, exp.Column) and node.name.startswith(_QUOTED):
                text = bytes.fromhex(node.name.removeprefix(_QUOTED)).decode()
                is_name = isinstance(node.parent, exp.Anonymous) and _takes_a_name(node.parent.name, node.index or 0)
                value = exp.Literal.string(text) if is_name else text_literal(text, self.dialect)
            elif isinstance(node, exp.Anonymous) and (expanded := self._macro(node.name, node.expressions)):
                value = expanded
            else:
                continue
            beside_operator = isinstance(node.parent, _COMPOUND) and not isinstance(node.parent, exp.Paren)
            node.replace(operand(value) if beside_operator else value)
        filled: exp.Expression = root.this.pop()
        return filled

    def _keep_variables_apart(self, nodes: Sequence[exp.Expr]) -> None:
        """A lambda's variable would hide a column of the same name."""
        taken = {name.name.lower() for argument in self.arguments for name in argument.find_all(exp.Identifier)}
        variables = {name.name for node in nodes if isinstance(node, exp.Lambda) for name in node.expressions}
        for node in nodes:
            if isinstance(node, exp.Identifier) and node.name in variables:
                while node.name in taken:
                    node.set("this", node.name + "_")

    def _macro(self, name: str, parts: list[exp.Expression]) -> exp.Expression | None:
        on_duckdb = self.dialect == "duckdb"
        match name:
            case "RESULT":
                return cast_sql(parts[0], self.result, self.dialect)
            case "AGGREGATE":
                return self.over(parts[0])
            case "FAIL":
                return self._failure(parts)
            case "FIELD" if on_duckdb:
                return function("struct_extract", *parts)
            case "FIELD":
                record = parts[0] if isinstance(parts[0], exp.Column | exp.Identifier) else exp.Paren(this=parts[0])
                return exp.Dot(this=record, expression=identifier(parts[1].name))
            case "RECORD" if on_duckdb:
                pairs = zip(parts[::2], parts[1::2], strict=True)
                return function(
                    "struct_pack", *(exp.PropertyEQ(this=identifier(k.name), expression=v) for k, v in pairs)
                )
            case "RECORD":
                return function("named_struct", *parts)
        return None

    def _failure(self, parts: list[exp.Expression]) -> exp.Expression:
        message = [text_literal(f"foldc: {self.where}: ", self.dialect)]
        values = [part for part in parts if not isinstance(part, exp.Literal)]
        for part in parts:
            if isinstance(part, exp.Literal) and isinstance(message[-1], exp.Literal):
                message[-1] = exp.Literal.string(message[-1].name + _literal_text(part))
            else:
                message.append(part if part.is_string else exp.Cast(this=part, to=exp.DataType.build("text")))
        failure = _raised([*message, operand(self.ending())] if self.ending else message, self.dialect)
        if self.dialect == "duckdb" or not values:
            return failure
        # DuckDB's error() passes a null on, but Spark's raise_error() would fail.
        present = [exp.Not(this=exp.Is(this=operand(value.copy()), expression=exp.Null())) for value in values]
        return exp.Case(ifs=[exp.If(this=exp.and_(*present, copy=False), true=failure)])


def _literal_text(literal: exp.Literal) -> str:
    """A literal as a message shows it: a number loses the suffix that gives it its type in SQL."""
    return re.sub("(L|e0)$", "", literal.name) if literal.is_number else literal.name


def _takes_a_name(macro: str, position: int) -> bool:
    return (macro == "FIELD" and position == 1) or (macro == "RECORD" and position % 2 == 0)
