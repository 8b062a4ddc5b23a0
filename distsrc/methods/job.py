"""One call of a method: its world, its graph, its clock, and the result that records them."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from time import perf_counter
from typing import Any, TypeVar
from zlib import crc32

import numba
import numpy as np

from distsrc import __version__
from distsrc.engine.rounds import Engine
from distsrc.errors import InputError, check_count
from distsrc.graph.adapters import GraphLike, as_graph
from distsrc.native.arrays import Array
from distsrc.parallel.collective import collective
from distsrc.parallel.memory import Memory, peak_memory
from distsrc.parallel.world import Comm, World
from distsrc.result import Record, Result, Standings

AnyResult = TypeVar("AnyResult", bound=Result)


class Job:
    def __init__(
        self, method: str, graph: GraphLike, world: World, top: int, options: dict[str, Any]
    ) -> None:
        self.method = method
        self.world = world
        self.top = check_count("top", top)
        self.options = options
        self._started = perf_counter()
        self._seconds = {"read": 0.0, "partition": 0.0}
        with self.timing("read"):
            self.graph = as_graph(graph, options.get("weight"))
        if not self.graph.node_count:
            raise InputError("the graph has no nodes")

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        """Count a block toward `read` or `partition`. All other time is `solve`."""
        started = perf_counter()
        yield
        self._seconds[phase] += perf_counter() - started

    def engine(self, partition: str | None, memory: Memory) -> Engine:
        with self.timing("partition"):
            return Engine(self.graph, self.world, partition, memory)

    def check_agreed(self, observed: Array) -> None:
        """Refuse a call to which the ranks passed different arguments. Collective."""
        if self.world.size == 1:
            return
        ours = self.graph.node_count, self.graph.edge_count, crc32(observed.tobytes())
        if (self.world.concatenate(np.array([ours])) != ours).any():
            raise InputError("every rank must pass the same graph and the same observations")

    def result(self, kind: type[AnyResult], standings: Standings, **fields: Any) -> AnyResult:
        """The result with these standings and a subclass's own fields. Collective."""
        solve = perf_counter() - self._started - sum(self._seconds.values())
        *seconds, peaks = self.world.concatenate(
            np.array([[*self._seconds.values(), solve, peak_memory()]])
        ).T.tolist()
        leaders = self.graph.labels.take(standings.nodes[: self.top])
        common: dict[str, Any] = {
            "method": self.method,
            "source": leaders[0] if leaders else None,
            "tied": standings.tied,
            "ranking": list(zip(leaders, standings.scores[: self.top].tolist(), strict=True)),
            "ranks": self.world.size,
            "seconds": Record(zip((*self._seconds, "solve"), map(max, seconds), strict=True)),
            "peak_memory": [int(peak) for peak in peaks],
            "provenance": Record(
                versions=Record(_versions()),
                options=Record(self.options, top=self.top),
                seed=self.options.get("seed"),
            ),
            "standings": standings,
        }
        return kind(**common | fields)


@contextmanager
def start_job(method: str, graph: GraphLike, comm: Comm, top: int, **options: Any) -> Iterator[Job]:
    """The frame of every public method. `options` go into the provenance; `weight` is applied."""
    with collective(comm) as world:
        yield Job(method, graph, world, top, options)


@cache
def _versions() -> dict[str, str]:
    return {
        "distsrc": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "numba": numba.__version__,
    }
