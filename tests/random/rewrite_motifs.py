"""The shapes that have work to spare: nested reduces, early enrichment, and things done twice or for nothing."""

from tests.random import steps
from tests.random.chains import Chain
from tests.random.expressions import Expressions, listing, quoted
from tests.random.script import block

_COMPARED = ["int", "int", "text", "date", "float", "money", "bool"]


def _costly(chain):
    """A call that is worth sparing, and its sort."""
    script = chain.script
    if not (texts := chain.names("text")):
        return "1", "int"
    text = quoted(script.random.choice(texts))
    calls = [f'extract({text}, "[a-z]+")', f'replace_regex({text}, "[aeiou]", "_")']
    calls += [call for call in (f"initial({text})",) if script.allows(call)] * 3
    return script.random.choice(calls), "text"


def _enrich(chain):
    script = chain.script
    if script.chance(0.5):
        return steps.lookup_step(script, chain.columns, script.weighted({"null": 3, "drop": 2}))
    name = script.new_column(chain.columns)
    call, chain.columns[name] = _costly(chain)
    return [f"set {quoted(name)} = {call}"]


def nearest_of_a_few(chain):
    """A join without keys, and a reduce by columns of one side, which may or may not tell its rows apart."""
    script = chain.script
    chain.keep(lambda sort: sort != "rough")
    is_unique = script.chance(0.5)
    keys = chain.reduce(chain.some_keys()) if is_unique else chain.some_keys()
    chain.keep(lambda sort: sort != "rough")
    if not keys:
        return
    shape = {}
    for sort in ("int", *script.some(_COMPARED, 1, 2)):
        shape[script.new_column(chain.columns, shape)] = sort
    few = script.read(shape, script.rows(shape)[: script.random.choice([1, 3, 5, 5])])
    chain.columns |= shape
    values = Expressions(script, chain.columns)
    condition = "true" if script.chance(0.6) else values.any(["bool"])[0]
    if script.chance(0.7):
        chain.add([f"join {script.define(few, 't')} where {condition} else drop"])
    else:
        ours, chain.lines = script.define(chain.lines, "t"), list(few)
        chain.add([f"join {ours} where {condition} else drop"])
    if script.chance(0.3):
        chain.filter()
    results, lines = {name: chain.columns[name] for name in keys}, []
    for _ in range(script.random.randint(0, 3)):
        (value, sort), key = values.any(_COMPARED), values.any(_COMPARED)[0]
        call, sort = script.random.choice(
            [
                (f"min_by({value}, {key})", sort),
                (f"max_by({value}, {key})", sort),
                (f"min({value})", sort),
                (f"max({value})", sort),
                (f"count({value})", "int"),
                (f"count_if({values.any(['bool'])[0]})", "int"),
            ]
        )
        results[name := script.new_column(results, chain.columns)] = sort
        lines.append(f"{quoted(name)} = {call}")
    chain.columns = results
    chain.add(block(f"reduce by {listing(keys)}", lines))


def reduce_of_reduce(chain):
    script = chain.script
    chain.keep(lambda sort: sort != "rough")
    keys, ints = chain.some_keys(2, 2), chain.names("int")
    if len(keys) < 2 or not ints:
        return
    name, value = script.new_column(chain.columns), quoted(script.random.choice(ints))
    fine = script.random.choice(["count()", f"count({value})", f"min({value})", f"max({value})"])
    merging = "sum" if fine.startswith("count") else fine[:3]
    merging = merging if script.chance(0.6) else script.random.choice(["min", "max", "count"])
    chain.add(block(f"reduce by {listing(keys)}", [f"{quoted(name)} = {fine}"]))
    keys = keys[: script.chance(0.85)]
    chain.columns = {key: chain.columns[key] for key in keys} | {name: "big"}
    chain.add(
        block(f"reduce by {listing(keys)}" if keys else "reduce", [f"{quoted(name)} = {merging}({quoted(name)})"])
    )


def enrich_then_choose(chain):
    script = chain.script
    chain.keep(lambda sort: sort != "rough")
    if script.chance(0.3):
        chain.reduce(chain.some_keys(), splittable=True)
        chain.keep(lambda sort: sort != "rough")
    order = chain.order()
    chain.map(_enrich(chain))
    if not order or script.chance(0.5):
        chain.window([] if script.chance(0.5) else None, takes=True)
    else:
        chain.add([f'write jsonl("out/{script.new_name("o")}.jsonl"){order} limit {script.count()}'])
        script.statements.append("\n".join(chain.lines))
        chain.lines, chain.columns = script.read_anything()


def filters_after_shared_map(chain):
    script = chain.script
    tested = list(chain.columns)
    chain.map(_enrich(chain))
    for _ in range(script.random.randint(1, 2)):
        branch = chain.branch()
        branch.filter(tested) if script.chance(0.85) else branch.map()
        branch.write()
    chain.filter(tested)


def values_after_shared_phase(chain):
    """Branches keep some values of one column, which may or may not be a key of the phase that they share."""
    script = chain.script
    keys = script.random.choice([chain.reduce, chain.window, chain.join])()
    if script.chance(0.4):
        chain.map()
    plain = [name for name in (*chain.names("int"), *chain.names("text")) if name in keys or script.chance(0.3)]
    if not plain:
        return
    name = script.random.choice(plain)
    values = Expressions(script, chain.columns)
    sort = "int" if name in chain.names("int") else "text"
    for branch in [*(chain.branch() for _ in range(script.random.randint(1, 2))), chain]:
        first, second = values.constant(sort), values.constant(sort)
        test = script.weighted({f"== {first}": 4, f"in [{first}, {second}]": 4, f"!= {first}": 1})
        branch.map([f"filter {quoted(name)} {test}"])
        if branch is not chain:
            branch.write()


def value_twice(chain):
    """The first use may be guarded, or have an impure call."""
    script = chain.script
    call, sort = _costly(chain)
    if (ints := chain.names("int")) and script.allows("seen(") and script.chance(0.7):
        call, sort = f"seen(0, {quoted(ints[0])})", "int"
    first = script.random.choice([f"{call} is not null", f"{Expressions(script, chain.columns).any(['bool'])[0]}"])
    name = script.new_column(chain.columns)
    chain.map([f"filter ({first}) or {call} is null"])
    if script.chance(0.5):
        chain.columns[name] = sort
        chain.map([f"set {quoted(name)} = {call}"])
    else:
        other = script.new_column(chain.columns, [name])
        chain.columns = {name: sort, other: "int"}
        counts = f"count({call}) + count({call}) + count_distinct({call})"
        chain.add(block(f"reduce by {quoted(name)} = {call}", [f"{quoted(other)} = {counts}"]))


def equal_branches(chain):
    """Both begin alike, and may reduce by the same keys."""
    script = chain.script
    branch = chain.branch()
    lines = [*steps.filter_step(script, chain.columns), *_enrich(chain)] * script.chance(0.7)
    if lines:
        branch.columns = dict(chain.columns)
    else:
        chain.columns = dict(branch.columns)
    keys = chain.some_keys() if script.chance(0.6) else None
    for each in (branch, chain):
        each.map(lines)
        each.reduce(keys if script.chance(0.7) else None) if keys else each.map()
    branch.write()


def unused_phase(chain):
    """An outer join or a window whose columns are dropped."""
    script = chain.script
    chain.keep(lambda sort: sort != "rough")
    keys = [name for name in chain.some_keys(2, 2) if chain.columns[name] in _COMPARED]
    name = script.new_column(chain.columns)
    if not keys or script.chance(0.25):
        chain.add(block("window", [f"set {quoted(name)} = count()"]))
    else:
        shape = {key: chain.columns[key] for key in keys}
        table = chain.branch() if script.chance(0.5) else Chain(script, script.read(shape, script.rows(shape)), shape)
        table.add(block(f"reduce by {listing(keys)}", [f"{quoted(name)} = count()"]))
        table.map([f"select {quoted(keys[0])}, {quoted(name)}"])
        chain.add([f"join {script.define(table.lines, 't')} on {quoted(keys[0])} else null"])
    chain.map([f"drop {quoted(name)}"])


REWRITE_MOTIFS = {
    nearest_of_a_few: 1.5,
    reduce_of_reduce: 0.7,
    enrich_then_choose: 1.5,
    filters_after_shared_map: 1,
    values_after_shared_phase: 1,
    value_twice: 1,
    equal_branches: 1,
    unused_phase: 0.7,
}
