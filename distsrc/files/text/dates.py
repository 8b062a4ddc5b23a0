"""Dates and times as people write them. One column follows one order of day, month and year."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from itertools import repeat, takewhile

from distsrc.errors import InputError
from distsrc.files.input_file import shown

_MONTHS = "january february march april may june july august september october november december"
_MOMENT = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<day>\d{8}|\w{1,9}[ ./-]{1,2}\w{1,9}[ ,./-]{1,2}\d{1,4})"
    r"(?:[ ,t]+(?P<clock>\d.*))?"
)
_CLOCK = re.compile(r"(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?|(?= ?[ap])) ?([ap]m)? ?(utc|gmt)?(.*)")
_ORDERS = "ymd", "dmy", "mdy"


def is_date(text: str) -> bool:
    day, clock = _parts(text)
    local = clock is not None and any(_day(day, order) for order in _ORDERS)
    return local or bool(_iso_moments([text]))


def read_dates(texts: list[str], blame: Callable[[int, str], InputError]) -> list[datetime]:
    """The moment that each text names. `blame(place, cause)` makes the error for one."""
    moments = _iso_moments(texts) or _local_moments(texts, blame)
    zoned = [moment.tzinfo is not None for moment in moments]
    if any(zoned) and not all(zoned):
        raise blame(zoned.index(not zoned[0]), "some times have a time zone and some have none")
    return moments


def _iso_moments(texts: list[str]) -> list[datetime] | None:
    try:
        return list(map(datetime.fromisoformat, texts))
    except ValueError:
        return None


def _local_moments(texts: list[str], blame: Callable[[int, str], InputError]) -> list[datetime]:
    spellings, clocks = zip(*map(_parts, texts), strict=True)
    if None in clocks:
        raise blame(place := clocks.index(None), f"the time {shown(texts[place])} is not a date")
    distinct = list(dict.fromkeys(spellings))
    readings = [list(takewhile(bool, map(_day, distinct, repeat(order)))) for order in _ORDERS]
    if (reach := max(map(len, readings))) < len(distinct):
        mixed = is_date(text := texts[place := spellings.index(distinct[reach])])
        cause = "has day and month in another order than above" if mixed else "is not a date"
        raise blame(place, f"the time {shown(text)} {cause}")

    first, *others = (reading for reading in readings if len(reading) == reach)
    for other in others:
        for spelling, one, another in zip(distinct, first, other, strict=True):
            if one != another:
                raise blame(
                    place := spellings.index(spelling),
                    f"the date {shown(texts[place])} is ambiguous: it may be {one} or {another}, "
                    "and no other row tells day from month; write dates as YYYY-MM-DD",
                )
    days = dict(zip(distinct, filter(None, first), strict=True))
    return list(map(datetime.combine, map(days.__getitem__, spellings), clocks))


def _parts(text: str) -> tuple[str, time | None]:
    """The spelling of the day, and the time of day; or `None` if this is no date."""
    if match := _MOMENT.fullmatch(" ".join(text.lower().split())):
        return match["day"], _clock(match["clock"] or "0:00")
    return "", None


def _day(text: str, order: str) -> date | None:
    """The day, by `order` where its own form leaves that open."""
    parts = [text[:4], text[4:6], text[6:]] if text.isdigit() else re.split(r"[ ,./-]+", text)
    if parts[0].isdigit() and len(parts[0]) == 4:
        order = "ymd"
    elif parts[0].isalpha():
        order = "mdy"
    elif parts[1].isalpha() or "." in text or (order == "ymd" and "/" in text):
        order = "dmy"
    year, month, day = (parts[order.index(field)] for field in "ymd")
    with suppress(ValueError, OverflowError, KeyError):
        if len(month) >= 3:
            month = str(1 + [name.startswith(month) for name in _MONTHS.split()].index(True))
        century = {4: 0, 2: 1900 if int(year) >= 69 else 2000}[len(year)]  # as POSIX has it
        return date(century + int(year), int(month), int(re.sub("(st|nd|rd|th)$", "", day)))
    return None


def _clock(text: str) -> time | None:
    if match := _CLOCK.fullmatch(text):
        hour, rest, half, utc, zone = match.groups("")
        if half and int(hour) <= 12:
            hour = str(int(hour) % 12 + 12 * (half == "pm"))
        with suppress(ValueError):
            return time.fromisoformat(f"{hour:0>2}{rest}{zone.upper() or 'Z' * bool(utc)}")
    return None
