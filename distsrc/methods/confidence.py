"""Sets of nodes that hold the source with a stated probability, by conformal calibration.

A method is run on simulated outbreaks like the observed one, and each time we note by how much
the true source's score falls short of the best. The set holds every candidate that falls short by
no more than most of those did. The scores need not be true probabilities: the promise rests only
on the observed outbreak being like the simulated ones.
"""

import math
from collections.abc import Callable, Sequence
from numbers import Real

import numpy as np

from distsrc.errors import InputError
from distsrc.native.arrays import Floats, Ints
from distsrc.notices import Progress, muted

MAX_CONFIDENCE = 0.999
MISSES = 10
SMALL_SHARE = 0.03
ROUNDING = 1e-9

# For a trial's number: its candidates, their scores (highest wins), and its true source.
Trial = Callable[[int], tuple[Ints, Floats, int]]
Mapper = Callable[[Callable[[int], float], Sequence[int]], list[float]]


def check_confidence(confidence: float | None) -> float | None:
    if confidence is None:
        return None
    if not (isinstance(confidence, Real) and 0 < confidence <= MAX_CONFIDENCE):
        raise InputError(
            f"confidence must be above 0 and at most {MAX_CONFIDENCE}, not {confidence!r}"
        )
    return float(confidence)


def trial_count(confidence: float, misses: int = MISSES) -> int:
    """Enough trials for `misses` of them to fall beyond the margin.

    Any number keeps the promise. More make the set's size steadier from seed to seed.
    """
    return round(misses / (1 - max(confidence, 0.9))) - 1


def calibrate(confidence: float, trial: Trial, mapper: Mapper, misses: int = MISSES) -> float:
    """The margin below the best score within which the source lies with that probability.

    `mapper` is `world.map`, which shares the trials among the ranks. The margin is infinite if
    the source is too often missing from the candidates.
    """
    count, progress = trial_count(confidence, misses), Progress()

    def shortfall(number: int) -> float:
        progress("calibrating on simulated outbreak %d of %d", number + 1, count)
        with muted():
            nodes, scores, source = trial(number)
        return float(scores.max() - scores[nodes == source].max(initial=-math.inf))

    shortfalls = sorted(mapper(shortfall, range(count)))
    return shortfalls[math.ceil(confidence * (count + 1) - ROUNDING) - 1]


def sampled_margin(confidence: float, scores: Floats) -> float:
    """The margin, if scores are the log-shares of the sources of outbreaks that match exactly.

    Such outbreaks would all be scored as the observed one is, so there is nothing to run again.
    """
    descending = np.sort(scores)[::-1]
    shares = np.exp(descending - np.logaddexp.reduce(descending))
    # A large share at the edge of the set is rounded, since always taking it would overshoot.
    kept = shares.cumsum() - shares + (shares - SMALL_SHARE).clip(0) / 2 < confidence
    return float(descending[0] - descending[kept].min(initial=descending[0]))


def within_margin(nodes: Ints, scores: Floats, margin: float) -> Ints:
    """The confidence set, best first. It always holds the best node and those that tie with it."""
    best = scores.max()
    kept = scores >= best - margin - ROUNDING * max(1, abs(best))
    return nodes[kept][np.lexsort((nodes[kept], -scores[kept]))]
