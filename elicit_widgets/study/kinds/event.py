"""Question kinds that ask for the probability of an event, a statement or several outcomes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from msgspec import field

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_list, format_number
from elicit_widgets.study.kinds.base import Levels, QuestionKind
from elicit_widgets.study.kinds.fields import AnswerFields, QuestionFields, QuestionKindOptions
from elicit_widgets.study.values import Value, normalize_id, parse_number, parse_text

MAX_OUTCOMES = 12
SUM_TOLERANCE = 0.02 + 1e-9  # so that three probabilities of 33% are accepted
BOOLEAN_VALUES = {
    **dict.fromkeys(("1", "1.0", "yes", "y", "true", "t"), 1.0),
    **dict.fromkeys(("0", "0.0", "no", "n", "false", "f"), 0.0),
}


class EventQuestionOptions(QuestionKindOptions, frozen=True):
    """The names of an event's outcomes, which are empty for a yes-or-no event."""

    outcomes: tuple[str, ...] = field(name="outcomes", default=())


def parse_optional_probability(value: object, label: str) -> float | None:
    """Return `value` as a float from 0 to 1, or None. `label` names it in the `InputError`."""
    if value is not None and not 0 <= parse_number(value, label) <= 1:
        raise InputError(f"{label} must be a probability from 0 to 1, not {value}.")
    return None if value is None else parse_number(value, label)


def find_probability_sum_error(probabilities: Iterable[float]) -> str | None:
    """Return a phrase with the sum of `probabilities` if it is not 1 within `SUM_TOLERANCE`."""
    if abs((total := sum(probabilities)) - 1) > SUM_TOLERANCE:
        return f"the chances add up to {format_number(100 * total)}%, not 100%"
    return None


def _parse_outcome(value: object, outcomes: Sequence[str], label: str) -> str:
    """Return the item of `outcomes` that equals `value`, ignoring case, or raise `InputError`."""
    text = normalize_id(parse_text(value, label))
    for outcome in outcomes:
        if text.casefold() == outcome.casefold():
            return outcome
    raise InputError(f"{label} names {text!r}, but the outcomes are {format_list(outcomes, 12)}.")


def order_probabilities_by_outcome(
    value: Any, question: QuestionFields
) -> tuple[float | None, ...]:
    """Return the probabilities in `value` in the order of `question.outcomes`.

    Outcomes are matched by name, and renamed outcomes by their relative order.
    """
    if not question.outcomes:
        return tuple(value)
    renamed = (
        probability for outcome, probability in value.items() if outcome not in question.outcomes
    )
    return tuple(
        value[outcome] if outcome in value else next(renamed) for outcome in question.outcomes
    )


class ProbabilityQuestionKind(QuestionKind):
    """Base class for kinds whose answer is a 1-tuple of a probability, or one per outcome name."""

    is_quantity = False

    def convert_options_unit(self, question: QuestionFields, factor: float) -> dict[str, Any]:
        return {}

    def get_answer_schema(self, question: QuestionFields, levels: Levels) -> Sequence[float | str]:
        return (self.name, *question.outcomes)

    def parse_answer_value(
        self, raw_value: object, question: QuestionFields, levels: Levels
    ) -> Value:
        label, outcomes = f"The answer to {question.id!r}", question.outcomes
        if outcomes and isinstance(raw_value, Mapping):
            by_outcome = {
                _parse_outcome(key, outcomes, label): item for key, item in raw_value.items()
            }
            raw_value = [by_outcome.get(outcome) for outcome in outcomes]
        items = (
            raw_value
            if isinstance(raw_value, Sequence) and not isinstance(raw_value, str)
            else [raw_value]
        )
        if len(items) != (len(outcomes) or 1):
            expected = (
                f"a chance for each of {format_list(outcomes, 12)}" if outcomes else "one chance"
            )
            raise InputError(f"{label} needs {expected}.")
        probabilities = tuple(parse_optional_probability(item, label) for item in items)
        return dict(zip(outcomes, probabilities, strict=True)) if outcomes else probabilities

    def list_answer_numbers(self, value: Any) -> Sequence[float | None]:
        return tuple(value.values() if isinstance(value, dict) else value)

    def is_answer_incomplete(self, value: Any) -> bool:
        return None in self.list_answer_numbers(value)

    def find_answer_error(self, value: Any, question: QuestionFields, levels: Levels) -> str | None:
        return find_probability_sum_error(value.values()) if question.outcomes else None

    def is_answer_well_formed(self, answer: AnswerFields, levels: Levels) -> bool:
        probabilities = self.list_answer_numbers(answer.value)
        is_complete = answer.draft or None not in probabilities
        return is_complete and all(0 <= (probability or 0) <= 1 for probability in probabilities)

    def answer_matches_question_format(
        self, answer: AnswerFields, question: QuestionFields
    ) -> bool:
        has_all_outcomes = answer.value is None or len(answer.value) == (
            len(question.outcomes) or 1
        )
        return super().answer_matches_question_format(answer, question) and has_all_outcomes

    def convert_answer_unit[AnswerT: AnswerFields](self, answer: AnswerT, factor: float) -> AnswerT:
        return answer


class EventQuestionKind(ProbabilityQuestionKind):
    """The question kind for a yes-or-no event, or for several mutually exclusive outcomes."""

    name: ClassVar[str] = "event"
    spec: ClassVar[type[QuestionKindOptions]] = EventQuestionOptions
    implied_by: ClassVar[str] = "outcomes"
    defining_fields: ClassVar[tuple[str, ...]] = ("outcomes",)
    boolean_labels: ClassVar[tuple[str, str]] = ("no", "yes")

    def parse_kind_options(self, question: QuestionFields) -> dict[str, Any]:
        label, raw_outcomes = f"The outcomes of question {question.id!r}", question.outcomes
        if raw_outcomes is not None and (
            isinstance(raw_outcomes, str) or not hasattr(raw_outcomes, "__iter__")
        ):
            raise InputError(f"{label} must be a list of names, not {raw_outcomes!r}.")
        outcomes = (
            ()
            if raw_outcomes is None
            else tuple(normalize_id(parse_text(outcome, label)) for outcome in raw_outcomes)
        )
        if len(outcomes) == 1 or len(outcomes) > MAX_OUTCOMES:
            raise InputError(f"{label} must be 2 to {MAX_OUTCOMES} names, or none for yes or no.")
        if len(
            {outcome.casefold() for outcome in outcomes if outcome and ";" not in outcome}
        ) < len(outcomes):
            raise InputError(f"{label} must differ, and none can be empty or hold a semicolon.")
        return {"outcomes": outcomes}

    def parse_truth(self, question: QuestionFields) -> float | str:
        label = f"The truth of question {question.id!r}"
        if question.outcomes:
            return _parse_outcome(question.truth, question.outcomes, label)
        if (truth := BOOLEAN_VALUES.get(str(question.truth).strip().lower())) is None:
            no, yes = self.boolean_labels
            raise InputError(f"{label} must be {yes} or {no}, not {question.truth!r}.")
        return truth

    def format_truth(self, question: QuestionFields) -> str:
        return (
            str(question.truth) if question.outcomes else self.boolean_labels[int(question.truth)]
        )


class StatementQuestionKind(EventQuestionKind):
    """The question kind that asks for the probability that a statement is true."""

    name = "statement"
    spec = QuestionKindOptions
    implied_by = ""
    defining_fields = ()
    boolean_labels = ("false", "true")

    def parse_kind_options(self, question: QuestionFields) -> dict[str, Any]:
        return {}
