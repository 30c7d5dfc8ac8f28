"""The parameters of each family as arrays: their means, or draws along a first axis."""

import copy
import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.errors import TooLarge
from posteriori.model.decision import Decision
from posteriori.model.linear import LinearNode
from posteriori.model.measurement import Measurement
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.temporal.template import Template

if TYPE_CHECKING:
    from numpy.random import Generator

    from posteriori.distributions.univariate import Univariate

MOST_ENTRIES = 2**22
"""Of the table that a noisy node stands for."""

_MOST_STRATIFIED = 2**14  # entries times draws
_LEAST_DRAWN = 1e-100  # so that no draw rules out what its table allows


class LinearLaw:
    """A linear node. Numbers are on its scale, and `groups` broadcasts to (rows, any)."""

    def __init__(self, node: LinearNode, draws: int, rng: "Generator | None") -> None:
        forms = node.drawn_forms(draws, rng) if rng else [own[None] for own in node.linear_form()]
        self.intercept, self.slopes, self.sd = forms
        self.student = node if node.is_uncertain and not rng else None

    def locations(self, parents: Floats, groups: Ints) -> Floats:
        """Shaped (draws, rows, any), for `parents` shaped (parents, rows)."""
        terms = [self.slopes[:, groups, at] * own[:, None] for at, own in enumerate(parents)]
        return np.asarray(sum(terms, self.intercept[:, groups]))

    def log_density(self, z: Floats, parents: Floats, groups: Ints) -> Floats:
        if not self.student:
            return self.normal_log_density(z, parents, groups)
        width, flat = _flat(parents, groups)
        return self.student.log_density(z.repeat(width), *flat).reshape(1, len(z), width)

    def normal_log_density(self, z: Floats, parents: Floats, groups: Ints) -> Floats:
        errors, sd = z[:, None] - self.locations(parents, groups), self.sd[:, groups]
        spread = np.where(sd, sd, 1)
        logs: Floats = -0.5 * (errors / spread) ** 2 - np.log(spread * math.sqrt(2 * math.pi))
        if sd.all():
            return logs
        # A point mass outweighs any density.
        sizes = (abs(z) + abs(parents).sum(axis=0))[:, None] + abs(self.intercept[:, groups])
        is_hit = (sd == 0) & (abs(errors) <= 1e-12 * sizes)
        return np.where(
            is_hit, 0, np.where(is_hit.any(-1, keepdims=True) | (sd == 0), -np.inf, logs)
        )

    def predictive(self, parents: Floats, groups: Ints) -> "Univariate":
        from posteriori.inference.predictive import Component

        if self.student:
            width, flat = _flat(parents, groups)
            loc, scale, df = (own.reshape(1, -1, width) for own in self.student.student(*flat))
            return Component.unchecked(df, loc, scale)
        return Component.unchecked(np.inf, self.locations(parents, groups), self.sd[:, groups])

    def draw(
        self, parents: Sequence[Floats], draws: Ints, groups: Ints, rng: "Generator"
    ) -> Floats:
        """One number for each of the groups, under its own draw of the parameters."""
        terms = [self.slopes[draws, groups, at] * own for at, own in enumerate(parents)]
        noise = self.sd[draws, groups] * rng.standard_normal(len(groups))
        return np.asarray(sum(terms, self.intercept[draws, groups] + noise))

    def centres(self) -> Floats:
        return self.intercept

    def take(self, draws: Ints) -> "LinearLaw":
        law = copy.copy(self)
        law.intercept, law.slopes, law.sd = (
            self.intercept[draws],
            self.slopes[draws],
            self.sd[draws],
        )
        return law


def _flat(parents: Floats, groups: Ints) -> tuple[int, tuple[Floats, Ints]]:
    width = groups.shape[1]
    every = np.broadcast_to(groups, (parents.shape[1], width)).ravel()
    return width, (parents.repeat(width, axis=1), every)


class MeasuredLaw:
    """A measurement, with the methods of `LinearLaw`. It has no numeric parents."""

    def __init__(self, node: Measurement, draws: int, rng: "Generator | None") -> None:
        model = node.model
        each = model.likelihood(model.draw_parameters(draws, rng)) if rng else model.predictive()
        shape = (draws, *model.batch_shape) if rng else model.batch_shape
        self._each: Univariate = each.rearranged(shape, lambda own: own.reshape(draws, -1))

    def log_density(self, z: Floats, parents: Floats, groups: Ints) -> Floats:
        return np.asarray(self._each[:, groups].log_density(z[:, None]))

    def predictive(self, parents: Floats, groups: Ints) -> "Univariate":
        return self._each[:, groups]

    def draw(
        self, parents: Sequence[Floats], draws: Ints, groups: Ints, rng: "Generator"
    ) -> Floats:
        return np.asarray(self._each[draws, groups].rvs(rng=rng), float)

    def centres(self) -> Floats:
        return np.asarray(self._each.median())

    def take(self, draws: Ints) -> "MeasuredLaw":
        law = copy.copy(self)
        law._each = self._each[draws]
        return law


class Parameters:
    """Those of these nodes, one for each family of the template. With `rng`, so many draws."""

    def __init__(
        self,
        template: Template,
        nodes: Sequence[Node] | None = None,
        draws: int = 1,
        rng: "Generator | None" = None,
    ) -> None:
        self.template, self.draws = template, draws
        self.tables: dict[int, Floats] = {}
        """For each family with states, shaped (draws, groups, states)."""
        self.laws: dict[int, Any] = {}
        self.derived: dict[object, Any] = {}
        """What others have worked out from these."""
        for at, node in enumerate(nodes or template.nodes):
            if isinstance(node, LinearNode):
                self.laws[at] = LinearLaw(node, draws, rng)
            elif isinstance(node, Measurement):
                self.laws[at] = MeasuredLaw(node, draws, rng)
            elif rng and isinstance(node, Table) and node.is_uncertain:
                self.tables[at] = _drawn(node, draws, rng)
            else:
                rows = _written_out(node, template.variables[template.families[at].variable].name)
                self.tables[at] = np.broadcast_to(rows, (draws, *rows.shape))

    def take(self, draws: Ints) -> "Parameters":
        """These of its draws."""
        taken = object.__new__(Parameters)
        taken.template, taken.draws, taken.derived = self.template, len(draws), {}
        taken.tables = {at: table[draws] for at, table in self.tables.items()}
        taken.laws = {at: law.take(draws) for at, law in self.laws.items()}
        return taken

    @cached_property
    def weights(self) -> Floats:
        """For each draw, a one and then all the tables, flat."""
        flat = [table.reshape(self.draws, -1) for table in self.tables.values()]
        return np.concatenate([np.ones((self.draws, 1)), *flat], axis=1)

    @cached_property
    def least_weight(self) -> float:
        return float(self.weights[self.weights > 0].min())


def _written_out(node: Node, name: str) -> Floats:
    """A row for each joint state of the parents."""
    if isinstance(node, Decision):
        return np.ones((1, len(node.states)))
    own = len(node.parents)
    (_, table), *links = node.conditionals(
        own, tuple(range(own)), itertools.count(own + 1).__next__
    )
    if (
        links
        and (size := table.size * math.prod([link.shape[1] for _, link in links])) > MOST_ENTRIES
    ):
        raise TooLarge(
            f"In a step, {name!r} is written out as a table, which would have {size:,} entries; "
            f"the limit is {MOST_ENTRIES:,}. Give it fewer causes, or unroll the network."
        )
    for _, link in links:
        table = np.tensordot(table, link, 1)
    return table.reshape(-1, len(node.states))


def _drawn(node: Table, draws: int, rng: "Generator") -> Floats:
    width = len(node.states)
    if (
        type(node) is Table
        and node.completions is None
        and 64 <= draws <= _MOST_STRATIFIED / node.rows.size
    ):
        rows = _stratified(node.counts.reshape(-1, width), draws, rng)
    else:
        rows = node.drawn(draws, (slice(None),) * node.rows.ndim, [], None, rng)
    least = _LEAST_DRAWN * (node.rows > 0).reshape(-1, width)
    return np.asarray(np.maximum(rows.reshape(draws, -1, width), least))


def _stratified(counts: Floats, draws: int, rng: "Generator") -> Floats:
    """Dirichlet rows by breaking a stick, in a Latin hypercube, which makes means far surer."""
    from scipy.special import betaincinv

    rest = np.cumsum(counts[:, ::-1], axis=1)[:, ::-1] - counts
    levels = np.broadcast_to(
        (np.arange(draws)[:, None, None] + 0.5) / draws, (draws, *counts.shape)
    )
    left = betaincinv(
        np.where(rest > 0, rest, 1), np.where(counts, counts, 1), rng.permuted(levels, axis=0)
    )
    left = np.where(counts == 0, 1, np.where(rest > 0, left, 0)).cumprod(axis=-1)
    return np.asarray(-np.diff(left, prepend=1))
