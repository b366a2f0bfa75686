"""Random expressions of a wanted kind, over the columns that are in scope."""

import re
from dataclasses import dataclass, field, replace
from random import Random

from foldc.tools.importer.values import DIALECTS
from tests.importer.random.functions import AGGREGATES, ANY_KIND, GROUP_AGGREGATES, LITERALS, VALUES

KINDS = tuple(LITERALS)
GROUPS = {
    "number": ("int", "decimal", "float"),
    "exact": ("int", "decimal"),
    "time": ("date", "timestamp"),
    # What every dialect's `concat` writes as a pipeline does.
    "plain": ("int", "decimal", "text", "date", "timestamp"),
    "any": KINDS,
}
_ROW_FRAMES = (
    *("UNBOUNDED PRECEDING AND CURRENT ROW", "1 PRECEDING AND CURRENT ROW", "2 PRECEDING AND 1 FOLLOWING"),
    *("CURRENT ROW AND UNBOUNDED FOLLOWING", "UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"),
    *("3 PRECEDING AND 1 PRECEDING", "UNBOUNDED PRECEDING AND 1 PRECEDING", "1 FOLLOWING AND 2 FOLLOWING"),
)
_TIE_FRAMES = "{||RANGE UNBOUNDED PRECEDING|RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING|RANGE CURRENT ROW}"


def forms_in(text):
    return [" ".join(form.split()) for form in text.split(";") if form.strip()]


@dataclass(frozen=True)
class Expressions:
    rng: Random
    dialect: str
    # The SQL of each, with its kind.
    columns: dict[str, str] = field(default_factory=dict)
    # Together they are unique.
    ids: tuple[str, ...] = ()

    def over(self, columns, ids=()):
        return replace(self, columns=columns, ids=tuple(ids))

    def forms(self, table, kind):
        parts = [table.get(family, {}).get(kind, "") for family in DIALECTS[self.dialect].families]
        return [form for part in parts for form in forms_in(part)]

    def column(self, kind):
        """A literal, if there is none of the kind."""
        names = [name for name, own in self.columns.items() if own == kind]
        return self.rng.choice(names or forms_in(LITERALS[kind]))

    def value(self, kind, depth):
        rng, kind = self.rng, self.rng.choice(GROUPS.get(kind, [kind]))
        if depth <= 0:
            return self.column(kind) if rng.random() < 0.8 else rng.choice(forms_in(LITERALS[kind]))
        forms = forms_in(ANY_KIND) if rng.random() < 0.15 else self.forms(VALUES, kind)
        return self.filled(rng.choice(forms), depth - 1, same=lambda: self.value(kind, rng.randint(0, depth - 1)))

    def filled(self, form, depth, **special):
        def part(found):
            word = found[1]
            if word in special:
                return special[word]()
            return self.rng.choice(word.split("|")) if "|" in word else self.value(word, self.rng.randint(0, depth))

        return re.sub(r"\{([^{}]*)\}", part, form)

    def order(self, *, total):
        keys = [self.rng.choice(list(self.columns)), *self.ids * total]
        return ", ".join(key + self.filled("{|| DESC}{|| NULLS FIRST| NULLS LAST}", 0) for key in keys)

    def _filter(self):
        return f" FILTER (WHERE {self.value('bool', 1)})" if self.rng.random() < 0.2 else ""

    def aggregate(self, kind):
        forms = self.forms(AGGREGATES, kind) + self.forms(GROUP_AGGREGATES, kind) * (len(self.ids) == 1)
        special = {"over": self._filter, "order": lambda: self.order(total=True), "id": lambda: self.ids[0]}
        return self.filled(self.rng.choice(forms), 1, **special)

    def window(self, kind):
        """Its value never depends on the order of rows that tie."""
        rng = self.rng
        keys = f"PARTITION BY {rng.choice(list(self.columns))} " * (rng.random() < 0.6)
        total, tied = (f"{keys}ORDER BY {self.order(total=total)}" for total in (True, False))
        rows = f"{total} ROWS BETWEEN {rng.choice(_ROW_FRAMES)}"
        value, skipping = self.value(kind, rng.randint(0, 1)), "{|| IGNORE NULLS}" * (self.dialect != "postgres")
        inside, after = (skipping, "") if self.dialect == "duckdb" else ("", skipping)
        forms = [
            f"{{lag|lead}}({value}{{|, 2|, 1, {self.column(kind)}}}) OVER ({total})",
            f"{{first_value|last_value}}({value}{inside}){after} OVER ({{{total}|{rows}}})",
        ]
        if kind == "int":
            forms += [f"{{rank|dense_rank}}() OVER ({tied})", f"{{row_number()|ntile(3)}} OVER ({total})"]
        if kind == "float":
            forms.append(f"{{percent_rank|cume_dist}}() OVER ({tied})")
        if rng.random() < 0.45:
            return self.filled(rng.choice(forms), 0)
        frames = [keys, rows, rows, f"{tied} {self.filled(_TIE_FRAMES, 0)}"]
        if "date" in self.columns.values():
            frames.append(f"{keys}ORDER BY {self.column('date')} RANGE INTERVAL '1' DAY PRECEDING")
        over = self._filter() * (self.dialect != "spark") + f" OVER ({rng.choice(frames)})"
        return self.filled(rng.choice(self.forms(AGGREGATES, kind)), 1, over=lambda: over)
