"""A physical plan's operators as SQL statements."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import count
from typing import assert_never

from foldc.model.pushdown import ParamValue
from foldc.plan.dataflow import needed_from_inputs
from foldc.plan.editing import next_column_id
from foldc.plan.expressions import Column
from foldc.plan.nodes import (
    Barrier,
    ConditionalJoin,
    Join,
    LoopBoundary,
    Map,
    Node,
    Reduce,
    Sink,
    Source,
    Table,
    Union,
    Window,
)
from foldc.plan.steps import Exists, Lookup, MapStep, defined_by
from foldc.plan.tables import has_unique_keys
from foldc.planner import physical
from foldc.planner.materialization import is_cheap_to_reread
from foldc.planner.names import Names
from foldc.planner.physical import PhysicalPlan, PushdownSource, RecheckSource
from foldc.targets.sql.as_of_joins import lower_as_of_join
from foldc.targets.sql.conditional_joins import lower_conditional_join
from foldc.targets.sql.dictionary_encoding import lower_encoding_lookup
from foldc.targets.sql.expressions import Context, Scalars
from foldc.targets.sql.grouping_sets import lower_grouping_sets
from foldc.targets.sql.nested_reduces import lower_nested_reduce
from foldc.targets.sql.optional_joins import inputs_of, lower_optional_exists
from foldc.targets.sql.outputs import check_table, lower_sink, table_rows
from foldc.targets.sql.query import Query, Relation
from foldc.targets.sql.shuffles import lower_join, lower_reduce, lower_union
from foldc.targets.sql.statements import (
    CreateScan,
    CreateTable,
    Dialect,
    Drop,
    HandOver,
    HasMostKeys,
    SqlJob,
    UnlessPassed,
    flattened,
)
from foldc.targets.sql.steps import lower_step, lower_steps
from foldc.targets.sql.top_n import lower_top_n
from foldc.targets.sql.windows import lower_window


def lower(plan: PhysicalPlan, dialect: Dialect) -> list[SqlJob]:
    lowering = _Lowering(plan, dialect)
    return [lowering.job(job) for job in plan.jobs]


def _lower_map_step(encoded: frozenset[Column], context: Context, query: Query, step: MapStep) -> None:
    if isinstance(step, Lookup) and not encoded.isdisjoint(defined_by(step)):
        lower_encoding_lookup(context, query, step, encoded)
    else:
        lower_step(context, query, step)


class _Lowering:
    """Takes the jobs in order."""

    def __init__(self, plan: PhysicalPlan, dialect: Dialect) -> None:
        self.plan = plan.plan
        relations = Names(source.spec.name for source in self.plan.sources)
        self.context = Context(dialect, relations, count(next_column_id(self.plan)), SqlJob(plan.jobs[0]), {})
        self.table_users = Counter(table.id for job in plan.jobs for table in job.tables)
        # By node: queries that their one consumer will continue, and rows that are kept under a name.
        self.open: dict[int, Query] = {}
        self.kept: dict[int, Relation] = {}
        self.handed_over: set[str] = set()
        # By node, an operator that changes how it is computed.
        self.variants: dict[int, physical.DictionaryEncode | physical.HashPartition | physical.PartialTopN] = {}
        # For each table whose `exists` may be skipped, the name of the rows that it is made from.
        self.optional: dict[int, str] = {}

    def job(self, planned: physical.Job) -> SqlJob:
        job = self.context.job = SqlJob(planned)
        for table in planned.tables:
            if table.id in self.context.tables:
                self._needed(self.context.tables[table.id][0])
        for operator in planned.operators:
            job.node = operator.node
            self._operator(operator)
        handed = [statement for statement in job.statements if isinstance(statement, HandOver)]
        for statement in handed:
            job.needs.pop(statement.name, None)
        # A stream is computed after its job has ended, from what that job materialized.
        if not any(statement.stream for statement in handed):
            tables = (each.name for each in flattened(job.statements) if isinstance(each, CreateTable))
            job.statements += map(Drop, dict.fromkeys(tables))
        return job

    def _operator(self, operator: physical.Operator) -> None:
        match operator:
            case physical.Broadcast():
                self._table(operator)
            case physical.DictionaryEncode(node) | physical.HashPartition(node) | physical.PartialTopN(node):
                self.variants[node.id] = operator
            case physical.Apply(node):
                # Grouping sets and unrolled joins have opened their nodes already.
                if node.id not in self.open:
                    self.open[node.id] = self._query(node)
            case physical.Unroll(node, nested):
                query = lower_nested_reduce(self.context, self.plan, list(map(self._rows_of, node.inputs)), nested)
                self.open |= {each.id: query for each in (node, *nested.maps, nested.reduce)}
            case physical.GroupingSets(node, reduces):
                self.open |= lower_grouping_sets(self.context, self._rows_of(node.id), reduces)
            case physical.Materialize(node, reason):
                self.kept[node.id] = self._keep(self._rows_of(node.id), node, hand_over=not reason)
            case physical.Stream(node):
                self.kept[node.id] = self._keep(self._rows_of(node.id), node, hand_over=True, stream=True)
            case physical.Write(node) | physical.Check(node):
                lower_sink(self.context, self._rows_of(node.inputs[0]), node)
            case physical.Fuse():
                pass  # Part of its node's query.
            case physical.Scan() | physical.Load() | physical.PartialAggregate() | physical.Shuffle() | physical.Sort():
                pass  # Part of the consumer's query.
            case _:
                assert_never(operator)

    def _query(self, node: Node) -> Query:
        context, variant = self.context, self.variants.get(node.id)
        query, *others = (self._rows_of(source) for source in node.inputs)
        match node:
            case Map():
                keys = variant.keys if isinstance(variant, physical.DictionaryEncode) else frozenset()
                if not keys and (is_needless := self._test_for_skipping(node)):
                    lower_steps(context, query, node, lower_step, leaves_last=True)
                    return lower_optional_exists(context, query, node, is_needless)
                lower_steps(context, query, node, partial(_lower_map_step, keys))
            case Reduce():
                lower_reduce(context, query, node, variant if isinstance(variant, physical.HashPartition) else None)
            case Window():
                if isinstance(variant, physical.PartialTopN):
                    query = lower_top_n(context, query, variant, self._scan)
                lower_window(context, query, node)
            case Join():
                lower_join(context, query, others[0], node)
            case ConditionalJoin(as_of=True):
                rereads = is_cheap_to_reread(self.plan.by_id[node.inputs[1]])
                return lower_as_of_join(context, query, others[0], node, rereads)
            case ConditionalJoin():
                return lower_conditional_join(context, query, others[0], node)
            case Union():
                return lower_union(context, [query, *others], node)
            case LoopBoundary():
                query.names |= {ours: query.names[theirs] for ours, theirs in node.pairs}
            case Barrier() | Source() | Table() | Sink():
                pass
            case _:
                assert_never(node)
        return query

    def _test_for_skipping(self, node: Map) -> HasMostKeys | None:
        """Only if the map ends with an optional `exists`."""
        match node.steps:
            case [*_, Exists(table=table)] if table in self.optional:
                return HasMostKeys(self.optional[table], inputs_of(self.plan, table), inputs_of(self.plan, node.id))
        return None

    def _rows_of(self, id: int) -> Query:
        if id in self.open:
            return self.open.pop(id)
        if id in self.kept:
            return self.context.query(self._needed(self.kept[id]))
        source = self.plan.by_id[id]
        assert isinstance(source, Source)
        return self._scan(source)

    def _scan(self, source: Source, table: Table | None = None) -> Query:
        """With a `table`, the scan gives only what that needs."""
        job, name, names = self.context.job, source.spec.name, source.names
        job.inputs[name] = None
        if isinstance(source, RecheckSource):
            job.statements.append(UnlessPassed(view := self.context.relations.new(f"{name}_suspects"), name))
            return self.context.query(Relation(view, names))
        if not isinstance(source, PushdownSource):
            return self.context.query(Relation(name, names))
        pushdown = source.pushdown
        if table and (needed := {names[column] for column in needed_from_inputs(table, ())[0]}):
            pushdown = pushdown._replace(columns=tuple(each for each in pushdown.columns if each.name in needed))
        compared = (value for predicate in (*pushdown.predicates, *pushdown.watched) for value in predicate.values)
        fixed = (*compared, *((pushdown.top.rows, pushdown.top.skipped) if pushdown.top else ()))
        job.parameters.update({value.name: None for value in fixed if isinstance(value, ParamValue)})
        view = self.context.relations.new(f"{name}_scan")
        # Before any SQL, so that it can start while the engine is loading.
        job.statements.insert(
            sum(isinstance(each, CreateScan) for each in job.statements), CreateScan(view, name, pushdown)
        )
        return self.context.query(Relation(view, names))

    def _needed(self, rows: Relation) -> Relation:
        if rows.name in self.handed_over:
            self.context.job.needs[rows.name] = None
        return rows

    def _keep(self, query: Query, node: Node, *, hand_over: bool = False, stream: bool = False) -> Relation:
        name = self.context.relations.new(f"{node.origin.phase}_{'table' if isinstance(node, Table) else 'rows'}")
        select, rows = query.finish_as(name, node.columns)
        if hand_over:
            self.handed_over.add(name)
            self.context.job.datasets[node.id] = name
        self.context.job.statements.append(HandOver(name, select, stream) if hand_over else CreateTable(name, select))
        return replace(rows, depth=rows.depth + 1) if stream else Relation(name, rows.names)

    def _table(self, broadcast: physical.Broadcast) -> None:
        node = broadcast.node
        source = self.plan.by_id[node.inputs[0]]
        query = self._scan(source, node) if isinstance(source, Source) else self._rows_of(source.id)
        if broadcast.is_optional and source.id in self.kept:
            self.optional[node.id] = self.kept[source.id].name
        if not broadcast.is_held:
            keys = [Scalars(self.context, query, node.origin).fenced(key, "key") for key in node.keys]
            self.context.tables[node.id] = query.as_relation(keys), keys
            return
        is_unique = has_unique_keys(self.plan, node)
        keys = table_rows(self.context, query, node, is_unique=is_unique)
        whole = replace(node, columns=(*keys, *node.columns))
        other_users = self.table_users[node.id] - (node in self.context.job.job.tables)
        rows = self._keep(query, whole, hand_over=other_users > 0)
        self.context.tables[node.id] = rows, keys
        if not is_unique:
            check_table(self.context, rows, keys, node)
