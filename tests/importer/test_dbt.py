"""A dbt project's models become datasets, and its tests assertions."""

import json

import duckdb
import pytest

from foldc.model.errors import JobError
from foldc.runtime.driver.assertions import AssertionFailed
from foldc.source import CompileError
from foldc.tools.importer.dbt import import_project
from foldc.tools.importer.tables.sources import Warehouse
from tests.importer.scripts import differences, save
from tests.support import run_pipeline

FILES = {
    "seeds/kinds.csv": "code,label\n01,book\n02,film\n",
    "data/loans.csv": "id,kind,days\n1,1,7\n2,2,14\n,,7\n,9,30\n",
}


def node(kind, name, *parents, config=None, **fields):
    relation = f'"library"."{"raw" if kind == "source" else "main"}"."{name}"'
    stored = {"resource_type": kind, "name": name, "relation_name": relation, "config": config or {}}
    stored |= {"original_file_path": f"{kind}s/{name}.{'csv' if kind == 'seed' else 'sql'}"}
    return {name: stored | {"depends_on": {"nodes": list(parents)}} | fields}


def model(name, sql, *parents, materialized="view"):
    return node("model", name, *parents, config={"materialized": materialized}, compiled_code=sql)


def generic(name, column, config=None, **arguments):
    metadata = {"name": name, "kwargs": {"column_name": column, **arguments}}
    parents = ["kinds"] * ("field" in arguments) + ["stg_loans"]
    return node("test", f"{name}_{column}", *parents, config=config, test_metadata=metadata, attached_node="stg_loans")


NODES = {
    **model(
        "by_kind",
        'with final as (select label, sum(days) as days from "library"."main"."stg_loans"\n'
        'join "library"."main"."kinds" on kind = code group by 1) select * from final',
        "stg_loans",
        "kinds",
        materialized="table",
    ),
    **model("stg_loans", 'select id as loan, kind, days from "library"."raw"."loans"', "loans"),
    **node("seed", "kinds", config={"column_types": {"code": "integer"}}),
}


def project(folder, nodes):
    manifest = {"metadata": {"adapter_type": "duckdb"}, "sources": node("source", "loans"), "nodes": NODES | nodes}
    save(folder, FILES | {"target/manifest.json": json.dumps(manifest)})
    result = import_project(folder, Warehouse(folder / "data", {}), None, folder / "p.fold")
    save(folder, {"p.fold": result.text})
    return result


def test_models_that_are_tables_are_written(tmp_path):
    result = project(tmp_path, {})
    assert differences(result) == []
    assert "\nby_kind = " in result.text
    assert "final" not in result.text
    run_pipeline(tmp_path / "p.fold")
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["by_kind.parquet"]
    assert sorted(duckdb.sql(f"FROM '{tmp_path}/out/by_kind.parquet'").fetchall()) == [("book", 7), ("film", 14)]


@pytest.mark.parametrize(
    ("test", "failed"),
    [
        (("unique", "loan"), 0),
        (("unique", "days"), 1),
        (("unique", "days", {"where": "loan is not null"}), 0),
        (("unique", "days % 7"), 1),
        (("not_null", "LOAN"), 2),
        (("accepted_values", "kind", None, {"values": [1, 2]}), 1),
        (("accepted_values", "kind", None, {"values": [1, 2, 9], "quote": False}), 0),
        (("relationships", "kind", None, {"field": "code"}), 1),
    ],
)
def test_a_test_counts_what_dbt_would(tmp_path, test, failed):
    name, column, config, arguments = (*test, None, None)[:4]
    project(tmp_path, generic(name, column, (config or {}) | {"severity": "warn"}, **arguments or {}))
    assert [(check.kind, check.failed) for check in run_pipeline(tmp_path / "p.fold").checks] == [("warn", failed)]


def test_a_test_that_fails_stops_the_run(tmp_path):
    project(tmp_path, generic("not_null", "loan") | generic("unique", "loan"))
    with pytest.raises(AssertionFailed, match="loan is not null: 2 rows"):
        run_pipeline(tmp_path / "p.fold")


def test_what_is_left_out_is_said(tmp_path):
    nodes = generic("positive", "days") | generic("unique", "days", {"error_if": ">10"}) | generic("not_null", "none")
    notes = project(tmp_path, nodes | node("snapshot", "history")).script.notes
    assert [note.partition(" is left out")[0] for note in notes] == [
        "the snapshot history",
        "the test not_null_none",
        "the test unique_days",
        "the test positive_days",
    ]


def test_a_refusal_names_the_model(tmp_path):
    with pytest.raises(CompileError, match=r"models/more.sql:2:.*reads its own table.*--full-refresh"):
        project(tmp_path, model("more", 'select *\nfrom "library"."main"."more"', materialized="incremental"))
    with pytest.raises(JobError, match="no compiled SQL for the model more; run `dbt compile"):
        project(tmp_path, model("more", None))
