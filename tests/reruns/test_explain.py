import pytest

from foldc.check import check_file
from foldc.passes import fold
from foldc.planner import FOLDED, plan_jobs
from foldc.planner.incremental import rerun_notes
from foldc.targets.capabilities import DUCKDB
from tests.support import foldc

HEAD = """\
import noise from "f.py"
param least: int = 0
shops = read csv("shops.csv") { shop: text, town: text }
sales = read csv("sales") { day: int from folder, shop: text, n: int }
"""
NO_GAIN = "`sales` is read whole after any change: no phase shrinks its rows or calls Python before all are needed"
CASES = {
    "sales -> map big { filter n > least } -> reduce r by shop { k = count_distinct(n) } -> print": [
        "the partial result of `r` is kept for each file of `sales`, if it has far fewer rows; "
        "a change to param `least` voids that"
    ],
    'sales -> reduce r by day { m = median(n) } -> write csv("out") bin by day': [
        "the bins of `out` stay as they are for each `day` of `sales` that is unchanged"
    ],
    "sales -> reduce r by shop { m = collect(n) } -> print": [
        NO_GAIN,
        "`r` runs on all its rows after any change: `collect` needs all the values of a group at once",
    ],
    "sales -> map m { set x = noise(n) } -> reduce r by x { k = count() } -> print": [
        NO_GAIN,
        "`m` runs on all its rows after any change: "
        "`noise` is not marked `pure`, so it must see exactly the rows written",
    ],
    'sales -> reduce r by shop { k = count() } -> print\nsales -> write csv("copy.csv")': [
        "`sales` is read whole after any change: another branch needs all its rows, so every file is read anyway"
    ],
    "shops -> reduce r by town { k = count() } -> print": ["`shops` is read whole after any change: it is one file"],
}


def save(folder, text):
    (folder / "f.py").write_text("import random\ndef noise(n: int) -> int:\n    return random.randrange(n)\n")
    (folder / "p.fold").write_text(HEAD + text + "\n")
    return folder / "p.fold"


@pytest.mark.parametrize("text", CASES)
def test_notes(tmp_path, text):
    plan = fold(check_file(save(tmp_path, text), {}).plan).plan
    assert [note.message for note in rerun_notes(plan, plan_jobs(plan, DUCKDB), FOLDED)] == CASES[text]


def test_explain_has_a_section(tmp_path):
    shown = foldc("explain", save(tmp_path, next(iter(CASES)))).stdout
    assert "Reused by a rerun with --checkpoint\n  reruns  line 5  the partial result of `r`" in shown
