"""A job's mapper and reducer. Each row is pushed through the nodes by code that follows it down the page.

Only where the plan branches, merges or waits for more rows does the code go on in an inner function.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import assert_never

from foldc.plan.dataflow import needed_before
from foldc.plan.describe import describe_node, describe_step
from foldc.plan.expressions import Column, Expression, Ref, SortKey
from foldc.plan.nodes import (
    Barrier,
    ConditionalJoin,
    Join,
    LoopBoundary,
    Map,
    Node,
    Reduce,
    Sink,
    Source,
    Table,
    Union,
    Window,
    group_keys,
)
from foldc.plan.steps import Compute, Explode
from foldc.planner.partitioning import Reducer, ShuffleInput, shuffle_keys
from foldc.planner.physical import Shuffle
from foldc.runtime.engines.hadoop.declarations import Channel
from foldc.targets.hadoop.batches import write_batch_call
from foldc.targets.hadoop.channels import left_columns
from foldc.targets.hadoop.code import Flow, Scope, targets_code, tuple_code
from foldc.targets.hadoop.groups import flush_name, write_hashed_reduce, write_sorted_reduce
from foldc.targets.hadoop.joins import null_key_name, write_conditional_join, write_left_row, write_right_row
from foldc.targets.hadoop.stages import Stages
from foldc.targets.hadoop.steps import write_map_step, write_row_step
from foldc.targets.hadoop.values import value_code
from foldc.targets.hadoop.windows import write_window
from foldc.targets.program import python_literal

# Python allows 20 loops inside each other.
_MOST_LOOPS = 12


class TaskWriter:
    def __init__(self, scope: Scope, stages: Stages) -> None:
        self._scope = scope
        self._stages = stages
        self._channels = stages.channels
        self._unions: set[int] = set()

    def write_mapper(self) -> None:
        scope, stages = self._scope, self._stages
        channels = [self._channels.rows_of(node) for node in stages.inputs]
        for node, (flow, rows) in zip(stages.inputs, self._each_input(channels), strict=True):
            self._after(flow.loop(f"for {targets_code(scope.variables(node.columns))} in {rows}:"), node)
        self._finish(node for node in stages.nodes if node.id not in stages.job.reduce_side)
        for layout in stages.layouts.values():
            if layout.is_row:
                scope.body.comment("A reduce without keys gives a row even for no input, so its reducer must run.")
                blank = [*("None" for _ in layout.received[1:]), "False"]
                scope.body.line(f"{self._writer(layout.channel)}({tuple_code(blank)})")

    def write_reducer(self) -> None:
        stages = self._stages
        firsts = [stages.layouts[shuffle.inputs[0][:2]].channel for shuffle in stages.shuffles]
        for shuffle, (flow, rows) in zip(stages.shuffles, self._each_input(firsts), strict=True):
            if len(shuffle.inputs) > 1 and not isinstance(shuffle.node, ConditionalJoin):
                self._cogroup(flow, shuffle, rows)
                continue
            if shuffle.reused_by:
                flow, rows = self._each_key(flow, rows, len(shuffle.inputs[0].key_order), "partition")
            self._take(flow, shuffle.inputs[0], rows, shuffle.reused_by)
        self._finish(node for node in stages.nodes if node.id in stages.job.reduce_side)

    def _batch_flush(self, step: Compute) -> str:
        return self._scope.names.of((step.column, "flush"), f"flush_{step.column.name}")

    def _finish(self, nodes: Iterable[Node]) -> None:
        """At the end of a task, hands on the rows that wait for a batch, and the partial aggregates."""
        for node in nodes:
            for step in self._stages.batch_calls[node.id]:
                self._scope.body.line(f"{self._batch_flush(step)}()")
            if isinstance(node, Reduce) and node.partial:
                self._scope.body.line(f"{flush_name(self._scope, node.id, node.origin.phase)}()")

    def _cogroup(self, flow: Flow, shuffle: Shuffle, rows: str) -> None:
        """For each key, the rows of one input after another."""
        scope, inputs = self._scope, shuffle.inputs
        number, run = scope.names.new("input_number"), scope.names.new("input_rows")
        cogrouped = f"{scope.use('cogrouped')}({rows}, keys={len(inputs[0].key_order)}, inputs={len(inputs)})"
        flow = flow.loop(f"for {number}, {null_key_name(scope)}, {run} in {cogrouped}:")
        cases = flow.block.under(f"match {number}:")
        last_input = {
            id: index for index, each in enumerate(inputs) for id in self._channels.plan.downstream(each.node)
        }
        holding = [node for node in (shuffle.node, *shuffle.reused_by) if self._holds_rows(node)]
        for index, each in enumerate(inputs):
            complete = [node for node in holding if last_input[node.id] == index]
            self._take(replace(flow, block=cases.under(f"case {index}:"), rows=()), each, run, complete)

    def _holds_rows(self, node: Reducer) -> bool:
        return isinstance(node, Join) or (node.id, 0) not in self._stages.layouts

    def _take(self, flow: Flow, given: ShuffleInput, rows: str, complete: Sequence[Reducer]) -> None:
        """Gives shuffled rows to their node. The `complete` nodes then have all their rows for the key."""
        node, layout = self._stages.reducer(given.node), self._stages.layouts[given.node, given.side]
        self._heading(flow, node)
        if isinstance(node, ConditionalJoin):
            self._after(write_conditional_join(flow, node, layout, rows, self._channels), node)
        elif isinstance(node, Join):
            each_row = flow.loop(f"for {targets_code(self._scope.variables(layout.received))} in {rows}:")
            self._join(each_row, node, given.side)
        else:
            each_key, group = self._each_key(flow, rows, len(given.key_order), "group")
            if isinstance(node, Reduce):
                self._after(write_sorted_reduce(each_key, node, layout, group), node)
            else:
                self._after(write_window(each_key, node, layout, group), node)
        for each in complete:
            flow.block.line(f"{flush_name(self._scope, each.id, each.origin.phase)}()")

    def _join(self, flow: Flow, node: Join, side: int) -> None:
        if side:
            write_right_row(flow, node)
            return
        if flow.loops >= _MOST_LOOPS:
            flow = flow.call_inner(node.origin.phase, left_columns(node))
        self._after(write_left_row(flow, node), node)

    def _each_input(self, channels: Sequence[Channel]) -> Iterable[tuple[Flow, str]]:
        """For each channel, a flow that runs when its rows arrive, and the code for those rows."""
        scope, rows, cases = self._scope, "task.rows()", None
        if len(channels) > 1:
            name, rows = scope.names.new("channel"), scope.names.new("rows")
            cases = scope.body.under(f"for {name}, {rows} in task.inputs():").under(f"match {name}:")
        for channel in channels:
            flow = scope.main_flow()
            flow.block = cases.under(f"case {channel.name!r}:") if cases else flow.block
            flow.rows = (f"task.read[{channel.name!r}]",)
            yield flow, rows

    def _each_key(self, flow: Flow, rows: str, keys: int, wish: str) -> tuple[Flow, str]:
        name = self._scope.names.of(wish, wish)
        return flow.loop(f"for {name} in {self._scope.use('by_key')}({rows}, {keys}):"), name

    def _heading(self, flow: Flow, node: Node) -> None:
        flow.block.comment(describe_node(node, self._channels.plan)[0])

    def _writer(self, channel: Channel) -> str:
        return self._scope.once(f"to_{channel.name}", f"task.writer({channel.name!r})")

    def _send(self, flow: Flow, add: str, values: Iterable[Column | Expression], node: Node) -> None:
        codes = [self._scope.variable(each) if isinstance(each, Column) else value_code(flow, each) for each in values]
        is_computed = not all(code.isidentifier() for code in codes)
        flow.block.line(f"{add}({tuple_code(codes)})", node.origin if is_computed else None)

    def _later(self, work: Callable[[], None]) -> None:
        self._scope.pending.append(work)

    def _after(self, flow: Flow, node: Node) -> None:
        self._later(partial(self._hand_on, flow, node))

    def _hand_on(self, flow: Flow, node: Node) -> None:
        """Sends a node's row to all that take it."""
        if not isinstance(node, Map) and self._stages.counted.get(node.origin.phase) == node.id:
            flow.report(node.origin.phase)
        flow.dropping = None
        if node.id in self._stages.materialized:
            columns = node.taken if isinstance(node, LoopBoundary) else node.columns
            self._send(flow, self._writer(self._channels.materialized(node)), columns, node)
        consumers = self._stages.consumers[node.id]
        for number, (consumer, side) in enumerate(consumers, 1):
            # A branch that may drop the row must not drop it for those after it.
            is_apart = isinstance(consumer, Map | Barrier) and number < len(consumers)
            self._consume(flow.call_inner(consumer.origin.phase, node.columns) if is_apart else flow, consumer, side)

    def _consume(self, flow: Flow, node: Node, side: int) -> None:
        match node:
            case Map():
                self._map(flow, node)
            case Barrier():
                self._after(flow, node)
            case Sink():
                row = (*(key.value for key in node.order), *map(Ref, node.columns))
                self._heading(flow, node)
                self._send(flow, self._writer(self._channels.delivery(node).channel), row, node)
            case Union():
                self._union(flow, node, side)
            case Reduce() | Window() | Join() | ConditionalJoin() if (node.id, side) in self._stages.layouts:
                layout = self._stages.layouts[node.id, side]
                for step in node.keys if isinstance(node, Reduce) else ():
                    write_row_step(flow, step)
                self._send(
                    flow,
                    self._writer(layout.channel),
                    layout.sent,
                    node,
                )
            case Reduce():
                self._heading(flow, node)
                is_joined = any(isinstance(each, Join) for each, _ in self._stages.consumers[node.id])
                self._after(write_hashed_reduce(flow, node, is_joined=is_joined), node)
            case Window():
                self._window_in_memory(flow, node)
            case Join():
                self._heading(flow, node)
                self._join(flow, node, side)
            case Source() | Table() | ConditionalJoin():
                raise AssertionError(f"{node.origin.phase} cannot take rows inside a task")
            case _:
                assert_never(node)

    def _map(self, flow: Flow, node: Map) -> None:
        last_step = {step.origin.phase: index for index, step in enumerate(node.steps)}
        ending: dict[int, list[str]] = {}
        index = -1
        for phase in node.phases:
            # A phase without steps ends where the one before it does.
            index = last_step.get(phase, index)
            if self._stages.counted.get(phase) == node.id:
                ending.setdefault(index, []).append(phase)
        for phase in ending.get(-1, ()):
            flow.report(phase)
        for index, step in enumerate(node.steps):
            if isinstance(step, Explode) and flow.loops >= _MOST_LOOPS:
                flow = flow.call_inner(step.origin.phase, needed_before(node.steps[index:], node.columns))
            flow.block.comment(f"{step.origin.phase}: {describe_step(step, self._channels.plan)}")
            if isinstance(step, Compute) and step in self._stages.batch_calls[node.id]:
                carried = [each for each in needed_before(node.steps[index + 1 :], node.columns) if each != step.column]
                flow = write_batch_call(flow, step, carried, self._batch_flush(step))
            else:
                flow = write_map_step(flow, step, self._channels)
            for phase in ending.get(index, ()):
                flow.report(phase)
        self._after(flow, node)

    def _union(self, flow: Flow, node: Union, side: int) -> None:
        name = self._scope.names.of((node.id, "union"), node.origin.phase)
        values = ", ".join(value_code(flow, values[side]) for _, values in node.merged)
        flow.block.line(f"{name}({values})", node.origin)
        if node.id not in self._unions:
            self._unions.add(node.id)
            merged = self._scope.inner_function(name, (column for column, _ in node.merged))
            merged.count_rows(node.origin.phase)
            self._after(merged, node)

    def _window_in_memory(self, flow: Flow, node: Window) -> None:
        """A window that reuses a shuffle sorts the rows of each partition key itself."""
        scope, phase = self._scope, node.origin.phase
        layout = self._channels.window_layout(node, list(map(SortKey, shuffle_keys(node))))
        held = scope.new_variable(f"{phase}_input", "[]")
        self._send(flow, f"{held}.append", layout.sent, node)
        scope.use("KeyField")
        keys = scope.once(f"{phase}_keys", tuple_code(" ".join(python_literal(k).split()) for k in layout.channel.keys))
        flushing = scope.inner_function(flush_name(scope, node.id, phase))
        flushing.rows = flow.rows
        self._heading(flushing, node)
        rows = f"{scope.use('sorted_in_memory')}({held}, {keys})"
        each_key, group = self._each_key(flushing, rows, len(group_keys(node)), "group")
        flushing.block.line(f"{held}.clear()")
        self._after(write_window(each_key, node, layout, group), node)
