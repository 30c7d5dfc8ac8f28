"""The front door to dynamic networks: thin methods that delegate."""

import itertools
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.arrays import Seed
from posteriori.errors import DataError, ModelError
from posteriori.model.node import Immutable, Node, checked_annotations
from posteriori.model.training import Training
from posteriori.network import Network, outline
from posteriori.printing.text import count, printable
from posteriori.queries.sampling import Columns, checked_count
from posteriori.temporal.template import First, Template
from posteriori.temporal.unrolling import unrolled

if TYPE_CHECKING:
    from posteriori.temporal.keys import Rows


class DynamicNetwork(Immutable):
    """A network whose nodes repeat in every step, and may have parents in earlier steps.

    Parameters
    ----------
    nodes
        The node of each variable of a step. `po.Previous` names a parent in an earlier step.
    first
        For each node that looks back, the node that serves until its parents exist. A list gives
        one for step 0, one for step 1 and so on, and each may look back as far as step 0.
    static
        Nodes that exist once, and may be parents in every step.
    title, description
        What people read.
    time, series
        The columns that order and group the rows of a table, where a call names no others.
    step
        The length of a step in that time, such as "1 month". Without it, the times tell.
    training
        What it remembers of the data that it was learnt from.

    Raises
    ------
    ModelError
        For a cycle within a step, an unknown parent, a missing first node, or a node that does not
        fit its parents.
    """

    title: str
    description: str
    time: str | None
    series: str | None
    step: str | None
    training: Training | None
    _template: Template

    def __init__(
        self,
        nodes: Mapping[str, Node],
        first: First | None = None,
        static: Mapping[str, Node] | None = None,
        *,
        title: str = "",
        description: str = "",
        time: str | None = None,
        series: str | None = None,
        step: str | None = None,
        training: Training | None = None,
    ) -> None:
        vars(self).update(
            checked_annotations({"title": title, "description": description}),
            _template=Template(nodes, first or {}, static or {}),
            time=time,
            series=series,
            step=step,
            training=training,
        )

    @property
    def variables(self) -> tuple[str, ...]:
        """The names, those of the static variables first."""
        return tuple(self._template.numbers)

    @property
    def nodes(self) -> Mapping[str, Node]:
        """The node of each variable of a step, once the first steps are over."""
        return MappingProxyType(self._parts()[0])

    @property
    def first(self) -> Mapping[str, tuple[Node, ...]]:
        """The nodes of the first steps, for the variables that have such."""
        return MappingProxyType(self._parts()[1])

    @property
    def static(self) -> Mapping[str, Node]:
        """The nodes that exist once."""
        return MappingProxyType(self._parts()[2])

    @property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        """The (parent, child) pairs of `static` and `nodes`. A parent may be a `Previous`."""
        nodes = itertools.chain(self.static.items(), self.nodes.items())
        return tuple([(parent, child) for child, node in nodes for parent in node.parents])

    @property
    def is_uncertain(self) -> bool:
        """Whether the parameters of some node have a distribution."""
        return any(node.is_uncertain for node in self._template.nodes)

    @property
    def notes(self) -> list[str]:
        """Sentences on how it was learnt, which bear on how far its intervals can be trusted."""
        arcs = "The arcs were learnt: they need not be causes, and intervals take them as given."
        are_learnt = any(node.learnt_arcs for node in self.nodes.values())
        return (self.training.notes() if self.training else []) + [arcs] * are_learnt

    def given(
        self,
        data: Any = None,
        *,
        time: str | bool | None = None,
        series: str | None = None,
        step: str | None = None,
        samples: int | None = None,
        rng: Seed = 0,
    ) -> Any:
        """The beliefs about some series, given their findings.

        Parameters
        ----------
        data
            Any table, as for `po.learn`, with a row for each step. Any cell may be a gap.
        time
            The column of times. Rows may then come in any order, and a skipped step is a gap.
            Without it, or with True, the rows are in order.
        series
            The column that tells several series apart.
        step
            The length of a step, if not the network's own.
        samples, rng
            Asks for estimates from so many particles, with this seed, in place of exact answers.

        Returns
        -------
        Track
            For the series of a Dask frame, one whose answers are Dask frames.

        Raises
        ------
        DataError
            If a cell does not fit, or a time is missing or repeated.
        """
        from posteriori.temporal.answering import Request
        from posteriori.temporal.exact import Memory
        from posteriori.temporal.frames import FrameKind
        from posteriori.temporal.history import History
        from posteriori.temporal.track import Track

        if hasattr(type(data), "map_partitions") and (series or self.series in data.columns):
            from posteriori.temporal.partitions import PartitionedTrack

            return PartitionedTrack(self, data, time, series, step, samples=samples, rng=rng)
        seed = rng if isinstance(rng, int) else int(np.random.default_rng(rng).integers(2**63))
        if samples is not None and checked_count(samples, "samples") < 100:
            raise DataError(f"An estimate needs 100 samples or more, not {samples}.")
        request = Request(samples=samples, seed=seed)
        history = History(self._template, request, self._read(data, time, series, step), Memory())
        return Track(self, history, FrameKind.of(data))

    def update(
        self, data: Any, *, time: str | bool | None = None, series: str | None = None, rng: Seed = 0
    ) -> "DynamicNetwork":
        """The network after these series too. Only uncertain nodes learn.

        Parameters
        ----------
        data, time, series
            As for `given`.
        rng
            The seed of the draws that weigh gaps.

        Raises
        ------
        DataError
            As `given` does.
        ImpossibleFindings
            If the tables rule out some step.
        ModelError
            If every table is certain.
        """
        from posteriori.temporal.fitting import fitted

        if not self.is_uncertain:
            raise ModelError(
                "Every table of this network is certain, so data cannot change it. Say how many "
                "observations each row is worth, as in dynamic.with_strength(10)."
            )
        template, training = fitted(
            self._template, self._read(data, time, series), np.random.default_rng(rng)
        )
        return self.replace(
            _template=template, training=(self.training or Training()).then(training)
        )

    def sample(self, steps: int, series: int | None = None, rng: Seed = None) -> Columns:
        """Simulated rows, as an array for each variable.

        Parameters
        ----------
        steps
            The length of a series. More than fit in memory raise `TooLarge`.
        series
            How many series, each under its own draw of uncertain parameters. The columns "series"
            and "step" then come first.
        rng
            A seed or a generator. Without one, each call gives other rows.
        """
        from posteriori.temporal.simulation import simulated

        columns = simulated(self._template, steps, 1 if series is None else series, rng)
        if series is None:
            return columns
        keys = dict(
            zip(("series", "step"), np.indices((series, steps)).reshape(2, -1), strict=True)
        )
        for name in keys.keys() & columns.keys():
            raise DataError(f"A variable is named {name!r}, so draw one series at a time.")
        return keys | columns

    def unroll(self, steps: int) -> Network:
        """An ordinary network of so many steps, whose copies of a table are still one table.

        The copies are named "rain[0]", "rain[1]" and so on. A static variable keeps its name.
        """
        nodes = unrolled(self._template, steps)
        return Network(nodes, title=self.title, description=self.description)

    def with_strength(self, strength: float) -> "DynamicNetwork":
        """The network with each row of each certain table worth so many observations."""
        nodes = [node.with_strength(strength) for node in self._template.nodes]
        return self.replace(_template=Template(*self._template.parts(nodes)))

    def to_svg(self) -> str:
        """A drawing of one step, beside what it looks back at and the static variables."""
        from posteriori.temporal.drawing import steps_svg

        return steps_svg(self._template, self.title)

    def _repr_html_(self) -> str:
        from posteriori.temporal.drawing import steps_html

        return steps_html(self._template, self.title)

    def _read(self, data: Any, time: Any, series: Any, step: str | None = None) -> "Rows":
        from posteriori.temporal.keys import Keys, Rows
        from posteriori.temporal.reading import keyed, plain_rows, read_rows, settled

        template, data = self._template, {} if data is None else data
        if not (time or series) and (steps := plain_rows(template, data)):
            return settled(template, Rows(steps, None, Keys()))
        table, keys = keyed(data, time, series, Keys(self.time, self.series, step or self.step))
        return settled(template, read_rows(table, template.variables, keys))

    def _parts(self) -> tuple[dict[str, Node], dict[str, tuple[Node, ...]], dict[str, Node]]:
        return self._template.parts(self._template.nodes)

    def __repr__(self) -> str:
        size = f"{count(len(self.nodes), 'variable')} a step, {count(len(self.arcs), 'arc')}"
        static = {f"{name} (static)": node for name, node in self.static.items()}
        heading = f"{printable(self.title or 'Dynamic network')}: {size}"
        return "\n".join([heading, outline({**static, **self.nodes}), *map(printable, self.notes)])
