"""What random expressions are made of: for each kind of value, the forms that give it in each family of dialects.

`{int}` stands for an expression of that kind, and `{a|b}` for one of the choices. `{same}` is the kind being made.
Forms are split at `;`.
"""

UNIT = "{year|quarter|month|week|day|hour|minute|second}"
INTERVAL = "INTERVAL '{1|2|13|-1}' {YEAR|MONTH|DAY|HOUR|MINUTE|SECOND}"
COMPARED = "{=|<>|<|<=|>|>=|IS DISTINCT FROM|IS NOT DISTINCT FROM}"
SMALL = "{-9|-2|-1|0|1|2|3|9}"
PATTERN = r"'{a%|%b|%a%|_b%|%|ab|a_b%c|%\%_|%.%|A%}'"
REGEX = "'{a|^a|b$|[a-c]+|(a)(b)|[0-9]+|a.|, *}'"

LITERALS = {
    "int": "0; 1; 2; 3; (-2); 10",
    "decimal": "0.5; 1.0; 0.10; (-2.25); 100.0; 0.001",
    "float": "CAST(0.5 AS DOUBLE PRECISION); CAST(-3 AS DOUBLE PRECISION); CAST(1.005 AS DOUBLE PRECISION)",
    "text": "''; 'a'; 'b'; ','; ' '; 'it s \"x\"'",
    "date": "DATE '2024-02-29'; CAST('2023-03-31' AS DATE)",
    "timestamp": "TIMESTAMP '2024-02-29 12:00:00'",
    "bool": "true; false",
}
ANY_KIND = """
    CASE WHEN {bool} THEN {same} ELSE {same} END; CASE {int} WHEN 1 THEN {same} WHEN {int} THEN {same} END;
    coalesce({same}, {same}); nullif({same}, {same}); {greatest|least}({same}, {same});
    {greatest|least}({same}, {same}, {same}); CASE WHEN {bool} THEN NULL ELSE {same} END
"""
VALUES = {
    "all": {
        "int": """
            ({int} {+|-|*} {int}); (- {int}); abs({int}); ({int} % {3|-2|2}); mod({int}, nullif({int}, 0));
            CAST({number} AS {INT|BIGINT}); CAST({bool} AS INT); length({text}); position({text} IN {text});
            CAST(extract({year|quarter|month|week|day|dow|doy} FROM {time}) AS INT);
            CAST(extract({hour|minute} FROM {timestamp}) AS INT); CAST(CAST({int} AS VARCHAR(30)) AS BIGINT)
        """,
        "decimal": """
            ({decimal} {+|-|*} {exact}); ({int} {+|*} {decimal}); (- {decimal}); abs({decimal});
            ({decimal} % {2|0.3|-1.5}); round({decimal}); round({decimal}, {-1|0|1|3}); {floor|ceil}({decimal});
            CAST({number} AS DECIMAL({9, 1|12, 4|10, 0})); coalesce({exact}, {decimal}); greatest({decimal}, {int});
            CASE WHEN {bool} THEN {int} ELSE {decimal} END; CAST(CAST({decimal} AS VARCHAR(30)) AS DECIMAL(12, 1))
        """,
        "float": """
            ({float} {+|-|*} {number}); ({exact} {+|*} {float}); ({number} / nullif({float}, 0)); ({float} / {2|0.5});
            CAST({number} AS DOUBLE PRECISION); abs({float}); round({float}); coalesce({float}, {exact});
            sqrt(abs({float})); {ln|log10}(abs({float}) + 1); power({float}, 2); {sin|cos|atan|radians}({float});
            exp(least({float}, 3))
        """,
        "text": f"""
            ({{text}} || {{text}}); concat({{text}}, {{plain}}); concat_ws({{text}}, {{text}}, {{text}});
            {{lower|upper|trim|ltrim|rtrim|reverse|md5}}({{text}}); trim({{BOTH|LEADING|TRAILING}} 'a' FROM {{text}});
            substring({{text}}, {SMALL}); substr({{text}}, {SMALL}, {{0|1|3}});
            substring({{text}} FROM CAST({{int}} AS INT) FOR CAST(abs({{int}}) AS INT));
            {{left|right}}({{text}}, {SMALL}); {{left|right}}({{text}}, CAST({{int}} AS INT));
            replace({{text}}, {{text}}, {{text}}); {{lpad|rpad}}({{text}}, {{1|4}}, '*');
            split_part({{text}}, '{{,| |b}}', {{1|2|5|-1}}); CAST({{plain}} AS VARCHAR(30));
            CAST({{bool}} AS VARCHAR(30)); regexp_replace({{text}}, {REGEX}, '{{|-|x.}}');
            repeat({{text}}, {{-1|0|2}})
        """,
        "date": "({date} {+|-} {1|30}); CAST({timestamp} AS DATE); CAST(CAST({time} AS VARCHAR(30)) AS DATE)",
        "timestamp": f"""
            ({{timestamp}} {{+|-}} {INTERVAL}); CAST({{date}} + {INTERVAL} AS TIMESTAMP);
            CAST(date_trunc('{UNIT}', {{time}}) AS TIMESTAMP); coalesce({{timestamp}}, {{date}});
            CAST(CAST({{time}} AS VARCHAR(30)) AS TIMESTAMP); ({{timestamp}} + INTERVAL '1' DAY * {{int}})
        """,
        "bool": f"""
            ({{number}} {COMPARED} {{number}}); ({{int}} {COMPARED} {{int}}); ({{text}} {COMPARED} {{text}});
            ({{time}} {COMPARED} {{time}}); ({{date}} {COMPARED} '2024-02-29'); ({{int}} {COMPARED} '2');
            ({{date}} {{<|=}} {{date}} + {INTERVAL}); ({{bool}} {{AND|OR}} {{bool}}); (NOT {{bool}});
            ({{any}} IS {{|NOT}} NULL); ({{bool}} IS {{|NOT}} {{TRUE|FALSE}});
            ({{number}} {{|NOT}} BETWEEN {{number}} AND {{number}}); ({{exact}} {{|NOT}} IN (1, {{exact}}, {{2|NULL}}));
            ({{text}} {{|NOT}} IN ('a', {{text}})); ({{text}} {{|NOT}} {{LIKE|ILIKE}} {PATTERN});
            ({{text}} LIKE '%!%{{_|!_}}' ESCAPE '!')
        """,
    },
    "standard": {
        "int": "({date} - {date}); strpos({text}, {text}); (ARRAY[{int}, {int}])[CAST({int} AS INT)]",
        "decimal": "trunc({decimal})",
        "float": "{floor|ceil|trunc}({float}); floor({int})",
        "text": f"""
            regexp_replace({{text}}, {REGEX}, '{{|-}}', '{{g|gi}}'); regexp_replace({{text}}, '(a)(.)', '\\2\\1');
            {{ltrim|rtrim}}({{text}}, 'a '); array_to_string(string_to_array({{text}}, ','), '+')
        """,
        "date": "make_date(2024, CAST(abs({int}) % 12 + 1 AS INT), 5)",
        "timestamp": f"({{date}} {{+|-}} {INTERVAL}); ({{time}} + INTERVAL '1 month 2 days')",
        "bool": f"""
            ({{text}} {{~|!~|~*}} {REGEX}); starts_with({{text}}, {{text}}); ({{int}} = ANY(ARRAY[1, {{int}}]));
            (({{int}}, {{text}}) {{|NOT}} IN ((1, 'a'), (2, 'b')))
        """,
    },
    "duckdb": {
        "int": f"""
            ({{int}} // {{2|-3}}); ({{int}} // nullif({{int}}, 0)); sign({{number}}); round({{int}}, -1);
            TRY_CAST({{text}} AS {{INT|TINYINT}}); TRY_CAST({{int}} * 20 AS TINYINT); len(string_split({{text}}, ','));
            date_diff('{UNIT}', {{time}}, {{time}}); {{year|isodow|dayofweek|weekofyear|second}}({{timestamp}});
            date_part('{UNIT}', {{time}})
        """,
        "decimal": "TRY_CAST({text} AS DECIMAL({4, 1|2, 1})); TRY_CAST({number} AS DECIMAL(2, 1))",
        "float": """
            ({number} / {number}); ({decimal} // 2); round({float}, {1|-1}); TRY_CAST({text} AS DOUBLE); 1e1;
            {sqrt|ln|log|log2}({number}); epoch({timestamp}); ({float} % 2);
            extract(epoch FROM {timestamp} - {timestamp})
        """,
        "text": f"""
            strftime({{time}}, '{{%Y-%m-%d|%d %b %y, %a|%H:%M:%S.%f|%j %B %I%p}}'); {{dayname|monthname}}({{date}});
            regexp_extract({{text}}, {REGEX}); regexp_extract({{text}}, '(a)?(b)', {{1|2}}); sha256({{text}});
            string_split({{text}}, ',')[{SMALL}]; substring({{text}}, {{int}}, {{int}}); if({{bool}}, {{text}}, 'x');
            CAST(list_sort([{{int}}, {{int}}])[1] AS TEXT)
        """,
        "date": "TRY_CAST({text} AS DATE); last_day({date})",
        "timestamp": """
            TRY_CAST({text} AS TIMESTAMP); try_strptime({text}, '%Y-%m-%d');
            date_add({date}, INTERVAL 1 DAY)
        """,
        "bool": f"""
            {{contains|ends_with}}({{text}}, {{text}}); {{regexp_matches|regexp_full_match}}({{text}}, {REGEX});
            list_contains([1, {{int}}], {{int}}); CAST({{number}} AS BOOLEAN); TRY_CAST({{text}} AS BOOLEAN);
            isnan({{float}})
        """,
    },
    "postgres": {
        "int": """
            ({int} / {2|-3}); ({int} / nullif({int}, 0));
            coalesce(array_length(string_to_array({text}, ','), 1), 9)
        """,
        "decimal": """
            round({decimal} / nullif({exact}, 0), 6); round({int} / 3.0, 4); round({float}::numeric, 2);
            round({int}::numeric / 8, 2); extract({epoch|second} FROM {timestamp}); sign({decimal}); round({int}, 1);
            round(extract(year FROM {date}) / 8, 3); extract(epoch FROM ({timestamp} - {timestamp}))
        """,
        "float": "date_part('{year|dow|second|epoch}', {timestamp}); sign({float}); log(abs({float}) + 1)",
        "text": """
            to_char({time}, '{YYYY-MM-DD|DD Mon YY, Dy|HH24:MI:SS.US|FMMonth "of" YYYY|HH12 AM}');
            CAST({text} AS VARCHAR(2)); substring({text} FROM '{[a-c]+|a(.)}'); btrim({text}, 'a'); initcap({text})
        """,
        "date": "to_date(to_char({date}, 'YYYYMMDD'), 'YYYYMMDD')",
    },
    "spark": {
        "int": """
            ({exact} DIV {2|-3}); pmod({int}, {3|-2}); {floor|ceil}({float}); round({int}, -1); int({number});
            TRY_CAST({text} AS {INT|TINYINT}); TRY_CAST({int} * 20 AS TINYINT); size(split({text}, ','));
            datediff({time}, {time}); {year|dayofweek|weekday|weekofyear|dayofyear|second}({time});
            {timestampdiff|datediff}({WEEK|DAY|HOUR|SECOND}, {time}, {time});
            sequence({int}, {int})[0]; size(sequence({date}, {date}));
            unix_timestamp({time}); {instr|locate}({text}, {text}); element_at(sort_array(array({int}, {int})), {1|-1})
        """,
        "decimal": """
            ({decimal} / nullif({exact}, 0)); ({int} / {3.0|0.7}); ({decimal} / {3|100});
            try_divide({decimal}, {exact});
            TRY_CAST({text} AS DECIMAL({4, 1|2, 1})); TRY_CAST({number} AS DECIMAL(2, 1));
            extract(second FROM {timestamp})
        """,
        "float": """
            ({int} / nullif({int}, 0)); try_divide({int}, {int}); round({float}, {1|2}); TRY_CAST({text} AS DOUBLE);
            {sqrt|ln|log10|log2|sign}({number}); months_between({time}, {time}); ({float} % 2); 1e1
        """,
        "text": f"""
            date_format({{time}}, '{{yyyy-MM-dd|dd MMM yy, EEE|HH:mm:ss.SSSSSS|MMMM hh a}}'); sha2({{text}}, 256);
            from_unixtime({{int}} * 99999{{|, 'yyyyMMdd'}}); regexp_extract({{text}}, '(a)?(b)'{{|, 0|, 2}});
            regexp_replace({{text}}, '(a)(.)', '$2$1'); substring_index({{text}}, '{{,| }}', {SMALL});
            split({{text}}, '{{,|[, ]}}')[0]; concat_ws('-', split({{text}}, ','), {{text}});
            nvl2({{any}}, {{text}}, {{text}}); if({{bool}}, {{text}}, 'x'); named_struct('f', {{text}}).f;
            initcap({{text}}); struct({{text}} AS f, 1 AS g).f
        """,
        "date": """
            TRY_CAST({text} AS DATE); last_day({time}); {date_add|date_sub|add_months}({time}, CAST({int} AS INT));
            trunc({date}, '{MM|year|quarter|week}'); to_date({timestamp}); ({date} + INTERVAL {1|-14} {MONTH|DAYS});
            to_date(date_format({date}, 'yyyyMMdd'), 'yyyyMMdd')
        """,
        "timestamp": """
            TRY_CAST({text} AS TIMESTAMP); {from|to}_utc_timestamp({timestamp}, 'Asia/Tokyo');
            {timestampadd|dateadd}({MONTH|DAY|HOUR}, CAST({int} AS INT), {time})
        """,
        "bool": f"""
            ({{text}} RLIKE {REGEX}); ({{int}} <=> {{int}}); array_contains(array(1, {{int}}), {{int}});
            {{isnull|isnotnull}}({{any}}); {{contains|startswith|endswith}}({{text}}, {{text}}); isnan({{float}});
            CAST({{number}} AS BOOLEAN); ((CAST({{int}} AS INT), {{text}}) {{|NOT}} IN ((1, 'a'), (2, 'b')))
        """,
    },
}
# `{over}` is where FILTER and OVER go.
AGGREGATES = {
    "all": {
        "int": "count(*){over}; count({any}){over}; sum({int}){over}; {min|max}({int}){over}",
        "decimal": "sum({decimal}){over}; {min|max}({decimal}){over}",
        "float": "{sum|avg|min|max}({float}){over}; {stddev_samp|stddev_pop|var_samp|var_pop}({float}){over}",
        "text": "{min|max}({text}){over}",
        "date": "{min|max}({date}){over}",
        "timestamp": "{min|max}({timestamp}){over}",
        "bool": "{bool_or|bool_and}({bool}){over}",
    },
    "duckdb": {"int": "count_if({bool}){over}", "float": "avg({exact}){over}; median({float}){over}"},
    "postgres": {"decimal": "round(avg({exact}){over}, 5)"},
    "spark": {"int": "count_if({bool}){over}", "decimal": "avg({decimal}){over}", "float": "avg({int}){over}"},
}
# These stand only in a query that groups.
GROUP_AGGREGATES = {
    "all": {
        "int": "count(DISTINCT {any}){over}; sum(DISTINCT {int}){over}",
        "float": "percentile_cont({0.5|0.25}) WITHIN GROUP (ORDER BY {float}){over}",
    },
    "standard": {
        "text": """
            string_agg({text}, '/' ORDER BY {order}){over};
            array_to_string(array_agg({text} ORDER BY {order}){over}, '/')
        """,
    },
    "duckdb": {
        "int": """
            {first|last}({int} ORDER BY {order}){over}; len(list({int}){over});
            {arg_max|min_by}({int}, {id}){over}
        """,
        "float": "quantile_cont({int}, 0.75){over}",
    },
    "spark": {
        "int": "count(DISTINCT {int}, {text}); size(collect_set({any}){over}); {max_by|min_by}({int}, {id}){over}",
        "float": "percentile({int}, 0.75){over}; median({float}){over}",
        "text": "concat_ws('/', sort_array(collect_list({text}){over}))",
    },
}
