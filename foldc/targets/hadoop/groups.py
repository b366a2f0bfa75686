"""Reduces: over rows that arrive sorted, and in a dict for rows that do not."""

from dataclasses import replace
from itertools import count

from foldc.model.types import TEXT
from foldc.plan.describe import describe_step
from foldc.plan.expressions import can_fail, python_calls
from foldc.plan.messages import group_ending
from foldc.plan.nodes import Reduce, group_keys
from foldc.plan.partial import aggregator_of
from foldc.plan.steps import Compute
from foldc.runtime.udf.values import is_plain_type
from foldc.targets.hadoop.aggregates import Accumulator, in_variables, starts_of
from foldc.targets.hadoop.channels import Layout
from foldc.targets.hadoop.code import Flow, Scope, targets_code, tuple_code
from foldc.targets.hadoop.steps import write_row_step
from foldc.targets.hadoop.values import value_code


def _update(flow: Flow, accumulators: list[Accumulator]) -> None:
    for accumulator in accumulators:
        flow.block.comment(describe_step(accumulator.step))
        accumulator.update(flow)


def _write_result(flow: Flow, node: Reduce, step: Compute) -> None:
    """A failure names the group, unless it may be a Python function's, which ends with a traceback."""
    if not (can_fail(step.value) and not python_calls(step.value) and (ending := group_ending(node))):
        write_row_step(flow, step)
        return
    write_row_step(tried := replace(flow, block=flow.block.under("try:")), step)
    flow.present = tried.present
    error = flow.scope.names.of("error", "error")
    failed = flow.block.under(f"except {flow.scope.use('JobError')} as {error}:")
    failed.line(f"raise JobError(str({error}) + {value_code(flow, ending)}) from None", step.origin)


def _finish(flow: Flow, node: Reduce, accumulators: list[Accumulator]) -> Flow:
    for accumulator in accumulators:
        accumulator.finish(flow.scope, flow.block, is_partial=node.partial)
        if aggregator_of(accumulator.step).is_never_null:
            flow.present |= {flow.scope.variable(accumulator.step.column)}
    for step in node.results:
        _write_result(flow, node, step)
    flow.count_rows(f"{node.origin.phase}_partial" if node.partial else node.origin.phase)
    return flow


def write_sorted_reduce(flow: Flow, node: Reduce, layout: Layout, group: str) -> Flow:
    """`flow` runs once for each key, whose rows are in `group`. Gives the flow of the result."""
    scope = flow.scope
    accumulators = [in_variables(scope, step, flow.block) for step in node.aggregates]
    each_row = flow.loop(f"for {targets_code(scope.variables(layout.received))} in {group}:")
    if layout.is_row:
        each_row.block.under(f"if not {scope.variable(layout.is_row)}:").line("continue")
    _update(each_row, accumulators)
    return _finish(flow, node, accumulators)


def flush_name(scope: Scope, id: int, phase: str) -> str:
    """The inner function that hands on all that a node has gathered in memory."""
    return scope.names.of((id, "flush"), f"flush_{phase}")


def write_hashed_reduce(flow: Flow, node: Reduce, *, is_joined: bool) -> Flow:
    """Adds the row to its group's state. Gives the flow of the results, inside the node's flush function."""
    for step in node.keys:
        write_row_step(flow, step)
    groups = _HashedGroups(flow.scope, node)
    groups.add_row(flow, is_joined=is_joined)
    return groups.each_result(flow.present)


class _HashedGroups:
    """A dict from each key to its state. Most of its time goes on cache misses, so it holds few objects."""

    def __init__(self, scope: Scope, node: Reduce) -> None:
        self._scope = scope
        self._node = node
        self._keys = group_keys(node)
        self._groups = scope.names.new(f"{node.origin.phase}_groups")
        self._flush = flush_name(scope, node.id, node.origin.phase)
        self._state = scope.names.of("state", "state")
        starts = [start for step in node.aggregates for start in starts_of(step)]
        # A key that Python cannot hash as it is has a surrogate, and its value goes into the state.
        special = [column for column in self._keys if not is_plain_type(column.type)]
        # A state of one value needs no list around it.
        self._is_bare = bool(self._keys) and not special and starts in (["0"], ["None"])
        self._initial = starts[0] if self._is_bare else f"[{', '.join([*starts, *scope.variables(special)])}]"
        slots = (self._state if self._is_bare else f"{self._state}[{slot}]" for slot in count())
        self._accumulators = [Accumulator(step, [next(slots) for _ in starts_of(step)]) for step in node.aggregates]
        self._special = {column: next(slots) for column in special}
        # The texts of a key with several parts repeat from group to group, so one copy of each is kept.
        repeats = node.partial and len(self._keys) > 1 and any(column.type == TEXT for column in self._keys)
        self._texts = scope.names.new(f"{node.origin.phase}_texts") if repeats else None
        # For a mapper's groups: its counters of rows, and the list of those that are not combined.
        self._rows = self._to_pass = self._passed = ""

    def _key(self, texts: str | None = None) -> str:
        parts = self._scope.variables(self._keys)
        for index, (column, name) in enumerate(zip(self._keys, parts, strict=True)):
            if column in self._special:
                parts[index] = f"{self._scope.use('ascending_key')}({name})"
            elif texts and column.type == TEXT:
                parts[index] = f"{texts}.setdefault({name}, {name})"
        return parts[0] if len(parts) == 1 else tuple_code(parts)

    def add_row(self, flow: Flow, *, is_joined: bool) -> None:
        scope, groups, state, key = self._scope, self._groups, self._state, self._scope.names.of("key", "key")
        if not self._keys:
            scope.setup.line(f"{groups} = {{(): {self._initial}}}")
            flow.block.line(f"{state} = {groups}[()]")
            _update(replace(flow), self._accumulators)
            return
        scope.setup.line(f"{groups} = {{}}")
        flow.block.line(f"{key} = {self._key()}")
        if self._node.partial:
            flow = self._unless_passed(flow, key)
        flow.block.line(f"{state} = {groups}.get({key})")
        if self._node.partial or self._initial != "None":
            new_group = flow.block.under(f"if {state} is None:")
            if self._node.partial:
                new_group.under(f"if len({groups}) >= {scope.use('MAPPER_GROUPS')}:").line(f"{self._flush}()")
                trial = new_group.under(f"elif len({groups}) == {scope.use('TRIAL_GROUPS')}:")
                arguments = f"{self._rows}, len({groups})" + ", is_joined=True" * is_joined
                trial.line(f"{self._to_pass} = {scope.use('rows_to_pass')}({arguments})")
            if self._texts:
                scope.setup.line(f"{self._texts} = {{}}")
                new_group.line(f"{key} = {self._key(self._texts)}")
            if self._initial != "None":
                new_group.line(f"{state} = {f'{groups}[{key}] = ' * (not self._is_bare)}{self._initial}")
        _update(replace(flow), self._accumulators)
        if self._is_bare:
            flow.block.line(f"{groups}[{key}] = {state}")

    def _unless_passed(self, flow: Flow, key: str) -> Flow:
        """While keys hardly repeat, each row is a group of its own. Gives the flow of the rows that are combined."""
        self._rows, self._to_pass = flow.new_counter("rows_combined"), flow.new_counter("left_to_pass")
        self._passed = self._scope.new_variable("passed", "[]")
        passing = replace(flow, block=flow.block.under(f"if {self._to_pass}:"))
        passing.block.line(f"{self._to_pass} -= 1")
        passing.block.line(f"{self._state} = {self._initial if self._accumulators or self._special else None}")
        _update(replace(passing), self._accumulators)
        passing.block.line(f"{self._passed}.append(({key}, {self._state}))")
        passing.block.under(f"if not {self._to_pass} % 512:").line(f"{self._flush}()")
        combining = replace(flow, block=flow.block.under("else:"))
        combining.block.line(f"{self._rows} += 1")
        return combining

    def each_result(self, present: frozenset[str]) -> Flow:
        scope, flushing = self._scope, self._scope.inner_function(self._flush)
        names = scope.variables(None if column in self._special else column for column in self._keys)
        key = names[0] if len(names) == 1 else tuple_code(names)
        groups = f"{self._groups}.items()"
        groups = f"{scope.use('chain')}({groups}, {self._passed})" if self._passed else groups
        result = flushing.loop(f"for {key}, {self._state} in {groups}:")
        for held in filter(None, (self._groups, self._texts, self._passed)):
            flushing.block.line(f"{held}.clear()")
        if self._rows and flushing.declarations:
            flushing.declarations.line(f"nonlocal {self._rows}")
            flushing.block.line(f"{self._rows} = 0")
        for column, slot in self._special.items():
            result.block.line(f"{scope.variable(column)} = {slot}")
        result.present = present & set(scope.variables(self._keys))
        return _finish(result, self._node, self._accumulators)
