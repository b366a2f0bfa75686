"""One mistake gives one error, which says what to do."""

import pytest


@pytest.mark.parametrize(
    ("phases", "message"),
    [
        ("map { set x = prcie * 2; filter x > 1 } -> reduce by x { y = sum(x) }", "did you mean `price`?"),
        ("map { select k, prcie } -> map { filter price > 1 }", "no column `prcie`"),
        ("reduce by kk { n = count() } -> map { filter k > 1 }", "no column `kk`"),
        ("map { filter a }", "must be bool, not int"),
        ("map { filter a == True }", "write `true`"),
        ("map { set x = a + k }", "cannot take int and text"),
        ("map { set x = lenght(k) }", "did you mean `length`?"),
        ("map { set A = 1 } -> map { filter a > A }", "differ only by letter case"),
        ("map { select a, a }", "listed twice"),
        ("map { rename a = k }", "already a column `a`"),
        ("map { rename a = b; filter b > 1 }", "the new name goes first"),
        ("map { drop k, a, price }", "no column is left"),
        ("map { explode a = [1] }", "already a column `a`"),
        ("map { explode x = k; filter x }", "needs a list"),
        ("map { parse k with r'(?P<a>.)' }", "already a column `a`"),
        ("map { parse k with r'(?P<x>.)(?=y)'; filter x }", "looks ahead"),
        ("map { parse k with k }", "must be written out"),
        ("map { filter a in k }", "needs a list"),
        ("map { take 1 }", "only in a window"),
        ("map { set x = sum(a) }", "only in the body of a `reduce` or a `window`"),
        ("map { set x = max(a, 1) }", "use `greatest`"),
        ("map { lookup tt on k; filter v > 1 }", "no dataset `tt`"),
        ("map { lookup t on k = kk }", "no column `kk` in `t`"),
        ("map { lookup t on a = k }", "key `a` is int, but `k` in `t` is text"),
        ("map { lookup r on k }", "would add `a` and `price`"),
        ("map { lookup t on k else both }", "write `drop`, `null` or `fail`"),
        ("reduce by k { x = a }", "neither a key nor inside an aggregate"),
        ("reduce by k { k = count() }", "already a column `k`"),
        ("reduce { x = sum(max(a)) }", "cannot be inside another"),
        ("reduce { x = sum(k) }", "sum cannot take text"),
        ("reduce { x = avg(a) }", "write `mean`"),
        ("reduce { x = rank() }", "only in a window"),
        ("reduce { x = sum(a order by k) }", "only `collect`"),
        ("reduce {}", "needs keys or results"),
        ("window order by a { drop k }", "`set`, `filter` and `take`"),
        ("window order by a { take a }", "only literals and params"),
        ("window order by a { take -1 }", "0 or more"),
        ("window order by a + 1 { take 1 }", "takes columns"),
        ("window by x = a { filter x > 1 }", "keys of a window are columns"),
        ("join t on k", "`else drop` (inner)"),
        ("join t else drop", "needs keys"),
        ("map { drop k } -> join t on a = v else both", "key `a` must be float"),
        ("union t", "`t` lacks `a` and `price` and also has `v`"),
        ("map { select k; set v = k } -> union t", "`v` is text here, but float in `t`"),
        ("repeat 3 { map { set x = 1 } }", "also has `x`"),
        ("repeat 3 { map { set a = a / 2 } }", "`a` is int before a round, but float after it"),
        ("repeat 0 { map { filter zz } }", "no column `zz`"),
        ("repeat -1 {}", "0 or more"),
        ("t -> map { filter zz }", "`t` is a dataset"),
    ],
)
def test_phases(errors, phases, message):
    (error,) = errors(f"r -> {phases} -> print")
    assert message in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r -> map {}", "leads nowhere"),
        ("x = r -> print", "cannot end in an output"),
        ("r = t", "already defined, on line 1"),
        ("x -> print\nx = r", "used before its definition"),
        ("param a: int\nr -> map { filter a > 1 } -> print", "both a column and a parameter"),
        ("param p: string\nr -> map { filter k == p } -> print", "write `text`"),
        ("param p: list<int>", "a single value"),
        ("param p: decimal(40, 2)", "from 1 to 38"),
        ('param p: date = "2026-13-01"', "is not a date"),
        ("param p: int = null", "not null"),
        ('param p: path\nparam q: path = "{p}/q"', "cannot use another param"),
        ("param m: stage = nope\nr -> m -> print", "no stage `nope`"),
        ('read cvs("a") { a: int } -> print', "did you mean `csv`?"),
        ('read csv("a") -> map { filter a } -> print', "needs its columns"),
        ('read csv("a") { a: int, _ } -> print', "`header = false`"),
        ('read csv("a") { a: int, a: int } -> print', "already a column"),
        ('read csv("a") { a } -> map { filter a } -> print', "needs a type"),
        ('read csv("a", source = a) { a: int } -> print', "already a column"),
        ('read csv("a", delimiter = ";") { a: int } -> print', "write `separator`"),
        ('read csv("a", separator = "") { a: int } -> print', "one character"),
        ('read csv("a", separator = "\'", quote = "\'") { a: int } -> print', "must differ"),
        ('read csv("a", header = "no") { a: int, _ } -> print', "`true` or `false`"),
        ('read csv("a", encoding = "base64") { a: int } -> print', "text encoding"),
        ('read csv("a", null = [0]) { a: int } -> print', "list of strings"),
        ('read csv("a", date_format = "%Q") { a: int } -> print', "has %Q"),
        ('read parquet("a", rejects = "b") { a: int } -> print', "no option `rejects`"),
        ('read lines("a") { text: text } -> map { filter text } -> print', "one text column"),
        ('param out: path\nr -> write csv("{ot}/a")', "did you mean `out`?"),
        ('r -> write csv("{a")', "encloses no param"),
        ('r -> write csv("")', "empty"),
        ("r -> write csv()", "needs a path"),
        ('r -> write csv("a.csv") bin by k', "cannot hold bins"),
        ('r -> map { set l = [1] } -> write csv("a") bin by l', "cannot name a folder"),
        ("r -> print limit 3", "needs `order by`"),
        ("r -> print order by zz", "no column `zz`"),
        ("map s(n: int) { filter a > n }\nr -> s -> print", "needs a value for `n`"),
        ("map s(least: int) { filter a > least }\nr -> s(lest = 1) -> print", "did you mean `least`?"),
        ('map s(n: int) { filter a > n }\nr -> s("x") -> print', "`n` must be int, not text"),
        ("map s(n: int) {}\nr -> s(1, n = 2) -> print", "given twice"),
        ("map s {}\nr -> s(1) -> print", "has 0 parameters"),
        ("chain s(d: dataset) { union d }\nr -> s(1) -> print", "the name of a dataset"),
        ("map s { filter a > 1 }\nr -> s -> print\nt -> s -> print\nt -> s -> print", "used at p.fold:4:6"),
        ("map unused { filter nothing(x) }", "no function `nothing`"),
        ("chain x { y }\nchain y { x }\nr -> x -> print", "uses itself: x -> y -> x"),
        ("chain x { x }", "uses itself: x -> x"),
        ("map union {}", "cannot be called `union`"),
    ],
)
def test_statements(errors, text, message):
    (error,) = errors(text)
    assert message in error


def test_syntax_and_type_errors_come_in_one_go_and_in_order(errors):
    found = errors(
        "r -> map { filter zz } -> print\n"
        "x = r -> map { filter = }\n"
        "parm p: int\n"
        "x -> map { filter anything } -> print\n"
        "r -> map { filter a > p; set y = k + 1, z = yy } -> print\n"
    )
    assert [error.split(": ")[0] for error in found] == [
        f"p.fold:{at}" for at in ("2:19", "3:23", "4:6", "6:34", "6:45")
    ]
