"""Extends a circuit with its own reverse pass, so that one forward loop gives posteriors too."""

import numpy as np

from posteriori.arrays import Ints
from posteriori.engine.factors import Factors
from posteriori.engine.sparse.circuit import END, GROUP_START, Circuit, segments_of


def with_adjoints(factors: Factors, circuit: Circuit, asked: Ints) -> tuple[Circuit, Ints]:
    """Append the adjoints that the factors `asked` need, and then those factors' posteriors.

    The factors are in rising order, and tables need a circuit with no merged constants. Also
    returns a row for each: its number, its first cell, and where its posterior starts and ends.
    """
    terms, counts = circuit.terms.reshape(-1, 2).astype(np.int64), circuit.term_counts
    one, cells = factors.slots + len(circuit.constants) - 1, circuit.cells
    # Group f is factor f, then comes the one, and then the steps.
    entries = np.append(np.arange(factors.slots), np.sort(circuit.constants[:-1]))
    step_ends = circuit.segments[circuit.segments[:, GROUP_START] > 0, END]
    bounds = np.concatenate([entries.searchsorted(factors.value_start), [one + 1], step_ends])
    sizes, first_step = np.diff(bounds), len(factors.value_start)
    group_of = np.arange(len(sizes)).repeat(sizes)

    needed = np.isin(np.arange(len(sizes)), asked)
    operands = group_of[terms[(np.cumsum(counts) - counts)[bounds[first_step:-1]]]]
    for step, (left, right) in enumerate(operands[:-1].tolist(), first_step):
        needed[step] = needed[left] or needed[right]
    derived = np.flatnonzero(needed[group_of])[::-1]
    adjoint_of = np.full(cells, one)  # which is right for the total
    adjoint_of[derived] = cells + np.arange(len(derived))
    product, side = np.nonzero(needed[group_of[terms]])
    owners = adjoint_of[terms[product, side]] - cells
    above = adjoint_of[np.arange(cells).repeat(counts)[product]]
    adjoint_terms = np.column_stack([above, terms[product, 1 - side]])[owners.argsort(stable=True)]

    own = np.flatnonzero(np.isin(group_of, asked))
    terms = np.concatenate([terms, adjoint_terms, np.column_stack([own, adjoint_of[own]])])
    counts = np.append(np.bincount(owners, minlength=len(derived)), np.ones_like(own))
    groups = np.append(group_of[derived], len(sizes) + group_of[own])
    segments = np.vstack([circuit.segments, segments_of(cells, counts, groups)])
    ends = cells + len(derived) + sizes[asked].cumsum()
    places = np.column_stack([asked, bounds[asked], ends - sizes[asked], ends])
    return circuit._replace(terms=terms.astype(np.uint32).ravel(), segments=segments), places
