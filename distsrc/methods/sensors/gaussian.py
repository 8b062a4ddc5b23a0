"""The Gaussian estimator of Pinto, Thiran and Vetterli (2012), and its full likelihood."""

from functools import partial
from typing import Any

import numpy as np

from distsrc.errors import InputError
from distsrc.graph.graph import Graph
from distsrc.methods.confidence import Calibration
from distsrc.methods.job import Job
from distsrc.methods.sensors.calibration import SimilarOutbreaks, gaussian_outbreaks
from distsrc.methods.sensors.result import SensorResult, counts_of
from distsrc.methods.sensors.routing.core import mean_length
from distsrc.methods.sensors.routing.trees import Trees
from distsrc.methods.sensors.shortlist import corridors, earliest_reports
from distsrc.methods.sensors.tree_likelihood import (
    MEAN,
    NOISE,
    SCORE,
    STD,
    TOLERANCE,
    TreeLikelihood,
)
from distsrc.methods.wrapper import Scores, method
from distsrc.native.arrays import Floats, Ints
from distsrc.observations.arrivals import ArrivalTimes
from distsrc.observations.candidates import is_tree
from distsrc.parallel.world import World
from distsrc.result import Record, rank


@method
def gaussian(
    job: Job, *, mean: float | None, std: float | None, noise: float | None, shortlist: int | None
) -> Scores[SensorResult]:
    """Rank the nodes by the log-likelihood of the arrival times, with an unknown start.

    Each candidate is taken to spread along its breadth-first tree, with independent Gaussian
    delays. On a tree that is exact, and costs O(N).
    What is not given is fitted for each candidate, but `noise` is 0 by default if both `mean` and
    `std` are given.

    Examples
    --------
    >>> import networkx
    >>> result = gaussian(networkx.path_graph("abcde"), {"a": 2003, "e": 2005}, mean=1, std=0.25)
    >>> result.source, result.fit.start
    ('b', 2002.0)
    """
    if noise is None and mean is not None and std is not None:
        noise = 0.0
    search = _Search(
        job, TreeLikelihood(mean, std, noise, mean_length(job.graph.weights)), shortlist
    )
    return search.scores(about_winner=search.fit, calibrate=search.calibrate)


@method
def pinto(job: Job, *, mean: float, std: float, shortlist: int | None) -> Scores[SensorResult]:
    """Rank the nodes by the published score, mᵀΛ⁻¹(d - m/2), which needs `mean` and `std`.

    On a tree it ranks as `gaussian` does, whose options it shares. Elsewhere it leaves out two
    terms of the likelihood that vary with the candidate, and is right less often.

    Examples
    --------
    >>> import networkx
    >>> pinto(networkx.path_graph("abcde"), {"a": 3, "e": 5}, mean=1, std=0.5).ranking[0]
    ('b', 2.0)
    """
    model = TreeLikelihood(mean, std, 0.0, mean_length(job.graph.weights), published=True)
    return _Search(job, model, shortlist).scores()


class _Search:
    """The candidates of one call, scored. Collective."""

    def __init__(self, job: Job, model: TreeLikelihood, shortlist: int | None) -> None:
        graph, evidence = job.graph, job.observations.timed()
        self.job, self.evidence, self.model = job, evidence, model
        model.check_fittable(evidence)
        self.nodes = admitted = job.observations.candidates
        length = shortlist or len(admitted)
        self.exhaustive = length >= len(admitted) or is_tree(graph, evidence.nodes[0])
        if not self.exhaustive:
            _, rows = self._score(graph, earliest_reports(evidence))
            leaders = rank(
                admitted, rows[:, SCORE], length, lowest_wins=False, tolerance=rows[:, TOLERANCE]
            )
            self.nodes = np.sort(leaders.nodes[:length])
            if length < len(evidence.sensors):  # then it is cheaper to search from the candidates
                graph = corridors(graph, self.nodes, evidence.sensors, job.world)

        self.trees, self.rows = self._score(graph, evidence)

    def _score(self, graph: Graph, evidence: ArrivalTimes) -> tuple[Trees, Floats]:
        world, sensors = self.job.world, evidence.sensors
        remedy = f"or give a shortlist of fewer than {len(sensors):,} candidates"
        if graph is not self.job.graph or evidence is not self.evidence:
            remedy = "or use fewer sensors"
        trees = Trees(graph, graph.weights, sensors, world, self.job.memory, remedy)
        rows = trees.score(self.nodes, partial(self.model.rate, trees, evidence), world)
        if not np.isfinite(rows).all():
            raise InputError(
                "the scores overflow: mean and std are out of all scale with the times"
            )
        return trees, rows

    def scores(self, **more: Any) -> Scores[SensorResult]:
        fields = counts_of(self.evidence, self.nodes) | {"exhaustive": self.exhaustive}
        values, tolerance = self.rows[:, SCORE], self.rows[:, TOLERANCE]
        return Scores(self.nodes, values, SensorResult, fields, tolerance=tolerance, **more)

    def fit(self, winner: int) -> dict[str, Any]:
        """The winner's delays, and the start times that follow from them."""
        evidence, given = self.evidence, self.model
        row = self.rows[np.searchsorted(self.nodes, winner)].tolist()
        fit = Record(mean=given.mean or row[MEAN], std=given.std or row[STD], noise=row[NOISE])
        times = given._replace(**fit).starts(self.trees, evidence, winner)
        starts = Record(zip(evidence.names, map(evidence.moment, times), strict=True))
        return {"fit": Record(fit, start=starts if len(starts) > 1 else starts[evidence.names[0]])}

    def calibrate(self) -> Calibration:
        job = self.job
        under = partial(SimilarOutbreaks, job.graph, self.evidence, self.nodes, seed=job.seed)
        similar = gaussian_outbreaks(self.model, self.evidence, under, self._rate_alone, job.world)

        def trial(number: int) -> tuple[Ints, Floats, int]:
            source, evidence = similar.outbreak(number)
            return self.nodes, self._rate_alone(self.model, evidence)[:, SCORE], source

        return Calibration(self.nodes, self.rows[:, SCORE], similar.describe(), trial)

    def _rate_alone(self, model: TreeLikelihood, evidence: ArrivalTimes) -> Floats:
        return self.trees.score(self.nodes, partial(model.rate, self.trees, evidence), World())
