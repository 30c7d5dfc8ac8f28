"""The other structures that the data allow. They share most families, so each is counted once."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from posteriori.arrays import Floats, joint_codes, weighted_counts
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.datasets import Columns, Dataset
from posteriori.inference.batch import completed
from posteriori.learning.counting import checked_cases
from posteriori.learning.directions import reversible_arcs
from posteriori.learning.orders import Posterior
from posteriori.learning.priors import Blueprint, CellPrior
from posteriori.learning.search import Rules

Arc = tuple[str, str]
Family = tuple[str, ...]
"""The parents, and then the child."""

_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Structures:
    """Draws from the tempered posterior over a network's arcs into tables."""

    probabilities: dict[Arc, float]
    reversible: tuple[Arc, ...]
    prior: CellPrior
    families: tuple[Family, ...]  # those that the network itself lacks
    counts: tuple[Floats, ...]  # of each, flat, with the child's state varying fastest
    draws: tuple[tuple[int, ...], ...]  # the families that each has in place of the network's

    @classmethod
    def of(
        cls, model: CompiledModel, prior: CellPrior, rules: Rules, found: Posterior
    ) -> "Structures":
        """Before any data. The posterior numbers only the variables with states."""
        names = list(model.numbers)
        tables = [variable.name for variable in model.variables if variable.states]
        own = {(*node.parents, name) for name, node in zip(names, model.nodes, strict=True)}
        numbers: dict[Family, int] = {}
        draws = []
        for drawn in found.kept:
            each = [tuple([tables[at] for at in (*above, v)]) for v, above in enumerate(drawn)]
            draws.append(tuple([numbers.setdefault(f, len(numbers)) for f in each if f not in own]))
        likely = np.argwhere(found.arcs > _LEAST_PROBABILITY).tolist()
        arcs = {(tables[p], tables[child]): found.arcs.item(child, p) for child, p in likely}
        reversible = reversible_arcs(model.directed("").parents, rules)
        return cls(
            dict(sorted(arcs.items(), key=lambda pair: -round(pair[1], 9))),
            tuple([(names[parent], names[child]) for parent, child in reversible]),
            prior,
            tuple(numbers),
            tuple([np.zeros(cells_of(model, family)) for family in numbers]),
            tuple(draws),
        )

    def updated(
        self, model: CompiledModel, rows: Dataset, weights: str | None, rng: np.random.Generator
    ) -> "Structures":
        """After these rows too. The model has learnt from them, and fills their gaps."""
        counts, used = self.counts, [*rows.matching(model.numbers), *filter(None, [weights])]
        count = partial(_counted, model, self.families, weights, int(rng.integers(2**63)))
        for part in rows.map(count, used) if counts else ():
            counts = tuple(map(np.add, counts, part))
        return replace(self, counts=counts)

    def renamed(self, names: Mapping[str, str]) -> "Structures":
        def arc(parent: str, child: str) -> Arc:
            return names.get(parent, parent), names.get(child, child)

        return replace(
            self,
            probabilities={arc(*old): p for old, p in self.probabilities.items()},
            reversible=tuple([arc(*old) for old in self.reversible]),
            families=tuple([tuple([names.get(n, n) for n in old]) for old in self.families]),
        )

    def members(self, model: CompiledModel) -> list[tuple[CompiledModel, float]]:
        """Each different structure as a model, with its share of the draws."""
        blueprint, tables = Blueprint(model.variables, {}, self.prior), []
        for family, counts in zip(self.families, self.counts, strict=True):
            *parents, child = model.each(family)
            shape = [model.variables[v].size for v in (*parents, child)]
            tables.append(
                (family[-1], blueprint.node(child, parents).updated(counts.reshape(shape)))
            )
        own = model.directed("").nodes
        return [
            (CompiledModel.of({**own, **dict(tables[at] for at in draw)}), times / len(self.draws))
            for draw, times in Counter(self.draws).items()
        ]


def cells_of(model: CompiledModel, family: Family) -> int:
    return math.prod(model.variables[model.discrete(name)].size for name in family)


def _counted(
    model: CompiledModel,
    families: tuple[Family, ...],
    weights: str | None,
    seed: int,
    columns: Columns,
) -> list[Floats]:
    """Gaps are drawn, and a family's rows then count as far as it was really observed."""
    cases, _ = checked_cases(model, weights, columns)
    if not cases.weights.all():
        cases = cases.take(np.flatnonzero(cases.weights))
    sizes, is_known = np.array([len(v.states) for v in model.variables]), cases.codes >= 0
    if has_gaps := not is_known[sizes > 0].all():
        cases = completed(model, cases, np.random.default_rng(seed))
    found = []
    for family in families:
        own = [model.numbers[name] for name in family]
        cells = joint_codes(cases.codes, own, sizes)
        share = np.average(is_known[own].all(axis=0), weights=cases.weights) if has_gaps else 1
        found.append(share * weighted_counts(cells, cases.weights, cells_of(model, family)))
    return found
