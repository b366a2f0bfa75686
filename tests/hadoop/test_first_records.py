"""A mapper sends only the records that can be among the first of their group."""

from foldc.runtime.engines.hadoop import writers
from foldc.runtime.engines.hadoop.writers import FirstRecords


def sent(lines, *limit):
    emitted = []
    first = FirstRecords(emitted.extend, *limit)
    for start in range(0, len(lines), 500):
        first.add(lines[start : start + 500])
    first.flush()
    return sorted(emitted)


def test_it_sends_the_first_of_each_group_and_those_that_tie():
    lines = [f"1\t{number % 2}\t{number // 6:05}\t{number}" for number in reversed(range(30_000))]
    assert sent(lines, 1, 2) == ["1\t0\t00000\t0", "1\t1\t00000\t1"]
    assert sent(lines, 2, 2, 3) == sorted(lines[-6:])


def test_it_loses_nothing_when_it_gives_up(monkeypatch):
    monkeypatch.setattr(writers, "MAPPER_GROUPS", 100)
    lines = [f"1\t{number}\t" for number in range(30_000)]
    assert sent(lines, 1, 2) == sorted(lines)
