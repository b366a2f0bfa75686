"""SQL's window frames, as those of the language."""

from collections.abc import Sequence

from sqlglot import exp

from foldc.model.types import DATE
from foldc.plan.frames import RowFrame, TimeFrame
from foldc.syntax.limits import MAX_FRAME_SIZE
from foldc.tools.importer.refusals import refuse_other_parts
from foldc.tools.importer.terms import SortTerm
from foldc.tools.importer.values.aggregates import ShiftedFrame
from foldc.tools.importer.values.site import SqlSite

_HINT = "use ROWS, or RANGE with UNBOUNDED and CURRENT ROW"


def _offset(site: SqlSite, spec: exp.WindowSpec, end: str) -> int | None:
    """How many rows or days later an end of the frame is. None stands for UNBOUNDED."""
    bound, side = spec.args.get(end) or "CURRENT ROW", (spec.args.get(f"{end}_side") or "").upper()
    if isinstance(bound, str):
        if bound.upper() == "UNBOUNDED" and side != {"start": "PRECEDING", "end": "FOLLOWING"}[end]:
            raise site.refusal("its frame covers no rows", None)
        return None if bound.upper() == "UNBOUNDED" else 0
    if isinstance(bound, exp.Interval) and bound.text("unit").upper() in ("DAY", "DAYS"):
        bound = bound.this
    if not (isinstance(bound, exp.Literal) and bound.name.isdecimal() and int(bound.name) < MAX_FRAME_SIZE):
        raise site.refusal("the ends of a frame must be numbers of rows or days, written out", _HINT)
    return int(bound.name) * (-1 if side == "PRECEDING" else 1)


def _ends(site: SqlSite, spec: exp.WindowSpec | None) -> tuple[str, int | None, int | None]:
    """ROWS or RANGE, and the offset of each end. Without a frame, SQL takes all up to the rows that tie."""
    if not spec:
        return "RANGE", None, 0
    refuse_other_parts(spec, "kind", "start", "start_side", "end", "end_side")
    start, end = _offset(site, spec, "start"), _offset(site, spec, "end")
    if start is not None and end is not None and start > end:
        raise site.refusal("its frame covers no rows", None)
    return spec.text("kind").upper(), start, end


def frame_of(site: SqlSite, spec: exp.WindowSpec | None, order: Sequence[SortTerm]) -> ShiftedFrame:
    kind, start, end = _ends(site, spec)
    if (start, end) == (None, None) or (kind == "RANGE" and not order):
        return ShiftedFrame(None)
    if not order:
        raise site.refusal("without ORDER BY, the rows of its frame depend on the engine", "add ORDER BY")
    if kind == "RANGE" and start and end == 0 and order[0].value.type == DATE and not order[0].descending:
        return ShiftedFrame(TimeFrame(1 - start, "days"))
    if kind != "ROWS":
        if start or end:
            raise site.refusal("a pipeline has no such frame", _HINT)
        return ShiftedFrame(RowFrame(start, end, with_ties=True))
    # A frame that leaves out its own row is that of the nearest row in it.
    shift = max(start or 0, 0) + min(end or 0, 0)
    return ShiftedFrame(RowFrame(None if start is None else shift - start, None if end is None else end - shift), shift)
