"""Conditions the equations by Givens rotations, one row at a time (George and Heath, 1980).

Each equation, divided by its sd, is rotated into a sparse triangular factor of the hidden numbers'
precision, and what is left of it is a residual. One with no noise eliminates instead of rotating.
No variance is ever subtracted or inverted, so tiny ones keep their digits.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posteriori.arrays import Codes, Flags, Floats, Ints
from posteriori.engine.jit import Kernel, floats, helper, ints, patient

Unsigned = NDArray[np.uint32]  # as an index, it needs no test for a negative value

_ROUNDING = 1e-14  # a sum this much smaller than its terms is zero
_FAR_FROM_CENTRE = 1e4  # sds, beyond which a second pass about the first solution saves digits
_LOG_ROOT_2PI = math.log(2 * math.pi) / 2
_TINY = 1e-300


class Equations(NamedTuple):
    """By variable. Each group of a number has a form: its intercept, its slopes and its sd."""

    sizes: Ints  # of a variable with states; 0 for a number
    parent_start: Ints
    parents: Ints  # those with states first
    form_start: Ints
    first_pivot: Ints  # the member of its family that is eliminated first
    row_start: Ints
    columns: Unsigned  # of the factor's rows, each of which starts on the diagonal


class Supposed(NamedTuple):
    """Rows of findings, each under some joint states of the variables in `scope`."""

    known: Floats  # (variables, rows): a state's position, a number, or NaN
    source: Ints  # the row of each supposition
    scope: Ints
    states: Codes  # (scope, suppositions)


class Solution(NamedTuple):
    """By supposition."""

    log_density: Floats  # of the observed members
    masses: Ints  # how many of them the earlier ones fix exactly; each counts as probability 1
    means: Floats  # (suppositions, asked)
    variances: Floats


@patient(2.5)
@Kernel
def solve(
    equations: Equations,
    forms: Floats,
    members: Ints,
    backwards: Ints,
    used: Flags,
    supposed: Supposed,
    asked: Ints,
    noise: Floats,
    out: Solution,
) -> None:
    """Fill in `out`, from the equations of `members`, parents first.

    `backwards` lists them against the order of elimination. `used`, unless empty, flags them by
    variable and row; it leaves out no hidden parent. Suppositions take the rows of `forms` in turn.
    With `noise`, a standard normal for each supposition and member, the means are draws.
    """
    sizes, parent_start, parents, form_start, first_pivot, row_start, columns = equations
    known, source, scope, states = supposed
    count = len(sizes)
    factor, right, magnitudes = floats(len(columns)), floats(count), floats(count)
    work, centre, shift = floats(count), floats(count), floats(count)
    is_exact, place = ints(count), ints(count)
    for i in range(len(scope)):
        place[scope[i]] = i + 1

    for at in range(len(source)):
        row, version, uses_all = source[at], at % len(forms), len(used) == 0
        log_density, masses, farthest = 0.0, 0, 0.0
        for v in members:
            centre[v] = 0.0
        for _ in range(2):
            log_density, masses, farthest = 0.0, 0, 0.0
            for v in members:
                if math.isnan(known[v, row]):
                    right[v], is_exact[v] = 0.0, 0
                    for k in range(row_start[v], row_start[v + 1]):
                        factor[k] = 0.0

            for v in members:
                if not (uses_all or used[v, row]):
                    continue
                # Its equation, in the hidden numbers' distances from the centre.
                group, first, end = 0, parent_start[v], parent_start[v + 1]
                while first < end and sizes[parents[first]]:
                    parent = parents[first]
                    state = states[place[parent] - 1, at] if place[parent] else known[parent, row]
                    group, first = group * sizes[parent] + int(state), first + 1
                form = form_start[v] + group * (end - first + 2)
                intercept, sd = forms[version, form], forms[version, form + end - first + 1]
                weight, total, magnitude, pivot = 1 / sd if sd else 1.0, 0.0, abs(intercept), -1
                for k in range(first, end):
                    slope, value = forms[version, form + 1 + k - first], known[parents[k], row]
                    if math.isnan(value):
                        value, pivot = centre[parents[k]], first_pivot[v]
                        work[parents[k]] = -slope * weight
                    total += slope * value
                    magnitude += abs(slope * value)
                value = known[v, row]
                if math.isnan(value):
                    value, pivot, work[v] = centre[v], first_pivot[v], weight
                is_near = abs(total) > abs(intercept)  # the large terms cancel first
                rest = weight * (
                    total - value + intercept if is_near else intercept - value + total
                )
                magnitude, exact = magnitude + abs(value), sd == 0
                log_density += math.log(weight)
                if pivot >= 0:
                    farthest = max(farthest, math.inf if exact and rest else abs(rest))

                while pivot >= 0:
                    start, stop = row_start[pivot], row_start[pivot + 1]
                    old, new = factor[start], work[pivot]
                    if new:
                        # The two rows, the pivot's first, are multiplied by [[a, b], [c, d]].
                        if is_exact[pivot]:
                            a, b, c, d = 1.0, 0.0, -new / old, 1.0
                            magnitude += abs(c) * magnitudes[pivot]
                        elif exact:
                            a, b, c, d = 0.0, 1.0, 1.0, -old / new
                            is_exact[pivot], magnitudes[pivot], exact = 1, magnitude, False
                        else:
                            length = math.sqrt(old * old + new * new)
                            if not 1e-150 < length < 1e150:  # hypot is safe, but slow
                                length = math.hypot(old, new)
                            a, b, c, d = old / length, new / length, -new / length, old / length
                        for k in range(start, stop):
                            old, new = factor[k], work[columns[k]]
                            factor[k] = _sum(a * old, b * new)
                            work[columns[k]] = _sum(c * old, d * new)
                        work[pivot], old = 0.0, right[pivot]
                        right[pivot], rest = a * old + b * rest, _sum(c * old, d * rest)
                    pivot = int(columns[start + 1]) if start + 1 < stop else -1

                if not exact:
                    log_density -= rest * rest / 2 + _LOG_ROOT_2PI
                elif abs(rest) <= _ROUNDING * magnitude:
                    masses += 1
                else:
                    log_density = -math.inf

            for i in range(len(backwards)):
                v = backwards[i]
                shift[v] = 0.0
                if math.isnan(known[v, row]) and (uses_all or used[v, row]):
                    total = right[v] + (noise[at, i] if len(noise) and not is_exact[v] else 0.0)
                    for k in range(row_start[v] + 1, row_start[v + 1]):
                        total -= factor[k] * shift[columns[k]] if factor[k] else 0.0
                    diagonal = factor[row_start[v]] or _TINY
                    log_density += _LOG_ROOT_2PI - math.log(abs(diagonal))
                    shift[v] = total / diagonal
                    centre[v] += shift[v]
            if farthest < _FAR_FROM_CENTRE:
                break

        out.log_density[at] = -math.inf if math.isnan(log_density) else log_density
        out.masses[at] = masses
        for i in range(len(asked)):
            v = asked[i]
            is_hidden = math.isnan(known[v, row]) and (uses_all or used[v, row])
            out.means[at, i] = centre[v] if is_hidden else known[v, row]
            out.variances[at, i] = 0.0
            if is_hidden and not len(noise):
                out.variances[at, i] = _variance(v, row_start, columns, factor, is_exact, work)


@helper(inline=True)
def _sum(one: float, other: float) -> float:
    """Rounding must not pass for a coefficient: beside a tiny sd it would look like knowledge."""
    total = one + other
    return 0.0 if abs(total) < _ROUNDING * abs(one) else total


@helper(inline=True)
def _variance(
    pivot: int, row_start: Ints, columns: Unsigned, factor: Any, is_exact: Any, work: Any
) -> float:
    """The sum of squares of this number's row in the factor's inverse."""
    variance, work[pivot] = 0.0, 1.0
    while pivot >= 0:
        start, stop = row_start[pivot], row_start[pivot + 1]
        if work[pivot]:
            entry, work[pivot] = work[pivot] / (factor[start] or _TINY), 0.0
            variance += 0.0 if is_exact[pivot] else entry * entry
            for k in range(start + 1, stop):
                column = columns[k]
                work[column] = _sum(work[column], -entry * factor[k])
        pivot = int(columns[start + 1]) if start + 1 < stop else -1
    return variance
