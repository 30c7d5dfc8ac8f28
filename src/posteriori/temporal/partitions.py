"""Many series in a Dask frame, each worked on where Dask puts it."""

from functools import partial
from typing import Any

from posteriori.compilation.compiled import Names
from posteriori.temporal.keys import Keys
from posteriori.temporal.reading import keyed

_ROW = "(row)"


class PartitionedTrack:
    """The questions of a `Track`, answered as Dask frames. Its series come in any order."""

    def __init__(
        self, network: Any, frame: Any, time: Any, series: Any, step: str | None, **options: Any
    ) -> None:
        _, keys = keyed(frame, time, series, Keys(network.time, network.series))
        self._frame = frame.shuffle(keys.series) if keys.time else _in_order(frame, keys.series)
        self._given = partial(network.given, time=keys.time or True, series=keys.series, **options)
        self._sample = self._frame.head(10_000, npartitions=-1)
        # One length of step for all, since a partition's own times might suggest another.
        step = self._given(self._sample, step=step).step
        self._given, self.network = partial(self._given, step=step), network

    def filtered(self, names: Names | None = None, level: float | None = None) -> Any:
        """As `Track.filtered`."""
        return self._each("filtered", names, level)

    def smoothed(self, names: Names | None = None, level: float | None = None) -> Any:
        """As `Track.smoothed`."""
        return self._each("smoothed", names, level)

    def forecast(
        self, names: Names | None = None, steps: int = 1, level: float | None = None
    ) -> Any:
        """As `Track.forecast`. Uncertain tables learn only from the series of one partition."""
        return self._each("forecast", names, steps, level)

    def most_probable(self, names: Names | None = None) -> Any:
        """As `Track.most_probable`, but by default for every variable."""
        return self._each("most_probable", names or self.network.variables)

    @property
    def log_evidence(self) -> float:
        """As `Track.log_evidence`."""
        return float(self.filtered(self.network.variables[-1])["log_evidence"].sum().compute())

    def _each(self, question: str, *arguments: Any) -> Any:
        answer = partial(_answer, self._given, question, arguments)
        meta = answer(self._sample[:1])[:0]
        return self._frame.map_partitions(partial(answer, empty=meta), meta=meta)


def _answer(given: Any, question: str, arguments: Any, rows: Any, empty: Any = None) -> Any:
    return getattr(given(rows), question)(*arguments) if len(rows) else empty


def _in_order(frame: Any, series: str | None) -> Any:
    """Shuffled, with each series' rows still in their order."""
    numbered = frame.assign(**{_ROW: 1})
    numbered[_ROW] = numbered[_ROW].cumsum()
    return (
        numbered.shuffle(series)
        .map_partitions(lambda rows: rows.sort_values(_ROW))
        .drop(columns=_ROW)
    )
