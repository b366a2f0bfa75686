"""Partition pruning: filters an input's files by their partition values, in plain Python and so alike on every target.

An input's `file_filter` is the condition as a pipeline would spell it, and then as a tree of these tuples:

    ("column", name)    ("param", name)    ("null",)    ("value", text, type)
    ("call", module, function, whether a null argument gives null, constants to pass last, arguments)
    ("python", name, arguments)    ("and" | "or" | "if" | "coalesce", arguments)
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from foldc.model.errors import JobError
from foldc.model.specs import CoverKind, Input, Output, Pipeline
from foldc.model.text_values import format_value, parse_value
from foldc.runtime.io.formats.absent import absent_values
from foldc.runtime.io.storage.bins import BinValues, bin_digest
from foldc.runtime.io.storage.files import InputFile

# One node of such a tree.
Part = tuple[Any, ...]


class Evaluator:
    def __init__(self, pipeline: Pipeline, params: Mapping[str, Any], base: str) -> None:
        self._params = params

        @cache
        def python_function(name: str) -> Callable[..., Any]:
            from foldc.runtime.udf.binding import bind

            return bind(next(function for function in pipeline.functions if function.name == name), base)

        self._python_function = python_function

    def call(self, part: Part, values: Sequence[Any]) -> Any:
        _, module, name, strict, constants, _ = part
        if strict and any(value is None for value in values):
            return None
        return getattr(__import__(module, None, None, [name], 0), name)(*values, *constants)

    def value(self, part: Part, row: Mapping[str, Any]) -> Any:
        match part:
            case "column", name:
                return row[name]
            case "param", name:
                return self._params[name]
            case "value", text, type:
                return parse_value(text, type)
            case "call", *_, arguments:
                return self.call(part, [self.value(argument, row) for argument in arguments])
            case "python", name, arguments:
                return self._python_function(name)(*(self.value(argument, row) for argument in arguments))
            case "and" | "or" as word, operands:
                decisive = word == "or"
                undecided: bool | None = not decisive
                for operand in operands:
                    if (value := self.value(operand, row)) is decisive:
                        return decisive
                    if value is None:
                        undecided = None
                return undecided
            case "if", (condition, then, otherwise):
                return self.value(then if self.value(condition, row) else otherwise, row)
            case "coalesce", operands:
                lazily = (self.value(operand, row) for operand in operands)
                return next((value for value in lazily if value is not None), None)
            case _:
                assert part == ("null",)
                return None


def pruned_files(
    spec: Input, files: Sequence[InputFile], pipeline: Pipeline, params: Mapping[str, Any], base: str
) -> list[InputFile]:
    """Fails for a file whose folders do not give its partition columns, as reading it would."""
    evaluator = Evaluator(pipeline, params, base)

    def passes(file: InputFile) -> bool:
        try:
            row = absent_values(spec, file.path, spec.from_folder)
        except JobError:
            if file.size:
                raise
            return True
        # If the filter fails on these values, it is for the job to say so, at the first row that reaches it.
        with suppress(JobError):
            return bool(evaluator.value(spec.file_filter[1], row))
        return True

    wanted = {key for key, file in _distinct(spec, files).items() if passes(file)}
    return [file for file in files if _key(spec, file) in wanted]


def all_pass(spec: Input, files: Sequence[InputFile], pipeline: Pipeline, params: Mapping[str, Any], base: str) -> bool:
    """Whether the filter is true for each of the files. One on which it fails is not pruned either."""
    evaluator = Evaluator(pipeline, params, base)
    rows = (absent_values(spec, file.path, spec.from_folder) for file in _distinct(spec, files).values())
    if not (spec.file_filter and spec.from_folder):
        return True
    with suppress(JobError):
        return all(evaluator.value(spec.file_filter[1], row) for row in rows)
    return False


def _key(spec: Input, file: InputFile) -> object:
    """What is equal for files with the same partition values."""
    return file.path if spec.source_path else file.partitions


def _distinct(spec: Input, files: Sequence[InputFile]) -> dict[object, InputFile]:
    firsts: dict[object, InputFile] = {}
    for file in files:
        firsts.setdefault(_key(spec, file), file)
    return firsts


def covered_bins(
    output: Output, files: Mapping[str, Sequence[InputFile]], pipeline: Pipeline, params: Mapping[str, Any], base: str
) -> dict[BinValues, CoverKind]:
    """The bins that the files of the inputs stand for. One may lack some columns."""
    evaluator, types = Evaluator(pipeline, params, base), dict(output.columns)

    def digest(name: str, value: Any) -> str | None:
        return None if value is None else bin_digest(format_value(value, types[name]))

    covered: dict[BinValues, CoverKind] = {}
    # The surest come last, and so decide.
    for cover in sorted(output.covers, key=lambda cover: ("expected", "doubtful", "emptied").index(cover.kind)):
        for spec in (spec for spec in pipeline.inputs if (spec.path, spec.from_folder) == cover[:2]):
            for file in _distinct(spec, files.get(spec.name, ())).values():
                with suppress(JobError):  # No row with these values can have reached the output.
                    row = absent_values(spec, file.path, spec.from_folder)
                    if evaluator.value(cover.condition, row):
                        bin = tuple((name, digest(name, evaluator.value(value, row))) for name, value in cover.bins)
                        covered[bin] = cover.kind
    return covered
