"""How sure a probability is, when the tables themselves are uncertain."""

import math
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats, Seed
from posteriori.engine.factors import Evidence
from posteriori.errors import DataError
from posteriori.inference.case import Case
from posteriori.printing import html
from posteriori.printing.text import MOST_ROWS, bar, columns, more
from posteriori.queries.ensemble import drawn_answers
from posteriori.queries.sampling import checked_count
from posteriori.variables import Label

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate

_LINEAR_DRAWS = 400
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
    case: Case, name: str, label: Label, level: float, draws: int, rng: Seed
) -> tuple[float, float]:
    tails = tails_of(level)
    low, high = np.quantile(_drawn(case, name, label, draws, rng), tails).tolist()
    return low, high


def all_intervals(
    case: Case,
    level: float = 0.95,
    draws: int = 1000,
    rng: Seed = 0,
    names: Iterable[str] | None = None,
) -> dict[str, Floats] | None:
    """The interval of each state, shape (states, 2), or None if no table is uncertain.

    Numbers are left out. The draws are those that `interval` makes from the same seed.
    """
    model, tails = case.model, tails_of(level)
    asked = dict.fromkeys(model.numbers if names is None else names)
    discrete = [name for name in asked if model.variables[model.number(name)].states]
    if not model.is_uncertain:
        return None
    if not discrete:
        return {}
    drawn = drawn_answers(case, discrete, checked_draws(draws), rng)
    return {name: np.quantile(own, tails, axis=0).T for name, own in drawn.items()}


def next_cases(case: Case, name: str, label: Label, m: int, draws: int, rng: Seed) -> "Univariate":
    from posteriori.distributions.counts import Binomial
    from posteriori.distributions.mixture import from_draws

    cases, chances = checked_count(m, "cases"), _drawn(case, name, label, draws, rng)
    if case.model.is_uncertain:
        return from_draws(Binomial, cases, chances)
    return Binomial(cases, chances[0])


def uncertain_rows(case: Case, name: str, label: Label) -> UncertainRows:
    """By the delta method, as in Van Allen, Singh, Greiner and Hooper (2008)."""
    case.model.discrete(name)
    if not ((p := case[name][label]) and case.model.is_uncertain):
        return UncertainRows()
    case = case.narrowed([name])
    model = case.model
    before = case.expected_statistics(Evidence())[1]
    after = case.expected_statistics(model.evidence({name: label}))[1]
    # The derivative of p with respect to the log of each entry.
    derivatives = p * np.where(abs(after - before) > _ROUNDING * before, after - before, 0)
    rows = [
        row
        for number, node in enumerate(model.nodes)
        if node.is_uncertain and number not in model.linear
        for row in _rows(case, number, model.solver.factors.table(number, derivatives))
    ]
    rows += [row for row in _linear_rows(case, derivatives) if row.variance > 0]
    total = math.fsum(row.variance for row in rows)
    ranked = sorted(rows, key=lambda row: -row.variance)
    return UncertainRows(row._replace(share=row.variance / total) for row in ranked)


def _rows(case: Case, number: int, derivatives: Floats) -> Iterator[UncertainRow]:
    name, node = case.model.variables[number].name, case.model.nodes[number]
    cases, variances = node.row_variances(derivatives, case.findings.get(name))
    for at in map(tuple, np.argwhere(variances > 0).tolist()):
        given = {p: case.model.variable(p).states[i] for p, i in zip(node.parents, at, strict=True)}
        yield UncertainRow(name, given, float(cases[at]), float(variances[at]), math.nan)


def _linear_rows(case: Case, derivatives: Floats) -> Iterator[UncertainRow]:
    """One for each learnt number, whose groups share parameters, from seeded draws of those."""
    factors, numbers = case.model.solver.factors, case.numbers
    for v in sorted(numbers.system.uncertain) if numbers else ():
        assert numbers is not None
        node, changes = case.model.linear[v], np.zeros(_LINEAR_DRAWS)
        forms = {v: node.drawn_forms(_LINEAR_DRAWS, np.random.default_rng(0))}
        for host, logs in numbers.drawn_densities(forms, _LINEAR_DRAWS).items():
            moves = logs.clip(min=-1e300) - logs[0].clip(min=-1e300)
            changes += moves @ factors.table(host, derivatives).ravel()
        groups = np.arange(node.group_count)
        cases = node.student(np.zeros((len(node.numeric_parents), len(groups))), groups)[2].mean()
        yield UncertainRow(
            case.model.variables[v].name, {}, float(cases), float(changes.var()), math.nan
        )


def _drawn(case: Case, name: str, label: Label, draws: int, rng: Seed) -> Floats:
    """Draws of P(name = label given the findings and the tables)."""
    model, draws = case.model, checked_draws(draws)
    position = model.variables[model.discrete(name)].index(label)
    if not model.is_uncertain:
        return np.array([case[name][label]])
    return drawn_answers(case, [name], draws, rng)[name][:, position]


def checked_level(level: object) -> float:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise DataError(f"The level must lie between 0 and 1, as 0.95 does, not {level!r}.")
    return float(level)


def tails_of(level: float) -> list[float]:
    return [(1 - checked_level(level)) / 2, (1 + float(level)) / 2]


def checked_draws(draws: int) -> int:
    if checked_count(draws, "draws") < 2:
        raise DataError(f"Uncertainty needs at least 2 draws, not {draws}. The default is 1,000.")
    return int(draws)
