"""Tables with a row for each node, such as the infected or the sensors' reports."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from distsrc.errors import InputError
from distsrc.files.input_file import MIB, FilePath, InputFile, reading, shown
from distsrc.files.text.decimals import read_numbers
from distsrc.files.text.rows import (
    BLANKS,
    MAX_COLUMNS,
    TITLE_ROWS,
    WHOLE_LINES,
    Rows,
    lengths_of,
    plain_heading,
    samples_of,
    split_rows,
)
from distsrc.files.text.spellings import RESPELLINGS
from distsrc.graph.graph import Graph
from distsrc.graph.labels import MISSING, IntegerLabels, Label
from distsrc.native.arrays import Bools, Floats, Ints

MAX_BYTES = 1024 * MIB
NODE_HEADINGS = (
    "node nodes nodeid nodelabel nodename vertex vertexid sensor sensors sensorid observer "
    "infectednode infectednodes label name id"
)


class _Layout(NamedTuple):
    sample: Rows
    header: int | None  # a row of the sample
    places: dict[str, int]


@dataclass(frozen=True)
class Table:
    """The rows below the header, and the place of each wanted column that the file has."""

    graph: Graph
    rows: Rows
    header: list[str]
    places: dict[str, int]

    def cells(self, column: str) -> Ints:
        return self.rows.columns(self.places[column])

    def strings(self, column: str) -> list[str]:
        return [text.strip() for text in self.rows.strings(self.cells(column))]

    def numbers(self, column: str) -> Floats:
        cells = self.rows.filled(self.places[column], cause=f"the row {{}} has no {column}")
        return read_numbers(self.rows, cells, column)

    def nodes(self, column: str = "node") -> Ints:
        """The node that each row names in a column, and `MISSING` where it names none."""
        return _find(self.graph, self.rows, self.cells(column))

    def labels(self) -> list[Label]:
        """The graph's own label for each row's node."""
        if len(missing := np.flatnonzero((nodes := self.nodes()) == MISSING)):
            raise self.unknown_label(int(missing[0]), "node")
        return self.graph.labels.take(nodes)

    def unknown_label(self, row: int, column: str) -> InputError:
        (text,) = self.rows.strings(self.rows[row : row + 1].columns(self.places[column]))
        if not text:
            return self.rows.error(row, f"the row {self.rows.shown(row)} has no {column}")
        could_be_header = row == 0 and not self.header and (self.nodes()[1:] != MISSING).any()
        hint = " (if this line is a header, call the column 'node')" if could_be_header else ""
        return self.rows.error(row, self.graph.describe_missing(text[:200]) + hint)

    def require(self, column: str) -> None:
        if column not in self.places:
            found = (
                f"the header is {shown(', '.join(self.header))}" if self.header else "it has one"
            )
            raise self.rows.file.error(f"expected the columns 'node' and {column!r}, but {found}")

    def unused_headings(self) -> list[str]:
        used = self.places.values()
        return [name for place, name in enumerate(self.header) if name and place not in used]


@contextmanager
def node_table(path: FilePath, graph: Graph, **headings: str) -> Iterator[Table]:
    """Read a table that has a column `node`. The block's remarks make one notice at its end.

    Each keyword is another column, with the words that may head it, best first. Without a
    header, the columns are taken in that order.
    """
    wanted = {name: words.split() for name, words in {"node": NODE_HEADINGS, **headings}.items()}
    with reading(path, MAX_BYTES) as file:
        samples = samples_of(file)
        if not file.is_workbook:  # a list's labels may hold any separator
            samples.insert(0, split_rows(file, WHOLE_LINES, sample=True))
        layouts = [_layout(graph, sample, wanted) for sample in samples]
        yield _table(graph, file, max(layouts, key=lambda layout: _merit(graph, layout)))


def _layout(graph: Graph, sample: Rows, wanted: Mapping[str, Sequence[str]]) -> _Layout:
    """The header is the row with the most headings. Just one may as well be a node's label."""
    top = sample[:TITLE_ROWS]
    is_node = _find(graph, top, top.columns(0)) != MISSING
    best = _Layout(sample, None, {})
    for row in range(len(top)):
        cells = _header_cells(top, row)
        places = _places(cells, wanted)
        if len(places) == 1:
            (word,) = (cells[place] for place in places.values())
            is_label = graph.find([word])[0] != MISSING and (row, word) != (0, "node")
            if is_label or is_node[:row].any():
                continue
        if len(places) > len(best.places):
            best = _Layout(sample, row, places)
    if best.header is None:
        width = sample.widths[~_is_comment(graph, sample, 0)].max(initial=1)
        return _Layout(sample, None, dict(zip(wanted, range(width), strict=False)))
    if "node" not in best.places:  # the one column left over, as in `district,time`
        cells = _header_cells(top, best.header)
        spare = [at for at in range(len(cells)) if at not in best.places.values()]
        spare = [at for at in spare if cells[at]] or spare
        if len(cells) == 1:
            return _Layout(sample, best.header, {"node": 0})
        if len(spare) == 1:
            best.places["node"] = spare[0]
    return best


def _header_cells(rows: Rows, row: int) -> list[str]:
    cells = rows.row(row)
    return cells[1:] if rows.separator == BLANKS and cells[0] in ("#", "%") else cells


def _places(cells: list[str], wanted: Mapping[str, Sequence[str]]) -> dict[str, int]:
    plain = list(map(plain_heading, cells))
    places = {}
    for name, words in wanted.items():
        if word := next((word for word in words if word in plain), None):
            places[name] = plain.index(word)
    return places


def _merit(graph: Graph, layout: _Layout) -> tuple[int, int]:
    """The right separator is the one that finds the graph's labels, and then the headings."""
    body = layout.sample[0 if layout.header is None else layout.header + 1 :]
    suspects = [layout.places["node"]] if "node" in layout.places else range(MAX_COLUMNS)
    found = (_find(graph, body, body.columns(place)) != MISSING for place in suspects)
    return int(max(map(np.sum, found))), 0 if layout.header is None else len(layout.places)


def _table(graph: Graph, file: InputFile, layout: _Layout) -> Table:
    sample, row, places = layout
    rows, header = split_rows(file, sample.separator), []
    if len(sample):
        rows = rows[rows.lines >= sample.lines[0]]  # past a line `sep=;`
    if row is not None:
        header, rows = _header_cells(sample, row), rows[rows.lines > sample.lines[row]]
        if "node" not in places:
            raise sample.error(row, f"no column of {sample.shown(row)} is called 'node'")
        plain = list(map(plain_heading, header))
        for place in places.values():
            if plain[place] and plain.count(plain[place]) > 1:
                raise sample.error(row, f"two columns are called {shown(header[place])}")
        if header == ["node"] and graph.find(header)[0] != MISSING:
            file.remark(f"line {sample.lines[row]} was read as a header, not as the node 'node'")
    rows = rows[~_is_comment(graph, rows, places["node"])]
    rows.refuse(
        rows.widths > (len(header) or len(places)),
        "the row {} has too many cells; put one node on a line, and quote a label or a number "
        "that holds the separator",
    )
    return Table(graph, rows, header, places)


def _is_comment(graph: Graph, rows: Rows, column: int) -> Bools:
    """Rows that start with `#` or `%`, unless they name a node, as a hashtag may."""
    marked = np.isin(rows.initials(), list(b"#%"))
    if marked.any():
        first = rows[marked]
        marked[marked] = _find(graph, first, first.columns(column)) == MISSING
    return marked


def _find(graph: Graph, rows: Rows, cells: Ints) -> Ints:
    """The node that each cell names: as written, or else as a spreadsheet may have respelled it."""
    nodes, filled = np.full(len(cells), MISSING), np.flatnonzero(lengths_of(cells))
    values, other = rows.integers(cells[filled])
    by_value = other < 0 and isinstance(graph.labels, IntegerLabels)
    nodes[filled] = graph.find(values if by_value else rows.strings(cells[filled]))
    for respell in RESPELLINGS:
        if len(filled := filled[nodes[filled] == MISSING]):
            nodes[filled] = graph.find(
                [respell(text.strip()) for text in rows.strings(cells[filled])]
            )
    return nodes
