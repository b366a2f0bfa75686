"""An output that is called unchanged has the same rows, whatever the edit to a random pipeline."""

import os
import random
import re

from foldc.check import check_text
from foldc.model.errors import FoldcError
from foldc.planner import FOLDED
from foldc.tools.diff.comparison import compare
from tests.random.case import PIPELINE
from tests.random.generator import seeded_cases
from tests.support import interpret

CASES = int(os.environ.get("FOLDC_DIFF_CASES", "12"))


def edits(text, chance):
    """Each swaps two lines, drops one, or changes a number."""
    for _ in range(4):
        lines = text.split("\n")
        index = chance.randrange(len(lines) - 1)
        yield "\n".join([*lines[:index], lines[index + 1], lines[index], *lines[index + 2 :]])
        yield "\n".join([*lines[:index], *lines[index + 1 :]])
        if numbers := list(re.finditer(r"\b\d+\b", text)):
            number = chance.choice(numbers)
            yield f"{text[: number.start()]}{int(number[0]) + 1}{text[number.end() :]}"


def outcome(text, folder, settings):
    """None if it does not compile or run."""
    try:
        checked = check_text(text, folder / PIPELINE, settings)
        outputs = interpret(checked.plan, settings).outputs
    except FoldcError:
        return None
    return checked, {name: sorted(map(repr, rows)) for name, rows in outputs.items()}


def test_other_rows_are_never_called_unchanged(tmp_path):
    differing = 0
    for number, case in enumerate(seeded_cases(CASES, 1)):
        case.save(folder := tmp_path / str(number))
        if not (old := outcome(case.text, folder, case.options.settings)):
            continue
        moved = check_text(f"# A note.\n\n{case.text}", folder / PIPELINE, case.options.settings)
        assert not compare(old[0], moved, ("old", "new"), "duckdb", FOLDED).has_changes, case.text
        for text in edits(case.text, random.Random(number)):
            if (new := outcome(text, folder, case.options.settings)) and new[1] != old[1]:
                differing += 1
                for output in compare(old[0], new[0], ("old", "new"), "duckdb", FOLDED).outputs:
                    assert output.status != "unchanged" or old[1][output.name] == new[1][output.name], text
    assert differing
