"""A table of links, each with the first and the last round in which it is down."""

import numpy as np

from distsrc.files.input_file import FilePath, reading
from distsrc.files.tables.nodes import find_nodes
from distsrc.files.tables.reading import MAX_BYTES
from distsrc.files.tables.splitting import split_table
from distsrc.files.tables.table import Table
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
        *end_columns, first_at, last_at = _columns(table, graph)
        ends = []
        for at in end_columns:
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


def _columns(table: Table, graph: Graph) -> list[int]:
    """Those of the two ends, the first round and the last. Empty ones and notes are passed over."""
    filled = [at for at in range(table.width) if any(map(str.strip, table.cells(at)))]
    rounds = [*table.spare(_FIRST), *table.spare(_LAST)]
    if len(rounds) != 2:
        columns = [*filled, table.width] if len(filled) == 3 else filled
    else:
        ends = [at for at in filled if at not in rounds]
        if len(ends) != 2:
            ends = [at for at in ends if (find_nodes(graph, table.cells(at)) != MISSING).any()]
        columns = [*ends, *rounds]
    if len(columns) != 4:
        raise table.file.error(f"expected four columns: {_FORM}")
    return columns
