"""What all emitted programs have in common: the header, the declarations, and Python literals."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from foldc.model.specs import Input, Pipeline
from foldc.model.types import Type
from foldc.plan.nodes import Plan, Source
from foldc.plan.partition_pruning import file_filter_imports
from foldc.planner.physical import PhysicalPlan
from foldc.runtime.bundled import OWN_PATH
from foldc.runtime.driver.engine import Workflow
from foldc.runtime.driver.jobs import Job
from foldc.targets.bundle import MARK, SharedRuntime, bundled_files, package_name
from foldc.targets.line_table import LineTable
from foldc.targets.python_text import text_block

_IMPORTS = (
    "from foldc.model.specs import Assertion, BinCover, Check, Input, Merge, Output, Parameter, Pipeline",
    "from foldc.model.specs import PythonFunction",
    "from foldc.model.types import BOOL, DATE, FLOAT, INT, TEXT, TIMESTAMP, decimal_type, list_type, record_type",
    "from foldc.runtime.driver.engine import Workflow",
    "from foldc.runtime.driver.jobs import Job, Loop",
    "from foldc.runtime.driver.main import main",
)
_BANNERS = {
    "check_jobs": "After a failure: the assertions alone, since one of them may name its cause",
    "incremental_jobs": "With --checkpoint: the same outputs, by way of results that are kept",
}
_AFTER_EDITS = "Once a file of inlined functions has been edited: all the above, with calls in their place"
_WIDTH = 110
# It comes before anything that an older Python would trip over.
_VERSION_CHECK = """
if sys.version_info < (3, 11):
    sys.exit("error: this program needs Python 3.11 or later, but %s is %s" % (sys.executable, sys.version.split()[0]))
"""
_START = """
if __name__ == "__main__":
    # During the imports, Ctrl-C has nothing to clean up, and a collection nothing to find.
    gc.disable()
    try:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
    except ValueError:  # A host runs this on a thread.
        pass

_loader: dict = {{}}
exec(compile(_FILES[{loader!r}], {loader!r}, "exec"), _loader)
_loader["mount"]({package!r}, _FILES, _RUNTIME_FILE)

{imports}

if __name__ == "__main__":
    # What has been imported stays, so later collections can pass it by.
    gc.freeze()
    gc.enable()
    sys.exit(main(declared_workflow(), globals().get("__file__"), sys.argv[1:]))
"""


@dataclass(frozen=True)
class JobsCode:
    """A list of jobs as source."""

    # With the temporary tables of its operators.
    plan: PhysicalPlan
    # Each function that the jobs run.
    functions: Sequence[str]
    # Their declarations, as `python_literal` takes them.
    jobs: Sequence[Job]
    # Each as `from MODULE import NAMES`. They run after the body, so it may use their names only inside functions.
    imports: Sequence[str]


@dataclass(frozen=True)
class Program:
    docstring: str
    # Requirements for the PEP 723 header.
    dependencies: tuple[str, ...]
    # The name of the class, which the jobs' code imports.
    backend: str
    pipeline: Pipeline
    # By the field of Workflow: `jobs`, and then those lists that most runs do not use.
    code: Mapping[str, JobsCode]
    # The same without inlining, to run in its place once an inlined function's file has been edited.
    after_edits: Program | None = None
    # What the placeholders in all the above stand for.
    lines: LineTable = field(default_factory=LineTable)

    @property
    def imports(self) -> list[str]:
        formats = (type(spec.format) for spec in self.pipeline.ends)
        lines = [*_IMPORTS, *(f"from {format.__module__} import {format.__name__}" for format in formats)]
        lines += [line for code in self.code.values() for line in code.imports]
        return list(dict.fromkeys([*lines, *(self.after_edits.imports if self.after_edits else ())]))

    @property
    def body(self) -> str:
        return self.lines.resolved(self._declarations())

    def _declarations(self) -> str:
        parts = [declaring("declared_pipeline", self.pipeline)]
        for name, code in self.code.items():
            parts += [banner(_BANNERS[name])] if name in _BANNERS else []
            parts += [*code.functions, declaring(f"declared_{name}", list(code.jobs))]
        lists = "".join(f", {name}=declared_{name}()" for name in self.code)
        if self.after_edits:
            lists += ", after_edits=workflow_after_edits"
            parts += [banner(_AFTER_EDITS), _as_one_function("workflow_after_edits", self.after_edits._declarations())]
        workflow = Code(f"Workflow({self.backend}, declared_pipeline(){lists})")
        return "\n\n".join([*parts, declaring("declared_workflow", workflow)])

    def standalone(self) -> str:
        """The program as one file, which holds the runtime too."""
        files = bundled_files([*self.imports, *file_filter_imports(self.pipeline.ends)])
        texts = "".join(f"{path!r}: {text_block(text)},\n" for path, text in files.items())
        title = banner("The runtime: whole modules, each loaded when it is first used")
        return self._script(package_name(files), f"{title}\n_RUNTIME_FILE = None\n_FILES = {{\n{texts}}}\n")

    def sharing(self, runtime: SharedRuntime, folder: str) -> str:
        """The program without the runtime, which it finds in `folder`, relative to its own."""
        title = banner("The runtime, from the file that programs share")
        return self._script(runtime.package, title + runtime.reading_code(folder))

    def _script(self, package: str, runtime_code: str) -> str:
        """`runtime_code` sets `_FILES` to the runtime's modules, and `_RUNTIME_FILE` to where they are from."""
        own = (requirement for function in self.pipeline.functions for requirement in function.requirements)
        of_formats = (requirement for spec in self.pipeline.ends for requirement in spec.format.libraries.values())
        needed = list(dict.fromkeys((*self.dependencies, *of_formats, *own)))
        imports = "\n".join(line.replace("from foldc.", f"from {package}.") for line in self.imports)
        return (
            f'# /// script\n# requires-python = ">=3.11"\n# dependencies = {json.dumps(needed)}\n# ///\n'
            f"{MARK}\n{text_block(self.docstring)}\n\n"
            f"from __future__ import annotations\n\nimport gc\nimport signal\nimport sys\n{_VERSION_CHECK}"
            f"\n\n{self.body}\n\n{runtime_code}" + _START.format(loader=OWN_PATH, package=package, imports=imports)
        )

    def load(self) -> Workflow:
        """What it declares, on the installed runtime instead of a copy. Nothing is run."""
        names: dict[str, Any] = {"__name__": "foldc_program"}
        exec("\n".join((*self.imports, self.body)), names)
        workflow: Workflow = names["declared_workflow"]()
        return workflow


def _as_one_function(name: str, body: str) -> str:
    """Gives a program's body names of its own. Its texts are SQL, in which no line break is part of a literal."""
    return re.sub("\n(?=.)", "\n    ", f"def {name}():\n{body}\nreturn declared_workflow()\n")


def banner(title: str) -> str:
    return f"# {f' {title} ':-^{_WIDTH}}\n"


def declaring(name: str, value: object) -> str:
    return f"def {name}():\n    return {python_literal(value, 4)}\n"


def _input_of(source: Source) -> Input:
    unused = tuple(name for field, name in source.names.items() if field not in source.columns)
    return source.spec._replace(unused=unused) if source.spec.format.is_table else source.spec


def pipeline_of(plan: Plan, base: str, through_files: bool) -> Pipeline:
    return Pipeline(
        source=plan.file.name,
        base=base,
        parameters=plan.parameters,
        inputs=tuple(map(_input_of, plan.sources)),
        outputs=tuple(sink.spec for sink in (*plan.sinks, *plan.assertions)),
        functions=plan.functions,
        compiled_in=plan.compiled_in,
        through_files=through_files,
        unread_paths=plan.unread_paths,
    )


@dataclass(frozen=True)
class Code:
    """Source text to put where `python_literal` would write a value."""

    text: str


def python_literal(value: object, indent: int = 0) -> str:
    """Source for a declaration: scalars, types, tuples, lists and named tuples, wrapped to fit."""
    if isinstance(value, Code):
        return value.text
    if isinstance(value, Type):
        return _type_literal(value)
    if not isinstance(value, tuple | list):
        return repr(value)
    if fields := getattr(value, "_fields", None):
        defaults = getattr(value, "_field_defaults", {})
        given = [(name, item) for name, item in zip(fields, value, strict=True) if defaults.get(name, ...) != item]
        items = [f"{name}={python_literal(item, indent + 4)}" for name, item in given]
        opening, closing = f"{type(value).__name__}(", ")"
    else:
        items = [python_literal(item, indent + 4) for item in value]
        opening, closing = "[]" if isinstance(value, list) else "()"
    line = opening + ", ".join(items) + ("," if opening == "(" and len(items) == 1 else "") + closing
    if "\n" not in line and indent + len(line) <= _WIDTH - 10:
        return line
    return opening + "".join(f"\n{' ' * (indent + 4)}{item}," for item in items) + f"\n{' ' * indent}{closing}"


def _type_literal(type: Type) -> str:
    if type.kind == "decimal":
        return f"decimal_type({type.precision}, {type.scale})"
    if type.item is not None:
        return f"list_type({_type_literal(type.item)})"
    if type.kind == "record":
        return f"record_type({', '.join(f'({name!r}, {_type_literal(field)})' for name, field in type.fields)})"
    return type.kind.upper()
