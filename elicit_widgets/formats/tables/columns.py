"""Maps the fields of a question to table columns, and parses and formats their cells."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from elicit_widgets.formats.tables.cells import Cell, cell_to_text
from elicit_widgets.number_parsing import NumberParser
from elicit_widgets.study.values import normalize_id

FieldKey = str | float  # a standard column name, or a percentile level
CellParser = Callable[[Cell, NumberParser], Any]

SCALE_ALIASES = {
    **dict.fromkeys(("linear", "lin", "uni", "uniform"), "linear"),
    **dict.fromkeys(("log", "logarithmic", "loguniform", "log-uniform", "log10", "ln"), "log"),
}


class QuestionFieldColumns(NamedTuple):
    """The columns in which a table stores one field of `Question`.

    Attributes:
        names: The name of one column, or of one column per item if the field is a pair.
        parse_cell: Converts a cell of one of these columns to its value.
    """

    field: str
    names: tuple[str, ...]
    parse_cell: CellParser

    def split_value_by_column(self, value: Any) -> dict[str, Any]:
        """Return the field's `value` by column name."""
        return dict(zip(self.names, value if len(self.names) > 1 else [value], strict=True))

    def format_cells(self, value: Any) -> dict[str, Any]:
        """Return the cells that store the field's `value`, by column name."""
        return {
            name: _format_cell(item) for name, item in self.split_value_by_column(value).items()
        }


def _format_cell(value: Any) -> Any:
    if isinstance(value, tuple):
        return "; ".join(map(cell_to_text, value))
    return ("yes" if value else "") if isinstance(value, bool) else value


def get_cell_or_empty(row: list[Cell], index: int | None) -> Cell:
    return row[index] if index is not None and index < len(row) else ""


def parse_text_cell(cell: Cell, parse_number: NumberParser) -> str:
    return cell_to_text(cell)


def parse_id_cell(cell: Cell, parse_number: NumberParser) -> str:
    return normalize_id(cell_to_text(cell))


def parse_lowercase_cell(cell: Cell, parse_number: NumberParser) -> str:
    return cell_to_text(cell).lower()


def parse_number_cell(cell: Cell, parse_number: NumberParser) -> float | None:
    """Parse `cell` as a number, which may be infinite. Return None if it is empty."""
    if re.fullmatch(r"[-+]?inf(inity)?", text := cell_to_text(cell), re.I):
        return -math.inf if text.startswith("-") else math.inf
    return parse_number(cell)


def _parse_scale_cell(cell: Cell, parse_number: NumberParser) -> str:
    keyword = parse_lowercase_cell(cell, parse_number)
    return SCALE_ALIASES.get(keyword, keyword)


# In tables, "title" is often a person's title, and "background" is a synonym for the scale.
COMMON_COLUMNS = (
    QuestionFieldColumns("text", ("text",), parse_text_cell),
    QuestionFieldColumns("unit", ("unit",), parse_text_cell),
    QuestionFieldColumns("scale", ("scale",), _parse_scale_cell),
    QuestionFieldColumns("truth", ("truth",), parse_number_cell),
    QuestionFieldColumns("bounds", ("lower_bound", "upper_bound"), parse_number_cell),
    QuestionFieldColumns("sign", ("sign",), parse_lowercase_cell),
    QuestionFieldColumns("title", ("short_title",), parse_text_cell),
    QuestionFieldColumns("section", ("section",), parse_text_cell),
    QuestionFieldColumns("background", ("background_text",), parse_text_cell),
)
KIND_COLUMN = QuestionFieldColumns("kind", ("question_kind",), parse_lowercase_cell)
