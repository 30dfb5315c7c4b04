"""Rounding and text formatting of numbers, probabilities, lists and tables."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

Table = list[list[str]]  # the first row is the header
MISSING = "–"
_EXPONENT_THRESHOLD = 1e11  # larger numbers use scientific notation


def round_significant(value: float, digits: int) -> float:
    """Round `value` to `digits` significant digits.

    12 or more only removes floating-point noise.
    """
    return float(f"{value:.{digits}g}")


def format_number(
    value: float, digits: int = 4, *, exponent_threshold: float = _EXPONENT_THRESHOLD
) -> str:
    """Format `value` to `digits` significant digits, with an exponent from `exponent_threshold` up.

    Thousands are separated by a narrow space, because a comma is ambiguous.
    """
    if math.isnan(value):
        return MISSING
    rounded = round_significant(value, digits)
    if math.isinf(rounded):
        return "∞" if rounded > 0 else "-∞"
    if rounded == 0:
        return "0"
    if not 1e-4 <= abs(rounded) < exponent_threshold:
        mantissa, exponent = f"{rounded:.{digits - 1}e}".split("e")
        return f"{float(mantissa):.{digits}g}e{int(exponent)}"
    separator = "," if abs(rounded) >= 1e4 else ""
    return f"{rounded:{separator}.15g}".replace(",", "\u202f")


def choose_significant_digits(values: Iterable[float]) -> int:
    """Return the significant digits (3 to 16) that show each gap between `values` to two digits."""
    distinct = sorted(set(filter(math.isfinite, values)))
    ratios = [max(-low, high) / (high - low) for low, high in pairwise(distinct)]
    return min(16, max(3, math.ceil(math.log10(max(ratios, default=1))) + 2))


def _pair_with_significant_digits(
    values: Iterable[float], bounds: Sequence[float]
) -> list[tuple[float, int]]:
    """Pair each value with the digit count that separates it from its neighbours and `bounds`."""
    values = [float(value) for value in values]
    pairs = []
    for index, value in enumerate(values):
        digits = choose_significant_digits(values[max(0, index - 1) : index + 2])
        for bound in filter(math.isfinite, bounds):
            digits = max(
                digits, 15 if value == bound else choose_significant_digits([value, bound]) - 1
            )
        pairs.append((value, digits))
    return pairs


def round_percentiles(values: Iterable[float], bounds: Sequence[float] = ()) -> list[float]:
    """Round `values` as far as the gaps between them allow, and never onto or past `bounds`."""
    return [
        round_significant(value, digits)
        for value, digits in _pair_with_significant_digits(values, bounds)
    ]


def format_percentiles(values: Iterable[float], bounds: Sequence[float] = ()) -> list[str]:
    """Format `values` with as few digits as keep them distinct from each other and `bounds`.

    If any value is large enough to need an exponent, all values from a million up get one.
    """
    pairs = _pair_with_significant_digits(values, bounds)
    threshold = (
        1e6 if any(abs(value) >= _EXPONENT_THRESHOLD for value, _ in pairs) else _EXPONENT_THRESHOLD
    )
    return [format_number(value, digits, exponent_threshold=threshold) for value, digits in pairs]


def format_quantity(value: float, unit: str) -> str:
    """Format a user-entered `value` at full precision, followed by `unit`."""
    return append_unit(format_number(value, 15), unit)


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def append_unit(text: str, unit: str) -> str:
    return text + unit if unit in ("", "%") else f"{text} {unit}"


def round_probability(probability: float) -> float:
    """Round `probability` to a whole percent, or within 1% of 0 or 1 to two digits of the tail."""
    tail = min(probability, 1 - probability)
    if tail >= 0.01:
        return round(probability, 2)
    tail = round_significant(tail, 2)
    return tail if probability < 0.5 else round(1 - tail, 15)


def format_percent(probability: float) -> str:
    """Format `probability` as a percentage, which is 0% or 100% only for exactly 0 or 1."""
    return (
        MISSING
        if math.isnan(probability)
        else f"{format_number(100 * round_probability(probability), 13)}%"
    )


def format_exact_percent(probability: float) -> str:
    """Format a user-entered `probability`, or a sum of them, as a percentage without rounding."""
    return f"{format_number(round(100 * probability, 12), 12)}%"


def format_probability(probability: float) -> str:
    """Format `probability` as a percentage, adding a frequency such as "(1 in 500)" below 1%."""
    odds = f" (1 in {format_number(1 / probability, 2)})" if 0 < probability < 0.01 else ""
    return format_percent(probability) + odds


def format_ordinal(level: float) -> str:
    """Format a percentile `level` as an ordinal number, such as "5th" for 0.05."""
    text = f"{100 * level:g}"
    always_th = text[-2:] in ("11", "12", "13") or "." in text
    return text + ("th" if always_th else {"1": "st", "2": "nd", "3": "rd"}.get(text[-1], "th"))


def format_count(amount: int, noun: str) -> str:
    """Format `amount` with the singular or plural of `noun`, as in "3 answers"."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def format_list(items: Iterable[str], max_items: int = 8) -> str:
    """Join `items` as "a, b and c", replacing any beyond `max_items` with their count."""
    names = list(items)
    if len(names) > max_items:
        names = [*names[:max_items], f"{len(names) - max_items} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def format_text_table(table: Table) -> str:
    """Format `table` as aligned columns for a terminal, escaping control characters."""
    rows = [[escape_unprintable(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        for row in rows
    )


def escape_unprintable(text: str) -> str:
    """Replace unprintable whitespace in `text` with spaces, and escape other control characters."""
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)
