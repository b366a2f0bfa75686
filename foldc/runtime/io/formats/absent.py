"""The values of declared columns that a file does not hold: those of its folders or table, or else the defaults."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from foldc.model.errors import JobError
from foldc.model.specs import PARTITION_ID_COLUMN, Input
from foldc.model.types import Type
from foldc.runtime.io.formats.json_values import field_parser
from foldc.runtime.io.formats.rejects import shown_value
from foldc.runtime.io.formats.scalars import Spelling
from foldc.runtime.io.formats.streams import path_text
from foldc.runtime.io.formats.text import is_decoded
from foldc.runtime.io.storage.names import below, partitions_of


def _folder_texts(spec: Input, path: str) -> dict[str, str | None]:
    """By the name of each declared column that has a folder. Hive writes those names in lower case."""
    if "=" not in path or spec.format.is_table or spec.mapping:
        return {}
    folders = {name.casefold(): text for name, text in partitions_of(below(path, spec.base).rpartition("/")[0])}
    return {name: folders[key] for name, _ in spec.declared if (key := name.casefold()) in folders}


def optional_columns(spec: Input, path: str) -> frozenset[str]:
    """The columns that this file may lack."""
    return frozenset([*spec.from_folder, *dict(spec.defaults), *_folder_texts(spec, path)])


def absent_values(spec: Input, path: str, names: Iterable[str]) -> dict[str, Any]:
    """The value of each of `names`, which are among `optional_columns`."""
    if not (wanted := set(names)):
        return {}
    folders, defaults = _folder_texts(spec, path), dict(spec.defaults)
    of_table = spec.mapping.absent_values(path) if spec.mapping else {}
    values: dict[str, Any] = {}
    for name, type in spec.declared:
        if name not in wanted:
            continue
        if name in of_table:
            values[name] = of_table[name]
            continue
        if spec.partition_id_of and name == PARTITION_ID_COLUMN:
            values[name] = spec.partition_id_of(path)
            continue
        if name == spec.source_path:
            values[name] = path_text(below(path, spec.folder or path.rpartition("/")[0]))
            continue
        if name not in folders and name not in defaults:
            above = f" below {spec.base}" if spec.base else ""
            raise JobError(
                f"{path} is in no folder named {name}=VALUE{above}, which `{name}: {type} from folder` needs"
            )
        text = folders[name] if name in folders else defaults[name]
        try:
            values[name] = _value(spec, type, text)
        except ValueError as error:
            raise JobError(f"{path}, column {name}: the folder's value {shown_value(text or '')} {error}") from None
    return values


def _value(spec: Input, type: Type, text: str | None) -> Any:
    """Folders mostly spell values plainly, whatever forms the files in them use."""
    if text and not is_decoded(text):
        raise ValueError("is not UTF-8")
    if text is None or type.kind == "text":
        return text
    with suppress(ValueError):
        return field_parser(Spelling(), type)(text)
    return field_parser(spec.format if isinstance(spec.format, Spelling) else Spelling(), type)(text)
