"""Dates as people write them, with or without a clock time, in one format for a whole column."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

# The formats of each order, for a date that has been cut into words.
_DAYS = {
    "year first": ("%Y %m %d", "%Y %b %d", "%Y %m", "%Y %b", "%Y", "%Y%m", "%Y%m%d", "%u %G w %V"),
    "day first": ("%d %m %Y", "%d %m %y", "%d %b %Y", "%d %b %y"),
    "month first": ("%m %d %Y", "%m %d %y", "%b %d %Y", "%b %d %y", "%m %Y", "%b %Y", "%b %y"),
    "with a short year first": ("%y %m %d",),
}
_CLOCKS = [
    f"{hour}:%M{seconds}{half}{zone}"
    for hour, half in (("%H", ""), ("%I", "%p"))
    for seconds in (":%S", "", ":%S.%f")
    for zone in ("", "%z")
]
_CLOCK = re.compile(r"\d\d?:\d\d|$")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_RESPELLINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (rf"({'|'.join(_MONTHS)})[a-z]*", r" \1 "),
    (r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\bof\b|(?<=\d)(st|nd|rd|th|t|m)|[年月日년월일]", " "),
    (r"q([1-4])", lambda quarter: _MONTHS[3 * int(quarter[1]) - 3]),
    (r"^(?=\d{4}\W?w)", "1 "),  # a week stands for its Monday
]


class UnreadableDate(Exception):
    """The text at `index` is no date, or is not written like those before it."""

    def __init__(self, index: int) -> None:
        self.index = index


def readings(texts: Sequence[str]) -> dict[str, list[datetime]]:
    """The dates, by each order of day, month and year in which all the texts can be read.

    Raises
    ------
    UnreadableDate
        If there is no such order.
    """
    cuts = [(text, next(_CLOCK.finditer(text)).start()) for text in texts]
    days, clocks = [text[:at] for text, at in cuts], [text[at:] for text, at in cuts]
    times = {clock: _parsed(_bare_clock(clock), _CLOCKS) for clock in set(clocks)}
    for index, clock in enumerate(clocks):
        time, first = times[clock], times[clocks[0]]
        if not (time and first) or bool(time.tzinfo) != bool(first.tzinfo):
            raise UnreadableDate(index)
    words = {day: _words(day) for day in dict.fromkeys(days)}
    found, furthest = {}, 0
    for order, formats in _DAYS.items():
        for each in formats:
            dates = _in_format(words, each)
            if len(dates) == len(words):
                pairs = zip(map(dates.__getitem__, days), map(times.get, clocks), strict=True)
                found[order] = [datetime.combine(day, at.timetz()) for day, at in pairs if at]
                break
            furthest = max(furthest, len(dates))
    if not found:
        raise UnreadableDate(days.index(list(words)[furthest]))
    return found


def _words(day: str) -> str:
    day = unicodedata.normalize("NFKC", day).lower()
    for pattern, replacement in _RESPELLINGS:
        day = re.sub(pattern, replacement, day)
    return " ".join(re.findall(r"\d+|[^\W\d_]+", day))


def _bare_clock(clock: str) -> str:
    """As `strptime` takes it: without spaces, and with Z or hours and minutes for a zone."""
    bare = re.sub(r"\s|(?<=\.\d{6})\d+", "", clock.upper()) or "0:00"
    return re.sub(r"([+-]\d\d)$", r"\1:00", re.sub("UTC|GMT", "Z", bare))


def _parsed(text: str, formats: Iterable[str]) -> datetime | None:
    for each in formats:
        with suppress(ValueError):
            return datetime.strptime(text, each)
    return None


def _in_format(words: dict[str, str], format: str) -> dict[str, datetime]:
    """The date of each text, as far as the first that has another format."""
    dates: dict[str, datetime] = {}
    for day, text in words.items():
        date = _parsed(text, [format])
        # Without separators, only the zeros tell 2024111 from 20240111.
        if not date or (" " not in format and date.strftime(format) != text):
            return dates
        dates[day] = date
    if "%y" not in format:
        return dates
    # `strptime` starts the century at 69, which would tear the years 65 to 75 apart.
    years = sorted({date.year for date in dates.values()})
    last, _ = max(pairwise([*years, years[0] + 100]), key=lambda pair: pair[1] - pair[0])
    return {day: d.replace(year=d.year - 100 * (d.year > last)) for day, d in dates.items()}
