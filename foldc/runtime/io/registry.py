"""The formats that a pipeline can name. A program imports only those that it uses, and not this module."""

from foldc.model.formats import Format
from foldc.runtime.io.formats.csv import Csv
from foldc.runtime.io.formats.files import Files
from foldc.runtime.io.formats.json import Json, JsonLines
from foldc.runtime.io.formats.lines import Lines
from foldc.runtime.io.formats.parquet import Parquet
from foldc.runtime.io.tables.delta import Delta
from foldc.runtime.io.tables.iceberg import Iceberg
from foldc.runtime.io.tables.postgres import Postgres
from foldc.runtime.io.tables.sqlite import Sqlite
from foldc.runtime.io.tables.xlsx import Xlsx

_OF_FILES = (Csv, JsonLines, Json, Parquet, Lines, Files)
_OF_TABLES = (Delta, Iceberg, Postgres, Sqlite, Xlsx)
READ_FORMATS: dict[str, type[Format]] = {format.name: format for format in (*_OF_FILES, *_OF_TABLES)}
WRITE_FORMATS = {name: format for name, format in READ_FORMATS.items() if format.written_as}
