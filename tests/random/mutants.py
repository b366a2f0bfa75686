"""Unsound versions of the passes and rules, each with a mistake that optimizers are known to make."""

from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from unittest.mock import patch

from foldc.passes import PASSES
from foldc.plan.expressions import Call, Or, columns_in, python_calls
from foldc.plan.nodes import ConditionalJoin, LoopEnd, LoopStart, Map, Window
from foldc.plan.steps import Filter, Lookup, expressions_of
from foldc.planner.rules import AGGREGATE_IN_SCANS, RULES
from foldc.planner.rules.nest_reduces import broadcast_joins
from tests.random.analytics import join_as_of
from tests.random.derived_motifs import derived_reports, ignoring_guards
from tests.random.early_motifs import ignoring_padding, totals_after_join
from tests.random.join_motifs import filter_after_outer_join, lookup_after_join, selective_side
from tests.random.list_motifs import exploded_items, filtering_last, guarded_items, ignoring_conditions
from tests.random.loop_motifs import crossing, failing_filter_after_union, repeat_until_stable
from tests.random.motifs import calls_in_a_row, several_reports
from tests.random.reduce_motifs import (
    compute_argument_first,
    guarded_aggregate,
    into_finest_level,
    set_operation,
    subtotals,
    with_plain_keys,
)
from tests.random.rewrite_motifs import (
    enrich_then_choose,
    equal_branches,
    filters_after_shared_map,
    nearest_of_a_few,
    reduce_of_reduce,
    unused_phase,
    value_twice,
    values_after_shared_phase,
)
from tests.random.scan_motifs import read_twice, scanned_reports
from tests.random.shuffle_motifs import shared_shuffle
from tests.random.shuffle_mutants import aligning_by_position, equating_padded_keys, fitting_any_keys
from tests.random.top_n_motifs import first_rows_of_keys


@dataclass(frozen=True)
class Mutant:
    name: str
    mistake: str
    # From the sound `rewrite` to the unsound one.
    spoil: object
    # If the mistake shows in few pipelines, the motif that makes those. It only shortens the search.
    motif: object = None
    # If a pass or another rule has the same name.
    rule: object = None

    def in_effect(self):
        """For the length of a `with` block."""
        sound = self.rule or next(each for each in (*PASSES, *RULES) if each.name == self.name)
        field = "rewrite" if sound in PASSES else "apply"
        return patch.dict(vars(sound), {field: self.spoil(getattr(sound, field))})


def _patched(name, change):
    """While the pass or rule runs, `name` is `change` with the original as its first argument."""
    module, attribute = name.rsplit(".", 1)

    def spoil(rewrite):
        owner = import_module(f"foldc.{'passes' if find_spec(f'foldc.passes.{module}') else 'planner.rules'}.{module}")
        original = getattr(owner, attribute)

        def spoiled(draft, log):
            with patch.object(owner, attribute, lambda *arguments, **more: change(original, *arguments, **more)):
                rewrite(draft, log)

        return spoiled

    return spoil


def _with_join_sides(change):
    return lambda rewrite: _patched("legality.join_sides", change)(_patched("push_filters.join_sides", change)(rewrite))


def _as_if_not_as_of(sides, test, join):
    return sides(test, replace(join, as_of=False) if isinstance(join, ConditionalJoin) else join)


def _without_ties(top_n_of, plan, node):
    top = top_n_of(plan, node)
    return top and replace(top, with_ties=False)


def _ignoring_frames(top_n_of, plan, node):
    if isinstance(node, Window):
        node = replace(node, steps=tuple(step for step in node.steps if not getattr(step, "frame", None)))
    return top_n_of(plan, node)


def _then(corrupt):
    """After the pass, `corrupt(draft, node)` is called for each node that it changed."""

    def spoil(rewrite):
        def spoiled(draft, log):
            rewrite(draft, log)
            for node in list(draft.nodes.values()):
                if node != draft.plan.by_id.get(node.id):
                    corrupt(draft, node)

        return spoiled

    return spoil


def _then_on(decision, corrupt):
    """After the rule, `corrupt(draft, node)` is called for each node that it has decided on."""

    def spoil(apply):
        def spoiled(planning, log):
            apply(planning, log)
            with planning.editing() as draft:
                for id in sorted(getattr(planning, decision)):
                    corrupt(draft, draft.nodes[id])

        return spoiled

    return spoil


def _lose_last_filter(draft, node):
    if isinstance(node, Map) and node.steps and isinstance(node.steps[-1], Filter):
        draft.put(replace(node, steps=node.steps[:-1]))


def _put_filters_first(draft, node):
    if isinstance(node, Map):
        arriving = set(draft.input_of(node).columns)
        free = [s for s in node.steps if isinstance(s, Filter) and arriving >= columns_in(s.condition).keys()]
        draft.put(replace(node, steps=(*reversed(free), *(step for step in node.steps if step not in free))))


def _give_scan_one_filter(draft, scan):
    branches = [branch for branch in draft.consumers(scan) if isinstance(branch, Map)]
    first = next((step for branch in branches for step in branch.steps[:1] if isinstance(step, Filter)), None)
    for branch in branches if first else ():
        draft.put(replace(branch, steps=(first, *branch.steps)))


def _drop_null_misses(draft, node):
    if isinstance(node, Map):
        steps = (replace(s, miss="drop") if isinstance(s, Lookup) and s.miss == "null" else s for s in node.steps)
        draft.put(replace(node, steps=tuple(steps)))


def _merge_by_counting(split, *arguments, **more):
    partial, merging = split(*arguments, **more)
    counted = {step.column for step in partial.aggregates if step.function == "count"}
    steps = (replace(s, function="count") if s.argument.column in counted else s for s in merging.aggregates)
    return partial, replace(merging, aggregates=tuple(steps))


def _defer_any_call(defer, draft, log, _, why_not_cheaper):
    def nothing(*_):
        return None

    with patch("foldc.passes.legality.impure_call", nothing), patch("foldc.passes.deferral.impure_call", nothing):
        defer(draft, log, lambda step: bool(python_calls(*expressions_of(step))), why_not_cheaper)


def _through_any_window(why_not, test, node):
    is_available = isinstance(node, Window) and not test.reads & {getattr(step, "column", None) for step in node.steps}
    return None if is_available and not test.can_fail else why_not(test, node)


def _substring_of_any_test(one_must_occur, condition, captured):
    if isinstance(condition, Or):
        return one_must_occur(condition.arguments[0], captured)
    if isinstance(condition, Call) and condition.function.name == "not":
        return one_must_occur(condition.arguments[0], captured)
    return one_must_occur(condition, captured)


def _alike_but_for_nulls(why_not_alike, first, second):
    return why_not_alike(first, second._replace(format=first.format))


def _as_inner_join(push, draft, log, phase, join):
    push(draft, log, phase, replace(join, miss="drop"))
    draft.nodes[join.id] = replace(draft.nodes[join.id], miss=join.miss)


def _implied_by_first_case(implied_by, condition):
    return implied_by(Or(condition.arguments[:1] * 2) if isinstance(condition, Or) else condition)


def _never_merging(_):
    def spoiled(planning, log):
        with patch("foldc.plan.nested.is_unique_on", return_value=True):
            broadcast_joins(planning, log)

    return spoiled


MUTANTS = [
    Mutant(
        "merge-reads", "ignores the options", _patched("merge_reads._why_not_alike", _alike_but_for_nulls), read_twice
    ),
    Mutant(
        "inline-calls",
        "forgets that a function may take None",
        _patched("inlining.translation._argument", lambda argument, build, given, _: argument(build, given, False)),
    ),
    Mutant("merge-maps", "runs the later map's filters before their guards", _then(_put_filters_first)),
    Mutant("fold-tail", "loses a filter on the way", _then_on("tails", _lose_last_filter)),
    Mutant(
        "prune-columns",
        "drops a `lookup ... else drop` whose columns are unused",
        _patched(
            "prune_columns.is_needed",
            lambda is_needed, step, wanted: is_needed(
                replace(step, miss="null") if isinstance(step, Lookup) else step, wanted
            ),
        ),
    ),
    Mutant(
        "hoist-filters", "moves a filter past any step", _patched("filter_slices.why_not_cross_all", lambda *_: None)
    ),
    Mutant(
        "push-filters",
        "moves a filter past a window or `take`",
        _patched("push_filters.why_not_cross_phase", _through_any_window),
    ),
    Mutant(
        "push-filters",
        "takes an outer join for an inner one",
        _with_join_sides(lambda sides, test, join: sides(test, replace(join, miss="drop"))),
        filter_after_outer_join,
    ),
    Mutant("push-filters", "filters the table of an as-of join", _with_join_sides(_as_if_not_as_of), join_as_of),
    Mutant(
        "push-filters",
        "moves a division ahead of its guard",
        _patched("push_filters.effects_of", lambda effects_of, step: replace(effects_of(step), can_fail=False)),
    ),
    Mutant(
        "push-filters",
        "moves a filter past an impure call",
        _patched("push_filters.effects_of", lambda effects_of, step: replace(effects_of(step), impure=None)),
    ),
    Mutant(
        "push-lookups",
        "takes an outer join for an inner one",
        _patched("push_lookups._push_one", _as_inner_join),
        lookup_after_join,
    ),
    Mutant(
        "push-lookups",
        "takes a test in one case of an `or` to hold in all",
        _patched("push_lookups._implied_by", _implied_by_first_case),
        lookup_after_join,
    ),
    Mutant(
        "collapse-reduces",
        "takes any aggregate to merge the finer groups",
        _patched("collapse_reduces._is_merged_by", lambda *_: True),
        reduce_of_reduce,
    ),
    Mutant("nest-reduces", "takes each outer row for a group of its own", _never_merging, nearest_of_a_few),
    Mutant(
        "enrich-late",
        "puts off a lookup that drops rows",
        _patched("enrich_late.only_adds_columns", lambda sound, step: sound(step) or isinstance(step, Lookup)),
        enrich_then_choose,
    ),
    Mutant(
        "push-filters",
        "gives a shared map one branch's filter",
        _patched("push_filters._any_of", lambda _, cases: cases[0]),
        filters_after_shared_map,
    ),
    Mutant(
        "push-filters",
        "takes any column of a shared window for a key",
        _patched("push_filters._can_pass_a_phase", lambda _, draft, test, node: isinstance(node, Window)),
        values_after_shared_phase,
    ),
    Mutant(
        "push-filters",
        "takes every filter to drop padded rows",
        _patched("push_filters.rejects_nulls", lambda *_: True),
        filter_after_outer_join,
    ),
    Mutant(
        "push-filters",
        "moves a filter below a rollup",
        _patched("push_filters._why_not_leave", into_finest_level),
        subtotals,
    ),
    Mutant(
        "semi-join-sets", "matches no nulls", _patched("semi_join_sets._null_safe_keys", with_plain_keys), set_operation
    ),
    Mutant(
        "prune-columns",
        "computes an argument in spite of its `where`",
        _then(compute_argument_first),
        guarded_aggregate,
    ),
    Mutant(
        "prune-phases",
        "takes any table's keys to be unique",
        _patched("prune_phases.matches_at_most_once", lambda *_: True),
        unused_phase,
    ),
    Mutant(
        "share-values", "shares impure calls too", _patched("share_values.impure_call", lambda *_: None), value_twice
    ),
    Mutant(
        "merge-branches",
        "takes all filters to be the same",
        _patched("merge_branches.meaning_of", lambda sound, step: isinstance(step, Filter) or sound(step)),
        equal_branches,
    ),
    Mutant(
        "restrict-keys",
        "restricts rows that are kept without a match, or go elsewhere too",
        _patched("restrict_keys.why_not_restricted", lambda *_: None),
        selective_side,
    ),
    Mutant(
        "fold-scan",
        "gives the scan one branch's filter",
        _patched("fold_scan._why_not_for_all", lambda *_: None),
        scanned_reports,
    ),
    Mutant(
        "fold-scan",
        "groups ahead of an impure call",
        _patched("fold_scan.impure_call", lambda *_: None),
        scanned_reports,
    ),
    Mutant("fold-scan", "converts a text ahead of the filter that guards it", ignoring_guards, derived_reports),
    Mutant(
        "prefilter", "ignores `not` and half of an `or`", _patched("prefilter._one_must_occur", _substring_of_any_test)
    ),
    Mutant("push-filters", "moves a filter out of a loop", crossing(LoopStart), repeat_until_stable),
    Mutant("push-filters", "moves a filter into a loop", crossing(LoopEnd), repeat_until_stable),
    Mutant(
        "push-filters",
        "runs a filter that can fail ahead of a loop",
        _patched("push_filters.why_not_leave_loop", lambda *_: None),
        failing_filter_after_union,
    ),
    Mutant(
        "share-values",
        "computes an item in spite of its condition",
        _patched("share_values._sure_calls", ignoring_conditions),
        guarded_items,
    ),
    Mutant(
        "explode-early",
        "computes an item before its condition",
        _patched("explode_early._on_rows", filtering_last),
        exploded_items,
    ),
    Mutant("defer-calls", "defers impure calls too", _patched("defer_calls.defer_past_reduces", _defer_any_call)),
    Mutant(
        "fuse-calls", "puts off impure calls too", _patched("fuse_calls.impure_call", lambda *_: None), calls_in_a_row
    ),
    Mutant("aggregate-early", "loses the rows that `else null` keeps", _then(_drop_null_misses)),
    Mutant("aggregate-early", "counts the partial counts", _patched("deferral.split_reduce", _merge_by_counting)),
    Mutant(
        "aggregate-early",
        "does not count the rows that a join pads",
        _patched("aggregate_joins._aggregate_side", ignoring_padding),
        totals_after_join,
        AGGREGATE_IN_SCANS,
    ),
    Mutant("reuse-shuffle", "reuses a shuffle for keys that it does not partition", fitting_any_keys),
    Mutant("reuse-shuffle", "pairs the keys of two shuffles by position", aligning_by_position, shared_shuffle),
    Mutant("reuse-shuffle", "takes an outer join for an inner one", equating_padded_keys, shared_shuffle),
    Mutant("share-scan", "gives a shared scan one branch's filter", _then_on("shared", _give_scan_one_filter)),
    Mutant(
        "top-n", "drops the rows that a frame covers", _patched("top_n.top_n_of", _ignoring_frames), first_rows_of_keys
    ),
    Mutant("top-n", "drops the rows that tie on a rank", _patched("top_n.top_n_of", _without_ties), first_rows_of_keys),
    Mutant(
        "combine",
        "combines a `collect` by its different values",
        _patched("combine.why_not_decomposable", lambda *_, **__: None),
        several_reports,
    ),
]
