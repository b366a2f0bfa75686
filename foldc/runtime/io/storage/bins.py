"""The names of bin folders: as Hive's, inside the output, and distinct for distinct values."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from foldc.model.errors import JobError
from foldc.model.specs import Output
from foldc.model.types import Type
from foldc.runtime.io.storage.names import EARLY_DIGEST, NULL_BIN, percent_decoded

# In bytes. Twice this, as hex, still fits in a folder's name.
LONGEST_BIN_VALUE = 120
LONG_BIN_HEAD = 12
LONGEST_FILE_NAME = 255
# After the column's name, so that no reader takes the digest for that column's value.
DIGEST_MARK = "@sha256"


class LongValue(NamedTuple):
    """All that an engine tells of a value that is too long for a folder's name."""

    # The first LONG_BIN_HEAD characters.
    head: str
    sha256: str


# The text of each bin column, or `()` for a folder without bins.
BinKey = tuple[str | LongValue | None, ...]
# The name of each bin column, with the digest of its text.
BinValues = tuple[tuple[str, str | None], ...]


def _names_hold_values(output: Output) -> bool:
    """Whether readers take a bin's values from its folder's name. The staged parts of a table hold their own."""
    return output.format.is_columnar and not output.format.is_table


def part_columns(output: Output) -> tuple[tuple[str, Type], ...]:
    """The columns in each file. PyArrow refuses a Parquet folder whose files repeat a folder's column."""
    others = tuple(column for column in output.columns if column[0] not in output.bins)
    return others if _names_hold_values(output) and others else output.columns


def bin_digest(value: str | LongValue) -> str:
    if isinstance(value, LongValue):
        return value.sha256[:32]
    return hashlib.sha256(value.encode(errors="surrogateescape")).hexdigest()[:32]


def _escaped(text: str) -> str:
    """Only ASCII is escaped, since Spark takes each `%XX` for one character."""
    return re.sub("[^A-Za-z0-9_.~\x80-\U0010ffff-]", lambda match: f"%{ord(match[0]):02X}", text)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name.casefold())


def _spellings(values: Collection[str], ignores_case: bool) -> dict[str, str]:
    """Leaves out the values that the file system could not keep apart."""
    spelled = {value: _escaped(value) for value in values}
    if ignores_case:
        alike = Counter(map(_folded, [NULL_BIN, *spelled.values()]))
        for value, text in spelled.items():
            if alike[_folded(text)] > 1:
                spelled[value] = re.sub("(%..)|[A-Z]", lambda match: match[1] or f"%{ord(match[0]):02X}", text)
        alike = Counter(map(_folded, [NULL_BIN, *spelled.values()]))
        return {value: text for value, text in spelled.items() if alike[_folded(text)] == 1}
    return spelled


def _unnameable(output: Output, column: str, value: str | LongValue) -> JobError:
    if value == "":
        what, remedy = "the empty text", f'set {column} = if {column} == "" then null else {column}'
    else:
        shown = f'"{value.head}..."' if isinstance(value, LongValue) else f'"{value[:40]}{"..." * (len(value) > 40)}"'
        is_long = isinstance(value, LongValue) or len(value.encode()) > LONGEST_BIN_VALUE
        what, remedy = shown + f" (over {LONGEST_BIN_VALUE} bytes)" * is_long, "bin by a shorter key made from it"
    return JobError(
        f"output {output.name} cannot have a bin of `{column}` for {what}: other tools take a Parquet bin's value "
        f"from its folder's name, and no name gives them this one; {remedy}"
    )


def _bin_names(
    output: Output, column: str, values: Collection[str | LongValue | None], ignores_case: bool
) -> dict[str | LongValue | None, str]:
    # Readers pass over names that start with `_` or `.`.
    prefix = re.sub("^[_.]", lambda match: f"%{ord(match[0]):02X}", _escaped(column))
    short = [value for value in values if isinstance(value, str) and len(value.encode()) <= LONGEST_BIN_VALUE]
    spelled = _spellings([value for value in short if value != NULL_BIN], ignores_case)
    names: dict[str | LongValue | None, str] = {None: f"{prefix}={NULL_BIN}"}
    for value in values:
        if value is None:
            continue
        name = f"{prefix}={spelled[value]}" if isinstance(value, str) and value in spelled else None
        is_named = name is not None and len(name.encode()) <= LONGEST_FILE_NAME
        # Spark refuses a folder named `column=`, and Hive's way out is to call the empty text a null.
        if _names_hold_values(output) and not (is_named and value):
            raise _unnameable(output, column, value)
        names[value] = name if name and is_named else f"{prefix}{DIGEST_MARK}={bin_digest(value)}"
    return names


def bin_folders(output: Output, keys: Collection[BinKey], ignores_case: bool) -> list[str]:
    """The relative folder for each key. Where the file system ignores case, capitals are escaped as needed."""
    names = [
        _bin_names(output, column, {key[index] for key in keys}, ignores_case)
        for index, column in enumerate(output.bins)
    ]
    return ["/".join(name[value] for name, value in zip(names, key, strict=True)) for key in keys]


def bin_of(part: str) -> BinValues:
    """What is equal for the paths of two parts in a folder if they are in one bin, whichever foldc named them."""
    found: list[tuple[str, str | None]] = []
    for name in part.split("/")[:-1]:
        column, _, value = name.partition("=")
        if column.endswith(DIGEST_MARK) or EARLY_DIGEST.fullmatch(value):
            found.append((percent_decoded(column.removesuffix(DIGEST_MARK)), value[-32:]))
        else:
            found.append((percent_decoded(column), None if value == NULL_BIN else bin_digest(percent_decoded(value))))
    return tuple(found)


def bin_token_sql(column: str, byte_length: str, sha256: str) -> str:
    """SQL for the name that an engine stages a bin under, which any file system takes and keeps apart from others.

    `byte_length` and `sha256` are the engine's SQL for those of the column. Spark would take an empty name for null.
    """
    long = f"hex(left({column}, {LONG_BIN_HEAD})) || '-' || {sha256}"
    short = f"{byte_length} <= {LONGEST_BIN_VALUE} THEN hex({column})"
    return f"'x' || CASE WHEN {column} IS NULL THEN 'none' WHEN {short} ELSE {long} END"


def _token_value(token: str) -> str | LongValue | None:
    if token in ("xnone", NULL_BIN):
        return None
    if not token.startswith("x"):
        return token
    head, _, digest = token[1:].partition("-")
    text = bytes.fromhex(head).decode()
    return LongValue(text, digest) if digest else text


def parts_by_bin(output: Output, folder: str, paths: Iterable[str]) -> dict[BinKey, list[str]]:
    """Sorts out the files that an engine wrote, by their paths in a folder that it partitioned by those tokens.

    An int, a date or a bool may be its own token.
    """
    parts: dict[BinKey, list[str]] = {}
    for path in paths:
        key = tuple(_token_value(name.partition("=")[2]) for name in path.split("/")[: len(output.bins)])
        parts.setdefault(key, []).append(f"{folder}/{path}")
    return parts


def named_parts(output: Output, parts: Mapping[BinKey, Sequence[str]], ignores_case: bool) -> Iterator[tuple[str, str]]:
    """Each part's file, and its path inside the output."""
    for folder, files in zip(bin_folders(output, parts, ignores_case), parts.values(), strict=True):
        for number, file in enumerate(files):
            # Padded, so that name order is the order given.
            name = f"part-{number:0{len(str(len(files) - 1))}}{output.format.extension}"
            yield file, f"{folder}/{name}" if folder else name
