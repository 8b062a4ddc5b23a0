"""Sets of nodes that hold the source with a stated probability, by conformal calibration.

A method is run on simulated outbreaks like the observed one, and each time we note by how much
the true source's score falls short of the best. The set holds every candidate that falls short by
no more than most of those did. The scores need not be true probabilities: the promise rests only
on the observed outbreak being like the simulated ones.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distsrc.native.arrays import Floats, Ints
from distsrc.notices import Progress, muted
from distsrc.parallel.world import World

MISSES = 10
SMALL_SHARE = 0.03
ROUNDING = 1e-9

# For a trial's number: its candidates, their scores (highest wins), and its true source.
Trial = Callable[[int], tuple[Ints, Floats, int]]


class Calibration(NamedTuple):
    """What a method offers for a confidence set.

    Attributes
    ----------
    nodes, scores
        All that may belong to the set. The highest score is the best.
    description
        The simulated outbreaks, in words.
    trial
        Simulates and scores one of them. It is `None` if the scores are the log-shares of the
        sources of outbreaks that match exactly, since those would all be scored as this one is.
    misses
        How many trials should fall beyond the margin. Any number keeps the promise, and more
        make the set's size steadier.
    """

    nodes: Ints
    scores: Floats
    description: str
    trial: Trial | None
    misses: int = MISSES


def confidence_set(confidence: float, calibration: Calibration, world: World) -> Ints:
    """The set, best first. It always holds the best node and those that tie with it. Collective."""
    nodes, scores, _, trial, misses = calibration
    if trial is None:
        margin = _sampled_margin(confidence, scores)
    else:
        margin = _simulated_margin(confidence, trial, trial_count(confidence, misses), world)
    best = scores.max()
    kept = scores >= best - margin - ROUNDING * max(1, abs(best))
    return nodes[kept][np.lexsort((nodes[kept], -scores[kept]))]


def trial_count(confidence: float, misses: int = MISSES) -> int:
    """Enough trials for `misses` of them to fall beyond the margin."""
    return round(misses / (1 - max(confidence, 0.9))) - 1


def _simulated_margin(confidence: float, trial: Trial, count: int, world: World) -> float:
    """It is infinite if the source is too often missing from the candidates."""
    progress = Progress()

    def shortfall(number: int) -> float:
        progress("calibrating on simulated outbreak %d of %d", number + 1, count)
        with muted():
            nodes, scores, source = trial(number)
        return float(scores.max() - scores[nodes == source].max(initial=-math.inf))

    shortfalls = sorted(world.map(shortfall, range(count)))
    return shortfalls[math.ceil(confidence * (count + 1) - ROUNDING) - 1]


def _sampled_margin(confidence: float, scores: Floats) -> float:
    descending = np.sort(scores)[::-1]
    shares = np.exp(descending - np.logaddexp.reduce(descending))
    # A large share at the edge of the set is rounded, since always taking it would overshoot.
    kept = shares.cumsum() - shares + (shares - SMALL_SHARE).clip(0) / 2 < confidence
    return float(descending[0] - descending[kept].min(initial=descending[0]))
