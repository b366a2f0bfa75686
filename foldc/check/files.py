"""Checking whole files: their imports, params, stages and chains."""

import os
import re
from pathlib import Path, PurePosixPath

from foldc.check.draft import Draft
from foldc.check.ends import check_read, check_sink
from foldc.check.expansion import check_declaration, check_phases
from foldc.check.expressions import Expressions
from foldc.check.scope import Choice, Function, Scope, Stage
from foldc.check.settings import check_stage_default, chosen_stage
from foldc.check.signatures import PythonModule
from foldc.check.templates import params_in, within
from foldc.check.types import resolve_type, special_kind
from foldc.model.specs import Parameter
from foldc.model.text_values import format_value
from foldc.model.types import TEXT
from foldc.plan.expressions import Literal
from foldc.source import CompileError
from foldc.syntax import tree
from foldc.syntax.context import PHASE_WORDS
from foldc.syntax.limits import MAX_IMPORT_DEPTH
from foldc.syntax.suggestions import suggest
from foldc.syntax.tokens import normalized


class Files:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        # By real path. A file that could not be read is None.
        self.scopes: dict[str, Scope | None] = {}
        self.modules: dict[str, PythonModule | None] = {}
        self.importing: dict[str, Path] = {}
        self.stages: list[Stage] = []

    def check(self, text: str, path: Path, folder: PurePosixPath) -> Scope:
        """Check a pipeline or, while importing, a library: one whose outputs are left out."""
        draft, is_library, real = self.draft, bool(self.importing), os.path.realpath(path)
        draft.texts[str(path)] = normalized(text)
        syntax = draft.host.parse(text, str(path))
        for error in syntax.errors:
            draft.error(error.span, error.message, error.hint)
        scope = self.scopes[real] = Scope(draft, syntax, folder)
        draft.host.enters(path, scope)
        self.importing[real] = path
        # Params go first, so that the pipeline's own come before those of its libraries.
        for statement in syntax.statements:
            if isinstance(statement, tree.Parameter):
                self._param(scope, statement)
        for statement in syntax.statements:
            if isinstance(statement, tree.Import):
                self._import(scope, statement, path)
            elif isinstance(statement, tree.Stage):
                self._stage(scope, statement)
            elif isinstance(statement, tree.Chain):
                names = (getattr(phase, "name", None) for phase in statement.phases)
                draft.written_names.update(name.text for name in names if name)
                draft.dataset_names.update([statement.name.text.lower()] if statement.name else [])
        del self.importing[real]
        for declared in scope.stages.values():
            if isinstance(declared.meaning, Choice) and declared.meaning.scope is scope:
                check_stage_default(declared.meaning)
                if declared.meaning.syntax.name.text in draft.settings and not is_library:
                    chosen_stage(declared.meaning)
        for statement in syntax.statements:
            if isinstance(statement, tree.Chain) and (statement.name or not is_library):
                self._chain(scope, statement)
        if not is_library:
            for stage in self.stages:
                check_declaration(stage)
        return scope

    def _stage(self, scope: Scope, syntax: tree.Stage) -> None:
        if syntax.name.text in PHASE_WORDS:
            self.draft.error(syntax.name.span, f"a stage cannot be called `{syntax.name.text}`, which starts a phase")
        self.stages.append(Stage(syntax, scope))
        self.draft.written_names.add(syntax.name.text)
        scope.declare(scope.stages, syntax.name, self.stages[-1])

    def _param(self, scope: Scope, syntax: tree.Parameter) -> None:
        draft, name, kind = self.draft, syntax.name.text, special_kind(syntax.type)
        if not re.fullmatch(r"\w+", name):
            draft.error(syntax.name.span, "the name of a param holds only letters, digits and `_`")
        if name in (scope.values if kind == "stage" else scope.stages):
            draft.error(syntax.name.span, f"there is already a param `{name}`")
        if kind == "stage":
            scope.declare(scope.stages, syntax.name, Choice(syntax, scope))
            return
        type = TEXT if kind == "path" else None if kind == "dataset" else resolve_type(draft, syntax.type)
        if kind == "dataset" or (type and type.kind in ("list", "record")):
            draft.error(syntax.type.span, "a param is a single value, a `path` or a `stage`")
            type = None
        parameter = type and Parameter(name, type, kind == "path")
        if parameter and syntax.default:
            parameter = parameter._replace(default=self._default(scope, syntax.default, parameter))
        if parameter and name not in scope.values:
            first = draft.parameters.setdefault(name, parameter)
            if first[:3] != parameter[:3]:
                draft.error(syntax.span, f"param `{name}` has another type in a file that is part of this pipeline")
        scope.declare(scope.values, syntax.name, parameter)

    def _default(self, scope: Scope, written: tree.Expression, parameter: Parameter) -> str | None:
        value = Expressions(scope).of_type(written, parameter.type, f"the default of `{parameter.name}`")
        if not (isinstance(value, Literal) and value.value is not None):
            if value:
                self.draft.error(written.span, "the default of a param is a literal, and not null")
            return None
        text = format_value(value.value, parameter.type)
        if not parameter.is_path:
            return text
        declared = {each.name.text for each in scope.syntax.statements if isinstance(each, tree.Parameter)}
        if declared.intersection(params_in(text)):
            hint = "join them in the path of the `read` or `write`"
            self.draft.error(written.span, "the default of a param cannot use another param", hint)
        return within(scope.folder.as_posix(), text)

    def _chain(self, scope: Scope, chain: tree.Chain) -> None:
        draft, name = self.draft, chain.name
        if not name and not chain.sink and not scope.syntax.errors:
            hint = "end it with `-> write ...` or `-> print`, or name it with `NAME =`"
            draft.error((chain.phases or [chain.start])[-1].span, "this chain leads nowhere", hint)
        if name and chain.sink:
            hint = f"put it in a statement of its own: `{name.text} -> ...`"
            draft.error(chain.sink.span, "a named dataset cannot end in an output", hint)
        start = chain.start
        rows = check_read(scope, start, chain) if isinstance(start, tree.Read) else scope.dataset(start)
        rows = check_phases(scope, rows, chain.phases)
        if chain.sink:
            check_sink(scope, rows, chain.sink)
        if name:
            rows = rows.copy()
            rows.name = name.text
            scope.declare(scope.datasets, name, rows)

    def _import(self, scope: Scope, statement: tree.Import, importer: Path) -> None:
        draft, written = self.draft, statement.path.value
        path, relative = importer.parent / written, scope.folder / written
        is_python = path.suffix == ".py"
        found = draft.host.exists(path)
        if path.suffix not in (".py", ".fold"):
            draft.error(statement.path.span, "an import names a `.fold` file or a `.py` file")
            found = False
        elif not found:
            draft.error(statement.path.span, f"there is no file {path}", "the path is relative to this file")
        module = library = None
        try:
            module = self._module(statement.path, path) if found and is_python else None
            library = self._library(statement.path, path, relative.parent) if found and not is_python else None
        except OSError as error:
            draft.error(statement.path.span, f"cannot read {path}: {error.strerror}")
        for imported in statement.names:
            name = imported.name
            if path.suffix != ".fold":
                signature = draft.attempt(name.span, module.signature, name.text) if module else None
                function = Function(relative.as_posix(), signature, imported.pure) if signature else None
                scope.declare(scope.functions, name, function)
            if not is_python:
                scope.declare(scope.stages, name, self._imported_stage(library, imported, path) if library else None)

    def _imported_stage(self, library: Scope, imported: tree.Imported, path: Path) -> Stage | None:
        name = imported.name
        if imported.pure:
            self.draft.error(imported.span, "only a Python function can be `pure`")
        declared = library.stages.get(name.text)
        if declared and not isinstance(declared.meaning, Choice):
            return declared.meaning
        if name.text not in library.syntax.unparsed_words:
            is_other = declared or library.other_meaning(name.text)
            hint = "only stages can be imported" if is_other else suggest(name.text, library.stages, "stages")
            self.draft.error(name.span, f"{path} has no stage `{name.text}`", hint)
        return None

    def _module(self, written: tree.String, path: Path) -> PythonModule | None:
        real = os.path.realpath(path)
        if real not in self.modules:
            self.modules[real] = self.draft.attempt(written.span, PythonModule, path.read_bytes(), str(path))
        return self.modules[real]

    def _library(self, written: tree.String, path: Path, folder: PurePosixPath) -> Scope | None:
        draft, real = self.draft, os.path.realpath(path)
        if real in self.importing:
            cycle = [*list(self.importing.values())[list(self.importing).index(real) :], path]
            message = "files import each other: " + " -> ".join(file.name for file in cycle)
            draft.error(written.span, message, "move the stages that they share to a file of their own")
            return None
        if len(self.importing) > MAX_IMPORT_DEPTH:
            draft.give_up(written.span, f"imports are nested deeper than the limit of {MAX_IMPORT_DEPTH}")
        if real not in self.scopes:
            self.scopes[real] = None
            try:
                self.check(draft.host.read(path), path, folder)
            except CompileError as unreadable:
                draft.texts.update(unreadable.texts)
                for error in unreadable.diagnostics:
                    draft.error(error.span, error.message, error.hint)
        return self.scopes[real]
