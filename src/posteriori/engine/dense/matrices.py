"""Batches of matrix products, in pieces that stay in the cache and are shared among threads."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.parallel import in_parallel

PIECE = 2**18
"""Up to this many products, OpenBLAS starts no threads of its own to compete with ours."""

SHORTEST_PIECE = 32


def multiply_matrices(x: Floats, y: Floats, out: Floats, threads: int) -> None:
    """out = x @ y, where the first axis of each is the batch."""
    batch, rows, depth = x.shape
    sides = [rows, depth, y.shape[2]]
    longest = max(sides)
    length = min(longest, PIECE * longest // (rows * depth * y.shape[2]))
    if length < min(SHORTEST_PIECE, longest):  # large on every side: what BLAS is made for
        np.matmul(x, y, out=out)
        return
    if longest == rows and longest != depth:
        x, y, out = y.mT, x.mT, out.mT
    by_batch = batch >= 4 * threads or batch % threads == 0 or length == longest

    def share(part: int, parts: int) -> Floats | None:
        count = batch if by_batch else longest
        own = slice(count * part // parts, count * (part + 1) // parts)
        items, span = (own, slice(None)) if by_batch else (slice(None), own)
        if longest != depth:
            _by_columns(x[items], y[items, :, span], out[items, :, span], length)
            return None
        total = _by_depth(x[items, :, span], y[items, span], length)
        if not by_batch:
            return total
        out[items] = total
        return None

    totals = in_parallel(share, threads)
    if totals[0] is not None:
        out[...] = sum(total for total in totals if total is not None)


def _by_columns(x: Floats, y: Floats, out: Floats, length: int) -> None:
    whole = y.shape[2] // length * length
    np.matmul(x[:, None], _pieces(y[..., :whole], length), out=_pieces(out[..., :whole], length))
    np.matmul(x, y[..., whole:], out=out[..., whole:])


def _by_depth(x: Floats, y: Floats, length: int) -> Floats:
    whole = x.shape[2] // length * length
    partial_sums = _pieces(x[..., :whole], length) @ _pieces(y.mT[..., :whole], length).mT
    total: Floats = partial_sums.sum(axis=1) + x[..., whole:] @ y[:, whole:]
    return total


def _pieces(matrices: Floats, length: int) -> Floats:
    """A view with the columns cut into pieces: axes batch, piece, row, column."""
    batch, rows, columns = matrices.shape
    return matrices.reshape(batch, rows, columns // length, length).swapaxes(1, 2)
