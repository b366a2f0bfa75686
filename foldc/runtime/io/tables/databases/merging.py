"""The statements of a merge. They need no unique index, since the run holds the table's lock."""

from __future__ import annotations

from collections.abc import Sequence

from foldc.runtime.io.tables.databases.database import Database, TableName, listed, quoted
from foldc.runtime.io.tables.errors import repeated_key


def merge_rows(
    database: Database, table: TableName, staged: str, columns: Sequence[str], keys: Sequence[str], flag: str | None
) -> None:
    """`flag` is the column of `staged` that is true for a key to delete. A row that stays the same is not written."""
    _refuse_equal_keys(database, table, staged, keys)
    held, given = f"{table} AS held", f"{staged} AS given"
    matches = " AND ".join(f"held.{key} = given.{key}" for key in map(quoted, keys))
    is_kept = f"NOT given.{quoted(flag)}" if flag else "TRUE"
    if flag:
        deleted = f"SELECT {listed(keys)} FROM {given} WHERE {quoted(flag)}"
        database.execute(f"DELETE FROM {table} WHERE ({listed(keys)}) IN ({deleted})")
    if others := [quoted(name) for name in columns if name not in keys]:
        settings = ", ".join(f"{name} = given.{name}" for name in others)
        differs = " OR ".join(database.differ(f"held.{name}", f"given.{name}") for name in others)
        database.execute(f"UPDATE {held} SET {settings} FROM {given} WHERE {matches} AND {is_kept} AND ({differs})")
    values = ", ".join(f"given.{quoted(name)}" for name in columns)
    database.execute(
        f"{database.insertion(table, columns)} SELECT {values} FROM {given} LEFT JOIN {held} ON {matches} "
        f"WHERE held.{quoted(keys[0])} IS NULL AND {is_kept}"
    )


def _refuse_equal_keys(database: Database, table: TableName, staged: str, keys: Sequence[str]) -> None:
    """Keys that differ for foldc may be equal by the table's types and collations, which the union takes on."""
    names = listed(keys)
    texts = ", ".join(f"CAST({quoted(key)} AS text)" for key in keys)
    both = f"SELECT {names} FROM {table} WHERE FALSE UNION ALL SELECT {names} FROM {staged} AS given"
    for key in database.rows(f"SELECT {texts} FROM ({both}) AS keyed GROUP BY {names} HAVING count(*) > 1 LIMIT 1"):
        raise repeated_key(key)
