"""Random work for a scan, and what it should come to, worked out plainly from the exact reader's rows."""

import operator
from collections import Counter
from datetime import datetime
from decimal import Decimal, localcontext

from foldc.functions.ordering import ascending_key
from foldc.model.pushdown import SCAN_PRECISION, Pushdown, ScanAggregate, ScanColumn, ScanPredicate, ScanTopN
from foldc.model.text_values import format_value, parse_value
from foldc.model.types import record_type
from foldc.runtime.io.scan.pushdown import all_columns
from tests.random.scan_model import first_rows

CUTS = {"day": 3, "hour": 4, "minute": 5}
DIVISIONS = {"quotient": operator.floordiv, "remainder": operator.mod}


def paths_in(type, path=()):
    for name, field in type.fields:
        yield (*path, name), field
        yield from paths_in(field, (*path, name))


def value_at(row, path):
    for name in path:
        row = None if row is None else row[name]
    return row


def is_key(type):
    return type.kind not in ("list", "record", "float") and type.precision <= SCAN_PRECISION


def random_test(rng, path, type, rows):
    values = (value_at(row, path) for row in rows[:50] if is_key(type) or type.kind == "float")
    seen = [format_value(value, type) for value in values if value is not None]
    seen += ["nan", "-0.0", "0.0", "inf"] * (type.kind == "float")
    if not seen:
        return ScanPredicate(path, "not null")
    operator = rng.choice(
        ["in", "not in", "<", "<=", ">", ">=", *["contains", "starts_with", "ends_with"] * (type.kind == "text")]
    )
    values = rng.choices(seen, k=1 if operator[0] in "<>" else rng.randint(1, 4))
    return ScanPredicate(
        path, operator, tuple(value[:3] if "_" in operator or "ta" in operator else value for value in values)
    )


def random_top(rng, names):
    order = tuple((name, rng.random() < 0.5) for name in rng.sample(names, rng.randint(1, len(names))))
    keys, nulls_first = tuple(rng.sample(names, rng.randint(0, 1))), tuple(name for name in names if rng.random() < 0.3)
    return rng.choice([None, ScanTopN(keys, order, rng.choice([1, 2, 5, 40]), rng.choice([0, 0, 3]), nulls_first)])


def random_work(rng, spec, rows):
    if rng.random() < 0.35:
        return all_columns(spec)
    paths, groups = list(paths_in(record_type(*spec.fields))), rng.random() < 0.7
    columns = []
    for path, type in rng.choices(paths, k=rng.randint(1, 3)):
        functions = {"timestamp": CUTS, "int": DIVISIONS, "text": ["contains", "starts_with", "split"]}
        function = rng.choice(["", *functions.get(type.kind, [])])
        if (is_key(type) or not groups) and not (function == "split" and any(c.function == "split" for c in columns)):
            argument = " " if function == "split" else rng.choice(["", "a", "b  c a", "é€", '"hi"', "hi"])
            argument = str(rng.choice([1, 7, 1000, 2**63 - 1])) if function in DIVISIONS else argument
            columns.append(ScanColumn(f"c{len(columns)}", path, function, argument))
    tests, watched = (
        tuple(random_test(rng, *each, rows) for each in rng.choices(paths, k=rng.randint(0, 1))) for _ in "tw"
    )
    names = [column.name for column in columns]
    if not groups:
        types = [dict(paths)[column.path] for column in columns]
        top = random_top(rng, names) if names and all(is_key(type) or type.kind == "float" for type in types) else None
        return Pushdown(tuple(columns), tests, watched=watched, top=top)
    totals = [ScanAggregate("n", "count")]
    for path, type in rng.choices(paths, k=3):
        functions = ["count"]
        functions += ["sum"] * (type.kind == "float" or (type.kind in ("int", "decimal") and is_key(type)))
        functions += ["min", "max"] * (type.kind == "float" or (is_key(type) and type.kind not in ("text", "bool")))
        totals.append(ScanAggregate(f"t{len(totals)}", rng.choice(functions), path))
    groupings = tuple(tuple(rng.sample(names, rng.randint(0, len(names)))) for _ in range(rng.choice([1, 1, 3])))
    return Pushdown(tuple(columns), tests, groupings, tuple(totals), watched)


def passes(spec, test, row):
    value, type = value_at(row, test.path), dict(paths_in(record_type(*spec.fields)))[test.path]
    others = [parse_value(text, type) for text in test.values]
    if value is None or test.operator == "not null":
        return value is not None
    if test.operator in ("contains", "starts_with", "ends_with"):
        method = "__contains__" if test.operator == "contains" else test.operator.replace("_", "")
        return any(map(getattr(value, method), others))
    value, others = ascending_key(value), list(map(ascending_key, others))
    return eval(f"value {test.operator} others{'[0]' * (test.operator[0] in '<>')}")


def given(column, value):
    if value is None or not column.function:
        return value
    if column.function in CUTS:
        return datetime(*value.timetuple()[: CUTS[column.function]])
    if column.function in DIVISIONS:
        return DIVISIONS[column.function](value, int(column.argument))
    return column.argument in value if column.function == "contains" else value.startswith(column.argument)


def expected_rows(spec, work, rows):
    """Each row as a group of its own."""
    split = next((column for column in work.columns if column.function == "split"), None)
    for row in rows:
        if not all(passes(spec, test, row) for test in work.predicates):
            continue
        text = split and value_at(row, split.path)
        for piece in [None] if not split else [] if text is None else text.split(split.argument):
            values = {c.name: piece if c is split else given(c, value_at(row, c.path)) for c in work.columns}
            if not work.groupings:
                yield values
            for number, keys in enumerate(work.groupings):
                group = {name: value if name in keys else None for name, value in values.items()}
                for total in work.aggregates:
                    value = value_at(row, total.path)
                    group[total.name] = int(value is not None) if total.function == "count" else value
                yield group | {"grouping": number}


def merged(work, rows):
    """The same for any order of the rows, and any split into partial groups."""
    if not work.groupings:
        return Counter(repr(list(row.values())) for row in first_rows(work.top, list(rows), {}))
    groups = {}
    for row in rows:
        groups.setdefault(repr([row.get("grouping", 0), *(row[c.name] for c in work.columns)]), []).append(row)
    return {key: [merged_total(total, rows) for total in work.aggregates] for key, rows in groups.items()}


def merged_total(total, rows):
    values = [row[total.name] for row in rows if row[total.name] is not None]
    if not values or total.function in ("min", "max"):
        return ascending_key((min if total.function == "min" else max)(values, key=ascending_key, default=None))
    if isinstance(values[0], float):
        return f"{sum(values) + 1e9 / 7:.2f}"  # Off the ties of rounding, which the order of a sum could tip.
    with localcontext(prec=60):
        return sum(map(Decimal, values))
