"""Windows, joins and reduces that may not do what was meant, or that cost more than they need to."""

from collections.abc import Iterator

from foldc.functions.catalog import AGGREGATORS
from foldc.functions.site import holds
from foldc.plan.dataflow import needed_from_inputs
from foldc.plan.expressions import Ref
from foldc.plan.nodes import ConditionalJoin, Join, Plan, Reduce, Source, Window
from foldc.plan.ranges import ranges_of
from foldc.plan.steps import Aggregate, Take
from foldc.plan.uniqueness import KnownKeys, is_unique_on, matches_at_most_once
from foldc.source import Diagnostic
from foldc.syntax.suggestions import quoted
from foldc.tools.lint.cardinality import known_keys, most_rows
from foldc.tools.lint.rule import Subject, in_every_use, rule

# The most rows for which a lookup table is advised.
_SMALL_TABLE = 10_000


def _has_no_ties(plan: Plan, window: Window, keys: KnownKeys) -> bool:
    sorted_by = (*map(Ref, window.keys), *(key.value for key in window.order))
    return is_unique_on(plan.by_id, plan.by_id[window.inputs[0]], sorted_by, keys)


@rule("W004")
def take_may_tie(subject: Subject) -> Iterator[Diagnostic]:
    """`take` may cut between rows that tie.

    Ties are broken by the columns that were read, so the result repeats from run to run, but it may not be the row
    that you mean. A second sort key counts as a tie-break, and so do keys and an order that are known to be unique:
    from an `assert { unique ... }`, or an earlier `reduce`, `take 1` or `row_number`.

    ```fold
    read csv("scores.csv") { team: text, player: text, score: int }
      -> window by team order by score desc { take 1 }
      -> print
    ```
    """
    plan, keys = subject.plan, known_keys(subject.plan)
    for window in plan.nodes:
        if not isinstance(window, Window) or not window.ties or len(window.order) > 1:
            continue
        if _has_no_ties(plan, window, keys):
            continue
        ties = quoted(column.name for column in window.ties)
        for take in [step for step in window.steps if isinstance(step, Take)][:1]:
            message = f"rows may tie in this order, and then `take` chooses by {ties}"
            yield Diagnostic(take.origin.span, message, "add a column that breaks ties to `order by`")


def _unordered(subject: Subject, window: Window, keys: KnownKeys) -> Iterator[Diagnostic]:
    # The window's own span is that of a hidden row number.
    steps = [step for step in window.steps if isinstance(step, Aggregate) and step.origin.span != window.origin.span]
    ordered = [step for step in steps if step.frame or AGGREGATORS[step.function].needs_window]
    for step in [step for step in ordered if step.compares_rows or window.ties][:1]:
        if step.compares_rows:
            outcome = "all its rows tie"
        elif _has_no_ties(subject.plan, window, keys):
            return
        else:
            outcome = f"its rows are sorted by {quoted(column.name for column in window.ties)}, not as they were read"
        yield Diagnostic(step.origin.span, f"this window has no `order by`, so {outcome}", "add `order by`")


@rule("W013")
def missing_order(subject: Subject) -> Iterator[Diagnostic]:
    """A window function depends on the order of rows, and its window has no `order by`.

    The rows are then sorted by the columns that were read, and are not in the order of the file. For a rank they all
    tie. Numbering rows that differ in nothing else is not reported.

    ```fold
    read csv("prices.csv") { item: text, price: int, day: date }
      -> window by item { set change = price - previous(price) }
      -> print
    ```
    """
    windows = [node for node in subject.plan.nodes if isinstance(node, Window) and not node.order]
    keys = known_keys(subject.plan) if windows else {}
    return in_every_use((window.origin.span, _unordered(subject, window, keys)) for window in windows)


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
    """A join's other side is small, and has one row for each key.

    `lookup` then gives the same rows with no shuffle, at the cost of holding that side in the memory of every task. A
    side is small if the pipeline shows that it has at most 10,000 rows, none with a list: it is written as `rows`, cut
    by a `take`, or grouped by keys with few values.

    ```fold
    orders = read csv("orders.csv") { day: date, amount: int } -> map { set month = month(day) }
    totals = orders -> reduce by month { total = sum(amount) }
    orders -> join totals on month else drop -> print
    ```
    """
    plan = subject.plan
    joins = [node for node in plan.nodes if isinstance(node, Join) and node.miss != "both"]
    if not joins:
        return
    keys, sizes = known_keys(plan), most_rows(plan, subject.definitions)
    for join in joins:
        rows = sizes[join.inputs[1]]
        is_small = rows <= _SMALL_TABLE and not any(holds(column.type, "list") for column, _ in join.added)
        if is_small and not subject.in_stage(join.origin.span) and matches_at_most_once(plan.by_id, join, keys):
            message = f"the other side of this join has one row for each key, and at most {rows:,.0f} in all"
            hint = f"`map {{ lookup ... else {join.miss} }}` needs no shuffle, but holds them in each task's memory"
            yield Diagnostic(join.origin.span, message, hint)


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
