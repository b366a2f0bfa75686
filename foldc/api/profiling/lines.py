"""The lines of a folded plan, to which a profile's rows and time are charged."""

from dataclasses import dataclass, field
from functools import cached_property

from foldc.model.calls import CallSite
from foldc.plan.dataflow import steps_of
from foldc.plan.describe import describe_origin
from foldc.plan.expressions import Column, Expression, columns_in, python_calls
from foldc.plan.nodes import ConditionalJoin, Join, Node, Plan, Reduce
from foldc.plan.steps import Origin, Step, changes_rows, defined_by, expressions_of
from foldc.runtime.engines.duckdb.profiling import Operator
from foldc.source import Span


@dataclass(eq=False)
class PlanLine:
    """A node's heading, or the steps in it that were written as one. It gathers what is measured of it."""

    node: Node
    origin: Origin
    # Its place among all lines, each of which comes after those that give it rows.
    index: int
    is_heading: bool
    # A heading has the keys of a reduce.
    steps: list[Step] = field(default_factory=list)
    seconds: float = 0.0
    # Those that filtered, grouped, joined or multiplied its rows, the last time that it ran.
    operators: list[Operator] = field(default_factory=list)
    # The other lines for which one of its operators works too.
    partners: set["PlanLine"] = field(default_factory=set)

    def has(self, *kinds: type) -> bool:
        return any(isinstance(step, kinds) for step in self.steps)

    @property
    def changes_rows(self) -> bool:
        """Whether it is a join, or has a step that may drop or repeat rows."""
        return isinstance(self.node, Join | ConditionalJoin) or any(map(changes_rows, self.steps))

    @cached_property
    def _values(self) -> list[Expression]:
        return [value for step in self.steps for value in expressions_of(step)]

    @cached_property
    def reads(self) -> set[Column]:
        return set(columns_in(*self._values))

    @cached_property
    def defines(self) -> set[Column]:
        return {column for step in self.steps for column in defined_by(step)}

    def calls(self, site: CallSite) -> bool:
        if describe_origin(self.origin) != site.where:
            return False
        return any(call.function.name == site.function for call in python_calls(*self._values))


class PlanLines:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.all: list[PlanLine] = []
        # By node. The first is the heading.
        self.of: dict[int, list[PlanLine]] = {node.id: [] for node in plan.nodes}
        self._by_span: dict[tuple[int, Span], PlanLine] = {}
        self._earlier: dict[PlanLine, set[PlanLine]] = {}
        for node in plan.nodes:
            heading, keys = self._add(node, node.origin), node.keys if isinstance(node, Reduce) else ()
            heading.steps += keys
            # Steps that were written as one may have moved apart. Their line stands where the last of them does.
            written: dict[Span, list[Step]] = {}
            for step in steps_of(node)[len(keys) :]:
                written[step.origin.span] = [*written.pop(step.origin.span, ()), step]
            for span, steps in written.items():
                self._by_span[node.id, span] = line = self._add(node, steps[-1].origin)
                line.steps += steps
            for origin in (node.origin, *(key.origin for key in keys)):
                self._by_span.setdefault((node.id, origin.span), heading)

    def _add(self, node: Node, origin: Origin) -> PlanLine:
        self.all.append(line := PlanLine(node, origin, len(self.all), is_heading=not self.of[node.id]))
        self.of[node.id].append(line)
        return line

    def heading(self, node: int) -> PlanLine:
        return self.of[node][0]

    def at(self, node: int, span: Span) -> list[PlanLine]:
        """An operator that was lowered for one node may have the lines of the nearest ones after it."""
        nodes = [node]
        while nodes:
            if found := [self._by_span[each, span] for each in nodes if (each, span) in self._by_span]:
                return found
            nodes = list({later.id: None for each in nodes for later in self.plan.consumers[each]})
        return [self.heading(node)]

    def leading_to(self, line: PlanLine) -> set[PlanLine]:
        """With the line itself, and with the whole of a node whose heading it is."""
        if line not in self._earlier:
            nodes, last = self.plan.upstream(line.node.id), self.of[line.node.id][-1] if line.is_heading else line
            self._earlier[line] = {each for each in self.all[: last.index + 1] if each.node.id in nodes}
        return self._earlier[line]
