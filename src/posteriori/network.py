"""The front door to Bayesian networks: thin methods that delegate."""

import itertools
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from types import MappingProxyType
from typing import Any

import numpy as np

from posteriori.compilation.compiled import CompiledModel
from posteriori.model.bound import BoundNodes, bind
from posteriori.model.node import Node, checked_annotations
from posteriori.model.tables import Table
from posteriori.model.training import Training
from posteriori.printing.text import MOST_ROWS, columns, count, more, printable
from posteriori.queries.reasoner import Reasoner
from posteriori.queries.sampling import Columns, Seed, checked_count, forward_states, labelled


class Network(Reasoner):
    """A Bayesian network: a mapping from each variable's name to its node, checked and fixed."""

    title: str
    description: str
    learnt_arcs: bool  # whether the arcs came from data, and so need not be causes
    training: Training | None  # what it remembers of the data that it was learnt from
    _bound: BoundNodes

    def __init__(
        self,
        nodes: Mapping[str, Node],
        *,
        title: str = "",
        description: str = "",
        learnt_arcs: bool = False,
        training: Training | None = None,
    ) -> None:
        bound = bind(nodes)
        super().__init__(CompiledModel(bound.variables, bound))
        vars(self).update(
            checked_annotations({"title": title, "description": description}),
            _bound=bound,
            learnt_arcs=bool(learnt_arcs),
            training=training,
        )

    @property
    def nodes(self) -> Mapping[str, Node]:
        """The node of each variable: its parents, rows, title and position."""
        return MappingProxyType(self._bound.nodes)

    @property
    def is_uncertain(self) -> bool:
        """Whether some table has a strength, or there is a measurement."""
        return self._model.is_uncertain

    @property
    def notes(self) -> list[str]:
        """Sentences on how it was learnt, which bear on how far its intervals can be trusted."""
        arcs = "The arcs were learnt: they need not be causes, and intervals take them as given."
        return (self.training.notes() if self.training else []) + [arcs] * self.learnt_arcs

    def sample(self, n: int, rng: Seed = None) -> Columns:
        """Simulate `n` rows."""
        generator = np.random.default_rng(rng)
        states = forward_states(self._bound, checked_count(n), generator)
        return labelled(self._model, states, generator)

    def update(
        self, data: Any, *, weights: Any = None, rng: Seed = 0, executor: Executor | None = None
    ) -> "Network":
        """The network after these rows too. Only tables with a strength, and measurements, learn.

        The arguments are those of `po.learn`.
        """
        from posteriori.learning.fitting import updated

        nodes, training = updated(self._model, data, weights, rng, executor)
        return self._with_nodes(nodes, (self.training or Training()).then(training))

    def with_strength(self, strength: float) -> "Network":
        """The network with each row of each certain table worth so many observations."""
        nodes = {
            name: Table(node.states, node.rows, node.parents, strength, **node.annotations)
            for name, node in self.nodes.items()
            if isinstance(node, Table) and not node.is_uncertain
        }
        return self._with_nodes({**self.nodes, **nodes})

    def with_training(self, training: Training) -> "Network":
        """The same network with another record of its data."""
        return self._with_nodes(self.nodes, training)

    def predict(
        self, data: Any, targets: str | Iterable[str], *, executor: Executor | None = None
    ) -> Any:
        """The posterior of each target in each row, given the row's other cells.

        Returns a frame of the caller's own kind, with a column "target=label" for each state, and
        "log_evidence". A row that is impossible has empty probabilities.
        """
        from posteriori.queries.prediction import predict

        return predict(self._model, data, targets, executor)

    def do(self, actions: Mapping[str, Any], *, causal: bool = False) -> "Network":
        """The network after setting each variable to a state, or to a distribution over its states.

        Arcs that were learnt from data need not be causes: `causal=True` declares that they are.
        """
        from posteriori.queries.interventions import intervened

        nodes = intervened(self._model, actions, are_causal=causal or not self.learnt_arcs)
        return self._with_nodes(nodes)

    def d_separated(
        self, one: str | Iterable[str], other: str | Iterable[str], given: str | Iterable[str] = ()
    ) -> bool:
        """Whether the arcs alone make these independent once `given` is observed."""
        from posteriori.queries.structure import d_separated

        return d_separated(self._model, one, other, given)

    def markov_blanket(self, name: str) -> tuple[str, ...]:
        """Its parents, its children and their other parents, in the declared order."""
        from posteriori.queries.structure import markov_blanket

        return markov_blanket(self._model, name)

    def _with_nodes(self, nodes: Mapping[str, Node], training: Training | None = None) -> "Network":
        return Network(
            nodes,
            title=self.title,
            description=self.description,
            learnt_arcs=self.learnt_arcs,
            training=training or self.training,
        )

    def _repr_html_(self) -> str:
        return self.given()._repr_html_()

    def __repr__(self) -> str:
        nodes = self._bound.nodes
        size = (
            f"{count(len(nodes), 'variable')}, {count(sum(map(len, self._bound.parents)), 'arc')}"
        )
        lines = [
            [name, _listed(node.states) or "a number", _listed(node.parents)]
            for name, node in itertools.islice(nodes.items(), MOST_ROWS)
        ]
        table = columns([["variable", "states", "parents"], *lines])
        heading = f"{printable(self.title or 'Network')}: {size}"
        return "\n".join(
            [heading, table + more(len(nodes), "variables"), *map(printable, self.notes)]
        )


def _listed(items: tuple[object, ...]) -> str:
    return ", ".join(map(str, items[:6])) + (
        f" and {len(items) - 6} more" if len(items) > 6 else ""
    )
