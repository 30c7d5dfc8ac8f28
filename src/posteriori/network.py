"""The front door to Bayesian networks: thin methods that delegate."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from posteriori.arrays import Floats, Seed
from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.engine.limits import Limits
from posteriori.errors import ModelError
from posteriori.model import editing
from posteriori.model.decision import taken
from posteriori.model.findings import Findings, checked_findings
from posteriori.model.node import Node, checked_annotations
from posteriori.model.training import Training
from posteriori.printing.text import MOST_ROWS, columns, count, more, printable
from posteriori.queries.beliefs import Beliefs
from posteriori.queries.reasoner import Reasoner
from posteriori.queries.sampling import Columns, sample_forward
from posteriori.variables import Label

if TYPE_CHECKING:
    from posteriori.decisions.strategy import Strategy
    from posteriori.learning.structures import Structures
    from posteriori.queries.averaging import AveragedNetwork
    from posteriori.queries.effects import Effect


class Network(Reasoner):
    """A Bayesian network, checked and fixed.

    Each method that edits it returns a new network, with the strengths, titles, positions and
    notes of this one. It raises `DataError` for an unknown name or label, and `ModelError` if
    the result breaks a rule. Any edit but `renamed` leaves the other plausible structures behind.

    Parameters
    ----------
    nodes
        The node of each variable, by name.
    title, description
        What people read.
    learnt_arcs
        Whether the arcs came from data, and so need not be causes. By default, whether some node
        was taken from such a network.
    training
        What it remembers of the data that it was learnt from.

    Raises
    ------
    ModelError
        For a cycle, an unknown parent, or a node that does not fit its parents.
    """

    title: str
    description: str
    training: Training | None
    _structures: "Structures | None" = None

    def __init__(
        self,
        nodes: Mapping[str, Node],
        *,
        title: str = "",
        description: str = "",
        learnt_arcs: bool | None = None,
        training: Training | None = None,
    ) -> None:
        model = CompiledModel.of(nodes)
        if learnt_arcs is not None and any(n.learnt_arcs != learnt_arcs for n in model.nodes):
            marked = [node.replace(learnt_arcs=bool(learnt_arcs)) for node in model.nodes]
            model = CompiledModel.of(dict(zip(model.numbers, marked, strict=True)))
        super().__init__(model)
        annotations = checked_annotations({"title": title, "description": description})
        vars(self).update(annotations, training=training)

    @property
    def nodes(self) -> Mapping[str, Node]:
        """The node of each variable: its parents, rows, title and position."""
        return MappingProxyType(self._model.directed("").nodes)

    @property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        """The (parent, child) pairs, in the declared order of the children."""
        return tuple([(p, child) for child, node in self.nodes.items() for p in node.parents])

    @property
    def learnt_arcs(self) -> bool:
        """Whether the arcs came from data, and so need not be causes."""
        return any(node.learnt_arcs for node in self._model.nodes)

    @property
    def arc_probabilities(self) -> Mapping[tuple[str, str], float]:
        """The posterior probability of each (parent, child) arc into a table, the likeliest first.

        Arcs with no support are left out. It raises `ModelError` where `averaged` does.
        """
        return MappingProxyType(self._plausible().probabilities)

    @property
    def reversible_arcs(self) -> tuple[tuple[str, str], ...]:
        """The learnt arcs whose direction the data cannot tell. Errors are as for `averaged`."""
        return self._plausible().reversible

    def averaged(self) -> "AveragedNetwork":
        """The mixture over plausible structures, with `given` and `predict`.

        Raises
        ------
        ModelError
            Unless `po.learn` searched for arcs into tables, with no target, and none was edited.
        """
        from posteriori.queries.averaging import AveragedNetwork

        self._plausible()
        return AveragedNetwork(cast(Any, self._model))

    @property
    def is_uncertain(self) -> bool:
        """Whether some table has a strength, or there is a measurement."""
        return self._model.is_uncertain

    @property
    def notes(self) -> list[str]:
        """Sentences on how it was learnt, which bear on how far its intervals can be trusted."""
        allow = "take them as given"
        if self._structures:
            allow = "allow for other arcs" + " into tables" * bool(self._model.numeric)
        arcs = f"The arcs were learnt: they need not be causes, and intervals {allow}."
        return (self.training.notes() if self.training else []) + [arcs] * self.learnt_arcs

    def sample(self, n: int, rng: Seed = None) -> Columns:
        """Simulated rows, as an array of labels for each variable.

        Parameters
        ----------
        n
            The number of rows. More than fit in memory raise `TooLarge`.
        rng
            A seed or a generator. Without one, each call gives other rows.
        """
        taken(self.nodes, {})
        return sample_forward(self._model, n, rng)

    def solve(
        self,
        findings: Findings | None = None,
        *,
        memory_limit: float | None = None,
        work_limit: float | None = None,
        executor: Executor | None = None,
    ) -> "Strategy":
        """The policies for the open decisions that give the greatest expected utility.

        Parameters
        ----------
        findings
            As for `given`, and the option of each decision that has been taken.
        memory_limit, work_limit, executor
            As for `given`. Past the limits it raises `TooLarge`.

        Raises
        ------
        ModelError
            If there is no utility, or the decisions are in no order.
        DataError
            If a finding does not fit, or depends on a decision that is not yet taken.
        ImpossibleFindings
            If the findings have probability zero.
        """
        from posteriori.decisions.strategy import solve

        return solve(self._model, findings, memory_limit, work_limit, executor)

    def update(
        self, data: Any, *, weights: Any = None, rng: Seed = 0, executor: Executor | None = None
    ) -> "Network":
        """The network after these rows too. Only tables with a strength, and measurements, learn.

        Parameters
        ----------
        data, weights, rng, executor
            As for `po.learn`.

        Raises
        ------
        DataError
            If a cell does not fit, or a row is impossible.
        ModelError
            If every table is certain.
        """
        from posteriori.data.datasets import open_dataset
        from posteriori.learning.fitting import updated, weight_column

        rows, generator = open_dataset(data, executor), np.random.default_rng(rng)
        weights = weight_column(rows, weights)
        nodes, training = updated(self._model, rows, weights, generator, executor)
        net = self._with_nodes(nodes).with_training((self.training or Training()).then(training))
        others = self._structures and self._structures.updated(net._model, rows, weights, generator)
        return net._with_structures(others)

    def predict(
        self,
        data: Any,
        targets: Names,
        level: float | None = None,
        *,
        executor: Executor | None = None,
    ) -> Any:
        """The posterior of each target in each row, given the row's other cells.

        Parameters
        ----------
        data, executor
            As for `po.learn`.
        targets
            The variables to predict. Their own columns are not used.
        level
            Adds the columns " low" and " high" for each answer: the ends of its interval.

        Returns
        -------
        frame
            Of the caller's own kind, with a column "target=label" for each state, or "target mean"
            and "target sd" for a number, and "log_evidence".
            A row that is impossible has empty probabilities.

        Raises
        ------
        DataError
            If a cell names no state, or no column is a variable.

        Warns
        -----
        DataWarning
            If some variables have no column while some columns go unused.
        """
        from posteriori.queries.prediction import predict

        taken(self.nodes, {})
        return predict(self._model, data, targets, executor, level)

    def do(self, actions: Mapping[str, Any], *, causal: bool = False) -> "Network":
        """The network after an intervention, which cuts variables off from their parents.

        Parameters
        ----------
        actions
            For each of some variables a state, or a distribution over its states.
        causal
            Declares that learnt arcs point from cause to effect. Else they raise `ModelError`.
        """
        from posteriori.queries.interventions import intervened

        return self._with_nodes(intervened(self._model, actions, causal or not self.learnt_arcs))

    def effect(
        self,
        treatment: str,
        values: Sequence[Any],
        outcome: str,
        label: Label | None = None,
        given: Findings | None = None,
        causal: bool = False,
    ) -> "Effect":
        """What setting the treatment to one value, and not another, does to an outcome.

        Parameters
        ----------
        treatment, values
            The variable that is set, and its two states or numbers: (before, after).
        outcome, label
            A number, or a variable and its state. Of two states, by default yes, true or 1.
        given
            Findings that pick the cases. One that the treatment can change raises `DataError`.
        causal
            As for `do`.

        Returns
        -------
        Effect
            With the `difference` in the mean or the probability, and its `interval`.
        """
        from posteriori.queries.effects import effect

        are_causal = causal or not self.learnt_arcs
        return effect(self._model, treatment, values, outcome, label, given, are_causal)

    def adjustment_sets(
        self, treatment: str, outcome: str, unobserved: Names = ()
    ) -> list[tuple[str, ...]]:
        """Up to 100 minimal sets that close every back door, the smallest of those first.

        Parameters
        ----------
        treatment, outcome
            Two names. An unknown one raises `DataError`.
        unobserved
            Variables that no set may hold, beside those that the data never showed.
        """
        from posteriori.queries.adjustment import adjustment_sets

        never = self.training.unobserved if self.training else ()
        return adjustment_sets(self._model, treatment, outcome, unobserved, never)

    def d_separated(self, one: Names, other: Names, given: Names = ()) -> bool:
        """Whether the arcs alone make two sets of variables independent.

        Parameters
        ----------
        one, other, given
            Names: of the two sets, and of what is observed. An unknown one raises `DataError`.
        """
        from posteriori.queries.structure import d_separated

        return d_separated(self._model, one, other, given)

    def markov_blanket(self, name: str) -> tuple[str, ...]:
        """A variable's parents, its children and their other parents, in the declared order."""
        from posteriori.queries.structure import markov_blanket

        return markov_blanket(self._model, name)

    def with_strength(self, strength: float) -> "Network":
        """The network with each row of each certain table worth so many observations."""
        nodes = {name: node.with_strength(strength) for name, node in self.nodes.items()}
        return self._with_nodes(nodes)._with_structures(self._structures)

    def with_training(self, training: Training) -> "Network":
        """The same network with another record of its data."""
        return self.replace(training=training)

    def with_node(self, name: str, node: Node) -> "Network":
        """The network with one more node, or with another in place of the one of that name."""
        return self._with_nodes(editing.with_node(self.nodes, name, node))

    def without_node(self, name: str) -> "Network":
        """The network without this variable. Each of its children is averaged over it."""
        self._model.number(name)
        return self._with_nodes(editing.without_node(self.nodes, name, self._marginal))

    def renamed(self, names: Mapping[str, str]) -> "Network":
        """The network with other names for some variables, given as `{old: new}`."""
        self._model.each(names := checked_findings(names))
        net = self._with_nodes(editing.renamed(self.nodes, names))
        net = net._with_structures(self._structures and self._structures.renamed(names))
        return net.with_training(self.training.renamed(names)) if self.training else net

    def with_arc(self, parent: str, child: str) -> "Network":
        """The network with one more arc. The child's rows are repeated, so no answer changes."""
        self._model.number(child)
        return self._with_nodes(editing.with_arc(self.nodes, self._model.variable(parent), child))

    def without_arc(self, parent: str, child: str) -> "Network":
        """The network without this arc.

        The child's rows are averaged over the parent, given the child's other parents.
        """
        self._model.each([parent, child])
        return self._with_nodes(editing.without_arc(self.nodes, parent, child, self._marginal))

    def with_row(self, name: str, given: Mapping[str, Label], row: Any) -> "Network":
        """The network with one row of a table changed.

        Parameters
        ----------
        name, given
            The variable, and the state of each parent. For a noisy node, that of one cause, or of
            none for the leak.
        row
            A list in the order of the states, or a mapping by label.
        """
        variable = self._model.variable(name)
        return self._with_nodes(
            editing.with_row(self.nodes, variable, checked_findings(given), row)
        )

    def with_state(self, name: str, label: Label, like: Label | None = None) -> "Network":
        """The network with one more state, which has probability zero until a row gives it some.

        Parameters
        ----------
        name, label
            The variable, and its new last state.
        like
            The state whose rows its children copy for the new one. A variable with children
            needs it.
        """
        variable = self._model.variable(name)
        return self._with_nodes(editing.with_state(self.nodes, variable, label, like))

    def _marginal(self, names: Sequence[str]) -> Floats:
        return Beliefs(self._model, None, Limits()).joint(*names).array

    def _with_nodes(self, nodes: Mapping[str, Node]) -> "Network":
        net = self.replace(_structures=None)
        Reasoner.__init__(net, CompiledModel.of(nodes, like=self._model))
        return net

    def _with_structures(self, structures: "Structures | None") -> "Network":
        if structures is None:
            return self
        from posteriori.queries.ensemble import Ensemble

        return self.replace(_structures=structures, _model=Ensemble(self._model, structures))

    def _plausible(self) -> "Structures":
        if self._structures is None:
            raise ModelError(
                "This network knows no other structures. Only po.learn finds them, for variables "
                "with states, given neither parents nor a target. An edit or `do` drops them."
            )
        return self._structures

    def _repr_html_(self) -> str:
        from posteriori.queries.drawing import network_html

        return network_html(self._model) if self._model.decisions else self.given()._repr_html_()

    def __repr__(self) -> str:
        nodes = self.nodes
        size = f"{count(len(nodes), 'variable')}, {count(len(self.arcs), 'arc')}"
        marked = set(self._structures.reversible if self._structures else ())
        key = ["* The data cannot tell the direction of this arc."] * bool(marked)
        heading = f"{printable(self.title or 'Network')}: {size}"
        return "\n".join([heading, outline(nodes, marked), *key, *map(printable, self.notes)])


def outline(nodes: Mapping[str, Node], marked: Collection[tuple[str, str]] = ()) -> str:
    """A line for each variable, with its states and its parents. A marked arc gets a star."""
    lines = [
        [
            name,
            _listed(node.states) or "a number",
            _listed(tuple([parent + "*" * ((parent, name) in marked) for parent in node.parents])),
        ]
        for name, node in itertools.islice(nodes.items(), MOST_ROWS)
    ]
    return columns([["variable", "states", "parents"], *lines]) + more(len(nodes), "variables")


def _listed(items: tuple[object, ...]) -> str:
    return ", ".join(map(str, items[:6])) + (
        f" and {len(items) - 6} more" if len(items) > 6 else ""
    )
