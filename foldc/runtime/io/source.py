"""The source protocol: what an engine is given of one input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from foldc.model.specs import Input
from foldc.runtime.arrow.types import arrow_schema
from foldc.runtime.io.storage.files import InputFile


class DataSource(Protocol):
    """The rows of one input, as one run sees them.

    What can be pushed down is known at compile time, so its format says that: see `Format.is_scanned`.
    """

    @property
    def spec(self) -> Input: ...

    @property
    def splits(self) -> Sequence[InputFile]:
        """Those that partition pruning leaves, in order. A checkpoint reuses one whose version is unchanged."""

    @property
    def is_parquet(self) -> bool:
        """Whether its splits are Parquet files, for the engine's own reader."""

    def read(self, split: InputFile) -> Any:
        """A split in the declared columns and types, as an object with `__arrow_c_stream__`.

        The engine may open that any number of times, unless the split is Parquet. Text goes to the scanner instead.
        """


class FileSource(NamedTuple):
    spec: Input
    splits: Sequence[InputFile]
    # The number of a table's files that pruning has left out.
    skipped: int = 0

    @property
    def is_parquet(self) -> bool:
        return self.spec.format.is_columnar

    def read(self, split: InputFile) -> Any:
        import pyarrow

        from foldc.runtime.io.formats.parquet import parquet_batches

        return pyarrow.RecordBatchReader.from_batches(
            arrow_schema(self.spec.declared), parquet_batches(self.spec, split)
        )
