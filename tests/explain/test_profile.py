import json
import re

import duckdb
import pytest

import foldc
from foldc.api.profiling import analysis as profiling
from foldc.runtime.engines.duckdb.profiling import Profile
from foldc.runtime.udf import pool
from foldc.targets.duckdb.markers import Markers
from foldc.tools.cli.main import main
from tests.explain.pipelines import SAMPLES

FUNCTIONS = """
import time
import numpy as np
from numpy.typing import NDArray

def slow(n: int) -> int:
    time.sleep(0.004)
    return n

def opaque(n: int) -> int:
    return len(repr([n]))

def other(n: int) -> int:
    return len(repr((n, n)))

def plain(n: int) -> int:
    return n + 1

def arrays(n: NDArray[np.int64]) -> NDArray[np.int64]:
    return n * 2

async def waits(n: int) -> int:
    return n
"""
READ = 't = read csv("t.csv") { k: int, n: int }\n'


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "f.py").write_text(FUNCTIONS)
    (tmp_path / "t.csv").write_text("k,n\n" + "".join(f"{n % 2},{n}\n" for n in range(400)))

    def save(text):
        (tmp_path / "p.fold").write_text(text)
        return tmp_path / "p.fold"

    return save


def test_the_first_screen_names_the_slow_function_and_the_wasteful_join(saved, capsys, monkeypatch):
    fillers = "".join(f"  -> map step{number} {{ set n = n + {number} }}\n" for number in range(26))
    file = saved(
        f'import slow from "f.py"\n{READ}u = t -> map {{ rename m = n }}\n'
        f"t -> map scored {{ filter n < 100; set n = slow(n) }}\n{fillers}"
        "  -> join u on k else drop\n  -> reduce by k { most = max(n * m) }\n  -> print"
    )
    monkeypatch.setenv("COLUMNS", "80")
    assert main(["explain", str(file), "--analyze"]) == 0
    screen = "\n".join(capsys.readouterr().out.splitlines()[:24])
    assert re.search(r"line 4: scored: set n = slow\(n\)\n +Python's slow: 100 calls", screen)
    assert re.search(r"wasteful +line 31: join@31.*\n +makes 20,000 rows from 500", screen)


def test_a_join_whose_rows_are_mostly_dropped_is_wasteful():
    text = f"{READ}u = t -> map {{ rename m = k }}\n"
    text += "t -> join u on n else drop -> map { filter (k + m) % 100 == 0 } -> print"
    rows = {"k": range(20_000), "n": range(20_000)}
    (join,) = foldc.loads(text).explain(analyze=True, inputs={"t": rows}).analysis.wasteful_joins
    assert (join.line, join.rows_made, join.rows_used) == (3, 20_000, 400)
    kept = foldc.loads(text.replace("% 100", "% 2")).explain(analyze=True, inputs={"t": rows})
    assert kept.analysis.wasteful_joins == ()


@pytest.mark.parametrize(
    ("imports", "steps", "expected"),
    [
        (
            "opaque, other",
            "set a = opaque(n); filter a > 4; set b = other(n)",
            {"opaque": (400, 400), "other": (300, 300)},
        ),
        ("pure opaque", "set a = opaque(k)", {"opaque": (400, 2)}),
        ("pure plain", "set a = plain(n)", {"plain": (0, 0)}),
        ("arrays", "set a = arrays(n)", {"arrays": (400, 1)}),
        ("waits", "set a = waits(n)", {"waits": (400, 400)}),
        ("opaque", "set a = [opaque(x) for x in [k, n]]", {"opaque": (800, 800)}),
    ],
    ids=["fused", "memoized", "inlined", "vectorized", "waiting", "for items"],
)
def test_calls_are_counted(saved, imports, steps, expected):
    file = saved(f'import {imports} from "f.py"\n{READ}t -> map {{ {steps} }} -> print')
    functions = foldc.load(file).explain(analyze=True).analysis.functions
    assert {each.name: (each.rows, each.calls) for each in functions} == expected
    assert all((each.seconds > 0) == (each.calls > 0) for each in functions)


def test_calls_in_workers_are_counted(saved, monkeypatch):
    def start_and_wait(self, start=pool.CallPool.start):
        start(self)
        self._idle.put(self._idle.get())

    sent, exchange = [], pool.CallPool.exchange
    monkeypatch.setattr(pool.CallPool, "start", start_and_wait)
    monkeypatch.setattr(pool.CallPool, "exchange", lambda *arguments: sent.append(1) or exchange(*arguments))
    monkeypatch.setattr(pool.Spreader, "_is_spread", lambda self, count: self._rows > 0)
    file = saved(f'import opaque from "f.py"\n{READ}t -> map {{ set a = opaque(n) }} -> print')
    (function,) = foldc.load(file).explain(analyze=True).analysis.functions
    assert sent and function.calls == 400


def test_inputs_with_the_same_columns_are_told_apart(saved, tmp_path):
    for name, rows in (("a", 10), ("b", 30)):
        duckdb.execute(f"COPY (SELECT range AS n FROM range({rows})) TO '{tmp_path / name}.parquet'")
    file = saved(
        'a = read parquet("a.parquet") { n: int } -> map { filter n > 5 }\n'
        'b = read parquet("b.parquet") { n: int } -> map { filter n > 7 }\n'
        "a -> union b -> print"
    )
    phases = foldc.load(file).explain(analyze=True).analysis.phases
    assert [(each.line, each.rows_in, each.rows_out) for each in phases if each.steps] == [(1, 10, 4), (2, 30, 22)]


def test_a_reduce_that_the_engine_splits_has_the_rows_of_its_groups(saved, tmp_path):
    duckdb.execute(f"COPY (SELECT range % 7 AS k, range AS n FROM range(500000)) TO '{tmp_path}/t.parquet'")
    file = saved(
        'read parquet("t.parquet") { k: int, n: int }\n'
        "-> reduce by k { all = count_distinct(n), odd = count_distinct(n) where n % 2 == 1 }\n"
        "-> map { filter all + odd > 107142 } -> print"
    )
    _, reduce, kept, printed = foldc.load(file).explain(analyze=True).analysis.phases
    assert (reduce.rows_out, kept.steps[0].rows_in, kept.rows_out) == (7, 7, printed.rows_out)


def test_reduces_on_two_branches_keep_their_own_rows(saved, tmp_path):
    for name, keys in (("a", 7), ("b", 3)):
        duckdb.execute(f"COPY (SELECT range % {keys} AS k, range AS n FROM range(90)) TO '{tmp_path / name}.parquet'")
    duckdb.execute(f"COPY (SELECT range AS k, 'k' || range AS label FROM range(9)) TO '{tmp_path}/labels.parquet'")
    chain = "{ k: int, n: int } -> join labels on k else drop -> reduce by label { n = max(n + k) }"
    file = saved(
        'labels = read parquet("labels.parquet") { k: int, label: text }\n'
        f'b = read parquet("b.parquet") {chain}\n'
        f'read parquet("a.parquet") {chain} -> union b -> reduce by label {{ n = sum(n) }} -> print'
    )
    phases = foldc.load(file).explain(analyze=True).analysis.phases
    assert sorted(each.rows_out for each in phases if each.kind == "reduce") == [3, 7, 7]


@pytest.mark.parametrize(("keys", "filtered"), [(range(100), 50), (range(10), None)], ids=["none skipped", "skipped"])
def test_a_filter_has_no_count_if_a_later_join_made_the_scan_skip_rows(saved, tmp_path, keys, filtered):
    duckdb.execute(f"COPY (SELECT range AS k, 99 - range AS n FROM range(100)) TO '{tmp_path}/t.parquet'")
    file = saved(
        'u = read csv("u.csv") { k: int }\n'
        'read parquet("t.parquet") { k: int, n: int } -> map { filter (k < n) == (k < 100) }\n'
        "-> map { lookup u on k else drop } -> print"
    )
    phases = foldc.load(file).explain(analyze=True, inputs={"u": {"k": keys}}).analysis.phases
    (steps,) = (each.steps for each in phases if each.steps)
    assert [step.rows_out for step in steps] == [filtered, min(50, len(keys))]


def test_functions_are_in_the_json(saved, capsys):
    file = saved(f'import slow from "f.py"\n{READ}t -> map {{ filter n < 20; set a = slow(n) }} -> print')
    assert main(["explain", str(file), "--analyze", "--format=json"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["version"] == 2 and document["analysis"]["functions"][0]["calls"] == 20


@pytest.mark.parametrize("sample", SAMPLES[::3], ids=lambda path: path.parent.name)
def test_markers_leave_the_engines_plan_as_it_is(sample, monkeypatch):
    def operators():
        found = []
        monkeypatch.setattr(profiling, "Profile", lambda make=Profile: found.append(make()) or found[-1])
        foldc.load(sample, threads=1).explain(analyze=True)
        return [(each.type, each.rows) for each in found[0].operators() if each.type != "PROJECTION"]

    marked = operators()
    monkeypatch.setattr(Markers, "mark", lambda *arguments: None)
    assert marked and operators() == marked
