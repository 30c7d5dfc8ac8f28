"""Sets a family's lesson out in steps, with the model's numbers."""

import re
from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from posteriori.distributions.categorical import Categorical
from posteriori.distributions.rules import quietly
from posteriori.distributions.univariate import Univariate
from posteriori.distributions.vector import Multivariate
from posteriori.errors import DataError, ModelError, TooLarge
from posteriori.forecasting.worked import chances, normal, rates
from posteriori.forecasting.worked.lesson import Equations, Lesson
from posteriori.forecasting.worked.phrases import PHRASES
from posteriori.printing.notation import Formula, Word, number
from posteriori.printing.working import Line, Step, Worked, phrases

Spelling = Callable[[Any], str]

MOST_ENTRIES = 40
"""Of a vector: categories, columns or coefficients."""

# By name, since the models import this module.
_LESSONS: dict[str, Callable[..., Lesson]] = {
    "NormalModel": normal.normal,
    "LogNormalModel": normal.log_normal,
    "RegressionModel": normal.regression,
    "MultivariateNormalModel": normal.multivariate,
    "PoissonModel": rates.poisson,
    "ExponentialModel": rates.exponential,
    "GammaModel": rates.gamma,
    "WeibullModel": rates.weibull,
    "ParetoModel": rates.pareto,
    "UniformModel": rates.uniform,
    "BernoulliModel": chances.bernoulli,
    "BinomialModel": chances.binomial,
    "GeometricModel": chances.geometric,
    "NegativeBinomialModel": chances.negative_binomial,
    "CategoricalModel": chances.categorical,
    "MultinomialModel": chances.multinomial,
}

_AVERAGES: dict[str, Callable[[Any], float]] = {
    "exposure": lambda summary: summary.exposure / summary.observations,
    "trials": lambda summary: round(summary.counts.sum() / summary.observations),
}


@quietly
def explain(model: Any, language: str, above: float | None, given: Mapping[str, Any]) -> Worked:
    words, name = phrases(PHRASES, language), type(model).__name__
    if name not in _LESSONS or getattr(model, "is_pooled", False):
        raise ModelError(
            f"This {name} is integrated numerically, so it has no worked solution in closed form. "
            "Explain a conjugate model: one family, with any shape given, and no pooling."
        )
    if model.batch_shape:
        raise ModelError("A worked solution is for one group. Pick one out with model[group].")
    if not model.count:
        raise ModelError(f"{name} has no data to work with. Update it first.")
    future = {c.name: _AVERAGES[c.name](model.summary) for c in model.covariates} | dict(given)
    if name == "RegressionModel":
        future.setdefault("x", model.summary.mean[:-1])
    shown = {"ours": model.predictive(**future)}
    if np.prod(shown["ours"].batch_shape) != 1:
        raise DataError(
            f"A worked solution is for one next value. Give one {' and '.join(future)}."
        )
    if model.has_plug_in:
        shown["theirs"] = model.plug_in(**future)
    lesson = _LESSONS[name](model, shown["ours"], **future)
    if (size := max(len(np.atleast_1d(v)) for v in lesson.values.values())) > MOST_ENTRIES:
        raise TooLarge(f"A worked solution writes vectors of up to {MOST_ENTRIES}, not {size:,}.")

    remarks = [words["logs"]] * (name == "LogNormalModel")
    if labels := model.posterior.labels:
        remarks.append(words["order"].format(", ".join(map(str, labels))))
    writer = _Writer(lesson, words, _spelling(shown["ours"]))
    *steps, last = writer.steps(remarks, model.has_proper_prior, "theirs" in shown)
    next_value = "y" if name == "RegressionModel" else "x"
    columns = [dict(_figures(each, next_value, above, writer)) for each in shown.values()]
    rows = [[row, *(column[row] for column in columns)] for row in columns[0]]
    table: list[list[Line]] = [["", *map(words.__getitem__, shown)], *rows]
    return Worked(writer.formula("p(x | D)"), (*steps, last._replace(table=table)))


class _Writer:
    def __init__(self, lesson: Lesson, words: Mapping[str, str], spelt: Spelling) -> None:
        self.lesson, self.words, self.spelt = lesson, words, spelt

    def steps(self, remarks: list[str], is_proper: bool, has_plug_in: bool) -> list[Step]:
        parts = {
            "model": [*remarks, *self._model()],
            "prior": self._prior(is_proper),
            "data": self._likelihood(),
            "posterior": self._posterior(),
            "predictive": self._predictive(),
            "plug-in": self._plug_in() if has_plug_in else [self.words["no estimate"]],
        }
        return [Step(self.words[key], [*lines, *self._notes(key)]) for key, lines in parts.items()]

    def _model(self) -> Iterator[Line]:
        yield self.words["independent"]
        yield self.formula(f"p(x | {self.lesson.unknown}) = {self.lesson.density}")
        yield from self._equations(dict.fromkeys(self.lesson.known, ""))

    def _prior(self, is_proper: bool) -> Iterator[Line]:
        lesson = self.lesson
        yield self._law(lesson.unknown, lesson.prior) if is_proper else self.words["improper"]
        yield self.formula(f"p({lesson.unknown}) ∝ {lesson.kernel}")
        yield (", ".join(f"{each} = {self.spelt(lesson.values[each])}" for each in lesson.updates),)

    def _likelihood(self) -> Iterator[Line]:
        yield self.words["sufficient"]
        yield self.formula(f"p(D | {self.lesson.unknown}) ∝ {self.lesson.likelihood}")
        yield from self._equations({"n": "", **self.lesson.statistics})

    def _posterior(self) -> Iterator[Line]:
        lesson, unknown = self.lesson, self.lesson.unknown
        primed = {symbol: symbol + "′" for symbol in lesson.updates}
        kernel = _replaced(lesson.kernel, primed, entries=True)
        yield self.words["conjugate"]
        yield self.formula(f"p({unknown} | D) ∝ p(D | {unknown})·p({unknown}) ∝ {kernel}")
        yield from self._equations({primed[s]: new for s, new in lesson.updates.items()})
        yield self._law(f"{unknown} | D", _replaced(lesson.prior, primed))

    def _predictive(self) -> Iterator[Line]:
        lesson, unknown = self.lesson, self.lesson.unknown
        differentials = "·".join("d" + symbol for symbol in unknown.split(", "))
        sign = "∫" * len(unknown.split(", "))
        yield self.words["average"]
        yield self.formula(f"p(x | D) = {sign}p(x | {unknown})·p({unknown} | D)·{differentials}")
        yield from (self.formula(f"= {stage}") for stage in lesson.integral)
        if not lesson.law:
            yield self.formula(f"= {self._in_numbers(lesson.integral[-1])}")
        yield self.words[lesson.family]
        yield from self._equations(lesson.parameters)
        if lesson.law:
            yield self._law("x | D", lesson.law)

    def _plug_in(self) -> Iterator[Line]:
        lesson, best = self.lesson, self.lesson.unknown + "\u0302"
        yield self.words["estimate"]
        yield from self._equations(lesson.estimates)
        if lesson.plug_in:
            yield self._law("x", lesson.plug_in)
        else:
            density = self._in_numbers(_replaced(lesson.density, {lesson.unknown: best}))
            yield self.formula(f"p(x | {best}) = {density}")

    def _notes(self, step: str) -> Iterator[Line]:
        for note in self.lesson.notes.get(step, ()):
            yield from [self.words[note]] if isinstance(note, str) else self._equations(note)

    def _equations(self, equations: Equations) -> Iterator[Formula]:
        """As "α′ = α + n/2 = 2 + 4/2 = 4". Sums and matrices go straight to their value."""
        values = self.lesson.values
        for symbol, formula in equations.items():
            value = self.spelt(values[symbol])
            is_plain = not (np.ndim(values[symbol]) or re.search("[ᵢⱼᵀ]", formula))
            filled = self._in_numbers(formula) if is_plain and formula not in values else ""
            yield self.formula(" = ".join(filter(None, [symbol, formula, filled, value])))

    def _law(self, subject: str, law: str) -> Formula:
        return self.formula(f"{subject} ∼ {law} = {self._in_numbers(law, bare=True)}")

    def _in_numbers(self, formula: str, bare: bool = False) -> str:
        spelt = {symbol: self.spelt(value) for symbol, value in self.lesson.values.items()}
        if not bare:
            spelt |= {s: f"({text})" for s, text in spelt.items() if re.search("[-e]", text)}
        return _replaced(formula, spelt).replace("·", " × ")

    def formula(self, text: str) -> Formula:
        """With the lesson's own name for x, and a word for the data, D."""
        text = _replaced(text, {"x": self.lesson.variable}, entries=True)
        parts = re.split(r"\b(D)\b", text)
        return tuple(Word(self.words["D"]) if part == "D" else part for part in parts)


def _replaced(formula: str, symbols: Mapping[str, str], entries: bool = False) -> str:
    """Whole symbols only, unless `entries` lets one have an index or a bar."""
    either = "|".join(map(re.escape, sorted(symbols, key=len, reverse=True)))
    marks = "" if entries else "ᵢⱼ\u0304"
    whole = f"(?<![A-Za-z])(?:{either})(?![A-Za-z′₀\u0302{marks}])"
    return re.sub(whole, lambda symbol: symbols[symbol[0]], formula)


def _spelling(predictive: Any) -> Spelling:
    """Six digits, or as many as show the predictive's spread where it lies far from 0."""
    size = 1.0
    if isinstance(predictive, Univariate) and (spread := np.ptp(predictive.interval(0.5))) > 0:
        size = abs(predictive.median().item()) / spread
    digits = int(np.clip(np.nan_to_num(np.log10(size)) + 4, 6, 15))

    def spelt(value: Any) -> str:
        """A number, a vector as (1, 2), or a matrix as (1, 2; 3, 4)."""
        text = "; ".join(
            ", ".join(number(x + 0.0, digits) for x in row) for row in np.atleast_2d(value)
        )
        return f"({text})" if np.size(value) > 1 else text

    return spelt


def _figures(
    distribution: Any, name: str, above: float | None, writer: _Writer
) -> Iterator[tuple[Line, Line]]:
    """The rows of the last table, with this distribution's entries."""
    words, spelt = writer.words, writer.spelt

    def interval(of: Any, level: float) -> tuple[str, Formula]:
        low, high = map(spelt, of.interval(level / 100))
        return words["interval"].format(level), (f"[{low}, {high}]",)

    if isinstance(distribution, Categorical):
        for label, p in distribution.probabilities.items():
            yield ("P(x = ", Word(str(label)), ")"), (spelt(p),)
    elif isinstance(distribution, Multivariate):
        for entry in distribution.labels or range(*distribution._draw_shape()):
            row, ends = interval(distribution.marginal(entry), 95)
            yield f"{entry}: {row}", ends
    elif hasattr(distribution, "pmf") and (top := distribution.support()[1]) <= 10:
        yield from (((f"P(x = {k})",), (spelt(distribution.pmf(k)),)) for k in range(int(top) + 1))
    else:
        yield words["median"], (spelt(distribution.median()),)
        yield from (interval(distribution, level) for level in (95, 99.9))
    if above is not None:
        if not (isinstance(distribution, Univariate) and isinstance(above, Real)):
            raise DataError(f"above is one limit for a model of one number, unlike {above!r} here.")
        yield (f"P({name} > {above:.15g})",), (spelt(distribution.sf(above)),)
