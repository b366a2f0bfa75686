"""The passes, and the driver that runs them to a fixed point."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from foldc.passes.aggregate_early import aggregate_early
from foldc.passes.combine import combine
from foldc.passes.defer_calls import defer_calls
from foldc.passes.fold_scan import fold_scan
from foldc.passes.fold_tail import fold_tail
from foldc.passes.hoist_filters import hoist_filters
from foldc.passes.merge_maps import merge_maps
from foldc.passes.merge_reads import merge_reads
from foldc.passes.notes import Log, Note
from foldc.passes.prefilter import prefilter
from foldc.passes.prune_columns import prune_columns
from foldc.passes.push_filters import push_filters
from foldc.passes.push_lookups import push_lookups
from foldc.passes.restrict_keys import restrict_keys
from foldc.passes.reuse_shuffle import reuse_shuffle
from foldc.passes.share_scan import share_scan
from foldc.plan.editing import Draft
from foldc.plan.nodes import Plan
from foldc.plan.validation import problems_in

__all__ = ["PASSES", "Folded", "Note", "Pass", "fold"]


@dataclass(frozen=True)
class Pass:
    name: str
    rewrite: Callable[[Draft, Log], None]
    # What a pipeline must have for the pass to apply at all.
    needs: str


# A pass runs only when none before it has anything left to do.
PASSES = (
    Pass("merge-reads", merge_reads, "two reads of one path"),
    Pass("merge-maps", merge_maps, "two map phases in a row"),
    Pass("fold-tail", fold_tail, "a map phase that ends a chain after a reduce"),
    Pass("prune-columns", prune_columns, "a column or step that no output needs"),
    Pass("hoist-filters", hoist_filters, "a filter between two reduces"),
    Pass("push-filters", push_filters, "a filter after a step or phase that it does not depend on"),
    Pass("push-lookups", push_lookups, "an `exists`, or a lookup whose result is filtered, after a join"),
    Pass("prefilter", prefilter, "a filter on a column from `parse`"),
    Pass("defer-calls", defer_calls, "a call to a Python function"),
    Pass("aggregate-early", aggregate_early, "a lookup just before a reduce"),
    Pass("reuse-shuffle", reuse_shuffle, "a reduce or window after another, or after a join"),
    Pass(
        "share-scan", share_scan, "an input or mapper, not a reducer, that several branches take other than as a table"
    ),
    Pass("combine", combine, "a reduce with a shuffle of its own, and no early aggregate"),
    Pass("restrict-keys", restrict_keys, "a reduce or window whose rows are joined or looked up by its keys"),
    Pass("fold-scan", fold_scan, "a filter or reduce straight after a CSV, JSON or lines input"),
)


@dataclass(frozen=True)
class Folded:
    plan: Plan
    # Every rewrite in order, then those declined on the final plan.
    notes: tuple[Note, ...]
    # Each run of a pass that changed the plan, with the plan after it.
    steps: tuple[tuple[str, Plan], ...]


def fold(
    plan: Plan, disabled: Collection[str] = (), *, passes: Sequence[Pass] = PASSES, validate: bool = False
) -> Folded:
    """With `validate`, as in tests, a pass that breaks the plan or does not settle is an error."""
    enabled = [each for each in passes if each.name not in disabled]
    fired: list[Note] = []
    declined: list[Note] = []
    steps: list[tuple[str, Plan]] = []
    for _ in range(100 + 4 * len(plan.nodes)):
        declined = []
        for each in enabled:
            draft, log = Draft(plan), Log(each.name, plan)
            each.rewrite(draft, log)
            fired += [note for note in log.notes if note.fired]
            declined += [note for note in log.notes if not note.fired]
            if (rewritten := draft.finish()) is not plan:
                plan = rewritten
                steps.append((each.name, plan))
                assert not validate or not problems_in(plan), f"{each.name} broke the plan: {problems_in(plan)}"
                break
        else:
            break
    else:
        assert not validate, f"the passes did not settle: {[name for name, _ in steps[-6:]]}"
    return Folded(plan, tuple(dict.fromkeys(fired + declined)), tuple(steps))
