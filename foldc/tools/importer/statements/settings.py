"""The statements that change no rows: SET, transactions and the upkeep of tables."""

from __future__ import annotations

import re
from collections.abc import Mapping

from foldc.tools.importer.statements.parsing import Statement

_UPKEEP = re.compile(
    r"""(begin|start\s+transaction|commit|end|analyze|vacuum|checkpoint|refresh\s+table|msck|uncache|clear\s+cache
    |optimize|add\s+jar
    |alter\s+table\s+\S+\s+(recover\s+partitions|add\s+(if\s+not\s+exists\s+)?partition(?![^;]*location))
    |create\s+(schema|database|(unique\s+)?index)
    |drop\s+index|comment\s+on|grant|revoke|install|load\s+\w+\s*(;|$))(?!\w)""",
    re.IGNORECASE | re.VERBOSE,
)
_SET = re.compile(
    r"(?:set|pragma)\s+(?:(?:session|local|global)\s+)?([\w.:-]+)\s*(?:=|\sto\s|(?<=time)\s+zone\s)\s*(.*?)\s*(?:;[^;]*)?",
    re.IGNORECASE | re.DOTALL,
)
# Those that tune an engine's speed, memory or files.
_TUNING = re.compile(
    r"""(mapred|mapreduce|tez|yarn|dfs|io|parquet|orc)\..*
    |hive\.(exec|auto|merge|optimize|vectorized|tez|cbo|stats|map|mapjoin|mapred|execution|cli|enforce)\..*
    |hive\.(groupby\.skewindata|support\.concurrency|input\.format|skewjoin\..*|fetch\.task\..*)
    |spark\.(executor|driver|default|dynamicallocation|memory|shuffle|app|yarn|speculation|network)\b.*
    |spark\.sql\.(shuffle|adaptive|autobroadcastjointhreshold|broadcasttimeout|cbo|parquet\.compression|files\.max).*
    |threads|(max_)?memory(_limit)?|temp_directory|preserve_insertion_order|enable_\w+
    |(maintenance_)?work_mem|\w+_timeout|client_min_messages|max_parallel_\w+|synchronous_commit|application_name""",
    re.VERBOSE,
)

# Those that say what a pipeline assumes anyway, as `name=value`.
_ASSUMED = re.compile(
    r"""(time|timezone|spark\.sql\.session\.timezone|hive\.local\.time\.zone)=(etc/)?(utc|gmt)
    |spark\.sql\.ansi\.enabled=true|search_path=(public|main)|standard_conforming_strings=on|client_encoding=utf-?8""",
    re.VERBOSE,
)


class Settings:
    def __init__(self, has_variables: bool, variables: Mapping[str, str]) -> None:
        self.has_variables = has_variables
        self.variables = dict(variables)
        # Spark's, which decides what INSERT OVERWRITE replaces.
        self.overwrite_mode = "static"

    def absorb(self, statement: Statement) -> bool:
        """Whether the statement is one of these. Raises CompileError for a setting that could change the rows."""
        if not (setting := _SET.fullmatch(statement.code)):
            return bool(_UPKEEP.match(statement.code))
        name, value = re.sub("^(hiveconf|hivevar):", "", setting[1]), setting[2]
        is_assumed = _ASSUMED.fullmatch(f"{name}={value}".replace("'", "").lower())
        is_variable = self.has_variables and not name.lower().startswith(("hive.", "spark.")) and "=" in setting[0]
        if name.lower() == "spark.sql.sources.partitionoverwritemode":
            self.overwrite_mode = value.lower()
        elif not (_TUNING.fullmatch(name.lower()) or is_assumed or is_variable):
            hint = "remove the statement, if its default gives the rows that you want"
            raise statement.error_at_start(f"the setting `{name}` may change what the queries mean", hint)
        self.variables[name] = value
        return True
