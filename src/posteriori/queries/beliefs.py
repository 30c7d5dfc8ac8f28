"""What to believe, given findings: a thin method for each question."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from posteriori.arrays import Seed
from posteriori.compilation.compiled import Names
from posteriori.errors import DataError, Error
from posteriori.inference.case import Case
from posteriori.inference.marginals import bars
from posteriori.model.findings import Findings, Likelihood, checked_findings, heading
from posteriori.printing.text import printable
from posteriori.queries.joint import JointTable, joint_table
from posteriori.queries.sampling import Columns, sample_given
from posteriori.variables import Label

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate
    from posteriori.queries.conflict import Conflict
    from posteriori.queries.impact import Impact
    from posteriori.queries.intervals import UncertainRows
    from posteriori.queries.most_probable import Explanations
    from posteriori.queries.next_tests import NextTests
    from posteriori.queries.repair import Costs, Faults, RepairPlan
    from posteriori.queries.sensitivity import Sensitivity
    from posteriori.queries.worked import Solution


class Beliefs(Case):
    """Posterior probabilities given some findings. Made by `net.given`.

    `beliefs[name]` is the belief about one variable, and `marginals()` has them all.

    Raises
    ------
    ImpossibleFindings
        From any read, if the findings have probability zero.
    TooLarge
        From any read that passes the limits on memory or work.
    DataError
        From any read whose names, labels or numbers do not fit.
    """

    def probability(self, event: Findings) -> float:
        """P(all of `event` given the findings).

        Parameters
        ----------
        event
            A label, `OneOf` or `Not` for each of some variables.
        """
        event = checked_findings(event)
        stated = self.model.evidence(event)
        self.model.each(event, discrete=True)
        if any(isinstance(part, Likelihood) for part in event.values()):
            raise DataError(
                "An event is made of states, OneOf and Not; a Likelihood is not an event."
            )
        log_evidence = self.log_evidence
        return math.exp(min(self.log_evidence_with(stated) - log_evidence, 0))

    def joint(self, *names: str, given: str | Sequence[str] = ()) -> JointTable:
        """The table of P(names given the findings), for each joint state of `given`.

        Parameters
        ----------
        *names, given
            Variables with states, each named once.
        """
        return joint_table(self, names, [given] if isinstance(given, str) else given)

    def sample(self, n: int, rng: Seed = None) -> Columns:
        """Exact, independent draws given the findings, as an array of labels for each variable.

        Parameters
        ----------
        n
            The number of rows.
        rng
            A seed or a generator. Without one, each call gives other rows.
        """
        return sample_given(self, n, rng)

    def most_probable(self, k: int = 1, over: Names | None = None) -> "Explanations":
        """The likeliest joint states, the best first.

        Parameters
        ----------
        k
            How many to find.
        over
            The variables to explain, with the rest summed out. By default, all unobserved ones.
        """
        from posteriori.queries.most_probable import most_probable

        return most_probable(self, k, over)

    def next_tests(
        self,
        targets: Names,
        candidates: Names | None = None,
        costs: Mapping[str, float] | None = None,
    ) -> "NextTests":
        """Unobserved variables, ranked by the bits that each would tell of the targets, per cost.

        Parameters
        ----------
        targets
            The variables whose joint state matters.
        candidates
            What could be observed, which may include targets. By default, every other variable.
        costs
            What observing each costs. By default, 1.
        """
        from posteriori.queries.next_tests import next_tests

        return next_tests(self, targets, candidates, costs)

    def repair_plan(
        self, faults: "Faults", costs: "Costs", replacements: "Costs | None" = None
    ) -> "RepairPlan":
        """What to inspect or replace, in what order, to find a fault at the least expected cost.

        Parameters
        ----------
        faults
            The suspect parts, or a mapping from each to its healthy state. By default that is its
            likeliest before any finding.
        costs, replacements
            What it costs to inspect each part, and to replace it. A part needs one or both.
        """
        from posteriori.queries.repair import repair_plan

        return repair_plan(self, faults, costs, replacements)

    def impact(self, name: str) -> "Impact":
        """How far each finding moved one belief, given all the others; the farthest first.

        Parameters
        ----------
        name
            A variable with states.
        """
        from posteriori.queries.impact import impact

        return impact(self, name)

    def conflict(self) -> "Conflict":
        """Whether the findings fit the model together, with the one that fits worst first."""
        from posteriori.queries.conflict import conflict

        return conflict(self)

    def sensitivity(self, name: str, label: Label) -> "Sensitivity":
        """The derivative of a probability with respect to each table entry, the largest first.

        Parameters
        ----------
        name, label
            The probability is P(name = label given the findings).

        Raises
        ------
        ModelError
            If the model is not a `Network`.
        """
        from posteriori.queries.sensitivity import sensitivity

        return sensitivity(self, name, label)

    def explain(
        self,
        name: str,
        *,
        method: str | None = None,
        language: str = "en",
        fractions: bool | None = None,
    ) -> "Solution":
        """The worked solution for one belief.

        Parameters
        ----------
        name
            A variable with states.
        method
            "bayes", "chain" or "joint". By default, the first of those that applies.
        language
            "en" or "ja".
        fractions
            Whether to write fractions. By default, where a decimal would round an input.
        """
        from posteriori.queries.worked import explain

        return explain(self, name, method, language, fractions)

    def interval(
        self, name: str, label: Label, level: float = 0.95, draws: int = 1000, rng: Seed = 0
    ) -> tuple[float, float]:
        """The ends of a central credible interval of a probability.

        Parameters
        ----------
        name, label
            The probability is P(name = label given the findings).
        level
            The chance that the interval holds it.
        draws, rng
            How many draws of the uncertain tables it rests on, and their seed.
        """
        from posteriori.queries.intervals import interval

        return interval(self, name, label, level, draws, rng)

    def uncertain_rows(self, name: str, label: Label) -> "UncertainRows":
        """The table rows that make a probability uncertain, those that matter most first.

        Parameters
        ----------
        name, label
            The probability is P(name = label given the findings).
        """
        from posteriori.queries.intervals import uncertain_rows

        return uncertain_rows(self, name, label)

    def next_cases(
        self, name: str, label: Label, m: int, draws: int = 1000, rng: Seed = 0
    ) -> "Univariate":
        """The predictive distribution of how many of the next such cases are in one state.

        Parameters
        ----------
        name, label
            The variable and its state.
        m
            The number of cases, all with these findings.
        draws, rng
            How many draws of the uncertain tables it rests on, and their seed.
        """
        from posteriori.queries.intervals import next_cases

        return next_cases(self, name, label, m, draws, rng)

    def to_svg(self) -> str:
        """The network as SVG text, with a bar for each belief and a mark for each prior."""
        from posteriori.queries.drawing import beliefs_svg

        return beliefs_svg(self)

    def _repr_html_(self) -> str:
        from posteriori.queries.drawing import beliefs_html

        return beliefs_html(self, is_solved=self._all is not None)

    def __repr__(self) -> str:
        try:
            body = bars((self[name] for name in self), self.model.printed_lines)
        except Error as error:  # a debugger or a log must be able to show any object
            body = printable(error)
        return f"{printable(heading(self.findings))}\n{body}"
