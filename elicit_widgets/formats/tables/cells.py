"""Converts values to cells and cells to text, and escapes text that looks like a formula."""

import math
import re
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

from elicit_widgets.number_parsing import PercentCell

Cell = str | float  # numeric spreadsheet cells need no parsing
UNCALCULATED = "a formula that was never calculated"

# Quoted and escaped text, padding and bracketed codes, in which "%" does not scale the value.
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
# Such as #REF! and #NAME?, in any language, and LibreOffice's Err:502.
_FORMULA_ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/]*[!?]|#N/[AD]|#NV|Err:\d{3}")
_FORMULA_PREFIX = re.compile(r"'*[=+\-@\t\r]")


def cell_to_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


@lru_cache
def _is_percent_format(number_format: str) -> bool:
    return "%" in _FORMAT_LITERAL.sub("", number_format)


def _convert_number(value: float, number_format: str) -> Cell:
    if math.isnan(value):
        return ""
    if _is_percent_format(number_format):
        return PercentCell(f"{100 * value:.15g}%")
    if number_format.startswith("00") and not number_format.strip("0"):
        text = cell_to_text(value)
        if text.isdigit() and len(text) < len(number_format):
            return text.zfill(len(number_format))
    return value


def convert_to_cell(value: Any, number_format: str = "") -> Cell:
    """Convert a spreadsheet's or DataFrame's `value` to a cell that is the same in every format.

    A number keeps its stored value. Of `number_format`, only a percent sign and leading zeros
    apply. Dates and times become ISO 8601 text.
    """
    match value:
        case str():
            return value.strip().replace("\r\n", "\n")
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() if abs(value) > 2**53:
            return str(value)
        case float() | Real() | Decimal():
            return _convert_number(float(value), number_format)
        case datetime():
            return str(value).removesuffix(" 00:00:00")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value).strip()


def is_failed_formula(text: str) -> bool:
    """Return whether `text` is an error value, such as #REF!, or `UNCALCULATED`."""
    return text == UNCALCULATED or bool(_FORMULA_ERROR.fullmatch(text))


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if _FORMULA_PREFIX.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA_PREFIX.match(text) else text
