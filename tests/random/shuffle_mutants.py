"""Unsound versions of reuse-shuffle."""

from dataclasses import replace
from unittest.mock import patch

from foldc.plan.nodes import Join
from foldc.planner.partitioning import Distribution, EqualColumns
from foldc.planner.rules.reuse_shuffle import _Reuse


def _with_method(owner, name, change):
    """While the rule runs, the method is `change` with the original as its first argument."""

    def spoil(apply):
        original = getattr(owner, name)
        return patch.object(owner, name, lambda *arguments: change(original, *arguments))(apply)

    return spoil


def _any_keys(fitted, reuse, given, node, side):
    return fitted(reuse, given, node, side) if isinstance(node, Join) else given


def _by_position(aligned_to, given, keys):
    return aligned_to(given, keys) and given._replace(keys=tuple(keys))


def _as_inner(after, equal, node):
    return after(equal, replace(node, miss="drop") if isinstance(node, Join) else node)


fitting_any_keys = _with_method(_Reuse, "_fitted", _any_keys)
aligning_by_position = _with_method(Distribution, "aligned_to", _by_position)
equating_padded_keys = _with_method(EqualColumns, "_after", _as_inner)
