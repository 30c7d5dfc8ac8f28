"""The compiled products of one step, and the guard that keeps plain sums from underflowing.

Indices are unsigned in the inner loops: Numba tests a signed one for being negative, which stops
a loop from being vectorised.
"""

import math

import numpy as np
from numpy import uint64

from posteriori.arrays import Floats
from posteriori.engine.dense.layout import LONG_LOOP
from posteriori.engine.jit import helper

SUM, LOG_SUM, LOG_MAX = 0, 1, 2
"""Sums of products; the same with every number as its log; and that with max in place of sum."""

# While every entry that is not zero lies between these, no product of two can underflow.
LOWEST, HIGHEST = 2.0**-500, 2.0**16

_LOWEST_BITS, _HIGHEST_BITS = np.array([LOWEST, HIGHEST]).view(np.uint64)
_TILE = 512  # long rows are taken in pieces that stay in the cache

Shape = tuple[int, int, int, int, int]
"""The lengths of o, p, q, r and i in `multiply`."""
Strides = tuple[int, int, int, int]
"""Those of p and r in x, then of q and r in y, in units of the length of i."""
Piece = tuple[int, int]
"""Which of how many equal shares."""
Row = tuple[int, int]
"""Where a loop over r starts, and its stride."""


@helper(inline=True)
def in_range(values: Floats) -> bool:
    """Whether all that is not zero is safe to multiply. Compares bits, as that vectorises."""
    low, high = _HIGHEST_BITS, uint64(0)
    for i in range(uint64(len(values))):
        own = np.float64(values[i]).view(uint64)  # a view of the array is slow to compile
        below = own - uint64(1)  # zero wraps round to the top
        # Numba compiles min and max apart for each type, which takes as long as all the rest.
        low, high = below if below < low else low, own if own > high else high
    return bool(low >= _LOWEST_BITS and high <= _HIGHEST_BITS)


@helper()
def rescale(values: Floats) -> float:
    """Multiply the values by their `scale_for`, and return it."""
    low, high = math.inf, 0.0
    for value in values:
        if value > 0:
            low, high = value if value < low else low, value if value > high else high
    scale = scale_for(low, high)
    for i in range(len(values)):
        values[i] *= scale
    return scale


@helper()
def scale_for(low: float, high: float) -> float:
    """The power of two that brings `high` near 1, or 0 if that leaves `low` out of range."""
    scale = math.ldexp(1.0, min(-math.frexp(high)[1], 1000))
    return scale if low * scale >= LOWEST else 0.0


@helper()
def multiply(
    out: Floats, x: Floats, y: Floats, shape: Shape, strides: Strides, mode: int, piece: Piece
) -> None:
    """out[o, p, q, i] = sum over r of x[o, (p, r), i] y[o, (q, r), i], in the arithmetic `mode`.

    Fills one piece of `out`, so that threads can divide a large step.
    """
    outer, ps, qs, rs, inner = shape
    (xp, xr, yq, yr), (part, parts) = strides, piece
    if mode == SUM and inner > 1:  # then `outer` is 1
        for tile in share(-(-inner // _TILE), part, parts):
            i, length = tile * _TILE, min(_TILE, inner - tile * _TILE)
            for p in range(ps):
                for q in range(qs):
                    x_row = p * xp * inner + i, xr * inner
                    y_row = q * yq * inner + i, yr * inner
                    _sum_pairs(out, (p * qs + q) * inner + i, x, x_row, y, y_row, rs, length)
    elif mode == SUM and yq == 1 and qs >= LONG_LOOP:
        tiles = -(-qs // _TILE)
        for item in share(outer * tiles, part, parts):
            o, q = (item, 0) if tiles == 1 else (item // tiles, item % tiles * _TILE)
            for p in range(ps):
                x_row, y_row = (o * ps * rs + p * xp, xr), (o * qs * rs + q, yr)
                _sum_rows(out, (o * ps + p) * qs + q, x, x_row, y, y_row, rs, min(_TILE, qs - q))
    else:
        long_dots = mode == SUM and xr == 1 and yr == 1 and rs >= 2 * LONG_LOOP
        by_outer = outer >= ps
        for o in share(outer, part, parts) if by_outer else range(outer):
            for r in range(0, rs, 4 * _TILE if long_dots else rs):
                for p in range(ps) if by_outer else share(ps, part, parts):
                    at, x_at, y_at = (o * ps + p) * qs, o * ps * rs + p * xp + r, o * qs * rs + r
                    if long_dots:
                        for q in range(qs):
                            total = _long_dot(x, x_at, y, y_at + q * yq, min(4 * _TILE, rs - r))
                            out[uint64(at + q)] = total + out[uint64(at + q)] if r else total
                    elif mode == SUM:
                        for q in range(qs):
                            total = _short_dot(x, (x_at, xr), y, (y_at + q * yq, yr), rs)
                            out[uint64(at + q)] = total
                    else:
                        for q in range(qs):
                            for i in range(inner):
                                x_row = (x_at * inner + i, xr * inner)
                                y_row = ((y_at + q * yq) * inner + i, yr * inner)
                                total = _log_dot(x, x_row, y, y_row, rs, mode)
                                out[uint64((at + q) * inner + i)] = total


@helper(inline=True)
def share(count: int, part: int, parts: int) -> range:
    return range(count) if parts == 1 else range(count * part // parts, count * (part + 1) // parts)


@helper(inline=True)
def _sum_rows(
    out: Floats, at: int, x: Floats, x_row: Row, y: Floats, y_row: Row, rs: int, length: int
) -> None:
    """Rows of y, weighted by entries of x. Rows whose weights are zero are not read."""
    (x_at, xr), (y_at, yr), to = x_row, y_row, uint64(at)
    one, row = x[uint64(x_at)], uint64(y_at)
    if rs % 2:
        for j in range(uint64(length)):
            out[to + j] = one * y[row + j]
    else:
        other, next_row = x[uint64(x_at + xr)], uint64(y_at + yr)
        for j in range(uint64(length)):
            out[to + j] = one * y[row + j] + other * y[next_row + j]
    for r in range(2 - rs % 2, rs, 2):
        one, other = x[uint64(x_at + r * xr)], x[uint64(x_at + r * xr + xr)]
        if one != 0 or other != 0:
            row, next_row = uint64(y_at + r * yr), uint64(y_at + r * yr + yr)
            for j in range(uint64(length)):
                out[to + j] += one * y[row + j] + other * y[next_row + j]


@helper(inline=True)
def _sum_pairs(
    out: Floats, at: int, x: Floats, x_row: Row, y: Floats, y_row: Row, rs: int, length: int
) -> None:
    """Rows of x times rows of y, entry by entry."""
    (x_at, xr), (y_at, yr), to = x_row, y_row, uint64(at)
    for j in range(uint64(length)):
        out[to + j] = x[uint64(x_at) + j] * y[uint64(y_at) + j]
    for r in range(1, rs):
        for j in range(uint64(length)):
            out[to + j] += x[uint64(x_at + r * xr) + j] * y[uint64(y_at + r * yr) + j]


@helper(inline=True, reorder=True)
def _long_dot(x: Floats, x_at: int, y: Floats, y_at: int, length: int) -> float:
    total = 0.0
    for j in range(uint64(length)):
        total += x[uint64(x_at) + j] * y[uint64(y_at) + j]
    return total


@helper(inline=True)
def _short_dot(x: Floats, x_row: Row, y: Floats, y_row: Row, rs: int) -> float:
    (x_at, xr), (y_at, yr), total = x_row, y_row, 0.0
    for r in range(rs):
        total += x[uint64(x_at + r * xr)] * y[uint64(y_at + r * yr)]
    return total


@helper(inline=True)
def _log_dot(x: Floats, x_row: Row, y: Floats, y_row: Row, rs: int, mode: int) -> float:
    (x_at, xr), (y_at, yr), top = x_row, y_row, -math.inf
    for r in range(rs):
        top = max(top, x[uint64(x_at + r * xr)] + y[uint64(y_at + r * yr)])
    if mode == LOG_MAX or rs == 1 or top == -math.inf:
        return top
    total = 0.0
    for r in range(rs):
        gap = x[uint64(x_at + r * xr)] + y[uint64(y_at + r * yr)] - top
        if gap > -45:  # anything smaller is lost in rounding
            total += math.exp(gap) if gap else 1.0
    return top + math.log(total)
