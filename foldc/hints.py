"""Hints that name one sure replacement, which the editor offers as a quick fix."""

from collections.abc import Callable, Iterable

from foldc.model.declarations import written_name
from foldc.model.spelling import nearest_name


class Replacement(str):
    """A hint to write `new` in place of the name or symbol `old`. The error that takes it turns that into its fix."""

    old: str
    new: str

    @classmethod
    def of(cls, old: str, new: str, hint: str = "") -> "Replacement":
        made = cls(hint or f"write `{new}`")
        made.old, made.new = old, new
        return made


def did_you_mean(word: str, choices: Iterable[str], spell: Callable[[str], str] = written_name) -> Replacement | None:
    near = nearest_name(word, choices)
    return Replacement.of(word, spell(near), f"did you mean `{near}`?") if near else None
