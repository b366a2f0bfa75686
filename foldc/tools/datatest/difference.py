"""Rows that differ, as a table."""

from collections.abc import Iterator

from foldc.model.text_values import format_json, format_value
from foldc.model.types import Type
from foldc.model.wording import counted, visible
from foldc.reference.keys import key_of
from foldc.runtime.driver.terminal import aligned
from foldc.tools.verify.comparison import Difference

_ROWS_SHOWN = 20


def difference_lines(fixture: str, difference: Difference, same: int) -> Iterator[str]:
    if difference.position is None:
        counts = f"{len(difference.missing):,} missing (-), {len(difference.extra):,} unexpected (+)"
        yield f"{fixture}: {counted(same, 'row')} as expected, {counts}"
    else:
        yield f"{fixture}: the right rows in another order; row {difference.position + 1:,} should be (-), but is (+)"
    signed = [("-", row) for row in difference.missing] + [("+", row) for row in difference.extra]
    if difference.position is None:
        # By the first value alone, so that a row is followed by what became of it.
        signed.sort(key=lambda each: key_of(each[1][:1]))
    columns = difference.output.columns
    table = [[visible(name) for name, _ in columns]]
    table += [list(map(_cell, row, dict(columns).values())) for _, row in signed[:_ROWS_SHOWN]]
    for sign, line in zip([" ", *(sign for sign, _ in signed)], aligned(table, columns), strict=False):
        yield f"  {sign} {line}".rstrip()
    if len(signed) > _ROWS_SHOWN:
        yield f"  and {len(signed) - _ROWS_SHOWN:,} more"


def _cell(value: object, type: Type) -> str:
    """Text is quoted where it could be taken for null, or its spaces overlooked."""
    is_unclear = isinstance(value, str) and (value in ("", "null") or value != value.strip() or value[0] == '"')
    return visible(format_json(value, type) if value is None or is_unclear else format_value(value, type))
