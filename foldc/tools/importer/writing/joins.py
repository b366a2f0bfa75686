"""Keeps the names of a join's two sides apart."""

from collections.abc import Collection

from foldc.tools.importer.relations import Join, Lookup
from foldc.tools.importer.terms import Term, columns_in
from foldc.tools.importer.writing.chain import Chain
from foldc.tools.importer.writing.names import OUT_PARAM, free_name, plain_word
from foldc.tools.importer.writing.usage import Live


def added_names(join: Join | Lookup, right: Chain) -> list[str]:
    keys = {right.names[key] for _, key in join.keys}
    return [] if join.miss in ("semi", "anti") else [name for name in right.row if name not in keys]


def _clashes(join: Join | Lookup, condition: Term | None, left: Chain, right: Chain) -> set[str]:
    """The names on both sides, in lower case, that the join would add or its condition could not tell apart."""
    contested = added_names(join, right)
    shared_keys = {right.names[theirs] for mine, theirs in join.keys if left.names[mine] == right.names[theirs]}
    for column in columns_in(condition) if condition else ():
        if column not in left.names:
            contested.append(right.names[column])
        elif left.names[column] not in shared_keys:
            contested.append(left.names[column])
    return _folded(contested) & _folded(left.row) & _folded(right.row)


def _folded(names: Collection[str]) -> set[str]:
    return {name.casefold() for name in names}


def separate_sides(
    join: Join | Lookup, condition: Term | None, left: Chain, left_live: Live, right: Chain, right_live: Live
) -> None:
    """Leaves out dead columns that clash, and gives live ones of the right side a prefix."""
    clashes = _clashes(join, condition, left, right)
    needs_right = clashes & _folded(left.live_names(left_live))
    if clashes and (needs_right or not right.is_dataset):
        right.keep_live(right_live)
        clashes = _clashes(join, condition, left, right)
    if clashes - _folded(left.live_names(left_live)):
        left.keep_live(left_live)
        clashes = _clashes(join, condition, left, right)
    taken, targets = [*left.row, *right.row, OUT_PARAM], {}
    for column, name in right.names.items():
        if name.casefold() in clashes:
            prefix = plain_word(right.aliases.get(column) or right.label)
            targets[column] = free_name(taken, right_live.get(column, name), f"{prefix}_{name}")
            taken.append(targets[column])
    right.rename(targets)
