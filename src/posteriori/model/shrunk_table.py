"""A learnt table whose rows are shrunk towards what its parents predict one at a time."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.model.main_effects import MainEffects
from posteriori.model.node import Cut
from posteriori.model.rows import read_only
from posteriori.model.tables import Table
from posteriori.variables import Label, Variable

FEWEST_ROWS = 4
"""Fewer rows than this gain nothing by shrinking towards their mean (Stein, 1956)."""

_FEW_CASES = 10
_FITTED = ("_effects", "prior", "rows", "strength")


class ShrunkTable(Table):
    """A table whose `prior` is fitted to what it has `seen`, when that is first needed.

    An edit of its rows gives a plain table, with the Dirichlets that they have then.
    """

    _seen: Floats

    @classmethod
    def of(cls, table: Table, seen: Floats) -> Self:
        """With the states, parents and annotations of this table, and these data alone."""
        shrunk = object.__new__(cls)
        kept = {field: value for field, value in vars(table).items() if field not in _FITTED}
        vars(shrunk).update(kept, _seen=read_only(seen))
        return shrunk

    @property
    def seen(self) -> Floats:
        return self._seen

    @cached_property
    def _effects(self) -> MainEffects:
        return MainEffects.of(self.seen)

    @cached_property
    def prior(self) -> Floats:  # type: ignore[override]
        if not self.seen.any():
            return read_only(np.ones(self.seen.shape))
        whole = (slice(None),) * len(self.parents)
        return read_only(self._effects.strength * self._effects.centres(whole))

    @cached_property
    def rows(self) -> Floats:  # type: ignore[override]
        return read_only(self.counts / self.strength[..., None])

    @cached_property
    def strength(self) -> Floats:  # type: ignore[override]
        return read_only(self.counts.sum(axis=-1))

    @property
    def is_uncertain(self) -> bool:
        return True

    @property
    def counts(self) -> Floats:
        return self.prior + self.seen

    def counts_for_gaps(self, filled: Floats | None = None) -> Floats:
        """A pseudo-count of 1 or, in a sparse table, as many cases at the centres of its rows."""
        if filled is None or (self.seen + filled).mean() > _FEW_CASES:
            return self.seen + 1
        prior = self.updated(filled).prior
        return np.asarray(self.seen + prior / prior.mean(axis=-1, keepdims=True))

    def after_gaps(self, counts: Floats, filled: Floats) -> Self:
        """Filled rows count for the strength that they added. A sparse row follows the table."""
        added = (counts - self.seen - 1).sum(axis=-1, keepdims=True)
        cases = filled.sum(axis=-1, keepdims=True)
        usual = added.sum() / (cases.sum() or 1)
        trust = (added + _FEW_CASES * usual) / (cases + _FEW_CASES)
        return self.updated(filled * trust.clip(0, 1))

    def updated(self, statistics: Floats) -> Self:
        return self.of(self, np.maximum(self.seen + statistics, 0))

    def row_variances(self, derivatives: Floats, finding: Any) -> tuple[Floats, Floats]:
        """What the rows share is divided among them as their own variance is."""
        cases, own = super().row_variances(derivatives, finding)
        shared = self._effects.variance(derivatives / self.counts * self._effects.strength)
        return cases, own * (1 + shared / (own.sum() or 1))

    def _drawn_counts(self, draws: int, cut: Cut, rng: Any) -> Floats:
        return (
            self._effects.strength * self._effects.drawn_centres(draws, cut, rng) + self.seen[cut]
        )

    def with_counts(self, counts: Floats) -> Any:
        return self._plain().with_counts(counts)

    def with_state(self, name: str, label: Label) -> Any:
        return self._plain().with_state(name, label)

    def with_row(self, variable: Variable, given: Mapping[str, Any], row: Any) -> Any:
        return self._plain().with_row(variable, given, row)

    def _take(self, groups: Ints) -> Any:
        if groups.size != self.group_count:
            return self._plain()._take(groups)
        return self.of(self, self.seen.reshape(groups.size, -1)[groups])

    def _averaged(self, axis: int, weights: Floats) -> Any:
        return self._plain()._averaged(axis, weights)

    def _plain(self) -> Table:
        table = object.__new__(Table)
        vars(table).update(vars(self), prior=self.prior, rows=self.rows, strength=self.strength)
        for field in "_seen", "_effects":
            vars(table).pop(field, None)
        return table
