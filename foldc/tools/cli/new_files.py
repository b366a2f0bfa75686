"""What `init` and `import` share: both read data files, and write a new pipeline."""

import os
from pathlib import Path

from foldc.model.errors import JobError, UsageError


def check_encoding_name(encoding: str) -> None:
    try:
        b"a".decode(encoding, "ignore")
    except LookupError:
        raise UsageError(f"there is no text encoding called {encoding}") from None


def refuse_existing(output: Path) -> None:
    if os.path.lexists(output):
        raise JobError(f"{output} exists already; choose another name with -o")


def write_new(output: Path, text: str) -> None:
    try:
        with open(output, "xb") as file:
            file.write(text.encode())
    except OSError as error:
        raise JobError(f"cannot write {output}: {error.strerror}") from None
