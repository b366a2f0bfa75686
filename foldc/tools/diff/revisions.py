"""Checks a pipeline as a git revision has it, without touching the work tree or running git's filters."""

import io
import os
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from foldc.check import Checked, check_file
from foldc.model.errors import UsageError
from foldc.runtime.udf.modules import module_path
from foldc.runtime.udf.sources import source_trees
from foldc.source import CompileError, Diagnostic

_SYMLINK = b"120000"


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    try:
        finished = subprocess.run(["git", "-C", folder, *arguments], input=given, capture_output=True, check=False)
    except FileNotFoundError:
        raise UsageError("git is not installed") from None
    if finished.returncode:
        raise UsageError(finished.stderr.decode(errors="replace").strip().removeprefix("fatal: "))
    return finished.stdout


def check_revision(revision: str, path: Path, settings: Mapping[str, str], copy: Path) -> Checked | None:
    """None if the revision lacks the file. Its sources are put in the empty folder `copy`, and must stay there."""
    try:
        top, file = _in_repository(path)
        _export(revision, top, file, copy)
    except UsageError as error:
        raise UsageError(f"`{revision}` is no file, nor a git revision that can be read: {error}") from None
    if not (copy / file).is_file():
        return None
    try:
        checked = check_file(copy / file, settings)
    except CompileError as error:
        raise _with_git_names(error, f"{copy}/", f"{revision}:") from None
    for source in _sources_of(checked):
        if source.is_relative_to(top) and not source.is_relative_to(copy.resolve()):
            raise UsageError(f"{revision}:{file} imports {source} from the work tree; import it by a relative path")
    return checked


def _in_repository(path: Path) -> tuple[Path, Path]:
    """The top of its work tree, and its path from there. Links below the top stay, as a revision has its own."""
    path = Path(os.path.abspath(path))
    folder = next(parent for parent in path.parents if parent.is_dir())
    top = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n")))
    entry = next(parent for parent in reversed(path.parents) if parent.resolve().is_relative_to(top))
    return top, entry.resolve().relative_to(top) / path.relative_to(entry)


def _sources_of(checked: Checked) -> list[Path]:
    modules = {module_path(function, str(checked.plan.file.parent)) for function in checked.plan.functions}
    files = [*checked.texts, *(file for module in sorted(modules) for file in source_trees(module))]
    return [Path(file).resolve() for file in files]


def _with_git_names(error: CompileError, folder: str, prefix: str) -> CompileError:
    def renamed(each: Diagnostic) -> Diagnostic:
        span = replace(each.span, file=each.span.file.replace(folder, prefix))
        return Diagnostic(span, each.message.replace(folder, prefix), each.hint)

    texts = {file.replace(folder, prefix): text for file, text in error.texts.items()}
    return CompileError(list(map(renamed, error.diagnostics)), texts)


def _export(revision: str, top: Path, file: Path, into: Path) -> None:
    """Copies `file`, every `.fold` and `.py` file, and every link."""
    listing = _git(top, "ls-tree", "-r", "-z", "--end-of-options", revision)
    entries = []
    for entry in filter(None, listing.split(b"\0")):
        about, _, name = entry.partition(b"\t")
        (mode, kind, id), path = about.split(), Path(os.fsdecode(name))
        is_wanted = mode == _SYMLINK or path.suffix in (".fold", ".py") or path == file
        if kind == b"blob" and is_wanted and not path.is_absolute() and ".." not in path.parts:
            entries.append((mode == _SYMLINK, into / path, id))
    # Links come last, so that no file is written through one.
    entries.sort()
    blobs = io.BytesIO(_git(top, "cat-file", "--batch", given=b"".join(id + b"\n" for _, _, id in entries)))
    for _, target, _ in entries:
        target.parent.mkdir(parents=True, exist_ok=True)
    for is_link, target, _ in entries:
        *_, size = blobs.readline().split()
        if not size.isdigit():
            raise UsageError(f"the repository lacks the content of {target.relative_to(into)}")
        content = blobs.read(int(size) + 1)[:-1]
        if is_link:
            linked = Path(os.fsdecode(content))
            target.symlink_to(into / linked.relative_to(top) if linked.is_relative_to(top) else linked)
        else:
            target.write_bytes(content)
