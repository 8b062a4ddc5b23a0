"""Baselines that ask only how well arrival times line up with distance from the candidate."""

from functools import partial

import numpy as np

from distsrc.errors import InputError
from distsrc.methods.job import Job
from distsrc.methods.sensors.contrasts import FLAT, HH, TH, TT, contrasts, time_rounding
from distsrc.methods.sensors.result import SensorResult, counts_of
from distsrc.methods.sensors.routing.core import mean_length
from distsrc.methods.sensors.routing.trees import Trees
from distsrc.methods.wrapper import Scores, method
from distsrc.native.arrays import Floats, Ints

TIE = 1e-9
# Edges that are shrunk this much add no variance beside the reporting noise, which turns the
# Gaussian model's forms into plain sums of squares about the means.
SHRINK = 2.0**-100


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
    fold = partial(contrasts, noises=np.ones(1), drift=0.0, unit=mean_length(lengths) / SHRINK)

    def rate(anchors: Ints) -> Floats:
        tt, th, hh = trees.sums(anchors, evidence.batches, fold)[:, 0, [TT, TH, HH]].T
        varied = (tt > 0) & (hh > FLAT * SHRINK**2 * evidence.differences)
        return np.divide(th, np.sqrt(tt * hh), out=np.zeros(len(th)), where=varied).clip(-1, 1)

    scores, tolerance = trees.score(nodes, rate, job.world), TIE + time_rounding(evidence)
    return Scores(nodes, scores, SensorResult, counts_of(evidence, nodes), tolerance=tolerance)
