"""Paths, in which `{name}` stands for a param."""

import re
from pathlib import PurePosixPath

from foldc.check.scope import Scope
from foldc.model.specs import Parameter
from foldc.syntax import tree
from foldc.syntax.suggestions import suggest

_PIECE = re.compile(r"\{\{|\}\}|\{([^{}]+)\}|[{}]")
_BRACES = "write `{{` and `}}` for braces"


def params_in(template: str) -> list[str]:
    return [piece[1] for piece in _PIECE.finditer(template) if piece[1]]


def within(folder: str, path: str) -> str:
    """A path that was written in a file of this folder, as the pipeline's own file would write it."""
    is_anchored = re.match(r"/|~/|[A-Za-z][A-Za-z0-9+.-]*://", path)
    return path if is_anchored or folder == "." else f"{folder}/{path}"


def check_path(scope: Scope, written: tree.Expression) -> str:
    draft = scope.draft
    if isinstance(written, tree.Name) and written.text in scope.values:
        template = "{" + written.text + "}"
    elif isinstance(written, tree.String):
        template = written.value
    else:
        draft.error(written.span, "a path is a string", 'put params in braces: "{folder}/file.csv"')
        return ""
    if not template:
        draft.error(written.span, "the path is empty")
    starts_with_path = False
    for piece in _PIECE.finditer(template):
        name = piece[1]
        if name and (declared := scope.values.get(name)):
            parameter = scope.use(declared)
            starts_with_path |= piece.start() == 0 and isinstance(parameter, Parameter) and parameter.is_path
        elif name and name not in scope.syntax.unparsed_words:
            hint = suggest(name, scope.values, "params") or f"declare it with `param {name}: path`, or {_BRACES}"
            draft.error(written.span, f"no param `{name}`", hint)
        elif len(piece[0]) == 1:
            draft.error(written.span, f"the path has a `{piece[0]}` that encloses no param", _BRACES)
    folder = scope.folder.as_posix().replace("{", "{{").replace("}", "}}")
    return template if starts_with_path else within(folder, template)


def identifier(text: str) -> str:
    """A plain name that looks like the text, or else nothing."""
    name = re.sub("[^A-Za-z0-9]+", "_", text).strip("_")[:48]
    return f"n{name}" if name[:1].isdigit() else name


def stem_of(template: str) -> str:
    return identifier(PurePosixPath(template).name.partition(".")[0])
