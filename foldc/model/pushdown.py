"""A pushdown: the predicates, projection and partial aggregates that run inside the loop that parses a text input.

Every declared column of every row is still checked. Only a derivation that has a `failure` can fail.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from foldc.model.types import BOOL, TEXT, Type

# The name of a declared, source or derived column, and then the name of a field for each record on the way.
Path = tuple[str, ...]

# The widest decimal that a scan compares, groups by or aggregates.
SCAN_PRECISION = 18
# The longest program of a regex. scanner.h has the same limit.
MOST_INSTRUCTIONS = 256
# Each comparison, and the one that says the same with its operands swapped.
MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class ParamValue(NamedTuple):
    """Stands for the value of a param, which has the type of what it is compared with."""

    name: str


class ScanPredicate(NamedTuple):
    """Keeps the rows whose value passes. A null passes none."""

    # Of a scalar, which is compared as in the language. `not null` takes any type.
    path: Path
    # A text passes one of the last three if it does so for any of the values.
    operator: Literal["in", "not in", "<", "<=", ">", ">=", "not null", "contains", "starts_with", "ends_with"]
    # Each as `format_value` gives it for the column's type. An ordering has one, and `not null` none.
    values: tuple[str | ParamValue, ...] = ()


class Instruction(NamedTuple):
    """A step of a regex's program. One that does not hold goes back to the other way of the last fork."""

    operation: Literal[
        # Takes one of the characters; as many as it can, from `first` to `second`; all, and at least `first` (0 or 1).
        "consume", "consume_some", "skip",
        # Goes on `first` instructions from here. The other way of a fork is `second` from here.
        "fork", "jump",
        # Notes the position in slot `first`: a group has two. With `second`, going back undoes that.
        "save",
        # Holds at the start or after one of the characters; at the end or before one.
        "at_start", "at_end",
        # Holds if `first` says whether just one of the position's neighbours is among the characters.
        "at_boundary",
        "accept",
    ]  # fmt: skip
    # The first and last of each range, in ascending order.
    characters: str = ""
    first: int = 0
    second: int = 0


class ScanRegex(NamedTuple):
    """A regex for Python's `re`, and the same as a program for the scanner."""

    python: str
    group_count: int
    program: tuple[Instruction, ...]
    # At worst, the time that `re` takes grows as this power of the text's length.
    degree: int
    # Every match holds this text.
    required: str = ""
    # If the regex and its group are just `first` or more of some characters, the `skip` that says so.
    only_run: Instruction | None = None


class ScanFailure(NamedTuple):
    """The message with which a text fails the job. The text stands between the parts, in quotes or as `null`."""

    before: str
    after: str


class ScanMatch(NamedTuple):
    """Derives from a text's first match the bool `name`, which says if there is one, and a column for each group."""

    path: Path
    regex: ScanRegex
    name: str
    captures: tuple[str, ...] = ()
    # For a miss or a null.
    failure: ScanFailure | None = None
    # It runs on just the rows that pass this many of the predicates.
    predicates_before: int = 0

    @property
    def fields(self) -> list[tuple[str, Type]]:
        return [(self.name, BOOL), *((name, TEXT) for name in self.captures)]


class ScanConversion(NamedTuple):
    """Derives the number, date or timestamp that a text spells."""

    path: Path
    name: str
    type: Type
    format: str | None = None
    # For a text that spells none. Only an int may do without, and is then null.
    failure: ScanFailure | None = None
    predicates_before: int = 0

    @property
    def fields(self) -> list[tuple[str, Type]]:
        return [(self.name, self.type)]


ScanFunction = Literal[
    "", "day", "hour", "minute", "hour_of_day", "quotient", "remainder", "contains", "starts_with", "split"
]


class ScanColumn(NamedTuple):
    name: str
    path: Path
    # `day`, `hour` and `minute` cut a timestamp down to the start of that unit; it stays a timestamp.
    # `hour_of_day` gives the start of the same hour on the first day of 1970.
    # `quotient` and `remainder` are `//` and `%` of an int by `argument`, which spells an int above 0.
    # `contains` and `starts_with` give a bool for a text and `argument`.
    # `split` gives a row for each item of `split(text, argument)`, for one ASCII character. With a `regex`, which
    # matches no empty text and has one group, the items are those of `extract_all`. Only one column has it.
    function: ScanFunction = ""
    argument: str = ""
    regex: ScanRegex | None = None


AggregateFunction = Literal["count", "sum", "min", "max", "count_distinct", "lower", "upper"]
HOLISTIC = ("count_distinct", "lower", "upper")


class ScanAggregate(NamedTuple):
    """A partial aggregate. A count is an int, and a sum of ints or decimals a decimal of the greatest precision.

    The last three functions are holistic. They are of a column that is a key of the only grouping, and are null unless
    the scan has held all of that column's values. Then one group has them for each value of the other keys, and the
    column is null. `lower` and `upper` are the sorted values on either side of `share`, and come in its order. With
    them, each value that the column does give stands for one row.
    """

    name: str
    function: AggregateFunction
    # Empty counts rows. `count` takes any type, `count_distinct` a key's, and the others a number, date or timestamp.
    path: Path = ()
    share: float = 0.0


class ScanTopN(NamedTuple):
    """Lets the scan drop any row that has `rows` others with the same keys strictly before it."""

    # Names of columns, none of which is a list, a record or a wider decimal.
    keys: tuple[str, ...]
    # Each with whether it is descending.
    order: tuple[tuple[str, bool], ...]
    rows: int | ParamValue
    # More rows, which an `offset` will skip.
    skipped: int | ParamValue = 0
    # The columns of `order` whose nulls do not come last.
    nulls_first: tuple[str, ...] = ()

    def with_values(self, parameters: Mapping[str, Any]) -> "ScanTopN":
        """With all the rows to keep in `rows`, as a number."""
        terms = (parameters[each.name] if isinstance(each, ParamValue) else each for each in (self.rows, self.skipped))
        return self._replace(rows=sum(terms), skipped=0)


class Pushdown(NamedTuple):
    """Without groupings, gives the columns of the rows that pass. With them, gives groups: any number for each key.

    A group has the columns, then the aggregates, and then, if there are several groupings, the index of its own
    as the int `grouping`. Columns that are no key of its grouping are null.
    """

    columns: tuple[ScanColumn, ...]
    predicates: tuple[ScanPredicate, ...] = ()
    # Each is the names of its keys, which may be none. A key is no list, record, float or wider decimal.
    groupings: tuple[tuple[str, ...], ...] = ()
    aggregates: tuple[ScanAggregate, ...] = ()
    # Tried on every row, before `predicates`. They drop nothing: the scan only tells whether all rows passed them.
    watched: tuple[ScanPredicate, ...] = ()
    # In the order in which they run. Each gives nulls for a null.
    derived: tuple[ScanMatch | ScanConversion, ...] = ()
    # Only without groupings.
    top: ScanTopN | None = None
    # Whether its groups go straight into a join. They then save only a probe for each row, and must be cheap to find.
    is_joined: bool = False
