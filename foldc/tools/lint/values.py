"""What is known of a value, whatever the data: the expressions that produce it, and their bounds."""

from collections.abc import Container, Iterator
from math import inf

from foldc.model.types import INT
from foldc.plan.dataflow import steps_of
from foldc.plan.expressions import Call, Coalesce, Column, Expression, If, Literal, Ref
from foldc.plan.nodes import ConditionalJoin, Join, Plan, Union
from foldc.plan.steps import Aggregate, Compute, Explode, Lookup, is_plain_key

Producer = Expression | Aggregate

# The aggregates and window functions that give one of the values that they take.
_CHOOSING = ("min", "max", "previous", "next", "fill_forward")
_BOUNDS: dict[str, tuple[float, float]] = {
    "year": (1, 9999),
    "month": (1, 12),
    "day": (1, 31),
    "weekday": (0, 6),
    "hour": (0, 23),
    **dict.fromkeys(("minute", "second"), (0, 59)),
    **dict.fromkeys(("length", "find", "abs", "sqrt", "count", "count_if", "count_distinct"), (0, inf)),
    **dict.fromkeys(("row_number", "rank", "dense_rank"), (1, inf)),
    **dict.fromkeys(("percent_rank", "cume_dist"), (0, 1)),
}


def function_of(producer: Producer) -> str | None:
    if isinstance(producer, Aggregate):
        return producer.function
    return producer.function.name if isinstance(producer, Call) else None


def bounds_of(producer: Producer) -> tuple[float, float] | None:
    """The least and the greatest number that it can give."""
    match producer:
        case Call(function, (_, Literal(int(n))), type) if function.name in ("%", "bucket") and type == INT and n > 0:
            return 0, n - 1
        case Aggregate(function="ntile", constants=(parts,)):
            return 1, parts
    return _BOUNDS.get(function_of(producer) or "")


class Definitions:
    """Follows columns back to where their values are made."""

    def __init__(self, plan: Plan) -> None:
        self._sources: dict[Column, tuple[Producer, ...]] = {}
        # The list that each exploded column is an item of.
        self._lists: dict[Column, Expression] = {}
        for node in plan.nodes:
            if isinstance(node, Union):
                self._sources.update(node.merged)
            elif isinstance(node, Join | ConditionalJoin):
                self._sources.update((ours, (Ref(theirs),)) for ours, theirs in node.added)
                # These keep their ids, and yet take the other side's values too.
                for key in node.left_keys if node.miss == "both" else ():
                    if isinstance(key, Ref):
                        self._sources.pop(key.column, None)
                        self._lists.pop(key.column, None)
            for step in steps_of(node):
                if isinstance(step, Compute) and not is_plain_key(step):
                    self._sources[step.column] = (step.value,)
                elif isinstance(step, Aggregate):
                    chosen = step.argument if step.function in _CHOOSING else None
                    self._sources[step.column] = (chosen or step,)
                elif isinstance(step, Lookup):
                    self._sources.update((ours, (Ref(theirs),)) for ours, theirs in step.added)
                elif isinstance(step, Explode):
                    self._lists[step.column] = step.items

    def value_of(self, column: Column) -> Producer | None:
        """What defines a column, unless it is read or has several definitions."""
        sources = self._sources.get(column, ())
        return sources[0] if len(sources) == 1 else None

    def producers(self, value: Expression, *, through: Container[str] = ()) -> Iterator[Producer]:
        """All that may give the value, other than null.

        It also looks `through` some functions to their first argument, and with `index` from an item to its list.
        """
        pending: list[Producer] = [value]
        seen: set[Column] = set()
        while pending:
            match part := pending.pop():
                case Ref(column) if column in self._sources:
                    pending += () if column in seen else reversed(self._sources[column])
                    seen.add(column)
                case Ref(column) if column in self._lists and "index" in through:
                    pending.append(self._lists[column])
                case If((_, *choices)) | Coalesce((*choices,)):
                    pending += reversed(choices)
                case Call(function, (first, *_)) if function.name in through:
                    pending.append(first)
                case Literal(None):
                    pass
                case _:
                    yield part
