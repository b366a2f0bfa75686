"""Checks the path templates of reads and writes, and derives names from them."""

import re
from pathlib import PurePosixPath

from foldc.check.scope import Scope
from foldc.model.formats import Format
from foldc.model.path_templates import TEMPLATE_TOKEN, literal_template
from foldc.model.specs import Parameter
from foldc.syntax import tree
from foldc.syntax.suggestions import suggest

_BRACES = "write `{{` and `}}` for braces"


def within(folder: str, path: str) -> str:
    """Rebases a path that a library in `folder` wrote onto the pipeline's own folder."""
    is_anchored = re.match(r"/|~/|[A-Za-z][A-Za-z0-9+.-]*://", path)
    return path if is_anchored or folder == "." else f"{folder}/{path}"


def check_template(scope: Scope, written: tree.Expression, noun: str) -> str:
    """A string with params in braces, or the name of one. `noun` is what messages call it."""
    state = scope.state
    if isinstance(written, tree.Name) and written.text in scope.values:
        template = "{" + written.text + "}"
    elif isinstance(written, tree.String):
        template = written.value
    else:
        state.error(written.span, f"a {noun} is a string", 'put params in braces: "{folder}/file.csv"')
        return ""
    if not template:
        state.error(written.span, f"the {noun} is empty")
    for token in TEMPLATE_TOKEN.finditer(template):
        name = token[1]
        if name and (declared := scope.values.get(name)):
            scope.use(declared)
            state.host.on_template(written, declared.span)
        elif name and name not in scope.syntax.unparsed_words:
            declaration = f"param {name}: {'path' if noun == 'path' else 'text'}"
            hint = suggest(name, scope.values, "params") or f"declare it with `{declaration}`, or {_BRACES}"
            state.error(written.span, f"no param `{name}`", hint)
        elif len(token[0]) == 1:
            state.error(written.span, f"the {noun} has a `{token[0]}` that encloses no param", _BRACES)
    return template


def parameter_named(scope: Scope, name: str | None) -> Parameter | None:
    declared = scope.values.get(name or "")
    return declared.definition if declared and isinstance(declared.definition, Parameter) else None


def check_path(scope: Scope, written: tree.Expression, format: type[Format] = Format) -> str:
    template = check_template(scope, written, "path" if format.is_path("") else "name")
    first = TEMPLATE_TOKEN.match(template)
    parameter = parameter_named(scope, first[1] if first else None)
    if not template or (parameter and parameter.is_path) or not format.is_path(template):
        return template
    return within(literal_template(scope.folder.as_posix()), template)


def identifier(text: str) -> str:
    """The text as a plain identifier, which may be empty."""
    name = re.sub("[^A-Za-z0-9]+", "_", text).strip("_")[:48]
    return f"n{name}" if name[:1].isdigit() else name


def stem_of(template: str) -> str:
    return identifier(PurePosixPath(template).name.partition(".")[0])
