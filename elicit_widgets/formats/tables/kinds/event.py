"""The table codecs for events and statements, which have one row per outcome."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.cells import Cell, cell_to_text
from elicit_widgets.formats.tables.columns import (
    QuestionFieldColumns,
)
from elicit_widgets.formats.tables.kinds.base import AnswerCells, TableAnswer, TableCodec
from elicit_widgets.formats.tables.kinds.probabilities import parse_probability
from elicit_widgets.formats.tables.mapping import PROBABILITY_FIELDS
from elicit_widgets.number_parsing import NumberParser, is_missing_value, is_number
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.base import Levels
from elicit_widgets.study.kinds.event import (
    BOOLEAN_VALUES,
    EventQuestionKind,
    ProbabilityQuestionKind,
    StatementQuestionKind,
    order_probabilities_by_outcome,
)
from elicit_widgets.study.question import Question


def _parse_outcomes_cell(cell: Cell, parse_number: NumberParser) -> tuple[str, ...]:
    return tuple(part.strip() for part in cell_to_text(cell).split(";") if part.strip())


class ProbabilityCodec(TableCodec):
    """Base class for the codecs of `ProbabilityQuestionKind`s. `EventCodec` reads their rows."""

    def format_rows(self, answer: Answer, question: Question, levels: Levels) -> list[AnswerCells]:
        pairs = zip(
            question.outcomes or [""],
            order_probabilities_by_outcome(answer.value, question),
            strict=True,
        )
        return [{"outcome": outcome, "probability": probability} for outcome, probability in pairs]

    def parse_truth(self, cell: Cell, question: Question, parse_number: NumberParser) -> Any:
        text = cell_to_text(cell)
        if text.casefold() in map(str.casefold, question.outcomes):
            return text
        if is_missing_value(cell) or (is_number(text) and not question.outcomes):
            return super().parse_truth(cell, question, parse_number)
        return text

    def is_coded_truth(self, cell: Cell, question: Question) -> bool:
        is_known = cell_to_text(cell).lower() in BOOLEAN_VALUES or is_missing_value(cell)
        return not (is_known or question.outcomes)

    def format_truth(self, question: Question) -> Any:
        return question.kind_definition.format_truth(question)


class EventCodec(ProbabilityCodec):
    """Reads a probability, or one row for each named outcome."""

    kind = EventQuestionKind.name
    field_columns = (QuestionFieldColumns("outcomes", ("event_outcomes",), _parse_outcomes_cell),)
    value_columns = PROBABILITY_FIELDS
    label_column = "outcome"
    header_aliases: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "outcome": (),
        "probability": ("prob", "chance"),
        "percent": ("probability%", "chance%", "probabilitypercent"),
    }
    implies_kind = True

    def matches_answer(self, answer: TableAnswer) -> bool:
        return super().matches_answer(answer) or bool(answer.parts)

    def accepts_question(self, question: Question) -> bool:
        return isinstance(question.kind_definition, ProbabilityQuestionKind)

    def parse_value(self, answer: TableAnswer, question: Question, draft: bool) -> Any:
        parse_number = answer.context.parse_number
        if not answer.parts:
            field = next(field for field in PROBABILITY_FIELDS if answer.get_cell(field) != "")
            return parse_probability(answer.cells[field], field, parse_number)
        if not question.outcomes:
            raise InputError(f"Question {question.id!r} has no named outcomes.")
        return {
            part.label.casefold(): parse_probability(part.cell, part.field, parse_number)
            for part in answer.parts.values()
        }

    def fill_missing_fields(
        self, question_id: str, fields: dict[str, Any], answers: Sequence[TableAnswer]
    ) -> list[str]:
        spellings: dict[str, str] = {}
        for part in (part for answer in answers for part in answer.parts.values()):
            spellings.setdefault(part.label.casefold(), part.label)
        if spellings:
            fields.setdefault("event_outcomes", tuple(spellings.values()))
        return []


class StatementCodec(ProbabilityCodec):
    """Writes the probability that a statement is true."""

    kind = StatementQuestionKind.name
