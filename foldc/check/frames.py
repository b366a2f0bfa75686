"""Checks the frame after `over`."""

from collections.abc import Callable, Sequence

from foldc.hints import did_you_mean
from foldc.model.types import DATE, NULL, TIMESTAMP
from foldc.plan.expressions import SortKey
from foldc.plan.frames import TIME_UNITS, Frame, RowFrame, TimeFrame
from foldc.plan.operations import Mismatch
from foldc.plan.orders import as_written
from foldc.syntax import tree

# Evaluates a size, given the least that it may be. It gives None after an error.
_Size = Callable[[tree.Expression, int], int | None]
_FORMS = "write `over 7 rows`, `over 7 days`, `over 2 before 2 after` or `over all before`"


def check_frame(written: tree.Frame | tree.Sides, order: Sequence[SortKey], size_of: _Size) -> Frame | None:
    """None after an error."""
    if not order:
        raise Mismatch("`over` needs a window with `order by`", span=written.span)
    if isinstance(written, tree.Sides):
        return _sides(written, size_of)
    unit, units = written.unit.text.removesuffix("s") + "s", ["rows", *TIME_UNITS]
    if unit not in units:
        raise Mismatch(f"no unit `{written.unit.text}`", did_you_mean(unit, units) or _FORMS, written.unit.span)
    if unit != "rows" and (first := as_written(order)[0].value.type) not in (DATE, TIMESTAMP, NULL):
        message = f"`over` in {unit} needs a date or a timestamp first in `order by`, not {first}"
        raise Mismatch(message, "to count rows, write `over N rows`", written.span)
    if not (size := size_of(written.size, 1)):
        return None
    return RowFrame(size - 1) if unit == "rows" else TimeFrame(size, unit)


def _sides(written: tree.Sides, size_of: _Size) -> RowFrame | None:
    sizes: list[int | None] = []
    for side in (written.before, written.after):
        if isinstance(side, tree.Name) and side.text == "all":
            sizes.append(None)
        elif (size := size_of(side, 0) if side else 0) is None:
            return None
        else:
            sizes.append(size)
    if written.with_ties and any(sizes):
        raise Mismatch("`with ties` needs `all` or 0 on each side", "write `over all before with ties`", written.span)
    return RowFrame(sizes[0], sizes[1], written.with_ties)
