"""The formats that a pipeline can name. A program imports only those that it uses, and not this table."""

from foldc.runtime.io.formats.csv import Csv
from foldc.runtime.io.formats.files import Files
from foldc.runtime.io.formats.json import Json, JsonLines
from foldc.runtime.io.formats.lines import Lines
from foldc.runtime.io.formats.parquet import Parquet

READ_FORMATS = {format.name: format for format in (Csv, JsonLines, Json, Parquet, Lines, Files)}
WRITE_FORMATS = {name: format for name, format in READ_FORMATS.items() if format.written_as}
