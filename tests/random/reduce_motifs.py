"""Rollups, cubes and set operations, and the steps after them that must not move ahead."""

from dataclasses import replace

from foldc.passes.chains import append_before
from foldc.passes.legality import SHARED
from foldc.plan.expressions import If, Ref
from foldc.plan.nodes import Reduce
from foldc.plan.operations import only_if
from foldc.plan.steps import Compute
from tests.random.aggregates import aggregate_lines
from tests.random.chains import Chain
from tests.random.expressions import Expressions, listing, quoted
from tests.random.script import block
from tests.random.sorts import UNGUARDED


def subtotals(chain):
    script = chain.script
    results = {name: UNGUARDED.get(chain.columns[name], chain.columns[name]) for name in chain.some_keys(1, 3)}
    by = list(map(quoted, results))
    if not by or script.chance(0.3):
        name = script.new_column(chain.columns)
        value, results[name] = Expressions(script, chain.columns).any(["int", "text", "bool", "date"], 1)
        by.append(f"{quoted(name)} = {value}")
    keys, plain = list(results), script.random.randrange(len(by)) * script.chance(0.5)
    rolled_up = f"{script.weighted({'rollup': 3, 'cube': 1})}({', '.join(by[plain:])})"
    lines = aggregate_lines(script, chain.columns, results, splittable=script.chance(0.7))
    if script.chance(0.5):
        results[name := script.new_column(results)] = "bool"
        lines.append(f"{quoted(name)} = grouping({quoted(script.random.choice(keys))})")
    chain.add(block(f"reduce by {', '.join([*by[:plain], rolled_up])}", lines))
    chain.columns = results
    if script.chance(0.5):
        chain.filter(keys)
    if script.chance(0.3):
        chain.window(script.some(keys, 0, 1), takes=True)


def set_operation(chain):
    script = chain.script
    if kept := chain.some_keys(1, 3):
        chain.map([f"select {listing(kept)}"])
        chain.columns = {name: chain.columns[name] for name in kept}
    shape = chain.exact_shape()
    other = chain.branch() if script.chance(0.6) else Chain(script, script.read(shape, script.rows(shape)), shape)
    if script.chance(0.7):
        other.filter()
    chain.add([f"{script.random.choice(['intersect', 'except'])} {script.define(other.lines, 't')}"])
    if script.chance(0.4):
        chain.filter()


def guarded_aggregate(chain):
    """The argument fails in the rows that its condition leaves out."""
    value = Expressions(chain.script, chain.columns).of("int")
    chain.add([f"reduce {{ total = sum(6 // ({value} % 2)) where {value} % 2 != 0, unused = count() }}"])
    chain.map(["drop unused"])
    chain.columns = {"total": "int"}


def compute_argument_first(draft, node):
    if isinstance(node, Reduce) and node.aggregates and isinstance((first := node.aggregates[0]).argument, If):
        condition, value, _ = first.argument.arguments
        early = Compute(first.origin, draft.new_column("argument", value.type), value)
        guarded = replace(first, argument=only_if(condition, Ref(early.column)))
        append_before(draft, draft.put(replace(node, aggregates=(guarded, *node.aggregates[1:]))), 0, [early])


def with_plain_keys(null_safe_keys, values):
    return tuple(values)


def into_finest_level(why_not_leave, draft, test, node):
    obstacle = why_not_leave(draft, test, node)
    return None if obstacle is SHARED and ": level" in node.origin.phase else obstacle


REDUCE_MOTIFS = {subtotals: 3, set_operation: 2, guarded_aggregate: 0.3}
