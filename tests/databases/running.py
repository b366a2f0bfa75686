"""Runs pipelines on a few rows."""

import pyarrow
import pyarrow.parquet
import pytest

from foldc.model.errors import JobError
from tests.support import run_pipeline


def run(folder, text, **options):
    (folder / "p.fold").write_text(text)
    return run_pipeline(folder / "p.fold", **options)


def given(folder, columns, *rows, name="in"):
    """The `read` of a file that holds these rows. `columns` has the type of each, as a pipeline spells it."""
    arrays = [pyarrow.array([row[index] for row in rows], _arrow(type)) for index, type in enumerate(columns.values())]
    pyarrow.parquet.write_table(pyarrow.table(arrays, list(columns)), folder / f"{name}.parquet")
    declared = ", ".join(f"`{column}`: {type}" for column, type in columns.items())
    return f'read parquet("{name}.parquet") {{ {declared} }}'


def _arrow(type):
    if type.startswith("list<"):
        return pyarrow.list_(_arrow(type[5:-1]))
    if type.startswith("decimal"):
        return pyarrow.decimal128(*map(int, type[8:-1].split(",")))
    names = {"int": "int64", "float": "float64", "text": "string", "date": "date32", "timestamp": "timestamp[us]"}
    return pyarrow.type_for_alias(names.get(type, type))


def failure(call, *arguments, **options):
    with pytest.raises(JobError) as raised:
        call(*arguments, **options)
    return str(raised.value)
