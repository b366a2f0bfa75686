"""References and rename. In a case, `@` marks each spelling that belongs to the name at the cursor."""

import re

import pytest
from pygls.exceptions import JsonRpcException

READ = 'read csv("a") { k: text, n: int }'
TOTAL = "reduce { total = count() } -> print"


def renamed(marked, name="fresh"):
    return re.sub(r"@(`[^`]*`|\w+)", name, marked)


@pytest.mark.parametrize(
    "marked",
    [
        f"@a = {READ}\nmap m(a: int = 1, d: dataset = @a) {{ filter exists d on k; filter n > a; lookup @a on k, n }}\n"
        "@a -> m(d = @a) -> union @a -> print",
        f"map @m {{ filter n > 0 }}\nparam s: stage = @m\nchain c(t: stage) {{ t }}\n"
        f"{READ} -> @m -> c(@m) -> s -> print",
        f"map m {{ filter n > 0 }}\nparam @s: stage = m\n{READ} -> @s -> print",
        'type @t = { n: int }\nread csv("a") @t -> print\nread jsonl("b") { t: list<@t> } -> print',
        f"fn @f(f: int) = f + 1\n{READ} -> map {{ set f = @f(@f(n)) }} -> print",
        f"fn f(@n: int) = (@n) + length([n for n in [@n]])\n{READ} -> map {{ set n = f(n) }} -> print",
        'param @day: text\nread csv("😀/day/{@day}/{{day}}", rejects = "{@day}.bad") { n: int }\n'
        "  -> map { set day = @day } -> write csv(@day)",
        f"param n2: int = 1\nmap m(@n2: int = n2) {{ filter n > @n2 }}\n{READ} -> m(@n2 = n2) -> print",
        f"map m(@c: column) {{ set @c = @c + 1 }}\n{READ} -> m(@c = n) -> print",
        f"{READ} -> map @k {{ filter k != '' }} -> print",
        f"{READ} -> map {{ set @x = n; set @x = @x + 1 }} -> reduce by @x {{ y = sum(@x) }}"
        " -> map { drop @x; rename x = y } -> print",
        f"a = {READ} -> map {{ set @x = 1 }}\nb = {READ} -> map {{ rename @x = n; set n = 1 }}\n"
        f"a -> union b -> repeat 2 {{ map {{ set y = @x; drop @x; rename @x = y }} }} -> {TOTAL}",
        f"a = {READ} -> reduce by @j = k {{ m = max(n) }}\n"
        f"{READ} -> map {{ set @j = k; lookup a on @j else null }} -> {TOTAL}",
        f"a = {READ} -> reduce by k {{ @m = max(n) }}\n{READ} -> join a on k where @m > n else drop -> {TOTAL}",
        f"{READ} -> map {{ parse k with r'(?P<@x>x+)' else drop; filter @x != 'x' }} -> {TOTAL}",
        f'read csv("a", header = false) {{ @n: int }} -> map {{ filter @n > 0 }} -> {TOTAL}',
        f'read csv("a", source = @source) {{ n: int }} -> map {{ filter @source != "" }} -> {TOTAL}',
        f"rows [{{ @x: 1 }}, {{ @x: 2 }}] -> assert {{ unique @x }} -> {TOTAL}",
        f"map m(c: column) {{ filter c > 0 }}\n{READ} -> map {{ set @`a b` = n }} -> m(@`a b`) -> {TOTAL}",
        "map a { filter n > 0 }\nmap b { filter @x > 0 }\nparam s: stage = a\n"
        f"{READ} -> map {{ set @x = n }} -> s -> {TOTAL}",
    ],
)
def test_every_spelling_is_found_and_renamed(editor, file, marked):
    for mark in (marked.index("@"), marked.rindex("@")):
        text = (marked[:mark] + "|" + marked[mark:]).replace("@", "")
        assert len(editor.references(file, text)) == marked.count("@")
    assert editor.renamed(file, text, "fresh") == {file: renamed(marked)}


@pytest.mark.parametrize(("typed", "written"), [("a b", "`a b`"), ("`a b`", "`a b`"), ("null", "`null`"), ("é", "é")])
def test_a_new_name_gets_the_backticks_that_it_needs(editor, file, typed, written):
    marked = f"{READ} -> map {{ set @x = n; filter @x > 0 }} -> {TOTAL}"
    assert editor.renamed(file, marked.replace("@", "|", 1).replace("@", ""), typed) == {file: renamed(marked, written)}


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        (f"{READ} -> map {{ set n = n + 1; filter |n > 0 }} -> {TOTAL}", "m", "finds `n` by that name"),
        (f'read csv("a", header = false) {{ n: int, |d: int from folder }} -> {TOTAL}', "m", "finds `d` by"),
        (f'read lines("a") -> map {{ filter |line != "" }} -> {TOTAL}', "m", "finds `line` by"),
        (f'{READ} -> map {{ set |x = n }} -> write csv("b")', "y", "is a column of the output at"),
        (f"{READ} -> map {{ set |x = 1 }} -> {TOTAL}", "n", "already means something else"),
        (f"{READ} -> map {{ set |x = 1 }} -> {TOTAL}", "N", "differ only by letter case"),
        (f'read lines("a") -> map {{ set |x = "" }} -> {TOTAL}', "line", "would change what"),
        (f"{READ} -> map {{ set l = [|x + n for x in [1]] }} -> print", "n", "already means something else"),
        (f"fn |f(t: text) = t\n{READ} -> map {{ set k = f(upper(k)) }} -> print", "upper", "already means"),
        (f"param |p: int = 1\nmap m(q: int = 2) {{ filter p > q }}\n{READ} -> m -> print", "q", "already means"),
        (f"param |p: int = 1\n{READ} -> map {{ filter p > 0 }} -> print", "n", "both a column and a parameter"),
        (f"param |p: int = 1\n{READ} -> print", "a b", "only letters, digits"),
        (f"|a = {READ}\nb = a\nb -> print", "b", "already defined"),
        (f"{READ} -> map |a {{}} -> map b {{}} -> print", "b", "already names something"),
        (f"|a = {READ}\na -> print\na -> map {{", "b", "fix this first"),
        (f"|a = {READ}\na -> print", " ", "cannot be empty"),
        (
            f"{READ} -> map {{ set y = n; select y; set |x = y % 2 }}"
            " -> repeat 2 { window order by y // 9 { take 1 } -> reduce by y, x {} } -> reduce { m = max(x) } -> print",
            "k",
            "would change what",
        ),
        ("map m { set |x = x + 1 }", "y", "no pipeline runs this"),
        (f"{READ} -> map {{ set k = |upper(k) }} -> print", "y", "no name here"),
        (
            f'type t = {{ |n: int }}\nread csv("a", header = false) t -> {TOTAL}\nread jsonl("b") {{ r: t }} -> print',
            "m",
            "would change what",
        ),
    ],
)
def test_refusals(editor, file, text, name, reason):
    with pytest.raises(JsonRpcException, match=reason):
        editor.renamed(file, text, name)


@pytest.mark.parametrize("name", ["keep", "least", "size"])
def test_a_rename_reaches_libraries_and_their_other_pipelines(editor, file, name):
    chain = f"{READ} -> map {{ set size = n }} -> keep -> {TOTAL}"
    texts = {
        file: f'import keep from "sub/library.fold"\nparam least: int = 2\n{chain}',
        file.parent / "sub/library.fold": "param least: int = 1\nmap keep { filter size > least }",
        file.parent / "sub/other.fold": f'import keep from "../sub/library.fold"\n{chain}',
    }
    (file.parent / "sub").mkdir()
    (file.parent / "apart.fold").write_text("param least: int = 1\nmap keep { filter size > least }")
    for path in list(texts)[1:]:
        path.write_text(texts[path])
    expected = {path: text.replace(name, "fresh") for path, text in texts.items() if name in text}
    assert editor.renamed(file, texts[file].replace(name, f"|{name}", 1), "fresh") == expected


def test_a_python_function_has_references_and_keeps_its_name(editor, file):
    file.with_name("f.py").write_text("def twice(n: int) -> int: ...")
    text = f'import twice from "f.py"\n{READ} -> map {{ set n = tw|ice(n) }} -> print'
    assert [each.uri for each in editor.references(file, text, declarations=False)] == [file.as_uri()] * 2
    assert file.with_name("f.py").as_uri() in [each.uri for each in editor.references(file, text)]
    with pytest.raises(JsonRpcException, match="is a Python function"):
        editor.renamed(file, text, "double")
