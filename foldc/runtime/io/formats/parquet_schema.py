"""Which Parquet columns fit which declared types, whatever library read the schema."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.model.types import FLOAT, INT, MAX_PRECISION, NULL, Type, decimal_type, list_type, record_type
from foldc.runtime.io.formats.absent import optional_columns
from foldc.runtime.io.formats.text import header_key

Form = Literal["", "bytes", "uuid", "json", "map", "time", "s", "ms", "us", "ns"]
# The least and greatest count of each unit since 1970 in the years 1 to 9999. Days have no form.
TIME_BOUNDS = {
    form: (-719_162 * per_day, 2_932_897 * per_day - 1)
    for form, per_day in {"": 1, "s": 86_400, "ms": 86_400_000, "us": 86_400_000_000}.items()
}

# By kind, the first day since 1970 from which Spark's old calendar agrees with ISO's: 1582-10-15, and 1900-01-01.
# Until then it is Julian, and its zones have other offsets.
CALENDARS_AGREE_FROM = {"date": -141_427, "timestamp": -25_567}


class Stored(NamedTuple):
    """A column of a Parquet file, or a part of one."""

    name: str
    # The narrowest type that holds every value, if there is one.
    type: Type | None
    # What text or a list is stored as, or the unit of a timestamp.
    form: Form = ""
    # For an integer, the decimal digits of the largest.
    digits: int = 0
    # A list's item, or a record's fields.
    parts: tuple[Stored, ...] = ()
    # The type as the library calls it, for messages.
    label: str = ""
    # Its field id. Files know the column of a table by that, or else by one of `file_names`.
    id: int | None = None
    file_names: tuple[str, ...] = ()
    # Whether it holds dates of a table's column that has since become one of timestamps.
    is_widened: bool = False

    @property
    def physical_name(self) -> str:
        return self.file_names[0] if self.file_names else self.name


def stored_integer(name: str, bits: int, signed: bool) -> Stored:
    type = INT if signed or bits < 64 else decimal_type(20, 0)
    return Stored(name, type, digits=len(str(2 ** (bits - signed) - 1)))


def stored_decimal(name: str, precision: int, scale: int) -> Stored:
    return Stored(name, decimal_type(precision, scale) if precision <= MAX_PRECISION else None)


def stored_list(name: str, item: Stored) -> Stored:
    return Stored(name, item.type and list_type(item.type), parts=(item,))


def stored_record(name: str, fields: Sequence[Stored]) -> Stored:
    return Stored(name, record_type(*((field.name, field.type) for field in fields if field.type)), parts=tuple(fields))


def stored_map(name: str, key: Stored, value: Stored) -> Stored:
    entry = stored_record("", [key._replace(name="key"), value._replace(name="value")])
    return stored_list(name, entry)._replace(form="map")


def _named(fields: Sequence[Stored], name: str) -> list[Stored]:
    found = [field for field in fields if field.name == name]
    return found or [field for field in fields if header_key(field.name) == header_key(name)]


def stored_field(fields: Sequence[Stored], name: str) -> Stored | None:
    """The one field of that name, or else the one that has it but for case and spaces."""
    found = _named(fields, name)
    return found[0] if len(found) == 1 else None


def fits_declared(stored: Stored, declared: Type) -> bool:
    type = stored.type
    if type is None or type == NULL:
        return type == NULL
    if declared.kind == type.kind == "record":
        fields = [(stored_field(stored.parts, name), of) for name, of in declared.fields]
        return all(field is not None and fits_declared(field, of) for field, of in fields)
    if declared.item and type.item:
        return fits_declared(stored.parts[0], declared.item)
    if declared.kind == "decimal" and stored.digits:
        return stored.digits <= declared.precision - declared.scale
    if declared.kind == type.kind == "decimal":
        return type.scale <= declared.scale and type.precision - type.scale <= declared.precision - declared.scale
    return type == declared or (type, declared) == (INT, FLOAT) or stored.is_widened


def matched_columns(spec: Input, path: str, schema: Sequence[Stored]) -> list[Stored | None]:
    """What holds each declared column, or None if `absent_values` gives it. Fails if the schema does not fit."""
    if spec.mapping:
        return spec.mapping.columns_in_file(spec.declared, path, schema)
    optional = optional_columns(spec, path)
    columns: list[Stored | None] = []
    for name, declared in spec.declared:
        found = [] if name in spec.from_folder else _named(schema, name)
        if len(found) > 1:
            raise JobError(f"{path} has column {name} more than once")
        if not found and name not in optional:
            raise JobError(
                f"{path} has no column {name}; it has {', '.join(column.name for column in schema)}\n"
                f"  If some files lack a column, give it a default, as in `{name}: {declared} = null`."
            )
        if found and not fits_declared(column := found[0], declared):
            advice = f"declare it as {column.type}" if column.type else "no type holds it"
            holder = "table" if spec.format.is_table else "file"
            raise JobError(f"{path}, column {name}: {declared} cannot hold the {holder}'s {column.label}; {advice}")
        columns.append(found[0] if found else None)
    return columns


def old_calendar_kinds(notes: Mapping[bytes, bytes], has_int96: bool) -> list[str]:
    """Which of "date" and "timestamp" a file counts in Spark's old calendar. `notes` is its key-value metadata."""
    version = notes.get(b"org.apache.spark.version", b"")
    dates = b"" < version < b"3.0.0" or b"org.apache.spark.legacyDateTime" in notes
    int96 = b"" < version < b"3.1.0" or b"org.apache.spark.legacyINT96" in notes
    return ["date"] * dates + ["timestamp"] * (int96 if has_int96 else dates)


def old_calendar_value(path: str, column: str, kind: str) -> JobError:
    value = "a date before 1582-10-15" if kind == "date" else "a timestamp before 1900"
    return JobError(
        f"{path}, column {column}: {value} is in Spark's old calendar, and would be read wrongly\n"
        "  Read the file with Spark 3.1 or later, and write it with spark.sql.parquet.datetimeRebaseModeInWrite and "
        "spark.sql.parquet.int96RebaseModeInWrite set to CORRECTED."
    )


def bad_value(path: str, column: str, fault: Literal["time", "text"]) -> JobError:
    """For the two kinds of value that fit by the schema, and yet that no type holds."""
    reason = "a date or timestamp is outside the years 1 to 9999" if fault == "time" else "a value is not UTF-8 text"
    return JobError(f"{path}, column {column}: {reason}")
