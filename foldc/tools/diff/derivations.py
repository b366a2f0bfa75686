"""Derivations: how a value or a set of rows is computed, with no names of phases or columns, and no positions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256


@dataclass(frozen=True, order=True)
class SourceLine:
    """A step or declaration. Its file is relative to the pipeline's folder."""

    file: str
    line: int
    text: str

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"


class Derivation:
    """An operation on other derivations. Two with the same `digest` give the same result from the same data.

    Its value is made of its `operands`, as chosen by its `controls`: a lookup's keys, say, or a window's order.
    Its `context` is the rows over which it is computed, where those matter.
    """

    def __init__(
        self,
        operation: object,
        operands: Iterable[Derivation] = (),
        controls: Iterable[Derivation] = (),
        context: Iterable[Derivation] = (),
        *,
        line: SourceLine | None = None,
        input_column: str | None = None,
    ) -> None:
        self.operation = repr(operation)
        self.operands, self.controls, self.context = tuple(operands), tuple(controls), tuple(context)
        self.line = line
        # As `INPUT.COLUMN`, if it is one.
        self.input_column = input_column
        groups = (self.operands, self.controls, self.context)
        self.digest: bytes = _digest(self.operation, [[each.digest for each in group] for group in groups])
        # The same without any context, so that a sum over other rows is still that sum.
        self.formula: bytes = _digest(self.operation, [[each.formula for each in group] for group in groups[:2]])

    @property
    def is_value(self) -> bool:
        """Whether it is known to be no set of rows."""
        return bool(self.operands or self.input_column)

    @cached_property
    def input_columns(self) -> tuple[str, ...]:
        """Those that its value is made of."""
        return input_columns(reached([self], by_operands))


def _digest(operation: str, parts: list[list[bytes]]) -> bytes:
    return sha256(repr((operation, parts)).encode()).digest()


Edges = Callable[[Derivation], Iterable[Derivation]]


def by_operands(derivation: Derivation) -> Iterable[Derivation]:
    return derivation.operands


def by_formula(derivation: Derivation) -> Iterable[Derivation]:
    return (*derivation.operands, *derivation.controls)


def by_everything(derivation: Derivation) -> Iterable[Derivation]:
    return (*derivation.operands, *derivation.controls, *derivation.context)


def reached(roots: Iterable[Derivation], edges: Edges = by_everything) -> Iterator[Derivation]:
    """The roots and all that they lead to, each once, in an order that depends only on their structure."""
    seen: set[Derivation] = set()
    pending = list(roots)
    while pending:
        if (each := pending.pop()) not in seen:
            seen.add(each)
            yield each
            pending += edges(each)


def input_columns(derivations: Iterable[Derivation]) -> tuple[str, ...]:
    return tuple(sorted({each.input_column for each in derivations if each.input_column}))


def lines_of(derivations: Iterable[Derivation]) -> tuple[SourceLine, ...]:
    return tuple(sorted({each.line for each in derivations if each.line}))
