"""Unicode's general categories in regexes, which are the compiler's whatever version an engine knows."""

import sys
import unicodedata
from itertools import groupby

import pytest

from foldc.functions.regex_categories import general_categories
from foldc.functions.regex_syntax import parse_regex
from foldc.model.types import TEXT
from foldc.plan.expressions import Column, Literal, Ref
from foldc.plan.operations import apply
from tests.values.engines import in_python
from tests.values.test_random_values import assert_agrees

TEXT_COLUMN = Column(0, "x", TEXT)


def found_by(pattern):
    return apply("extract_all", [Ref(TEXT_COLUMN), Literal(pattern, TEXT)])


def test_the_ranges_hold_every_code_point_in_its_category():
    runs = [
        (name, list(run)) for name, run in groupby(range(sys.maxunicode + 1), lambda c: unicodedata.category(chr(c)))
    ]
    for name, ranges in general_categories().items():
        assert ranges == [(run[0], run[-1]) for category, run in runs if category.startswith(name)]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"\p{L}+", ["Naïve", "Ёж", "東京", "x", "𝒜"]),
        (r"\pN+", ["²", "٣4"]),
        (r"\p{Lu}\p{Ll}*", ["Naïve", "Ёж", "𝒜"]),
        (r"(?i)\p{Lu}+", ["Naïve", "Ёж", "x", "𝒜"]),
        (r"\P{L}+", [", ", " ", " ", "² ٣4 "]),
        (r"[\p{Lo}\d,]+", [",", "東京", "4"]),
        (r"[^\P{L}a-z]+", ["N", "ï", "Ёж", "東京", "𝒜"]),
        (r"\p{Cs}", []),
    ],
)
def test_stated_matches(pattern, expected):
    assert in_python(found_by(pattern), {TEXT_COLUMN: "Naïve, Ёж 東京 x² ٣4 𝒜"}) == expected


def test_engines_agree_at_the_ends_of_every_range(engine):
    ends = sorted({code for ranges in general_categories().values() for each in ranges for code in each})
    letters = "".join(chr(code) for code in ends if not 0xD800 <= code <= 0xDFFF)
    patterns = [rf"\p{{{name}}}+" for name in general_categories()]
    patterns += [r"\P{L}+", r"\P{C}", r"[^\p{Cn}\p{Co}]+", r"[\p{L}\p{M}']+", r"(?i)\P{Ll}+", r"\p{L}{2,250}"]
    rows = [[letters[start : start + 500]] for start in range(0, len(letters), 500)]
    assert_agrees(engine, list(map(found_by, patterns)), [TEXT_COLUMN], rows)


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [
        (r"\p{Greek}", r"has \p{Greek}, which is no general category"),
        (r"[\p{l}]", r"has \p{l}, which is no general category"),
        (r"\p{L", r"has \p, which is no general category"),
        (r"\p{L}{1000}", "repeats a large class too often"),
    ],
)
def test_refusals(pattern, problem):
    with pytest.raises(ValueError) as raised:
        parse_regex(pattern)
    assert problem in str(raised.value)
