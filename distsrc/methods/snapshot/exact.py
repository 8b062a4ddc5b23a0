"""Exact answers under the SIR model, as a yardstick on graphs of a dozen nodes.

A state is the set of nodes reached and the set of those that have recovered, as bit masks. One
pass from the last states to the first gives every source's likelihood for every duration.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from distsrc.errors import InputError
from distsrc.graph.subgraph import subgraph
from distsrc.methods.job import Job
from distsrc.methods.wrapper import Scores, method
from distsrc.native.arrays import Floats, Ints
from distsrc.native.compiled import inline, kernel
from distsrc.observations import Observations
from distsrc.result import Result

MAX_NODES = 14
MAX_HORIZON = 100
MAX_WORK = 10**10  # transitions × slots: some seconds


@dataclass(kw_only=True)
class ExactResult(Result):
    """Scores are log-probabilities. Nodes that cannot have been the source are not ranked.

    Attributes
    ----------
    steps
        The duration that is best for the source.
    """

    steps: int


@method
def maximum_likelihood(job: Job, **model: Any) -> Scores[ExactResult]:
    """The source under which the snapshot is likeliest, summed over all histories.

    Each candidate gets its best duration up to the `horizon`. Susceptible nodes do not count
    toward the limit of 14 nodes.

    Examples
    --------
    >>> import networkx
    >>> result = maximum_likelihood(networkx.path_graph(7), [1, 5], infect=0.5, recover=0.5)
    >>> result.source, result.steps
    (3, 2)
    """
    return _best(*_likelihoods(job.observations, **model, single=False))


@method
def likeliest_history(job: Job, **model: Any) -> Scores[ExactResult]:
    """The source of the likeliest single history that ends in the snapshot.

    A history is every node's state in every slot. On an infinite tree, the likeliest starts at a
    Jordan centre. The options are those of `maximum_likelihood`.

    Examples
    --------
    >>> import networkx
    >>> result = likeliest_history(networkx.path_graph(7), [1, 5], infect=0.5, recover=0.5)
    >>> result.source, result.steps
    (3, 2)
    """
    return _best(*_likelihoods(job.observations, **model, single=True))


def _likelihoods(
    seen: Observations, infect: float, recover: float, horizon: int, single: bool
) -> tuple[Ints, Floats]:
    """The candidates, and for each the snapshot's probability after 0..`horizon` slots."""
    if horizon > MAX_HORIZON:
        raise InputError(f"horizon must be at most {MAX_HORIZON}, not {horizon}")
    graph, ill = seen.graph, seen.infected
    free = graph.components == graph.components[ill[0]]
    free[seen.susceptible] = False
    if len(nodes := np.flatnonzero(free)) > MAX_NODES:
        raise InputError(
            f"exact methods take at most {MAX_NODES} nodes, and this outbreak's component has "
            f"{len(nodes):,}: use dmp"
        )

    inner, bits = subgraph(graph, nodes), 1 << np.arange(len(nodes))
    members = (np.arange(2 ** len(nodes))[:, None] & bits) > 0  # a row for each set of nodes
    adjacent = np.zeros((len(nodes), len(nodes)))
    adjacent[np.arange(len(nodes)).repeat(inner.degrees), inner.indices] = 1
    tries = (members @ adjacent).astype(np.int64)  # by a set's members, on each node
    beside = (tries > 0) @ bits
    healthy = ~np.isin(nodes, ill)
    hidden = int(bits[healthy].sum())

    sets = _connected_sets(beside)
    transitions = 3.0 ** np.bitwise_count(sets & hidden) @ 2.0 ** np.bitwise_count(
        beside[sets] & ~sets
    )
    if transitions * (horizon + 10) > MAX_WORK:
        raise InputError("too many histories to count on a graph this dense: use dmp")

    radices = np.where(healthy, 3, 2)  # a node that ends infected is never recovered
    codes = members @ (np.cumprod(radices) // radices)
    spared = (1 - infect) ** (members @ (graph.degrees[nodes] - inner.degrees))
    caught = 1 - (1 - infect) ** tries
    table = _walk_back(sets, codes, caught, spared, hidden, recover, horizon, single)
    return nodes, table[codes[bits]]


def _best(nodes: Ints, table: Floats) -> Scores[ExactResult]:
    if not (possible := table.any(axis=1)).any():
        raise InputError(
            "no source can give this snapshot at these rates within the horizon of "
            f"{table.shape[1] - 1} slots"
        )
    scores = np.log(table[possible].max(axis=1))

    def age(winner: int) -> dict[str, Any]:
        return {"steps": int(table[np.searchsorted(nodes, winner)].argmax())}

    return Scores(nodes[possible], scores, ExactResult, tolerance=1e-10, about_winner=age)


def _connected_sets(beside: Ints) -> Ints:
    """The sets that an outbreak can reach, each before its subsets."""
    sets = np.arange(len(beside) - 1, 0, -1)
    joined = sets & -sets
    for _ in range(MAX_NODES):
        joined |= beside[joined] & sets
    return sets[joined == sets]


@kernel
def _walk_back(
    sets: Ints,
    codes: Ints,
    caught: Floats,
    spared: Floats,
    hidden: int,
    recover: float,
    horizon: int,
    single: bool,
) -> Floats:
    """Row `codes[reached] + codes[recovered]`: the chance of the snapshot, some slots later.

    `caught` and `spared` are by the set of infected nodes: each node's chance of catching the
    infection from it, and the chance that all nodes known to be susceptible escape.
    """
    table = np.empty((codes[-1] + codes[hidden] + 1, horizon + 1))
    observed = (len(codes) - 1) ^ hidden
    infections, infection_odds = np.zeros(len(codes), np.int64), np.empty(len(codes))
    recoveries, recovery_odds = np.zeros(len(codes), np.int64), np.empty(len(codes))
    onward = np.empty(horizon + 1)
    for reached in sets:
        recovered = reached & hidden
        while True:
            ill = reached ^ recovered
            infection_odds[0], recovery_odds[0] = spared[ill], 1
            infection_count = recovery_count = 1
            for node in range(caught.shape[1]):
                code, chance = codes[1 << node], caught[ill, node]
                if (ill & hidden) >> node & 1:
                    recovery_count = _fork(recoveries, recovery_odds, recovery_count, code, recover)
                elif ill >> node & 1:
                    for outcome in range(recovery_count):
                        recovery_odds[outcome] *= 1 - recover
                elif chance > 0 and not reached >> node & 1:
                    infection_count = _fork(
                        infections, infection_odds, infection_count, code, chance
                    )

            state = codes[reached] + codes[recovered]
            onward[:] = 0
            for one in range(infection_count):
                for other in range(one == 0, recovery_count):
                    chance = infection_odds[one] * recovery_odds[other]
                    later = table[state + infections[one] + recoveries[other]]
                    for slot in range(horizon):
                        onward[slot] = _combine(onward[slot], chance * later[slot], single)
            unchanged, row = infection_odds[0] * recovery_odds[0], table[state]
            row[0] = ill == observed
            for slot in range(horizon):
                row[slot + 1] = _combine(onward[slot], unchanged * row[slot], single)

            if not recovered:
                break
            recovered = (recovered - 1) & reached & hidden
    return table


@inline
def _fork(changes: Ints, odds: Floats, count: int, change: int, chance: float) -> int:
    """Split each outcome so far in two: without one more independent change, and with it."""
    for outcome in range(count):
        changes[count + outcome] = changes[outcome] + change
        odds[count + outcome] = odds[outcome] * chance
        odds[outcome] *= 1 - chance
    return 2 * count


@inline
def _combine(one: float, other: float, single: bool) -> float:
    return max(one, other) if single else one + other
