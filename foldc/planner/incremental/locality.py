"""Partition locality: finds the nodes that can run on one input partition at a time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from foldc.passes.legality import impure_obstacle, why_not_decomposable
from foldc.passes.notes import Obstacle
from foldc.plan.dataflow import expressions_in, steps_of
from foldc.plan.expressions import Column, Expression, Ref, impure_call
from foldc.plan.nodes import (
    Barrier,
    ConditionalJoin,
    Join,
    Map,
    Node,
    Plan,
    Reduce,
    Sink,
    Source,
    Table,
    Union,
    Window,
    tables_of,
)
from foldc.plan.steps import Compute
from foldc.plan.top_n import top_n_of

_PARTITION_ADVICE = "if the files are in partitions, declare that column `from folder` and make it a key"


@dataclass(frozen=True)
class Local:
    """A node that can run on one input partition at a time."""

    # The positions of the inputs that it takes one input partition at a time. It takes the others whole.
    split: tuple[int, ...]
    # The columns that hold, in every row, the value of its input partition's column.
    held: frozenset[Column] = frozenset()
    # For a reduce or window whose keys span input partitions: it gives partial results, and nothing after it is local.
    is_merged: bool = False


def partition_columns(source: Source) -> dict[str, Column]:
    """Those whose value the path of a file decides. Floats are left out, since equal ones may be spelled apart."""
    names = (*source.spec.from_folder, source.spec.source)
    found = {name: column for column, name in source.names.items() if name in names}
    return {name: column for name, column in found.items() if column.type.kind not in ("float", "list", "record")}


def is_one_file(source: Source) -> bool:
    """As far as its path tells. Only what is worth keeping depends on this."""
    if source.spec.format.pruned_by == "statistics":
        return False
    name = source.spec.path.rpartition("/")[2]
    return "." in name.rpartition("}")[2] and not set(source.spec.path) & set("*?[")


def whole_inputs(plan: Plan, node: Node, local: Local) -> list[int]:
    """The nodes whose rows it needs all of: those of its tables, and the other side of a join."""
    sides = [source for index, source in enumerate(node.inputs) if index not in local.split]
    return [*sides, *(plan.by_id[table].inputs[0] for table in tables_of(node))]


class Locality:
    """With a `partition` column, an input partition is all the files of the sources that share its value."""

    def __init__(
        self, plan: Plan, sources: Iterable[Source], partition: str | None, barred: Mapping[int, Obstacle]
    ) -> None:
        self._plan = plan
        self.local: dict[int, Local] = {}
        # The nodes that take local rows, and are not local.
        self.stops: dict[int, Obstacle] = {}
        self._from_one_file: set[int] = set()
        for source in sources:
            self.local[source.id] = Local((), frozenset([partition_columns(source)[partition]] if partition else ()))
        for node in plan.nodes:
            if is_one_file(node) if isinstance(node, Source) else self._from_one_file.issuperset(node.inputs):
                self._from_one_file.add(node.id)
            if any(self._held_by(source) is not None for source in node.inputs):
                call = impure_call(*expressions_in(node))
                found = barred.get(node.id) or (impure_obstacle(call) if call else self._extended_to(node))
                if isinstance(found, Local):
                    self.local[node.id] = found
                else:
                    self.stops[node.id] = found

    def is_from_one_file(self, node: Node) -> bool:
        return node.id in self._from_one_file

    def _held_by(self, id: int) -> frozenset[Column] | None:
        local = self.local.get(id)
        return local.held if local and not local.is_merged else None

    def _extended_to(self, node: Node) -> Local | Obstacle:
        inputs = [self._held_by(source) for source in node.inputs]
        held = inputs[0] or frozenset()
        match node:
            case Map() | Barrier():
                return Local((0,), _with_copies(held, node))
            case Reduce():
                return _through_reduce(node, held)
            case Window():
                if not held.isdisjoint(node.keys):
                    return Local((0,), _with_copies(held, node))
                if top_n_of(self._plan, node):
                    return Local((0,), is_merged=True)
                return Obstacle("a window needs all the rows of a key at once", _PARTITION_ADVICE)
            case Union():
                if None in inputs:
                    return Obstacle("not all of its inputs can be taken file by file")
                kept = (column for column, values in node.merged if all(map(_is_among, values, inputs)))
                return Local(tuple(range(len(inputs))), frozenset(kept))
            case Join():
                return self._through_join(node, *inputs)
            case ConditionalJoin(as_of=False) if inputs[0] is not None and node.miss != "both":
                return Local((0,), held)
            case Sink() if node.spec.format.is_table:
                return Obstacle("a table is written in one transaction")
            case Sink():
                is_by_partition = not held.isdisjoint(bin_columns(node).values()) and node.limit is None
                return Local((0,), held) if is_by_partition else Obstacle("an output is written whole")
            case Table():
                return Obstacle("a lookup table is held whole")
            case _:
                return Obstacle("it needs all its rows at once")

    def _through_join(
        self, node: Join, left: frozenset[Column] | None, right: frozenset[Column] | None
    ) -> Local | Obstacle:
        pairs = zip(node.left_keys, node.right_keys, strict=True)
        if shared := [ours for ours, theirs in pairs if _is_among(ours, left) and _is_among(theirs, right)]:
            keys = frozenset(key.column for key in shared if isinstance(key, Ref))
            return Local((0, 1), keys if node.miss == "both" else left or keys)
        may_split_right = right is not None and node.miss == "drop"
        is_left_fixed = node.inputs[0] in self._from_one_file and node.inputs[1] not in self._from_one_file
        if left is not None and node.miss != "both" and not (may_split_right and is_left_fixed):
            return Local((0,), left)
        if may_split_right:
            return Local((1,), frozenset(ours for ours, theirs in node.added if theirs in (right or ())))
        return Obstacle("whether a row has no match depends on all the rows of the other side", _PARTITION_ADVICE)


def bin_columns(sink: Sink) -> dict[str, Column]:
    named = zip(sink.spec.columns, sink.columns, strict=True)
    return {name: column for (name, _), column in named if name in sink.spec.bins}


def _is_among(value: Expression, columns: frozenset[Column] | None) -> bool:
    return isinstance(value, Ref) and value.column in (columns or ())


def _with_copies(held: frozenset[Column], node: Node) -> frozenset[Column]:
    for step in steps_of(node):
        if isinstance(step, Compute) and _is_among(step.value, held):
            held |= {step.column}
    return held


def _through_reduce(node: Reduce, held: frozenset[Column]) -> Local | Obstacle:
    if keys := frozenset(key.column for key in node.keys if _is_among(key.value, held)):
        return Local((0,), _with_copies(keys, node))
    for aggregate in () if node.partial else node.aggregates:
        if obstacle := why_not_decomposable(aggregate, by_values=True):
            return Obstacle(obstacle.reason, obstacle.advice or _PARTITION_ADVICE)
    return Local((0,), is_merged=True)
