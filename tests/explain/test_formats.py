import html
import json
import re
import subprocess
from itertools import combinations
from random import Random

import pytest

import foldc
from foldc.tools.cli.main import main
from foldc.tools.explain.layers import Slot, lay_out
from tests.explain.pipelines import HOIST, MARKUP, ODD, TELECOM, explained
from tests.needs import need
from tests.support import ROOT


def as_json(capsys, *arguments):
    assert main(["explain", "--format", "json", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


def test_json_lists_jobs_and_rewrites(capsys):
    document = as_json(capsys, TELECOM)
    before, after = document["before"], document["after"]
    assert [job["shape"] for job in before["jobs"]] == ["[MAP]", "[MAP / REDUCE]", "[MAP]"]
    assert [job["shape"] for job in after["jobs"]] == ["[MAP / REDUCE MAP]"]
    assert [job["phases"] for job in before["jobs"]] == [
        ["known_types"],
        ["add_service", "total_bytes"],
        ["bin by type"],
    ]
    assert (before["shuffles"], before["intermediate_files"], after["intermediate_files"]) == (1, 2, 0)
    reads = [(read["name"], read["job"], read["as_table"]) for read in before["jobs"][1]["reads"]]
    assert reads == [("known_types", 1, False), ("services", None, True)]
    first = document["rewrites"][0]
    assert first["rule"] == "merge-maps"
    assert first["source"] == TELECOM.read_text().splitlines()[first["line"] - 1].strip()
    assert document["steps"] is document["analysis"] is None


def test_no_fold_changes_nothing(capsys):
    document = as_json(capsys, TELECOM, "--no-fold")
    before, after = ([(job["shape"], job["phases"]) for job in document[plan]["jobs"]] for plan in ("before", "after"))
    assert before == after
    assert document["rewrites"] == [] and all(rule["disabled"] for rule in document["idle"])


def test_every_json_field_is_documented(capsys):
    def fields(value):
        if isinstance(value, dict):
            return set(value).union(*map(fields, value.values()))
        return set().union(*map(fields, value)) if isinstance(value, list) else set()

    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/explain.md").read_text("utf-8").partition("## JSON")[2]))
    assert fields(as_json(capsys, HOIST, "--steps", "--analyze")) <= documented


def test_mermaid_links_the_jobs_and_keeps_user_text_as_text():
    chart = foldc.load(TELECOM).explain().render("mermaid")
    declared = set(re.findall(r'^ +(\w+)\["', chart, re.MULTILINE))
    edges = re.findall(r"(\w+) -\.?->(?:\|(.*)\|)? (\w+)", chart)
    assert {end for start, _, stop in edges for end in (start, stop)} == declared
    assert [label for start, label, _ in edges if label and "before" in start] == ["file", "table", "shuffle", "file"]

    label = re.search(r'\["(MAP map@3.*)"\]:::', explained(ODD).render("mermaid"))[1].replace("<br>", " ")
    assert not re.search(r'["<>`*&\\\x1b]', label)
    assert MARKUP.replace("\\", "\\\\") in re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label)


def test_graphviz_draws_user_text_as_it_is():
    need("dot")
    text = explained(ODD).render("dot").encode()
    finished = subprocess.run(["dot", "-Tsvg"], input=text, capture_output=True, check=True)
    words = " ".join(re.findall("<text[^>]*>(.*?)</text>", finished.stdout.decode()))
    assert MARKUP.replace("\\", "\\\\") in html.unescape(words)
    assert "As written: 2 jobs" in words and "Folded: 1 job" in words


def test_dot_has_a_cluster_for_each_job():
    text = foldc.load(TELECOM).explain().render("dot")
    assert re.findall(r"cluster_(\w+)_job", text) == ["before", "before", "before", "after"]


@pytest.mark.parametrize("seed", range(20))
def test_boxes_and_lanes_never_overlap(seed):
    random = Random(seed)
    boxes = [Slot(random.randint(40, 400), random.randint(20, 200)) for _ in range(12)]
    edges = [(start, end) for place, end in enumerate(boxes) for start in boxes[:place] if random.random() < 0.25]
    placement = lay_out(boxes, edges)
    assert all(start.y + start.height < end.y for start, end in edges)
    slots = {*boxes, *(slot for route in placement.routes for slot in route)}
    for one, other in combinations(slots, 2):
        assert one.floor != other.floor or abs(one.x - other.x) > (one.width + other.width) / 2
    assert all(-1e-6 <= box.x - box.width / 2 <= placement.width - box.width + 1e-6 for box in boxes)


def test_an_unknown_format_is_misuse():
    with pytest.raises(foldc.UsageError, match="the formats are text, json"):
        foldc.load(TELECOM).explain().render("pdf")
