"""Python names for columns, tables and phases, as close to the pipeline's own as is safe."""

import builtins
import keyword
import re
from collections.abc import Hashable, Iterable

from foldc.functions.catalog import AGGREGATORS, BUILTINS
from foldc.planner.names import Names

# Generated code never uses these built-ins, so a column may hide them.
_HIDDEN = {"type", "bytes", "id", "hash", "input", "format", "object", "range", "help", "license", "credits"}
_HIDDEN |= {"copyright", "exit", "quit"}

# All else that generated code may call, by the module that defines it.
_HELPERS = {
    "collections": "deque",
    "datetime": "date datetime",
    "decimal": "Decimal",
    "itertools": "chain",
    "foldc.functions.arithmetic": "add_floats",
    "foldc.functions.correlation": "Comoments",
    "foldc.functions.limits": "EXACT_DECIMALS fit_decimal fit_int",
    "foldc.functions.moving": "moving_aggregate row_moves time_moves",
    "foldc.functions.ordering": "ascending_key sort_key",
    "foldc.functions.partial_aggregates": "Moments",
    "foldc.functions.patterns": "compiled_regex",
    "foldc.runtime.engines.hadoop.declarations": "KeyField",
    "foldc.runtime.engines.hadoop.grouping": "MAPPER_GROUPS TRIAL_GROUPS rows_to_pass "
    "by_key cogrouped collected sorted_in_memory",
    "foldc.runtime.engines.hadoop.keys": "key_encoder",
    "foldc.runtime.engines.hadoop.matching": "matched_rows",
    "foldc.runtime.engines.hadoop.writers": "row_count",
    "foldc.model.errors": "JobError",
    "foldc.model.types": "BOOL DATE FLOAT INT TEXT TIMESTAMP decimal_type list_type record_type",
}
_IMPLEMENTATIONS = [overload.python for overloads in BUILTINS.values() for overload in overloads]
_IMPLEMENTATIONS += [aggregator.python for aggregator in AGGREGATORS.values()]
MODULE_OF = {name: module for module, names in _HELPERS.items() for name in names.split()}
MODULE_OF |= {python.__name__: python.__module__ for python in _IMPLEMENTATIONS}

# Variables are in lower case.
RESERVED = frozenset(filter(str.islower, {*keyword.kwlist, *MODULE_OF, "task", *(set(dir(builtins)) - _HIDDEN)}))


class Identifiers(Names):
    def __init__(self, taken: Iterable[str] = ()) -> None:
        super().__init__(taken)
        self._given: dict[Hashable, str] = {}

    def new(self, wish: str) -> str:
        stem = re.sub("[^A-Za-z0-9]+", "_", wish).strip("_").lower()
        return super().new(stem if stem[:1].isalpha() else f"value_{stem}")

    def of(self, thing: Hashable, wish: str) -> str:
        """The same name each time for the same thing."""
        if thing not in self._given:
            self._given[thing] = self.new(wish)
        return self._given[thing]
