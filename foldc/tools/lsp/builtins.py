"""The functions that every pipeline may call, from their definitions."""

from functools import cache
from typing import NamedTuple

from foldc.functions.catalog import AGGREGATORS, BUILTINS
from foldc.plan.operations import FUNCTION_NAMES

# It is a form of the language, so the catalog has no entry for it.
_COALESCE = [("coalesce(a: T, b: T...) -> T", "The first argument that is not null.")]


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
    return {name: _described(overloads or _COALESCE) for name, overloads in found.items()}
