"""The Gaussian estimator of Pinto, Thiran and Vetterli (2012), and its full likelihood."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from distsrc.errors import InputError, check_count, check_positive
from distsrc.graph.adapters import GraphLike
from distsrc.graph.graph import Graph
from distsrc.methods.confidence import calibrate, check_confidence
from distsrc.methods.job import Job, start_job
from distsrc.methods.sensors.calibration import Rehearsal, gaussian_rehearsal
from distsrc.methods.sensors.candidates import admitted_nodes, is_tree
from distsrc.methods.sensors.result import SensorResult, confidence_fields, report
from distsrc.methods.sensors.routing.core import mean_length
from distsrc.methods.sensors.routing.trees import Trees
from distsrc.methods.sensors.shortlist import corridors, scouts
from distsrc.methods.sensors.tree_likelihood import MEAN, NOISE, SCORE, STD, TOLERANCE, Model
from distsrc.native.arrays import Floats, Ints
from distsrc.observations.arrivals import Directions, Evidence, Reports, gather_evidence
from distsrc.parallel.memory import Memory
from distsrc.parallel.world import Comm, World
from distsrc.result import Record, rank


def gaussian(
    graph: GraphLike,
    arrivals: Reports,
    *,
    mean: float | None = None,
    std: float | None = None,
    noise: float | None = None,
    weight: str | bool | None = None,
    directions: Directions = None,
    shortlist: int | None = None,
    confidence: float | None = None,
    seed: int = 0,
    memory: Memory = None,
    top: int = 10,
    comm: Comm = None,
) -> SensorResult:
    """Rank the nodes by the log-likelihood of the arrival times, with an unknown start.

    Each candidate is taken to spread along its breadth-first tree, with independent Gaussian
    delays. On a tree that is exact, and costs O(N).

    Parameters
    ----------
    arrivals
        `{sensor: time}`, with `None` or NaN for one that was not reached; a list of those for
        several cascades from one source; or what `read_arrivals` returns.
    mean, std
        Of one edge's delay. What is not given is fitted, for each candidate.
    noise
        The variance of the error in a reported time, as a multiple of an average edge's variance.
        By default 0 if `mean` and `std` are given, and otherwise fitted.
    weight
        The edge attribute that holds the weights, which multiply an edge's mean and variance.
    directions
        `{sensor: the neighbour it was reached from}`, or a list of those. Used on trees only.
    shortlist
        Score only this many candidates, which a cheap pass over the earliest sensors picks.
    confidence, seed
        Also find `candidates`, a set that holds the source with this probability under the model.
    memory
        What each rank may spend on the table of routes, such as `"2G"`.

    Examples
    --------
    >>> import networkx
    >>> result = gaussian(networkx.path_graph("abcde"), {"a": 2003, "e": 2005}, mean=1, std=0.25)
    >>> result.source, result.fit.start
    ('b', 2002.0)
    """
    if noise is None and mean is not None and std is not None:
        noise = 0.0
    options = {"mean": mean, "std": std, "noise": noise, "weight": weight, "shortlist": shortlist}
    with start_job(
        "gaussian", graph, comm, top, **options, confidence=confidence, seed=seed
    ) as job:
        confidence, seed = check_confidence(confidence), check_count("seed", seed, least=0)
        if confidence and shortlist is not None:
            raise InputError("confidence needs every candidate's score, so it takes no shortlist")
        model = _model(job.graph, mean, std, noise)
        evidence = gather_evidence(job.graph, arrivals, directions)
        search = _Search(job, evidence, model, shortlist, memory)
        fields = search.confidence_set(confidence, seed) if confidence else {}
        return search.report(fit=search.fit(), **fields)


def pinto(
    graph: GraphLike,
    arrivals: Reports,
    *,
    mean: float | None = None,
    std: float | None = None,
    weight: str | bool | None = None,
    directions: Directions = None,
    shortlist: int | None = None,
    memory: Memory = None,
    top: int = 10,
    comm: Comm = None,
) -> SensorResult:
    """Rank the nodes by the published score, mᵀΛ⁻¹(d - m/2), which needs `mean` and `std`.

    On a tree it ranks as `gaussian` does, whose options it shares. Elsewhere it leaves out two
    terms of the likelihood that vary with the candidate, and is right less often.

    Examples
    --------
    >>> import networkx
    >>> pinto(networkx.path_graph("abcde"), {"a": 3, "e": 5}, mean=1, std=0.5).ranking[0]
    ('b', 2.0)
    """
    options = {"mean": mean, "std": std, "weight": weight, "shortlist": shortlist}
    with start_job("pinto", graph, comm, top, **options) as job:
        if mean is None or std is None:
            raise InputError("pinto needs the delays' mean and std; gaussian can fit them")
        model = _model(job.graph, mean, std, 0.0)._replace(published=True)
        evidence = gather_evidence(job.graph, arrivals, directions)
        return _Search(job, evidence, model, shortlist, memory).report()


def _model(graph: Graph, mean: float | None, std: float | None, noise: float | None) -> Model:
    if not (noise is None or (isinstance(noise, Real) and 0 <= noise <= 1e12)):
        raise InputError(f"noise must be a number from 0 to 1e12, not {noise!r}")
    return Model(
        None if mean is None else check_positive("mean", mean),
        None if std is None else check_positive("std", std),
        None if noise is None else float(noise),
        mean_length(graph.weights),
    )


class _Search:
    """The candidates of one call, scored and ranked. Collective."""

    def __init__(
        self, job: Job, evidence: Evidence, model: Model, shortlist: int | None, memory: Memory
    ) -> None:
        self.job, self.evidence, self.model, self.memory = job, evidence, model, memory
        graph = job.graph
        job.check_agreed(np.append(evidence.nodes, evidence.times))
        model.check_fittable(evidence)
        self.nodes = admitted = admitted_nodes(graph, evidence, directed=True)
        length = len(admitted) if shortlist is None else check_count("shortlist", shortlist)
        self.exhaustive = length >= len(admitted) or is_tree(graph, evidence)
        if not self.exhaustive:
            _, rows = self._score(graph, scouts(evidence))
            leaders = rank(
                admitted, rows[:, SCORE], length, lowest_wins=False, tolerance=rows[:, TOLERANCE]
            )
            self.nodes = np.sort(leaders.nodes[:length])
            if length < len(evidence.sensors):  # then it is cheaper to search from the candidates
                graph = corridors(graph, self.nodes, evidence.sensors, job.world)

        self.trees, self.rows = self._score(graph, evidence)
        scores, tolerance = self.rows[:, SCORE], self.rows[:, TOLERANCE]
        self.standings = rank(self.nodes, scores, job.top, lowest_wins=False, tolerance=tolerance)

    def _score(self, graph: Graph, evidence: Evidence) -> tuple[Trees, Floats]:
        world, sensors = self.job.world, evidence.sensors
        remedy = f"or give a shortlist of fewer than {len(sensors):,} candidates"
        if graph is not self.job.graph or evidence is not self.evidence:
            remedy = "or use fewer sensors"
        trees = Trees(graph, graph.weights, sensors, world, self.memory, remedy)
        rows = trees.score(self.nodes, partial(self.model.rate, trees, evidence), world)
        if not np.isfinite(rows).all():
            raise InputError(
                "the scores overflow: mean and std are out of all scale with the times"
            )
        return trees, rows

    def fit(self) -> Record:
        """The winner's delays, and the start times that follow from them."""
        evidence, given, winner = self.evidence, self.model, self.standings.nodes[0]
        row = self.rows[np.searchsorted(self.nodes, winner)].tolist()
        fit = Record(mean=given.mean or row[MEAN], std=given.std or row[STD], noise=row[NOISE])
        times = given._replace(**fit).starts(self.trees, evidence, winner)
        starts = Record(zip(evidence.names, map(evidence.moment, times), strict=True))
        return Record(fit, start=starts if len(starts) > 1 else starts[evidence.names[0]])

    def confidence_set(self, confidence: float, seed: int) -> dict[str, Any]:
        world = self.job.world
        rehearse = partial(Rehearsal, self.job.graph, self.evidence, self.nodes, seed=seed)
        rehearsal = gaussian_rehearsal(self.model, self.evidence, rehearse, self._rate_alone, world)

        def trial(number: int) -> tuple[Ints, Floats, int]:
            source, evidence = rehearsal.outbreak(number)
            return self.nodes, self._rate_alone(self.model, evidence)[:, SCORE], source

        margin, scores = calibrate(confidence, trial, world.map), self.rows[:, SCORE]
        return confidence_fields(self.job, self.nodes, scores, margin, rehearsal.describe())

    def _rate_alone(self, model: Model, evidence: Evidence) -> Floats:
        return self.trees.score(self.nodes, partial(model.rate, self.trees, evidence), World())

    def report(self, **fields: Any) -> SensorResult:
        fields |= {"scored": len(self.nodes), "exhaustive": self.exhaustive}
        return report(self.job, self.evidence, self.standings, **fields)
