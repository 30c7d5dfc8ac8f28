"""The best way to take the open decisions: a thin method for each question."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from posteriori.arrays import Flags, Seed
from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.compilation.outliers import warn_of_findings
from posteriori.decisions import information, uncertainty
from posteriori.decisions.diagram import Diagram, diagram_of
from posteriori.decisions.outcome import has_slopes, mixture_of_sums, outcomes, point_masses
from posteriori.decisions.policy import Policy, possible_cases
from posteriori.decisions.rollback import TIE, Solution, least_stake, solved
from posteriori.decisions.situation import Situation
from posteriori.decisions.thresholds import Thresholds, thresholds
from posteriori.decisions.worked import explain
from posteriori.display.lettering import amount
from posteriori.engine.limits import Limits
from posteriori.errors import DataError, ModelError
from posteriori.model.decision import DecisionRule, taken
from posteriori.model.findings import Findings, checked_findings, describe, plain
from posteriori.model.node import Immutable
from posteriori.model.utility import Utility
from posteriori.printing import html
from posteriori.printing.progress import tracked
from posteriori.printing.text import printable
from posteriori.printing.working import Worked
from posteriori.queries.beliefs import Beliefs
from posteriori.variables import Label, listing

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate

_MOST_SHOWN = 10  # policies


class Strategy(Immutable):
    """A policy for each open decision, and what following them is worth. Made by `net.solve`.

    Attributes
    ----------
    expected_utility
        The mean of the sum of the utilities, given the findings.
    decisions
        The names of the open decisions, in order.
    is_optimal
        False only for a local optimum of a limited-memory diagram: no one policy can do better.

    Raises
    ------
    DataError
        From any read whose names do not fit, such as that of a decision that is not open.
    TooLarge
        From any read that passes the limits on memory or work.
    """

    expected_utility: float
    decisions: tuple[str, ...]
    is_optimal: bool
    _situation: Situation
    _diagram: Diagram
    _solution: Solution

    def __init__(self, situation: Situation) -> None:
        if not any(isinstance(node, Utility) for node in situation.model.nodes):
            raise ModelError(
                "The network has no utility, so nothing is better than anything else. Add a "
                "po.Utility, or ask for beliefs with net.given or `posteriori query`."
            )
        diagram = diagram_of(situation)
        solution = solved(diagram)
        vars(self).update(
            expected_utility=float(solution.value),
            decisions=tuple([situation.model.variables[d].name for d in diagram.decisions]),
            is_optimal=solution.is_optimal,
            _situation=situation,
            _diagram=diagram,
            _solution=solution,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        limits = replace(self._situation.limits, executor=None)
        return Strategy, (self._situation._replace(limits=limits),)

    @property
    def findings(self) -> Findings:
        """The finding on each variable that has one, decisions already taken among them."""
        return MappingProxyType(self._situation.findings)

    def given(self, findings: Findings) -> "Strategy":
        """The strategy with more findings, which are as for `net.solve` and replace older ones."""
        strategy = Strategy(self._situation.given(findings))
        warn_of_findings(self._situation.model, findings)
        return strategy

    def policy(self, name: str) -> Policy:
        """What to do at this open decision, in each case that can arise."""
        number, variables = self._open(name), self._situation.model.variables
        choice = self._solution.choices[number]
        seen = [variables[variable] for variable in choice.scope]
        return Policy(variables[number], seen, choice, self._possible[number], self._stake)

    def options(self, name: str) -> dict[Label, float]:
        """Each option's expected total utility, at a decision with nothing left to observe."""
        policy = self.policy(name)
        if policy.parents:
            raise DataError(
                f"What is best for {name!r} depends on {listing(policy.parents)}. Give what is "
                f"seen as findings, or read every case with strategy.policy({name!r})."
            )
        _, best, own = policy.rule()
        return {option: own[option] + (self.expected_utility - own[best[0]]) for option in own}

    @cached_property
    def beliefs(self) -> Beliefs:
        """Beliefs given the findings when the policies are followed, about decisions too."""
        model, nodes = self._situation.model, dict(self._situation.model.directed("").nodes)
        for number, (scope, _, chosen) in self._solution.choices.items():
            own, seen = model.variables[number], [model.variables[variable] for variable in scope]
            nodes[own.name] = DecisionRule.of(nodes[own.name], own, seen, chosen)
        followed = CompiledModel.of(taken(nodes, self.findings))
        return Beliefs(followed, self.findings, self._situation.limits)

    @cached_property
    def outcomes(self) -> Mapping[float, float]:
        """The chance of each total utility, the lowest first, unless some utility has slopes."""
        if has_slopes(self._situation.model):
            raise DataError("A utility with slopes has no list of outcomes. Read `distribution`.")
        followed = self._diagram.following(self._solution.policies)
        return MappingProxyType(outcomes(followed))

    @cached_property
    def distribution(self) -> "Univariate":
        """The distribution of the total utility, with `cdf`, `ppf`, `std` and the rest."""
        if has_slopes(self._situation.model):
            return mixture_of_sums(self.beliefs)
        return point_masses(self.outcomes)

    def value_of(self, name: str, before: str | None = None) -> float:
        """The gain in expected utility from knowing a variable first.

        Parameters
        ----------
        name
            A variable that does not come of the decision. A number is cut into about 1,000 bins,
            which understates its value very slightly.
        before
            The decision that would see it. By default, the first that is open.
        """
        number = self._situation.model.number(name)
        return information.values_of(self._situation, [number], self._open(before))[0]

    def next_tests(
        self,
        before: str | None = None,
        candidates: Names | None = None,
        costs: Mapping[str, float] | None = None,
    ) -> information.ObservationValues:
        """Variables ranked by their `value_of`, net of their costs.

        Parameters
        ----------
        before
            The decision that would see one. By default, the first that is open.
        candidates
            What could be observed. By default those with a cost, or else all that could be known.
        costs
            What observing each costs, in the units of the utilities. By default, nothing.
        """
        return information.next_tests(self._situation, self._open(before), candidates, costs)

    def thresholds(self, name: str | None = None, among: Names | None = None) -> Thresholds:
        """How far each probability or utility alone must move to change a decision.

        Parameters
        ----------
        name
            A decision with nothing left to observe. By default, the first that is open.
        among
            The variables whose numbers to vary. By default, all.
        """
        self.options(name := self._situation.model.variables[self._open(name)].name)
        return thresholds(self._situation, name, self.policy(name)[()], among)

    def chance_best(self, name: str, draws: int = 1000, rng: Seed = 0) -> dict[Label, float]:
        """For each option, the chance that it would be best if the tables were known exactly.

        Parameters
        ----------
        name
            A decision with nothing left to observe.
        draws, rng
            How many draws of the uncertain tables it rests on, and their seed.
        """
        self.options(name)
        return uncertainty.chance_best(self._situation, name, draws, rng)

    def intervals(
        self, name: str, level: float = 0.95, draws: int = 1000, rng: Seed = 0
    ) -> dict[Label, tuple[float, float]]:
        """For each option, the ends of a central credible interval of its expected utility.

        Parameters
        ----------
        name, draws, rng
            As for `chance_best`.
        level
            The chance that an interval holds it.
        """
        self.options(name)
        return uncertainty.intervals(self._situation, name, level, draws, rng)

    def value_of_learning(self, draws: int = 1000, rng: Seed = 0) -> uncertainty.TableValues:
        """The uncertain tables, ranked by what knowing each exactly would gain.

        Parameters
        ----------
        draws, rng
            As for `chance_best`.
        """
        return uncertainty.value_of_learning(self._situation, self._solution.policies, draws, rng)

    def explain(self, language: str = "en") -> Worked:
        """The worked solution, from the last decision back, in "en" or "ja"."""
        variables = self._situation.model.variables
        return explain(variables, self._diagram, self._solution, self._possible, language)

    def to_svg(self) -> str:
        """The diagram as SVG text, with the `beliefs` and each utility's expected value."""
        from posteriori.queries.drawing import beliefs_svg

        return beliefs_svg(self.beliefs, self._situation.model, self.caption())

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `json.dumps` wants it."""
        return {
            "findings": {name: plain(finding) for name, finding in self.findings.items()},
            "expected_utility": self.expected_utility,
            "is_optimal": self.is_optimal,
            "policies": {name: self.policy(name).to_dict() for name in self.decisions},
        }

    def caption(self) -> str:
        """One line with the expected utility, and a warning if it may not be the best."""
        given = f" given {describe(self.findings)}" if self.findings else ""
        local = "" if self.is_optimal else " (a local optimum: a better strategy may exist)"
        return f"Expected utility{given}: {amount(self.expected_utility, TIE * self._stake)}{local}"

    @cached_property
    def _possible(self) -> dict[int, Flags]:
        return possible_cases(self._diagram, self._solution)

    @cached_property
    def _stake(self) -> float:
        return least_stake(self._diagram)

    def _open(self, name: str | None) -> int:
        """The number of an open decision, by default the first."""
        own = self._diagram.decisions
        number = next(iter(own), -1) if name is None else self._situation.model.number(name)
        if number not in own:
            raise DataError(
                f"This needs a decision that is not yet taken{f', not {name!r}' * bool(name)}. "
                f"The open ones are {listing(self.decisions) or 'none'}."
            )
        return number

    def _parts(self) -> tuple[list[Policy], list[str]]:
        rest = len(self.decisions) - _MOST_SHOWN
        policies = [self.policy(name) for name in self.decisions[:_MOST_SHOWN]]
        return policies, [f"… and {rest:,} more decisions"] * (rest > 0)

    def _repr_html_(self) -> str:
        policies, rest = self._parts()
        tables = [policy._repr_html_() for policy in policies]
        return "".join([html.paragraph(self.caption()), *tables, *map(html.paragraph, rest)])

    def __repr__(self) -> str:
        policies, rest = self._parts()
        return "\n\n".join([printable(self.caption()), *map(repr, policies), *rest])


def solve(
    model: CompiledModel,
    findings: Findings | None,
    memory_limit: float | None = None,
    work_limit: float | None = None,
    executor: Executor | None = None,
) -> Strategy:
    limits = Limits(memory_limit, work_limit, executor, tracked)
    strategy = Strategy(Situation(model, checked_findings(findings), limits))
    warn_of_findings(model, strategy.findings)
    return strategy
