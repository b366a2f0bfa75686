"""`foldc run --sample`."""

import pytest

from foldc.tools.cli.main import main

PIPELINE = """
param out: path
names = read csv("names.csv") { id: int, name: text }
orders = read csv("orders.csv", rejects = "bad.csv") { id: int, next: int }
named = orders -> map { lookup names on id else fail } -> assert { exists orders on next = id }
named -> write csv("{out}/named") bin by name
named -> reduce { n = count() } -> write parquet("{out}/n.parquet")
"""


@pytest.fixture
def run(tmp_path, capfd):
    (tmp_path / "names.csv").write_text("id,name\n" + "".join(f"{id},n{id}\n" for id in range(9, 0, -1)))
    (tmp_path / "orders.csv").write_text("id,next\nx,y\n" + "".join(f"{id},{id + 1}\n" for id in range(1, 99)))

    def run(*options, text=PIPELINE):
        (tmp_path / "p.fold").write_text(text)
        status = main(["run", str(tmp_path / "p.fold"), *options])
        assert sorted(file.name for file in tmp_path.iterdir()) == ["names.csv", "orders.csv", "p.fold"]
        return status, *capfd.readouterr()

    return run


@pytest.mark.parametrize("target", ["duckdb", "hadoop"])
def test_it_shows_each_output_and_assertions_only_warn(run, target):
    status, out, err = run("--sample=3", "--limit=2", f"--target={target}")
    assert (status, out) == (0, "==> {out}/named <==\nid,next,name\n1,2,n1\n2,3,n2\n\n==> {out}/n.parquet <==\nn\n3\n")
    assert err.startswith("sampled the first 3 rows of orders\nread all of names,")
    assert "warning: 1 check of `assert@5` failed" in err


def test_show(run):
    assert run("--show=named", "--sample=1", "--quiet") == (0, "id,next,name\n1,2,n1\n", "")


def test_a_miss_in_a_whole_table_is_still_a_failure(run):
    status, _, err = run("--sample=10", "--show=named")
    assert status == 1 and "has no row for id = 10" in err


def test_a_miss_in_a_table_made_from_the_sample_is_none(run):
    text = """orders = read csv("orders.csv", rejects = "bad.csv") { id: int, next: int }
    later = orders -> map { rename after = next }
    orders -> map { lookup later on next = id else fail } -> print"""
    assert run("--sample=2", text=text)[:2] == (0, "==> print <==\nid,next,after\n1,2,3\n")


@pytest.mark.parametrize("flag", ["--report", "--checkpoint"])
def test_it_keeps_nothing(run, tmp_path, flag):
    assert run("--sample=1", flag, str(tmp_path / "kept")) == (
        2,
        "",
        f"error: --sample writes nothing, so it takes no {flag}\n",
    )
