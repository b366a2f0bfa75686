"""Converts Arrow columns, from a Parquet file or a table in memory, to the declared types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.model.types import BOOL, DATE, FLOAT, INT, NULL, TEXT, TIMESTAMP, Type
from foldc.runtime.arrow.arrays import pyarrow_array
from foldc.runtime.arrow.types import arrow_schema, arrow_type
from foldc.runtime.io.formats.absent import absent_values
from foldc.runtime.io.formats.parquet_schema import (
    CALENDARS_AGREE_FROM,
    TIME_BOUNDS,
    Stored,
    bad_value,
    stored_decimal,
    stored_field,
    stored_integer,
    stored_list,
    stored_map,
    stored_record,
)


def _storage_type(type: Any) -> Any:
    """Arrow's own notes in a file are left aside, since other engines do not see them."""
    import pyarrow

    if pyarrow.types.is_dictionary(type):
        return _storage_type(type.value_type)
    if pyarrow.types.is_duration(type):
        return pyarrow.int64()
    return _storage_type(type.storage_type) if isinstance(type, pyarrow.BaseExtensionType) else type


def stored_of_arrow(field: Any) -> Stored:
    """For a field of an Arrow schema."""
    import pyarrow
    from pyarrow import types

    name, type = field.name, _storage_type(field.type)
    if field.type == pyarrow.uuid():
        stored = Stored(name, TEXT, "uuid")
    elif types.is_map(type):
        stored = stored_map(name, stored_of_arrow(type.key_field), stored_of_arrow(type.item_field))
    elif types.is_struct(type):
        stored = stored_record(name, [stored_of_arrow(part) for part in type])
    elif hasattr(type, "value_field"):
        stored = stored_list(name, stored_of_arrow(type.value_field))
    elif types.is_decimal(type):
        stored = stored_decimal(name, type.precision, type.scale)
    elif types.is_integer(type):
        stored = stored_integer(name, type.bit_width, types.is_signed_integer(type))
    elif types.is_timestamp(type):
        stored = Stored(name, TIMESTAMP, type.unit)
    elif types.is_time(type):
        stored = Stored(name, TEXT, "time")
    elif "binary" in str(type):
        stored = Stored(name, TEXT, "bytes")
    else:
        scalars = ((types.is_floating, FLOAT), (types.is_boolean, BOOL), (types.is_date, DATE), (types.is_null, NULL))
        stored = Stored(name, TEXT if "string" in str(type) else next((of for test, of in scalars if test(type)), None))
    id = (field.metadata or {}).get(b"PARQUET:field_id")
    return stored._replace(label=str(field.type), id=int(id) if id else None)


def _declared_array(array: Any, stored: Stored, declared: Type) -> Any:
    import pyarrow.compute

    if stored.type == NULL:
        return pyarrow.nulls(len(array), arrow_type(declared))
    if array.type != (storage := _storage_type(array.type)):
        array = array.cast(storage)
    if declared.item:
        if stored.form == "map":
            array = array.cast(pyarrow.list_(pyarrow.struct([array.type.key_field, array.type.item_field])))
        # Its own offsets may skip items, overlap or be absent.
        ends = pyarrow.compute.cumulative_sum(pyarrow.compute.list_value_length(array).cast("int64"), skip_nulls=True)
        offsets = pyarrow.compute.fill_null_forward(pyarrow.concat_arrays([pyarrow_array([0], INT), ends]))
        items = _declared_array(array.flatten(), stored.parts[0], declared.item)
        return pyarrow.ListArray.from_arrays(offsets.cast("int32"), items, mask=array.is_null())
    if declared.kind == "record":
        # After its own come the fields that a table has added since, which are all null.
        members = dict(zip_longest(stored.parts, array.flatten(), fillvalue=array))
        found = ((stored_field(stored.parts, name), type) for name, type in declared.fields)
        fields = [_declared_array(members[field], field, type) for field, type in found if field]
        return pyarrow.StructArray.from_arrays(fields, list(dict(declared.fields)), mask=array.is_null())
    if declared.kind in ("date", "timestamp"):
        return _declared_times(array, stored).cast(arrow_type(declared))
    if stored.form == "time":
        return _times_of_day(array)
    if stored.form == "uuid":
        from uuid import UUID

        return pyarrow_array([value and str(UUID(bytes=value)) for value in array.to_pylist()], TEXT)
    # An int may round on its way to a float. A decimal's digits are checked, since a damaged file may hold more.
    converted = array.cast(arrow_type(declared), safe=declared.kind != "float")
    converted.validate(full=True)
    return converted


def _times_of_day(times: Any) -> Any:
    """As `09:30:00` or `09:30:00.25`, whatever the unit. PostgreSQL has `24:00:00` too, which Arrow cannot spell."""
    import pyarrow.compute

    counts = times.view(f"int{times.type.bit_width}").cast("int64")
    day = 86_400 * 1000 ** ["s", "ms", "us", "ns"].index(times.type.unit)
    if not all(0 <= (count or 0) <= day for count in pyarrow.compute.min_max(counts).as_py().values()):
        raise pyarrow.ArrowInvalid
    texts = pyarrow.compute.replace_substring_regex(times.cast("string"), r"\.0+$|(\.\d*[1-9])0+$", r"\1")
    is_end = pyarrow.compute.equal(counts, pyarrow_array([day], INT)[0])
    return pyarrow.compute.if_else(is_end, pyarrow_array(["24:00:00"], TEXT)[0], texts).cast(arrow_type(TEXT))


def has_old_value(array: Any, declared: Type, kind: str) -> bool:
    """Whether an array of the declared type holds a date, or a timestamp, on which the two calendars differ."""
    import pyarrow.compute

    if declared.item:
        return has_old_value(array.flatten(), declared.item, kind)
    if declared.fields:
        fields = zip(array.flatten(), declared.fields, strict=True)
        return any(has_old_value(field, type, kind) for field, (_, type) in fields)
    if declared.kind != kind:
        return False
    counts, per_day = (array.view("int32"), 1) if kind == "date" else (array.view("int64"), 86_400_000_000)
    return bool((pyarrow.compute.min(counts).as_py() or 0) < CALENDARS_AGREE_FROM[kind] * per_day)


def _declared_times(times: Any, stored: Stored) -> Any:
    """Without their zone. Raises OverflowError for one outside the years 1 to 9999."""
    import pyarrow.compute

    times = times.view(f"timestamp[{stored.form}]") if stored.form else times.cast("date32", safe=False)
    if stored.form == "ns":
        # Nanoseconds are cut off, before 1970 too.
        return pyarrow.compute.floor_temporal(times, unit="microsecond")
    least, greatest = TIME_BOUNDS[stored.form]
    counts = pyarrow.compute.min_max(times.view("int64" if stored.form else "int32")).as_py().values()
    if not all(least <= (count or 0) <= greatest for count in counts):
        raise OverflowError
    return times


def _declared_column(path: str, name: str, array: Any, stored: Stored, declared: Type) -> Any:
    import pyarrow

    try:
        return _declared_array(array, stored, declared)
    except OverflowError:
        raise bad_value(path, name, "time") from None
    except pyarrow.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise bad_value(path, name, "text") from None
        raise JobError(f"{path}, column {name}: a value does not fit {declared}") from None


def declared_batches(spec: Input, path: str, columns: Sequence[Stored | None], batches: Iterable[Any]) -> Iterator[Any]:
    """Record batches in the declared columns and types. `columns` are as `matched_columns` gives them."""
    import pyarrow

    pairs = list(zip(spec.declared, columns, strict=True))
    absent = absent_values(spec, path, (name for (name, _), stored in pairs if not stored))
    for batch in batches:
        arrays = [
            _declared_column(path, name, batch[stored.physical_name], stored, type)
            if stored
            else pyarrow.repeat(pyarrow_array([absent[name]], type)[0], len(batch))
            for (name, type), stored in pairs
        ]
        yield pyarrow.RecordBatch.from_arrays(arrays, schema=arrow_schema(spec.declared))
