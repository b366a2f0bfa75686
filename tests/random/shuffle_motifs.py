"""The shapes in which reducers share a shuffle, or must not."""

from tests.random import steps
from tests.random.chains import Chain
from tests.random.expressions import Expressions, listing, quoted

_KEY_SORTS = ("int", "text", "date", "float", "money", "bool")


def _shuffled(script, keys):
    return script.random.sample(keys, len(keys))


def _sometimes_map(chain):
    script = chain.script
    if script.chance(0.25):
        step = script.random.choice([steps.filter_step, steps.impure_step, steps.lookup_step, steps.explode_step])
        chain.map(step(script, chain.columns))


def _sometimes_grouped(chain, keys, probability):
    script = chain.script
    if script.chance(probability) and all(key in chain.columns for key in keys):
        script.random.choice([chain.reduce, chain.reduce, chain.window])(_shuffled(script, keys))
        _sometimes_map(chain)


def _joined(chain, keys):
    """Gives our keys, or else the other side's copies of them."""
    script = chain.script
    shape = {key: chain.columns[key] for key in keys} | {script.new_column(chain.columns): "int"}
    other = Chain(script, script.read(shape, script.rows(shape)[:12]), shape)
    _sometimes_grouped(other, keys, 0.5)
    if any(other.columns.get(key) != shape[key] for key in keys):
        return keys
    for name in [name for name in other.columns if name not in keys and name in chain.columns]:
        new = script.new_column(chain.columns, other.columns)
        other.columns[new] = other.columns.pop(name)
        other.map([f"rename {quoted(new)} = {quoted(name)}"])
    copies = [_copied(other, key, chain.columns) for key in keys] if script.chance(0.4) else keys
    miss = script.weighted({"drop": 3, "null": 3, "both": 2})
    chain.add([f"join {script.define(other.lines, 't')} on {listing(_shuffled(script, keys))} else {miss}"])
    chain.columns = other.columns | chain.columns
    return copies


def _copied(chain, key, taken=()):
    name = chain.script.new_column(chain.columns, taken)
    chain.columns[name] = chain.columns[key]
    chain.map([f"set {quoted(name)} = {quoted(key)}"])
    return name


def _united(chain, keys):
    script = chain.script
    shape = {key: chain.columns[key] for key in keys}
    other = Chain(script, script.read(shape, script.rows(shape)), shape)
    for side in (chain, other):
        side.add([f"reduce by {listing(_shuffled(script, keys))} {{ total = count() }}"])
    chain.add([f"union {script.define(other.lines, 't')}"])
    chain.columns = shape | {"total": "int"}
    return keys


def shared_shuffle(chain):
    """Reduces, windows, joins and unions in a row, on the same keys in any order and under any name."""
    script = chain.script
    keys = script.some([name for name, sort in chain.columns.items() if sort in _KEY_SORTS and name != "total"], 1, 2)
    if not keys:
        return
    _sometimes_grouped(chain, keys, 0.5)
    for _ in range(script.random.randint(1, 2)):
        if any(chain.columns.get(key) not in _KEY_SORTS for key in keys):
            return
        if script.chance(0.2):
            keys = [_copied(chain, key) for key in keys]
        keys = script.weighted({_joined: 3, _united: 1})(chain, keys)
        _sometimes_map(chain)
    _sometimes_grouped(chain, keys, 0.7)


def few_reducers(chain):
    """A window by a bool, and then work that more tasks could share."""
    script = chain.script
    flag = script.new_column(chain.columns)
    chain.map([f"set {quoted(flag)} = {Expressions(script, chain.columns).any(['bool'])[0]}"])
    chain.columns[flag] = "bool"
    chain.window([flag])
    if script.chance(0.5):
        chain.map(script.random.choice([steps.impure_step, steps.explode_step])(script, chain.columns))
    else:
        chain.reduce(list(dict.fromkeys([flag, *chain.some_keys()])))


SHUFFLE_MOTIFS = {shared_shuffle: 3, few_reducers: 0.5}
