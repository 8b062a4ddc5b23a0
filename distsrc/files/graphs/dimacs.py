"""DIMACS and PACE: a line `p KIND NODES EDGES`, then edges as `a U V W`, `e U V` or `U V`."""

import numpy as np

from distsrc.files.graphs import checks
from distsrc.files.graphs.checks import Request
from distsrc.files.input_file import InputFile
from distsrc.files.text.rows import split_rows
from distsrc.graph.graph import Graph

HEADER = "a header such as 'p tw NODES EDGES'"
NO_EDGES = list(b"cnvxd#%")  # comments, and the lines that describe nodes or the instance


def read(file: InputFile, request: Request) -> Graph:
    rows = split_rows(file, quotes=False)
    rows = rows[~np.isin(rows.initials(), NO_EDGES)]
    if not len(rows) or (words := rows.row(0))[0] != "p":
        raise file.error(f"expected {HEADER}", int(rows.lines[0]) if len(rows) else None)
    count, promised = checks.read_counts(rows, words[2:], 2, HEADER)

    edges = rows[1:]
    marks = edges.initials()
    first = int(len(edges) > 0 and marks[0] in b"ae")
    if first:
        edges.refuse(~np.isin(marks, list(b"ae")), "expected an 'a' or 'e' line, not {}")
    if words[1] != "min":  # whose arcs have two bounds, then a cost
        edges.refuse(edges.widths > first + 3, "expected one edge, not {}")
    tails, heads = checks.read_ends(edges, count, first)
    checks.check_promise(rows, promised, len(edges), "edge")
    if ord("a") in marks:
        file.remark(checks.DIRECTED)

    weights = None
    if checks.wants_values(file, request):
        column = first + (4 if words[1] == "min" else 2)
        weights = checks.read_weight_column(edges, column, tails, heads)
    return checks.numbered_graph(request, count, tails, heads, weights)
