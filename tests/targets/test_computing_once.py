import re

import duckdb

from tests.support import foldc

PIPELINE = """
read csv("in.csv") { mail: text } -> map { set host = replace(mail, "a@", ""); filter host != "c" } -> print
"""


def test_duckdb_computes_a_filtered_text_once(tmp_path):
    (tmp_path / "p.fold").write_text(PIPELINE)
    foldc("compile", tmp_path / "p.fold", "-o", tmp_path / "job.py")
    job = (tmp_path / "job.py").read_text("utf-8")
    view, query = re.search(r"run\.scan\('(\w+)'.*?run\.write\('\w+', r?\"\"\"(.*?)\"\"\"", job, re.DOTALL).groups()
    with duckdb.connect() as db:
        db.execute(f"CREATE TABLE {view} AS FROM (VALUES ('a@b'), ('c')) t(mail)")
        assert db.execute(query).fetchall() == [("a@b", "b")]
        ((_, plan),) = db.execute(f"EXPLAIN (FORMAT json) {query}").fetchall()
    # A plan shows an output column by its name, and only a copy in a filter by its expression.
    assert "replace" not in plan
