"""The base of all formats: their options, and the capabilities that other code asks for in place of a format's name.

An instance holds the options of one `read` or `write`, as in `Csv(separator=";")`. The file formats are in
`foldc.runtime.io.formats`, and those of tables in `foldc.runtime.io.tables`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import IO, Any, ClassVar, Literal, NamedTuple, Self

from foldc.model.types import INT, TEXT, Type

Columns = tuple[tuple[str, Type], ...]
# Takes an option's literal value, or None if it is no literal. Raises ValueError, whose text follows the option's name.
Validator = Callable[[Any], object]


class _Option(NamedTuple):
    default: Any
    validate: Validator


class Templated:
    """The validator of an option that takes params, as a path does. Until a run binds them, it holds a template."""

    def __init__(self, type: Type) -> None:
        self.type = type

    def __call__(self, value: Any) -> None:
        if self.type == TEXT and not (isinstance(value, str) and value):
            raise ValueError("must be a string that is not empty, or a param")
        if self.type == INT and not (type(value) is int and value >= 0):
            raise ValueError("must be a whole number from 0, or a param of type int")


def option(default: Any, validate: Validator) -> Any:
    """Declares an attribute of a format as an option of `read`."""
    return _Option(default, validate)


def string(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a string, written out")
    return value


def column_name(value: Any) -> None:
    if not (isinstance(value, str) and value):
        raise ValueError("must be the name of a new column")


def flag(value: Any) -> None:
    if not isinstance(value, bool):
        raise ValueError("must be `true` or `false`")


def one_of(*choices: str) -> Validator:
    def validate(value: Any) -> None:
        if string(value) not in choices:
            *others, last = (f'"{choice}"' for choice in choices)
            raise ValueError(f"must be {', '.join(others)} or {last}")

    return validate


def character(value: Any) -> None:
    if len(string(value)) != 1 or value in "\r\n":
        raise ValueError("must be one character, and not a line end")


class Conflict(NamedTuple):
    """Options that cannot work together."""

    message: str
    hint: str | None = None
    # The option to point at. By default it is the last.
    option: str | None = None


class Format:
    """Immutable, and equal to another with the same options. Its `repr` is its source in an emitted program."""

    name: ClassVar[str]
    extension: ClassVar[str] = ""
    # Whether its rows are the files at a path. Those of a `print`, of a table in memory and of a `TableFormat` are not.
    has_path: ClassVar[bool] = True
    # Whether it is a `TableFormat`.
    is_table: ClassVar[bool] = False
    # What a program that uses it needs installed: each module, with the requirement that provides it.
    libraries: ClassVar[Mapping[str, str]] = {}
    # Whether its rows go to standard output.
    is_printed: ClassVar[bool] = False
    # Whether the scanner parses it. Such an input takes pushed-down predicates and aggregates, and may have bad rows.
    is_scanned: ClassVar[bool] = False
    # Whether each record starts on a line of its own.
    has_lines: ClassVar[bool] = False
    # Whether engines read and write its typed columns themselves, so that a second read costs less than a copy.
    is_columnar: ClassVar[bool] = False
    # Of the Parquet files that DuckDB writes for it, unless their names say otherwise.
    codec: ClassVar[str] = "snappy"
    # How a filter spares reading rows: by the names of folders, by each file's bounds, or as a condition for a server.
    pruned_by: ClassVar[Literal["folders", "statistics", "query"]] = "folders"
    # Whether reading or writing it in Python takes PyArrow.
    needs_arrow: ClassVar[bool] = False
    # What an engine makes of each row of an output: typed columns, fields between `delimiter`s, or a whole line.
    written_as: ClassVar[Literal["columns", "fields", "line"] | None] = None
    # The one of `own_columns` that is the input's `source_path`.
    path_column: ClassVar[str | None] = None
    # The one that holds the number of each row's line.
    line_number: str | None = None
    # Whether a column may have the type `json`, and those that do: texts that hold a member as the file spells it.
    holds_json: ClassVar[bool] = False
    json_columns: tuple[str, ...] = ()
    read_options: ClassVar[Mapping[str, Validator]] = {}
    write_options: ClassVar[Mapping[str, Validator]] = {}

    def __init_subclass__(cls, without: Collection[str] = ()) -> None:
        """`without` names the inherited options that keep their defaults in this format."""
        own = {name: value for name, value in vars(cls).items() if isinstance(value, _Option)}
        for name, declared in own.items():
            setattr(cls, name, declared.default)
        of_bases = (item for base in cls.__bases__ if issubclass(base, Format) for item in base.read_options.items())
        inherited = {name: validate for name, validate in of_bases if name not in without}
        cls.read_options = {name: declared.validate for name, declared in own.items()} | inherited

    def __init__(self, **options: Any) -> None:
        vars(self).update(sorted(item for item in options.items() if item[1] != getattr(type(self), item[0])))

    def replace(self, **options: Any) -> Self:
        return type(self)(**vars(self) | options)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).items()))

    @classmethod
    def conflicts(cls, given: Mapping[str, Any], types: Collection[Type]) -> Iterator[Conflict]:
        """For the options as they are written, with None for a wrong one, and the types of the declared columns."""
        return iter(())

    @classmethod
    def is_path(cls, location: str) -> bool:
        """Whether a first argument is a path, and not a name in a catalog or a database."""
        return True

    @property
    def templates(self) -> dict[str, str]:
        """The options that may hold params."""
        validators = {**self.write_options, **self.read_options}
        texts = {name: value for name, value in vars(self).items() if isinstance(value, str)}
        return {name: text for name, text in texts.items() if isinstance(validators.get(name), Templated)}

    @property
    def own_columns(self) -> Columns:
        """The columns that it always has. A read then declares only partition columns."""
        return ()

    @property
    def by_position(self) -> bool:
        """Whether columns are told by their positions, and not by their names."""
        return bool(self.own_columns)

    @property
    def may_span_lines(self) -> bool:
        """Whether a line may start inside a record."""
        return False

    @property
    def delimiter(self) -> str:
        """What is written between fields."""
        return ""

    def may_have_no_bytes(self, path: str) -> bool:
        """Whether an empty file of this name is one without rows, rather than one that was cut short."""
        return False

    def header_line(self, columns: Columns) -> str:
        """What each written file starts with."""
        return ""

    def written_text(self, text: str) -> str:
        """What a field holds for a text, before any quoting."""
        return text

    def written_text_sql(self, column: str) -> str:
        """The same in SQL that DuckDB and Spark both take."""
        return column

    def line_writer(self, columns: Columns) -> Callable[[Sequence[Any]], str]:
        """A function from a row to its line, with its LF, unless rows are written as columns."""
        raise NotImplementedError

    def manifest_options(self) -> dict[str, Any]:
        """The write options that a folder's manifest records, since all its parts must share them."""
        return {}

    def could_have_written(self, columns: Columns, part: IO[bytes]) -> bool:
        """Whether a part looks written with these options. The earliest manifests do not record them."""
        return True

    def count_rows(self, part: IO[bytes]) -> int:
        """For a file that foldc wrote."""
        raise NotImplementedError


class InMemory(Format):
    """Rows that are at no path: a table that the caller gives or collects, or a dataset between parts of a plan."""

    name = "table"
    has_path = False
    is_columnar = True
    written_as = "columns"


class Empty(Format):
    """An input of no files, from which a dataset that is written in place starts."""

    name = "empty"
    has_path = False
    is_columnar = True
