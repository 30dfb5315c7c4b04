"""Finds the rows of a mapped table that are not responses: remarks, tests and abandoned forms."""

import re
from collections.abc import Collection, Sequence

from elicit_widgets.formats.tables.mapping import TableMapping
from elicit_widgets.formats.tables.table import ROUND_TITLE, SECTION_TITLE, Table


def find_non_response_rows(table: Table, mapping: TableMapping) -> dict[int, str]:
    """Return why each remark, section title or test response is left out, by row index."""
    reasons = {}
    # A lone id is a question without answers, or else an expert who skipped every question.
    id_indices = mapping.find_columns("question") or mapping.find_columns("expert", "expert")
    has_sections = any(
        column.heading == SECTION_TITLE and column.role in ("question", "expert")
        for column in mapping.columns
    )
    for row_index, index in table.single_cell_rows.items():
        if (
            has_sections
            or row_index in table.block_title_rows
            or ROUND_TITLE.fullmatch(table.columns[index].texts[row_index])
        ):
            reasons[row_index] = "a section's title"
        elif index not in id_indices and mapping.columns[index].field not in (
            "probability",
            "percent",
        ):
            reasons[row_index] = "only a remark"
    for index in mapping.find_columns("status", "status"):
        for row_index, text in enumerate(table.columns[index].texts):
            if re.fullmatch(table.survey.rejected_statuses, text.lower()):
                reasons[row_index] = f"its {table.headings[index]} is {text!r}, so it is no answer"
    return reasons


def find_abandoned_rows(
    table: Table, mapping: TableMapping, keys: Sequence[object], answered_rows: Collection[int]
) -> dict[int, str]:
    """Return why each unfinished response is left out, if one with the same key is finished.

    Args:
        keys: The expert and round of each row.
    """
    survey = table.survey
    indices = (
        mapping.find_columns("time")
        if survey.dates_only_finished
        else mapping.find_columns("status", "finished")
    )
    unfinished = {
        row_index
        for index in indices
        for row_index, text in enumerate(table.columns[index].texts)
        if text.lower() in survey.unfinished_values
    }
    finished = {
        keys[index]: index for index in answered_rows if unfinished and index not in unfinished
    }
    return {
        index: f"unfinished, while row {table.row_numbers[finished[keys[index]]]} is finished"
        for index in unfinished
        if keys[index] in finished
    }
