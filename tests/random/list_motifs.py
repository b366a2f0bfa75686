"""Chains with written rows and comprehensions, and unsound ways to compute an item."""

from foldc.plan.expressions import Comprehension, columns_in, is_item, walk
from foldc.plan.steps import Filter
from tests.random.chains import Chain
from tests.random.expressions import Expressions
from tests.random.steps import explode_step

_COLUMNS = {"k": "int", "s": "text", "m": "money", "l": "ints"}


def written_rows(other):
    script = other.script
    constants = Expressions(script, {})

    def record():
        fields = script.some(_COLUMNS.items(), len(_COLUMNS), len(_COLUMNS))
        return "{ " + ", ".join(f"{name}: {constants.constant(sort)}" for name, sort in fields) + " }"

    chain = Chain(script, [f"rows [{', '.join(record() for _ in range(script.random.randint(1, 4)))}]"], _COLUMNS)
    chain.map(explode_step(script, chain.columns))
    script.weighted({chain.map: 1, chain.window: 2, chain.reduce: 1, chain.join: 1})()
    chain.name()
    chain.write()


def guarded_items(other):
    """A call that ignores the item, comes twice, and fails but for the condition. Another is shared."""
    script, columns = other.script, {"n": "int", "l": "ints"}
    chain = Chain(script, script.read(columns, script.rows(columns)), columns)
    call = script.random.choice(["bits(n)", "length(extract(text(6 // n), '[0-9]'))"])
    chain.map(
        [
            f"set a = [{call} + it for it in l if n != 0], b = [{call} for it in l if it == n and it != 0]",
            "set c = extract(text(n), '[12]'), d = length(extract(text(n), '[12]'))",
        ]
    )
    chain.columns |= {"a": "ints", "b": "ints", "c": "text", "d": "int"}
    chain.write()


def exploded_items(chain):
    script = chain.script
    template = script.random.choice(["[6 // it for it in $ints if it != 0]", "[it for it in $ints if $bool]", "$ints"])
    items, name = Expressions(script, chain.columns).fill(template), script.new_name("e")
    if script.chance(0.5):
        chain.map([f"explode {name} = {items}"])
    else:
        chain.map([f"set items = {items}", f"explode {name} = items", "drop items"])
    chain.columns[name] = "int"


def filtering_last(on_rows, *arguments):
    return sorted(on_rows(*arguments), key=lambda step: isinstance(step, Filter))


def ignoring_conditions(sure_calls, *values):
    inside = (part.arguments[2] for part in walk(*values) if isinstance(part, Comprehension))
    return (call for call in sure_calls(*values, *inside) if not any(map(is_item, columns_in(call))))


LIST_MOTIFS = {written_rows: 0.7, guarded_items: 0.3, exploded_items: 0.7}
