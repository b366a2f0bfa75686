"""The arguments of `read` and `write`: a path, then options."""

from collections.abc import Sequence
from typing import Any

from foldc.check.scope import Scope
from foldc.check.templates import check_path
from foldc.model.text_values import time_format_grammar
from foldc.syntax import tree
from foldc.syntax.suggestions import did_you_mean, quoted

_FOREIGN = {"sep": "separator", "delimiter": "separator", "delim": "separator", "quotechar": "quote", "nulls": "null"}


def _text(written: tree.Expression) -> str:
    if not isinstance(written, tree.String):
        raise ValueError("must be a string, written out")
    return written.value


def _character(name: str, written: tree.Expression) -> str:
    text = _text(written)
    if (len(text) != 1 and (name, text) != ("quote", "")) or text in ("\r", "\n"):
        raise ValueError("must be one character, and not a line end")
    if name == "decimal_mark" and (text.isalnum() or text.isspace() or text in "+-"):
        raise ValueError("cannot be a digit, a letter, a sign or a space")
    return text


def _encoding(written: tree.Expression) -> str:
    name = _text(written)
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError('must name a text encoding, such as "utf-8", "utf-16", "latin-1" or "cp1252"') from None
    return name


def _value(scope: Scope, name: str, written: tree.Expression) -> Any:
    """Raises ValueError, whose text follows the option's name."""
    match name:
        case "header":
            if not (isinstance(written, tree.Constant) and written.value is not None):
                raise ValueError("must be `true` or `false`")
            return written.value
        case "separator" | "quote" | "decimal_mark":
            return _character(name, written)
        case "encoding":
            return _encoding(written)
        case "null":
            is_list = isinstance(written, tree.Operation) and written.operator == "list"
            items = written.operands if isinstance(written, tree.Operation) and is_list else (written,)
            if not all(isinstance(item, tree.String) for item in items):
                raise ValueError('must be a list of strings, such as ["NA", "-"]')
            return tuple(map(_text, items))
        case "date_format" | "timestamp_format":
            time_format_grammar(_text(written))
            return _text(written)
        case "rejects":
            return check_path(scope, written)
        case _:
            if not isinstance(written, tree.Name | tree.String) or not written[1]:
                raise ValueError("must be the name of a new column")
            return written[1]


def check_arguments(
    scope: Scope, format: tree.Name, arguments: Sequence[tree.Argument], allowed: Sequence[str]
) -> tuple[str, dict[str, Any]]:
    """The path, and the options by name. One that has an error is None."""
    draft, path = scope.draft, ""
    if arguments and arguments[0].name is None:
        path, arguments = check_path(scope, arguments[0].value), arguments[1:]
    else:
        draft.error(format.span, f"`{format.text}` needs a path first", f'write {format.text}("PATH")')
    options: dict[str, Any] = {}
    for argument in arguments:
        name = argument.name.text if argument.name else None
        if name is None:
            draft.error(argument.span, "after the path come options, as `name = value`", "for many files, use a glob")
        elif name not in allowed:
            usual = _FOREIGN.get(name, "")
            hint = f"write `{usual}`" if usual in allowed else did_you_mean(name, allowed)
            all_of_them = f"its options are {quoted(allowed)}" if allowed else "it has no options"
            if path:
                draft.error(argument.span, f"`{format.text}` has no option `{name}` here", hint or all_of_them)
        elif name in options:
            draft.error(argument.span, f"`{name}` is given twice")
        else:
            try:
                options[name] = _value(scope, name, argument.value)
            except ValueError as error:
                options[name] = None
                draft.error(argument.value.span, f"`{name}` {error}")
    if (separator := options.get("separator")) and separator == options.get("quote", '"'):
        draft.error(arguments[-1].span, "the separator and the quote must differ")
    return path, options
