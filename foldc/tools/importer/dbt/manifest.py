"""Reads the nodes of dbt's manifest.json."""

from __future__ import annotations

import json
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from foldc.model.errors import JobError

_COMPILE_HINT = "run `dbt compile --full-refresh` in the project"


class Node(NamedTuple):
    """A model, seed, source, snapshot or test."""

    kind: str
    name: str
    # As SQL names it. Empty for a test and an ephemeral model.
    relation: str
    # The compiled SQL, and its file. For a seed, that is its data.
    sql: str | None
    file: Path
    description: str
    config: dict[str, Any]
    parents: list[str]
    # Only of a generic test: its name and arguments, and the node that it tests.
    test: str
    arguments: dict[str, Any]
    subject: str


class Manifest(NamedTuple):
    project: Path
    name: str
    adapter: str
    # By id, each after its parents.
    nodes: dict[str, Node]


def is_project(path: Path) -> bool:
    return path.is_dir() or path.suffix == ".json"


def read_manifest(path: Path) -> Manifest:
    """`path` is the manifest, its folder or the project's."""
    file = next((each for each in (path, path / "manifest.json") if each.is_file()), path / "target" / "manifest.json")
    if not file.is_file():
        raise JobError(f"there is no manifest.json at {path}; {_COMPILE_HINT}, or name files of SQL")
    above = file.parent / ".." if file.parent.name in ("", "..") else file.parent.parent
    project = file.parent if (file.parent / "dbt_project.yml").exists() else above
    try:
        content = json.loads(file.read_bytes())
        name = content["metadata"].get("project_name") or ""
        stored = {id: each for id, each in (content["sources"] | content["nodes"]).items() if _is_enabled(each)}
        nodes = {id: _node(each, project, name) for id, each in sorted(stored.items())}
        order = TopologicalSorter({id: node.parents for id, node in nodes.items()}).static_order()
        adapter = content["metadata"].get("adapter_type") or ""
        manifest = Manifest(project, name, adapter, {id: nodes[id] for id in order if id in nodes})
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise JobError(f"{file} is not a manifest of dbt 1.x ({type(error).__name__}: {error})") from None
    for node in manifest.nodes.values():
        if node.kind == "model" and node.relation and node.sql is None:
            raise JobError(f"{file} has no compiled SQL for the model {node.name}; {_COMPILE_HINT}")
    return manifest


def _is_enabled(stored: dict[str, Any]) -> bool:
    return bool(stored.get("config", {}).get("enabled", True))


def _node(stored: dict[str, Any], project: Path, project_name: str) -> Node:
    test, parents = stored.get("test_metadata") or {}, stored.get("depends_on", {}).get("nodes", [])
    package = stored.get("package_name", project_name)
    is_own = package == project_name or not project_name
    home = project if is_own else project / "dbt_packages" / package
    config = stored.get("config", {})
    is_stored = stored["resource_type"] != "test" and config.get("materialized") != "ephemeral"
    names = (stored.get("schema"), stored.get("identifier") or stored.get("alias") or stored["name"])
    return Node(
        "Python model" if stored.get("language") == "python" else stored["resource_type"],
        stored["name"],
        (stored.get("relation_name") or ".".join(filter(None, names))) if is_stored else "",
        stored.get("compiled_code") or stored.get("compiled_sql"),
        project / stored["compiled_path"] if stored.get("compiled_path") else home / stored["original_file_path"],
        stored.get("description") or "",
        config,
        parents,
        ".".join(filter(None, [test.get("namespace"), test.get("name")])).removeprefix("dbt."),
        test.get("kwargs", {}),
        stored.get("attached_node") or [None, *parents][-1] or "",
    )
