"""Smooths numbers whose first node is far vaguer than their noise.

A smoother subtracts from the prior variance, and would lose every digit. So it runs with a tame
prior, and the posterior of the first values is then corrected, and all others by regression on it.
"""

import copy
from collections.abc import Mapping

import numpy as np

from posteriori.arrays import Floats
from posteriori.engine.chains.frontier import EVIDENCE, SMOOTH
from posteriori.errors import ModelError
from posteriori.temporal.parameters import Parameters
from posteriori.temporal.steps import Steps
from posteriori.temporal.systems import NumberBeliefs, System

_VAGUE, _TOO_VAGUE = 100, 1e7  # a first sd over a tame one
_DEPTH = 3  # the generations through which a number is taken to be seen


def beliefs_of(
    system: System,
    parameters: Parameters,
    steps: Steps,
    z: Mapping[int, Floats],
    start: Floats,
    job: int,
    asked: list[int],
) -> NumberBeliefs:
    """As `System.run`."""
    tame = {} if steps.age or not steps.rows else _tame_sds(system, parameters)
    if job != SMOOTH or not tame or not asked:
        return system.run(parameters, steps, z, start, job, asked)
    firsts = [system.families[at].variable for at in tame]
    every = list(dict.fromkeys([*firsts, *asked]))

    def smoothed(moved: int | None) -> Floats:
        own = system.run(_tamed(parameters, tame, moved), steps, z, start, job, every).moments
        return np.stack(list(own.values()), axis=-1)

    # In units of the tame sds, the first values' prior is standard, so that moving its mean by one
    # moves every mean by its covariance with them. Axes are draws, rows, numbers and first values.
    means, variances = smoothed(None)
    covariances = np.stack([smoothed(at)[0] - means for at in tame], axis=-1)
    sds, begins, count = np.array([*tame.values()]), steps.bounds[:-1], len(tame)
    centres, wide = np.transpose(
        [[parameters.laws[at].intercept[0, 0], parameters.laws[at].sd[0, 0]] for at in tame]
    )
    old_mean = ((means[:, begins, :count] - centres) / sds)[..., None]
    old_precision = np.linalg.inv(covariances[:, begins, :count] / sds[:, None])
    sizes, axes = np.linalg.eigh(old_precision - np.eye(count))
    from_data = (axes * np.where(sizes > 1e-12, sizes, 0)[..., None, :]) @ axes.mT
    new_covariance = np.linalg.inv(from_data + np.diag((sds / wide) ** 2))
    shift = old_precision @ (new_covariance @ old_precision @ old_mean - old_mean)
    widening = old_precision @ new_covariance @ old_precision - old_precision
    series = np.arange(steps.series).repeat(np.diff(steps.bounds))
    means += (covariances @ shift[:, series])[..., 0]
    variances += np.vecdot(covariances @ widening[:, series], covariances)
    moments = {
        v: np.array([means[..., at], variances[..., at].clip(0)]) for at, v in enumerate(every)
    }
    filtered = system.run(parameters, steps, z, start, EVIDENCE, [])
    return filtered._replace(moments={v: moments[v] for v in asked})


def _tame_sds(system: System, parameters: Parameters) -> dict[int, float]:
    """For each first node without parents that is vague, its variable's noise."""
    noises, tame = _noises(system, parameters), {}
    for at, (v, node, discrete, numeric, stages) in system.families.items():
        sd, noise = float(parameters.laws[at].sd.max()), noises[v]
        if (
            stages == range(1)
            and not (discrete or numeric or node.is_uncertain)
            and sd > _VAGUE * noise > 0
        ):
            tame[at], name = noise, parameters.template.variables[v].name
            if sd > _TOO_VAGUE * noise and len(system.carried) > 1:
                raise ModelError(
                    f"The first sd of {name!r}, {sd:g}, is so far above the noise that rounding "
                    f"would spoil the answers. {_TOO_VAGUE * noise / 10:.0e} is vague enough."
                )
    return tame


def _noises(system: System, parameters: Parameters) -> dict[int, float]:
    """For each number, its own noise or, if more, the least with which a child shows it."""
    later = {at: f for at, f in system.families.items() if f.stages != range(1)}
    noises = dict.fromkeys(system.members, 0.0)
    noises |= {f.variable: float(parameters.laws[at].sd.max()) for at, f in later.items()}
    own = dict(noises)
    arcs = [
        (parent, f.variable, slope)
        for at, f in later.items()
        for (parent, _), slope in zip(
            f.numeric, abs(parameters.laws[at].slopes).max(axis=(0, 1)).tolist(), strict=True
        )
        if slope and parent != f.variable
    ]
    for _ in range(_DEPTH):
        shown: dict[int, float] = {}
        for parent, child, slope in arcs:
            shown[parent] = min(shown.get(parent, np.inf), noises[child] / slope)
        noises = {v: max(own[v], shown.get(v, 0)) for v in own}
    return noises


def _tamed(parameters: Parameters, sds: Mapping[int, float], moved: int | None) -> Parameters:
    """With these sds for some families, and with one's intercept moved by its sd."""
    tamed = copy.copy(parameters)
    tamed.laws, tamed.derived = dict(parameters.laws), {}
    for at, sd in sds.items():
        law = tamed.laws[at] = copy.copy(parameters.laws[at])
        law.intercept, law.sd = law.intercept + sd * (at == moved), np.full_like(law.sd, sd)
    return tamed
