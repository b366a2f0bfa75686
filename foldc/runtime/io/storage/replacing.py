"""What a run keeps of the folder that it replaces, as `replace` says. The same on every storage."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import IO, NamedTuple

from foldc.model.errors import JobError
from foldc.model.specs import CoverKind, Output
from foldc.model.wording import counted
from foldc.runtime.io.storage.bins import BinValues, bin_of
from foldc.runtime.io.storage.manifest import Manifest

_BINS_NAMED = 5


class OldFolder(NamedTuple):
    # For messages.
    name: str
    manifest: Manifest
    # The size of each listed part that is still there, by its path in the folder.
    parts: Mapping[str, int]
    open: Callable[[str], IO[bytes]]


class Kept(NamedTuple):
    parts: Mapping[str, int] = {}
    # None if parts were removed or changed by hand, so that the old total no longer holds.
    rows: int | None = 0
    # The columns that some of the parts lack.
    added: tuple[str, ...] = ()
    bins_removed: int = 0

    def rows_with(self, new: int) -> int | None:
        return None if self.rows is None else self.rows + new


def _has_options(old: OldFolder, output: Output) -> bool:
    options = output.format.manifest_options()
    recorded = {name: value for name, value in old.manifest.document.items() if name in output.format.write_options}
    if recorded or not options:
        return recorded == options
    with old.open(next(iter(old.parts))) as file:
        return output.format.could_have_written(output.columns[: len(old.manifest.columns)], file)


def _added_columns(old: OldFolder, output: Output) -> tuple[str, ...]:
    """Empty unless the output has all the old columns, in their types and their order."""
    before = dict(old.manifest.columns)
    shared = tuple((name, str(type)) for name, type in output.columns if name in before)
    return tuple(name for name, _ in output.columns if name not in before) if shared == old.manifest.columns else ()


def _layout_difference(old: OldFolder, output: Output) -> str | None:
    def listed(columns: Iterable[tuple[str, object]]) -> str:
        return "{ " + ", ".join(f"{name}: {type}" for name, type in columns) + " }"

    if old.manifest.format != output.format.name:
        return f"it holds {old.manifest.format}, not {output.format.name}"
    if old.manifest.bins != output.bins:
        return f"it is binned by {', '.join(old.manifest.bins) or 'nothing'}, not by {', '.join(output.bins)}"
    if listed(old.manifest.columns) != listed(output.columns) and not _added_columns(old, output):
        return f"it has the columns {listed(old.manifest.columns)}, not {listed(output.columns)}"
    if not _has_options(old, output):
        return "its files have another " + " or ".join(f"`{name}`" for name in output.format.write_options)
    return None


def refuse_other_layout(old: OldFolder | None, output: Output) -> None:
    """Kept bins and new ones must read as one table."""
    if not (old and old.parts and output.replace == "bins"):
        return
    if difference := _layout_difference(old, output):
        raise JobError(f"cannot replace bins of {old.name}: {difference}; write to another folder")
    added = _added_columns(old, output)
    # Other tools take the fields of all the files by position.
    is_last = added == tuple(name for name, _ in output.columns[len(old.manifest.columns) :])
    needs = [] if is_last or output.format.written_as != "fields" else ["put new columns after the old ones"]
    needs += [] if output.add_columns else ["give its `write` the option add_columns = true"]
    if added and needs:
        raise JobError(
            f"cannot replace bins of {old.name}: it has no column {', '.join(f'`{name}`' for name in added)}; "
            f"{' and '.join(needs)}, and the old rows will have nulls there"
        )


def _named_bins(parts: Iterable[str]) -> tuple[str, str]:
    """How many bins the parts are in, and the first few."""
    bins = list(dict.fromkeys(map(os.path.dirname, parts)))
    more = f" and {len(bins) - _BINS_NAMED:,} more" * (len(bins) > _BINS_NAMED)
    return counted(len(bins), "bin"), ", ".join(bins[:_BINS_NAMED]) + more


def _deletion(name: str, output: Output, parts: Iterable[str]) -> JobError:
    count, named = _named_bins(parts)
    remedy = 'give its `write` the option replace = "bins" to keep them, or replace = "all" to delete them'
    return JobError(
        f"replacing {name} would delete {count} for which this run has no rows ({named}), "
        f"so nothing was changed; {remedy if output.bins else 'this output has no bins, so write to another folder'}"
    )


def _cover_kinds(parts: Iterable[str], covered: Mapping[BinValues, CoverKind]) -> dict[str, set[CoverKind]]:
    shapes = {tuple(column for column, _ in bin) for bin in covered}

    def kinds_of(part: str) -> set[CoverKind]:
        bins = (tuple(pair for pair in bin_of(part) if pair[0] in shape) for shape in shapes)
        return {covered[bin] for bin in bins if bin in covered}

    return {part: kinds_of(part) for part in parts} if covered else {}


def _refuse_stragglers(name: str, parts: Iterable[str], covered: Mapping[BinValues, CoverKind]) -> None:
    """`parts` are old ones in bins for which the run has rows."""
    if "expected" not in covered.values():
        return
    if strays := [part for part, kinds in _cover_kinds(parts, covered).items() if not kinds]:
        count, named = _named_bins(strays)
        day = next(bin[0][0] for bin, kind in covered.items() if kind == "expected")
        raise JobError(
            f"this run has rows for {count} of {name} whose own files it did not read ({named}), and they would "
            f"replace all that is there, so nothing was changed; read those days too, or filter on `{day}` to keep "
            "only the days for which the run has every row"
        )


def _emptied(name: str, output: Output, parts: Iterable[str], covered: Mapping[BinValues, CoverKind]) -> set[str]:
    """Of old parts in bins for which the run has no rows, those whose rows it has shown to be gone."""
    kinds = _cover_kinds(parts, covered)
    emptied = {part for part in kinds if "emptied" in kinds[part]}
    doubtful = [part for part in kinds if "doubtful" in kinds[part] and part not in emptied]
    if doubtful:
        count, named = _named_bins(doubtful)
        raise JobError(
            f"this run read the files for {count} of {name} and has no rows there ({named}), so nothing was changed; "
            f"filter on {' and '.join(f'`{column}`' for column in output.bins)} to choose the bins that it replaces, "
            "or delete their folders if the old rows are out of date"
        )
    return emptied


def _rows_in(old: OldFolder, part: str, output: Output) -> int:
    with old.open(part) as file:
        return output.format.count_rows(file)


def _kept_rows(old: OldFolder, output: Output, kept: Collection[str]) -> int | None:
    if old.manifest.rows is None or old.parts != old.manifest.files:
        return None
    try:
        return old.manifest.rows - sum(_rows_in(old, part, output) for part in old.parts if part not in kept)
    except (OSError, ValueError, ImportError):  # A damaged part must not stand in the way of its replacement.
        return None


def staying_parts(
    name: str,
    output: Output,
    old: Collection[str],
    new: Collection[str],
    unchanged: Collection[str],
    covered: Mapping[BinValues, CoverKind],
) -> tuple[list[str], int]:
    """The old parts that stay, and how many bins go because their files were read and gave no rows."""
    written = set(map(bin_of, new))
    others = dict.fromkeys(part for part in old if "/" in part and bin_of(part) not in written)
    _refuse_stragglers(name, (part for part in old if part not in others), covered)
    if output.replace is None and (deleted := [part for part in others if part not in unchanged]):
        raise _deletion(name, output, deleted)
    staying = [part for part in others if output.replace != "all" or part in unchanged]
    emptied = _emptied(name, output, (part for part in staying if part not in unchanged), covered)
    return [part for part in staying if part not in emptied], len(set(map(os.path.dirname, emptied)))


def kept_parts(
    old: OldFolder | None,
    output: Output,
    new: Collection[str],
    unchanged: Collection[str],
    covered: Mapping[BinValues, CoverKind],
) -> Kept:
    """The old parts that stay beside the new ones. Those and the `unchanged` are given by their paths in the folder."""
    if not all(old and part in old.parts for part in unchanged):
        raise JobError(f"output {output.name} has lost bins that this run was to leave as they are; try again")
    if old is None:
        return Kept()
    refuse_other_layout(old, output)
    staying, removed = staying_parts(old.name, output, old.parts, new, unchanged, covered)
    others = {part: old.parts[part] for part in staying}
    if not others:
        return Kept(bins_removed=removed)
    return Kept(others, _kept_rows(old, output, others), (*old.manifest.added, *_added_columns(old, output)), removed)
