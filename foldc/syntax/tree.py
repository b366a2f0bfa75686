"""The syntax tree. Named tuples, because they cost a fraction of what dataclasses do at start-up."""

from __future__ import annotations

from typing import Literal, NamedTuple

from foldc.source import Diagnostic, Span


class Name(NamedTuple):
    span: Span
    text: str


class Number(NamedTuple):
    span: Span
    text: str


class String(NamedTuple):
    span: Span
    value: str


class Constant(NamedTuple):
    span: Span
    value: bool | None


class Operation(NamedTuple):
    """An operator, under the name that `foldc.plan.operations.apply` knows it by."""

    span: Span
    operator: str
    operands: tuple[Expression, ...]
    # How many levels of expression there are, from here down.
    depth: int


class Frame(NamedTuple):
    """`over 7 days`."""

    span: Span
    size: Number | Name
    unit: Name


class Sides(NamedTuple):
    """`over 2 before all after`, in which `all` is a name."""

    span: Span
    before: Number | Name | None
    after: Number | Name | None
    with_ties: bool


class Call(NamedTuple):
    span: Span
    function: Name
    arguments: tuple[Expression, ...] = ()
    order: tuple[SortKey, ...] = ()
    frame: Frame | Sides | None = None
    # After `where`.
    condition: Expression | None = None
    is_distinct: bool = False
    depth: int = 1


class Member(NamedTuple):
    span: Span
    record: Expression
    field: Name
    depth: int


class Entry(NamedTuple):
    """`name: value`, in a record."""

    span: Span
    name: Name
    value: Expression


class Record(NamedTuple):
    span: Span
    entries: tuple[Entry, ...]
    depth: int


class Comprehension(NamedTuple):
    span: Span
    value: Expression
    item: Name
    items: Expression
    condition: Expression | None = None
    depth: int = 1


Expression = Name | Number | String | Constant | Operation | Call | Member | Record | Comprehension


class SortKey(NamedTuple):
    span: Span
    value: Expression
    descending: bool
    nulls_first: bool


class Assignment(NamedTuple):
    span: Span
    name: Name
    value: Expression


class Argument(NamedTuple):
    span: Span
    name: Name | None
    value: Expression


class Pair(NamedTuple):
    """`left = right`, or one name that stands for both."""

    span: Span
    left: Name
    right: Name


class Field(NamedTuple):
    span: Span
    name: Name
    type: TypeName | None
    from_folder: bool = False
    default: Expression | None = None


class TypeName(NamedTuple):
    span: Span
    # None for a record, which has fields.
    name: Name | None
    numbers: tuple[Number, ...] = ()
    item: TypeName | None = None
    fields: tuple[Field, ...] = ()


class Filter(NamedTuple):
    span: Span
    condition: Expression


class Exists(NamedTuple):
    span: Span
    dataset: Name
    matches: tuple[Pair, ...] = ()
    condition: Expression | None = None
    negated: bool = False


class Set(NamedTuple):
    span: Span
    assignments: tuple[Assignment, ...]


class Select(NamedTuple):
    span: Span
    names: tuple[Name, ...]


class Drop(NamedTuple):
    span: Span
    names: tuple[Name, ...]


class Rename(NamedTuple):
    span: Span
    pairs: tuple[Pair, ...]


class Lookup(NamedTuple):
    span: Span
    dataset: Name
    matches: tuple[Pair, ...] = ()
    miss: Name | None = None


class Parse(NamedTuple):
    span: Span
    text: Expression
    pattern: Expression
    miss: Name | None


class Explode(NamedTuple):
    span: Span
    position: Name | None
    item: Assignment
    miss: Name | None


class Take(NamedTuple):
    span: Span
    rows: Expression


Step = Filter | Exists | Set | Select | Drop | Rename | Lookup | Parse | Explode | Take


class Map(NamedTuple):
    span: Span
    name: Name | None
    steps: tuple[Step, ...]


class Rollup(NamedTuple):
    span: Span
    word: Literal["rollup", "cube"]
    keys: tuple[Assignment, ...]


class Reduce(NamedTuple):
    span: Span
    name: Name | None
    # A plain key `k` is `k = k`.
    keys: tuple[Assignment | Rollup, ...] = ()
    results: tuple[Assignment, ...] = ()


class Window(NamedTuple):
    span: Span
    name: Name | None
    keys: tuple[Assignment, ...] = ()
    order: tuple[SortKey, ...] = ()
    steps: tuple[Step, ...] = ()


class AsOf(NamedTuple):
    span: Span
    mine: Name
    operator: str
    theirs: Name


class Join(NamedTuple):
    span: Span
    name: Name | None
    dataset: Name
    matches: tuple[Pair, ...] = ()
    condition: Expression | AsOf | None = None
    miss: Name | None = None


class Union(NamedTuple):
    span: Span
    dataset: Name


class SetOperation(NamedTuple):
    span: Span
    word: Literal["intersect", "except"]
    dataset: Name


class Repeat(NamedTuple):
    span: Span
    times: Expression
    phases: tuple[Phase, ...]
    until_stable: bool = False


class Barrier(NamedTuple):
    span: Span
    name: Name | None


class Unique(NamedTuple):
    span: Span
    names: tuple[Name, ...]


Check = Unique | Exists | Expression


class Assertion(NamedTuple):
    span: Span
    word: Literal["assert", "warn"]
    name: Name | None
    checks: tuple[Check, ...]


class Use(NamedTuple):
    """A use of a stage."""

    span: Span
    name: Name
    arguments: tuple[Argument, ...] = ()


Phase = Map | Reduce | Window | Join | Union | SetOperation | Repeat | Barrier | Assertion | Use


class Read(NamedTuple):
    span: Span
    format: Name
    arguments: tuple[Argument, ...]
    # The columns, or the name of a type that lists them.
    fields: tuple[Field, ...] | None
    type: Name | None = None


class Rows(NamedTuple):
    """A dataset written in place."""

    span: Span
    records: Expression


class Merge(NamedTuple):
    span: Span
    keys: tuple[Name, ...]
    # After `delete when`.
    deletion: Expression | None = None


class Sink(NamedTuple):
    span: Span
    # None for `print`.
    format: Name | None
    arguments: tuple[Argument, ...] = ()
    bins: tuple[Name, ...] = ()
    merge: Merge | None = None
    order: tuple[SortKey, ...] = ()
    limit: Expression | None = None
    offset: Expression | None = None


class Parameter(NamedTuple):
    span: Span
    name: Name
    type: TypeName
    default: Expression | None


class Imported(NamedTuple):
    span: Span
    name: Name
    pure: bool


class Import(NamedTuple):
    span: Span
    names: tuple[Imported, ...]
    path: String
    options: tuple[Argument, ...] = ()


class Alias(NamedTuple):
    span: Span
    name: Name
    type: TypeName


class Fn(NamedTuple):
    span: Span
    name: Name
    parameters: tuple[Parameter, ...]
    value: Expression


class Stage(NamedTuple):
    span: Span
    name: Name
    parameters: tuple[Parameter, ...] = ()
    # A `map` stage is one phase that has the stage's name.
    phases: tuple[Phase, ...] = ()


class Chain(NamedTuple):
    """A named dataset or an output. The checker refuses one that is both or neither."""

    span: Span
    name: Name | None
    start: Read | Rows | Name
    phases: tuple[Phase, ...]
    sink: Sink | None


Statement = Parameter | Import | Alias | Fn | Stage | Chain


class Token(NamedTuple):
    # A terminal of the grammar, or one of the kinds in `foldc.syntax.tokens`.
    type: str
    text: str
    span: Span
    starts_line: bool


class File(NamedTuple):
    statements: tuple[Statement, ...]
    errors: tuple[Diagnostic, ...]
    # The words of the statements that could not be parsed: any of them may be a name that those define.
    unparsed_words: frozenset[str]
    # Each statement's tokens as the parser took them, with keywords and breaks settled.
    tokens: tuple[tuple[Token, ...], ...]
    comments: tuple[Token, ...]


def is_null(written: Expression) -> bool:
    return isinstance(written, Constant) and written.value is None
