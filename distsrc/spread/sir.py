"""The SIR model in discrete time.

In each slot, a node that was infected at its start infects each susceptible neighbour with
probability `infect`, and then recovers for good with probability `recover`.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from distsrc.errors import InputError, check_count, check_probability
from distsrc.graph.adapters import GraphLike, as_graph
from distsrc.graph.graph import Graph
from distsrc.graph.labels import Label
from distsrc.native.arrays import Ints, frozen
from distsrc.native.compiled import inline, kernel
from distsrc.native.hashing import mix, uniform

NEVER = 2**61
ANYWHERE = -1
MAX_REDRAWS = 10_000


class _Rules(NamedTuple):
    """The rates, and the three ways for a run to stop. `NEVER` switches one off."""

    infect: float
    recover: float
    steps: int = NEVER
    until: int = NEVER  # this many are infected at once
    limit: int = NEVER  # more than this many have been reached


@dataclass(frozen=True, eq=False)
class Outbreak:
    """A simulated outbreak after `steps` slots.

    Attributes
    ----------
    source, infected, recovered
        Labels, the lists in label order.
    times
        By label, the slot in which each infected or recovered node was infected.
    nodes, infected_at, recovered_at
        The history by node number, in order of infection. A recovery may lie after `steps`.
    """

    graph: Graph
    nodes: Ints = field(repr=False)
    infected_at: Ints = field(repr=False)
    recovered_at: Ints = field(repr=False)
    steps: int

    @property
    def source(self) -> Label:
        return self.graph.labels[self.nodes[0]]

    @cached_property
    def infected(self) -> list[Label]:
        return self.graph.labels.take(np.sort(self.nodes[self.recovered_at > self.steps]))

    @cached_property
    def recovered(self) -> list[Label]:
        return self.graph.labels.take(np.sort(self.nodes[self.recovered_at <= self.steps]))

    @cached_property
    def times(self) -> dict[Label, int]:
        return dict(zip(self.graph.labels.take(self.nodes), self.infected_at.tolist(), strict=True))


def simulate_sir(
    graph: GraphLike,
    source: Label = None,
    *,
    infect: float = 0.5,
    recover: float = 0.1,
    steps: int | None = None,
    until: int | None = None,
    redraw: bool = False,
    seed: int = 0,
) -> Outbreak:
    """Spread an SIR outbreak from one node. The cost follows the nodes that it touches.

    Parameters
    ----------
    source
        By default, a node drawn evenly at random.
    infect, recover
        The probabilities, in each slot, of infecting a neighbour and of recovering.
    steps, until
        Stop after this many slots, or after the first slot that leaves this many infected (not
        counting the recovered). With neither, run until nothing more can happen.
    redraw
        Start again, from a new source if none was given, until a run ends with `until` infected,
        or without `until`, with any.

    Examples
    --------
    >>> import networkx
    >>> outbreak = simulate_sir(networkx.path_graph(9), 4, infect=1, recover=1, steps=2)
    >>> outbreak.infected, outbreak.recovered
    ([2, 6], [3, 4, 5])
    """
    graph = as_graph(graph)
    if not graph.node_count:
        raise InputError("the graph has no nodes")
    rules = _checked_rules(infect, recover, steps=steps, until=until)
    seed = check_count("seed", seed, least=0)
    start = ANYWHERE if source is None else int(graph.nodes_of([source])[0])
    if redraw and until is None and steps is None and recover > 0:
        raise InputError("an outbreak that runs to its end leaves no one infected: give steps")

    wanted, effort = until or 1, 0
    if redraw and wanted > graph.node_count:
        raise InputError(f"until is {wanted:,}, but the graph has {graph.node_count:,} nodes")
    for attempt in range(MAX_REDRAWS):
        run = _spread(
            graph.indptr, graph.indices, graph.node_count, start, seed, attempt, False, *rules
        )
        outbreak = Outbreak(graph, *run)
        if not redraw or np.count_nonzero(outbreak.recovered_at > outbreak.steps) >= wanted:
            return outbreak
        effort += len(outbreak.nodes)
        if effort > 20 * graph.node_count + 100 * MAX_REDRAWS:  # large runs that keep falling short
            break
    raise InputError(
        f"none of {attempt + 1:,} outbreaks ended with {wanted:,} or more infected: "
        "raise infect, lower recover, or ask for fewer"
    )


def simulate_sir_on_tree(
    degree: int, *, infect: float, recover: float, steps: int, limit: int = 500, seed: int = 0
) -> Outbreak | None:
    """Spread on an infinite regular tree, or give `None` once more than `limit` are reached.

    The outbreak's `graph` holds the nodes that it reached and their neighbours, with shuffled
    labels, so that label order favours no node.

    Examples
    --------
    >>> simulate_sir_on_tree(3, infect=1, recover=0, steps=2).graph
    <Graph of 22 nodes and 21 edges>
    """
    rules = _checked_rules(infect, recover, steps=steps, limit=limit)
    seed = check_count("seed", seed, least=0)
    indptr, children = _unborn_children(check_count("degree", degree, least=2), rules.limit)
    run = _spread(indptr, children, len(children) + 1, 0, seed, 0, True, *rules)
    nodes = run[0]
    if len(nodes) > limit:
        return None
    size = int(indptr[len(nodes)])
    labels = np.random.default_rng(seed).permutation(size + 1)
    parents = nodes.repeat(np.diff(indptr[: len(nodes) + 1]))
    tree = Graph.from_edges(labels[parents], labels[children[:size]], size + 1)
    return Outbreak(tree, labels[nodes], *run[1:])


def _checked_rules(infect: float, recover: float, **stops: int | None) -> _Rules:
    counts = {
        name: min(check_count(name, count, least=0 if name == "steps" else 1), NEVER - 1)
        for name, count in stops.items()
        if count is not None
    }
    return _Rules(
        check_probability("infect", infect), check_probability("recover", recover), **counts
    )


@lru_cache(maxsize=16)
def _unborn_children(degree: int, limit: int) -> tuple[Ints, Ints]:
    """Rows of fresh nodes, for the infected to take in turn: the source's has one more."""
    indptr = 1 + (degree - 1) * np.arange(limit + 1)
    indptr[0] = 0
    return frozen(indptr, np.int64), frozen(np.arange(indptr[-1]) + 1, np.int32)


@kernel
def _spread(
    indptr: Ints,
    indices: Ints,
    node_count: int,
    source: int,
    seed: int,
    run: int,
    grown: bool,
    infect: float,
    recover: float,
    steps: int,
    until: int,
    limit: int,
) -> tuple[Ints, Ints, Ints, int]:
    """One run, as the fields of `Outbreak`. If `grown`, the i-th node reached has row i.

    Rather than toss a coin for each try, it draws how many tries fail before the next success.
    """
    key = mix(mix(0, seed), run)
    if source == ANYWHERE:
        source = int(uniform(mix(key, 0)) * node_count)
    reached = np.zeros(node_count // 8 + 1, np.uint8)  # the only memory that is cleared, a bit each
    nodes, active = np.empty(node_count, np.int32), np.empty(node_count, np.int32)
    infected_at, recovered_at = np.empty(node_count, np.int64), np.empty(node_count, np.int64)
    per_try, per_slot = 1 / math.log1p(-infect), 1 / math.log1p(-recover)

    reached[source >> 3] = 1 << (source & 7)
    nodes[0] = source
    recoveries = [NEVER]  # a heap of the slots to come in which a node recovers
    slot = known = active_count = infected = tries = 0
    count = 1
    failures = _failures(mix(key, 1), per_try)
    while count <= limit:
        for place in range(known, count):
            infected_at[place] = slot
            lasts = 1 + _failures(mix(key, 2 * place + 2), per_slot)
            recovered_at[place] = min(slot + lasts, NEVER)
            if recovered_at[place] < NEVER:
                heappush(recoveries, recovered_at[place])
            active[active_count] = place
            active_count += 1
        infected += count - known
        if count == known and tries:  # pass over the slots in which nothing would happen
            idle = max(0, min(failures // tries, min(recoveries[0], steps) - slot - 1))
            slot, failures = slot + idle, failures - idle * tries
        known = count
        while recoveries[0] <= slot:
            heappop(recoveries)
            infected -= 1
        if infected >= until or slot >= min(steps, NEVER - 1):
            break
        if not active_count or infect == 0:
            slot = steps if steps < NEVER else _last_event(infected_at, recovered_at, count)
            break

        slot += 1
        tries = kept = 0
        for place in active[:active_count]:
            if recovered_at[place] < slot:
                continue
            row, before = place if grown else nodes[place], tries
            for neighbor in indices[indptr[row] : indptr[row + 1]]:
                if reached[neighbor >> 3] >> (neighbor & 7) & 1:
                    continue
                if failures:
                    failures -= 1
                    tries += 1
                    continue
                reached[neighbor >> 3] |= 1 << (neighbor & 7)
                nodes[count] = neighbor
                failures = _failures(mix(key, 2 * count + 1), per_try)
                count += 1
            if tries > before:  # it may still have someone to infect
                active[kept] = place
                kept += 1
        active_count = kept
    return nodes[:count].copy(), infected_at[:count].copy(), recovered_at[:count].copy(), slot


@inline
def _failures(key: int, scale: float) -> int:
    """A geometric draw, where `scale` is 1 / log(the chance of failure)."""
    drawn = math.log(1 - uniform(key)) * scale
    return int(drawn) if drawn < NEVER else NEVER


@inline
def _last_event(infected_at: Ints, recovered_at: Ints, count: int) -> int:
    last = infected_at[count - 1]
    for slot in recovered_at[:count]:
        if last < slot < NEVER:
            last = slot
    return last
