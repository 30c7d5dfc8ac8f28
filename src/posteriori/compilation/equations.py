"""From linear nodes to the engine's equations, and from the user's numbers to their scales."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.compilation.compiled import CompiledModel
from posteriori.compilation.outliers import flagged
from posteriori.engine import jit, jit_policy
from posteriori.engine.costs import PLAIN_ROTATION_SECONDS
from posteriori.engine.gaussian.ordering import factor_rows
from posteriori.engine.gaussian.rotations import Equations, Solution, Supposed, solve
from posteriori.engine.jit import packed
from posteriori.model.graph import parents_first
from posteriori.model.linear import LinearForm

_ALL, _NO_NOISE = np.ones((0, 0), bool), np.zeros((0, 0))


class Members(NamedTuple):
    """Numbers whose equations are solved together."""

    forwards: Ints  # parents first
    backwards: Ints  # against the order of elimination
    asked: Ints  # those whose means and variances are wanted
    products: int  # in one solution, at most


class LinearSystem:
    """The equations of a network's linear nodes. Get it as `model.derived(LinearSystem)`."""

    def __init__(self, model: CompiledModel) -> None:
        self.nodes, parents = model.linear, model.directed("A number").parents
        self.sizes = [len(variable.states) for variable in model.variables]
        self.order = [v for v in parents_first(parents) if v in self.nodes]
        self.discrete = {v: parents[v][: len(n.discrete_parents)] for v, n in self.nodes.items()}
        self.numeric = {v: parents[v][len(own) :] for v, own in self.discrete.items()}
        self.uncertain = {v for v, node in self.nodes.items() if node.is_uncertain}
        self.fitted = self.uncertain | {v for v, node in self.nodes.items() if node.scale}
        self.switches = sorted({parent for own in self.discrete.values() for parent in own})
        self._entry_point: Callable[..., None] | None = None  # it skips the check of types
        self._idle: list[tuple[Any, ...]] = []
        self._parents = [own if v in self.nodes else () for v, own in enumerate(parents)]

    def scaled(self, values: Mapping[int, Floats], known: Floats) -> Floats:
        """Write numbers into `known` on their own scales, and leave out those far outside.

        Returns what each row's log density gains by the scales and by those left out.
        """
        logs = np.zeros(known.shape[1])
        for v in values.keys() & self.nodes.keys():
            node, x = self.nodes[v], values[v]
            known[v] = node.scale.forward(x) if node.scale else x
            if node.scale:
                np.add(logs, node.scale.log_slope(x), out=logs, where=x == x)
            if v in self.uncertain and (far := flagged(node.far_outside, x)).any():
                logs[far] += node.log_outlier_density(known[v, far])
                known[v, far] = np.nan
        return logs

    def with_ancestors(self, flags: Flags) -> Flags:
        """By variable and row: the flagged numbers, and every number above them."""
        reached = flags.copy()
        for v in reversed(self.order):
            for parent in self.numeric[v]:
                reached[parent] |= reached[v]
        return reached

    def inputs(self, v: int, supposed: Supposed) -> tuple[Floats, Ints]:
        """The numeric parents and the group of a number, in each supposition."""
        known, source, scope, states = supposed
        groups, places = np.zeros(len(source), np.int32), scope.tolist()
        for parent in self.discrete[v]:
            groups *= self.sizes[parent]
            own = states[places.index(parent)] if parent in places else known[parent, source]
            groups += own.astype(np.int32, copy=False)
        return known[list(self.numeric[v])].take(source, axis=1), groups.astype(np.int64)

    def predictive_density(self, v: int, supposed: Supposed) -> Floats:
        """The log density of an uncertain number, where its whole family is known."""
        z = supposed.known[v].take(supposed.source)
        return self.nodes[v].log_density(z, *self.inputs(v, supposed))

    def predictive_change(self, v: int, supposed: Supposed, form: LinearForm) -> Floats:
        """What each draw of its parameters adds to that. Outliers stay as likely as they were."""
        (parents, groups), z = self.inputs(v, supposed), supposed.known[v].take(supposed.source)
        intercept, slopes, sd = (own[:, groups] for own in form)
        scores = (z - intercept - np.einsum("dsp,ps->ds", slopes, parents)) / sd
        usual = -(scores**2) / 2 - np.log(sd * math.sqrt(2 * math.pi))
        drawn = np.logaddexp(usual, self.nodes[v].log_outlier_density(z))
        return np.asarray(drawn - self.nodes[v].log_density(z, parents, groups))

    def members(self, numbers: Iterable[int], asked: Iterable[int] = ()) -> Members:
        forwards, asked = sorted(numbers, key=self._places.__getitem__), list(asked)
        backwards = sorted(forwards, key=self._ranks.__getitem__, reverse=True)
        products = sum(map(self._path_lengths.__getitem__, forwards + asked))
        return Members(packed(forwards), packed(backwards), packed(asked), products)

    def solved(
        self,
        members: Members,
        supposed: Supposed,
        used: Flags = _ALL,
        noise: Floats = _NO_NOISE,
        forms: Floats | None = None,
    ) -> Solution:
        """As `rotations.solve`. `forms` are by default the nodes' own."""
        count, started = len(supposed.source), time.perf_counter()
        shape = count, len(members.asked)
        out = Solution(np.empty(count), np.empty(count, np.int64), np.empty(shape), np.empty(shape))
        solve.expect(count * members.products * PLAIN_ROTATION_SECONDS)
        forms = self.forms if forms is None else forms
        solve(self._equations, forms, *members[:2], used, supposed, members.asked, noise, out)
        if not jit.active:
            jit_policy.charge(time.perf_counter() - started)
        return out

    def solved_drawn(
        self,
        members: Members,
        supposed: Supposed,
        drawn: Mapping[int, LinearForm],
        draws: int,
        used: Flags = _ALL,
    ) -> Solution:
        """Each supposition under each draw of some nodes' parameters, the draws varying fastest."""
        forms, starts = self.forms.repeat(draws, axis=0), self._equations.form_start
        for v, form in drawn.items():
            forms[:, starts[v] : starts[v + 1]] = _flat(form)
        source, states = supposed.source.repeat(draws), supposed.states.repeat(draws, axis=1)
        often = supposed._replace(source=source, states=states)
        return self.solved(members, often, used, forms=forms)

    def solved_change(
        self,
        members: Members,
        supposed: Supposed,
        drawn: Mapping[int, LinearForm],
        used: Flags = _ALL,
    ) -> Floats:
        """What each draw of some nodes' parameters adds to the log density of each supposition."""
        draws = len(next(iter(drawn.values()))[0])
        after = self.solved_drawn(members, supposed, drawn, draws, used)
        before = self.solved(members, supposed, used).log_density.clip(min=-1e300)
        return np.asarray(after.log_density.reshape(-1, draws).T - before)

    def solved_whole(self, known: Floats) -> tuple[float, list[float], list[float]]:
        """Where no node has states: the log density of one row, and every mean and variance."""
        try:
            arguments = self._idle.pop()  # each call borrows its own, so threads may share this
        except IndexError:
            arguments = self._whole_arguments()
        supposed, out = arguments[5], arguments[-1]
        supposed.known[:] = known
        if solve.is_due:
            self._entry_point = self._entry_point or solve.entry_point(*arguments)
            self._entry_point(*arguments)
        else:
            out = self.solved(self._whole, supposed)
        answer = out.log_density.item(), out.means.tolist()[0], out.variances.tolist()[0]
        self._idle.append(arguments)
        return answer

    def _whole_arguments(self) -> tuple[Any, ...]:
        (forwards, backwards, asked, _), shape = self._whole, (1, len(self.sizes))
        supposed = as_observed(np.empty((len(self.sizes), 1)), packed([0]))
        out = Solution(np.empty(1), packed([0]), np.empty(shape), np.empty(shape))
        return (
            self._equations,
            self.forms,
            forwards,
            backwards,
            _ALL,
            supposed,
            asked,
            _NO_NOISE,
            out,
        )

    def warm_up(self) -> None:
        """Order the equations, and load the kernel."""
        solve.expect(math.inf)
        self.solved(self.members([]), as_observed(np.zeros((len(self.sizes), 1)), packed([])))

    @cached_property
    def forms(self) -> Floats:
        """The parameters of every group of every node, in one row."""
        return np.concatenate([_flat(node.linear_form()) for node in self.nodes.values()])[None]

    @cached_property
    def _whole(self) -> Members:
        return self.members(self.order, self.nodes)

    @cached_property
    def _rows(self) -> dict[int, list[int]]:
        return factor_rows({v: (v, *own) for v, own in self.numeric.items()})

    @cached_property
    def _places(self) -> dict[int, int]:
        return {v: place for place, v in enumerate(self.order)}

    @cached_property
    def _ranks(self) -> dict[int, int]:
        return {v: rank for rank, v in enumerate(self._rows)}

    @cached_property
    def _first_pivots(self) -> dict[int, int]:
        return {v: min((v, *own), key=self._ranks.__getitem__) for v, own in self.numeric.items()}

    @cached_property
    def _path_lengths(self) -> dict[int, int]:
        """The entries of the factor that each equation meets on its way to the root."""
        above: dict[int, int] = {}
        for v, row in reversed(self._rows.items()):
            above[v] = len(row) + (above[row[1]] if len(row) > 1 else 4)
        return {v: above[first] for v, first in self._first_pivots.items()}

    @cached_property
    def _equations(self) -> Equations:
        variables, lengths = range(len(self.sizes)), [0] * len(self.sizes)
        for v, node in self.nodes.items():
            lengths[v] = (len(self.numeric[v]) + 2) * node.group_count
        rows = [self._rows.get(v, ()) for v in variables]
        return Equations(
            packed(self.sizes),
            _starts(map(len, self._parents)),
            packed([*itertools.chain(*self._parents)]),
            _starts(lengths),
            packed([self._first_pivots.get(v, -1) for v in variables]),
            _starts(map(len, rows)),
            np.array([*itertools.chain(*rows)], np.uint32),
        )


def as_observed(known: Floats, rows: Ints) -> Supposed:
    """These rows, with nothing supposed."""
    return Supposed(known, rows, packed([]), np.zeros((0, len(rows)), np.int32))


def _flat(form: LinearForm) -> Floats:
    """Group after group along the last axis, as the engine reads them."""
    intercept, slopes, sd = form
    joined = np.concatenate([intercept[..., None], slopes, sd[..., None]], axis=-1)
    return joined.reshape(*intercept.shape[:-1], -1)


def _starts(lengths: Iterable[int]) -> Ints:
    return packed([0, *itertools.accumulate(lengths)])
