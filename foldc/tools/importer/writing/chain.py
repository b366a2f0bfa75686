"""A chain while it is written: its phases so far, and the names that its columns have after them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from foldc.plan.expressions import Column
from foldc.tools.importer.writing.names import OUT_PARAM, comment_lines, distinct_names, free_name
from foldc.tools.importer.writing.term_text import name_text

# What the steps of one map are for. A step without a purpose joins any map.
Purpose = Literal["filter", "compute"] | None


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(name_text, names))


@dataclass
class Phase:
    heading: str
    comments: list[str]
    # Only of a map.
    steps: list[str] = field(default_factory=list)
    purpose: Purpose = None

    def __str__(self) -> str:
        body = " {\n" + "\n".join(self.steps) + "\n}" if self.steps else ""
        return "".join(f"\n{line}" for line in self.comments) + f"\n-> {self.heading}{body}"


@dataclass
class Chain:
    # A dataset's name as it is written, or `rows [...]`. Empty inside a `repeat`.
    start: str
    # What a dataset could be called that ended here.
    label: str
    # All that the rows have, in order. Those that no column has any more are left over.
    row: list[str]
    # Copies of a column share its name, until they must differ.
    names: dict[Column, str]
    is_dataset: bool = True
    # The alias of the table that each column came from.
    aliases: dict[Column, str] = field(default_factory=dict)
    phases: list[Phase] = field(default_factory=list)
    # For the next step or phase.
    comments: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return self.start + "".join(map(str, self.phases))

    def continued(self, dataset: str | None = None) -> Chain:
        """A chain that starts from this one's rows, which are a dataset."""
        start = name_text(dataset) if dataset else self.start
        return Chain(start, dataset or self.label, list(self.row), dict(self.names), aliases=dict(self.aliases))

    def add_phase(self, text: str) -> None:
        self.phases.append(Phase(text, self.take_comments()))
        self.is_dataset = False

    def add_step(self, text: str, purpose: Purpose = None) -> None:
        last = self.phases[-1] if self.phases else None
        if not (last and last.steps) or (purpose and last.purpose not in (None, purpose)):
            self.add_phase("map")
        last = self.phases[-1]
        word, _, rest = text.partition(" ")
        if word in ("set", "rename") and last.steps and last.steps[-1].startswith(f"{word} ") and not self.comments:
            last.steps[-1] += f", {rest}"
        else:
            last.steps += [*self.take_comments(), text]
        last.purpose = last.purpose or purpose

    def take_comments(self) -> list[str]:
        lines, self.comments = list(comment_lines(self.comments)), []
        return lines

    def live_names(self, live: Collection[Column]) -> list[str]:
        names = {name for column, name in self.names.items() if column in live}
        return [name for name in self.row if name in names]

    def add_column(self, column: Column, wish: str, replaceable: Collection[str] = ()) -> str:
        """`set` can reuse the name of a column that is no longer live."""
        name = wish if wish in replaceable else free_name([*self.row, OUT_PARAM], wish, column.name, wish)
        self.names = {other: held for other, held in self.names.items() if held != name} | {column: name}
        self.row += [name] * (name not in self.row)
        return name

    def separate(self, wishes: Mapping[Column, str]) -> None:
        """Copies each of these that shares its name with one before it."""
        seen = set()
        for column, wish in wishes.items():
            if (name := self.names[column]) in seen:
                self.add_step(f"set {name_text(self.add_column(column, wish))} = {name_text(name)}", "compute")
            seen.add(name)

    def keep(self, names: list[str]) -> None:
        """With `select`, or with `drop` if that is much shorter."""
        if (names := names or self.row[:1]) == self.row:
            return
        dropped = [name for name in self.row if name not in names]
        is_in_order = [name for name in self.row if name in names] == names
        is_shorter = is_in_order and 2 * len(dropped) < len(names)
        self.add_step(f"drop {listed(dropped)}" if is_shorter else f"select {listed(names)}")
        self.row = list(names)
        self.names = {column: name for column, name in self.names.items() if name in names}

    def keep_live(self, live: Collection[Column]) -> None:
        self.keep(self.live_names(live))

    def rename(self, targets: Mapping[Column, str]) -> None:
        """Any other column that has one of the new names gets a number."""
        pending = {self.names[column]: name for column, name in targets.items() if self.names[column] != name}
        steps = []
        while pending:
            holders = {name.casefold(): name for name in self.row}
            ready = (old for old, new in pending.items() if holders.get(new.casefold(), old) == old)
            if (old := next(ready, None)) is not None:
                new = pending.pop(old)
            else:
                old = holders[next(iter(pending.values())).casefold()]
                new = free_name([*self.row, *pending.values()], old)
                pending = {new if name == old else name: target for name, target in pending.items()}
            steps.append(f"{name_text(new)} = {name_text(old)}")
            self.row[self.row.index(old)] = new
            self.names = {column: new if name == old else name for column, name in self.names.items()}
        if steps:
            self.add_step(f"rename {', '.join(steps)}")

    def give_names(self, wishes: Mapping[Column, str], reserved: Iterable[str] = (OUT_PARAM,)) -> list[str]:
        """Renames these columns, and gives their names."""
        targets = dict(zip(wishes, distinct_names(wishes.values(), reserved), strict=True))
        self.separate({column: name for column, name in targets.items() if self.names[column] == name} | targets)
        self.rename(targets)
        return list(targets.values())

    def clear_way(self, wishes: Mapping[Column, str], live: Collection[Column]) -> None:
        """Leaves out the columns that are not live, if one of them has a name that is wished for."""
        dead = {name.casefold() for name in self.row} - {name.casefold() for name in self.live_names(live)}
        if any(wish.casefold() in dead for wish in wishes.values()):
            self.keep(list(dict.fromkeys(self.names[column] for column in (*wishes, *live) if column in self.names)))
