"""The driver's side of writing: it files the records of finished jobs into outputs, bins and rejects files."""

from __future__ import annotations

import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, Any

from foldc.model.errors import JobError
from foldc.model.specs import Output
from foldc.runtime.engines.hadoop.declarations import Delivery
from foldc.runtime.engines.hadoop.records import (
    as_block,
    block_lines,
    open_records,
    stored_blocks,
    text_blocks,
    unescaped_field,
)
from foldc.runtime.engines.hadoop.splitting import LineCounter
from foldc.runtime.engines.hadoop.writers import parquet_row_format, rejects_tag
from foldc.runtime.formats.rejects import BadRow, RejectsFile
from foldc.runtime.formats.writing import create_text_file, header_line, write_file
from foldc.runtime.storage.staged import Printed, Staged

_HELD_ROWS = 50_000


@contextmanager
def system_sort(files: Sequence[str], scratch: str) -> Iterator[IO[bytes]]:
    """The lines of the files in byte order, as Hadoop sorts them."""
    command = ["sort", "-S", "256M", "-T", scratch, *files]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"LC_ALL": "C"}) as sort:
        assert sort.stdout is not None
        try:
            yield sort.stdout
        except BaseException:
            sort.kill()
            raise
    if sort.returncode:
        raise JobError(f"sort ended with status {sort.returncode}")


def _sorted_lines(lines: Iterator[str], scratch: str) -> Iterator[str]:
    held = list(islice(lines, _HELD_ROWS))
    if len(held) < _HELD_ROWS:
        yield from sorted(held)
        return
    path = os.path.join(scratch, "unsorted")
    with open_records(path, "w") as file:
        file.writelines(line + "\n" for line in chain(held, lines))
    with system_sort([path], scratch) as stream:
        yield from (line[:-1].decode() for line in stream)


def _tagged_lines(files: Iterable[str], tag: str) -> Iterator[str]:
    return chain.from_iterable(map(block_lines, stored_blocks(files, tag)))


def _gather_bins(lines: Iterator[str], folder: str, header: str) -> tuple[int, dict[str, str]]:
    """Writes each row's line to the file of its bin, with one file open at a time. Gives the files by bin."""
    files: dict[str, str] = {}
    rows = 0
    while held := list(islice(lines, _HELD_ROWS)):
        rows += len(held)
        bins = defaultdict(list)
        for line in held:
            _, bin, text = line.rsplit("\t", 2)
            bins[bin].append(text)
        for bin, texts in bins.items():
            is_new = bin not in files
            with open_records(
                files.setdefault(bin, os.path.join(folder, f"bin-{len(files)}")), "w" if is_new else "a"
            ) as file:
                file.write(header * is_new + unescaped_field(as_block(texts)))
    return rows, files


def _parquet_rows(delivery: Delivery, path: str) -> Iterator[tuple[Any, ...]]:
    format = parquet_row_format(delivery)
    with open_records(path) as text:
        for block in text_blocks(text):
            yield from format.batch(block)[1]


def deliver(
    delivery: Delivery, limit: int | None, output: Output, files: Sequence[str], staged: Staged | Printed, scratch: str
) -> None:
    """Stages an output from the files that its job wrote."""
    lines = _tagged_lines(files, delivery.channel.tag)
    lines = islice(_sorted_lines(lines, scratch) if delivery.channel.keys else lines, limit)
    is_parquet = output.format == "parquet"
    if isinstance(staged, Staged) and staged.is_folder:
        staged.rows, bins = _gather_bins(lines, staged.work, "" if is_parquet else header_line(output))
        if is_parquet:
            for path in bins.values():
                write_file(output, path + ".parquet", _parquet_rows(delivery, path))
        staged.add_parts(
            output, {tuple(json.loads(bin)): [bins[bin] + ".parquet" * is_parquet] for bin in sorted(bins)}
        )
    elif is_parquet:
        _, bins = _gather_bins(lines, scratch, "")
        staged.rows = write_file(output, staged.path, _parquet_rows(delivery, bins["[]"]) if bins else ())
    else:
        with create_text_file(staged.path) as file:
            file.write(header_line(output))
            while texts := [line[line.rindex("\t") + 1 :] for line in islice(lines, _HELD_ROWS)]:
                file.write(unescaped_field(as_block(texts)))
                staged.rows += len(texts)


def collect_rejects(input: str, files: Sequence[str], staged: Staged, scratch: str) -> None:
    """Stages an input's bad rows, with each line counted from the start of its file."""
    counters: dict[str, LineCounter] = {}
    with RejectsFile(staged.path) as rejects:
        for line in _sorted_lines(_tagged_lines(files, rejects_tag(input)), scratch):
            start, *fields = json.loads(line.rpartition("\t")[2])
            row = BadRow(*fields)
            if row.file not in counters:
                counters[row.file] = LineCounter(row.file)
            rejects.add(row._replace(line=row.line + counters[row.file].lines_before(start)))
    staged.rows = rejects.count
