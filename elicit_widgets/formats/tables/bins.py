"""Parses the labels of bins and thresholds, such as "(0, 10]", "1 to 2", "<1" and "3 or more"."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from elicit_widgets.errors import InputError
from elicit_widgets.number_parsing import NumberParser

_INFINITY = r"[-+−]?(?:inf(?:inity)?|∞)"
_PLAIN_NUMBER = rf"[-+−]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|{_INFINITY}"
_NUMBER = rf"[-+−]?[$€£]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:e[-+]?\d+)?|{_INFINITY}"
_UNIT = r"(?: ?%| [^\W\d]{1,8})??"
_LOW, _HIGH = (f"(?P<{edge}>{_NUMBER}){_UNIT}" for edge in ("low", "high"))
_PATTERNS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"[(\[] ?(?P<low>{_PLAIN_NUMBER})%? ?, ?(?P<high>{_PLAIN_NUMBER})%? ?[)\]]",
        rf"[(\[] ?{_LOW} ?; ?{_HIGH} ?[)\]]",
        rf"(?:from |between )?{_LOW}(?: ?[-–—] ?|[ _](?:to|and)[ _])(?:< ?|under )?{_HIGH}",
        rf"(?:[<≤]=?|(?:less|fewer)[ _]than|under|below|up[ _]to|at[ _]most)[ _]?{_HIGH}",
        rf"{_HIGH}[ _](?:or|and)[ _](?:less|fewer|lower|under|below)",
        rf"(?:[>≥]=?|(?:more|greater)[ _]than|over|above|at[ _]least)[ _]?{_LOW}",
        rf"{_LOW}(?: ?\+|[ _](?:or|and)[ _](?:more|higher|over|above))",
    )
]

Bin = tuple[float, float]


@lru_cache(4096)
def split_bin_label(label: str) -> tuple[str, str] | None:
    """Return the low and the high edge in `label` as text, with "" for an open end, or None."""
    for pattern in _PATTERNS:
        if match := pattern.fullmatch(label[:100]):
            edges = match.groupdict()
            return edges.get("low", ""), edges.get("high", "")
    return None


def has_two_edges(label: str) -> bool:
    """Return whether `label` is a bin, and not a threshold such as ">=5"."""
    return all(split_bin_label(label) or [""])


def parse_bin(label: str, parse_number: NumberParser) -> Bin:
    """Return the edges of the bin `label`. An open end is infinite."""
    if not (texts := split_bin_label(label)):
        raise InputError(f"{label[:40]!r} is not a bin. Write one as (0, 10], <1 or >=3.")
    low, high = (
        infinity if not text or re.fullmatch(_INFINITY, text, re.I) else parse_number(text)
        for text, infinity in zip(texts, (-math.inf, math.inf), strict=True)
    )
    if low is None or high is None or low >= high:
        raise InputError(f"The bin {label[:40]!r} must have its lower edge first.")
    return low, high


def list_shared_edges(bins: Iterable[Bin]) -> list[float]:
    """Return the edges of adjacent `bins`, or raise `InputError` if they overlap or leave a gap.

    A gap of one in the last digit, as in "0 to 0.9" and "1 to 1.9", is closed at the next bin.
    """
    ordered = sorted(set(bins))
    for (low, high), (next_low, next_high) in pairwise(ordered):
        if (gap := next_low - high) < 0:
            raise InputError(
                f"The bins {low:g} to {high:g} and {next_low:g} to {next_high:g} overlap. Every "
                "expert must have the same bins."
            )
        is_last_digit = gap and math.isclose(gap, 10 ** round(math.log10(gap))) and gap <= 1
        if gap and not (is_last_digit and gap <= min(high - low, next_high - next_low)):
            raise InputError(
                f"No bin covers {high:g} to {next_low:g}. Each bin must begin where the one before "
                "it ends, so list the empty ones too."
            )
    return [*(low for low, _ in ordered), ordered[-1][1]]
