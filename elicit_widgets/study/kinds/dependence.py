"""Dependence questions: the probability that two quantities are on the same side of the median."""

from collections.abc import Sequence
from typing import Any

from msgspec import field

from elicit_widgets.errors import InputError
from elicit_widgets.study.kinds.base import Levels
from elicit_widgets.study.kinds.event import ProbabilityQuestionKind
from elicit_widgets.study.kinds.fields import QuestionFields, QuestionKindOptions
from elicit_widgets.study.values import parse_id


class DependenceQuestionOptions(QuestionKindOptions, frozen=True):
    """The ids of the two questions that a dependence question relates."""

    between: tuple[str, str] = field(name="between", default=("", ""))


class DependenceQuestionKind(ProbabilityQuestionKind):
    """The question kind that asks for the concordance probability of two quantities."""

    name = "dependence"
    spec = DependenceQuestionOptions
    implied_by = "between"
    defining_fields = ("between",)

    def parse_kind_options(self, question: QuestionFields) -> dict[str, Any]:
        raw_ids = question.between
        is_list = not isinstance(raw_ids, str) and hasattr(raw_ids, "__iter__")
        pair = (
            tuple(parse_id(raw_id, "a question") for raw_id in raw_ids if raw_id not in (None, ""))
            if is_list
            else ()
        )
        if len(pair) != 2 or pair[0] == pair[1]:
            raise InputError(f"Question {question.id!r} must be between two different questions.")
        return {"between": pair}

    def parse_truth(self, question: QuestionFields) -> float | str:
        raise InputError(f"Question {question.id!r} is on dependence, which has no true value.")

    def get_answer_schema(self, question: QuestionFields, levels: Levels) -> Sequence[float | str]:
        """Return only the kind's name, because the ids of the pair can be renamed."""
        return (self.name,)

    def get_default_wording(self, question: QuestionFields) -> str:
        return "How are {} and {} related, if at all?".format(*question.between)
