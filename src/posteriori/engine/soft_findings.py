"""Turns the log likelihoods of a soft finding into weights, for plans, circuits and batches."""

import math

import numpy as np

from posteriori.arrays import Floats
from posteriori.engine.dense.arithmetic import LOWEST
from posteriori.engine.jit import in_place, patient

_LOG_LOWEST = math.log(LOWEST)


@patient(0.5)
@in_place
def to_weights(logs: Floats) -> tuple[float, bool]:
    """Overwrite logs with weights, the largest being 1.

    Returns the log of the scale that was taken out, and whether the weights are safe to multiply.
    """
    top, is_safe = -math.inf, True
    for log in logs:
        top = max(top, log)
    for i in range(len(logs)):
        gap = logs[i] - top if logs[i] > -math.inf else -math.inf
        is_safe &= not -math.inf < gap < _LOG_LOWEST
        logs[i] = math.exp(gap) if gap else 1.0
    return top, is_safe


def rows_to_weights(logs: Floats) -> Floats:
    """The same for each column. Returns the log of each scale, or NaN where that is not safe."""
    tops: Floats = logs.max(axis=0)
    logs -= np.where(tops > -math.inf, tops, 0)
    tops[((logs > -math.inf) & (logs < _LOG_LOWEST)).any(axis=0)] = math.nan
    np.exp(logs, out=logs)
    return tops
