"""What a dynamic network believes about some series."""

from functools import cached_property
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.compiled import Names
from posteriori.engine.chains.frontier import FILTER, SMOOTH
from posteriori.errors import DataError
from posteriori.model.node import Immutable
from posteriori.model.tables import Table
from posteriori.printing.text import count
from posteriori.queries.intervals import checked_level
from posteriori.queries.prediction import headings_of
from posteriori.queries.sampling import checked_count, labels_of
from posteriori.temporal.answering import USUAL_SAMPLES, Answerer, best_path
from posteriori.temporal.exact import ExactPass, Memory
from posteriori.temporal.frames import FrameKind
from posteriori.temporal.history import History, naming_steps
from posteriori.temporal.keys import Rows
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.reading import keyed, plain_rows, read_rows, settled
from posteriori.temporal.states import States
from posteriori.temporal.steps import Steps
from posteriori.temporal.streaming import shortcut_of
from posteriori.temporal.uncertainty import drawn_parameters
from posteriori.variables import Variable


class Track(Immutable):
    """The beliefs of a dynamic network about one series, or about many.

    Each answer is a frame of the kind that the findings came in, with a row for each step, in the
    order of the series and then of time. Any series and time columns come first, and then those of
    `Network.predict`. Answers are worked out when they are asked for, and raise:

    - `ImpossibleFindings`, which names the step;
    - `TooLarge`, if no exact answer is affordable, and the track has no `samples`.

    Attributes
    ----------
    network
        The `DynamicNetwork`.
    """

    network: Any
    _history: History
    _kind: FrameKind

    def __init__(self, network: Any, history: History, kind: FrameKind) -> None:
        vars(self).update(network=network, _history=history, _kind=kind)

    def filtered(self, names: Names | None = None, level: float | None = None) -> Any:
        """The beliefs about each step, given the findings up to it.

        Parameters
        ----------
        names
            The variables; by default, all.
        level
            Adds the columns " low" and " high". The answers then average over uncertain tables,
            where otherwise they use the tables' means.

        Returns
        -------
        frame
            Its "log_evidence" is that of each step's findings, given the earlier ones.
        """
        return self._answer(FILTER, names, level)

    def smoothed(self, names: Names | None = None, level: float | None = None) -> Any:
        """The beliefs about each step, given all the findings. It is otherwise like `filtered`."""
        return self._answer(SMOOTH, names, level)

    def forecast(
        self, names: Names | None = None, steps: int = 1, level: float | None = None
    ) -> Any:
        """The beliefs about the next steps of each series, averaged over uncertain parameters.

        Parameters
        ----------
        names
            The variables; by default, all.
        steps
            How many steps ahead.
        level
            Adds the columns " low" and " high": the interval of a probability, or of a number.
        """
        if not (steps := checked_count(steps, "steps")):
            raise DataError("A forecast needs at least one step, not 0.")
        return self._answer(FILTER, names, level, steps)

    @property
    def log_evidence(self) -> float:
        """The log of the probability, or the density, of all the findings."""
        return self._history.end[1]

    def most_probable(self, names: Names | None = None) -> Any:
        """The best path: the likeliest joint states of all the gaps, and then each number's mean.

        The frame shows these variables; by default, those that have gaps. A track that forgot some
        steps raises `DataError`.
        """
        template, rows = self._history.template, self._history.whole
        if rows.steps.age:
            raise DataError("The best path needs every step. Leave keep=False out of `then`.")
        asked = [v for v in range(len(template.variables)) if rows.steps.has_gaps(v)]
        with naming_steps(template, rows):
            return self._findings(
                best_path(template, rows.steps, asked),
                asked if names is None and asked else template.each(names),
            )

    def expected_counts(self) -> dict[str, Floats]:
        """How often each entry of each table was used, given the findings: the E step of EM.

        Each array is shaped as the `rows` of its node. The nodes of `first` are left out.
        """
        template, rows = self._history.template, self._history.whole
        with naming_steps(template, rows):
            exact = ExactPass(
                template.derived(Parameters),
                rows.steps,
                self._history.origin,
                is_relaxed=bool(template.scales),
            )
            counts = exact.posterior(SMOOTH, is_counted=True).counts[0]
        return {
            template.variables[v].name: counts[start : start + node.rows.size].reshape(
                node.rows.shape
            )
            for (v, node, *_), start in zip(
                template.families, template.derived(States).starts, strict=True
            )
            if isinstance(node, Table)
        }

    def observed(self, names: Names | None = None) -> Any:
        """The findings themselves, as such a frame. A gap is an empty cell."""
        return self._findings(self._history.whole.steps, self._history.template.each(names))

    def then(self, rows: Any, keep: bool = True) -> "Track":
        """The track after more steps of its one series, at the cost of those steps alone.

        Parameters
        ----------
        rows
            Any table, or a mapping from names to the findings of one step.
        keep
            Whether its frames go on showing the earlier steps. If not, its memory does not grow,
            and uncertain tables learn nothing from those steps.

        Raises
        ------
        DataError
            If a finding does not fit, a time is not a later one, or there are several series.
        """
        history, kind = self._history, self._kind
        if history.rows.steps.series > 1:
            raise DataError("`then` goes on with one series. Choose it first, as in track[label].")
        if not (later := history.template.derived(shortcut_of).then(history, rows, keep)):
            if (read := self._later(rows)) is None:
                return self
            later = history.then(read, keep)
        return Track(self.network, later, kind if kind.index is None else FrameKind(kind.backend))

    @property
    def time(self) -> str | None:
        """The column that ordered the rows, if any."""
        return self._history.rows.keys.time

    @property
    def series(self) -> str | None:
        """The column that told the series apart, if any."""
        return self._history.rows.keys.series

    @property
    def step(self) -> str | None:
        """The length of a step, if there are times and they are evenly spaced."""
        return self._history.rows.keys.step if self.time else None

    @property
    def labels(self) -> list[Any]:
        """Those of the series, in order."""
        return list(self._history.rows.keys.labels.tolist()) if self.series else []

    @property
    def notes(self) -> list[str]:
        """Sentences on what was assumed about the times, and on what rests on draws."""
        timeline, samples = self._history.rows.keys.timeline, self._history.request.samples
        notes = [f"A step is {self.step} of {self.time!r}."] * bool(self.step)
        notes += timeline.notes if timeline else ()
        if samples:
            notes.append(f"The answers are estimates, from {samples:,} seeded samples.")
        elif self._history.template.scales:
            notes.append(
                f"Any series with no exact answer is estimated from {USUAL_SAMPLES:,} samples."
            )
        if self.network.is_uncertain:
            notes.append("Any forecast or interval rests on seeded draws of the parameters.")
            if self._history.whole.steps.age and not self.network.training:
                notes.append("Those are given only the steps that the track has kept.")
        return notes

    def __getitem__(self, label: Any) -> "Track":
        """The track of one of its series. An unknown label raises `DataError`."""
        history, (steps, positions, keys) = self._history, self._history.whole
        if not keys.series:
            raise DataError(f"This track has no series, so none is {label!r}. Ask `filtered`.")
        at = self._series.index(label)
        if steps.series == 1:
            return self
        own = None if positions is None else positions[steps.bounds[at] : steps.bounds[at + 1]]
        rows = Rows(steps.part(range(at, at + 1)), own, keys.of_series(at))
        return Track(
            self.network, History(history.template, history.request, rows, Memory()), self._kind
        )

    def __len__(self) -> int:
        steps = self._history.rows.steps
        return steps.age + steps.rows - int(steps.bounds[0])

    def __repr__(self) -> str:
        series = f" in {len(self.labels):,} series" if len(self.labels) > 1 else ""
        return f"Track of {count(len(self), 'step')}{series}"

    def _later(self, data: Any) -> Rows | None:
        history, keys = self._history, self._history.rows.keys
        if not keys.time and (steps := plain_rows(history.template, data)):
            later = Rows(steps, None, keys)
        else:
            table, own = keyed(data, keys.time, None, keys)
            later = read_rows(table, history.template.variables, own)
            if own.series and [
                *map(str, later.keys.labels if later.steps.rows else keys.labels)
            ] != [*map(str, keys.labels)]:
                raise DataError(
                    f"These rows are not all of series {self.labels[0]!r}, as the track's are."
                )
            later = later._replace(keys=later.keys._replace(series=keys.series, labels=keys.labels))
        return history.with_context(settled(history.template, later)) if later.steps.rows else None

    @cached_property
    def _series(self) -> Variable:
        return Variable(self.series or "", tuple(self.labels))

    @cached_property
    def _prior(self) -> tuple[Parameters, Parameters]:
        return drawn_parameters(self._history, learns=False)

    @cached_property
    def _posterior(self) -> tuple[Parameters, Parameters]:
        """A learnt network may have seen these rows already, and must not count them twice."""
        return (
            self._prior if self.network.training else drawn_parameters(self._history, learns=True)
        )

    def _answer(self, job: int, names: Names | None, level: float | None, ahead: int = 0) -> Any:
        history, template = self._history, self._history.template
        asked, level = template.each(names), None if level is None else checked_level(level)
        request = history.request._replace(job=job, asked=asked, level=level, ahead=ahead)
        is_averaged = (ahead or level) and self.network.is_uncertain
        rows, memory = (
            (history.rows, history.memory)
            if ahead and not is_averaged
            else (history.whole, history.origin)
        )
        with naming_steps(template, rows):
            mean = drawn = template.derived(Parameters)
            if is_averaged:  # in filtering, no later row may bear on a step through the tables
                mean, drawn = self._posterior if ahead or job == SMOOTH else self._prior
            lines, evidence, _ = Answerer(request, mean, drawn, memory)(rows.steps)
            if is_averaged and not ahead:
                mean = template.derived(Parameters)
                evidence = Answerer(history.request, mean, mean, memory)(rows.steps).evidence
        columns = [
            pair
            for v in asked
            for pair in zip(headings_of(template.variables[v], level), lines[v], strict=True)
        ]
        return self._kind.frame(
            rows, columns + [("log_evidence", evidence[0])] * (not ahead), ahead
        )

    def _findings(self, steps: Steps, asked: list[int]) -> Any:
        columns, begin = [], steps.bounds[0]
        for v in asked:
            variable, codes = self._history.template.variables[v], steps.codes[v, begin:]
            if v in steps.values:
                columns.append((variable.name, steps.values[v][begin:].copy()))
            else:
                labels = labels_of(variable)
                labels = (
                    np.array([*labels.tolist(), None], object)
                    if codes.min(initial=0) < 0
                    else labels
                )
                columns.append((variable.name, labels.take(codes)))
        return self._kind.frame(self._history.whole, columns)
