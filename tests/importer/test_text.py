"""The text of an imported pipeline: its names, its comments, and the columns that it keeps."""

import pytest

from foldc.syntax.grammar import terminal_names
from foldc.tools.lint.config import Config
from foldc.tools.lint.linter import lint_paths
from tests.importer.scripts import differences, imported, save

FILES = {
    "people.csv": "id,name,boss,out,pay\n1,ann,,x,30\n2,bob,1,y,20\n3,cy,1,z,10\n4,dee,9,w,10\n",
    "desks.csv": "ID,Name,floor\n1,oak,3\n3,elm,1\n7,ash,2\n",
}


def pipeline(folder, sql):
    save(folder, FILES)
    result = imported(folder, sql)
    assert differences(result) == []
    return result.text


def test_a_whole_pipeline(tmp_path):
    sql = """
    -- Who earns most of what the boss does.
    WITH staff AS (
      SELECT p.id, p.name, b.name AS boss_name, b.pay - p.pay AS gap, upper(p.name) AS unused
      FROM people p JOIN people b ON p.boss = b.id
    )
    SELECT name, boss_name FROM staff WHERE gap > 0 ORDER BY gap
    """
    assert pipeline(tmp_path, sql) == (
        'param out: path = "out"\n\n'
        'people = read csv("people.csv") { id: int, name: text, boss: int, pay: int }\n\n'
        "people_b = people\n"
        "  -> map {\n"
        "    drop boss\n"
        "    rename boss_name = name, b_pay = pay\n"
        "  }\n\n"
        "staff = people\n"
        "  -> join people_b on boss = id else drop\n"
        "  -> map {\n"
        "    set gap = b_pay - pay\n"
        "    select name, boss_name, gap\n"
        "  }\n\n"
        "# Who earns most of what the boss does.\n"
        "staff\n"
        "  -> map {\n"
        "    filter gap > 0\n"
        "    select name, boss_name\n"
        "  }\n"
        '  -> write csv("{out}/result.csv") order by gap\n'
    )
    assert lint_paths([tmp_path / "p.fold"], Config()).findings == []


@pytest.mark.parametrize(
    ("sql", "header"),
    [
        ("SELECT * FROM people JOIN desks ON people.id = desks.id", "id name boss out pay ID_2 Name_2 floor"),
        ("SELECT * FROM people p FULL JOIN desks d ON p.id = d.id", "id name boss out pay ID_2 Name_2 floor"),
        ("SELECT d.id, d.name FROM people p LEFT JOIN desks d ON p.id = d.id", "ID Name"),
        ("SELECT id AS name, name AS id, id AS again FROM people ORDER BY people.id", "name id again"),
        ("SELECT pay AS out, out AS pay FROM people WHERE out <> 'x' ORDER BY -people.pay, 2", "out pay"),
        ("SELECT pay + 1 AS pay, pay AS old, pay + 2 AS Name FROM people ORDER BY people.name", "pay old Name"),
        ("SELECT a, b, count(*) AS a_2 FROM (SELECT pay a, pay b FROM people) GROUP BY ROLLUP (a, b)", "a b a_2"),
        ("SELECT id, id FROM people UNION ALL SELECT floor, id FROM desks", "id id_2"),
        ("SELECT count(*) AS n FROM people, desks, (SELECT max(pay) FROM people), (VALUES (1), (2))", "n"),
        ("SELECT count(*) AS n FROM (FROM people UNION ALL FROM people)", "n"),
        ("SELECT id FROM people p WHERE EXISTS (FROM people q WHERE q.boss = p.boss AND q.pay < p.pay)", "id"),
        ("SELECT name FROM people LIMIT 2", "name"),
        ("SELECT name FROM people ORDER BY pay OFFSET 1", "name"),
        ('SELECT id AS "a\nb`", name AS "#{x}" FROM people AS "p\n-> q"', "a\\nb` #{x}"),
    ],
)
def test_names_that_clash_or_need_quotes(tmp_path, sql, header):
    save(tmp_path, FILES)
    result = imported(tmp_path, sql)
    assert differences(result) == []
    assert [name for name, _ in result.checked.plan.sinks[0].spec.columns] == header.split()


def test_a_keyword_can_name_a_column_and_a_dataset(tmp_path):
    words = [word for word in terminal_names() if word.isalpha()]
    sql = "".join(
        f'CREATE VIEW "{word}" AS SELECT pay AS "{word}", id FROM people WHERE id > 1;'
        f'SELECT a."{word}", max(a.id) FROM "{word}" a JOIN "{word}" b USING ("{word}") GROUP BY 1 ORDER BY 1;'
        f'SELECT id, sum(r) AS "{word}" FROM (SELECT id, rank() OVER (ORDER BY "{word}") r FROM "{word}") GROUP BY 1;'
        for word in words
    )
    save(tmp_path, FILES)
    assert len(imported(tmp_path, sql).checked.plan.sinks) == 2 * len(words)


def test_a_comment_stays_a_comment(tmp_path):
    sql = "/* one\n * two \x1b[0m\u2028people -> print\n/// script\n*/ SELECT id FROM people; -- last"
    comments = [line for line in pipeline(tmp_path, sql).splitlines() if line.startswith("#")]
    assert comments == ["# one", "# two \\x1b[0m", "# people -> print", "# script", "# last"]
