"""The law that folding costs a cluster none of its parallelism."""

from foldc.plan.dataflow import steps_of
from foldc.plan.nodes import Map, is_reducer
from foldc.planner.partitioning import has_few_keys, is_bottleneck, is_unbounded, shuffle_keys
from foldc.planner.physical import Shuffle


def lost_parallelism(written, folded):
    """Takes two physical plans, and names the work that the folded one gives to fewer tasks."""
    for shuffle in (each for job in folded.jobs for each in job.each(Shuffle)):
        for given in shuffle.inputs:
            node = folded.plan.by_id[given.node]
            if sorted(given.key_order) != list(range(len(shuffle_keys(node)))):
                yield f"{node.origin.phase} is partitioned by only some of its keys"
    for span in _serial_work(folded) - _serial_work(written):
        yield f"the work at {span} is left to a few reducers"


def _serial_work(physical):
    """The costly steps and the reducers with many keys that run behind a shuffle with few."""
    found, narrow = set(), set()
    for job in physical.jobs:
        for node in job.nodes:
            is_behind = not narrow.isdisjoint(job.reduce_side.intersection(node.inputs))
            if is_reducer(node):
                found.update([node.origin.span] * (is_behind and not has_few_keys(node)))
                narrow.update([node.id] * is_bottleneck(node))
            elif is_behind and isinstance(node, Map):
                found.update(step.origin.span for step in steps_of(node) if is_unbounded(step))
                narrow.add(node.id)
    return found
