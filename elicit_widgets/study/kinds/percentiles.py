"""Percentile questions, which ask for one number per study level."""

from collections.abc import Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

from msgspec import field

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_ordinal
from elicit_widgets.study.kinds.base import Levels, QuestionKind
from elicit_widgets.study.kinds.fields import AnswerFields, QuestionFields, QuestionKindOptions
from elicit_widgets.study.values import (
    OptionalBounds,
    Value,
    convert_unit_value,
    parse_bounds,
    parse_iterable_as_tuple,
    parse_number,
)


class PercentileQuestionOptions(QuestionKindOptions, frozen=True):
    """The scoring range and overshoot of a percentile question, and whether it is a count."""

    intrinsic_range: OptionalBounds = field(name="intrinsic_range", default=(None, None))
    overshoot: OptionalBounds = field(name="overshoot", default=(None, None))
    count: bool = field(name="count", default=False)


def _parse_overshoot_pair(values: object, label: str) -> tuple[float | None, ...]:
    pair = (
        (values,) * 2
        if values is None or isinstance(values, Real)
        else parse_iterable_as_tuple(values, label)
    )
    sides = tuple(None if side is None else parse_number(side, label) for side in pair)
    if len(sides) != 2 or any(side is not None and side <= 0 for side in sides):
        raise InputError(f"{label} must be a number above 0, or a pair of them.")
    return sides


def find_percentile_validation_error(
    values: Sequence[float], question: QuestionFields, levels: Levels, *, allow_ties: bool = False
) -> str | None:
    """Return why the percentiles `values` cannot be scored, or None.

    `allow_ties` accepts any tie.
    """
    for index, (low, high) in enumerate(pairwise(values)):
        if low > high or (
            low == high and not allow_ties and not question.allows_tied_percentiles_at(low)
        ):
            pair = (
                f"the {format_ordinal(levels[index])} and {format_ordinal(levels[index + 1])} "
                f"percentiles"
            )
            if low > high:
                return f"{pair} are crossed: they must rise"
            return f"{pair} are tied, which only a count or a bound allows"
    for end_index in (0, -1):
        if error := question.find_out_of_range_error(values[end_index]):
            return f"the {format_ordinal(levels[end_index])} percentile {error}"
    return None


class PercentileQuestionKind(QuestionKind):
    """The default question kind, whose answer is a tuple with one percentile per study level."""

    name = "percentiles"
    spec = PercentileQuestionOptions
    takes_percentiles = gives_percentiles = True

    def parse_kind_options(self, question: QuestionFields) -> dict[str, Any]:
        label = f"question {question.id!r}"
        bounds = parse_bounds(question.intrinsic_range, f"The intrinsic range of {label}")
        question.validate_within_limits("The intrinsic range", bounds)
        overshoot = _parse_overshoot_pair(question.overshoot, f"The overshoot of {label}")
        return {"intrinsic_range": bounds, "overshoot": overshoot, "count": question.count}

    def convert_options_unit(self, question: QuestionFields, factor: float) -> dict[str, Any]:
        return {
            "intrinsic_range": tuple(
                convert_unit_value(bound, factor) for bound in question.intrinsic_range
            )
        }

    def get_answer_schema(self, question: QuestionFields, levels: Levels) -> Sequence[float]:
        return levels

    def parse_answer_value(
        self, raw_value: object, question: QuestionFields, levels: Levels
    ) -> Value:
        label = f"The answer to {question.id!r}"
        values = parse_iterable_as_tuple(raw_value, label)
        if len(values) != len(levels):
            raise InputError(f"{label} needs {len(levels)} percentiles, not {len(values)}.")
        return tuple(None if value is None else parse_number(value, label) for value in values)

    def list_answer_numbers(self, value: Any) -> Sequence[float | None]:
        return tuple(value)

    def is_answer_incomplete(self, value: Any) -> bool:
        return None in value

    def find_answer_error(self, value: Any, question: QuestionFields, levels: Levels) -> str | None:
        return find_percentile_validation_error(value, question, levels)

    def find_import_error(self, value: Any, question: QuestionFields, levels: Levels) -> str | None:
        return find_percentile_validation_error(value, question, levels, allow_ties=True)

    def is_answer_well_formed(self, answer: AnswerFields, levels: Levels) -> bool:
        value = answer.value
        is_complete = answer.draft or None not in value
        return isinstance(value, tuple) and len(value) == len(levels) and is_complete

    def convert_answer_unit[AnswerT: AnswerFields](self, answer: AnswerT, factor: float) -> AnswerT:
        if answer.value is None:
            return answer
        return answer._replace(
            value=tuple(convert_unit_value(number, factor) for number in answer.value)
        )

    def compute_percentiles(
        self, value: Any, question: QuestionFields, levels: Levels
    ) -> tuple[float, ...]:
        return tuple(value)
