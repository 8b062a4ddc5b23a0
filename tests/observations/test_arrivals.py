from datetime import datetime

import networkx as nx
import numpy as np
import pytest

from distsrc import InputError, gaussian
from distsrc.observations.records import Arrivals

GRAPH = nx.union(nx.path_graph("abcde"), nx.path_graph("xy"))
DELAYS = {"mean": 1, "std": 0.25}


def from_file(sensors, times, **more):
    lines = list(range(2, 2 + len(times)))
    return Arrivals(list(sensors), np.array(times, float), path="seen.csv", lines=lines, **more)


def test_a_repeated_sensor_keeps_its_earliest_time_and_direction(caplog):
    arrivals = from_file("accce", [3, 9, 3, None, 5], senders=[None, "d", "b", "d", None])
    result = gaussian(GRAPH, arrivals, **DELAYS)
    assert (result.source, result.scored, result.sensors, result.unreached) == ("b", 2, 3, 0)
    assert "2 rows repeated a sensor" in caplog.text


def test_cascades_add_up_and_each_has_its_own_start():
    early, late = {"a": 3, "e": 5}, {"a": 101, "d": 102}
    arrivals = from_file(
        "aaedb", [101, 3, 5, 102, None], cascades=["June", "May", "May", "June", "x"]
    )
    result = gaussian(GRAPH, arrivals, **DELAYS)
    apart = [gaussian(GRAPH, times, **DELAYS).ranking[0][1] for times in (early, late)]
    assert result.ranking[0] == ("b", pytest.approx(sum(apart)))
    assert (result.cascades, result.fit.start) == (2, pytest.approx({"May": 2, "June": 100}))


def test_a_start_among_dates_is_a_date():
    arrivals = from_file("ae", [0, 2], epoch=datetime(2014, 3, 1), unit="days")
    assert gaussian(GRAPH, arrivals, **DELAYS).to_dict()["fit"]["start"] == "2014-02-28T00:00:00"


@pytest.mark.parametrize(
    ("arrivals", "message"),
    [
        ({}, "no sensor was reached"),
        ([], "no sensor was reached"),
        (from_file("ab", [None, None]), "seen.csv: no sensor was reached"),
        (
            from_file("yxa", [None, 1, 2]),
            "seen.csv, lines 3 and 4: .* 'a' and 'x' lie in different",
        ),
        (from_file("aq", [1, 2]), "seen.csv, line 3: the graph has no node 'q'"),
        ({"a": "soon"}, "the time of 'a' must be a number"),
        ({"a": np.datetime64("2014")}, "the time of 'a' must be a number"),
        ({"a": -np.inf, "b": 0}, "finite span"),
        ({"a": -1e308, "b": 1e308}, "finite span"),
        (["a", "b"], "expected arrivals as {node: time}"),
    ],
)
def test_bad_arrivals_are_refused(arrivals, message):
    with pytest.raises(InputError, match=message):
        gaussian(GRAPH, arrivals, **DELAYS)
