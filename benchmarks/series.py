"""How often a forecast in time holds the next value, and how it scores on real series.

python -m benchmarks.series simulated
python -m benchmarks.series real        # needs statsmodels, for its data and as the peer
python -m benchmarks.series speed
"""

import sys
import time
import warnings
from importlib import import_module

import numpy as np
from scipy import stats

import posteriori as po
from benchmarks.timing import print_table

LEVEL, LOWEST, HIGHEST = 0.9, 0.85, 0.95
REPEATS = {20: 100, 200: 25}
FUTURES, AHEAD, ORIGINS = 400, 6, 40


def shocks(n, draw):
    """Rows that differ only in their last steps, so that one fit is tried on many futures."""
    return np.hstack([np.tile(draw(n - AHEAD), (FUTURES, 1)), draw((FUTURES, AHEAD))])


def walk(rng, n, sd):
    return np.cumsum(shocks(n, lambda size: rng.normal(0, sd, size)), axis=1)


def noise(rng, n):
    return shocks(n, lambda size: rng.normal(size=size))


def jumps(rng, n):
    return np.cumsum(shocks(n, lambda size: rng.normal(0, 6, size) * (rng.random(size) < 0.03)), 1)


def season(rng, n):
    return 3 * rng.normal(size=12)[np.arange(n) % 12]


def counts(rng, rates):
    y = rng.poisson(rates)
    y[:, :-AHEAD] = y[0, :-AHEAD]
    return y


def rain(rng, n):
    return shocks(n, lambda size: rng.exponential(5, size) * (rng.random(size) < 0.4))


TRUTHS = {
    "steady": noise,
    "drifting": lambda rng, n: walk(rng, n, 0.5) + noise(rng, n),
    "random walk": lambda rng, n: walk(rng, n, 1),
    "trending": lambda rng, n: np.cumsum(0.5 + walk(rng, n, 0.05), axis=1) + noise(rng, n),
    "seasonal": lambda rng, n: season(rng, n) + walk(rng, n, 0.3) + noise(rng, n),
    "jumping": lambda rng, n: jumps(rng, n) + noise(rng, n),
    "drifting, with outliers": lambda rng, n: (
        walk(rng, n, 0.3) + shocks(n, lambda size: rng.standard_t(2, size))
    ),
    "growing": lambda rng, n: np.exp(0.02 * np.arange(n) + walk(rng, n, 0.05) + noise(rng, n) / 10),
    "counts near 3": lambda rng, n: counts(rng, 3 * np.exp(walk(rng, n, 0.05))),
    "rain, on 40% of steps": rain,
}


def share_held(predictive, values, has_ties):
    """A count or a zero at an end of the interval is inside it in part."""
    if not has_ties:
        low, high = predictive.interval(LEVEL)
        return np.mean((low <= values) & (values <= high))
    values, repeats = np.unique(values, return_counts=True)
    below, upto = predictive.cdf([values - 1e-6, values])
    ranks = below + (upto - below) * (np.arange(100)[:, None] + 0.5) / 100
    return np.average((abs(ranks - 0.5) < LEVEL / 2).mean(axis=0), weights=repeats)


def trial(name, n, rng):
    """The shares held at the first and at the last step ahead, and whether a change was told."""
    y = TRUTHS[name](rng, n + AHEAD)
    model = po.forecast(y[0, :n], time=np.arange(n).astype("datetime64[M]"))
    has_ties = name.startswith(("counts", "rain"))
    held = (share_held(model.predictive(k), y[:, n + k - 1], has_ties) for k in (1, AHEAD))
    return *held, bool(model.changes)


def study(name, n):
    """The mean share of next values that was held, and a row of the table."""
    rng = np.random.default_rng([n, *name.encode()])
    *held, changed = np.transpose([trial(name, n, rng) for _ in range(REPEATS[n])])
    shown = (f"{each.mean():.1%} ± {stats.sem(each):.1%}" for each in held)
    return held[0].mean(), [name, str(n), *shown, f"{changed.mean():.0%}"]


def simulated():
    means, rows = zip(*(study(name, n) for name in TRUTHS for n in REPEATS), strict=True)
    print_table(["Series", "Values", "Held next", f"Held {AHEAD} ahead", "With a change"], rows)
    if not LOWEST <= min(means) <= max(means) <= HIGHEST:
        sys.exit(
            f"A next value's interval holds less than {LOWEST:.0%} or more than {HIGHEST:.0%}."
        )


def real_series():
    """By name: the values, and the months in a step."""

    def table(name):
        return import_module(f"statsmodels.datasets.{name}").load_pandas().data

    macro = table("macrodata")
    return {
        "Nile": (table("nile")["volume"], 12),
        "Sunspots": (table("sunspots")["SUNACTIVITY"], 12),
        "CO2, monthly": (table("co2")["co2"].resample("MS").mean(), 1),
        "El Niño": (table("elnino").drop(columns="YEAR").to_numpy().ravel(), 1),
        "Electrical equipment": (table("elec_equip").iloc[:, 0], 1),
        "US GDP": (macro["realgdp"], 3),
        "US unemployment": (macro["unemp"], 3),
        "US inflation": (macro["infl"], 3),
    }


def peer(past, months):
    """The next value by the structural model of the least AIC, with its best variances."""
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    seasons = [None] if months == 12 else [None, 12 // months]
    with warnings.catch_warnings(action="ignore"):
        fits = [
            UnobservedComponents(past, level, seasonal=each, loglikelihood_burn=13).fit(disp=False)
            for level in ("local level", "local linear trend")
            for each in seasons
        ]
    forecast = min(fits, key=lambda fit: fit.aic).get_forecast(1)
    return stats.norm(forecast.predicted_mean[0], forecast.se_mean[0])


def real():
    """Each forecast is fitted anew, on the values before the one that scores it."""
    rows = []
    for name, (values, months) in real_series().items():
        y = np.asarray(values, float)
        dates = (np.arange(len(y)) * months).astype("datetime64[M]")
        spread = np.linspace(len(y) // 2, len(y) - 1, ORIGINS).astype(int)
        origins, scores = range(20, len(y)) if name == "Nile" else spread, []
        for n in origins:
            ours = po.forecast(y[:n], time=dates[:n]).predictive()
            each = ours, peer(y[:n], months), po.forecast(y[:n]).predictive()
            scores.append([(d.logpdf(y[n]), abs(d.cdf(y[n]) - 0.5) < LEVEL / 2) for d in each])
        lead = np.subtract(*np.array(scores)[:, :2, 0].T)
        shown = [f"{score:.2f} ({share:.0%})" for score, share in np.mean(scores, axis=0)]
        rows.append(
            [name, str(len(origins)), *shown, f"{lead.mean():+.2f} ± {stats.sem(lead):.2f}"]
        )
    print_table(["Series", "Forecasts", "In time", "statsmodels", "Ignoring time", "Lead"], rows)


def speed():
    rng, rows = np.random.default_rng(0), []
    po.forecast([1.5, 2, 4], time=[1, 2, 3])
    for n in 100, 1000, 10_000, 100_000:
        rows.append([f"{n:,}"])
        y = np.cumsum(rng.normal(size=n))
        for period in 1, 12, 52:
            start = time.process_time()
            po.forecast(y, time=np.arange(n), season=period).predictive(range(1, 13)).interval()
            rows[-1].append(f"{time.process_time() - start:.2f} s")
    print_table(["Values", "No season", "Season of 12", "Season of 52"], rows)


if __name__ == "__main__":
    {"simulated": simulated, "real": real, "speed": speed}[sys.argv[1]]()
