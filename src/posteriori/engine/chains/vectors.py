"""Loops over stretches of flat arrays. Their indices are unsigned, so that they are vectorised."""

from posteriori.arrays import Floats
from posteriori.engine.jit import helper, unsigned

Fixed = tuple[int, ...]
"""As long as the vectors, or empty. The compiler knows a tuple's length, and unrolls the loops."""


@helper(inline=True, reorder=True)
def dot(one: Floats, at: int, other: Floats, other_at: int, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += one[unsigned(at + i)] * other[unsigned(other_at + i)]
    return total


@helper(inline=True, reorder=True)
def total_of(values: Floats, at: int, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += values[unsigned(at + i)]
    return total


@helper(inline=True)
def fill(target: Floats, at: int, value: float, size: int) -> None:
    for i in range(size):
        target[unsigned(at + i)] = value


@helper(inline=True)
def put(target: Floats, at: int, factor: float, source: Floats, source_at: int, size: int) -> None:
    """target = factor × source"""
    for i in range(size):
        target[unsigned(at + i)] = factor * source[unsigned(source_at + i)]


@helper(inline=True)
def add(target: Floats, at: int, factor: float, source: Floats, source_at: int, size: int) -> None:
    """target += factor × source"""
    for i in range(size):
        target[unsigned(at + i)] += factor * source[unsigned(source_at + i)]
