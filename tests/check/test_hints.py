"""A guess by spelling comes only when it is near, and other tools' names lead to ours."""

import re

import pytest

from foldc.check import check_file
from foldc.check.aggregates import OVER_ROWS
from foldc.model.spelling import bare_name, nearest_name
from foldc.plan.operations import FUNCTION_NAMES
from foldc.source import CompileError
from foldc.syntax import foreign

OURS = [*FUNCTION_NAMES, *OVER_ROWS]


def error_of(folder, text):
    (folder / "p.fold").write_text(f'r = read csv("a") {{ a: int, k: text, at: timestamp }}\n{text}')
    with pytest.raises(CompileError) as raised:
        check_file(folder / "p.fold", {})
    return raised.value.diagnostics[0]


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        ("lenght", "length"), ("rond", "round"), ("usm", "sum"), ("SUM", "sum"), ("startsWith", "starts_with"),
        ("nullif", "null_if"), ("coalese", "coalesce"), ("exctrat_all", "extract_all"), ("substing", "substring"),
        ("now", None), ("week", None), ("repeat", None), ("format", None), ("sha1", None), ("months", "month"),
        ("stddev_pop", None), ("years_between", None), ("x", None), ("", None),
    ],
)  # fmt: skip
def test_what_is_near(word, meant):
    assert nearest_name(word, OURS) == meant


@pytest.mark.parametrize(
    ("value", "hint"),
    [
        ("now()", "`param today: date`"),
        ("CURRENT_DATE", "`param today: date`"),
        ("rand()", "bucket("),
        ("sign(a)", "int(x > 0) - int(x < 0)"),
        ("DATEDIFF(at, at)", "`b - a`"),
        ("regexp_replace(k, 'a', 'b')", "`replace_regex`"),
        ("initcap(k)", "import initcap"),
        ("case when a > 1 then 1 else 0 end", "if c then a else b"),
        ("1 if a > 1 else 0", "if c then a else b"),
        ("cast(k as int)", "`int(x)`"),
        ("k::int", "`int(x)`"),
        ("extract(year from at)", "`year(time)`"),
        ("at + interval 1 day", "`add_days`"),
        ("date '2026-03-01'", "`date('2026-03-01')`"),
        ("k ILIKE 'a%'", "`starts_with`"),
        ("k.lower()", "`lower(x)`"),
        ("k.strip()", "`trim`"),
        ("k[1:3]", "`substring`"),
        ("a ^ 2", "`pow(a, b)`"),
        ("sum(a) over (partition by k)", "`window by KEY"),
        ("round(a, digits = 2)", "have no names"),
        ("to_zone(at, 'New York')", '"America/New_York"'),
    ],
)
def test_values(tmp_path, value, hint):
    error = error_of(tmp_path, f"r -> map {{ set x = {value} }} -> print")
    assert hint in f"{error.message} {error.hint}"


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("r -> groupBy(k) -> print", "`reduce by KEY"),
        ("r -> distinct -> print", "`reduce by COLUMN"),
        ("r -> left join r on k -> print", "else null"),
        ("r -> head(5) -> print", "limit N"),
        ('r -> write csv("o", mode = "append")', "a run replaces its output"),
        ('r -> write parquet("o", partitionBy = "k")', "`bin by COLUMN`"),
        ('read csv("b", mode = "DROPMALFORMED") { a: int } -> print', "`rejects`"),
        ('read csv("b", inferSchema = true) { a: int } -> print', "`foldc init FILE`"),
        ('read csv("b", dateFormat = "%d") { a: int } -> print', "`date_format`"),
        ('read parquet("b", sep = ",") { a: int } -> print', "its options are"),
    ],
)
def test_phases_and_options(tmp_path, text, hint):
    assert hint in error_of(tmp_path, text).hint


def test_no_zone_is_guessed_from_an_abbreviation(tmp_path):
    assert "did you mean" not in error_of(tmp_path, "r -> map { set x = to_zone(at, 'IST') } -> print").message


def test_hints_name_only_functions_that_exist_and_stand_for_none():
    for name, hint in foreign._FUNCTIONS.items():
        assert name not in map(bare_name, OURS)
        assert set(re.findall(r"(\w+)\(", hint) + re.findall(r"write `(\w+)`", hint)) <= set(OURS), hint
