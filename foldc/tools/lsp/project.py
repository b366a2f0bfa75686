"""The files that a name can reach: those of the workspace that are connected by imports."""

import os
from collections.abc import Mapping
from pathlib import Path

from foldc.source import CompileError
from foldc.syntax import tree
from foldc.syntax.sources import find_sources
from foldc.tools.lsp.declarations import imported_path
from foldc.tools.lsp.parsing import recovered_syntax
from foldc.tools.lsp.symbols import OpenFiles


def connected_files(file: Path, folders: list[Path], texts: Mapping[str, str]) -> list[Path]:
    """The real paths of a file and of the others that share a library with it, or import it, however indirectly."""
    import networkx  # It is too slow to import at start-up.

    files, own = OpenFiles(texts), os.path.realpath(file)
    imports: networkx.Graph[str] = networkx.Graph()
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
        imports.add_node(importer)
        for statement in recovered_syntax(text, importer)[0].statements if "import" in text else ():
            if isinstance(statement, tree.Import):
                imports.add_edge(importer, library := os.path.realpath(imported_path(statement)))
                pending += [library] if library.endswith(".fold") else []
    return sorted(Path(each) for each in networkx.node_connected_component(imports, own) if each in parsed)
