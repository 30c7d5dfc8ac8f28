"""Default random numbers: repeatable, and never shared between two models."""

import hashlib
import itertools
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import numpy as np

from posteriori.distributions.distribution import Distribution
from posteriori.distributions.rules import Seed

OwnSeed: TypeAlias = Seed | Literal["own"]

_twins: dict[int, Iterator[int]] = {}  # numbers the models that have drawn with each digest


def digest(belief: Distribution) -> int:
    """A seed that depends on the parameters alone, in every process."""
    hashed = hashlib.blake2b(type(belief).__name__.encode(), digest_size=8)
    for value in belief.parameters.values():
        hashed.update(np.asarray(value, "<f8").tobytes())
    return int.from_bytes(hashed.digest())


def generator(rng: OwnSeed, owner: Any, belief: Distribution) -> np.random.Generator:
    """The generator for `rng`. The seed "own" comes from the owner's belief about its parameters.

    Owners with equal beliefs, as in an A/A test, are numbered in the order of their first draws.
    """
    if not (isinstance(rng, str) and rng == "own"):
        return np.random.default_rng(rng)
    if "_seed" not in vars(owner):
        key = digest(belief)
        vars(owner).setdefault("_seed", (key, next(_twins.setdefault(key, itertools.count()))))
    return np.random.default_rng(owner._seed)
