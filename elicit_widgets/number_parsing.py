"""Parses text as numbers, with either a point or a comma as the decimal separator."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import round_significant

_EMPTY_VALUES = {"", "na", "n/a", "nan", "null", "none", "-", "–", "—", "#n/a"}
_CURRENCY = "[$€£¥₹₩]"
_NUMBER_PARTS = re.compile(
    rf"{_CURRENCY}? *([-+]?) *{_CURRENCY}? *([\d., ']*\d[.,]?)([eE][-+]?\d{{1,4}})?"
    rf" *(?:%|{_CURRENCY})?"
)
_ACCOUNTING_NEGATIVE = re.compile(rf"{_CURRENCY}? *\(([^%]+)\) *{_CURRENCY}?")
_THOUSANDS = r"[1-9]\d{0,2}(?P<separator>[%s '])\d{3}(?:(?P=separator)\d{3})*"
_INDIAN_GROUPING = r"[1-9]\d?(?:,\d\d)+,\d{3}"
_NOTATIONS = {
    ".": re.compile(rf"(\d*|{_THOUSANDS % ','}|{_INDIAN_GROUPING})(?:\.(?P<decimals>\d*))?"),
    ",": re.compile(rf"(\d*|{_THOUSANDS % '.'})(?:,(?P<decimals>\d*))?"),
}
# Minus signs and dashes, the typographic apostrophe, and Arabic separators and percent sign.
_ASCII_PUNCTUATION = str.maketrans("−–‐‑‒’\u066b\u066c\u066a", "-----'.'%")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d\b.*|\d+:\d\d:\d\d.*")
ODDS = re.compile(r"(\d+)(?: in | out of | ?/ ?)(\d{1,3}(?:[,. \u202f]\d{3})+|\d+)", re.I)
_THREE_DECIMALS = re.compile(r"[.,]\d{3}$")


class PercentCell(str):
    """A numeric cell that is formatted as a percentage. Its "." is always the decimal separator."""


def _normalize_character(character: str) -> str:
    match unicodedata.category(character):
        case "Nd":
            return str(int(character))
        case "Cf":  # zero-width and text direction marks
            return ""
        case "No":  # NFKC would turn 10² into 102
            return character
    return unicodedata.normalize("NFKC", character)


def normalize_numerals(text: str) -> str:
    """Return `text` with the ASCII forms of its digits, signs, separators and spaces."""
    if not text.isascii():
        text = "".join(map(_normalize_character, text)).translate(_ASCII_PUNCTUATION)
    return text.strip()


def parse_number_candidates(text: str) -> dict[str, float]:
    """Return the value of `text` under each decimal separator for which it is a finite number."""
    if len(text) > 60:
        return {}
    text = normalize_numerals(text)
    if negative := _ACCOUNTING_NEGATIVE.fullmatch(text):
        text = f"-{negative[1].strip()}"
    if not (parts := _NUMBER_PARTS.fullmatch(text)):
        return {}
    sign, digits, exponent = parts[1], parts[2].strip(), parts[3] or ""
    candidates = {
        separator: float(
            f"{sign}{re.sub(r'[^0-9]', '', match[1]) or 0}.{match['decimals'] or 0}{exponent}"
        )
        for separator, notation in _NOTATIONS.items()
        if (match := notation.fullmatch(digits))
    }
    return {separator: value for separator, value in candidates.items() if math.isfinite(value)}


def _is_percentage(text: str) -> bool:
    return normalize_numerals(text).endswith("%")


def is_missing_value(cell: str | float) -> bool:
    """Return whether `cell` is empty or marks a missing value, such as "NA" or "-"."""
    return isinstance(cell, str) and cell.lower() in _EMPTY_VALUES


def is_number(text: str) -> bool:
    return bool(parse_number_candidates(text))


class NumberParser:
    """Parses one sheet's numbers, inferring the decimal separator from its unambiguous cells.

    Args:
        prompt_separator: Returns the decimal separator, or "", for a cell such as "1,200" that
            remains ambiguous.
    """

    def __init__(
        self,
        cells: Iterable[str | float],
        decimal: str | None,
        uses_semicolons: bool,
        prompt_separator: Callable[[str], str] = lambda _: "",
    ) -> None:
        self._candidates = {
            cell: parse_number_candidates(cell) for cell in {c for c in cells if type(c) is str}
        }
        self._unambiguous = {
            cell: next(iter(candidates.values()))
            for cell, candidates in self._candidates.items()
            if len(set(candidates.values())) == 1 and not _is_percentage(cell)
        }
        self._separators = {
            next(iter(candidates))
            for candidates in self._candidates.values()
            if len(candidates) == 1
        }
        self._decimal, self._uses_semicolons, self._prompt_separator = (
            decimal,
            uses_semicolons,
            prompt_separator,
        )
        # A program that writes "0.500" also writes ten as "10.000". A person does not.
        numbers = [cell for cell, candidates in self._candidates.items() if candidates]
        self._is_zero_padded = all(_THREE_DECIMALS.search(cell) for cell in numbers) or any(
            _THREE_DECIMALS.search(cell) and cell.endswith("0") and len(self._candidates[cell]) == 1
            for cell in numbers
        )

    def __call__(self, cell: str | float, *, fraction: bool = False) -> float | None:
        """Parse `cell`, or return None if it is empty. With `fraction`, "12%" is 0.12, not 12."""
        if not isinstance(cell, str):
            return cell
        if (cached := self._unambiguous.get(cell)) is not None:
            return cached
        if is_missing_value(cell):
            return None
        candidates = (
            {".": float(cell[:-1])}
            if isinstance(cell, PercentCell)
            else parse_number_candidates(cell)
        )
        if _DATE_OR_TIME.fullmatch(cell):
            raise InputError(
                f"{cell[:40]!r} is a date or a time, not a number. A spreadsheet can convert "
                "entries such as 1.5 or 1/5 to dates. Format the cell as a number, and retype it."
            )
        if not candidates:
            raise InputError(f"{cell[:40]!r} is not a number.")
        value = next(iter(candidates.values()))
        if len(set(candidates.values())) > 1:
            value = candidates[self._resolve_separator(cell, candidates)]
        return round_significant(value / 100, 15) if fraction and _is_percentage(cell) else value

    def _infer_separator(self, cell: str) -> str:
        cell = normalize_numerals(cell)
        separator = next(iter(self._separators)) if len(self._separators) == 1 else ""
        # Decimal-comma locales delimit with semicolons, and only there does "1.200" mean 1200.
        if "," not in cell and not self._uses_semicolons:
            separator = "" if "," in self._separators else "."
        looks_like_thousands = cell.endswith("00") and not self._is_zero_padded
        return "" if separator in cell and looks_like_thousands else separator

    def _resolve_separator(self, cell: str, candidates: dict[str, float]) -> str:
        if not (
            separator := self._decimal
            or self._infer_separator(cell)
            or self._prompt_separator(cell)
        ):
            raise InputError(
                f"{cell!r} is ambiguous: {candidates['.']:g} or {candidates[',']:g}? Retype it "
                f"without a "
                "thousands separator.",
                'Or name the decimal mark (decimal="." or --decimal).',
            )
        return separator


class FormNumberParser(NumberParser):
    """Parses the numbers typed in a facilitator's form, by the rule of an expert's fields.

    "1,200" is always ambiguous, and "1.200" is ambiguous if `uses_decimal_comma` is true.
    """

    def __init__(self, uses_decimal_comma: bool = False) -> None:
        super().__init__((), None, False)
        self._uses_decimal_comma = uses_decimal_comma

    def _resolve_separator(self, cell: str, candidates: dict[str, float]) -> str:
        if "," not in normalize_numerals(cell) and not self._uses_decimal_comma:
            return "."
        smaller, larger = (f"{value:.15g}" for value in sorted(candidates.values(), key=abs))
        if _THREE_DECIMALS.search(smaller):
            smaller += "0"  # a fourth decimal cannot be a group of thousands
        raise InputError(f"{cell!r} is ambiguous. Do you mean {smaller} or {larger}? Type that.")
