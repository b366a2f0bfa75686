"""References: groups the places that spell a name by the thing that they mean.

The checker says which column each place is, and `declarations` what any other name is. Two columns count as one if they
must share their name, as do the two sides of a `union`, or a column and the one that a `set` puts in its place.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from foldc.check.rows import Rows
from foldc.check.scope import StageDefinition, StageParam
from foldc.plan.expressions import Column
from foldc.source import Span
from foldc.syntax import tree
from foldc.syntax.spellings import Spelling, spellings, without_backticks
from foldc.syntax.tokens import WORD, tokenize
from foldc.tools.lint.rule import parts_of
from foldc.tools.lsp.declarations import declaration_at
from foldc.tools.lsp.fragments import is_large
from foldc.tools.lsp.occurrences import Occurrence, file_and_line, holds
from foldc.tools.lsp.parsing import exact_syntax
from foldc.tools.lsp.project import component
from foldc.tools.lsp.symbols import Point, SymbolIndex


class Variant(NamedTuple):
    """A file that is checked as a pipeline, perhaps with another choice for one `stage` param."""

    file: Path
    # From 1 for those with a choice. Unlike the choice's names, a rename does not change it.
    number: int = 0


class VariantColumn(NamedTuple):
    variant: Variant
    id: int


class Uses(SymbolIndex):
    """Checks one variant, and links the spellings of one name with what they stand for."""

    def __init__(self, texts: Mapping[str, str], name: str, variant: Variant, choices: Mapping[str, str]) -> None:
        self.name, self.variant = name, variant
        self.links: list[Sequence[Spelling | VariantColumn]] = []
        self.definitions: set[Spelling] = set()
        # Those of the stages and fns that the variant runs, unlike the ones that it only checks.
        self.live_columns: set[VariantColumn] = set()
        self._column_spellings: set[Spelling] = set()
        super().__init__(texts, variant.file, variant.file, choices=choices)
        self._link_declarations()

    def _forget(self) -> None:
        for found in (self.links, self.definitions, self.live_columns, self._column_spellings):
            found.clear()

    def _spellings(self, span: Span) -> list[Spelling]:
        """Less the word that starts a longer span, which is an option's name or a keyword."""
        text, span = self.state.text_of(span), replace(span, file=os.path.realpath(span.file))
        found, start = spellings(self.name, span, text), (span.line, span.column)
        return [each for each in found if each.span == span or (each.span.line, each.span.column) != start]

    def _link_column(self, span: Span, column: Column | None) -> list[Spelling]:
        found = self._spellings(span)
        self._column_spellings.update(found)
        self.links.append([*found, VariantColumn(self.variant, column.id)] if column else found)
        if column and not self.state.is_dry_run:
            self.live_columns.add(VariantColumn(self.variant, column.id))
        return found

    def on_reference(self, name: tree.Name, *rows: Rows) -> None:
        if name.text == self.name:
            self._link_column(name.span, next(filter(None, (each.get(name.text) for each in rows)), None))

    def on_definition(self, column: Column, where: Span | Column) -> None:
        if isinstance(where, Column):
            self.on_namesakes(column, where)
        elif column.name == self.name:
            self.definitions.update(self._link_column(where, column))

    def on_namesakes(self, column: Column, other: Column) -> None:
        if column.name == self.name:
            self.links.append([VariantColumn(self.variant, each.id) for each in (column, other)])

    def on_template(self, written: tree.Expression, param: Span) -> None:
        if declaration := self._spellings(param):
            self.links.append([*declaration, *self._spellings(written.span)])

    def _link_declarations(self) -> None:
        params = []
        for file, scope in self.scopes.items():
            for part in parts_of(*scope.syntax.statements):
                if isinstance(part, tree.Name) and part.text == self.name:
                    for spelling in set(self._spellings(part.span)) - self._column_spellings:
                        here = Occurrence.at(self, (spelling.span.line, spelling.span.column), file)
                        self._link_declaration(here, spelling)
                        params += [spelling] * (_declares(here) and isinstance(here.path[0], tree.Parameter))
        # A pipeline and its libraries share the params that have the same name.
        self.links.append(params)

    def _link_declaration(self, here: Occurrence, spelling: Spelling) -> None:
        if _declares(here):
            self.definitions.add(spelling)
            self.links.append([spelling])
        elif not isinstance(here.path[-2], tree.Field) and (declaration := declaration_at(here)):
            declared = Spelling(replace(declaration.span, file=os.path.realpath(declaration.span.file)))
            self.definitions.add(declared)
            self.links.append([spelling, declared])

    def errors(self) -> list[str]:
        """Syntax errors too, which the index itself reads past."""
        syntax = [error for file, text in self.state.texts.items() for error in exact_syntax(text, file).errors]
        found = (*syntax, *self.state.errors.values())
        return [f"{file_and_line(each.span)}: {each.message}" for each in found]

    def choices(self) -> Iterator[dict[str, str]]:
        """Each setting of one `stage` param."""
        for scope in self.scopes.values():
            stages = [name for name, each in scope.stages.items() if isinstance(each.definition, StageDefinition)]
            for param, symbol in scope.stages.items():
                if isinstance(symbol.definition, StageParam):
                    yield from ({param: stage} for stage in stages)


def _declares(here: Occurrence) -> bool:
    return here.role in ("declared", "phase")


def name_at(line: str, column: int) -> str | None:
    """The name at a column of a line, or the word there in a string."""
    for token in () if is_large(line) else tokenize(line, "")[0]:
        start = token.span.column
        if start <= column <= token.span.end_column:
            if token.type in (WORD, "NAME"):
                return without_backticks(token.text)
            for word in re.finditer(r"\w+", token.text) if token.type == "STRING" else ():
                if word.start() <= column - start <= word.end():
                    return word[0]
    return None


class References(NamedTuple):
    """All that belongs to one meaning of a name. Spans have real paths."""

    spellings: list[Spelling]
    definitions: set[Spelling]
    columns: set[VariantColumn]


class NameIndex:
    """The meanings of one name in some files."""

    def __init__(self, name: str, files: Sequence[Path], texts: Mapping[str, str]) -> None:
        self.name, self.files, self.texts = name, files, texts
        self.uses: list[Uses] = []
        for file in files:
            usual = Uses(texts, name, Variant(file), {})
            choices = enumerate(usual.choices(), 1)
            others = [Uses(texts, name, Variant(file, number), choice) for number, choice in choices]
            # A stage that does not fit a param is no choice for it.
            fitting = [each for each in (usual, *others) if not each.errors()]
            self.uses += fitting or [usual]

    def at(self, file: str, point: Point) -> References | None:
        real, links = os.path.realpath(file), [link for each in self.uses for link in each.links]
        known = (each for link in links for each in link if isinstance(each, Spelling))
        start = next((each for each in known if each.span.file == real and holds(each.span, point)), None)
        if start is None:
            return None
        group = component(start, links)
        return References(
            sorted(each for each in group if isinstance(each, Spelling)),
            {each for uses in self.uses for each in uses.definitions if each in group},
            {each for each in group if isinstance(each, VariantColumn)},
        )
