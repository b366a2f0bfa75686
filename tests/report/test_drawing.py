"""The HTML page's drawing fits beside the source at 1,280 pixels, with no box over another."""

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
def test_the_drawing_fits(name):
    page = foldc.loads("\n".join(PIPELINES[name])).explain().render("html")
    drawing = ElementTree.fromstring(re.search("<svg.*?</svg>", page, re.S)[0])
    assert int(drawing.get("width")) <= 720
    boxes = []
    for group in drawing.findall("a[rect]"):
        x, y = map(int, re.findall(r"-?\d+", group.get("transform")))
        boxes.append((x, y, x + int(group[0].get("width")), y + int(group[0].get("height"))))
    assert boxes and all(left >= -1 and right <= int(drawing.get("width")) for left, _, right, _ in boxes)
    assert not any(a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for a, b in combinations(boxes, 2))
