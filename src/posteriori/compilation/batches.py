"""Rows of a table as the engine's evidence."""

from typing import Any

import numpy as np

from posteriori.data.cases import Cases
from posteriori.engine.sparse.batch import Batch


def batch_of(cases: Cases, distributions: dict[int, Any]) -> Batch:
    """As findings, given the distribution of each measurement in each of its groups."""
    soft = {}
    for variable, values in cases.values.items():
        gaps = np.isnan(values)
        logs = distributions[variable].log_density(np.where(gaps, 1, values)[:, None]).T
        soft[variable] = np.ascontiguousarray(np.where(gaps, 0, logs))
    return Batch(cases.codes, soft)
