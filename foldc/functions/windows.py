"""Window functions

These work only in a window. So does `running_sum(x)`, which is `sum(x) over all before` and needs no `order by`.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import Any

from foldc.functions.aggregates import same_type
from foldc.functions.definition import aggregator
from foldc.functions.ordering import ascending_key
from foldc.functions.site import Site
from foldc.model.types import FLOAT, INT, Type


def _shifted(function: str) -> Callable[[Site], str]:
    return lambda site: f"AGGREGATE({function}($0{f', {site.literals[1]}' if site.literals else ''}))"


@aggregator("previous(x: T), previous(x: T, n: literal int) -> T", same_type, sql=_shifted("lag"), needs_window=True)
def previous_values(values: list[Any], type: Type, distance: int = 1) -> list[Any]:
    """The value in the row before, or `n` rows before. Null if there is no such row."""
    return [*[None] * min(distance, len(values)), *values][: len(values)]


@aggregator("next(x: T), next(x: T, n: literal int) -> T", same_type, sql=_shifted("lead"), needs_window=True)
def next_values(values: list[Any], type: Type, distance: int = 1) -> list[Any]:
    """The value in the row after, or `n` rows after. Null if there is no such row."""
    return [*values[distance:], *[None] * min(distance, len(values))]


@aggregator(
    "fill_forward(x: T) -> T",
    same_type,
    # The space lets sqlglot know the function, without which it would drop IGNORE NULLS.
    duckdb="AGGREGATE(last_value ($0 IGNORE NULLS))",
    spark="AGGREGATE(last($0, true))",
    needs_window=True,
)
def filled_values(values: list[Any], type: Type) -> list[Any]:
    """The last value so far that is not null, this row's included."""
    return list(accumulate(values, lambda before, value: before if value is None else value))


def _position(function: str) -> dict[str, Any]:
    return {
        "result": lambda argument: None if argument else INT,
        "duckdb": f"AGGREGATE({function}())",
        "spark": f"RESULT(AGGREGATE({function}()))",
        "needs_window": True,
    }


@aggregator("row_number() -> int", **_position("row_number"))
def row_numbers(values: list[Any], type: Type) -> list[int]:
    """The row's position in its key, from 1."""
    return list(range(1, len(values) + 1))


@aggregator("rank() -> int", **_position("rank"))
def ranks_of(values: list[Any], type: Type) -> list[int]:
    """Like `row_number`, but rows that tie on `order by` share the first one's number."""
    first: dict[Any, int] = {}
    return [first.setdefault(ascending_key(value), number) for number, value in enumerate(values, 1)]


@aggregator("dense_rank() -> int", **_position("dense_rank"))
def dense_ranks_of(values: list[Any], type: Type) -> list[int]:
    """Like `rank`, but with no gap after rows that tie."""
    numbers: dict[Any, int] = {}
    return [numbers.setdefault(ascending_key(value), len(numbers) + 1) for value in values]


def _share(function: str) -> dict[str, Any]:
    return {
        "result": lambda argument: None if argument else FLOAT,
        "sql": f"AGGREGATE({function}())",
        "needs_window": True,
    }


@aggregator("percent_rank() -> float", **_share("percent_rank"))
def percent_ranks_of(values: list[Any], type: Type) -> list[float]:
    """The share of the key's other rows that come strictly before this one. It is 0 for a key's only row."""
    return [(rank - 1) / max(len(values) - 1, 1) for rank in ranks_of(values, type)]


@aggregator("cume_dist() -> float", **_share("cume_dist"))
def cumulative_shares(values: list[Any], type: Type) -> list[float]:
    """The share of the key's rows that come before this one or tie with it, itself included."""
    return [(len(values) + 1 - rank) / len(values) for rank in reversed(ranks_of(values[::-1], type))]


@aggregator(
    "ntile(n: literal int) -> int",
    lambda argument: None if argument else INT,
    sql=lambda site: f"RESULT(AGGREGATE(ntile({site.literals[1]})))",
    needs_window=True,
)
def tile_numbers(values: list[Any], type: Type, parts: int) -> list[int]:
    """Which of `n` runs of rows this one is in, from 1. The first runs have one more row, if they cannot be equal."""
    size, longer = divmod(len(values), parts)
    return [part + 1 for part in range(min(parts, len(values))) for _ in range(size + (part < longer))]
