"""The scanner's regexes and conversions give what the language's functions do."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from foldc.functions.patterns import compiled_regex, successive_matches
from foldc.functions.regex import translate_pattern
from foldc.functions.regex_program import UnsuitableRegex, compile_regex
from foldc.functions.regex_syntax import can_be_empty, parse_regex
from foldc.functions.texts import lower_case, upper_case
from foldc.model.errors import JobError
from foldc.model.pushdown import Pushdown, ScanColumn, ScanConversion, ScanFailure, ScanMatch, ScanPredicate
from foldc.model.text_values import value_parser
from foldc.model.types import DATE, FLOAT, INT, TEXT, TIMESTAMP, decimal_type
from foldc.runtime.io.scan import exact_regex
from foldc.runtime.io.scan.text_input import Resources, TextInput
from tests.reading.awkward import mutated
from tests.scan.fuzz import scanned

ATOMS = [
    *"abAk1 é.", r"\d", r"\w", r"\s", r"\S", r"\W", "[ab]", "[^a]", "[^ ]", "[a-zé-ü]", "[^é😀]", "[acegik1]", r"\n",
    r"\p{Lu}", r"\P{L}",
]  # fmt: skip
ANCHORS = ["^", "$", r"\b", r"\b", r"\B", "(?m:^)", "(?m:$)"]
COUNTS = ["", "", "", "+", "+", "*", "?", "{2}", "{1,3}", "{2,}", "{0,2}"]
LETTERS = "aaabbAk11  éÉİ\u212a😀\n-"
NUMBER = ScanColumn("number", ("number",))


def random_pattern(rng, depth=0):
    def part():
        if rng.random() < 0.12:
            return rng.choice(ANCHORS)
        count = rng.choice(COUNTS)
        is_group = depth < 2 and rng.random() < 0.35
        atom = f"({rng.choice(['', '', '?:'])}{random_pattern(rng, depth + 1)})" if is_group else rng.choice(ATOMS)
        return atom + count + "?" * (bool(count) and rng.random() < 0.25)

    return "|".join("".join(part() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 1, 2])))


def random_text(rng):
    """Some have a run that is longer than the scanner looks at in one go."""
    runs = [letter * rng.choice([1, 1, 1, 1, 2, 3]) for letter in rng.choices(LETTERS, k=rng.randint(0, 9))]
    return "".join(runs) if rng.random() < 0.9 else rng.choice(LETTERS) * 40 + "".join(runs)


def scan_of(scans, texts):
    """A function from a pushdown to its rows over the texts, in their order."""
    fields = ("" if text is None else '"' + text.replace('"', '""') + '"' for text in texts)
    file = scans.save("".join(f"{number},{field}\n" for number, field in enumerate(fields)))
    spec = scans.spec({"number": INT, "text": TEXT}, header=False, separator=",")

    def rows(pushdown, exactly=False):
        input = TextInput(spec, [file], None, Resources(1, str(scans.folder)))
        if exactly:
            input._library = None
        return sorted((tuple(row.values()) for row in scanned(input, pushdown)), key=lambda row: row[0])

    return rows


def deriving(derivation, *predicates):
    columns = (ScanColumn(name, (name,)) for name, _ in derivation.fields)
    return Pushdown((NUMBER, *columns), predicates, derived=(derivation,))


def check_pattern(rows, texts, pattern, mapping, exactly):
    regex, translated = parse_regex(pattern), translate_pattern(pattern, "python")
    groups, cased = tuple(range(regex.group_count + 1)), mapping or str
    match = ScanMatch(("text",), compile_regex(pattern, groups, mapping), "found", tuple(f"g{n}" for n in groups))
    for (_, is_found, *captures), text in zip(rows(deriving(match), exactly), texts, strict=True):
        found = compiled_regex(translated).search(cased(text))
        expected = [found and found[group] for group in groups]
        assert (is_found, [each and cased(each) for each in captures]) == (bool(found), expected), (pattern, text)
    if not can_be_empty(regex.root):
        pieces = ScanColumn("piece", ("text",), "split", regex=compile_regex(pattern, groups[-1:], mapping))
        assert Counter(
            (number, cased(piece)) for number, piece in rows(Pushdown((NUMBER, pieces)), exactly)
        ) == Counter(
            (number, found[groups[-1]] or "")
            for number, text in enumerate(texts)
            for found in successive_matches(cased(text), translated)
        ), pattern


@pytest.mark.parametrize("seed", range(4))
def test_random_regexes(scans, monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr(exact_regex, "_MOST_TRIES", -1)
    rng = random.Random(seed)
    texts = ["", *(random_text(rng) for _ in range(120))]
    rows, checked = scan_of(scans, texts), 0
    while checked < 100:
        pattern = random_pattern(rng)
        try:
            compile_regex(pattern, ())
        except (ValueError, UnsuitableRegex):
            continue
        with suppress(UnsuitableRegex):
            check_pattern(rows, texts, pattern, rng.choice([None] * 4 + [lower_case, upper_case]), checked % 4 == 0)
            checked += 1


@pytest.mark.parametrize("mapping", [None, lower_case])
@pytest.mark.parametrize(
    "pattern",
    [
        r"\w+",
        r"()(\S+)",
        r"([a-zé😀]{3,})",
        r"[^a é]{2,}",
        r"(?s).+",
        r"[acegik1]+",
        r"a+()",
        r"\p{L}+",
        r"[\p{Lu}\p{S}]{2,}",
    ],
)
def test_runs_of_one_class(scans, pattern, mapping):
    rng = random.Random(pattern)
    texts = ["".join(random_text(rng) for _ in range(rng.choice([1, 5, 20, 700]))) for _ in range(40)]
    check_pattern(scan_of(scans, texts), texts, pattern, mapping, False)


def test_the_matches_of_one_text_may_fill_several_chunks(scans):
    texts = ["ab c,d " * 1500, "x", "é1 " * 1100]
    check_pattern(scan_of(scans, texts), texts, r"\b(\w)\w*?[ ,]", None, False)


@pytest.mark.parametrize("different", [50, 30_000])
def test_texts_that_repeat_and_more_than_can_be_remembered(scans, different):
    texts = [f"{'x' * 80} {number % different}" + "k" * (number % different % 2) for number in range(30_000)]
    check_pattern(scan_of(scans, texts), texts, r" (\d+)(k)?", None, False)


def test_a_search_passes_each_position_once(scans):
    """Going back over these texts would take days."""
    rows = scan_of(scans, ["a" * 1_000_000 + "!b", "ab" * 500_000 + "!c"])
    for pattern in (r"a.*a.*a.*a[cd]", r"[ab]?[ab]+[cd]", r"(?:ab)+[cd]"):
        match = ScanMatch(("text",), compile_regex(pattern, ()), "found")
        assert rows(deriving(match)) == [(0, False), (1, False)]


def test_the_exact_reader_passes_each_position_once(scans):
    rows = scan_of(scans, ["a b " * 2000, "a b " * 2000 + "7"])
    match = ScanMatch(("text",), compile_regex(r"^(.*) (.*) (.*) (.*) \d+$", (4,)), "found", ("last",))
    assert rows(deriving(match), True) == [(0, False, None), (1, True, "b")]


def test_a_log_pattern_has_no_forks():
    program = compile_regex(r'^(\S+) \S+ \[([^\]]+)\] "(\w+)\b ([^"]*)" (\d{3}) (\d+)$', (1, 2, 3)).program
    assert "fork" not in {each.operation for each in program}


@pytest.mark.parametrize("pattern", [r"(a+)+$", r"(?:a|ab)*c", r".*a.*b.*c.*d.*e", "|".join(map(str, range(100)))])
def test_what_could_be_slow_is_left_to_the_engine(pattern):
    with pytest.raises(UnsuitableRegex):
        compile_regex(pattern, ())


CONVERSIONS = [
    (INT, None, ["12", "-4.0", " +7 ", "9223372036854775807", "0" * 30 + "5", "1e3", "123456789012"]),
    (FLOAT, None, ["1.5", "-2e3", "nan", " .5 ", "0.30000000000000004", "1e00001"]),
    (decimal_type(6, 2), None, ["1.50", "-1234.5", "1e2", "0.125"]),
    (DATE, None, ["2026-03-01", "1 Mar 2026"]),
    (TIMESTAMP, None, ["2026-03-01 09:30:00", "2026-03-01T09:30:00.5+01:00"]),
    (TIMESTAMP, "%d/%b/%Y:%H:%M:%S %z", ["10/Oct/2000:13:55:36 -0700"]),
]


@pytest.mark.parametrize(("type", "format", "examples"), CONVERSIONS, ids=str)
def test_conversions(scans, type, format, examples):
    rng, values = random.Random(str(type)), {}
    texts = sorted({"", *examples, *(mutated(rng, rng.choice(examples)) for _ in range(600))})
    for text in texts:
        with suppress(ValueError):
            values[text] = value_parser(type, format, format)(text)
    conversion = ScanConversion(("text",), "value", type, format, ScanFailure("here: ", " is bad"))
    given = scan_of(scans, [*values, None])(deriving(conversion))
    assert [repr(value) for _, value in given] == [*map(repr, values.values()), "None"]
    assert len(scans.doubted) < len(values) / 2
    bad = [text for text in texts if text not in values]
    for text in [*(each for each in examples if each in bad), *rng.sample(bad, 40)]:
        with pytest.raises(JobError) as raised:
            scan_of(scans, [text])(deriving(conversion))
        assert str(raised.value) == f'here: "{text}" is bad'
    if type == INT:
        given = scan_of(scans, texts)(deriving(conversion._replace(failure=None)))
        assert [value for _, value in given] == [values.get(text) for text in texts]


@pytest.mark.parametrize("exactly", [False, True])
def test_only_the_predicates_before_a_conversion_guard_it(scans, exactly):
    rows, guard = scan_of(scans, ["1", "-", "2"]), ScanPredicate(("text",), "not in", ("-",))
    conversion = ScanConversion(("text",), "value", INT, None, ScanFailure("", " is bad"))
    assert rows(deriving(conversion._replace(predicates_before=1), guard), exactly) == [(0, 1), (2, 2)]
    with pytest.raises(JobError, match='"-" is bad'):
        rows(deriving(conversion, guard), exactly)
