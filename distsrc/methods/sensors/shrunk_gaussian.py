"""The likelihood of arrival times under a Gaussian that is fitted to simulated ones."""

import math

import numpy as np

from distsrc.methods.sensors.samples import Sampler
from distsrc.native.arrays import Array, Floats, Ints
from distsrc.observations.arrivals import ArrivalTimes

LEAST_VARIANCE = 1e-8  # in units of an edge's mean delay, squared: delays may be constant


class Outbreaks:
    """Outbreaks that the same sensors saw, to be scored against the same samples.

    With `scaled`, each candidate stretches its samples by the likeliest factor.
    """

    def __init__(self, outbreaks: list[ArrivalTimes], sampler: Sampler, scaled: bool) -> None:
        first, self.scaled = outbreaks[0], scaled
        self.count, self.differences = len(outbreaks), first.differences
        # With the scale fitted, any unit will do, and the span keeps the numbers in range.
        self.units = np.array([each.span if scaled else sampler.unit for each in outbreaks])
        self.batches: list[tuple[Ints, Floats]] = []
        for number, batch in enumerate(first.batches):
            times = np.array([each.batches[number].times * each.span for each in outbreaks])
            times = (times / self.units[:, None, None]).reshape(-1, len(batch.sensors))
            columns = sampler.columns[np.searchsorted(first.sensors, batch.sensors)]
            self.batches.append((columns, times.T))

    def rate(self, samples: Array) -> Floats:
        """Each candidate's log-likelihood for each outbreak, from `[candidate, draw, column]`."""
        sums = np.zeros((4, len(samples), self.count))
        for columns, times in self.batches:
            forms = _forms(samples.take(columns, axis=2), times)
            sums += forms.reshape(*sums.shape, times.shape[1] // self.count).sum(axis=3)
        tt, tm, mm, volume = sums
        speed = np.ones_like(tt)
        if self.scaled:
            tt = np.maximum(tt, 1e-12)
            speed = (tm + np.sqrt(tm**2 + 4 * tt * self.differences)) / (2 * tt)
        misfit = speed * (speed * tt - 2 * tm) + mm
        stretch = np.log(speed / self.units) - math.log(2 * math.pi) / 2
        return self.differences * stretch - (misfit + volume) / 2


def _forms(samples: Array, times: Floats) -> Floats:
    """For each candidate and each column t of `times`: tᵀPt, tᵀPm, mᵀPm and -log det P.

    The samples have mean m, and P is their precision once the start is integrated out. Their
    covariance is shrunk toward its diagonal, the more so the fewer draws there are for each sensor.
    """
    _, draws, count = samples.shape
    samples -= samples.mean(axis=2, keepdims=True)
    means = samples.mean(axis=1, keepdims=True)
    samples -= means
    shrinkage = 2 * count / (2 * count + draws)
    variances = np.einsum("cds,cds->cs", samples, samples) / draws * shrinkage + LEAST_VARIANCE
    scales = variances[:, np.newaxis] ** -0.5
    samples *= scales * math.sqrt((1 - shrinkage) / draws)

    # Now the covariance is I + SᵀS. Invert that, or I + SSᵀ if it is smaller (Woodbury).
    columns = np.empty((len(samples), count, 2 + times.shape[1]))
    columns[..., 0], columns[..., 1], columns[..., 2:] = 1, means[:, 0], times
    columns *= scales.mT
    gram = samples.mT @ samples if count <= draws else samples @ samples.mT
    gram = gram + np.eye(gram.shape[1])
    if count <= draws:
        solved = np.linalg.solve(gram, columns)
    else:
        solved = columns - samples.mT @ np.linalg.solve(gram, samples @ columns)

    with_ones, with_means = (columns[..., :2].mT @ solved).transpose(1, 0, 2)
    starts = with_ones / with_ones[:, :1]
    with_means = with_means - with_ones[:, 1:2] * starts
    squares = (columns * solved).sum(axis=1) - with_ones * starts
    volume = np.linalg.slogdet(gram)[1] - 2 * np.log(scales, dtype=float).sum(axis=(1, 2))
    volume = volume[:, np.newaxis] + np.log(with_ones[:, :1])
    return np.array(np.broadcast_arrays(squares[:, 2:], with_means[:, 2:], squares[:, 1:2], volume))
