"""Runs a program over the rows of many series, forwards and back."""

import math
from typing import NamedTuple

from posteriori.arrays import Codes, Floats, Ints
from posteriori.engine.chains.program import (
    BARREN,
    BORN,
    COLUMN,
    DIES,
    END,
    HIDDEN,
    LINKS,
    OWN,
    SIZE,
    Program,
    code_of,
    has_new_gaps,
    stage_of,
    table_start,
)
from posteriori.engine.jit import helper, in_place, patient

SUM, LOG, MAX = range(3)
"""The arithmetic. With LOG and MAX, weights and messages are logs."""

EVIDENCE, FILTER, SMOOTH, TRACE = range(4)
"""The job. TRACE finds the best path with MAX, and otherwise draws one."""

TINY = 2.0**-400
"""With SUM, no weight or entry may lie between this and 0, so that no product underflows."""

DONE, UNDERFLOW = -1, -2
"""What a pass returns, unless that is the row which is impossible."""

FIRST, JUMP = range(2)
"""The columns of `Scratch.places`: where an operation's input starts among the messages, and the
stride of its own slot in its output."""


class Chain(NamedTuple):
    """What a pass reads, and the arrays that it adds to. An empty one is not wanted."""

    codes: Codes
    bounds: Ints  # the first row of each series, and then the end
    age: int  # the number of the step that each starts with
    message: Floats  # the one that each starts from
    weights: Floats  # (draws, entries); the first entry is a one, for what is barren
    arithmetic: int
    job: int
    evidence: Floats  # (draws, rows): log P(row given the earlier ones)
    line_of: Ints  # for each column, the line of its first state, or -1
    lines: Floats  # (draws, lines, rows): posteriors
    counts: Floats  # shaped as `weights`: the posteriors of their entries, summed over the rows
    path: Codes
    uniforms: Floats  # (columns + 1, rows), to draw a path with


class Scratch(NamedTuple):
    gaps: Ints
    strides: Ints  # zeros, one for each slot
    places: Ints
    indices: Ints  # for each entry of each input: its offset in the table, and in the output
    messages: Floats  # (2, entries): those of one step, and their posteriors
    totals: Floats  # of each operation's output
    stored: Floats  # the first message of each row


@helper()
def _lay_out(program: Program, stage: int, scratch: Scratch) -> None:
    """Index each operation for the gaps that were last noted."""
    slots, gaps, strides, indices = program.slots, scratch.gaps, scratch.strides, scratch.indices
    first = 0
    for operation in range(program.stages[stage, 0], program.stages[stage + 1, 0]):
        own, count, width = program.operations[operation, OWN], 1, 1
        for link in range(program.operations[operation, LINKS], program.operations[operation, END]):
            strides[program.links[link, 0]] = program.links[link, 1] * (gaps[own] != BARREN)
        indices[0, first] = indices[1, first] = scratch.places[operation, JUMP] = 0
        for slot in range(program.stages[stage + 1, 1] - 1, program.stages[stage, 1] - 1, -1):
            in_table, strides[slot] = strides[slot], 0
            if gaps[slot] != HIDDEN or not slots[slot, BORN] <= operation <= slots[slot, DIES]:
                continue
            size, in_output = slots[slot, SIZE], width * (operation < slots[slot, DIES])
            width *= size if in_output else 1
            if slot == own:
                scratch.places[operation, JUMP] = in_output
                continue
            for entry in range(first + count, first + count * size):
                indices[0, entry] = indices[0, entry - count] + in_table
                indices[1, entry] = indices[1, entry - count] + in_output
            count *= size
        scratch.places[operation, FIRST], first = first, first + count
        scratch.places[operation + 1, FIRST], scratch.places[operation + 2, FIRST] = (
            first,
            first + width,
        )


@helper(inline=True)
def _states(program: Program, codes: Codes, operation: int, row: int) -> tuple[int, int, int]:
    """Where an operation's table starts, and the range of its own states."""
    own = program.operations[operation, OWN]
    code = code_of(program, codes, own, row)
    start = 0 if code == BARREN else table_start(program, codes, operation, row)
    low = code if code > 0 else 0
    return start, low, program.slots[own, SIZE] if code == HIDDEN else low + 1


@helper(inline=True)
def _log_add(one: float, other: float) -> float:
    high, low = max(one, other), min(one, other)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


@helper()
def _step(
    program: Program, chain: Chain, scratch: Scratch, draw: int, stage: int, row: int
) -> float:
    """From the first message to the last, and the log of the evidence; NaN after an underflow."""
    messages, indices, places, weights = (
        scratch.messages,
        scratch.indices,
        scratch.places,
        chain.weights,
    )
    if has_new_gaps(program, chain.codes, stage, row, scratch.gaps):
        _lay_out(program, stage, scratch)
    product, logs, zero = 1.0, 0.0, 0.0 if chain.arithmetic == SUM else -math.inf
    for operation in range(program.stages[stage, 0], program.stages[stage + 1, 0]):
        first, output, end = (
            places[operation, FIRST],
            places[operation + 1, FIRST],
            places[operation + 2, FIRST],
        )
        for entry in range(output, end):
            messages[0, entry] = zero
        start, low, high = _states(program, chain.codes, operation, row)
        for state in range(low, high):
            table, into = start + state, output + (state - low) * places[operation, JUMP]
            if chain.arithmetic == SUM:
                for entry in range(first, output):
                    term = messages[0, entry] * weights[draw, table + indices[0, entry]]
                    messages[0, into + indices[1, entry]] += term
                continue
            for entry in range(first, output):
                term = messages[0, entry] + weights[draw, table + indices[0, entry]]
                old = messages[0, into + indices[1, entry]]
                new = max(old, term) if chain.arithmetic == MAX else _log_add(old, term)
                messages[0, into + indices[1, entry]] = new
        if chain.arithmetic == SUM:
            total = _normalise(messages, output, end)
            if not total > 0:
                return -math.inf if total == 0 else math.nan
            product *= total
            if product < TINY:
                product, logs = 1.0, logs + math.log(product)
        else:
            total = zero
            for entry in range(output, end):
                term = messages[0, entry]
                total = max(total, term) if chain.arithmetic == MAX else _log_add(total, term)
            if total == zero:
                return zero
            for entry in range(output, end):
                messages[0, entry] -= total
            logs += total
        scratch.totals[operation] = total
    return logs + math.log(product)


@helper(reorder=True)
def _normalise(messages: Floats, first: int, end: int) -> float:
    """Divide by the sum and return it; or NaN, if that or an entry is too small to go on with."""
    total, tiny = 0.0, 0
    for entry in range(first, end):
        total += messages[0, entry]
    if total < TINY:
        return math.nan if total else 0.0
    scale = 1 / total
    for entry in range(first, end):
        messages[0, entry] = share = messages[0, entry] * scale
        tiny += (share > 0) & (share < TINY)
    return math.nan if tiny else total


@helper()
def _step_back(
    program: Program, chain: Chain, scratch: Scratch, draw: int, stage: int, row: int
) -> None:
    """From the posterior of the last message to that of the first. Posteriors cannot overflow."""
    messages, indices, places, weights = (
        scratch.messages,
        scratch.indices,
        scratch.places,
        chain.weights,
    )
    is_counted = len(chain.counts) > 0
    for operation in range(program.stages[stage + 1, 0] - 1, program.stages[stage, 0] - 1, -1):
        first, output, end = (
            places[operation, FIRST],
            places[operation + 1, FIRST],
            places[operation + 2, FIRST],
        )
        total = scratch.totals[operation]
        for entry in range(output, end if chain.arithmetic == SUM else output):
            messages[1, entry] /= max(messages[0, entry], TINY) * total
        for entry in range(first, output):
            messages[1, entry] = 0.0
        start, low, high = _states(program, chain.codes, operation, row)
        line = chain.line_of[program.slots[program.operations[operation, OWN], COLUMN]]
        for state in range(low, high):
            table, into, own = start + state, output + (state - low) * places[operation, JUMP], 0.0
            for entry in range(first, output):
                cell, target = table + indices[0, entry], into + indices[1, entry]
                if chain.arithmetic == SUM:
                    share = messages[0, entry] * weights[draw, cell] * messages[1, target]
                else:
                    share = messages[1, target]
                    part = messages[0, entry] + weights[draw, cell] - total - messages[0, target]
                    share *= math.exp(part) if share else 0.0
                messages[1, entry] += share
                own += share
                if is_counted:
                    chain.counts[draw, cell] += share
            if line >= 0:
                chain.lines[draw, line + state, row] = min(own, 1.0)

    # The static variables have no operation after the first step, and are the first axes.
    count = stride = places[program.stages[stage, 0] + 1, FIRST]
    for slot in range(
        program.stages[stage, 1], program.stages[stage, 1] + program.static * (stage > 0)
    ):
        code, line = (
            code_of(program, chain.codes, slot, row),
            chain.line_of[program.slots[slot, COLUMN]],
        )
        size = program.slots[slot, SIZE] if code == HIDDEN else 1
        stride //= size
        for entry in range(count if line >= 0 else 0):
            chain.lines[draw, line + max(code, 0) + entry // stride % size, row] += messages[
                1, entry
            ]


@helper(inline=True)
def _worth(chain: Chain, term: float, total: float) -> float:
    """What a term counts for in a trace: its share of the total, or with MAX its log."""
    if chain.arithmetic == SUM:
        return term / total
    return term if chain.arithmetic == MAX else math.exp(term - total)


@helper()
def _trace(
    program: Program, chain: Chain, scratch: Scratch, stage: int, row: int, chosen: int
) -> int:
    """Write the states behind one entry of the last message, and return the entry of the first."""
    messages, indices, places = scratch.messages, scratch.indices, scratch.places
    for operation in range(program.stages[stage + 1, 0] - 1, program.stages[stage, 0] - 1, -1):
        first, output = places[operation, FIRST], places[operation + 1, FIRST]
        column = program.slots[program.operations[operation, OWN], COLUMN]
        start, low, high = _states(program, chain.codes, operation, row)
        target, total, best = chosen, scratch.totals[operation], -math.inf
        kept = messages[0, output + target]
        total = total * kept if chain.arithmetic == SUM else total + kept
        left = 0.0 if chain.arithmetic == MAX else chain.uniforms[column, row]
        for state in range(low, high):
            for entry in range(first, output):
                if indices[1, entry] + (state - low) * places[operation, JUMP] != target:
                    continue
                term, weight = (
                    messages[0, entry],
                    chain.weights[0, start + state + indices[0, entry]],
                )
                worth = _worth(
                    chain, term * weight if chain.arithmetic == SUM else term + weight, total
                )
                if worth > best if chain.arithmetic == MAX else (left >= 0 and worth > 0):
                    best, chosen = worth, entry - first
                    if chain.codes[column, row] == HIDDEN:
                        chain.path[column, row] = state
                left -= worth
    return chosen


@helper()
def _close(chain: Chain, messages: Floats, last: int, end: int, row: int) -> int:
    """With no later rows, the last message is its own posterior. Returns an entry to trace."""
    is_drawn = chain.job == TRACE and chain.arithmetic != MAX
    chosen, left = last, chain.uniforms[len(chain.codes), row] if is_drawn else 0.0
    for entry in range(last, end):
        own = messages[0, entry]
        messages[1, entry] = share = own if chain.arithmetic == SUM else math.exp(own)
        if (left >= 0 and share > 0) if is_drawn else own > messages[0, chosen]:
            chosen = entry
        left -= share
    return chosen - last


@patient(8)
@in_place
def run(program: Program, chain: Chain, scratch: Scratch) -> tuple[int, int]:
    """The outcome, and the size of the last message, with which `scratch.messages` then starts."""
    messages, places, stored = scratch.messages, scratch.places, scratch.stored
    scratch.gaps[len(scratch.gaps) - 1], size = -1, 0
    for each in range(len(chain.weights) * (len(chain.bounds) - 1)):
        draw, series = divmod(each, len(chain.bounds) - 1)
        begin, end, size, top = (
            chain.bounds[series],
            chain.bounds[series + 1],
            len(chain.message),
            0,
        )
        for entry in range(size):
            messages[0, entry] = chain.message[entry]
        for row in range(begin, end):
            if chain.job >= SMOOTH:
                for entry in range(size):
                    stored[top + entry] = messages[0, entry]
                stored[top + size], top = size, top + size + 1
            stage = stage_of(program, chain.age + row - begin)
            chain.evidence[draw, row] = evidence = _step(program, chain, scratch, draw, stage, row)
            if not evidence > -math.inf:
                return (row if evidence == evidence else UNDERFLOW), 0
            last = places[program.stages[stage + 1, 0], FIRST]
            size = places[program.stages[stage + 1, 0] + 1, FIRST] - last
            if chain.job == FILTER:
                _close(chain, messages, last, last + size, row)
                _step_back(program, chain, scratch, draw, stage, row)
            for entry in range(size):
                messages[0, entry] = messages[0, last + entry]

        chosen, later = 0, 0
        for row in range(end - 1, begin - 1 if chain.job >= SMOOTH else end, -1):
            count = int(stored[top - 1])
            top -= count + 1
            for entry in range(count):
                messages[0, entry] = stored[top + entry]
            stage = stage_of(program, chain.age + row - begin)
            _step(program, chain, scratch, draw, stage, row)
            last = places[program.stages[stage + 1, 0], FIRST]
            if row == end - 1:
                chosen = _close(chain, messages, last, last + size, row)
            for entry in range(later - 1, -1, -1):
                messages[1, last + entry] = messages[1, entry]
            if chain.job == TRACE:
                chosen = _trace(program, chain, scratch, stage, row, chosen)
            else:
                _step_back(program, chain, scratch, draw, stage, row)
                later = count
    return DONE, size
