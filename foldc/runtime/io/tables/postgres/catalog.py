"""Finds tables and their columns in PostgreSQL's catalog."""

from __future__ import annotations

import re

from foldc.runtime.io.tables.databases.database import MARK, TableName, literal
from foldc.runtime.io.tables.errors import TableError

_NAME_BYTES = 63
_PART = r'"(?:[^"]|"")+"|[^".]+'
_RELATIONS = "pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"
# The tables that this connection has locked, but for the catalog's own.
LOCKED_QUERY = f"""SELECT n.nspname::text, c.relname::text FROM {_RELATIONS} JOIN pg_locks ON relation = c.oid
    WHERE pid = pg_backend_pid() AND n.nspname <> 'pg_catalog'"""


def refuse_long_name(name: str) -> None:
    if len(name.encode()) > _NAME_BYTES:
        raise TableError(f"PostgreSQL would cut the name `{name}`, which has more than {_NAME_BYTES} bytes")


def parsed_name(text: str) -> TableName:
    """Letter case counts. A part needs double quotes only if it holds a dot or one of those."""
    if not (match := re.fullmatch(rf"(?:({_PART})\.)?({_PART})", text)):
        raise TableError("its name must be TABLE or SCHEMA.TABLE; put a part that holds a dot in double quotes")
    name = TableName(*(part[1:-1].replace('""', '"') if part[:1] == '"' else part for part in match.groups("")))
    for part in name:
        refuse_long_name(part)
    return name


def schema_query(name: str) -> str:
    """The first schema of the search path that has the table, or else the one in which it would be created."""
    return f"""SELECT coalesce((
        SELECT n.nspname FROM {_RELATIONS} WHERE c.relname = {literal(name)} AND n.nspname = ANY(current_schemas(true))
        ORDER BY array_position(current_schemas(true), n.nspname) LIMIT 1), current_schema())::text"""


def _named(name: TableName) -> str:
    return f"FROM {_RELATIONS} WHERE n.nspname = {literal(name.schema)} AND c.relname = {literal(name.name)}"


def lockable_query(name: TableName, privileges: str) -> str:
    """Has a row if LOCK TABLE would work, which takes one of these privileges on the whole table."""
    return f"SELECT 1 {_named(name)} AND c.relkind IN ('r', 'p', 'v') AND has_table_privilege(c.oid, '{privileges}')"


def relation_query(name: TableName) -> str:
    """Whether foldc made it, and whether COPY does to it what INSERT does."""
    return f"""SELECT coalesce(starts_with(obj_description(c.oid, 'pg_class'), '{MARK}'), false),
        c.relkind IN ('r', 'p') AND NOT c.relrowsecurity AND NOT c.relhasrules {_named(name)}"""


def columns_query(name: TableName) -> str:
    """The arguments of `column_of`. Each step goes from a domain to its base, or from an array to its items."""
    return f"""WITH RECURSIVE steps(position, name, label, type, modifier, is_array, depth) AS (
            SELECT attnum, attname::text, format_type(atttypid, atttypmod), atttypid, atttypmod, false, 0
            FROM pg_attribute WHERE attrelid = (SELECT c.oid {_named(name)}) AND attnum > 0 AND NOT attisdropped
          UNION ALL
            SELECT position, name, label, CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END,
                greatest(modifier, typtypmod), is_array OR typtype <> 'd', depth + 1
            FROM steps JOIN pg_type ON oid = type
            WHERE typtype = 'd' OR typinput = 'array_in'::regproc AND NOT is_array)
        SELECT DISTINCT ON (position) name, label,
            CASE WHEN typnamespace = 'pg_catalog'::regnamespace THEN typname::text ELSE '' END, modifier, is_array
        FROM steps JOIN pg_type ON oid = type ORDER BY position, depth DESC"""


def cascades_query(name: TableName) -> str:
    """The other tables whose rows a DELETE from this one would change, as SQL."""
    return f"""SELECT DISTINCT conrelid::regclass::text FROM pg_constraint
        WHERE confrelid = (SELECT c.oid {_named(name)}) AND conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')"""
