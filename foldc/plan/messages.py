"""The messages of run-time failures, as text expressions, so that every target gives the same words."""

from collections.abc import Sequence

from foldc.model.types import TEXT
from foldc.plan.describe import describe_expression
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.nodes import Reduce, group_keys
from foldc.plan.operations import apply
from foldc.plan.steps import Lookup, Parse

REGEX_MISS = "the regex does not match "
MISS_ADVICE = "; write `else drop` or `else null` to allow that"
# Each operation that can fail has a copy of the SQL that spells a group's keys, so that must be short.
_PLAINLY_SPELLED = ("text", "int", "bool", "date", "timestamp")
_MOST_KEYS = 4


def miss_message(step: Lookup | Parse, values: Sequence[Column], prefix: str = "") -> Expression:
    """The message for an `else fail`. `values` are the columns that hold a lookup's keys, or a parse's text."""
    if isinstance(step, Lookup):
        parts = [Literal(f"{prefix}the lookup table has no row for ", TEXT), *shown_key(step.keys, values)]
    else:
        parts = [Literal(prefix + REGEX_MISS, TEXT), _shown(values[0])]
    return apply("concat", [*parts, Literal(MISS_ADVICE, TEXT)])


def group_ending(node: Reduce) -> Expression | None:
    """What follows the message of a failure in a reduce's results. It is computed only then."""
    keys = [key for key in group_keys(node) if key.type.kind in _PLAINLY_SPELLED][:_MOST_KEYS]
    parts = shown_key(list(map(Ref, keys)), keys)
    return apply("concat", [Literal(", in the group with ", TEXT), *parts]) if keys else None


def shown_key(keys: Sequence[Expression], values: Sequence[Column]) -> list[Expression]:
    """The parts of a message that shows a key, as `name = value`."""
    parts: list[Expression] = []
    for key, value in zip(keys, values, strict=True):
        parts += [Literal(f"{', ' if parts else ''}{describe_expression(key)} = ", TEXT), _shown(value)]
    return parts


def _shown(value: Column) -> Expression:
    quote = Literal('"', TEXT)
    if value.type == TEXT:
        text = apply("concat", [quote, apply("shown row", [Ref(value)]), quote])
    else:
        text = apply("text", [Ref(value)])
    return apply("coalesce", [text, Literal("null", TEXT)])
