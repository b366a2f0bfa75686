"""Quick fixes, signature help and document symbols."""

import re

import pytest

START = """\
param folder: path
fn double(n: int, by: list<{ a: int, b: int }> = []) = n * 2
map large(floor: int = 0,
  ceiling: int = 9) { filter amount > floor }
shops = read csv("s") { code: text, city: text }
orders = read jsonl("o") { shop: text, amount: int, `Unit Price`: float, buyer: { name: text } }
"""
CHOICE = re.compile("«(.*?)→(.*?)»")


@pytest.mark.parametrize(
    "case",
    [
        "«ordres→orders» -> print",
        "orders -> map { filter '😀' != shop and not(«amont→amount» > 0) } -> print",
        "orders -> map { filter -(«amont→amount») > 0 } -> print",
        "orders -> map { select «unit_price→`Unit Price`» } -> print",
        "orders -> map { set n = buyer.«nmae→name» } -> print",
        "orders -> reduce { n = «avg→mean»(amount) } -> print",
        "orders -> reduce { n = «count→count()» } -> print",
        "orders -> reduce { n = count(«*→») } -> print",
        "orders -> large(«flor→floor» = flor) -> print",
        "orders -> «redcue→reduce» by shop {} -> print",
        "orders -> map { «fliter→filter» amount > 0 } -> print",
        "orders -> map { filter amount>0«&&→ and »amount<9 } -> print",
        "orders -> map { filter amount «=→==» 1 } -> print",
        "orders -> map { rename «shop = store→store = shop» } -> print",
        "orders -> map { lookup shops on «code = shop→shop = code» } -> print",
        "orders -> map { lookup shops on shop = code; select «code→shop» } -> print",
        "orders «→-> »print",
        "orders -> map { set `exists` = true; filter «exsits→`exists`» } -> print",
        'shops -> write csv("fodler/{«fodler→folder»}")',
        'shops -> write csv("a", «sep→separator» = ";")',
        'read csv("a") { n: «string→text» } -> print',
    ],
)
def test_quick_fix(editor, file, case):
    assert editor.fixed(file, START + CHOICE.sub(r"\1", case)) == [START + CHOICE.sub(r"\2", case)]


def test_a_lint_finding_has_its_fix(editor, file):
    text = 'read csv("a") { n: int } -> print  # noqa: W004\n'
    assert editor.fixed(file, text) == ['read csv("a") { n: int } -> print\n']


@pytest.mark.parametrize(
    "value",
    [
        *("nothing_like_it", "ltrim(shop)", "shop.strip()", "amount ^ 2", "sum(*)", "amount & 1"),
        # These would compile, and mean something else.
        *("substr(shop, 1, 2)", "log(amount)", "sub('a', 'b', shop)", "lpad(shop, 2)", "date_format(shop, 'yyyy')"),
        # These would not compile.
        *("len(amount)", "sha2(shop, 256)", "avg(amount)"),
    ],
)
def test_no_fix_without_one_sure_replacement(editor, file, value):
    assert editor.fixed(file, f"{START}orders -> map {{ set x = {value} }} -> print") == []


@pytest.mark.parametrize(
    "text",
    [
        'read csv("a", on_bad_lines = "skip") { n: int } -> print',
        'orders -> large -> print\nread csv("a") { amounts: int } -> large -> print',
        'import small from "library.fold"\norders -> small -> print',
    ],
)
def test_no_fix_that_would_change_something_else(editor, file, text):
    file.with_name("library.fold").write_text("map small { filter amounts < 5 }")
    assert editor.fixed(file, START + text) == []


def test_a_fix_may_join_lines(editor, file):
    text = 'read csv("a") { n: int } -> map { filter (n\n  == null) } -> print'
    assert editor.fixed(file, text) == [text.replace("\n  == null", " is null")]


def test_a_fix_keeps_carriage_returns(editor, file):
    case = START.replace("\n", "\r\n") + "orders -> map { filter '😀' != «shpo→shop» }\r\n  -> print\r\n"
    assert editor.fixed(file, CHOICE.sub(r"\1", case)) == [CHOICE.sub(r"\2", case)]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("orders -> map { set x = double(|", "double(«n: int», by: list<{ a: int, b: int }> = [])"),
        ("orders -> map { set x = double(abs(1), [(1), |]) }", "double(n: int, «by: list<{ a: int, b: int }> = []»)"),
        ("orders -> map { set x = coalesce(1, 2, 3, |", "coalesce(a: T, «b: T...») -> T"),
        ("orders -> reduce { x = min_by(shop, (amount|", "min_by(x: T, «key») -> T"),
        ("orders -> reduce { x = median(|", "median(«x: "),
        ("orders -> map { set x = substring(shop, 1, |", "«"),
        ("orders\r\n  -> map { set `😀` = '😀😀', x = min_by('😀😀😀',| 1) }", "«key»"),
        ("orders -> large(ceiling = |", "large(floor: int = 0, «ceiling: int = 9»)"),
        ('read csv("a,|', "read csv(«PATH», "),
        ('read csv("a", header = |', "«header =»"),
        ('orders -> write csv("a",\n  replace = |', "«replace =»"),
        ('import f from "f.py"\norders -> map { set x = f(1, |', "def f(a: int, /, «b: dict[str, int]») -> int"),
    ],
)
def test_signature_help(editor, file, text, shown):
    file.with_name("f.py").write_text("def f(a: int, /, b: dict[str, int]) -> int: ...")
    assert shown in editor.signature(file, START + text)


@pytest.mark.parametrize("text", ["orders -> map { set x = abs(1)| }", "orders -> map { set x = abs(1\nshops -> |"])
def test_no_signature_outside_a_call(editor, file, text):
    assert editor.signature(file, START + text) is None


def test_document_symbols(editor, file):
    text = 'orders -> map keep {} -> large(1)\n  -> repeat 2 { reduce by shop { } } -> write csv("{folder}/a")'

    def titles(symbols):
        return [(each.name, titles(each.children)) if each.children else each.name for each in symbols]

    phases = ["keep", "large", ("repeat 2", ["reduce by shop"]), 'write csv("{folder}/a")']
    assert titles(editor.symbols(file, START + text)) == [
        *("folder", "double", "large", "shops", "orders"),
        ('write csv("{folder}/a")', phases),
    ]
