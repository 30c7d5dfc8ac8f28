"""Turns the log likelihoods of a soft finding into weights, for plans, circuits and batches."""

import math

from posteriori.arrays import Floats
from posteriori.engine.dense.arithmetic import LOWEST
from posteriori.engine.jit import helper, in_place

_LOG_LOWEST = math.log(LOWEST)


@helper()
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


to_weights_kernel = in_place(to_weights)
