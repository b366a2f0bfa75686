"""The actions of a Delta log entry, as PROTOCOL.md of delta-io/delta defines them, and the writing of one."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Any
from uuid import uuid4

from pyarrow import types

from foldc.runtime.io.storage.files import bucket_of
from foldc.runtime.io.storage.local.disk import flush_to_disk
from foldc.runtime.io.tables.delta.types import EXACT_DIGITS
from foldc.runtime.io.tables.errors import TableError
from foldc.runtime.io.tables.lake.data_files import bounded_columns

# By its kind, such as "add".
Action = dict[str, Any]

_EPOCH = datetime(1970, 1, 1)
_LONGEST_BOUND = 256


def entry_path(table: str, version: int) -> str:
    return f"{table}/_delta_log/{version:020}.json"


def put_entry(path: str, actions: Iterable[Action]) -> bool:
    """Writes it whole, unless it exists. That is the commit. False if another writer's is there."""
    content = "".join(json.dumps(action, separators=(",", ":")) + "\n" for action in actions).encode()
    if bucket := bucket_of(path):
        return bucket.commit_if(path, content, None)
    os.makedirs(folder := os.path.dirname(path), exist_ok=True)
    with open(hidden := f"{folder}/.{uuid4()}.tmp", "xb") as file:
        try:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            os.link(hidden, path)
        except FileExistsError:
            return False
        finally:
            os.unlink(hidden)
    flush_to_disk([folder, os.path.dirname(folder)])
    return True


def partition_text(column: str, value: Any) -> str | None:
    match value:
        case None:
            return None
        case "":
            raise TableError(f"Delta would read the empty text in its partition column `{column}` as null; make it one")
        case bytes():
            raise TableError(f"its partition column `{column}` is binary, which foldc cannot write")
        case bool() | float():
            return json.dumps(value)
        case datetime(tzinfo=None):
            return value.isoformat(" ", "microseconds")
        case datetime():
            return value.astimezone(UTC).replace(tzinfo=None).isoformat("T", "microseconds") + "Z"
        case str() | int() | date():
            return str(value)
        case _:
            return f"{value:f}"


def file_statistics(footer: Any, fields: Iterable[Any]) -> str:
    """By which readers skip a file. They cover those of the Arrow `fields` that are not nested."""
    by_name = {field.name: field.type for field in fields if not types.is_nested(field.type)}
    nulls, least, greatest = {}, {}, {}
    for index, groups in bounded_columns(footer).items():
        name = footer.schema.column(index).name
        if name != footer.schema.column(index).path or name not in by_name:
            continue
        nulls[name] = sum(group.null_count for group in groups)
        if bounds := _bounds([group for group in groups if group.has_min_max], by_name[name]):
            least[name], greatest[name] = bounds
    known = [{name: bound for name, bound in each.items() if bound is not None} for each in (least, greatest)]
    return json.dumps({"numRecords": footer.num_rows, "minValues": known[0], "maxValues": known[1], "nullCount": nulls})


def _bounds(groups: list[Any], type: Any) -> tuple[Any, Any] | None:
    """As JSON has them. One that it cannot hold is None."""
    if not groups or types.is_boolean(type) or types.is_binary(type):
        return None
    if types.is_timestamp(type):
        micros = min(group.min_raw for group in groups), max(group.max_raw for group in groups)
        # The protocol cuts both to milliseconds, and readers allow for that.
        least, greatest = ((_EPOCH + timedelta(microseconds=each)).isoformat("T", "milliseconds") for each in micros)
        return least + "Z" * bool(type.tz), greatest + "Z" * bool(type.tz)
    low, high = min(group.min for group in groups), max(group.max for group in groups)
    if types.is_floating(type):
        # Parquet's greatest value leaves out NaN, which Spark takes for greater still.
        return low if math.isfinite(low) else None, None
    if types.is_decimal(type):
        return (float(low), float(high)) if type.precision <= EXACT_DIGITS else None
    if types.is_integer(type):
        return low, high
    return (str(low), str(high)) if len(f"{low}{high}") <= _LONGEST_BOUND else None
