"""The boundary between names and the engine's numbers."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np

from posteriori.arrays import Flags, Floats
from posteriori.compilation.literal import Labeller, labeller
from posteriori.data.bins import Bins
from posteriori.engine.factors import NO_SOFT, Evidence, Factor, Factors
from posteriori.engine.solver import Solver
from posteriori.errors import DataError, ModelError
from posteriori.model.bound import BoundNodes, bind
from posteriori.model.decision import Decision
from posteriori.model.findings import Findings, SoftFinding, checked_findings
from posteriori.model.linear import LinearNode
from posteriori.model.node import Conditional, Node
from posteriori.model.numeric import MeasuredVariable, NumericVariable
from posteriori.variables import Label, Variable, as_name, unknown_variable

T = TypeVar("T")
Names = str | Iterable[str]
Scope = tuple[int, ...]

_VARIANTS_KEPT = 32
_READS_TO_REPAY, _MOST_LABELLED = 100, 20_000  # the making of a `labeller`; its slots


class CompiledModel:
    """Named variables, numbered in the declared order, and the product of factors over them.

    The engine may have more variables: the helpers of noisy nodes come after the named ones. A
    numeric variable has one state there, and its finding is a likelihood over its parents. The
    scopes that linear nodes need depend on the findings: see `hosting`.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        source: BoundNodes | Sequence[Factor],
        hosted: tuple[tuple[Scope, int], ...] = (),
    ) -> None:
        self.variables = variables
        self.source = source
        self._hosted = hosted
        self._base: CompiledModel | None = None
        self.network = source if isinstance(source, BoundNodes) else None
        self.nodes = list(self.network.nodes.values()) if self.network else []
        self.numbers = {variable.name: number for number, variable in enumerate(variables)}
        self.numeric = {n: v for n, v in enumerate(variables) if isinstance(v, NumericVariable)}
        self.measured: dict[int, MeasuredVariable] = {}
        self.linear: dict[int, LinearNode] = {}
        for number, variable in self.numeric.items():
            if isinstance(variable, MeasuredVariable):
                self.measured[number] = variable
            if isinstance(node := self.nodes[number], LinearNode):
                self.linear[number] = node
        self.decisions = [n for n, node in enumerate(self.nodes) if type(node) is Decision]
        self._known: dict[tuple[object, ...], bytes] = {}  # findings met before, ready to join
        self._known_slot = self._known.__getitem__
        self._derived: dict[object, Any] = {}
        self._earlier: Solver | None = None
        self.labeller: Labeller | None = None
        self._reads = 0

    @classmethod
    def of(
        cls, nodes: Mapping[str, Node] | BoundNodes, like: "CompiledModel | None" = None
    ) -> "CompiledModel":
        """The model of a network. If only its parameters differ from `like`, it shares plans."""
        bound = nodes if isinstance(nodes, BoundNodes) else bind(nodes)
        model = cls(bound.variables, bound)
        model._earlier = vars(like).get("solver", like._earlier) if like else None
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledModel, (self.variables, self.source, self._hosted)

    @property
    def base(self) -> "CompiledModel":
        """The model that hosts nothing."""
        if self._hosted and not self._base:
            self._base = CompiledModel(self.variables, self.source)
        return self._base or self

    def hosting(self, hosted: tuple[tuple[Scope, int], ...]) -> "CompiledModel":
        """The model in which some linear nodes each have a slot for each joint state of a scope."""
        return self.derived(_variants)(hosted) if hosted else self

    @cached_property
    def is_uncertain(self) -> bool:
        """Whether the parameters of some node have a distribution."""
        return any(node.is_uncertain for node in self.nodes)

    @cached_property
    def fences(self) -> dict[str, Callable[[Floats], Flags]]:
        """For each variable that knows what it has seen, the test for numbers far outside that."""
        learnt = {self.variables[v].name: n for v, n in self.linear.items() if n.is_uncertain}
        binned = {v.name: v.states for v in self.variables if isinstance(v.states, Bins)}
        knowing: dict[str, Any] = learnt | binned | {v.name: v for v in self.measured.values()}
        return {name: own.far_outside for name, own in knowing.items()}

    @cached_property
    def owners(self) -> list[int]:
        """For each node, the first that has the same parameters: itself, unless they are shared."""
        first: dict[str, int] = {}
        return [
            number if node.shared is None else first.setdefault(node.shared, number)
            for number, node in enumerate(self.nodes)
        ]

    def conditionals(self) -> tuple[list[Conditional], dict[int, list[int]]]:
        """A network's tables by the variable that each defines, and the helpers of each node."""
        assert self.network is not None
        own, links, helpers = [], [], {}
        new_variable = itertools.count(len(self.nodes)).__next__
        for number, (node, parents) in enumerate(
            zip(self.nodes, self.network.parents, strict=True)
        ):
            chain = node.conditionals(number, parents, new_variable)
            own.append(chain.pop())
            if chain:
                links += chain
                helpers[number] = [scope[-1] for scope, _ in chain]
        return own + links, helpers

    @cached_property
    def solver(self) -> Solver:
        if not isinstance(self.source, BoundNodes):
            return Solver(Factors.of([v.size for v in self.variables], self.source, directed=False))
        tables, _ = self.conditionals()
        likelihoods = {number: self.source.parents[number] for number in self.measured}
        for scope, host in self._hosted:
            likelihoods[host] = scope
            tables[host] = (*scope, host), np.ones([self.variables[v].size for v in (*scope, host)])
        factors = Factors.of([rows.shape[-1] for _, rows in tables], tables, True, likelihoods)
        earlier, self._earlier = self._earlier, None
        if earlier and earlier.factors.has_scopes_of(factors):
            return earlier.with_values(factors.values)
        return Solver(factors)

    @cached_property
    def first_slots(self) -> list[int]:
        """Variable v's marginal is `marginals[first_slots[v] : first_slots[v + 1]]`."""
        slots: list[int] = self.solver.factors.value_start[: len(self.variables) + 1].tolist()
        return slots

    @property
    def printed_lines(self) -> int:
        """One for each state, and for each number."""
        return sum(len(variable.states) or 1 for variable in self.variables)

    def derived(self, make: Callable[["CompiledModel"], T]) -> T:
        """`make(self)`, made once and kept for as long as the model lives."""
        if make not in self._derived:
            self._derived[make] = make(self)
        result: T = self._derived[make]
        return result

    def number(self, name: str) -> int:
        if isinstance(name, str) and name in self.numbers:
            return self.numbers[name]
        raise unknown_variable(name, self.numbers)

    def variable(self, name: str) -> Variable:
        return self.variables[self.number(name)]

    def discrete(self, name: str) -> int:
        """The number of a variable that has states."""
        if (number := self.number(name)) in self.numeric:
            kind = "a measurement" if number in self.measured else "a number"
            raise DataError(
                f"{name!r} is {kind}, but this question needs a variable with states. "
                f"Read its distribution as beliefs[{name!r}]."
            )
        return number

    def each(self, names: Names, discrete: bool = False) -> list[int]:
        """The number of each name, once. One name alone will do for a list."""
        listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else names
        number = self.discrete if discrete else self.number
        return list(dict.fromkeys(map(number, map(as_name, listed))))

    def directed(self, purpose: str) -> BoundNodes:
        if self.network is None:
            raise ModelError(f"{purpose} needs a Network, and this model has no arcs.")
        return self.network

    def above(self, names: Iterable[str]) -> "CompiledModel":
        """The model of these variables of a network, and of their ancestors."""
        assert self.network is not None
        part = self.network.above(map(self.number, names))
        is_whole = len(part.nodes) == len(self.variables)
        return self if is_whole else CompiledModel(part.variables, part)

    def encode(self, findings: Findings) -> tuple[bytes, Mapping[int, Floats]]:
        """Check the findings, and return the two fields of their `Evidence`."""
        try:
            return b"".join(map(self._known_slot, findings.items())), NO_SOFT
        except (KeyError, TypeError):
            pass
        hard, soft = [], {}
        for name, finding in findings.items():
            if isinstance(finding, Label) and (slot := self._known.get(_key(name, finding))):
                hard.append(slot)
                continue
            number = self.number(name)
            variable = self.variables[number]
            if number in self.measured:
                soft[number] = self.measured[number].log_weights(finding)
            elif number in self.numeric:  # `inference.numbers` encodes these
                self.discrete(name)
            elif isinstance(finding, SoftFinding):
                with np.errstate(divide="ignore"):
                    soft[number] = np.log(finding.weights(variable))
            else:
                hard.append(self._remember(number, variable.index(finding)))
        return b"".join(hard), soft or NO_SOFT

    def evidence(self, findings: Findings) -> Evidence:
        return Evidence(*self.encode(checked_findings(findings)))

    def prepare(self) -> None:
        self.solver.warm_up()
        for number, variable in enumerate(self.variables):
            for position in range(len(variable.states)):
                self._remember(number, position)
        self.count_reads(_READS_TO_REPAY)

    def count_reads(self, reads: int) -> None:
        """Of all marginals as dictionaries. So many that they repay it bring on a `labeller`."""
        self._reads += reads
        is_due = self._reads >= _READS_TO_REPAY and not (self.labeller or self.numeric)
        if is_due and self.first_slots[-1] <= _MOST_LABELLED:
            self.labeller = labeller(self.variables)

    def _remember(self, number: int, position: int) -> bytes:
        variable = self.variables[number]
        slot = Evidence.of([self.first_slots[number] + position]).hard
        self._known[_key(variable.name, variable.states[position])] = slot
        return slot


def _key(name: str, label: Label) -> tuple[object, ...]:
    """1, 1.0 and True hash alike, so a key has the label's type, unless that is text."""
    return (name, label) if type(label) is str else (name, label, type(label))


def _variants(base: CompiledModel) -> Callable[[tuple[tuple[Scope, int], ...]], CompiledModel]:
    def variant(hosted: tuple[tuple[Scope, int], ...]) -> CompiledModel:
        model = CompiledModel(base.variables, base.source, hosted)
        model._base = base
        return model

    return lru_cache(_VARIANTS_KEPT)(variant)
