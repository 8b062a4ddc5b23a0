import numpy as np
import pytest

from distsrc.methods.confidence import Calibration, confidence_set
from distsrc.parallel.world import World

NODES = np.arange(30)


def chosen(confidence, scores, trial, misses=1):
    calibration = Calibration(NODES[: len(scores)], scores, "", trial, misses)
    return confidence_set(confidence, calibration, World()).tolist()


@pytest.mark.parametrize("confidence", [0.5, 0.9])
def test_coverage_needs_no_true_probabilities(confidence):
    rng = np.random.default_rng(0)

    def trial(_):
        return NODES, 7 * (rng.normal(size=30) + (NODES == 4)), 4

    held = [4 in chosen(confidence, trial(0)[1], trial) for _ in range(1500)]
    assert np.mean(held) == pytest.approx(confidence, abs=0.03)


def test_a_source_that_is_never_scored_leaves_every_node_in_the_set():
    assert chosen(0.9, -1e9 * NODES, lambda _: (NODES, np.zeros(30), 99)) == list(NODES)


def test_a_sampled_set_holds_about_the_share_asked_for():
    scores = np.log([0.1, 0.6, 0.05, 0.25])
    sets = [chosen(confidence, scores, None) for confidence in (0.1, 0.62, 0.8, 0.93)]
    assert sets == [[1], [1], [1, 3], [1, 3, 0]]


@pytest.mark.parametrize("noise", [0.5, 3])
def test_trials_that_fit_alike_keep_the_promise_at_each_level_of_noise(noise):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(30, 12))

    def trial(deviation):
        seen = rng.normal(means[4], deviation)
        return NODES, -((seen - means) ** 2).sum(axis=1) / 2, 4

    pool, held = [trial(deviation) for deviation in np.geomspace(0.2, 4, 2000)], []
    for first in range(300):
        some = pool[first % 20 :: 20]
        calibration = Calibration(NODES, trial(noise)[1], "", some.__getitem__, freedom=12)
        held.append(4 in confidence_set(0.9, calibration, World()))
    assert np.mean(held) >= 0.88


def test_a_set_takes_all_that_tie_with_a_member_in_label_order():
    scores = np.array([-1e-6, -5, 0])
    calibration = Calibration(NODES[:3], scores, "", lambda _: (NODES[:3], scores, 2), 1, 1e-5)
    assert confidence_set(0.9, calibration, World()).tolist() == [0, 2]
