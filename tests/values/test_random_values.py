"""Seeded random numbers and regexes, where the awkward cases are too many to list."""

import itertools
import random
import re
import struct
from contextlib import suppress
from decimal import Decimal

import pytest
from sqlglot import exp

from foldc.functions.regex import required_literal, translate_pattern
from foldc.functions.regex_syntax import parse_regex
from foldc.model.types import FLOAT, INT, TEXT, decimal_type
from foldc.plan.expressions import Column, Literal, Ref
from foldc.plan.operations import Mismatch, apply
from foldc.targets.sql.values import parse_sql, to_sql
from tests.values.engines import FAILS, THOROUGH, arrow_table, in_python, same, sql_of
from tests.values.samples import REGEXES

SCALE = 20 if THOROUGH else 1


def assert_agrees(engine, calls, columns, rows):
    """Each call, on the rows where it succeeds in Python."""
    expected = [[in_python(call, dict(zip(columns, row, strict=True))) for row in rows] for call in calls]
    given = arrow_table(columns, rows)
    selected = []
    for number, (call, values) in enumerate(zip(calls, expected, strict=True)):
        sql = sql_of(call, engine.dialect)
        if FAILS in values:
            given = given.append_column(f"good{number}", [[value is not FAILS for value in values]])
            sql = f"CASE WHEN good{number} THEN {sql} END"
        selected.append(f"{sql} AS r{number}")
    results = engine.query(f"SELECT {', '.join(selected)} FROM given ORDER BY id", given)
    faults = []
    for call, values, found in zip(calls, expected, zip(*results, strict=True), strict=True):
        wrong = [each for each in zip(rows, found, values, strict=True) if each[2] is not FAILS and not same(*each[1:])]
        shown = [getattr(argument, "value", str(argument.type)) for argument in call.arguments]
        faults += [f"{call.function.name}{shown} on {row} gives {a!r}, not {b!r}" for row, a, b in wrong[:2]]
    assert not faults, "\n".join(faults)


def test_floats(engine):
    rng = random.Random(1)
    floats = [2.0**power for power in range(-1074, 1024)] + [float(f"1e{power}") for power in range(-323, 309)]
    floats += [struct.unpack("d", rng.randbytes(8))[0] for _ in range(300 * SCALE)]
    floats += [rng.uniform(-1, 1) * 10 ** rng.randint(-8, 24) for _ in range(600 * SCALE)]
    floats += [round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 9), 3) for _ in range(300 * SCALE)]
    columns = [Column(0, "x", FLOAT), Column(1, "y", FLOAT), Column(2, "digits", TEXT)]
    x, y, digits = map(Ref, columns)
    calls = [apply(name, [x]) for name in ("text", "round", "floor", "int")] + [apply("float", [digits])]
    calls += [apply(name, [x, y]) for name in ("//", "%")] + [apply("round", [x, Literal(2, INT)])]
    sizes = (38, 2), (38, 38), (18, 9), (9, 0), (5, 2), (4, 4)
    calls += [apply("decimal", [x, Literal(p, INT), Literal(s, INT)]) for p, s in sizes]
    rows = [(value, rng.choice(floats[-900:]), repr(value)) for value in floats]
    assert_agrees(engine, calls, columns, rows)


def test_floats_as_text_at_every_size(engine):
    floats = [2.0**power for power in range(-1074, 1024)] + [5e-324 * times for times in range(1, 300)]
    floats += [float(f"{digits}e{power}") for digits in (1, -2, 9.5) for power in range(-323, 308)]
    column = Column(0, "x", FLOAT)
    assert_agrees(engine, [apply("text", [Ref(column)])], [column], [[value] for value in floats])


def test_decimals(engine):
    rng = random.Random(2)
    types = [decimal_type(38, 10), decimal_type(38, 10), decimal_type(18, 2), decimal_type(30, 25)]
    types += [decimal_type(13, 4)] * 2
    columns = [Column(number, f"c{number}", type) for number, type in enumerate(types)]
    a, b, narrow, fine, price, price_too = map(Ref, columns)
    calls = [apply(name, pair) for name in ("+", "-", "*", "/", "//", "%", "<") for pair in ([a, b], [narrow, fine])]
    calls += [
        apply(name, [x]) for name in ("float", "text", "round", "ceil", "abs", "negate") for x in (a, narrow, fine)
    ]
    calls += [apply(name, [a, fine]) for name in ("<", ">=", "==")]
    calls += [apply("round", [x, Literal(digits, INT)]) for x in (a, narrow) for digits in (1, -3)]
    calls += [apply(name, [a]) for name in ("int", "floor")] + [apply("//", [price, price_too])]
    calls += [apply("decimal", [a, Literal(precision, INT), Literal(2, INT)]) for precision in (6, 38)]

    def number(type):
        most = 10 ** rng.randint(1, type.precision) - 1
        return Decimal(f"{rng.randint(-most, most)}e-{type.scale}")

    assert_agrees(engine, calls, columns, [[number(type) for type in types] for _ in range(300 * SCALE)])


def test_letter_case(engine):
    # Later versions of Unicode gave these old letters a capital, and engines follow different versions.
    letters = [c for c in map(chr, range(0x1F000)) if (c.lower() != c or c.upper() != c) and c not in "ƛɤꟓꟕ"]
    column = Column(0, "x", TEXT)
    rows = [[f"a{letter}"] for letter in [*letters, *map(chr, range(128))]] + [[""], [None]]
    assert_agrees(engine, [apply(name, [Ref(column)]) for name in ("lower", "upper")], [column], rows)


def test_trimming(engine):
    column = Column(0, "x", TEXT)
    rows = [["".join(each)] for size in range(5) for each in itertools.product(" \t\0!é\xa0", repeat=size)]
    assert_agrees(engine, [apply("trim", [Ref(column)])], [column], rows)


def test_reading_decimals(engine):
    column = Column(0, "x", TEXT)
    rows = [["".join(each)] for size in range(5) for each in itertools.product("-.05 ", repeat=size)]
    sizes = (1, 0), (1, 1), (3, 1)
    calls = [apply("try_decimal", [Ref(column), Literal(p, INT), Literal(s, INT)]) for p, s in sizes]
    assert_agrees(engine, calls, [column], rows)


def test_concat_of_any_number_of_texts(engine):
    columns = [Column(0, "x", TEXT), Column(1, "y", TEXT)]
    x, y = map(Ref, columns)
    calls = [apply("concat", [*[x] * count, Literal("{}", TEXT), y]) for count in (1, 2, 70)]
    assert_agrees(engine, calls, columns, list(itertools.product(["", "é", None], repeat=2)))


def test_splitting_at_a_literal(engine):
    rng, column = random.Random(0), Column(0, "x", TEXT)
    rows = [["".join(rng.choices("aab.éè ", k=rng.randrange(120)))] for _ in range(200)] + [[""], ["aaa"], [None]]
    separators = ["a", "aa", "aab", "é", "éè", ".", " "]
    assert_agrees(engine, [apply("split", [Ref(column), Literal(each, TEXT)]) for each in separators], [column], rows)


def random_regex(rng, depth=0):
    def part():
        roll = rng.random()
        if roll < 0.15:
            return rng.choice(["^", "$", r"\b", r"\B"])
        if roll < 0.4 and depth < 2:
            atom = rng.choice(["(", "(", "(?:", "(?i:", "(?ms:"]) + random_regex(rng, depth + 1) + ")"
        else:
            atom = rng.choice(["a", "a", "b", "é", ".", r"\s", r"\S", r"\w", r"\W", "[ab]", "[^a]", r"\n"])
        return atom + rng.choice(["", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}"])

    return "|".join("".join(part() for _ in range(rng.randint(0, 3))) for _ in range(rng.choice([1, 1, 2])))


def random_regexes(seed, count):
    rng = random.Random(seed)
    while count:
        pattern = random_regex(rng)
        try:
            parse_regex(pattern)
        except ValueError:
            continue
        count -= 1
        yield pattern


def random_texts(seed):
    rng = random.Random(seed)
    return [
        None,
        "",
        "a,b",
        "bb,",
        "a\0b",
        "ab\0 b",
        *("".join(rng.choices("aaabbAÉé😀 \n\r\x0b", k=rng.randint(1, 7))) for _ in range(120)),
    ]


def test_translation_keeps_what_python_matches():
    texts = [text for text in random_texts(3) if text and "É" not in text]
    for pattern in random_regexes(3, 150 * SCALE):
        # Python's `$` also matches before a last line break.
        for text in (text for text in texts if "$" not in pattern or not text.endswith("\n")):
            written = re.search(pattern, text, re.ASCII)
            translated = re.search(translate_pattern(pattern, "python"), text)
            assert (written and written.regs) == (translated and translated.regs), (pattern, text)


def test_a_search_for_fixed_text_changes_no_match(engine):
    around = ["", "^", "$", "b*", "|", "(?i)", "?", r"\b", "(a|b)", "{2}"]
    patterns = []
    for before, after in itertools.product(around, repeat=2):
        with suppress(ValueError):
            parse_regex(pattern := f"{before}aé\\.b{after}")
            patterns.append(pattern)
    assert sum(bool(required_literal(pattern)) for pattern in patterns) > 10
    column = Column(0, "x", TEXT)
    calls = [apply("matches", [Ref(column), Literal(pattern, TEXT)]) for pattern in patterns]
    texts = [None, "", "aé.", "aé.b", "AÉ.B", "aéxb", "baé.ba", "aé.bb", " aé.b\n"]
    assert_agrees(engine, calls, [column], [[text] for text in texts])


@pytest.mark.parametrize("seed", range(SCALE))
def test_regex_functions(engine, seed):
    column, calls = Column(0, "x", TEXT), []
    for pattern in random_regexes(seed, 60 if engine.dialect == "duckdb" or THOROUGH else 15):
        new = "<\\0\\1>" if parse_regex(pattern).group_count else "<\\0>"
        for name, *more in (["matches"], ["extract"], ["extract_all"], ["split_regex"], ["replace_regex", new]):
            try:
                calls.append(apply(name, [Ref(column), *(Literal(text, TEXT) for text in (pattern, *more))]))
            except Mismatch:
                assert r"\B" in pattern
    assert_agrees(engine, calls, [column], [[text] for text in random_texts(seed)])


@pytest.mark.parametrize("seed", range(SCALE))
def test_parse(engine, seed):
    rng, texts, cases, stored, selected = random.Random(seed), random_texts(seed), [], [], []
    for number, pattern in enumerate([*REGEXES[7:11], *random_regexes(seed + 100, 40)]):
        count = parse_regex(pattern).group_count
        groups = rng.sample(range(1, count + 1), count if number < 4 else rng.randint(min(count, 1), count))
        match, matched, fields = parse_sql(exp.column("x"), pattern, groups, engine.dialect)
        stored.append(f"{to_sql(match, engine.dialect)} AS m{number}")
        selected += [matched(exp.column(f"m{number}")), *fields(exp.column(f"m{number}"))]
        cases.append((pattern, groups))
    outputs = ", ".join(f"{to_sql(tree, engine.dialect)} AS r{number}" for number, tree in enumerate(selected))
    given = arrow_table([Column(0, "x", TEXT)], [[text] for text in texts])
    rows = engine.query(f"SELECT {outputs} FROM (SELECT id, {', '.join(stored)} FROM given) ORDER BY id", given)
    for text, row in zip(texts, map(iter, rows), strict=True):
        for pattern, groups in cases:
            found = None if text is None else re.search(translate_pattern(pattern, "python"), text)
            expected = [bool(found), *(found and found[group] for group in groups)]
            assert [next(row) for _ in expected] == expected, (pattern, groups, text)
