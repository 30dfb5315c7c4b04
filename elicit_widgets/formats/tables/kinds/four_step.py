"""The table codec for four-step questions, and the detection of their columns.

Headers such as "min" and "best" are ambiguous, so only a complete set of four is accepted.
"""

import re
from typing import Any

from elicit_widgets.formats.tables.columns import (
    FieldKey,
)
from elicit_widgets.formats.tables.kinds.base import (
    AnswerCells,
    TableAnswer,
    TableCodec,
    strip_unit,
)
from elicit_widgets.formats.tables.kinds.percentiles import COUNT_COLUMN
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.base import Levels
from elicit_widgets.study.kinds.four_step import STEPS, FourStepQuestionKind
from elicit_widgets.study.question import Question

_SPELLINGS = {
    "low": "low(?:est|er)?|min(?:imum)?",
    "high": "high(?:est)?|upper|max(?:imum)?",
    "best": "best|most likely",
    "confidence": "conf(?:idence)?",
}
_SEPARATOR = r"[\s_:.\-–—\[(,|/]+"
_STEP = "|".join(f"(?P<{step}>{pattern})" for step, pattern in _SPELLINGS.items())
_STEP_LABEL = rf"(?:{_STEP})(?:[ _](?:plausible|realistic|bound|value|estimate|guess|level))*"
_PATTERNS = (
    re.compile(
        rf"(?:(?P<question>.*?){_SEPARATOR})??{_STEP_LABEL}[)\]]?(?: ?\([^()]*\)| ?%)?", re.I
    ),
    re.compile(rf"{_STEP_LABEL}{_SEPARATOR}(?P<question>.+)", re.I),
)


def parse_step_header(heading: str) -> tuple[str, str] | None:
    """Return the question and step in `heading`, or None. The question is "" in a long table."""
    for pattern in _PATTERNS:
        if match := pattern.fullmatch(heading[:1000]):
            return match["question"] or "", next(step for step in STEPS if match[step])
    return None


def find_step_columns(header: list[str]) -> dict[str, dict[FieldKey, int]]:
    """Return the column index of each step, by question.

    The shorter heading takes precedence, so "low" is chosen over "lower_bound".
    """
    columns: dict[str, dict[FieldKey, int]] = {}
    for index in sorted(range(len(header)), key=lambda index: len(header[index])):
        if parsed := parse_step_header(header[index]):
            columns.setdefault(parsed[0], {}).setdefault(parsed[1], index)
    complete_ids = [question for question, steps in columns.items() if len(steps) == len(STEPS)]
    return {
        question_id: columns[question_id]
        for question_id in sorted(
            complete_ids, key=lambda question_id: min(columns[question_id].values())
        )
    }


class FourStepCodec(TableCodec):
    """Reads and writes an answer as one row, with one column per step."""

    kind = FourStepQuestionKind.name
    field_columns = (COUNT_COLUMN,)
    value_columns = STEPS
    implies_kind = True

    def format_rows(self, answer: Answer, question: Question, levels: Levels) -> list[AnswerCells]:
        return [dict(answer.value)]

    def parse_value(self, answer: TableAnswer, question: Question, draft: bool) -> Any:
        *cells, confidence = map(answer.get_cell, STEPS)
        parse_number = answer.context.parse_number
        values = [
            parse_number(strip_unit(cell, question.unit), fraction=question.is_fraction)
            for cell in cells
        ]
        return [*values, parse_number(confidence, fraction=True)]
