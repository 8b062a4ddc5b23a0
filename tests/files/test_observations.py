from datetime import UTC, date, datetime

import networkx as nx
import numpy as np
import pytest

from distsrc import InputError, as_graph, read_arrivals, read_snapshot
from distsrc.files.snapshots import read_nodes, read_rounds

LABELS = ["a", "b", "c", "São Paulo", "Washington, DC", "#tag", "name", "007", "NA"]
PLACES = as_graph(nx.path_graph(LABELS))
NUMBERS = as_graph(nx.to_scipy_sparse_array(nx.path_graph(20)))
NAN = float("nan")


@pytest.mark.parametrize(
    ("text", "infected", "recovered"),
    [
        ("a\n\n b \r\na", ["a", "b"], []),
        ("São Paulo\nWashington, DC\n", ["São Paulo", "Washington, DC"], []),
        ('Infected nodes\n"Washington, DC"\n', ["Washington, DC"], []),
        ("Sa\u0303o Paulo\n\xa0a\n", ["São Paulo", "a"], []),
        ("# seen on Monday\n#tag\n007\nNA\n", ["#tag", "007", "NA"], []),
        ("name\na\n", ["name", "a"], []),
        ("infected\na\n", ["a"], []),
        ("a,\nb,\n", ["a", "b"], []),
        ("a,I\nb,r\nc,S\n", ["a"], ["b"]),
        ("a I\nb R\n", ["a"], ["b"]),
        ("# node state\na I\nb R\n", ["a"], ["b"]),
        ("Cases, May\n\n STATE ;age; Node\nInfected;3;a\nrecovered;4;b\n;;\n", ["a"], ["b"]),
        ("patient\tstatus\na\tI\nb\tS\n", ["a"], []),
        ("id,name,infected\n1,a,yes\n2,b,0\n", ["a"], []),
        ("Patient\na\n", ["a"], []),
        ("a,infected\nb,recovered\n", ["a"], ["b"]),
        ("node,state\na,S\nb,R\n", [], ["b"]),
        (',"a" ,I\n \t\n,b,R\n', ["a"], ["b"]),
        (",node\n0,a\n1,b\n", ["a", "b"], []),
    ],
)
def test_snapshots(save, text, infected, recovered):
    snapshot = read_snapshot(save(text), PLACES)
    assert (snapshot.infected, snapshot.recovered) == (infected, recovered)


def test_labels_come_back_as_the_graph_has_them(save, workbook):
    for path in save("3\n12.0\n"), workbook([[3], [12.0]]):
        infected = read_snapshot(path, NUMBERS).infected
        assert infected == [3, 12]
        assert set(map(type, infected)) == {int}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no infected node"),
        ("node,state\na,S\nb,healthy\n", "no infected node"),
        ("a\n\nSao Paulo\n", "file.txt, line 3: .* no node 'Sao Paulo'; did you mean 'São Paulo'"),
        ("Zaragoza\na\n", "line 1: .*no node 'Zaragoza'.*header"),
        ("a\nnode\nb\n", "line 2: .*no node 'node'"),
        ('node,note\na,"tall\nb,"short\nc,\n', "line 2: a quote is opened and never closed"),
        ('node,note\na,"two\nlines"\nd,\n', "line 4: .*no node 'd'"),
        ("7\n", "no node '7'"),
        ("a,b,c\n", "line 1: .*one node on a line"),
        ("a,b\n", "line 1: the state 'b' is not S, I or R"),
        ("node,state\na,1\n", "line 2: the state '1'"),
        ("node,state\na,I\n,I\n", "line 3: .*has no node"),
        ("node,state\na,I\na,S\n", "line 3: the node 'a' is S here and I above"),
        ("node,state,State\na,I,S\n", "two columns are called 'state'.*--state-column"),
        ("who,where,state\na,b,I\n", "'who' or 'where'.*--node-column"),
    ],
)
def test_bad_snapshots(save, text, message):
    with pytest.raises(InputError, match=message):
        read_snapshot(save(text), PLACES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "node,time\na,1234.5\nSão Paulo,-2\nb,\n",
        "a,1.2345e3\nSão Paulo,-2\nb\n",
        "sep=;\r\nArrival times\r\n\r\nTIME (h) ; Sensor\r\n1234,5; a\r\n-2;São Paulo\r\n;b\r\n",
        "Arrival time report\nnode,time\na,1234.5\nSão Paulo,-2\nb,\n",
        "a;1.234,5\nSão Paulo;-2\nb;\n",
        'district,time\na,"1,234.5"\nSão Paulo,-2\nb,NA\n',
        "node\tnote\ttime\na\tlate, or not\t1\xa0234,5\nSão Paulo\t\t-2\nb\t\t\n",
    ],
)
def test_arrivals_as_people_save_them(save, text, encoding):
    arrivals = read_arrivals(save(text.encode(encoding)), PLACES)
    assert arrivals.sensors == ["a", "São Paulo", "b"]
    np.testing.assert_array_equal(arrivals.times, [1234.5, -2, NAN])
    assert arrivals.senders is arrivals.cascades is arrivals.unit is arrivals.epoch is None


def test_senders_cascades_repeats_and_lines(save):
    text = "cascade,from,node,time\nx,,3,1700000000.25\n\nx,3,4,2\ny,NA,3,1\nx,2,3,0\n"
    arrivals = read_arrivals(path := save(text), NUMBERS)
    assert arrivals.sensors == [3, 4, 3, 3]
    assert arrivals.times.tolist() == [1700000000.25, 2, 1, 0]
    assert (arrivals.senders, arrivals.cascades) == ([None, 3, None, 2], list("xxyx"))
    assert (arrivals.path, arrivals.lines) == (str(path), [2, 4, 5, 6])


@pytest.mark.parametrize(
    ("late", "early"),
    [
        ("2020-03-13T18:00", "2020-03-12"),
        ("2020/3/13 18:00:00.000", "2020/3/12 0:00"),
        ("13/03/2020 18:00", "12/03/2020"),
        ("3/13/20 6:00 PM", "3/12/20 12:00 AM"),
        ("13.03.2020 18:00", "12.03.2020"),
        ("13-Mar-20 18:00", "12 March 2020"),
        ("Fri, March 13th, 2020, 6pm", "Mar 12 2020"),
    ],
)
def test_dates(save, late, early):
    path = save(f"node;time\na;{late}\nb;{early}\nc;\n")
    arrivals = read_arrivals(path, PLACES)
    np.testing.assert_array_equal(arrivals.times, [1.75, 0, NAN])
    assert (arrivals.epoch, arrivals.unit) == (datetime(2020, 3, 12), "days")
    assert read_arrivals(path, PLACES, time_unit="hours").times[0] == 42


def test_time_zones_count(save):
    text = "a,2020-03-12T00:00Z\nb,2020-03-12T08:00+02:00\nc,12 Mar 2020 12:00 UTC\n"
    arrivals = read_arrivals(save(text), PLACES)
    assert arrivals.times.tolist() == [0, 0.25, 0.5]
    assert arrivals.epoch == datetime(2020, 3, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "node,date,time\na,2020-02-28,9:30\nb,2020-03-01,09:30\n",
        "node,date\na,20200228\nb,20200301\n",
    ],
)
def test_a_date_column(save, text):
    assert read_arrivals(save(text), PLACES).times.tolist() == [0, 2]


def test_workbooks(workbook):
    rows = [["Reports"], [], ["Node", "Time"], [3, datetime(2020, 4, 3, 12)], [4, date(2020, 4, 3)]]
    arrivals = read_arrivals(workbook(rows), NUMBERS)
    assert (arrivals.sensors, arrivals.times.tolist(), arrivals.lines) == ([3, 4], [0.5, 0], [4, 5])
    with pytest.raises(InputError, match="line 3: the time '#DIV/0!' is not a number"):
        read_arrivals(workbook([["node", "time"], [1, 2], [2, "#DIV/0!"]]), NUMBERS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node,time\n", "no sensor is listed"),
        ("node,time\na,\n", "no sensor was reached"),
        ("a\nb\n", "expected the columns 'node' and 'time'"),
        ("node,when\na,1\n", "the header is 'node, when'"),
        ("node,time\na,1\nd,2\n", "line 3: the graph has no node 'd'"),
        ("node,time,from\na,1,\nb,2,d\n", "line 3: the graph has no node 'd'"),
        ("node,time,cascade\na,1,x\nb,2,\n", "line 3: the cascade is empty"),
        ("node,time\na,1,5\n", "line 2: .*too many cells"),
        ("node,time\na,1\nb,soon\n", "line 3: the time 'soon' is not a number"),
        ("node,time\na,inf\n", "line 2: .*neither a finite number nor a date"),
        ("node,time\na,10:30\n", "line 2: .*neither a finite number nor a date"),
        ("node;time\na;1,5\nb;2.5\n", "line 3: .*another decimal mark"),
        ('node,time\na,1\nb,"1,234"\n', "line 3: .*ambiguous"),
        ("node,time\na,03/04/2020\n", "line 2: .*ambiguous: it may be 2020-04-03 or 2020-03-04"),
        ("node,time\na,13/04/2020\nb,04/13/2020\n", "line 3: .*another order"),
        ("node,time\na,2020-02-01\nb,2020-02-30\n", "line 3: .*not a date"),
        ("node,time\na,2020-02-01\nb,7\n", "line 3: .*not a date"),
        ("node,time\na,2020-02-01T00:00Z\nb,2020-02-02\n", "line 3: .*time zone"),
    ],
)
def test_bad_arrivals(save, text, message):
    with pytest.raises(InputError, match=message):
        read_arrivals(save(text), PLACES)


def test_a_unit_is_for_dates(save):
    for unit, message in ("hours", "is for dates"), ("ages", "must be one of"):
        with pytest.raises(InputError, match=message):
            read_arrivals(save("a,1\n"), PLACES, time_unit=unit)


def test_lists_of_nodes_and_rounds(save):
    assert read_nodes(save("node,time\n3,1\n1,2\n3,4\n"), NUMBERS) == [3, 1]
    assert read_rounds(save("Round,Node\n0,3\n7,1\n"), NUMBERS) == {3: 0, 1: 7}
    assert read_rounds(save("3 2\n"), NUMBERS) == {3: 2}
    for text in "3,1\n4,1.5\n", "3,1\n4,-1\n", "3,1\n3,2\n", "3,1\n4,\n":
        with pytest.raises(InputError, match=r"line 2: .*round"):
            read_rounds(save(text), NUMBERS)


def test_files_that_numpy_saved(tmp_path):
    np.savetxt(tmp_path / "infected.txt", [2, 18, 0])
    assert read_snapshot(tmp_path / "infected.txt", NUMBERS).infected == [2, 18, 0]
    np.savetxt(tmp_path / "arrivals.txt", [[2, 0.5], [8, NAN]])
    arrivals = read_arrivals(tmp_path / "arrivals.txt", NUMBERS)
    assert arrivals.sensors == [2, 8]
    np.testing.assert_equal(arrivals.times, [0.5, NAN])


def test_an_unused_column_of_arrivals_is_named(save, caplog):
    read_arrivals(save("node,time,run\na,1,1\na,11,2\n"), PLACES)
    assert "unused: 'run'" in caplog.text
