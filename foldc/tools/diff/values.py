"""Derives the values that a plan starts from, and those of its expressions."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping

from foldc.check import Checked
from foldc.model.declarations import written_name
from foldc.model.path_templates import params_in
from foldc.model.specs import Input, PythonFunction
from foldc.plan.expressions import (
    Call,
    Column,
    Comprehension,
    Expression,
    Literal,
    Param,
    PythonCall,
    Ref,
    ShortCircuit,
    is_item,
)
from foldc.plan.nodes import Sink, Source
from foldc.source import Span
from foldc.tools.diff.derivations import Derivation, SourceLine
from foldc.tools.diff.python_code import code_behind

Columns = Mapping[Column, Derivation]


class ValueDeriver:
    def __init__(self, checked: Checked, moved_folder: str) -> None:
        self._checked, self._moved_folder = checked, moved_folder
        self._folder = str(checked.plan.file.parent)
        self._code: dict[PythonFunction, tuple[list[Derivation], list[Derivation]]] = {}
        self._times_called: Counter[bytes] = Counter()
        # These are made for their effects too, even if nothing uses their values.
        self.impure_calls: list[Derivation] = []

    def line(self, span: Span, text: str) -> SourceLine:
        return SourceLine(os.path.relpath(span.file, self._folder), span.line, text)

    def of(
        self, expression: Expression, columns: Columns, rows: Derivation, line: SourceLine | None = None
    ) -> Derivation:
        """What can fail has its `rows` as context, since other rows might make it fail."""
        match expression:
            case Ref():
                return columns[expression.column]
            case Param():
                return self._param(expression.name)
            case Literal():
                return Derivation(expression, line=line)
            case Call():
                operands = self.all_of(expression.arguments, columns, rows)
                operation = (expression.function.name, expression.function.signature, expression.type)
                return Derivation(operation, operands, (), [rows] * expression.function.can_fail, line=line)
            case PythonCall():
                return self._python_call(expression, self.all_of(expression.arguments, columns, rows), rows, line)
            case Comprehension() | ShortCircuit():
                return self._guarded(expression, columns, rows, line)

    def all_of(self, expressions: Iterable[Expression], columns: Columns, rows: Derivation) -> list[Derivation]:
        return [self.of(expression, columns, rows) for expression in expressions]

    def _guarded(
        self, expression: Comprehension | ShortCircuit, columns: Columns, rows: Derivation, line: SourceLine | None
    ) -> Derivation:
        """Each argument is computed only where those before it call for it."""
        operation, operands = (type(expression).__name__, expression.type), list[Derivation]()
        for argument in expression.arguments:
            operands.append(self.of(argument, columns, rows))
            rows = Derivation(operation, (), operands[-1:], [rows])
            if isinstance(expression, Comprehension) and len(operands) == 1:
                depth = sum(map(is_item, columns))
                columns = {**columns, expression.item: Derivation(("item", depth), operands)}
        return Derivation(operation, operands, line=line)

    def _python_call(
        self, call: PythonCall, operands: list[Derivation], rows: Derivation, line: SourceLine | None
    ) -> Derivation:
        function = call.function
        if function not in self._code:
            self._code[function] = self._code_of(function)
        definitions, rest = self._code[function]
        result = Derivation(function._replace(name=""), [*operands, *definitions], rest, [rows], line=line)
        if function.pure:
            return result
        # The same call, made again, may give another value.
        self._times_called[result.digest] += 1
        self.impure_calls.append(Derivation(("call", self._times_called[result.digest]), [result], line=line))
        return self.impure_calls[-1]

    def _code_of(self, function: PythonFunction) -> tuple[list[Derivation], list[Derivation]]:
        """The functions that it may run, and the code around them."""
        definitions, rest = list[Derivation](), list[Derivation]()
        for code in code_behind(function, self._folder):
            line = SourceLine(os.path.relpath(code.path, os.path.realpath(self._folder)), code.line, code.text)
            (definitions if code.is_function else rest).append(Derivation(code.digest, line=line))
        return definitions, rest

    def _param(self, name: str) -> Derivation:
        state = self._checked.scope.state
        param = state.parameters[name]
        default = "" if param.default is None else f" = {param.default}"
        text = f"param {name}: {'path' if param.is_path else param.type}{default}"
        return Derivation((param, state.settings.get(name)), line=self.line(state.parameter_spans[name], text))

    def location_of(self, node: Source | Sink) -> list[Derivation]:
        """What completes the paths and options of a read or a write: params, and the pipeline's folder."""
        spec = node.spec
        templates = [spec.path, *spec.format.templates.values(), (isinstance(spec, Input) and spec.rejects) or ""]
        parts = [self._param(name) for template in templates for name in params_in(template)]
        if spec.path and self._moved_folder:
            line = SourceLine(self._checked.plan.file.name, 1, f"relative paths start from {self._moved_folder}/")
            parts.append(Derivation(self._moved_folder, line=line))
        return parts

    def fields(self, source: Source) -> dict[Column, Derivation]:
        """An input's columns as they are declared, without their context."""
        spec, found = source.spec, {}
        positional = spec.file_columns if spec.format.by_position else ()
        positions = {column[0]: index for index, column in enumerate(positional) if column}
        for column, name in source.names.items():
            defaults = [default for each, default in spec.defaults if each == name]
            optional = sorted(path for path in spec.optional_fields if path[0] == name)
            roles = (name in spec.from_folder, name == spec.source, name == spec.source_path)
            text = f"{written_name(name)}: {column.type}"
            text += "".join(f" = {'null' if default is None else default}" for default in defaults)
            found[column] = Derivation(
                (positions.get(name, name), column.type, defaults, optional, roles),
                line=self.line(source.origin.span, f"read {{ {text} }} from {spec.path}"),
                input_column=f"{spec.name}.{written_name(name)}",
            )
        return found
