"""Files that say when each sensor was reached."""

import re
from datetime import datetime, timedelta

import numpy as np

from distsrc.errors import check_choice
from distsrc.files.input_file import FilePath, shown
from distsrc.files.options import TIME_UNITS
from distsrc.files.tables import Table, node_table
from distsrc.files.text.dates import is_date, read_dates
from distsrc.files.text.decimals import is_number, read_numbers
from distsrc.graph.adapters import GraphLike, as_graph
from distsrc.graph.labels import MISSING, Label
from distsrc.native.arrays import Floats
from distsrc.notices import counted
from distsrc.observations.records import Arrivals

HEADINGS = {
    "time": "time times arrivaltime arrival infectiontime timestamp datetime t day days hours",
    "from": "from fromnode reachedfrom infectedby sender direction",
    "cascade": "cascade cascadeid outbreak",
    "date": "date arrivaldate",
}
# How programs say "empty".
NOT_AVAILABLE = {"NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "nan", "NaN"}

_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_CLOCK = re.compile(r"\d\d?:\d\d.*")


def read_arrivals(path: FilePath, graph: GraphLike, *, time_unit: str | None = None) -> Arrivals:
    r"""Read sensors' reports: a table with `node` and `time`, and perhaps `from` and `cascade`.

    Parameters
    ----------
    path
        CSV, TSV or a workbook. Times are numbers, or dates. An empty one means "not reached".
    graph
        The graph whose nodes the file names. The result holds its own labels.
    time_unit
        What dates are counted in, from the earliest: `milliseconds`, `seconds`, `minutes`,
        `hours`, `days` (the default) or `weeks`. A delay's mean and deviation take the same unit.

    Examples
    --------
    >>> import networkx, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "arrivals.csv")
    ...     _ = path.write_text("node,time\n0,2020-03-14\n2,2020-03-15 12:00\n")
    ...     read_arrivals(path, networkx.path_graph(3), time_unit="hours").times
    array([ 0., 36.])
    """
    unit = check_choice("time_unit", time_unit or "days", TIME_UNITS)
    with node_table(path, as_graph(graph), **HEADINGS) as table:
        file, sensors = table.rows.file, table.labels()
        if not sensors:
            raise file.error("no sensor is listed")
        times, epoch = _times(table, unit)
        if time_unit and not epoch:
            raise file.error("--time-unit is for dates, and these times are numbers")
        if unused := table.unused_headings():
            file.remark(f"unused: {shown(', '.join(unused))} (a column 'cascade' groups the rows)")
        cascades = table.strings("cascade") if "cascade" in table.places else []
        if any(cascades) and not all(cascades):
            raise table.rows.error(cascades.index(""), "the cascade is empty, unlike others")
        return Arrivals(
            sensors,
            times,
            senders=_senders(table) if "from" in table.places else None,
            cascades=cascades if any(cascades) else None,
            path=file.path,
            lines=table.rows.lines.tolist(),
            epoch=epoch,
            unit=unit if epoch else None,
            unit_assumed=bool(epoch and not time_unit),
        )


def _times(table: Table, unit: str) -> tuple[Floats, datetime | None]:
    """Each row's time, NaN where it has none, and for dates the moment of time 0."""
    column = "date" if "date" in table.places and "time" not in table.places else "time"
    table.require(column)
    texts, file = table.strings(column), table.rows.file
    if column == "time" and "date" in table.places and _CLOCK.fullmatch(max(texts)):
        days = table.strings("date")
        texts = [f"{day} {clock}".strip() for day, clock in zip(days, texts, strict=True)]
    if marks := [text for text in texts if text in NOT_AVAILABLE]:
        file.remark(f"read {counted(len(marks), 'time')} of {marks[0]!r} as not reached")
    reached = [row for row, text in enumerate(texts) if text and text not in NOT_AVAILABLE]
    if not reached:
        raise file.error("no sensor was reached: every time is empty")

    times, texts = np.full(len(texts), np.nan), [texts[row] for row in reached]
    compact = all(map(_COMPACT_DATE.fullmatch, texts))
    if (compact and column == "date") or (not is_number(texts[0]) and is_date(texts[0])):
        moments = read_dates(texts, lambda place, cause: table.rows.error(reached[place], cause))
        epoch, step = min(moments), timedelta(**{unit: 1})
        times[reached] = [(moment - epoch) / step for moment in moments]
        return times, epoch
    if not is_number(texts[0]):
        raise table.rows.error(
            reached[0],
            f"the time {shown(texts[0])} is neither a finite number nor a date such as "
            "2020-03-14 09:30; leave it empty for a sensor that was not reached",
        )
    if compact:
        file.remark(
            f"times like {texts[0]} were read as numbers (call the column 'date' for dates)"
        )
    times[reached] = read_numbers(table.rows, table.cells(column)[reached], "time")
    return times, None


def _senders(table: Table) -> list[Label | None] | None:
    nodes, texts = table.nodes("from"), table.strings("from")
    for row in np.flatnonzero(nodes == MISSING).tolist():
        if texts[row] and texts[row] not in NOT_AVAILABLE:
            raise table.unknown_label(row, "from")
    labels = iter(table.graph.labels.take(nodes[nodes != MISSING]))
    senders = [None if node == MISSING else next(labels) for node in nodes.tolist()]
    return senders if (nodes != MISSING).any() else None
