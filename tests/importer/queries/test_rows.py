"""Each query in the .sql files here is imported and run, and must give DuckDB's rows."""

from pathlib import Path

import pytest

from tests.importer.scripts import differences, imported

QUERIES = [
    pytest.param(query, id=f"{file.stem}-{number}")
    for file in sorted(Path(__file__).parent.glob("*.sql"))
    for number, query in enumerate(file.read_text().split(";\n")[:-1], 1)
]


@pytest.mark.parametrize("query", QUERIES)
def test_the_pipeline_gives_the_same_rows(query, data, tmp_path):
    assert differences(imported(tmp_path, query, data=data)) == []
