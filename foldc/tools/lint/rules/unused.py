"""Things that are defined and never used."""

from collections.abc import Iterator

from foldc.plan.dataflow import is_needed, live_columns, steps_of
from foldc.plan.expressions import columns_in
from foldc.plan.steps import expressions_of
from foldc.source import Diagnostic, Span
from foldc.syntax import tree
from foldc.tools.lint.rule import Subject, parts_of, rule


def _is_unused(subject: Subject, name: tree.Name) -> bool:
    return name.span not in subject.checked.scope.state.used


@rule("U001")
def unused_dataset(subject: Subject) -> Iterator[Diagnostic]:
    """Nothing uses a dataset.

    It is never read or computed, so its input is not checked either. Often an output is missing, or a chain starts
    from the wrong dataset. A file with no outputs is a library, and is not reported.

    ```fold
    orders = read csv("orders.csv") { amount: int }
    large = orders -> map { filter amount > 100 }
    orders -> print
    ```
    """
    for chain in () if subject.is_library else subject.written(tree.Chain):
        if chain.name and _is_unused(subject, chain.name):
            yield Diagnostic(chain.name.span, f"nothing uses dataset `{chain.name.text}`", "write it out, or remove it")


@rule("U002")
def unused_stage(subject: Subject) -> Iterator[Diagnostic]:
    """Nothing uses a stage.

    A file with no outputs is a library, and in a file with a `stage` param `--set` may pick any stage, so neither is
    reported.

    ```fold
    map positive { filter amount > 0 }
    read csv("orders.csv") { amount: int } -> print
    ```
    """
    for stage in () if subject.offers_stages else subject.written(tree.Stage):
        if _is_unused(subject, stage.name):
            name = stage.name.text
            yield Diagnostic(stage.name.span, f"nothing uses stage `{name}`", f"add `-> {name}`, or remove it")


@rule("U003")
def unused_param(subject: Subject) -> Iterator[Diagnostic]:
    """Nothing uses a param, or a parameter of a stage or `fn`.

    Setting it changes nothing, which misleads whoever sets it.

    ```fold
    param least: int = 100
    read csv("orders.csv") { amount: int } -> map { filter amount > 100 } -> print
    ```
    """
    for parameter in subject.written(tree.Parameter):
        if _is_unused(subject, parameter.name):
            yield Diagnostic(parameter.name.span, f"nothing uses param `{parameter.name.text}`", "use it, or remove it")


@rule("U004")
def unused_import(subject: Subject) -> Iterator[Diagnostic]:
    """Nothing uses an imported name.

    The pipeline depends on a file that it does not need.

    ```fold
    import pure shout from "helpers.py"
    read lines("notes.txt") -> print
    ```
    """
    for imported in subject.written(tree.Imported):
        name = imported.name
        stage = subject.checked.scope.stages.get(name.text)
        is_stage = stage is not None and stage.span == name.span
        if _is_unused(subject, name) and not (is_stage and subject.offers_stages):
            yield Diagnostic(name.span, f"nothing uses `{name.text}`", "remove it from the import")


@rule("U005")
def unused_column(subject: Subject) -> Iterator[Diagnostic]:
    """No output depends on a computed column.

    Folding skips the work, but the column was probably meant for something: it may be overwritten, or left out of a
    `select`. A stage may compute more than one use needs, so stages are not reported.

    ```fold
    read csv("orders.csv") { amount: int }
      -> map { set net = amount - 5 }
      -> reduce { total = sum(amount) }
      -> print
    ```
    """
    live = live_columns(subject.plan)
    # By span, since a stage has a copy of each step for each use.
    needed: dict[Span, bool] = {}
    for node in subject.plan.nodes:
        wanted = dict(live[node.id])
        for step in reversed(steps_of(node)):
            if is_needed(step, wanted):
                needed[step.origin.span] = True
                wanted.update(columns_in(*expressions_of(step)))
            else:
                needed.setdefault(step.origin.span, False)
    for part in parts_of(*subject.written(tree.Chain)) if not all(needed.values()) else ():
        results = part.results if isinstance(part, tree.Reduce) else ()
        for assignment in part.assignments if isinstance(part, tree.Set) else results:
            if not needed.get(assignment.span, needed.get(assignment.value.span, True)):
                name = assignment.name
                yield Diagnostic(name.span, f"no output depends on this `{name.text}`", "use it, or remove it")


@rule("U006")
def unused_definition(subject: Subject) -> Iterator[Diagnostic]:
    """Nothing uses a `type` or a `fn`.

    A file with no outputs is a library, and is not reported.

    ```fold
    fn net(amount: int) = amount - 5
    read csv("orders.csv") { amount: int } -> print
    ```
    """
    for each in () if subject.is_library else subject.statements:
        if isinstance(each, tree.Alias | tree.Fn) and _is_unused(subject, each.name):
            yield Diagnostic(each.name.span, f"nothing uses `{each.name.text}`", "use it, or remove it")
