"""Limits on the cost of the physical plan."""

from collections.abc import Iterator, Sequence

from foldc.plan.nodes import Node
from foldc.source import Diagnostic
from foldc.tools.lint.rule import Subject, rule


def _over(nodes: Sequence[Node], most: int, noun: str) -> Iterator[Diagnostic]:
    if len(nodes) > most:
        message = f"the folded plan has {len(nodes)} {noun}{'s' * (len(nodes) != 1)}, and the limit is {most}"
        yield Diagnostic(nodes[most].origin.span, message, "`foldc explain` shows what keeps them apart")


@rule("B001")
def too_many_jobs(subject: Subject) -> Iterator[Diagnostic]:
    """The folded plan has more jobs than `--max-jobs` allows.

    Set the limit to the count that `foldc explain` gives for the same `--target`, and a change that adds a job fails
    in CI. A loop's jobs count once. The finding points at the first job past the limit. This one has two:

    ```fold
    read csv("orders.csv") { customer: text }
      -> reduce by customer { orders = count() }
      -> reduce by orders { customers = count() }
      -> print
    ```
    """
    if subject.max_jobs is not None:
        firsts = [(job.shuffles or job.nodes)[0] for job in subject.physical.jobs]
        yield from _over(firsts, subject.max_jobs, "job")


@rule("B002")
def too_many_shuffles(subject: Subject) -> Iterator[Diagnostic]:
    """The folded plan has more shuffles than `--max-shuffles` allows.

    A shuffle sends rows between machines, and is the dearest part of most jobs. An output's `order by` is one too,
    unless it has a `limit`. This one has two:

    ```fold
    orders = read csv("orders.csv") { customer: text, shop: text }
    orders -> reduce by customer { orders = count() } -> write csv("customers.csv")
    orders -> reduce by shop { orders = count() } -> write csv("shops.csv")
    ```
    """
    if subject.max_shuffles is not None:
        shuffles = [node for job in subject.physical.jobs for node in job.shuffles]
        yield from _over(shuffles, subject.max_shuffles, "shuffle")
