"""Logic circuits whose gates may fail."""

import operator
from collections.abc import Callable

from posteriori.errors import DataError, ModelError
from posteriori.model.function import Function
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.network import Network


def circuit() -> Network:
    """c = a AND b by gate g1, d = a OR c by g2, and e = NOT d by g3."""
    nodes = {
        "a": _fair_input(),
        "b": _fair_input(),
        **_gate("g1", "c", operator.and_, "a", "b"),
        **_gate("g2", "d", operator.or_, "a", "c"),
        **_gate("g3", "e", lambda d: 1 - d, "d"),
    }
    return Network(nodes, title="Circuit")


def adder(bits: int = 32) -> Network:
    """A ripple-carry adder with five gates for each bit, any of which may fail.

    It adds the inputs a0, a1, … and b0, b1, … and the carry c0, the lowest bit first, and gives the
    sum s0, s1, … and a last carry. Each gate is named after its output wire: g_s3 drives s3.
    """
    if isinstance(bits, bool) or not isinstance(bits, int) or bits < 1:
        raise ModelError(f"An adder has a whole number of bits from 1, not {bits!r}.")
    nodes = {"c0": _fair_input()}
    for i in range(bits):
        a, b, carry, half, made, passed = (f"{wire}{i}" for wire in "abcxmp")
        nodes |= {a: _fair_input(), b: _fair_input()}
        for output, logic, *inputs in (
            (half, operator.xor, a, b),
            (f"s{i}", operator.xor, half, carry),
            (made, operator.and_, a, b),
            (passed, operator.and_, half, carry),
            (f"c{i + 1}", operator.or_, made, passed),
        ):
            nodes |= _gate(f"g_{output}", output, logic, *inputs)
    return Network(nodes, title=f"{bits}-bit adder")


def adder_findings(a: int, b: int, total: int, bits: int = 32) -> dict[str, int]:
    """The levels on the outer wires of an adder that was given `a` and `b` and showed `total`."""
    for value, width in (a, bits), (b, bits), (total, bits + 1):
        if not 0 <= value < 2**width:
            raise DataError(f"{value} does not fit in {width} bits.")
    levels = {"c0": 0, f"c{bits}": total >> bits}
    for wire, value in ("a", a), ("b", b), ("s", total):
        levels |= {f"{wire}{i}": value >> i & 1 for i in range(bits)}
    return levels


def _fair_input() -> Node:
    return Table([0, 1], [0.5, 0.5])


def _gate(name: str, output: str, logic: Callable[..., int], *inputs: str) -> dict[str, Node]:
    """A gate and its output wire. One gate in a hundred is abnormal, and then outputs at random."""

    def drive(health: str, *levels: int) -> int | dict[int, float]:
        return logic(*levels) if health == "normal" else {0: 0.5, 1: 0.5}

    return {
        name: Table(["normal", "abnormal"], [0.99, 0.01]),
        output: Function([0, 1], drive, parents=[name, *inputs]),
    }
