"""The table codec for roulette questions, which have one row per bin."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, ClassVar

from elicit_widgets.formats.tables.kinds.base import AnswerCells, TableAnswer
from elicit_widgets.formats.tables.kinds.binned import BinnedCodec, order_parts_by_bin
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.base import Levels
from elicit_widgets.study.kinds.binned import format_bin_name
from elicit_widgets.study.kinds.roulette import RouletteQuestionKind
from elicit_widgets.study.question import Question


class RouletteCodec(BinnedCodec):
    """Reads and writes the chips in each bin."""

    kind = RouletteQuestionKind.name
    value_columns = ("chips",)
    header_aliases: ClassVar[Mapping[str, tuple[str, ...]]] = {"bin": ("bins",), "chips": ()}

    def format_rows(self, answer: Answer, question: Question, levels: Levels) -> list[AnswerCells]:
        bins = zip(pairwise(answer.cuts), answer.value, strict=True)
        return [{"bin": format_bin_name(*bounds), "chips": int(chips)} for bounds, chips in bins]

    def matches_answer(self, answer: TableAnswer) -> bool:
        return any(part.field == "chips" for part in answer.parts.values())

    def parse_value(self, answer: TableAnswer, question: Question, draft: bool) -> Any:
        parts = order_parts_by_bin(answer, question)
        chips = [part and answer.context.parse_number(part.cell) for part in parts]
        return chips if any(chips) else None
