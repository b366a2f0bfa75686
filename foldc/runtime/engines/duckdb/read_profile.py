"""Tells from a statement's profile which scans ran to their end.

DuckDB stops a scan early below a LIMIT, or a join that can match nothing, and drops one that cannot
matter. Only operators known to take all their input count here; any doubt costs just a second scan.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

# These take all their input before they give a row.
BLOCKING_OPERATORS = frozenset(
    ["HASH_GROUP_BY", "PERFECT_HASH_GROUP_BY", "UNGROUPED_AGGREGATE", "ORDER_BY", "TOP_N", "WINDOW"]
)
# These take all their input if all their output is taken.
PASSING_OPERATORS = frozenset(
    [
        *("PROJECTION", "FILTER", "UNNEST", "UNION", "STREAMING_WINDOW", "RESULT_COLLECTOR"),
        *("CREATE_TABLE_AS", "BATCH_CREATE_TABLE_AS", "COPY_TO_FILE", "BATCH_COPY_TO_FILE", "INSERT", "BATCH_INSERT"),
    ]
)


def _rows_given(operator: dict[str, Any]) -> int:
    """Rows go around a UNION or CTE, so its own count is always zero."""
    total, pending = 0, [operator]
    while pending:
        operator = pending.pop()
        total += operator.get("intermediate_rows", 0)
        if operator["type"] in ("UNION", "CTE"):
            pending += operator["children"][operator["type"] == "CTE" :]
    return total


def _never_stopped(limit: dict[str, Any], has_limit: bool) -> bool:
    """Whether this is an OFFSET 0. DuckDB adds a LIMIT 1 of its own for EXISTS."""
    below = limit["children"][0]
    if _rows_given(limit) != _rows_given(below):
        return False
    while below["type"] == "PROJECTION":
        below = below["children"][0]
    return _scan_number(below) is not None or (not has_limit and _rows_given(limit) > 1)


def _scan_number(operator: dict[str, Any]) -> int | None:
    match = re.search("unproven scan ([0-9]+): ", str(operator.get("extra_info", {}).get("Expression")))
    return int(match[1]) if match else None


def _drained_operators(root: dict[str, Any], has_limit: bool) -> Iterator[dict[str, Any]]:
    """The operators whose whole output was taken, provided that they started at all."""
    pending = [(root, True)]
    shared: list[dict[str, Any]] = []
    read_through: set[tuple[str, int]] = set()
    while pending:
        operator, drained = pending.pop()
        kind, children, rows = operator["type"], operator.get("children", []), _rows_given(operator)
        if drained:
            yield operator
        if kind == "CTE":
            shared.append(operator)
            pending.append((children[1], drained))
        elif kind == "HASH_JOIN":
            probed = drained and _rows_given(children[1]) > 0 and rows > 0
            pending += [(children[0], probed), (children[1], True)]
        else:
            passes = kind in PASSING_OPERATORS or (kind == "STREAMING_LIMIT" and _never_stopped(operator, has_limit))
            pending += [(child, kind in BLOCKING_OPERATORS or (drained and passes)) for child in children]
            if kind == "CTE_SCAN" and drained:
                read_through.add((operator["extra_info"].get("CTE Index"), rows))
        if not pending and shared:
            # The innermost first: its query may hold the scans of an outer one.
            cte = shared.pop()
            query = cte["children"][0]
            pending.append((query, (cte["extra_info"].get("Table Index"), _rows_given(query)) in read_through))


def mentions_limit(sql: str) -> bool:
    return re.search(r"\bLIMIT\b", sql, re.IGNORECASE) is not None


def completed_scans(profile: str, limit_in_view: bool) -> set[int]:
    """The numbers of the scans that checked all their rows. The profile may be of an earlier statement."""
    try:
        parts = json.loads(profile)
    except RecursionError:
        return set()
    has_limit = limit_in_view or mentions_limit(parts.get("query", {}).get("sql", "LIMIT"))
    return {
        number
        for root in parts.get("operator", [])
        for operator in _drained_operators(root, has_limit)
        if operator["type"] == "FILTER" and _rows_given(operator) > 0
        if (number := _scan_number(operator)) is not None
    }
