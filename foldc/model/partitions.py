"""How a job that runs with a checkpoint takes its inputs: in partitions, each a file or several that stay together."""

from collections.abc import Callable
from typing import NamedTuple

from foldc.model.specs import PARTITION_ID_COLUMN, Input
from foldc.model.types import INT

# The column of a dataset that holds the id of each row's input partition.
PARTITION_ID = "partition_id"


class Partitioning(NamedTuple):
    """The job runs on all changed input partitions at once. Each dataset that it gives has a PARTITION_ID."""

    inputs: tuple[str, ...]
    # The columns whose values, which the paths of files decide, make a partition. Without any, any files may share one.
    columns: tuple[str, ...] = ()
    # Datasets that an earlier job gave by the same partitions, and that this one takes in place of the files.
    follows: tuple[str, ...] = ()
    # For each of the job's outputs, the bin that holds each of the columns.
    bins: tuple[tuple[str, ...], ...] = ()
    # Whether its results are worth keeping only if they are much smaller than what it reads.
    must_shrink: bool = False
    # The params that have no bearing on a file that passes its input's file filter.
    pruning_parameters: tuple[str, ...] = ()


def with_partition_column(spec: Input, partition_id_of: Callable[[str], int] | None = None) -> Input:
    columns, from_folder = (*spec.columns, (PARTITION_ID_COLUMN, INT)), (*spec.from_folder, PARTITION_ID_COLUMN)
    return spec._replace(columns=columns, from_folder=from_folder, partition_id_of=partition_id_of)
