"""Baselines that ask only how well arrival times line up with distance from the candidate."""

from functools import partial

import numpy as np

from distsrc.errors import InputError
from distsrc.methods.job import Job
from distsrc.methods.sensors.contrasts import FLAT, time_rounding
from distsrc.methods.sensors.result import SensorResult, counts_of
from distsrc.methods.sensors.routing.core import mean_length
from distsrc.methods.sensors.routing.plan import Plan
from distsrc.methods.sensors.routing.trees import Trees
from distsrc.methods.wrapper import Scores, method
from distsrc.native.arrays import Floats, Ints
from distsrc.native.compiled import kernel

TIE = 1e-9
_COUNT, _TIME, _DISTANCE, _TT, _TH, _HH = range(6)


@method
def correlation(job: Job) -> Scores[SensorResult]:
    """Rank the nodes by Pearson's r between the sensors' times and their distances.

    It needs no model of the delays. Several cascades are pooled, each about its own means. A node
    that is equally far from all sensors scores 0.

    Examples
    --------
    >>> import networkx
    >>> correlation(networkx.path_graph("abcde"), {"a": 11, "c": 11, "e": 13}).source
    'b'
    """
    return _correlate(job, job.graph.weights)


@method
def effective_distance(job: Job) -> Scores[SensorResult]:
    """`correlation`, with the distance of Brockmann and Helbing (2013).

    `flow`, or else `weight`, is how much passes along an edge, such as passengers. A step has
    length 1 - log p, where p is the edge's share of all that flows out of the node that it leaves.

    Examples
    --------
    >>> import networkx
    >>> effective_distance(networkx.path_graph("abcde"), {"a": 11, "c": 11, "e": 13}).source
    'b'
    """
    indices, flows = job.graph.indices, job.graph.flows
    outflows = np.bincount(indices, flows)[indices]
    return _correlate(job, 1 + np.log(outflows) - (0 if flows is None else np.log(flows)))


def _correlate(job: Job, lengths: Floats | None) -> Scores[SensorResult]:
    evidence, nodes = job.observations.timed(), job.observations.candidates
    if not evidence.differences:
        raise InputError("too few sensors for a correlation: that takes 2 reached in one cascade")
    trees = Trees(job.graph, lengths, evidence.sensors, job.world, job.memory)
    unit = mean_length(lengths)

    def rate(anchors: Ints) -> Floats:
        tt, th, hh = trees.sums(anchors, evidence.batches, partial(_moments, unit=unit)).T
        varied = (tt > 0) & (hh > FLAT * evidence.differences)
        return np.divide(th, np.sqrt(tt * hh), out=np.zeros(len(th)), where=varied).clip(-1, 1)

    scores, tolerance = trees.score(nodes, rate, job.world), TIE + time_rounding(evidence)
    return Scores(nodes, scores, SensorResult, counts_of(evidence, nodes), tolerance=tolerance)


@kernel
def _moments(plan: Plan, times: Floats, unit: float) -> Floats:
    """Each root's sums of squares and products about the means, by Chan's pairwise update."""
    (merges, roots), count = plan, times.shape[1]
    sums, states = np.zeros((len(roots), 3)), np.empty((count + len(merges), 6))
    for cascade in range(len(times)):
        for sensor in range(count):
            for field in range(6):
                states[sensor, field] = 0.0
            states[sensor, _COUNT], states[sensor, _TIME] = 1.0, times[cascade, sensor]
        for number, merge in enumerate(merges):
            left, right, outcome = states[merge.left], states[merge.right], states[count + number]
            distance = left[_DISTANCE] + merge.left_length / unit
            distance_gap = right[_DISTANCE] + merge.right_length / unit - distance
            time_gap = right[_TIME] - left[_TIME]
            outcome[_COUNT] = left[_COUNT] + right[_COUNT]
            pull = right[_COUNT] / outcome[_COUNT]
            outcome[_TIME] = left[_TIME] + time_gap * pull
            outcome[_DISTANCE] = distance + distance_gap * pull
            pull *= left[_COUNT]
            outcome[_TT] = left[_TT] + right[_TT] + time_gap * time_gap * pull
            outcome[_TH] = left[_TH] + right[_TH] + time_gap * distance_gap * pull
            outcome[_HH] = left[_HH] + right[_HH] + distance_gap * distance_gap * pull
        for place, root in enumerate(roots):
            for field in range(3):
                sums[place, field] += states[root.subtree, _TT + field]
    return sums
