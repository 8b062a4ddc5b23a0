import numpy as np
import pytest

from distsrc.methods.confidence import calibrate, sampled_margin, within_margin
from distsrc.parallel.world import World

NODES = np.arange(30)


@pytest.mark.parametrize("confidence", [0.5, 0.9])
def test_coverage_needs_no_true_probabilities(confidence):
    rng = np.random.default_rng(0)

    def trial(_):
        return NODES, 7 * (rng.normal(size=30) + (NODES == 4)), 4

    held = [
        4 in within_margin(*trial(0)[:2], calibrate(confidence, trial, World().map, misses=1))
        for _ in range(1500)
    ]
    assert np.mean(held) == pytest.approx(confidence, abs=0.03)


def test_a_source_that_is_never_scored_makes_the_margin_infinite():
    assert calibrate(0.9, lambda _: (NODES, np.zeros(30), 99), World().map) == np.inf


def test_a_sampled_set_holds_about_the_share_asked_for():
    scores = np.log([0.1, 0.6, 0.05, 0.25])
    margins = [sampled_margin(confidence, scores) for confidence in (0.1, 0.62, 0.8, 0.93)]
    sets = [within_margin(NODES[:4], scores, margin) for margin in margins]
    assert [chosen.tolist() for chosen in sets] == [[1], [1], [1, 3], [1, 3, 0]]
