import duckdb
import pytest

from tests.support import foldc

PIPELINE = """
shops = read parquet("shops.parquet") {{ shop: int }}
offers = read parquet("offers.parquet") {{ part: int, shop: int, cost: int }} -> join shops on shop else drop
cheapest = offers -> reduce by part {{ least = min(cost) }}
parts = read parquet("parts.parquet") {{ part: int, size: int }} -> map {{ filter {condition} }}
offers -> join parts on part else drop -> join cheapest on part else drop -> map {{ filter cost == least }} -> print
"""


@pytest.mark.parametrize(("condition", "is_repeated"), [("size == 7", True), ("size != 8", False)])
def test_joined_parquet_is_stored_unless_both_takers_keep_little(tmp_path, condition, is_repeated):
    for name, query in {
        "shops": "FROM (VALUES (1), (2)) t(shop)",
        "offers": "FROM (VALUES (1, 1, 5), (1, 2, 4), (1, 3, 1), (2, 1, 9)) t(part, shop, cost)",
        "parts": "FROM (VALUES (1, 7), (2, 8)) t(part, size)",
    }.items():
        duckdb.sql(query).write_parquet(str(tmp_path / f"{name}.parquet"))
    (pipeline := tmp_path / "p.fold").write_text(PIPELINE.format(condition=condition))
    assert foldc("run", pipeline).stdout == "part,shop,cost,size,least\n1,2,4,7,4\n"
    foldc("compile", pipeline, "-o", tmp_path / "job.py")
    first_job = (tmp_path / "job.py").read_text("utf-8").split("\ndef job_")[1]
    assert ("stream=True" in first_job) == is_repeated
