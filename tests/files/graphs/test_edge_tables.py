import random

import pytest

from distsrc import InputError, read_graph

NUMBERS = {(1, 2), (2, 3)}
LETTERS = {("a", "b"), ("b", "c")}
CITIES = {("Le Havre", "São Paulo"), ("New York", "São Paulo")}


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("1 2\n2 3", NUMBERS),
        ("  1 \t 2 \r\n\r\n\t2\t3\t\r\n", NUMBERS),
        ("1\t2\r2 3\r", NUMBERS),
        ("\t1\t2\n\t2\t3\n", NUMBERS),
        ('# it"s a comment\n% too\n1 2 # and this\n#3 4\n2 3\n', NUMBERS),
        ("1, 2\n2,\t3\n", NUMBERS),
        ("1,\t2\n2,\t3\n", NUMBERS),
        ("1;2;0,5\n2;3;1,5\n", NUMBERS),
        ("1 2 0,5\n2 3 1,5\n", NUMBERS),
        ("1 2\t7\n2 3\t8\n", NUMBERS),
        ("1|2\n2|3\n", NUMBERS),
        ('"1","2"\n"2","3"\n,\n', NUMBERS),
        ("1 2\n2 3 0.5\n", NUMBERS),
        ("\ufeffsep=;\n1;2\n2;3\n", NUMBERS),
        ("reach,next\n1,2\n2,3\n", NUMBERS),
        ("Rivers\n\nreach,next\n1,2\n2,3\n", NUMBERS),
        ("node_1,node_2\n1,2\n2,3\n", NUMBERS),
        ("t,left,right\n20,1,2\n40,2,3\n", NUMBERS),
        ("# t i j role\n20 1 2 x\n40 2 3 y\n", NUMBERS),
        ("% sym weighted\n% 2 3 3\n1 2 1 1500\n2 3 1 1600\n", NUMBERS),
        ("3 3 2\n1 2\n2 3\n", NUMBERS),
        ("a b\nb c\n", LETTERS),
        ("0,1\na,b\nb,c\n", LETTERS),
        ("Roads from here to there\nfrom,to\na,b\nb,c\n", LETTERS),
        ("Road from A,Road to B\n", {("Road from A", "Road to B")}),
        ("a -> b\nb -> c\n", LETTERS),
        ("user1,user2,start,end,x1,x2\na,b,1,2,3,4\nb,c,1,2,3,4\n", LETTERS),
        ("0,0 0,1\n0,1 1,1\n", {("0,0", "0,1"), ("0,1", "1,1")}),
        ("u v\na b\nb c\n", LETTERS),
        ("Person,Friend\na,b\nb,c\n", LETTERS),
        ("one,other,km\na,b,1\nb,c,2\n", LETTERS),
        ("weight,one,other\n1,a,b\n2,b,c\n", LETTERS),
        ("Id, TARGET ,Type,Source,Weight\n0,b,x,a,1\n1,c,x,b,1\n", LETTERS),
        ("year,from_city,to_city,km\n1,a,b,1\n1,b,c,1\n", LETTERS),
        ("protein1 protein2 score kind\na b 1 x\nb c 1 x\n", LETTERS),
        (",source,target\n0,a,b\n1,b,c\n", LETTERS),
        ("Contacts, May\nby;us\n\nsource,target,tags\na,b,x;y\nb,c,y;z\n", LETTERS),
        ("from,to\na,b\nfrom,to\nb,c\n", LETTERS),
        ("a\xa0,b\nb,\xa0c\n", LETTERS),
        ("a b {'weight': 1, 'kind': 'x y'}\nb c {}\n", LETTERS),
        ("Le Havre,São Paulo\nSão Paulo,New York\n", CITIES),
        ("Le Havre\tSão Paulo\nSão Paulo\tNew York\n", CITIES),
        ('"Le Havre" "São Paulo"\n"São Paulo" "New York"\n', CITIES),
        ("Doe, A\tRoe, B\nRoe, B\tPoe\n", {("Doe, A", "Roe, B"), ("Poe", "Roe, B")}),
        ('"a ""b""","c,\nd"\n"c,\nd",e"f\n', {('a "b"', "c,\nd"), ("c,\nd", 'e"f')}),
        ("sp|1|A sp|2|B\nsp|2|B sp|3|C\n", {("sp|1|A", "sp|2|B"), ("sp|2|B", "sp|3|C")}),
        ("a#1 b\nb c\n", {("a#1", "b"), ("b", "c")}),
        ("source,target\n#a,#b\n# note\n", {("#a", "#b")}),
        ("007 7\n7 8\n", {("007", "7"), ("7", "8")}),
        ("-0 0\n+1 1\n", {("-0", "0"), ("+1", "1")}),
        ("5 9000000000\n5 12\n", {(5, 9_000_000_000), (5, 12)}),
        ("-2000000000 2000000000\n", {(-2 * 10**9, 2 * 10**9)}),
        (f"{2**63 - 1} -3\n{2**63} -3\n", {(-3, 2**63 - 1), (-3, 2**63)}),
        ("u v\nv w\n", {("u", "v"), ("v", "w")}),
        ("node1 node2\nnode3 node4\n", {("node1", "node2"), ("node3", "node4")}),
        ("a source\nsource target\n", {("a", "source"), ("source", "target")}),
        ("hub 1\n1 2\n", {("1", "hub"), ("1", "2")}),
        ("3 2\n2 1\n1 0\n", {(2, 3), (1, 2), (0, 1)}),
    ],
)
def test_layouts(save, edges_of, text, edges):
    graph = read_graph(save(text))
    assert set(edges_of(graph)) == edges
    assert set(graph.labels) == {label for edge in edges for label in edge}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(save, edges_of, encoding, caplog):
    text = "Source;Target\r\nLe Havre;São Paulo\r\nSão Paulo;New York\r\n"
    assert set(edges_of(read_graph(save(text.encode(encoding))))) == CITIES
    assert ("Windows-1252" in caplog.text) == (encoding == "cp1252")


def test_utf8_is_kept_however_odd(save):
    labels = ["Ã©", "\x1b[2J§¶", "ÐÑÒ×÷", "東京👩‍🎨"]
    assert list(read_graph(save("{} {}\n{} {}".format(*labels))).labels) == sorted(labels)


def test_workbook(workbook, edges_of):
    rows = [["Rivers"], [], [None, "To", "From", "km"], [None, 2, 1, 1.234], [None, 2, 3.0, 4]]
    graph = read_graph(workbook([["cover"]], rows), weight="km")
    assert edges_of(graph) == {(1, 2): 1.234, (2, 3): 4}


@pytest.mark.parametrize(
    ("text", "options", "weights"),
    [
        ("1 2 0.5\n2 3 4\n", {"weight": True}, [0.5, 4]),
        ("1 2 0.5\n2 3 4\n3 2 9\n3 3 0\n", {"weight": "weight"}, [0.5, 4]),
        ("1;2;0,5\n2;3;1.234,5\n", {"weight": 3}, [0.5, 1234.5]),
        ("a,b,Length (km)\n1,2,1e-3\n2,3,4\n", {"weight": "length"}, [0.001, 4]),
        ("km,a,b\n0.5,1,2\n4,2,3\n", {"weight": "km"}, [0.5, 4]),
        ("9 2 1 x\n8 3 2 y\n", {"columns": "2,3", "weight": "1"}, [9, 8]),
        ("w,x,y,z\n9,2,1,0\n8,3,2,0\n", {"columns": ("X", 3), "weight": "w"}, [9, 8]),
        ("# from to cost\n1 2 3\n2 3 4\n", {"weight": "cost"}, [3, 4]),
        ("1 2 {'a': 1, 'km': 2.5}\n2 3 {'km': np.float64(4.0)}\n", {"weight": "km"}, [2.5, 4]),
    ],
)
def test_columns_and_weights(save, edges_of, text, options, weights):
    assert edges_of(read_graph(save(text), **options)) == {(1, 2): weights[0], (2, 3): weights[1]}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a b\nb a\nb b\nb c\n", "dropped 1 repeated or reverse edge and 1 self-loop"),
        ("1 2 0.5\n2 3 4\n", "third column ('0.5', ...) is unused"),
        ("% asym\n1 2\n2 1\n", "directions were dropped"),
        ("x,y\na,b\nb,c\n", "line 1, 'x,y', was read as an edge"),
        ("one,other\n1,2\n", "line 1, 'one,other', was read as a header"),
        ("a b\n#b c\nb d\n", "line 2 does, were read as comments"),
        ("# Nodes: 9 Edges: 8\n1 2\n", "promises 8 edges, but the file has 1"),
        ("3 2\n2 1\n1 3\n", "could count the nodes and edges"),
        ("1 2\n3 4\n5 6\n7 8\n9 NA\n", "'NA' stood for no node; made no edge of 1 row"),
        ("year,i,j,w\n1,2,3,4\n", "the edges join the columns 'i' and 'j'"),
        ("City,Near\nMexico City,Lima\n", "line 1, 'City,Near', was read as a header"),
        ("1,2.0\n2,3.0\n", "were read as whole numbers"),
    ],
)
def test_one_notice_tells_what_was_dropped_or_assumed(save, caplog, text, said):
    read_graph(save(text))
    (message,) = (message for message in caplog.messages if "compiling" not in message)
    assert said in message


def test_a_clean_file_gives_no_notice(save, caplog):
    read_graph(save("source,target\na,b\n"))
    read_graph(save("# Nodes: 3 Edges: 2\n1 2\n2 3\n"))
    assert "file.txt" not in caplog.text


def test_the_sides_of_a_bipartite_konect_graph_stay_apart(save, edges_of):
    graph = read_graph(save("% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 1\n", "out.clubs"))
    assert set(edges_of(graph)) == {("L1", "R1"), ("L1", "R2"), ("L2", "R1")}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no edges"),
        ("# only this\n", {}, "no edges"),
        ("source,target\n", {}, "no edges"),
        ("1 2\r\n\r\n3\r\n", {}, "line 3: expected an edge's two nodes"),
        ('a,b\n"c\nd",e\nf,\n', {}, "line 4: expected an edge's two nodes"),
        ("New York,Paris\nLe Havre\n", {}, "line 2: expected an edge's two nodes"),
        ("é,a\ne\u0301,a\n", {}, "line 2: .*look like one node"),
        ('a,b\nb,"c\n', {}, "line 2: a quote is opened"),
        ("20 1 2 x\n40 2 3 y\n", {}, "line 1: there are 4 columns.*--columns.*'20 1 2 x'"),
        ("Paris Lyon\nNew York Paris\n", {}, "line 2: .*quote a label that holds a space"),
        ("from,to\na,b\nWashington, DC,b\n", {}, "line 3: .*quote a label that holds ','"),
        ('"from" "to"\n"1" "a" "b"\n', {}, "more cells than the header"),
        ("who,whom,from_date,to_date\na,b,1,2\n", {}, "4 columns.*--columns"),
        ("from,to,source,target\na,b,c,d\n", {}, "4 columns.*--columns"),
        ("(1, 2)\n(2, 3)\n", {}, "line 1: .*punctuation"),
        ("1: 2 3\n2: 1\n", {}, "line 1: .*punctuation"),
        ("[[1, 2], [2, 3]]", {}, "expected a JSON object with 'nodes'"),
        (",a,b\na,0,1\nb,1,0\n", {}, "adjacency matrix"),
        ("# Nodes: 9 Edges: 8\n1 2\n2 3", {}, "line 3: .*truncated"),
        ("a b\nb c\0\n", {}, "line 2: this is not text"),
        (f"a b\nb {'c' * 5000}\n", {}, "line 2: .*limit of 4,096 bytes"),
        ("a,b\n1,2\n", {"columns": "a,c"}, "no column is named 'c'"),
        ("1 2\n", {"columns": "1,3"}, "line 1: .*columns 1 and 3"),
        ("1 2\n", {"columns": "1,1"}, "twice"),
        ("1 2\n", {"columns": "0,1"}, "from 1"),
        ("1 2\n", {"columns": "1"}, "two names or numbers"),
        ("1 2\n", {"format": "dot"}, "format must be one of"),
        ("1 2\n", {"weight": True}, "line 1: .*no weight"),
        ("1 2 3\n", {"weight": "km"}, "no column is named 'km'"),
        ("1 2 3\n", {"weight": 2}, "holds nodes"),
        ("1 2 3\n2 3\n", {"weight": True}, "line 2: .*no weight"),
        ("1 2 3\n2 3 0\n", {"weight": True}, "line 2: the weight '0' is not above 0"),
        ("1 2 3\n2 3 nan\n", {"weight": True}, "line 2: the weight 'nan' is not a number"),
        ("1 2 3\n2 3 1_0\n", {"weight": True}, "line 2: the weight '1_0' is not a number"),
        ("1 2 3\n2 3 1e999\n", {"weight": True}, "line 2: .*not a finite number"),
        ("1\t2\t1,234\n", {"weight": True}, "line 1: .*ambiguous"),
    ],
)
def test_refusals(save, text, options, message):
    with pytest.raises(InputError, match=message):
        read_graph(save(text), **options)


@pytest.mark.parametrize("seed", range(4))
def test_many_text_labels_are_told_apart_and_sorted(save, edges_of, seed):
    rng = random.Random(seed)
    stems = ["", "x", "1234567", "12345678", "https://example.org/people/"]
    names = [
        rng.choice(stems) + "".join(rng.choices("abé東", k=rng.randint(1, 9))) for _ in range(6000)
    ]
    pairs = [rng.sample(names, 2) for _ in range(6000)]
    graph = read_graph(save("\n".join(map(" ".join, [("source", "target"), *pairs]))))
    assert list(graph.labels) == sorted({name for pair in pairs for name in pair})
    assert set(edges_of(graph)) == {(min(pair), max(pair)) for pair in pairs if len(set(pair)) > 1}


def test_labels_that_differ_only_in_case_stay_apart_with_a_notice(save, caplog):
    assert read_graph(save("source,target\nParis,Lyon\nparis,Nice\n")).node_count == 4
    assert "'Paris' and 'paris' look alike" in caplog.text
