"""dmp and the shell likelihood."""

import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest

from distsrc import InputError, dmp, generate, shell_likelihood, simulate_sir
from distsrc.methods.posterior.neighborhood import neighborhood_of
from tests.spread.sir_reference import infected_in, state_chances

RATES = {"infect": 0.5, "recover": 0.1}
KITE = nx.Graph([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (1, 5), (5, 4)])


def known_rates(graph, infected, **options):
    return dmp(graph, infected, **RATES | options)


either_method = pytest.mark.parametrize("method", [known_rates, shell_likelihood])


@pytest.mark.parametrize("seed", range(4))
def test_shell_scores_follow_the_definition(seed):
    graph = nx.connected_watts_strogatz_graph(80, 4, 0.1, seed=seed)
    run = simulate_sir(graph, until=15, redraw=True, seed=seed)
    recovered = run.recovered[: seed % 2 * 9]
    marked, expected = {*run.infected, *recovered}, dict.fromkeys(graph, 0)
    for node in graph:
        hops = nx.shortest_path_length(graph, node)
        sizes, hits = Counter(hops.values()), Counter(hops[other] for other in marked)
        for shell in range(max(hits) + 1):
            share = (hits[shell] + 0.5) / (sizes[shell] + 1)
            misses = sizes[shell] - hits[shell]
            expected[node] += hits[shell] * math.log(share) + misses * math.log(1 - share)
    result = shell_likelihood(graph, run.infected, recovered=recovered, top=80)
    assert dict(result.ranking) == pytest.approx(expected)
    assert (result.scored, result.exhaustive) == (80, True)


@pytest.mark.parametrize(("infect", "recover"), [(0.6, 0.2), (0.3, 0.0), (1.0, 0.5)])
def test_marginals_are_exact_on_a_tree(infect, recover):
    tree, options = nx.Graph([(0, 1), (1, 2), (1, 3), (3, 4)]), {"sweeps": 0, "infect": infect}
    recovered = [1] if recover else []
    allowed = ["I", "R" if recover else "I", "SR", "I", "SR"]
    infected = [node for node in tree if allowed[node] == "I"]

    def product(slot):
        return math.prod(
            sum(chance for state, chance in slot.items() if state[node] in allowed[node])
            for node in tree
        )

    table = {s: list(map(product, state_chances(tree, s, infect, recover, 12))) for s in tree}
    for steps in None, 3:
        result = dmp(tree, infected, **options, recover=recover, recovered=recovered, steps=steps)
        for node, score in result.ranking:
            exact = max(table[node]) if steps is None else table[node][steps]
            assert math.exp(score) == pytest.approx(exact, abs=1e-12)
        assert result.steps == (steps or np.argmax(table[result.source]))


@pytest.mark.parametrize(
    ("infected", "recovered", "steps"),
    [([0, 2, 4], [], None), ([3, 5], [], 3), ([0, 4], [2], None)],
)
def test_the_chains_sample_the_exact_posterior(infected, recovered, steps):
    def weight(state):
        if infected_in(state) != infected or any(state[node] != "R" for node in recovered):
            return 0
        # One recovery was reported: integrate over the share of them that are.
        count = state.count("R")
        return 1 / (count * (count + 1)) if recovered else 1

    exact = np.zeros(len(KITE))
    for source in KITE:
        for age, slot in enumerate(state_chances(KITE, source, 0.5, 0.4, steps or 9)):
            if steps in (None, age):
                exact[source] += sum(weight(state) * chance for state, chance in slot.items())
    result = known_rates(KITE, infected, recover=0.4, recovered=recovered, steps=steps, sweeps=8000)
    sampled = [math.exp(score) for _, score in sorted(result.ranking)]
    assert sampled == pytest.approx(exact / exact.sum(), abs=0.025)


@either_method
def test_awkward_cases(method):
    assert method(nx.path_graph(11), [2, 8]).source == 5
    assert method(nx.Graph(["ab", "bc", "xy"]), ["a", "c"]).source == "b"
    assert method(nx.empty_graph(3), [1]).source == 1
    assert method(nx.path_graph(2), [1]).source == 1
    square = method(nx.cycle_graph(4), range(4))
    assert (square.source, square.tied) == (0, 4)
    edges = [(0, 1), (0, 2), (1, 3), (2, 3)]
    assert method(nx.Graph(edges), [1, 3]).ranking == method(nx.Graph(edges[::-1]), [3, 1]).ranking


@either_method
def test_the_source_of_a_ring_is_found_in_its_hole(method):
    graph, middle = generate("grid", nodes=201**2), 201**2 // 2
    ring = simulate_sir(graph, middle, infect=1, recover=1, steps=25).infected
    rates = {"infect": 1, "recover": 1} if method is known_rates else {}
    result = method(graph, ring, **rates)
    assert (result.source, result.exhaustive) == (middle, False)


def test_chances_too_small_to_subtract_from_one_still_count():
    result = known_rates(nx.path_graph(301), [50, 250], recover=0.5, sweeps=0, shortlist=10)
    assert result.source == 150
    assert -400 < result.ranking[0][1] < -60


@pytest.mark.parametrize("family", ["grid", "erdos-renyi"])
def test_the_surroundings_are_a_small_part_of_a_large_graph(family):
    graph = generate(family, nodes=200_000)
    run = simulate_sir(graph, until=60, redraw=True)
    region = neighborhood_of(graph, graph.nodes_of(run.infected), np.zeros(0, int))
    assert run.source in region.nodes
    assert len(region.nodes) < 20_000
    assert not region.graph.components.any()


@pytest.mark.parametrize(("sweeps", "model"), [(None, "this snapshot"), (0, "about this size")])
def test_confidence_sets_hold_the_source(sweeps, model):
    graph, held, sizes = generate("grid", nodes=100), 0, []
    for seed in range(20):
        run = simulate_sir(graph, until=15, redraw=True, seed=seed)
        result = known_rates(graph, run.infected, confidence=0.8, sweeps=sweeps, shortlist=12)
        assert result.candidates[0] == result.source
        assert model in result.confidence_model
        held += run.source in result.candidates
        sizes.append(len(result.candidates))
    assert held >= 12
    assert 1 < np.median(sizes) < 15


def test_ranks_change_nothing(on_ranks):
    script = """
        import distsrc
        graph = distsrc.generate("watts-strogatz", nodes=300)
        run = distsrc.simulate_sir(graph, until=20, redraw=True)
        rates = {"infect": 0.5, "recover": 0.1, "confidence": 0.9, "shortlist": 10}
        calls = [
            (distsrc.dmp, run.infected, rates | {"recovered": run.recovered}),
            (distsrc.dmp, run.infected, rates | {"sweeps": 20}),
            (distsrc.shell_likelihood, run.infected, {}),
            (distsrc.rumor_center, list(run.times), {}),
            (distsrc.rumor_center, [5], {}),
        ]
        answer = []
        for world in comm, None:
            results = [call(graph, seen, **options, comm=world) for call, seen, options in calls]
            answer.append([(result.ranking, result.candidates) for result in results])
    """
    together, alone = on_ranks(3, script)
    assert together == alone


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"infect": 0}, "infect must be"),
        ({"recover": 1.5}, "recover must be"),
        ({"recovered": [0]}, "both infected and recovered"),
        ({"recovered": [9]}, "different components"),
        ({"steps": 1}, "takes at least 2"),
        ({"shortlist": 0}, "shortlist must be"),
        ({"sweeps": -1}, "sweeps must be"),
        ({"confidence": 1}, "confidence must be"),
        ({"infect": 1e-12}, "takes too long"),
    ],
)
def test_refusals(options, message):
    graph = nx.disjoint_union(nx.path_graph(5), nx.path_graph(5))
    with pytest.raises(InputError, match=message):
        known_rates(graph, [0, 4], **options)


def test_the_length_of_the_ranking_changes_no_answer():
    graph = generate("watts-strogatz", nodes=1500)
    infected = simulate_sir(graph, until=60, redraw=True, seed=1).infected
    short, long = (dmp(graph, infected, infect=0.5, recover=0.1, top=n) for n in (10, 1500))
    assert long.ranking[:10] == short.ranking
    assert len(long.ranking) == 1500


def test_without_recovery_the_infected_must_be_connected():
    with pytest.raises(InputError, match="cannot occur"):
        dmp(nx.path_graph(11), [2, 8], infect=0.5, recover=0)
