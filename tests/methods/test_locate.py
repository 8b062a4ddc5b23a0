import networkx as nx
import pytest

import distsrc
from tests.methods.contract import Farthest

PATH, TIMES = nx.path_graph(11), {0: 13.1, 4: 11.0, 10: 16.9}


@pytest.mark.parametrize(
    ("arguments", "method", "source"),
    [
        ({"infected": [2, 8]}, "reverse-infection", 5),
        ({"arrivals": TIMES}, "gaussian", 3),
        ({"infected": [2, 8], "method": "dmp", "infect": 0.5, "recover": 0.5}, "dmp", 5),
        ({"infected": [2, 8], "protocol": Farthest}, "Farthest", 5),
    ],
)
def test_the_evidence_or_a_name_chooses_the_method(arguments, method, source):
    result = distsrc.locate(PATH, **arguments)
    assert (result.method, result.source) == (method, source)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give one of"),
        ({"infected": [1], "arrivals": TIMES}, "give one of"),
        ({"infected": [1], "method": "gaussian"}, "needs --arrivals"),
        ({"infected": [1], "method": "best"}, "method must be one of"),
        ({"infected": [1], "method": "dmp", "protocol": Farthest}, "not both"),
    ],
)
def test_a_bad_choice_is_refused(arguments, message):
    with pytest.raises(distsrc.InputError, match=message):
        distsrc.locate(PATH, **arguments)
