"""Cuts relations into datasets and chains, and spells each as a phase or a step."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from foldc.model.path_templates import literal_template
from foldc.plan.expressions import Column
from foldc.syntax.format import format_source
from foldc.tools.importer import relations
from foldc.tools.importer.conditions import operands
from foldc.tools.importer.relations import Assert, Assignment, Relation, Write
from foldc.tools.importer.tables.sources import TableSource
from foldc.tools.importer.terms import (
    SortTerm,
    Term,
    columns_in,
    constant,
    definitions,
    new_column,
    reference,
    substituted,
)
from foldc.tools.importer.writing.chain import Chain, listed
from foldc.tools.importer.writing.joins import added_names, separate_sides
from foldc.tools.importer.writing.names import (
    OUT_FOLDER,
    OUT_PARAM,
    comment_lines,
    distinct_names,
    free_name,
    plain_word,
)
from foldc.tools.importer.writing.term_text import name_text, sort_text, string_text, term_text
from foldc.tools.importer.writing.usage import Live, Usage, live_assignments, with_terms


def pipeline_text(
    sinks: Sequence[Relation], sources: Mapping[relations.Read, TableSource], tables: Collection[Relation], folder: Path
) -> str:
    """A pipeline to be kept in `folder`. The `tables` and views have the first choice of names."""
    writer = _Writer(sinks, sources, tables, folder)
    for sink in sinks:
        chain = writer.written(sink)
        writer.statements.append("\n".join([*comment_lines(sink.comments), str(chain)]))
    paragraphs = [
        f'param {OUT_PARAM}: path = "{OUT_FOLDER}"',
        *definitions(*writer.terms),
        *writer.reads,
        *writer.statements,
    ]
    return format_source("\n\n".join(paragraphs) + "\n", "the new pipeline")


def _pair(left: str, right: str) -> str:
    return name_text(left) if left == right else f"{name_text(left)} = {name_text(right)}"


class _Writer:
    def __init__(
        self,
        sinks: Sequence[Relation],
        sources: Mapping[relations.Read, TableSource],
        tables: Collection[Relation],
        folder: Path,
    ) -> None:
        self.sources, self.folder = sources, folder
        self.usage = Usage(sinks)
        self.reads: list[str] = []
        self.statements: list[str] = []
        # All that were written, for the fns that they call.
        self.terms: list[Term] = []
        self.datasets: dict[Relation, Chain] = {}
        # By their text, so that those alike are one.
        self.unnamed: dict[str, str] = {}
        self.taken = [OUT_PARAM]
        self.titles: dict[Relation, str] = {}
        for relation in self.usage.relations:
            if isinstance(relation, relations.Read):
                self.titles[relation] = self.claim(relation.table)
            elif isinstance(relation, relations.Named) and relation in tables:
                self.titles[relation] = self.claim(relation.name)

    def claim(self, *wishes: str) -> str:
        self.taken.append(free_name(self.taken, *map(plain_word, wishes)))
        return self.taken[-1]

    def text(self, term: Term, names: Mapping[Column, str]) -> str:
        self.terms.append(term)
        return term_text(term, names)

    def order_text(self, order: Sequence[SortTerm], names: Mapping[Column, str]) -> str:
        self.terms += [key.value for key in order]
        return f" order by {', '.join(sort_text(key, names) for key in order)}" if order else ""

    # Datasets

    def define(self, chain: Chain, name: str, comments: Sequence[str] = ()) -> Chain:
        heading = [*comment_lines(comments), *chain.take_comments()]
        self.statements.append("\n".join([*heading, f"{name_text(name)} = {chain}"]))
        return chain.continued(name)

    def as_dataset(self, chain: Chain) -> Chain:
        """For rows that the SQL did not name."""
        if chain.is_dataset:
            return chain
        if (text := str(chain)) not in self.unnamed:
            aliases = set(chain.aliases.values()) - set(self.taken)
            alias = aliases.pop() if len(aliases) == 1 else ""
            with_alias = f"{chain.label}_{alias}" if alias else chain.label
            self.unnamed[text] = self.claim(*[alias] * (len(alias) > 3), chain.label, with_alias)
            self.define(chain, self.unnamed[text])
        return chain.continued(self.unnamed[text])

    def chain_of(self, relation: Relation) -> Chain:
        """A chain that gives the relation's rows, for one consumer to go on with."""
        if relation not in self.datasets:
            chain = self.written(relation)
            if len(self.usage.consumers[relation]) == 1:
                return chain
            self.datasets[relation] = self.as_dataset(chain)
        shared = self.datasets[relation]
        chain = shared.continued()
        chain.comments, shared.comments = shared.comments, []
        return chain

    def written(self, relation: Relation) -> Chain:
        live = self.usage.live[relation]
        if isinstance(relation, relations.Read):
            return self.read(relation, live)
        if isinstance(relation, relations.Values):
            return self.values(relation, live)
        chain = self.chain_of(relation.inputs[0])
        if isinstance(relation, relations.Named):
            return self.named(chain, relation, live)
        chain.comments += relation.comments if relation in self.usage.consumers else ()
        match relation:
            case relations.Project():
                self.project(chain, relation)
            case relations.Filter():
                self.filter(chain, relation)
            case relations.Compute():
                if step := self.set_step(chain, relation.values, live):
                    chain.add_step(step, "compute")
            case relations.Explode():
                self.explode(chain, relation, live)
            case relations.Join() | relations.Lookup():
                self.join(chain, relation)
            case relations.Reduce():
                self.reduce(chain, relation, live)
            case relations.Window():
                self.window(chain, relation, live)
            case relations.SetOperation():
                self.set_operation(chain, relation, live)
            case relations.Repeat():
                self.repeat(chain, relation, live)
            case Assert():
                self.assertion(chain, relation)
            case Write():
                self.write(chain, relation, live)
            case _:
                raise AssertionError(relation)
        return chain

    def read(self, read: relations.Read, live: Live) -> Chain:
        source, title = self.sources[read].narrowed({column.name for column in live}), self.titles[read]
        row = [name for name, _ in source.spec.declared]
        names = {column: column.name for column in read.columns if column.name in row}
        chain = Chain(source.text(self.folder), title, row, names)
        chain.give_names(names)
        lines = [*comment_lines([*read.comments, *source.notes]), f"{name_text(title)} = {chain}"]
        self.reads.append("\n".join(lines))
        return chain.continued(title)

    def values(self, values: relations.Values, live: Live) -> Chain:
        names = dict(zip(live, distinct_names(live.values(), [OUT_PARAM]), strict=True))
        records = []
        for row in values.rows:
            cells = dict(zip(values.columns, row, strict=True))
            fields = (f"{name_text(name)}: {self.text(cells[column], {})}" for column, name in names.items())
            records.append(f"{{ {', '.join(fields)} }}")
        start = f"rows [{', '.join(records)}]"
        return Chain(start, "constants", list(names.values()), names, False, comments=list(values.comments))

    def named(self, chain: Chain, relation: relations.Named, live: Live) -> Chain:
        if not chain.start or (relation not in self.titles and self.is_only_renamed(relation)):
            chain.comments += relation.comments
            return chain
        chain.clear_way(live, live)
        chain.give_names(live)
        if len(chain.live_names(relation.columns)) < len(chain.row):
            chain.keep([chain.names[column] for column in live])
        chain.aliases = {}
        if chain.is_dataset and relation not in self.titles:
            chain.comments += relation.comments
            return chain
        return self.define(chain, self.titles.get(relation) or self.claim(relation.name), relation.comments)

    def is_only_renamed(self, relation: Relation) -> bool:
        """Whether its one use is to get another name, as with `final` in `WITH final AS (...) SELECT * FROM final`."""
        match self.usage.consumers[relation]:
            case [relations.Project() as project]:
                return project.sources == relation.columns and self.is_only_renamed(project)
            case [relations.Named()]:
                return True
        return False

    # Steps and phases

    def project(self, chain: Chain, project: relations.Project) -> None:
        """It needs no step."""
        sources = dict(zip(project.columns, project.sources, strict=True))
        chain.names = names = {column: chain.names[each] for column, each in sources.items() if each in chain.names}
        aliases = {column: project.alias or chain.aliases.get(sources[column]) for column in names}
        chain.aliases = {column: alias for column, alias in aliases.items() if alias}

    def filter(self, chain: Chain, relation: relations.Filter) -> None:
        if chain.is_dataset:
            chain.label = f"filtered_{chain.label.removeprefix('filtered_')}"
        for condition in operands("and", relation.condition):
            chain.add_step(f"filter {self.text(condition, chain.names)}", "filter")

    def set_step(self, chain: Chain, values: Sequence[Assignment], live: Live, kept: Collection[Column] = ()) -> str:
        """The columns that are `kept` are not replaced. It is empty if no value needs computing."""
        assignments = []
        for column, term, after in live_assignments(values, live)[0]:
            if term.column:
                chain.names[column] = chain.names[term.column]
                continue
            value, needed = self.text(term, chain.names), chain.live_names({*after, *kept})
            name = chain.add_column(column, after[column], [name for name in chain.row if name not in needed])
            assignments.append(f"{name_text(name)} = {value}")
        return f"set {', '.join(assignments)}" if assignments else ""

    def explode(self, chain: Chain, explode: relations.Explode, live: Live) -> None:
        items = self.text(explode.items, chain.names)
        columns = [explode.position, explode.item] if explode.position in live else [explode.item]
        names = [chain.add_column(column, live.get(column, column.name)) for column in filter(None, columns)]
        chain.add_step(f"explode {listed(names)} = {items}" + " else null" * explode.keeps_empty, "compute")

    def join(self, chain: Chain, join: relations.Join | relations.Lookup) -> None:
        right = self.chain_of(join.inputs[1])
        condition = join.condition if isinstance(join, relations.Join) else None
        if condition:
            equal = {reference(theirs): reference(mine) for mine, theirs in join.keys if mine.type == theirs.type}
            condition = substituted(condition, equal)
        separate_sides(join, condition, chain, right, self.usage)
        right = self.as_dataset(right)
        chain.comments += right.comments
        keys = ", ".join(_pair(chain.names[mine], right.names[theirs]) for mine, theirs in join.keys)
        match = right.start + (f" on {keys}" if keys else "")
        if isinstance(join, relations.Join) and (condition or not keys):
            test = self.text(condition, right.names | chain.names) if condition else "true"
            # An `else` would belong to an `if` at the end.
            match += f" asof {test}" if join.as_of else f" where {test}"
        if isinstance(join, relations.Lookup):
            chain.add_step(f"lookup {match}" + (f" else {join.miss}" if keys else ""))
        elif join.miss in ("semi", "anti"):
            chain.add_step(f"filter {'not ' * (join.miss == 'anti')}exists {match}", "filter")
        else:
            chain.add_phase(f"join {match} else {join.miss}")
        if added := added_names(join, right):
            chain.row += added
            chain.names |= {column: name for column, name in right.names.items() if name in added}
            chain.aliases |= right.aliases
            chain.label = f"{_subject(chain)}_with_{_subject(right)}"

    def reduce(self, chain: Chain, reduce: relations.Reduce, live: Live) -> None:
        results = live_assignments(reduce.results, live)[0]
        read = with_terms({}, *(term for _, term, _ in results))
        # A key that is its input's own column has one name, inside aggregates and outside.
        kept = [key for key, term in reduce.keys if key == term.column and key in read]
        chain.separate({key: key.name for key in kept})
        names = {key: chain.names[key] for key in kept}
        wishes = {
            key: live.get(key, chain.names[term.column] if term.column else key.name) for key, term in reduce.keys
        }
        wishes |= {column: after[column] for column, _, after in results}
        wishes = {column: wish for column, wish in wishes.items() if column not in names}
        names |= zip(wishes, distinct_names(wishes.values(), [OUT_PARAM, *names.values()]), strict=True)
        subtotals = {key: subtotal for subtotal in reduce.subtotals for key in subtotal[1]}
        groups = []
        for subtotal, run in groupby(reduce.keys, lambda key: subtotals.get(key[0])):
            keys = ", ".join(self.key_text(names[key], term, chain.names) for key, term in run)
            groups.append(f"{subtotal[0]}({keys})" if subtotal else keys)
        visible = names | chain.names
        body = ", ".join(f"{name_text(names[column])} = {self.text(term, visible)}" for column, term, _ in results)
        chain.add_phase("reduce " + (f"by {', '.join(groups)} " if groups else "") + f"{{ {body} }}")
        chain.names, chain.aliases = names, {}
        chain.row = [names[key] for key, _ in reduce.keys] + [names[column] for column, _, _ in results]
        if not reduce.keys:
            chain.label = f"{_subject(chain)}_totals"
        else:
            chain.label = f"{_subject(chain)}_by_{chain.row[0]}"

    def key_text(self, name: str, term: Term, names: Mapping[Column, str]) -> str:
        return _pair(name, names[term.column]) if term.column else f"{name_text(name)} = {self.text(term, names)}"

    def window(self, chain: Chain, window: relations.Window, live: Live) -> None:
        keys = listed(dict.fromkeys(chain.names[key] for key in window.keys))
        heading = "window" + (f" by {keys}" if keys else "") + self.order_text(window.order, chain.names)
        kept = [*window.keys, *columns_in(*(key.value for key in window.order))]
        steps = [self.set_step(chain, window.values, live, kept), "" if window.take is None else f"take {window.take}"]
        if any(steps):
            chain.add_phase(f"{heading} {{ {'; '.join(filter(None, steps))} }}")

    def set_operation(self, chain: Chain, operation: relations.SetOperation, live: Live) -> None:
        right = self.chain_of(operation.inputs[1])
        names = _match_columns(chain, operation.inputs[0], operation, live)
        _match_columns(right, operation.inputs[1], operation, live)
        right.label = f"from_{_subject(right)}" if right.label in self.taken or "_with_" in right.label else right.label
        right = self.as_dataset(right)
        chain.comments += right.comments
        chain.add_phase(f"{operation.word} {right.start}")
        chain.names, chain.aliases = dict(zip(live, names, strict=True)), {}
        chain.label = f"{_subject(chain)}_{operation.word}"

    def repeat(self, chain: Chain, repeat: relations.Repeat, live: Live) -> None:
        names = _match_columns(chain, repeat.inputs[0], repeat, live)
        taken = dict(zip(repeat.taken.columns, names, strict=True))
        self.datasets[repeat.taken] = Chain("", chain.label, list(chain.row), taken)
        round = self.chain_of(repeat.round)
        _match_columns(round, repeat.round, repeat, live)
        chain.add_phase(f"repeat {repeat.most} until stable {{ {round} }}")
        chain.names, chain.aliases = dict(zip(live, names, strict=True)), {}

    def write(self, chain: Chain, write: Write, wishes: Live) -> None:
        keys = list(write.order)
        for column in columns_in(*(key.value for key in keys if not key.value.column)):
            if wishes.get(column) == OUT_PARAM:
                copy = new_column("sort_key", column.type)
                chain.names[copy] = chain.names[column]
                chain.separate({column: OUT_PARAM, copy: copy.name})
                keys = [
                    key._replace(value=substituted(key.value, {reference(column): reference(copy)})) for key in keys
                ]
        sorted_by = columns_in(*(key.value for key in keys))
        chain.clear_way(wishes, {*wishes, *sorted_by})
        names = chain.give_names(wishes, reserved=())
        order = self.order_text(keys, chain.names)
        chain.keep(names)
        arguments = [string_text(f"{{{OUT_PARAM}}}/{literal_template(write.path)}")]
        arguments += [f"{option} = {term_text(constant(value), {})}" for option, value in write.options.items()]
        bins = f" bin by {listed(chain.names[column] for column in write.bins)}" if write.bins else ""
        limit = "" if write.limit is None else f" limit {write.limit}"
        offset = f" offset {write.offset}" if write.offset else ""
        chain.add_phase(f"write {write.format}({', '.join(arguments)}){bins}{order}{limit}{offset}")

    def assertion(self, chain: Chain, assertion: Assert) -> None:
        checks = [f"unique {name_text(chain.names[column])}" for column in assertion.unique]
        checks += [self.text(condition, chain.names) for condition in assertion.conditions]
        for (mine, theirs), source in zip(assertion.references, assertion.inputs[1:], strict=True):
            other = self.as_dataset(self.chain_of(source))
            checks.append(f"exists {other.start} on {_pair(chain.names[mine], other.names[theirs])}")
        name = name_text(plain_word(assertion.name)) if assertion.name else ""
        chain.add_phase(f"{assertion.word} {name} {{ {'; '.join(checks)} }}")


def _match_columns(side: Chain, source: Relation, result: Relation, live: Live) -> list[str]:
    """Leaves a chain for `source` with just the columns at the positions of the result's live ones, named alike."""
    pairs = zip(result.columns, source.columns, strict=True)
    wishes = {theirs: live[column] for column, theirs in pairs if column in live}
    side.clear_way(wishes, wishes)
    names = side.give_names(wishes)
    if len(side.row) > len(names):
        side.keep(names)
    return names


def _subject(chain: Chain) -> str:
    """The label without the words that earlier phases added."""
    return chain.label.removeprefix("filtered_").partition("_with_")[0].partition("_by_")[0]
