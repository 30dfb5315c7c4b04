"""Finds what free text must not disclose: experts' names and true values."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from elicit_widgets.study.anonymization.name_matching import (
    PersonNameFinder,
    Span,
    find_emails_and_titled_names,
    join_with_matches_masked,
    split_at_spans,
)
from elicit_widgets.study.state.lineage import QuestionVersion

_NUMBER = re.compile(
    r"(?:\d{1,3}(?:[ \u00a0\u202f'’]\d{3})+(?:[.,]\d+)?|\d(?:[\d.,]*\d)?)(?:[eE][-+]?\d+)?"
)
_SAME_QUESTION_TOLERANCE = 0.02


class QuestionTruth(NamedTuple):
    """A true value: its magnitude in one unit, or the name of an event's outcome."""

    question_id: str
    value: float | str


def list_truth_in_all_units(
    question_id: str, versions: Sequence[QuestionVersion]
) -> list[QuestionTruth]:
    """Return the true value of the last of `versions`, in each unit that the question has had."""
    latest = versions[-1].question
    if not latest.is_seed:
        return []
    if not latest.kind_definition.is_quantity:
        return [QuestionTruth(question_id, latest.truth)] if latest.outcomes else []
    factors = {version.factor or 1.0 for version in versions}
    return [QuestionTruth(question_id, abs(latest.truth / factor)) for factor in factors]


def _parse_with_each_decimal_separator(text: str) -> list[float]:
    """Return the value of `text` for each decimal separator ("." or ",") with which it is valid."""
    values = []
    for separator in ".,":
        with suppress(ValueError):
            digits = re.sub(rf"[^\deE+\-{separator}]", "", text)
            is_grouped = not re.search(rf"[^\deE+\-{separator}](?!\d{{3}}(?!\d))", text)
            values += [float(digits.replace(",", "."))] if is_grouped else []
    return values


class SensitiveTextFinder:
    """Finds experts' `names` and questions' `truths` in free text."""

    def __init__(self, names: Iterable[str], truths: Iterable[QuestionTruth]) -> None:
        self._name_finder, self._truths = PersonNameFinder(names), set(truths)

    def _matches_true_value(self, number: str, question_id: str) -> bool:
        """Return whether `number` is within 2% of the truth of `question_id`, or is any truth."""
        return any(
            math.isclose(
                value,
                truth.value,
                rel_tol=_SAME_QUESTION_TOLERANCE if truth.question_id == question_id else 1e-9,
            )
            for value in _parse_with_each_decimal_separator(number)
            for truth in self._truths
            if not isinstance(truth.value, str)
        )

    def find_name_and_truth_spans(self, text: str, question_id: str) -> list[Span]:
        """Return the spans of names and true values in `text`, which is about `question_id`."""
        matches = [
            match
            for match in _NUMBER.finditer(text)
            if self._matches_true_value(match[0], question_id)
        ]
        for truth in self._truths:
            if truth.question_id == question_id and isinstance(truth.value, str):
                matches += re.finditer(rf"(?<!\w){re.escape(truth.value)}(?!\w)", text, re.I)
        return [*self._name_finder.find_in_free_text(text), *(match.span() for match in matches)]

    def split_at_sensitive_spans(self, text: str, question_id: str) -> list[str]:
        """Split `text` so that odd indices hold names, true values and other personal details."""
        return split_at_spans(
            text,
            self.find_name_and_truth_spans(text, question_id) + find_emails_and_titled_names(text),
        )

    def suggest_redaction(self, text: str, question_id: str) -> str:
        """Return `text` with names, true values and personal details replaced by placeholders.

        If any number is a true value, all numbers are removed. Otherwise a reader who knows the
        original could tell from the gap which number is true.
        """
        spans = self.find_name_and_truth_spans(text, question_id) + find_emails_and_titled_names(
            text
        )
        numbers = list(_NUMBER.finditer(text))
        if any(self._matches_true_value(number[0], question_id) for number in numbers):
            spans += [number.span() for number in numbers]
        return join_with_matches_masked(split_at_spans(text, spans))


def list_numeric_truths_of_all_versions(
    versions: Mapping[str, Sequence[QuestionVersion]],
) -> list[QuestionTruth]:
    """Return the numeric true value of each of `versions`, in the unit in which it was entered."""
    return [
        QuestionTruth(question_id, abs(version.question.truth))
        for question_id, history in versions.items()
        for version in history
        if version.question.is_seed and version.question.kind_definition.is_quantity
    ]
