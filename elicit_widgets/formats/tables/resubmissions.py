"""Decides whether a row may replace another row for the same expert, question and round."""

from collections.abc import Collection
from typing import NamedTuple

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formats.import_choices import (
    DATE_ORDERS,
    ImportOptions,
    build_selection_key,
    format_keyword,
)
from elicit_widgets.formats.tables.mapping import MappingError
from elicit_widgets.formats.tables.report import TableReport
from elicit_widgets.formats.tables.table import Table, hash_headings
from elicit_widgets.formats.tables.timestamps import parse_timestamps
from elicit_widgets.study.state.import_history import AmbiguousTimestamp


class SourceRow(NamedTuple):
    """The row at `row_index` in the table of `report`. `has_value` is about one of its answers."""

    report: TableReport
    row_index: int
    has_value: bool

    def get_unexplained_cells(self) -> dict[str, tuple[int, str]]:
        """Return the index and text of each cell that may tell this row apart, by column key."""
        table, mapping = self.report.table, self.report.mapping
        return {
            table.get_column_key(index): (index, table.columns[index].texts[self.row_index])
            for index in (
                *mapping.find_columns("unassigned", ""),
                *mapping.find_columns("time", "date"),
            )
        }


def validate_rows_are_alike(old: SourceRow, new: SourceRow, expert: str, question_id: str) -> None:
    """Raise `MappingError` if a column with no known role tells `old` from `new`."""
    old_cells, is_replacement = old.get_unexplained_cells(), old.has_value and new.has_value
    differences = {
        index: (old_cells[key][1], text)
        for key, (index, text) in new.get_unexplained_cells().items()
        if key in old_cells and old_cells[key][1] != text
        if is_replacement or (old_cells[key][1] and text)
    }
    if not differences:
        return
    table, (first_index, texts) = new.report.table, next(iter(differences.items()))
    new.report.queried_columns = list(differences)
    raise MappingError(
        f"{table.format_row_location(new.row_index)}: {expert} also answers {question_id!r} in "
        f"{old.report.table.format_row_location(old.row_index).removeprefix(f'{table.name}, ')}. "
        f"The rows differ in {table.format_column_keys(list(differences))} "
        f"({texts[0][:40]!r} and {texts[1][:40]!r}). Is that part of the question, or should one "
        "row replace the other?",
        f"Say {format_keyword('columns', {table.get_column_key(first_index): 'question'})}. In "
        'place of "question", it can be "round", "name_part" (of the expert) or "ignore".',
        differences,
    )


def validate_constant_columns(
    report: TableReport, batch: ImportBatch, answers: Collection[tuple[str, str]]
) -> None:
    """Raise `MappingError` if an unassigned column tells this table from one imported earlier.

    The study stores a hash of each such column's only text, as in a file for one location.

    Args:
        answers: The expert and question of each of the table's answers.
    """
    table, options, state = report.table, batch.options, batch.target
    for index in report.mapping.find_columns("unassigned", "") if state else ():
        column = table.columns[index]
        if column.is_derived or len(column.distinct_texts) != 1:
            continue
        key_parts, digest = (table.key, column.position), hash_headings(column.distinct_texts)
        digests = {*options.get_selection("constant", key_parts).split(), digest}
        options.layout_selections[build_selection_key("constant", *key_parts)] = " ".join(
            sorted(digests)
        )
        if state and len(digests) > 1 and any(pair in state.answers for pair in answers):
            key = table.get_column_key(index)
            raise MappingError(
                f"{table.name} would replace answers from a file with another {key!r} than "
                f"{column.distinct_texts[0][:40]!r}. Is that part of the question?",
                f'Say {format_keyword("columns", {key: "question"})}, or "ignore" to replace them.',
                [index],
            )


def _prompt_date_order(table: Table, options: ImportOptions) -> None:
    message, labels = f"How are the dates written in {table.name}?", {"": "Choose…"} | DATE_ORDERS
    options.prompt_selection("dates", (table.key,), message, labels, "required")


def parse_row_times(report: TableReport, options: ImportOptions) -> list[AmbiguousTimestamp | None]:
    """Return the time of each row in the table of `report`, or None where it has none."""
    table = report.table
    if not (indices := report.mapping.find_columns("time")):
        return [None] * len(table.row_numbers)
    if (date_order := options.get_selection("dates", (table.key,))) and not options.dates:
        _prompt_date_order(table, options)
    return parse_timestamps(
        table.columns[indices[0]].texts, options.dates or date_order, table.name
    )


def validate_order_is_known(
    report: TableReport,
    options: ImportOptions,
    times: tuple[AmbiguousTimestamp | None, AmbiguousTimestamp | None],
    conflict: str,
    is_later_row_newer: bool,
) -> None:
    """Raise `InputError`, beginning with `conflict`, unless one of two answers is clearly newer."""
    old_time, new_time = times
    if old_time and new_time:
        if new_time.is_certainly_before(old_time) or new_time.is_certainly_not_before(old_time):
            return
        _prompt_date_order(report.table, options)
        raise InputError(
            f"{conflict}. Which is later depends on whether the day or the month comes first.",
            'Say so with dates="day-first" or "month-first" (--dates).',
        )
    if report.mapping.find_columns("time") and (old_time or new_time or not is_later_row_newer):
        raise InputError(f"{conflict}, and one of the two has no date that can be read.")
    if not is_later_row_newer:
        raise InputError(f"{conflict}. Keep one, or tell them apart with a round or a timestamp.")
