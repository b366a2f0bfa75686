"""Recognizes the folders of Delta, Iceberg and Hudi tables, whose files are not the table's rows."""

from __future__ import annotations

import re
from collections.abc import Sequence

from foldc.model.errors import JobError
from foldc.model.wording import shown_path
from foldc.runtime.io.storage.listing import Listing
from foldc.runtime.io.storage.names import folders_above, is_data_name, is_uri
from foldc.runtime.io.storage.protocol import Storage

# By the folder that a table keeps its log in.
_TABLE_KINDS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata": "an Iceberg"}
# After a version or a UUID. Other tools call the notes on a file `report.pdf.metadata.json`.
ICEBERG_METADATA = re.compile(r"v?[0-9a-f-]+(\.gz)?\.metadata\.json(\.gz)?")
_PROBES_AT_ONCE = 16


def _marker(storage: Storage, log: str) -> str | None:
    """The path that shows a folder to be a table's log, if it is one."""
    try:
        if (entry := storage.entry(f"{log}/")) is None or entry.kind != "folder":
            return None
        if not log.endswith("/metadata"):
            return log
        names = (entry.name for entry in storage.listing(log))
        return next((f"{log}/{name}" for name in names if ICEBERG_METADATA.fullmatch(name)), None)
    except OSError:  # A run may have no right to see the folders above its input.
        return None


def _steps_to(path: str) -> dict[str, str]:
    """Each folder above the path, with the name that leads on from it."""
    return {folder: path[len(folder) + 1 :].partition("/")[0] for folder in folders_above(path)}


def _possible_logs(listing: Listing) -> list[str]:
    """Beside or above the files, by their names or with links followed. A log itself may be read."""
    is_remote = is_uri(listing.files[0].path)
    paths = listing.real_paths if is_remote else (*listing.real_paths, *listing.real_paths.values())
    parents = {f"{path.rpartition('/')[0]}/" for path in paths}
    folders = {folder for parent in parents for folder, name in _steps_to(parent).items() if name not in _TABLE_KINDS}
    return [
        f"{folder}/{name}"
        for folder in sorted(folders)
        for name in _TABLE_KINDS
        if name in listing.contents.get(folder, _TABLE_KINDS)
    ]


def _remedy(log: str, table: str) -> str:
    if log == "_delta_log":
        return f'read its current rows with delta("{table}")'
    if log == "metadata":
        return f'read it with iceberg("NAMESPACE.TABLE", catalog = "NAME"), or iceberg("{table}/metadata/FILE")'
    return "export its current rows with a tool that reads such tables"


def _first_table(storage: Storage, logs: Sequence[str]) -> tuple[str, str, str] | None:
    """Its folder as it is shown, the name of its log, and the words that say what it is."""
    if logs and is_uri(logs[0]):
        from foldc.runtime.io.storage.stores.waiting import concurrently

        markers = concurrently(lambda log: _marker(storage, log), logs, _PROBES_AT_ONCE)
    else:
        markers = [_marker(storage, log) for log in logs]
    for log, marker in zip(logs, markers, strict=True):
        if marker:
            table, _, name = log.rpartition("/")
            return shown_path(table or "/"), name, f"{_TABLE_KINDS[name]} table (it holds {marker[len(table) + 1 :]})"
    return None


def refuse_table_folders(listing: Listing) -> None:
    """One file that is named by itself is read as what it is."""
    if listing.files and listing.contents and (found := _first_table(listing.storage, _possible_logs(listing))):
        table, log, what = found
        raise JobError(
            f"{table} is {what}, and its files include rows that were since changed or deleted; {_remedy(log, table)}"
        )


def refuse_inside_table(storage: Storage, path: str) -> None:
    """A table's upkeep spares hidden names, such as `_checkpoints`."""
    folders = [folder for folder, name in _steps_to(path).items() if is_data_name(name) or name in _TABLE_KINDS]
    logs = [f"{folder}/{name}" for folder in folders for name in _TABLE_KINDS]
    if found := _first_table(storage, logs):
        table, _, what = found
        raise JobError(
            f"{shown_path(path)} is inside {table}, which is {what}, "
            "so the table's upkeep could delete it; choose a path outside that folder"
        )
