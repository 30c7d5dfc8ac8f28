import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import posteriori as po
from posteriori.forecasting.saving import from_data, to_data

NORMAL, POISSON = po.NormalModel(), po.PoissonModel()

BAD_DATA = {
    "position 1: successes cannot outnumber trials, but there are 9 in 5": lambda: (
        po.BinomialModel().update([1, 9], trials=5)
    ),
    "position 0: trials must be a whole number, 0 or more, but is nan": lambda: (
        po.BinomialModel().update(1, trials=None)
    ),
    "position 2: a count must be a whole number, 0 or more, but is -1": lambda: POISSON.update(
        [1, None, -1]
    ),
    "position (1, 0): a count must be a whole number, 0 or more, but is 2.5": lambda: (
        POISSON.update([[1, 2], [2.5, 3]])
    ),
    "position 1: exposure must be finite and not negative, but is nan": lambda: POISSON.update(
        [1, 2], exposure=[1, None]
    ),
    "2 events need an exposure above 0": lambda: POISSON.update(2, exposure=0),
    "must have matching shapes": lambda: POISSON.update([1, 2], exposure=[1, 2, 3]),
    "exposure has 3 entries, for one observation": lambda: POISSON.update([1], exposure=[1, 2, 3]),
    "takes no 'trials' here. It takes exposure": lambda: POISSON.update(1, trials=2),
    "position 0: an outcome must be true or false": lambda: po.BernoulliModel().update([2]),
    "censored must be true or false": lambda: po.ExponentialModel().update(1, censored=2),
    "at least the minimum 2, but is 1": lambda: po.ParetoModel(2).update([3, 1]),
    "must be positive and finite, but is 0": lambda: po.LogNormalModel().update([3, 0]),
    "beyond a float's range": lambda: po.WeibullModel(60).update(1e7),
    "is 'ten' at position 1": lambda: NORMAL.update([1, "ten"]),
    "must be numeric": lambda: NORMAL.update(np.array([1, 2], "timedelta64[D]")),
    "must be rectangular": lambda: NORMAL.update([[1, 2], [3]]),
    "sums overflow": lambda: NORMAL.update([1e200, -1e200]),
    "a weight must be finite and not negative": lambda: NORMAL.update([1, 2], weights=[1, -1]),
    "a group's code must be a whole number": lambda: NORMAL.update([1, 2], groups=[0, -1]),
    "below the model's 2 groups": lambda: NORMAL.broadcast_to((2,)).update(1, groups=2),
    "ambiguous": lambda: po.PoissonModel(po.Gamma([1, 2], 1)).update([3, 4]),
    "no maximum-likelihood estimate": lambda: (
        po.NormalModel.from_mean(0, 1, sd=1).update(3).plug_in()
    ),
    "level must be between 0 and 1, but is 95": lambda: po.Normal(0, 1).interval(95),
    "next must be a whole number": lambda: POISSON.update(1).chance_above(1, next=2.5),
    "must have 3 counts, not 2": lambda: po.MultinomialModel(categories=3).update([[1, 2]]),
    "as long as the earlier ones": lambda: (
        po.MultivariateNormalModel().update([1, 2]).update([1, 2, 3])
    ),
}

BAD_MODELS = {
    "Gamma's shape must be positive and finite, but is 0": lambda: po.Gamma(0, 1),
    "Beta's b must be positive and finite, but is nan at position 1": lambda: po.Beta(
        1, [1, np.nan]
    ),
    "positive definite": lambda: po.NormalInverseWishart([0, 0], 1, 3, [[1, 2], [2, 1]]),
    "df must be above 1": lambda: po.NormalInverseWishart([0, 0], 1, 1, np.eye(2)),
    "chances that sum to 1": lambda: po.Dirichlet.from_mean([0.5, 0.6], 1),
    "are not conjugate": lambda: po.NormalModel(po.Normal(0, 1), po.InverseGamma(1, 1)),
    "use CustomModel": lambda: po.PoissonModel(rate=po.LogNormal(0, 1)),
    "nothing is learnt": lambda: po.NormalModel(0, 1),
    "needs two different values": lambda: NORMAL.update([0.1] * 3).predictive(),
    "for group 1 from the data so far (observations: 1)": lambda: NORMAL.update(
        [1, 2, 3], groups=[0, 0, 1]
    ).predictive(),
    "not censored": lambda: po.ExponentialModel().update(5, censored=True).predictive(),
    "(observations: 0)": lambda: POISSON.predictive(),
    "gives no marginal likelihood": lambda: NORMAL.update([1, 2]).log_evidence,
    "only above 1 degree of freedom": lambda: NORMAL.update([1, 2]).predictive().mean(),
    "must share their prior": lambda: POISSON.merge(po.PoissonModel(po.Gamma(1, 1))),
    "must know every category": lambda: po.CategoricalModel(),
}


@pytest.mark.parametrize("message", BAD_DATA)
def test_bad_data(message):
    with pytest.raises(po.DataError, match=re.escape(message)):
        BAD_DATA[message]()


@pytest.mark.parametrize("message", BAD_MODELS)
def test_bad_models(message):
    with pytest.raises(po.ModelError, match=re.escape(message)):
        BAD_MODELS[message]()


def test_a_huge_group_code_is_refused_before_memory_is_taken():
    with pytest.raises(po.TooLarge, match="Number them from 0"):
        NORMAL.update([1, 2], groups=[0, 10**12])


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([3, None, 5], dtype="Int64"),
        pd.Series([3, pd.NA, 5], dtype=object),
        pl.Series([3, None, 5]),
        pa.array([3, None, 5]),
        np.ma.array([3, 0, 5], mask=[0, 1, 0]),
    ],
)
def test_a_gap_is_never_a_zero(column):
    assert POISSON.update(column).posterior == po.Gamma(8.5, 2)


def test_a_model_keeps_nothing_that_can_change():
    shapes = np.array([1.0, 2])
    model = po.PoissonModel(po.Gamma(shapes, 1)).update(np.ones((2, 1)))
    shapes[0] = 99
    assert model.prior.shape.tolist() == [1, 2]
    for array in model.prior.shape, model.posterior.shape, model.summary.events:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "eval"}, "'eval' is not one of"),
        ({"arguments": {"rate": {"family": "Gamma", "shape": -1, "rate": 1}}}, "must be positive"),
        ({"arguments": {"colour": 1}}, "does not fit"),
        ({"groups": [3]}, "does not fit groups"),
        ({"groups": [10**6, 10**6]}, "limit"),
        ({"summary": {"observations": -1}}, "not negative"),
    ],
)
def test_an_edited_file_is_checked(change, message):
    with pytest.raises(po.Error, match=message):
        from_data(to_data(POISSON.update([1, 2])) | change)


def test_a_model_of_censored_data_is_not_checked_against_uncensored_replicates():
    model = po.ExponentialModel().update([1, 5, 5], censored=[False, True, True])
    with pytest.raises(po.DataError, match="never censored"):
        model.check([1, 5, 5], max)
