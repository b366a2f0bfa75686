"""Imports files of SQL: from their text to that of a checked pipeline."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlglot import exp

from foldc.check import Checked, check_text
from foldc.model.errors import JobError, UsageError
from foldc.model.wording import shown_path
from foldc.runtime.io.storage.names import is_within
from foldc.source import CompileError
from foldc.syntax.suggestions import quoted
from foldc.tools.importer.refusals import Refusal
from foldc.tools.importer.relations import Relation, Write
from foldc.tools.importer.statements.outputs import Output, all_outputs
from foldc.tools.importer.statements.parsing import Statement, read_sql, statements_in
from foldc.tools.importer.statements.script import Script
from foldc.tools.importer.tables.catalog import CatalogEntry
from foldc.tools.importer.tables.history import TableName
from foldc.tools.importer.tables.sources import Warehouse
from foldc.tools.importer.values import DIALECTS
from foldc.tools.importer.writing import OUT_FOLDER, pipeline_text
from foldc.tools.init.data import Data


@dataclass(frozen=True)
class Imported:
    text: str
    checked: Checked
    script: Script
    # In the order of the pipeline's own.
    outputs: Sequence[Output]


@contextmanager
def refusals_at(statement: Statement) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise statement.error_for(refusal) from None
    except RecursionError:
        raise statement.error_at_start("this statement is nested too deeply", "split it into views") from None


def import_sql(
    files: Sequence[Path],
    warehouse: Warehouse,
    dialect: str,
    pipeline: Path,
    *,
    variables: Mapping[str, str] | None = None,
    keep: Collection[str] = (),
) -> Imported:
    """The files are one script. Nothing is written, but paths are relative to `pipeline`.

    Raises CompileError with the refusal of each statement that does not depend on a refused one.
    """
    script = Script(warehouse, DIALECTS[dialect], variables or {})
    texts = {str(file): read_sql(file, script.dialect.sqlglot) for file in files}
    errors: list[CompileError] = []
    spoilt: set[str] = set()
    for file in map(str, files):
        for statement in statements_in(file, texts[file], script.dialect.sqlglot):
            try:
                _run(script, statement, spoilt)
            except CompileError as error:
                errors.append(error)
    if errors:
        raise CompileError([each for error in errors for each in error.diagnostics], texts)
    return written(script, _stored_outputs(script, keep), pipeline)


def _run(script: Script, statement: Statement, spoilt: set[str]) -> None:
    """`spoilt` has the names of the tables that refused statements were to make."""
    if script.settings.has_variables:
        statement = statement.with_variables(script.settings.variables, script.dialect.sqlglot)
    if script.settings.absorb(statement):
        return
    with refusals_at(statement):
        node, comments = statement.parse(script.dialect.sqlglot, script.dialect.name)
        target = node.this.find(exp.Table) if isinstance(node, exp.Create | exp.Insert) and node.this else None
        is_spoilt = any(table.name.lower() in spoilt for table in node.find_all(exp.Table))
        made = {target.name.lower()} if target else set()
        spoilt |= made
        if not is_spoilt:
            script.run(node, statement.body, comments)
            spoilt -= made


def _is_step(table: CatalogEntry) -> bool:
    """Whether the script makes it only for later statements to read."""
    return table.is_created and table.is_read and not (table.declaration.is_external or table.declaration.partitions)


def kept_tables(script: Script, keep: Collection[str]) -> Iterator[TableName]:
    """Those that `--keep` names."""
    made = script.catalog.written_tables()
    for wish in keep:
        if not (names := [name for name in made if wish.lower() in (name.name.lower(), str(name).lower())]):
            raise UsageError(f"--keep {wish}: the SQL leaves no table or view of that name")
        yield from names


def _stored_outputs(script: Script, keep: Collection[str]) -> list[TableName]:
    tables = script.catalog.written_tables()
    asked = set(kept_tables(script, keep))
    stored = [name for name, table in tables.items() if not (table.view or table.declaration.is_temporary)]
    if steps := [name for name in stored if _is_step(tables[name]) and name not in asked]:
        listing = quoted(list(map(str, steps)))
        script.notes.append(f"tables that later statements read are not written: {listing}; --keep NAME writes one")
    return [name for name in tables if name in asked or (name in stored and name not in steps)]


def written(script: Script, tables: Sequence[TableName], pipeline: Path, checks: Sequence[Relation] = ()) -> Imported:
    """Ends a script that is to write these tables."""
    try:
        outputs = all_outputs(script.catalog, script.outputs, tables)
    except Refusal as refusal:
        raise JobError(f"a view that is an output cannot be read when the SQL ends: {refusal.message}") from None
    if not outputs:
        raise JobError("the SQL has no query, and makes no table or view")
    writes = [output.write for output in outputs]
    _refuse_overlaps(script, writes, pipeline)
    try:
        text = pipeline_text([*checks, *writes], script.catalog.sources, script.named, pipeline.parent)
        return Imported(text, check_text(text, pipeline), script, outputs)
    except CompileError as error:
        first = error.diagnostics[0]
        line = [*error.texts.get(first.span.file, "").split("\n")[first.span.line - 1 :], ""][0].strip()
        raise JobError(
            f"the pipeline for this SQL does not compile: {first.message}\n  in: {line[:200]}\n"
            "  Unless that names a limit, it is a bug in foldc. Another way to write that part of the SQL may avoid it."
        ) from None
    except RecursionError:
        raise JobError("the SQL has too many steps for one pipeline; import it in parts") from None


def _refuse_overlaps(script: Script, outputs: Sequence[Write], pipeline: Path) -> None:
    """A run would refuse them too."""
    for write in outputs:
        path = os.path.realpath(pipeline.parent / OUT_FOLDER / write.path)
        for data in (source.data for source in script.catalog.sources.values()):
            start, glob = (data.start, data.glob) if isinstance(data, Data) else (data.location, [])
            if is_within(start := os.path.realpath(start), path) or (is_within(path, start) and not glob):
                raise JobError(
                    f"the output {shown_path(path)} would overlap the input {shown_path(start)}; "
                    "put the pipeline in another folder with -o"
                )
