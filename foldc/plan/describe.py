"""Prints plans as text, close to the language that they were written in."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import assert_never

from foldc.model.specs import Input, Output
from foldc.model.text_values import format_value
from foldc.plan.expressions import (
    And,
    Call,
    Coalesce,
    Column,
    Comprehension,
    Expression,
    If,
    Literal,
    Or,
    Param,
    PythonCall,
    Ref,
    SortKey,
)
from foldc.plan.extremes import extreme_of
from foldc.plan.nodes import (
    Barrier,
    Changes,
    ConditionalJoin,
    Invariant,
    Join,
    LoopEnd,
    LoopStart,
    Map,
    Node,
    Plan,
    Reduce,
    Sink,
    Source,
    Table,
    Union,
    Window,
)
from foldc.plan.orders import as_written
from foldc.plan.partial import aggregator_of
from foldc.plan.precedence import AND, ATOM, COMPARISON, IF, OPERATOR_FORMS, OR, SUM
from foldc.plan.steps import (
    Aggregate,
    Compute,
    Exists,
    Explode,
    Filter,
    Lookup,
    Origin,
    Parse,
    Step,
    Take,
    is_plain_key,
)

_LONGEST_QUOTE = 60


def describe_expression(expression: Expression, binding: int = IF) -> str:
    text, strength = _expression(expression)
    return f"({text})" if strength < binding else text


def _expression(expression: Expression) -> tuple[str, int]:
    match expression:
        case Ref():
            return _name(expression.column), ATOM
        case Param():
            return expression.name, ATOM
        case Literal():
            text = "null" if expression.value is None else format_value(expression.value, expression.type)
            is_quoted = expression.value is not None and expression.type.kind in ("text", "date", "timestamp")
            return json.dumps(text, ensure_ascii=False) if is_quoted else str(text), ATOM
        case And() | Or():
            word, strength = (" and ", AND) if isinstance(expression, And) else (" or ", OR)
            return word.join(describe_expression(part, strength + 1) for part in expression.arguments), strength
        case Comprehension():
            (items, condition, value), item = expression.arguments, expression.item
            passing = f" if {describe_expression(condition, OR)}" * (condition != Literal(True, condition.type))
            source = f"for {_name(item)} in {describe_expression(items, OR)}"
            return f"[{describe_expression(value)} {source}{passing}]", ATOM
        case If():
            return "if {} then {} else {}".format(*map(describe_expression, expression.arguments)), IF
        case Coalesce((_, If((_, PythonCall() as call, Literal(None))))) if call.function.inlined_from:
            # The call that a translation falls back on says more to a reader than the translation does.
            return f"inlined {describe_expression(call)}", ATOM
        case Coalesce():
            return f"coalesce({_listed(expression.arguments)})", ATOM
        case PythonCall():
            return f"{expression.function.attribute}({_listed(expression.arguments)})", ATOM
        case Call():
            return _call(expression)
        case _:
            assert_never(expression)


def _call(call: Call) -> tuple[str, int]:
    match call.function.name, call.arguments:
        case "not", [Call(inner, [tested])] if inner.name == "is null":
            return f"{describe_expression(tested, SUM)} is not null", COMPARISON
        case "not", [Call(inner, compared)] if inner.name == "is distinct":
            return " is not distinct from ".join(describe_expression(each, SUM) for each in compared), COMPARISON
        case "in", [value, *items]:
            return f"{describe_expression(value, SUM)} in [{_listed(items)}]", COMPARISON
        case "list", _:
            return f"[{_listed(call.arguments)}]", ATOM
        case "record", values:
            fields = zip(dict(call.type.fields), map(describe_expression, values), strict=True)
            return f"{{ {', '.join(f'{name}: {value}' for name, value in fields)} }}", ATOM
        case "field", [record, Literal(field)]:
            return f"{describe_expression(record, ATOM)}.{field}", ATOM
        case name, arguments if name in OPERATOR_FORMS:
            form, strength, bindings = OPERATOR_FORMS[name]
            return form.format(*map(describe_expression, arguments, bindings)), strength
    return f"{call.function.name}({_listed(call.arguments)})", ATOM


def describe_step(step: Step, plan: Plan | None = None) -> str:
    """A step as text. With the plan, its table is named."""
    match step:
        case Filter():
            return f"filter {describe_expression(step.condition)}"
        case Compute():
            return f"set {_assignment(step)}"
        case Lookup() | Exists():
            table = f" {plan.by_id[step.table].origin.phase}" if plan else ""
            target = table + _clause("on", _listed(step.keys))
            if isinstance(step, Lookup):
                return f"lookup{target}" + (f" else {step.miss}" if step.keys else "")
            return f"filter {'not ' if step.negated else ''}exists{target}"
        case Parse():
            groups = ", ".join(_name(column) for column, _ in step.groups)
            return f"parse {describe_expression(step.text)}{_clause('into', groups)} else {step.miss}"
        case Explode(items=Call(function, (items,))) if function.name == "or null":
            return f"explode {_name(step.column)} = {describe_expression(items)} else null"
        case Explode():
            return f"explode {_name(step.column)} = {describe_expression(step.items)}"
        case Aggregate():
            return f"{_name(step.column)} = {_aggregate(step)}"
        case Take():
            return f"take {describe_expression(step.count)}"
        case _:
            assert_never(step)


def _aggregate(step: Aggregate) -> str:
    condition = ""
    match step.argument:
        case If((test, value, Literal(None))) if not aggregator_of(step).needs_window:
            step, condition = replace(step, argument=value), f" where {describe_expression(test)}"
    frame = f" over {step.frame}" if step.frame else ""
    return _aggregate_call(step) + frame + condition


def _aggregate_call(step: Aggregate) -> str:
    if extreme := extreme_of(step):
        if not extreme.skips_null_keys:
            return f"{'last' if extreme.is_last else 'first'}({_listed([extreme.value])}{_order(extreme.order)})"
        return f"{'max' if extreme.key.descending else 'min'}_by({_listed([extreme.value, extreme.key.value])})"
    arguments = [*([describe_expression(step.argument)] if step.argument else []), *map(str, step.constants)]
    match step.function.split(), step.argument:
        case ["corr"], Call(_, both):
            return f"corr({_listed(both)})"
        case [function, "distinct"], _:
            return f"{function}(distinct {arguments[0]})"
    return f"{step.function}({', '.join(arguments)}{_order(step.order)})"


def describe_origin(origin: Origin, noun: str = "phase") -> str:
    """A phase with its file and line, as a run-time message names it."""
    line = origin.line_placeholder or origin.span.line
    return f"{noun} {origin.phase} ({origin.span.file.rpartition('/')[2]}:{line})"


def quote_step(step: Step, plan: Plan | None = None) -> str:
    """A step inside a sentence."""
    text = describe_step(step, plan)
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[: _LONGEST_QUOTE - 3]}...`"


def describe_node(node: Node, plan: Plan) -> tuple[str, list[str]]:
    """A heading, and a line for each step."""
    name = node.origin.phase
    match node:
        case Source():
            return f"read {_described_end(node.spec)}", describe_pruning(node.spec)
        case Map():
            return f"map {' + '.join(node.phases)}", [describe_step(step, plan) for step in node.steps]
        case Reduce():
            keys = ", ".join(_name(key.column) if is_plain_key(key) else _assignment(key) for key in node.keys)
            lines = [*map(describe_step, node.aggregates), *map(_assignment, node.results)]
            return f"{'partial ' if node.partial else ''}reduce {name}{_clause('by', keys)}", lines
        case Window():
            keys = ", ".join(_name(key) for key in node.keys)
            return f"window {name}{_clause('by', keys)}{_order(node.order)}", list(map(describe_step, node.steps))
        case Join():
            return f"join {name} on {_listed(node.left_keys)} else {node.miss}", []
        case ConditionalJoin():
            word = {"semi": "exists", "anti": "not exists"}.get(node.miss, "join")
            condition = f"{'asof' if node.as_of else 'where'} {describe_expression(node.condition)}"
            miss = f" else {node.miss}" if word == "join" else ""
            return f"{word} {name}{_clause('on', _listed(node.left_keys))} {condition}{miss}", []
        case Union():
            return f"union {name}", []
        case LoopStart():
            return f"repeat {describe_expression(node.rounds)}{' until stable' * node.until_stable}", []
        case LoopEnd():
            return "end of a round", []
        case Invariant():
            return "kept apart from the rounds of a loop", []
        case Changes():
            return "the loop ends if there are none", []
        case Barrier():
            return f"barrier {name}", []
        case Table():
            return f"table {name}{_clause('on', _listed(node.keys))}", []
        case Sink(spec=spec) if spec.assertion:
            return f"{spec.assertion.word} {spec.assertion.phase}", [check.text for check in spec.assertion.checks]
        case Sink():
            target = "print" if node.spec.format.is_printed else f"write {_described_end(node.spec)}"
            limit = describe_expression(node.limit) if node.limit else ""
            return target + _order(node.order) + _clause("limit", limit), _old_rows(node, plan)
        case _:
            assert_never(node)


def _described_end(spec: Input | Output) -> str:
    """A table's options may be part of its name."""
    options = (f"{name} {value}" for name, value in vars(spec.format).items() if spec.format.is_table)
    return ", ".join([f"{spec.format.name} {spec.path}", *options])


def _old_rows(node: Sink, plan: Plan) -> list[str]:
    """What a write does with those of a table."""
    if (spec := node.spec).merge:
        deletion = _deletion(node.columns[-1], plan) if spec.merge.delete_column else ""
        return [f"merge on {', '.join(spec.merge.keys)}{_clause('delete when', deletion)}"]
    return ["append"] if spec.append else [f"replace {spec.replace or 'all'}"] * spec.format.is_table


def _deletion(flag: Column, plan: Plan) -> str:
    """The condition of a `delete when`, which a map computes for the write."""
    for step in (step for node in plan.nodes if isinstance(node, Map) for step in node.steps):
        match step:
            case Compute(_, column, Coalesce((condition, Literal(False))) | condition) if column == flag:
                return describe_expression(condition)
    return _name(flag)


def describe_pruning(spec: Input) -> list[str]:
    """Says which of an input's files are opened."""
    if spec.file_filter and spec.format.pruned_by == "query":
        return [f"has the server apply the simple comparisons in {spec.file_filter[0]}"]
    if spec.file_filter and spec.format.pruned_by == "statistics":
        return [f"skips the files whose partition values or statistics rule out {spec.file_filter[0]}"]
    if spec.file_filter:
        return [f"opens only the files where {spec.file_filter[0]}"]
    if spec.from_folder:
        return [f"opens every file: not every use starts with a filter on {' or '.join(spec.from_folder)}"]
    return []


def _name(column: Column) -> str:
    return column.name if column.name.isidentifier() else f"`{column.name}`"


def _assignment(step: Compute) -> str:
    return f"{_name(step.column)} = {describe_expression(step.value)}"


def _order(keys: Sequence[SortKey]) -> str:
    written = (
        describe_expression(key.value) + " desc" * key.descending + " nulls first" * key.nulls_first
        for key in as_written(keys)
    )
    return _clause("order by", ", ".join(written))


def _clause(word: str, text: str) -> str:
    return f" {word} {text}" if text else ""


def _listed(expressions: Iterable[Expression]) -> str:
    return ", ".join(map(describe_expression, expressions))
