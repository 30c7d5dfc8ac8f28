"""What is known about an observation besides its value, and when a default may stand for it."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from posteriori.distributions.rules import COUNT, FLAG, NON_NEGATIVE, Rule
from posteriori.errors import DataError


class Covariate(NamedTuple):
    """Something known about an observation besides its value, such as its exposure."""

    name: str
    default: float
    rule: Rule


EXPOSURE = Covariate("exposure", 1, NON_NEGATIVE)
TRIALS = Covariate("trials", 1, COUNT)
CENSORED = Covariate("censored", False, FLAG)


def with_defaults(
    model: object, given: Mapping[str, Any], taken: Iterable[Covariate], required: Collection[str]
) -> dict[str, Any]:
    """A value for each covariate that is `taken`. The `required` ones have no default."""
    values = {name: given.get(name, default) for name, default, _ in taken}
    for name in given:
        if name not in values:
            advice = f"It takes {' and '.join(values)}." if values else "Leave it out."
            raise DataError(f"{type(model).__name__} takes no {name!r} here. {advice}")
    if required:
        require_covariates(model, filter(values.__contains__, required), given)
    return values


def require_covariates(model: object, needed: Iterable[str], given: Mapping[str, Any]) -> None:
    for name in needed:
        if name not in given:
            raise DataError(
                f"This {type(model).__name__}'s data came with {name}, so no value is assumed "
                f"for new observations. Give {name}=."
            )
