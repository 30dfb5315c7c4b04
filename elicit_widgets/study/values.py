"""Parsers that validate and normalize user-supplied ids, numbers, levels and text.

Each parser raises `InputError` for an invalid value. Its `label` names the value in the message.
"""

import math
import unicodedata
from collections.abc import Mapping
from itertools import pairwise
from numbers import Integral, Real
from pathlib import PurePath
from typing import Annotated, Any

import msgspec

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import round_significant

DEFAULT_LEVELS = (0.05, 0.5, 0.95)
MAX_MAGNITUDE = 1e100  # any value can be widened and squared without overflow

Finite = Annotated[float, msgspec.Meta(ge=-1e308, le=1e308)]
OptionalBounds = tuple[Finite | None, Finite | None]
Percentiles = tuple[Finite | None, ...]
Probabilities = dict[str, Finite | None]
Value = Percentiles | Probabilities | None
"""An answer of any kind. None is a skip."""


def normalize_id(text: str) -> str:
    """Normalize the Unicode form and spaces of `text`, so that identical-looking ids are equal."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()


def parse_id(value: object, label: str) -> str:
    """Return the string or integer `value` as a normalized, non-empty id."""
    if not isinstance(value, str | Integral) or not (text := normalize_id(str(value))):
        raise InputError(f"The id of {label} must be some text, not {value!r}.")
    return text


def parse_number(value: object, label: str) -> float:
    """Return `value` as a float, rejecting booleans, NaN and magnitudes above `MAX_MAGNITUDE`."""
    if isinstance(value, bool) or not isinstance(value, float | Real) or value != value:
        raise InputError(f"{label} must be a number, not {value!r}.")
    if not abs(value) <= MAX_MAGNITUDE:  # type: ignore[operator]
        raise InputError(f"{label} must lie between -1e100 and 1e100.")
    return float(value)


def parse_iterable_as_tuple(values: Any, label: str) -> tuple[Any, ...]:
    if isinstance(values, str | dict) or not hasattr(values, "__iter__"):
        raise InputError(f"{label} must be a list of numbers, not {values!r}.")
    return tuple(values)


def parse_increasing_numbers(values: object, label: str) -> tuple[float, ...]:
    """Return `values` as a strictly increasing tuple of floats."""
    numbers = tuple(parse_number(value, label) for value in parse_iterable_as_tuple(values, label))
    if any(low >= high for low, high in pairwise(numbers)):
        raise InputError(f"{label} must rise from first to last.")
    return numbers


def parse_levels(values: object) -> tuple[float, ...]:
    """Return `values` as 3 to 11 increasing percentile levels on both sides of 0.5."""
    levels = tuple(round(level, 10) for level in parse_increasing_numbers(values, "The levels"))
    if not 3 <= len(levels) <= 11 or not 0 < levels[0] < 0.5 < levels[-1] < 1:
        raise InputError(
            "The levels must be 3 to 11 probabilities on both sides of 0.5, such as "
            f"(0.05, 0.5, 0.95), not {levels}."
        )
    return levels


def parse_bounds(values: object, label: str) -> tuple[float | None, float | None]:
    """Return `values` as (lower, upper), with None for a missing or infinite bound."""
    pair = (None, None) if values is None else parse_iterable_as_tuple(values, label)
    if len(pair) != 2:
        raise InputError(f"{label} must be a pair (lower, upper), with None for an open end.")
    low, high = (
        None if bound is None or bound == infinity else parse_number(bound, label)
        for bound, infinity in zip(pair, (-math.inf, math.inf), strict=True)
    )
    if low is not None and high is not None and low >= high:
        raise InputError(f"{label} must have the lower end first.")
    return low, high


def parse_text(value: object, label: str) -> str:
    """Return the string or number `value` as stripped text, or "" for None."""
    if value is not None and not isinstance(value, str | Real):
        raise InputError(f"{label} must be text, not {type(value).__name__}.")
    return "" if value is None else str(value).strip()


def remove_case_and_accents(text: str) -> str:
    """Remove case and accents from `text`, so that spellings of one name compare equal."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def remove_case_accents_and_spaces(name: str) -> str:
    """Remove case, accents and whitespace from `name`."""
    return "".join(remove_case_and_accents(name).split())


def convert_unit_value(value: float | None, factor: float) -> float | None:
    """Multiply `value` by a unit conversion `factor`, rounding away floating-point noise.

    For example, 3 mm becomes 0.3 cm and not 0.30000000000000004 cm. None stays None.
    """
    return (
        None
        if value is None
        else parse_number(round_significant(value * factor, 15), "A converted value")
    )


def parse_id_list(values: object, label: str) -> tuple[str, ...]:
    """Return the iterable `values` as a tuple of normalized ids. A single string is rejected."""
    if isinstance(values, str | Mapping) or not hasattr(values, "__iter__"):
        raise InputError(f"{label} must be a list of names, not {values!r}.")
    return tuple(parse_id(value, f"one of {label.lower()}") for value in values)


def has_study_file_suffix(path: PurePath) -> bool:
    return path.suffix.lower() == ".elicit"
