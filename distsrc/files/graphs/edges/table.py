"""Edge tables: a row for each edge, as SNAP, KONECT, NetworkX and spreadsheets write them."""

import re
from shlex import quote

import numpy as np

from distsrc.errors import InputError
from distsrc.files.graphs import numbered
from distsrc.files.graphs.edges import konect
from distsrc.files.graphs.edges.columns import check_ends
from distsrc.files.graphs.edges.endpoints import read_ends
from distsrc.files.graphs.edges.layout import Layout, find_layout, has_dictionaries
from distsrc.files.graphs.edges.writer import ISOLATED, write
from distsrc.files.graphs.format import ANY_WEIGHT, DIRECTED, Format, Request
from distsrc.files.input_file import InputFile, shown
from distsrc.files.text.decimals import is_number, read_numbers
from distsrc.files.text.rows import (
    BLANKS,
    MAX_COLUMNS,
    Rows,
    find_column,
    lengths_of,
    places_of,
    split_rows,
)
from distsrc.files.text.scanning import ALL_COMMENTS, LENGTH_BITS, SPACED_COMMENTS
from distsrc.files.text.spellings import TOTAL
from distsrc.graph.graph import Graph
from distsrc.graph.labels import IntegerLabels
from distsrc.native.arrays import Floats, Ints
from distsrc.notices import counted

_PROMISE = re.compile(rb"# *Nodes: *\d+,? +Edges: *(\d{1,18})\b|\n% *(\d{1,18}) +\d+ +\d+\s")
_UNSPACED_COMMENT = re.compile(rb"[#%](?<![^\r\n].)[^\s#%]")


def read(file: InputFile, request: Request) -> Graph:
    layout, columns = find_layout(file, request), request.columns
    rows = _edge_rows(file, layout)
    if not layout.header:
        rows = _without_counts(rows, insisted=bool(columns))
    comments = file.text[: layout.start]
    isolated = _isolated_nodes(file, comments)
    _check_promise(rows, comments)
    if not len(rows):
        if len(isolated):
            return Graph.from_edges(isolated[:0], isolated[:0], IntegerLabels(isolated))
        raise file.error("there are no edges in the file")
    if not columns or not all(column.isdecimal() for column in columns):
        _check_widths(rows, layout)
    places = _value_columns(rows, layout, request)
    if not (columns or layout.konect or has_dictionaries(rows)):
        check_ends(rows, layout.header, layout.ends, set(places.values()))

    rows, labels, ends = read_ends(rows, layout, list(request.missing))
    if layout.doubtful:
        _check_first_edge(rows, ends)
    if layout.konect == b"bip":
        labels, ends = konect.two_sided(file, labels, ends)
    elif layout.konect == b"asym" or comments.startswith(b"# Directed graph"):
        file.remark(DIRECTED)
    if len(isolated) and isinstance(labels, IntegerLabels):
        every = np.union1d(labels.values, isolated)
        labels, ends = IntegerLabels(every), np.searchsorted(every, labels.values)[ends]
    tails, heads = ends[0::2], ends[1::2]
    if layout.ends == (0, 1) and (remain := konect.surviving(rows, tails, heads)) is not None:
        if request.values:
            raise file.error("the third column adds and removes edges, so there are no weights")
        return Graph.from_edges(tails[remain], heads[remain], labels)
    values = {
        option: numbered.read_weight_column(rows, places[option], tails, heads)
        if option in places
        else _dictionary_weights(rows, name, tails, heads)
        for option, name in request.values.items()
    }
    del rows  # most of the memory, which the graph can now have
    return Graph.from_edges(tails, heads, labels, values=values)


def _check_first_edge(rows: Rows, ends: Ints) -> None:
    """A header that is taken for an edge touches no other edge, which few edges do."""
    apart = (np.bincount(ends) == 1)[ends].reshape(-1, 2).all(axis=1)
    if len(rows) > 2 and apart[0] and apart.sum() <= 1 + len(rows) // 100:
        names = quote(",".join(rows.row(0)[:2]))
        raise rows.error(
            0,
            f"{rows.shown(0)} could be a header or an edge; add --columns {names} for a header, "
            "or --columns 1,2 for an edge",
        )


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
    last = rows[-1:]
    if TOTAL.fullmatch("\0".join(last.strings(last.columns(*layout.ends))).strip("\0")):
        file.remark(f"skipped the total on line {last.lines[0]}")
        rows = rows[:-1]
    return _without_repeated_headers(rows, layout) if layout.header else rows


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


def _without_counts(rows: Rows, insisted: bool) -> Rows:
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
    falling = (np.diff(ends[0::2]) <= 0).all() and ends[2] >= ends[0] - 1  # sorted from the top
    if not (insisted or falling) and ends[0] == len(np.unique(ends[2:])) > 4:
        raise rows.error(
            0,
            f"{rows.shown(0)} could count the nodes and edges; if it does, remove it or start it "
            "with #, and if it is an edge, add --columns 1,2",
        )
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
        "give --columns by number, or read an adjacency list with --format adjlist"
    )
    rows.refuse(rows.widths > (len(layout.header) or layout.ends[1] + 2), cause)
    if not layout.header and rows.widths.min() < widest:
        wider = rows[rows.widths == widest]
        try:  # a weight that only some rows have is harmless
            read_numbers(wider, wider.columns(widest - 1), "weight")
        except InputError:
            extras = wider.texts(widest - 1)
            wider.refuse(~np.array(list(map(is_number, extras))), cause)


def _value_columns(rows: Rows, layout: Layout, request: Request) -> dict[str, int]:
    """The column of each option's values, unless the edges have dictionaries instead."""
    file, header, wanted = rows.file, layout.header, request.values
    if has_dictionaries(rows):
        return {}
    width = min(rows.widths.max(), MAX_COLUMNS)
    spare = [place for place in range(min(layout.ends), width) if place not in layout.ends]
    if not wanted and len(spare) == 1 and max(layout.ends) < spare[0]:
        first = (header or rows.row(0))[spare[0] :]
        which = "the third column" if spare == [2] else f"column {spare[0] + 1}"
        sample = f" ({shown(first[0])}{'' if header else ', ...'})" if first else ""
        file.remark(f"{which}{sample} is unused without --weight")
    places = {}
    for option, name in wanted.items():
        unnamed = name.casefold() in (option, ANY_WEIGHT) and not places_of(header, name)
        if unnamed and not spare:
            raise rows.error(0, f"the edge {rows.shown(0)} has no {option}")
        if unnamed and (len(spare) == 1 or layout.konect):
            column = spare[0]
        elif (column := find_column(file, header, name)) in layout.ends:
            raise file.error(f"the column {name!r} holds nodes, so it cannot be the {option}")
        places[option] = column
    return places


def _dictionary_weights(rows: Rows, weight: str, tails: Ints, heads: Ints) -> Floats:
    entry = rb"'%b': (?:np\.\w+\()?([^,)}\r\n]+)" % re.escape(weight.encode())
    spans = np.array([found.span(1) for found in re.finditer(entry, rows.text)], np.int64)
    starts, ends = spans.reshape(-1, 2).T
    found, cells = starts << LENGTH_BITS | ends - starts, np.zeros(len(rows), np.int64)
    owners = np.searchsorted(rows.columns(0), found) - 1
    cells[owners[owners >= 0]] = found[owners >= 0]
    rows.refuse((cells == 0) & (tails != heads), f"the edge {{}} has no {weight!r}")
    return numbered.read_weights(rows, cells, tails, heads)


FORMAT = Format(
    read,
    [".csv", ".tsv"],
    write=write,
    synonyms=["edgelist", "edge-list", "csv", "tsv", "xlsx", "snap", "konect"],
    has_columns=True,
)
