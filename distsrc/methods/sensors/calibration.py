"""Simulated outbreaks like the observed one, on which confidence sets are calibrated."""

import math
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256

import numpy as np

from distsrc.graph.graph import Graph
from distsrc.graph.shortest_paths import shortest_paths
from distsrc.methods.sensors.tree_likelihood import MEAN, SCORE, STD, TreeLikelihood
from distsrc.native.arrays import Floats, Ints
from distsrc.observations.arrivals import ArrivalTimes
from distsrc.parallel.world import World
from distsrc.spread.delays import Delays

PILOTS = 21
MOST_SPREAD = 10  # a simulated delay's deviation over its mean, which may be fitted as 0


class SimilarOutbreaks:
    """Outbreaks from a source drawn evenly among `nodes`, seen by the same sensors.

    `jitter` is the deviation of the error in each reported time. Where the deviations were fitted,
    `freedom` is the fit's degrees of freedom, and each outbreak draws plausible ones of its own.
    """

    def __init__(
        self,
        graph: Graph,
        evidence: ArrivalTimes,
        nodes: Ints,
        law: Delays,
        jitter: float,
        seed: int,
    ) -> None:
        self.graph, self.evidence, self.nodes = graph, evidence, nodes
        self.law, self.jitter, self.freedom = law, jitter, 0
        # Each observation gets trials of its own, or one unlucky draw of them would lower the
        # coverage of every later outbreak on that network.
        order = np.lexsort((evidence.times, evidence.cascades))
        self.seeds = seed, int.from_bytes(sha256(evidence.nodes[order].tobytes()).digest()[:8])

    def outbreak(self, number: int) -> tuple[int, ArrivalTimes]:
        """The source of one outbreak, and what the sensors report of it."""
        graph, rng = self.graph, np.random.default_rng([*self.seeds, number])
        source, seen = int(self.nodes[rng.integers(len(self.nodes))]), []
        doubt = math.sqrt(self.freedom / rng.chisquare(self.freedom)) if self.freedom else 1.0
        law = replace(self.law, std=doubt * self.law.deviation) if self.freedom else self.law
        for sensors, _ in self.evidence.by_cascade():
            delays = law.draw(graph, int(rng.integers(2**63)))
            times, _ = shortest_paths(graph.indptr, graph.indices, delays, source)
            seen.append(rng.normal(times[sensors], doubt * self.jitter))
        return source, replace(self.evidence, times=np.concatenate(seen))

    def describe(self, *, scaled: bool = False) -> str:
        """The model in words. With `scaled`, the scale of the delays plays no part."""
        name, mean, std = self.law.law, self.law.mean, self.law.deviation
        delays = f"of mean {mean:.3g} and deviation {'about ' * bool(self.freedom)}{std:.3g}"
        if scaled:
            delays = f"with a deviation of {std / mean:.3g} times their mean"
        errors = f", reporting errors of deviation {self.jitter:.3g}" if self.jitter else ""
        return f"a source drawn evenly, independent {name} delays {delays}{errors}"


def gaussian_outbreaks(
    model: TreeLikelihood,
    evidence: ArrivalTimes,
    similar_to: Callable[[Delays, float], SimilarOutbreaks],
    rate: Callable[[TreeLikelihood, ArrivalTimes], Floats],
    world: World,
) -> SimilarOutbreaks:
    """Outbreaks under the given delays, or delays that would be fitted as these were. Collective.

    The best candidate's fit is too good, so some pilots measure by how much. Reporting errors that
    were not given are put down to the edges, which is the harder case.
    """
    noise = model.noise or 0.0

    def under(mean: float, std: float) -> SimilarOutbreaks:
        return similar_to(Delays("gaussian", mean, std), std * math.sqrt(noise * model.unit))

    def best_fit(seen: ArrivalTimes) -> list[float]:
        rows = rate(model._replace(noise=noise), seen)
        mean, std = rows[rows[:, SCORE].argmax(), [MEAN, STD]].tolist()
        return [model.mean or max(mean, std / MOST_SPREAD), model.std or std]

    if model.mean and model.std:
        return under(model.mean, model.std)
    pilot = under(*(fit := best_fit(evidence)))
    refits = world.map(lambda number: best_fit(pilot.outbreak(number)[1]), range(PILOTS))
    similar = under(*(fit / np.median(refits, axis=0) * fit).tolist())
    if not model.std:
        similar.freedom = max(evidence.differences - 2, 1)  # less the mean and the source
    return similar
