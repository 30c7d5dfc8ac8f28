"""Posterior probabilities by name and label, as views on the engine's one array."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.compiled import CompiledModel
from posteriori.errors import DataError
from posteriori.inference.numbers import Numbers
from posteriori.model.findings import Findings
from posteriori.model.numeric import MeasuredVariable, NumericVariable
from posteriori.printing import html
from posteriori.printing.frames import frame_of
from posteriori.printing.text import MOST_ROWS, bar, columns, more, probability
from posteriori.variables import Label, Variable

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate

CERTAIN = np.ones(1)
_PASSED_ON = {"pdf", "pmf", "logpdf", "logpmf", "log_density", "rvs"}
_PASSED_ON |= {"cdf", "sf", "logcdf", "logsf", "ppf", "isf"}


class Belief(Mapping[Label, float]):
    """P(each state of one variable given the findings), as a mapping from its labels.

    A label that names no state raises `DataError`.
    """

    __slots__ = ("_array", "_variable")

    def __init__(self, variable: Variable, array: Floats) -> None:
        self._variable = variable
        self._array = array

    @property
    def name(self) -> str:
        return self._variable.name

    @property
    def array(self) -> Floats:
        """The probabilities in the declared order of the states, read-only."""
        view = self._array.view()
        view.flags.writeable = False
        return view

    def __getitem__(self, label: Label | float) -> float:
        return self._array.item(self._variable.index(label))

    def __iter__(self) -> Iterator[Label]:
        return iter(self._variable.states)

    def __len__(self) -> int:
        return len(self._array)

    def _repr_html_(self) -> str:
        return _html_bars([self], len(self))

    def __repr__(self) -> str:
        return bars([self], len(self))

    def lines(self, draw: Callable[[float], object] = bar) -> list[list[object]]:
        """The cells of each printed line."""
        pairs = enumerate(zip(self, self._array.tolist(), strict=True))
        return [["" if i else self.name, label, probability(p), draw(p)] for i, (label, p) in pairs]


class NumericBelief(Belief):
    """The belief about a number, which has no states.

    It speaks as a distribution does: `cdf`, `sf`, `pdf`, `ppf` and the rest. `value` is the number
    that was observed, if any, and `array` holds the chance of each component of the mixture: for
    a measurement, of each joint state of the parents.
    """

    __slots__ = ("value",)
    _variable: NumericVariable

    def __init__(self, variable: NumericVariable, array: Floats, value: float | None) -> None:
        super().__init__(variable, array)
        self.value = value

    @property
    def discrete(self) -> bool:
        return cast(MeasuredVariable, self._variable).model.discrete

    @property
    def distribution(self) -> "Univariate":
        """The mixture over the joint states that bear on the number."""
        if self.value is not None:
            raise DataError(
                f"{self.name!r} was observed to be {self.value}. For what the other findings "
                f"predict, read beliefs.without({self.name!r})[{self.name!r}]."
            )
        return self._mixture()

    def _mixture(self) -> "Univariate":
        from posteriori.distributions.mixture import mixture

        return mixture(cast(MeasuredVariable, self._variable).predictives, self._array)

    def mean(self) -> float:
        return float(self.distribution.mean() if self.value is None else self.value)

    def median(self) -> float:
        return float(self.distribution.median() if self.value is None else self.value)

    def var(self) -> float:
        return float(self.distribution.var() if self.value is None else 0)

    def std(self) -> float:
        return math.sqrt(self.var())

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The central interval that holds the value with chance `level`."""
        low, high = self.distribution.interval(level) if self.value is None else [self.value] * 2
        return float(low), float(high)

    def __getattr__(self, name: str) -> Any:
        if name not in _PASSED_ON:
            raise AttributeError(f"A NumericBelief has no attribute {name!r}.")
        return getattr(self.distribution, name)

    def __len__(self) -> int:
        return 0

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        """As a mapping it is empty, so compare what it says of the number."""
        return isinstance(other, NumericBelief) and self.summary() == other.summary()

    def __contains__(self, label: object) -> bool:
        return False

    def summary(self) -> dict[Any, float]:
        """The value, or else the median and the ends of the central 95% interval."""
        if self.value is not None:
            return {"value": float(self.value)}
        quantiles = self.distribution.ppf([0.5, 0.025, 0.975]).tolist()
        return dict(zip(("median", "low", "high"), quantiles, strict=True))

    def text(self) -> str:
        if self.value is not None:
            return f"{self.value:.15g}"
        return "{median:.4g} (95%: {low:.4g} to {high:.4g})".format_map(self.summary())

    def lines(self, draw: Callable[[float], object] = bar) -> list[list[object]]:
        return [[self.name, self.text(), "", ""]]


class LinearBelief(NumericBelief):
    """The belief about a Gaussian or a learnt number."""

    __slots__ = ("_components", "_scale")

    def __init__(self, numbers: Numbers, number: int, by_slot: Floats, finding: Any) -> None:
        self._variable, self.value = numbers.model.numeric[number], finding
        self._array, self._scale = CERTAIN, numbers.model.linear[number].scale
        if finding is None:
            self._components = numbers.components(number)
            self._array = numbers.weights(self._components.scope, by_slot)

    @property
    def discrete(self) -> bool:
        return False

    def mean(self) -> float:
        if self.value is not None or self._scale:
            return super().mean()
        return float(self._array @ self._components.means)

    def var(self) -> float:
        if self.value is not None or self._scale:
            return super().var()
        _, means, sds, _ = self._components
        distances = means - means[self._array.argmax()]  # exact where the means are equal
        return float(self._array @ (sds**2 + (distances - self._array @ distances) ** 2))

    def _mixture(self) -> "Univariate":
        from posteriori.inference.predictive import distribution_of

        _, means, sds, df = self._components
        return distribution_of(df, means, sds, self._array, self._scale)


class Marginals(Mapping[str, Belief]):
    """The belief about every variable, in the declared order."""

    __slots__ = ("by_slot", "model")
    _findings: Findings = MappingProxyType({})

    def __init__(self, model: CompiledModel, array: Floats) -> None:
        self.model = model
        self.by_slot = array

    def __getitem__(self, name: str) -> Belief:
        model = self.model
        number = model.number(name)
        own = self.by_slot[model.first_slots[number] : model.first_slots[number + 1]]
        if number in model.numeric:
            return NumericBelief(
                model.numeric[number], own, cast("float | None", self._findings.get(name))
            )
        return Belief(model.variables[number], own)

    def __iter__(self) -> Iterator[str]:
        return iter(self.model.numbers)

    def __len__(self) -> int:
        return len(self.model.numbers)

    def moments(self) -> dict[str, tuple[float, float]]:
        """The mean and the variance of every number, by name."""
        beliefs = [cast(NumericBelief, self[v.name]) for v in self.model.numeric.values()]
        return {belief.name: (belief.mean(), belief.var()) for belief in beliefs}

    def to_dict(self) -> dict[str, dict[Any, float]]:
        """Plain dictionaries, as `json.dumps` wants them. A number gives its `summary`."""
        values, labeller = self.by_slot.tolist(), self.model.labeller
        if labeller is not None:
            return labeller(values)
        self.model.count_reads(1)
        return {
            v.name: dict(zip(v.states, values[first : first + len(v.states)]))  # noqa: B905
            if v.states
            else cast(NumericBelief, self[v.name]).summary()
            for v, first in zip(self.model.variables, self.model.first_slots, strict=False)
        }

    def to_frame(self, library: str = "pandas") -> Any:
        """A row for each state, with the columns "variable", "state" and "probability".

        A number has one row, with the further columns "median", "low" and "high" of its central 95%
        interval. If it was observed, all three are its value.

        Parameters
        ----------
        library
            "pandas", "polars" or "pyarrow".

        Raises
        ------
        DataError
            If the library is none of these.
        MissingExtra
            If it is not installed.
        """
        rows: list[dict[str, Any]] = []
        for name, own in self.to_dict().items():
            if self.model.variable(name).states:
                rows += [{"variable": name, "state": s, "probability": p} for s, p in own.items()]
            else:
                ends = {key: own.get(key, own.get("value")) for key in ("median", "low", "high")}
                rows.append({"variable": name, "state": None, "probability": None, **ends})
        return frame_of(rows, library)

    def _repr_html_(self) -> str:
        return _html_bars(self.values(), self.model.printed_lines)

    def __repr__(self) -> str:
        return bars(self.values(), self.model.printed_lines)


class MarginalsGiven(Marginals):
    """Marginals that know the findings, and so the value of each observed number."""

    def __init__(
        self, model: CompiledModel, array: Floats, findings: Findings, numbers: Numbers | None
    ) -> None:
        self.model, self.by_slot, self._findings, self._numbers = model, array, findings, numbers

    def __getitem__(self, name: str) -> Belief:
        if self._numbers and (number := self.model.number(name)) in self.model.linear:
            return LinearBelief(self._numbers, number, self.by_slot, self._findings.get(name))
        return super().__getitem__(name)


def bars(beliefs: Iterable[Belief], states: int) -> str:
    """A line for each state, of which there are `states`, as far as a screen allows."""
    return columns(_first_lines(beliefs, bar), "<<>") + more(states, "states")


def _html_bars(beliefs: Iterable[Belief], states: int) -> str:
    heading = ["variable", "state", "probability", ""]
    lines = _first_lines(beliefs, html.Bar)
    return html.table([heading, *lines], "<<>", note=more(states, "states"))


def _first_lines(beliefs: Iterable[Belief], draw: Callable[[float], object]) -> list[list[object]]:
    lines = (line for belief in beliefs for line in belief.lines(draw))
    return list(itertools.islice(lines, MOST_ROWS))
