"""No answer depends on the unit of the weights or of the times, or on the clock's origin."""

import math

import networkx as nx
import pytest

import distsrc
from distsrc import correlation, effective_distance, gaussian, pinto, synthetic_likelihood
from tests.methods.sensors.cases import outbreak, random_graph

SET, DELAYS = {"confidence": 0.9}, {"mean": 1, "std": 0.1}
CALLS = [
    (gaussian, SET),
    (gaussian, SET | DELAYS),
    (gaussian, SET | {"mean": 1}),
    (gaussian, SET | {"std": 0.1, "noise": 1}),
    (gaussian, {"shortlist": 5}),
    (pinto, DELAYS),
    (correlation, {}),
    (effective_distance, {}),
    (synthetic_likelihood, SET),
    (synthetic_likelihood, SET | DELAYS),
    (synthetic_likelihood, SET | {"mean": 1}),
    (synthetic_likelihood, SET | {"law": "exponential"}),
]
# The factors of the weights and of the times, and the shift of the times.
CHANGES = [(1000, 1, 0), (1 / 3, 1, 0), (1, 86400, 0), (1e-6, 1e-4, 0), (1, 1, 1.7e9), (1, 1e99, 0)]


def answer(method, graph, times, options, length=1, time=1, shift=0):
    graph = graph.copy()
    for *_, edge in graph.edges(data=True):
        edge["km"] = edge.get("km", 1) * length
    factors = {"mean": time / length, "std": time / math.sqrt(length)}
    options = options | {name: options[name] * factors[name] for name in factors.keys() & options}
    times = {sensor: shift + time * value for sensor, value in times.items()}
    result = method(graph, times, weight="km", top=99, **options)
    return [node for node, _ in result.ranking], result.tied, result.candidates


@pytest.mark.parametrize("extra", [0, 20])
@pytest.mark.parametrize(("method", "options"), CALLS)
def test_order_ties_and_sets_stay(method, options, extra):
    graph = random_graph(5, size=40, extra=extra)
    times = outbreak(graph, 9, seed=5, weight="km", std=0.1)
    expected = answer(method, graph, times, options)
    for change in CHANGES:
        assert answer(method, graph, times, options, *change) == expected, change


@pytest.mark.parametrize(
    ("method", "options"),
    [(gaussian, SET), (gaussian, SET | DELAYS), (pinto, DELAYS), (correlation, {})],
)
def test_an_exact_tie_survives_the_rounding_of_the_times(method, options):
    # The ends' times add up to the same either way, so the middle two nodes tie.
    times = {0: 0.3, 1: 0.1, 4: 0.1, 5: 0.3, 6: 1.0, 7: 0.7, 8: 0.8, 9: 0.9}
    graph = nx.Graph([(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (2, 6), (2, 7), (3, 8), (3, 9)])
    if method is not pinto and "mean" not in options:  # then the squares must match too
        times |= {6: 0.1, 7: 0.7, 8: 0.7, 9: 0.1}
    expected = answer(method, graph, times, options)
    order = expected[0]
    assert order.index(3) == order.index(2) + 1
    for shift in 1.7e9, 1.7e9 + 0.05, 1.1e9 + 0.33, 2.9e9 + 0.77:
        assert answer(method, graph, times, options, shift=shift) == expected


def test_sensors_at_one_distance_give_no_slope_however_it_was_added_up():
    tree = nx.Graph()
    tree.add_weighted_edges_from([(0, 1, 0.1), (1, 2, 0.2), (0, 3, 0.3), (0, 4, 0.3)], "km")
    found = [
        dict(gaussian(distsrc.as_graph(tree, "km"), {2: 5, 3: 1, 4: 2}).ranking),
        dict(gaussian(nx.Graph([(0, 2), (0, 3), (0, 4)]), {2: 5, 3: 1, 4: 2}).ranking),
    ]
    assert found[0][0] == pytest.approx(found[1][0])
