"""The abstract interface that every question kind implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_quantity
from elicit_widgets.study.kinds.fields import AnswerFields, QuestionFields, QuestionKindOptions
from elicit_widgets.study.values import Value, parse_number

Levels = Sequence[float]


class CdfPoints(NamedTuple):
    """Increasing `values` and their cumulative probabilities `levels`, strictly between 0 and 1."""

    values: Sequence[float]
    levels: Sequence[float]


class QuestionKind(ABC):
    """Parses, validates and converts the questions and answers of one kind.

    A kind is stateless, and `KINDS` holds its only instance.

    Attributes:
        name: The value of `Question.kind`, as the study file stores it.
        spec: The struct of the kind-specific `Question` fields, with their defaults.
        implied_by: The `Question` field that selects this kind when `kind` is omitted.
        requires_implying_field: Whether clearing the `implied_by` field changes a question's kind.
        defining_fields: The `Question` fields that are needed to interpret an answer in a file.
        takes_percentiles: Whether an answer's value is one percentile per study level.
        gives_percentiles: Whether percentiles can be computed from an answer, so that it is scored,
            corrected and pooled.
        is_quantity: Whether the question asks about a number, with a unit and a distribution.
    """

    name: ClassVar[str]
    spec: ClassVar[type[QuestionKindOptions]]
    implied_by: ClassVar[str] = ""
    requires_implying_field: ClassVar[bool] = False
    defining_fields: ClassVar[tuple[str, ...]] = ()
    takes_percentiles: ClassVar[bool] = False
    gives_percentiles: ClassVar[bool] = False
    is_quantity: ClassVar[bool] = True

    @abstractmethod
    def parse_kind_options(self, question: QuestionFields) -> dict[str, Any]:
        """Return the kind-specific fields of `question` in stored form, or raise `InputError`."""

    @abstractmethod
    def convert_options_unit(self, question: QuestionFields, factor: float) -> dict[str, Any]:
        """Return the kind-specific fields of `question` that have a unit, times `factor`."""

    @abstractmethod
    def get_answer_schema(self, question: QuestionFields, levels: Levels) -> Sequence[float | str]:
        """Return the levels, cuts or names that define the meaning of an answer to `question`."""

    @abstractmethod
    def parse_answer_value(
        self, raw_value: object, question: QuestionFields, levels: Levels
    ) -> Value:
        """Return `raw_value` in stored form, or raise `InputError` if its shape is wrong."""

    @abstractmethod
    def list_answer_numbers(self, value: Any) -> Sequence[float | None]:
        """Return each number in the stored `value`, with None for a missing one."""

    @abstractmethod
    def is_answer_incomplete(self, value: Any) -> bool:
        """Return whether `value` lacks a required number, so that it can only be a draft."""

    @abstractmethod
    def find_answer_error(self, value: Any, question: QuestionFields, levels: Levels) -> str | None:
        """Return why the complete `value` is invalid for `question`, or None if it is valid."""

    @abstractmethod
    def is_answer_well_formed(self, answer: AnswerFields, levels: Levels) -> bool:
        """Return whether the stored `answer` has this kind's shape, which fails after damage."""

    @abstractmethod
    def convert_answer_unit[AnswerT: AnswerFields](self, answer: AnswerT, factor: float) -> AnswerT:
        """Return `answer` with its values multiplied by the unit conversion `factor`."""

    def parse_truth(self, question: QuestionFields) -> float | str:
        """Return the truth of `question`, which must not be None, validated and in stored form."""
        truth = parse_number(question.truth, f"The truth of question {question.id!r}")
        question.validate_within_limits("The truth", [truth])
        if question.count and not truth.is_integer():
            raise InputError(f"The truth of question {question.id!r} is a count, so it is whole.")
        return truth

    def get_default_wording(self, question: QuestionFields) -> str:
        """Return the wording for a `question` that has neither text nor title."""
        return question.id

    def format_truth(self, question: QuestionFields) -> str:
        return format_quantity(question.truth, question.unit)

    def find_import_error(self, value: Any, question: QuestionFields, levels: Levels) -> str | None:
        """Return an error in `value` for which an imported table row is rejected, or None.

        A row with any other error is imported, so that it can be corrected later.
        """
        return self.find_answer_error(value, question, levels)

    def compute_percentiles(
        self, value: Any, question: QuestionFields, levels: Levels
    ) -> tuple[float, ...]:
        """Return the percentiles of the valid `value` at `levels`.

        This needs `gives_percentiles`.
        """
        raise NotImplementedError

    def get_bin_edges(self, question: QuestionFields) -> Sequence[float]:
        """Return the finite edges of the bins for which an answer gives masses, if it has any."""
        return ()

    def list_open_bin_indices(self, question: QuestionFields) -> list[int]:
        """Return the indices of the bins whose outer edge in `get_bin_edges` is an assumption."""
        return []

    def compute_cdf_points(self, value: Any, question: QuestionFields, levels: Levels) -> CdfPoints:
        """Return the CDF points that `value` implies, which may be too few for a fit."""
        if not self.gives_percentiles:
            return CdfPoints((), ())
        return CdfPoints(self.compute_percentiles(value, question, levels), levels)

    def get_presentation_fields(self, question: QuestionFields, layout: str = "") -> dict[str, Any]:
        """Return the `Answer` fields that record how `question` was presented, such as its cuts."""
        return {}

    def answer_matches_question_format(
        self, answer: AnswerFields, question: QuestionFields
    ) -> bool:
        """Return whether `answer` was entered for the current kind and structure of `question`."""
        return answer.kind == question.kind

    def is_answer_empty(self, value: Any) -> bool:
        """Return whether the answer `value` is None or holds no number."""
        return value is None or all(number is None for number in self.list_answer_numbers(value))
