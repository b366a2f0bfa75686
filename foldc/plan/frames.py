"""Frames: the rows around each row that an aggregate of a window covers."""

from dataclasses import dataclass

# In microseconds.
TIME_UNITS = {"days": 86_400_000_000, "hours": 3_600_000_000, "minutes": 60_000_000, "seconds": 1_000_000}


@dataclass(frozen=True, slots=True)
class RowFrame:
    """This row, and so many before and after it. None stands for all."""

    before: int | None
    after: int | None = 0
    # Whether it also covers the rows that tie with this one on the written order. Each side is then 0 or None.
    with_ties: bool = False

    def __str__(self) -> str:
        sizes = {"before": self.before, "after": self.after}
        sides = [f"{'all' if size is None else size} {side}" for side, size in sizes.items() if size != 0]
        return " ".join(sides or ["0 before"]) + " with ties" * self.with_ties


@dataclass(frozen=True, slots=True)
class TimeFrame:
    """The rows of the last `size` units of time, by the first sort key. That includes the later ones of this time."""

    size: int
    unit: str

    @property
    def microseconds(self) -> int:
        return self.size * TIME_UNITS[self.unit]

    def __str__(self) -> str:
        return f"{self.size} {self.unit}"


Frame = RowFrame | TimeFrame
RUNNING = RowFrame(before=None)
