"""Walks a contracted tree from its root, to draw a state of every variable or pick the best."""

import math

from posteriori.arrays import Floats, Ints
from posteriori.engine.dense.arithmetic import LOG_MAX, SUM
from posteriori.engine.dense.passes import Run
from posteriori.engine.jit import Kernel, floats, patient


@patient(1.5)
@Kernel
def trace(run: Run, first_step: int, count: int, uniforms: Floats, positions: Ints) -> None:
    """Choose, for each row, the variables that `count` steps sum out, given those chosen above.

    Each step draws them with its column of `uniforms`, or takes the best if the run maximises.
    """
    layout, arena, sizes = run.layout, run.arena, run.domain.sizes
    axes, strides, start, steps = layout.axes, layout.strides, layout.start, layout.steps
    most_terms = 1
    for step in range(len(steps)):
        most_terms = max(most_terms, steps[step, 3])
    weights = floats(most_terms)
    for row in range(len(positions)):
        for step in range(first_step + count - 1, first_step - 1, -1):
            k, inner, mode = steps[step, 3], steps[step, 6], run.mode
            if k == 1:
                continue
            for side in (1, 0):
                operand, k_stride = steps[step, side], steps[step, 4 + side] * inner
                at = layout.offset[operand]
                for j in range(start[operand], start[operand + 1]):
                    if layout.summed_at[axes[j]] != step:
                        at += positions[row, axes[j]] * strides[j]
                for i in range(k):
                    value = arena[at + i * k_stride]
                    if side:
                        weights[i] = value
                    else:
                        weights[i] = weights[i] * value if mode == SUM else weights[i] + value

            chosen = 0
            for i in range(k):
                if weights[i] > weights[chosen]:
                    chosen = i
            if mode != LOG_MAX:
                top, total = weights[chosen], 0.0
                for i in range(k):
                    total += weights[i] if mode == SUM else math.exp(weights[i] - top)
                    weights[i] = total
                for i in range(k):
                    if weights[i] > uniforms[row, step - first_step] * total:
                        chosen = i
                        break

            for j in range(start[operand], start[operand + 1]):
                if layout.summed_at[axes[j]] == step:
                    positions[row, axes[j]] = chosen * k_stride // strides[j] % sizes[axes[j]]
