"""The `_SUCCESS` manifest, by which foldc knows which files in a folder are its own."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator

from foldc.model.errors import JobError
from foldc.model.specs import Output
from foldc.runtime.storage.names import MANIFEST_NAME

MANIFEST_VERSION = 1


def folder_entries(folder: str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything under a folder with its relative path, each folder before its contents. Links are not followed."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        yield prefix + entry.name, entry
        if entry.is_dir(follow_symlinks=False):
            yield from folder_entries(entry.path, f"{prefix}{entry.name}/")


def manifest_text(output: Output, rows: int, files: Iterable[tuple[str, int]]) -> str:
    manifest = {
        "writer": "foldc",
        "version": MANIFEST_VERSION,
        "format": output.format,
        "columns": [{"name": name, "type": str(type)} for name, type in output.columns],
        "bins": output.bins,
        "rows": rows,
        "files": [{"path": path, "bytes": size} for path, size in files],
    }
    return json.dumps(manifest, indent=2) + "\n"


def _listed_files(name: str, manifest: bytes | None) -> set[str]:
    """Empty if the manifest is not foldc's."""
    try:
        document = json.loads(manifest or b"")
        if document["writer"] != "foldc":
            return set()
        if document["version"] != MANIFEST_VERSION:
            raise JobError(
                f"{name} was written by another version of foldc "
                f"(manifest version {document['version']}); move or remove it"
            )
        return {MANIFEST_NAME, *(str(part["path"]) for part in document["files"])}
    except (ValueError, LookupError, TypeError):
        return set()


def refuse_foreign_entries(name: str, manifest: bytes | None, entries: Iterable[tuple[str, bool | None]]) -> None:
    """Fails if an output holds what foldc did not put there. An entry is a path, and whether it is a folder.

    None in place of that marks something else, such as a link.
    """
    files = _listed_files(name, manifest)
    folders = {path[:index] for path in files for index, character in enumerate(path) if character == "/"}
    for path, is_folder in entries:
        if not files:
            raise JobError(
                f"output {name} is a folder that foldc did not write (it holds {path}), "
                "so it is not replaced; empty it or choose another path"
            )
        if is_folder is None or path not in (folders if is_folder else files):
            raise JobError(
                f"output {name} holds {path}, which foldc did not write, so it is not replaced; move that elsewhere"
            )


def refuse_foreign_files(name: str, folder: str) -> None:
    manifest = None
    if os.path.isfile(os.path.join(folder, MANIFEST_NAME)):
        with open(os.path.join(folder, MANIFEST_NAME), "rb") as file:
            manifest = file.read()
    entries = ((path, None if entry.is_symlink() else entry.is_dir()) for path, entry in folder_entries(folder))
    refuse_foreign_entries(name, manifest, entries)
