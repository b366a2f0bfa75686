"""The passes, which rewrite the logical plan and know no engine, and the loop that runs them to a fixed point."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from foldc.passes.aggregate_early import aggregate_early
from foldc.passes.collapse_reduces import collapse_reduces
from foldc.passes.defer_calls import defer_calls
from foldc.passes.enrich_late import enrich_late
from foldc.passes.explode_early import explode_early
from foldc.passes.merge_branches import merge_branches
from foldc.passes.merge_maps import merge_maps
from foldc.passes.merge_reads import merge_reads
from foldc.passes.notes import Log, Note
from foldc.passes.prefilter import prefilter
from foldc.passes.prune_columns import prune_columns
from foldc.passes.prune_phases import prune_phases
from foldc.passes.push_filters import push_filters
from foldc.passes.push_lookups import push_lookups
from foldc.passes.share_values import share_values
from foldc.plan.editing import Draft
from foldc.plan.nodes import Plan

__all__ = ["PASSES", "Folded", "Note", "Pass", "fold"]


@dataclass(frozen=True)
class Pass:
    name: str
    rewrite: Callable[[Draft, Log], None]
    # What a pipeline must have for the pass to apply at all.
    needs: str


def _inline_calls(draft: Draft, log: Log) -> None:
    """The inliner is large, and a pipeline without Python need not load it."""
    if draft.plan.functions:
        from foldc.passes.inline_calls import inline_calls

        inline_calls(draft, log)


# A pass runs only when none before it has anything left to do.
PASSES = (
    Pass("merge-reads", merge_reads, "two reads of one path"),
    Pass("merge-maps", merge_maps, "two map phases in a row"),
    Pass("prune-columns", prune_columns, "a column or step that no output needs"),
    Pass("prune-phases", prune_phases, "a window or outer join whose results no output needs"),
    Pass("explode-early", explode_early, "an `explode` of a comprehension"),
    Pass("share-values", share_values, "a costly call or an aggregate that a phase has twice"),
    Pass("inline-calls", _inline_calls, "a call to a Python function"),
    Pass("push-filters", push_filters, "a filter after a step or phase that it does not depend on"),
    Pass("push-lookups", push_lookups, "an `exists`, or a lookup whose result is filtered, after a join"),
    Pass("prefilter", prefilter, "a filter on a column from `parse`"),
    Pass("collapse-reduces", collapse_reduces, "a reduce that only merges the groups of another"),
    Pass("enrich-late", enrich_late, "a lookup or costly call before a `take`, a rank filter or a `limit`"),
    Pass("defer-calls", defer_calls, "a call to a Python function"),
    Pass("aggregate-early", aggregate_early, "a lookup or join just before a reduce"),
    Pass("merge-branches", merge_branches, "two branches that do the same with the same rows"),
)


@dataclass(frozen=True)
class Folded:
    plan: Plan
    # Every rewrite in order, then those declined on the final plan.
    notes: tuple[Note, ...]
    # Each run of a pass that changed the plan, with the plan after it.
    steps: tuple[tuple[str, Plan], ...]


def fold(plan: Plan, disabled: Collection[str] = ()) -> Folded:
    enabled = [each for each in PASSES if each.name not in disabled]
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
                break
        else:
            break
    return Folded(plan, tuple(dict.fromkeys(fired + declined)), tuple(steps))
