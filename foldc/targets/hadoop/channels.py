"""The rows that enter and leave tasks: which columns they hold, and in what order."""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from foldc.model.types import BOOL, INT, TEXT, Type
from foldc.plan.dataflow import needed_from_inputs
from foldc.plan.editing import next_column_id
from foldc.plan.expressions import Column, Expression, Literal, Ref, SortKey, columns_in, declared_count
from foldc.plan.nodes import (
    ConditionalJoin,
    Join,
    LoopBoundary,
    Node,
    Plan,
    Reduce,
    Sink,
    Source,
    Table,
    Window,
    group_keys,
)
from foldc.plan.partial import aggregator_of
from foldc.plan.steps import Aggregate, expressions_of
from foldc.planner.partitioning import Reducer, shuffle_keys
from foldc.planner.physical import PartialTopN, Shuffle
from foldc.runtime.engines.hadoop.declarations import Channel, Delivery, InputScan, KeyField, Limit
from foldc.runtime.engines.hadoop.keys import key_decoder
from foldc.targets.hadoop.names import Identifiers

# A node's id, and which of its inputs.
Port = tuple[int, int]


def left_columns(join: Join) -> list[Column]:
    added = dict(join.added)
    return [column for column in join.columns if column not in added]


def held_values(join: Join) -> list[Expression]:
    """What a reducer keeps of each right row: the added values, and the keys if it may be without a left side."""
    return [*(Ref(theirs) for _, theirs in join.added), *(join.right_keys if join.miss == "both" else ())]


class Layout(NamedTuple):
    """The rows of one input of a shuffle. A column is sent as it is held; any other expression is evaluated."""

    channel: Channel
    # The keys, then the values.
    sent: tuple[Column | Expression, ...]
    # What the reducer takes each field for. None is a key that gives back no column.
    received: tuple[Column | None, ...]
    # For a window with a rank or a frame `with ties`: the fields that are equal in rows that tie.
    ranked_by: tuple[Column, ...] = ()
    # For a reduce without keys: a field that is false in the row that each mapper sends at its end.
    is_row: Column | None = None


def with_limit(layout: Layout, first: PartialTopN) -> Layout:
    """The layout of a window whose mappers send only their first rows."""
    top, keys = first.top, len(layout.channel.keys) - len(first.node.order) - len(first.node.ties)
    limit = Limit(tuple(map(declared_count, top.terms)), keys, keys + len(top.order) if top.with_ties else None)
    return layout._replace(channel=layout.channel._replace(limit=limit))


class Channels:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # Sums of ints that must not overflow yet. The plan calls them decimals, and Python's ints hold them faster.
        self.whole: set[Column] = set()
        self._names = Identifiers()
        self._column_ids = count(next_column_id(plan))

    def new_column(self, name: str, type: Type) -> Column:
        return Column(next(self._column_ids), name, type)

    def note_whole_sums(self, node: Node) -> None:
        if isinstance(node, Join):
            self.whole.update([ours for ours, theirs in node.added if theirs in self.whole])
        for step in node.aggregates if isinstance(node, Reduce) else ():
            argument = step.argument.column if isinstance(step.argument, Ref) else step.argument
            if aggregator_of(step).is_total and argument and self._held_type(argument) == INT != step.column.type:
                self.whole.add(step.column)

    def _held_type(self, value: Column | Expression) -> Type:
        return INT if isinstance(value, Column) and value in self.whole else value.type

    def _channel(self, node: Node, role: str, wish: str, values: Iterable[Column | Expression]) -> Channel:
        return Channel(self._names.of((node.id, role), wish), str(node.id), tuple(map(self._held_type, values)))

    def table_name(self, table: Table) -> str:
        return self._names.of((table.id, "table"), f"{table.origin.phase}_table")

    def scan(self, source: Source) -> InputScan:
        kept = tuple(map(source.fields.index, source.columns))
        return InputScan(source.spec.name, kept, self._channel(source, "scan", source.spec.name, source.columns))

    def materialized(self, node: Node) -> Channel:
        channel = self._channel(node, "materialized", f"after_{node.origin.phase}", node.columns)
        return channel._replace(has_own_files=isinstance(node, LoopBoundary))

    def rows_of(self, node: Node) -> Channel:
        """The channel in which a later job, or a table, gets a node's rows."""
        return self.scan(node).channel if isinstance(node, Source) else self.materialized(node)

    def delivery(self, sink: Sink) -> Delivery:
        keys = tuple(KeyField(key.value.type, key.descending) for key in sink.order)
        channel = self._channel(sink, "output", sink.spec.name, sink.columns)._replace(keys=keys)
        return Delivery(sink.spec.name, channel, declared_count(sink.limit) if sink.limit else None)

    def layouts(self, shuffle: Shuffle, nodes: Mapping[int, Node], combined: Container[int]) -> dict[Port, Layout]:
        """The inputs of a shuffle have one tag. If they are several, each has its number as the first sort key."""
        if isinstance(shuffle.node, ConditionalJoin):
            return self._pair_layouts(shuffle.node)
        found = {}
        for number, (id, side, key_order) in enumerate(shuffle.inputs):
            node = nodes[id]
            assert isinstance(node, Reduce | Window | Join)
            keys = [SortKey(shuffle_keys(node, side)[position]) for position in key_order]
            if len(shuffle.inputs) > 1:
                # As a text it needs no encoding.
                keys.append(SortKey(Literal(str(number).zfill(len(str(len(shuffle.inputs)))), TEXT)))
            if isinstance(node, Join):
                needed = columns_in(*held_values(node)) if side else left_columns(node)
                layout = self._keyed(node, keys, needed, side)
            elif isinstance(node, Window):
                layout = self.window_layout(node, keys)
            else:
                layout = self._reduce_layout(node, keys, is_combined=id in combined)
            found[id, side] = layout._replace(channel=layout.channel._replace(tag=str(shuffle.node.id)))
        return found

    def _reduce_layout(self, node: Reduce, keys: Sequence[SortKey], *, is_combined: bool) -> Layout:
        needed = columns_in(*(value for step in node.aggregates for value in expressions_of(step)))
        layout = self._keyed(node, keys, [*group_keys(node), *needed])
        if node.keys or is_combined:
            return layout
        is_row, channel = self.new_column("is_row", BOOL), layout.channel
        sent = (*layout.sent, Literal(True, BOOL))
        return Layout(channel._replace(values=(*channel.values, BOOL)), sent, (*layout.received, is_row), (), is_row)

    def _keyed(self, node: Reducer, keys: Sequence[SortKey], needed: Iterable[Column], side: int = 0) -> Layout:
        """A column that can be read back from its key is not sent a second time."""
        sent = [key.value.column if isinstance(key.value, Ref) else key.value for key in keys]
        fields = tuple(KeyField(self._held_type(value), key.descending) for value, key in zip(sent, keys, strict=True))
        decoded = [
            value if isinstance(value, Column) and key_decoder(field) else None
            for value, field in zip(sent, fields, strict=True)
        ]
        from_keys = set(decoded)
        values = [column for column in dict.fromkeys(needed) if column not in from_keys]
        channel = self._channel(node, f"shuffle {side}", node.origin.phase + "_right" * side, values)
        channel = channel._replace(keys=fields, partition=len(shuffle_keys(node)))
        return Layout(channel, (*sent, *values), (*decoded, *values))

    def window_layout(self, node: Window, keys: Sequence[SortKey]) -> Layout:
        (needed,) = needed_from_inputs(node, node.columns)
        ties = [SortKey(Ref(column)) for column in node.ties]
        layout = self._keyed(node, [*keys, *node.order, *ties], needed)
        if not any(isinstance(step, Aggregate) and step.compares_rows for step in node.steps):
            return layout
        start, end = len(keys), len(keys) + len(node.order)
        ranked_by = tuple(column or self.new_column("sort_key", BOOL) for column in layout.received[start:end])
        return layout._replace(
            received=(*layout.received[:start], *ranked_by, *layout.received[end:]), ranked_by=ranked_by
        )

    def _pair_layouts(self, node: ConditionalJoin) -> dict[Port, Layout]:
        """Both sides have the shape of a pair, as `matched_rows` says."""
        added, tested = dict(node.added), columns_in(node.condition)
        keys = [*map(SortKey, node.left_keys), SortKey(Literal(True, BOOL))]
        left = self._keyed(node, keys, (each for each in (*node.columns, *tested) if each not in added))
        pairs = zip(node.left_keys, node.right_keys, strict=True)
        fills = {ours.column: theirs for ours, theirs in pairs if isinstance(ours, Ref) and node.miss == "both"}
        left_values = [column for column in left.received[len(keys) :] if column]
        right = (
            *node.right_keys,
            Literal(False, BOOL),
            *(fills.get(column, Literal(None, column.type)) for column in left_values),
            *map(Ref, added.values()),
        )
        channel = left.channel._replace(values=(*left.channel.values, *(column.type for column in added)))
        nulls = (Literal(None, column.type) for column in added)
        sides = enumerate([(*left.sent, *nulls), right])
        return {(node.id, side): Layout(channel, sent, (*left.received, *added)) for side, sent in sides}
