"""What must hold for every pipeline, whatever the passes and the target."""

import os
import re
import traceback
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from foldc.check import check_file
from foldc.check.builder import completed
from foldc.model.errors import JobError
from foldc.model.specs import Output
from foldc.model.text_values import parse_value
from foldc.passes.costs import stays_python
from foldc.plan.nodes import Map, Sink, Table, Window
from foldc.plan.steps import Lookup, Parse
from foldc.planner import AS_WRITTEN, plan_jobs
from foldc.reference.evaluation import Evaluator
from foldc.reference.failures import CheckFailed, ComputationFailed
from foldc.reference.interpreter import Interpreter
from foldc.reference.phases import Phases
from foldc.runtime.io.formats.csv import Print
from foldc.source import CompileError
from foldc.targets.capabilities import CAPABILITIES, HADOOP
from foldc.tools.verify.comparison import compare_outputs
from tests.passes.golden import WITH_EVERY_RULE
from tests.passes.validation import fold_validly, plan_validly, problems_in
from tests.random.case import PIPELINE
from tests.random.parallelism import lost_parallelism
from tests.random.runners import RUNNERS, as_read_back, verdicts
from tests.support import interpret

DOES_NOT_COMPILE = "the pipeline does not compile"


class Fault(AssertionError):
    def __init__(self, law, detail):
        super().__init__(f"{law}: {detail}")
        # Two faults with the same law are taken to be the same one.
        self.law = law


@dataclass(frozen=True)
class Outcome:
    # The names of the passes and rules that fired.
    fired: frozenset
    # How the pipeline as written ended: "rows", "no rows" or "failed".
    ending: str


def check_case(case, target="duckdb"):
    with TemporaryDirectory(prefix="foldc-random-") as folder:
        case.save(Path(folder))
        return check_folder(Path(folder), case.options, target)


def check_folder(folder, options, target="duckdb"):
    """Raises Fault. The folder gets the pipeline's outputs."""
    try:
        checked = check_file(folder / PIPELINE, options.settings)
        written = checked.plan
        _check_outputs_are_independent(checked, folder, options)
        folded, fired = _fold_lawfully(written, options.folding)
        ending = _compare_runs(written, folded.plan, folder, options, RUNNERS[target])
    except Fault:
        raise
    except CompileError as error:
        raise Fault(f"{DOES_NOT_COMPILE} ({_gist(error.diagnostics[0].message)})", error) from None
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1].name
        raise Fault(f"{type(error).__name__} in {place}", traceback.format_exc(-6)) from error
    return Outcome(fired, ending)


def _check_outputs_are_independent(checked, folder, options):
    """Each output has the same rows if every column of every phase is printed too."""
    nodes = [checked.everything.by_id[node.id] for node in checked.plan.nodes]
    if not any(isinstance(node, Window) for node in nodes):
        return
    ids, first = count(max(checked.everything.by_id) + 1), checked.plan.sinks[0]

    def printing(node):
        spec = Output(f"all {node.id}", Print(), "", tuple((str(each.id), each.type) for each in node.columns))
        return Sink(id=next(ids), origin=first.origin, inputs=(node.id,), columns=node.columns, spec=spec)

    further = [printing(node) for node in nodes if not isinstance(node, Sink | Table)]
    plans = checked.plan, completed(replace(checked.plan, nodes=(*nodes, *further)))
    alone, beside = (_observed(folder, partial(_as_written, plan, options))[0] for plan in plans)
    if not isinstance(alone, JobError) and not isinstance(beside, JobError):
        _check_rows("an output depends on the others", checked.plan, alone, beside)


def _limits_that_spare_calls(plan):
    """Each may cost a job: enrich-late chooses an output's rows before it calls Python for them."""
    maps = ((sink, plan.by_id[sink.inputs[0]]) for sink in plan.sinks if sink.limit)
    return sum(
        isinstance(phase, Map) and any(map(stays_python, phase.steps))
        for sink, phase in maps
        if phase.inputs and plan.by_id[phase.inputs[0]].origin == sink.origin
    )


def _fold_lawfully(written, folding):
    if problems := problems_in(written):
        raise Fault("the plan as written is not valid", problems)
    try:
        folded = fold_validly(written, folding.disabled)
        plans = {each: plan_validly(folded.plan, each, folding) for each in (WITH_EVERY_RULE, *CAPABILITIES.values())}
    except AssertionError as error:
        raise Fault(f"folding breaks the plan ({_gist(error)})", error) from error
    # Passes leave it to these rules to fit their maps into jobs. Only DuckDB and Spark trade jobs for work.
    as_written = plan_jobs(written, HADOOP, AS_WRITTEN)
    before, after = len(as_written.jobs), len(plans[HADOOP].jobs) - _limits_that_spare_calls(folded.plan)
    fitting = {"merge-maps", "fold-tail", *("share-scan" for name, _ in folded.steps if name == "merge-branches")}
    if after > before and fitting.isdisjoint(folding.disabled):
        raise Fault("folding adds jobs", f"{before} became {after}")
    if lost := list(lost_parallelism(as_written, plans[HADOOP])):
        raise Fault("folding costs parallelism", lost)
    rules = (note.rule for note in plans[WITH_EVERY_RULE].notes if note.fired)
    return folded, frozenset([*(name for name, _ in folded.steps), *rules])


def _as_written(written, options):
    result = interpret(written, options.settings)
    return result.outputs | verdicts(result.checks)


def _compare_runs(written, folded, folder, options, runner):
    expected, expected_calls = _observed(folder, lambda: _as_written(written, options))
    actual, actual_calls = _observed(folder, lambda: runner(folded, folder, options))
    if isinstance(expected, JobError):
        if not isinstance(actual, JobError):
            _check_failure_may_vanish(written, options, expected, actual)
        return "failed"
    if isinstance(actual, JobError):
        raise Fault(f"the program fails ({_gist(actual)})", actual)
    _check_rows("the rows differ", written, expected, actual)
    if (found := expected.pop("")) != actual.get("", found):
        raise Fault("the checks differ", f"expected {found}, got {actual['']}")
    if expected_calls != actual_calls:
        detail = f"missing {dict(expected_calls - actual_calls)}, extra {dict(actual_calls - expected_calls)}"
        raise Fault("an impure function is not called once for each row", detail)
    return "rows" if any(expected.values()) else "no rows"


@contextmanager
def _logging_calls(log):
    log.write_text("")
    with patch.dict(os.environ, FOLDC_CALL_LOG=str(log)):
        yield


def _observed(folder, run):
    """What a run gave or the JobError that it raised, and the calls that it made to the impure function."""
    log = folder / "calls.log"
    with _logging_calls(log):
        try:
            result = run()
        except JobError as error:
            result = error
    return result, Counter(log.read_text().splitlines())


def _check_rows(law, plan, expected, actual):
    for difference in compare_outputs(plan, as_read_back(plan, expected), as_read_back(plan, actual)):
        where = difference.output.name + ("" if difference.position is None else f", at row {difference.position}")
        raise Fault(law, f"in {where}\n  missing {difference.missing[:5]}\n  extra   {difference.extra[:5]}")


def _check_failure_may_vanish(written, options, failure, actual):
    """The program succeeded where the reference failed. No output may then depend on what went wrong.

    So its rows must be the same whatever stands in for a failed value, and whether a missed row is dropped or kept.
    """
    if isinstance(failure, CheckFailed):
        raise Fault("the program skips a check", failure)
    for miss, evaluator in (("drop", _NullOnFailure), ("null", _OneOnFailure)):
        interpreter = Interpreter(_with_misses(written, miss), options.settings)
        with suppress(CheckFailed):
            expected = interpreter.run(Phases(interpreter.evaluator(evaluator))).outputs
            _check_rows(f"the program hides a failure ({_gist(failure)})", written, expected, actual)


class _NullOnFailure(Evaluator):
    def attempt(self, compute, type, origin):
        try:
            return super().attempt(compute, type, origin)
        except ComputationFailed:
            return self.stand_in(type)

    def stand_in(self, type):
        return None


class _OneOnFailure(_NullOnFailure):
    def stand_in(self, type):
        if type.kind in ("list", "record"):
            return None
        return parse_value("2001-01-01" if type.kind in ("date", "timestamp") else "1", type)


def _with_misses(plan, miss):
    def lenient(step):
        return replace(step, miss=miss) if isinstance(step, Lookup | Parse) and step.miss == "fail" else step

    nodes = (replace(n, steps=tuple(map(lenient, n.steps))) if isinstance(n, Map) else n for n in plan.nodes)
    return replace(plan, nodes=tuple(nodes))


def _gist(message):
    """The last words of a message's first line, less its names, values and places."""
    bare = re.sub(r"`[^`]*`|\"[^\"]*\"|'[^']*'|\([^()]*\)|\[[^\[\]]*\]|\S*\d\S*", "", str(message).partition("\n")[0])
    return " ".join(bare.rpartition(": ")[2].split()[:6])
