"""Pooled models: their error, their growth with the groups, and the rat tumours beside NumPyro."""

import tracemalloc

import numpy as np

import posteriori as po
from benchmarks.timing import duration, median_seconds, print_table, seconds, shared


def pooled(successes, trials):
    return po.BinomialModel(po.Pooled()).update(successes[:, None], trials=trials[:, None])


def suppliers(groups: int):
    """The true chances of a defect, the defects and the parts."""
    rng = np.random.default_rng(0)
    truth, parts = rng.beta(4, 170, groups), rng.integers(3, 15, groups)
    return truth, rng.binomial(parts, truth), parts


def errors() -> list[str]:
    truth, defects, parts = suppliers(200)
    apart = po.BinomialModel().update(defects[:, None], trials=parts[:, None])
    ours, theirs = (
        np.mean((each.posterior.mean() - truth) ** 2) for each in (pooled(defects, parts), apart)
    )
    return ["200 suppliers", f"{ours:.2e}", f"{theirs:.2e}", f"{ours / theirs:.3f}"]


def cost(kind: str, groups: int) -> tuple[float, int]:
    """The time and the peak memory from the data to every group's posterior mean."""
    truth, defects, parts = suppliers(groups)
    hours = np.random.default_rng(1).uniform(3, 15, (groups, 1))  # no two groups are alike
    jobs = {
        "chances": lambda: pooled(defects, parts),
        "rates": lambda: po.PoissonModel(po.Pooled()).update(defects[:, None], exposure=hours),
        "means": lambda: po.NormalModel(po.Pooled(), 1 / hours[:, 0]).update(50 * truth[:, None]),
    }
    [time] = median_seconds(lambda: jobs[kind]().posterior.mean())
    tracemalloc.start()
    jobs[kind]().posterior.mean()
    _, memory = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return time, memory


def growth(kind: str) -> list[str]:
    (time, memory), (more_time, more_memory) = cost(kind, 10_000), cost(kind, 100_000)
    ratios = f"{more_time / time:.1f}", f"{more_memory / memory:.1f}"
    return [kind, duration(more_time), f"{more_memory / 1e6:.0f} MB", *ratios]


def by_numpyro(tumours, rats):
    """NUTS on the two hyperparameters alone, for 2,500 steps."""
    import jax
    import numpyro
    from numpyro import distributions as dist
    from numpyro.infer import MCMC, NUTS

    def model():
        mean = numpyro.sample("mean", dist.Uniform())
        spread = numpyro.sample("spread", dist.Uniform(0, 10))
        a, b = mean / spread**2, (1 - mean) / spread**2
        numpyro.sample("tumours", dist.BetaBinomial(a, b, rats), obs=tumours)

    chain = MCMC(NUTS(model), num_warmup=500, num_samples=2000, progress_bar=False)
    chain.run(jax.random.PRNGKey(0))
    mean, spread = (np.asarray(chain.get_samples()[name])[:, None] for name in ("mean", "spread"))
    return ((mean / spread**2 + tumours) / (spread**-2 + rats)).mean(axis=0)


def rat_tumours() -> list[str]:
    import numpyro.infer  # noqa: F401  (neither side's imports are timed)

    tumours, rats = np.loadtxt(shared("data", "rat_tumors.csv"), delimiter=",", skiprows=6).T
    answers = []
    ours = seconds(lambda: answers.append(pooled(tumours, rats).posterior.mean()))
    theirs = seconds(lambda: answers.append(by_numpyro(tumours, rats)))
    np.testing.assert_allclose(*answers, atol=0.003)
    return ["rat tumours", duration(ours), duration(theirs), f"{theirs / ours:.0f}"]


def main() -> None:
    print_table(["squared error", "pooled", "apart", "ratio"], [errors()])
    print()
    heading = ["100,000 groups", "time", "memory", "time over 10,000's", "memory over 10,000's"]
    print_table(heading, map(growth, ("chances", "rates", "means")))
    print()
    print_table(["one call each", "Posteriori", "NumPyro", "times faster"], [rat_tumours()])


if __name__ == "__main__":
    main()
