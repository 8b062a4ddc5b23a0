"""How often dmp names the source, and how often its confidence set holds it.

Five families of 1,500 nodes, at two pairs of rates, seen once 60 are infected. Each run adds a line
to a log, so a long check can be stopped and taken up again:

    python scripts/checks/snapshot_likelihoods.py LOG [--seconds 60] [--all-states]
"""

import argparse
import json
import sys
from functools import cache
from pathlib import Path
from time import monotonic

import numpy as np

import distsrc

FAMILIES = "barabasi-albert", "erdos-renyi", "watts-strogatz", "geometric", "grid"
CELLS = [(family, rates) for rates in ((0.5, 0.1), (0.2, 0.02)) for family in FAMILIES]
RUNS_A_GRAPH = 10
FIRST_SEED = 1000


@cache
def graph_of(family, nodes, seed):
    return distsrc.generate(family, nodes=nodes, connected=True, seed=seed)


def hit(result, source):
    """A tie earns its share, so that label order flatters no method."""
    return float(np.mean(result.standings.nodes[: result.tied] == source))


def run(number, size, all_states):
    family, (infect, recover) = CELLS[number % len(CELLS)]
    graph = graph_of(family, 25 * size, FIRST_SEED + number // (len(CELLS) * RUNS_A_GRAPH))
    rates = {"infect": infect, "recover": recover}
    outbreak = distsrc.simulate_sir(
        graph, **rates, until=size, redraw=True, seed=FIRST_SEED + number
    )
    infected, source = outbreak.infected, outbreak.source
    told = {}
    if all_states:
        susceptible = np.setdiff1d(np.arange(graph.node_count), outbreak.nodes)
        told = {"recovered": outbreak.recovered, "susceptible": graph.labels.take(susceptible)}
    result = distsrc.dmp(graph, infected, **rates, **told, confidence=0.9)
    published = distsrc.dmp(graph, infected, **rates, **told, sweeps=0)
    return {
        "reverse infection": hit(distsrc.reverse_infection(graph, infected), source),
        "sweeps=0": hit(published, source),
        "dmp": hit(result, source),
        "claimed": float(np.exp(result.ranking[0][1])),
        "coverage": source in result.candidates,
        "set size": len(result.candidates),
    }


def main(log, runs, size, seconds, all_states):
    deadline = monotonic() + seconds
    rows = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    with log.open("a") as file:
        while len(rows) < runs and monotonic() < deadline:
            rows.append(run(len(rows), size, all_states))
            print(json.dumps(rows[-1]), file=file, flush=True)

    table = np.array([list(row.values()) for row in rows], float)
    print(f"{len(rows):,} runs:", ", ".join(rows[0]), "(a median)")
    for place, cell in enumerate(CELLS):
        part = table[place :: len(CELLS)]
        print(*part[:, :-1].mean(0).round(2), np.median(part[:, -1]), *cell, sep="\t")
    means = dict(zip(rows[0], table.mean(0), strict=True))
    print(*table[:, :-1].mean(0).round(3), np.median(table[:, -1]), "all", sep="\t")

    gain = means["dmp"] / means["reverse infection"]
    resampled = table[np.random.default_rng(0).integers(len(rows), size=(2000, len(rows)))].mean(1)
    low, high = np.quantile(resampled[:, 2] / resampled[:, 0], [0.025, 0.975])
    print(f"dmp has {gain:.2f} times the hits of reverse infection (95%: {low:.2f} to {high:.2f})")
    return 0 if gain >= 1.5 and 0.87 <= means["coverage"] <= 0.95 else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--size", type=int, default=60, help="infected, of 25 times as many nodes")
    parser.add_argument("--seconds", type=float, default=np.inf, help="pause after this long")
    parser.add_argument("--all-states", action="store_true", help="tell dmp every node's state")
    sys.exit(main(**vars(parser.parse_args())))
