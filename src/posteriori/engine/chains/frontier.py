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
from posteriori.engine.chains.vectors import add, fill, put, total_of
from posteriori.engine.jit import helper, in_place, patient, unsigned

SUM, LOG, MAX = range(3)
"""The arithmetic. With LOG and MAX, weights and messages are logs."""

EVIDENCE, FILTER, SMOOTH, TRACE = range(4)
"""The job. TRACE finds the best path with MAX, and otherwise draws one."""

TINY = 2.0**-400
"""With SUM, no weight or entry may lie between this and 0, so that no product underflows."""

DONE, UNDERFLOW = -1, -2
"""What a pass returns, unless that is the row which is impossible."""

FIRST, JUMP, RUN = range(3)
"""The columns of `Scratch.places`: where an operation's input starts among the messages; the stride
of its own slot in its output; and how many entries in a row share one weight, as a vector."""

_SHORTEST_RUN = 8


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
    cells: Ints  # for each run of each input, its offset in the table
    targets: Ints  # and in the output
    messages: Floats  # those of one step
    shares: Floats  # their posteriors
    totals: Floats  # of each operation's output
    stored: Floats  # the first message of each row


@helper()
def _lay_out(program: Program, stage: int, scratch: Scratch, has_runs: bool) -> None:
    """Index each operation for the gaps that were last noted."""
    slots, gaps, strides, places = program.slots, scratch.gaps, scratch.strides, scratch.places
    first = 0
    for operation in range(program.stages[stage, 0], program.stages[stage + 1, 0]):
        own, count, width, run = program.operations[operation, OWN], 1, 1, 1
        for link in range(program.operations[operation, LINKS], program.operations[operation, END]):
            strides[program.links[link, 0]] = program.links[link, 1] * (gaps[own] != BARREN)
        scratch.cells[first] = scratch.targets[first] = places[operation, JUMP] = 0
        is_plain = has_runs
        for slot in range(program.stages[stage + 1, 1] - 1, program.stages[stage, 1] - 1, -1):
            in_table, strides[slot] = strides[slot], 0
            if gaps[slot] != HIDDEN or not slots[slot, BORN] <= operation <= slots[slot, DIES]:
                continue
            size, in_output = slots[slot, SIZE], width * (operation < slots[slot, DIES])
            width *= size if in_output else 1
            is_plain = is_plain and slot != own and in_output > 0 and not in_table
            if slot == own:
                places[operation, JUMP] = in_output
            elif is_plain and width >= _SHORTEST_RUN:
                count, run = 1, width
            else:
                for entry in range(first + count, first + count * size):
                    scratch.cells[entry] = scratch.cells[entry - count] + in_table
                    scratch.targets[entry] = scratch.targets[entry - count] + in_output
                count *= size
        places[operation, FIRST], places[operation, RUN] = first, run
        first += count * run
        places[operation + 1, FIRST], places[operation + 2, FIRST] = first, first + width


@helper(inline=True)
def _states(program: Program, codes: Codes, operation: int, row: int) -> tuple[int, int, int]:
    """Where an operation's table starts, and the range of its own states."""
    own = program.operations[operation, OWN]
    code = code_of(program, codes, own, row)
    start = 0 if code == BARREN else table_start(program, codes, operation, row)
    low = code if code > 0 else 0
    return start, low, program.slots[own, SIZE] if code == HIDDEN else low + 1


@helper(inline=True)
def _span(places: Ints, operation: int) -> tuple[int, int, int]:
    """Where its input starts, where its output does, and where that ends."""
    return places[operation, FIRST], places[operation + 1, FIRST], places[operation + 2, FIRST]


@helper(inline=True)
def _log_sum(one: float, other: float, arithmetic: int) -> float:
    high, low = (one, other) if one > other else (other, one)
    is_all = arithmetic == MAX or low == -math.inf
    return high if is_all else high + math.log1p(math.exp(low - high))


@helper()
def _step(
    program: Program, chain: Chain, scratch: Scratch, draw: int, stage: int, row: int
) -> float:
    """From the first message to the last. Returns the log evidence, or NaN after an underflow."""
    messages, cells, targets = scratch.messages, scratch.cells, scratch.targets
    is_sum, product, logs = chain.arithmetic == SUM, 1.0, 0.0
    if has_new_gaps(program, chain.codes, stage, row, scratch.gaps):
        _lay_out(program, stage, scratch, is_sum and chain.job != TRACE)
    for operation in range(program.stages[stage, 0], program.stages[stage + 1, 0]):
        first, output, end = _span(scratch.places, operation)
        start, low, high = _states(program, chain.codes, operation, row)
        jump, run = scratch.places[operation, JUMP], scratch.places[operation, RUN]
        fill(messages, output, 0.0 if is_sum else -math.inf, end - output)
        for state in range(low, high):
            into = output + (state - low) * jump
            for entry in range(first, output if run == 1 else first + (output - first) // run):
                weight = chain.weights[
                    unsigned(draw), unsigned(start + state + cells[unsigned(entry)])
                ]
                at, term = into + targets[unsigned(entry)], messages[unsigned(entry)]
                if run > 1:
                    add(messages, at, weight, messages, first + (entry - first) * run, run)
                elif is_sum:
                    messages[unsigned(at)] += term * weight
                else:
                    messages[at] = _log_sum(messages[at], term + weight, chain.arithmetic)
        if is_sum:
            total = _normalise(messages, output, end - output)
            if not total > 0:
                return -math.inf if total == 0 else math.nan
            product *= total
            if product < TINY:
                product, logs = 1.0, logs + math.log(product)
        else:
            total = -math.inf
            for entry in range(output, end):
                total = _log_sum(total, messages[entry], chain.arithmetic)
            if total == -math.inf:
                return total
            for entry in range(output, end):
                messages[entry] -= total
            logs += total
        scratch.totals[operation] = total
    return logs + math.log(product)


@helper(inline=True)
def _normalise(messages: Floats, first: int, size: int) -> float:
    """Divide by the sum and return it; or NaN, if that or an entry is too small to go on with."""
    total, tiny = total_of(messages, first, size), 0
    if total < TINY:
        return math.nan if total else 0.0
    scale = 1 / total
    for entry in range(size):
        messages[unsigned(first + entry)] = share = messages[unsigned(first + entry)] * scale
        tiny += (share > 0) & (share < TINY)
    return math.nan if tiny else total


@helper(inline=True, reorder=True)
def _share_out(scratch: Scratch, at: int, weight: float, target: int, run: int) -> float:
    """Give a run of an input its part of the output's posterior, and return the sum of that."""
    messages, shares, total = scratch.messages, scratch.shares, 0.0
    for entry in range(run):
        share = messages[unsigned(at + entry)] * weight * shares[unsigned(target + entry)]
        shares[unsigned(at + entry)] += share
        total += share
    return total


@helper()
def _step_back(
    program: Program, chain: Chain, scratch: Scratch, draw: int, stage: int, row: int
) -> None:
    """From the posterior of the last message to that of the first. Posteriors cannot overflow."""
    messages, shares, is_sum = scratch.messages, scratch.shares, chain.arithmetic == SUM
    for operation in range(program.stages[stage + 1, 0] - 1, program.stages[stage, 0] - 1, -1):
        first, output, end = _span(scratch.places, operation)
        start, low, high = _states(program, chain.codes, operation, row)
        jump, run = scratch.places[operation, JUMP], scratch.places[operation, RUN]
        line = chain.line_of[program.slots[program.operations[operation, OWN], COLUMN]]
        total = scratch.totals[operation]
        for entry in range(end - output if is_sum else 0):
            own = messages[unsigned(output + entry)]
            shares[unsigned(output + entry)] /= (own if own else 1.0) * total
        fill(shares, first, 0.0, output - first)
        for state in range(low, high):
            into, chance = output + (state - low) * jump, 0.0
            for entry in range(first, output if run == 1 else first + (output - first) // run):
                cell = unsigned(start + state + scratch.cells[unsigned(entry)])
                weight = chain.weights[unsigned(draw), cell]
                at = into + scratch.targets[unsigned(entry)]
                if run > 1:
                    share = _share_out(scratch, first + (entry - first) * run, weight, at, run)
                elif is_sum:
                    share = _share_out(scratch, entry, weight, at, 1)
                else:
                    part = messages[entry] + weight - total - messages[at]
                    share = shares[at] * math.exp(part) if shares[at] else 0.0
                    shares[entry] += share
                chance += share
                if len(chain.counts):
                    chain.counts[unsigned(draw), cell] += share
            if line >= 0:
                chain.lines[draw, line + state, row] = min(chance, 1.0)

    # The static variables have no operation after the first step, and are the first axes.
    count = stride = scratch.places[program.stages[stage, 0] + 1, FIRST]
    for column in range(program.static if stage else 0):
        code, line = chain.codes[column, row], chain.line_of[column]
        size = program.slots[program.stages[stage, 1] + column, SIZE] if code == HIDDEN else 1
        stride //= size
        for entry in range(count if line >= 0 else 0):
            chain.lines[draw, line + max(code, 0) + entry // stride % size, row] += shares[entry]


@helper()
def _trace(
    program: Program, chain: Chain, scratch: Scratch, stage: int, row: int, chosen: int
) -> int:
    """Write the states behind one entry of the last message, and return the entry of the first."""
    messages, is_best = scratch.messages, chain.arithmetic == MAX
    for operation in range(program.stages[stage + 1, 0] - 1, program.stages[stage, 0] - 1, -1):
        first, output, _ = _span(scratch.places, operation)
        start, low, high = _states(program, chain.codes, operation, row)
        column = program.slots[program.operations[operation, OWN], COLUMN]
        target, total, whole = chosen, scratch.totals[operation], messages[output + chosen]
        best, left = -1.0, 0.0 if is_best else chain.uniforms[column, row]
        for state in range(low, high):
            for entry in range(first, output):
                if (
                    scratch.targets[entry] + (state - low) * scratch.places[operation, JUMP]
                    != target
                ):
                    continue
                weight = chain.weights[0, start + state + scratch.cells[entry]]
                if chain.arithmetic == SUM:
                    share = messages[entry] * weight / (total * whole)
                else:
                    share = math.exp(messages[entry] + weight - total - whole)
                if share > best if is_best else (left >= 0 and share > 0):
                    best, chosen = share, entry - first
                    if chain.codes[column, row] == HIDDEN:
                        chain.path[column, row] = state
                left -= share
    return chosen


@helper()
def _close(chain: Chain, scratch: Scratch, last: int, size: int, row: int) -> int:
    """With no later rows, the last message is its own posterior. Returns an entry to trace."""
    is_drawn = chain.job == TRACE and chain.arithmetic != MAX
    chosen, left = last, chain.uniforms[len(chain.codes), row] if is_drawn else 0.0
    for entry in range(last, last + size):
        own = scratch.messages[entry]
        scratch.shares[entry] = share = own if chain.arithmetic == SUM else math.exp(own)
        if (left >= 0 and share > 0) if is_drawn else own > scratch.messages[chosen]:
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
        begin, end = chain.bounds[series], chain.bounds[series + 1]
        size, top, chosen, later = len(chain.message), 0, 0, 0
        put(messages, 0, 1.0, chain.message, 0, size)
        for row in range(begin, end):
            if chain.job >= SMOOTH:
                put(stored, top, 1.0, messages, 0, size)
                stored[top + size], top = size, top + size + 1
            stage = stage_of(program, chain.age + row - begin)
            chain.evidence[draw, row] = evidence = _step(program, chain, scratch, draw, stage, row)
            if not evidence > -math.inf:
                return (row if evidence == evidence else UNDERFLOW), 0
            last = places[program.stages[stage + 1, 0], FIRST]
            size = places[program.stages[stage + 1, 0] + 1, FIRST] - last
            if chain.job == FILTER:
                _close(chain, scratch, last, size, row)
                _step_back(program, chain, scratch, draw, stage, row)
            put(messages, 0, 1.0, messages, last, size)

        for row in range(end - 1, begin - 1 if chain.job >= SMOOTH else end, -1):
            count, stage = int(stored[top - 1]), stage_of(program, chain.age + row - begin)
            top -= count + 1
            put(messages, 0, 1.0, stored, top, count)
            _step(program, chain, scratch, draw, stage, row)
            last = places[program.stages[stage + 1, 0], FIRST]
            if row == end - 1:
                chosen = _close(chain, scratch, last, size, row)
            for entry in range(later - 1, -1, -1):
                scratch.shares[last + entry] = scratch.shares[entry]
            if chain.job == TRACE:
                chosen = _trace(program, chain, scratch, stage, row, chosen)
            else:
                _step_back(program, chain, scratch, draw, stage, row)
                later = count
    return DONE, size
