"""The `delta` format: a Delta Lake table, local or on a store."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from foldc.model.formats import Templated, option
from foldc.model.types import INT
from foldc.runtime.io.tables.protocol import TableFormat


class Delta(TableFormat):
    name = "delta"
    libraries: ClassVar[Mapping[str, str]] = {"deltalake": "deltalake>=1.7"}

    version: int | None = option(None, Templated(INT))
