"""Simulated series. Each has its own draw of the uncertain parameters."""

import numpy as np

from posteriori.arrays import Floats, Seed
from posteriori.engine.chains.program import BARREN, HIDDEN, foresee, simulate
from posteriori.engine.limits import Limits
from posteriori.errors import TooLarge
from posteriori.model.decision import taken
from posteriori.queries.sampling import Columns, checked_count, labels_of
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.states import States
from posteriori.temporal.steps import Steps, groups_of
from posteriori.temporal.template import Template


def simulated(template: Template, steps: int, series: int, seed: Seed) -> Columns:
    """A column for each variable, with one series after another."""
    taken({template.variables[f.variable].name: f.node for f in template.families}, {})
    steps, series, rng = (
        checked_count(steps, "steps"),
        checked_count(series, "series"),
        np.random.default_rng(seed),
    )
    states, shape = template.derived(States), (len(template.variables), steps * series)
    draws = max(series, 1) if any(node.is_uncertain for node in template.nodes) else 1
    Limits().check_memory(
        64.0 * shape[0] * shape[1] + 24.0 * draws * states.entries, f"Drawing {shape[1]:,} rows"
    )
    parameters, codes = Parameters(template, None, draws, rng), np.full(shape, HIDDEN, np.int32)
    codes[template.numeric] = BARREN
    foresee(simulate, 10 * codes.size)
    simulate(states.program, parameters.weights, codes, steps, rng.random(shape))
    rows = Steps(codes, {}, steps * np.arange(series + 1))
    z = _numbers(parameters, rows, rng) if template.numeric and codes.size else np.empty(shape)
    if template.numeric and not np.isfinite(z[template.numeric]).all():
        raise TooLarge("The numbers grow past the largest. Check the slopes, or take fewer steps.")
    numbers = {
        v: template.scales[v].inverse(z[v]) if v in template.scales else z[v]
        for v in template.numeric
    }
    return {
        variable.name: numbers[v] if v in numbers else labels_of(variable)[codes[v]]
        for v, variable in enumerate(template.variables)
    }


def _numbers(parameters: Parameters, steps: Steps, rng: "np.random.Generator") -> Floats:
    """Each is its noise plus slopes times earlier ones, so all solve one triangular system."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve_triangular

    template, ages = parameters.template, steps.ages()
    ranks = np.zeros((len(template.variables), len(template.stages)), np.int64)
    for stage, order in enumerate(template.stages):
        ranks[[template.families[at].variable for at in order], stage] = range(len(order))
    starts = np.arange(steps.rows)
    cell = starts * len(ranks) + ranks[:, ages.clip(max=template.last_stage)]
    cell[: template.static] = cell[: template.static, starts - ages]
    draws = np.cumsum(ages == 0) % parameters.draws
    noise, sizes = np.zeros(cell.size), [variable.size for variable in template.variables]
    system = sparse.eye_array(cell.size, format="csr")
    for at, law in parameters.laws.items():
        v, _, discrete, numeric, stages = template.families[at]
        rows = np.flatnonzero(steps.within(stages, template.last_stage))
        groups, own = groups_of(steps.codes, discrete, sizes, rows), draws[rows] - 1
        noise[cell[v, rows]] = law.draw((), own, groups, rng)
        for axis, (parent, lag) in enumerate(numeric):
            places = cell[v, rows], cell[parent, rows - lag]
            system = system - sparse.csr_array(
                (law.slopes[own, groups, axis], places), system.shape
            )
    return np.asarray(spsolve_triangular(system, noise, unit_diagonal=True)[cell])
