import networkx as nx
import numpy as np
import pandas as pd
import pytest

import distsrc
from distsrc import InputError, as_graph
from distsrc.observations import observe
from distsrc.observations.records import Arrivals, Snapshot

PATH = as_graph(nx.path_graph(5))


def states(seen, **more):
    found = observe(PATH, seen, "infected", **more)
    return [nodes.tolist() for nodes in (found.infected, found.recovered, found.susceptible)]


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        ([3, 1, 3], [[1, 3], [], []]),
        (np.array([3, 1]), [[1, 3], [], []]),
        (iter([4]), [[4], [], []]),
        ({0: "infected", 3: "susceptible"}, [[0], [], [3]]),
        ({0: "I", 1: "r", 2: " S ", 3: None}, [[0], [1], [2]]),
        ({0: "positive", 1: "negative", 2: "yes", 3: "no"}, [[0, 2], [], []]),
        ({0: True, 2: np.False_}, [[0], [], []]),
        ({0: 1.0, 1: 0.0, 2: 0}, [[0], [], []]),
        ({0: 1, 4: 1}, [[0, 4], [], []]),
        ({2: "R"}, [[], [2], []]),
        (Snapshot([1], [2], [4]), [[1], [2], [4]]),
    ],
)
def test_states_are_read(seen, expected):
    assert states(seen) == expected


def test_keywords_add_to_a_snapshot():
    assert states(Snapshot([1], [2]), recovered=[0], susceptible=np.array([4])) == [
        [1],
        [0, 2],
        [4],
    ]


@pytest.mark.parametrize(
    ("seen", "message"),
    [
        ({0: 1.0, 2: 0.0}, "not clearly a state"),
        ({0: 1.5, 3: None}, "not clearly a state"),
        ({0: 0.9, 1: 0.1}, "not clearly a state"),
        ({0: 0, 1: 1, 2: 2, 3: 0}, "not clearly a state"),
        ({0: "I", 1: "exposed"}, "'exposed'"),
        ([0, 0, 0, 1, 1], "a state for each node"),
        (np.array([0.0, 1, 2, 1, 0]), "a state for each node"),
        ([True, False], "mask"),
        (np.zeros((2, 2, 2)), "shape"),
        ({0: "S", 1: False}, "no node is infected"),
        (Snapshot([1], [], [1]), "both infected and susceptible"),
        (Snapshot([0], [1], [1]), "both recovered and susceptible"),
        (Arrivals([0], np.zeros(1)), "not arrival times"),
    ],
)
def test_what_could_be_misread_is_refused(seen, message):
    with pytest.raises(InputError, match=message):
        states(seen)


def test_a_method_that_leaves_the_recovered_aside_needs_infected_nodes():
    with pytest.raises(InputError, match="the likelihoods, such as dmp, do"):
        observe(PATH, {1: "R"}, "infected", uses=())


def test_a_pandas_series_lists_nodes_or_is_indexed_by_them():
    path = nx.path_graph(9)
    table = pd.DataFrame({"id": [3, 6, 8, 0], "ill": [False, True, True, False]})
    for seen in (
        table.id[table.ill],
        table.set_index("id").ill,
        table.set_index("id", drop=False).id[[6, 8]],
        pd.Series([6, 8]),
        pd.Series({6: 1, 8: 1}),
        pd.Series({6: "I", 8: "I", 2: np.nan, 3: "S"}),
        pd.Series([node in (6, 8) for node in path]),
    ):
        assert distsrc.reverse_infection(path, seen).source == 7
    for seen in table, pd.Series({4: 2.0, 6: 3.0}):
        with pytest.raises(InputError):
            distsrc.reverse_infection(path, seen)
    with pytest.raises(InputError, match="not a dict"):
        distsrc.reverse_infection(path, [4, 6], susceptible={5: False})
