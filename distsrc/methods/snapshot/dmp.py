"""Dynamic message passing: the source of an SIR outbreak whose rates are known."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np

from distsrc.errors import InputError, check_count, check_positive, check_probability
from distsrc.graph.adapters import GraphLike
from distsrc.graph.labels import Label
from distsrc.graph.subgraph import subgraph
from distsrc.methods.confidence import calibrate, check_confidence, sampled_margin, within_margin
from distsrc.methods.job import Job, start_job
from distsrc.methods.posterior.calibration import rehearse
from distsrc.methods.posterior.estimate import TOLERANCE, Effort, Estimate, Model, estimate
from distsrc.methods.posterior.neighborhood import (
    RECOVERED,
    LikelihoodResult,
    Neighborhood,
    marked_nodes,
    neighborhood_of,
)
from distsrc.native.arrays import Floats, Ints
from distsrc.parallel.world import Comm, World
from distsrc.result import Standings, rank

FEWEST_SWEEPS, MOST_SWEEPS = 100, 1000
TINY_REGION, TINY_SWEEPS = 20, 8000
SAMPLING_BUDGET = 4_000_000  # sweeps × the arcs of the marked nodes
TRIAL_MISSES = 4
MOST_SAMPLED_CONFIDENCE = 0.95  # the chains are too few to show rarer sources


@dataclass(kw_only=True)
class DmpResult(LikelihoodResult):
    """A score is the logarithm of the chance of being the source.

    If `sweeps` is 0, it is instead that of the product of the marginals.

    Attributes
    ----------
    steps
        The outbreak's age in slots, as given, or as it best fits the source.
    sweeps
        How long each chain of histories ran.
    confidence_model
        The simulated outbreaks on which `candidates` was calibrated.
    """

    steps: int
    sweeps: int
    confidence_model: str | None = None


def dmp(
    graph: GraphLike,
    infected: Iterable[Label],
    *,
    infect: float,
    recover: float,
    recovered: Iterable[Label] | None = None,
    steps: int | None = None,
    shortlist: int = 64,
    sweeps: int | None = None,
    confidence: float | None = None,
    seed: int = 0,
    top: int = 10,
    comm: Comm = None,
) -> DmpResult:
    """Find the source of an SIR outbreak from its infected and healthy nodes, given the rates.

    The cavity equations score each candidate by the product of all nodes' marginals, at its best
    time. Chains over whole histories then set out from the best, and sample the source's posterior.

    Parameters
    ----------
    infect, recover
        The rates of `simulate_sir`.
    recovered
        Nodes known to have recovered. Others may have too.
    steps
        The outbreak's age in slots, if it is known.
    shortlist
        How many candidates the equations score. The chains may find a few more.
    sweeps
        The length of the chains: by default about 1,000, by the outbreak's size. With 0, the
        product of marginals is the score, as Lokhov, Mézard, Ohta and Zdeborová published it.
    confidence
        Also give `candidates`, a set that holds the source with this probability.

    Examples
    --------
    >>> import networkx
    >>> dmp(networkx.path_graph(11), [2, 8], infect=0.5, recover=0.5).source
    5
    """
    options = {"infect": infect, "recover": recover, "steps": steps, "shortlist": shortlist}
    with start_job(
        "dmp", graph, comm, top, **options, sweeps=sweeps, confidence=confidence, seed=seed
    ) as job:
        model = _checked_model(infect, recover, steps)
        confidence, seed = check_confidence(confidence), check_count("seed", seed, least=0)
        shortlist = check_count("shortlist", shortlist)
        region = neighborhood_of(
            job.graph, *marked_nodes(job.graph, infected, recovered), shortlist
        )
        if model.recover == 0:
            _check_without_recovery(region)
        if sweeps is None:
            sweeps = _default_sweeps(region, model)
        effort = Effort(shortlist, check_count("sweeps", sweeps, least=0))

        found = estimate(region, model, effort, seed, job.world)
        if model.steps is not None:
            _check_age(region, found.nodes, model.steps)
        standings = _standings(region, found, job.top)
        age = int(found.ages[found.nodes == standings.nodes[0]][0])
        fields: dict[str, Any] = {"steps": age, "sweeps": effort.sweeps, "scored": len(found.nodes)}
        if confidence:
            fields |= _confidence_set(job, region, found, model, effort, age, confidence, seed)
        exhaustive = region.whole and len(found.nodes) == len(region.nodes)
        return job.result(DmpResult, standings, exhaustive=exhaustive, **fields)


def _checked_model(infect: float, recover: float, steps: int | None) -> Model:
    return Model(
        check_positive("infect", check_probability("infect", infect)),
        check_probability("recover", recover),
        None if steps is None else check_count("steps", steps, least=0),
    )


def _check_without_recovery(region: Neighborhood) -> None:
    if (region.states == RECOVERED).any() or subgraph(region.graph, region.marked).components.any():
        raise InputError(
            "with recover 0 no node recovers and the infected nodes are connected, "
            "so this snapshot cannot occur"
        )


def _standings(region: Neighborhood, found: Estimate, top: int) -> Standings:
    """A long ranking goes on past the scored nodes, by centrality, so `top` changes no answer."""
    unscored = ~np.isin(region.nodes, found.nodes)
    nodes = np.append(found.nodes, region.nodes[unscored])
    scores = np.append(found.scores, found.scores.min() + found.beliefs[unscored])
    return rank(nodes, scores, top, lowest_wins=False, tolerance=TOLERANCE)


def _check_age(region: Neighborhood, candidates: Ints, steps: int) -> None:
    least = min(map(region.reach, np.searchsorted(region.nodes, candidates)))
    if steps < least:
        raise InputError(f"steps is {steps}, but reaching all these nodes takes at least {least}")


def _default_sweeps(region: Neighborhood, model: Model) -> int:
    """A lone infected node is taken for the source, and a large outbreak mixes too slowly."""
    if len(region.marked) == 1 and not model.steps:
        return 0
    if len(region.nodes) <= TINY_REGION:  # which leaves close calls, and is cheap to sample
        return TINY_SWEEPS
    sweeps = min(SAMPLING_BUDGET // int(region.degrees[region.marked].sum()), MOST_SWEEPS)
    span = region.reach(region.marked[0])
    return sweeps if sweeps >= max(FEWEST_SWEEPS, span**2 // 8) else 0


def _confidence_set(
    job: Job,
    region: Neighborhood,
    found: Estimate,
    model: Model,
    effort: Effort,
    age: int,
    confidence: float,
    seed: int,
) -> dict[str, Any]:
    # Seeded by the snapshot too, or all snapshots on a graph would share one sampling error.
    snapshot = crc32(region.nodes[region.marked].astype("<i8").tobytes())

    def trial(number: int) -> tuple[Ints, Floats, int]:
        rng = np.random.default_rng([seed, snapshot, number])
        source, infected, recovered = rehearse(job.graph, region, model, age, rng)
        staged = neighborhood_of(job.graph, infected, recovered, effort.shortlist)
        return staged.nodes, estimate(staged, model, effort, number, World()).beliefs, source

    if found.settled and confidence <= MOST_SAMPLED_CONFIDENCE:
        margin, like = sampled_margin(confidence, found.beliefs), "that end in this snapshot"
    else:
        margin = calibrate(confidence, trial, job.world.map, TRIAL_MISSES)
        like = "of about this size, near this one"
    return {
        "candidates": job.graph.labels.take(within_margin(region.nodes, found.beliefs, margin)),
        "confidence_model": f"SIR outbreaks {like}, with infect {model.infect:g}, "
        f"recover {model.recover:g}, and a source drawn evenly",
    }
