"""How the nodes that stand for numbers are written in our model file, and read back."""

import math
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.formats.limits import MOST_CELLS
from posteriori.formats.native_entries import number, of_type, with_entries
from posteriori.formats.native_rows import Entries, Variables, parent_named, rows_in, rows_of
from posteriori.model.gaussian import Gaussian
from posteriori.model.measurement import Measurement
from posteriori.model.node import Node, checked_annotations, checked_parents
from posteriori.model.regression import Regression
from posteriori.model.rows import numbers, read_only
from posteriori.model.scale import Scale
from posteriori.model.utility import Utility

_LARGEST = 1e300  # so that sums stay finite


def write_measurement(node: Measurement) -> Entries:
    from posteriori.forecasting.saving import to_data

    return {"parents": node.parents, "pooled": node.pooled, "model": to_data(node.model)}


def read_measurement(_: object, entry: Entries, variables: Variables) -> Node:
    from posteriori.forecasting.saving import from_data

    return Measurement(from_data(entry.pop("model")), **entry)


def write_utility(node: Utility) -> Entries:
    columns = {"value": node.values.ravel().tolist(), "slopes": _slopes_by_row(node)}
    return {"parents": node.discrete_parents, "rows": rows_of(node, columns)}


def read_utility(_: object, entry: Entries, variables: Variables) -> Node:
    shape, rows = rows_in(entry, variables, ("value",), ("slopes",))
    values = _column([row["value"] for row in rows], shape)
    return Utility(values, slopes=_slopes(rows, shape), **entry)


def write_gaussian(node: Gaussian) -> Entries:
    intercept, sd = node.intercept.ravel().tolist(), node.sd.ravel().tolist()
    rows = rows_of(node, {"intercept": intercept, "slopes": _slopes_by_row(node), "sd": sd})
    scale = {"scale": _scale_entries(node.scale)} if node.scale else {}
    return {"parents": node.discrete_parents, **scale, "rows": rows}


def read_gaussian(_: object, entry: Entries, variables: Variables) -> Node:
    shape, rows = rows_in(entry, variables, ("intercept", "sd"), ("slopes",))
    intercept, sd = (_column([row[key] for row in rows], shape) for key in ("intercept", "sd"))
    scale = _scale(entry.pop("scale")) if "scale" in entry else None
    return Gaussian(intercept, sd, _slopes(rows, shape), **entry).replace(scale=scale)


def write_regression(node: Regression) -> Entries:
    return {
        "parents": node.discrete_parents,
        "numeric_parents": node.numeric_parents,
        "split": node.split,
        "scale": _scale_entries(node.scale),
        "prior_freedom": node.prior_freedom,
        "prior": iter(node.prior.tolist()),
        "products": iter(node.products.tolist()),
    }


def read_regression(_: object, entry: Entries, variables: Variables) -> Node:
    discrete = [parent_named(name, variables) for name in checked_parents(entry.pop("parents", ()))]
    numeric = checked_parents(entry.pop("numeric_parents", ()))
    split, sizes = of_type(entry.pop("split", 0), int, "split"), [v.size for v in discrete]
    terms = 2 + sum(sizes[split:]) + len(numeric)
    if not 0 <= split <= len(sizes) < 63 or math.prod(sizes) * terms > MOST_CELLS:
        raise ModelError(
            f"split must lie from 0 to {len(sizes)}, and the parents' joint states times the terms "
            f"must be at most {MOST_CELLS:,}."
        )
    prior = _matrices(entry.pop("prior"), (terms, terms), "The prior")
    shape = (math.prod(sizes[:split]), terms, terms)
    products = _matrices(entry.pop("products"), shape, "The products")
    freedom = number(entry.pop("prior_freedom"))
    try:
        np.linalg.cholesky([prior, *(prior + products)])
    except np.linalg.LinAlgError:
        raise ModelError("The prior must be positive definite, with the products too.") from None
    if freedom <= 0 or (products[:, 0, 0] < 0).any():
        raise ModelError("prior_freedom must be above 0, and each count of rows 0 or more.")
    node = Regression.before_data(_scale(entry.pop("scale")), discrete, numeric, split)
    checked_parents(node.parents)
    annotations: Any = entry
    return node.replace(
        prior=prior, products=products, prior_freedom=freedom, **checked_annotations(annotations)
    )


def _matrices(given: Any, shape: tuple[int, ...], what: str) -> Floats:
    array = numbers(given, what)
    if array.shape != shape or not (abs(array) < _LARGEST).all():
        raise ModelError(f"{what} must hold finite numbers in the shape {shape}.")
    return read_only(array)


def _scale_entries(scale: Any) -> Entries:
    return {key: np.asarray(value).item() for key, value in scale._asdict().items()}


def _scale(given: Any) -> Scale:
    with_entries(given, "The scale", Scale._fields)
    is_curved = of_type(given.pop("is_curved"), bool, "is_curved")
    scale = Scale(is_curved=is_curved, **{key: number(value) for key, value in given.items()})
    if min(scale.width, scale.unit) <= 0 or scale.low > scale.high:
        raise ModelError("A scale's width and unit must be above 0, and its low at most its high.")
    return scale


def _slopes_by_row(node: Gaussian) -> list[dict[str, float]]:
    rows = zip(*[slopes.ravel().tolist() for slopes in node.slopes.values()], strict=True)
    return [dict(zip(node.slopes, row, strict=True)) for row in rows]


def _slopes(rows: list[Entries], shape: list[int]) -> dict[str, Floats]:
    each = [of_type(row.get("slopes", {}), dict, "A row's slopes") for row in rows]
    if any(slopes.keys() != each[0].keys() for slopes in each):
        raise ModelError("Every row needs a slope on the same parents, if only 0.")
    return {name: _column([slopes[name] for slopes in each], shape) for name in each[0]}


def _column(values: list[Any], shape: list[int]) -> Floats:
    """One number from each row, with an axis for each parent."""
    return np.reshape(list(map(number, values)), shape)
