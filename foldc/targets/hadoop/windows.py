"""Windows. Rows stream through the steps, and are held only for a function that looks ahead."""

from dataclasses import replace
from typing import assert_never

from foldc.functions.catalog import AGGREGATORS
from foldc.plan.calls import moving_arguments
from foldc.plan.dataflow import needed_before
from foldc.plan.describe import describe_step
from foldc.plan.expressions import Column, Literal, columns_in
from foldc.plan.frames import RUNNING, Frame, RowFrame, TimeFrame
from foldc.plan.nodes import Window
from foldc.plan.orders import as_written
from foldc.plan.steps import RANKS, Aggregate, Compute, Filter, Origin, Take
from foldc.targets.hadoop.aggregates import has_running_result, in_variables
from foldc.targets.hadoop.channels import Layout
from foldc.targets.hadoop.code import Flow, targets_code, tuple_code
from foldc.targets.hadoop.steps import write_row_step
from foldc.targets.hadoop.values import constant, in_variable, value_code


def write_window(flow: Flow, node: Window, layout: Layout, group: str) -> Flow:
    """`flow` runs once for each key, whose rows are in `group`. Gives the flow of the rows that are left."""
    writer = _WindowWriter(flow, node, layout, group)
    for index, step in enumerate(node.steps):
        writer.row.block.comment(describe_step(step))
        match step:
            case Filter() | Compute():
                write_row_step(writer.row, step)
            case Take():
                writer.take(step)
            case Aggregate() if not step.looks_ahead:
                writer.look_back(step)
            case Aggregate():
                later = needed_before(node.steps[index + 1 :], (*node.columns, *layout.ranked_by, *writer.timed_by))
                writer.look_ahead(step, [column for column in later if column != step.column])
            case _:
                assert_never(step)
    return writer.row


class _WindowWriter:
    def __init__(self, flow: Flow, node: Window, layout: Layout, group: str) -> None:
        has_times = any(isinstance(step, Aggregate) and isinstance(step.frame, TimeFrame) for step in node.steps)
        self.timed_by = list(columns_in(as_written(node.order)[0].value)) if has_times else []
        self._key = flow
        self._scope = flow.scope
        self._layout = layout
        # What runs before the current loop over the key's rows.
        self._setup = flow.block.gap()
        self.row = flow.loop(f"for {targets_code(flow.scope.variables(layout.received))} in {group}:")
        if not flow.rows:
            self.row.count_rows(f"{node.origin.phase}_input")

    def _state(self, wish: str, start: str) -> str:
        return self._scope.new_variable(wish, start, self._setup)

    def take(self, step: Take) -> None:
        count = value_code(self.row, step.count)
        if not isinstance(step.count, Literal) or step.count.value < 0:
            count = f"{self._scope.use('row_count')}({count})"
        left = self._scope.names.new("left_to_take")
        self._setup.line(f"{left} = {count}", step.origin)
        self.row.drop_if(f"not {left}", step.origin)
        self.row.block.line(f"{left} -= 1")

    def _moving(self, step: Aggregate) -> str:
        function, argument, result, constants = moving_arguments(step)
        arguments = [repr(function), *(constant(self._scope, type) for type in (argument, result)), repr(constants)]
        start = f"{self._scope.use('moving_aggregate')}({', '.join(arguments)})"
        return self._state(f"{step.column.name}_frame", start)

    def _argument(self, step: Aggregate) -> str:
        value = value_code(self.row, step.argument) if step.argument else "True"
        if step.function != "collect":
            return value
        return tuple_code([value, *(value_code(self.row, key.value) for key in step.order)])

    def look_back(self, step: Aggregate) -> None:
        name, block = self._scope.variable(step.column), self.row.block
        if step.frame == RUNNING and has_running_result(step):
            total = in_variables(self._scope, step, self._setup)
            total.update(self.row)
            total.finish(self._scope, block)
        elif isinstance(step.frame, RowFrame):
            block.line(f"{name} = {self._moving(step)}.after({self._argument(step)}, {step.frame.before})", step.origin)
        elif step.argument is None:
            self._number(step, name)
        elif step.function == "fill_forward":
            held, value = self._state(f"{name}_held", "None"), in_variable(self.row, step.argument, "item", step.origin)
            block.line(f"{name} = {held} = {held} if {value} is None else {value}")
        elif step.constants:
            size = step.constants[0] + 1
            held = self._state(f"{name}_held", f"{self._scope.use('deque')}(maxlen={size})")
            block.line(f"{held}.append({self._argument(step)})", step.origin)
            block.line(f"{name} = {held}[0] if len({held}) == {size} else None")
        else:
            held = self._state(f"{name}_held", "None")
            block.line(f"{name}, {held} = {held}, {self._argument(step)}", step.origin)

    def _number(self, step: Aggregate, name: str) -> None:
        block = self.row.block
        self._setup.line(f"{name} = 0")
        self.row.present |= {name}
        if step.function == "row_number":
            block.line(f"{name} += 1")
            return
        last, order = self._state("last_order", "None"), self._order()
        number = f"{name} + 1"
        if step.function == "rank":
            block.line(f"{(number := self._state('rows_seen', '0'))} += 1")
        block.under(f"if {order} != {last}:").line(f"{name}, {last} = {number}, {order}")

    def _order(self) -> str:
        """A value that is equal in rows that tie."""
        return tuple_code(self._scope.variables(self._layout.ranked_by))

    def _held(self, wish: str, value: str, origin: Origin) -> str:
        """A list of the value in each of the key's rows."""
        values = self._state(wish, "[]")
        self.row.block.line(f"{values}.append({value})", origin)
        return values

    def _moves(self, step: Aggregate, frame: Frame, values: str) -> str:
        if isinstance(frame, TimeFrame):
            times = self._held("times", self._scope.variable(self.timed_by[0]), step.origin)
            return f"{self._scope.use('time_moves')}({times}, {frame.microseconds})"
        peers = self._held("orders", self._order(), step.origin) if frame.with_ties else None
        return f"{self._scope.use('row_moves')}(len({values}), {frame.before}, {frame.after}, {peers})"

    def look_ahead(self, step: Aggregate, carried: list[Column]) -> None:
        """Ends the current loop, and starts another over the rows that it held."""
        scope, names = self._scope, self._scope.variables(carried)
        rows = held = self._state("held_rows", "[]")
        targets = targets_code(names)
        if step.frame or AGGREGATORS[step.function].needs_window:
            value = self._order() if step.function in RANKS else self._argument(step)
            values = self._held(f"{step.column.name}_values", value, step.origin)
            if step.frame:
                results = f"{self._moving(step)}.over({values}, {self._moves(step, step.frame, values)})"
            else:
                meaning = scope.use(AGGREGATORS[step.function].python.__name__)
                results = f"{meaning}({', '.join([values, 'None', *map(str, step.constants)])})"
            self._key.block.line(f"{values} = {results}", step.origin)
            targets, rows = f"{tuple_code(names)}, {scope.variable(step.column)}", f"zip({held}, {values})"
        else:
            whole = in_variables(scope, step, self._setup)
            whole.update(self.row)
            whole.finish(scope, self._key.block)
        self.row.block.line(f"{held}.append({tuple_code(names)})")
        self._setup = self._key.block.gap()
        self.row = replace(self.row, block=self._key.block.under(f"for {targets} in {rows}:"))
