"""Takes the `.fold` and `.py` files of a git revision, without touching the work tree or running git's filters."""

import io
import os
import subprocess
from pathlib import Path, PurePosixPath

from foldc.model.errors import UsageError

_SYMLINK = b"120000"


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    try:
        finished = subprocess.run(["git", "-C", folder, *arguments], input=given, capture_output=True, check=False)
    except FileNotFoundError:
        raise UsageError("git is not installed") from None
    if finished.returncode:
        raise UsageError(finished.stderr.decode(errors="replace").strip().removeprefix("fatal: "))
    return finished.stdout


def export(revision: str, file: Path, into: Path) -> Path:
    """Copies them from the repository of `file`, and gives the path that this file has, or would have, in the copy."""
    file = file.parent.resolve() / file.name
    folder = next(parent for parent in file.parents if parent.is_dir())
    top = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n")))
    listing = _git(top, "ls-tree", "-r", "-z", "--end-of-options", revision)
    entries = []
    for entry in filter(None, listing.split(b"\0")):
        about, _, name = entry.partition(b"\t")
        (mode, kind, id), path = about.split(), PurePosixPath(os.fsdecode(name))
        is_wanted = mode == _SYMLINK or path.suffix in (".fold", ".py") or top / path == file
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
            target.symlink_to(os.fsdecode(content))
        else:
            target.write_bytes(content)
    return into / file.relative_to(top)
