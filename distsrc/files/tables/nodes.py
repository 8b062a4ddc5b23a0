"""Which column holds the graph's labels, and which node each of its cells names."""

import re
from contextlib import suppress

import numpy as np

from distsrc.errors import InputError
from distsrc.files.tables.headings import (
    ATTRIBUTE,
    COUNT,
    HEADINGS,
    IDENTITY,
    PLACE,
    TIME,
    period_of,
)
from distsrc.files.tables.table import SAMPLE, Column, Table
from distsrc.files.text.rows import MAX_COLUMNS, outline, plain_heading
from distsrc.files.text.spellings import RESPELLINGS
from distsrc.graph.graph import Graph
from distsrc.graph.labels import MISSING, IntegerLabels
from distsrc.native.arrays import Bools, Ints

# A column of US states may well hold the nodes, unlike these.
_OTHER_USES = {name for role in HEADINGS if role != "node" for name in HEADINGS[role]} - {"state"}
_NO_PLAIN_INTEGER = re.compile(r",(?:,|0\d|\d{19})")


def find_nodes(graph: Graph, cells: list[str]) -> Ints:
    """The node that each cell names: as written, or else as a spreadsheet may have respelled it."""
    if isinstance(graph.labels, IntegerLabels):
        digits, listed = "".join(cells), f",{','.join(cells)},"
        if digits.isascii() and digits.isdigit() and not _NO_PLAIN_INTEGER.search(listed):
            return graph.find(np.fromstring(listed[1:-1], np.int64, sep=","))
    nodes = graph.find(cells)
    absent = np.flatnonzero(nodes == MISSING).tolist()
    texts = {cells[row] for row in absent}
    for respell in RESPELLINGS:
        changed = {text: new for text in texts if (new := respell(text.strip())) != text}
        node_of = dict(zip(changed, graph.find(list(changed.values())).tolist(), strict=True))
        if node_of := {text: node for text, node in node_of.items() if node != MISSING}:
            nodes[absent] = [node_of.get(cells[row], nodes[row]) for row in absent]
            texts -= node_of.keys()
    return nodes


def count_labels(table: Table, graph: Graph, column: Column) -> int:
    """The most labels that the first rows hold in any column that could be the nodes'."""
    named = [at for at in table.spare() if plain_heading(table.header[at]) in HEADINGS["node"]]
    columns = named or _candidates(table) or [table.first_filled]
    with suppress(InputError):
        if column is not None:
            columns = [table.find("node", column) or 0]
    return max(int(np.sum(_first_nodes(table, graph, at) != MISSING)) for at in columns)


def node_column(table: Table, graph: Graph) -> int:
    """The one column that holds labels. Headings only rank those that do."""
    if (headed := table.headed("node")) is not None:
        return headed
    if len(spare := table.spare()) == 1:
        return spare[0]
    candidates = _candidates(table)
    nodes = {at: _first_nodes(table, graph, at) for at in candidates}
    share = {at: np.mean(nodes[at] != MISSING) for at in candidates}
    row_names = [at for at in candidates if table.holds_row_names(at)]
    ids = [at for at in candidates if table.words(at) & IDENTITY]
    others = [at for at in candidates if at not in ids + row_names]

    if chosen := [at for at in ids if share[at]]:
        if all(table.counts_rows(at) for at in chosen):  # which any small integers match
            chosen += [
                at
                for at in others
                if share[at] > 0.5
                and (table.words(at) & PLACE or len(set(nodes[at])) == len(nodes[at]) > 1)
            ]
    else:
        best = max((share[at] for at in others), default=0)
        chosen = [at for at in others if share[at] > best / 2 and (best > 0.5 or not ids)]
    chosen = chosen or ids[:1] or (others if len(others) == 1 else []) or row_names
    if not chosen:
        chosen = [at for at in spare if plain_heading(table.header[at]) not in _OTHER_USES]
        if len(chosen) != 1:
            raise table.file.error(
                f"no column holds labels ({outline(table.header)}); name one with --node-column"
            )
    chosen = [at for at in chosen if len(set(table.sample(at))) > 1] or chosen  # not a constant
    if chosen[1:] and len({find_nodes(graph, table.cells(at)).tobytes() for at in chosen}) > 1:
        raise table.unclear("node", chosen)
    return chosen[0]


def absent_nodes(table: Table, graph: Graph, at: int, absent: Bools) -> InputError:
    """Blame the first cell that names no node, and count the others."""
    cells, row = table.cells(at), int(absent.argmax())
    text, count = cells[row].strip(), len({cells[row] for row in np.flatnonzero(absent)})
    cause = graph.describe_missing(text[:200]) if text else "the row {row} has no node"
    cause += "" if cause.endswith("?") else "."
    if absent.all():
        return table.error(row, f"{cause} No label in {table.title(at)} is in the graph")
    if row == 0 and not table.header:
        cause += " If this line is a header, call the column 'node'."
    verb, them = ("is", "it") if count == 1 else ("are", "them")
    return table.error(
        row,
        f"{cause} {count:,} of the {len(set(cells)):,} labels in {table.title(at)} {verb} not in "
        f"the graph, and --skip-unknown sets {them} aside",
    )


def _candidates(table: Table) -> list[int]:
    return [
        at
        for at in table.spare()[:MAX_COLUMNS]
        if plain_heading(table.header[at]) not in _OTHER_USES
        and not table.words(at) & (ATTRIBUTE | COUNT | TIME | {"total"})
        and (table.header[:2] == ["", "0"] or not period_of(table.header[at]))
        and not (
            table.words(at) - {"is"} == {"case"} and set(table.cells(at, SAMPLE)) == {"0", "1"}
        )
    ]


def _first_nodes(table: Table, graph: Graph, at: int) -> Ints:
    return find_nodes(graph, table.cells(at, SAMPLE) or [""])
