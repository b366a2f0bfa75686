"""Runs a project's models as a script: seeds and sources are its tables, and each model makes another."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from sqlglot import exp

from foldc.model.errors import UsageError
from foldc.tools.importer.dbt.manifest import Manifest, Node, read_manifest
from foldc.tools.importer.dbt.tests import Assertions
from foldc.tools.importer.importing import Imported, kept_tables, refusals_at, written
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.relations import Relation
from foldc.tools.importer.statements.parsing import Statement, statements_in
from foldc.tools.importer.statements.script import Script
from foldc.tools.importer.tables.catalog import CatalogEntry
from foldc.tools.importer.tables.declarations import Declaration, DeclaredColumn
from foldc.tools.importer.tables.sources import Warehouse
from foldc.tools.importer.values import DIALECTS, column_type

_ADAPTERS = {"databricks": "spark"}


def import_project(
    path: Path, warehouse: Warehouse, dialect: str | None, pipeline: Path, *, keep: Collection[str] = ()
) -> Imported:
    """The outputs are the models that dbt stores as tables, and the views that no model reads."""
    manifest = read_manifest(path)
    if (dialect := dialect or _ADAPTERS.get(manifest.adapter, manifest.adapter)) not in DIALECTS:
        raise UsageError(f"the project was compiled for {manifest.adapter}; name the nearest --dialect, and check it")
    script = Script(warehouse, DIALECTS[dialect], {})
    for node in manifest.nodes.values():
        script.notes += _notes_on(node)
        if node.kind == "seed":
            _add_seed(script, node)
        elif node.kind == "model" and node.relation:
            _add_model(script, node)
    tables, asked = script.catalog.written_tables(), set(kept_tables(script, keep))
    stored = [name for name, table in tables.items() if name in asked or not (table.view and table.is_read)]
    tests = [node for node in manifest.nodes.values() if node.kind == "test"]
    assertions = Assertions(script.dialect, lambda id: _rows_of(script, manifest, id))
    script.notes += assertions.add_all(tests)
    return written(script, stored, pipeline, list(assertions.phases.values()))


def _notes_on(node: Node) -> list[str]:
    notes = []
    if node.kind in ("snapshot", "Python model"):
        notes.append(f"the {node.kind} {node.name} is left out; a model that reads it needs its table's file")
    if node.config.get("materialized") == "incremental":
        notes.append(f"the model {node.name} is incremental, and is built whole on each run")
    if node.kind == "operation" or node.config.get("pre-hook") or node.config.get("post-hook"):
        notes.append(f"the hooks of {node.name} are left out")
    return notes


def _table_node(script: Script, node: Node) -> exp.Table:
    statement = Statement(str(node.file), f"SELECT * FROM {node.relation}")
    with refusals_at(statement):
        query, _ = statement.parse(script.dialect.sqlglot, script.dialect.name)
        if not (table := query.find(exp.Table)):
            raise Refusal(query, "this names no table")
    return table


def _rows_of(script: Script, manifest: Manifest, id: str) -> Relation:
    if not manifest.nodes[id].relation:
        raise Refusal(exp.Null(), "its model is ephemeral")
    return script.catalog.relation(_table_node(script, manifest.nodes[id]))


def _add_seed(script: Script, seed: Node) -> None:
    target = _table_node(script, seed)
    options = {"header": "true"} | ({"sep": mark} if (mark := seed.config.get("delimiter", ",")) != "," else {})
    declaration = Declaration(options=options, location=str(seed.file))
    if given := {name.lower(): type for name, type in (seed.config.get("column_types") or {}).items()}:
        with refusals_at(Statement(str(seed.file), seed.name)):
            for name, type in script.catalog.warehouse.source(
                target, seed.name, str(seed.file), declaration
            ).spec.declared:
                if name.lower() in given:
                    sql_type = exp.DataType.build(given[name.lower()], dialect=script.dialect.sqlglot, udt=True)
                    type = column_type(sql_type, script.dialect)
                declaration.columns.append(DeclaredColumn(name, type))
    script.catalog.tables[script.catalog.name_of(target)] = CatalogEntry(declaration)


def _add_model(script: Script, model: Node) -> None:
    target, dialect, file = _table_node(script, model), script.dialect, str(model.file)
    text = (model.sql or "").replace("\r\n", "\n")
    statement, *others = list(statements_in(file, text, dialect.sqlglot)) or [Statement(file, "SELECT")]
    with refusals_at(statement):
        query, comments = statement.parse(dialect.sqlglot, dialect.name)
        if others or not isinstance(query, exp.Query | exp.Values):
            raise Refusal(query, "a model must be one query")
        for table in query.find_all(exp.Table):
            if table.db and table.parts == target.parts:
                raise Refusal(table, "the model reads its own table", "compile the project with --full-refresh")
        comments = (*filter(None, [model.description.partition("\n\n")[0]]), *comments)
        script.create(target, Declaration(), query, comments, is_view=model.config.get("materialized") == "view")
