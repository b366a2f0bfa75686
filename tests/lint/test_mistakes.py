"""The rules for well-typed mistakes: each kind, its nearest sound case, and the fix that a finding carries."""

import pytest

from foldc.tools.lint.config import Config
from foldc.tools.lint.linter import lint_paths

R = 'read csv("r.csv") { k: text, v: int, x: float, on: bool, d: date, t: timestamp }'
SIDE = 's = read csv("s.csv") { k: text, n: int }\n'


@pytest.fixture
def findings(tmp_path):
    def lint(text, **settings):
        (tmp_path / "p.fold").write_text(text)
        found = lint_paths([tmp_path / "p.fold"], Config(**settings)).findings
        assert [str(each.diagnostic) for each in found if each.rule.code == "E001"] == []
        return found

    return lint


@pytest.fixture
def codes(findings):
    return lambda text, **settings: [each.rule.code for each in findings(text, **settings)]


def cases(faulty, sound):
    """Each line of the two texts, with whether it is reported."""
    lines = [(line.strip(), text is faulty) for text in (faulty, sound) for line in text.strip().splitlines()]
    return pytest.mark.parametrize(("case", "is_fault"), lines)


@cases(
    """
    reduce { n = count(v > 10) }
    reduce { n = count(v is null) }
    reduce { n = count(on and v > 1) where k == "a" }
    reduce by rollup(k, on) { n = count(starts_with(k, "a")) }
    reduce { n = count(if v > 10 then 1 else 0) }
    window by k { set n = count(not on) }
    map { set big = v > 10 } -> reduce { n = count(big) }
    """,
    """
    reduce { n = count(on), m = count(v), all = count(), some = count() where v > 1 }
    reduce { n = count(v > 10 or null) }
    reduce { n = count(if v > 10 then 1 else null) }
    reduce { n = count(if on then v > 1 else null) }
    reduce { n = count(try_bool(k)), m = count(null_if(v > 1, false)) }
    reduce { n = count(distinct v > 10), m = count(v) where v > 1 }
    """,
)
def test_count_of_condition(codes, case, is_fault):
    assert codes(f"{R} -> {case} -> print") == ["W008"] * is_fault


@cases(
    """
    v / 0
    x // 0.0
    v % (1 - 1)
    divide(decimal(v, 10, 2), 0, 2)
    if on then v / 0 else 1
    bucket(k, 0)
    x + ln(0)
    date("2026-02-30")
    9223372036854775807 + 1
    """,
    """
    0 / v
    v / 2
    bucket(k, 4)
    v / null
    try_int("x")
    safe(v, 0)
    """,
)
def test_always_fails(codes, case, is_fault):
    safe = "fn safe(a: int, b: int) = if b == 0 then null else a / b\n"
    assert codes(f"{safe}{R} -> map {{ set y = {case} }} -> print", ignore=["U006"]) == ["W009"] * is_fault


@cases(
    """
    format_time(d, "%Y-%M-%d")
    format_time(t, "%Y-%M-%d %H:%M")
    format_time(t, "%Y%m%d%H%m%S")
    format_time(t, "%H:%m")
    format_time(d, "%Y-%m-%d %H")
    format_time(t, "%I:%M")
    format_time(d, "yyyy-MM-dd")
    date(k, "%d/%M/%Y")
    try_timestamp(k, "%Y-%d %H:%m:%S")
    """,
    """
    format_time(t, "%Y-%m-%d %H:%M:%S")
    format_time(t, "%H:%M %d %Y")
    format_time(t, "%Hh %m/%d")
    format_time(t, "%d %M:%S")
    format_time(t, "%M")
    format_time(t, "%I:%M %p")
    format_time(d, "%Y %%M")
    format_time(timestamp(d), "%Y-%m-%d %H:%M")
    date(k, "%Y-%m-%d %H:%M")
    """,
)
def test_time_formats(codes, case, is_fault):
    assert codes(f"{R} -> map {{ set y = {case} }} -> print") == ["W010"] * is_fault


@cases('date_format = "%Y-%M-%d"', 'date_format = "%Y-%m-%d"\ntimestamp_format = "epoch_millis"')
def test_time_formats_of_a_read(codes, case, is_fault):
    assert codes(f'read csv("r.csv", {case}) {{ d: date, t: timestamp }} -> print') == ["W010"] * is_fault


@cases(
    r"""
    split(k, r'\s+')
    split(k, "[,;]")
    split(k, r'\|')
    split(k, r'\t')
    replace(k, "[^a-z]", "")
    contains(k, "err.*disk")
    starts_with(k, "^GET")
    ends_with(k, r'\d')
    find(k, r'\d{3}')
    """,
    r"""
    split(k, ".")
    split(k, "|")
    split(k, "^")
    split(k, "\t")
    replace(k, r'\|', "|")
    replace(k, r'\n', " ")
    contains(k, r'C:\data\work')
    contains(k, "[my-app]")
    contains(k, "[]")
    ends_with(k, ".*")
    ends_with(k, "US$")
    contains([k], r'\s+')
    """,
)
def test_regex_as_text(codes, case, is_fault):
    assert codes(f"{R} -> map {{ set y = {case} }} -> print") == ["W011"] * is_fault


@cases(
    """
    filter lower(k) == "PTP"
    filter "ptp" != upper(k)
    filter lower(k) in ["eth", "PTP"]
    filter lower(k) not in ["PTP"]
    filter starts_with(lower(k), "P")
    filter contains(substring(trim(upper(k)), 1), "p")
    set y = lower(k) } -> map { rename z = y; filter z == "PTP"
    explode y = split(lower(k), " "); filter y == "The"
    filter md5(k) == "AB"
    filter trim(k) == "a "
    filter substring(k, 0, 2) == "abc"
    filter truncate(d, "month") == "2026-03-15"
    filter weekday(d) == 7
    filter 12 < month(d)
    filter hour(t) between 24 and 30
    filter find(k, "a") != -1
    filter v % 2 == 2
    set y = if on then "high" else "low"; filter y == "hgih"
    } -> window by k order by v { filter row_number() == 0
    } -> reduce by y = lower(k) { n = count() } -> map { filter y == "A"
    """,
    """
    filter lower(k) == "ptp-1"
    filter lower(k) > "P"
    filter starts_with("PTP", lower(k))
    filter lower(k) == k
    filter coalesce(lower(k), "NONE") == "NONE"
    filter replace(lower(k), "a", "A") == "A"
    filter contains(trim(k), " ")
    set y = lower(k); set y = concat(y, "X"); filter y == "aX"
    filter truncate(d, "month") == "2026-03-01"
    filter truncate(d, "month") < "2026-03-15"
    filter month(d) between 0 and 20
    filter length(k) >= 0 and month(d) <= 1 and month(d) >= 12
    filter v % -2 == -1
    set y = if on then "high" else k; filter y == "low"
    set k = lower(k) } -> join s on k else both -> map { filter k == "PTP"
    set k = lower(k) } -> repeat 2 { map { filter k != "A"; set k = upper(k) } } -> map {
    """,
)
def test_impossible_comparisons(codes, case, is_fault):
    assert codes(f"{SIDE}{R} -> map {{ {case} }} -> print", select=["W012"]) == ["W012"] * is_fault


def test_reusable_text_is_judged_by_itself(codes):
    generic = "fn size(n: int) = if n < 0 then 0 else n\nmap only(y: text) { filter k == y }\n"
    assert codes(f'{generic}{R} -> map {{ set v = size(length(k)), k = lower(k) }} -> only("A") -> print') == []
    assert codes(f'map ptp {{ filter lower(k) == "PTP" }}\n{R} -> ptp -> ptp -> print') == ["W012"]


def test_a_long_chain_of_choices_is_followed_once(codes):
    choices = "set k = if on then k else k; " * 100
    assert codes(f'{R} -> map {{ set k = lower(k); {choices} filter k == "A" }} -> print') == ["W012"]


@cases(
    """
    window by k { set p = previous(v) }
    window by k { set p = next(v), q = fill_forward(v) }
    window by k { set p = running_sum(v) }
    window by k { set p = row_number() }
    window by k { set p = rank() } -> map { select k, p }
    """,
    """
    window by k order by t { set p = previous(v) }
    window by k { set p = v / sum(v) }
    window by k { set p = row_number() } -> map { select k, p }
    """,
)
def test_missing_order(codes, case, is_fault):
    assert codes(f"{R} -> {case} -> print") == ["W013"] * is_fault


@cases(
    """
    map { filter v > 10 } -> map { filter v < 5 }
    map { filter k == "a"; filter k in ["b", "c"] }
    map { filter v >= 1 } -> map { filter v <= 1 } -> map { filter v != 1 }
    map { filter on } -> barrier -> map { rename off = on; filter not off }
    map { filter d >= "2026-03-01" } -> reduce by d { n = count() } -> map { filter d < "2026-01-01" }
    map { filter t between "2026-03-01" and "2026-01-01" }
    map { filter year(d) == 2025 } -> join s on k else null -> map { filter year(d) == 2026 }
    map { filter v is null } -> map { filter v > 0 } -> map { filter x > 0 }
    above(10) -> map { filter v < 5 }
    """,
    """
    map { filter v > 10 } -> map { filter v < 50 }
    map { filter v > 10 } -> map { filter v > 5 }
    map { filter v > 10 } -> map { set v = v - 10; filter v < 5 }
    map { filter v > 10 or on } -> map { filter v < 5 }
    map { filter k == "a" } -> join s on k else both -> map { filter k == "b" }
    map { filter k == "a"; set n = 1; select k, n } -> union s -> map { filter k == "b" }
    map { filter k == "a" } -> reduce by rollup(k) { n = count() } -> map { filter k is null }
    map { filter v > 10 } -> assert { v > 5 }
    map { filter v < 5 } -> repeat 2 { map { filter v < 5; set v = v + 9 } } -> map { filter v > 10 }
    gate(false)
    """,
)
def test_contradictory_filters(codes, case, is_fault):
    stages = "map above(least: int) { filter v > least }\nmap gate(open: bool) { filter open and v > 0 }\n"
    assert codes(f"{SIDE}{stages}{R} -> {case} -> print", select=["W001"]) == ["W001"] * is_fault


def test_branches_do_not_contradict_each_other(codes):
    assert codes(f"r = {R}\nr -> map {{ filter on }} -> print\nr -> map {{ filter not on }} -> print") == []


@cases(
    """
    read csv("a.csv") { k: text } -> write csv("b.parquet")
    read csv("a.csv") { k: text } -> write parquet("b.CSV.gz")
    read csv("a.csv") { k: text } -> write csv("b.tsv")
    read csv("a.csv") { k: text } -> write csv("{named}")
    read csv("in/*.jsonl.zst") { k: text } -> print
    read csv("a.xlsx") { k: text } -> print
    read lines("a.parquet") -> print
    """,
    r"""
    read csv("a.tsv") { k: text } -> write csv("b.tsv", separator = "\t")
    read csv("a.txt") { k: text } -> write jsonl("b.json")
    read lines("a.csv") -> write lines("b.jsonl")
    read parquet("a.csv/part") { k: text } -> write csv("b.parquet/")
    read delta("a.parquet") { k: text } -> print
    """,
)
def test_wrong_extension(codes, case, is_fault):
    assert codes(f'param named: path = "b.jsonl"\n{case}', ignore=["U003"]) == ["W014"] * is_fault


@cases(
    """
    csv("a.csv") | csv("./a.csv")
    csv("in") | csv("in/more/b.csv")
    csv("in/*.csv") | csv("in/b.csv")
    csv("in/**/*.csv") | csv("in/out") bin by k
    csv("out/a.csv") | csv("out")
    csv("{given}/a.csv") | csv("{given}/a.csv")
    csv("{usual}/a.csv") | csv("in/a.csv")
    csv("in", rejects = "in/bad.csv") | csv("b.csv")
    delta("lake") | csv("lake/b.csv")
    csv("in/a.csv") | csv("in/../in/a.csv")
    csv("{given}") | csv("{given}/b.csv")
    """,
    """
    csv("in/*.csv") | jsonl("in/b.jsonl")
    csv("in/*.csv") | csv("in/out/b.csv")
    csv("in") | csv("in2/b.csv")
    csv("in") | csv("in/_out/b.csv")
    csv(".") | csv("../b.csv")
    csv(".") | csv("{given}/b.csv")
    csv("*/*.csv") | csv("{given}/b.csv")
    delta("lake") | delta("lake")
    sqlite("a.db", table = "a") | sqlite("a.db", table = "b")
    """,
)
def test_output_over_input(codes, case, is_fault):
    read, write = case.split(" | ")
    text = f'param given: path\nparam usual: path = "in"\nread {read} {{ k: text, v: int }} -> write {write}'
    assert codes(text, ignore=["U003"]) == ["W015"] * is_fault


@cases(
    """
    warn { unique v }
    assert { unique v, x }
    assert { v > 0 }
    assert { unique v } -> map { explode i = [1, 2] }
    assert { unique v } -> map { set v = v // 2 }
    assert { unique v } -> join s on k else drop
    """,
    """
    assert { unique v }
    assert { x > 0; unique k, v } -> map { filter on }
    assert { unique v } -> join checked on k else drop
    window by k order by t, x { set v = row_number() }
    window by v order by t, x { filter row_number() == 1 }
    """,
)
def test_take_with_unique_keys(codes, case, is_fault):
    checked = "checked = s -> map { filter n > 0 } -> assert { unique k }\n"
    text = f"{SIDE}{checked}{R} -> {case} -> window by k order by v {{ take 2 }} -> print"
    assert codes(text, select=["W004"]) == ["W004"] * is_fault


@cases(
    """
    rows [{ k: "a", n: 1 }, { k: "b", n: 2 }] -> assert { unique k }
    s -> reduce by k { n = sum(n) } -> window order by n, k { take 100 }
    s -> reduce by k = if n > 0 then "up" else "down" { n = count() }
    s -> reduce { k = max(k), n = count() }
    """,
    """
    s -> reduce by k { n = sum(n) }
    s -> assert { unique k }
    s -> window order by n, k { take 100 }
    s -> reduce by k { n = sum(n) } -> window order by n, k { take 1000000 }
    s -> reduce by k { n = sum(n) } -> window order by n, k { take most }
    s -> reduce by k = if n > 0 then "up" else "down" { n = collect(n) }
    """,
)
def test_only_a_small_side_could_be_a_lookup(codes, case, is_fault):
    text = f"param most: int = 5\n{SIDE}side = {case}\n{R} -> join side on k else drop -> print"
    assert codes(text, select=["P003"]) == ["P003"] * is_fault


@cases(
    """
    # noqa: W002, W001
    # noqa: W002 W999
    # noqa: W002, single-task
    """,
    """
    # noqa
    # noqa: W002 as agreed with U team
    # noqa: null-comparison, B001
    # noqa: W002, W001, U007
    """,
)
def test_stale_noqa(codes, case, is_fault):
    text = f"{R} -> map {{ filter v == null }} -> print  {case}"
    assert codes(text) == codes(text, ignore=["W"]) == ["U007"] * is_fault
    assert codes(text, ignore=["U007"]) == []


def test_a_noqa_is_judged_only_where_all_its_findings_are_seen(codes):
    assert codes("map first { set y = v / 0 }  # noqa: W009") == []
    assert codes(f"{R} -> print  # noqa: B001", max_jobs=5) == ["U007"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("reduce { n = count(v > 1) } -> print", "reduce { n = count_if(v > 1) } -> print"),
        ('map { filter lower(k) in ["a", "B\\n"] } -> print', 'map { filter lower(k) in ["a", "b\\n"] } -> print'),
        (
            "map { set y = format_time(t, '%Y-%M %H:%m') } -> print",
            "map { set y = format_time(t, '%Y-%m %H:%M') } -> print",
        ),
        (r"map { set y = split(k, r'\s+') } -> print", r"map { set y = split_regex(k, r'\s+') } -> print"),
        ("map { filter v + 1 != null } -> print", "map { filter v + 1 is not null } -> print"),
        ("print  # noqa", "print"),
        ("print  # why  # noqa: W001", "print  # why"),
        ("map { filter true } -> print  # noqa: W002, W001", "map { filter true } -> print  # noqa: W001"),
    ],
)
def test_a_fix_removes_its_finding(findings, before, after):
    text = f"{R} -> {before}"
    (finding,) = findings(text)
    ((span, new),) = finding.diagnostic.fix
    assert text[: span.column - 1] + new + text[span.end_column - 1 :] == f"{R} -> {after}"
    assert findings(f"{R} -> {after}") == []


@pytest.mark.parametrize(
    "rest",
    [
        r"map { set y = replace(k, r'\d+', r'\x') } -> print",
        "map { filter null == v } -> print",
        'map { set y = format_time(d, "%d %M %Y") } -> print',
        "print  # noqa: W001 since May",
    ],
)
def test_no_fix_unless_it_is_sure(findings, rest):
    (finding,) = findings(f"{R} -> {rest}")
    assert finding.diagnostic.fix == ()
