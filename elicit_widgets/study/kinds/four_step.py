"""The IDEA protocol's four-step question: lowest value, highest value, best guess, confidence."""

from collections.abc import Mapping, Sequence
from math import exp, log
from typing import Any

from msgspec import field

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import round_significant
from elicit_widgets.study.kinds.base import Levels, QuestionKind
from elicit_widgets.study.kinds.fields import AnswerFields, QuestionFields, QuestionKindOptions
from elicit_widgets.study.values import (
    MAX_MAGNITUDE,
    Value,
    convert_unit_value,
    parse_iterable_as_tuple,
    parse_number,
)

STEPS = ("low", "high", "best", "confidence")
MIN_CONFIDENCE = 0.1
_STEP_LABELS = {"low": "the lowest value", "best": "the best guess", "high": "the highest value"}


class FourStepQuestionOptions(QuestionKindOptions, frozen=True):
    """The kind-specific field of a four-step question: whether its quantity is a count."""

    count: bool = field(name="count", default=False)


def find_order_or_range_error(value: Mapping[str, float], question: QuestionFields) -> str | None:
    """Return why the numbers in `value` are out of order or out of range, or None. Ties pass."""
    if not value["low"] <= value["best"] <= value["high"]:
        return "the best guess must lie between the lowest and the highest value"
    for step, label in _STEP_LABELS.items():
        if error := question.find_out_of_range_error(value[step]):
            return f"{label} {error}"
    return None


def _parse_confidence(value: float, label: str) -> float:
    """Return the confidence `value` as a fraction. 60 and 0.6 are equal, since 1% is too low."""
    fraction = value if value <= 1 else round_significant(value / 100, 15)
    if not MIN_CONFIDENCE <= fraction <= 1:
        raise InputError(f"{label} needs a confidence from 10% to 100%, not {value:g}.")
    return fraction


def _extrapolate_percentile(
    best: float, endpoint: float, factor: float, question: QuestionFields
) -> float:
    """Scale the distance from `best` to `endpoint` by `factor`, within the limits of `question`."""
    if question.log:
        value = best * exp(max(-230, min(230, factor * log(endpoint / best))))
    else:
        value = best + factor * (endpoint - best)
    lower, upper = question.limits
    return min(max(round_significant(value, 14), lower, -MAX_MAGNITUDE), upper, MAX_MAGNITUDE)


class FourStepQuestionKind(QuestionKind):
    """The four-step question kind, whose answer maps each of `STEPS` to a number."""

    name = "four-step"
    spec = FourStepQuestionOptions
    gives_percentiles = True

    def parse_kind_options(self, question: QuestionFields) -> dict[str, Any]:
        return {"count": question.count}

    def convert_options_unit(self, question: QuestionFields, factor: float) -> dict[str, Any]:
        return {}

    def get_answer_schema(self, question: QuestionFields, levels: Levels) -> Sequence[float | str]:
        return STEPS

    def parse_answer_value(
        self, raw_value: object, question: QuestionFields, levels: Levels
    ) -> Value:
        label = f"The answer to {question.id!r}"
        if isinstance(raw_value, Mapping) and set(raw_value) <= set(STEPS):
            raw_value = [raw_value.get(step) for step in STEPS]
        if isinstance(raw_value, Mapping) or len(
            items := parse_iterable_as_tuple(raw_value, label)
        ) != len(STEPS):
            raise InputError(
                f'{label} needs "low", "high", "best" and "confidence", in that order.'
            )
        *values, confidence = (
            None if item is None else parse_number(item, label) for item in items
        )
        fraction = None if confidence is None else _parse_confidence(confidence, label)
        return dict(zip(STEPS, (*values, fraction), strict=True))

    def list_answer_numbers(self, value: Any) -> Sequence[float | None]:
        return tuple(value.values())

    def is_answer_incomplete(self, value: Any) -> bool:
        return None in value.values()

    def find_answer_error(self, value: Any, question: QuestionFields, levels: Levels) -> str | None:
        if error := find_order_or_range_error(value, question):
            return error
        for step in ("low", "high"):
            if value[step] == value["best"] and not question.allows_tied_percentiles_at(
                value[step]
            ):
                return (
                    f"{_STEP_LABELS[step]} and the best guess are tied, which only a count or a "
                    "bound allows"
                )
        return None

    def find_import_error(self, value: Any, question: QuestionFields, levels: Levels) -> str | None:
        return find_order_or_range_error(value, question)

    def is_answer_well_formed(self, answer: AnswerFields, levels: Levels) -> bool:
        value = answer.value
        has_all_steps = isinstance(value, dict) and tuple(value) == STEPS
        return has_all_steps and (
            answer.draft or (None not in value.values() and value["confidence"] > 0)
        )

    def convert_answer_unit[AnswerT: AnswerFields](self, answer: AnswerT, factor: float) -> AnswerT:
        if answer.value is None:
            return answer
        scaled = {step: convert_unit_value(answer.value[step], factor) for step in _STEP_LABELS}
        return answer._replace(value=answer.value | scaled)

    def compute_percentiles(
        self, value: Any, question: QuestionFields, levels: Levels
    ) -> tuple[float, ...]:
        """Extrapolate `value` to `levels`, splitting its confidence evenly at the best guess."""
        return tuple(
            _extrapolate_percentile(
                value["best"],
                value["low" if level < 0.5 else "high"],
                abs(2 * level - 1) / value["confidence"],
                question,
            )
            for level in levels
        )
