"""A likelihood learnt from simulated delays, which accounts for rival paths (Wood 2010)."""

import numpy as np

from distsrc.errors import InputError, check_count
from distsrc.graph.adapters import GraphLike
from distsrc.methods.confidence import calibrate, check_confidence, trial_count
from distsrc.methods.job import start_job
from distsrc.methods.sensors.calibration import Rehearsal
from distsrc.methods.sensors.candidates import admitted_nodes
from distsrc.methods.sensors.result import SensorResult, confidence_fields, report
from distsrc.methods.sensors.samples import Sampler
from distsrc.methods.sensors.shrunk_gaussian import Outbreaks
from distsrc.observations.arrivals import Reports, gather_evidence
from distsrc.parallel.memory import Memory
from distsrc.parallel.world import Comm
from distsrc.result import rank
from distsrc.spread.delays import delay_law

TIE = 1e-9


def synthetic_likelihood(
    graph: GraphLike,
    arrivals: Reports,
    *,
    law: str = "gaussian",
    mean: float | None = None,
    std: float | None = None,
    draws: int = 200,
    weight: str | bool | None = None,
    confidence: float | None = None,
    seed: int = 0,
    memory: Memory = None,
    top: int = 10,
    comm: Comm = None,
) -> SensorResult:
    """Rank the nodes by a Gaussian fitted to simulated arrivals from each, with a free start.

    It is right more often than `gaussian` on graphs with cycles, and costs far more.

    Parameters
    ----------
    law, mean, std
        As for `simulate_delays`. Without `mean` and `std`, the scale of the delays is fitted for
        each candidate, and a Gaussian delay's deviation is a quarter of its mean.
    draws
        How many times all the delays are drawn.
    arrivals, weight, confidence, seed
        As for `gaussian`.
    memory
        What each rank may spend on simulated times. Less costs time, and changes no score.

    Examples
    --------
    >>> import networkx
    >>> ring = networkx.cycle_graph(9)
    >>> synthetic_likelihood(ring, {0: 2.1, 3: 0.9, 6: 3.7}, mean=1, std=0.25).source
    2
    """
    options = {"law": law, "mean": mean, "std": std, "draws": draws, "weight": weight}
    with start_job(
        "synthetic-likelihood", graph, comm, top, **options, confidence=confidence, seed=seed
    ) as job:
        confidence, seed = check_confidence(confidence), check_count("seed", seed, least=0)
        if mean is None and (std is not None or law == "geometric"):
            raise InputError(f"mean is needed with {'geometric delays' if std is None else 'std'}")
        delays = delay_law(law, 1.0 if mean is None else mean, std)
        evidence = gather_evidence(job.graph, arrivals)
        if mean is None and evidence.differences < 2:
            raise InputError("too few sensors to fit the mean: give it, or 3 reached sensors")
        nodes = admitted_nodes(job.graph, evidence, directed=False)
        sampler = Sampler(job.graph, evidence.sensors, delays, check_count("draws", draws, 2), seed)

        # Simulated outbreaks are scored along with the real one, from the same covariances.
        rehearsal = Rehearsal(job.graph, evidence, nodes, delays, 0.0, seed)
        trials = list(map(rehearsal.outbreak, range(trial_count(confidence) if confidence else 0)))
        outbreaks = Outbreaks([evidence, *(seen for _, seen in trials)], sampler, mean is None)
        by_anchor = sampler.score(outbreaks.rate, outbreaks.count, job.world, memory)
        anchors = sampler.core.anchors[nodes]
        if not np.isfinite(by_anchor).all():
            raise InputError("the scores overflow: mean is out of all scale with the times")

        scores, fields = by_anchor[anchors, 0], {}
        if confidence:
            margin = calibrate(
                confidence,
                lambda number: (nodes, by_anchor[anchors, 1 + number], trials[number][0]),
                job.world.map,
            )
            model = rehearsal.describe(scaled=mean is None)
            fields = confidence_fields(job, nodes, scores, margin, model)
        standings = rank(nodes, scores, job.top, lowest_wins=False, tolerance=TIE)
        return report(job, evidence, standings, scored=len(nodes), **fields)
