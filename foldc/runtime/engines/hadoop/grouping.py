"""Grouping and sorting of rows, for generated reducers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from foldc.runtime.engines.hadoop.declarations import KeyField
from foldc.runtime.engines.hadoop.keys import encode_keys, key_decoder
from foldc.runtime.engines.hadoop.records import batch_of

Fields = tuple[Any, ...]

# A mapper that aggregates hands on what it has when it holds this many groups.
MAPPER_GROUPS = 300_000
# With this many, it judges whether its keys repeat.
TRIAL_GROUPS = 20_000


def rows_to_pass(rows: int, kept: int, *, is_joined: bool = False) -> int:
    """How many rows a mapper hands on as they are, after combining `rows` into `kept`. None, if that paid."""
    # Groups that a join takes are combined again after it, so they must save more.
    return 32 * rows if kept > (0.5 if is_joined else 0.97) * rows else 0


def by_key(rows: Iterable[Fields], keys: int) -> Iterator[Iterator[Fields]]:
    """The runs of rows whose first `keys` fields are equal."""
    key: Callable[[Fields], Any] = itemgetter(0) if keys == 1 else itemgetter(slice(keys))
    return map(itemgetter(1), groupby(rows, key))


def cogrouped(rows: Iterable[Fields], keys: int, inputs: int) -> Iterator[tuple[int, bool, Iterable[Fields]]]:
    """For each key and each input in turn: the input's number, whether the key holds a null, and any rows.

    A row has its input's number, as a text, after its keys.
    """
    current, due, has_null = None, inputs, False
    for start, run in groupby(rows, itemgetter(slice(keys + 1))):
        if (key := start[:keys]) != current:
            while due < inputs:
                yield due, has_null, ()
                due += 1
            current, due, has_null = key, 0, None in key
        number = int(start[keys])
        while due < number:
            yield due, has_null, ()
            due += 1
        yield due, has_null, run
        due += 1
    yield from ((rest, has_null, ()) for rest in range(due, inputs))


def sorted_in_memory(rows: Sequence[Fields], keys: Sequence[KeyField]) -> Iterable[Fields]:
    """The rows as a shuffle with these keys would deliver them."""
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
    encoded = list(map(encode_keys, keys, columns))
    for index, key in enumerate(keys if rows else ()):
        if not key_decoder(key):
            columns[index] = encoded[index]
    pairs = zip(batch_of(len(rows), encoded)[1], batch_of(len(rows), columns)[1], strict=True)
    return map(itemgetter(1), sorted(pairs, key=itemgetter(0)))


def collected(entries: list[tuple[Any, Any]]) -> list[Any]:
    """The values of a `collect`, from each one's sort key and itself."""
    return [value for _, value in sorted(entries, key=itemgetter(0))]
