"""Which steps cost enough, for each row, to be worth sparing."""

from foldc.plan.expressions import Call, Expression, PythonCall, walk
from foldc.plan.steps import Lookup, Parse, Step, expressions_of

# Each runs a regex, or parses a document.
_COSTLY_BUILTINS = ("matches", "extract", "extract_all", "split_regex", "replace_regex", "json_text", "try_json_text")


def is_costly_call(part: Expression) -> bool:
    return isinstance(part, PythonCall) or (isinstance(part, Call) and part.function.name in _COSTLY_BUILTINS)


def is_costly(step: Step) -> bool:
    return isinstance(step, Lookup | Parse) or any(map(is_costly_call, walk(*expressions_of(step))))


def stays_python(step: Step) -> bool:
    """Whether it makes a call that has not been inlined."""
    return any(isinstance(part, PythonCall) and not part.function.inlined_from for part in walk(*expressions_of(step)))
