"""A class's answers and scores on the questions whose truths have been revealed."""

import random
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from elicit_widgets.analysis.probabilities import is_event_question
from elicit_widgets.formatting import Table
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.assessments import from_analysis_scale
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import CLASS_PURPOSE, StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.study.values import Value
from elicit_widgets.training.question_bank import find_built_in_question
from elicit_widgets.training.scoring import (
    AnswerScore,
    build_set_scores_table,
    estimate_baseline_loss,
    is_scorable,
    score_answer,
)

_COLORS = "Amber Azure Coral Golden Indigo Jade Lilac Olive Ruby Scarlet Silver Teal"
_ANIMALS = (
    "Badger Bison Crane Dolphin Falcon Ferret Gecko Heron Ibex Jaguar Koala Lemur Lynx Marten Moth "
    "Newt Otter Owl Panda Puffin Raven Seal Tapir Wren"
)
_NICKNAMES = [" ".join(pair) for pair in product(_COLORS.split(), _ANIMALS.split())]


def assign_nicknames(state: StudyState) -> dict[str, str]:
    """Return a unique nickname for each expert id.

    Nicknames disclose neither the ids nor the order of joining, and are stable across renames.
    """
    assigned: dict[str, str] = {}
    for index, expert in enumerate(state.experts):
        rng = random.Random(state.id + state.renames["expert"].get_original_id(expert))
        candidates = (rng.choice(_NICKNAMES) for _ in range(20))
        unused = (candidate for candidate in candidates if candidate not in assigned)
        assigned[next(unused, f"{rng.choice(_NICKNAMES)} {index + 1}")] = expert
    return {expert: nickname for nickname, expert in assigned.items()}


def get_question_set_name(question: Question) -> str:
    return question.section or "Other questions"


def is_revealed_to_class(state: StudyState, question_id: str) -> bool:
    """Return whether `question_id` is revealed and no member can still answer it."""
    if not state.questions[question_id].is_seed or state.feedback == "never":
        return False
    if not any(
        question_id in revealed_ids for revealed_ids in state.revealed.values()
    ) or state.list_unlocked_respondents(question_id):
        return False
    return state.is_question_closed(question_id) or all(
        state.is_truth_revealed(expert, question_id) for expert in state.experts
    )


def get_feedback_answers(state: StudyState, expert: str) -> dict[str, Value]:
    """Return the unadjusted seed answers of `expert` that feedback may use, by question id.

    In a class, only revealed seeds are included, so that the next set's truths stay hidden.
    """
    return {
        question.id: answer.value
        for question in state.list_interview_questions()
        if is_scorable(question) and (answer := state.get_uncorrected_answer(expert, question.id))
        if state.purpose != CLASS_PURPOSE or state.is_truth_revealed(expert, question.id)
    }


def _get_or_estimate_baseline_loss(state: StudyState, question: Question) -> float | None:
    """Return the bank's baseline loss, or estimate it from the answers to a custom `question`."""
    if entry := find_built_in_question(question):
        return entry.baseline_loss
    if not question.kind_definition.gives_percentiles:
        return None
    answers = (
        state.get_valid_percentiles(expert, question.id) for expert in state.list_included_experts()
    )
    return estimate_baseline_loss(
        question, [value for answer in answers if answer for value in answer]
    )


def score_member_answers(
    state: StudyState, expert: str, questions: list[Question]
) -> dict[str, AnswerScore]:
    """Score the valid answers of `expert` to the scorable `questions`, by question id."""
    return {
        question.id: score_answer(
            question, answer.value, state.levels, _get_or_estimate_baseline_loss(state, question)
        )
        for question in questions
        if is_scorable(question) and (answer := state.get_valid_answer(expert, question.id))
    }


def build_member_score_table(state: StudyState, scores: dict[str, AnswerScore]) -> Table:
    sets: dict[str, list[AnswerScore]] = {}
    for question_id, score in scores.items():
        sets.setdefault(get_question_set_name(state.questions[question_id]), []).append(score)
    return build_set_scores_table("Your sets", sets)


class CalibrationClassResults:
    """A class's answers, scores and pool. It reads only the truths of the `revealed` questions."""

    def __init__(self, study: Study) -> None:
        self._study, self.state = study, study.create_snapshot()
        state = self.state
        self.revealed = [
            question
            for question in state.list_interview_questions()
            if is_revealed_to_class(state, question.id)
        ]
        self.nicknames = assign_nicknames(state)
        self.members = state.list_included_experts()
        self._baseline_losses = {
            question.id: _get_or_estimate_baseline_loss(state, question)
            for question in self.revealed
        }

    def get_answers(self, question: Question) -> dict[str, Any]:
        """Return the valid answers to `question`, keyed by member id."""
        answers = (
            (member, self.state.get_valid_answer(member, question.id)) for member in self.members
        )
        return {member: answer.value for member, answer in answers if answer}

    def _score_answer(self, question: Question, value: Any) -> AnswerScore:
        return score_answer(question, value, self.state.levels, self._baseline_losses[question.id])

    @cached_property
    def member_scores(self) -> dict[str, dict[str, AnswerScore]]:
        """The scores by member id and question id. Members with no score are omitted."""
        scores: dict[str, dict[str, AnswerScore]] = {}
        for question in filter(is_scorable, self.revealed):
            for member, value in self.get_answers(question).items():
                scores.setdefault(member, {})[question.id] = self._score_answer(question, value)
        return scores

    @cached_property
    def revealed_results(self) -> StudyResults:
        """The study's results, computed from the revealed questions only."""
        revealed_study = self._study.copy()
        for question in self.state.list_included_questions():
            if question not in self.revealed:
                revealed_study.exclude(question=question.id, reason="Not yet revealed")
        return StudyResults(revealed_study)

    @cached_property
    def pooled_answers(self) -> dict[str, Any]:
        """The pool's answer by question id, each fitted to the other revealed questions only."""
        results, pooled = self.revealed_results, {}
        if results.has_percentiles:
            rows = results.predict_held_out_seeds(results.panel)
            for question, row in zip(results.panel.questions, rows, strict=True):
                pooled[question.id] = from_analysis_scale(row, question.log).clip(*question.limits)
        if results.probability_panel.events:
            probabilities, event_indices = (
                results.probability_pool.predict_held_out_seeds(),
                results.probability_panel.outcome_rows.question,
            )
            for index, event in enumerate(results.probability_panel.events):
                pooled[event.id] = probabilities[event_indices == index]
        return {
            question_id: tuple(row.tolist())
            for question_id, row in pooled.items()
            if np.isfinite(row).all()
        }

    @cached_property
    def pool_scores(self) -> dict[str, AnswerScore]:
        scores = {}
        for question_id, values in self.pooled_answers.items():
            question = self.state.questions[question_id].to_percentile_question()
            has_outcomes = is_event_question(question) and question.outcomes
            value = dict(zip(question.outcomes, values, strict=True)) if has_outcomes else values
            scores[question_id] = self._score_answer(question, value)
        return scores
