"""Keeps rows that later statements need, cut off from the plan that computed them.

On a cluster they go to files, which outlive a lost worker, so that no impure function has to be called again.
"""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from foldc.runtime.engines.spark.parts import observed, write_parts
from foldc.runtime.engines.spark.session import Cluster, spark_setting
from foldc.runtime.engines.spark.sql_text import VOLATILE
from foldc.runtime.engines.spark.storage import Storage, is_uri, spark_path
from foldc.runtime.program.staging import Staging
from foldc.runtime.storage.staged import Staged
from foldc.runtime.storage.workspace import remove_path

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class Kept(NamedTuple):
    rows: DataFrame
    # Empty if the workers hold the rows.
    folder: str = ""
    total: int = 0
    size: int = 0


class Keeper:
    def __init__(self, cluster: Cluster, staging: Staging) -> None:
        self._cluster = cluster
        self._staging = staging
        self._storage = Storage(cluster)
        self._held: list[Kept] = []

    @cached_property
    def _shared_folder(self) -> str | None:
        """One that the driver and all workers can reach, if any is known."""
        if self._cluster.is_local:
            return self._staging.scratch
        if named := self._cluster.spark.sparkContext.getConf().get("spark.checkpoint.dir"):
            return self._storage.qualified(named)
        staged = [*self._staging.outputs.values(), *self._staging.rejects.values()]
        return next((each.work for each in staged if isinstance(each, Staged)), None)

    def keep(self, rows: DataFrame, in_files: bool = False, counted: bool = False) -> Kept:
        if (in_files or not self._cluster.is_local) and self._shared_folder:
            return self._in_files(rows, f"{self._shared_folder}/foldc-{os.urandom(8).hex()}")
        from pyspark.sql import Observation
        from pyspark.sql.functions import expr

        observation = Observation()
        # Spark would keep what it has inferred about the rows, and trip over that in a query that names them twice.
        with spark_setting(self._cluster.spark, "spark.sql.constraintPropagation.enabled", "false"):
            stored = (rows.observe(observation, expr("count(*)")) if counted else rows).localCheckpoint()
        self._held.append(Kept(stored, total=sum(observed(observation)) if counted else 0))
        return self._held[-1]

    def rows_of(self, rows: DataFrame) -> DataFrame:
        return self.keep(rows).rows

    def _in_files(self, rows: DataFrame, folder: str) -> Kept:
        # Held at once, so that what a failure leaves is removed too.
        self._held.append(Kept(rows, folder))
        parts = write_parts(
            self._storage, rows, folder, lambda placed: placed.drop("foldc place").write.format("parquet")
        )
        size = sum(entry.size for entry in self._storage.listing(spark_path(folder)) if entry.name in parts.filled)
        stored = self._cluster.spark.read.option("__globPaths__", False).schema(rows.schema).parquet(spark_path(folder))
        # Parquet would answer conditions by its own rules for NaN and -0.0.
        self._held[-1] = Kept(stored.where(VOLATILE), folder, parts.rows, size)
        return self._held[-1]

    def release(self, kept: Kept) -> None:
        self._held = [each for each in self._held if each is not kept]
        if not kept.folder:
            stored: Any = kept.rows
            stored._jdf.queryExecution().logical().rdd().unpersist(False)
        elif is_uri(kept.folder):
            self._storage.remove(kept.folder)
        elif os.path.exists(kept.folder):
            remove_path(kept.folder)

    def close(self) -> None:
        for kept in list(self._held):
            self.release(kept)
