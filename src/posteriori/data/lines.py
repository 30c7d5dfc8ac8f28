"""Sets of line numbers, as options give them and as reports show them."""

import itertools
import re
import sys
from collections.abc import Iterable

from posteriori.errors import DataError

_MOST_RUNS = 10


class Lines:
    """The lines that a text such as "3,7-9,20-" names."""

    def __init__(self, text: str | int | None) -> None:
        self._runs = []
        for part in str(text).split(",") if text else ():
            run = re.fullmatch(r"\s*([0-9]{1,18})(-([0-9]{0,18}))?\s*", part)
            last = run and (int(run[3] or sys.maxsize - 1) if run[2] else int(run[1]))
            if not run or not last or last < int(run[1]):
                raise DataError(f"Lines are written as 7, 7-9,12 or, to the end, 7-; not {text!r}.")
            self._runs.append(range(int(run[1]), last + 1))

    def __contains__(self, line: int) -> bool:
        return any(line in run for run in self._runs)

    def __bool__(self) -> bool:
        return bool(self._runs)


def in_runs(lines: Iterable[int]) -> str:
    """Rising numbers as `Lines` takes them. A long list is cut short."""
    groups = itertools.groupby(enumerate(lines), lambda pair: pair[1] - pair[0])
    runs = [[line for _, line in run] for _, run in itertools.islice(groups, _MOST_RUNS + 1)]
    texts = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return ",".join(texts[:_MOST_RUNS]) + ",…" * (len(runs) > _MOST_RUNS)
