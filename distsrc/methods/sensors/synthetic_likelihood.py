"""A likelihood learnt from simulated delays, which accounts for rival paths (Wood 2010)."""

import numpy as np

from distsrc.errors import InputError
from distsrc.methods.confidence import Calibration, trial_count
from distsrc.methods.job import Job
from distsrc.methods.sensors.calibration import SimilarOutbreaks
from distsrc.methods.sensors.result import SensorResult, counts_of
from distsrc.methods.sensors.samples import Sampler
from distsrc.methods.sensors.shrunk_gaussian import Outbreaks
from distsrc.methods.wrapper import Scores, method
from distsrc.spread.delays import Delays

TIE = 1e-9


@method
def synthetic_likelihood(
    job: Job, *, law: str, mean: float | None, std: float | None, draws: int
) -> Scores[SensorResult]:
    """Rank the nodes by a Gaussian fitted to simulated arrivals from each, with a free start.

    It is right more often than `gaussian` on graphs with cycles, and costs far more.
    Without `mean` and `std`, the scale of the delays is fitted for each candidate, and a Gaussian
    delay's deviation is a quarter of its mean. Less `memory` costs time, and changes no score.

    Examples
    --------
    >>> import networkx
    >>> ring = networkx.cycle_graph(9)
    >>> synthetic_likelihood(ring, {0: 2.1, 3: 0.9, 6: 3.7}, mean=1, std=0.25).source
    2
    """
    evidence, nodes = job.observations.timed(), job.observations.candidates
    if mean is None and (std is not None or law == "geometric"):
        raise InputError(f"mean is needed with {'geometric delays' if std is None else 'std'}")
    if mean is None and evidence.differences < 2:
        raise InputError("too few sensors to fit the mean: give it, or 3 reached sensors")
    delays = Delays(law, mean or 1.0, std)
    sampler = Sampler(job.graph, evidence.sensors, delays, draws, job.seed)

    # Simulated outbreaks are scored along with the real one, from the same covariances.
    similar = SimilarOutbreaks(job.graph, evidence, nodes, delays, 0.0, job.seed)
    count = trial_count(job.confidence) if job.confidence else 0
    trials = list(map(similar.outbreak, range(count)))
    outbreaks = Outbreaks([evidence, *(seen for _, seen in trials)], sampler, mean is None)
    by_anchor = sampler.score(outbreaks.rate, outbreaks.count, job.world, job.memory)
    if not np.isfinite(by_anchor).all():
        raise InputError("the scores overflow: mean is out of all scale with the times")
    anchors = sampler.core.anchors[nodes]
    scores = by_anchor[anchors, 0]

    def calibrate() -> Calibration:
        return Calibration(
            nodes,
            scores,
            similar.describe(scaled=mean is None),
            lambda number: (nodes, by_anchor[anchors, 1 + number], trials[number][0]),
        )

    fields = counts_of(evidence, nodes)
    return Scores(nodes, scores, SensorResult, fields, tolerance=TIE, calibrate=calibrate)
