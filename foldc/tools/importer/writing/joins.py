"""Keeps the names of a join's two sides apart."""

from collections.abc import Collection, Sequence

from foldc.model.types import NULL
from foldc.plan.expressions import Column
from foldc.tools.importer.relations import Join, Lookup
from foldc.tools.importer.terms import Term, columns_in, new_column
from foldc.tools.importer.writing.chain import Chain
from foldc.tools.importer.writing.names import OUT_PARAM, free_name, plain_word
from foldc.tools.importer.writing.usage import Live, Usage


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


def _copy_keys(side: Chain, keys: Sequence[Column], live: Live) -> None:
    """For a side whose keys the join drops or changes: their copies get names of their own."""
    names = {side.names[key] for key in keys}
    copies = {column: wish for column, wish in live.items() if side.names.get(column) in names}
    side.separate(dict.fromkeys(keys, "key") | copies)


def separate_sides(join: Join | Lookup, condition: Term | None, left: Chain, right: Chain, usage: Usage) -> None:
    """Leaves out dead columns that clash, and gives live ones of the right side a prefix."""
    left_live, right_live = (usage.live[side] for side in join.inputs)
    if join.miss == "both":
        _copy_keys(left, [key for key, _ in join.keys], left_live)
    if join.miss not in ("semi", "anti"):
        _copy_keys(right, [key for _, key in join.keys], right_live)
    clashes = _clashes(join, condition, left, right)
    changes_right = not right.is_dataset or clashes & _folded(left.live_names(left_live))
    if changes_right and clashes - _folded(right.live_names(right_live)):
        right.keep_live(right_live)
        clashes = _clashes(join, condition, left, right)
    if dead := clashes - _folded(left.live_names(left_live)):
        left.keep([name for name in left.row if name.casefold() not in dead])
        clashes = _clashes(join, condition, left, right)
    taken, targets = [*left.row, *right.row, OUT_PARAM], {}
    # Rows need one column, so a dead one may be left, under a name that no column has.
    right.names |= {new_column(name, NULL): name for name in right.row if name not in right.names.values()}
    holders = {name: column for column, name in right.names.items()}
    holders |= {right.names[column]: column for column in right_live}
    for name, column in holders.items():
        if name.casefold() in clashes:
            prefix = plain_word(right.aliases.get(column) or right.label)
            targets[column] = free_name(taken, right_live.get(column, name), f"{prefix}_{name}")
            taken.append(targets[column])
    right.rename(targets)
