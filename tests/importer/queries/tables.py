"""Two small tables with nulls, ties, repeated rows and keys that match nothing."""

TABLES = {
    "t": """
        SELECT id::BIGINT AS id, k, a::BIGINT AS a, b::BIGINT AS b, x::DOUBLE AS x, price::DECIMAL(6, 2) AS price, s
        FROM (VALUES
            (1, 'a', 1, 2, 0.5, 1.00, 'red fox'),
            (2, 'a', 1, 0, 2.0, 2.50, 'red'),
            (3, 'a', 2, NULL, NULL, 2.00, NULL),
            (4, 'b', 3, -1, 1.0, NULL, '7'),
            (5, 'b', NULL, 2, -3.5, 4.00, ''),
            (6, 'c', 2, 2, 2.0, 0.00, 'a b a'),
            (7, NULL, 4, 0, 4.0, 9.99, 'fox'),
            (8, NULL, NULL, NULL, NULL, NULL, NULL),
            (9, 'e', 7, 3, 0.0, 1.00, 'x')
        ) rows(id, k, a, b, x, price, s)
    """,
    "u": """
        SELECT k, n::BIGINT AS n
        FROM (VALUES
            ('a', 1), ('a', 2), ('a', 2), ('b', 3), ('c', NULL), ('c', 0), ('d', 5), (NULL, 4), (NULL, NULL)
        ) rows(k, n)
    """,
}
