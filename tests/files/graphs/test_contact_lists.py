"""Tables as outbreak analysts and graph tools save them: read right, or refused with a remedy."""

import random
import re
import shlex

import networkx as nx
import pytest

from distsrc import InputError, read_graph
from distsrc.files.graphs import write_graph

P9 = " / ".join(f"{node} {node + 1}" for node in range(1, 9))
CHAIN = "p,q / q,r / r,s"


@pytest.fixture
def read(save, edges_of):
    """The edges of a table whose lines slashes separate, and then its isolated nodes."""

    def describe(text, **options):
        graph = read_graph(save(text.replace(" / ", "\n") + "\n"), **options)
        alone = (str(label) for label in graph.labels.take((graph.degrees == 0).nonzero()[0]))
        return " ".join([*(f"{tail}-{head}" for tail, head in edges_of(graph)), *alone])

    return describe


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("source,target / ,a / a,b / a,c", "a-b a-c"),
        (",a / a,b / ,z", "a-b z"),
        ("case_id,infector / a, / b,a / z,", "a-b z"),
        ('"from","to" / NA,"c1" / "c1","c2" / NA,"c3"', "c1-c2 c3"),
        ("from\tto / \t1 / 1\t2 / unknown\t3", "1-2 3"),
        ("from,to / Not known,c1 / c1,c2 / NOT RECORDED,c3", "c1-c2 c3"),
        (",0,1 / 0,5,6 / 1,6,7 / 2,7,8", "5-6 6-7 7-8"),
        ('from,to / Bo,"Paris, Texas" / Paris,Bo', "Bo-Paris Bo-Paris, Texas"),
        ("1 99 / 2 99 / 3 4", "1-99 2-99 3-4"),
        ("from,to,w,kind / 1/2/3,1/2/4,5,x", "1/2/3-1/2/4"),
        ("infector,infectee / 0,1 / 1,2", "0-1 1-2"),
        ("case_id,infector / 1, / 2,1.0 / 3,2.0", "1-2 2-3"),
        ("infector,case_id,source / k1a,m2b,other / m2b,p3c,funeral", "k1a-m2b m2b-p3c"),
        ("id,sex,onset,Infected by / c1,f,2020-03-01,NA / c2,m,2020-03-04,c1", "c1-c2"),
        ("Patient,Kontakt,role / p1,p2,Patient / p2,p3,nurse", "p1-p2 p2-p3"),
        ("Fall,Quelle,Datum / Ann,Bo,01.03.2020 / Bo,Cy,02.03.2020", "Ann-Bo Bo-Cy"),
        ("Who,Whom / Ann,Bo / Bo,Cy", "Ann-Bo Bo-Cy"),
        ("from,to / NA,ZA / ZA,BW", "BW-ZA NA-ZA"),
        ("u1,NA / u2,US / u2,FR", "FR-u2 NA-u1 US-u2"),
        ("NA,null / null,nan", "NA-null nan-null"),
        ("Lake 1 / 1 2 / 2 3 / 3 4 / 4 Sea", "1-2 1-Lake 2-3 3-4 4-Sea"),
        ("from,to,n / a,b,2 / Total,,2", "a-b"),
        ("from,to / ,1.0 / 1.0,2.0", "1-2"),
        ("-2 -1 / -1 0", "-2--1 -1-0"),
        ("99998,99999 / 99999,1e+05 / 100000,100001", "99998-99999 99999-100000 100000-100001"),
        ("1.000000000000000000e+00 2.000000000000000000e+00", "1-2"),
        ("graph [v2]\tb / b\tnode [v3]", "b-graph [v2] b-node [v3]"),
        ("% sym dynamic / 1 2 +1 / 2 3 +1 / 3 2 -1", "1-2 3"),
        ("% asym unweighted / 1 2 +1 9 / 1 2 -1 7 / 2 3 +1 1 / 3 2 +1 2 / 2 3 -1 3", "1-2 2-3"),
        ("1 2 +1 / 2 3 +1 / 2 3 -1", "1-2 3"),
        ("% sym signed / 1 2 +1 / 2 3 +1 / 2 3 -1", "1-2 2-3"),
        ("1 2 +1 / 2 3 -1", "1-2 2-3"),
        ("10 1 2 / 10 2 3 / 11 3 1", "1-10 2-10 3-11"),
    ],
)
def test_what_is_clear_is_read(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "remedy", "expected"),
    [
        (f"from,to / NA,p / {CHAIN} / NA,s", "--missing NA", "p-q q-r r-s"),
        ("from,to / NA,p / p,q", "--missing none", "NA-p p-q"),
        ("from,to / none,p / ?,q / p,q", "--missing '?,NONE'", "p-q"),
        ("-1 1 / 1 2 / -1 3", "--missing -1", "1-2 3"),
        ("-1 1 / 1 2", "--missing none", "-1-1 1-2"),
        ("999 1 / 1 2 / 2 3 / 999 4", "--missing 999", "1-2 2-3 4"),
        ("id,infector / 1,0 / 2,1 / 3,0", "--missing node=0", "1-2 3"),
        ("case,infector / c1,abroad / c2,c1 / c3,abroad", "--missing abroad", "c1-c2 c3"),
        (f"{P9} / index 1", "--missing index", " ".join(P9.replace(" ", "-").split("-/-"))),
        ("1.1 2 / 2.0 3", "--missing none", "1.1-2 2.0-3"),
        ("a1,1.23457E+11 / a2,b3", "--missing none", "1.23457E+11-a1 a2-b3"),
        ("P1,P2 / p2,P3 / P3,P4", "--missing none", "P1-P2 P3-P4 P3-p2"),
        ("20 1 2 / 20 4 5 / 40 2 3 / 60 3 4 / 80 5 4", "--columns 2,3", "1-2 2-3 3-4 4-5"),
        ("140 57 92 / 160 57 91 / 500 57 59", "--columns 2,3", "57-59 57-91 57-92"),
        ("g1 binds g2 / g3 binds g4 / g5 binds g6", "--columns 1,3", "g1-g2 g3-g4 g5-g6"),
        ("1291597340 11 12 / 1291597341 13 14", "--columns 2,3", "11-12 13-14"),
        ("2020-03-01,a,b / 2020-03-02,c,d", "--columns 2,3", "a-b c-d"),
        ("1 Mar 2020,a,b / 2 Mar 2020,c,d", "--columns 2,3", "a-b c-d"),
        ("1,11,12 / 2,12,13 / 3,13,14", "--columns 2,3", "11-12 12-13 13-14"),
        ("infector,infectee / abroad,1 / 1,2 / abroad,3", "--missing abroad", "1-2 3"),
        ("999 1 / 1 2 / 999 3 / 888 3 / 888 2", "--missing 888,999", "1-2 3"),
        ("ward,who,whom / x,a,b / y,b,c", "--columns 2,3", "a-b b-c"),
        ("A pp B / B pp C / C pd D", "--columns 1,3", "A-B B-C C-D"),
        ("A pp B / A pp C", "--columns 1,3", "A-B A-C"),
        ("1 pp 2 / 2 pp 3", "--columns 1,3", "1-2 2-3"),
        ("1;2;5 / 2;3 / 3;4 / 4;5", "--format adjlist", "1-2 1-5 2-3 3-4 4-5"),
        ("1 2 3 / 2 1 3 / 3 1 2", "--format adjlist", "1-2 1-3 2-3"),
        ("a b c d / b c / e", "--format adjlist", "a-b a-c a-d b-c e"),
        ("Von,Nach / Bonn,Ulm / Ulm,Trier", "--columns Von,Nach", "Bonn-Ulm Trier-Ulm"),
        ("Ann,Bo / Cy,Di / Di,Ed", "--columns 1,2", "Ann-Bo Cy-Di Di-Ed"),
        ("5 4 / 1 2 / 1 3 / 1 4 / 1 5", "--columns 1,2", "1-2 1-3 1-4 1-5 4-5"),
    ],
)
def test_what_is_ambiguous_is_refused_with_a_remedy_that_works(read, text, remedy, expected):
    with pytest.raises(InputError, match=re.escape(remedy)):
        read(text)
    option, value = shlex.split(remedy)
    assert read(text, **{option[2:]: value}) == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("case,contact1,contact2 / a,b,c / b,d,", "column 1 seems to hold nodes too"),
        ('case,contacts / c1,"c2, c3" / c2,c4', "list several nodes"),
        ("case,infector / c1, / c2,c1 / c4,c1;c2", "list several nodes"),
        ('from,to / c1,"c2, c3" / c2,c4', "list several nodes"),
        ("a,b,from,to / x,y,2020-03-01,2020-03-02", "may be times"),
        ("id1,id2,from,to / 7,8,1,2 / 8,9,2,5", "may be times"),
        ("from,to / 1,2 / Exported in May,", "line 3: .*if it is a note"),
        ("from;to / 1.001;1002 / 1.002;1003", "'1.002' and '1002' look like one node"),
        ("case,contact1,contact2 / a,b,c / d,e,f", "give each contact its own row"),
        ("from,to / ,a / ,b", "line 2: expected an edge's two nodes"),
    ],
)
def test_other_tables_are_refused(read, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read(text)


def test_a_code_for_never_spares_the_node_of_that_number(read):
    assert read("9998 9999 / 9999 10000", missing=9999) == "9998-9999 9999-10000"
    assert read("9999 1 / 1 2", missing=9999) == "1-2"


def test_an_index_case_needs_no_weight(save, edges_of):
    graph = read_graph(save("from,to,days\n,a,\nNA,b,NA\na,b,3\n"), weight="days", missing="NA")
    assert edges_of(graph) == {("a", "b"): 3}


@pytest.mark.parametrize("step", [1, 7, 20])
def test_a_long_list_with_the_time_first_is_refused_whatever_its_clock(save, step):
    rng = random.Random(step)
    rows = [(row // 20 * step, *rng.sample(range(60), 2)) for row in range(1500)]
    with pytest.raises(InputError, match="--columns 2,3"):
        read_graph(save("".join("{} {} {}\n".format(*row) for row in rows)))


@pytest.mark.parametrize("bipartite", [False, True])
def test_whole_weights_are_not_taken_for_nodes(save, edges_of, bipartite):
    for seed in range(150):
        rng = random.Random(seed)
        count = rng.choice([5, 12, 60])
        pairs = {tuple(sorted(rng.sample(range(1, count), 2))) for _ in range(3 * count)}
        pairs = {(tail, head + 100) for tail, head in pairs} if bipartite else pairs
        weights = {pair: rng.randint(1, count) for pair in pairs}
        rows = sorted((head, tail, weights[tail, head]) for tail, head in pairs)
        path = save("".join("{} {} {}\n".format(*row) for row in rows))
        assert edges_of(read_graph(path)).keys() == pairs


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.tsv"])
@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "c1", "c2"],
        [-1, 1, 2],
        [1, 2, 3, 4, 9999],
        ["2", "2.0", "1e+05"],
        [*"123456", "index"],
        ["é", "e\u0301", "-", "source", "target"],
    ],
)
def test_our_files_read_back_with_labels_like_codes_and_slips(tmp_path, edges_of, name, labels):
    write_graph(nx.complete_graph(labels), tmp_path / name)
    graph = read_graph(tmp_path / name)
    assert list(graph.labels) == sorted(labels)
    assert graph.edge_count == len(labels) * (len(labels) - 1) // 2
