"""Networks that are small enough to solve by hand."""

from posteriori.model.decision import Decision
from posteriori.model.tables import Table
from posteriori.model.utility import Utility
from posteriori.network import Network
from posteriori.temporal.network import DynamicNetwork
from posteriori.temporal.previous import Previous


def cold() -> Network:
    """One cause and one symptom. A sore throat raises the chance of a cold from 10% to 25%."""
    throat = {"yes": [0.6, 0.4], "no": [0.2, 0.8]}
    nodes = {
        "cold": Table(["yes", "no"], [0.1, 0.9]),
        "sore throat": Table(["yes", "no"], throat, parents=["cold"]),
    }
    return Network(nodes, title="Cold")


def five_nodes() -> Network:
    """B and E both cause A, which causes C; E also causes D. Singly connected."""
    a_rows = {(1, 1): [0.05, 0.95], (1, 0): [0.1, 0.9], (0, 1): [0.7, 0.3], (0, 0): [0.99, 0.01]}
    nodes = {
        "B": Table([0, 1], [0.99, 0.01]),
        "E": Table([0, 1], [0.98, 0.02]),
        "A": Table([0, 1], a_rows, parents=["B", "E"]),
        "C": Table([0, 1], {1: [0.3, 0.7], 0: [0.95, 0.05]}, parents=["A"]),
        "D": Table([0, 1], {1: [0.2, 0.8], 0: [0.999, 0.001]}, parents=["E"]),
    }
    return Network(nodes, title="Five nodes")


def oil() -> Network:
    """Raiffa's wildcatter: pay 10 for a seismic test, then drill unless it reads diffuse."""
    readings = {"dry": [0.1, 0.3, 0.6, 0], "wet": [0.3, 0.4, 0.3, 0], "soaking": [0.5, 0.4, 0.1, 0]}
    rows = [list(readings.values()), [[0.0, 0, 0, 1]] * 3]
    nodes = {
        "site": Table(list(readings), [0.5, 0.3, 0.2]),
        "test": Decision(["yes", "no"]),
        "reading": Table(["closed", "open", "diffuse", "none"], rows, parents=["test", "site"]),
        "drill": Decision(["yes", "no"], parents=["reading"]),
        "fee": Utility([-10, 0], parents=["test"]),
        "payoff": Utility([[-70, 50, 200], [0, 0, 0]], parents=["drill", "site"]),
    }
    return Network(nodes, title="Oil")


def umbrella() -> DynamicNetwork:
    """Russell and Norvig's guard, who tells each day's rain from the director's umbrella."""
    nodes = {
        "rain": Table(["yes", "no"], [[0.7, 0.3], [0.3, 0.7]], parents=[Previous("rain")]),
        "umbrella": Table(["yes", "no"], [[0.9, 0.1], [0.2, 0.8]], parents=["rain"]),
    }
    return DynamicNetwork(nodes, {"rain": Table(["yes", "no"], [0.5, 0.5])}, title="Umbrella")
