"""From a candidate's quadratic forms to its score, with any unknown delays fitted."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from distsrc.errors import InputError
from distsrc.methods.sensors.contrasts import (
    DISTANCE,
    FLAT,
    HH,
    LOG_DET,
    TH,
    TIME,
    TT,
    contrasts,
    time_rounding,
)
from distsrc.methods.sensors.routing.trees import Trees
from distsrc.native.arrays import Floats, Ints
from distsrc.native.compiled import kernel
from distsrc.observations.arrivals import ArrivalTimes, Batch

NOISE_LEVELS = (0.0, 0.5, 2.0, 8.0, 64.0)
LEAST_VARIANCE = 1e-12  # of an edge's delay, in units of the span², so that exact data has a score
PRECISION = 1e-9  # of the size of a score's terms
ROUNDING = 1e-14  # of a difference, in units of the size of its terms

# The columns of `TreeLikelihood.rate`.
SCORE, TIE, MEAN, STD, NOISE = range(5)


class TreeLikelihood(NamedTuple):
    """Gaussian delays, in the user's units, of which those that are `None` are to be fitted.

    `unit` is the mean weight of an edge. `published` asks for Pinto, Thiran and Vetterli's score.
    """

    mean: float | None
    std: float | None
    noise: float | None
    unit: float
    published: bool = False

    def rate(self, trees: Trees, evidence: ArrivalTimes, anchors: Ints) -> Floats:
        """A row for each of some core nodes: its score, the gap that ties, and its fit."""
        span, unit = evidence.span, self.unit
        mean = math.nan if self.mean is None else self.mean * unit / span
        std = math.nan if self.std is None else self.std * math.sqrt(unit) / span
        noises = np.array(NOISE_LEVELS if self.noise is None else [self.noise])
        drift = 0.0 if self.mean is None else mean
        fold = partial(contrasts, noises=noises, drift=drift, unit=unit)
        forms = trees.sums(anchors, evidence.batches, fold)
        blur = time_rounding(evidence)
        rows = _rate(forms, noises, mean, std, evidence.differences, blur, self.published)
        if not self.published:
            rows[:, SCORE] -= evidence.differences * math.log(span)
        rows[:, MEAN] *= span / unit
        rows[:, STD] *= span / math.sqrt(unit)
        return rows

    def starts(self, trees: Trees, evidence: ArrivalTimes, node: int) -> list[float]:
        """When each cascade most likely left a node, under a model with nothing left to fit."""
        assert self.mean is not None
        anchor, starts = trees.core.anchors[[node]].astype(np.int64), []
        fold = partial(contrasts, noises=np.array([self.noise]), drift=0.0, unit=self.unit)
        for sensors, times in evidence.by_cascade():
            batch = Batch(sensors, ((times - times.min()) / evidence.span)[np.newaxis])
            [[sums]] = trees.sums(anchor, [batch], fold)
            distance = sums[DISTANCE] * self.unit + trees.core.depths[node]
            starts.append(float(times.min() + (sums[TIME] * evidence.span - self.mean * distance)))
        return starts

    def check_fittable(self, evidence: ArrivalTimes) -> None:
        unknown = [name for name in ("mean", "std") if getattr(self, name) is None]
        if evidence.differences < len(unknown):
            raise InputError(
                f"too few sensors to fit {' and '.join(unknown)}: that takes {len(unknown) + 1} "
                f"reached in one cascade, not {np.bincount(evidence.cascades).max()}. "
                "Give mean and std, or more sensors"
            )


@kernel
def _rate(
    forms: Floats, noises: Floats, mean: float, std: float, count: int, blur: float, published: bool
) -> Floats:
    """Keep each candidate's likeliest level of noise. NaN asks for a fit.

    Where the mean is known, the forms are those of the times less their expected values.
    Scores tie if moving the `count` differences in time by `blur` could close their gap.
    """
    rows = np.full((len(forms), 5), -np.inf)
    for place in range(len(forms)):
        for level in range(len(noises)):
            form = forms[place, level]
            slope, explained = mean, 0.0
            if math.isnan(mean):
                slope = form[TH] / form[HH] if form[TH] > 0 and form[HH] > FLAT * count else 0.0
                explained = slope * form[TH]
            residual, variance = max(form[TT] - explained, 0.0), std * std
            if math.isnan(std):
                variance = max(residual / count, LEAST_VARIANCE)

            if published:
                pull, push = mean * form[TH] / variance, mean * mean * form[HH] / (2 * variance)
                score, tolerance = pull + push, PRECISION * (abs(pull) + push)
                tolerance += blur * math.sqrt(2 * push / variance)
            else:
                misfit, volume = residual / variance, form[LOG_DET]
                score = -(misfit + volume + count * math.log(2 * math.pi * variance)) / 2
                tolerance = PRECISION * (misfit + abs(volume) + count)
                tolerance += (ROUNDING * explained + blur * math.sqrt(residual)) / variance
            if score > rows[place, SCORE]:
                rows[place, SCORE], rows[place, TIE] = score, tolerance
                rows[place, MEAN], rows[place, STD] = slope, math.sqrt(variance)
                rows[place, NOISE] = noises[level]
    return rows
