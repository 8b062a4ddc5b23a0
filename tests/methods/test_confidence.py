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
