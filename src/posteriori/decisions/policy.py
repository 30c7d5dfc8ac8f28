"""A policy that a person can read: the cases that can arise, told apart only where it matters."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats
from posteriori.decisions.diagram import Diagram, flattened
from posteriori.decisions.expectation import Part, joints
from posteriori.decisions.rollback import TIE, Choice, Solution, are_best
from posteriori.decisions.stages import bearing_on
from posteriori.display.lettering import amount
from posteriori.errors import UnknownName
from posteriori.printing import html
from posteriori.printing.text import MOST_ROWS, columns, more, printable
from posteriori.variables import Label, Variable, listing


class Rule(NamedTuple):
    """What to do in one case."""

    given: dict[str, Label]
    best: tuple[Label, ...]  # the option to take, then any that are as good
    utilities: dict[Label, float]  # expected with each option, of those that the decision affects


class Policy(Mapping[Any, Label]):
    """The option to take in each case that can arise. Made by `strategy.policy`.

    A key has a label for each of `parents`: a tuple, one label alone, or a mapping by name, which
    may hold more. A key that names no possible case raises `DataError`.

    Attributes
    ----------
    name, parents
        The decision, and what it looks at: only what changes some option's expected utility.
    """

    def __init__(
        self, own: Variable, seen: Sequence[Variable], choice: Choice, possible: Flags, stake: float
    ) -> None:
        self._own, self._stake = own, stake
        # The position of the chosen option lies before the utilities, and NaN marks the impossible.
        table = np.where(possible, np.concatenate([choice.chosen[None], choice.utilities]), np.nan)
        self._seen: list[Variable] = []
        for variable in seen:
            along = table.reshape(math.prod(table.shape[: 1 + len(self._seen)]), variable.size, -1)
            if _varies(along[-8:, :, :8], stake) or _varies(along, stake):  # a corner mostly tells
                self._seen.append(variable)
            else:
                table = np.fmax.reduce(table, axis=1 + len(self._seen))
        self._table = table
        self.name, self.parents = own.name, tuple([variable.name for variable in self._seen])

    def rule(self, case: Any = ()) -> Rule:
        """The best options in one case, which is named as a key is, and what each is worth."""
        if isinstance(case, Mapping):
            case = tuple([case[name] for name in self.parents if name in case])
        labels = case if isinstance(case, tuple) else (case,)
        if len(labels) != len(self.parents):
            needed = listing(self.parents) or "nothing"
            raise UnknownName(f"A case of {self.name!r} gives {needed}, not {case!r}.")
        at = [variable.index(label) for variable, label in zip(self._seen, labels, strict=True)]
        given = {v.name: v.states[position] for v, position in zip(self._seen, at, strict=True)}
        chosen, *utilities = self._table.T[*at[::-1]].tolist()
        if math.isnan(chosen):
            raise UnknownName(f"The case {given} cannot arise, so {self.name!r} has no rule.")
        options = self._own.states
        ties = np.flatnonzero(are_best(np.array(utilities), self._stake)).tolist()
        best = tuple([options[position] for position in dict.fromkeys([int(chosen), *ties])])
        return Rule(given, best, dict(zip(options, utilities, strict=True)))

    def __getitem__(self, case: Any) -> Label:
        return self.rule(case).best[0]

    def __iter__(self) -> Iterator[tuple[Label, ...]]:
        cases = itertools.product(*[variable.states for variable in self._seen])
        return itertools.compress(cases, np.isfinite(self._table[0]).ravel())

    def __len__(self) -> int:
        return int(np.isfinite(self._table[0]).sum())

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `json.dumps` wants it."""
        rules = [self.rule(case)._asdict() for case in self]
        return {"parents": list(self.parents), "rules": rules}

    def _grid(self) -> tuple[list[list[object]], str]:
        lines: list[list[object]] = [[*self.parents, "best", *self._own.states]]
        for case in itertools.islice(self, MOST_ROWS):
            _, best, utilities = self.rule(case)
            figures = [amount(utility, TIE * self._stake) for utility in utilities.values()]
            lines.append([*case, " or ".join(map(str, best)), *figures])
        return lines, "<" * (len(self.parents) + 1) + ">" * self._own.size

    def _caption(self) -> str:
        return f"Policy for {self.name}, with each option's expected utility from there on"

    def _repr_html_(self) -> str:
        return html.table(*self._grid(), caption=self._caption(), note=more(len(self), "cases"))

    def __repr__(self) -> str:
        return f"{printable(self._caption())}\n{columns(*self._grid())}{more(len(self), 'cases')}"


def possible_cases(diagram: Diagram, solution: Solution) -> dict[int, Flags]:
    """Which cases each decision can meet, however the others are taken. One pass serves all."""
    if solution.is_searched:  # its utilities mean nothing off the path of the other policies
        diagram = diagram.following(solution.policies)
    scopes = {decision: choice.scope for decision, choice in solution.choices.items()}
    has_zeros = not flattened(diagram.chances).all()
    if not (has_zeros or diagram.likelihoods) or not any(scopes.values()):
        return dict.fromkeys(scopes, np.array(True))
    diagram = diagram.at_random(diagram.decisions)
    part = Part.of(diagram, bearing_on(diagram, [*itertools.chain(*scopes.values())]))
    logs = joints(part, list(scopes.values()), logs=True)
    return {decision: own > -math.inf for decision, own in zip(scopes, logs, strict=True)}


def _varies(along: Floats, stake: float) -> bool:
    """Whether some numbers differ along the middle axis."""
    low, high = np.fmin.reduce(along, axis=1), np.fmax.reduce(along, axis=1)
    return bool((high - low > TIE * (abs(high) + stake)).any())
