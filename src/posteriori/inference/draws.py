"""Draws of the numbers, once every variable with states has one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from posteriori.arrays import Codes, Floats, Ints, joint_codes
from posteriori.compilation.compiled import CompiledModel
from posteriori.compilation.equations import LinearSystem, as_observed
from posteriori.engine.jit import packed

if TYPE_CHECKING:
    from numpy.random import Generator


def drawn_numbers(
    model: CompiledModel, states: Codes | Ints, values: Mapping[int, Floats], rng: "Generator"
) -> dict[int, Floats]:
    """Every number in each row: its value, or a draw given the row where that is NaN or absent."""
    drawn = _linear(model.base.derived(LinearSystem), states, values, rng) if model.linear else {}
    for v, variable in model.measured.items():
        if v in values and not np.isnan(values[v]).any():
            drawn[v] = values[v]
        else:
            parents, sizes = (
                model.directed("").parents[v],
                packed([u.size for u in model.variables]),
            )
            drawn[v] = variable.predictives[joint_codes(states, parents, sizes)].rvs(rng=rng)
    for v, own in values.items():
        drawn[v] = np.where(own == own, own, drawn[v])
    return drawn


def _linear(
    system: LinearSystem, states: Codes | Ints, values: Mapping[int, Floats], rng: "Generator"
) -> dict[int, Floats]:
    """Those above a finding are drawn together, and the rest one by one from their predictives."""
    known = np.full(states.shape, np.nan)
    system.scaled(values, known)
    used = system.with_ancestors(known == known)
    known[system.switches] = states[system.switches]

    if len(rows := np.flatnonzero((used & np.isnan(known)).any(axis=0))):
        noise = rng.standard_normal((len(rows), len(system.order)))
        members = system.members(system.order, system.order)
        drawn = system.solved(members, as_observed(known, rows), used, noise).means
        known[packed(system.order)[:, None], rows] = drawn.T
    for v in system.order:
        if len(rows := np.flatnonzero(np.isnan(known[v]))):
            centre, spread, df = system.nodes[v].student(
                *system.inputs(v, as_observed(known, rows))
            )
            noise = rng.standard_t(df) if v in system.uncertain else rng.standard_normal(len(df))
            known[v, rows] = centre + spread * noise
    return {v: n.scale.inverse(known[v]) if n.scale else known[v] for v, n in system.nodes.items()}
