"""Dynamic networks beside hmmlearn, dynamax and statsmodels, through the public calls.

python -m benchmarks.temporal [markov] [kalman] [coupled] [streaming] [growth]
"""

import functools
import itertools
import sys
from collections.abc import Callable

import numpy as np

import posteriori as po
from benchmarks.timing import duration, geometric_mean, median_seconds, print_table
from posteriori.engine import jit

STEPS, SYMBOLS = 100_000, 8


def hidden_markov(size: int) -> tuple[po.DynamicNetwork, tuple[np.ndarray, ...]]:
    rng = np.random.default_rng(size)
    start, moves = rng.dirichlet(np.ones(size)), rng.dirichlet(np.ones(size), size)
    moves, shown = (moves + np.eye(size)) / 2, rng.dirichlet(np.ones(SYMBOLS), size)
    nodes = {
        "x": po.Table(range(size), moves, [po.Previous("x")]),
        "y": po.Table(range(SYMBOLS), shown, ["x"]),
    }
    return po.DynamicNetwork(nodes, {"x": po.Table(range(size), start)}), (start, moves, shown)


def in_hmmlearn(start: np.ndarray, moves: np.ndarray, shown: np.ndarray):
    from hmmlearn.hmm import CategoricalHMM

    peer = CategoricalHMM(
        len(start), n_features=shown.shape[1], n_iter=1, init_params="", implementation="scaling"
    )
    peer.startprob_, peer.transmat_, peer.emissionprob_ = start, moves, shown
    return peer


def race(name: str, steps: int, ours: Callable, *peers: Callable) -> tuple[list[str], float]:
    own, *others = (each / steps for each in median_seconds(ours, *peers, budget=1.5))
    times = [f"{1e9 * each:,.0f}" for each in (own, *others)] + [""] * (2 - len(others))
    return [name, *times, f"{min(others) / own:.1f}"], min(others) / own


def markov_races(size: int) -> list[tuple[list[str], float]]:
    import jax
    from dynamax.hidden_markov_model import hmm_posterior_mode, hmm_smoother

    jax.config.update("jax_enable_x64", True)
    dynamic, (start, moves, shown) = hidden_markov(size)
    y, peer = dynamic.sample(STEPS, rng=0)["y"], in_hmmlearn(start, moves, shown)
    logs = jax.numpy.log(shown.T)
    smoother = jax.jit(lambda y: hmm_smoother(start, moves, logs[y]).smoothed_probs)
    mode = jax.jit(lambda y: hmm_posterior_mode(start, moves, logs[y]))

    def smoothed() -> dict:
        return dynamic.given({"y": y}).smoothed("x")

    def best() -> np.ndarray:
        return dynamic.given({"y": y}).most_probable()["x"]

    def one_pass() -> list[np.ndarray]:
        counts = dynamic.given({"y": y}).expected_counts().values()
        return [own / own.sum(axis=1, keepdims=True) for own in counts]

    def log_chance(x: np.ndarray) -> float:
        return np.log(start[x[0]]) + np.log(moves[x[:-1], x[1:]]).sum() + np.log(shown[x, y]).sum()

    smoothing = smoothed, lambda: peer.predict_proba(y[:, None]), lambda: np.asarray(smoother(y))
    paths = best, lambda: peer.decode(y[:, None])[1], lambda: np.asarray(mode(y))
    passes = one_pass, lambda: in_hmmlearn(start, moves, shown).fit(y[:, None])
    for other in smoothing[1:]:
        np.testing.assert_allclose(np.transpose([*smoothed().values()][:-1]), other(), atol=1e-8)
    np.testing.assert_allclose([log_chance(path()) for path in paths], log_chance(best()), 1e-12)
    for own, other in zip(
        one_pass(), ((fit := passes[1]()).transmat_, fit.emissionprob_), strict=True
    ):
        np.testing.assert_allclose(own, other, atol=1e-8)
    jobs = {"Smoothing": smoothing, "Best path": paths, "A pass of EM": passes}
    return [race(f"{name}, {size} states", STEPS, *own) for name, own in jobs.items()]


def markov() -> None:
    lines, ratios = zip(*[each for size in (4, 16, 64) for each in markov_races(size)], strict=True)
    print_table(
        ["ns a step", "Posteriori", "hmmlearn", "dynamax", "Ratio"],
        sorted(lines, key=lambda line: line[0][0]),
    )
    print(f"Geometric mean: {geometric_mean(ratios):.1f}\n")


def linear(size: int, readings: int) -> tuple[po.DynamicNetwork, np.ndarray, np.ndarray]:
    rng, hidden = np.random.default_rng(size), [f"x{at}" for at in range(size)]
    moves, shown = (
        0.95 * np.linalg.qr(rng.normal(size=(size, size)))[0],
        rng.normal(size=(readings, size)),
    )
    nodes = {
        x: po.Gaussian(0, 0.5, dict(zip(map(po.Previous, hidden), row, strict=True)))
        for x, row in zip(hidden, moves, strict=True)
    }
    nodes |= {
        f"y{at}": po.Gaussian(0, 1, dict(zip(hidden, row, strict=True)))
        for at, row in enumerate(shown)
    }
    return po.DynamicNetwork(nodes, dict.fromkeys(hidden, po.Gaussian(0, 1))), moves, shown


def kalman_race(size: int, readings: int, gaps: float) -> list[str]:
    """statsmodels is asked for the states' means and covariances alone."""
    from statsmodels.tsa.statespace import kalman_smoother

    dynamic, moves, shown = linear(size, readings)
    hidden, drawn = dynamic.variables[:size], dynamic.sample(STEPS, rng=0)
    y = np.column_stack([drawn[name] for name in dynamic.variables[size:]])
    y[np.random.default_rng(0).random(y.shape) < gaps] = np.nan
    rows = dict(zip(dynamic.variables[size:], y.T.copy(), strict=True))

    def theirs():
        matrices = {"design": shown, "transition": moves, "selection": np.eye(size)}
        peer = kalman_smoother.KalmanSmoother(
            readings, size, obs_cov=np.eye(readings), state_cov=np.eye(size) / 4, **matrices
        )
        peer.bind(y)
        peer.initialize_known(np.zeros(size), np.eye(size))
        return peer.smooth(kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV)

    def ours() -> dict:
        return dynamic.given(rows).smoothed(hidden)

    own, other = ours(), theirs()
    np.testing.assert_allclose([own[f"{x} mean"] for x in hidden], other.smoothed_state, atol=1e-6)
    np.testing.assert_allclose(
        [own[f"{x} sd"] ** 2 for x in hidden], other.smoothed_state_cov.diagonal().T, atol=1e-6
    )
    return [
        cell
        for cell in race(
            f"{size} states, {readings} readings, {gaps:.0%} gaps", STEPS, ours, theirs
        )[0]
        if cell
    ]


def kalman() -> None:
    lines = [kalman_race(*sizes, gaps) for gaps in (0, 0.2) for sizes in ((1, 1), (4, 2), (12, 6))]
    print_table(["Smoothing, ns a step", "Posteriori", "statsmodels", "Ratio"], lines)


def coupled_race(is_ring: bool, chains: int = 10, steps: int = 300) -> list[str]:
    """Each chain depends on its own last state and its neighbour's, and has a reading."""
    rng, bits = np.random.default_rng(0), np.indices((2,) * chains).reshape(chains, -1)
    nodes, moves, shown = {}, np.ones((2**chains,) * 2), []
    for at in range(chains):
        sources = [at, (at - 1) % chains][: 2 if at or is_ring else 1]
        rows, reading = rng.dirichlet([2, 2], (2,) * len(sources)), rng.dirichlet([2, 2], 2)
        nodes[f"x{at}"] = po.Table([0, 1], rows, [po.Previous(f"x{own}") for own in sources])
        nodes[f"y{at}"] = po.Table([0, 1], reading, [f"x{at}"])
        moves *= rows[*bits[sources]][:, bits[at]]
        shown.append(reading)
    hidden = [f"x{at}" for at in range(chains)]
    dynamic = po.DynamicNetwork(nodes, dict.fromkeys(hidden, po.Table([0, 1], [0.5, 0.5])))
    rows = {name: own for name, own in dynamic.sample(steps, rng=0).items() if name not in hidden}
    peer = in_hmmlearn(np.full(2**chains, 0.5**chains), moves, functools.reduce(np.kron, shown))
    symbols = np.ravel_multi_index(tuple(rows.values()), (2,) * chains)[:, None]
    jobs = (
        lambda: dynamic.given(rows).smoothed(hidden),
        lambda: bits @ peer.predict_proba(symbols).T,
    )
    np.testing.assert_allclose([jobs[0]()[f"{x}=1"] for x in hidden], jobs[1](), atol=1e-9)
    return [cell for cell in race("A ring" if is_ring else "A line", steps, *jobs)[0] if cell]


def coupled() -> None:
    print_table(
        ["Ten chains, ns a step", "Posteriori", "hmmlearn", "Ratio"],
        map(coupled_race, (False, True)),
    )


def streaming(calls: int = 2000) -> None:
    """Beside a prepared query of two unrolled steps, whose answer is read."""
    lines = []
    for name, dynamic, cells in (
        ("4 states", hidden_markov(4)[0], range(SYMBOLS)),
        ("A level", linear(1, 1)[0], [0.3, -1.2]),
    ):
        (hidden, seen), net = dynamic.variables, dynamic.unroll(2).prepare()
        history, cells = (
            dynamic.sample(10**6, rng=0)[seen],
            list(itertools.islice(itertools.cycle(cells), calls)),
        )
        early = late = dynamic.given({seen: history[:10]})
        for _ in range(10):
            late = late.then({seen: history}, keep=False)
        stream = [
            functools.partial(
                functools.reduce, po.Track.then, [{seen: [cell]} for cell in cells], own
            )
            for own in (early, late)
        ]

        def queries(net=net, cells=cells, seen=f"{seen}[1]", hidden=f"{hidden}[1]") -> list:
            return [net.given({seen: cell})[hidden] for cell in cells]

        times = [each / calls for each in median_seconds(*stream, queries, budget=2)]
        lines.append([name, *map(duration, times), f"{max(times[:2]) / times[2]:.1f}"])
    print_table(
        ["One `then`", "At step 10", "At step 10,000,000", "A prepared query", "Queries"], lines
    )


def growth() -> None:
    lines = []
    for name, dynamic in ("16 states", hidden_markov(16)[0]), ("4 numbers", linear(4, 2)[0]):
        hidden = [own for own in dynamic.variables if own[0] == "x"]
        rows = {
            own: column
            for own, column in dynamic.sample(10 * STEPS, rng=0).items()
            if own not in hidden
        }
        for question, names in (
            ("filtered", [hidden]),
            ("smoothed", [hidden]),
            ("most_probable", []),
        ):
            tables = {own: column[:STEPS] for own, column in rows.items()}, rows
            jobs = [functools.partial(ask, dynamic, own, question, names) for own in tables]
            short, long = median_seconds(*jobs, budget=1)
            lines.append(
                [f"{name}, {question}", duration(short), duration(long), f"{long / short:.1f}"]
            )
    print_table(["Steps", "100,000", "1,000,000", "Growth"], lines)


def ask(dynamic: po.DynamicNetwork, rows: dict, question: str, names: list) -> object:
    return getattr(dynamic.given(rows), question)(*names)


if __name__ == "__main__":
    jit.activate(eagerly=True)
    for table in markov, kalman, coupled, streaming, growth:
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table()
