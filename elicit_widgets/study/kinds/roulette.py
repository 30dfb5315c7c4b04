"""Roulette questions, in which chips of equal probability are allocated to bounded bins."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.study.kinds.base import Levels
from elicit_widgets.study.kinds.binned import BinnedQuestionKind, list_edges_between_limits
from elicit_widgets.study.kinds.fields import QuestionFields
from elicit_widgets.study.values import Value, parse_iterable_as_tuple, parse_number

MAX_CHIPS = 1000


class RouletteQuestionKind(BinnedQuestionKind):
    """The roulette question kind, whose answer is a tuple with one chip count per bin."""

    name = "roulette"
    max_bin_count = 30

    def parse_kind_options(self, question: QuestionFields) -> dict[str, Any]:
        label, (low, high) = f"question {question.id!r}", question.limits
        if not isfinite(high - low):
            raise InputError(f"The bins of {label} need a lower and an upper bound.")
        if question.log and low <= 0:
            raise InputError(f"On a log scale, the bins of {label} need a lower bound above 0.")
        return super().parse_kind_options(question)

    def list_stated_edges(self, question: QuestionFields) -> tuple[float, ...]:
        return list_edges_between_limits(question)

    def get_bin_edges(self, question: QuestionFields) -> Sequence[float]:
        return self.list_stated_edges(question)

    def get_answer_schema(self, question: QuestionFields, levels: Levels) -> Sequence[float]:
        return self.list_stated_edges(question)

    def parse_answer_value(
        self, raw_value: object, question: QuestionFields, levels: Levels
    ) -> Value:
        label, bin_count = f"The answer to {question.id!r}", len(question.cuts) + 1
        chips = tuple(
            0.0 if chip_count is None else parse_number(chip_count, label)
            for chip_count in parse_iterable_as_tuple(raw_value, label)
        )
        if len(chips) != bin_count:
            raise InputError(f"{label} needs chips for {bin_count} bins, not {len(chips)}.")
        if not all(
            chip_count.is_integer() and 0 <= chip_count <= MAX_CHIPS for chip_count in chips
        ):
            raise InputError(f"{label} needs whole numbers of chips, from 0 to {MAX_CHIPS:,}.")
        return chips

    def is_answer_empty(self, value: Any) -> bool:
        return value is None or not any(value)

    def find_answer_error(self, value: Any, question: QuestionFields, levels: Levels) -> str | None:
        return None if any(value) else "no chip is placed"

    def get_empty_tail_mass(self, value: Any) -> float:
        return 0.25
