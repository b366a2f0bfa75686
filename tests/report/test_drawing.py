"""The HTML page's drawings fit it: two side by side at 1,500 pixels, with no box over another."""

import re
from itertools import combinations
from xml.etree import ElementTree

import pytest

import foldc

TABLES = [f't{n} = read parquet("warehouse/table{n}.parquet") {{ k: int, v{n}: int }}' for n in range(9)]
START = 'a = read csv("a.csv") { k: int }'
PIPELINES = {
    "joins in a row": [*TABLES, START, "a", *(f"-> join t{n} on k else drop" for n in range(9)), "-> print"],
    "many lookups": [*TABLES, START, "a -> map {", *(f"lookup t{n} on k" for n in range(9)), "} -> print"],
    "many outputs": [START, *(f'a -> reduce by k {{ n{n} = count() }} -> write csv("o{n}.csv")' for n in range(9))],
}


@pytest.mark.parametrize("name", PIPELINES)
def test_drawings_fit(name):
    page = foldc.loads("\n".join(PIPELINES[name])).explain().render("html")
    drawings = [ElementTree.fromstring(text) for text in re.findall("<svg.*?</svg>", page, re.S)]
    assert len(drawings) == 2
    for drawing in drawings:
        # Half the page is 710 pixels, and a drawing shrinks to that.
        assert int(drawing.get("width")) <= 710 / 0.8
        assert "min-width" not in drawing.get("style", "")
        boxes = []
        for group in drawing.findall("g[rect]"):
            x, y = map(int, re.findall(r"-?\d+", group.get("transform")))
            boxes.append((x, y, x + int(group[0].get("width")), y + int(group[0].get("height"))))
        assert all(left >= -1 and right <= int(drawing.get("width")) for left, _, right, _ in boxes)
        assert not any(a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for a, b in combinations(boxes, 2))
