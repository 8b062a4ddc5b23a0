import math
import re

import networkx as nx
import numpy as np
import pytest

from distsrc import InputError, simulate_sir
from distsrc.methods.snapshot.exact import likeliest_history, maximum_likelihood
from tests.spread.sir_reference import infected_in, state_chances

either_method = pytest.mark.parametrize(
    ("method", "combine"), [(maximum_likelihood, sum), (likeliest_history, max)]
)


@either_method
@pytest.mark.parametrize("seed", range(12))
def test_against_brute_force(method, combine, seed):
    rng = np.random.default_rng(seed)
    graph = nx.compose(nx.random_labeled_tree(5, seed=seed), nx.gnm_random_graph(5, seed, seed))
    infect, recover = rng.uniform(0.1, 0.9, 2) if seed else (0.5, 0)
    run = simulate_sir(graph, infect=infect, recover=recover, steps=2, redraw=True, seed=seed)
    infected, recovered = run.infected, run.recovered[: seed % 3]
    spared = sorted(set(graph) - set(run.times))[: seed % 2]
    known = dict.fromkeys(recovered, "R") | dict.fromkeys(spared, "S")

    def fits(state):
        return infected_in(state) == infected and all(state[n] == known[n] for n in known)

    by_slot = {
        source: [
            combine([0, *(chance for state, chance in slot.items() if fits(state))])
            for slot in state_chances(graph, source, infect, recover, 4, combine)
        ]
        for source in graph
    }
    states = dict.fromkeys(infected, "I") | known
    result = method(graph, states, infect=infect, recover=recover, horizon=4)
    expected = {node: math.log(max(row)) for node, row in by_slot.items() if any(row)}
    assert dict(result.ranking) == pytest.approx(expected)
    assert result.steps == np.argmax(by_slot[result.source])


@either_method
@pytest.mark.parametrize(
    ("pattern", "infect", "recover"),
    [
        ("I..I", 0.03, 0.01),
        ("RRIS", 0.05, 0.02),
        ("RRRS", 0.3, 0.2),
        ("R..R", 0.6, 0.3),
        ("IIII", 0.3, 0),
    ],
)
def test_no_age_is_cut_off_by_default(method, combine, pattern, infect, recover):
    """A dot is a node that is not infected, and may have recovered."""
    graph, fits = nx.Graph([(0, 1), (1, 2), (2, 3)]), re.compile(pattern.replace(".", "[SR]")).match
    expected = {}
    for source in graph:
        slots = state_chances(graph, source, infect, recover, 250, combine)
        if best := max(combine([0, *map(slot.get, filter(fits, slot))]) for slot in slots):
            expected[source] = math.log(best)
    states = {node: state for node, state in enumerate(pattern) if state != "."}
    result = method(graph, states, infect=infect, recover=recover)
    assert dict(result.ranking) == pytest.approx(expected, abs=1e-9)


def test_a_slow_outbreak_is_old_unless_a_horizon_is_given():
    graph = nx.Graph([(0, 3), (0, 4), (1, 6), (2, 6), (4, 8), (5, 7), (6, 7), (6, 8)])
    for horizon, answer in (None, (0, 49)), (10**9, (0, 49)), (10, (4, 10)):
        result = maximum_likelihood(
            graph, [0, 3, 4, 6, 7, 8], infect=0.05, recover=0.005, horizon=horizon
        )
        assert (result.source, result.steps) == answer


@either_method
def test_the_recovered_must_have_been_reached(method, combine):
    result = method(nx.path_graph(9), [5, 6], recovered=range(5), infect=0.5, recover=0.5)
    assert result.steps >= max(result.source + 1, 6 - result.source)
    assert result.left_aside is None


def test_nodes_behind_the_susceptible_do_not_count_toward_the_limit():
    result = maximum_likelihood(nx.path_graph(50), [4], susceptible=[2, 6], infect=0.5, recover=0.5)
    assert sorted(dict(result.ranking)) == [3, 4, 5]


def test_the_likeliest_history_starts_at_a_jordan_centre():
    """The theorem is for infinite trees. So no leaf may be infected, or lie within the radius."""
    rng, radii = np.random.default_rng(0), []
    for seed in range(250):
        tree = nx.random_labeled_tree(12, seed=seed)
        for tip in [node for node, degree in tree.degree if degree == 1]:
            nx.add_star(tree, [tip, *range(len(tree), len(tree) + rng.integers(1, 4))])
        leaves = range(12, len(tree))
        infected = rng.choice(12, rng.integers(2, 5), replace=False).tolist()
        hops = dict(nx.shortest_path_length(tree))
        reach = {node: max(hops[node][other] for other in infected) for node in tree}
        radius = min(reach.values())
        centres = [node for node in tree if reach[node] == radius]
        if any(hops[centre][leaf] <= radius for centre in centres for leaf in leaves):
            continue
        infect, recover = rng.uniform(0.05, 0.95, 2)
        result = likeliest_history(
            tree, infected, infect=infect, recover=recover, horizon=6, susceptible=leaves
        )
        assert result.source in centres
        assert result.steps == radius
        radii.append(radius)
    assert len(radii) >= 20
    assert max(radii) >= 3


def test_other_components_do_not_count_toward_the_limit():
    graph = nx.disjoint_union(nx.cycle_graph(4), nx.path_graph(50))
    result = maximum_likelihood(graph, range(4), infect=0.5, recover=0.1)
    assert (result.source, result.tied) == (0, 4)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (nx.path_graph(15), {}, "at most 14 nodes"),
        (nx.complete_graph(14), {"recover": 1e-4, "infect": 1e-4}, "too many histories"),
        (nx.path_graph(4), {"infect": 1e-9, "recover": 1e-9}, "too many histories"),
        (nx.path_graph(4), {"susceptible": [1]}, "every path from '0' to '2'"),
        (nx.path_graph(4), {"horizon": 0}, "within the horizon"),
        (nx.path_graph(4), {"recover": 0}, "no source can give"),
        (nx.path_graph(4), {"susceptible": [2]}, "both infected and susceptible"),
    ],
)
def test_refusals(graph, options, message):
    with pytest.raises(InputError, match=message):
        maximum_likelihood(graph, [0, 2], **{"infect": 0.5, "recover": 0.1} | options)
