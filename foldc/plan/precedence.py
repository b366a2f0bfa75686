"""How operators are written, and how tightly they bind."""

IF, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, ATOM = range(9)
# For each operator: its form, how tightly it binds, and how tightly each operand must.
OPERATOR_FORMS = {
    **{sign: (f"{{}} {sign} {{}}", COMPARISON, (SUM, SUM)) for sign in ("==", "!=", "<", "<=", ">", ">=")},
    **{sign: (f"{{}} {sign} {{}}", SUM, (SUM, PRODUCT)) for sign in ("+", "-")},
    **{sign: (f"{{}} {sign} {{}}", PRODUCT, (PRODUCT, SIGN)) for sign in ("*", "/", "//", "%")},
    "not": ("not {}", NOT, (NOT,)),
    "negate": ("-{}", SIGN, (ATOM,)),
    "is null": ("{} is null", COMPARISON, (SUM,)),
    "is distinct": ("{} is distinct from {}", COMPARISON, (SUM, SUM)),
    "between": ("{} between {} and {}", COMPARISON, (SUM, SUM, SUM)),
    "index": ("{}[{}]", ATOM, (ATOM, IF)),
    "row total": ("{} + {}", SUM, (SUM, SUM)),
    "shown row": ("the row as text", ATOM, ()),
}
