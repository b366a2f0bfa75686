"""Finds the files of a table, and how to read them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sqlglot import exp

from foldc.model.specs import Input
from foldc.runtime.io.formats.parquet import Parquet, open_parquet
from foldc.tools.importer.refusals import Refusal
from foldc.tools.init.data import Data, find_data
from foldc.tools.init.pipeline import data_name, describe_files


class Source(NamedTuple):
    data: Data
    spec: Input
    rows: int


class Warehouse:
    """The folder after `--data`, and the paths after `--table`."""

    def __init__(self, folder: Path | None, paths: Mapping[str, str]) -> None:
        self.folder = folder
        self.paths = {name.lower(): path for name, path in paths.items()}

    def source(self, node: exp.Expr, schema: str, name: str) -> Source:
        entries = self.folder.iterdir() if self.folder else ()
        found = (str(entry) for entry in entries if data_name(entry.name).stem.lower() == name.lower())
        if not (path := self.paths.get(name.lower()) or next(found, None)):
            raise Refusal(node, f"there is no table `{name}`", f"name its files with --table {name}=PATH")
        data = find_data(path)
        starter = describe_files(data.files, "" if data.is_one_file else data.start)
        rows = starter.good_rows
        for file in data.files if isinstance(starter.spec.format, Parquet) else ():
            with open_parquet(file) as parquet:
                rows += parquet.metadata.num_rows
        return Source(data, starter.spec, rows)
