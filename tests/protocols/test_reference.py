import random

import networkx as nx
import pytest

from distsrc import detect, reverse_infection
from distsrc.protocols.reference import ReverseInfection
from tests.protocols.per_node import FAULT_MIXES, centers_by_networkx, check_reference, outbreak


@pytest.mark.parametrize("seed", range(10))
def test_the_reference_finds_the_jordan_centers(seed):
    graph, infected = outbreak(seed)
    result = detect(graph, infected, protocol=ReverseInfection, top=100)
    assert (result.rounds, result.ranking) == centers_by_networkx(graph, infected)


@pytest.mark.parametrize("mix", FAULT_MIXES, ids=lambda mix: "-".join(map(str, mix.values())))
def test_the_flood_equals_its_reference_under_every_mix_of_faults(mix):
    first = 4 * FAULT_MIXES.index(mix)
    for seed in range(first, first + 4):
        check_reference(*outbreak(seed), seed=seed, **mix)


@pytest.mark.parametrize("count", [64, 65, 513])
def test_they_are_equal_at_each_width_of_row(count):
    graph = nx.barabasi_albert_graph(520, 2, seed=count)
    check_reference(graph, range(count), loss=0.1, delay=1, crash=0.02, quorum=0.9)


@pytest.mark.parametrize("resend", [False, True])
def test_they_are_equal_under_a_schedule_a_round_limit_and_total_loss(resend):
    endings = set()
    for seed in range(8):
        graph, infected = outbreak(seed)
        generator = random.Random(seed)
        schedule = {node: generator.randint(1, 4) for node in generator.sample(list(graph), 4)}
        massacre = {"crash": 1, "crash_by": 2, "delay": 5}
        for options in {"crash": schedule}, massacre, {"max_rounds": seed // 2}, {"loss": 1}:
            endings.add(check_reference(graph, infected, resend=resend, **options).stopped)
    assert endings == {"decided", "quiet", "round limit"}


def test_a_quorum_is_not_raised_by_rounding():
    assert 0.28 * 25 > 7
    assert check_reference(nx.path_graph(25), range(25), quorum=0.28).radius == 3


def test_a_lone_infected_node_decides_at_once():
    flood = check_reference(nx.empty_graph(3), [1], loss=1, crash=1)
    assert (flood.source, flood.rounds, flood.traffic.envelopes) == (1, 0, 0)


@pytest.mark.parametrize("ranks", [2, 3])
def test_reference_and_variants_on_several_ranks(on_ranks, ranks):
    script = """
        import networkx
        from tests.protocols.per_node import FAULT_MIXES, check_reference, check_variant, outbreak

        endings = set()
        for seed, mix in enumerate(FAULT_MIXES, 100 * comm.size):
            spread = {"comm": comm, "partition": "hash" if seed % 3 else "block"}
            endings.add(check_reference(*outbreak(seed, 20), seed=seed, **mix, **spread).stopped)
            if seed % 8 == 0:
                check_variant(*outbreak(seed, 20), bandwidth=2, **spread)
                check_variant(*outbreak(seed, 20), coordinator="none", **spread)
        for variant in {"bandwidth": 1}, {"coordinator": "none"}:
            check_variant(networkx.path_graph(2), [0, 1], comm=comm, **variant)
        answer = sorted(endings)
    """
    assert on_ranks(ranks, script) == ["decided", "quiet"]


@pytest.mark.parametrize("seed", range(6))
def test_the_flood_meets_every_fault(seed):
    graph, infected = outbreak(seed)
    for tail, head in graph.edges:
        graph[tail][head]["lag"] = 1 + (tail + head) % 4
    hops = [nx.single_source_dijkstra_path_length(graph, node, weight="lag") for node in infected]
    radius, total, source = min(
        (max(row := [h[node] for h in hops]), sum(row), node) for node in hops[0]
    )
    slow = reverse_infection(graph, infected, latency="lag", receipts=True)
    assert (slow.radius, slow.receipt_sum, slow.source) == (radius, total, source)
    assert sorted(slow.receipts["time"]) == sorted(each[source] for each in hops)
    narrow = reverse_infection(graph, infected, bandwidth=2, latency="lag", awake=0.5, delay=1)
    assert (narrow.radius, narrow.ranking) == centers_by_networkx(graph, infected)


def test_resending_outlasts_a_partition_and_a_crash_only_if_they_heal():
    def stopped(**faults):
        return reverse_infection(nx.path_graph(9), [0, 8], resend=True, **faults).stopped

    both = [(0, 1, 1, 50), (7, 8, 1, 50)]
    assert stopped(outages=both) == stopped(crash={4: 1}, restart=50) == "decided"
    assert stopped(outages=[(3, 4, 1, None)]) == stopped(crash={4: 1}, awake=0.5) == "quiet"
    assert stopped(loss=1, awake=0.5) == "quiet"


@pytest.mark.parametrize("count", [5, 600])
def test_waves_count_bytes_as_one_flood_does(count):
    graph = nx.connected_watts_strogatz_graph(900, 4, 0.05, seed=1)
    waves, one = (reverse_infection(graph, range(count), trace=trace) for trace in (False, True))
    assert waves.traffic == one.traffic
    assert waves.traffic.bytes == waves.traffic.envelopes * -(-count // 8)
