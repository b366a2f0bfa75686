"""What a `Pushdown` means, on rows in memory."""

import math
import operator
import re
from datetime import datetime
from decimal import Decimal
from functools import reduce

from foldc.functions.limits import EXACT_DECIMALS
from foldc.functions.ordering import ascending_key, sort_key
from foldc.functions.times import truncate_time
from foldc.model.errors import JobError
from foldc.model.pushdown import HOLISTIC, ParamValue, ScanMatch
from foldc.model.text_values import parse_value, value_parser
from foldc.model.types import TEXT

_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "in": operator.eq}
_OPERATORS |= {"contains": operator.contains, "starts_with": str.startswith, "ends_with": str.endswith}


def scanned(spec, work, records, parameters):
    types = dict(filter(None, spec.columns)) | ({spec.source: TEXT} if spec.source else {})
    rows = [dict(zip(types, record, strict=True)) for record in records]
    for derivation in work.derived:
        guards = work.predicates[: derivation.predicates_before]
        rows = [row for row in rows if all(_passes(test, row, types, parameters) for test in guards)]
        types |= dict(derivation.fields)
        rows = [row | _derived(derivation, _at(row, derivation.path)) for row in rows]
    rows = [row for row in rows if all(_passes(test, row, types, parameters) for test in work.predicates)]
    pairs = [(values, row) for row in rows for values in _columns(work.columns, row)]
    if not work.groupings:
        return [tuple(values.values()) for values in first_rows(work.top, [values for values, _ in pairs], parameters)]
    held = {total.path for total in work.aggregates if total.function in HOLISTIC}
    # A scan may finish the holistic aggregates, or leave them to the reduce.
    is_finished = bool(held) and len(pairs) % 2 == 1
    shares = 1 if is_finished else len(pairs) if held else 2
    hidden = {column.name for column in work.columns if is_finished and column.path in held}
    groups = {}
    for number, (values, row) in enumerate(pairs):
        for place, keys in enumerate(work.groupings):
            key = tuple(value if name in set(keys) - hidden else None for name, value in values.items())
            # A key may have any number of groups.
            groups.setdefault((key, place, number % shares), []).append(row)
    return [
        (*key, *(_total(total, rows, is_finished) for total in work.aggregates), *[place] * (len(work.groupings) > 1))
        for (key, place, _), rows in groups.items()
    ]


def first_rows(top, rows, parameters):
    """Drops every row that it may."""
    if top is None:
        return rows
    count = max(top.with_values(parameters).rows, 1)
    keys = [tuple(ascending_key(row[name]) for name in top.keys) for row in rows]
    places = [
        tuple(
            (name in top.nulls_first and row[name] is not None, sort_key(row[name], TEXT, down))
            for name, down in top.order
        )
        for row in rows
    ]
    ordered = {}
    for key, place in sorted(zip(keys, places, strict=True), key=operator.itemgetter(1)):
        ordered.setdefault(key, []).append(place)
    return [row for row, key, place in zip(rows, keys, places, strict=True) if place <= ordered[key][:count][-1]]


def _at(row, path):
    for name in path:
        row = None if row is None else row[name]
    return row


def _derived(derivation, text):
    if isinstance(derivation, ScanMatch):
        found = None if text is None else re.search(derivation.regex.python, text)
        captures = {name: found and found[number] for number, name in enumerate(derivation.captures, 1)}
        value, fails = None if text is None else bool(found), not found
    else:
        parse, captures = value_parser(derivation.type, derivation.format, derivation.format), {}
        try:
            value, fails = None if text is None else parse(text), False
        except ValueError:
            value, fails = None, True
    if fails and derivation.failure:
        raise JobError(repr(text).join(derivation.failure))
    return {derivation.name: value, **captures}


def _passes(test, row, types, parameters):
    value, type = _at(row, test.path), types[test.path[0]]
    for name in test.path[1:]:
        type = dict(type.fields)[name]
    fixed = [parameters[each.name] if isinstance(each, ParamValue) else parse_value(each, type) for each in test.values]
    if value is None or test.operator == "not null":
        return value is not None
    if isinstance(value, float):
        value, fixed = ascending_key(value), list(map(ascending_key, fixed))
    return value not in fixed if test.operator == "not in" else any(_OPERATORS[test.operator](value, f) for f in fixed)


def _columns(columns, row):
    results = [{}]
    for column in columns:
        value = _at(row, column.path)
        if column.regex:
            values = re.findall(column.regex.python, value or "")
        elif column.function == "split":
            values = [] if value is None else value.split(column.argument)
        elif value is None or not column.function:
            values = [value]
        elif column.function in ("quotient", "remainder"):
            values = [value // int(column.argument) if column.function == "quotient" else value % int(column.argument)]
        elif column.function in _OPERATORS:
            values = [_OPERATORS[column.function](value, column.argument)]
        elif column.function == "hour_of_day":
            values = [datetime(1970, 1, 1, value.hour)]
        else:
            values = [truncate_time(value, column.function)]
        results = [result | {column.name: each} for result in results for each in values]
    return results


def _total(total, rows, is_finished):
    values = [value for row in rows if (value := _at(row, total.path)) is not None]
    if total.function in HOLISTIC and not (is_finished and values):
        return None
    if total.function in HOLISTIC:
        index = (math.floor if total.function == "lower" else math.ceil)((len(values) - 1) * total.share)
        return len(set(values)) if total.function == "count_distinct" else sorted(values, key=ascending_key)[index]
    if total.function == "count" or not values:
        return len(values) if total.function == "count" else None
    if total.function != "sum":
        return (min if total.function == "min" else max)(values, key=ascending_key)
    return sum(values) if isinstance(values[0], float) else reduce(EXACT_DECIMALS.add, map(Decimal, values))
