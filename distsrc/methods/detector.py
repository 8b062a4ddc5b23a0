"""A user's own per-node protocol, as a method that `locate`, `evaluate` and `scale` can call."""

import sys
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from distsrc.engine.network.faults import Crash
from distsrc.engine.nodes.node import Node
from distsrc.engine.records import Wanted
from distsrc.errors import InputError
from distsrc.graph.adapters import GraphLike, as_graph
from distsrc.graph.graph import Graph
from distsrc.graph.labels import Label
from distsrc.methods.run import RunResult, run
from distsrc.observations.arrivals import Times, gather_evidence
from distsrc.observations.records import Arrivals
from distsrc.observations.snapshots import infected_nodes
from distsrc.parallel.collective import collective
from distsrc.parallel.memory import Memory
from distsrc.parallel.world import Comm

MODULE_NAME = "distsrc_protocol"  # not the file's own, which could hide a library's


def detect(
    graph: GraphLike,
    observations: Iterable[Label] | Times | Arrivals,
    *,
    protocol: type[Node] | str,
    settings: Mapping[str, Any] | None = None,
    loss: float = 0.0,
    delay: int = 0,
    crash: Crash = 0.0,
    crash_by: int | None = None,
    seed: int = 0,
    max_rounds: int | None = None,
    trace: Wanted = False,
    nodes: Wanted = False,
    profile: Wanted = False,
    partition: str | None = None,
    memory: Memory = None,
    top: int = 10,
    comm: Comm = None,
) -> RunResult:
    """Find the source with a protocol of your own, whose nodes `claim` to be it.

    The other options are those of `distsrc.run`.

    Parameters
    ----------
    observations
        Infected nodes, whose `input` is `True`. Or one cascade's arrivals, where a reached sensor's
        `input` is its time. Every node finds the number of these in `settings.observed`.
    protocol
        A subclass of `Node`, or `"FILE.py:Class"`.

    Examples
    --------
    >>> import networkx
    >>> class Earliest(Node):
    ...     def start(self):
    ...         if self.input is not None:
    ...             self.claim(self.input)
    >>> detect(networkx.path_graph("abcd"), {"a": 7.5, "d": 3.0}, protocol=Earliest).source
    'd'
    """
    with collective(comm) as world:
        with world.agreement():
            program = load_protocol(protocol) if isinstance(protocol, str) else protocol
        graph = as_graph(graph)
        inputs = _inputs(graph, observations)
        result = run(
            graph,
            program,
            inputs,
            settings={"observed": len(inputs), **(settings or {})},
            loss=loss,
            delay=delay,
            crash=crash,
            crash_by=crash_by,
            seed=seed,
            max_rounds=max_rounds,
            trace=trace,
            nodes=nodes,
            profile=profile,
            partition=partition,
            memory=memory,
            top=top,
            comm=world,
        )
    result.provenance.options["protocol"] = protocol
    return result


def load_protocol(spec: str) -> type[Node]:
    """The class that `FILE.py:Class` names. The file is run afresh, and may import its siblings."""
    path, _, name = spec.rpartition(":")
    if not (path and name.isidentifier()):
        raise InputError(f"a protocol is given as FILE.py:Class, not {spec!r}")
    defined = vars(_run_file(path))
    protocols = [
        key
        for key, value in defined.items()
        if isinstance(value, type) and issubclass(value, Node) and value is not Node
    ]
    if name not in protocols:
        known = f"it has {', '.join(protocols)}" if protocols else "it has none"
        raise InputError(f"{path} has no subclass of distsrc.Node named {name}; {known}")
    return defined[name]


def _run_file(path: str) -> ModuleType:
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if (folder := str(Path(path).resolve().parent)) not in sys.path:
        sys.path.append(folder)
    module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
    module.__file__ = path
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == path]
        where = path + "".join(lines[-1:])
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
    return module


def _inputs(graph: Graph, observations: Any) -> dict[Label, Any]:

    if not isinstance(observations, Arrivals | Mapping):
        return dict.fromkeys(graph.labels.take(infected_nodes(graph, observations)), True)
    evidence = gather_evidence(graph, observations)
    if len(evidence.names) > 1:
        raise evidence.refuse([], f"a protocol takes one cascade, not {len(evidence.names)}")
    return dict(zip(graph.labels.take(evidence.nodes), evidence.times.tolist(), strict=True))
