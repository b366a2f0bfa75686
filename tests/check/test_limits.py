"""Large pipelines that people write are accepted, and each limit refuses what is past it."""

import pytest


def computing(value):
    return f"r -> map {{ set x = {value} }} -> print"


def doubling(first, body, count=30):
    return first + "".join(f"\nchain s{n + 1}{body.replace('@', f's{n}')}" for n in range(count))


ACCEPTED = {
    "list": (computing(f"a in {list(range(5000))}"), 3),
    "sum": (computing(" + ".join(["a"] * 200)), 3),
    "choices": (computing("if a == 1 then 2 else " * 150 + "3"), 3),
    "conditions": (computing(" or ".join(["a == 1"] * 1000)), 3),
    "phases": ("r" + "\n -> map { set a = a + 1 }" * 2000 + " -> print", 2002),
    "datasets": ("d0 = r\n" + "".join(f"d{n + 1} = d{n} -> barrier\n" for n in range(2000)) + "d2000 -> print", 2002),
    "rounds": ("r -> repeat 9223372036854775807 { repeat 999 { map { set a = a + 1 } } } -> print", 7),
}
REFUSED = {
    "bytes": ("#" * 1_000_001, "1,000,000 bytes"),
    "tokens": ("a " * 100_001, "100,000 tokens"),
    "brackets": (computing("(" * 5000), "200 levels"),
    "sum": (computing(" + ".join(["a"] * 201)), "200 levels"),
    "signs": (computing("-" * 50_000 + "a"), "200 levels"),
    "indexes": (computing("a" + "[0]" * 5000), "200 levels"),
    "number": (computing("9" * 5000), "100 characters"),
    "type": ("param p: " + "list<" * 20 + "int" + ">" * 20, "16 levels"),
    "deep type": ("param p: " + "list<" * 20_000 + "int" + ">" * 20_000, "200 levels"),
    "grown type": ("r -> map { set a = [a]" + "; set a = [a]" * 20 + " } -> print", "16 levels"),
    "written phases": ("r" + " -> barrier" * 10_001, "10,000 phases"),
    "doubled stages": (doubling("map s0 {}", " { @ -> @ }") + "\nr -> s30 -> print", "10,000 phases"),
    "unused doubled stages": (doubling("map s0 {}", " { @ -> @ }"), "10,000 phases"),
    "doubled arguments": (doubling("map s0(n: int) {}", "(n: int) { @(n + n) }") + "\nr -> s30(1) -> print", "50,000"),
    "stages": (doubling("map s0 {}", " { @ }", 40) + "\nr -> s40 -> print", "limit of 32"),
    "stage as its own argument": ("chain s(m: stage) { m(m) }\nr -> s(s) -> print", "limit of 32"),
    "columns": (
        'read csv("a") {' + "".join(f"c{n}: int," for n in range(3000)) + "}" + " -> barrier" * 3000 + " -> print",
        "5,000,000 columns",
    ),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_accepted(check, name):
    text, nodes = ACCEPTED[name]
    assert len(check(text).plan.nodes) == nodes


@pytest.mark.parametrize("name", REFUSED)
def test_refused(errors, name):
    text, limit = REFUSED[name]
    (error,) = errors(text)
    assert limit in error


def test_import_depth(errors):
    files = {f"{n}.fold": f'import s from "{n + 1}.fold"' for n in range(40)}
    (error,) = errors('import s from "0.fold"', files)
    assert "imports are nested deeper than the limit of 32" in error


def test_errors_are_capped(errors):
    assert len(errors("nothing -> print\n" * 500)) == 100
