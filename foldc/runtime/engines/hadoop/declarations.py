"""How a Hadoop program declares its jobs, and the rows that pass between their tasks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from foldc.model.types import Type


class KeyField(NamedTuple):
    type: Type
    descending: bool = False


class Limit(NamedTuple):
    """Only the first records of each group are needed."""

    # What adds up to their count: numbers, and the names of params.
    rows: tuple[int | str, ...]
    # How many of the channel's keys make a group.
    group_keys: int = 0
    # If the records that tie with the last one are needed too, how many of the keys are equal in those.
    tie_keys: int | None = None


class Channel(NamedTuple):
    """Rows of one shape. As a record, each is a line of fields between tabs: the tag, the keys, then the values."""

    # What the tasks' code calls it.
    name: str
    tag: str
    values: tuple[Type, ...] = ()
    keys: tuple[KeyField, ...] = ()
    # For a shuffle: how many of the keys choose the reducer. The others only sort.
    partition: int = 0
    limit: Limit | None = None
    # For a store: whether it is kept apart from the others of its job, so that a loop can rename it.
    has_own_files: bool = False


class InputScan(NamedTuple):
    """A read of one of the pipeline's inputs."""

    input: str
    # Which of the declared columns, and the `source` column after them, are the channel's values.
    kept: tuple[int, ...]
    channel: Channel


class Delivery(NamedTuple):
    """The rows of one of the pipeline's outputs. The channel's keys are its `order by`."""

    output: str
    channel: Channel
    # A number, or the name of the param that gives it.
    limit: int | str | None = None


class Routine(NamedTuple):
    """A generated function, which takes a Task."""

    body: Callable[[Any], Any]
    # Phases with their positions in the pipeline, each with its lines here that can fail, counted from the `def`.
    origins: tuple[tuple[str, list[int]], ...] = ()


class LookupTable(NamedTuple):
    name: str
    # For messages.
    title: str
    source: InputScan | Channel
    keys: tuple[Type, ...]
    values: tuple[Type, ...]
    # Yields the keys and the values of each row.
    entries: Routine


class StreamingJob(NamedTuple):
    """The body of a job. The datasets that it gives are its stores and the tables that it builds, by their names."""

    title: str
    mapper: Routine
    reducer: Routine | None = None
    scans: tuple[InputScan, ...] = ()
    # What it reads of the stores of earlier jobs.
    loads: tuple[Channel, ...] = ()
    # The lookup tables that its tasks use.
    tables: tuple[str, ...] = ()
    # Those that the driver builds, and so checks: from a scan before the tasks run, or from a store after.
    builds: tuple[LookupTable, ...] = ()
    # One for each input of each shuffle. The inputs of one shuffle have the same tag.
    shuffles: tuple[Channel, ...] = ()
    stores: tuple[Channel, ...] = ()
    deliveries: tuple[Delivery, ...] = ()

    @property
    def partition_fields(self) -> int:
        """How many fields of a shuffled record choose its reducer. The tag is one, and short keys get empty fields."""
        return 1 + max((shuffle.partition for shuffle in self.shuffles), default=0)

    @property
    def key_fields(self) -> int:
        """How many fields of a shuffled record it is sorted by."""
        return self.partition_fields + max((len(each.keys) - each.partition for each in self.shuffles), default=0)

    @property
    def table_stores(self) -> list[tuple[LookupTable, Channel]]:
        return [(table, table.source) for table in self.builds if isinstance(table.source, Channel)]

    def key_indices(self, shuffle: Channel) -> list[int]:
        """The field that holds each of the shuffle's keys."""
        sorting = range(self.partition_fields, self.partition_fields + len(shuffle.keys) - shuffle.partition)
        return [*range(1, 1 + shuffle.partition), *sorting]
