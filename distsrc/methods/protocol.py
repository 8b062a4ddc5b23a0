"""Running a user's per-node protocol: as any program, or as a detector of the source."""

import pickle
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from distsrc.engine.nodes.interpreter import Programs
from distsrc.engine.nodes.loading import load_protocol
from distsrc.engine.nodes.node import Node
from distsrc.engine.records import ProtocolResult, Wanted, by_node, describe_run
from distsrc.graph.labels import Label
from distsrc.methods.job import Job
from distsrc.methods.wrapper import Scores, method
from distsrc.native.arrays import Ints
from distsrc.notices import notice
from distsrc.result import NOT_IN_JSON, RANKING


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


@method
def run(job: Job, *, inputs: Mapping[Label, Any] | None, **options: Any) -> Scores[RunResult]:
    """Run a program on every node, in rounds, until a node claims or all is quiet.

    Every node's `settings` also hold `node_count`, `loss` and `delay`. `max_rounds` is by default
    10,000, and 4 × (1 + `delay`) more for each node. An exception in a node's program is raised as
    a `NodeError`, on every rank.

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
    inputs = inputs or {}
    return _run(job, job.graph.nodes_of(inputs), list(inputs.values()), **options)


@method
def detect(job: Job, *, settings: Mapping[str, Any] | None, **options: Any) -> Scores[RunResult]:
    """Find the source with a protocol of your own, whose nodes `claim` to be it.

    An infected node's `input` is `True`, and a reached sensor's is its time. Every node finds the
    number of these in `settings.observed`. The claim of a node that is ruled out is not heard.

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
    holders, arrivals = job.observations.infected, job.observations.arrivals
    if arrivals is not None and len(arrivals.names) > 1:
        raise arrivals.refuse([], f"a protocol takes one cascade, not {len(arrivals.names)}")
    inputs = [True] * len(holders) if arrivals is None else arrivals.times.tolist()
    settings = {"observed": len(holders), **(settings or {})}
    return _run(job, holders, inputs, settings=settings, **options)


def _run(
    job: Job,
    holders: Ints,
    inputs: Sequence[Any],
    *,
    protocol: type[Node] | str,
    settings: Mapping[str, Any] | None,
    max_rounds: int | None,
    trace: Wanted,
    nodes: Wanted,
    profile: Wanted,
) -> Scores[RunResult]:
    with job.world.agreement():
        program = load_protocol(protocol)
    name, links, node_count = program.__name__, job.network.links, job.graph.node_count
    limit = job.network.round_limit
    told = {"node_count": node_count, "loss": links.loss, "delay": links.delay}
    told |= deepcopy(dict(settings or {}))

    programs = Programs(job.engine, program, holders, inputs, job.network, told)
    rounds, stopped, log = programs.run(limit if max_rounds is None else max_rounds)
    if stopped == "round limit" and max_rounds is None:
        notice(f"{name} was stopped after {limit:,} rounds; raise --max-rounds to let it go on")
    claimants, scores, _ = programs.elect(programs.claims, job.top)
    fields = describe_run(job.engine, log, trace, profile) | {
        "method": name,
        "rounds": rounds,
        "stopped": stopped,
        "nearest": None if stopped == "decided" else programs.nearest(job.top) or None,
        "results": _results(programs),
        "nodes": programs.node_table(nodes, programs.claims),
    }
    return Scores(claimants, scores, RunResult, fields, lowest_wins=True)


def _results(programs: Programs[Node]) -> dict[Label, Any]:
    """Every node's result, in label order. They need not be msgpack values: a set will do."""
    engine = programs.engine
    if engine.world.size == 1:
        values = programs.ask(lambda node: node.result())
    else:
        pickled = programs.ask(lambda node: pickle.dumps(node.result()))
        values = list(map(pickle.loads, by_node(engine, pickled)))
    return dict(zip(engine.graph.labels, values, strict=True))
