import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import foldc
from tests.explain.pipelines import COMPOUNDS, HOIST, MARKUP, ODD, SAMPLES, explained


def parsed(explanation):
    return ElementTree.fromstring(explanation._repr_html_())


def text_of(element):
    return "".join(element.itertext())


def line_with(page, text):
    """The first, which is in the folded plan."""
    return next(line for line in page.iterfind(".//section/div") if text in text_of(line))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.parent.name)
def test_each_link_has_one_target_and_nothing_is_loaded(sample):
    page = foldc.load(sample).explain(steps=True).render("html")
    ids, links = re.findall(' id="(.*?)"', page), re.findall(' href="(.*?)"', page)
    assert len(ids) == len(set(ids))
    assert links and set(links) <= {f"#{id}" for id in ids}
    assert not re.search(r"<script|<link|<img|@import|url\(|\bsrc=", page)


def test_a_moved_step_is_marked_and_leads_to_its_source_and_rewrites():
    page = parsed(foldc.load(HOIST).explain())
    line = line_with(page, "filter spent")
    assert line.find(".//*[@class='moved']").text == "filter spent >= 100.00"
    targets = {link.text: text_of(page.find(f".//*[@id='{link.get('href')[1:]}']")) for link in line.iter("a")}
    assert list(targets) == ["12", "push-filters", "hoist-filters"]
    assert targets["12"] == "12    filter spent >= 100"
    assert targets["hoist-filters"] == "line 12: moved filter spent >= 100.00 into the reducer of spend"
    assert line_with(page, "lookup customers").find(".//*[@class='moved']") is None


def test_a_step_from_a_library_leads_to_that_file(tmp_path):
    (tmp_path / "lib.fold").write_text("chain one() { map { set b = 1 } }\n")
    text = 'import one from "lib.fold"\nread csv("a.csv") { a: int } -> one -> print'
    page = parsed(explained(text, path=tmp_path / "p.fold"))
    link = line_with(page, "set b = 1").find(".//a").get("href")
    assert "chain one()" in text_of(page.find(f".//*[@id='{link[1:]}']"))


def test_cost_is_a_colour_and_a_number_on_the_step_its_job_and_its_source():
    explanation = foldc.load(HOIST).explain(analyze=True)

    def priced(phase):
        steps = tuple(replace(step, share=0.5 * step.text.startswith("lookup")) for step in phase.steps)
        own = {"reduce": 0.07 * (phase.name == "regions"), "table": 0.1}.get(phase.kind, 0)
        return replace(phase, steps=steps, share=own + sum(step.share for step in steps))

    analysis = replace(explanation.analysis, phases=tuple(map(priced, explanation.analysis.phases)))
    page = parsed(replace(explanation, analysis=analysis))

    def shares(element):
        return [(span.text, span.get("class")) for span in element.iter("span") if "share" in span.get("class")]

    assert shares(line_with(page, "lookup customers")) == [("60%", "share heat4")]
    assert shares(line_with(page, "regions by region")) == [("7%", "share heat2")]
    assert shares(line_with(page, "filter spent")) == []
    assert [(tile[1].text, tile.get("class")) for tile in page.iterfind(".//svg/a")] == [
        ("job 1: <1%", "heat0"),
        ("job 2: 67%", "heat4"),
    ]
    (source,) = (line for line in page.find("aside") if "lookup customers" in text_of(line))
    assert shares(source) == [("60%", "share heat4")]


def test_user_text_stays_text():
    explanation = explained(ODD + COMPOUNDS.replace("a: 1", f"a: length(r'{MARKUP}')"), path='<i>"&.fold')
    page = explanation.render("html")
    assert "<script" not in page and "<b>.csv" not in page and "<i>" not in page and "\x1b" not in page
    assert MARKUP in text_of(parsed(explanation).find("aside"))
    assert "<script>alert(1)</script>" in text_of(line_with(parsed(explanation), "filter `[i]"))
