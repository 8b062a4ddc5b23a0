import networkx as nx
import pytest

from distsrc import InputError, as_graph
from distsrc.files.outages import read_outages

PATH = as_graph(nx.path_graph("abc"))


@pytest.mark.parametrize(
    "text",
    [
        "a b 1 20\nb c 3\n",
        "from,to,first,last,\na,b,1,20,\nb,c,3,,\n",
        "cause;end;start;u;v\nstorm;20;1;a;b\nflood;;3;b;c\n",
        ",from,to,first,last\n,a,b,1,20\n,b,c,3,\n",
    ],
)
def test_spare_columns_change_nothing(save, text):
    assert read_outages(save(text), PATH) == [("a", "b", 1, 20), ("b", "c", 3, None)]


def test_a_third_column_of_nodes_is_refused(save):
    with pytest.raises(InputError, match="expected four columns"):
        read_outages(save("from,via,to,first,last\na,b,c,1,2\n"), PATH)
