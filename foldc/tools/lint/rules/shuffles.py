"""Windows, joins and reduces that may not do what was meant, or that cost more than they need to."""

from collections.abc import Iterator

from foldc.plan.dataflow import needed_from_inputs
from foldc.plan.expressions import Ref
from foldc.plan.nodes import ConditionalJoin, Join, Reduce, Source, Window
from foldc.plan.ranges import ranges_of
from foldc.plan.steps import Aggregate, Take
from foldc.plan.uniqueness import is_unique_on, matches_at_most_once
from foldc.source import Diagnostic
from foldc.syntax.suggestions import quoted
from foldc.tools.lint.rule import Subject, rule


@rule("W004")
def take_may_tie(subject: Subject) -> Iterator[Diagnostic]:
    """`take` may cut between rows that tie.

    Ties are broken by the columns that were read, so the result repeats from run to run, but it may not be the row
    that you mean. A second sort key counts as a tie-break, and so does an order that includes the keys of an earlier
    `reduce`.

    ```fold
    read csv("scores.csv") { team: text, player: text, score: int }
      -> window by team order by score desc { take 1 }
      -> print
    ```
    """
    plan = subject.plan
    for window in plan.nodes:
        if not isinstance(window, Window) or not window.ties or len(window.order) > 1:
            continue
        sorted_by = (*map(Ref, window.keys), *(key.value for key in window.order))
        if is_unique_on(plan.by_id, plan.by_id[window.inputs[0]], sorted_by):
            continue
        ties = quoted(column.name for column in window.ties)
        for take in [step for step in window.steps if isinstance(step, Take)][:1]:
            message = f"rows may tie in this order, and then `take` chooses by {ties}"
            yield Diagnostic(take.origin.span, message, "add a column that breaks ties to `order by`")


@rule("W007")
def missing_by(subject: Subject) -> Iterator[Diagnostic]:
    """A `reduce` or a window with no keys is named after a column that it does not use.

    The word after `reduce` is the phase's name, so without `by` all the rows form one group.

    ```fold
    read csv("orders.csv") { customer: text } -> reduce customer { orders = count() } -> print
    ```
    """
    plan = subject.plan
    for node in plan.nodes:
        if isinstance(node, Reduce | Window) and not node.keys:
            (used,) = needed_from_inputs(node, ())
            name = node.origin.phase
            if any(column.name == name and column not in used for column in plan.by_id[node.inputs[0]].columns):
                hint = f"to group, write `by {name}`; otherwise give the phase another name"
                yield Diagnostic(node.origin.span, f"`{name}` names this phase, and is not its key", hint)


@rule("P003")
def join_could_be_lookup(subject: Subject) -> Iterator[Diagnostic]:
    """A join's other side has one row for each key.

    `lookup` then gives the same rows, and needs no shuffle. It holds that side in memory, so keep the join, with
    `# noqa: P003`, if the side is too large for that.

    ```fold
    orders = read csv("orders.csv") { customer: text, amount: int }
    totals = orders -> reduce by customer { total = sum(amount) }
    orders -> join totals on customer else drop -> print
    ```
    """
    plan = subject.plan
    for join in plan.nodes:
        if not isinstance(join, Join) or join.miss == "both" or subject.in_stage(join.origin.span):
            continue
        if matches_at_most_once(plan.by_id, join):
            hint = f"if it fits in memory, write `map {{ lookup ... else {join.miss} }}`, which needs no shuffle"
            yield Diagnostic(join.origin.span, "the other side of this join has one row for each key", hint)


def _takes_first(window: Window) -> bool:
    """Whether the window keeps its first rows before any step needs them all."""
    return isinstance(next((step for step in window.steps if isinstance(step, Take | Aggregate)), None), Take)


@rule("P004")
def single_task(subject: Subject) -> Iterator[Diagnostic]:
    """A window or a `collect` has no keys, so one task gets all the rows of an input.

    More machines do not speed it up, and a `collect` must fit in memory. Not reported: a window that starts with
    `take`, and rows that a `reduce` or a `take` has already made fewer.

    ```fold
    read csv("orders.csv") { id: int, amount: int }
      -> window order by id { set so_far = running_sum(amount) }
      -> print
    ```
    """
    raw: set[int] = set()
    for node in subject.plan.nodes:
        if not isinstance(node, Source) and raw.isdisjoint(node.inputs):
            continue
        if isinstance(node, Window) and not node.keys and not _takes_first(node):
            hint = "add `by`, or get totals from a `reduce` and add them with `lookup`"
            yield Diagnostic(node.origin.span, "this window has no `by`, so one task sorts all the rows", hint)
        for step in node.aggregates if isinstance(node, Reduce) and not node.keys else ():
            if step.function == "collect":
                message = "this `collect` takes all the rows, so one task holds them in one list"
                yield Diagnostic(step.origin.span, message, "add `by` a key that is not rolled up, or filter first")
        takes = isinstance(node, Window) and any(isinstance(step, Take) for step in node.steps)
        if not isinstance(node, Reduce) and not takes:
            raw.add(node.id)


@rule("P005")
def join_tries_every_pair(subject: Subject) -> Iterator[Diagnostic]:
    """A `join` or `exists` has no keys, and its condition is no range, so it tries every pair of rows.

    A range has a lower and an upper bound, each with one side's columns on the left of the comparison and the other's
    on the right.

    ```fold
    shops = read csv("shops.csv") { place: int }
    read csv("homes.csv") { at: int } -> join shops where abs(at - place) < 5 else drop -> print
    ```
    """
    for join in subject.plan.nodes:
        if isinstance(join, ConditionalJoin) and not (join.as_of or join.left_keys or ranges_of(join)):
            hint = "add keys, or write it as a range, such as `a between b - 5 and b + 5`"
            yield Diagnostic(join.origin.span, "this condition is tried on every pair of rows", hint)
