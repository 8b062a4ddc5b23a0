import math

import networkx as nx
import numpy as np
import pytest

from distsrc import InputError, simulate_sir
from distsrc.methods.snapshot.exact import likeliest_history, maximum_likelihood
from tests.spread.sir_reference import infected_in, state_chances


@pytest.mark.parametrize(
    ("method", "combine"), [(maximum_likelihood, sum), (likeliest_history, max)]
)
@pytest.mark.parametrize("seed", range(6))
def test_against_brute_force(method, combine, seed):
    rng = np.random.default_rng(seed)
    graph = nx.compose(nx.random_labeled_tree(5, seed=seed), nx.gnm_random_graph(5, seed, seed))
    infect, recover = rng.uniform(0.1, 0.9, 2) if seed else (0.5, 0)
    infected = simulate_sir(graph, infect=infect, recover=recover, steps=2, redraw=True).infected
    spared = sorted(set(graph) - set(infected))[: seed % 2]

    def fits(state):
        return infected_in(state) == infected and all(state[node] == "S" for node in spared)

    by_slot = {
        source: [
            combine([0, *(chance for state, chance in slot.items() if fits(state))])
            for slot in state_chances(graph, source, infect, recover, 4, combine)
        ]
        for source in graph
    }
    result = method(graph, infected, infect=infect, recover=recover, horizon=4, susceptible=spared)
    expected = {node: math.log(max(row)) for node, row in by_slot.items() if any(row)}
    assert dict(result.ranking) == pytest.approx(expected)
    assert result.steps == np.argmax(by_slot[result.source])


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
        (nx.complete_graph(14), {"horizon": 100}, "too many histories"),
        (nx.path_graph(4), {"horizon": 101}, "horizon must be"),
        (nx.path_graph(4), {"recover": 0}, "no source can give"),
        (nx.path_graph(4), {"susceptible": [2]}, "both infected and susceptible"),
    ],
)
def test_refusals(graph, options, message):
    with pytest.raises(InputError, match=message):
        maximum_likelihood(graph, [0, 2], **{"infect": 0.5, "recover": 0.1} | options)
