"""Hints for the names that users of SQL, pandas and Spark bring along. They come before any guess by spelling."""

from collections.abc import Collection, Mapping

from foldc.hints import Replacement
from foldc.model.spelling import bare_name

CONVERSION = "a type's name converts: `int(x)`, `float(x)`, `text(x)`"
_TIME_PARTS = "write `year(time)`, `month(time)`, `hour(time)` and so on"
_LIKE = "use `contains`, `starts_with`, `ends_with` or `matches`"
_CLOCK = "a run has no clock, so that it can be repeated; declare `param today: date`, and pass `--set today=...`"
_CLOCK_NAMES = "now today current_date current_timestamp current_time localtimestamp sysdate getdate curdate utcnow"


def _by_name(hints: Mapping[str, str]) -> dict[str, str]:
    """Each key lists the names that get its hint."""
    return {bare_name(name): hint for names, hint in hints.items() for name in names.split()}


def _respelled(spellings: Mapping[str, str]) -> dict[str, str]:
    """A single word becomes a quick fix, so it must mean the same with the same arguments. Else give a whole form."""
    return _by_name({names: ours if ours.isidentifier() else f"write `{ours}`" for names, ours in spellings.items()})


def _hint(hints: Mapping[str, str], name: str) -> str | None:
    hint = hints.get(bare_name(name))
    return Replacement.of(name, hint) if hint and hint.isidentifier() else hint


_FUNCTIONS = _respelled(
    {
        "avg average": "mean",
        "std stdev stddev_samp": "stddev",
        "var var_samp": "variance",
        "percentile percentile_cont quantile_cont percentile_approx approx_quantile": "quantile",
        "nunique n_unique approx_count_distinct": "count_distinct",
        "arg_min": "min_by",
        "idxmin": "min_by(x, key)",
        "arg_max": "max_by",
        "idxmax": "max_by(x, key)",
        "first_value any_value": "first",
        "last_value": "last",
        "array_agg collect_list list_agg": "collect",
        "collect_set": "collect(distinct x)",
        "string_agg group_concat": "join_text(collect(x), separator)",
        "bool_or": "max",
        "bool_and every": "min",
        "lag shift": "previous",
        "lead": "next",
        "cumsum": "running_sum",
        "ffill": "fill_forward",
        "ifnull nvl fillna fill_null": "coalesce",
        "isnull isna": "x is null",
        "notnull notna is_not_null": "x is not null",
        "isin": "x in [a, b]",
        "iif iff when where case": "if c then a else b",
        "power": "pow",
        "log2": "ln(x) / ln(2)",
        "ceiling": "ceil",
        "mod pmod": "a % b",
        "sign signum": "int(x > 0) - int(x < 0)",
        "pi": "radians(180)",
        "cot": "1 / tan(x)",
        "log1p": "ln(1 + x)",
        "sinh": "(exp(x) - exp(-x)) / 2",
        "cosh": "(exp(x) + exp(-x)) / 2",
        "tanh": "1 - 2 / (exp(2 * x) + 1)",
        "clip clamp": "least(greatest(x, low), high)",
        "len size char_length strlen array_length cardinality": "length",
        "str string to_string": "text",
        "left": "substring(text, 0, n)",
        "right": "substring(text, -n)",
        "strip btrim": "trim",
        "ltrim lstrip": r"replace_regex(text, r'^\s+', '')",
        "rtrim rstrip": r"replace_regex(text, r'\s+$', '')",
        "lcase to_lower": "lower",
        "ucase to_upper": "upper",
        "rjust": "pad_left",
        "zfill": 'pad_left(text, width, "0")',
        "ljust": "pad_right",
        "concat_ws array_join array_to_string join": "join_text(items, separator)",
        "string_split str_split": "split",
        "regexp_like regexp_matches regexp rlike": "matches",
        "match": "matches(text, regex)",
        "regexp_extract regexp_substr": "extract(text, regex, group)",
        "regexp_extract_all findall": "extract_all(text, regex, group)",
        "array_contains list_contains": "contains",
        "array_sort list_sort sort_array sorted": "sort",
        "array_distinct list_distinct unique": "distinct",
        "array list": "[a, b]",
        "struct named_struct": "{ name: value }",
        "json_extract json_extract_string json_value get_json_object": "json_text",
        "sha2": "sha256",
        "hash": "bucket(text, n)",
        "to_date": "date",
        "to_timestamp to_datetime strptime": "timestamp",
        "strftime": "format_time",
        "date_format to_char": 'format_time(time, "%Y-%m-%d")',
        "date_trunc": 'truncate(time, "month")',
        "date_add days timedelta": "add_days(time, n)",
        "hours minutes seconds": "add_seconds(time, n)",
        "date_sub": "add_days(time, -n)",
        "day_of_month": "day",
        "quarter": "(month(time) + 2) // 3",
        "unix_timestamp epoch": "epoch_seconds",
        "from_unixtime": "from_epoch_seconds",
        "from_utc_timestamp tz_convert": "to_zone",
        "to_utc_timestamp tz_localize": "from_zone",
    }
) | _by_name(
    {
        _CLOCK_NAMES: _CLOCK,
        "rand random uuid sample": "every run gives the same rows; to sample them, `filter bucket(text(id), 100) < 5`",
        "cast convert astype to_number to_numeric": CONVERSION,
        "try_cast safe_cast": "write `try_int(x)`, `try_float(x)`, `try_date(x)` and so on",
        "trunc": '`int(x)` drops a fraction, and `truncate(time, "month")` cuts a time',
        "date_diff timestamp_diff": "`days_between(a, b)` and `seconds_between(a, b)` give `b - a`",
        "date_part": _TIME_PARTS,
        "log": "write `ln`, or `log10` for base 10",
        "substr mid": "write `substring`, which counts from 0",
        "lpad": "write `pad_left`, which keeps a longer text whole",
        "rpad": "write `pad_right`, which keeps a longer text whole",
        "regexp_replace sub": "write `replace_regex`, which takes the text first and replaces every match",
        "day_of_week isodow": "write `weekday`, which is 0 for Monday",
        "instr strpos position locate index": "write `find(text, part)`, which counts from 0",
        "split_part": "write `split(text, separator)[position]`, which counts from 0",
        "like ilike": _LIKE,
        "explode unnest": "it is a step: `explode NAME = LIST`",
        "col lit": "write the column's name, or the value, by itself",
        "mode": "count each value with `reduce by`, and then take `max_by(value, n)`",
    }
)
_VALUES = _respelled({"true": "true", "false": "false", "null none nil": "null"}) | _by_name({_CLOCK_NAMES: _CLOCK})

_PHASES = _respelled(
    {
        "group group_by agg aggregate summarize": "reduce by KEY { NAME = AGGREGATE }",
        "count": "reduce { n = count() }",
        "distinct drop_duplicates unique": "reduce by COLUMN, COLUMN { }",
        "where having qualify query": "map { filter CONDITION }",
        "dropna": "map { filter COLUMN is not null }",
        "sample": "map { filter bucket(text(id), 100) < 5 }",
        "with_column with_columns assign mutate": "map { set NAME = VALUE }",
        "inner merge": "join DATASET on KEY else drop",
        "left left_join": "join DATASET on KEY else null",
        "full outer": "join DATASET on KEY else both",
        "concat union_all union_by_name": "union DATASET",
        "show display": "print",
        "save to_csv to_parquet": 'write csv("PATH")',
    }
) | _by_name(
    {
        "sort sort_by sort_values order_by": "sort in an output or a window, with `order by`",
        "head top": "end an output with `order by COLUMN limit N`, or use `take N` in a window",
        "pivot pivot_table": "in a `reduce`, give each new column an aggregate such as `sum(x) where CONDITION`",
        "unpivot melt": "`explode` a list of records, one for each column",
    }
)
# Words at which the parser stops, or that it has just taken for a name.
_KEYWORDS = _respelled(
    {
        "where": "filter",
        "group": "reduce by KEY { ... }",
        "elif": "else if",
        "case when": "if c then a else b",
        "mod": "a % b",
        "div": "a // b",
        "isnull none": "x is null",
        "using": "on KEY",
        "let": "set NAME = VALUE",
        "def lambda": "fn NAME(PARAMETER: TYPE) = VALUE",
        "with": "NAME = DATASET -> PHASE",
        "read_csv": 'read csv("PATH") { COLUMN: TYPE, ... }',
    }
) | _by_name(
    {
        "sort": "sort in an output or a window, with `order by`",
        "as": "a name goes first: `name = value`",
        "like ilike rlike regexp": _LIKE,
        "interval": "use `add_days`, `add_months` or `add_seconds`",
    }
)
# Calls whose brackets hold more than values in SQL.
_SPECIAL_CALLS = {"cast": CONVERSION, "trycast": _FUNCTIONS["trycast"], "extract": _TIME_PARTS}

_TYPES = _respelled(
    {
        "str string varchar char utf8 object": "text",
        "integer bigint smallint tinyint long int32 int64": "int",
        "double real number float32 float64": "float",
        "numeric": "decimal(18, 2)",
        "boolean": "bool",
        "datetime datetime64 timestamptz": "timestamp",
        "array": "list<text>",
        "struct record": "{ name: text, ... }",
    }
)

# Ours, which a format may lack.
_OPTIONS = _by_name(
    {
        "sep delimiter delim": "separator",
        "quotechar": "quote",
        "escapechar": "escape",
        "nulls na_values null_value null_values nullstr": "null",
        "skipfooter": "footer",
        "skiprows": "preamble",
        "decimal": "decimal_mark",
        "has_header": "header",
        "charset": "encoding",
        "filename": "source",
        "record_path": "at",
        "bad_records_path": "rejects",
    }
)
_READ_OPTIONS = _by_name(
    {
        "schema infer_schema dtype types columns names usecols parse_dates": (
            "declare the columns after the brackets, as in `{ name: text }`; `foldc init FILE` finds them"
        ),
        "on_bad_lines ignore_errors mode": "give `rejects` the path of a file for the bad rows",
        "nrows limit": "an output takes `order by` and `limit`",
        "hive_partitioning": "declare the column as `day: date from folder`",
        "lines multiline": "`read jsonl` takes an object on each line, and `read json` any other layout",
    }
)
_WRITE_OPTIONS = _by_name(
    {
        "mode append overwrite if_exists": (
            'a run replaces its output; to add to one, `bin by` a column such as the day, with `replace = "bins"`'
        ),
        "partition_by partition_cols": "write `bin by COLUMN` after the brackets",
        "compression codec": "end the file's name with `.gz` or `.zst`",
        "index": "no index is ever written",
    }
)


def function_hint(name: str) -> str | None:
    return _hint(_FUNCTIONS, name)


def special_call_hint(name: str) -> str | None:
    return _SPECIAL_CALLS.get(bare_name(name))


def phase_hint(name: str) -> str | None:
    return _hint(_PHASES, name)


def keyword_hint(word: str) -> str | None:
    return _hint(_KEYWORDS, word)


def value_hint(name: str) -> str | None:
    return _hint(_VALUES, name)


def type_hint(name: str) -> str | None:
    return _hint(_TYPES, name)


def option_hint(name: str, allowed: Collection[str]) -> str | None:
    """`allowed` are the options of the `read`, `write` or import."""
    key = bare_name(name)
    if _OPTIONS.get(key) in allowed:
        return Replacement.of(name, _OPTIONS[key])
    return _READ_OPTIONS.get(key) if "source" in allowed else _WRITE_OPTIONS.get(key) if "replace" in allowed else None
