"""Chooses names that are free, and makes the SQL's names and comments safe to write."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, count

from foldc.model.wording import visible

# No column that an expression reads can share its name.
OUT_PARAM = "out"
OUT_FOLDER = "out"


def free_name(taken: Iterable[str], *wishes: str) -> str:
    """The first wish that is not taken in any letter case, or else the last with a number."""
    used = {name.casefold() for name in taken}
    choices = chain(wishes, (f"{wishes[-1]}_{number}" for number in count(2)))
    return next(name for choice in choices if (name := visible(choice) or "column").casefold() not in used)


def distinct_names(wishes: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """A later one of the same name gets a number that no other wish has."""
    wishes, names, reserved = list(wishes), list[str](), list(reserved)
    for wish in wishes:
        others = (other for other in wishes if other.casefold() != wish.casefold())
        names.append(free_name([*names, *reserved, *others], wish))
    return names


def plain_word(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_") or "unnamed"


def comment_lines(comments: Iterable[str]) -> Iterator[str]:
    for comment in comments:
        for line in comment.strip().splitlines():
            # Three slashes would open a block of requirements.
            words = re.sub(r"^(\*(\s|$)|/{3,})", "", line.strip()).replace("\t", " ")
            yield f"# {visible(words.strip())}".rstrip()
