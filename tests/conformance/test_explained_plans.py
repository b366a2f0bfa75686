"""The jobs and materializations that `explain` shows are those that run, for every sample and benchmark."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import foldc
from benchmarks import data as workload_data
from benchmarks.analytics import data as analytics_data
from foldc.runtime.driver.jobs import Loop
from foldc.runtime.driver.run import Driver
from foldc.runtime.engines.duckdb.run import DuckRun
from foldc.runtime.engines.hadoop import engine as hadoop
from foldc.runtime.engines.spark.materialization import Materializer
from foldc.targets import TARGETS
from tests.spark.running import INTERPRETED, configured, lighten
from tests.support import ROOT, run_pipeline

PIPELINES = {
    **{f"sample {file.parent.name}": file for file in ROOT.glob("samples/*/pipeline.fold")},
    **{f"workload {file.parent.name}": file for file in ROOT.glob("benchmarks/workloads/*/pipeline.fold")},
    **{f"workload {file.stem}": file.with_suffix(".fold") for file in ROOT.glob("benchmarks/analytics/*/*.sql")},
    **{f"TPC-H {file.stem}": file for file in ROOT.glob("benchmarks/tpch/queries/*.fold")},
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    workload_data.generate(folder, 0.0002)
    analytics_data.generate(folder, 200)
    generator = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([generator, "parquet", "--scale-factor=0.001", f"--output-dir={folder}"], check=True)
    return folder


@pytest.fixture
def materialized(monkeypatch):
    """For each job that runs, the datasets and lookup tables that its engine keeps. In a loop, in round 1."""
    jobs, kept = [], set()

    def watch(owner, method, record):
        original = getattr(owner, method)

        def watched(*arguments, **options):
            result = original(*arguments, **options)
            record(result, *arguments)
            return result

        monkeypatch.setattr(owner, method, watched)

    def statement(_, run, sql):
        kept.update(re.findall(r"\ACREATE (?:OR REPLACE )?TEMP TABLE (.*) AS\n", sql))

    def one_more(*_):
        kept.add(len(kept))

    def files(_, engine, job):
        kept.update(set(engine._stored).difference(*jobs))

    def after_job(_, driver, engine, job, round=1):
        if round == 1 and not isinstance(job.body, Loop):
            jobs.append(set(kept))
        kept.clear()

    watch(Driver, "_run_job", after_job)
    watch(Driver, "_run_in_round", after_job)
    watch(DuckRun, "execute", statement)
    watch(Materializer, "materialize", one_more)
    watch(hadoop, "build_table", one_more)
    watch(hadoop.HadoopEngine, "run_job", files)
    return jobs


@pytest.fixture(params=TARGETS)
def target(request):
    if request.param != "spark":
        yield request.param
        return
    spark = request.getfixturevalue("spark")
    lighten(spark)
    with configured(spark, INTERPRETED):
        yield request.param


def is_held(operator):
    return operator.kind == "Materialize" or (operator.kind == "Broadcast" and not operator.detail)


@pytest.mark.parametrize("name", sorted(PIPELINES))
def test_explain_shows_what_runs(name, target, data, materialized, tmp_path):
    file = PIPELINES[name]
    settings = {"out": tmp_path} if name.startswith("sample") else {"out": tmp_path, "data": data}
    explained = foldc.load(file).explain(target=target).after
    report = run_pipeline(file, settings, target=target, split_size=None)

    assert len(report.jobs) == len(materialized) == len(explained.jobs)
    for job, ran, kept in zip(explained.jobs, report.jobs, materialized, strict=True):
        assert set(re.split(r" [+/] ", ran.title)) == set(job.phases or ["copy"])
        shown = [operator for operator in job.operators if is_held(operator)]
        assert sum(not operator.conditional for operator in shown) <= len(kept) <= len(shown)
