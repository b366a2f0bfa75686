"""Random pipelines whose inputs are folders of files, some in partitions."""

import json
import re
from dataclasses import dataclass, replace
from urllib.parse import quote

from foldc.model.text_values import format_value
from foldc.runtime.io.storage.names import NULL_BIN
from tests.random import steps
from tests.random.case import Bad, DataFile
from tests.random.expressions import listing, quoted
from tests.random.generator import ALL_MOTIFS
from tests.random.loop_motifs import repeat
from tests.random.motifs import start, union
from tests.random.script import Script, block
from tests.random.sorts import TYPES

PARTITIONS = ("day", "shop")
_PARTITION_SORTS = ("int", "int", "date", "text")


@dataclass(frozen=True)
class Lake:
    """An input, and the rows that its files are drawn from."""

    path: str
    # A file of it, with all its columns and rows.
    model: DataFile
    partitions: tuple
    has_rejects: bool

    @property
    def is_folder(self):
        return "." not in self.path

    def folder_of(self, row):
        values = {name: (value, type) for (name, type), value in zip(self.model.columns, row, strict=True)}
        texts = (NULL_BIN if values[name][0] is None else format_value(*values[name]) for name in self.partitions)
        return "/".join([self.path, *map("{}={}".format, self.partitions, (quote(text, "") for text in texts))])

    def save(self, root, name, rows):
        places = [place for place, (name, _) in enumerate(self.model.columns) if name not in self.partitions]
        columns = tuple(self.model.columns[place] for place in places)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        rows = tuple(tuple(row[place] for place in places) for row in rows)
        replace(self.model, name=name, columns=columns, rows=rows).save(root)


class LakeScript(Script):
    def __init__(self, random):
        super().__init__(random, {})
        self.is_large = False
        self.has_bad_data = self.chance(0.03)
        self.lakes = []

    def read_anything(self):
        if self.chance(0.35):
            return super().read_anything()
        columns = {name: self.random.choice(_PARTITION_SORTS) for name in PARTITIONS[: self.weighted({1: 4, 2: 1})]}
        for sort in ["int", "text", *(self.input_sort() for _ in range(self.random.randint(0, 2)))]:
            columns[self.new_column(columns)] = sort
        return self.read(columns, self.rows(columns)), columns

    def read(self, columns, rows, source=None, format=None):
        format = format or self.weighted({"csv": 5, "jsonl": 2, "parquet": 2})
        stem = self.new_name("in")
        extension = f".{format}" + ".gz" * (format != "parquet" and self.chance(0.1))
        partitions = tuple(name for name in PARTITIONS if columns.get(name) in _PARTITION_SORTS)
        partitions *= len(partitions) < len(columns)
        path = stem if partitions or self.chance(0.75) else stem + extension
        options = [json.dumps(path), *([f"source = {quoted(source)}"] if source else [])]
        if has_rejects := format != "parquet" and self.chance(0.25):
            options += [f'rejects = "out/{stem}-rejects.csv"', *["max_rejects = 2"] * self.chance(0.3)]
        typed = tuple((name, TYPES[sort]) for name, sort in columns.items())
        self.lakes.append(Lake(path, DataFile(extension, typed, tuple(map(tuple, rows))), partitions, has_rejects))
        declared = [f"{quoted(name)}: {type}" + " from folder" * (name in partitions) for name, type in typed]
        return block(f"read {format}({', '.join(options)})", declared)

    def text(self):
        text = super().text()
        for file in self.files:  # The reads of lines.
            stem = file.name.partition(".")[0]
            text = text.replace(f'"{file.name}"', f'"{stem}"')
            self.lakes.append(Lake(stem, replace(file, name=".txt"), (), False))
        self.files = []
        # A second read of a path is written without `rejects`.
        text = re.sub(r'(?<!rejects\.csv"), max_rejects = 2', "", text)
        return re.sub(r'(write \w+\("[^"]*")(\) bin by)', r'\1, replace = "all"\2', text)


def with_bad_row(random, lake, rows):
    columns = enumerate(lake.model.columns)
    checked = [place for place, (name, type) in columns if type.kind != "text" and name not in lake.partitions]
    if not (rows and checked) or "parquet" in lake.model.name:
        return rows
    row = list(random.choice(rows))
    row[random.choice(checked)] = Bad("1.5x")
    return [*rows, tuple(row)]


def _partition_keys(chain):
    held = [name for name in PARTITIONS if name in chain.names("scalar")]
    others = [name for name in chain.some_keys(0, 1) if name not in held]
    return [name for name in held if chain.script.chance(0.9)] + others


def reduce_by_partition(chain):
    chain.reduce(_partition_keys(chain))
    if chain.script.chance(0.4):
        chain.map(steps.lookup_step(chain.script, chain.columns))


def window_by_partition(chain):
    chain.keep(lambda sort: sort != "rough")
    chain.window(_partition_keys(chain))


def since_a_day(chain):
    """A filter whose param may only choose files, and then something that is worth keeping."""
    script = chain.script
    if (sort := chain.columns.get("day")) in _PARTITION_SORTS:
        since = next((name for name, own in script.parameters.items() if own == sort), None)
        chain.map([f"filter day {script.random.choice(['>=', '<', '!='])} {since or 'day'}"])
    script.weighted({first_rows: 1, order_statistics: 1, type(chain).reduce: 1})(chain)


def first_rows(chain):
    chain.keep(lambda sort: sort != "rough")
    keys, order = chain.some_keys(0, 1), chain.order()
    bound = chain.script.random.choice(["take 1", "take 2", "filter rank() <= 2", "filter row_number() == 1"])
    chain.add(block(f"window{f' by {listing(keys)}' * bool(keys)}{order}", [bound]))


def order_statistics(chain):
    if not (numbers := [name for name, sort in chain.columns.items() if sort in ("int", "money", "float")]):
        return
    keys = [name for name in chain.some_keys(0, 1) if name not in PARTITIONS]
    chain.columns = {name: chain.columns[name] for name in keys}
    lines = []
    for call in chain.script.some(
        ["median(#)", "quantile(#, 0.3)", "stddev(#)", "corr(#, abs(#))", "mean(distinct #)"], 1, 3
    ):
        chain.columns[name := chain.script.new_column(chain.columns)] = "rough"
        lines.append(f"{quoted(name)} = {call.replace('#', quoted(chain.script.random.choice(numbers)))}")
    chain.add(block(f"reduce{f' by {listing(keys)}' * bool(keys)}", lines))


def join_by_partition(chain):
    script = chain.script
    if chain.columns.get("day") not in _PARTITION_SORTS:
        return chain.join()
    theirs = {"day": chain.columns["day"], script.new_column(chain.columns): "int"}
    other = script.define(script.read(theirs, script.rows(theirs)[:6]), "t")
    chain.columns.update(theirs)
    return chain.add([f"join {other} on day else {script.random.choice(['drop', 'null', 'both'])}"])


def _write_by_partition(chain):
    script, bins = chain.script, [name for name in PARTITIONS if chain.columns.get(name) in _PARTITION_SORTS]
    if not bins or script.chance(0.5):
        return chain.write()
    # A Parquet bin has no name for the empty text.
    formats = ["csv", "jsonl", *["parquet"] * all(chain.columns[name] in ("int", "date") for name in bins)]
    format = script.random.choice(formats if len(bins) < len(chain.columns) else formats[:2])
    order = chain.order() if script.chance(0.2) else ""
    chain.add([f'write {format}("out/{script.new_name("o")}") bin by {listing(bins)}{order}'])
    return script.statements.append("\n".join(chain.lines))


_WEIGHT = sum(ALL_MOTIFS.values())
_MOTIFS = ALL_MOTIFS | {
    reduce_by_partition: 0.35 * _WEIGHT,
    window_by_partition: 0.15 * _WEIGHT,
    join_by_partition: 0.08 * _WEIGHT,
    since_a_day: 0.3 * _WEIGHT,
    union: 0.08 * _WEIGHT,
    repeat: 0.08 * _WEIGHT,
}


def random_pipeline(random):
    script = LakeScript(random)
    for _ in range(script.weighted({0: 3, 1: 3, 2: 2})):
        script.add_parameter()
    for _ in range(script.weighted({1: 5, 2: 1})):
        chain = start(script)
        for _ in range(script.weighted({0: 0.2, 1: 5, 2: 4, 3: 1.5})):
            script.weighted(_MOTIFS)(chain)
        _write_by_partition(chain)
    return script
