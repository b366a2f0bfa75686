from tests.support import foldc

PIPELINE = """
ranked = read csv("names.csv") { name: text } -> window by name order by name { take 1 }
read csv("uses.csv") { name: text, n: int }
  -> map { filter n == 0; filter not exists ranked on name }
  -> reduce by n { rows = count() }
  -> print
"""


def test_a_grouped_scan_can_give_the_keys_that_restrict_another_side(tmp_path):
    (tmp_path / "names.csv").write_text("name\na\n")
    (tmp_path / "uses.csv").write_text("name,n\na,0\nb,0\nb,0\nc,1\n")
    (tmp_path / "p.fold").write_text(PIPELINE)
    assert foldc("run", tmp_path / "p.fold", "--disable", "aggregate-early").stdout == "n,rows\n0,2\n"
