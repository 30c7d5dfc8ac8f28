"""The worked solution that a teacher would write for one belief."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from posteriori.display import working
from posteriori.display.phrases import PHRASES
from posteriori.display.working import Formula, Step
from posteriori.errors import DataError
from posteriori.inference.case import Case
from posteriori.inference.marginals import Belief
from posteriori.model.graph import linked, parents_first, with_ancestors
from posteriori.queries.derivation import MOST_FACTORS, Factor, Positions, Terms, chance
from posteriori.queries.joint import joint_table
from posteriori.variables import listing

MOST_TERMS = 32
"""Past this many terms, or `MOST_FACTORS` in each, a solution is summarised."""

_FEW_TERMS = 8  # so few are written with every factor, even those that drop out


@dataclass(frozen=True, repr=False)
class Solution:
    """`posterior` is what it arrives at. A `summarised` one leaves the single terms out."""

    posterior: Belief
    method: str
    summarised: bool
    _title: Formula
    _steps: tuple[Step, ...]

    def text(self) -> str:
        return working.as_text(self._title, self._steps)

    def markdown(self) -> str:
        return working.as_markdown(self._title, self._steps)

    def latex(self) -> str:
        return working.as_latex(self._title, self._steps)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `json.dumps` wants it."""
        facts = {"name": self.posterior.name, "method": self.method, "summarised": self.summarised}
        texts = {"text": self.text(), "markdown": self.markdown(), "latex": self.latex()}
        return {**facts, "posterior": dict(self.posterior), **texts}

    __repr__ = text
    _repr_markdown_ = markdown


def explain(case: Case, name: str, method: str | None, language: str) -> Solution:
    if language not in list(PHRASES):
        raise DataError(f"The language is {listing(list(PHRASES), 'or')}, not {language!r}.")
    work = _Working(case, name, PHRASES[language])
    methods = work.methods()
    if method is not None and method not in methods:
        raise DataError(
            f"The method for {name!r} can be {listing(methods, 'or')}, not {method!r}. 'chain' "
            "needs a Network; 'bayes' a cause without parents, with findings on its sole effects "
            "only; and 'joint' a model without measurements."
        )
    method = method or methods[0]
    {"bayes": work.by_bayes, "chain": work.by_chain, "joint": work.by_joint}[method]()
    return Solution(work.posterior, method, work.summarised, work.question({}), tuple(work.steps))


class _Working:
    def __init__(self, case: Case, name: str, words: dict[str, str]) -> None:
        self.case, self.words, self.model = case, words, case.model
        self.target, self.posterior = self.model.discrete(name), case[name]
        self.terms = Terms(case)
        self.steps: list[Step] = []
        self.summarised = False
        self._sums: dict[int, list[Decimal]] = {s: [] for s in self.terms.possible(self.target)}

    def methods(self) -> list[str]:
        """Those that apply, the most natural first."""
        network, target = self.model.network, self.target
        if network is None:
            return ["joint"]
        effects = [network.parents[variable] for variable in self.terms.findings]
        is_cause = not network.parents[target] and set(effects) == {(target,)}
        is_plain = all(
            v in self.terms.observed or not self._has_states(v) for v in self.terms.findings
        )
        is_discrete = all(variable.states for variable in self.model.variables)
        return ["bayes"] * (is_cause and is_plain) + ["chain"] + ["joint"] * is_discrete

    def question(self, at: Positions) -> Formula:
        return chance(self.terms.stated([self.target], at), self.terms.evidence())

    def by_bayes(self) -> None:
        factors = [Factor(variable) for variable in (self.target, *self.terms.findings)]
        rule = (*self.question({}), " ∝ ", *self.terms.product(factors, self.terms.observed))
        self._step("bayes", self.words["proportional"], rule)
        if self._fits(len(self._sums), len(factors)):
            self._step("multiply", *self._fill_in(factors, []))
        self._normalise()

    def by_chain(self) -> None:
        terms, words, network = self.terms, self.words, self.model.network
        assert network is not None
        order = parents_first(network.parents)
        own = [Factor(variable) for variable in order]
        rule = (*chance(terms.stated(order, {})), " = ", *terms.product(own, {}))
        self._step("chain", words["parents"], rule, *[words["likelihood"]] * bool(terms.weighed))

        relevant = set(with_ancestors(network.parents, [self.target, *terms.findings]))
        near = linked(network.parents, relevant, [self.target], terms.observed)
        every = own + [Factor(variable, True) for variable in terms.weighed]
        barren, common, left = [], [], []
        for factor in every:
            scope = (
                factor.variable,
                *(() if factor.is_likelihood else network.parents[factor.variable]),
            )
            if factor.variable not in relevant:
                barren.append(factor)
            elif near.isdisjoint(scope):
                common.append(factor)
            else:
                left.append(factor)
        hidden = self._hidden([variable for variable in order if variable in near])
        lines: list[str | Formula] = []
        for key, dropped in ("barren", barren), ("common", common):
            if dropped:
                lines += [
                    words[key].format(self.posterior.name),
                    terms.product(dropped, terms.observed),
                ]
        remainder = (*terms.sum_over(hidden), *terms.product(left, terms.observed))
        closing = words["left" if lines else "none drop"]
        self._step("drop", *lines, closing, (*self.question({}), " ∝ ", *remainder))

        count = terms.count([self.target, *self._hidden(order)])
        if count <= _FEW_TERMS and len(every) <= MOST_FACTORS and "joint" in self.methods():
            filled = self._fill_in(every, self._hidden(order))
            self._step("terms", words["in full"].format(count), *filled)
        elif self._fits(terms.count([self.target, *hidden]), len(left)):
            self._step("terms", words["reduced"], *self._fill_in(left, hidden))
        self._add_up()

    def by_joint(self) -> None:
        terms, variables = self.terms, self.model.variables
        if self._fits(math.prod(variable.size for variable in variables), 1):
            table = joint_table(self.case.without(*self.case.findings), [*self.model.numbers], ())
            heading = [*self.model.numbers, self.words["probability"]]
            rows: list[Sequence[str | Decimal]] = [
                [*map(str, k), Decimal(p)] for k, p in table.items()
            ]
            self.steps.append(Step(self.words["joint"], (), (heading, *rows)))
            lines: list[str | Formula] = [self.words["likelihood"]] * bool(terms.weighed)
            weights = [Factor(variable, True) for variable in terms.weighed]
            for term in terms.each(range(len(variables))):
                entry = Decimal(table.array[*term.values()])
                left = chance(terms.stated(term, term))
                left += (" ", *terms.product(weights, term)) if weights else ()
                lines.append(
                    self._term(left, [entry, *[terms.value(w, term) for w in weights]], term)
                )
            self._step("agree", *lines)
        self._add_up()

    def _fits(self, count: int, factors: int) -> bool:
        """Whether the terms can be written out. If not, says so and takes the engine's sums."""
        if count <= MOST_TERMS and factors <= MOST_FACTORS:
            return True
        many = f"{count:,}" if count < 10**9 else f"{Decimal(count):.2e}"
        self._step("summary", self.words["too many"].format(many, f"{factors:,}"))
        self.summarised, prior = True, self.case.without(*self.case.findings)
        evidence = Decimal(self.case.log_evidence - prior.log_evidence).exp()
        for state, parts in self._sums.items():
            parts.append(evidence * Decimal(self.posterior.array[state]))
        return False

    def _fill_in(self, factors: Sequence[Factor], hidden: Sequence[int]) -> list[Formula]:
        terms = self.terms
        return [
            self._term(
                terms.product(factors, {**terms.observed, **term}),
                [terms.value(factor, term) for factor in factors],
                term,
            )
            for term in terms.each([self.target, *hidden])
        ]

    def _term(self, written: Formula, numbers: Sequence[Decimal], term: Positions) -> Formula:
        product = math.prod(numbers, start=Decimal(1))
        self._sums[term[self.target]].append(product)
        return (*written, " = ", *_worked_out(numbers, " × ", product))

    def _add_up(self) -> None:
        lines = []
        for state, parts in self._sums.items():
            stated = self.terms.stated([self.target], {self.target: state})
            lines.append((*stated, ": ", *_worked_out(parts, " + ", sum(parts, Decimal(0)))))
        self._step("sum", *lines)
        self._normalise()

    def _normalise(self) -> None:
        sums = {state: sum(parts, Decimal(0)) for state, parts in self._sums.items()}
        total, lines = sum(sums.values(), Decimal(0)), []
        for state, part in sums.items():
            exact = _fraction(float(part / total))
            result = (part, " / ", total, *exact, " = ", part / total)
            lines.append((*self.question({self.target: state}), " = ", *result))
        self._step(
            "normalise", self.words["total"], _worked_out([*sums.values()], " + ", total), *lines
        )

    def _step(self, key: str, *lines: str | Formula) -> None:
        self.steps.append(Step(self.words[key], lines))

    def _hidden(self, variables: Sequence[int]) -> list[int]:
        """Those among them that must be summed over."""
        known = {self.target, *self.terms.observed}
        return [v for v in variables if v not in known and self._has_states(v)]

    def _has_states(self, variable: int) -> bool:
        return bool(self.model.variables[variable].states)


def _worked_out(numbers: Sequence[Decimal], sign: str, result: Decimal) -> Formula:
    pieces = [piece for number in numbers for piece in (sign, number)]
    return (*pieces[1:], " = ", result) if len(numbers) > 1 else (result,)


def _fraction(p: float) -> Formula:
    """As " = 6/7", where the number is a simple fraction to the last digits."""
    fraction = Fraction(p).limit_denominator(1000)
    is_exact = fraction.denominator > 1 and math.isclose(fraction, p, rel_tol=1e-14)
    return (f" = {fraction}",) if is_exact else ()
