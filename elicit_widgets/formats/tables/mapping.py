"""The explicit mapping through which a table is read. It is plain data, stored as JSON."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.columns import FieldKey
from elicit_widgets.formats.tables.table import Table

Role = Literal[
    "expert", "question", "level", "value", "rationale", "time", "round", "attribute", "status",
    "metadata", "ignored", "unassigned",
]  # fmt: skip
HEADING_TYPES = ("questions", "levels", "experts", "bins", "rounds")
PROBABILITY_FIELDS = ("probability", "percent")
LABELLED_FIELDS = (*PROBABILITY_FIELDS, "chips", "value")  # a level column can apply to these
ANSWER_STATUSES = ("answered", "draft", "adopted", "skipped")
LIMIT_FIELDS = ("lower_limit", "upper_limit")


class ColumnRole(msgspec.Struct, frozen=True, omit_defaults=True):
    """The meaning of one column.

    Attributes:
        role: "metadata" is a survey tool's own column, and "ignored" is left out by the user. An
            "unassigned" column is not read either, but it may tell two rows apart.
        field: Refines `role`. For a value it is a percentile level, a codec's value column, or
            "value" if a level column says what each value is.
        name: The question, expert or round that the heading names. See `TableMapping.headings`.
        label: The bin or outcome that the heading names.
        heading: The column's heading. A stored mapping applies only under the same heading.
    """

    role: Role = "unassigned"
    field: FieldKey = ""
    name: str = ""
    label: str = ""
    heading: str = ""


class TableMapping(msgspec.Struct, frozen=True):
    """The meaning of each column of a table, by position.

    Attributes:
        headings: What the value columns' headings name, as one of `HEADING_TYPES`. Unless they are
            experts or rounds, a column's `name` is part of the question's id.
    """

    columns: tuple[ColumnRole, ...]
    headings: str = "levels"

    def find_columns(self, role: Role, *fields: FieldKey) -> list[int]:
        """Return the indices of the columns that have `role` and, if any are given, `fields`."""
        return find_columns(self.columns, role, *fields)

    def find_unassigned_numeric_columns(self, table: Table) -> list[int]:
        """Return the indices of the unassigned columns of `table` that could hold values."""
        indices = self.find_columns("unassigned")
        return [
            index for index in indices if table.headings[index] and table.columns[index].is_numeric
        ]

    def find_unassigned_text_columns(self, table: Table) -> list[int]:
        """Return the indices of the unassigned columns that could name an expert or a question."""
        return [
            index
            for index in self.find_columns("unassigned")
            if (column := table.columns[index]).heading and column.distinct_texts
            if not (column.is_derived or column.is_numeric)
        ]

    @property
    def is_form(self) -> bool:
        """Whether each row is one response to all the questions, as in a survey's export."""
        has_row_keys = self.find_columns("question") or self.find_columns("level")
        return self.has_questions_in_headings and not has_row_keys

    @property
    def has_questions_in_headings(self) -> bool:
        return self.headings not in ("experts", "rounds") and any(
            column.name for column in self.columns if column.role == "value"
        )


def find_columns(columns: Iterable[ColumnRole], role: Role, *fields: FieldKey) -> list[int]:
    """Return the indices of the `columns` that have `role` and, if any are given, `fields`."""
    return [
        index
        for index, column in enumerate(columns)
        if column.role == role and (not fields or column.field in fields)
    ]


class MappingError(InputError):
    """Raised if a table cannot be read until the user assigns roles to `column_indices`."""

    def __init__(self, message: str, keyword_hint: str, column_indices: Iterable[int] = ()) -> None:
        super().__init__(message, keyword_hint)
        self.column_indices = list(column_indices)
