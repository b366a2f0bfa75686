"""The examples and limits in docs/language.md and docs/python.md."""

import re
from itertools import pairwise

import pytest

from foldc.syntax import limits
from foldc.syntax.format import format_source
from tests.support import ALL_PASSES, ROOT, printed

PAGE, PYTHON_PAGE = ((ROOT / "docs" / name).read_text("utf-8") for name in ("language.md", "python.md"))
BLOCKS = re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", PAGE + PYTHON_PAGE, re.DOTALL | re.MULTILINE)
FILES = {name: text for _, name, text in BLOCKS if name}
EXAMPLES = [(text, after[2]) for (kind, name, text), after in pairwise(BLOCKS) if kind == "fold" and not name]


@pytest.mark.parametrize("disabled", [(), ALL_PASSES], ids=["folded", "as written"])
@pytest.mark.parametrize(("text", "output"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_examples_print_what_the_page_says(tmp_path, text, output, disabled):
    assert printed(tmp_path, FILES["start"] + text, FILES, disabled=disabled) == output.splitlines()


def test_examples_have_the_usual_layout():
    texts = [text for kind, _, text in BLOCKS if kind == "fold"]
    assert [format_source(text, "example") for text in texts] == texts


def test_the_stated_limits_are_the_real_ones():
    stated = re.findall(r"\| ([\d,]+) \|$", PAGE.partition("## Limits")[2], re.MULTILINE)
    assert stated == [f"{value:,}" for name, value in vars(limits).items() if name.startswith("MAX_")]
