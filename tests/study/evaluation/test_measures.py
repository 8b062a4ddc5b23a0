"""Credit for ties, the naive guesses, and the intervals."""

from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from distsrc.methods import guesses
from distsrc.result import Record, rank
from distsrc.study.evaluation.scoring import score_ranking
from distsrc.study.evaluation.summary import MEASURES, mean, median, rate, summarize


@pytest.mark.parametrize("top", [1, 2, 3, 5])
def test_credit_is_the_average_over_all_ways_of_breaking_ties(top):
    rng = np.random.default_rng(top)
    for _ in range(10):
        scores, source = rng.integers(3, size=5), int(rng.integers(5))
        orders = [sorted(order, key=scores.__getitem__) for order in permutations(range(5))]
        places = np.array([order.index(source) + 1 for order in orders])
        earned = score_ranking(rank(np.arange(5), scores, top, lowest_wins=True), source, top)
        assert earned[:2] == pytest.approx([np.mean(places == 1), np.mean(places <= top)])
        assert earned.place == (pytest.approx(places.mean()) if places.min() <= top else None)


def test_guesses_keep_to_the_component_of_the_outbreak():
    graph = nx.disjoint_union(nx.star_graph(20), nx.lollipop_graph(4, 7))
    closeness = nx.closeness_centrality(graph.subgraph(range(21, 32)))
    middle = guesses.middle(graph, [30])
    assert closeness[middle.source] == max(closeness.values())
    assert guesses.random(graph, [30]).standings.nodes.tolist() == list(range(21, 32))
    earliest = guesses.earliest_sensor(graph, {22: 3.0, 25: 1.0, 27: 1.0, 3: None})
    assert (earliest.source, earliest.tied) == (25, 2)


@pytest.mark.parametrize(("hits", "trials"), [(0, 10), (3, 10), (10, 10), (1, 1), (140, 400)])
def test_rate_has_wilsons_interval(hits, trials):
    expected = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    found = rate(np.arange(trials) < hits)
    assert found == pytest.approx((hits / trials, *expected), abs=1e-6)


def test_mean_has_students_interval():
    values = np.random.default_rng(0).normal(10, 2, 7)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean(values) == pytest.approx((values.mean(), *expected))
    assert str(mean(values[:1] * 0)) == "0.00"


def test_median_interval_covers_as_it_should():
    samples = np.random.default_rng(0).exponential(size=(2000, 40))
    covered = [low <= np.log(2) <= high for _, low, high in map(median, samples)]
    assert 0.94 <= np.mean(covered) <= 0.98


def test_rows_that_share_a_seed_count_as_one_observation():
    blank = dict.fromkeys(measure.column for measure in MEASURES.values())
    rows = [Record(blank, seed=seed, status="decided", hit=seed % 2) for seed in range(20)]
    [once], [thrice] = summarize(rows, []), summarize(rows * 3, [])
    assert thrice == once | {"trials": 60}
    assert (once.hit_rate, once.hop_error) == (0.5, None)


def test_unrelated_settings_narrow_a_pooled_rate():
    hits = np.random.default_rng(0).random((500, 3)) < 0.3
    assert rate(hits.mean(axis=1), hits.size) == pytest.approx(rate(hits.ravel()), abs=0.002)
