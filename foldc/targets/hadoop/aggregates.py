"""Aggregates as a few variables that each row updates."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldc.functions.catalog import AGGREGATORS
from foldc.model.types import INT, Type
from foldc.plan.expressions import Ref
from foldc.plan.steps import Aggregate
from foldc.runtime.engines.hadoop.keys import is_plain_type
from foldc.targets.hadoop.code import Block, Flow, Scope, tuple_code
from foldc.targets.hadoop.values import constant, in_variable, truth_code


@dataclass
class Accumulator:
    """The state of one aggregate in one group. A slot is code that can be both read and assigned."""

    step: Aggregate
    slots: Sequence[str]

    def update(self, flow: Flow) -> None:
        step, scope, (slot, *others) = self.step, flow.scope, self.slots
        if step.argument is None:
            flow.block.line(f"{slot} += 1")
            return
        if step.function == "count_if":
            flow.block.under(f"if {truth_code(flow, step.argument)}:", step.origin).line(f"{slot} += 1")
            return
        type = _summed_type(scope, step)
        if type != step.argument.type and isinstance(step.argument, Ref):
            value = scope.variable(step.argument.column)
        else:
            value = in_variable(flow, step.argument, "item", step.origin)
        order = [in_variable(flow, key.value, "place", step.origin) for key in step.order]
        block = flow.block if value in flow.present else flow.block.under(f"if {value} is not None:")

        def comparable(code: str) -> str:
            return code if is_plain_type(type) else f"{scope.use('ascending_key')}({code})"

        match step.function:
            case "count":
                block.line(f"{slot} += 1")
            case "sum" | "mean" | "running_sum":
                block.line(f"{slot} = {value} if {slot} is None else {_added(scope, slot, value, type)}", step.origin)
                for count in others:
                    block.line(f"{count} += 1")
            case "min" | "max":
                beats = f"{comparable(value)} {'<' if step.function == 'min' else '>'} {comparable(slot)}"
                block.under(f"if {slot} is None or {beats}:").line(f"{slot} = {value}")
            case "count_distinct":
                block.line(f"{slot}.add({comparable(value)})")
            case "collect":
                keys = [
                    f"{scope.use('sort_key')}({name}, {constant(scope, key.value.type)}, {key.descending})"
                    for name, key in zip(order, step.order, strict=True)
                ]
                block.line(f"{slot}.append(({tuple_code([*keys, comparable(value)])}, {value}))")
            case _:
                block.line(f"{slot}.append({value})")

    def finish(self, scope: Scope, block: Block) -> None:
        """Sets the aggregate's column."""
        name, result = scope.variable(self.step.column), self._result(scope)
        if name != result:
            block.line(f"{name} = {result}", self.step.origin)

    def _result(self, scope: Scope) -> str:
        step, (slot, *others) = self.step, self.slots
        match step.function:
            case "count" | "count_if" | "min" | "max":
                return slot
            case "sum" | "running_sum":
                total = _fitted(scope, slot, step)
                return slot if total == slot else f"None if {slot} is None else {total}"
            case "mean":
                return f"None if {slot} is None else float({slot}) / {others[0]}"
            case "count_distinct":
                return f"len({slot})"
            case "collect":
                return f"{scope.use('collected')}({slot})"
            case _:
                meaning = scope.use(AGGREGATORS[step.function].python.__name__)
                return f"{meaning}({slot}, {constant(scope, step.column.type)})"


def initial_state(step: Aggregate) -> list[str]:
    """What each slot holds before the first row. Aggregates that are not named here keep all their values."""
    if step.function in ("count", "count_if"):
        return ["0"]
    if step.function in ("sum", "running_sum", "min", "max"):
        return ["None"]
    return {"mean": ["None", "0"], "count_distinct": ["set()"]}.get(step.function, ["[]"])


def in_variables(scope: Scope, step: Aggregate, setup: Block) -> Accumulator:
    """An accumulator for rows that arrive group by group. `setup` runs before each group."""
    starts = initial_state(step)
    slots = [scope.names.fresh(f"{step.column.name}_{role}") for role in ("so_far", "count")[: len(starts)]]
    for slot, start in zip(slots, starts, strict=True):
        setup.line(f"{slot} = {start}")
    return Accumulator(step, slots)


def _summed_type(scope: Scope, step: Aggregate) -> Type:
    assert step.argument is not None
    is_whole = step.function == "sum" and isinstance(step.argument, Ref) and step.argument.column in scope.whole
    return INT if is_whole else step.argument.type


def _added(scope: Scope, total: str, value: str, type: Type) -> str:
    if type.kind == "int":
        return f"{total} + {value}"
    add = f"{scope.use('EXACT_DECIMALS')}.add" if type.kind == "decimal" else scope.use("add_floats")
    return f"{add}({total}, {value})"


def _fitted(scope: Scope, total: str, step: Aggregate) -> str:
    type, is_int = step.column.type, _summed_type(scope, step) == INT
    if type.kind == "float" or step.column in scope.whole:
        return total
    if type.kind == "int":
        return f"{scope.use('fit_int')}({total if is_int else f'int({total})'})"
    exact = f"{scope.use('Decimal')}({total})" if is_int else total
    return f"{scope.use('fit_decimal')}({exact}, {type.precision}, {type.scale})"
