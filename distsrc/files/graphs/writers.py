"""Graphs as text that reads back the same: labels, weights and isolated nodes included."""

import re
from collections.abc import Iterator
from html import escape
from itertools import pairwise

import numpy as np

from distsrc.errors import InputError
from distsrc.files.graphs.edges.table import ISOLATED
from distsrc.files.output import table_cell
from distsrc.graph.graph import ATTRIBUTES, Graph
from distsrc.graph.labels import IntegerLabels, distinct_texts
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
        numbers = graph.labels.values
        spelled = numbers.astype(f"S{max(len(str(end)) for end in numbers[[0, -1]])}")
    else:
        spelled = np.array(list(map(table_cell, distinct_texts(graph.labels))), object)

    options = list(_columns(graph))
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
    has_heading = spelled.dtype == object and "source" in spelled
    for tails, heads, values in _edges(graph):
        columns = [spelled[tails], spelled[heads]]
        if has_heading:  # no edge may pass for a repeat of the header
            turned = (columns[0] == "source") & (columns[1] == "target")
            columns[0][turned], columns[1][turned] = "target", "source"
        yield _lines([*columns, *(column.astype("S24") for column in values.values())], separator)


def graphml(graph: Graph, suffix: str) -> Iterator[bytes]:
    texts = distinct_texts(graph.labels)
    if unfit := next(filter(_NOT_XML.search, texts), None):
        raise InputError(f"XML cannot hold the label {unfit!r}; write a .csv instead")
    ids = [escape(text).translate(_XML_SPACES) for text in texts]
    yield b'<?xml version="1.0" encoding="UTF-8"?>\n'
    yield b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for option in _columns(graph):
        yield f'<key id="{option}" for="edge" attr.name="{option}" attr.type="double"/>\n'.encode()
    yield b'<graph edgedefault="undirected">\n'
    yield "".join(f'<node id="{name}"/>\n' for name in ids).encode()
    for tails, heads, values in _edges(graph):
        data = (
            [f'<data key="{option}">{value}</data>' for value in column.tolist()]
            for option, column in values.items()
        )
        rests = [f">{''.join(row)}</edge>" for row in zip(*data, strict=True)] or ["/>"] * len(
            tails
        )
        yield "".join(
            f'<edge source="{ids[tail]}" target="{ids[head]}"{rest}\n'
            for tail, head, rest in zip(tails.tolist(), heads.tolist(), rests, strict=True)
        ).encode()
    yield b"</graph>\n</graphml>\n"


def _columns(graph: Graph) -> dict[str, Floats]:
    """The values to write, by option. Of an option's attributes, the first is its own."""
    columns: dict[str, Floats] = {}
    for name, attribute in ATTRIBUTES.items():
        if attribute.option not in columns and (array := graph.attribute(name)) is not None:
            columns[attribute.option] = array
    return columns


def _edges(graph: Graph) -> Iterator[tuple[Ints, Ints, dict[str, Floats]]]:
    """Each edge once, in blocks."""
    columns = _columns(graph)
    cuts = np.searchsorted(graph.indptr, np.arange(0, len(graph.indices), BLOCK_ARCS))
    for first, end in pairwise([*np.unique(cuts).tolist(), graph.node_count]):
        arcs = slice(graph.indptr[first], graph.indptr[end])
        tails, heads = np.arange(first, end).repeat(graph.degrees[first:end]), graph.indices[arcs]
        once = np.flatnonzero(tails < heads)
        yield tails[once], heads[once], {key: columns[key][arcs][once] for key in columns}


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
