"""Gives an input's scan its pushdown, and rewrites the nodes after it to take what the scan then gives."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from foldc.model.pushdown import Pushdown, ScanAggregate, ScanColumn
from foldc.model.types import INT
from foldc.plan.dataflow import expressions_in, needed_from_inputs
from foldc.plan.editing import Draft
from foldc.plan.expressions import Column, Expression, Literal, Ref
from foldc.plan.nodes import Barrier, Join, Map, Node, Reduce, Source
from foldc.plan.operations import apply
from foldc.plan.partial import merged_from_one
from foldc.plan.steps import Compute, Filter, is_plain_key, with_expressions
from foldc.planner.names import Names
from foldc.planner.physical import GROUPING_COLUMN, PushdownSource
from foldc.planner.pushdown.aggregates import Groups
from foldc.planner.pushdown.values import Value, Values


def scan_groups(draft: Draft, source: Source, groups: Groups) -> PushdownSource:
    """Each branch becomes one map over the groups, and a reduce that merges them."""
    marker = [draft.new_column(GROUPING_COLUMN, INT)] if len(groups.groupings) > 1 else []
    is_joined = all(_join_after(draft, grouped.merging) for grouped in groups.branches)
    for grouped in groups.branches:
        maps, origin = grouped.branch.maps, grouped.merging.origin
        index = Literal(groups.grouping_for(grouped), INT)
        steps = (*(Filter(origin, apply("==", [Ref(each), index])) for each in marker), *grouped.steps)
        phases = tuple(dict.fromkeys(name for phase in maps for name in phase.phases))
        origin = maps[0].origin if maps else origin
        mapper = Map(id=draft.new_id(), origin=origin, inputs=(source.id,), columns=(), steps=steps, phases=phases)
        if join := _join_after(draft, grouped.merging):
            mapper = replace(mapper, steps=(*steps, *_as_steps(grouped.merging)))
            draft.feed(join, join.inputs.index(grouped.merging.id), draft.put(mapper))
            draft.remove(grouped.merging)
        else:
            draft.feed(grouped.merging, 0, draft.put(mapper) if maps or steps else source)
    for phase in {phase.id: phase for grouped in groups.branches for phase in grouped.branch.maps}.values():
        draft.remove(phase)
    names = Names([GROUPING_COLUMN])
    columns = _named(groups.values, (key for keys in groups.groupings for key in keys), names)
    aggregates = tuple(
        ScanAggregate(names.new(column.name), function, value.path if value else (), share)
        for (function, value, share), column in groups.partials.items()
    )
    groupings = tuple(tuple(columns[key].name for key in keys) for keys in groups.groupings)
    fields = (*map(groups.values.column, columns), *groups.partials.values(), *marker)
    pushdown = Pushdown(tuple(columns.values()), groupings=groupings, aggregates=aggregates, is_joined=is_joined)
    return _giving(source, fields, pushdown)


def _join_after(draft: Draft, merging: Reduce) -> Join | None:
    """The join that can take the scan's groups unmerged, in place of those of an early reduce."""
    if not merging.partial or any(each.function not in ("sum", "min", "max") for each in merging.aggregates):
        return None
    return next((node for node in draft.consumers(merging) if isinstance(node, Join)), None)


def _as_steps(merging: Reduce) -> list[Compute]:
    return [*(key for key in merging.keys if not is_plain_key(key)), *map(merged_from_one, merging.aggregates)]


def scan_rows(draft: Draft, values: Values, pieces: Sequence[Value] = ()) -> PushdownSource:
    """Maps and reduces take just the fields and tests of a column that they use, unless something needs all of it."""
    source = values.source
    after = draft.plan.downstream(source.id)
    nodes = [draft.nodes[node.id] for node in draft.plan.nodes if node.id in after]
    used: list[Expression] = []
    for node in nodes:
        if isinstance(node, Map | Reduce):
            used += expressions_in(node)
        else:
            kept = node.columns if isinstance(node, Barrier) else ()
            used += [Ref(column) for needed in needed_from_inputs(node, kept) for column in needed]
    taken = values.enough_for(used, cuts_times=False)
    if any(len(value.path) > 1 or value.function for value in taken.values()):
        _rewrite_all(draft, nodes, values, taken)
    # A view has at least one column.
    given = [*taken.values(), *pieces] or [*values.enough_for([Ref(source.fields[0])], cuts_times=False)]
    columns = _named(values, given, Names())
    return _giving(source, tuple(map(values.column, columns)), Pushdown(tuple(columns.values())))


def _giving(source: Source, fields: tuple[Column, ...], pushdown: Pushdown) -> PushdownSource:
    return PushdownSource(
        id=source.id,
        origin=source.origin,
        inputs=(),
        columns=fields,
        spec=source.spec,
        fields=fields,
        pushdown=pushdown,
    )


def _rewrite_all(draft: Draft, nodes: Sequence[Node], values: Values, taken: dict[Value, Value]) -> None:
    def rewritten(expression: Expression) -> Expression:
        return values.rewritten(expression, taken)

    for node in nodes:
        if isinstance(node, Map):
            draft.put(replace(node, steps=tuple(with_expressions(step, rewritten) for step in node.steps)))
        elif isinstance(node, Reduce):
            keys = tuple(with_expressions(key, rewritten) for key in node.keys)
            aggregates = tuple(with_expressions(each, rewritten) for each in node.aggregates)
            draft.put(replace(node, keys=keys, aggregates=aggregates))


def _named(values: Values, wanted: Iterable[Value], names: Names) -> dict[Value, ScanColumn]:
    return {
        value: ScanColumn(names.new(values.column(value).name), value.path, value.function, value.argument, value.regex)
        for value in dict.fromkeys(wanted)
    }
