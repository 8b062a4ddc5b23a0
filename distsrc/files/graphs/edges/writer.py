"""Edge tables that read back the same: labels, weights and isolated nodes included."""

from collections.abc import Iterator

import numpy as np

from distsrc.files.graphs.named import number_texts
from distsrc.files.output import table_cell
from distsrc.files.text.spellings import is_doubtful
from distsrc.graph.graph import Graph
from distsrc.graph.labels import MISSING, IntegerLabels, TextLabels, distinct_texts
from distsrc.native.arrays import Array

ISOLATED = b"# Isolated:"  # our own comment, which lists nodes that other readers pass over
ISOLATED_A_LINE = 1000
SEPARATORS = {".csv": ",", ".tsv": "\t"}


def write(graph: Graph, suffix: str) -> Iterator[bytes]:
    """A plain list in SNAP's manner if the labels allow, and else a table with a header."""
    isolated = np.flatnonzero(graph.degrees == 0)
    labels = graph.labels
    if not isinstance(labels, IntegerLabels | TextLabels):
        labels = number_texts(distinct_texts(labels))[0]
    if is_doubtful(labels):  # quotes tell the reader that NA or -1 is a label like the others
        cells = map(table_cell, graph.labels.texts())
        spelled = np.array([cell if cell[0] == '"' else f'"{cell}"' for cell in cells], object)
    elif isinstance(graph.labels, IntegerLabels):
        numbers = graph.labels.values
        spelled = numbers.astype(f"S{max(len(str(end)) for end in numbers[[0, -1]])}")
    else:
        spelled = np.array(list(map(table_cell, graph.labels.texts())), object)

    options = list(graph.values)
    plain = spelled.dtype != object and options in ([], ["weight"])
    separator = SEPARATORS.get(suffix, " " if plain else "\t").encode()
    if separator == b" ":
        yield b"# Nodes: %d Edges: %d\n" % (graph.node_count, graph.edge_count)
        for first in range(0, len(isolated), ISOLATED_A_LINE):
            yield b" ".join([ISOLATED, *spelled[isolated[first:][:ISOLATED_A_LINE]]]) + b"\n"
    else:  # a table has no comments, so an isolated node is a self-loop, which readers drop
        yield separator.join(map(str.encode, ["source", "target", *options])) + b"\n"
        ones = [np.full(len(isolated), b"1")] * len(options)
        yield _lines([spelled[isolated], spelled[isolated], *ones], separator)
    headings = [
        spelled[node] for node in graph.labels.find(["source", "target"]) if node != MISSING
    ]
    for tails, heads, values in graph.edge_blocks():
        columns = [spelled[tails], spelled[heads]]
        if len(headings) == 2:  # no edge may pass for a repeat of the header
            turned = (columns[0] == headings[0]) & (columns[1] == headings[1])
            columns[0][turned], columns[1][turned] = headings[::-1]
        yield _lines([*columns, *(column.astype("S24") for column in values.values())], separator)


def _lines(columns: list[Array], separator: bytes) -> bytes:
    if columns[0].dtype == object:
        parts = np.empty((len(columns[0]), 2 * len(columns)), object)
        parts[:, 1::2], parts[:, -1] = separator.decode(), "\n"
        for place, column in enumerate(columns):
            parts[:, 2 * place] = column if column.dtype == object else column.astype(str)
        return "".join(parts.ravel().tolist()).encode()
    # Cells of a fixed width are padded with zeros, which one pass then takes out.
    fields = [field for column in columns for field in (column, np.full(len(column), separator))]
    fields[-1][:] = b"\n"
    return np.rec.fromarrays(fields).tobytes().translate(None, b"\0")
