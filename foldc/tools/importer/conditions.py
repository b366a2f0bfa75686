"""Builds conditions, and takes them apart into their conjuncts and the keys that they equate."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from foldc.plan import expressions
from foldc.plan.expressions import Call, Column
from foldc.tools.importer.terms import Term, call, columns_in, constant, parts

TRUE = constant(True)
FALSE = constant(False)

# Some of the functions that are null if any argument is.
_STRICT = ("==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "float", "decimal")


def connected(word: str, conditions: Sequence[Term]) -> Term:
    """One or more conditions, each once, joined by `and` or `or`."""
    first, *others = dict.fromkeys(operand for each in conditions for operand in operands(word, each))
    return call(word, first, *others) if others else first


def operands(word: str, condition: Term) -> list[Term]:
    if condition.function != word:
        return [condition]
    return [operand for argument in condition.arguments for operand in operands(word, argument)]


def negated(condition: Term) -> Term:
    if condition.function == "==":
        return call("!=", *condition.arguments)
    return condition.arguments[0] if condition.function == "not" else call("not", condition)


def is_present(value: Term) -> Term:
    return negated(call("is null", value))


def is_same(one: Term, other: Term) -> Term:
    """Null is the same as null."""
    return negated(call("is distinct", one, other))


def conjuncts(condition: Term) -> list[Term]:
    """Conditions that are all true just where this one is. `a and b or a and c` gives `a` and `b or c`."""
    match condition:
        case Term("and", arguments):
            return [each for argument in arguments for each in conjuncts(argument)]
        case Term("not", (Term("or", arguments),)):
            return [each for argument in arguments for each in conjuncts(negated(argument))]
        case Term("not", (Term("not", (inner,)),)):
            return conjuncts(inner)
        case Term("or"):
            return _factored(condition)
    return [] if condition == TRUE else [condition]


def _factored(condition: Term) -> list[Term]:
    sides = [operands("and", side) for side in operands("or", condition)]
    shared = [each for each in sides[0] if all(each in side for side in sides) and not can_fail(each)]
    if not shared:
        return [condition]
    rests = [[each for each in side if each not in shared] for side in sides]
    return [*shared, connected("or", [connected("and", rest) for rest in rests])] if all(rests) else shared


def implied(condition: Term, is_wanted: Callable[[Term], bool]) -> Term | None:
    """A condition made of wanted parts that is true wherever this one is."""
    if is_wanted(condition):
        return condition
    if condition.function not in ("and", "or"):
        return None
    found = [part for argument in condition.arguments if (part := implied(argument, is_wanted))]
    is_enough = found if condition.function == "and" else len(found) == len(condition.arguments)
    return connected(condition.function, found) if is_enough else None


def rejects_nulls(condition: Term, columns: Collection[Column]) -> bool:
    """Whether it is surely null where all these columns are."""
    if condition.function in _STRICT:
        return any(rejects_nulls(argument, columns) for argument in condition.arguments)
    return condition.column in columns


def is_constant(term: Term) -> bool:
    return not any(part.column or part.clauses for part in parts(term))


def can_fail(*terms: Term) -> bool:
    """Whether some rows could make one fail. A constant fails for all rows or none."""
    return any(_fails_itself(part) and not is_constant(part) for part in parts(*terms))


def _fails_itself(term: Term) -> bool:
    if term.definitions:
        # The body of a `fn` is not among its parts.
        return expressions.can_fail(term.checked)
    return isinstance(term.checked, Call) and term.checked.function.can_fail


def reads_only(term: Term, columns: Collection[Column]) -> bool:
    """Whether it reads some of these columns, and no other."""
    read = columns_in(term)
    return bool(read) and all(column in columns for column in read)


def key_pair(condition: Term, left: Collection[Column], right: Collection[Column]) -> tuple[Term, Term] | None:
    """A value of each side, if the condition says that they are equal."""
    match condition:
        case Term("==", (first, second)):
            pass
        case Term("not", (Term("is distinct", (first, second)),)) if first.type == second.type:
            first, second = null_safe_key(first), null_safe_key(second)
        case _:
            return None
    orders = ((first, second), (second, first))
    return next((pair for pair in orders if reads_only(pair[0], left) and reads_only(pair[1], right)), None)


def null_safe_key(value: Term) -> Term:
    """A null key matches nothing, but a null in a list equals itself."""
    return call("list", value)
