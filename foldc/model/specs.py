"""What a pipeline takes and gives: the declarations at the top of every emitted program.

A path is a template: `{name}` stands for a param, and `{{` and `}}` for braces.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from foldc.model.formats import Columns, Format, InMemory
from foldc.model.types import TEXT, Type

# The column that tells, in a run with a checkpoint, which input partition a row is from. No pipeline can name it.
PARTITION_ID_COLUMN = "`partition"


class Parameter(NamedTuple):
    name: str
    type: Type
    is_path: bool = False
    # As it would be typed after `--set name=`. None makes the param required.
    default: str | None = None


class FileMapping(Hashable, Protocol):
    """How the Parquet files of a table's snapshot give the declared columns. Each file goes by its path."""

    def columns_in_file(self, declared: Columns, path: str, schema: Sequence[Any]) -> list[Any]:
        """As `matched_columns`, for the columns of a file."""

    def absent_values(self, path: str) -> Mapping[str, Any]:
        """The value of each declared column that the table has, wherever the file does not give it."""

    def deleted(self, path: str) -> Sequence[int]:
        """The positions of the file's rows that the table no longer has, in order."""


class Input(NamedTuple):
    # Unique among the pipeline's inputs, whatever the letter case.
    name: str
    format: Format
    path: str
    # None stands for a skipped position, `_`. Those that are `from_folder` are here too.
    columns: tuple[tuple[str, Type] | None, ...]
    # The name of an added last column that holds each row's file name.
    source: str | None = None
    # The file that takes its bad rows. With an empty path they are set aside, but not kept.
    rejects: str | None = None
    # An int is a count of rows, and a float their share.
    max_rejects: int | float | None = None
    # The columns that a file may lack, each with its value as `format_value` writes it, or None for null.
    defaults: tuple[tuple[str, str | None], ...] = ()
    # In JSON, the paths of the fields inside columns that every object may lack.
    optional_fields: tuple[tuple[str, ...], ...] = ()
    # The partition columns: folders alone give their values, and they take no position in a file.
    from_folder: tuple[str, ...] = ()
    # What the partition values of a file must pass for it to be opened, as `foldc.plan.partition_pruning` writes it.
    file_filter: tuple[Any, ...] = ()
    # The columns by which a filter would prune files, were they `from_folder`.
    prunable: tuple[str, ...] = ()
    # The name of the column, one of `from_folder`, that holds each file's path below `folder`.
    source_path: str | None = None
    # Of a table: the declared columns that no job uses, whose values need not be fetched.
    unused: tuple[str, ...] = ()
    # Only in a run, and where they matter: the folder before any glob, and the one that a relative path starts from.
    # Neither that one nor those above it supply values.
    folder: str = ""
    base: str = ""
    # Only while a job runs by input partition: gives PARTITION_ID_COLUMN, then `from_folder`, for a file's path.
    partition_id_of: Callable[[str], int] | None = None
    # Only in a run, for a table that is kept as Parquet files.
    mapping: FileMapping | None = None

    @property
    def file_columns(self) -> tuple[tuple[str, Type] | None, ...]:
        return tuple(column for column in self.columns if not column or column[0] not in self.from_folder)

    @property
    def declared(self) -> Columns:
        """The columns of a row as it is read: neither `_` nor the source column."""
        return tuple(filter(None, self.columns)) or self.format.own_columns

    @property
    def fields(self) -> Columns:
        """The declared columns, then the source column."""
        return self.declared if self.source is None else (*self.declared, (self.source, TEXT))

    def deleted(self, path: str) -> Sequence[int]:
        return self.mapping.deleted(path) if self.mapping else ()

    def in_memory(self) -> "Input":
        """The same columns, from a table that the run is given."""
        defaults = (*self.defaults, (self.source_path, self.name)) if self.source_path else self.defaults
        return Input(self.name, InMemory(), self.name, self.declared, self.source, defaults=defaults)


class Check(NamedTuple):
    # As it is written.
    text: str
    line: int
    # What it counts.
    noun: Literal["row", "key"] = "row"


class Assertion(NamedTuple):
    """An `assert` or `warn` phase."""

    word: Literal["assert", "warn"]
    phase: str
    # The name of the file that it is written in.
    file: str
    checks: tuple[Check, ...]


# What follows for a bin that some files stand for. If it has no rows, it is "emptied" or its fate is "doubtful", since
# the pipeline may leave it to other runs. Or it is "expected": rows for any other bin are only stragglers.
CoverKind = Literal["emptied", "doubtful", "expected"]


class BinCover(NamedTuple):
    """The bins that the files of one input stand for, whether or not they give rows. See `foldc.plan.covered_bins`."""

    # The input's. Its name may not outlast folding.
    path: str
    from_folder: tuple[str, ...]
    # What a file's partition values must pass, and the value that they give each bin column that they decide.
    condition: tuple[Any, ...]
    bins: tuple[tuple[str, tuple[Any, ...]], ...]
    kind: CoverKind


class Merge(NamedTuple):
    """A `merge on`. An assertion of the plan has checked that the keys are unique and not null."""

    keys: tuple[str, ...]
    # With `delete when`: the output's last column, which is true for a key to remove and else false.
    delete_column: str | None = None
    # The columns that the condition reads, which the table need not have.
    condition_columns: tuple[str, ...] = ()


class Output(NamedTuple):
    # Unique among the pipeline's outputs, whatever the letter case.
    name: str
    format: Format
    # Empty unless the format has paths or is a table's.
    path: str
    columns: Columns
    bins: tuple[str, ...] = ()
    ordered: bool = False
    # What a rerun replaces in a folder of bins. With None it is "all", unless that would delete a bin.
    replace: Literal["all", "bins"] | None = None
    # Makes a `print` the findings of an assertion, which are judged and not shown. There are none if all is well.
    # Each is the index of a check, how many rows failed it, and two of those as text.
    assertion: Assertion | None = None
    # Whether it may have columns that the bins which it keeps do not.
    add_columns: bool = False
    # With `replace = "bins"`: what the files that a run reads tell of the bins.
    covers: tuple[BinCover, ...] = ()
    # Only for a table, and in place of `replace`.
    append: bool = False
    merge: Merge | None = None
    # A line to show above a `print` that stands in for another output.
    title: str = ""

    @property
    def label(self) -> str:
        """What a person knows it by. One file may hold several tables."""
        return f"{self.path} ({self.name})" if self.format.is_table else self.path or self.name


class PythonFunction(NamedTuple):
    # Unique in the pipeline; `attribute` is the name inside the module.
    name: str
    # Relative to the pipeline's folder.
    module: str
    attribute: str
    parameters: tuple[Type, ...]
    # For each parameter, whether a null is passed to the function instead of giving null.
    optional: tuple[bool, ...]
    result: Type
    pure: bool = False
    # For a function that takes a batch of rows, the kind of array that each parameter is.
    arrays: tuple[Literal["numpy", "arrow"], ...] = ()
    # What it needs installed, for the header of a program.
    requirements: tuple[str, ...] = ()
    # If its body is inlined, the `source_digest` of the file that it was read from.
    inlined_from: str = ""
    # The lists that it takes as dicts. Each is a parameter's position, and then the fields on the way to the list.
    dicts: tuple[tuple[str, ...], ...] = ()
    is_async: bool = False
    # How many calls may be under way at once, and how often one that raises is tried again.
    concurrency: int = 1
    retries: int = 0

    @property
    def waits(self) -> bool:
        """Whether it is declared as one that waits on a service."""
        return self.is_async or self.concurrency > 1 or self.retries > 0


def source_digest(source: bytes) -> str:
    """The SHA-256 of Python source, the same whichever line ends a checkout gives it."""
    import hashlib

    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()


class Pipeline(NamedTuple):
    # The source file's name, for messages.
    source: str
    # The pipeline's folder, relative to the emitted program's.
    base: str
    parameters: tuple[Parameter, ...]
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    functions: tuple[PythonFunction, ...] = ()
    # Values fixed at compile time (`stage` params, `repeat` counts); `--set` may only repeat them.
    compiled_in: tuple[tuple[str, str], ...] = ()
    # Whether jobs always hand over through files, as with --no-fold.
    through_files: bool = False
    # Tells the foldc that compiled it from any other, for a checkpoint.
    compiler: str = ""
    # Of inputs that are declared and not read. No output may overwrite those either.
    unread_paths: tuple[str, ...] = ()

    def input(self, name: str) -> Input:
        return next(each for each in self.inputs if each.name == name)

    def output(self, name: str) -> Output:
        return next(each for each in self.outputs if each.name == name)

    def function(self, name: str) -> PythonFunction:
        return next(each for each in self.functions if each.name == name)

    @property
    def ends(self) -> tuple[Input | Output, ...]:
        return (*self.inputs, *self.outputs)
