"""Dates and times as people write them. One column follows one order of day, month and year."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from itertools import compress, repeat, takewhile

from distsrc.files.input_file import Blame

ORDERS = "ymd", "dmy", "mdy"

_CLOCK = re.compile(
    r"(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?|(?= ?[ap]m)) ?([ap]m)? ?(utc|gmt|z)?([+-][\d:]+)?", re.I
)
_DAY = r"\w{1,9}[ ./-]{1,2}\w{1,9}[ ,./-]{1,2}\d{1,4}|\d\d?[a-z]{3}\d{2,4}|\d{8}"
_PUNCTUATED = re.compile(r"\d+(?::|/\w+/\d\d|[ .-]\w+[ .-]\d{4}|(?<=\d{4})-\d\d-)")
_SHORT = re.compile(r"\d\d[./]\d\d?[./]\d\d")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_MOMENT = re.compile(rf"{_WEEKDAY}(?P<day>{_DAY})(?:[ ,t:]+(?P<clock>{_CLOCK.pattern}))?", re.I)


def is_clock(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text))


def is_date(text: str) -> bool:
    day, _ = _parts(text)
    return bool(_iso_moments([text]) or (day and any(_day(day, order) for order in ORDERS)))


def is_moment(text: str) -> bool:
    """Whether a text is a date or a time of day, and could be no number or id."""
    return bool(_PUNCTUATED.match(text)) and (is_clock(text) or is_date(text))


def read_dates(texts: list[str], blame: Blame, order: str | None = None) -> list[datetime]:
    """The moment that each text names. `order` is that of day, month and year, if it is known."""
    moments = _iso_moments(texts) or _local_moments(texts, blame, [order] if order else [*ORDERS])
    zoned = [moment.tzinfo is not None for moment in moments]
    if any(zoned) and not all(zoned):
        raise blame(zoned.index(not zoned[0]), "is unlike others: only some have a time zone")
    return moments


def _iso_moments(texts: list[str]) -> list[datetime] | None:
    try:
        return list(map(datetime.fromisoformat, texts))
    except ValueError:
        return None


def _local_moments(texts: list[str], blame: Blame, orders: list[str]) -> list[datetime]:
    """Days are parsed apart from clocks, as few are distinct and dateutil is slow."""
    spellings, clocks = zip(*map(_parts, texts), strict=True)
    distinct = list(dict.fromkeys(spellings))
    if len(orders) > 1 and "-" not in distinct[0]:
        dotted = re.fullmatch(r"\d+\. ?\d+\. ?\d+", distinct[0])
        # A short year seldom comes first, unless the other end spans more, as days do.
        ends = [(int(day[:2]), int(day[-2:])) for day in distinct if _SHORT.fullmatch(day)]
        spans = [max(end) - min(end) for end in zip(*ends, strict=True)]
        year_first = bool(spans) and spans[0] <= 1 < spans[1]
        orders = list(compress(ORDERS, [year_first, True, not dotted]))
    readings = [list(takewhile(bool, map(_day, distinct, repeat(order)))) for order in orders]
    if (reach := max(map(len, readings))) < len(distinct):
        mixed = bool(distinct[reach]) and is_date(distinct[reach])
        cause = "has day and month in another order than expected" if mixed else "is not a date"
        raise blame(spellings.index(distinct[reach]), cause)

    first, *others = (reading for reading in readings if len(reading) == reach)
    for other in others:
        for spelling, one, another in zip(distinct, first, other, strict=True):
            if one != another:
                raise blame(
                    spellings.index(spelling),
                    f"is ambiguous: it may be {one} or {another}, and no other row tells day from "
                    "month; give --time-format dmy, mdy or ymd",
                )
    days = dict(zip(distinct, filter(None, first), strict=True))
    times = {clock: parsed for clock in set(clocks) if (parsed := _clock(clock)) is not None}
    if unread := set(clocks) - times.keys():
        raise blame(min(map(clocks.index, unread)), "is not a date")
    return list(
        map(datetime.combine, map(days.__getitem__, spellings), map(times.__getitem__, clocks))
    )


def _parts(text: str) -> tuple[str, str]:
    """The spellings of the day, which is empty if this is no date, and of the time of day."""
    match = _MOMENT.fullmatch(" ".join(text[:100].split()))
    return (match["day"], match["clock"] or "00:00") if match else ("", "")


def _day(text: str, order: str) -> date | None:
    """The day, by `order` where its own form leaves that open."""
    from dateutil.parser import parse

    numbers = re.findall(r"\d+", text)
    if re.match(r"\d{4}", text):
        order = "ymd"
    elif len(numbers) < 3:
        order = "dmy"
    with suppress(ValueError, OverflowError):
        # dateutil fills in what a text lacks, and swaps a day and a month that do not fit.
        day, again = (
            parse(text, default=default, dayfirst=order == "dmy", yearfirst=order == "ymd")
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        written = [int(number) % 100 for number in numbers]
        parsed = [{"y": day.year % 100, "m": day.month, "d": day.day}[field] for field in order]
        if day == again and (len(numbers) < 3 or written == parsed):
            return day.date()
    return None


def _clock(text: str) -> time | None:
    if match := _CLOCK.fullmatch(text.lower()):
        hour, rest, half, utc, offset = match.groups("")
        if half and int(hour) <= 12:
            hour = str(int(hour) % 12 + 12 * (half == "pm"))
        with suppress(ValueError):
            return time.fromisoformat(f"{hour:0>2}{rest}{offset or 'Z' * bool(utc)}")
    return None
