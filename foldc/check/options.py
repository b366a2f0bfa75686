"""The arguments of `read` and `write`, which are a path and then options, and the options of an import."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from foldc.check.scope import Scope
from foldc.check.templates import check_path, check_template, parameter_named
from foldc.hints import did_you_mean
from foldc.model.formats import Conflict, Format, Templated, Validator, column_name, flag, one_of
from foldc.model.types import INT_MAX, TEXT
from foldc.runtime.io.tables.protocol import TableFormat
from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.foreign import option_hint
from foldc.syntax.suggestions import quoted


def _reject_limit(value: Any) -> None:
    if not (type(value) is int or (type(value) is float and value <= 1)):
        raise ValueError("must be a whole number of rows, such as 100, or a share of them, such as 0.01")


def _count_from(least: int, most: int) -> Validator:
    def validate(value: Any) -> None:
        if not (type(value) is int and least <= value <= most):
            raise ValueError(f"must be a whole number from {least} to {most}")

    return validate


# Those that name a new column.
COLUMN_OPTIONS = ("source", "source_path", "line_number")
IMPORT_OPTIONS = {"concurrency": _count_from(1, 1024), "retries": _count_from(0, 100)}


def read_options(format: type[Format]) -> dict[str, Validator]:
    """The format's own, and those of the input."""
    if format.is_table:
        return dict(format.read_options)
    for_bad_rows: dict[str, Validator] = {"rejects": str, "max_rejects": _reject_limit} if format.is_scanned else {}
    sources = ("source",) if format.path_column else ("source", "source_path")
    return {**format.read_options, **for_bad_rows, **dict.fromkeys(sources, column_name)}


def write_options(format: type[Format]) -> dict[str, Validator]:
    of_tables: dict[str, Validator] = {"append": flag} if format.is_table else {}
    return {**format.write_options, "replace": one_of("all", "bins"), **of_tables, "add_columns": flag}


def _literal(written: tree.Expression) -> Any:
    """None for anything else."""
    match written:
        case tree.String() | tree.Constant():
            return written.value
        case tree.Number(text=text):
            return int(text) if text.isdigit() and int(text) <= INT_MAX else float(text)
        case tree.Operation(operator="list"):
            return tuple(map(_literal, written.operands))
    return None


def _value(scope: Scope, name: str, written: tree.Expression) -> Any:
    if name == "rejects":
        return check_path(scope, written)
    if name in COLUMN_OPTIONS and isinstance(written, tree.Name):
        return written.text
    value = _literal(written)
    return (value,) if name == "null" and isinstance(value, str) else value


def _checked_value(scope: Scope, name: str, written: tree.Expression, validate: Validator) -> Any:
    if isinstance(validate, Templated):
        parameter = parameter_named(scope, written.text if isinstance(written, tree.Name) else None)
        is_template = validate.type == TEXT and isinstance(written, tree.String)
        if is_template or (parameter and validate.type in (TEXT, parameter.type)):
            return check_template(scope, written, "name")
    validate(value := _value(scope, name, written))
    return value


def option_span(arguments: Sequence[tree.Argument], name: str) -> Span:
    return next(argument.span for argument in arguments if argument.name and argument.name.text == name)


def check_arguments(
    scope: Scope, end: tree.Read | tree.Sink, format: type[Format], allowed: Mapping[str, Validator]
) -> tuple[str, dict[str, Any]]:
    """The path, and the options by name. One that has an error is None."""
    state, path, arguments = scope.state, "", end.arguments
    if arguments and arguments[0].name is None:
        path, arguments = check_path(scope, arguments[0].value, format), arguments[1:]
    else:
        noun, span = "path" if format.is_path("") else "name", (end.format or end).span
        state.error(span, f"`{format.name}` needs a {noun} first", f'write {format.name}("{noun.upper()}")')
    options = check_options(scope, f"`{format.name}`" if path else "", arguments, allowed)
    if issubclass(format, TableFormat):
        own = {name: value for name, value in options.items() if isinstance(allowed[name], Templated)}
        if refusal := format(**own).url_refusal(path):
            span = option_span(arguments, refusal.option) if refusal.option else end.arguments[0].span
            state.error(span, refusal.message, refusal.hint)
            options |= dict.fromkeys(own.keys() & {refusal.option})
    return path, options


def check_options(
    scope: Scope, owner: str, arguments: Sequence[tree.Argument], allowed: Mapping[str, Validator]
) -> dict[str, Any]:
    """Without an `owner` to name, an unknown option is not reported."""
    state = scope.state
    options: dict[str, Any] = {}
    for argument in arguments:
        name = argument.name.text if argument.name else None
        if name is None:
            state.error(argument.span, "after the path come options, as `name = value`", "for many files, use a glob")
        elif name not in allowed:
            hint = option_hint(name, allowed) or did_you_mean(name, allowed)
            all_of_them = f"its options are {quoted(allowed)}"
            if owner:
                state.error(argument.span, f"{owner} has no option `{name}` here", hint or all_of_them)
        elif name in options:
            state.error(argument.span, f"`{name}` is given twice")
        else:
            try:
                options[name] = _checked_value(scope, name, argument.value, allowed[name])
            except ValueError as error:
                options[name] = None
                state.error(argument.value.span, f"`{name}` {error}")
    return options


def refuse_conflicts(scope: Scope, arguments: Sequence[tree.Argument], conflicts: Iterable[Conflict]) -> None:
    # Without any, the missing path has been reported.
    for message, hint, name in conflicts if arguments else ():
        scope.state.error(option_span(arguments, name) if name else arguments[-1].span, message, hint)
