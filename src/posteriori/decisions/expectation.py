"""Expected utilities and joint tables in a part of a diagram that has no open decision."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.decisions.diagram import Diagram, aligned, logs_of
from posteriori.engine.dense.contraction import Question
from posteriori.engine.factors import Evidence, Factor, Factors
from posteriori.engine.limits import Limits
from posteriori.engine.solver import Solver

COPIES = 6
"""How many arrays the size of a wanted table its making takes."""

_MOST_ENUMERATED = 4096  # joint states; so few take less time than a plan
_FAINT = 1e-200  # a case this unlikely has lost digits in plain sums
_LEAST_LOG = np.finfo(float).min


class Part(NamedTuple):
    """The factors that bear on a question."""

    sizes: list[int]
    chances: list[Factor]
    likelihoods: list[Factor]
    limits: Limits

    @classmethod
    def of(cls, diagram: Diagram, nodes: Sequence[int]) -> "Part":
        chances, likelihoods = diagram.chances, diagram.likelihoods
        return cls(
            diagram.sizes,
            [chances[node] for node in nodes if node in chances],
            [likelihoods[node] for node in nodes if node in likelihoods],
            diagram.limits,
        )

    def shape(self, scope: Sequence[int]) -> list[int]:
        return [self.sizes[variable] for variable in scope]

    def cells(self, scope: Sequence[int]) -> int:
        return math.prod(self.shape(scope))

    def variables(self, scopes: Sequence[Sequence[int]]) -> list[int]:
        """Those in these scopes and in its own."""
        own = [scope for scope, _ in self.chances + self.likelihoods]
        return list(dict.fromkeys([variable for scope in [*scopes, *own] for variable in scope]))


def expected(part: Part, utilities: list[Factor], given: Sequence[int]) -> Floats:
    """E[the sum of the utilities], with an axis for each of `given`. It is finite in every case."""
    total = np.zeros(part.shape(given))
    hidden = [v for v in part.variables([scope for scope, _ in utilities]) if v not in given]
    axes = [*hidden, *given]
    if not hidden or (len(axes) < 32 and part.cells(axes) <= _MOST_ENUMERATED):
        return np.asarray(total + _enumerated(part, utilities, axes, len(hidden)))
    scopes = [[*[v for v in scope if v not in given], *given] for scope, _ in utilities]
    weights = [own.reshape(-1, total.size) for own in joints(part, scopes)]
    sums = weights[0].sum(axis=0)
    if sums.min() < _FAINT:
        weights = [normalised(own.reshape(-1, total.size)) for own in joints(part, scopes, True)]
        sums = 1
    for own, utility, scope in zip(weights, utilities, scopes, strict=True):
        values = np.broadcast_to(aligned(utility, scope), part.shape(scope)).reshape(own.shape)
        total += (np.einsum("hg,hg->g", own, values) / sums).reshape(total.shape)
    return total


def _enumerated(part: Part, utilities: list[Factor], axes: list[int], hidden: int) -> Floats:
    """The mean over the first axes, which are those of the hidden variables."""
    weights: Any
    if part.likelihoods or len(part.chances) > hidden:  # something known is an effect
        logs = np.zeros(part.shape(axes))
        for factor in [(scope, logs_of(table)) for scope, table in part.chances] + part.likelihoods:
            logs += aligned(factor, axes)
        weights = normalised(logs.reshape(-1, *logs.shape[hidden:])).reshape(logs.shape)
    else:
        weights = math.prod([aligned(table, axes) for table in part.chances])
    terms = weights * sum([aligned(utility, axes) for utility in utilities])
    return np.asarray(np.add.reduce(terms, axis=tuple(range(hidden))))


def joints(part: Part, scopes: Sequence[Sequence[int]], logs: bool = False) -> list[Floats]:
    """The posterior over each scope, all from one pass of the engine."""
    cells = min(sum(map(part.cells, scopes)), 10**300)
    part.limits.check_memory(8.0 * COPIES * cells, f"A table with {cells:.3g} entries")
    numbers = {old: new for new, old in enumerate(part.variables(scopes))}
    ones = [(scope, np.ones(part.cells(scope))) for scope in scopes]
    tables = [([numbers[v] for v in scope], table) for scope, table in ones + part.chances]
    findings = dict(enumerate([each for each in part.likelihoods if each[0]], len(numbers)))
    sizes = [*part.shape([*numbers]), *[1] * len(findings)]
    over = {new: [numbers[v] for v in scope] for new, (scope, _) in findings.items()}
    evidence = Evidence(soft={new: table.ravel() for new, (_, table) in findings.items()})
    factors = Factors.of(sizes, tables, False, over)
    question = Question(tables=np.arange(len(scopes)), logs=logs)
    entries = Solver(factors).answer(evidence, question, part.limits).entries
    return [factors.table(table, entries) for table in range(len(scopes))]


def normalised(logs: Floats) -> Floats:
    """Probabilities along the first axis, or zeros. No case underflows, however rare."""
    weights = np.exp(logs - logs.max(axis=0, initial=_LEAST_LOG))
    return np.asarray(weights / np.maximum(weights.sum(axis=0), 1))
