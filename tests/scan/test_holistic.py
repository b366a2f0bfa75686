"""Distinct counts and quantiles are the same whether the scan finishes them, gives up on the way, or never starts."""

import csv
import math
from collections import defaultdict
from random import Random

import pytest

import foldc
from foldc.functions.aggregates import median_value, quantile_value
from foldc.model.types import FLOAT
from foldc.runtime.io.scan import text_input

PIPELINE = """
param at: path
read csv("{at}/in.csv") { time: timestamp, user: text, n: int, x: float }
  -> reduce by hour = hour(time) {
    rows = count(), users = count_distinct(user), middle = median(n), low = quantile(n, 0.1), high = quantile(x, 0.9)
  }
  -> write csv("{at}/out.csv")
"""


@pytest.mark.parametrize(
    ("room", "is_doubted"),
    [(2**26, False), (2**18, False), (0, False), (2**26, True)],
    ids=["finished", "out of room", "not started", "a row for the exact reader"],
)
def test_results_are_those_of_all_the_values(tmp_path, monkeypatch, room, is_doubted):
    monkeypatch.setattr(text_input.TextInput, "_room_to_hold", lambda *_: room)
    rng, groups, lines = Random(1), defaultdict(list), ["time,user,n,x"]
    for index in range(120_000):
        hour, user = int(rng.random() ** 3 * 24), f"visitor number {rng.randrange(9000)}"
        n, x = rng.choice([None, 7, rng.randrange(-500, 500)]), rng.choice([-0.0, -math.inf, rng.uniform(-9, 1)])
        groups[hour].append((user, n, x))
        lines.append(f"2026-01-{1 + index % 3:02} {hour:02}:10:00,{user},{'' if n is None else n},{x}")
    if is_doubted:
        groups[0].append(("odd", 7, 1.0))
        lines.append(f"2026-01-01 00:00:00,odd,{7:040},1.{0:0900}")
    (tmp_path / "in.csv").write_text("\n".join(lines))
    (tmp_path / "p.fold").write_text(PIPELINE)
    foldc.load(tmp_path / "p.fold").run({"at": str(tmp_path)})
    _, *written = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert len(written) == len(groups)
    for hour, *results in written:
        users, ints, floats = (
            [each for each in column if each is not None] for column in zip(*groups[int(hour)], strict=True)
        )
        quantiles = median_value(ints, FLOAT), quantile_value(ints, FLOAT, 0.1), quantile_value(floats, FLOAT, 0.9)
        assert list(map(float, results)) == pytest.approx([len(users), len(set(users)), *quantiles], rel=1e-14)


def test_the_scan_hands_on_distinct_values_that_hardly_repeat(tmp_path):
    (tmp_path / "in.csv").write_text("id\n" + "".join(f"{number % 150_000}\n" for number in range(200_000)))
    (tmp_path / "p.fold").write_text(
        'read csv("in.csv") { id: int } -> reduce { ids = count_distinct(id), rows = count() } -> write csv("n.csv")'
    )
    assert foldc.load(tmp_path / "p.fold").collect()["n"].to_pylist() == [{"ids": 150_000, "rows": 200_000}]
