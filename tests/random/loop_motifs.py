"""Loops, with the steps around and inside them that a pass might move across their ends, and passes that do."""

from dataclasses import replace

from foldc.passes.chains import append_before, leave_steps
from foldc.plan.expressions import Ref, substitute
from foldc.plan.nodes import Map
from foldc.plan.steps import Filter
from tests.random import steps
from tests.random.chains import Chain
from tests.random.expressions import Expressions, quoted
from tests.random.motifs import _body, _inner_phases
from tests.random.script import block


def repeat(chain, depth=0):
    script, shape = chain.script, chain.exact_shape()
    inner = Chain(script, [], shape)
    if script.chance(0.3):
        inner.filter()
    _inner_phases(inner, 1, 2)
    if script.chance(0.15):
        condition, _ = Expressions(script, inner.columns).any(["bool"])
        inner.add(block(script.weighted({"warn": 4, "assert": 1}), [condition]))
    if not depth and script.chance(0.15):
        repeat(inner, 1)
    inner.map(steps.restoring_steps(script, inner.columns, shape))
    rounds = script.weighted({0: 0.7, 1: 1, 2: 4, 3: 1})
    if script.chance(0.4):
        script.statements.append(f"param {(name := script.new_name('p'))}: int = {rounds}")
        rounds = name
    chain.add(block(f"repeat {rounds}", _body(inner)))
    if script.chance(0.4):
        chain.filter()


def repeat_until_stable(chain):
    """A counter that halves, so that some loops end and others have too few rounds."""
    script, shape = chain.script, chain.exact_shape()
    counter = quoted(name := script.new_column(shape))
    chain.columns[name] = "int"
    chain.map([f"set {counter} = {script.random.randint(0, 9)}"])
    inner = Chain(script, [], chain.columns)
    if script.chance(0.6):
        inner.filter([name] if script.chance(0.5) else None)
    inner.map([f"set {counter} = {counter} // 2"])
    chain.add(block(f"repeat {script.weighted({2: 1, 4: 1, 7: 8})} until stable", _body(inner)))
    if script.chance(0.5):
        chain.filter([name])


def failing_filter_after_union(chain):
    """In a loop that may run no round."""
    script, shape = chain.script, {"n": "int"}
    ours, theirs = (script.define(script.read(shape, script.rows(shape)), "t") for _ in range(2))
    script.statements.append(f"param {(rounds := script.new_name('p'))}: int = {script.random.choice([0, 0, 2])}")
    chain.lines, chain.columns = [ours], shape
    chain.add(block(f"repeat {rounds}", [f"union {theirs} -> map {{ filter 6 // (n % 2) > 1 }}"]))


def crossing(boundary):
    """After the pass, a filter just after this kind of loop boundary goes ahead of it."""

    def spoil(rewrite):
        def spoiled(draft, log):
            rewrite(draft, log)
            for phase in draft.each(Map):
                match draft.input_of(phase), phase.steps:
                    case boundary() as node, [Filter() as test, *rest] if draft.is_private(node):
                        condition = substitute(test.condition, {ours: Ref(theirs) for ours, theirs in node.pairs})
                        append_before(draft, node, 0, [replace(test, condition=condition)])
                        leave_steps(draft, phase, rest)
                        return

        return spoiled

    return spoil


LOOP_MOTIFS = {repeat: 1, repeat_until_stable: 0.5, failing_filter_after_union: 0.1}
