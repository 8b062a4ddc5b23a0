"""Simulated snapshots like an observed one, on which confidence sets are calibrated."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from distsrc.graph.graph import Graph
from distsrc.methods.posterior.neighborhood import Neighborhood
from distsrc.native.arrays import Ints
from distsrc.observations.states import INFECTED, RECOVERED
from distsrc.spread.model import Outbreak
from distsrc.spread.sir import SIR

SIZE_RATIO = 1.4  # how far the number of infected may be from the observed
ATTEMPTS = 200


def similar_outbreak(
    graph: Graph, region: Neighborhood, model: SIR, age: int, rng: Generator
) -> tuple[int, Ints, Ints]:
    """A source drawn evenly from the scene, and the infected and known recovered that it leaves.

    The snapshot is taken in a slot with about as many infected as were observed, or as near to
    that as any attempt came. `age` is an estimate of the observed outbreak's.
    """
    size = np.count_nonzero(region.states == INFECTED)
    steps, until = model.steps, None
    if steps is None:
        steps, until = 3 * age + math.ceil(3 / model.infect), int(SIZE_RATIO * size) + 1
    stopped = replace(model, steps=steps, until=until)

    least_misfit = math.inf
    for _ in range(ATTEMPTS):
        run = stopped.spread(graph, int(rng.choice(region.nodes)), int(rng.integers(2**63)))
        counts = _infected_counts(run)
        slots = np.flatnonzero(counts)  # never empty, since slot 0 has the source
        slots = slots if model.steps is None else slots[-1:]
        misfits = np.maximum(counts[slots] / size, size / counts[slots]).clip(SIZE_RATIO)
        if misfits.min() < least_misfit:
            least_misfit, best = misfits.min(), run
            slot = rng.choice(slots[misfits == least_misfit])
        if least_misfit == SIZE_RATIO:
            break

    infected = best.nodes[(best.infected_at <= slot) & (slot < best.recovered_at)]
    recovered = rng.permutation(best.nodes[best.recovered_at <= slot])
    reported = recovered[: np.count_nonzero(region.states == RECOVERED)]
    return int(best.nodes[0]), np.sort(infected), np.sort(reported)


def _infected_counts(run: Outbreak) -> Ints:
    """How many were infected after each slot."""
    slots = np.arange(run.steps + 1)
    began = np.searchsorted(run.infected_at, slots, side="right")
    return began - np.searchsorted(np.sort(run.recovered_at), slots, side="right")
