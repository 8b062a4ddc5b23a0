import networkx as nx
import numpy as np
import pytest
from scipy.stats import multivariate_normal

import distsrc
from distsrc import InputError, synthetic_likelihood
from distsrc.methods.sensors.samples import Sampler
from distsrc.parallel.world import World
from distsrc.spread.delays import Delays
from distsrc.spread.registry import LAWS
from tests.methods.sensors.cases import outbreak, random_graph, scores


def samples_of(graph, sensors, law, draws):
    """`[node, draw, sensor]`, in the user's units, and right for nodes that are on no branch."""
    sampler = Sampler(graph, np.array(sensors), law, draws, seed=0)
    samples = sampler.score(np.array, 1, World(), None)
    return samples[sampler.core.anchors][..., sampler.columns].astype(float) * sampler.unit


@pytest.mark.parametrize("law", LAWS)
def test_samples_are_arrivals_from_each_candidate(law):
    graph = distsrc.as_graph(nx.petersen_graph())
    samples = samples_of(graph, [1, 4, 7], Delays(law, 3), draws=1500)[2]
    spreads = [
        distsrc.simulate_delays(graph, 2, law=law, mean=3, seed=seed) for seed in range(1500)
    ]
    times = np.array([spread.reached_at[[1, 4, 7]] for spread in spreads])
    assert samples.mean(axis=0) == pytest.approx(times.mean(axis=0), rel=0.08)
    assert np.cov(samples.T) == pytest.approx(np.cov(times.T), abs=0.2 * times.var(axis=0).max())


@pytest.mark.parametrize(("count", "draws"), [(6, 30), (12, 5)])
def test_scores_are_the_density_of_the_differences(count, draws):
    graph = distsrc.as_graph(random_graph(1, size=20, extra=8), "km")
    times = dict(sorted(outbreak(graph, count, seed=1, mean=2).items()))
    shrinkage, differences = 2 * count / (2 * count + draws), np.diff(np.eye(count), axis=0)
    expected = {}
    for node, samples in enumerate(samples_of(graph, list(times), Delays(mean=2, std=0.5), draws)):
        covariance = np.cov((samples - samples.mean(axis=1, keepdims=True)).T, bias=True)
        covariance = (1 - shrinkage) * covariance + shrinkage * np.diag(covariance.diagonal())
        model = multivariate_normal(
            differences @ samples.mean(axis=0), differences @ covariance @ differences.T
        )
        expected[node] = model.logpdf(differences @ list(times.values()))
    found = scores(synthetic_likelihood, graph, times, mean=2, std=0.5, draws=draws)
    assert found == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_it_beats_the_tree_likelihood_where_paths_are_rivals():
    grid, hits = distsrc.generate("grid", nodes=100), np.zeros(2)
    for source in range(5, 100, 4):
        times = outbreak(grid, 20, source, source)
        for place, method in enumerate([synthetic_likelihood, distsrc.gaussian]):
            hits[place] += method(grid, times, mean=1, std=0.25).source == source
    assert hits[0] >= 20 > hits[1]


def test_the_scale_is_fitted_when_the_mean_is_not_given():
    grid = distsrc.generate("grid", nodes=64)
    times = outbreak(grid, 20, seed=1, source=27)
    slow = {sensor: 1.7e9 + 86400 * time for sensor, time in times.items()}
    ranking = list(scores(synthetic_likelihood, grid, slow, draws=40))
    assert ranking == list(scores(synthetic_likelihood, grid, times, draws=40))
    assert ranking[0] == 27


def test_cascades_add_up_and_memory_changes_no_score():
    graph = random_graph(2, size=40, extra=30)
    cascades, options = [outbreak(graph, 8, seed, 5) for seed in (1, 2)], {"mean": 1, "draws": 20}
    both = scores(synthetic_likelihood, graph, cascades, **options)
    apart = [scores(synthetic_likelihood, graph, times, **options) for times in cascades]
    assert both == pytest.approx({node: apart[0][node] + apart[1][node] for node in graph}, 1e-3)
    assert both == scores(synthetic_likelihood, graph, cascades, **options, memory="12K")


def test_delays_that_never_vary():
    result = synthetic_likelihood(nx.cycle_graph(9), {0: 2, 3: 1, 6: 4}, law="geometric", mean=1)
    assert (result.source, result.tied) == (2, 1)
    assert synthetic_likelihood(nx.empty_graph(2), {1: 0}, mean=1, draws=2).source == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mean": 1, "memory": 100}, "raise memory to"),
        ({"mean": 1, "draws": 1}, "draws must be"),
        ({"std": 1}, "mean is needed"),
        ({"law": "geometric"}, "mean is needed"),
        ({"law": "geometric", "mean": 0.5}, "mean must be at least 1"),
        ({}, "too few sensors"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        synthetic_likelihood(nx.cycle_graph(5), {0: 1, 2: 2}, **options)
