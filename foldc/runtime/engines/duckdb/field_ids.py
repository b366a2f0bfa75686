"""Gives the columns that DuckDB describes the field ids of their Parquet file, by which a table knows them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from foldc.runtime.io.formats.parquet_schema import Stored


class _Node(NamedTuple):
    name: str
    id: int | None
    is_repeated: bool
    children: Sequence[_Node]


def with_field_ids(columns: Sequence[Stored], elements: Sequence[Mapping[str, Any]]) -> list[Stored]:
    """`elements` are the file's rows of `parquet_schema`, which list its tree depth first."""
    return list(map(_with_ids, columns, _tree(iter(elements)).children))


def _tree(elements: Iterator[Mapping[str, Any]]) -> _Node:
    element = next(elements)
    children = [_tree(elements) for _ in range(element["num_children"] or 0)]
    return _Node(element["name"], element["field_id"], element["repetition_type"] == "REPEATED", children)


def _with_ids(stored: Stored, node: _Node) -> Stored:
    is_list = stored.form == "map" or stored.label.endswith("]")
    nodes = [_item_of(node)] if is_list else node.children
    return stored._replace(id=node.id, parts=tuple(map(_with_ids, stored.parts, nodes)))


def _item_of(node: _Node) -> _Node:
    """By Parquet's rules, which allow for the older layouts of a list."""
    if node.is_repeated:
        return node._replace(is_repeated=False)
    (repeated,) = node.children
    is_wrapper = len(repeated.children) == 1 and repeated.name not in ("array", f"{node.name}_tuple")
    return repeated.children[0] if is_wrapper else repeated._replace(is_repeated=False)
