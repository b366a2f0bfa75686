import pytest

from foldc.model.pushdown import Pushdown, ScanColumn, ScanPredicate
from foldc.model.types import INT
from foldc.runtime.io.scan.pushdown import BoundPushdown
from foldc.runtime.io.splits.sampling import passing_share
from foldc.runtime.io.storage.files import InputFile
from tests.specs import input_of


def share_below(tmp_path, limit, texts):
    files = []
    for number, text in enumerate(texts):
        (path := tmp_path / f"{number}.csv").write_text(f"n\n{text}")
        files.append(InputFile(str(path), path.stat().st_size))
    spec = input_of("rows", "csv", "*.csv", (("n", INT),))
    pushdown = Pushdown((ScanColumn("n", ("n",)),), (ScanPredicate(("n",), "<", (str(limit),)),))
    return passing_share(BoundPushdown(spec, pushdown, {}), files, str(tmp_path))


@pytest.mark.parametrize(("limit", "share"), [(0, 1 / 32), (1_100_000, 1 / 4), (2_000_000, 1)])
def test_sorted_rows_are_sampled_in_every_file(tmp_path, limit, share):
    texts = ["".join(f"{n}\n" for n in range(start, start + 200_000)) for start in (1_000_000, 1_200_000)]
    assert share_below(tmp_path, limit, texts) == pytest.approx(share, abs=0.02)


def test_a_bad_row_is_left_for_the_scan_to_report(tmp_path):
    assert share_below(tmp_path, 0, ["x\n" * 1000]) == 1
