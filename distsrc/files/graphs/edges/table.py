"""Edge tables: a row for each edge, as SNAP, KONECT, NetworkX and spreadsheets write them."""

import re

import numpy as np

from distsrc.errors import InputError
from distsrc.files.graphs import checks
from distsrc.files.graphs.checks import ANY_WEIGHT, Request
from distsrc.files.graphs.edges.headings import place_of
from distsrc.files.graphs.edges.layout import (
    Layout,
    find_column,
    find_layout,
    has_dictionaries,
)
from distsrc.files.graphs.named import number_texts
from distsrc.files.input_file import InputFile, shown
from distsrc.files.text.decimals import is_number, read_numbers
from distsrc.files.text.numbering import number_cells
from distsrc.files.text.rows import BLANKS, MAX_COLUMNS, Rows, lengths_of, split_rows
from distsrc.files.text.scanning import ALL_COMMENTS, LENGTH_BITS, SPACED_COMMENTS
from distsrc.files.text.spellings import doubts_about
from distsrc.graph.graph import Graph
from distsrc.graph.labels import IntegerLabels, Labels, TextLabels
from distsrc.native.arrays import Floats, Ints
from distsrc.notices import counted

ISOLATED = b"# Isolated:"  # our own comment, which lists nodes that other readers pass over

_PROMISE = re.compile(rb"# *Nodes: *\d+,? +Edges: *(\d{1,18})\b|\n% *(\d{1,18}) +\d+ +\d+\s")
_UNSPACED_COMMENT = re.compile(rb"[#%](?<![^\r\n].)[^\s#%]")


def read(file: InputFile, request: Request) -> Graph:
    layout, columns = find_layout(file, request), request.columns
    rows = _edge_rows(file, layout)
    comments = file.text[: layout.start]
    isolated = _isolated_nodes(file, comments)
    _check_promise(rows, comments)
    if not len(rows):
        if len(isolated):
            return Graph.from_edges(isolated[:0], isolated[:0], IntegerLabels(isolated))
        raise file.error("there are no edges in the file")
    if not columns or not all(column.isdecimal() for column in columns):
        _check_widths(rows, layout)

    places = " and ".join(str(end + 1) for end in layout.ends)
    cause = f"expected an edge's two nodes in columns {places}, not {{}}"
    labels, ends = number_cells(rows, rows.filled(*layout.ends, cause=cause))
    if isinstance(labels, TextLabels):
        file.remarks += doubts_about(labels)
    if layout.konect == b"bip":
        labels, ends = _two_sided(file, labels, ends)
    elif layout.konect == b"asym" or comments.startswith(b"# Directed graph"):
        file.remark(checks.DIRECTED)
    if len(isolated) and isinstance(labels, IntegerLabels):
        every = np.union1d(labels.values, isolated)
        labels, ends = IntegerLabels(every), np.searchsorted(every, labels.values)[ends]
    tails, heads = ends[0::2], ends[1::2]
    values = _values(rows, layout, request, tails, heads)
    del rows  # most of the memory, which the graph can now have
    return Graph.from_edges(tails, heads, labels, values=values)


def _edge_rows(file: InputFile, layout: Layout) -> Rows:
    """The rows that are edges: not comments, titles or headers."""
    # CSV has no comments of its own, and its labels may well be hashtags.
    is_csv = layout.separator != BLANKS and layout.first_line > file.line_at(layout.start)
    comments = SPACED_COMMENTS if is_csv else ALL_COMMENTS
    rows = split_rows(file, layout.separator, start=layout.start, comments=comments)
    rows = rows[np.searchsorted(rows.lines, np.uint32(layout.first_line)) :]
    if len(rows) and any(file.text.find(mark, layout.start) >= 0 for mark in b"#%"):
        after = int(rows.cells[rows.starts[0]]) >> LENGTH_BITS
        if found := _UNSPACED_COMMENT.search(file.text, after):
            line, mark = file.line_at(found.start()), found[0][:1].decode()
            meaning = "edges" if is_csv else "comments (quote a label that starts so)"
            file.remark(
                f"lines that start with {mark}, as line {line} does, were read as {meaning}"
            )
            if is_csv:
                rows = rows[(rows.widths > 1) | ~np.isin(rows.initials(), list(b"#%"))]
    if layout.header:
        return _without_repeated_headers(rows, layout)
    return _without_counts(rows)


def _without_repeated_headers(rows: Rows, layout: Layout) -> Rows:
    """Files that were joined end to end repeat their header."""
    tail = layout.header[min(layout.ends[0], len(layout.header) - 1)].encode()
    cells = rows.columns(layout.ends[0])
    if not tail or not len(rows) or rows.text.find(tail, int(cells[0]) >> LENGTH_BITS) < 0:
        return rows
    alike = np.flatnonzero((lengths_of(cells) == len(tail)) & (rows.widths == len(layout.header)))
    for place, value in enumerate(tail):
        alike = alike[rows.array[(cells[alike] >> LENGTH_BITS) + place] == value]
    repeats = [row for row in alike.tolist() if rows.row(row) == layout.header]
    if not repeats:
        return rows
    rows.file.remark(f"skipped a repeat of the header on line {rows.lines[repeats[0]]}")
    return rows[np.delete(np.arange(len(rows)), repeats)]


def _without_counts(rows: Rows) -> Rows:
    """Many lists start with the line `NODES EDGES` or `NODES NODES EDGES`."""
    if len(rows) < 3 or rows.widths[0] > 3 or (words := rows.row(0))[-1] != str(len(rows) - 1):
        return rows
    ends, other = rows.integers(rows.columns(0, 1))
    if other >= 0 or len(set(words[:-1])) != 1 or not 0 <= ends[0] - ends[2:].max() <= 1:
        return rows
    line = f"line {rows.lines[0]}, {rows.shown(0)},"
    if len(words) == 3 or ends[1] > ends[0] + 1 > 5:
        rows.file.remark(f"{line} was read as the counts of nodes and edges")
        return rows[1:]
    rows.file.remark(f"{line} was read as an edge, though it could count the nodes and edges")
    return rows


def _isolated_nodes(file: InputFile, comments: bytes) -> Ints:
    listed = re.findall(rb"%b((?: -?\d+)+)\s*?$" % ISOLATED, comments, re.MULTILINE)
    try:
        return np.unique(np.array(b"".join(listed).split(), np.int64))
    except (OverflowError, ValueError):
        raise file.error("an isolated node's number is past 64 bits") from None


def _check_promise(rows: Rows, comments: bytes) -> None:
    """A count in a comment often outlives an edit, so alone it does not prove a truncation."""
    found = _PROMISE.search(comments)
    if found and len(rows) < (promised := int(found[1] or found[2])):
        message = f"a comment promises {counted(promised, 'edge')}, but the file has {len(rows):,}"
        if not rows.text.endswith((b"\n", b"\r")):
            line = rows.file.line_at(len(rows.text))
            raise rows.file.error(f"{message} and ends in mid-line; it is truncated", line)
        rows.file.remark(f"{message}, so it may be truncated")


def _check_widths(rows: Rows, layout: Layout) -> None:
    """A row with a cell too many is most often a label that holds the separator."""
    widest = int(rows.widths.max())
    if layout.konect or widest == 2 or has_dictionaries(rows):
        return
    mark = "a space" if rows.separator == BLANKS else repr(rows.separator)
    cause = (
        f"the row {{}} has more cells than others; quote a label that holds {mark}, "
        "or give --columns by number"
    )
    rows.refuse(rows.widths > (len(layout.header) or layout.ends[1] + 2), cause)
    if not layout.header and rows.widths.min() < widest:
        wider = rows[rows.widths == widest]
        try:  # a weight that only some rows have is harmless
            read_numbers(wider, wider.columns(widest - 1), "weight")
        except InputError:
            extras = wider.strings(wider.columns(widest - 1))
            wider.refuse(~np.array(list(map(is_number, extras))), cause)


def _values(
    rows: Rows, layout: Layout, request: Request, tails: Ints, heads: Ints
) -> dict[str, Floats]:
    file, header, wanted = rows.file, layout.header, request.values
    if has_dictionaries(rows):
        return {key: _dictionary_weights(rows, wanted[key], tails, heads) for key in wanted}
    width = min(rows.widths.max(), MAX_COLUMNS)
    spare = [place for place in range(min(layout.ends), width) if place not in layout.ends]
    if not wanted and len(spare) == 1 and max(layout.ends) < spare[0]:
        first = (header or rows.row(0))[spare[0] :]
        which = "the third column" if spare == [2] else f"column {spare[0] + 1}"
        sample = f" ({shown(first[0])}{'' if header else ', ...'})" if first else ""
        file.remark(f"{which}{sample} is unused without --weight")
    values = {}
    for option, name in wanted.items():
        unnamed = name.casefold() in (option, ANY_WEIGHT) and place_of(header, name) is None
        if unnamed and not spare:
            raise rows.error(0, f"the edge {rows.shown(0)} has no {option}")
        if unnamed and (len(spare) == 1 or layout.konect):
            column = spare[0]
        elif (column := find_column(file, header, name)) in layout.ends:
            raise file.error(f"the column {name!r} holds nodes, so it cannot be the {option}")
        values[option] = checks.read_weight_column(rows, column, tails, heads)
    return values


def _dictionary_weights(rows: Rows, weight: str, tails: Ints, heads: Ints) -> Floats:
    entry = rb"'%b': (?:np\.\w+\()?([^,)}\r\n]+)" % re.escape(weight.encode())
    spans = np.array([found.span(1) for found in re.finditer(entry, rows.text)], np.int64)
    starts, ends = spans.reshape(-1, 2).T
    found, cells = starts << LENGTH_BITS | ends - starts, np.zeros(len(rows), np.int64)
    owners = np.searchsorted(rows.columns(0), found) - 1
    cells[owners[owners >= 0]] = found[owners >= 0]
    rows.refuse((cells == 0) & (tails != heads), f"the edge {{}} has no {weight!r}")
    return checks.read_weights(rows, cells, tails, heads)


def _two_sided(file: InputFile, labels: Labels, ends: Ints) -> tuple[Labels, Ints]:
    """KONECT numbers each side of a bipartite graph from 1, so one number names two nodes."""
    file.remark("the graph is bipartite, so its sides are labelled L1, L2... and R1, R2...")
    used, ends = np.unique(ends + np.tile([0, len(labels)], len(ends) // 2), return_inverse=True)
    sides, nodes = np.divmod(used, len(labels))
    names = map("{}{}".format, np.where(sides, "R", "L").tolist(), labels.take(nodes))
    labels, nodes = number_texts(list(names))
    return labels, nodes[ends]
