"""The worked solution that a teacher would write for one belief."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from posteriori.compilation.compiled import CompiledModel
from posteriori.display.phrases import PHRASES
from posteriori.errors import DataError, ModelError
from posteriori.inference.case import Case
from posteriori.inference.marginals import Belief
from posteriori.model.graph import linked, parents_first, with_ancestors
from posteriori.printing.notation import Formula, joined, ratio, worked_out
from posteriori.printing.working import Line, Step, Worked, phrases
from posteriori.queries.derivation import Counted, Factor, Positions, Term, Terms, chance
from posteriori.queries.numerals import Numerals
from posteriori.variables import listing

_FEW_TERMS = 8  # so few get a line each, and more a table


@dataclass(frozen=True, repr=False)
class Solution(Worked):
    """`posterior` is what it arrives at. A `summarised` one leaves the single terms out."""

    posterior: Belief
    method: str
    summarised: bool

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `json.dumps` wants it."""
        facts = {"name": self.posterior.name, "method": self.method, "summarised": self.summarised}
        return {**facts, "posterior": dict(self.posterior), **super().to_dict()}


def explain(
    case: Case, name: str, method: str | None, language: str, fractions: bool | None = None
) -> Solution:
    _require_no_integral(case.model)
    work = _Working(case, name, phrases(PHRASES, language), fractions)
    methods = work.methods()
    if method is not None and method not in methods:
        raise DataError(
            f"The method for {name!r} can be {listing(methods, 'or')}, not {method!r}. 'chain' "
            "needs a Network; 'bayes' a cause without parents, with findings on its sole effects "
            "only; and 'joint' a model without measurements."
        )
    method = method or methods[0]
    if work.target in work.terms.observed:
        work.from_findings()
    else:
        {"bayes": work.by_bayes, "chain": work.by_chain, "joint": work.by_joint}[method]()
    return Solution(work.question({}), tuple(work.steps), work.posterior, method, work.summarised)


def _require_no_integral(model: CompiledModel) -> None:
    for variable, node in zip(model.variables, model.nodes, strict=False):
        for parent in node.parents:
            if model.numbers[parent] in model.numeric:
                raise ModelError(
                    f"A worked solution sums over states, but {variable.name!r} depends on the "
                    f"number {parent!r}, which needs an integral. Read the belief itself, or give "
                    f"{parent!r} Bins."
                )


class _Working:
    def __init__(
        self, case: Case, name: str, words: dict[str, str], fractions: bool | None
    ) -> None:
        self.case, self.model, self.network = case, case.model, case.model.network
        self.target, self.posterior = self.model.discrete(name), case[name]
        self.terms, self.words = Terms(case, words["report"]), words
        self.order = [*range(len(self.model.variables))]
        if self.network:
            self.order = parents_first(self.network.parents)
        self.steps: list[Step] = []
        self.summarised = False
        is_counted = isinstance(self.model.source, Counted)
        self.numerals = Numerals(True if fractions is None and is_counted else fractions)

    def methods(self) -> list[str]:
        """Those that apply, the most natural first."""
        network, target, terms = self.network, self.target, self.terms
        if network is None:
            return ["joint"]
        effects = [network.parents[variable] for variable in terms.findings]
        is_cause = not network.parents[target] and set(effects) == {(target,)}
        is_plain = not self._hidden(terms.findings)
        is_discrete = all(variable.states for variable in self.model.variables)
        return ["bayes"] * (is_cause and is_plain) + ["chain"] + ["joint"] * is_discrete

    def question(self, at: Positions) -> Formula:
        return chance(self.terms.stated([self.target], at), self.terms.evidence())

    def from_findings(self) -> None:
        self._step("given", self._say("certain"), (*self.question(self.terms.observed), " = 1"))

    def by_bayes(self) -> None:
        terms = self.terms
        factors = [terms.factor(variable) for variable in (self.target, *terms.findings)]
        rule = ratio(terms.product(factors, terms.observed), chance(terms.evidence()))
        several = [self._say("independent")] * (len(factors) > 2)
        self._step("bayes", self._say("rule"), *several, (*self.question({}), " = ", *rule))
        self._solve("multiply", factors, [self.target])

    def by_chain(self) -> None:
        terms, network = self.terms, self.network
        assert network is not None
        relevant = set(with_ancestors(network.parents, [self.target, *terms.findings]))
        near = linked(network.parents, relevant, [self.target], terms.observed)
        every = [*map(terms.factor, self.order), *terms.likelihoods]
        barren = [factor for factor in every if factor.own[0] not in relevant]
        kept = [factor for factor in every if factor.own[0] in relevant]
        common = [factor for factor in kept if near.isdisjoint(factor.scope)]
        left = [factor for factor in kept if not near.isdisjoint(factor.scope)]
        unknown = [v for v in self._hidden(self.order) if v in near]
        # With no finding among them, what is left is a distribution already.
        sums_to_one = not any(factor.own[0] in terms.findings for factor in left)
        if sums_to_one and len(left) == 1 and (row := self._nonzero(left, unknown)):
            values = {term.at[self.target]: [term.product] for term in row}
            self._step("read", self._say("no sum"), *self._sums(values, self.question))
            return

        self._chain_rule()
        self._condition()
        lines: list[Line] = []
        for key, dropped in ("barren", barren), ("common", common):
            if dropped:
                lines += [self._say(key), terms.product(dropped, terms.observed)]
        hidden = [variable for variable in unknown if variable != self.target]
        remainder = (*terms.sum_over(hidden), *terms.product(left, terms.observed))
        over_z = bool(common) and not sums_to_one
        if sums_to_one or common:
            formula = (*self.question({}), " = ", *remainder, *(" / Z",) * over_z)
        else:
            formula = (*self._joint({}), " = ", *remainder)
        if lines:
            self._step("drop", *lines, self._say("left over Z" if over_z else "left"), formula)
        else:
            last = self.steps.pop()
            self.steps.append(last._replace(lines=[*last.lines, formula]))
        self._solve("terms", left, unknown, cancelled=bool(common), sums_to_one=sums_to_one)

    def by_joint(self) -> None:
        terms, factors = self.terms, [Factor(tuple(self.order))]
        if self.network:
            factors = [*map(terms.factor, self.order)]
            self._chain_rule()
        states = {v: range(self.model.variables[v].size) for v in self.order}
        if whole := self.numerals.noted(terms.nonzero(factors, states)):
            self._table("joint", self.order, whole, math.prod(map(len, states.values())))
        self._condition()
        key, unknown = "agree" if terms.findings else "terms", self._hidden(self.order)
        self._solve(key, factors + terms.likelihoods, unknown, listed=bool(whole))

    def _chain_rule(self) -> None:
        joint = chance(self.terms.stated(self.order, {}))
        product = self.terms.product(map(self.terms.factor, self.order), {})
        self._step("chain", self._say("parents"), (*joint, " = ", *product))

    def _condition(self) -> None:
        if evidence := self.terms.evidence():
            rule = (*self.question({}), " = ", *ratio(self._joint({}), chance(evidence)))
            notes = [self._say("likelihood")] * bool(self.terms.likelihoods)
            notes += [self._say("choices")] * self.terms.has_choices
            self._step("condition", self._say("definition"), rule, *notes)

    def _solve(
        self,
        key: str,
        factors: Sequence[Factor],
        unknown: Sequence[int],
        *,
        cancelled: bool = False,
        sums_to_one: bool = False,
        listed: bool = False,
    ) -> None:
        """The terms, their sums, and the division. `listed` terms stand in a table above."""
        terms, count = self.terms, self.terms.count(unknown)
        parts: dict[int, list[Decimal]] = {}
        if found := self._nonzero(factors, unknown):
            if listed:  # the products are worked out there
                width = len(factors) - len(terms.likelihoods)
                factors = [Factor(tuple(self.order)), *terms.likelihoods]
                found = [Term(at, (Term(at, n[:width]).product, *n[width:])) for at, n in found]
            if terms.findings or not listed:
                self._list(key, factors, unknown, found, count)
            for term in found:
                parts.setdefault(term.at[self.target], []).append(term.product)
        else:
            parts, cancelled, sums_to_one = self._summary(count, len(factors)), False, False

        if sums_to_one or not terms.findings:
            self._step("sum", *self._sums(parts, self.question))
            return
        if self.summarised or len(found) > len(parts):
            self._step("sum", *self._sums(parts, None if cancelled else self._joint))
        self._normalise({s: sum(own, Decimal(0)) for s, own in sorted(parts.items())}, cancelled)

    def _nonzero(self, factors: Sequence[Factor], unknown: Sequence[int]) -> list[Term]:
        found = self.terms.nonzero(factors, {v: self.terms.possible(v) for v in unknown})
        return self.numerals.noted(sorted(found, key=lambda term: term.at[self.target]))

    def _list(
        self,
        key: str,
        factors: Sequence[Factor],
        unknown: Sequence[int],
        found: Sequence[Term],
        count: int,
    ) -> None:
        if len(found) > _FEW_TERMS:
            self._table(key, unknown, found, count)
            return
        lines = [(*self.terms.product(factors, t.at), " = ", *self._product(t)) for t in found]
        self._step(key, *[self._say("no zeros")] * (len(found) < count), *lines)

    def _table(self, key: str, variables: Sequence[int], found: Sequence[Term], count: int) -> None:
        terms = self.terms
        heading = [
            *map(terms.name, variables),
            self._say("probability" if key == "joint" else "term"),
        ]
        rows: list[list[Line]] = [
            [*(terms.label(v, t.at[v]) for v in variables), self._product(t)] for t in found
        ]
        lines = [self._say("no zeros")] * (len(found) < count)
        self.steps.append(Step(self._say(key), lines, [heading, *rows]))

    def _summary(self, count: int, factors: int) -> dict[int, list[Decimal]]:
        """Says that the terms are too many, and takes their sums from the engine."""
        many = f"{count:,}" if count < 10**9 else f"{Decimal(count):.2e}"
        self._step("summary", self.words["too many"].format(many, f"{factors:,}"))
        self.summarised, prior = True, self.case.without(*self.case.findings)
        evidence = Decimal(self.case.log_evidence - prior.log_evidence).exp()
        return {s: [evidence * Decimal(p)] for s, p in enumerate(self.posterior.array) if p}

    def _sums(
        self, parts: dict[int, list[Decimal]], named: Callable[[Positions], Formula] | None
    ) -> list[Formula]:
        """A line for each state, with equal terms gathered. `named` says what its sum is."""
        lines = []
        for state in self.terms.possible(self.target):
            at, own = {self.target: state}, parts.get(state, [])
            equal = Counter(self.numerals.shown(Decimal(f"{part:.14e}")) for part in own)
            gathered = [(f"{n} × ", part) if n > 1 else (part,) for part, n in equal.items()]
            working = (*joined(gathered, " + "), " = ") * (len(own) > 1)
            name = (*named(at), " = ") if named else (*self.terms.stated(at, at), ": ")
            lines.append((*name, *working, self.numerals.shown(sum(own, Decimal(0)))))
        return lines

    def _normalise(self, sums: dict[int, Decimal], cancelled: bool) -> None:
        total = sum(sums.values(), Decimal(0))
        name = ("Z",) if cancelled else chance(self.terms.evidence())
        shown = self.numerals.shown
        adding = worked_out([*map(shown, sums.values())], " + ", shown(total))
        lines = [(*name, " = ", *adding)]
        for state in self.terms.possible(self.target):
            result: Formula = ("0",)
            if part := sums.get(state):
                division = ratio((shown(part),), (shown(total),))
                result = (*division, *self.numerals.as_fraction(part / total), " = ", part / total)
            lines.append((*self.question({self.target: state}), " = ", *result))
        self._step("normalise", self._say("total" if cancelled else "findings"), *lines)

    def _joint(self, at: Positions) -> Formula:
        return chance((*self.terms.stated([self.target], at), ", ", *self.terms.evidence()))

    def _product(self, term: Term) -> Formula:
        shown = self.numerals.shown
        return worked_out([shown(n, 1) for n in term.numbers], " × ", shown(term.product))

    def _say(self, key: str) -> str:
        return self.words[key].format(self.posterior.name)

    def _step(self, key: str, *lines: Line) -> None:
        self.steps.append(Step(self._say(key), lines))

    def _hidden(self, variables: Iterable[int]) -> list[int]:
        """Those among them whose state is not known."""
        known = self.terms.observed
        return [v for v in variables if v not in known and self.model.variables[v].states]
