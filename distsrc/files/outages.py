"""A table of links, each with the first and the last round in which it is down."""

import numpy as np

from distsrc.files.input_file import FilePath, reading
from distsrc.files.tables.nodes import find_nodes
from distsrc.files.tables.reading import MAX_BYTES
from distsrc.files.tables.splitting import split_table
from distsrc.files.text.decimals import is_number
from distsrc.graph.graph import Graph
from distsrc.graph.labels import MISSING, Label

_FIRST, _LAST = {"first", "start", "begin", "down"}, {"last", "end", "until", "stop"}
_FORM = "two nodes, a first round and a last"


def read_outages(path: FilePath, graph: Graph) -> list[tuple[Label, Label, int, int | None]]:
    """The columns are in that order, unless a header names the rounds. The last may be empty."""
    with reading(path, MAX_BYTES) as file:
        table = split_table(file, graph, {})
        table.keep(np.array([not row[0].lstrip().startswith("#") for row in table.rows], bool))
        if sum(map(is_number, table.header)) > 1:
            raise file.error("cannot tell the header from the rows; start with: from,to,first,last")
        if table.rows and not table.header and not any(map(is_number, table.rows[0])):
            table.header = list(table.rows[0])
            table.keep(np.arange(len(table.rows)) > 0)
        if not table.rows:
            return []
        if not 3 <= table.width <= 4 or len(table.header) > 4:
            raise file.error(f"expected four columns: {_FORM}")
        named = [*table.spare(_FIRST), *table.spare(_LAST)]
        first_at, last_at = named if len(named) == 2 else (2, 3)

        ends = []
        for at in sorted({0, 1, 2, 3} - {first_at, last_at}):
            nodes = find_nodes(graph, cells := table.cells(at))
            for row in np.flatnonzero(nodes == MISSING)[:1].tolist():
                raise table.error(row, graph.describe_missing(cells[row][:200]))
            ends.append(graph.labels.take(nodes))
        first, last = (table.numbers(table.texts(at), "round") for at in (first_at, last_at))
        for rounds in first, np.where(np.isnan(last), first, last):
            is_sound = (rounds % 1 == 0) & (first >= 0) & (first <= rounds) & (rounds <= 2**53)
            table.refuse(~is_sound, f"the row {{row}} is not {_FORM}, as whole numbers in order")
        lasts = [None if np.isnan(round) else int(round) for round in last]
        return list(zip(ends[0], ends[1], map(int, first), lasts, strict=True))
