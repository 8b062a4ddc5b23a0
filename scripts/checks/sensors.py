"""Slow statistical checks of the sensor methods: python scripts/checks/sensors.py PART [ROW...]

coverage    how often a 90% set holds the source
placement   the strategies of place_sensors
shortlist   how often a shortlist changes the answer, and what it saves
ebola       the error on a real outbreak, beside naive guesses

Row numbers, from 0, run a piece of a table. The exit status is 1 if a figure misses its target.
"""

import sys
from functools import cache
from itertools import product
from pathlib import Path
from time import perf_counter

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from harness import data_file, print_header, print_row

import numpy as np  # isort: skip
from scipy.sparse.csgraph import shortest_path

import distsrc
from distsrc.graph.placement import STRATEGIES
from distsrc.graph.traversal import hop_distances

LAWS = {
    "σ/μ = 0.25": {"law": "gaussian", "mean": 1, "std": 0.25},
    "exponential": {"law": "exponential", "mean": 1, "std": 1},
}
DELAYS = {"mean": 1, "std": 0.25}


def outbreaks(graph, sensors, runs, **law):
    """Pairs of a source's number and the reports of some sensors, or of so many random ones."""
    for run in runs:
        cascade, chosen = distsrc.simulate_delays(graph, **law, seed=run), sensors
        if isinstance(sensors, int):
            chosen = distsrc.place_sensors(graph, sensors, strategy="random", seed=10**6 + run)
        yield graph.nodes_of([cascade.source])[0], cascade.observe(chosen)


def leaders(result):
    return result.standings.nodes[: result.tied]


def credit(result, source):
    """A hit, shared among the nodes that tie."""
    return np.mean(leaders(result) == source)


def interval(values):
    """The mean, and half the width of its 95% interval."""
    return np.mean(values), 1.96 * np.std(values) / np.sqrt(len(values))


@cache
def public_graph(name):
    return distsrc.read_graph(data_file(name) or sys.exit())


def coverage(rows):
    print_header("method", "graph", "delays", "top node", "90% set", "median size")
    cases = [
        ("gaussian", "given", "watts-strogatz", "σ/μ = 0.25"),
        ("gaussian", "fitted", "watts-strogatz", "σ/μ = 0.25"),
        ("synthetic_likelihood", "given", "watts-strogatz", "exponential"),
    ]
    met = True
    for method, known, family, name in rows(cases):
        graph, law, runs = distsrc.generate(family, nodes=200), LAWS[name], []
        options = {key: law[key] for key in law if key != "law" or method != "gaussian"}
        options = options if known == "given" else {}
        for source, seen in outbreaks(graph, 15, range(1000), **law):
            result = getattr(distsrc, method)(graph, seen, **options, confidence=0.9)
            held = graph.labels[source] in result.candidates
            runs.append((credit(result, source), held, len(result.candidates)))
        hits, held, sizes = np.transpose(runs)
        print_row(method, family, f"{name}, {known}", hits.mean(), held.mean(), np.median(sizes))
        met &= 0.87 <= held.mean() <= 0.95
    return met


def placement(rows):
    print_header("graph", "sensors", "strategy", "hit rate", "hop error")
    bounds = {}
    for (name, count), strategy in rows(
        product([("power grid", 100), ("barabasi-albert", 25)], STRATEGIES)
    ):
        graph = (
            public_graph("graphs/power.gml")
            if name == "power grid"
            else distsrc.generate(name, nodes=1000)
        )
        sensors, hits, errors = count, [], []
        if strategy != "random":
            sensors = distsrc.place_sensors(graph, count, strategy=strategy)
        for source, seen in outbreaks(graph, sensors, range(1000), **DELAYS):
            result = distsrc.gaussian(graph, seen, **DELAYS)
            hops = hop_distances(graph.indptr, graph.indices, source)
            hits.append(credit(result, source))
            errors.append(hops[leaders(result)].mean())
        print_row(
            name,
            count,
            strategy,
            *(f"{mean:.3f} ± {half:.3f}" for mean, half in map(interval, (hits, errors))),
        )
        mean, half = interval(errors)
        bounds[name, strategy] = mean + half if strategy == "k-center" else mean - half
    return bounds.get(("power grid", "k-center"), 0) < bounds.get(("power grid", "random"), np.inf)


def shortlist(rows):
    print_header(
        "graph", "sensors", "shortlist", "answers changed", "hits, whole", "hits, shortlist", "time"
    )
    cases = [
        ("graphs/power.gml", 250, 200),
        ("graphs/as-oregon1.txt", 500, 50),
        ("graphs/NY.gr.xz", 500, 12),
    ]
    for (name, count, runs), length in rows(product(cases, [50])):
        graph, changed, hits, seconds = public_graph(name), 0, np.zeros(2), np.zeros(2)
        for source, seen in outbreaks(graph, count, range(runs), **DELAYS):
            results = []
            for place, option in enumerate((None, length)):
                started = perf_counter()
                results.append(distsrc.gaussian(graph, seen, **DELAYS, shortlist=option))
                seconds[place] += perf_counter() - started
                hits[place] += credit(results[-1], source) / runs
            changed += results[0].source != results[1].source
        ratio = f"{seconds[1] / seconds[0]:.2f}×"
        print_row(Path(name).name, count, length, f"{changed} of {runs}", *hits, ratio)
    return True


def ebola(_):
    graph = public_graph("outbreaks/ebola2014/edges.csv")
    cases = distsrc.read_arrivals(data_file("outbreaks/ebola2014/arrivals.csv"), graph)
    days = {name: day for name, day in zip(cases.sensors, cases.times, strict=True) if day >= 0}
    del days["Gueckedou"]
    hops, chance = shortest_path(graph.to_scipy(), unweighted=True), np.random.default_rng(0)
    wrong_by, runs = hops[graph.nodes_of(["Gueckedou"])[0]], []
    middle = hops.sum(axis=1).argmin()
    for _ in range(2000):
        seen = {name: days[name] for name in chance.choice(list(days), 13, replace=False)}
        earliest = graph.nodes_of(name for name in seen if seen[name] == min(seen.values()))
        guesses = [
            leaders(method(graph, seen)) for method in (distsrc.gaussian, distsrc.correlation)
        ]
        runs.append([wrong_by[nodes].mean() for nodes in (*guesses, slice(None), earliest, middle)])
    print_header("gaussian", "correlation", "a random node", "the earliest sensor", "the middle")
    print_row(*np.mean(runs, axis=0))
    return np.mean(runs, axis=0)[0] <= 3


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, placement, shortlist, ebola)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    chosen = set(map(int, sys.argv[2:]))

    def rows(every):
        return [row for number, row in enumerate(every) if number in chosen or not chosen]

    sys.exit(not parts[sys.argv[1]](rows))
