"""`python -m benchmarks.spark DATA [WORKLOAD...]`: foldc's Spark programs against hand-written PySpark.

All run in one local session with the same settings, after a run on a little data has warmed up the JVM.
They must write the same rows.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pyspark.sql import SparkSession

from benchmarks.data import generate
from benchmarks.spark import by_hand
from benchmarks.timing import WORKLOADS, compiled, print_heading, print_row, rows_digest
from foldc.runtime.engines.spark.session import RESULT_SETTINGS, start_spark

DIRECT, FOLDED, UNFOLDED = "direct", "foldc", "foldc --no-fold"
WARM_UP_SCALE = 0.02

# Takes the folder of the data, and the one to write in.
Variant = Callable[[Path, Path], object]


class Cost(NamedTuple):
    seconds: float
    # In the JVM's tasks, so without Python functions.
    task_cpu_seconds: float
    shuffle_bytes: int


def stages_after(spark: SparkSession, last: int) -> list:
    """Spark's own records of its stages, the latest first."""
    context = spark.sparkContext
    context._jsc.sc().listenerBus().waitUntilEmpty()
    no_quantiles = context._gateway.new_array(context._jvm.double, 0)
    stages = context._jsc.sc().statusStore().stageList(None, False, False, no_quantiles, None).iterator()
    found = []
    while stages.hasNext() and (stage := stages.next()).stageId() > last:
        found.append(stage)
    return found


class Meter:
    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark
        self._last_stage = -1

    def cost(self, run: Callable[[], object]) -> Cost:
        self._spark.sparkContext._jvm.System.gc()
        started = time.perf_counter()
        run()
        seconds = time.perf_counter() - started
        stages = stages_after(self._spark, self._last_stage)
        self._last_stage = stages[0].stageId()
        cpu = sum(stage.executorCpuTime() for stage in stages) / 1e9
        return Cost(seconds, cpu, sum(stage.shuffleWriteBytes() for stage in stages))


def emitted(spark: SparkSession, workload: str, program: Path, *options: str) -> Variant:
    """The very file that `foldc compile` writes, run in the benchmark's session."""
    pipeline = WORKLOADS / workload / "pipeline.fold"
    compiled(pipeline, program, "--target=spark", *options)
    names = {"__name__": program.stem, "__file__": str(program)}
    exec(compile(program.read_bytes(), program, "exec"), names)

    runtime = sys.modules[names["main"].__module__]

    def run(data: Path, out: Path) -> object:
        settings = runtime.RunOptions(str(pipeline.parent), {"data": str(data), "out": str(out)})
        return runtime.execute(names["declared_workflow"](), settings)

    return run


def race(meter: Meter, variants: dict[str, Variant], data: Path, out: Path, runs: int) -> dict[str, Cost]:
    costs: dict[str, list[Cost]] = {name: [] for name in variants}
    digests = set()
    for _ in range(runs):
        for name, variant in variants.items():
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()
            costs[name].append(meter.cost(partial(variant, data, out)))
            digests.add(rows_digest(out))
            if len(digests) > 1:
                raise SystemExit(f"{name} wrote other rows than {DIRECT}")
    return {name: min(found) for name, found in costs.items()}


def main() -> None:
    workloads = sorted(path.name for path in WORKLOADS.iterdir() if hasattr(by_hand, path.name))
    parser = argparse.ArgumentParser(prog="python -m benchmarks.spark", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder that benchmarks.data has filled")
    parser.add_argument(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join(workloads)} (default: all)"
    )
    parser.add_argument("--runs", type=int, default=2, metavar="N", help="show the best of N runs (default: 2)")
    parser.add_argument("--no-fold", action="store_true", help="also run each pipeline as it is written")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(workloads):
        parser.error(f"no workload is called {min(unknown)}")
    spark = start_spark("foldc benchmark", None)
    for key, value in RESULT_SETTINGS.items():
        spark.conf.set(key, value)
    meter, data = Meter(spark), arguments.data.resolve()
    print_heading("workload", "program", "seconds", "speed against direct", "task CPU seconds", "shuffled MB")
    with tempfile.TemporaryDirectory(prefix="foldc-benchmark-") as name:
        folder = Path(name)
        generate(small := folder / "small", WARM_UP_SCALE)
        for workload in arguments.workloads or workloads:
            variants = {
                DIRECT: partial(getattr(by_hand, workload), spark),
                FOLDED: emitted(spark, workload, folder / f"{workload}_job.py"),
            }
            if arguments.no_fold:
                variants[UNFOLDED] = emitted(spark, workload, folder / f"{workload}_unfolded_job.py", "--no-fold")
            for variant in variants.values():
                meter.cost(partial(variant, small, Path(tempfile.mkdtemp(dir=folder))))
            costs = race(meter, variants, data, folder / "out", arguments.runs)
            for program, (seconds, cpu, shuffled) in costs.items():
                speed = f"{costs[DIRECT].seconds / seconds:.2f}x"
                print_row(workload, program, f"{seconds:.1f}", speed, f"{cpu:.1f}", f"{shuffled / 1e6:.2f}")
    spark.stop()


if __name__ == "__main__":
    main()
