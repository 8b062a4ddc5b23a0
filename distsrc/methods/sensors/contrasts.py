"""The Gaussian model's quadratic forms, without its covariance matrix.

Arrival times are a Brownian motion along a candidate's tree, so they part into independent
contrasts, one for each merge (Felsenstein 1985). Variances are in units of one edge's variance.
"""

import math

import numpy as np

from distsrc.methods.sensors.routing.plan import Plan
from distsrc.native.arrays import Array, Floats
from distsrc.native.compiled import kernel
from distsrc.observations.arrivals import ArrivalTimes

# With d the differences in time, h those in distance and Λ their covariance: dᵀΛ⁻¹d, dᵀΛ⁻¹h,
# hᵀΛ⁻¹h and log det Λ. Then the precision-weighted means of the times and of the distances.
TT, TH, HH, LOG_DET, TIME, DISTANCE = range(6)
_VARIANCE, _DET = 6, 7
FLAT = 1e-18  # of hᵀΛ⁻¹h a sensor: equal distances, added up in other orders, differ by less


def time_rounding(evidence: ArrivalTimes) -> float:
    """The length of the times' rounding errors, in spans. It matters on a clock far from zero."""
    return math.ulp(abs(evidence.times).max()) * math.sqrt(len(evidence.times)) / evidence.span


def contrasts(plan: Plan, times: Floats, noises: Floats, drift: float, unit: float) -> Floats:
    """The six sums for each root and level of noise, added up over the rows of `times`.

    Lengths are measured in `unit`. Each time is taken less `drift` × the sensor's distance, which
    spares the caller a difference of large terms when it knows the mean delay.
    """
    merges, roots = plan
    # Made by NumPy, not numba, since it asks for huge pages.
    sums = np.zeros((len(roots), len(noises), 6))
    states = np.empty((times.shape[1] + len(merges), 8))
    _add_contrasts(merges, roots, times, noises, drift, 1 / unit, states, sums)
    return sums


@kernel
def _add_contrasts(
    merges: Array,
    roots: Array,
    times: Floats,
    noises: Floats,
    drift: float,
    scale: float,
    states: Floats,
    sums: Floats,
) -> None:
    count = times.shape[1]
    for level in range(len(noises)):
        for cascade in range(len(times)):
            for sensor in range(count):
                for field in range(8):
                    states[sensor, field] = 0.0
                states[sensor, TIME] = times[cascade, sensor]
                states[sensor, _VARIANCE], states[sensor, _DET] = noises[level], 1.0

            for number in range(len(merges)):
                merge, outcome = merges[number], np.uint64(count + number)
                left, right = merge.left, merge.right
                near, far = merge.left_length * scale, merge.right_length * scale
                time, distance = states[left, TIME] - drift * near, states[left, DISTANCE] + near
                time_gap = states[right, TIME] - drift * far - time
                distance_gap = states[right, DISTANCE] + far - distance
                near, far = states[left, _VARIANCE] + near, states[right, _VARIANCE] + far
                precision = 1 / (near + far)

                tt = states[left, TT] + states[right, TT] + time_gap * time_gap * precision
                th = states[left, TH] + states[right, TH] + time_gap * distance_gap * precision
                hh = states[left, HH] + states[right, HH] + distance_gap**2 * precision
                log_det = states[left, LOG_DET] + states[right, LOG_DET]
                det = states[left, _DET] * states[right, _DET] * (near + far)
                if not 1e-100 < det < 1e100:  # a product stands in for most logarithms
                    log_det, det = log_det + math.log(det), 1.0

                pull = near * precision
                states[outcome, TT], states[outcome, TH], states[outcome, HH] = tt, th, hh
                states[outcome, LOG_DET], states[outcome, _DET] = log_det, det
                states[outcome, TIME] = time + time_gap * pull
                states[outcome, DISTANCE] = distance + distance_gap * pull
                states[outcome, _VARIANCE] = far * pull

            for place in range(len(roots)):
                subtree, length = roots[place].subtree, roots[place].length * scale
                for field in range(6):
                    sums[place, level, field] += states[subtree, field]
                sums[place, level, LOG_DET] += math.log(states[subtree, _DET])
                sums[place, level, TIME] -= drift * length
                sums[place, level, DISTANCE] += length
