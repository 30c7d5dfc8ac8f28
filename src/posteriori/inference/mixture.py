"""P(variable given findings) under draws of the uncertain tables, given those findings too.

The case is completed once for each draw and added to the counts, which makes the draw exact. The
number of the draw is one more variable, in every uncertain table, so one contraction serves all.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from posteriori.arrays import Floats, Ints, Seed
from posteriori.compilation.blocks import MixtureCost
from posteriori.engine import jit
from posteriori.engine.dense.contraction import Question
from posteriori.engine.factors import Evidence, Factors
from posteriori.engine.limits import Limits, in_time
from posteriori.engine.solver import Solver
from posteriori.errors import TooLarge
from posteriori.inference.case import Case
from posteriori.inference.means import drawn_means
from posteriori.model.tables import Table
from posteriori.parallel import each_in_parallel

_ENTRIES_AT_ONCE, _BYTES_AT_ONCE = 2**22, 2**26  # of the drawn tables, and of a contraction
_DRAW_PRODUCTS, _DRAW_SECONDS = 50, 30e-9  # what drawing one entry is worth
_FAINT = 1e-200  # a draw that makes the findings this unlikely has lost digits in plain sums


def drawn_marginals(case: Case, names: Sequence[str], draws: int, rng: Seed) -> dict[str, Floats]:
    """An array of shape (draws, states) for each name. It does not depend on the other names.

    A number that is not observed has one column: its mean.
    """
    seed = int(np.random.default_rng(rng).integers(2**63))
    mixture = _Mixture(case, names, seed)
    entries, seconds = checked_cost(case, draws)
    firsts = range(0, draws, max(_ENTRIES_AT_ONCE // entries, 1))
    completed = _completed(case, draws, seed)
    blocks = [
        mixture.solved(completed, range(draws)[first : first + firsts.step], draws)
        for first in case.limits.tracked(firsts, len(firsts), seconds)
    ]
    return {name: np.concatenate([block[name] for block in blocks]) for name in names}


def checked_cost(case: Case, draws: int) -> tuple[int, float]:
    """The entries of one draw, and the seconds that all take. Past the limits, `TooLarge`."""
    entries, solving = len(case.model.solver.factors.values), MixtureCost()
    if case.numbers:
        solving = case.numbers.blocks.evidence_cost
        entries += case.numbers.system.forms.size + int(solving.memory / 8)
    case.limits.check_memory(16.0 * draws * case.model.first_slots[-1], "That many draws")
    seconds = (_DRAW_SECONDS * entries + solving.seconds) * draws
    _refuse_past(case.limits, (_DRAW_PRODUCTS * entries + solving.products) * draws, seconds, draws)
    return entries, seconds


def _completed(case: Case, draws: int, seed: int) -> dict[str, Ints]:
    """Drawn states of the findings and their ancestors. No other table learns from the case."""
    if not case.findings:
        return {}
    case = case.narrowed([])
    return dict(zip(case.model.numbers, case.drawn_states(draws, seed), strict=False))


class _Mixture:
    """The tables that bear on the question, with the observed variables sliced away."""

    def __init__(self, case: Case, names: Sequence[str], seed: int) -> None:
        self._case, self._names, self._seed = case, names, seed
        self._narrow = case.narrowed(names)
        model, evidence = self._narrow.model, self._narrow.evidence
        self._model = model
        self._factors, product = model.solver.factors, model.solver.product
        owners, positions = product.owner[evidence.slots], product.whole.states[evidence.slots]
        self._observed = dict(zip(owners.tolist(), positions.tolist(), strict=True))
        free = sorted(
            {*range(len(self._factors.sizes))} - self._observed.keys() - model.numeric.keys()
        )
        self._users: dict[int, list[str]] = {}
        for name, owner in zip(case.model.numbers, case.model.owners, strict=True):
            self._users.setdefault(owner, []).append(name)
        # Variable 0 is the draw.
        self._numbers = {old: new for new, old in enumerate(free, 1)}
        self._soft = {self._numbers[v]: logs for v, logs in evidence.soft.items() if v in free}

    def solved(self, completed: dict[str, Ints], block: range, draws: int) -> dict[str, Floats]:
        model, factors, count = self._model, self._factors, len(block)
        own = {name: states[block.start : block.stop] for name, states in completed.items()}
        bearing = [t for t in range(factors.tables) if self._free(factors.scope(t).tolist())]
        # An unobserved measurement integrates to 1, and a linear node has its own densities.
        idle = {*model.linear, *[model.number(name) for name in self._names]} & {*model.numeric}
        jobs = [(table, own, block) for table in bearing if table not in idle]
        tables = each_in_parallel(self._table, jobs, count * len(factors.values) // 8)
        tables += self._densities(block)
        sizes = [count, *factors.sizes[list(self._numbers)].tolist()]
        marginals, asked, means = {}, {}, {}
        for name in self._names:
            if (number := model.number(name)) in self._observed:
                certain = np.arange(factors.sizes[number]) == self._observed[number]
                marginals[name] = np.tile(certain, (count, 1)).astype(float)
            elif number in model.numeric:
                generator = partial(self._generator, block=block)
                scope, whole = drawn_means(self._narrow, number, count, generator)
                means[name] = whole[:, *[self._observed.get(v, slice(None)) for v in scope]]
                asked[name] = len(tables)
                tables.append(([0, *self._free(scope)], np.ones(means[name].shape)))
            else:
                asked[name] = len(tables)
                tables.append(([0, self._numbers[number]], np.ones((count, factors.sizes[number]))))
        if asked:
            joints = self._joints(sizes, tables, np.array(list(asked.values())), draws)
            for name, joint in zip(asked, joints, strict=True):
                marginals[name] = joint / joint.sum(axis=1, keepdims=True)
        for name, mean in means.items():
            marginals[name] = (marginals[name] * mean.reshape(count, -1)).sum(axis=1, keepdims=True)
        return marginals

    def _joints(
        self, sizes: list[int], tables: list[tuple[list[int], Floats]], asked: Ints, draws: int
    ) -> list[Floats]:
        """The posterior of each table that is asked, with each draw on a scale of its own."""
        solver, count = Solver(Factors.of(sizes, tables, directed=False)), sizes[0]
        evidence, question = Evidence(soft=self._soft), Question(tables=asked)
        limits = replace(self._case.limits, track=None)
        plan = solver.plan(evidence, question, limits)
        _refuse_past(limits, plan.products * draws / count, plan.seconds * draws / count, draws)
        if (pieces := min(math.ceil(plan.bytes / _BYTES_AT_ONCE), count)) > 1:
            parts: list[list[Floats]] = []
            for own in np.array_split(range(count), pieces):
                some = [(scope, t[own] if scope[:1] == [0] else t) for scope, t in tables]
                with jit.standing_for(0 if parts else pieces):
                    parts.append(self._joints([len(own), *sizes[1:]], some, asked, draws))
            return [np.concatenate(each) for each in zip(*parts, strict=True)]
        entries = solver.answer(evidence, question, limits).entries
        if solver.factors.table(asked[0], entries).reshape(count, -1).sum(axis=1).min() > _FAINT:
            return [solver.factors.table(table, entries).reshape(count, -1) for table in asked]
        entries = solver.answer(evidence, question._replace(logs=True), limits).entries
        logs = [solver.factors.table(table, entries).reshape(count, -1) for table in asked]
        return [np.exp(own - own.max(axis=1, keepdims=True)) for own in logs]

    def _densities(self, block: range) -> Iterator[tuple[list[int], Floats]]:
        """The likelihoods of the linear nodes. Their draws do not learn from this one case."""
        if numbers := self._narrow.numbers:
            forms = {
                v: self._model.linear[v].drawn_forms(len(block), self._generator(v, block))
                for v in numbers.system.uncertain
            }
            for host, logs in numbers.drawn_densities(forms, len(block)).items():
                scope = self._factors.factor_scope(host).tolist()
                yield [0, *self._free(scope)], np.exp(logs - logs.max(axis=1, keepdims=True))

    def _generator(self, number: int, block: range) -> "np.random.Generator":
        return np.random.default_rng([self._seed, self._owner(number), block.start])

    def _owner(self, number: int) -> int:
        whole = self._case.model
        return whole.owners[whole.number(self._model.variables[number].name)]

    def _free(self, scope: Sequence[int]) -> list[int]:
        return [self._numbers[variable] for variable in scope if variable in self._numbers]

    def _table(
        self, table: int, completed: dict[str, Ints], block: range
    ) -> tuple[list[int], Floats]:
        scope = self._factors.scope(table).tolist()
        cut: tuple[Any, ...] = tuple([self._observed.get(v, slice(None)) for v in scope])
        model, whole = self._model, self._case.model
        if table >= len(model.nodes) or not (node := model.nodes[table]).is_uncertain:
            return self._free(scope), self._factors.table(table)[cut]
        name = model.variables[table].name
        rng = self._generator(table, block)
        users = [name] if node.shared is None else self._users[self._owner(table)]
        cases = [
            [completed[each] for each in (*whole.nodes[whole.number(user)].parents, user)]
            for user in users
            if user in completed
        ]
        # The users of a shared table must all see the same draws of it.
        early, late = (cut, ()) if node.shared is None else ((slice(None),) * len(cut), cut)
        if isinstance(node, Table):
            node = node.from_draw(block.start)
        drawn = node.drawn(len(block), early, cases, self._case.findings.get(name), rng)
        return [0, *self._free(scope)], drawn[:, *late]


def _refuse_past(limits: Limits, products: float, seconds: float, draws: int) -> None:
    if limits.excess(products, seconds) > 1:
        raise TooLarge(
            f"{draws:,} draws of the tables need {products:.2g} products, about "
            f"{in_time(seconds)}, which is past the limit on work. Ask for fewer draws or "
            "variables, or raise work_limit."
        )
