"""Takes a dynamic network through a table file, and then says what was read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from posteriori.cli.rows_output import unmatched
from posteriori.data.datasets import Columns, Dataset
from posteriori.data.files import TableFile
from posteriori.errors import DataError
from posteriori.temporal.keys import Keys
from posteriori.temporal.network import DynamicNetwork
from posteriori.temporal.reading import keyed
from posteriori.temporal.track import Track


class FileFindings:
    """What it says of the file is known once `tracks` has ended."""

    def __init__(
        self, net: DynamicNetwork, file: TableFile, time: str | None, series: str | None
    ) -> None:
        self._rows, (self._time, self._series, *_) = keyed(
            file, time, series, Keys(net.time, net.series)
        )
        self._keys = [name for name in (self._series, self._time) if name]
        self._used = self._rows.matching(n for n in net.variables if file.find(n) not in self._keys)
        self._net, self._file, self._gaps = net, file, 0
        taken = {file.find(name) for name in (*self._used, *self._keys)}
        self._ignored = [name for name in file.names if name not in taken]
        self._absent = [name for name in net.variables if name not in self._used]

    def tracks(self, whole: bool, only: str | None, **options: Any) -> Iterator[Track]:
        """A track for each batch of rows, or one for all if they must be `whole` or be sorted."""
        if only is not None and not self._series:
            raise DataError(
                "--only chooses one of several series. Name their column with --series."
            )
        names, batches = [*self._used, *self._keys], self._batches()
        rows = _Batches(names, batches if whole or self._keys else [next(batches)])
        track = self._net.given(rows, time=self._time, series=self._series, **options)
        self._track = track if only is None else track[only]
        yield self._track
        for batch in batches:
            self._track = self._track.then(_Batches(names, [batch]), keep=False)
            yield self._track

    def sentences(self) -> list[str]:
        lines = [self._file.reading.text(self._gaps), *unmatched(self._absent, self._ignored)]
        if self._ignored and not self._time:
            lines.append("The rows are taken in order. If a column has their times, give --time.")
        return [*lines, *self._track.notes]

    def to_dict(self) -> dict[str, Any]:
        columns = {"findings": self._used, "ignored": self._ignored, "absent": self._absent}
        read = asdict(self._file.reading)
        return {"gaps": self._gaps, **columns, "notes": self._track.notes, "read": read}

    def _batches(self) -> Iterator[Columns]:
        nodes = {**self._net.static, **self._net.nodes}
        for batch in self._rows.batches([*self._used, *self._keys]):
            self._gaps += sum(batch[name].gaps(nodes[name].states) for name in self._used)
            yield batch


class _Batches(Dataset):
    """Rows that are already being read, and whose cells still know their lines."""

    def __init__(self, names: Sequence[str], batches: Iterable[Columns]) -> None:
        self.names, self._batches = tuple(names), batches

    def batches(self, names: Sequence[str]) -> Iterator[Columns]:
        return ({name: batch[name] for name in names} for batch in self._batches)
