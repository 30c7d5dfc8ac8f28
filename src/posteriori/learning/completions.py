"""The counts of several ways of filling the gaps, which tables keep to stay correlated."""

from collections.abc import Mapping

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.learning.dirichlet_rows import DirichletAverage
from posteriori.model.rows import read_only
from posteriori.model.tables import Table

COMPLETIONS = 200

_MOST_CELLS, _FEWEST_CASES = 1024, 10  # in a table, and in its average cell


def with_completions(tables: Mapping[int, Table], chain: DirichletAverage) -> dict[int, Table]:
    """The small ones among a chain's tables, of which over half the information was missing."""
    counts, kept, first, found = chain.counts(), np.array(chain.kept), 0, {}
    for number, table in tables.items():
        shape, size = table.rows.shape, table.rows.size
        own = slice(first, first := first + size)
        least = max(2 * counts[own].mean(), _FEWEST_CASES)
        if len(kept) and size <= _MOST_CELLS and chain.mean_counts[own].mean() > least:
            completions = read_only(kept[:, own].reshape(-1, *shape).copy())
            plain = table.with_counts(counts[own].reshape(shape))
            found[number] = plain.replace(completions=completions)
    return found


def carried(before: list[Table], after: list[Table]) -> tuple[Floats, Floats]:
    """Each completion's counts with the rows since, end to end, and its log likelihood of those."""
    from scipy.special import gammaln

    def log_beta(counts: Floats) -> Floats:
        rows = gammaln(np.where(counts, counts, 1)).sum(axis=-1) - gammaln(counts.sum(axis=-1))
        return np.asarray(rows.reshape(COMPLETIONS, -1).sum(axis=1))

    counts, logs = [], np.zeros(COMPLETIONS)
    for old, new in zip(before, after, strict=True):
        own = np.broadcast_to(new.counts_for_gaps(), (COMPLETIONS, *new.rows.shape))
        if old.completions is not None:
            ways = old.completions[np.arange(COMPLETIONS) * len(old.completions) // COMPLETIONS]
            own = ways + np.maximum(new.counts - old.counts, 0)
            logs += log_beta(own) - log_beta(ways)
        counts.append(own.reshape(COMPLETIONS, -1))
    return np.hstack(counts), logs


def resampled(logs: Floats, rng: np.random.Generator) -> tuple[Ints, float]:
    """Positions in proportion to these log weights, and how many independent ones they are worth.

    They stay in order, so that repeats count against a chain as its slowness does.
    """
    weights = np.exp(logs - logs.max())
    weights /= weights.sum()
    marks = (np.arange(len(logs)) + rng.random()) / len(logs)
    return weights.cumsum()[:-1].searchsorted(marks), 1 / float(weights @ weights)
