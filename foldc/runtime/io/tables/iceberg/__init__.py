"""The `iceberg` format: an Iceberg table, in a catalog or by the path of a metadata file."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import ClassVar

from foldc.model.formats import Templated, Validator, option
from foldc.model.types import INT, TEXT
from foldc.runtime.io.tables.protocol import TableFormat


class Iceberg(TableFormat):
    name = "iceberg"
    libraries: ClassVar[Mapping[str, str]] = {"pyiceberg": "pyiceberg[pyarrow,sql-sqlite]>=0.12"}
    write_options: ClassVar[Mapping[str, Validator]] = {"catalog": Templated(TEXT)}

    catalog: str | None = option(None, Templated(TEXT))
    snapshot: int | None = option(None, Templated(INT))

    @classmethod
    def is_path(cls, location: str) -> bool:
        return "/" in location or location.endswith((".json", ".json.gz"))

    def identity(self, location: str) -> Hashable:
        return self.catalog, location
