"""`--sample` on a folder, local or on a store."""

import pytest

from foldc.tools.cli.main import main


@pytest.mark.parametrize("command", ["run", "verify"])
def test_it_reads_the_files_that_a_filter_leaves_and_writes_nothing(place, tmp_path, capfd, command):
    for day in (1, 2):
        place.put(f"in/day={day}/a.csv", b"n\n1\n2\n3\n")
    before = place.files()
    (tmp_path / "p.fold").write_text(
        f'read csv("{place.path}/in") {{ n: int, day: int from folder }}\n'
        f'  -> map {{ filter day == 2 }} -> write csv("{place.path}/out") bin by day'
    )
    assert main([command, str(tmp_path / "p.fold"), "--sample=2"]) == 0
    assert command == "verify" or capfd.readouterr().out.endswith("n,day\n1,2\n2,2\n")
    assert place.files() == before
