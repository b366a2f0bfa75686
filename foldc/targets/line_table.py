"""Keeps a program's line numbers in one table, so that the rest of it stays the same when the pipeline's lines move.

Before code is generated, each line number in the plan, and each name that holds one, gives way to a placeholder.
Afterwards the strings that have placeholders become f-strings:

    'phase map@3 (p.fold:4)'     is written     f'phase {LINES.map_1} (p.fold:{LINES.at_map_1})'
"""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Hashable
from dataclasses import fields, is_dataclass, replace
from typing import Any

from foldc.model.specs import Assertion, Output
from foldc.plan.expressions import Column, Expression
from foldc.plan.nodes import Map, Plan
from foldc.plan.steps import Origin
from foldc.planner.names import Names

# What the checker calls a phase that has no name.
_DEFAULT_NAME = re.compile(r"([a-z]+)@[0-9]+(?:#[0-9]+)?")
_COMMENT_OR_STRING = re.compile(r"""#[^\n]*|(?:\br)?("{3}|'{3}|"|')((?:[^\\"']++|\\.|(?!\1).)*+)\1""", re.DOTALL)
_WIDTH = 120


def may_imitate_placeholder(plan: Plan, base: str) -> bool:
    """Whether any of their texts has a tilde, as itself or as a regex's escape."""
    return bool(re.search(r"~|\\[xuU]\{?0*7[eE]", repr((plan, base))))


class LineTable:
    def __init__(self) -> None:
        self._names = Names()
        self._unnamed: Counter[str] = Counter()
        self._labels: dict[Hashable, str] = {}
        self._values: dict[str, int | str] = {}

    def reserve(self, code: str) -> None:
        """Takes the labels that `code`, which has no placeholders, seems to use: those are texts of the user's."""
        for label in re.findall(r"~(\w+)(?=~)", code):
            self._names.new(label)

    def with_placeholders(self, plan: Plan) -> Plan:
        return replace(plan, nodes=self._rewritten(plan.nodes))

    def _rewritten(self, value: Any) -> Any:
        if isinstance(value, Origin):
            line = self._line(value.phase, value.span.line)
            part_of = value.part_of and self._phase(value.part_of)
            return replace(value, phase=self._phase(value.phase), part_of=part_of, line_placeholder=line)
        if isinstance(value, Output):
            return value._replace(assertion=value.assertion and self._assertion(value.assertion))
        if type(value) is tuple:
            return tuple(map(self._rewritten, value))
        if not is_dataclass(value) or isinstance(value, (type, Column | Expression)):
            return value
        parts = {field.name: self._rewritten(getattr(value, field.name)) for field in fields(value)}
        if isinstance(value, Map):
            parts["phases"] = tuple(map(self._phase, value.phases))
        return replace(value, **parts)

    def _assertion(self, assertion: Assertion) -> Assertion:
        lines: list[Any] = [self._line(assertion.phase, check.line) for check in assertion.checks]
        checks = tuple(check._replace(line=line) for check, line in zip(assertion.checks, lines, strict=True))
        return assertion._replace(phase=self._phase(assertion.phase), checks=checks)

    def _phase(self, name: str) -> str:
        def placeholder(found: re.Match[str]) -> str:
            self._unnamed[found[1]] += found[0] not in self._labels
            return self._placeholder(found[0], f"{found[1]}_{self._unnamed[found[1]]}", found[0])

        return _DEFAULT_NAME.sub(placeholder, name)

    def _line(self, phase: str, line: int) -> str:
        whole = self._phase(phase).partition(":")[0]
        return self._placeholder((whole, line), f"at_{whole.replace('~', '')}", line)

    def _placeholder(self, key: Hashable, wish: str, value: int | str) -> str:
        if key not in self._labels:
            label = self._names.new(wish)
            self._labels[key], self._values[label] = label, value
        return f"~{self._labels[key]}~"

    def resolved(self, code: str) -> str:
        """The table, and then the code with references to it in place of the placeholders."""
        if not self._values:
            return code
        placeholder, used = re.compile(f"~({'|'.join(self._values)})~"), set()

        def token(found: re.Match[str]) -> str:
            text, content = found[0], found[2]
            if content is None:
                return placeholder.sub(r"\1", text)
            used.update(labels := placeholder.findall(content))
            if not labels:
                return text
            if placeholder.fullmatch(content):
                return f"LINES.{labels[0]}"
            return "f" + placeholder.sub(r"{LINES.\1}", text.replace("{", "{{").replace("}", "}}"))

        code = _COMMENT_OR_STRING.sub(token, code)
        entries = " ".join(f"{label}={value!r}," for label, value in self._values.items() if label in used)
        if not entries:
            return code
        rows = textwrap.fill(entries, _WIDTH, initial_indent="    ", subsequent_indent="    ", break_long_words=False)
        return (
            "from types import SimpleNamespace\n\n"
            "# For messages: the lines of the pipeline, and the names of its phases that go by their line.\n"
            f"LINES = SimpleNamespace(\n{rows}\n)\n\n\n{code}"
        )
