"""How sure a probability is, when the tables themselves are uncertain."""

import math
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import DataError
from posteriori.model.measurement import Measurement
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.printing import html
from posteriori.printing.text import MOST_ROWS, bar, columns, more
from posteriori.queries.sampling import Seed, checked_count
from posteriori.variables import Label

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate
    from posteriori.queries.beliefs import Beliefs

NextCases: TypeAlias = "Univariate"

_ROUNDING = 1e-12  # a change in a posterior, relative to it, that is no change


class UncertainRow(NamedTuple):
    variable: str
    given: dict[str, Label]  # the states of its parents
    cases: float  # the row's strength, or the observations in a measurement's group
    variance: float  # what it adds to the variance of the probability, to first order
    share: float  # of the variance that all rows add


class UncertainRows(tuple[UncertainRow, ...]):
    """The rows that make a probability uncertain, those that matter most first."""

    @property
    def std(self) -> float:
        """The standard deviation of the probability, to first order."""
        return math.sqrt(math.fsum(row.variance for row in self))

    def _cells(self, draw: Any) -> list[list[object]]:
        lines: list[list[object]] = [["variable", "row", "cases", "share", ""]]
        for row in self[:MOST_ROWS]:
            given = ", ".join(f"{name}={label}" for name, label in row.given.items())
            lines += [
                [row.variable, given, f"{row.cases:,.4g}", f"{row.share:.1%}", draw(row.share)]
            ]
        return lines

    def _repr_html_(self) -> str:
        return html.table(self._cells(html.Bar), "<<>>", note=more(len(self), "rows"))

    def __repr__(self) -> str:
        if not self:
            return "No uncertain row bears on this probability."
        return columns(self._cells(bar), "<<>>") + more(len(self), "rows")


def interval(
    beliefs: "Beliefs", name: str, label: Label, level: float, draws: int, rng: Seed
) -> tuple[float, float]:
    tails = _tails(level)
    low, high = np.quantile(_drawn(beliefs, name, label, draws, rng), tails).tolist()
    return low, high


def all_intervals(
    beliefs: "Beliefs",
    level: float = 0.95,
    draws: int = 1000,
    rng: Seed = 0,
    names: Iterable[str] | None = None,
) -> dict[str, Floats] | None:
    """The interval of each state, shape (states, 2), or None if no table is uncertain.

    Measurements are left out. The draws are those that `interval` makes from the same seed.
    """
    model, tails = beliefs._model, _tails(level)
    asked = dict.fromkeys(model.numbers if names is None else names)
    discrete = [name for name in asked if model.variables[model.number(name)].states]
    if not model.is_uncertain:
        return None
    if not discrete:
        return {}
    from posteriori.queries.table_draws import drawn_marginals

    drawn = drawn_marginals(beliefs, discrete, _checked_draws(draws), rng)
    return {name: np.quantile(own, tails, axis=0).T for name, own in drawn.items()}


def next_cases(
    beliefs: "Beliefs", name: str, label: Label, m: int, draws: int, rng: Seed
) -> NextCases:
    from posteriori.distributions.counts import Binomial
    from posteriori.forecasting.mixture import from_draws

    cases, chances = checked_count(m, "cases"), _drawn(beliefs, name, label, draws, rng)
    if beliefs._model.is_uncertain:
        return from_draws(Binomial, cases, chances)
    return Binomial(cases, chances[0])


def uncertain_rows(beliefs: "Beliefs", name: str, label: Label) -> UncertainRows:
    """By the delta method, as in Van Allen, Singh, Greiner and Hooper (2008)."""
    beliefs._model.discrete(name)
    p, findings, limits = beliefs[name][label], beliefs._findings, beliefs._limits
    if not (beliefs._model.is_uncertain and p):
        return UncertainRows()
    model = beliefs._model.above([name, *findings])
    solver, evidence = model.solver, model.evidence(findings)
    before = solver.entries(evidence, limits)[1]
    after = solver.entries(solver.product.both(evidence, model.evidence({name: label})), limits)[1]
    # The derivative of p with respect to the log of each entry.
    slopes = p * np.where(abs(after - before) > _ROUNDING * before, after - before, 0)
    assert model.network is not None
    rows = [
        row
        for table, (own, node) in enumerate(model.network.nodes.items())
        for row in _rows(own, node, solver.factors.table(table, slopes), findings.get(own))
    ]
    total = math.fsum(row.variance for row in rows)
    ranked = sorted(rows, key=lambda row: -row.variance)
    return UncertainRows(row._replace(share=row.variance / total) for row in ranked)


def _rows(name: str, node: Node, slopes: Floats, finding: Any) -> Iterator[UncertainRow]:
    if isinstance(node, Table) and node.strength is not None:
        linear = slopes / np.where(node.rows, node.rows, 1)
        spread = linear - slopes.sum(axis=-1, keepdims=True)
        spread[abs(spread) <= _ROUNDING * abs(linear)] = 0
        cases, variances = node.strength, (node.rows * spread**2).sum(axis=-1) / (node.strength + 1)
    elif isinstance(node, Measurement) and finding is not None:
        # The density's mean square is the predictive density of seeing the value twice.
        once, again = (
            m.predictive().log_density(finding) for m in (node.model, node.after(finding))
        )
        excess = np.expm1(again - np.where(once > -math.inf, once, 0))
        cases, variances = node.model.count, slopes.sum(axis=-1) ** 2 * excess.clip(0, 1e300)
    else:
        return
    for at in map(tuple, np.argwhere(variances > 0).tolist()):
        labels = [states[i] for states, i in zip(node.parent_states or (), at, strict=True)]
        given = dict(zip(node.parents, labels, strict=True))
        yield UncertainRow(name, given, float(cases[at]), float(variances[at]), math.nan)


def _drawn(beliefs: "Beliefs", name: str, label: Label, draws: int, rng: Seed) -> Floats:
    """Draws of P(name = label given the findings and the tables)."""
    model, draws = beliefs._model, _checked_draws(draws)
    position = model.variables[model.discrete(name)].index(label)
    if not model.is_uncertain:
        return np.array([beliefs[name][label]])
    from posteriori.queries.table_draws import drawn_marginals

    return drawn_marginals(beliefs, [name], draws, rng)[name][:, position]


def _tails(level: object) -> list[float]:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise DataError(f"The level must lie between 0 and 1, as 0.95 does, not {level!r}.")
    return [(1 - float(level)) / 2, (1 + float(level)) / 2]


def _checked_draws(draws: int) -> int:
    if checked_count(draws, "draws") < 2:
        raise DataError(f"Uncertainty needs at least 2 draws, not {draws}. The default is 1,000.")
    return int(draws)
