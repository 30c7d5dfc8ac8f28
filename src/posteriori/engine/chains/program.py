"""One step of a chain, as a list of tables to multiply in and variables to sum out."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from posteriori.arrays import Codes, Floats, Ints
from posteriori.engine import jit_policy
from posteriori.engine.jit import Kernel, helper, in_place, packed, patient

HIDDEN, BARREN = -1, -2
"""Codes beside the positions of states. Nothing that is seen or asked depends on a barren one."""

COLUMN, LAG, SIZE, BORN, DIES = range(5)
"""The columns of `slots`. A slot is an axis after operation BORN, and no more after DIES."""

OWN, TABLE, LINKS, END = range(4)
"""The columns of `operations`: its slot, where its table starts, and its range of `links`."""

_PLAIN_PRODUCT_SECONDS = 2e-7


class Conditional(NamedTuple):
    """A table in the flat array of weights, with an axis for each parent and one for `column`.

    A reading has size 1, and its code in each row says where that row's likelihoods start.
    """

    column: int
    parents: Sequence[tuple[int, int]]  # a column, and how many rows earlier
    start: int


class Program(NamedTuple):
    """The frontier algorithm (Zweig, 1996). A message has an axis for each slot that is alive.

    Observed slots have no axis, so a step costs only what its own gaps need.
    """

    stages: Ints  # the first operation and the first slot of each stage, and then the ends
    operations: Ints
    slots: Ints  # by column and lag, so that one step's last message is the next step's first
    links: Ints  # a parent's slot, and its stride in the table
    static: int  # so many of the first columns are each one variable in all rows

    @classmethod
    def of(
        cls, sizes: Sequence[int], static: int, stages: Sequence[Sequence[Conditional]]
    ) -> "Program":
        """The last stage repeats."""
        reach = [0] * len(sizes)
        for conditional in (each for stage in stages for each in stage):
            for column, lag in conditional.parents:
                reach[column] = max(reach[column], lag)
        starts, operations, slots, links = (list[list[int]]() for _ in range(4))
        for stage, conditionals in enumerate(stages):
            starts.append([len(operations), len(slots)])
            places = [
                (v, lag) for v, most in enumerate(reach) for lag in range(min(most, stage) + 1)
            ]
            kept = {(v, lag) for v, lag in places if v < static or lag < reach[v]}
            number = {place: len(slots) + at for at, place in enumerate(places)}
            slots += [
                [*p, sizes[p[0]], -1, 2**62 if p in kept else len(operations)] for p in places
            ]
            for column, parents, start in _narrow_order(conditionals, sizes, kept):
                own, now, stride = number[column, 0], len(operations), sizes[column]
                operations.append([own, start, len(links), len(links) + len(parents)])
                slots[own][BORN] = now
                for place in (column, 0), *parents:
                    slots[number[place]][DIES] = max(slots[number[place]][DIES], now)
                for place in reversed(parents):
                    links.append([number[place], stride])
                    stride *= sizes[place[0]]
        starts.append([len(operations), len(slots)])
        return cls(
            packed(starts), packed(operations), packed(slots), packed(links or [[0, 0]]), static
        )


def _narrow_order(
    conditionals: Sequence[Conditional], sizes: Sequence[int], kept: Collection[tuple[int, int]]
) -> list[Conditional]:
    """Each after its parents: next is always the one that widens the message least."""
    users: dict[tuple[int, int], list[int]] = {}
    for at, conditional in enumerate(conditionals):
        for place in conditional.parents:
            users.setdefault(place, []).append(at)
    waiting, order = {each.column: at for at, each in enumerate(conditionals)}, []

    def growth(at: int) -> tuple[float, int]:
        column, parents, _ = conditionals[at]
        children = users.get((column, 0), [])
        bits = math.log2(sizes[column]) * bool(children or (column, 0) in kept)
        bits -= sum(math.log2(sizes[p[0]]) for p in parents if users[p] == [at] and p not in kept)
        return round(bits, 9), children[0] if children else at

    while waiting:
        ready = [
            at
            for at in waiting.values()
            if all(lag or column not in waiting for column, lag in conditionals[at].parents)
        ]
        order.append(chosen := conditionals[at := min(ready, key=growth)])
        del waiting[chosen.column]
        for place in chosen.parents:
            users[place].remove(at)
    return order


def foresee(kernel: Kernel[Any, Any], products: float) -> None:
    """Say how much work a call brings, so that the kernel is compiled once that pays."""
    if not kernel.is_due:
        kernel.expect(seconds := products * _PLAIN_PRODUCT_SECONDS)
        jit_policy.charge(seconds)


@helper(inline=True)
def stage_of(program: Program, step: int) -> int:
    return min(step, len(program.stages) - 2)


@helper(inline=True)
def code_of(program: Program, codes: Codes, slot: int, row: int) -> int:
    code: int = codes[program.slots[slot, COLUMN], row - program.slots[slot, LAG]]
    return code


@helper(inline=True)
def has_new_gaps(program: Program, codes: Codes, stage: int, row: int, gaps: Ints) -> bool:
    """Note each slot's HIDDEN, BARREN or 0 in `gaps`, and the stage in its last place."""
    is_new = gaps[len(gaps) - 1] != stage
    gaps[len(gaps) - 1] = stage
    for slot in range(program.stages[stage, 1], program.stages[stage + 1, 1]):
        gap = min(code_of(program, codes, slot, row), 0)
        is_new |= gap != gaps[slot]
        gaps[slot] = gap
    return bool(is_new)


@patient(1.5)
@in_place
def measure(
    program: Program, codes: Codes, bounds: Ints, age: int, gaps: Ints
) -> tuple[float, float, float]:
    """The entries of one step's messages at most, those of all last messages, and all products."""
    slots, widest, stored, products = program.slots, 1.0, 0.0, 0.0
    gaps[len(gaps) - 1], last, cost = -1, 1.0, 0.0
    for series in range(len(bounds) - 1):
        for row in range(bounds[series], bounds[series + 1]):
            stage = stage_of(program, age + row - bounds[series])
            if has_new_gaps(program, codes, stage, row, gaps):
                first, entries, cost = program.stages[stage, 0], 0.0, 0.0
                for operation in range(first - 1, program.stages[stage + 1, 0]):
                    before, last = last, 1.0
                    for slot in range(program.stages[stage, 1], program.stages[stage + 1, 1]):
                        if (
                            gaps[slot] == HIDDEN
                            and slots[slot, BORN] <= operation < slots[slot, DIES]
                        ):
                            last *= slots[slot, SIZE]
                    entries += last
                    if operation >= first:
                        own = program.operations[operation, OWN]
                        cost += 20 + before * (slots[own, SIZE] if gaps[own] == HIDDEN else 1)
                widest = max(widest, entries)
            stored, products = stored + last, products + cost
    return widest, stored, products


@patient(1)
@in_place
def mark_ancestors(program: Program, codes: Codes, bounds: Ints, age: int) -> None:
    """Turn BARREN into HIDDEN wherever something that is not barren depends on it."""
    for series in range(len(bounds) - 1):
        for row in range(bounds[series + 1] - 1, bounds[series] - 1, -1):
            stage = stage_of(program, age + row - bounds[series])
            for at in range(program.stages[stage + 1, 0] - 1, program.stages[stage, 0] - 1, -1):
                if code_of(program, codes, program.operations[at, OWN], row) == BARREN:
                    continue
                for link in range(program.operations[at, LINKS], program.operations[at, END]):
                    slot = program.links[link, 0]
                    if code_of(program, codes, slot, row) == BARREN:
                        codes[program.slots[slot, COLUMN], row - program.slots[slot, LAG]] = HIDDEN


@helper(inline=True)
def table_start(program: Program, codes: Codes, operation: int, row: int) -> int:
    """Where an operation's table starts, once it is cut at its observed parents."""
    start: int = program.operations[operation, TABLE]
    for link in range(program.operations[operation, LINKS], program.operations[operation, END]):
        start += (
            max(code_of(program, codes, program.links[link, 0], row), 0) * program.links[link, 1]
        )
    return start


@patient(1)
@in_place
def simulate(program: Program, weights: Floats, codes: Codes, steps: int, uniforms: Floats) -> None:
    """Replace each HIDDEN by a draw. Each series of so many steps takes the next row of weights."""
    for row in range(codes.shape[1]):
        stage, draw = stage_of(program, row % steps), row // steps % len(weights)
        for column in range(program.static if stage else 0):
            codes[column, row] = codes[column, row - 1]
        for operation in range(program.stages[stage, 0], program.stages[stage + 1, 0]):
            own = program.operations[operation, OWN]
            column, start = program.slots[own, COLUMN], table_start(program, codes, operation, row)
            left = uniforms[column, row]
            for state in range(program.slots[own, SIZE] if codes[column, row] == HIDDEN else 0):
                if left >= 0 and weights[draw, start + state] > 0:
                    codes[column, row] = state
                left -= weights[draw, start + state]
