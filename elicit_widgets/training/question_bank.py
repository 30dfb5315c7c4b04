"""The question bank for the calibration trainer and the calibration class."""

import csv
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, groupby, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from elicit_widgets.errors import InputError
from elicit_widgets.formats.reading import load_study
from elicit_widgets.formatting import format_quantity
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.training.scoring import estimate_baseline_loss, is_scorable

QUESTION_MIXES = {"ranges": "Ranges", "statements": "True or false", "both": "Both in turn"}
_BASELINE_LOSS_LIMITS = 0.25, 2.0  # so that no topic is impossible or trivial
_PLAUSIBLE_FACTOR = 5  # beyond the extreme truths of a topic
_PLAUSIBLE_FACTOR_NO_TOPIC = 100  # either side of the truth
_TIE_TOLERANCE = 0.03

_Row = dict[str, str]


class TrainingQuestion(NamedTuple):
    """A seed question in a bank, with the metadata for selecting and scoring it.

    Attributes:
        source: The citation to show after the truth is revealed.
        fact_ids: The ids of the quantities whose values are disclosed by revealing this question.
        baseline_loss: The loss that scores 0 points.
        plausible_range: An answer entirely outside this range is probably in the wrong unit.
    """

    question: Question
    topic: str = ""
    source: str = ""
    fact_ids: frozenset[str] = frozenset()
    baseline_loss: float | None = None
    plausible_range: tuple[float, float] | None = None

    def get_unit_warning(self, values: Sequence[float] | None) -> str:
        """Return a warning if `values` lie entirely outside `plausible_range`, otherwise "".

        The warning omits the direction of the error, which would be a hint.
        """
        if not values or not self.plausible_range:
            return ""
        if values[-1] >= self.plausible_range[0] and values[0] <= self.plausible_range[1]:
            return ""
        unit = self.question.unit
        return (
            f"Check the unit. Your range is {format_quantity(values[0], unit)} to "
            f"{format_quantity(values[-1], unit)}, which is very unusual for such a question."
        )


def read_question_bank(bank: Any) -> list[TrainingQuestion]:
    """Return the scorable seeds of `bank`: a study, a source to load, or None for the built-in."""
    if bank is None:
        return list(_load_built_in_bank().values())
    study = bank if isinstance(bank, Study) else load_study(bank)
    if not (
        entries := [
            _to_training_question(question)
            for question in study.questions.values()
            if is_scorable(question)
        ]
    ):
        raise InputError("A bank needs questions that have a truth, and ask for a range or chance.")
    return entries


def find_built_in_question(question: Question) -> TrainingQuestion | None:
    """Return the built-in entry for `question` if its kind, unit, scale and truth are unchanged."""
    entry = _load_built_in_bank().get(question.id)
    if entry is None:
        return None
    original, current = (
        (version.kind, version.unit, version.scale, version.truth)
        for version in (entry.question, question)
    )
    return entry if original == current else None


def _to_training_question(question: Question) -> TrainingQuestion:
    """Return the built-in entry for `question`, or else a new entry with no topic.

    A quantity that can be negative gets no plausible range, since a ratio is meaningless near 0.
    """
    plausible_range = None
    if question.kind_definition.takes_percentiles and (question.log or question.limits[0] >= 0):
        truth = question.truth
        plausible_range = (
            (truth / _PLAUSIBLE_FACTOR_NO_TOPIC, truth * _PLAUSIBLE_FACTOR_NO_TOPIC)
            if truth
            else None
        )
    return find_built_in_question(question) or TrainingQuestion(
        question, plausible_range=plausible_range
    )


@cache
def _load_built_in_bank() -> dict[str, TrainingQuestion]:
    def get_topic_key(row: _Row) -> tuple[str, str]:
        return row["topic"], row["unit"]

    with (Path(__file__).parents[1] / "data/bank.csv").open(encoding="utf-8", newline="") as file:
        rows = sorted(csv.DictReader(file), key=get_topic_key)
    entries: list[TrainingQuestion] = []
    for _, grouped_rows in groupby(rows, get_topic_key):
        topic_rows = list(grouped_rows)
        entries += [
            *(_create_range_question(row, topic_rows) for row in topic_rows),
            *_create_statement_questions(topic_rows),
        ]
    return {entry.question.id: entry for entry in entries}


def _create_range_question(row: _Row, topic_rows: list[_Row]) -> TrainingQuestion:
    """Create the percentile question for `row`.

    The baseline loss uses only the other `topic_rows`, so it is independent of the row's truth.
    """
    bounds = float(row["lower_bound"]), float(row["upper_bound"] or "inf")
    question = Question(
        row["id"], row["text"], row["unit"], row["scale"], bounds, float(row["truth"])
    )
    other_truths = [float(other_row["truth"]) for other_row in topic_rows if other_row is not row]
    baseline_loss = float(
        np.clip(estimate_baseline_loss(question, other_truths) or 0, *_BASELINE_LOSS_LIMITS)
    )
    truths = [*other_truths, question.truth]
    plausible_range = (
        (min(truths) / _PLAUSIBLE_FACTOR, max(truths) * _PLAUSIBLE_FACTOR)
        if min(truths) > 0
        else None
    )
    source = f"Source: {row['source']}; {row['date']}"
    return TrainingQuestion(
        question, row["topic"], source, frozenset([row["id"]]), baseline_loss, plausible_range
    )


def _create_statement_questions(topic_rows: list[_Row]) -> Iterator[TrainingQuestion]:
    """Yield true-or-false questions that compare deterministic random pairs of `topic_rows`."""
    rows = sorted(topic_rows, key=lambda row: random.Random(row["id"]).random())
    for first, second in zip(rows[::2], rows[1::2], strict=False):
        first_truth, second_truth = float(first["truth"]), float(second["truth"])
        if abs(first_truth - second_truth) < _TIE_TOLERANCE * max(
            abs(first_truth), abs(second_truth)
        ):
            continue
        text = f"{first['subject']} exceeds {second['subject']}."
        question = Question(
            f"{first['id']} or {second['id'].removeprefix(second['topic']).strip()}",
            text[0].upper() + text[1:],
            kind="statement",
            truth=first_truth > second_truth,
        )
        values = " and ".join(
            format_quantity(value, first["unit"]) for value in (first_truth, second_truth)
        )
        source = f"They are {values}. Source: {first['source']}"
        yield TrainingQuestion(
            question, first["topic"], source, frozenset([first["id"], second["id"]])
        )


def shuffle_bank(entries: list[TrainingQuestion], seed: int | None) -> list[TrainingQuestion]:
    """Return `entries` in a random order that cycles through the topics."""
    topics: dict[tuple[str, str], list[TrainingQuestion]] = {}
    for entry in random.Random(seed).sample(entries, len(entries)):
        topics.setdefault((entry.topic, entry.question.kind), []).append(entry)
    return [entry for entry in chain(*zip_longest(*topics.values())) if entry]


def classify_question_mix(questions: Iterable[Question]) -> str:
    """Return "ranges" or "statements" if all `questions` are of that type, otherwise "both"."""
    kinds = {
        "ranges" if question.kind_definition.is_quantity else "statements" for question in questions
    }
    return kinds.pop() if len(kinds) == 1 else "both"


def list_unused_questions(
    entries: list[TrainingQuestion], state: StudyState, mix: str
) -> list[TrainingQuestion]:
    """Return the `entries` in `mix` that no question in `state` duplicates or discloses."""
    used_ids = state.questions
    used_facts = {
        fact for entry in entries if entry.question.id in used_ids for fact in entry.fact_ids
    }
    return [
        entry
        for entry in entries
        if entry.question.id not in used_ids and not entry.fact_ids & used_facts
        if mix in ("both", classify_question_mix([entry.question]))
    ]


def select_next_question(
    entries: list[TrainingQuestion], state: StudyState, mix: str
) -> TrainingQuestion | None:
    """Select an unused entry, or None, preferring a change of kind and then a change of topic."""
    last = list(state.questions.values())[-1:]
    recent_topics = {
        entry.topic for entry in entries if entry.question.id in list(state.questions)[-5:]
    }
    return min(
        list_unused_questions(entries, state, mix),
        key=lambda entry: (
            classify_question_mix([entry.question]) == classify_question_mix(last),
            entry.topic in recent_topics,
        ),
        default=None,
    )
