"""A pipeline being written: its statements, params, named datasets and input files."""

import inspect
import itertools
import json
import re

from foldc.model.text_values import format_value
from tests.random import functions
from tests.random.case import Bad, DataFile
from tests.random.expressions import quoted
from tests.random.sorts import AWKWARD, COMMON, TYPES

_FUNCTIONS = [name for name, value in vars(functions).items() if inspect.isfunction(value) and name != "NamedTuple"]
_CALL = re.compile(rf"\b({'|'.join(_FUNCTIONS)})\(")
# Few, so that a name that was dropped soon comes back with another meaning.
_NAMES = [*"abcdefghkmnsvwxyz", "type", "count", "order", "time", "select", "Unit Price", "größe", 'a"b', "it's", "t.c"]
_INPUT_SORTS = {
    "int": 8, "text": 6, "digits": 2, "line": 2, "float": 2, "money": 2, "bool": 1.5, "date": 1.5, "timestamp": 1.5,
    "big": 1.5, "real": 1, "wide": 0.4, "era": 0.4, "instant": 0.4, "ints": 0.8, "texts": 0.8, "record": 0.5,
}  # fmt: skip


def block(opening, lines):
    return [f"{opening} {{", *(f"  {line}" for line in lines), "}"]


class Script:
    def __init__(self, random, any_values):
        self.random = random
        self._any_values = any_values
        self._numbers = itertools.count(1)
        self.statements = []
        self.files = []
        self.settings = {}
        # From name to sort, and from name to columns.
        self.parameters = {}
        self.datasets = {}
        self.tables = []
        # Most pipelines go without each of these, because they fail, are slow, or stop passes from firing.
        self.is_risky = self.chance(0.15)
        self.has_bad_data = self.chance(0.06)
        # More rows than an engine takes in one batch.
        self.is_large = self.chance(0.004)
        self._calls_pure = self.chance(0.25)
        self._calls_impure = self.chance(0.15)
        self._nulls = random.choice([0, 0.05, 0.1, 0.25])
        self._awkward = random.choice([0, 0.1, 0.2, 0.4])

    def chance(self, probability):
        return self.random.random() < probability

    def weighted(self, weights):
        return self.random.choices(list(weights), weights.values())[0]

    def some(self, items, least, most):
        items = list(items)
        return self.random.sample(items, min(len(items), self.random.randint(least, most)))

    def allows(self, template):
        call = _CALL.search(template)
        return not call or (self._calls_impure if call[1].startswith("seen") else self._calls_pure)

    def new_name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def new_column(self, *taken):
        free = [name for name in _NAMES if not any(name in names for names in taken)]
        return self.random.choice(free) if free else self.new_name("c")

    def add_parameter(self):
        sort = self.random.choice(["int", "int", "text", "text", "float", "bool", "date", "money"])
        name, type = self.new_name("p"), TYPES[sort]
        default = format_value(self.random.choice(COMMON[sort]), type)
        default = json.dumps(default) if sort in ("text", "date") else default
        is_required = self.chance(0.2)
        self.statements.append(f"param {name}: {type}" + ("" if is_required else f" = {default}"))
        if is_required or self.chance(0.5):
            self.settings[name] = format_value(self.random.choice(COMMON[sort] + AWKWARD.get(sort, [])), type)
        self.parameters[name] = sort

    def count(self):
        """For `take` and `limit`."""
        count = self.random.choice([0, 1, 1, 1, 2, 2, 2, 3, 3, 5])
        if self.chance(0.85):
            return str(count)
        name = self.new_name("p")
        self.statements.append(f"param {name}: int = {count}")
        return name

    def nulls(self):
        """The end of a sort key."""
        return self.weighted({"": 8, " nulls first": 2, " nulls last": 0.3})

    def define(self, lines, prefix="d"):
        name = self.new_name(prefix)
        self.statements.append(f"{name} = " + "\n".join(lines))
        return name

    def text(self):
        body = "\n".join(self.statements) + "\n"
        imports = [
            f'import {"" if name.startswith("seen") else "pure "}{name} from "functions.py"\n'
            for name in sorted(set(_CALL.findall(body)))
        ]
        return "".join(imports) + body

    def input_sort(self):
        return self.weighted(_INPUT_SORTS)

    def value(self, sort):
        if self.chance(self._nulls):
            return None
        if sort in AWKWARD and self.chance(self._awkward):
            is_any = sort in self._any_values and self.chance(0.3)
            return self._any_values[sort] if is_any else self.random.choice(AWKWARD[sort])
        return self.random.choice(COMMON[sort])

    def rows(self, columns):
        count = 2500 if self.is_large else self.weighted({0: 1, 1: 1, 4: 2, 12: 12, 24: 12})
        return [[self.value(sort) for sort in columns.values()] for _ in range(count)]

    def read_anything(self):
        """The lines of a new `read`, and its columns."""
        if self.chance(0.06):
            name = self.new_name("in") + ".txt"
            lines = tuple((re.sub("[\r\n]", " ", line or ""),) for (line,) in self.rows({"line": "line"}))
            self.files.append(DataFile(name, (("line", TYPES["text"]),), lines))
            if self.chance(0.4):
                return [f'read lines("{name}", line_number = n)'], {"line": "line", "n": "int"}
            return [f'read lines("{name}")'], {"line": "line"}
        columns = {}
        for sort in ["int", "text", *(self.input_sort() for _ in range(self.random.randint(1, 4)))]:
            columns[self.new_column(columns)] = sort
        columns = dict(self.some(columns.items(), 9, 9))
        source = self.new_column(columns) if self.chance(0.04) else None
        return self.read(columns, self.rows(columns), source), columns | ({source: "text"} if source else {})

    def read(self, columns, rows, source=None, format=None):
        format = format or self.weighted({"csv": 5, "jsonl": 2, "parquet": 3})
        typed = tuple((name, TYPES[sort]) for name, sort in columns.items())
        options = [f"source = {quoted(source)}"] if source else []
        checked = [index for index, (_, type) in enumerate(typed) if type.kind != "text"]
        stem = self.new_name("in")
        if self.has_bad_data and rows and checked and format != "parquet" and self.chance(0.6):
            self.random.choice(rows)[self.random.choice(checked)] = Bad(self.random.choice(["1.5x", "abc", "0x10"]))
            options += [f'rejects = "out/{stem}-rejects.csv"'] * self.chance(0.5)
        layout = {}
        if format == "csv" and self.chance(0.3):
            layout = {
                "header": self.chance(0.5),
                "separator": self.random.choice(",;\t|"),
                "newline": self.random.choice(["\n", "\r\n"]),
            }
            options += [] if layout["header"] else ["header = false", f"separator = {json.dumps(layout['separator'])}"]
        extension = format + (".gz" if format != "parquet" and self.chance(0.05) else "")
        rows = tuple(map(tuple, rows))
        if self.chance(0.12):
            path, cut = stem, self.random.randint(0, len(rows))
            parts = {f"{stem}/a.{extension}": rows[:cut], f"{stem}/b.{extension}": rows[cut:]}
        else:
            path = f"{stem}.{extension}"
            parts = {path: rows}
        self.files += [DataFile(name, typed, part, **layout) for name, part in parts.items()]
        opening = f"read {format}({', '.join([json.dumps(path), *options])})"
        return block(opening, [f"{quoted(name)}: {type}" for name, type in typed])
