"""Chooses each window's tie-breaks, from where its rows came from and not from what is done with them.

A row's *identity* is the columns that all its others follow from: those of its read, or the keys of its reduce. Rows
that tie are ordered by it, so all windows agree. Its last columns are left out if no live column depends on them,
which no output can show.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from foldc.functions.catalog import AGGREGATORS
from foldc.model.types import INT, Type
from foldc.plan.dataflow import Columns, expressions_in, introduced_by, needed_from_inputs
from foldc.plan.editing import next_column_id, with_columns_settled
from foldc.plan.expressions import Column, Ref, columns_in, impure_call
from foldc.plan.frames import RowFrame
from foldc.plan.loops import loop_ends, with_whole_loops
from foldc.plan.nodes import (
    ConditionalJoin,
    Join,
    LoopBoundary,
    LoopEnd,
    LoopStart,
    Map,
    Node,
    Plan,
    Reduce,
    Source,
    Union,
    Window,
    group_keys,
)
from foldc.plan.steps import Aggregate, Explode, Step, Take, defined_by, expressions_of


@dataclass(frozen=True)
class _Identity:
    columns: tuple[Column, ...]
    is_unique: bool = False
    # For a computed column, those of `columns` that decide it. Any other may depend on them all.
    decided_by: Mapping[Column, frozenset[Column]] = field(default_factory=dict)
    # The window whose row numbers are the last of `columns`.
    numbered_by: Window | None = None

    def extended(self, added: Iterable[Column], *, is_unique: bool) -> "_Identity":
        return _Identity((*self.columns, *added), is_unique, self.decided_by)

    def determinants(self, columns: Iterable[Column]) -> frozenset[Column]:
        own = frozenset(self.columns)
        return frozenset().union(*({each} if each in own else self.decided_by.get(each, own) for each in columns))

    def after(self, step: Step) -> "_Identity":
        if isinstance(step, Explode):
            return self.extended(defined_by(step), is_unique=False)
        if impure_call(*expressions_of(step)):
            return self.extended(defined_by(step), is_unique=self.is_unique)
        if isinstance(step, Aggregate) or not defined_by(step):
            return self
        found = self.determinants(columns_in(*expressions_of(step)))
        return replace(self, decided_by={**self.decided_by, **dict.fromkeys(defined_by(step), found)})


def _tells_ties_apart(step: Step) -> bool:
    """Whether it is a window function that can give tied rows different values."""
    if not isinstance(step, Aggregate) or step.compares_rows:
        return False
    return isinstance(step.frame, RowFrame) or AGGREGATORS[step.function].needs_window


def _with_leading(columns: Iterable[Column], leading: Iterable[Column]) -> tuple[Column, ...]:
    """The columns, with those first that are named as the leading ones."""
    by_name = {column.name: column for column in columns}
    return tuple(dict.fromkeys([*(by_name[each.name] for each in leading if each.name in by_name), *by_name.values()]))


def _makes_new_rows(node: Node) -> bool:
    """Whether its rows owe nothing of their identity to those that it takes."""
    return isinstance(node, Reduce | Union) or (isinstance(node, Join | ConditionalJoin) and node.miss == "both")


def _keeps_identity(plan: Plan, start: LoopBoundary) -> bool:
    """Whether each row of a round comes from one row before the loop. `until stable` must see no hidden column."""
    body: list[Node] = [loop_ends(plan)[start.id]]
    while body[-1].id != start.id:
        body.append(plan.by_id[body[-1].inputs[0]])
    return not any(_makes_new_rows(node) or (isinstance(node, LoopStart) and node.until_stable) for node in body)


def _sees_ties(node: Node) -> bool:
    return isinstance(node, Window) and any(isinstance(each, Take) or _tells_ties_apart(each) for each in node.steps)


def with_ties(plan: Plan) -> Plan:
    """Fills in the tie-breaks, and has the nodes before each window carry them."""
    if not (windows := [node.id for node in plan.nodes if _sees_ties(node)]):
        return plan
    tracer, before = _Tracer(plan), plan.upstream(*with_whole_loops(plan, windows), through_tables=False)
    nodes = [tracer.traced(node) if node.id in before else node for node in plan.nodes]
    live: dict[int, Columns] = {node.id: {} for node in nodes}
    for index, node in reversed(list(enumerate(nodes))):
        nodes[index] = node = tracer.trimmed(node, live[node.id])
        for source, needed in zip(node.inputs, needed_from_inputs(node, live[node.id], skip_unused=True), strict=True):
            live[source].update(needed)
    return replace(plan, nodes=with_columns_settled(nodes))


class _Tracer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._identities: dict[int, _Identity] = {}
        # For the start of each loop, the columns of its input that hidden ones carry.
        self._carried: dict[int, tuple[Column, ...]] = {}
        # Columns that no step can name, and that stay only if a window breaks ties by them.
        self._hidden: set[Column] = set()
        self._column_ids = count(next_column_id(plan))

    def _new_column(self, name: str, type: Type) -> Column:
        self._hidden.add(column := Column(next(self._column_ids), name, type))
        return column

    def traced(self, node: Node) -> Node:
        """The node, with any hidden columns that its rows' identity needs. Its inputs must have been traced."""
        match node:
            case Source():
                identity = _Identity(node.fields)
            case Reduce():
                identity = _Identity(group_keys(node), is_unique=True)
            case Union() if node.key_count:
                identity = _Identity(node.columns[: node.key_count], is_unique=True)
            case _ if _makes_new_rows(node):
                identity = _Identity(node.columns)
            case LoopBoundary():
                node, identity = self._through_loop(node)
            case Join() | ConditionalJoin():
                node, identity = self._through_join(node)
            case Window():
                node, identity = self._through_window(node)
            case _:
                identity = self._identities[node.inputs[0]]
                for step in node.steps if isinstance(node, Map) else ():
                    identity = identity.after(step)
        self._identities[node.id] = identity
        return node

    def _through_loop(self, node: LoopBoundary) -> tuple[Node, _Identity]:
        """Where rows stay the same rows in every round, hidden columns carry their identity round the loop."""
        before = self._identities[node.inputs[0]].columns
        if isinstance(node, LoopEnd):
            taken = before[: len(self._carried[node.start])]
        else:
            taken = self._carried[node.id] = before if _keeps_identity(self._plan, node) else ()
        hidden = tuple(self._new_column(each.name, each.type) for each in taken)
        identity = _Identity((*hidden, *_with_leading(node.columns, before)))
        return replace(node, columns=(*node.columns, *hidden), taken=(*node.taken, *taken)), identity

    def _through_join(self, node: Join | ConditionalJoin) -> tuple[Node, _Identity]:
        left, right = (self._identities[source] for source in node.inputs)
        if node.miss in ("semi", "anti"):
            return node, left
        if isinstance(node, ConditionalJoin) and node.as_of:
            is_impure = impure_call(*expressions_in(node))
            return node, left.extended(introduced_by(node), is_unique=left.is_unique) if is_impure else left
        visible = {theirs: ours for ours, theirs in node.added}
        hidden = {each: self._new_column(each.name, each.type) for each in right.columns if each not in visible}
        node = replace(node, added=(*node.added, *((ours, theirs) for theirs, ours in hidden.items())))
        added = map((visible | hidden).__getitem__, right.columns)
        return node, left.extended(added, is_unique=left.is_unique and right.is_unique)

    def _through_window(self, node: Window) -> tuple[Node, _Identity]:
        """Rows that are equal in all else may get different values here, so their order is kept from then on."""
        identity = self._identities[node.inputs[0]]
        if not identity.is_unique and any(map(_tells_ties_apart, node.steps)):
            position = self._new_column("position", INT)
            node = replace(node, steps=(Aggregate(node.origin, position, "row_number"), *node.steps))
            identity = replace(identity.extended([position], is_unique=True), numbered_by=node)
        for step in node.steps:
            identity = identity.after(step)
        return node, identity

    def trimmed(self, node: Node, live: Columns) -> Node:
        """The node without the hidden columns that are not `live`, and with the tie-breaks that those need."""

        def is_kept(column: Column) -> bool:
            return column in live or column not in self._hidden

        if isinstance(node, Join | ConditionalJoin):
            return replace(node, added=tuple(pair for pair in node.added if is_kept(pair[0])))
        if not isinstance(node, Window) or not _sees_ties(node):
            return node
        node = replace(node, steps=tuple(step for step in node.steps if all(map(is_kept, defined_by(step)))))
        return replace(node, ties=_ties(node, self._identities[node.inputs[0]], needed_from_inputs(node, live)[0]))


def _ties(window: Window, identity: _Identity, needed: Columns) -> tuple[Column, ...]:
    equal = {*window.keys, *(key.value.column for key in window.order if isinstance(key.value, Ref))}
    deciding = identity.determinants(needed.keys() - equal) - equal
    ties = [column for column in identity.columns if column not in equal]
    while ties and ties[-1] not in deciding:
        ties.pop()
    earlier = identity.numbered_by
    is_same_order = earlier and (set(earlier.keys), earlier.order) == (set(window.keys), window.order)
    # Its row numbers then say all that the columns before them do.
    return tuple(ties[-1:] if is_same_order and identity.columns[-1] in ties else ties)
