"""The `Table` type, which holds a sheet's data by column."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from elicit_widgets.formats.tables.cells import Cell, cell_to_text
from elicit_widgets.formats.tables.sheets import Sheet
from elicit_widgets.formats.tables.surveys import SurveyPreset
from elicit_widgets.formatting import format_list
from elicit_widgets.number_parsing import ODDS, is_missing_value, is_number
from elicit_widgets.study.values import normalize_id

SHEET_TITLE, SECTION_TITLE = "sheet title", "section title"  # the headings of derived columns
ROUND_TITLE = re.compile(r"(?:round|r)[ _-]?(\d\d?):?(?:_arm_\d+)?", re.I)
_GENERIC_TITLE = re.compile(
    r"(sheet|tabelle|feuil|hoja|foglio|blad|table|data|answers|percentiles|(form )?responses) ?\d*",
    re.I,
)


def hash_headings(headings: list[str]) -> str:
    """Return the key under which choices are stored for any table with these `headings`."""
    return hashlib.sha256(repr(headings).encode()).hexdigest()[:12]


def normalize_column_key(text: str) -> str:
    """Return the lookup key for `text`, keeping what tells "0.1" from "01", or "<1" from ">1"."""
    return re.sub(r"[^\w%.,<>]|_|(?<!\d)[.,](?!\d)", "", text.casefold())


@dataclass
class TableColumn:
    """One column's cells.

    Attributes:
        position: Its name by position, such as "column D", or the heading of a derived column.
        other_headings: Its text in the other rows of a header that has several.
        unit: Its text in a row of units under the header.
    """

    position: str
    heading: str
    cells: list[Cell]
    other_headings: tuple[str, ...] = ()
    unit: str = ""

    @cached_property
    def texts(self) -> list[str]:
        return [normalize_id(cell_to_text(cell)) for cell in self.cells]

    @cached_property
    def distinct_texts(self) -> list[str]:
        """The distinct texts of the cells that are not empty."""
        return [text for text in dict.fromkeys(self.texts) if text]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of its first distinct values are numbers, so a typo does not change it."""
        texts = [text for text in self.distinct_texts[:100] if not is_missing_value(text)]
        number_count = sum(is_number(text) or bool(ODDS.fullmatch(text)) for text in texts)
        return not self.is_derived and 2 * number_count > len(texts)

    @property
    def is_derived(self) -> bool:
        return self.position in (SHEET_TITLE, SECTION_TITLE)


@dataclass
class Table:
    """A sheet's data by column, with derived columns for the sheet's and the sections' titles.

    Attributes:
        row_numbers: The row number of each cell in a column.
        header_rows: The numbers of the rows that hold the headings.
        other_rows: Why each other non-empty row holds no data, or "" if it is part of the header.
        overlong_rows: The numbers of the rows whose cells an unquoted comma may have shifted.
        single_cell_rows: The column index of each row that has one cell of text, by row index.
    """

    sheet: Sheet
    columns: list[TableColumn]
    row_numbers: list[int]
    header_rows: list[int]
    other_rows: dict[int, str]
    overlong_rows: list[int]
    single_cell_rows: dict[int, int]
    survey: SurveyPreset

    @property
    def name(self) -> str:
        return self.sheet.name

    @property
    def title(self) -> str:
        """The sheet's title, or "" if it is a program's default."""
        return "" if _GENERIC_TITLE.fullmatch(self.sheet.title) else self.sheet.title

    @cached_property
    def block_title_rows(self) -> set[int]:
        """The indices of the rows of one cell that stand above a repeat of the headings."""
        next_numbers = dict(pairwise(number for number, _ in self.sheet.rows))
        return {
            index
            for index in self.single_cell_rows
            if next_numbers.get(self.row_numbers[index]) in self.other_rows
        }

    @cached_property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    @cached_property
    def key(self) -> str:
        """The key under which this table's mapping and choices are stored."""
        return hash_headings(
            [column.heading for column in self.columns if column.heading and not column.is_derived]
        )

    def format_column_keys(self, indices: list[int]) -> str:
        return format_list((repr(self.get_column_key(index)[:60]) for index in indices), 30)

    def get_column_key(self, index: int) -> str:
        """Return the heading of column `index` if it is unique, or else its position."""
        column = self.columns[index]
        is_unique = column.heading and self.headings.count(column.heading) == 1
        return column.heading if is_unique else column.position

    def format_row_location(self, row_index: int) -> str:
        return f"{self.name}, row {self.row_numbers[row_index]}"
