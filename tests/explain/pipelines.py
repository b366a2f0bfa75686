"""Pipelines that the tests of `explain` share."""

import foldc
from tests.support import ROOT

TELECOM = ROOT / "samples/telecom/pipeline.fold"
HOIST = ROOT / "samples/hoist_filters/pipeline.fold"
SAMPLES = sorted(ROOT.glob("samples/*/pipeline.fold"))

MARKUP = "[bold red]x[/] <script>alert(1)</script> &amp; :smile: **b** \\N #35; 漢字"
# The filter holds MARKUP, a quote, and a raw escape character.
ODD = f"""
read csv("<b>.csv") {{ `[i]a"b`: text }}
  -> map {{ filter `[i]a"b` != r'{MARKUP} " \x1b[2J' }}
  -> map {{ set n = 1 }}
  -> print
"""

BRANCHES = """
rows = read parquet("a.parquet") { a: int, b: int } -> map kept { filter a > 0 }
rows -> reduce per_a by a { n = count() } -> write csv("x.csv")
rows -> reduce per_b by b { n = count() } -> write csv("y.csv")
"""

COMPOUNDS = """
known = rows [{ a: 1, b: 2 }]
read csv("a.csv") { a: int, b: int }
  -> assert sane { unique a; b > 0 }
  -> except known
  -> repeat 3 until stable { map { set b = b % 2 } }
  -> reduce by rollup(a, b) {
    n = count(),
  }
  -> write sqlite("out.db", table = "t") merge on a
"""


def explained(text, **options):
    return foldc.loads(text, **options).explain()
