"""A chain being written, one phase after another."""

from tests.random import steps
from tests.random.aggregates import aggregate, aggregate_lines
from tests.random.expressions import Expressions, listing, quoted
from tests.random.script import block
from tests.random.sorts import NESTED, TYPES, UNGUARDED, is_a
from tests.random.tables import table_for


class Chain:
    def __init__(self, script, lines, columns):
        self.script = script
        self.lines = list(lines)
        # From name to sort.
        self.columns = dict(columns)

    def names(self, sort="any"):
        return Expressions(self.script, self.columns).names(sort)

    def some_keys(self, least=1, most=2):
        return self.script.some(self.names("any" if self.script.chance(0.2) else "scalar"), least, most)

    def add(self, phase):
        self.lines += [f"  -> {phase[0]}", *(f"  {line}" for line in phase[1:])]

    def name(self):
        """Makes the rows so far a dataset that other chains may start from, and goes on from it."""
        if len(self.lines) > 1 or self.lines[0] not in self.script.datasets:
            self.lines = [self.script.define(self.lines)]
            self.script.datasets[self.lines[0]] = dict(self.columns)
        return self.lines[0]

    def branch(self):
        return Chain(self.script, [self.name()], self.columns)

    def map(self, lines=None):
        lines = steps.map_steps(self.script, self.columns) if lines is None else lines
        if lines:
            self.add(block(f"map {self.script.new_name('m')}" if self.script.chance(0.1) else "map", lines))

    def filter(self, among=None):
        self.map(steps.filter_step(self.script, self.columns, among or None))

    def keep(self, is_kept):
        """Drops the columns whose sort fails a test, and leaves at least one."""
        lines = []
        if not any(map(is_kept, self.columns.values())):
            name = self.script.new_column(self.columns)
            self.columns[name] = "int"
            lines.append(f"set {quoted(name)} = 1")
        if dropped := [name for name, sort in self.columns.items() if not is_kept(sort)]:
            self.columns = {name: sort for name, sort in self.columns.items() if name not in dropped}
            self.map([*lines, f"drop {listing(dropped)}"])

    def exact_shape(self):
        """Columns that another chain can be made to match."""
        self.keep(TYPES.__contains__)
        self.columns = {name: UNGUARDED.get(sort, sort) for name, sort in self.columns.items()}
        return dict(self.columns)

    def reduce(self, keys=None, *, computed=None, splittable=None, arguments=None):
        """Gives the keys. `computed` is one more: an expression and its sort. Aggregates use only `arguments`."""
        script = self.script
        if keys is None:
            keys = [] if script.chance(0.12) else self.some_keys()
            if script.chance(0.2):
                computed = Expressions(script, self.columns).any(["int", "text", "bool", "date", "real"], 1)
        results = {name: self.columns[name] for name in keys}
        by = list(map(quoted, keys))
        if computed:
            name = script.new_column(self.columns)
            by.append(f"{quoted(name)} = {computed[0]}")
            results[name] = computed[1]
        keys = list(results)
        splittable = script.chance(0.5) if splittable is None else splittable
        lines = []
        if not keys or script.chance(0.92):
            lines = aggregate_lines(script, arguments or self.columns, results, splittable=splittable)
        self.columns = results
        self.add(block(f"reduce by {', '.join(by)}" if by else "reduce", lines))
        return keys

    def window(self, keys=None, *, takes=False):
        script = self.script
        # Last digits could break a tie either way.
        self.keep(lambda sort: sort != "rough")
        keys = self.some_keys(script.chance(0.8), 2) if keys is None else keys
        opening = "window" + (f" by {listing(keys)}" if keys else "") + self.order()
        lines = []
        for _ in range(script.random.randint(not takes, 3)):
            kind = script.weighted({"function": 6, "filter": 1.5, "test": 1, "take": 1.5, "set": 1})
            if kind == "function":
                value, sort = aggregate(script, self.columns, in_window=True)
                name = script.new_column(self.columns)
                self.columns[name] = sort
                lines.append(f"set {quoted(name)} = {value}")
            elif kind == "test":
                lines.append(f"filter {script.random.choice(['rank() <= 2', 'row_number() != 2', 'count() > 1'])}")
            elif kind == "take":
                lines.append(f"take {script.count()}")
            elif kind == "set":
                name = script.random.choice([script.new_column(self.columns), *keys])
                value, self.columns[name] = Expressions(script, self.columns).any(["int", "text"])
                lines.append(f"set {quoted(name)} = {value}")
            else:
                lines += script.random.choice([steps.filter_step, steps.guard_step])(script, self.columns)
        self.add(block(opening, lines + [f"take {script.count()}"] * takes))
        return keys

    def order(self):
        """Empty if no column can be sorted by."""
        script = self.script
        keys = [quoted(name) for name in self.some_keys()]
        if keys and script.chance(0.15):
            keys[0] = f"coalesce({Expressions(script, self.columns).of('int')}, null)"
        keys = [key + script.weighted({"": 6, " desc": 4, " asc": 0.5}) + script.nulls() for key in keys]
        return f" order by {', '.join(keys)}" if keys else ""

    def join(self, miss=None):
        """Gives our keys."""
        miss = miss or self.script.weighted({"drop": 4, "null": 3, "both": 3})
        table = table_for(self.script, self.columns, unique=False, same_types=miss == "both")
        if table is None:
            return []
        self.columns.update(table.values)
        if miss == "both":
            self.columns.update(zip(table.ours, table.keys.values(), strict=True))
        self.add([f"join {table.name} on {table.on} else {miss}"])
        return table.ours

    def write(self):
        script = self.script
        has_print = any("-> print" in statement for statement in script.statements)
        format = script.weighted({"csv": 3, "jsonl": 3, "parquet": 3, "print": 0 if has_print else 0.7})
        if is_a(self.columns.get("line", "int"), "text") and script.chance(0.3):
            self.map(["select line"])
            format, self.columns = "lines", {"line": self.columns["line"]}
        binnable = [name for name, sort in self.columns.items() if sort not in (*NESTED, "rough")]
        if format == "parquet":  # Its bins take only the texts that every reader gives back.
            binnable = [name for name in binnable if not is_a(self.columns[name], "text")]
        bins = script.some(binnable, 1, 2) if format != "print" and script.chance(0.12) else []
        path = f"out/{script.new_name('o')}" + ("" if bins or script.chance(0.15) else f".{format}")
        sink = "print" if format == "print" else f'write {format}("{path}")'
        if bins:
            sink += f" bin by {listing(bins)}"
        if script.chance(0.3) and (order := self.order()):
            sink += order
            if "rough" not in self.columns.values() and script.chance(0.4):
                sink += f" limit {script.count()}"
                sink += f" offset {script.count()}" if script.chance(0.3) else ""
        self.add([sink])
        script.statements.append("\n".join(self.lines))
