"""What a pipeline takes and gives: the declarations at the top of every emitted program.

A path is a template: `{name}` stands for a param, and `{{` and `}}` for braces.
"""

from typing import Literal, NamedTuple

from foldc.model.types import Type


class Parameter(NamedTuple):
    name: str
    type: Type
    is_path: bool = False
    # As it would be typed after `--set name=`. None makes the param required.
    default: str | None = None


class Input(NamedTuple):
    # Unique among the pipeline's inputs, whatever the letter case.
    name: str
    format: Literal["csv", "jsonl", "parquet", "lines"]
    path: str
    # None stands for a skipped position, `_`.
    columns: tuple[tuple[str, Type] | None, ...]
    header: bool = True
    separator: str | None = None
    # The empty text turns quoting off.
    quote: str = '"'
    encoding: str = "utf-8"
    null: tuple[str, ...] = ()
    date_format: str | None = None
    timestamp_format: str | None = None
    decimal_mark: str = "."
    rejects: str | None = None
    # The name of an added last column that holds each row's file name.
    source: str | None = None

    def time_format(self, type: Type) -> str | None:
        """The only form accepted for a column of this type, if one is set."""
        return {"date": self.date_format, "timestamp": self.timestamp_format}.get(type.kind)


class Output(NamedTuple):
    # Unique among the pipeline's outputs, whatever the letter case.
    name: str
    format: Literal["csv", "jsonl", "parquet", "print"]
    # Empty for `print`.
    path: str
    columns: tuple[tuple[str, Type], ...]
    bins: tuple[str, ...] = ()
    ordered: bool = False
    header: bool = True
    separator: str = ","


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
