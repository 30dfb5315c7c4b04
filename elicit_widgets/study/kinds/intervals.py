"""Interval questions, which ask for the probabilities of ranges.

The cuts define intervals that are lettered from A. A range is a run of adjacent intervals.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

from msgspec import field

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.study.kinds.base import CdfPoints, Levels, QuestionKind
from elicit_widgets.study.kinds.fields import AnswerFields, QuestionFields, QuestionKindOptions
from elicit_widgets.study.values import (
    Finite,
    Probabilities,
    Value,
    convert_unit_value,
    parse_increasing_numbers,
    parse_number,
)

INTERVAL_LETTERS = "ABCDEFGH"
ORDERINGS = ("maxlog", "minlog", "random")
LAYOUTS = ("same-page", "separate-pages")


class IntervalQuestionOptions(QuestionKindOptions, frozen=True):
    """The cuts of an interval question, and the order and layout in which its ranges are asked."""

    cuts: tuple[Finite, ...] = field(name="cuts", default=())
    ordering: str = field(name="ordering", default="maxlog")
    layout: str = field(name="layout", default="same-page")


def _is_range_name(name: object, interval_count: int) -> bool:
    """Return whether `name` is a run, such as "BC", of some but not all interval letters."""
    letters = INTERVAL_LETTERS[:interval_count]
    return isinstance(name, str) and name in letters and name not in ("", letters)


def parse_range_probabilities(value: object, interval_count: int, label: str) -> Probabilities:
    """Validate `value` as a mapping from range names, such as "AB", to probabilities or None."""
    if not isinstance(value, Mapping):
        raise InputError(f'{label} must map intervals to probabilities, such as {{"A": 0.2}}.')
    probabilities: Probabilities = {}
    for interval, raw_value in value.items():
        if not _is_range_name(interval, interval_count):
            raise InputError(
                f"{label} names {interval!r}. An interval is a run of the letters "
                f"{INTERVAL_LETTERS[:interval_count]}, but not all of them."
            )
        probabilities[interval] = parsed = (
            None if raw_value is None else parse_number(raw_value, label)
        )
        if parsed is not None and not 0 <= parsed <= 1:
            raise InputError(f"{label} gives {interval} a probability of {parsed:g}, not 0 to 1.")
    return probabilities


def convert_range_names_to_spans(range_names: Iterable[str]) -> tuple[tuple[int, int], ...]:
    """Convert each of `range_names` to its (start, end) edge indices, such as (1, 3) for "BC"."""
    return tuple(
        (INTERVAL_LETTERS.index(name[0]), INTERVAL_LETTERS.index(name[-1]) + 1)
        for name in range_names
    )


def convert_spans_to_range_names(spans: Iterable[tuple[int, int]]) -> list[str]:
    """Convert each (start, end) in `spans` to its range name, such as "BC" for (1, 3)."""
    return [INTERVAL_LETTERS[start:end] for start, end in spans]


class IntervalQuestionKind(QuestionKind):
    """The interval question kind, whose answer maps range names to probabilities."""

    name = "intervals"
    spec = IntervalQuestionOptions
    implied_by = "cuts"
    requires_implying_field = True
    defining_fields = ("cuts", "layout")

    def parse_kind_options(self, question: QuestionFields) -> dict[str, Any]:
        label = f"question {question.id!r}"
        cuts = (
            ()
            if question.cuts is None
            else parse_increasing_numbers(question.cuts, f"The cuts of {label}")
        )
        validate_choice(f"The ordering of {label}", question.ordering, ORDERINGS)
        validate_choice(f"The layout of {label}", question.layout, LAYOUTS)
        if not cuts:
            raise InputError(f"The ranges of {label} need at least one cut between them.")
        if len(cuts) >= len(INTERVAL_LETTERS):
            raise InputError(
                f"The cuts of {label} make more than {len(INTERVAL_LETTERS)} intervals."
            )
        if any(cut in question.limits for cut in cuts):
            raise InputError(f"A cut of {label} lies on a bound, which leaves an empty interval.")
        question.validate_within_limits("A cut", cuts)
        return {"cuts": cuts, "ordering": question.ordering, "layout": question.layout}

    def convert_options_unit(self, question: QuestionFields, factor: float) -> dict[str, Any]:
        return {"cuts": tuple(convert_unit_value(cut, factor) for cut in question.cuts)}

    def get_answer_schema(self, question: QuestionFields, levels: Levels) -> Sequence[float]:
        return question.cuts

    def parse_answer_value(
        self, raw_value: object, question: QuestionFields, levels: Levels
    ) -> Value:
        return parse_range_probabilities(
            raw_value, len(question.cuts) + 1, f"The answer to {question.id!r}"
        )

    def list_answer_numbers(self, value: Any) -> Sequence[float | None]:
        return tuple(value.values())

    def is_answer_incomplete(self, value: Any) -> bool:
        return False  # any range may be omitted

    def find_answer_error(self, value: Any, question: QuestionFields, levels: Levels) -> str | None:
        return None  # incoherent probabilities are what the analysis measures

    def is_answer_well_formed(self, answer: AnswerFields, levels: Levels) -> bool:
        return isinstance(answer.value, dict) and all(
            _is_range_name(name, len(answer.cuts) + 1) and 0 <= (probability or 0) <= 1
            for name, probability in answer.value.items()
        )

    def convert_answer_unit[AnswerT: AnswerFields](self, answer: AnswerT, factor: float) -> AnswerT:
        return answer._replace(
            cuts=tuple(convert_unit_value(cut, factor) or 0.0 for cut in answer.cuts)
        )

    def compute_cdf_points(self, value: Any, question: QuestionFields, levels: Levels) -> CdfPoints:
        """Return CDF points from the normalized single-interval probabilities in `value`."""
        probabilities = [value.get(letter) for letter in INTERVAL_LETTERS[: len(question.cuts) + 1]]
        if None in probabilities or not any(probabilities):
            return CdfPoints((), ())
        cdf_values = (round(total / sum(probabilities), 12) for total in accumulate(probabilities))
        points = {
            cut: level
            for cut, level in zip(question.cuts, cdf_values, strict=False)
            if 0 < level < 1
        }
        return CdfPoints(tuple(points), tuple(points.values()))

    def get_presentation_fields(self, question: QuestionFields, layout: str = "") -> dict[str, Any]:
        validate_choice("layout", layout or question.layout, LAYOUTS)
        return {"cuts": question.cuts, "layout": layout or question.layout}

    def answer_matches_question_format(
        self, answer: AnswerFields, question: QuestionFields
    ) -> bool:
        return (
            super().answer_matches_question_format(answer, question)
            and answer.cuts == question.cuts
        )
