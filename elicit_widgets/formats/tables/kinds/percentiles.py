"""The table codec for percentile questions, which have one column per level."""

from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.cells import Cell, cell_to_text
from elicit_widgets.formats.tables.columns import (
    QuestionFieldColumns,
    parse_number_cell,
)
from elicit_widgets.formats.tables.kinds.base import (
    AnswerCells,
    TableAnswer,
    TableCodec,
    strip_unit,
)
from elicit_widgets.formatting import format_ordinal
from elicit_widgets.number_parsing import NumberParser
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.base import Levels
from elicit_widgets.study.kinds.event import BOOLEAN_VALUES
from elicit_widgets.study.kinds.percentiles import (
    PercentileQuestionKind,
    find_percentile_validation_error,
)
from elicit_widgets.study.question import Question


def _parse_is_count_cell(cell: Cell, parse_number: NumberParser) -> bool:
    if (text := cell_to_text(cell)).lower() not in BOOLEAN_VALUES:
        raise InputError(f"Whether it is a count must be yes or no, not {text[:40]!r}.")
    return bool(BOOLEAN_VALUES[text.lower()])


COUNT_COLUMN = QuestionFieldColumns("count", ("is_count",), _parse_is_count_cell)


def _sort_if_filled_in_by_column(
    values: list[float], answer: TableAnswer
) -> tuple[list[float], InputError | None]:
    """Offer to sort `values` if they ascend by column although their levels do not.

    Returns:
        The values to use, and a hint for the error if they stay crossed.
    """
    by_level = dict(zip(sorted(answer.levels), values, strict=True))
    if values == sorted(values) or [by_level[level] for level in answer.levels] != sorted(values):
        return values, None
    order = ", ".join(map(format_ordinal, answer.levels))
    if answer.context.prompt_swap(order):
        return sorted(values), None
    return values, InputError(
        f" It seems to be filled in from low to high, but the columns are in the order {order}.",
        "swap=True (--swap) puts such answers in order.",
    )


class PercentileCodec(TableCodec):
    """Reads and writes an answer as one row. It is the default codec, so it matches none."""

    kind = PercentileQuestionKind.name
    field_columns = (
        QuestionFieldColumns("intrinsic_range", ("range_low", "range_high"), parse_number_cell),
        QuestionFieldColumns("overshoot", ("overshoot_low", "overshoot_high"), parse_number_cell),
        COUNT_COLUMN,
    )

    def format_rows(self, answer: Answer, question: Question, levels: Levels) -> list[AnswerCells]:
        return [dict(zip(levels, answer.value, strict=True))]

    def parse_value(self, answer: TableAnswer, question: Question, draft: bool) -> Any:
        context, levels, is_fraction = answer.context, sorted(answer.levels), question.is_fraction
        cells = [answer.get_cell(level) for level in levels]
        unit = question.unit or context.existing_questions.get(question.id, question).unit
        if unit and "%" not in unit:
            cells = [strip_unit(cell, unit) for cell in cells]
        values = [context.parse_number(cell, fraction=is_fraction) for cell in cells]
        if not (present := [value for value in values if value is not None]):
            return None
        if not is_fraction and "%" not in unit and "%" in str(cells):
            context.percent_question_ids[question.id] = None
        if not question.kind_definition.takes_percentiles:
            raise InputError(f"Question {question.id!r} asks for {question.kind}, not percentiles.")
        if draft or len(present) < len(values):
            return values
        present, hint = _sort_if_filled_in_by_column(present, answer)
        # Ties are imported for later correction. Any other misordering must be fixed in the file.
        if problem := find_percentile_validation_error(present, question, levels, allow_ties=True):
            message = f"In {answer.expert}'s answer to {question.id!r}, {problem}."
            raise (
                InputError(message + hint.message, hint.keyword_hint)
                if hint
                else InputError(message)
            )
        return present
