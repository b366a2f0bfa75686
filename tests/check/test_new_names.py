"""Words that became keywords or built-ins after pipelines could already use them as names."""

import pytest

from foldc.syntax.format import format_source

WORDS = ["type", "fn", "assert", "warn", "unique", "where", "asof", "over", "folder", "column", "json", "rows", "md5"]
WORDS += ["rollup", "cube", "distinct", "intersect", "except", "grouping", "first", "last"]
USES = """
W = t -> map { rename W = v }
other = W -> map { rename c = W }
map W(n: int = 1) { filter a > n }
W -> print order by W
r -> W -> W(2) -> repeat 1 { W } -> join W on k else drop -> join W other on k else drop -> print
r
  -> map {
    set W = a
    filter exists W on k, W
    filter W > 1
  }
  -> join W on k, W else null
  -> reduce by k {
    n = sum(a)
    W = count()
  }
  -> warn {
    (n > 0)
    W > 0
    W is not null
  }
  -> print
"""


@pytest.mark.parametrize("word", WORDS)
def test_a_new_word_is_still_a_name(check, word):
    text = USES.replace("W", word)
    assert len(check(text).plan.sinks) == 3
    assert len(check(format_source(text, "p.fold")).plan.sinks) == 3


def test_a_function_of_ones_own_hides_a_new_built_in(check):
    files = {"m.py": "def quantile(n: int) -> str: ...\ndef bucket(n: int) -> str: ..."}
    text = 'import quantile, bucket from "m.py"\nr -> map { set x = concat(quantile(a), bucket(a)) } -> print'
    assert [function.name for function in check(text, files).plan.functions] == ["quantile", "bucket"]
