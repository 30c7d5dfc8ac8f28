"""Series, frames and crosstabs of probabilities, which are read by their labels."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from posteriori.errors import ModelError
from posteriori.variables import Variable, listing, spelt_alike


class Level(NamedTuple):
    """One level of an index: its name, if it has one, and a label for each row or column."""

    name: object
    labels: list[Any]
    is_default: bool = False  # 0, 1, 2 and so on, which nobody need have chosen

    def keys(self, variables: list[Variable], place: str) -> list[list[Any]]:
        """Each variable's labels. A default numbering that names no states runs through them."""
        if len(variables) == 1 and (
            not self.is_default or all(label in variables[0] for label in self.labels)
        ):
            return [self.labels]
        keys = list(itertools.product(*[variable.states for variable in variables]))
        if len(keys) != len(self.labels):
            names = listing([variable.name for variable in variables]) or "no more variables"
            raise ModelError(f"{place} has {len(self.labels)} unlabelled entries for {names}.")
        return list(map(list, zip(*keys, strict=True)))


@dataclass(frozen=True)
class Frame:
    """A copy of a caller's labelled numbers. A Series has no levels along its `columns`."""

    index: list[Level]
    columns: list[Level]
    rows: list[list[Any]]

    def cells(self, variables: Sequence[Variable], place: str) -> Iterator[tuple[Any, Any]]:
        """Each number, after a key with a label for each variable."""
        frame = self._with_keys_in_index(variables)
        levels = frame.index + frame.columns
        labels: dict[Variable, list[Any]] = {}
        is_column: dict[Variable, bool] = {}
        for at, own in enumerate(_assigned(levels, variables, place)):
            labels |= dict(zip(own, levels[at].keys(own, place), strict=True))
            is_column |= dict.fromkeys(own, at >= len(frame.index))
        for i, row in enumerate(frame.rows):
            for j, number in enumerate(row):
                yield tuple([labels[v][j if is_column[v] else i] for v in variables]), number

    def _with_keys_in_index(self, variables: Sequence[Variable]) -> "Frame":
        """Columns that are named as variables label the rows. A lone other one needs no label."""
        if len(self.columns) != 1:
            return self
        names, heads = [variable.name for variable in variables], self.columns[0].labels
        keys = [j for j, h in enumerate(heads) if spelt_alike(h, names) and h not in variables[-1]]
        kept = [j for j in range(len(heads)) if j not in keys]
        if not kept:
            keys, kept = keys[:-1], keys[-1:]
        index = [level for level in self.index if level.name is not None or not keys]
        index += [Level(heads[j], [row[j] for row in self.rows]) for j in keys]
        columns = [self.columns[0]._replace(labels=[heads[j] for j in kept])]
        is_long = len(kept) == 1 and len(index) == len(variables)
        return Frame(index, [] if is_long else columns, [[r[j] for j in kept] for r in self.rows])


def snapshot(given: Any) -> Any:
    """A copy of the caller's rows, which their later changes cannot reach."""
    if given is None or isinstance(given, float | int):
        return given
    if isinstance(given, np.ndarray):
        return given.copy()
    if isinstance(given, list | tuple):
        return [snapshot(item) for item in given]
    if isinstance(given, Mapping):
        return {key: snapshot(item) for key, item in given.items()}
    if hasattr(given, "dims"):  # xarray
        given = given.to_series()
    if hasattr(given, "iloc"):  # pandas
        rows = np.c_[given.to_numpy(object)].tolist()
        return Frame(
            levels_of(given.index), levels_of(given.columns) if given.ndim == 2 else [], rows
        )
    if hasattr(given, "schema"):  # Polars or Arrow
        import narwhals as nw

        frame = nw.from_native(given, eager_only=True)
        index = Level(None, [None] * len(frame), is_default=True)
        return Frame([index], [Level(None, frame.columns)], list(map(list, frame.rows())))
    return given


def levels_of(index: Any) -> list[Level]:
    """Those of a pandas index, or the one of a list of labels."""
    if not hasattr(index, "names"):
        return [Level(None, list(index))]
    is_default = index.name is None and type(index).__name__ == "RangeIndex"
    return [
        Level(name, index.get_level_values(at).tolist(), is_default)
        for at, name in enumerate(index.names)
    ]


def _assigned(
    levels: list[Level], variables: Sequence[Variable], place: str
) -> list[list[Variable]]:
    """The variables of each level: by name, or else in order. A default index takes the rest."""
    by_name = {variable.name: variable for variable in variables}
    found = [[] if level.name is None else spelt_alike(level.name, by_name) for level in levels]
    assigned = [[by_name[name] for name in names[:1]] for names in found]
    left = [variable for variable in variables if [variable] not in assigned]
    for at in reversed([at for at, own in enumerate(assigned) if not own]):
        taken = len(left) if at == 0 and levels[0].is_default else 1
        assigned[at], left = left[len(left) - taken :], left[: len(left) - taken]
    chosen = [(level, names) for level, names in zip(levels, found, strict=True) if level.name]
    is_mixed = any(found) and not all(names for _, names in chosen)
    if left or is_mixed or sum(map(len, assigned)) != len(variables) or not all(assigned[1:]):
        raise ModelError(
            f"{place} is labelled by {listing([level.name for level in levels])}, but its "
            f"variables are {listing(list(by_name))}. Give it an index level or a column for each."
        )
    return assigned
