"""The product of one step in NumPy: out[o, p, q, i] = sum over r of x[o, p, r, i] y[o, r, q, i]."""

import math

import numpy as np

from posteriori.arrays import Floats
from posteriori.engine.dense.arithmetic import LOG_MAX, LOG_SUM, SUM, share

TOTALS: dict[int, np.ufunc] = {SUM: np.add, LOG_SUM: np.logaddexp, LOG_MAX: np.maximum}

FEW_PRODUCTS = 2**10
"""In logs, so few are added term by term."""

PIECE = 2**15
"""In logs, a step is halved until no array has more entries, so that copies are small."""

_FLOOR = math.exp(-350)  # two such numbers multiply without underflow
_SURE = math.exp(-290)  # beside a sum this large, terms at the floor are lost in rounding


def multiply(x: Floats, y: Floats, mode: int, out: Floats) -> None:
    """In the arithmetic `mode`."""
    if x.shape[2] == 1:
        (np.multiply if mode == SUM else np.add)(x, y, out=out)
    elif mode == SUM and x.shape[3] == 1:
        np.matmul(x[..., 0], y[..., 0], out=out[..., 0])
    elif mode == SUM:
        np.einsum("opri,orqi->opqi", x, y, out=out)
    elif max(x.size, y.size, out.size) > PIECE:
        _by_halves(x, y, mode, out)
    elif mode == LOG_MAX or out.size * x.shape[2] < FEW_PRODUCTS:
        _term_by_term(x, y, TOTALS[mode], out)
    else:
        _by_weights(x, y, out)


def multiply_share(x: Floats, y: Floats, mode: int, out: Floats, part: int, parts: int) -> None:
    """One of some equal shares of `out`."""
    axis = out.shape.index(max(out.shape))
    own = share(out.shape[axis], part, parts)
    cut = (slice(None),) * axis + (slice(own.start, own.stop),)
    multiply(x if axis == 2 else x[cut], y if axis == 1 else y[cut], mode, out[cut])


def _by_halves(x: Floats, y: Floats, mode: int, out: Floats) -> None:
    if (half := x.shape[2] // 2) < max(out.shape):
        multiply_share(x, y, mode, out, 0, 2)
        multiply_share(x, y, mode, out, 1, 2)
    else:
        multiply(x[:, :, :half], y[:, :half], mode, out)
        multiply(x[:, :, half:], y[:, half:], mode, rest := np.empty(out.shape))
        TOTALS[mode](out, rest, out=out)


def _term_by_term(x: Floats, y: Floats, total: np.ufunc, out: Floats) -> None:
    if x.shape[2] > x.shape[1]:  # Python loops over the shorter axis
        for p in range(x.shape[1]):
            total.reduce(x[:, p, :, None] + y, axis=1, out=out[:, p])
    else:
        np.add(x[:, :, :1], y[:, None, 0], out=out)
        for r in range(1, x.shape[2]):
            total(out, x[:, :, r, None] + y[:, None, r], out=out)


@np.errstate(divide="ignore", under="ignore")
def _by_weights(x: Floats, y: Floats, out: Floats) -> None:
    """An exponential for each entry, and not for each product. Only faint sums are redone."""
    (x_weights, x_top), (y_weights, y_top) = _weights(x, 2), _weights(y, 1)
    multiply(x_weights, y_weights, SUM, sums := np.empty(out.shape))
    np.add(np.log(sums) + x_top, y_top, out=out)
    if (is_faint := (sums > 0) & (sums < _SURE)).any():
        o, p, q, i = is_faint.nonzero()
        out[o, p, q, i] = np.logaddexp.reduce(x[o, p, :, i] + y[o, :, q, i], axis=1)


def _weights(logs: Floats, axis: int) -> tuple[Floats, Floats]:
    """Relative to the largest along the axis, and its log. Only a zero is below the floor."""
    top = logs.max(axis, keepdims=True, initial=-1e300)
    weights = np.exp(logs - top)
    return np.maximum(weights, _FLOOR, out=weights, where=logs > -math.inf), top
