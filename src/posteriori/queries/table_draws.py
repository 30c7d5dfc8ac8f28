"""P(variable given findings) under draws of the uncertain tables, given those findings too.

The case is completed once for each draw and added to the counts, which makes the draw exact. The
number of the draw is one more variable, in every uncertain table, so one contraction serves all.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.distributions.dirichlet import Dirichlet
from posteriori.engine.dense.contraction import Question
from posteriori.engine.factors import Evidence, Factors
from posteriori.engine.limits import Limits, in_time
from posteriori.engine.solver import Solver
from posteriori.errors import TooLarge
from posteriori.model.measurement import Measurement
from posteriori.model.tables import Table
from posteriori.parallel import each_in_parallel
from posteriori.queries.sampling import Seed

if TYPE_CHECKING:
    from posteriori.queries.beliefs import Beliefs

_ENTRIES_AT_ONCE = 2**22
_DRAW_PRODUCTS, _DRAW_SECONDS = 50, 30e-9  # what drawing one entry is worth
_FAINT = 1e-200  # a draw that makes the findings this unlikely has lost digits in plain sums


def drawn_marginals(
    beliefs: "Beliefs", names: Sequence[str], draws: int, rng: Seed
) -> dict[str, Floats]:
    """An array of shape (draws, states) for each name. It does not depend on the other names."""
    seed = int(np.random.default_rng(rng).integers(2**63))
    problem = _Problem(beliefs, names, seed)
    entries = len(beliefs._model.solver.factors.values)
    firsts = range(0, draws, max(_ENTRIES_AT_ONCE // entries, 1))
    limits = beliefs._limits
    limits.check_memory(16.0 * draws * beliefs._model.first_slots[-1], "That many draws")
    seconds = _DRAW_SECONDS * entries * draws
    _refuse_past(limits, _DRAW_PRODUCTS * entries * draws, seconds, draws)
    completed = _completed(beliefs, draws, seed)
    blocks = [
        problem.solved(completed, range(draws)[first : first + firsts.step], draws)
        for first in limits.tracked(firsts, len(firsts), seconds)
    ]
    return {name: np.concatenate([block[name] for block in blocks]) for name in names}


def _completed(beliefs: "Beliefs", draws: int, seed: int) -> dict[str, Ints]:
    """Drawn states of the findings and their ancestors. No other table learns from the case."""
    if not beliefs._findings:
        return {}
    model, question = beliefs._model.above(beliefs._findings), Question(draws=draws, seed=(seed,))
    answer = model.solver.answer(model.evidence(beliefs._findings), question, beliefs._limits)
    if answer.log_weight == -math.inf:
        beliefs._refuse()
    return dict(zip(model.numbers, answer.states.T, strict=False))


class _Problem:
    """The tables that bear on the question, with the observed variables sliced away."""

    def __init__(self, beliefs: "Beliefs", names: Sequence[str], seed: int) -> None:
        self._beliefs, self._names, self._seed = beliefs, names, seed
        self._model = model = beliefs._model.above([*names, *beliefs._findings])
        assert model.network is not None
        self._nodes = list(model.network.nodes.items())
        self._factors, product = model.solver.factors, model.solver.product
        evidence = model.evidence(beliefs._findings)
        owners, positions = product.owner[evidence.slots], product.whole.states[evidence.slots]
        self._observed = dict(zip(owners.tolist(), positions.tolist(), strict=True))
        measured = {number for number, v in enumerate(model.variables) if not v.states}
        free = sorted({*range(len(self._factors.sizes))} - self._observed.keys() - measured)
        # Variable 0 is the draw.
        self._numbers = {old: new for new, old in enumerate(free, 1)}
        self._soft = {self._numbers[v]: logs for v, logs in evidence.soft.items() if v in free}

    def solved(self, completed: dict[str, Ints], block: range, draws: int) -> dict[str, Floats]:
        model, factors, count = self._model, self._factors, len(block)
        own = {name: states[block.start : block.stop] for name, states in completed.items()}
        bearing = [t for t in range(factors.tables) if self._free(factors.scope(t).tolist())]
        jobs = [(table, own, block) for table in bearing]
        tables = each_in_parallel(self._table, jobs, count * len(factors.values) // 8)
        sizes = [count, *factors.sizes[list(self._numbers)].tolist()]
        marginals, asked = {}, {}
        for name in self._names:
            if (number := model.number(name)) in self._observed:
                certain = np.arange(factors.sizes[number]) == self._observed[number]
                marginals[name] = np.tile(certain, (count, 1)).astype(float)
            else:
                asked[name] = len(tables)
                tables.append(([0, self._numbers[number]], np.ones((count, factors.sizes[number]))))
        if asked:
            solver = Solver(Factors.of(sizes, tables, directed=False))
            joints = self._joints(solver, np.array(list(asked.values())), draws / count, draws)
            for name, joint in zip(asked, joints, strict=True):
                marginals[name] = joint / joint.sum(axis=1, keepdims=True)
        return marginals

    def _joints(self, solver: Solver, tables: Ints, blocks: float, draws: int) -> list[Floats]:
        """The posterior of each table, with each draw on a scale of its own."""
        evidence, question = Evidence(soft=self._soft), Question(tables=tables)
        limits = replace(self._beliefs._limits, track=None)
        if blocks > 1:
            plan = solver.plan(evidence, question, limits)
            _refuse_past(limits, plan.products * blocks, plan.seconds * blocks, draws)
        entries = solver.answer(evidence, question, limits).entries
        if solver.factors.table(tables[0], entries).sum(axis=1).min() > _FAINT:
            return [solver.factors.table(table, entries) for table in tables]
        entries = solver.answer(evidence, question._replace(logs=True), limits).entries
        logs = [solver.factors.table(table, entries) for table in tables]
        return [np.exp(own - own.max(axis=1, keepdims=True)) for own in logs]

    def _free(self, scope: Sequence[int]) -> list[int]:
        return [self._numbers[variable] for variable in scope if variable in self._numbers]

    def _table(
        self, table: int, completed: dict[str, Ints], block: range
    ) -> tuple[list[int], Floats]:
        scope = self._factors.scope(table).tolist()
        cut: tuple[Any, ...] = tuple([self._observed.get(v, slice(None)) for v in scope])
        name, node = self._nodes[table] if table < len(self._nodes) else ("", None)
        if not (node and node.is_uncertain):
            return self._free(scope), self._factors.table(table)[cut]
        rng = np.random.default_rng([self._seed, self._beliefs._model.number(name), block.start])
        if isinstance(node, Measurement):
            value = self._beliefs._findings[name]
            drawn = _likelihoods(node, value, completed[name], rng)[:, *cut[:-1]]
            return [0, *self._free(scope)], drawn
        assert isinstance(node, Table)
        counts = node.counts[cut[:-1]]
        counts = np.repeat(counts[None], len(block), axis=0)
        if name in completed:
            parents = [p for p, v in zip(node.parents, scope, strict=False) if v in self._numbers]
            counts[np.arange(len(block)), *[completed[each] for each in (*parents, name)]] += 1
        return [0, *self._free(scope)], Dirichlet.unchecked(counts).rvs(rng=rng)[..., cut[-1]]


def _likelihoods(node: Measurement, value: Any, groups: Ints, rng: "np.random.Generator") -> Floats:
    """The density of the value in each draw and group, relative to the draw's largest."""
    model, shape = node.model, (len(groups), *node.model.batch_shape)
    before, after = (each.draw_parameters(len(groups), rng) for each in (model, node.after(value)))
    is_own = (groups[:, None] == np.arange(math.prod(shape[1:]))).reshape(shape)
    parameters = {name: np.where(is_own, after[name], before[name]) for name in before}
    logs = model.likelihood(parameters).log_density(value).reshape(len(groups), -1)
    relative: Floats = np.exp(logs - logs.max(axis=1, keepdims=True))
    return relative.reshape(shape)


def _refuse_past(limits: Limits, products: float, seconds: float, draws: int) -> None:
    if limits.excess(products, seconds) > 1:
        raise TooLarge(
            f"{draws:,} draws of the tables need {products:.2g} products, about "
            f"{in_time(seconds)}, which is past the limit on work. Ask for fewer draws or "
            "variables, or raise work_limit."
        )
