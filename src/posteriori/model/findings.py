"""Findings that are less than one certain state."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import DataError
from posteriori.variables import Label, Variable, as_name, listing


class SoftFinding(ABC):
    """A finding that weighs the states of a variable."""

    @abstractmethod
    def weights(self, variable: Variable) -> Floats:
        """P(this finding given each state)."""


Finding = Label | float | SoftFinding
Findings = Mapping[str, Finding]

_MOST_SHOWN = 12


def checked_findings(findings: Findings | None) -> dict[str, Any]:
    """A copy of the caller's findings. A row of a frame will do for a mapping."""
    if findings is None:
        return {}
    if not hasattr(findings, "items"):
        raise DataError(f"Findings map names to states, as in {{'rain': 'yes'}}, not {findings!r}.")
    return {as_name(name): finding for name, finding in findings.items()}


def describe(findings: Findings) -> str:
    """As "a=1, b='yes'", cut short where there are many."""
    shown = [f"{name}={finding!r}" for name, finding in list(findings.items())[:_MOST_SHOWN]]
    if len(findings) > _MOST_SHOWN:
        shown.append(f"and {len(findings) - _MOST_SHOWN:,} more")
    return ", ".join(shown)


def heading(findings: Findings) -> str:
    return f"Beliefs given {describe(findings)}" if findings else "Prior beliefs"


def plain(finding: Finding) -> object:
    """A finding as JSON can hold it."""
    if isinstance(finding, np.generic):
        return finding.item()
    return repr(finding) if isinstance(finding, SoftFinding) else finding


@dataclass(frozen=True, init=False, repr=False)
class _Choice(SoftFinding):
    labels: tuple[Label, ...]

    def __init__(self, *labels: Any) -> None:
        in_a_list = len(labels) == 1 and isinstance(labels[0], list | tuple | set | range)
        vars(self)["labels"] = tuple(labels[0]) if in_a_list else labels
        if not self.labels:
            raise DataError(f"{type(self).__name__} needs at least one state.")

    def _listed(self, variable: Variable) -> Floats:
        listed = np.zeros(variable.size)
        listed[[variable.index(label) for label in self.labels]] = 1
        return listed

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.labels))})"


class OneOf(_Choice):
    """The variable is in one of these states.

    Parameters
    ----------
    *labels
        One or more states, or one list of them. With none, it raises `DataError`.
    """

    def weights(self, variable: Variable) -> Floats:
        return self._listed(variable)


class Not(_Choice):
    """The variable is in none of these states.

    Parameters
    ----------
    *labels
        One or more states, or one list of them. With none, it raises `DataError`.
    """

    def weights(self, variable: Variable) -> Floats:
        return 1 - self._listed(variable)


@dataclass(frozen=True, init=False, repr=False)
class Likelihood(SoftFinding):
    """An uncertain report: how likely it would be in each state. Every state is listed.

    These are not the probabilities that the states end up with, which depend on the prior too.

    Parameters
    ----------
    weights
        A mapping or a Series from each state to P(the report given that state).

    Raises
    ------
    DataError
        If a weight is negative or not finite.
    """

    pairs: tuple[tuple[Label, float], ...]

    def __init__(self, weights: Mapping[Any, float]) -> None:
        try:
            pairs = tuple([(label, float(weight)) for label, weight in weights.items()])
        except (AttributeError, TypeError, ValueError):
            raise DataError(f"A Likelihood maps each state to a number, not {weights!r}.") from None
        for label, weight in pairs:
            if not 0 <= weight < np.inf:
                raise DataError(
                    f"The likelihood of {label!r} must be finite and not negative, not {weight}."
                )
        vars(self)["pairs"] = pairs

    def weights(self, variable: Variable) -> Floats:
        by_position = {variable.index(label): weight for label, weight in self.pairs}
        if not len(by_position) == len(self.pairs) == variable.size:
            raise DataError(
                f"A Likelihood on {variable.name!r} must list each of {listing(variable.states)} "
                f"once, not {listing([label for label, _ in self.pairs])}."
            )
        return np.array([by_position[position] for position in range(variable.size)])

    def __repr__(self) -> str:
        return f"Likelihood({dict(self.pairs)})"
