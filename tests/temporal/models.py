"""Seeded random dynamic networks, and their answers from the unrolled network."""

import numpy as np

import posteriori as po

YES_NO = ["yes", "no"]


def umbrella():
    return po.DynamicNetwork(
        {
            "rain": po.Table(YES_NO, [[0.7, 0.3], [0.3, 0.7]], [po.Previous("rain")]),
            "umbrella": po.Table(YES_NO, [[0.9, 0.1], [0.2, 0.8]], ["rain"]),
        },
        first={"rain": po.Table(YES_NO, [0.5, 0.5])},
    )


def wear(strength=10):
    states = ["sound", "failed"]
    part = po.Table(states, [[0.9, 0.1], [0, 1]], [po.Previous("part")], strength=strength)
    return po.DynamicNetwork({"part": part}, first={"part": po.Table(states, [1, 0])})


def local_level(start=1000, spread=1000, drift=1469.1**0.5, noise=15099**0.5):
    return po.DynamicNetwork(
        {
            "level": po.Gaussian(0, drift, {po.Previous("level"): 1}),
            "value": po.Gaussian(0, noise, {"level": 1}),
        },
        first={"level": po.Gaussian(start, spread)},
    )


def hidden_markov(rng, states, symbols=3, zeros=False):
    moves = rng.dirichlet(np.ones(states), states)
    if zeros:
        moves *= np.triu(np.ones((states, states)))
    return po.DynamicNetwork(
        {
            "x": po.Table(range(states), moves / moves.sum(1, keepdims=True), [po.Previous("x")]),
            "y": po.Table(range(symbols), rng.dirichlet(np.ones(symbols), states), ["x"]),
        },
        first={"x": po.Table(range(states), rng.dirichlet(np.ones(states)))},
    )


def random_network(rng, discrete=3, linear=0, readings=0, switches=False):
    """With static variables and lags up to 2. Names are s (static), d, x (linear), r (reading)."""
    sizes = {"s": 2} if discrete and rng.random() < 0.5 else {}
    sizes |= {f"d{at}": int(rng.integers(2, 4)) for at in range(discrete)}
    numbers = ["sx"] * int(linear and rng.random() < 0.5) + [f"x{at}" for at in range(linear)]

    def some(names, own, most):
        """Earlier names in this step, and any in earlier steps."""
        now = names[: names.index(own)] if own in names else names
        past = [po.Previous(n, lag) for n in names if n[0] != "s" for lag in (1, 1, 2)]
        choices = now + past
        picks = rng.integers(len(choices), size=rng.integers(most + 1)) if choices else []
        return list(dict.fromkeys([choices[at] for at in picks]))

    def node(name, parents, slopes):
        shape = [sizes[getattr(parent, "name", parent)] for parent in parents]
        if name in sizes:
            rows = rng.dirichlet(np.ones(sizes[name]), shape) * (
                rng.random((*shape, sizes[name])) > 0.15
            )
            rows[..., 0] += 0.01
            return po.Table(range(sizes[name]), rows / rows.sum(-1, keepdims=True), parents)
        by_name = {parent: rng.normal(0, 0.7, shape) for parent in slopes}
        return po.Gaussian(rng.normal(size=shape), rng.uniform(0.3, 2, shape), by_name, parents)

    nodes, first, static = {}, {}, {}
    for name in [*sizes, *numbers, *[f"r{at}" for at in range(readings)]]:
        if name[0] == "s":
            static[name] = node(name, [], [])
            continue
        parents = some([*sizes], name, 3) if switches or name[0] != "x" else []
        slopes = some(numbers, name, 3) if name[0] == "x" else []
        nodes[name] = node(name, parents, slopes)
        lag = max([getattr(parent, "lag", 0) for parent in parents + slopes], default=0)
        first[name] = [
            node(
                name,
                *[[p for p in own if getattr(p, "lag", 0) <= step] for own in (parents, slopes)],
            )
            for step in range(rng.integers(1, lag + 1) if lag else 0)
        ]
    return po.DynamicNetwork(nodes, first, static)


def with_gaps(dynamic, rng, steps, whole=()):
    """A simulated series as lists. Each variable but those is seen never, sometimes or always."""
    rows = {}
    for name, column in dynamic.sample(steps, rng=rng).items():
        chance = 1 if name in whole else rng.choice([0, 0.5, 0.5, 1])
        shown = (
            rng.random(1 if name in dynamic.static else steps).repeat(
                steps if name in dynamic.static else 1
            )
            < chance
        )
        rows[name] = [
            cell if flag else None for cell, flag in zip(column.tolist(), shown, strict=True)
        ]
    return rows


def copy_of(dynamic, name, step):
    return name if name in dynamic.static else f"{name}[{step}]"


def unrolled(dynamic, rows, seen, steps=None):
    """The beliefs of the unrolled network, given the first `seen` rows."""
    findings = {
        copy_of(dynamic, name, step): cell
        for name, column in rows.items()
        for step, cell in enumerate(column[:seen])
        if cell is not None
    }
    return dynamic.unroll(steps or seen).given(findings)


def row_of(dynamic, beliefs, step):
    row = {}
    for name, node in {**dynamic.static, **dynamic.nodes}.items():
        belief = beliefs[copy_of(dynamic, name, step)]
        if node.states:
            row |= {f"{name}={label}": chance for label, chance in belief.items()}
        else:
            row |= {f"{name} mean": belief.mean(), f"{name} sd": belief.std()}
    return row
