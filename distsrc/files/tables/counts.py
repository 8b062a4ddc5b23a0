"""Case counts: long, with a row for each place and date, or wide, with a column a date."""

import re

import numpy as np

from distsrc.files.tables.headings import (
    COUNT,
    HEADINGS,
    IDENTITY,
    INFECTION,
    PERSON,
    TIME,
    is_familiar,
)
from distsrc.files.tables.nodes import find_nodes
from distsrc.files.tables.table import Table
from distsrc.files.text.dates import is_date
from distsrc.files.text.rows import plain_heading
from distsrc.graph.graph import Graph
from distsrc.graph.labels import MISSING
from distsrc.native.arrays import Floats

_PERIOD = re.compile(r"(?:X|(?i:day|week|wk)[ _.]?)?(\d[\d./W-]*)")


def read_counts(table: Table) -> tuple[Floats, list[str]] | None:
    """Each row's counts, and the times that head them if the table is wide."""
    periods = {} if "count" in table.places else _periods(table)
    if periods:
        table.places |= {f"count {at}": at for at in periods}
    elif "count" not in table.places and (found := _count_column(table)) is not None:
        table.places["count"] = found
    columns = list(periods) or [at for at in [table.places.get("count")] if at is not None]
    if not columns:
        return None
    counts = np.column_stack([table.numbers(table.texts(at), "count") for at in columns])
    return counts, list(periods.values())


def _count_column(table: Table) -> int | None:
    if (at := table.headed("count")) is not None and table.is_numeric(at):
        return at
    found = [
        at
        for at in table.spare(COUNT | INFECTION - PERSON - {"result", "test", "pcr", "lab"})
        if table.is_numeric(at)
        and is_familiar(table.header[at])
        and not table.words(at) & (TIME - {"day", "week"} | IDENTITY - PERSON)
        and (table.words(at) & COUNT or not set(table.texts(at)) <= {"", "0", "1", "0.0", "1.0"})
    ]
    if len(found) > 1:
        raise table.unclear("count", found)
    return found[0] if found else None


def _periods(table: Table) -> dict[int, str]:
    """The time that heads each column, if several have one and no column holds times."""
    periods = {}
    for at in table.spare():
        heading = table.header[at]
        if match := _PERIOD.fullmatch(heading):  # R turns 1/22/20 into X1.22.20
            periods[at] = match[1].replace(".", "/") if heading[0] == "X" else match[1]
        elif is_date(heading):
            periods[at] = heading
    timed = set(table.spare(TIME | set(HEADINGS["time"]))) - periods.keys()
    return periods if len(periods) > 1 and not timed and "time" not in table.places else {}


def turn_to_a_row_a_node(table: Table, graph: Graph) -> None:
    """Transpose a table that has a row for each time and a column for each node."""
    if len(table.header) < 3 or not table.rows:
        return
    first, *others = table.header
    if not (table.words(0) & TIME or plain_heading(first) in HEADINGS["time"]):
        return
    labels = find_nodes(graph, others) != MISSING
    familiar = np.array(list(map(is_familiar, others)))
    if np.count_nonzero(labels & ~familiar) > 1 and not (familiar & ~labels).any():
        table.header = ["node", *map(str.strip, table.cells(0))]
        table.rows = [(label, *table.cells(at)) for at, label in enumerate(others, 1)]
        del table.width
        table.lines = np.full(len(others), table.lines[0] - 1)
