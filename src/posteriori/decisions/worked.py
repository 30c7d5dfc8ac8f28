"""The roll-back that a teacher would write: each stage's probabilities, then its sums."""

import itertools
from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np

from posteriori.arrays import Flags, Floats
from posteriori.decisions.diagram import Diagram, aligned
from posteriori.decisions.expectation import Part, joints, normalised
from posteriori.decisions.rollback import Solution, are_best, least_stake
from posteriori.decisions.stages import Stage, schedule
from posteriori.errors import ModelError, TooLarge
from posteriori.printing.notation import Formula, Word, joined
from posteriori.printing.working import Line, Step, Worked, phrases
from posteriori.variables import Variable

MOST_TERMS = 2000

_PHRASES = {
    "title": ("The best strategy, from the last decision back", "最適方策（最後の決定から遡る）"),
    "chances": ("What is uncertain at {}", "{} の時点で不確かなもの"),
    "start": ("the start", "最初"),
    "given": (
        "Each row is the distribution of {}, given what is known and done.",
        "各行は、既知の事柄と選択を条件とした {} の分布である。",
    ),
    "decide": ("Decide {}", "{} を決める"),
    "weigh": (
        "Each term is a probability times the utility that follows, with later decisions best.",
        "各項は、確率とその後の効用の合計との積である。後の決定は最善とする。",
    ),
    "choose": ("So choose {}.", "よって {} を選ぶ。"),
    "or": (" or ", " または "),
    "total": ("The expected utility of the strategy", "方策の期待効用"),
}


def explain(
    variables: Sequence[Variable],
    diagram: Diagram,
    solution: Solution,
    possible: dict[int, Flags],
    language: str,
) -> Worked:
    words, stages = phrases(_PHRASES, language), schedule(diagram).stages
    if solution.is_searched:
        raise ModelError(
            "With this limited memory the decisions cannot be rolled back one by one, so there "
            "is no worked solution. Read the policies, or let the decisions remember."
        )
    values = {~d: (c.scope, c.utilities.max(axis=0)) for d, c in solution.choices.items()}
    diagram = diagram._replace(utilities=diagram.utilities | values)
    stages_worked = [_WorkedStage(variables, diagram, stage, words) for stage in stages]
    if (terms := sum(each.terms for each in stages_worked)) > MOST_TERMS:
        raise TooLarge(
            f"The worked solution would have {terms:,} terms, and the limit is {MOST_TERMS:,}. "
            "Read the policies instead, or give the earlier decisions as findings."
        )
    steps = [step for each in stages_worked for step in each.steps(possible)]
    return Worked((Word(words["title"]),), tuple(steps))


class _WorkedStage:
    def __init__(
        self, variables: Sequence[Variable], diagram: Diagram, stage: Stage, words: dict[str, str]
    ) -> None:
        self.variables, self.diagram, self.stage, self.words = variables, diagram, stage, words
        self.part = Part.of(diagram, stage.tables)
        self.utilities = [diagram.utilities[utility] for utility in stage.utilities]
        self.own = [] if stage.decision is None else [stage.decision]
        given = [*stage.scope, *self.own]
        self.hidden = sorted({v for scope, _ in self.utilities for v in scope}.difference(given))
        self.axes = given + self.hidden
        self.terms = self.part.cells(self.axes)

    def steps(self, possible: dict[int, Flags]) -> Iterator[Step]:
        words, scope, own = self.words, self.stage.scope, self.own
        name = self.variables[own[0]].name if own else words["start"]
        chances, worths = self._tables()
        cases = np.broadcast_to(possible[own[0]] if own else True, self.part.shape(scope))
        varies = not np.allclose(chances, chances[..., :1, :], rtol=1e-9, atol=0)
        options, stake = self._events(own), least_stake(self.diagram)
        lines: list[Line] = [words["weigh"]] if own else []
        rows: list[list[Line | Decimal]] = [["", *self._events(self.hidden)]]
        for at in np.flatnonzero(cases):
            case = self._events(scope)[at]
            for option, p, u in zip(options, chances[at], worths[at], strict=True):
                if varies or option == options[0]:
                    rows.append(
                        [", ".join(filter(None, [case, option * varies])), *map(Decimal, p)]
                    )
                known = joined([(Word(text),) for text in (option, case) if text], " | ")
                lines.append((*(("EU(", *known, ")") if known else ("EU",)), " = ", *_sum(p, u)))
            if own:
                best = are_best((chances[at] * worths[at]).sum(axis=1), stake)
                lines.append(
                    words["choose"].format(words["or"].join(itertools.compress(options, best)))
                )
        if self.hidden:
            names = ", ".join(self.variables[variable].name for variable in self.hidden)
            yield Step(words["chances"].format(name), [words["given"].format(names)], rows)
        yield Step(words["decide"].format(name) if own else words["total"], lines)

    def _tables(self) -> tuple[Floats, Floats]:
        """The probability and the utility of each term, shape (cases, options, terms)."""
        shape = [self.part.cells(own) for own in (self.stage.scope, self.own, self.hidden)]
        worths = np.zeros(self.part.shape(self.axes))
        for utility in self.utilities:
            worths += aligned(utility, self.axes)
        if not self.hidden:
            return np.ones(shape), worths.reshape(shape)
        logs = joints(self.part, [self.axes], logs=True)[0].reshape(shape)
        return normalised(logs.T).T, worths.reshape(shape)

    def _events(self, scope: Sequence[int]) -> list[str]:
        """Each joint state, as "a=1, b=yes"."""
        each = [[f"{v.name}={s}" for s in v.states] for v in map(self.variables.__getitem__, scope)]
        return [", ".join(states) for states in itertools.product(*each)]


def _sum(chances: Floats, worths: Floats) -> Formula:
    """As "0.5 × (-70) + 0.5 × 50 = -10", or the result alone where there is nothing to weigh."""
    pairs = [(Decimal(p), Decimal(u)) for p, u in zip(chances, worths, strict=True) if p]
    terms: list[Formula] = [(p, " × (", u, ")") if u < 0 else (p, " × ", u) for p, u in pairs]
    total = Decimal(round(float(chances @ worths), 12 - max(u.adjusted() for _, u in pairs)) + 0.0)
    return (*joined(terms, " + "), " = ", total) if len({u for _, u in pairs}) > 1 else (total,)
