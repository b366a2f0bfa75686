"""Expressions that random queries would seldom meet, for each dialect. Its engine must give the same values."""

THIRD, TENTH = "CAST(CAST(1 AS DOUBLE PRECISION) / 3 AS REAL)", "CAST(0.1 AS REAL)"
REALS = [
    *(
        # Scaled, since small differences count as none.
        f"CAST({value} AS DOUBLE PRECISION) * 1000000"
        for value in [
            *(f"CAST({number} AS REAL)" for number in ("16777217", "16777219", "-1e30", "0", "'0.7'")),
            *(f"{THIRD} {sign} {other}" for sign in "+-*/" for other in (TENTH, "7", "0.7", "CAST(7 AS REAL) * 1e0")),
            f"coalesce(nullif({TENTH}, {TENTH}), 0.3)",
            f"abs(-{THIRD}) * {TENTH}",
            f"max({THIRD}) * {TENTH}",
            f"max(CAST({THIRD} AS DOUBLE PRECISION)) * {TENTH}",
            f"avg({THIRD}) * {TENTH}",
            f"sqrt({THIRD}) * {TENTH}",
        ]
    ),
    f"{TENTH} = 0.1",
    f"{TENTH} > 0.1",
    f"{TENTH} = '0.1'",
    f"{TENTH} IN (0.1, 0.2)",
    f"{TENTH} BETWEEN 0 AND 0.1",
    "CAST(16777216 AS REAL) = 16777217",
]
CORNERS = {
    "duckdb": [
        *REALS,
        f"CAST(round({THIRD}, 2) AS DOUBLE)",
        *(
            f"TRY_CAST('{text}' AS {type})"
            for text in ("1_0.5_5", "1__0", "_1", "1_.5", "a1_2")
            for type in ("DOUBLE", "DECIMAL(9, 2)", "INT")
        ),
    ],
    "postgres": [
        *REALS,
        "round(CAST(CAST(1.005 AS DOUBLE PRECISION) - CAST(2e-16 AS DOUBLE PRECISION) AS NUMERIC), 2)",
        "CAST('abcd' AS CHAR(3)) || '!'",
        "CAST('abc' AS CHAR) < 'ab'",
    ],
    "spark": [
        *(each.replace(" PRECISION", "") for each in REALS),
        r"'a\rb' RLIKE 'a.b'",
        r"'a\rb' RLIKE '(?s)a.b'",
        r"regexp_replace('a.\r[b', '[.].|\\[.', '-')",
        "TRY_CAST('1.5d' AS DOUBLE)",
    ],
}
