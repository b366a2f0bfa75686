"""The shape in which a reduce can begin before a join, and unsound versions of that rule."""

from dataclasses import replace

from tests.random import steps
from tests.random.expressions import quoted


def totals_after_join(chain):
    """The totals are of one side, and the groups mostly of the other."""
    script = chain.script
    before = set(chain.columns)
    keys = chain.join()
    ours, theirs = ([name for name in chain.columns if (name in before) == is_ours] for is_ours in (True, False))
    totalled, grouped = (ours, theirs) if script.chance(0.6) else (theirs, ours)
    grouped = [name for name in (*grouped, *keys) if chain.columns[name] in ("int", "text", "bool", "date")]
    by = script.some(list(dict.fromkeys(grouped)), 0, 2) if grouped else []
    if by and script.chance(0.3):
        chain.map(steps.filter_step(script, chain.columns, by))
    if totalled and script.chance(0.25):
        chain.reduce(by, splittable=True, arguments={name: chain.columns[name] for name in totalled})
        return
    forms = ["count({})", "sum({})", "sum({})", "min({})", "max({})", "sum(coalesce({}, 1))", "sum(6 // {})"]
    ints = [quoted(name) for name in totalled if chain.columns[name] == "int"]
    results, lines = {name: chain.columns[name] for name in by}, []
    for form in ["count()", *(script.some(forms, 0, 2) if ints else ())]:
        results[name := script.new_column(chain.columns, results)] = "int"
        lines.append(f"{quoted(name)} = {form.format(script.random.choice(ints or ['']))}")
    chain.columns = results
    chain.add([f"reduce {'by ' * bool(by)}{', '.join(map(quoted, by))} {{ {', '.join(lines)} }}"])


def ignoring_padding(aggregate_side, draft, join, side):
    early = aggregate_side(draft, replace(join, miss="drop"), side)
    if early:
        draft.put(replace(draft.nodes[join.id], miss=join.miss))
    return early


EARLY_MOTIFS = {totals_after_join: 3}
