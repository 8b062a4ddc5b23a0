"""Which column holds the times, and what they are: numbers, dates, or weeks of a year."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from distsrc.errors import InputError
from distsrc.files.input_file import Blame, shown
from distsrc.files.tables.headings import ATTRIBUTE, ONSET, TIME, is_familiar
from distsrc.files.tables.table import Table, filled_rows
from distsrc.files.text.dates import ORDERS, is_clock, is_date, read_dates
from distsrc.files.text.decimals import is_number, parse_numbers
from distsrc.files.text.rows import outline
from distsrc.files.text.spellings import NO_CODE
from distsrc.native.arrays import Floats

_YEAR = r"((?:19|20)\d\d)"
# Times that may be numbers or days of the calendar, and how ISO 8601 writes each.
_CALENDAR = {
    "ymd": (re.compile(_YEAR + r"(0[1-9]|1[0-2])([0-3]\d)(\d{4}|\d{6}|)"), "{}{}{}T{:0<4}"),
    "year-week": (
        re.compile(_YEAR + r"(?:[-/_ ]?[Ww]|[-/_ ]|\.?(?=\d\d))([0-5]?\d)"),
        "{}-W{:0>2}",
    ),
    "year-month": (re.compile(_YEAR + r"(?:[-/_ M]|\.?(?=\d\d))(0?\d|1[0-2])"), "{}-{:0>2}-01"),
}
_PART = re.compile(r"\d{1,3}(\.0)?")  # of a date
_WEEK = {"week", "epiweek", "isoweek"}
# What people and programs write for "never".
_CODE = re.compile(r"(-[19]|-?9{2,}|-?8{3,}|32767|65535|2147483647|10{6,}|1e\+?\d+)([.,]0+)?")
_DATE_CODES = {(1, 1, 1), (1899, 12, 30), (1899, 12, 31), (1900, 1, 1), (1970, 1, 1)}
_DATE_CODES |= {(2099, 12, 31), (2999, 12, 31), (9999, 1, 1), (9999, 9, 9), (9999, 12, 31)}


class Times(NamedTuple):
    values: Floats  # NaN where there is none
    epoch: datetime | None = None
    unit: str | None = None


def time_columns(table: Table) -> list[int]:
    """The spare columns that hold times in the course of an outbreak."""
    return [
        at
        for at in table.spare()
        if not table.words(at) & ATTRIBUTE
        and (sample := table.sample(at))
        and (
            (is_date(sample[0]) and not is_number(sample[0]))
            or (table.words(at) & TIME and any(map(_is_time, sample)))
        )
    ]


def time_column(table: Table) -> int:
    """The column that is called so, or else the onsets, or else the only one with times."""
    headed, found = table.headed("time"), time_columns(table)
    onsets = [at for at in found if table.words(at) & ONSET]
    if headed is not None:
        vague = table.words(headed) & {"day", "days", "hours", "date"}
        found = [headed, *(at for at in onsets if vague)]
    found = found if headed is not None else onsets or found
    if len(found) > 1:  # the parts of a date are one time
        parts = [at for at in found if is_clock(table.sample(at)[0])] if headed is None else []
        parts += [at for at in found if table.words(at) in ({"year"}, {"month"})]
        found = [at for at in found if at not in parts] or found
    if not found:
        raise table.file.error(
            f"expected the columns 'node' and 'time', but {outline(table.header)}; "
            "name the column of times with --time-column"
        )
    if len(found) > 1 or not (is_familiar(table.header[found[0]]) or len(table.header) == 2):
        raise table.unclear("time", found)
    return found[0]


def time_texts(table: Table, at: int, named: bool) -> list[str]:
    """Each row's time, with the parts that other columns hold: its date, its clock, its year."""
    texts, sample, words = table.texts(at), table.sample(at), table.words(at)
    kin = [other for other in table.spare(TIME) if table.words(other) - TIME <= words | {"of"}]
    kin = [other for other in kin if table.sample(other) and table.words(other) & ONSET <= words]
    clocks = [other for other in [at, *kin] if all(map(is_clock, table.sample(other)[:1]))]
    days = [other for other in [at, *kin] if other not in clocks and _has_days(table, other)]
    if sample and clocks and days and at in (clocks[0], days[0]) and not (named and at in days):
        table.places |= {"date": days[0], "time": clocks[0]}
        pairs = list(zip(table.texts(days[0]), table.texts(clocks[0]), strict=True))
        table.refuse(
            np.array([bool(day) != bool(clock) for day, clock in pairs]),
            "the row {row} has only one of a date and a time of day; give both, or use the days "
            f"alone with --time-column {table.title(days[0])}",
        )
        return [f"{day} {clock}".strip() for day, clock in pairs]

    part = {word: other for other in kin for word in table.words(other) & {"year", "month"}}
    if words & {"day", "month", *_WEEK} and sample and all(map(_PART.fullmatch, sample)):
        wanted = ["year", "month"] if "day" in words else ["year"]
        if all(word in part for word in wanted):
            table.places |= {word: part[word] for word in wanted}
            rows = zip(*(table.texts(part[word]) for word in wanted), texts, strict=True)
            return ["-".join(row).replace(".0", "") if row[-1] else "" for row in rows]
        for other in (part[word] for word in wanted if word in part and not named):
            if len(set(table.texts(other)) - {""}) > 1:
                raise table.unclear("time", [at, other], ", or write whole dates")
    return texts


def parse_times(table: Table, texts: list[str], in_header: bool = False) -> Times:
    """Read the times of the rows, or those that head the columns."""
    rows, values = filled_rows(texts), np.full(len(texts), np.nan)
    texts = list(filter(None, texts))
    if not texts:
        raise table.file.error("no sensor was reached: every time is empty")

    def blame(at: int, cause: str) -> InputError:
        cause = f"the time {shown(texts[at])} {cause}"
        return table.file.error(cause) if in_header else table.error(rows[at], cause)

    unit = table.options["time_unit"]
    form = table.options["time_format"] or _form(table, texts, unit, blame)
    if form == "numbers":
        if unit:
            raise table.file.error("--time-unit is for dates, and these times are numbers")
        values[rows] = numbers = parse_numbers(texts, table.file, table.separator, blame)
        codes = [at for at in (numbers.argmin(), numbers.argmax()) if _CODE.fullmatch(texts[at])]
        times = Times(values)
    else:
        written = _as_iso(texts, form) or texts
        moments = read_dates(written, blame, form if form in ORDERS else None)
        unit = unit or ("weeks" if form == "year-week" else "days")
        epoch, step = min(moments), timedelta(**{unit: 1})
        values[rows] = numbers = np.array([(moment - epoch) / step for moment in moments])
        ends = numbers.argmin(), numbers.argmax()
        codes = [at for at in ends if moments[at].timetuple()[:3] in _DATE_CODES]
        times = Times(values, epoch, unit)
    for at in codes if NO_CODE not in table.missing and not in_header else ():
        if _stands_apart(numbers[at], numbers[numbers != numbers[at]]):
            raise blame(
                int(at),
                f"may be a code for never; if so give --missing {texts[at]}, "
                "and otherwise --missing none",
            )
    return times


def _is_time(text: str) -> bool:
    return is_number(text) or is_clock(text) or is_date(text) or bool(_as_iso([text], "year-week"))


def _has_days(table: Table, at: int) -> bool:
    return any(map(is_date, table.sample(at)[:1]))


def _form(table: Table, texts: list[str], unit: str | None, blame: Blame) -> str:
    """How the times are written. Where that is open, the heading or the unit must settle it."""
    words = table.words(table.places.get("time"))
    hints = {
        "ymd": unit or words & {"date", "onset"},
        "year-week": words & _WEEK or unit == "weeks" or "w" in texts[0].casefold(),
        "year-month": "month" in words or "M" in texts[0],
    }
    fits = [form for form in _CALENDAR if _as_iso(texts, form)]
    if hinted := [form for form in fits if hints[form]]:
        return hinted[0]
    # Within a month, or a year, such numbers have the same differences either way.
    same = texts[0].isdigit() and bool(fits) and len({text[:-2] for text in texts}) == 1
    if fits and not same and "." not in texts[0]:
        options = " or ".join(fits + ["numbers"] * is_number(texts[0]))
        raise blame(0, f"can be read in several ways; choose with --time-format {options}")
    if words & _WEEK and all(map(_PART.fullmatch, texts)):
        weeks = np.unique(list(map(float, texts)))
        if weeks[-1] <= 53 and np.diff(weeks).max(initial=0) > 26:
            raise blame(0, "may be a week of either year; add the year, or --time-format numbers")
    if is_number(texts[0]):
        return "numbers"
    if not is_date(texts[0]):
        raise blame(
            0,
            "is neither a finite number nor a date such as 2020-03-14 09:30; leave it empty for "
            "a sensor that was not reached, or give the code for that with --missing",
        )
    return "dates"


def _as_iso(texts: list[str], form: str) -> list[str] | None:
    pattern, iso = _CALENDAR.get(form, (None, ""))
    if pattern is None or not all(map(pattern.fullmatch, texts)):
        return None
    return [iso.format(*match.groups()) for match in map(pattern.fullmatch, texts) if match]


def _stands_apart(time: float, others: Floats) -> bool:
    """Whether a time is the only one below 0, or is further from the rest than they span."""
    if not len(others) or 0 < time < others.min():
        return False
    return bool(time < 0 <= others.min() or np.abs(others - time).min() > np.ptp(others))
