"""The functions that every pipeline may call, from their definitions."""

from functools import cache
from typing import NamedTuple

from foldc.functions.catalog import AGGREGATORS, BUILTINS
from foldc.plan.operations import FUNCTION_NAMES

# The checker writes these in terms of other things, so the catalog has no entry for them.
_FORMS = {
    "coalesce(a: T, b: T...) -> T": "The first argument that is not null.",
    "min_by(x: T, key) -> T": "`x` in the row with the least key that is not null.",
    "max_by(x: T, key) -> T": "`x` in the row with the greatest key that is not null.",
    "first(x: T order by ...) -> T": "`x` in the first row, even if it is null.",
    "last(x: T order by ...) -> T": "`x` in the last row, even if it is null.",
    "running_sum(x: number) -> number": "`sum(x) over all before`, which here needs no `order by`.",
    "grouping(key) -> bool": "Whether the key is rolled up in this row of a `rollup` or a `cube`.",
}


class Described(NamedTuple):
    signatures: list[str]
    documentation: str


def _described(overloads: list[tuple[str, str]]) -> Described:
    signatures, texts = map(dict.fromkeys, zip(*overloads, strict=True))
    return Described(list(signatures), " ".join(" ".join(texts).split()))


@cache
def builtin_functions() -> dict[str, Described]:
    found = {
        name: [(each.documented_signature, each.doc) for each in BUILTINS.get(name, ())] for name in FUNCTION_NAMES
    }
    found |= {
        name: [(each.signature, each.python.__doc__ or "")] for name, each in AGGREGATORS.items() if not each.internal
    }
    found |= {signature.partition("(")[0]: [(signature, doc)] for signature, doc in _FORMS.items()}
    return {name: _described(overloads) for name, overloads in found.items()}
