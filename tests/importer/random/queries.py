"""Random queries whose rows SQL defines: no result depends on the order of rows that tie."""

from itertools import count
from typing import NamedTuple

from tests.importer.random.expressions import KINDS, Expressions
from tests.importer.random.tables import COLUMNS, NAMES, in_dialect

_KEY_KINDS = ("int", "int", "int", "text", "date", "decimal", "bool")
# What a set operation widens to each kind.
_NARROWER = {"decimal": "int", "float": "decimal", "timestamp": "date"}
_JOINS = ("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", ",")


def random_query(rng, dialect):
    """Half are expressions on the rows of one table. Gives the SQL, and whether it orders its rows."""
    writer = _Writer(rng, dialect)
    if rng.random() < 0.5:
        source = writer.table()
        values = [source.scope.value("any", rng.randint(1, 4)) for _ in range(4)]
        return in_dialect(f"SELECT id, {_named(values)} FROM {source.sql}", dialect), False
    kinds = rng.choices(KINDS, k=rng.randint(1, 3))
    sql = writer.query(kinds, depth=2)
    if is_ordered := rng.random() < 0.3 and "float" not in kinds:
        sql += writer.order(kinds)
    shared = ", ".join(f"{name} AS ({body})" for name, body, _ in writer.shared)
    return in_dialect(f"WITH {shared} {sql}" if shared else sql, dialect), is_ordered


def _named(values):
    return ", ".join(f"{value} AS c{index}" for index, value in enumerate(values))


class _Source(NamedTuple):
    sql: str
    scope: Expressions


class _Writer:
    def __init__(self, rng, dialect):
        self.rng, self.dialect = rng, dialect
        self.values = Expressions(rng, dialect)
        self.numbers = count()
        # Of WITH: each name, query and kinds.
        self.shared = []

    def chance(self, share):
        return self.rng.random() < share

    def pick(self, choices):
        return self.values.filled(choices, 0)

    def table(self):
        alias = f"r{next(self.numbers)}"
        columns = {f"{alias}.{name}": kind for name, (kind, _, _) in COLUMNS.items()}
        return _Source(f"{self.rng.choice(NAMES)} AS {alias}", self.values.over(columns, [f"{alias}.id"]))

    def derived(self, depth):
        if self.shared and self.chance(0.5):
            sql, _, kinds = self.rng.choice(self.shared)
        else:
            kinds = ["int", *self.rng.choices(_KEY_KINDS, k=2)]
            body = self.query(kinds, depth - 1) + self.order(kinds) * self.chance(0.2)
            sql = f"w{next(self.numbers)}" if self.chance(0.4) else f"({body})"
            self.shared += [(sql, body, kinds)] * sql.startswith("w")
        alias = f"r{next(self.numbers)}"
        return _Source(f"{sql} AS {alias}", self.values.over({f"{alias}.c{n}": kind for n, kind in enumerate(kinds)}))

    def source(self, depth):
        """A FROM clause, and the conditions that its comma joins need."""
        sources = [
            self.derived(depth) if depth and self.chance(0.3) else self.table()
            for _ in range(self.rng.choice([1, 1, 1, 2, 2, 3]))
        ]
        (sql, scope), tests = sources[0], []
        for position, other in enumerate(sources[1:], 2):
            ids = scope.ids and other.scope.ids and scope.ids + other.scope.ids
            both = scope.over(scope.columns | other.scope.columns, ids)
            test = f"{scope.column('int')} {self.pick('{=|=|=|<}')} {other.scope.column('int')}"
            test += f" AND {both.value('bool', 1)}" * self.chance(0.3)
            # A comma binds less tightly than JOIN, so it comes only last.
            word = self.rng.choice(_JOINS if position == len(sources) else _JOINS[:-1])
            sql += f", {other.sql}" if word == "," else f" {word} {other.sql} ON {test}"
            scope, tests = both, [test] * (word == ",")
        return _Source(sql, scope), tests

    def subquery(self, outer, select):
        """Now and then it is correlated."""
        sql, scope = self.table()
        tests = [scope.value("bool", 1)] * self.chance(0.5)
        if self.chance(0.6):
            tests.append(f"{scope.column('int')} {self.pick('{=|=|=|<}')} {outer.column('int')}")
        return f"(SELECT {select(scope)} FROM {sql}{_clause('WHERE', tests)})"

    def scalar(self, outer, kind):
        return self.subquery(outer, lambda scope: scope.aggregate(kind))

    def test(self, scope):
        kind = self.rng.choice(_KEY_KINDS)
        match self.rng.randrange(8):
            case 0:
                return self.pick("{|NOT }EXISTS ") + self.subquery(scope, lambda _: "1")
            case 1 | 2:
                items = self.subquery(scope, lambda inner: inner.value(kind, self.rng.randint(0, 1)))
                return f"{scope.value(kind, 0)} {self.pick('{IN|NOT IN}')} {items}"
            case 3:
                return f"{scope.value(kind, 0)} {self.pick('{=|<|>=}')} {self.scalar(scope, kind)}"
            case 4:
                return f"({self.test(scope)} OR {self.test(scope)})"
        return scope.value("bool", self.rng.randint(1, 2))

    def query(self, kinds, depth):
        if not (depth and self.chance(0.2)):
            return self.select(kinds, depth)
        word = self.pick("{UNION|UNION ALL|UNION ALL|INTERSECT|EXCEPT|INTERSECT ALL|EXCEPT ALL}")
        if "float" in kinds:
            word = "UNION ALL"
        narrower = [_NARROWER.get(kind, kind) if self.chance(0.3) else kind for kind in kinds]
        sides = [self.select(each, depth - 1) for each in (kinds, narrower)]
        return f" {word} ".join(self.rng.sample(sides, 2))

    def select(self, kinds, depth):
        (sql, scope), tests = self.source(depth)
        sql += _clause("WHERE", tests + [self.test(scope) for _ in range(self.rng.choice([0, 0, 0, 1, 1, 1, 2]))])
        if self.chance(0.4):
            return self.grouped(kinds, sql, scope)
        distinct = "DISTINCT " * (self.chance(0.15) and "float" not in kinds)
        return f"SELECT {distinct}{_named(self.item(scope, kind) for kind in kinds)} FROM {sql}"

    def item(self, scope, kind):
        if scope.ids and self.chance(0.35):
            return scope.window(kind)
        if self.chance(0.15):
            return self.test(scope) if kind == "bool" else self.scalar(scope, kind)
        return scope.value(kind, self.rng.randint(0, 1))

    def grouped(self, kinds, source, scope):
        names = [name for name, kind in scope.columns.items() if kind != "float"]
        keys = {name: scope.columns[name] for name in self.rng.sample(names, self.rng.randint(0, 2))}
        grouping = self.pick("{||||ROLLUP|CUBE}") if keys else ""

        def item(kind):
            if kind in keys.values() and self.chance(0.5):
                return scope.over(keys).value(kind, self.rng.randint(0, 1))
            if kind == "int" and grouping and self.chance(0.3):
                return f"CAST(grouping({self.rng.choice(list(keys))}) AS INT)"
            if kind == "int" and self.chance(0.2):
                return self.pick("{sum(count(*))|rank()} OVER (ORDER BY count(*){| DESC})")
            return scope.aggregate(kind)

        listed = f"{grouping}({', '.join(keys)})" if grouping else ", ".join(keys)
        having = [f"{scope.aggregate('int')} > 1"] * self.chance(0.25)
        clauses = _clause("GROUP BY", [listed] * bool(keys)) + _clause("HAVING", having)
        return f"SELECT {_named(map(item, kinds))} FROM {source}{clauses}"

    def order(self, kinds):
        keys = [self.pick(f"{{c{n}|{n + 1}}}{{|| DESC}}{{|| NULLS FIRST| NULLS LAST}}") for n in range(len(kinds))]
        return f" ORDER BY {', '.join(self.rng.sample(keys, len(keys)))}{self.pick(' LIMIT {1|3|20}{|| OFFSET 1}')}"


def _clause(word, tests):
    return f" {word} {' AND '.join(tests)}" if tests else ""
