"""Rename: makes the edits, checks the files again with them, and refuses if anything but the name would change."""

from collections.abc import Iterator

from foldc.model.errors import FoldcError
from foldc.plan.nodes import Sink, Source, Window
from foldc.source import Edit
from foldc.syntax import tree
from foldc.syntax.spellings import as_written, column_as_written, without_backticks
from foldc.tools.lint.rule import parts_of
from foldc.tools.lsp.edits import applied
from foldc.tools.lsp.occurrences import Occurrence, file_and_line
from foldc.tools.lsp.references import NameIndex, References, Uses, VariantColumn


class Refusal(FoldcError):
    """Why a name cannot be changed."""


def _affected(index: NameIndex, found: References) -> list[Uses]:
    edited = {each.span.file for each in found.spellings}
    return [uses for uses in index.uses if edited & uses.scopes.keys()]


def _is_read_by_name(source: Source, name: str) -> bool:
    spec = source.spec
    if name in dict(spec.format.own_columns):
        return True
    may_be_folder = name in spec.from_folder or name in dict(spec.defaults)
    return name not in (spec.source, spec.source_path) and (may_be_folder or not spec.format.by_position)


def _refuse_stored_names(uses: Uses, found: References) -> None:
    """Data outside the pipeline knows a column by its name."""
    name = uses.name
    for node in uses.state.nodes.values():
        columns = node.fields if isinstance(node, Source) else node.columns
        if not any(each.name == name and VariantColumn(uses.variant, each.id) in found.columns for each in columns):
            continue
        where, step = file_and_line(node.origin.span), f"`rename NEW = {as_written(name)}`"
        if isinstance(node, Source) and _is_read_by_name(node, name):
            raise Refusal(f"the read at {where} finds `{name}` by that name; add a step {step} after it")
        if isinstance(node, Sink) and not node.spec.assertion:
            raise Refusal(f"`{name}` is a column of the output at {where}; to change it there, add a step {step}")


def check_renamable(index: NameIndex, found: References) -> None:
    """Raises Refusal if no new name would do."""
    if any(each.span.file.endswith(".py") for each in found.spellings):
        raise Refusal(f"`{index.name}` is a Python function; rename it in its own file first")
    affected = _affected(index, found)
    for uses in affected:
        if errors := uses.errors():
            raise Refusal(f"a file with errors may hide uses of `{index.name}`; fix this first: {errors[0]}")
    for uses in affected:
        _refuse_stored_names(uses, found)
    is_live = any(found.columns & uses.live_columns for uses in affected)
    if not found.definitions or (found.columns and not is_live):
        raise Refusal(f"no pipeline runs this, so it is not known which column `{index.name}` is")


def _refuse_phase_clash(index: NameIndex, found: References, new: str) -> None:
    """It would compile, but `--show` and `explain` could not tell the two apart."""
    span = found.spellings[0].span
    for uses in _affected(index, found):
        if span.file in uses.scopes and Occurrence.at(uses, (span.line, span.column), span.file).role == "phase":
            for part in parts_of(*(each for scope in uses.scopes.values() for each in scope.syntax.statements)):
                is_named = isinstance(part, tree.Phase | tree.Chain | tree.Stage) and getattr(part, "name", None)
                if is_named and part.name.text == new:
                    raise Refusal(f"`{new}` already names something, at {file_and_line(part.name.span)}")


def _shape(uses: Uses) -> Iterator[object]:
    """The plan without its names. A record's type has those of its fields, which data may depend on."""
    for node in uses.state.nodes.values():
        yield type(node), node.inputs, [(column.id, column.type) for column in node.columns]
    # After a loop, ties go by the columns that have certain names.
    sinks = [node.id for node in uses.state.nodes.values() if isinstance(node, Sink)]
    nodes = () if uses.state.usage_error else uses.state.build(uses.variant.file, sinks).nodes
    yield [node.ties for node in nodes if isinstance(node, Window)]


def rename_edits(index: NameIndex, found: References, typed: str) -> list[Edit]:
    """`typed` is the new name, with or without backticks. Raises Refusal."""
    check_renamable(index, found)
    new = without_backticks(typed.strip())
    if not new or not new.isprintable():
        raise Refusal("a name cannot be empty, or hold a line break or another control character")
    if new == index.name:
        return []
    _refuse_phase_clash(index, found, new)
    written = column_as_written(new)
    edits = [each.replaced_by(written) for each in found.spellings]
    texts, spans = applied(index.texts, edits)
    after = NameIndex(new, index.files, texts)
    for uses in _affected(after, found):
        if errors := uses.errors():
            raise Refusal(f"with `{new}` there would be an error: {errors[0]}")
    now = after.at(spans[0].file, (spans[0].line, spans[0].column))
    if differing := sorted({*spans} ^ {each.span for each in (now.spellings if now else ())}):
        where = file_and_line(differing[0])
        raise Refusal(f"`{new}` already means something else, and the two would be confused at {where}")
    shapes = {uses.variant: [*_shape(uses)] for uses in _affected(after, found)}
    for uses in _affected(index, found):
        if shapes.get(uses.variant) != [*_shape(uses)]:
            choices = "".join(f" with `--set {param}={value}`" for param, value in uses.state.settings.items())
            raise Refusal(f"`{new}` would change what {uses.variant.file.name} reads or computes{choices}")
    return edits
