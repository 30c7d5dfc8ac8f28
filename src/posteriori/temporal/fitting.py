"""Turns the priors in a template's nodes into posteriors, by counting or by EM."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine.chains.frontier import EVIDENCE, SMOOTH
from posteriori.engine.chains.program import BARREN
from posteriori.model.linear import LinearNode
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.model.training import Training
from posteriori.temporal.exact import ExactPass, Memory
from posteriori.temporal.history import naming_steps
from posteriori.temporal.keys import Rows
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.states import ImpossibleRow, States
from posteriori.temporal.steps import Steps, groups_of
from posteriori.temporal.template import Template

if TYPE_CHECKING:
    from numpy.random import Generator

MOST_ITERATIONS = 500
_TOLERANCE = 1e-3  # of the log evidence
_SWEEPS, _SWEPT_ROWS = 150, 10_000
_FEW_LOST = 0.02  # the share of the counts that EM would add, below which it is not run
_MOST_PRODUCTS = 1e5  # in each step of a pass of EM, on average


class FamilyData(NamedTuple):
    """What one family has seen: `values` in `groups`, as `Node.statistics` takes them."""

    values: Any
    groups: Ints
    weights: Floats


Data = dict[int, FamilyData]


def fitted(
    template: Template, rows: Rows, rng: "Generator", start: Data | None = None
) -> tuple[Template, Training]:
    """The template after the rows, and what to remember of those. EM begins at `start`, if any."""
    steps = rows.steps
    with naming_steps(template, rows):
        nodes, training = Fit(template, steps, Memory()).posterior(rng, start)
    filled = [np.count_nonzero(steps.seen((v, 0))) for v in range(len(template.variables))]
    training = replace(
        training,
        rows=steps.rows,
        gaps=sum([steps.rows - int(own) for own in filled if own]),
        unobserved=tuple(
            [name for name, own in zip(template.numbers, filled, strict=True) if not own]
        ),
    )
    return Template(*template.parts(nodes)), training


class Fit:
    """Some steps, to be learnt from. A number counts where it and its numeric parents are seen."""

    def __init__(self, template: Template, steps: Steps, memory: Memory) -> None:
        self._template, self._steps, self._memory = template, steps, memory
        self._learners = [at for at, node in enumerate(template.nodes) if node.is_uncertain]
        # Refitting a shrunk table's prior in each iteration would cost more than all the rest.
        self._priors = [
            node.with_counts(node.counts_for_gaps())
            if isinstance(node, Table) and node.is_uncertain
            else node
            for node in template.nodes
        ]

    def posterior(self, rng: "Generator", start: Data | None = None) -> tuple[list[Node], Training]:
        """The nodes after the steps. Where gaps matter, each row counts for what it is worth."""
        data, lacking = self.counted(self._steps), self.lacking()
        if start is None:
            exact = self._under_priors
            if not lacking or exact.products() > _MOST_PRODUCTS * self._steps.rows:
                return self._nodes(self._template.nodes, data), Training()
            if lacking <= _FEW_LOST * sum(own.weights.sum() for own in data.values()):
                exact.posterior(EVIDENCE)  # which refuses what is impossible across a gap
                return self._nodes(self._template.nodes, data), Training()
        data, _, iterations = self.maximised(start or data, MOST_ITERATIONS)
        trust = self._trust(self._nodes(self._priors, data), rng)
        worth = {
            at: own._replace(weights=own.weights * trust[at][own.groups])
            for at, own in data.items()
        }
        training = Training(
            iterations=iterations, sweeps=_SWEEPS, converged=iterations < MOST_ITERATIONS
        )
        return self._nodes(self._template.nodes, worth), training

    def lacking(self) -> int:
        """How many families have a gap that matters, over all the steps."""
        steps, last_stage, codes = self._steps, self._template.last_stage, self._under_priors.codes
        matter = [
            (codes[f.variable] != BARREN)
            & steps.within(f.stages, last_stage)
            & ~steps.seen((f.variable, 0), *f.parents)
            for f in self._template.families
        ]
        return int(sum(map(np.count_nonzero, matter)))

    def maximised(self, data: Data, most: int) -> tuple[Data, float, int]:
        """The expected data after EM, their log evidence, and the iterations that it took."""
        best, iterations = -np.inf, 0
        while (iterations := iterations + 1) < most:
            before, (data, best) = best, self.expected(self._nodes(self._priors, data))
            if abs(best - before) < _TOLERANCE:
                break
        return data, best, iterations

    def counted(self, steps: Steps) -> Data:
        """From the rows in which a whole family is seen."""
        template, data = self._template, {}
        sizes = template.derived(States).sizes
        for at in self._learners:
            v, node, discrete, numeric, stages = template.families[at]
            rows = np.flatnonzero(
                steps.within(stages, template.last_stage) & steps.seen((v, 0), *discrete, *numeric)
            )
            groups = groups_of(steps.codes, discrete, sizes, rows)
            data[at] = FamilyData(self._values(steps, at, rows), groups, np.ones(len(rows)))
            if isinstance(node, Table):
                for row in rows[node.rows.reshape(-1, sizes[v])[groups, data[at].values] == 0][:1]:
                    raise ImpossibleRow(row)
        return data

    def expected(self, nodes: Sequence[Node]) -> tuple[Data, float]:
        """One pass of EM: the data that these nodes expect, and their log evidence."""
        template, exact = self._template, self._exact(nodes)
        states = template.derived(States)
        found = exact.posterior(SMOOTH, is_counted=True)
        data = {}
        for at in self._learners:
            if isinstance(node := nodes[at], Table):
                groups, values = np.divmod(np.arange(node.rows.size), len(node.states))
                data[at] = FamilyData(
                    values, groups, found.counts[0, states.starts[at] :][: node.rows.size]
                )
            elif readings := [own for own in exact.likelihoods.blocks if own.family == at]:
                shares = [own.shares(found.counts)[0] for own in readings]
                rows = np.concatenate([own.rows.repeat(own.groups.shape[1]) for own in readings])
                every = [
                    np.broadcast_to(own.groups, s.shape)
                    for own, s in zip(readings, shares, strict=True)
                ]
                flat = np.concatenate(every, axis=None), np.concatenate(shares, axis=None)
                data[at] = FamilyData(self._values(self._steps, at, rows), *flat)
        return data, float(found.evidence.sum())

    @cached_property
    def _under_priors(self) -> ExactPass:
        return self._exact(self._priors)

    def _exact(self, nodes: Sequence[Node], rng: "Generator | None" = None) -> ExactPass:
        parameters = Parameters(self._template, nodes, 1, rng)
        return ExactPass(
            parameters, self._steps, self._memory, (), np.zeros(0, np.int64), is_relaxed=True
        )

    def _values(self, steps: Steps, at: int, rows: Ints) -> Any:
        v, node, _, numeric, _ = self._template.families[at]
        if not isinstance(node, LinearNode):
            return steps.values.get(v, steps.codes[v])[rows]
        scales = self._template.scales
        return np.array(
            [scales[u].forward(steps.values[u][rows - lag]) for u, lag in (*numeric, (v, 0))]
        )

    def _nodes(self, priors: Sequence[Node], data: Data) -> list[Node]:
        return [
            node.updated(node.statistics(*data[at]))
            if at in data and data[at].weights.any()
            else node
            for at, node in enumerate(priors)
        ]

    def _trust(self, nodes: Sequence[Node], rng: "Generator") -> dict[int, Floats]:
        """For each group, its parameters' variance with the gaps filled in, over that without.

        Data augmentation measures both. Their ratio hardly depends on how many rows there are.
        """
        some, pairs = Fit(self._template, self._steps.head(_SWEPT_ROWS), self._memory), []
        for _ in range(_SWEEPS):
            nodes = self._nodes(self._priors, some.counted(some._exact(nodes, rng).path(rng)))
            twice = Parameters(self._template, nodes, 2, rng)
            pairs.append(
                twice.tables | {at: law.centres()[..., None] for at, law in twice.laws.items()}
            )
        trust = {}
        for at in self._learners:
            draws = np.array([own[at] for own in pairs])
            filled, whole = draws.var(axis=1, ddof=1).mean(axis=0), draws.var(axis=(0, 1), ddof=1)
            trust[at] = (filled.sum(axis=-1) / whole.sum(axis=-1).clip(1e-300)).clip(max=1)
        return trust
