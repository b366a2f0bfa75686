"""The text of one generated function, and the point in it that a row has reached."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from foldc.plan.describe import describe_origin
from foldc.plan.expressions import Column
from foldc.plan.steps import Origin
from foldc.runtime.engines.hadoop.declarations import Routine
from foldc.targets.hadoop.names import MODULE_OF, RESERVED, Identifiers
from foldc.targets.program import Code
from foldc.targets.python_text import comment_text

_LONGEST_COMMENT = 100
# Beyond this many terms, a count of rows is kept directly.
_MOST_TERMS = 8


def tuple_code(items: Iterable[str]) -> str:
    listed = list(items)
    return f"({', '.join(listed)}{',' * (len(listed) == 1)})"


def targets_code(names: Sequence[str]) -> str:
    """What a tuple is unpacked into."""
    return ", ".join(names) if len(names) > 1 else tuple_code(names)


class Block:
    """Lines at one indentation, and the blocks among them."""

    def __init__(self, is_indented: bool = False) -> None:
        self._is_indented = is_indented
        self._items: list[tuple[str, Origin | None] | Block] = []

    def line(self, text: str, origin: Origin | None = None) -> None:
        """`origin` is for a line that can fail."""
        self._items.append((text, origin))

    def comment(self, text: str) -> None:
        self.line(f"# {comment_text(text[:_LONGEST_COMMENT])}{'...' * (len(text) > _LONGEST_COMMENT)}")

    def under(self, header: str, origin: Origin | None = None) -> Block:
        self.line(header, origin)
        self._items.append(body := Block(is_indented=True))
        return body

    def gap(self) -> Block:
        """A placeholder for lines that are not known yet."""
        self._items.append(lines := Block())
        return lines

    def lines(self, depth: int) -> list[tuple[str, Origin | None]]:
        depth += self._is_indented
        lines: list[tuple[str, Origin | None]] = []
        for item in self._items:
            lines += item.lines(depth) if isinstance(item, Block) else [(item[0] and "    " * depth + item[0], item[1])]
        is_empty = self._is_indented and all(text.lstrip()[:1] in ("", "#") for text, _ in lines)
        return [*lines, ("    " * depth + "pass", None)] if is_empty else lines


class Scope:
    """A mapper, a reducer or a table's entries: one function, whose inner functions share its names."""

    def __init__(self, name: str, imports: set[str], whole: Collection[Column]) -> None:
        self.name = name
        self.names = Identifiers(RESERVED)
        # Wide sums of ints, which the plan calls decimals and the code keeps as ints.
        self.whole = whole
        # Inner functions that wait to be written, so that a long chain needs no deep recursion.
        self.pending: deque[Callable[[], None]] = deque()
        self._imports = imports
        self._constants: dict[str, str] = {}
        self._root = Block()
        self.setup, self._functions = self._root.gap(), self._root.gap()
        self.body, self.ending = self._root.gap(), self._root.gap()

    def use(self, name: str) -> str:
        self._imports.add(f"from {MODULE_OF[name]} import {name}")
        return name

    def variable(self, column: Column) -> str:
        return self.names.of(column, column.name)

    def variables(self, columns: Iterable[Column | None]) -> list[str]:
        return ["_" if column is None else self.variable(column) for column in columns]

    def new_variable(self, wish: str, start: str, block: Block | None = None) -> str:
        """A variable that is set to `start` in the block, or else when the task starts."""
        name = self.names.new(wish)
        (block or self.setup).line(f"{name} = {start}")
        return name

    def once(self, wish: str, code: str) -> str:
        """A variable that gets the value of `code` when the task starts."""
        if code not in self._constants:
            self._constants[code] = self.new_variable(wish, code)
        return self._constants[code]

    def main_flow(self) -> Flow:
        return Flow(self, self.body, None, "return")

    def inner_function(self, name: str, parameters: Iterable[Column] = ()) -> Flow:
        self._functions.line("")
        body = self._functions.under(f"def {name}({', '.join(self.variables(parameters))}):")
        return Flow(self, body, body.gap(), "return")

    def finish(self, comment: str) -> tuple[str, Routine]:
        while self.pending:
            self.pending.popleft()()
        self._functions.line("")
        lines = [
            (f"def {self.name}(task: Task):", None),
            (f"    # {comment_text(comment)}", None),
            *self._root.lines(1),
        ]
        lines_of: dict[str, list[int]] = {}
        for number, (_, origin) in enumerate(lines):
            if origin:
                lines_of.setdefault(describe_origin(origin), []).append(number)
        body: Any = Code(self.name)
        return "".join(f"{text}\n" for text, _ in lines), Routine(body, tuple(lines_of.items()))


@dataclass
class Flow:
    """Where the code for the current row goes, and what is known there."""

    scope: Scope
    block: Block
    # Where an inner function declares the counters that it changes.
    declarations: Block | None
    # The statement that drops the row.
    skip: str
    loops: int = 0
    # How many rows get this far: the first of these, less the others. Empty if nothing counts them yet.
    rows: tuple[str, ...] = ()
    # The variables that cannot be null.
    present: frozenset[str] = field(default_factory=frozenset)
    # The phase whose dropped rows the last of `rows` counts.
    dropping: str | None = None

    def loop(self, header: str, origin: Origin | None = None) -> Flow:
        return replace(self, block=self.block.under(header, origin), skip="continue", loops=self.loops + 1)

    def call_inner(self, wish: str, columns: Iterable[Column]) -> Flow:
        """Calls a new inner function with the row, and gives the flow inside it."""
        name, passed = self.scope.names.new(wish), dict.fromkeys(columns)
        self.block.line(f"{name}({', '.join(self.scope.variables(passed))})")
        return replace(self.scope.inner_function(name, passed), rows=self.rows, present=self.present)

    def new_counter(self, wish: str) -> str:
        name = self.scope.new_variable(wish, "0")
        if self.declarations:
            self.declarations.line(f"nonlocal {name}")
        return name

    def count_rows(self, wish: str) -> None:
        """Counts the rows here, since more get here than came before."""
        self.rows, self.dropping = (self.new_counter(f"{wish}_rows"),), None
        self.block.line(f"{self.rows[0]} += 1")

    def drop_if(self, condition: str, origin: Origin) -> None:
        """Counting the rows that are dropped costs less than counting at each phase those that are left."""
        if self.dropping != origin.phase:
            if len(self.rows) >= _MOST_TERMS:
                self.count_rows(origin.phase)
            self.rows, self.dropping = (*self.rows, self.new_counter(f"{origin.phase}_dropped")), origin.phase
        dropped = self.block.under(f"if {condition}:", origin)
        dropped.line(f"{self.rows[-1]} += 1")
        dropped.line(self.skip)

    def report(self, phase: str) -> None:
        name = comment_text(phase).replace(",", " ")
        self.scope.ending.line(f"task.counters[{name!r}] = {' - '.join(self.rows)}")
        self.dropping = None
