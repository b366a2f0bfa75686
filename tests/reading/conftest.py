from collections import Counter
from itertools import count

import pytest

from foldc.model.errors import JobError
from foldc.model.specs import Input
from foldc.runtime.engines.duckdb.reader import Reader
from foldc.runtime.formats.rows import read_rows
from tests.reading.awkward import connect


@pytest.fixture(scope="module")
def db():
    with connect() as connection:
        yield connection


class Files:
    """Saves files, and reads them with both readers, which must agree."""

    def __init__(self, db, folder):
        self.db, self.folder, self.numbers = db, folder, count()
        self.reader = None

    def save(self, data, name="in.csv"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return path

    def paths(self, data):
        return data if isinstance(data, list) else [self.save(data)]

    def open(self, data, columns, format="csv", rejects=None, upfront=False, **options):
        scratch = self.folder / f"scratch{next(self.numbers)}"
        scratch.mkdir()
        self.reader = Reader(self.db, scratch)
        self.reader.open(self.spec(columns, format, **options), self.paths(data), rejects, upfront)
        return self.reader

    def spec(self, columns, format="csv", **options):
        declared = tuple(type and (name, type) for name, type in columns.items())
        return Input("data", format, "", declared, **options)

    def rows(self, data, columns, format="csv", **options):
        exact = list(read_rows(self.spec(columns, format, **options), self.paths(data)))
        scanned = self.open(data, columns, format, **options).execute("FROM data")
        self.reader.finish()
        assert Counter(map(repr, scanned)) == Counter(map(repr, exact))
        return exact

    def error(self, data, columns, format="csv", **options):
        with pytest.raises(JobError) as exact:
            list(read_rows(self.spec(columns, format, **options), self.paths(data)))
        with pytest.raises(JobError) as scanned:
            self.open(data, columns, format, **options).finish()
        assert str(scanned.value) == str(exact.value)
        return str(exact.value).replace(f"{self.folder}/", "")

    @property
    def converted(self):
        """The names of the files that the last reader handed to the exact one."""
        files = self.reader.inputs[0].files
        return [file.path.name for file in files if file.scanned == file.spare.with_suffix(".parquet")]


@pytest.fixture
def files(db, tmp_path):
    return Files(db, tmp_path)
