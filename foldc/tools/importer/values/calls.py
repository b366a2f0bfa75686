"""Reads the nodes of sqlglot's that are calls or operators, as a name and arguments."""

from dataclasses import dataclass, field

from sqlglot import exp

from foldc.tools.importer.refusals import refuse_other_parts
from foldc.tools.importer.values.site import SqlSite

_BOTH = ("this", "expression")
# For each class: its name in the tables, and its arguments.
_NODES: dict[type[exp.Expr], tuple[str, tuple[str, ...]]] = {
    exp.Add: ("+", _BOTH),
    exp.Sub: ("-", _BOTH),
    exp.Mul: ("*", _BOTH),
    exp.Div: ("/", _BOTH),
    exp.IntDiv: ("//", _BOTH),
    exp.Mod: ("%", _BOTH),
    exp.Pow: ("pow", _BOTH),
    exp.Neg: ("negate", ("this",)),
    exp.EQ: ("==", _BOTH),
    exp.NEQ: ("!=", _BOTH),
    exp.LT: ("<", _BOTH),
    exp.LTE: ("<=", _BOTH),
    exp.GT: (">", _BOTH),
    exp.GTE: (">=", _BOTH),
    exp.NullSafeEQ: ("is_not_distinct", _BOTH),
    exp.NullSafeNEQ: ("is_distinct", _BOTH),
    exp.DPipe: ("||", _BOTH),
    exp.If: ("if", ("this", "true", "false")),
    exp.Like: ("like", _BOTH),
    exp.ILike: ("ilike", _BOTH),
    exp.RegexpLike: ("regexp_like", _BOTH),
    exp.RegexpILike: ("regexp_i_like", _BOTH),
    exp.RegexpFullMatch: ("regexp_full_match", _BOTH),
    exp.Substring: ("substring", ("this", "start", "length")),
    exp.StrPosition: ("str_position", ("this", "substr")),
    exp.Trim: ("trim", _BOTH),
    exp.Concat: ("concat", ("expressions",)),
    exp.Array: ("array", ("expressions",)),
    exp.Bracket: ("subscript", ("this", "expressions")),
    exp.JSONExtractScalar: ("json_extract_scalar", _BOTH),
    exp.Count: ("count", ("this", "expressions")),
    exp.Sum: ("sum", ("this",)),
    exp.Avg: ("avg", ("this",)),
    exp.Min: ("min", ("this",)),
    exp.Max: ("max", ("this",)),
    exp.GroupConcat: ("group_concat", ("this", "separator")),
}
# What sqlglot notes of a dialect's rules, which the tables know for themselves.
_NOTES = ("safe", "typed", "big_int", "zero_start", "coalesce", "source_offset", "null_separator_is_empty")
# What the translator reads itself.
_HANDLED: dict[type[exp.Expr], str] = {exp.Like: "negate", exp.ILike: "negate", exp.Trim: "position"}


def function_name(node: exp.Expr) -> str:
    """Empty for a node that is no call."""
    if isinstance(node, exp.Anonymous):
        return node.name.lower()
    if isinstance(node, exp.Trim):
        return f"trim_{node.text('position').lower() or 'both'}"
    return _NODES[type(node)][0] if type(node) in _NODES else ""


def arguments_of(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.Anonymous):
        refuse_other_parts(node, "this", "expressions")
        return list(node.expressions)
    _, keys = _NODES[type(node)]
    refuse_other_parts(node, *keys, *_NOTES, _HANDLED.get(type(node), ""))
    values = [node.args[key] for key in keys if node.args.get(key)]
    return [each for value in values for each in (value if isinstance(value, list) else [value])]


@dataclass
class AggregateCall:
    """A call of an aggregate or window function, with the clauses that sqlglot nests around and inside it."""

    name: str = ""
    arguments: list[exp.Expr] = field(default_factory=list)
    distinct: bool = False
    order: list[exp.Ordered] = field(default_factory=list)
    where: exp.Expr | None = None
    ignores_nulls: bool = False


def aggregate_call(site: SqlSite) -> AggregateCall:
    call = AggregateCall()
    (function,) = _unwrapped(site.node, call)
    call.name = function_name(function)
    if not call.name:
        raise site.refusal()
    call.arguments = [each for node in arguments_of(function) for each in _unwrapped(node, call)]
    match call.name, call.arguments, call.order:
        case "count", [exp.Star() as star], _:
            refuse_other_parts(star)
            call.arguments = []
        case "collect_set", _, _:
            call.distinct = True
        case "percentile_cont", [share], [key] if not key.args.get("desc"):
            call.arguments, call.order = [key.this, share], []
        case "percentile_cont" | "quantile_cont", _, [_, *_]:
            raise site.refusal("its order must be one ascending key", "take the share from the other end")
        case "first" | "last" | "first_value" | "last_value" | "any_value", [value, exp.Boolean(this=flag)], _:
            call.arguments, call.ignores_nulls = [value], flag
    return call


def _unwrapped(node: exp.Expr, call: AggregateCall) -> list[exp.Expr]:
    """What is inside the clauses, which are added to the call. An aggregate among its arguments keeps its own."""
    match node:
        case exp.Distinct():
            refuse_other_parts(node, "expressions")
            call.distinct, inner = True, node.expressions
        case exp.Order():
            refuse_other_parts(node, "this", "expressions")
            call.order, inner = node.expressions, [node.this]
        case exp.WithinGroup() if not call.name:
            call.order, inner = node.expression.expressions, [node.this]
        case exp.Filter() if not call.name:
            call.where, inner = node.expression.this, [node.this]
        case exp.IgnoreNulls() | exp.RespectNulls():
            call.ignores_nulls, inner = isinstance(node, exp.IgnoreNulls), [node.this]
        case _:
            return [node]
    return [each for part in inner for each in _unwrapped(part, call)]
