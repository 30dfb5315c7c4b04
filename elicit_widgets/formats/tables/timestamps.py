"""Parses a column of timestamps, whose dates are either all day-first or all month-first."""

import re
import warnings
from datetime import UTC, datetime, timedelta

lazy import pandas as pd

from elicit_widgets.errors import InputError
from elicit_widgets.number_parsing import normalize_numerals
from elicit_widgets.study.state.import_history import AmbiguousTimestamp

# LimeSurvey writes this date in every row of a survey that records no times.
_PLACEHOLDER_SECONDS = datetime(1980, 1, 1, tzinfo=UTC).timestamp()
_SERIAL_DATE = re.compile(r"[3-5]\d{4}([.,]\d+)?")  # a spreadsheet's days since 1900
_DAY_AND_MONTH = re.compile(r"^(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b\.?")
_YEAR_FIRST = re.compile(r"^(\d{4}) ?[/.年년-] ?(\d\d?) ?[/.月월-] ?(\d\d?)[.日일]?")
_HAS_YEAR = re.compile(r"\d{4}\D|\D\d{4}|^\d\d?-[A-Za-z]{3}-\d\d\b")
_DOTTED_TIME = re.compile(r"(?<= )(\d\d?)\.(\d\d)(?:\.(\d\d))?(?![\d.])")
# The words for AM and PM in Google Forms' locales, and those that only introduce a time.
_TIME_WORD_PATTERNS = {
    " AM ": r"a\.? ?m|vorm|f\.?m|ap|de|dop|π\.μ|öö|sa|pg|ص|午前|上午|오전",
    " PM ": r"p\.? ?m|nachm|e\.?m|ip|du|odp|μ\.μ|ös|ch|ptg|م|午後|下午|오후",
    " ": r"klo?|uhr|г|ч|à|às|um",
}
_TIME_WORDS = {
    replacement: re.compile(rf"(?<![^\W\d])(?:{pattern})(?![^\W\d])\.?", re.I)
    for replacement, pattern in _TIME_WORD_PATTERNS.items()
}
_LEADING_DAY_PERIOD = re.compile(r" ([AP]M) +(\d[\d:]+)")
# An export has one named time zone, so removing it keeps the rows' order.
_TIME_ZONE = re.compile(r"(?<=[\dM]) +\(?[A-Z]{3,5}([-+][\d:]+)?\)?$")


def _normalize_time(text: str) -> str:
    """Return `text` with an English time of day, and no named time zone."""
    for replacement, pattern in _TIME_WORDS.items():
        text = pattern.sub(replacement, text)
    text = _DOTTED_TIME.sub(lambda time: ":".join(filter(None, time.groups())), text)
    return _TIME_ZONE.sub("", _LEADING_DAY_PERIOD.sub(r" \2 \1", text).strip())


def _normalize_timestamp(text: str, day_first: bool) -> str:
    """Return `text` in a form that pandas parses unambiguously, or "" if it has no date."""

    def format_iso_date(date: re.Match[str]) -> str:
        month, day = (date[3], date[1]) if day_first else (date[1], date[3])
        return f"{date[4] if len(date[4]) == 4 else '20' + date[4]}-{month:0>2}-{day:0>2}"

    if _SERIAL_DATE.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 86400)
        return str(datetime(1899, 12, 30) + timedelta(seconds=seconds))
    text = _YEAR_FIRST.sub(lambda date: "{}-{:0>2}-{:0>2}".format(*date.groups()), text)
    text = _normalize_time(_DAY_AND_MONTH.sub(format_iso_date, text))
    return text if _HAS_YEAR.search(text) else ""  # a time alone is not a date


def _parse_posix_seconds(texts: list[str], day_first: bool) -> list[float | None]:
    normalized_texts = pd.Series([_normalize_timestamp(text, day_first) for text in texts])
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(normalized_texts, format="mixed", utc=True, errors="coerce")
    seconds = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().tolist()
    return [None if pd.isna(value) or value == _PLACEHOLDER_SECONDS else value for value in seconds]


def parse_timestamps(
    texts: list[str], date_order: str, sheet_name: str
) -> list[AmbiguousTimestamp | None]:
    """Parse each of `texts` as a timestamp, or None.

    `date_order` is "day-first", "month-first", or "" to keep each order that the dates allow.
    """
    texts = [normalize_numerals(text) for text in texts]
    distinct = list(dict.fromkeys(texts))
    dates = [date for text in distinct if (date := _DAY_AND_MONTH.match(text))]
    month_first = not any(int(date[1]) > 12 for date in dates)
    day_first = not any(int(date[3]) > 12 for date in dates)
    if not (month_first or day_first):
        raise InputError(f"{sheet_name}: some dates have the day first, and some the month.")
    if not date_order and any(date[2] == "." for date in dates):
        date_order = "day-first"
    if dates and month_first and day_first and date_order:
        month_first, day_first = date_order == "month-first", date_order == "day-first"
    candidates = [
        _parse_posix_seconds(distinct, is_day_first) if is_allowed else [None] * len(distinct)
        for is_day_first, is_allowed in ((False, month_first), (True, day_first and dates))
    ]
    if not dates:
        candidates[1] = candidates[0]
    timestamps = {
        text: AmbiguousTimestamp(first, second, is_local=True)
        for text, first, second in zip(distinct, *candidates, strict=True)
        if (first, second) != (None, None)
    }
    return [timestamps.get(text) for text in texts]
