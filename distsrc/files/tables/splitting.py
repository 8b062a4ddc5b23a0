"""From a file's text to a table: its separator, its header and its rows."""

import csv
import re
from collections.abc import Mapping
from io import BytesIO, TextIOWrapper
from itertools import compress, islice, pairwise, zip_longest
from string import digits
from typing import Any

import numpy as np

from distsrc.files.input_file import HEAD, MIB, InputFile
from distsrc.files.tables.headings import is_familiar
from distsrc.files.tables.nodes import count_labels, find_nodes
from distsrc.files.tables.table import SAMPLE, Column, Row, Table
from distsrc.files.text.dates import is_date
from distsrc.files.text.decimals import is_number
from distsrc.files.text.rows import BLANKS, MAX_COLUMNS, TITLE_ROWS, plain_heading, separators_of
from distsrc.files.text.spellings import EMPTY_WORDS
from distsrc.graph.graph import Graph
from distsrc.graph.labels import MISSING
from distsrc.native.arrays import Ints
from distsrc.observations.states import ANSWER_WORDS, STATE_WORDS

MAX_LINES = 5_000_000
MAX_CELLS = 20_000_000
MAX_WIDTH = 16_384  # as in a spreadsheet
MAX_CELL_LENGTH = 16 * MIB
WHOLE_LINES = "\0"  # as a separator: one that no text holds


def split_table(file: InputFile, graph: Graph, named: Mapping[str, Column]) -> Table:
    """Split at the separator that finds the most labels, and then the most headings.

    `named` has the columns that the user named, by role.
    """
    text = file.text
    head = text[: HEAD if text.count(b"\n", 0, HEAD) > TITLE_ROWS + SAMPLE else MIB]
    if len(text) > MAX_LINES and max(text.count(b"\n"), text.count(b"\r")) > MAX_LINES:
        raise file.error(f"more lines than the limit of {MAX_LINES:,}")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    separators, after = separators_of(file, head)
    text, head = text[after:], head[after:]
    if BLANKS in separators:  # a list's labels may hold any separator
        separators = WHOLE_LINES + separators

    guesses = [_guess(file, head, separator, graph, named) for separator in separators]
    _, table, start = max(guesses, key=lambda guess: guess[0])
    marks = "\n" + table.separator + "\t" * (table.separator == BLANKS)
    if len(text) > MAX_CELLS and sum(map(text.count, marks.encode())) > MAX_CELLS:
        raise file.error(f"more cells than the limit of {MAX_CELLS:,}")
    rows, lines = _split(file, text, table.separator)
    table = Table(file, table.separator, table.header, rows[start:], lines[start:])
    if max(table.width, len(table.header)) > MAX_WIDTH:
        raise file.error(f"more columns than the limit of {MAX_WIDTH:,}")
    if table.header and _lacks_heading_of_row_names(table):
        table.header.insert(0, "")
    return table


def _split(
    file: InputFile, text: bytes, separator: str, most: int | None = None
) -> tuple[list[Row], Ints]:
    """The rows that are not empty, and their lines."""
    if separator == BLANKS:
        text = re.sub(rb"(?<! ) +(?=[\r\n]|\Z)", b"", text.replace(b"\t", b" "))

    def split(strict: bool) -> Any:
        lines = TextIOWrapper(BytesIO(text), "utf-8", "ignore", newline="")
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    try:
        rows = list(map(tuple, islice(reader := split(strict=False), most)))
    except csv.Error:
        raise file.error("a cell is longer than the limit of 16 MiB", reader.line_num) from None
    lines = np.arange(1, len(rows) + 1)
    if reader.line_num > len(rows):  # a cell has several lines, or a stray quote swallowed some
        reader = split(strict=most is None)
        for row in range(len(rows)):
            lines[row] = reader.line_num + 1
            try:
                next(reader)
            except csv.Error:
                raise file.error("a quote is opened and never closed", int(lines[row])) from None
    if all(map(any, rows)):
        return rows, lines
    filled = list(map(any, rows))
    return list(compress(rows, filled)), lines[filled]


def _guess(
    file: InputFile, head: bytes, separator: str, graph: Graph, named: Mapping[str, Column]
) -> tuple[tuple[bool, int, int], Table, int]:
    """The merit of a separator, the first rows under it, and the place of the first of them."""
    rows, lines = _split(file, head, separator, 20 * SAMPLE)
    filled = [at for at, row in enumerate(rows) if "".join(row).strip()][: TITLE_ROWS + SAMPLE]
    rows, lines = [rows[at][: MAX_WIDTH + 1] for at in filled], lines[filled]
    top = [[cell.strip() for cell in row[:MAX_COLUMNS]] for row in rows[: TITLE_ROWS + 1]]
    cells = list({cell for row in top for cell in row})
    labels = set(compress(cells, find_nodes(graph, cells) != MISSING))
    names = {plain_heading(name) for name in named.values() if isinstance(name, str)}
    names = {name for name in names if name.strip(digits)}
    numbered = graph.node_count > 0 and is_number(str(graph.labels[graph.node_count - 1]))
    headings, start = _find_header(top, labels, names, numbered)
    header = [cell.strip() for cell in rows[start - 1]] if start else []
    if separator == BLANKS and header:
        header = header[header[0] in ("#", "%") :]
        headings *= any(len(row) > 1 for row in top[start:])  # else its words are one heading
    table = Table(file, separator, header, rows[start:], lines[start:])
    found = count_labels(table, graph, named.get("node"))
    # Cells often hold blanks, which so yield to a separator that makes all rows as wide.
    regular = separator != BLANKS and set(map(len, table.rows)) == {len(header)} != {1}
    return (regular and found > 0, found, headings), table, filled[start - 1] + 1 if start else 0


def _find_header(
    top: list[list[str]], labels: set[str], names: set[str], numbered: bool
) -> tuple[int, int]:
    """How many headings the likeliest header has, and the place of the row below it.

    A heading is familiar, or else unlike the cell below it. Just one may as well be a node's
    label, and so counts only above all the rows that start with one. A word above a label may be a
    slip, unless the graph is `numbered`.
    """
    best, start, among_nodes = (False, 0, 0), 0, False
    for at, (cells, below) in enumerate(pairwise([*top, []][: TITLE_ROWS + 1])):
        known = [cell for cell in cells if is_familiar(cell) or plain_heading(cell) in names]
        count = len(known)
        among_nodes |= cells[0] in labels and (at, cells[0]) != (0, "node")
        if cells[0].startswith(("#", "%")):
            count *= count >= min(2, len(cells) - 1) and count >= len(cells) / 2
        elif not among_nodes:
            below = below if numbered else ["" if cell in labels else cell for cell in below]
            pairs = zip_longest(cells, below[: len(cells)], fillvalue="")
            count = sum(_heads(cell, under, cell in known) for cell, under in pairs)
            count += at == 0 and cells[0] == "" and below[:1] in (["0"], ["1"])
        if count > among_nodes:
            merit = labels.isdisjoint(set(cells) - set(known)), count, len(cells) - cells.count("")
            if merit > best:
                best, start = merit, at + 1
    return best[1], start


def _heads(cell: str, below: str, known: bool) -> bool:
    if cell.casefold() in STATE_WORDS:
        return known and below.casefold() not in STATE_WORDS
    if known or not cell or cell in EMPTY_WORDS or cell.casefold() in ANSWER_WORDS:
        return known
    if cell[0].isalpha() and not is_date(cell):
        return is_number(below) or is_date(below) or below.casefold() in STATE_WORDS
    return is_number(below) and not is_number(cell) and is_date(cell)


def _lacks_heading_of_row_names(table: Table) -> bool:
    """R's `write.table` numbers the rows, in quotes, and gives that column no heading."""
    widths, numbers = set(map(len, table.rows[:SAMPLE])), table.cells(0, SAMPLE)
    counts = numbers == [str(row + 1) for row in range(len(numbers))]
    quoted = f'\n"{"".join(numbers[:1])}"'.encode() in table.file.text[:MIB]
    return widths == {len(table.header) + 1} and (
        (quoted and table.file.text.startswith(b'"')) or (counts and table.separator != ",")
    )
