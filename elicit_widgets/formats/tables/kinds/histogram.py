"""The table codec for histogram questions, which have one row per bin."""

from itertools import pairwise
from typing import Any

from elicit_widgets.formats.tables.bins import has_two_edges
from elicit_widgets.formats.tables.kinds.base import AnswerCells, TableAnswer
from elicit_widgets.formats.tables.kinds.binned import BinnedCodec, order_parts_by_bin
from elicit_widgets.formats.tables.kinds.probabilities import parse_probability
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.base import Levels
from elicit_widgets.study.kinds.binned import format_bin_name
from elicit_widgets.study.kinds.histogram import HistogramQuestionKind
from elicit_widgets.study.kinds.intervals import INTERVAL_LETTERS, IntervalQuestionKind
from elicit_widgets.study.question import Question


class HistogramCodec(BinnedCodec):
    """Reads and writes the probability of each bin. The bins can be an interval question's."""

    kind = HistogramQuestionKind.name

    def format_rows(self, answer: Answer, question: Question, levels: Levels) -> list[AnswerCells]:
        bins = zip(pairwise(answer.cuts), answer.value, strict=True)
        return [
            {"bin": format_bin_name(*bounds), "probability": probability}
            for bounds, probability in bins
        ]

    def matches_answer(self, answer: TableAnswer) -> bool:
        return any(
            part.label_column != "outcome" and has_two_edges(part.label)
            for part in answer.parts.values()
        )

    def accepts_question(self, question: Question) -> bool:
        return question.kind in (self.kind, IntervalQuestionKind.name)

    def parse_value(self, answer: TableAnswer, question: Question, draft: bool) -> Any:
        probabilities = [
            part and parse_probability(part.cell, part.field, answer.context.parse_number)
            for part in order_parts_by_bin(answer, question)
        ]
        if set(probabilities) == {None}:
            return None
        if question.kind == self.kind:
            return probabilities
        return dict(zip(INTERVAL_LETTERS, probabilities, strict=False))
