"""Graphs as text that reads back the same: labels, weights and isolated nodes included."""

import re
from collections.abc import Iterator
from html import escape
from itertools import pairwise

import numpy as np

from distsrc.errors import InputError
from distsrc.files.graphs.edges.table import ISOLATED
from distsrc.files.output import table_cell
from distsrc.graph.graph import Graph
from distsrc.graph.labels import IntegerLabels
from distsrc.native.arrays import Array, Floats, Ints

BLOCK_ARCS = 2**17
ISOLATED_A_LINE = 1000
SEPARATORS = {".csv": ",", ".tsv": "\t"}

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_XML_SPACES = str.maketrans({"\t": "&#9;", "\n": "&#10;", "\r": "&#13;"})


def edge_table(graph: Graph, suffix: str) -> Iterator[bytes]:
    """A plain list in SNAP's manner if the labels allow, and else a table with a header."""
    isolated = np.flatnonzero(graph.degrees == 0)
    if isinstance(graph.labels, IntegerLabels):
        values = graph.labels.values
        spelled = values.astype(f"S{max(len(str(end)) for end in values[[0, -1]])}")
    else:
        spelled = np.array(list(map(table_cell, _texts(graph))), object)

    separator = SEPARATORS.get(suffix, "\t" if spelled.dtype == object else " ").encode()
    if separator == b" ":
        yield b"# Nodes: %d Edges: %d\n" % (graph.node_count, graph.edge_count)
        for first in range(0, len(isolated), ISOLATED_A_LINE):
            yield b" ".join([ISOLATED, *spelled[isolated[first:][:ISOLATED_A_LINE]]]) + b"\n"
    else:  # a table has no comments, so an isolated node is a self-loop, which readers drop
        header = [b"source", b"target", b"weight"][: 2 if graph.weights is None else 3]
        yield separator.join(header) + b"\n"
        ones = [] if graph.weights is None else [np.full(len(isolated), b"1")]
        yield _lines([spelled[isolated], spelled[isolated], *ones], separator)
    has_heading = spelled.dtype == object and "source" in spelled
    for tails, heads, weights in _edges(graph):
        columns = [spelled[tails], spelled[heads]]
        if has_heading:  # no edge may pass for a repeat of the header
            turned = (columns[0] == "source") & (columns[1] == "target")
            columns[0][turned], columns[1][turned] = "target", "source"
        yield _lines(columns if weights is None else [*columns, weights.astype("S24")], separator)


def graphml(graph: Graph, suffix: str) -> Iterator[bytes]:
    texts = _texts(graph)
    if unfit := next(filter(_NOT_XML.search, texts), None):
        raise InputError(f"XML cannot hold the label {unfit!r}; write a .csv instead")
    ids = [escape(text).translate(_XML_SPACES) for text in texts]
    yield b'<?xml version="1.0" encoding="UTF-8"?>\n'
    yield b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    if graph.weights is not None:
        yield b'<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'
    yield b'<graph edgedefault="undirected">\n'
    yield "".join(f'<node id="{name}"/>\n' for name in ids).encode()
    for tails, heads, weights in _edges(graph):
        rests = ["/>"] * len(tails)
        if weights is not None:
            rests = [f'><data key="weight">{weight}</data></edge>' for weight in weights.tolist()]
        yield "".join(
            f'<edge source="{ids[tail]}" target="{ids[head]}"{rest}\n'
            for tail, head, rest in zip(tails.tolist(), heads.tolist(), rests, strict=True)
        ).encode()
    yield b"</graph>\n</graphml>\n"


def _texts(graph: Graph) -> list[str]:
    texts = list(map(str, graph.labels))
    if len(set(texts) - {""}) < len(texts):
        raise InputError("in a file, each node needs a label whose text is its own and not empty")
    return texts


def _edges(graph: Graph) -> Iterator[tuple[Ints, Ints, Floats | None]]:
    """Each edge once, in blocks."""
    cuts = np.searchsorted(graph.indptr, np.arange(0, len(graph.indices), BLOCK_ARCS))
    for first, end in pairwise([*np.unique(cuts).tolist(), graph.node_count]):
        arcs = slice(graph.indptr[first], graph.indptr[end])
        tails, heads = np.arange(first, end).repeat(graph.degrees[first:end]), graph.indices[arcs]
        once = np.flatnonzero(tails < heads)
        yield tails[once], heads[once], None if graph.weights is None else graph.weights[arcs][once]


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
