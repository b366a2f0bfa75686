"""Reads Parquet files, which are checked by their schemas alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.model.text_values import parse_decimal
from foldc.model.types import (
    BOOL,
    DATE,
    FLOAT,
    INT,
    NULL,
    TEXT,
    TIMESTAMP,
    Type,
    decimal_type,
    list_type,
    record_type,
)
from foldc.runtime.formats.csv_layout import header_key
from foldc.runtime.formats.streams import (
    AnyFile,
    StoredFile,
    input_compression,
    open_input_bytes,
    reading_errors,
    stored_file,
)


@contextmanager
def open_parquet(file: AnyFile) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    file = stored_file(file)
    # Writers name a Parquet file `.gz` or `.zst` for the compression inside it, too.
    with reading_errors(file.path), file.open() as stored:
        wrapped = input_compression(file.path) and stored.read(4) != b"PAR1"
        with open_input_bytes(file) if wrapped else stored as stream:
            try:
                source = pyarrow.BufferReader(stream.read()) if wrapped else stream
                yield pyarrow.parquet.ParquetFile(
                    source, coerce_int96_timestamp_unit="us", buffer_size=2**20, pre_buffer=False
                )
            except (pyarrow.ArrowException, OverflowError, UnicodeError) as error:
                raise JobError(f"cannot read {file.path} as Parquet: {error}") from None


def _int_digits(stored: Any) -> int:
    """The decimal digits of an Arrow integer type's largest value."""
    import pyarrow

    return len(str(2 ** (stored.bit_width - pyarrow.types.is_signed_integer(stored)) - 1))


def type_of_arrow(stored: Any) -> Type | None:
    """The narrowest type that holds every value of an Arrow type, if there is one."""
    from pyarrow import types

    if types.is_dictionary(stored):
        return type_of_arrow(stored.value_type)
    if types.is_list(stored) or types.is_large_list(stored) or types.is_fixed_size_list(stored):
        item = type_of_arrow(stored.value_type)
        return item and list_type(item)
    if types.is_struct(stored):
        return record_type(*((field.name, type) for field in stored if (type := type_of_arrow(field.type))))
    if types.is_decimal(stored):
        return decimal_type(stored.precision, stored.scale) if stored.precision <= 38 else None
    scalars = (
        (types.is_uint64, decimal_type(20, 0)),
        (types.is_integer, INT),
        (types.is_floating, FLOAT),
        (types.is_boolean, BOOL),
        (types.is_date, DATE),
        (types.is_timestamp, TIMESTAMP),
        (types.is_null, NULL),
        (types.is_string, TEXT),
        (types.is_large_string, TEXT),
        (types.is_string_view, TEXT),
    )
    return next((type for test, type in scalars if test(stored)), None)


def _stored_field(fields: Sequence[Any], name: str) -> Any:
    """The one Arrow field of that name, or else the one that has it but for case and spaces."""
    found = [field for field in fields if field.name == name]
    found = found or [field for field in fields if header_key(field.name) == header_key(name)]
    return found[0] if len(found) == 1 else None


def _fits_declared(stored: Any, declared: Type) -> bool:
    from pyarrow import types

    type = type_of_arrow(stored)
    if type is None or type == NULL:
        return type == NULL
    if declared.kind == type.kind == "record":
        fields = [(_stored_field(list(stored), name), of) for name, of in declared.fields]
        return all(field is not None and _fits_declared(field.type, of) for field, of in fields)
    if declared.item and type.item:
        return _fits_declared(stored.value_type, declared.item)
    if declared.kind == "decimal" and types.is_integer(stored):
        return _int_digits(stored) <= declared.precision - declared.scale
    if declared.kind == type.kind == "decimal":
        return type.scale <= declared.scale and type.precision - type.scale <= declared.precision - declared.scale
    return type == declared or (type, declared) == (INT, FLOAT)


def parquet_fields(spec: Input, file: Path | str, schema: Any) -> list[Any]:
    """The Arrow field that holds each declared column. Fails if the schema does not fit them."""
    fields = []
    for name, declared in filter(None, spec.columns):
        field = _stored_field(list(schema), name)
        if field is None:
            raise JobError(f"{file} has no column {name}, or more than one; it has {', '.join(schema.names)}")
        if not _fits_declared(field.type, declared):
            type = type_of_arrow(field.type)
            advice = f"declare it as {type}" if type else "no type holds it"
            raise JobError(f"{file}, column {name}: {declared} cannot hold the file's {field.type}; {advice}")
        fields.append(field)
    return fields


def _with_plain_times(stored: Any) -> Any:
    """The Arrow type with counts of time units in place of timestamps, which Python reads without zones or pandas."""
    import pyarrow

    type = type_of_arrow(stored)
    if type and type.kind == "list":
        return pyarrow.large_list(_with_plain_times(stored.value_type))
    if type and type.kind == "record":
        return pyarrow.struct([field.with_type(_with_plain_times(field.type)) for field in stored])
    return pyarrow.int64() if type == TIMESTAMP else stored


def _parquet_converter(stored: Any, declared: Type) -> Callable[[Any], Any]:
    widen = _parquet_widener(stored, declared) if type_of_arrow(stored) != NULL else None
    return (lambda value: value) if widen is None else lambda value: None if value is None else widen(value)


def _parquet_widener(stored: Any, declared: Type) -> Callable[[Any], Any] | None:
    if declared.item:
        item = _parquet_converter(stored.value_type, declared.item)
        return lambda value: [item(element) for element in value]
    if declared.kind == "record":
        found = [(name, _stored_field(list(stored), name), of) for name, of in declared.fields]
        fields = [(name, field.name, _parquet_converter(field.type, of)) for name, field, of in found]
        return lambda value: {name: convert(value[key]) for name, key, convert in fields}
    if declared.kind == "timestamp":
        nanoseconds = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}[stored.unit]
        return lambda count: datetime(1970, 1, 1) + timedelta(microseconds=count * nanoseconds // 1000)
    if declared.kind == "decimal":
        return lambda value: parse_decimal(f"{Decimal(value):f}", declared.precision, declared.scale)
    return float if declared.kind == "float" else None


def parquet_rows(spec: Input, file: StoredFile) -> Iterator[tuple[Any, ...]]:
    with open_parquet(file) as parquet:
        fields = parquet_fields(spec, file.path, parquet.schema_arrow)
        declared = [type for _, type in filter(None, spec.columns)]
        converters = [_parquet_converter(field.type, type) for field, type in zip(fields, declared, strict=True)]
        for batch in parquet.iter_batches(8192, columns=[field.name for field in fields]):
            columns = [batch[field.name].cast(_with_plain_times(field.type)).to_pylist() for field in fields]
            yield from zip(*map(map, converters, columns), strict=True)
