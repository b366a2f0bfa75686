"""Accumulators: aggregates as a few variables that each row updates."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldc.model.types import INT, Type
from foldc.plan.expressions import Ref
from foldc.plan.partial import aggregator_of
from foldc.plan.steps import Aggregate
from foldc.targets.hadoop.code import Block, Flow, Scope
from foldc.targets.hadoop.values import comparable, constant, in_variable, truth_code

# The aggregates whose state is an object with `add` and `record`.
_CLASSES = {"moments": "Moments", "comoments": "Comoments"}
_STARTS = {
    **dict.fromkeys(("count", "count_if"), ("0",)),
    **dict.fromkeys(("sum", "min", "max"), ("None",)),
    "mean": ("None", "0"),
    "count_distinct": ("set()",),
    **{function: (f"{name}()",) for function, name in _CLASSES.items()},
}


def starts_of(step: Aggregate) -> tuple[str, ...]:
    """The first value of each slot. Any other aggregate keeps all values, for its reference implementation."""
    return _STARTS.get(step.function, ("[]",))


def has_running_result(step: Aggregate) -> bool:
    """Whether its accumulator gives a result at once, and so can give one after each row."""
    return step.function in _STARTS


@dataclass
class Accumulator:
    """The state of one aggregate in one group. A slot is code that can be both read and assigned."""

    step: Aggregate
    slots: Sequence[str]

    def update(self, flow: Flow) -> None:
        step, scope, slot, origin = self.step, flow.scope, self.slots[0], self.step.origin
        if step.argument is None or step.function == "count_if":
            block = flow.block.under(f"if {truth_code(flow, step.argument)}:", origin) if step.argument else flow.block
            block.line(f"{slot} += 1", origin)
            return
        type = self._held_type(scope)
        if type != step.argument.type and isinstance(step.argument, Ref):
            value = scope.variable(step.argument.column)
        else:
            value = in_variable(flow, step.argument, "item", origin)
        order = [(in_variable(flow, key.value, "order", origin), key) for key in step.order]
        block = flow.block if value in flow.present else flow.block.under(f"if {value} is not None:")
        match step.function:
            case "sum" | "mean":
                block.line(f"{slot} = {value} if {slot} is None else {_added(scope, type, slot, value)}", origin)
            case "min" | "max":
                new, best = (comparable(scope, type, each) for each in (value, slot))
                beats = f"{new} < {best}" if step.function == "min" else f"{new} > {best}"
                block.under(f"if {slot} is None or {beats}:").line(f"{slot} = {value}", origin)
            case "count_distinct":
                block.line(f"{slot}.add({comparable(scope, type, value)})", origin)
            case function if function in _CLASSES:
                scope.use(_CLASSES[function])
                block.line(f"{slot}.add({value})", origin)
            case "collect":
                keys = [
                    f"{scope.use('sort_key')}({name}, {constant(scope, key.value.type)}, {key.descending})"
                    for name, key in order
                ]
                block.line(f"{slot}.append((({', '.join([*keys, comparable(scope, type, value)])},), {value}))", origin)
            case function if function not in _STARTS:
                block.line(f"{slot}.append({value})", origin)
        if step.function in ("count", "mean"):
            block.line(f"{self.slots[-1]} += 1", origin)

    def finish(self, scope: Scope, block: Block, *, is_partial: bool = False) -> None:
        """Sets the aggregate's column. A partial sum always fits, and the merge checks the total."""
        result = self.slots[0] if is_partial and self.step.function == "sum" else self._result(scope)
        if (name := scope.variable(self.step.column)) != result:
            block.line(f"{name} = {result}", self.step.origin)

    def _held_type(self, scope: Scope) -> Type:
        argument = self.step.argument
        is_whole = aggregator_of(self.step).is_total and isinstance(argument, Ref) and argument.column in scope.whole
        return INT if is_whole or argument is None else argument.type

    def _result(self, scope: Scope) -> str:
        step, slot, type = self.step, self.slots[0], self.step.column.type
        match step.function:
            case "sum" if type.kind != "float" and step.column not in scope.whole:
                return f"None if {slot} is None else {_fitted(scope, slot, self._held_type(scope), type)}"
            case "mean":
                return f"None if {slot} is None else float({slot}) / {self.slots[1]}"
            case "count_distinct":
                return f"len({slot})"
            case function if function in _CLASSES:
                return f"{slot}.record()"
            case "collect":
                return f"{scope.use('collected')}({slot})"
            case function if function in _STARTS:
                return slot
        arguments = [slot, constant(scope, type), *map(repr, step.constants)]
        return f"{scope.use(aggregator_of(step).python.__name__)}({', '.join(arguments)})"


def _added(scope: Scope, type: Type, total: str, value: str) -> str:
    if type == INT:
        return f"{total} + {value}"
    add = f"{scope.use('EXACT_DECIMALS')}.add" if type.kind == "decimal" else scope.use("add_floats")
    return f"{add}({total}, {value})"


def _fitted(scope: Scope, total: str, held: Type, result: Type) -> str:
    if result == INT:
        return f"{scope.use('fit_int')}({total if held == INT else f'int({total})'})"
    exact = f"{scope.use('Decimal')}({total})" if held == INT else total
    return f"{scope.use('fit_decimal')}({exact}, {result.precision}, {result.scale})"


def in_variables(scope: Scope, step: Aggregate, setup: Block) -> Accumulator:
    """An accumulator for rows that arrive group by group. `setup` runs before each group."""
    return Accumulator(
        step, [scope.new_variable(f"{step.column.name}_so_far", each, setup) for each in starts_of(step)]
    )
