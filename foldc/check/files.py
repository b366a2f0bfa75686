"""Checking whole files: their imports, params, stages and chains."""

import os
import re
from pathlib import Path, PurePosixPath

from foldc.check.columns import check_alias
from foldc.check.ends import check_read, check_sink
from foldc.check.expansion import check_declaration, check_fn, check_phases
from foldc.check.expressions import Expressions
from foldc.check.options import IMPORT_OPTIONS, check_options
from foldc.check.scope import AliasDefinition, FnDefinition, Function, Scope, StageDefinition, StageParam, Symbol
from foldc.check.settings import check_stage_default, chosen_stage
from foldc.check.signatures import PythonModule
from foldc.check.state import CheckState
from foldc.check.templates import within
from foldc.check.types import PARAMETER_KINDS, TYPE_NAMES, resolve_type, special_kind
from foldc.check.written_rows import check_rows
from foldc.model.path_templates import params_in
from foldc.model.specs import Parameter
from foldc.model.text_values import format_value
from foldc.model.types import TEXT
from foldc.plan.expressions import Literal
from foldc.plan.nodes import Source
from foldc.source import CompileError
from foldc.syntax import tree
from foldc.syntax.context import PHASE_WORDS
from foldc.syntax.limits import MAX_IMPORT_DEPTH
from foldc.syntax.suggestions import suggest
from foldc.syntax.tokens import normalized

_IMPORTABLE = ("stage", "dataset", "type", "function")


def _has_named_type(param: tree.Parameter) -> bool:
    return param.type.name is not None and param.type.name.text not in (*TYPE_NAMES, *PARAMETER_KINDS)


class Files:
    def __init__(self, state: CheckState) -> None:
        self.state = state
        # By real path. A file that could not be read is None.
        self.scopes: dict[str, Scope | None] = {}
        self.modules: dict[str, PythonModule | None] = {}
        self.importing: dict[str, Path] = {}
        self.stages: list[StageDefinition] = []
        self.fns: list[FnDefinition] = []
        self.aliases: list[AliasDefinition] = []

    def check(self, text: str, path: Path, folder: PurePosixPath) -> Scope:
        """Check a pipeline or, while importing, a library: one whose outputs are left out."""
        state, is_library, real = self.state, bool(self.importing), os.path.realpath(path)
        state.texts[str(path)] = normalized(text)
        syntax = state.host.parse(text, str(path))
        for error in syntax.errors:
            state.error(error.span, error.message, error.hint, error.fix)
        scope = self.scopes[real] = Scope(state, syntax, folder)
        self.importing[real] = path
        for statement in syntax.statements:
            if isinstance(statement, tree.Alias):
                self._alias(scope, statement)
        # Params go first, so that the pipeline's own come before those of its libraries, unless their types are there.
        params = [statement for statement in syntax.statements if isinstance(statement, tree.Parameter)]
        waiting = [param for param in params if _has_named_type(param)]
        for param in params:
            if not _has_named_type(param):
                self._param(scope, param)
        of_importers = set(state.parameters)
        for statement in syntax.statements:
            if isinstance(statement, tree.Import):
                self._import(scope, statement, path)
            elif isinstance(statement, tree.Stage):
                self._stage(scope, statement)
            elif isinstance(statement, tree.Fn):
                self.fns.append(FnDefinition(statement, scope))
                scope.declare(scope.functions, statement.name, self.fns[-1])
            elif isinstance(statement, tree.Chain):
                names = (getattr(phase, "name", None) for phase in statement.phases)
                state.written_names.update(name.text for name in names if name)
                state.dataset_names.update([statement.name.text.lower()] if statement.name else [])
        for param in waiting:
            self._param(scope, param, overrides=param.name.text not in of_importers)
        del self.importing[real]
        for declared in scope.stages.values():
            if isinstance(declared.definition, StageParam) and declared.definition.scope is scope:
                check_stage_default(declared.definition)
                if declared.definition.syntax.name.text in state.settings and not is_library:
                    chosen_stage(declared.definition)
        for statement in syntax.statements:
            if isinstance(statement, tree.Chain) and (statement.name or not (is_library and statement.sink)):
                self._chain(scope, statement, is_library)
        if not is_library:
            self._check_declarations()
        return scope

    def _check_declarations(self) -> None:
        for stage in self.stages:
            check_declaration(stage)
        for fn in self.fns:
            check_fn(fn)
        for alias in self.aliases:
            if alias.syntax.name.span not in self.state.used:
                check_alias(alias)

    def _alias(self, scope: Scope, syntax: tree.Alias) -> None:
        if syntax.name.text in (*TYPE_NAMES, *PARAMETER_KINDS):
            self.state.error(syntax.name.span, f"there is already a type `{syntax.name.text}`")
            return
        self.aliases.append(AliasDefinition(syntax, scope))
        scope.declare(scope.types, syntax.name, self.aliases[-1])

    def _stage(self, scope: Scope, syntax: tree.Stage) -> None:
        if syntax.name.text in PHASE_WORDS:
            self.state.error(syntax.name.span, f"a stage cannot be called `{syntax.name.text}`, which starts a phase")
        self.stages.append(StageDefinition(syntax, scope))
        self.state.written_names.add(syntax.name.text)
        scope.declare(scope.stages, syntax.name, self.stages[-1])

    def _param(self, scope: Scope, syntax: tree.Parameter, overrides: bool = False) -> None:
        state, name, kind = self.state, syntax.name.text, special_kind(syntax.type)
        if not re.fullmatch(r"\w+", name):
            state.error(syntax.name.span, "the name of a param holds only letters, digits and `_`")
        if name in (scope.values if kind == "stage" else scope.stages):
            state.error(syntax.name.span, f"there is already a param `{name}`")
        if kind == "stage":
            scope.declare(scope.stages, syntax.name, StageParam(syntax, scope))
            return
        type = TEXT if kind == "path" else None if kind in PARAMETER_KINDS else resolve_type(scope, syntax.type)
        if kind in ("dataset", "column") or (type and type.kind in ("list", "record")):
            state.error(syntax.type.span, "a param is a single value, a `path` or a `stage`")
            type = None
        parameter = type and Parameter(name, type, kind == "path")
        if parameter and syntax.default:
            parameter = parameter._replace(default=self._default(scope, syntax.default, parameter))
        if parameter and name not in scope.values:
            first = state.parameters.setdefault(name, parameter)
            state.parameters[name] = parameter if overrides and name not in state.compiled_in else first
            if state.parameters[name] is parameter:
                state.parameter_spans[name] = syntax.span
            if first[:3] != parameter[:3]:
                state.error(syntax.span, f"param `{name}` has another type in a file that is part of this pipeline")
        scope.declare(scope.values, syntax.name, parameter)

    def _default(self, scope: Scope, written: tree.Expression, parameter: Parameter) -> str | None:
        value = Expressions(scope).of_type(written, parameter.type, f"the default of `{parameter.name}`")
        if not (isinstance(value, Literal) and value.value is not None):
            if value:
                self.state.error(written.span, "the default of a param is a literal, and not null")
            return None
        text = format_value(value.value, parameter.type)
        if not parameter.is_path:
            return text
        declared = {each.name.text for each in scope.syntax.statements if isinstance(each, tree.Parameter)}
        if declared.intersection(params_in(text)):
            hint = "join them in the path of the `read` or `write`"
            self.state.error(written.span, "the default of a param cannot use another param", hint)
        return within(scope.folder.as_posix(), text)

    def _chain(self, scope: Scope, chain: tree.Chain, is_library: bool) -> None:
        state, name = self.state, chain.name
        state.assertions, state.asserted = [], None
        if name and chain.sink:
            hint = f"put it in a statement of its own: `{name.text} -> ...`"
            state.error(chain.sink.span, "a named dataset cannot end in an output", hint)
        start = chain.start
        if isinstance(start, tree.Read):
            rows = check_read(scope, start, chain)
        else:
            rows = check_rows(scope, start) if isinstance(start, tree.Rows) else scope.dataset(start)
        # A library may declare, for other pipelines, what this one writes.
        if isinstance(start, tree.Read) and isinstance(source := state.nodes[rows.node], Source) and not is_library:
            state.declared_paths |= {} if source.spec.format.is_table else {source.id: source.spec.path}
        first, rows = rows, check_phases(scope, rows, chain.phases)
        leads_nowhere = not name and not chain.sink and state.asserted != rows.node
        if leads_nowhere and not is_library and not scope.syntax.errors:
            hint = "end it with `-> write ...`, `-> print` or `-> assert`, or name it with `NAME =`"
            state.error((chain.phases or [chain.start])[-1].span, "this chain leads nowhere", hint)
        if chain.sink:
            check_sink(scope, rows, chain.sink)
        if name:
            rows = rows.copy()
            rows.name, rows.assertions = name.text, state.assertions
            scope.declare(scope.datasets, name, rows)
        if not is_library:
            state.own_assertions += state.assertions
        elif not name:
            first.assertions += state.assertions

    def _import(self, scope: Scope, statement: tree.Import, importer: Path) -> None:
        state, written = self.state, statement.path.value
        path, relative = importer.parent / written, scope.folder / written
        is_python = path.suffix == ".py"
        found = state.host.exists(path)
        if path.suffix not in (".py", ".fold"):
            state.error(statement.path.span, "an import names a `.fold` file or a `.py` file")
            found = False
        elif not found:
            state.error(statement.path.span, f"there is no file {path}", "the path is relative to this file")
        module = library = None
        try:
            module = self._module(statement.path, path) if found and is_python else None
            library = self._library(statement.path, path, relative.parent) if found and not is_python else None
        except OSError as error:
            state.error(statement.path.span, f"cannot read {path}: {error.strerror}")
        options = check_options(scope, "an import", statement.options, IMPORT_OPTIONS)
        options = {name: value for name, value in options.items() if value is not None}
        if statement.options and path.suffix == ".fold":
            state.error(statement.options[0].span, "only an import of Python functions has options")
        for imported in statement.names:
            name = imported.name
            if is_python:
                signature = state.attempt(name.span, module.signature, name.text) if module else None
                if statement.options and signature and any(each.array for each in signature.parameters):
                    state.error(name.span, f"`{name.text}` takes arrays, so its import can have no options")
                function = Function(relative.as_posix(), signature, imported.pure, **options) if signature else None
                scope.declare(scope.functions, name, function)
            elif not (library and self._import_name(scope, library, imported, path)):
                for kind in _IMPORTABLE:  # Whatever it was meant to be, its uses are not reported again.
                    scope.tables[kind].setdefault(name.text, Symbol(name.span, None))

    def _import_name(self, scope: Scope, library: Scope, imported: tree.Imported, path: Path) -> bool:
        name = imported.name
        names: list[str] = []
        if imported.pure:
            self.state.error(imported.span, "only a Python function can be `pure`")
        for kind in _IMPORTABLE:
            theirs = library.tables[kind]
            offered = {key: each for key, each in theirs.items() if not isinstance(each.definition, StageParam)}
            names += offered
            if name.text in offered:
                scope.declare(scope.tables[kind], name, offered[name.text].definition)
        if name.text not in names and name.text not in library.syntax.unparsed_words:
            is_param = library.other_kind(name.text)
            hint = "a param cannot be imported; declare it here too" if is_param else suggest(name.text, names, "names")
            self.state.error(name.span, f"{path} has no stage, dataset, type or fn `{name.text}`", hint)
        return name.text in names

    def _module(self, written: tree.String, path: Path) -> PythonModule | None:
        real = os.path.realpath(path)
        if real not in self.modules:
            self.modules[real] = self.state.attempt(written.span, PythonModule, path.read_bytes(), str(path))
        return self.modules[real]

    def _library(self, written: tree.String, path: Path, folder: PurePosixPath) -> Scope | None:
        state, real = self.state, os.path.realpath(path)
        if real in self.importing:
            cycle = [*list(self.importing.values())[list(self.importing).index(real) :], path]
            message = "files import each other: " + " -> ".join(file.name for file in cycle)
            state.error(written.span, message, "move what they share to a file of their own")
            return None
        if len(self.importing) > MAX_IMPORT_DEPTH:
            state.abort(written.span, f"imports are nested deeper than the limit of {MAX_IMPORT_DEPTH}")
        if real not in self.scopes:
            self.scopes[real] = None
            try:
                self.check(state.host.read(path), path, folder)
            except CompileError as unreadable:
                state.texts.update(unreadable.texts)
                for error in unreadable.diagnostics:
                    state.error(error.span, error.message, error.hint)
        return self.scopes[real]
