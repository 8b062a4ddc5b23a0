"""Running a user's per-node protocol."""

import pickle
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from distsrc.engine.network.faults import Crash, Faults
from distsrc.engine.nodes.interpreter import Programs
from distsrc.engine.nodes.node import Node
from distsrc.engine.records import ProtocolResult, Wanted, by_node, describe_run
from distsrc.errors import InputError, check_count
from distsrc.graph.adapters import GraphLike
from distsrc.graph.labels import Label
from distsrc.methods.job import start_job
from distsrc.notices import notice
from distsrc.parallel.memory import Memory
from distsrc.parallel.world import Comm
from distsrc.result import NOT_IN_JSON, RANKING

BASE_ROUNDS = 10_000
ROUNDS_PER_NODE = 4  # enough for a token to walk a spanning tree twice


@dataclass(kw_only=True)
class RunResult(ProtocolResult):
    """The ranking holds the nodes that claimed, by their scores.

    Attributes
    ----------
    nearest
        Of an undecided run whose nodes reported progress: those with the most IDs, and how many.
    results
        What each node's `result` returned, by label.
    """

    nearest: list[tuple[Label, int]] | None = field(default=None, metadata=RANKING)
    results: dict[Label, Any] = field(repr=False, metadata=NOT_IN_JSON)


def run(
    graph: GraphLike,
    protocol: type[Node],
    inputs: Mapping[Label, Any] | None = None,
    *,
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
    """Run a program on every node, in rounds, until a node claims or all is quiet.

    Parameters
    ----------
    protocol
        A subclass of `Node`.
    inputs
        Some nodes' `input`, by label.
    settings
        What every node finds in its `settings`, beside `node_count`, `loss` and `delay`.
    loss, delay
        An envelope is dropped with probability `loss`, or else held for 0 to `delay` more rounds.
    crash, crash_by
        Each node's chance of stopping for good, in a round from 1 to `crash_by` (10). Or a mapping
        from label to round.
    seed
        Of the faults and of each node's `random`.
    max_rounds
        By default 10,000, and 4 × (1 + `delay`) more for each node.
    trace, nodes, profile
        `True` to have the result's table of that name, or a path to save it there too.
    partition, memory
        How nodes are assigned to ranks, and what a rank may spend on one round's mail.
    comm
        An mpi4py communicator, over which the call is collective.

    Raises
    ------
    NodeError
        If a node's program raises. On several ranks it is printed instead, and the job aborted.

    Examples
    --------
    >>> import networkx
    >>> class Reached(Node):
    ...     when = None
    ...
    ...     def start(self):
    ...         if self.input:
    ...             self.receive([])
    ...
    ...     def receive(self, inbox):
    ...         if self.when is None:
    ...             self.when = self.round
    ...             self.broadcast("news")
    ...
    ...     def result(self):
    ...         return self.when
    >>> run(networkx.path_graph("abcd"), Reached, {"a": True}, crash={"c": 2}).results
    {'a': 0, 'b': 1, 'c': None, 'd': None}
    """
    options: dict[str, Any] = {
        "loss": loss,
        "delay": delay,
        "crash": crash,
        "crash_by": crash_by,
        "seed": seed,
    }
    options |= {"max_rounds": max_rounds, "partition": partition, "memory": memory}
    name = getattr(protocol, "__name__", "")
    with start_job(name, graph, comm, top, **options) as job:
        if not (isinstance(protocol, type) and issubclass(protocol, Node)):
            raise InputError(f"a protocol must be a subclass of distsrc.Node, not {protocol!r}")
        faults, node_count = Faults(loss, delay, crash, crash_by, seed), job.graph.node_count
        limit = BASE_ROUNDS + ROUNDS_PER_NODE * node_count * (1 + faults.links.delay)
        limit = limit if max_rounds is None else check_count("max_rounds", max_rounds, 0)
        inputs, settings = _mapping("inputs", inputs), _mapping("settings", settings)
        settings = {"node_count": node_count, "loss": loss, "delay": delay, **deepcopy(settings)}
        holders = job.graph.nodes_of(inputs)

        engine = job.engine(partition, memory)
        programs = Programs(engine, protocol, holders, list(inputs.values()), faults, settings)
        rounds, stopped, log = programs.run(limit)
        if stopped == "round limit" and max_rounds is None:
            notice(f"{name} was stopped after {limit:,} rounds; raise --max-rounds to let it go on")
        return job.result(
            RunResult,
            programs.elect(programs.claims, job.top),
            rounds=rounds,
            stopped=stopped,
            nearest=None if stopped == "decided" else programs.nearest(job.top) or None,
            results=_results(programs),
            nodes=programs.node_table(nodes, programs.claims),
            **describe_run(engine, log, trace, profile),
        )


def _mapping(name: str, value: Mapping[Any, Any] | None) -> dict[Any, Any]:
    if not isinstance(value, Mapping | None):
        raise InputError(f"{name} must be a mapping, such as a dict, not a {type(value).__name__}")
    return dict(value or {})


def _results(programs: Programs[Node]) -> dict[Label, Any]:
    """Every node's result, in label order. They need not be msgpack values: a set will do."""
    engine = programs.engine
    if engine.world.size == 1:
        values = programs.ask(lambda node: node.result())
    else:
        pickled = programs.ask(lambda node: pickle.dumps(node.result()))
        values = list(map(pickle.loads, by_node(engine, pickled)))
    return dict(zip(engine.graph.labels, values, strict=True))
