"""The published experiments, run again, each with a verdict on what was claimed for it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from distsrc.errors import InputError, check_choice, check_count
from distsrc.files.output import FilePath
from distsrc.graph.generators import generate
from distsrc.graph.subgraph import subgraph
from distsrc.methods.snapshot.closeness_center import closeness_center
from distsrc.methods.snapshot.exact import maximum_likelihood
from distsrc.methods.snapshot.reverse_infection import reverse_infection
from distsrc.native.arrays import Floats
from distsrc.notices import Progress
from distsrc.parallel.collective import check_same, collective
from distsrc.parallel.tasks import stream
from distsrc.parallel.world import Comm, World
from distsrc.plot.style import picture_format
from distsrc.spread.sir import simulate_sir, simulate_sir_on_tree
from distsrc.study.evaluation.evaluate import evaluate
from distsrc.study.evaluation.scoring import score_ranking
from distsrc.study.evaluation.settings import listed
from distsrc.study.evaluation.summary import Estimate, estimate_of, grouped, mean, rate
from distsrc.study.findings import Finding, plot_findings

TRIALS = {"regular-trees": 1000, "small-trees": 300, "river": 300}
MOST_TRIALS = 100_000
FLOOD, CLOSENESS, EXACT = "reverse-infection", "closeness-center", "maximum-likelihood"
MOST_REACHED = 500
SMALL_TREE = 12
NEARLY = 0.05  # the gap in hit rate that still counts as "about as often"
# Shreve's random river: each reach is a spring, or is fed by one or two others.
RIVER = {"a generated river of 300 reaches": "binomial-tree:nodes=300,degree=2,children=2"}
SENSOR_PERCENTS = 5, 10, 20, 30, 40


def reproduce(
    experiments: str | Sequence[str] | None = None,
    *,
    trials: int | None = None,
    seed: int = 0,
    river: Any = None,
    format: str | None = None,
    columns: Any = None,
    weight: str | bool | None = None,
    plot: FilePath | None = None,
    comm: Comm = None,
) -> list[Finding]:
    """Run `regular-trees`, `small-trees` and `river`, or those of them that are named.

    Parameters
    ----------
    trials
        Outbreaks for each point: by default 1,000 on the regular trees, and 300 elsewhere.
    river, format, columns, weight
        A river network, as a graph or a file, and how to read it. By default one is generated.
    plot
        A picture with a panel for each experiment.

    Examples
    --------
    >>> [finding] = reproduce("river", trials=20)
    >>> finding.figures["pinto"][20].value < finding.bound
    True
    """
    with collective(comm) as world:
        given = {"experiments": listed(experiments), "trials": trials, "seed": seed}
        check_same(world, given | {"weight": weight})
        names = [
            check_choice("experiment", name, TRIALS) for name in listed(experiments or [*TRIALS])
        ]
        if trials is not None and check_count("trials", trials, least=2) > MOST_TRIALS:
            raise InputError(f"trials must be at most {MOST_TRIALS:,}, not {trials:,}")
        seed = check_count("seed", seed, least=0)
        if river is not None and "river" not in names:
            raise InputError("a river network applies to the river experiment only")
        if river is None and (format or columns or weight):
            raise InputError("format, columns and weight apply to a river network that you name")
        if plot:
            picture_format(plot)

        reading = {"format": format, "columns": columns, "weight": weight}
        runs: dict[str, Callable[[World, int, int], Finding]] = {
            "river": partial(_river, river, reading),  # first, as its file may be refused
            "regular-trees": _regular_trees,
            "small-trees": _small_trees,
        }
        done = {n: run(world, trials or TRIALS[n], seed) for n, run in runs.items() if n in names}
        findings = [done[name] for name in dict.fromkeys(names)]
        with world.agreement():
            if plot and world.rank == 0:
                plot_findings(findings, plot)
        return findings


def _regular_trees(world: World, trials: int, seed: int) -> Finding:
    def trial(degree: int, rng: Generator) -> list[float]:
        outbreak = None
        while outbreak is None or len(outbreak.infected) < 2:
            drawn = _draw_spread(rng, longest=20)
            outbreak = simulate_sir_on_tree(degree, **drawn, limit=MOST_REACHED)
        # Both kinds of centre lie between infected nodes, so the rest of the tree cannot matter.
        reached = np.sort(outbreak.nodes)
        tree, infected = subgraph(outbreak.graph, reached), reached.searchsorted(outbreak.infected)
        results = (
            method(tree, infected, top=1) for method in (reverse_infection, closeness_center)
        )
        source = int(reached.searchsorted(outbreak.nodes[0]))
        return [score_ranking(result.standings, source).hit for result in results]

    hits = _hits(world, trial, range(2, 11), trials, seed)
    figures, checks = _rates(hits, [FLOOD, CLOSENESS]), []
    for method, points in figures.items():
        rising = np.polyfit(list(points), [point.value for point in points.values()], 1)[0] > 0
        rise = f"{method} rises with the degree: {points[2].value:.2f} to {points[10].value:.2f}"
        short = [f"{points[g].value:.2f} at {g}" for g in range(7, 11) if points[g].value <= 0.6]
        above = f"{method} passes 0.60 above degree 6"
        checks += [(bool(rising), rise), (not short, above + f": {', '.join(short)}" * bool(short))]
    judged = [points[g] for points in figures.values() for g in range(7, 11)]
    near = sum(point.low <= 0.6 <= point.high for point in judged)
    doubt = f"0.60 lies inside {near} of those {len(judged)} intervals, so another seed may differ."
    return Finding(
        experiment="regular-trees",
        title="Regular trees",
        claim="Both methods find the source more often as the degree rises, and more than 60% of "
        "the time above degree 6 (Zhu and Ying).",
        design=f"{trials:,} SIR outbreaks a degree on infinite trees, with infect uniform on "
        "(0, 1), recover on (0, infect), and 3 to 20 slots. One that ends with fewer than 2 "
        f"infected or more than {MOST_REACHED} reached is drawn again; that rule is ours.",
        axis="degree",
        measure="hit rate",
        figures=figures,
        bound=0.6,
        checks=checks,
        note=doubt if near else None,
    )


def _small_trees(world: World, trials: int, seed: int) -> Finding:
    trees = {g: generate("regular-tree", nodes=SMALL_TREE, degree=g) for g in range(2, 6)}

    def trial(degree: int, rng: Generator) -> list[float]:
        tree, outbreak = trees[degree], None
        while outbreak is None or len(outbreak.infected) < 2:
            outbreak = simulate_sir(tree, **(drawn := _draw_spread(rng, longest=5)))
        exact = partial(
            maximum_likelihood, infect=drawn["infect"], recover=drawn["recover"], horizon=10
        )
        methods: Any = reverse_infection, closeness_center, exact
        results = (method(tree, outbreak.infected, top=1) for method in methods)
        return [score_ranking(result.standings, int(outbreak.nodes[0])).hit for result in results]

    hits = _hits(world, trial, trees, trials, seed)
    flood, closeness, exact = np.concatenate(list(hits.values())).T
    behind, ahead = mean(exact - flood, least=-1), mean(flood - closeness, least=-1)
    checks = [
        (behind.value <= NEARLY, f"within {NEARLY} of maximum likelihood: it trails by {behind}"),
        (ahead.low > 0, f"better than closeness: it leads by {ahead}"),
    ]
    return Finding(
        experiment="small-trees",
        title="Small trees",
        claim="Reverse infection finds the source about as often as maximum likelihood, which "
        "needs the rates, and more often than closeness (after Zhu and Ying).",
        design=f"{trials:,} SIR outbreaks a degree on regular trees of {SMALL_TREE} nodes, from "
        "any node, with rates as on the infinite trees and 3 to 5 slots. Maximum likelihood is "
        "exact, knows the rates, and tries every age up to 10.",
        axis="degree",
        measure="hit rate",
        figures=_rates(hits, [FLOOD, CLOSENESS, EXACT]),
        checks=checks,
        note="These finite trees are our design, and harder on a centre than the theory's infinite "
        "ones: many sources are leaves, which maximum likelihood can name and a centre cannot.",
    )


def _river(river: Any, reading: dict[str, Any], world: World, trials: int, seed: int) -> Finding:
    study = evaluate(
        RIVER if river is None else [river],
        methods=["pinto", "earliest-sensor"],
        sensors=[percent / 100 for percent in SENSOR_PERCENTS],
        std=0.5,
        trials=trials,
        seed=seed,
        comm=world,
        **reading,
    )
    figures = {
        method: {round(100 * entry.sensors): estimate_of(entry, "hop_error") for entry in entries}
        for (method,), entries in grouped(study.summary, ["method"]).items()
    }
    error, naive = (points[20] for points in figures.values())
    return Finding(
        experiment="river",
        title="River: a stand-in for the cholera study",
        claim="With sensors in 20% of a river basin's communities, the source of the cholera "
        "outbreak of 2000 in KwaZulu-Natal was placed within 4 hops on average (Pinto, Thiran and "
        "Vetterli).",
        design=f"A stand-in, as we know of no public copy of those records: {trials:,} simulated "
        f"spreads on {study.rows[0].graph}, with Gaussian delays of mean 1 and deviation 0.5, and "
        "random sensors.",
        axis="sensors (% of nodes)",
        measure="hop error",
        figures=figures,
        bound=4,
        checks=[(error.value < 4, f"with 20% the error is under 4 hops: {error}")],
        note=f"Just naming the earliest sensor errs by {naive}. Simulated spread follows the "
        "estimator's own model, which a real epidemic does not.",
    )


def _draw_spread(rng: Generator, longest: int) -> dict[str, Any]:
    infect, share, age, seed = rng.random(4).tolist()
    steps = 3 + int(age * (longest - 2))
    return {"infect": infect, "recover": share * infect, "steps": steps, "seed": int(seed * 2**53)}


def _hits(
    world: World,
    trial: Callable[[int, Generator], list[float]],
    degrees: Iterable[int],
    trials: int,
    seed: int,
) -> dict[int, Floats]:
    """For each degree, a row of the methods' hits for each trial."""
    degrees, progress = list(degrees), Progress()
    tasks, rows = list(product(degrees, range(trials))), list[list[float]]()

    def keep(row: list[float]) -> None:
        rows.append(row)
        progress("%d of %d outbreaks done", len(rows), len(tasks))

    stream(world, lambda task: trial(task[0], np.random.default_rng([seed, *task])), tasks, keep)
    table = np.array(world.gather(rows)[0]).reshape(len(degrees), trials, -1)
    return dict(zip(degrees, table, strict=True))


def _rates(hits: dict[int, Floats], methods: list[str]) -> dict[str, dict[int, Estimate]]:
    return {
        method: {degree: rate(table[:, column]) for degree, table in hits.items()}
        for column, method in enumerate(methods)
    }
