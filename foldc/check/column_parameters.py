"""Substitutes column names for a stage's `column` parameters, throughout its body."""

from collections.abc import Mapping
from typing import Any

from foldc.check.state import CheckState
from foldc.syntax import tree

# The parts of the syntax tree that name something else.
_NON_COLUMN_FIELDS = frozenset({"dataset", "miss", "function", "field", "frame", "name"})


def with_columns(
    state: CheckState, stage: tree.Stage, columns: Mapping[str, tree.Name | None]
) -> tuple[tree.Phase, ...]:
    """The stage's phases, with the given name in place of each parameter."""
    declared = {parameter.name.text: parameter.name.span for parameter in stage.parameters}
    taken = {*columns, *(name.text for name in columns.values() if name)}

    def replaced(part: Any) -> Any:
        if isinstance(part, tree.Name) and part.text in columns:
            state.used.add(declared[part.text])
            return columns[part.text]
        if isinstance(part, tree.Comprehension) and part.item.text in taken:
            message = f"`{part.item.text}` also names a `column` parameter of the stage, or its argument"
            state.error(part.item.span, message, "give the item another name")
        if not isinstance(part, tuple):
            return part
        if not hasattr(part, "_fields"):
            return tuple(map(replaced, part))
        kept = () if isinstance(part, tree.Assignment) else _NON_COLUMN_FIELDS
        fields = zip(part._fields, part, strict=True)
        return type(part)(*(each if field in kept else replaced(each) for field, each in fields))

    return tuple(map(replaced, stage.phases)) if columns else stage.phases
