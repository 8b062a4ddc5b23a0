"""One call of a method: its checked arguments, its ranks, and its clock."""

from collections.abc import Mapping, Set
from functools import cached_property
from numbers import Number
from os import PathLike
from time import perf_counter
from typing import Any
from zlib import crc32

import numpy as np

from distsrc.engine.network.network import Network
from distsrc.engine.network.registry import NETWORK_OPTIONS
from distsrc.engine.rounds import Engine
from distsrc.errors import InputError
from distsrc.graph.adapters import GraphLike, as_graph
from distsrc.methods import options as on
from distsrc.methods.registry import Method
from distsrc.observations import NOBODY, Observations, observe
from distsrc.options import TABLE, take
from distsrc.parallel.memory import Memory, parse_size
from distsrc.parallel.world import World


class Job:
    """What a method's function is given. Making it checks the arguments, on this rank alone.

    Attributes
    ----------
    options
        The value of every option.
    own
        Those that the job does not turn into the attributes here, which the function gets as
        keywords.
    """

    observations: Observations

    def __init__(
        self, method: Method, world: World, graph: GraphLike, seen: Any, given: dict[str, Any]
    ) -> None:
        self.method, self.world, self._started = method, world, perf_counter()
        self.options = method.check(given)
        self.own = own = dict(self.options)
        self.top: int = own.pop("top")
        self.seed: int = own.pop("seed", 0)
        self.confidence: float | None = own.pop("confidence", None)
        self.memory: Memory = own.pop("memory", None)
        if self.memory is not None:
            parse_size(self.memory)
        self._partition = own.pop("partition", None)

        self.graph = as_graph(graph, **take(own, (on.WEIGHT, on.FLOW)))
        self._seconds = {"read": perf_counter() - self._started, "partition": 0.0}
        if not self.graph.node_count:
            raise InputError("the graph has no nodes")
        if faults := take(own, NETWORK_OPTIONS):
            self.network = Network(self.graph, self.seed, **faults)
        beside = take(own, (on.RECOVERED, on.SUSCEPTIBLE, on.DIRECTIONS, on.SKIP_UNKNOWN))
        self.ruled_out, self.left_aside = NOBODY, list[str]()
        if method.evidence != "none":
            self.observations = observe(self.graph, seen, method.evidence, method.uses, **beside)
            self.ruled_out = self.observations.ruled_out
            self.left_aside += self.observations.left_aside
        for name in beside:
            del self.options[name]

    @cached_property
    def engine(self) -> Engine:
        """The graph in shards, for a method that runs in rounds. Collective on first use."""
        started = perf_counter()
        engine = Engine(self.graph, self.world, self._partition, self.memory, self.ruled_out)
        self._seconds["partition"] = perf_counter() - started
        return engine

    @property
    def seconds(self) -> dict[str, float]:
        """This rank's time so far."""
        spent = perf_counter() - self._started
        return self._seconds | {"solve": spent - sum(self._seconds.values())}

    def check_agreed(self) -> None:
        """Refuse a call to which the ranks passed different arguments. Collective."""
        if self.world.size == 1:
            return
        ours: dict[str, Any] = {"method": self.method.name, "graph": self.graph.fingerprint}
        if self.method.evidence != "none":
            ours["observations"] = self.observations.fingerprint
        for name, value in self.options.items():
            # Only the first rank writes a table, and the smallest budget holds for all.
            if self.method.options[name].kind is TABLE:
                value = bool(value), isinstance(value, bool)
            if name != "memory":
                ours[name] = crc32(_spelled(value).encode(errors="surrogatepass"))
        first, *others = self.world.gather(ours)
        for name in first:
            if any(theirs.get(name) != first[name] for theirs in others):
                raise InputError(f"every rank must pass the same {name}")


def _spelled(value: Any) -> str:
    """A value as text that is the same in every process: with no address, and no hash order."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return str(crc32(value.tobytes()))
    if isinstance(value, Mapping):
        value = {_spelled(item) for item in value.items()}
    if isinstance(value, Set):
        return str(sorted(map(_spelled, value)))
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelled, value))}]"
    if isinstance(value, str | bytes | Number | PathLike | None):
        return str(value)
    return getattr(value, "__qualname__", type(value).__name__)
