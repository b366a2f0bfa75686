"""What a program asks of the runtime's Python calls: one for a row, one for each item of a list, or a fused run."""

from typing import NamedTuple

from foldc.model.types import BOOL, Type, record_type

# The field of a fused run's result that is true in the rows that passed its filters. No column has this name.
KEPT_FIELD = "_kept"


class CallSite(NamedTuple):
    function: str
    # Its position in the pipeline, which starts the message of a failure.
    where: str
    cached: bool = False


class CallStep(NamedTuple):
    result: str
    site: CallSite
    arguments: tuple[str, ...]


class ComputeStep(NamedTuple):
    result: str
    type: Type
    # A Python expression over the variables in `arguments`. It needs no import, and cannot fail.
    code: str
    arguments: tuple[str, ...]


class FilterStep(NamedTuple):
    code: str
    arguments: tuple[str, ...]


class FusedRun(NamedTuple):
    """Its steps name columns by variables."""

    takes: tuple[tuple[str, Type], ...]
    steps: tuple[CallStep | ComputeStep | FilterStep, ...]
    gives: tuple[tuple[str, Type], ...]

    @property
    def result(self) -> Type:
        return record_type((KEPT_FIELD, BOOL), *self.gives)


class ItemCalls(NamedTuple):
    """A call for each item of a list, or of lists within lists."""

    site: CallSite
    # Such lists of records, each with a guard and then the arguments. A null record makes no call.
    takes: Type
    # Lists of the same shape.
    result: Type


PythonTask = CallSite | FusedRun | ItemCalls


def sites_of(task: PythonTask) -> list[CallSite]:
    if isinstance(task, FusedRun):
        return [step.site for step in task.steps if isinstance(step, CallStep)]
    return [task if isinstance(task, CallSite) else task.site]
