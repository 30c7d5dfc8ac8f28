"""Sums of products in logs, from an exponential for each entry, against the sum of every term."""

import numpy as np
import pytest

from posteriori.engine.dense import array_products
from posteriori.engine.dense.arithmetic import LOG_MAX, LOG_SUM


@pytest.mark.parametrize("mode", [LOG_SUM, LOG_MAX])
@pytest.mark.parametrize("spread", [1, 150, 400, 1e5])
@pytest.mark.parametrize("shape", [(1, 2, 40, 3, 1), (1, 2, 3, 90, 1), (5, 3, 2, 4, 7)])
def test_no_term_is_lost_however_far_apart_they_lie(shape, spread, mode, monkeypatch):
    monkeypatch.setattr(array_products, "PIECE", 30)
    monkeypatch.setattr(array_products, "FEW_PRODUCTS", 0)
    (o, p, q, r, i), rng = shape, np.random.default_rng(0)
    x, y = (spread * rng.normal(size=own) for own in [(o, p, r, i), (o, r, q, i)])
    x[rng.random(x.shape) < 0.4], y[rng.random(y.shape) < 0.4] = -np.inf, -np.inf
    out = np.empty((o, p, q, i))
    for part in range(4):
        array_products.multiply_share(x, y, mode, out, part, 4)
    expected = (np.maximum if mode == LOG_MAX else np.logaddexp).reduce(
        x[:, :, :, None] + y[:, None], axis=2
    )
    np.testing.assert_allclose(out, expected, rtol=1e-14, atol=1e-12)
