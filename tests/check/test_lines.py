"""Mistakes in `write lines`, `line_number` and `read files`."""

import pytest

from foldc.check import check_file
from foldc.source import CompileError

ROWS = 'read csv("a.csv") { a: text, b: text, n: int }'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'{ROWS} -> write lines("o.txt") order by n', "`lines` writes one column, not `a` and `b`"),
        (f'{ROWS} -> write lines("o") bin by a, b', "`lines` writes a text, and `n` is int"),
        ('read lines("a", line_number = "line") -> print', "there is already a column `line`"),
        ('read lines("a", line_number = 1) -> print order by n', "`line_number` must be the name of a new column"),
        ('read files("a", source_path = "p") -> print', "`files` has no option `source_path` here"),
        ('read files("a") { text: text } -> print', "`files` declares no columns but those `from folder`"),
    ],
)
def test_mistakes(tmp_path, text, message):
    (tmp_path / "p.fold").write_text(text)
    with pytest.raises(CompileError) as raised:
        check_file(tmp_path / "p.fold", {})
    assert [each.message for each in raised.value.diagnostics] == [message]
