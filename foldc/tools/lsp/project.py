"""The files that a name can reach: those of the workspace that are connected by imports."""

import os
from collections.abc import Collection, Hashable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from foldc.source import CompileError
from foldc.syntax import tree
from foldc.syntax.sources import find_sources
from foldc.tools.lsp.declarations import imported_path
from foldc.tools.lsp.parsing import recovered_syntax
from foldc.tools.lsp.symbols import OpenFiles

T = TypeVar("T", bound=Hashable)


def component(start: T, links: Iterable[Collection[T]]) -> set[T]:
    """All that the links connect with `start`. Each link connects all of its members."""
    by_member: dict[T, list[Collection[T]]] = {}
    for link in links:
        for member in link:
            by_member.setdefault(member, []).append(link)
    found, pending = set(), [start]
    while pending:
        found.add(member := pending.pop())
        pending += (other for link in by_member.pop(member, ()) for other in link)
    return found


def connected_files(file: Path, folders: list[Path], texts: Mapping[str, str]) -> list[Path]:
    """The real paths of a file and of the others that share a library with it, or import it, however indirectly."""
    files, own = OpenFiles(texts), os.path.realpath(file)
    imports: list[tuple[str, str]] = []
    pending = [own, *texts, *map(os.path.realpath, find_sources(filter(Path.is_dir, folders)))]
    parsed = set()
    while pending:
        if (importer := pending.pop()) in parsed:
            continue
        try:
            text = files.read(Path(importer))
        except (OSError, CompileError):
            continue
        parsed.add(importer)
        for statement in recovered_syntax(text, importer)[0].statements if "import" in text else ():
            if isinstance(statement, tree.Import):
                library = os.path.realpath(imported_path(statement))
                imports.append((importer, library))
                pending += [library] if library.endswith(".fold") else []
    return sorted(map(Path, component(own, imports) & parsed))
