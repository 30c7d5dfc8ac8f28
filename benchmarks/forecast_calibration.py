"""How often `forecast` with no options holds a new value, and how seldom it doubts a true model."""

import numpy as np
from scipy import stats

import posteriori as po
from benchmarks.timing import print_table
from posteriori.forecasting.doubts import doubts

LEVEL, LOWEST, HIGHEST = 0.9, 0.87, 0.93
REPEATS = {15: 200, 200: 30}
TRUTHS = {
    "normal": (stats.norm(50, 10), po.NormalModel()),
    "log-normal": (stats.lognorm(1), po.LogNormalModel()),
    "heavy-tailed (t, 3 df)": (stats.t(3), po.StudentTModel()),
    "bursty counts": (stats.nbinom(1.5, 0.1), po.NegativeBinomialModel()),
    "Weibull, 30% censored": (stats.weibull_min(1.5, scale=100), po.WeibullModel()),
}


def coverage(predictive, truth) -> float:
    """The truth's probability of the interval. A count at an end is inside it in part."""
    low, high = predictive.interval(LEVEL)
    if not hasattr(truth, "pmf"):
        return truth.cdf(high) - truth.cdf(low)
    k = np.arange(low, high + 1)
    inside = np.diff(np.clip(predictive.cdf([k - 1, k]), (1 - LEVEL) / 2, (1 + LEVEL) / 2), axis=0)
    return truth.pmf(k) @ (inside[0] / predictive.pmf(k))


def trial(name: str, size: int, rng: np.random.Generator) -> tuple[float, bool]:
    truth, family = TRUTHS[name]
    x, more = truth.rvs(size, random_state=rng).astype(float), {}
    if "censored" in name:
        ends = rng.weibull(1.5, size) * 100 * (7 / 3) ** (1 / 1.5)
        x, more = np.minimum(x, ends), {"censored": ends < x}
    doubted = doubts(family.update(x, **more), x, np.zeros(size, int), more)
    return coverage(po.forecast(x, **more).predictive(), truth), bool(doubted)


def main() -> None:
    rng, rows, means = np.random.default_rng(0), [], []
    for name in TRUTHS:
        for size, repeats in REPEATS.items():
            held, doubted = np.transpose([trial(name, size, rng) for _ in range(repeats)])
            means.append(held.mean())
            shown = (
                f"{held.mean():.1%} ± {stats.sem(held):.1%}",
                f"{doubted.sum():.0f} of {repeats}",
            )
            rows.append([name, size, *shown])
    print_table(["data", "values", "held by the 90% interval", "true family doubted"], rows)
    if not LOWEST <= min(means) <= max(means) <= HIGHEST:
        raise SystemExit(f"Each must lie from {LOWEST:.0%} to {HIGHEST:.0%}.")


if __name__ == "__main__":
    main()
