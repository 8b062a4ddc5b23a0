"""Reading and writing graphs: the table of formats, and the guess among them."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from distsrc.errors import InputError, check_choice
from distsrc.files import stored
from distsrc.files.graphs import (
    dimacs,
    gml,
    markup,
    matrix_market,
    metis,
    pajek,
    writers,
)
from distsrc.files.graphs.checks import Request
from distsrc.files.graphs.edges import table as edge_table
from distsrc.files.input_file import HEAD, MIB, FilePath, InputFile, inner_suffix, reading
from distsrc.files.output import WORKBOOK_SUFFIXES, write_blocks
from distsrc.graph.adapters import Column, GraphLike, as_whole_graph, wanted_columns
from distsrc.graph.graph import Graph
from distsrc.notices import counted

STORED = "dsg"  # mapped, not parsed, so it stands apart from the table
MAX_BYTES = 16 * 1024 * MIB


class Format(NamedTuple):
    """`signature` is what the start of such a file matches, in lower case, and no other's."""

    read: Callable[[InputFile, Request], Graph]
    suffixes: str
    signature: bytes | None = None
    write: Callable[[Graph, str], Iterator[bytes]] | None = None


_LINE = rb"(?=.*%b)(?:.*[\r\n])?[ \t]*"  # looking for the word first spares most files the rest
_XML = rb"\s*(?:<[?!].*)?<%b[\s>]"
FORMATS = {
    "edges": Format(edge_table.read, ".csv .tsv", write=writers.edge_table),
    "mtx": Format(matrix_market.read, ".mtx .mm", rb"\s*%+\s*matrixmarket"),
    "graphml": Format(markup.read, ".graphml .graphmlz", _XML % b"graphml", writers.graphml),
    "gexf": Format(markup.read, ".gexf", _XML % b"gexf"),
    "gml": Format(gml.read, ".gml", _LINE % b"graph" + rb"graph\s*\[\s*[a-z#\]]"),
    "pajek": Format(pajek.read, ".paj .pajek", _LINE % b"vertices" + rb"\*vertices\s+\d"),
    "dimacs": Format(
        dimacs.read, ".gr .dimacs .col .clq", rb"(?:c[^\r\n]*+|\s)*+p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d"
    ),
    "metis": Format(metis.read, ".graph .metis .chaco"),
}
SYNONYMS = {
    **dict.fromkeys(["edgelist", "edge-list", "csv", "tsv", "xlsx", "snap", "konect"], "edges"),
    **dict.fromkeys(["matrix-market", "matrixmarket"], "mtx"),
    **dict.fromkeys(["pace", "gr"], "dimacs"),
    "net": "pajek",
}
# Formats that we do not read, though they might pass for an edge table.
FOREIGN_SUFFIXES = ".adjlist .dl .dot .g6 .gdf .gv .html .json .lgl .sif .tar .tgf .tgz .xml"


def read_graph(
    path: FilePath,
    *,
    format: str | None = None,
    columns: str | Sequence[str | int] | None = None,
    missing: str | int | None = None,
    weight: Column = None,
    flow: Column = None,
) -> Graph:
    r"""Read a graph file, perhaps compressed. One notice says what was dropped or assumed.

    Labels are `int` when all are plain integers, and else `str`.

    Parameters
    ----------
    format
        `edges`, `mtx`, `graphml`, `gexf`, `gml`, `pajek`, `dimacs`, `metis` or `dsg`. By default
        it is guessed from the contents, and then from the name.
    columns
        An edge table's two endpoint columns, by name or by number from 1: `"2,3"` or `(2, 3)`.
    weight
        The column or edge attribute that holds the weights. `True` or `"weight"` also finds one
        that has no name. A repeated edge keeps the smallest. By default only a `.dsg` file's
        weights are read, and with `False` none are.
    flow
        Likewise for how much passes along each edge. Repeated and reverse edges add up.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "roads.csv")
    ...     _ = path.write_text("from,to,km\nLe Havre,Paris,197\nParis,Lyon,465\n")
    ...     graph = read_graph(path, weight="km")
    >>> list(graph.labels), graph.edge_count
    (['Le Havre', 'Lyon', 'Paris'], 2)
    """
    if format is not None:
        format = check_choice(
            "format", SYNONYMS.get(format.lower(), format.lower()), [*FORMATS, STORED]
        )
    ends = _column_pair(columns)
    values = wanted_columns({"weight": weight, "flow": flow})
    request = Request(values, ends, None if missing is None else str(missing))

    if format == STORED or (format is None and stored.is_stored(path)):
        if ends:
            raise InputError(f"{path}: --columns is for edge tables, and this file is {STORED}")
        return stored.open_stored(path, weight, flow)
    with reading(path, MAX_BYTES) as file:
        format = format or _guess_format(file, bool(ends))
        if ends and format != "edges":
            raise file.error(f"--columns is for edge tables, and this file is {format}")
        graph = FORMATS[format].read(file, request)
        if not graph.node_count:
            raise file.error("there are no nodes in the file")
        counts = zip(graph.dropped, ("repeated or reverse edge", "self-loop"), strict=True)
        if dropped := " and ".join(counted(count, noun) for count, noun in counts if count):
            lonely = graph.dropped.self_loops and not graph.degrees.all()  # as tables list them
            kept = " (nodes that have no other edge are kept)" if lonely else ""
            file.remarks.insert(0, f"dropped {dropped}{kept}")
    return graph


def write_graph(
    graph: GraphLike, path: FilePath, *, weight: Column = None, flow: Column = None
) -> None:
    """Write a file that `read_graph` reads back to the same labels, edges and weights.

    The name chooses the format: `.csv`, `.tsv`, `.graphml`, or any other for a plain edge list,
    each perhaps followed by `.gz`, `.bz2` or `.xz`; or `.dsg`.

    `weight` and `flow` are as in `as_graph`, but a NetworkX graph's `weight` attribute and a
    matrix's values are kept by default.
    """
    suffix = inner_suffix(path)
    if Path(path).suffix.lower() == stored.SUFFIX:
        stored.write_stored(graph, path, weight=weight, flow=flow)
        return
    graph = as_whole_graph(graph, weight, flow)
    write = FORMATS[_format_of(suffix) or "edges"].write
    if write is None or suffix in (
        ".net",
        stored.SUFFIX,
        *FOREIGN_SUFFIXES.split(),
        *WORKBOOK_SUFFIXES,
    ):
        raise InputError(f"cannot write {path}: use .txt, .csv, .tsv, .graphml or .dsg")
    if not graph.node_count:
        raise InputError(f"cannot write {path}: the graph has no nodes")
    write_blocks(path, write(graph, suffix))


def _format_of(suffix: str) -> str | None:
    return next((name for name, kind in FORMATS.items() if suffix in kind.suffixes.split()), None)


def _guess_format(file: InputFile, has_columns: bool) -> str:
    named = _format_of(file.suffix)
    if named in ("graphml", "gexf"):  # XML declares its own encoding, so leave the bytes alone
        return named
    head = file.text[:HEAD].lower()
    for name, kind in FORMATS.items():
        if kind.signature and re.match(kind.signature, head, re.DOTALL):
            return name
    if re.match(rb"\s*<(!doctype html|html)", head):
        raise file.error("this is a web page, not a graph; download the raw file")
    if head.startswith(b"version https://git-lfs"):
        raise file.error("this is a Git LFS pointer, not a graph; fetch the file itself")
    is_json = re.match(rb'\s*(\{\s*"|\[\s*[\[{])', head)
    if is_json or file.suffix in FOREIGN_SUFFIXES.split():
        raise file.error(
            f"{'JSON' if is_json else file.suffix} is not a format that is read; "
            f"convert the file, or name its --format ({', '.join(FORMATS)})"
        )
    if named in ("metis", "dimacs"):  # names that plain edge lists are given too
        file.advice = f" (read as {named} by its name; for an edge list, add --format edges)"
    return named or ("metis" if not has_columns and metis.fits(file) else "edges")


def _column_pair(columns: str | Sequence[str | int] | None) -> list[str]:
    if columns is None:
        return []
    pair = columns.split(",") if isinstance(columns, str) else columns
    names = [str(name).strip() for name in pair] if isinstance(pair, Sequence) else []
    if len(names) != 2 or not all(names):
        raise InputError(f"columns must be two names or numbers, such as 2,3, not {columns!r}")
    return names
