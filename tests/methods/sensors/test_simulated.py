import networkx as nx
import pytest

import distsrc
from distsrc import gaussian, synthetic_likelihood
from tests.methods.sensors.cases import random_graph
from tests.methods.sensors.coverage import coverage, graph_of


@pytest.mark.parametrize(
    ("method", "delays", "told", "largest"),
    [
        (gaussian, "gaussian", False, 4),
        (gaussian, "exponential", True, 50),
        (gaussian, "late", True, 70),
        (synthetic_likelihood, "gaussian", False, 2),
        (synthetic_likelihood, "lognormal", False, 40),
        (synthetic_likelihood, "exponential", False, 80),
        (synthetic_likelihood, "late", False, 90),
    ],
)
def test_sets_hold_the_source_and_stay_small(method, delays, told, largest):
    held, size = coverage(method, graph_of("small world", 100), delays, told, runs=160)
    assert 0.86 <= held <= 0.99
    assert size <= largest


@pytest.mark.parametrize("method", [gaussian, synthetic_likelihood])
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "any mean (gamma or lognormal, deviating by 0.1 to 2.5 times the mean)"),
        ({"mean": 2, "std": 0.5}, "mean 2 (gamma with deviation 0.5 in two outbreaks of three"),
    ],
)
def test_a_set_leads_the_ranking_and_names_its_model(method, options, words):
    result = method(nx.cycle_graph(9), {0: 4, 3: 2, 5: 5, 6: 8}, confidence=0.9, **options)
    assert result.candidates == [node for node, _ in result.ranking[: len(result.candidates)]]
    assert words in result.confidence_model


def test_a_set_stays_within_the_active_subtree():
    tree = random_graph(4, size=40)
    seen = distsrc.simulate_delays(tree, 7).observe(range(0, 40, 4), directions=True)
    result = distsrc.gaussian(tree, seen, confidence=0.99, top=40)
    assert 7 in result.candidates
    assert set(result.candidates) <= set(dict(result.ranking)) < set(tree)
