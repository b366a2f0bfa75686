"""`foldc lsp`, through a real client."""

import random

import pytest
from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Kind

from foldc.tools.lsp.colours import KINDS
from tests.lsp.editor import position_of
from tests.support import ROOT

START = """\
param least: int = 1
orders = read jsonl("o.jsonl") {
  id: int, shop: text, `Unit Price`: float, buyer: { name: text, tags: list<{ t: int }> }
}
shops = read csv("s.csv") { city: text, shop: text }

# Keeps the large ones.
map large(floor: int = 0, among: dataset = shops) { filter id > floor }

"""
ORDERS = ["id", "shop", "Unit Price", "buyer"]


def labels(items, kind):
    return [item.label for item in items if item.kind == kind]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("orders -> map { filter |", ORDERS),
        ("orders -> map { filter sh|op > 1 } -> print", ORDERS),
        ("orders -> map { drop buyer; set n = 1, m = lower(trim(| } -> print", ["id", "shop", "Unit Price", "n"]),
        ("orders\n  -> map {\n    select id\n    set |\n  }\n  -> print", ["id"]),
        ("orders\n  -> map { rename key = id; select key }\n  -> reduce by |\n  -> print", ["key"]),
        ("orders -> reduce by shop { n = sum(|) }", ORDERS),
        ("orders -> reduce by shop { n = count() } -> print order by |", ["shop", "n"]),
        ("orders -> map { lookup shops on shop; select |", [*ORDERS, "city"]),
        ("orders -> join shops on |", ["shop", "id", "Unit Price", "buyer"]),
        ("orders -> join shops on id = | else drop", ["city", "shop"]),
        ("orders -> window by shop order by id { set n = if | ", ORDERS),
        ("orders -> map { filter buyer.| }", ["name", "tags"]),
        ("orders -> map { filter buyer.tags[0].|", ["t"]),
        ("map inner { filter | }\nshops -> inner -> print", ["city", "shop"]),
        ("param which: stage\nshops -> which -> map { filter | }", ["city", "shop"]),
        ("map present(c: column) { filter c is not null }\nshops -> present(|) -> print", ["city", "shop"]),
        ("shops -> assert { unique |", ["city", "shop"]),
        ("shops -> assert {\n  city != ''\n  |\n} -> print", ["city", "shop"]),
        ("shops -> map { select city } -> join orders where | else drop", ["city", *ORDERS]),
        ("type T = { n: int }\nfn f(x: int) = x + 1\nread csv('a') T -> map { filter f(|", ["n"]),
        # Errors of every kind above the cursor.
        ("x = shops -> map { set a = nope + 1 }\nx -> map { filter |", ["city", "shop", "a"]),
        ("x = shops -> map { set a = lower(city }\nx -> map { filter |", ["city", "shop", "a"]),
        ("x = shops -> map { set a = 1\nx -> map { filter |", ["city", "shop", "a"]),
        ("shops\n  -> map { filter city == ? ; set a = 1 }\n  -> map { filter | }", ["city", "shop", "a"]),
        ("orders -> map { filter shop == 'a|", []),
        ("orders -> print # a |", []),
    ],
)
def test_the_columns_that_reach_the_cursor(editor, file, text, columns):
    assert labels(editor.completions(file, START + text), Kind.Field) == columns


@pytest.mark.parametrize(
    ("text", "offered", "withheld"),
    [
        ("|", ["orders", "param", "read", "import"], ["id", "lower", "filter"]),
        ("|\nlater = orders", ["orders"], ["later"]),
        ("orders -> |", ["large", "map", "reduce", "write"], ["id", "shops", "filter"]),
        ("orders -> map { |", ["filter", "set", "lookup"], ["id", "reduce", "lower"]),
        ("orders -> map { filter |", ["least", "lower", "coalesce", "not"], ["sum", "rank", "set"]),
        ("orders -> map { filter id |", ["and", "between"], ["id", "lower"]),
        ("orders -> map { select |", ["id"], ["lower", "least"]),
        ("orders -> reduce { n = |", ["sum"], ["rank"]),
        ("orders -> window { set n = |", ["sum", "rank"], []),
        ("orders -> map { lookup |", ["shops"], ["id", "large"]),
        ("orders -> map { lookup shops on shop else |", ["drop", "fail"], ["both"]),
        ("orders -> join shops on shop else |", ["drop", "both"], ["fail"]),
        ("orders -> large(|", ["floor", "among", "least"], ["shops"]),
        ("orders -> large(among = |)", ["shops"], ["least"]),
        ("orders -> write |", ["csv", "parquet"], ["files"]),
        ('read csv("a", header = false, |', ["separator", "rejects"], ["header", "lower"]),
        ('read xlsx("a", |) { a: int }', ["sheet", "missing", "footer"], ["separator", "source"]),
        ('orders -> write delta("a", |', ["append", "replace"], ["version"]),
        ('orders -> write delta("a") |', ["merge"], ["lower"]),
        ('rows [{ key: 1 }] -> write delta("a") merge on |', ["key"], ["lower"]),
        ('rows [{ key: 1 }] -> write delta("a") merge on key delete when |', ["key", "lower"], []),
        ('read parquet("a", |) { a: int }', ["source"], ["separator"]),
        ('import f from "f.py" with retries = 1, |', ["concurrency"], ["retries"]),
        ('read csv("a") { a: |', ["int", "decimal"], ["path"]),
        ("type T = { n: int }\nread csv('a') |", ["T"], ["int"]),
        ("fn net(x: int) = |", ["x", "lower"], ["id"]),
        ("fn net(x: int) = x\norders -> map { filter |", ["net"], ["x"]),
        ("orders -> window order by id { set n = sum(id) over 7 |", ["rows", "days"], ["id"]),
        ("orders -> |", ["assert", "warn"], []),
        ("orders -> map { set l = [| for item in [1]] }", ["item", "id"], []),
        ("orders -> map { set l = [item for item in [1] if |", ["item", "id"], []),
        ("orders -> map { set r = { a: |", ["id", "lower"], []),
        ("orders -> map { set l = [r.| for r in [{ a: 1 }]] }", ["a"], ["id"]),
        ("param p: |", ["int", "path"], []),
        ("map m(n: int) { filter |", ["n", "least"], []),
    ],
)
def test_other_completions(editor, file, text, offered, withheld):
    found = {item.label for item in editor.completions(file, START + text)}
    assert (set(offered) - found, set(withheld) & found) == (set(), set())


def test_a_completion_replaces_the_word_being_typed(editor, file):
    text = START + "orders -> map { filter '😀' == `Unit P| }"
    [item] = [item for item in editor.completions(file, text) if item.label == "Unit Price"]
    typed = types.Range(position_of(text, text.rindex("`")), position_of(text, text.index("|")))
    assert (item.text_edit, item.detail) == (types.TextEdit(typed, "`Unit Price`"), "float")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("orders -> map { set id = text(id); filter i|d == '' }", "id: text"),
        ("orders -> map { set id = text(|id) }", "id: int"),
        ("orders -> map { set |half = id / 2 } -> ???", "half: float"),
        ("orders -> map { filter buyer.na|me }", "name: text"),
        ("orders -> map { filter starts_w|ith(shop, 'a') }", "-> bool\n```\n\nWhether the text"),
        ("orders -> reduce { n = me|dian(id) }", "median("),
        ("orders -> map { filter id > le|ast }", "param least: int = 1"),
        ("sh|ops -> print", "shops {\n  city: text\n  shop: text\n}"),
        ("orders -> la|rge -> print", "Keeps the large ones.\n\nIn job 1 of 1"),
        ("orders -> large(fl|oor = 1) -> print", "floor: int = 0"),
        ("orders -> map a { filter id > 1 } -> ma|p b { filter id < 9 } -> print", "In job 1 of 1, once folded: a + b"),
        ("orders -> reduce by shop { n = count() } -> reduce t|wo by n {} -> print", "In job 2 of 2"),
        ("# Less tax.\nfn net(x: int) = x - 1\norders -> map { filter n|et(id) > 0 }", "x - 1\n```\n\nLess tax."),
        ("orders -> map { set l = [it|em + 1 for item in [id]] } -> print", "item: int"),
        ("ro|ws [{ a: 1 }] -> print", "In job 1 of 1"),
        ("orders -> asse|rt { id > 0 } -> print", "once folded: assert@10"),
        ("x = orders -> map id|le {}\nshops -> print", "In no job"),
        ("orders -> m|ap { filter nope } -> print", "once the file has no errors"),
    ],
)
def test_hover(editor, file, text, said):
    assert said in editor.hover(file, START + text)


def test_a_comment_is_not_taken_for_markdown(editor, file):
    assert editor.hover(file, "# ![a](b) <i>\nparam p|: int").endswith(r"\!\[a\](b) \<i\>")


@pytest.mark.parametrize(
    ("text", "defined"),
    [
        ("orders -> map { filter i|d > 0 }", "id: int"),
        ("orders -> map { set id = 2 } -> reduce by id {} -> print order by i|d", "id = 2"),
        ("orders -> map { rename key = id; filter k|ey > 0 }", "key = id"),
        ("orders -> map { lookup shops on shop } -> map { select ci|ty", "city: text"),
        ("orders -> map { lookup sh|ops on shop }", "shops = read"),
        ("orders -> lar|ge", "large(floor"),
        ("orders -> large(among = sho|ps)", "shops = read"),
        ("orders -> large(le|ast)", "least: int"),
        ("type T = { n: int }\nread csv('a') |T -> print", "T = {"),
        ("type T = { n: int }\nread csv('a') T -> print order by |n", "n: int"),
        ("fn net(x: int) = |x", "x: int"),
        ("map m(least: text) { filter lea|st == '' }", "least: text"),
    ],
)
def test_definition(editor, file, text, defined):
    [location] = editor.definitions(file, START + text)
    assert (location.uri, location.range.start) == (
        file.as_uri(),
        position_of(START + text, (START + text).index(defined)),
    )


def test_errors_and_then_lint_as_one_types(editor, file):
    text = 'param idle: int = 1\nread csv("a") { n: int } -> map { filter "😀" != "" and m > 0 } -> print\nx = ('
    editor.write(file, text)
    column, syntax = editor.diagnostics(file)
    assert column.range == types.Range(*(position_of(text, text.index("m >") + step) for step in (0, 1)))
    assert (column.message.startswith("no column `m`"), column.severity) == (True, types.DiagnosticSeverity.Error)
    assert syntax.range.start.line == 2
    editor.write(file, 'param idle: int = 1\nread csv("a") { n: int } -> print')
    [unused] = editor.diagnostics(file, until=bool)
    assert (unused.severity, list(unused.tags)) == (types.DiagnosticSeverity.Warning, [types.DiagnosticTag.Unnecessary])
    file.with_name("pyproject.toml").write_text(f'[tool.foldc]\nignore = ["{unused.code}"]')
    editor.write(file, editor.texts[file])
    assert editor.diagnostics(file) == []


def test_imports_are_read_from_the_editor_until_they_are_closed(editor, file):
    library = file.with_name("library.fold")
    library.write_text("map keep { filter n > 0 }")
    text = 'import keep from "library.fold"\nread csv("a") { n: int } -> keep -> print'
    editor.write(file, text)
    assert editor.diagnostics(file) == []
    assert labels(editor.completions(library, "\nmap keep { filter m| > 0 }"), Kind.Field) == ["n"]
    [error] = editor.diagnostics(file, until=bool)
    assert error.message.startswith("library.fold:2: no column `m`")
    assert error.range.start == position_of(text, text.index('"'))
    assert error.related_information[0].location.uri == library.as_uri()
    assert "n: int" in editor.hover(library, "\nmap keep { filter |n > m }")
    [location] = editor.definitions(file, text.replace("-> keep", "-> |keep"))
    assert (location.uri, location.range.start) == (library.as_uri(), types.Position(1, 4))
    assert labels(editor.completions(file, 'import | from "library.fold"'), Kind.Method) == ["keep"]
    editor.write(file, text)
    assert editor.diagnostics(file)
    editor.close(library)
    assert editor.diagnostics(file, until=lambda found: not found) == []


def test_a_python_function_is_described_without_being_run(editor, file):
    module = file.with_name("f.py")
    module.write_text('raise SystemExit\n\ndef twice(n: int) -> int:\n    """Doubles it."""\n')
    text = 'import twice from "f.py"\nread csv("a") { n: int } -> map { set n = tw|ice(n) } -> print'
    assert editor.hover(file, text) == "```python\ndef twice(n: int) -> int\n```\n\nDoubles it."
    [location] = editor.definitions(file, text)
    assert (location.uri, location.range.start) == (module.as_uri(), types.Position(2, 4))


def test_formatting(editor, file):
    [edit] = editor.formatting(file, "param  a:int=1 # 😀")
    assert edit.new_text.startswith("param a: int = 1 ")
    assert edit.range == types.Range(types.Position(0, 0), types.Position(0, 19))
    assert not editor.formatting(file, edit.new_text)
    assert not editor.formatting(file, "param  a:")


def test_colours_tell_a_keyword_from_a_name(editor, file):
    data = editor.colours(file, "set # c\n  -> map { set map = f('😀', 1)")
    assert [(*data[at : at + 3], KINDS[data[at + 3]]) for at in range(0, len(data), 5)] == [
        (0, 4, 3, "comment"),
        (1, 5, 3, "keyword"),
        (0, 6, 3, "keyword"),
        (0, 10, 1, "function"),
        (0, 2, 4, "string"),
        (0, 6, 1, "number"),
    ]


def test_a_file_past_the_limits_gets_one_error_and_no_other_work(editor, file):
    text = "|" + "a " * 600_000
    assert not any(ask(file, text) for ask in (editor.completions, editor.hover, editor.colours, editor.formatting))
    assert [error.message.partition(" of ")[0] for error in editor.diagnostics(file)] == [
        "the file is larger than the limit"
    ]


def test_every_request_is_answered_anywhere_in_a_damaged_file(editor, file):
    chance = random.Random(1)
    for sample in sorted(ROOT.glob("samples/*/pipeline.fold")):
        whole = sample.read_text().replace("|", "")
        for _ in range(8):
            start = chance.randrange(len(whole))
            text = (
                whole[:start] + chance.choice(["", "(", "}", "`", "->", "\n"]) + whole[start + chance.randrange(30) :]
            )
            at = chance.choice([start, chance.randrange(len(text))])
            text = f"{text[:at]}|{text[at:]}"
            assert not any("_foldc_" in item.label + (item.detail or "") for item in editor.completions(file, text))
            assert "_foldc_" not in (editor.hover(file, text) or "")
            editor.definitions(file, text)
            editor.colours(file, text)
            editor.signature(file, text)
            editor.references(file, text)
            for symbol in editor.symbols(file, text):
                assert (
                    symbol.range.start <= symbol.selection_range.start <= symbol.selection_range.end <= symbol.range.end
                )
            editor.diagnostics(file)
