"""`intersect` and `except` as a union that numbers its sides, a reduce, and a test of each group's sides."""

from collections.abc import Sequence

from foldc.model.types import INT
from foldc.plan.expressions import Expression, Literal, Ref
from foldc.plan.operations import apply
from foldc.plan.steps import Aggregate

SIDES = (Literal(0, INT), Literal(1, INT))
# For each operation, the aggregates of the side that its test needs.
SIDE_AGGREGATES = {"intersect": ("min", "max"), "except": ("max",)}


def side_test(word: str, aggregates: Sequence[Aggregate]) -> Expression:
    """Whether a group is kept."""
    least, most = Ref(aggregates[0].column), Ref(aggregates[-1].column)
    return apply("<", [least, most]) if word == "intersect" else apply("==", [most, SIDES[0]])
