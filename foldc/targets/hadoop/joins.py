"""Joins, in the reducer."""

from foldc.model.types import BOOL
from foldc.plan.expressions import Ref, impure_call
from foldc.plan.nodes import ConditionalJoin, Join
from foldc.plan.ranges import Interval, ranges_of
from foldc.targets.hadoop.channels import Channels, Layout, held_values
from foldc.targets.hadoop.code import Flow, Scope, targets_code, tuple_code
from foldc.targets.hadoop.groups import flush_name
from foldc.targets.hadoop.steps import row_code
from foldc.targets.hadoop.values import comparable, in_variable, truth_code


def null_key_name(scope: Scope) -> str:
    """The variable that says whether the reducer's current key holds a null, and so matches nothing."""
    return scope.names.of("is_null_key", "is_null_key")


def _held_name(scope: Scope, node: Join) -> str:
    return scope.names.of((node.id, "held"), f"{node.origin.phase}_held")


def write_right_row(flow: Flow, node: Join) -> None:
    """Holds a right row until the left rows of its key have passed."""
    scope = flow.scope
    hold = f"{_held_name(scope, node)}.append({row_code(flow, held_values(node))})"
    if node.miss == "both":
        flow.block.line(hold, node.origin)
        flow.block.under(f"if {null_key_name(scope)}:").line(f"{flush_name(scope, node.id, node.origin.phase)}()")
    else:
        flow.block.under(f"if not {null_key_name(scope)}:").line(hold, node.origin)


def write_left_row(flow: Flow, node: Join) -> Flow:
    """Pairs a left row with the held ones. Gives the flow of the joined rows."""
    scope, held, flush = flow.scope, _held_name(flow.scope, node), flush_name(flow.scope, node.id, node.origin.phase)
    added, width = [ours for ours, _ in node.added], len(held_values(node))
    targets = targets_code([*scope.variables(added), *"_" * (width - len(added))])
    padding = "" if node.miss == "drop" else f" or ({tuple_code(['None'] * width)},)"
    scope.setup.line(f"{held} = []")
    joined = flow.loop(f"for {targets} in {held}{padding}:")
    if node.miss == "both":
        joined = _with_unmatched(joined, node, scope.inner_function(flush))
    else:
        scope.setup.line(f"{flush} = {held}.clear")
    joined.count_rows(node.origin.phase)
    return joined


def _with_unmatched(joined: Flow, node: Join, flushing: Flow) -> Flow:
    """Gives a flow that also gets the right rows of a key that had no left row."""
    scope, held = joined.scope, _held_name(joined.scope, node)
    name, matched = scope.names.new(node.origin.phase), scope.new_variable(f"{node.origin.phase}_matched", "set()")
    joined.block.line(f"{matched}.add(True)")
    joined.block.line(f"{name}({', '.join(scope.variables(node.columns))})")
    row = scope.names.new("row")
    filled = [*(Ref(ours) for ours, _ in node.added), *node.left_keys]
    values = {value: f"{row}[{position}]" for position, value in enumerate(filled)}
    unmatched = flushing.loop(f"for {row} in () if {matched} else {held}:")
    unmatched.block.line(f"{name}({', '.join(values.get(Ref(column), 'None') for column in node.columns)})")
    flushing.block.line(f"{held}.clear()")
    flushing.block.line(f"{matched}.clear()")
    return scope.inner_function(name, node.columns)


def write_conditional_join(flow: Flow, node: ConditionalJoin, layout: Layout, rows: str, channels: Channels) -> Flow:
    """Gives the flow of the joined rows."""
    scope, targets = flow.scope, targets_code(flow.scope.variables(layout.received))
    arguments = f"{rows}, keys={len(node.left_keys)}, added={len(dict(node.added))}, miss={node.miss!r}"
    row = channels.new_column("row", BOOL)

    def of_a_row(wish: str) -> tuple[str, Flow]:
        inside = scope.inner_function(name := scope.names.new(wish), [row])
        inside.block.line(f"{targets} = {scope.variable(row)}")
        return name, inside

    name, inside = of_a_row("is_match")
    inside.block.line(f"return {truth_code(inside, node.condition)}", node.origin)
    arguments += f", holds={name}" + ", tries_all=True" * bool(impure_call(node.condition))
    for ranged in ranges_of(node)[:1]:
        names = [_write_span(scope, *of_a_row("span"), span, node) for span in ranged]
        arguments += f", spans={tuple_code(names)}"
    flow = flow.loop(f"for {targets} in {scope.use('matched_rows')}({arguments}):")
    flow.count_rows(node.origin.phase)
    return flow


def _write_span(scope: Scope, name: str, inside: Flow, span: Interval, node: ConditionalJoin) -> str:
    ends = {end: in_variable(inside, end, "end", node.origin) for end in dict.fromkeys(span)}
    compared = (comparable(scope, end.type, ends[end]) for end in span)
    inside.block.line(
        f"return None if {' or '.join(f'{end} is None' for end in ends.values())} else {tuple_code(compared)}"
    )
    return name
