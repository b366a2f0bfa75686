"""A quick stand-in for a cluster: the reference interpreter, but with rows split wherever a plan allows it.

It tests the passes and the planner's rules without an engine, and gives a meaning to the operators.
"""

import os
from dataclasses import replace
from itertools import count
from unittest.mock import patch

from foldc.model.pushdown import Pushdown
from foldc.model.types import INT
from foldc.plan.editing import next_column_id
from foldc.plan.expressions import Column, Ref
from foldc.plan.nodes import Reduce
from foldc.plan.partial import split_aggregates
from foldc.plan.top_n import partial_window
from foldc.planner import plan_jobs
from foldc.planner.partitioning import shuffle_keys
from foldc.planner.physical import PartialAggregate, PartialTopN, PushdownSource, RecheckSource, Shuffle
from foldc.reference.interpreter import Interpreter
from foldc.reference.keys import grouped
from foldc.reference.phases import Phases
from tests.passes.golden import WITH_EVERY_RULE
from tests.random.scan_model import scanned

_TASKS = 3


class _SplitPhases(Phases):
    def __init__(self, physical, evaluator):
        super().__init__(evaluator)
        self._partial = {each.node.id for job in physical.jobs for each in job.each(PartialAggregate)}
        shuffles = [each for job in physical.jobs for each in job.each(Shuffle) if each.reused_by]
        self._key_orders = {(given.node, given.side): given.key_order for each in shuffles for given in each.inputs}
        # The nodes from a shuffle to the last reducer that reuses it, and their rows in each reducer.
        reusing = [node.id for each in shuffles for node in each.reused_by]
        self._in_reducers = {
            id
            for job in physical.jobs
            for id in physical.plan.upstream(*job.reduce_side.intersection(reusing), through_tables=False)
            if id in job.reduce_side
        }
        self._partitions = {}
        self._column_ids = count(next_column_id(physical.plan))
        self._tops = {each.node.id: each.top for job in physical.jobs for each in job.each(PartialTopN)}

    def run(self, node, inputs):
        if node.id not in self._in_reducers:
            return self._run(node, inputs)
        sides = [self._partitioned(node, side, rows) for side, rows in enumerate(inputs)]
        keys = dict.fromkeys(key for side in sides for key in side)
        self._partitions[node.id] = {key: self._run(node, [side.get(key, []) for side in sides]) for key in keys}
        return [row for rows in self._partitions[node.id].values() for row in rows]

    def _partitioned(self, node, side, rows):
        """Each key has a reducer of its own."""
        if (node.id, side) not in self._key_orders:
            return self._partitions[node.inputs[side]]
        keys = [shuffle_keys(node, side)[position] for position in self._key_orders[node.id, side]]
        if isinstance(node, Reduce):
            values = {key.column: key.value for key in node.keys}
            keys = [values[key.column] for key in keys]
        # These calls are the model's own, so they are not logged.
        with patch.dict(os.environ, FOLDC_CALL_LOG=os.devnull):
            return grouped(rows, lambda row: self._values(keys, row, node.origin))

    def _run(self, node, inputs):
        if isinstance(node, Reduce) and node.partial:
            return self._in_tasks(node, inputs[0])
        if top := self._tops.get(node.id):
            first = partial_window(node, top, node.id, Column(next(self._column_ids), "position", INT))
            # A count below 1 must still reach a `take`, which fails on it.
            return super().run(node, [self._in_tasks(first, inputs[0]) or inputs[0]])
        if node.id in self._partial:
            return self._combined(node, inputs[0])
        return super().run(node, inputs)

    def _in_tasks(self, node, rows):
        portions = [rows[task::_TASKS] for task in range(min(_TASKS, len(rows)))]
        return [row for portion in portions for row in Phases.run(self, node, [portion])]

    def _combined(self, node, rows):
        def new_column(name, type):
            return Column(next(self._column_ids), name, type)

        split = split_aggregates(node.aggregates, new_column, may_be_empty=not node.keys)
        columns = tuple(step.column for step in (*node.keys, *split.keys, *split.partial))
        early = replace(node, keys=(*node.keys, *split.keys), aggregates=split.partial, results=(), columns=columns)
        partials = self._in_tasks(early, rows)
        keys = tuple(replace(key, value=Ref(key.column)) for key in node.keys)
        merging = replace(node, keys=keys, aggregates=split.merging, results=(*split.finishing, *node.results))
        return super().run(merging, [partials])


class _Scanning(Interpreter):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.all_passed = {}

    def read(self, source):
        records = super().read(source)
        if isinstance(source, RecheckSource) and self.all_passed[source.spec.name]:
            return []
        if not isinstance(source, PushdownSource):
            return records
        records, watching = list(records), Pushdown((), source.pushdown.watched)
        passing = scanned(source.spec, watching, records, self.parameters)
        self.all_passed[source.spec.name] = len(passing) == len(records)
        return scanned(source.spec, source.pushdown, records, self.parameters)


def run_physical(physical, settings):
    interpreter = _Scanning(physical.plan, settings)
    return interpreter.run(_SplitPhases(physical, interpreter.evaluator()))


def run_on_model(plan, folder, options):
    plan = replace(plan, file=folder / plan.file.name)
    result = run_physical(plan_jobs(plan, WITH_EVERY_RULE, options.folding), options.settings)
    return result.outputs | {"": sorted((check.phase, check.line, check.failed) for check in result.checks)}
