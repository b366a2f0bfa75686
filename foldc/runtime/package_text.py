"""Text that the runtime keeps in files of its own, because it is not Python."""

from pathlib import Path


def package_text(*names: str) -> str:
    """The files under this package, joined. In a standalone program, `NAME = package_text(...)` becomes a literal."""
    return "\n".join(Path(__file__).parent.joinpath(name).read_text(encoding="utf-8") for name in names)
