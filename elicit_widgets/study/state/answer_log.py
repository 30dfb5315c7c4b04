"""The answer history of a study, and queries for the answers that are in effect."""

from collections.abc import Iterator, Mapping
from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_count, format_list
from elicit_widgets.study import events
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.catalog import QuestionCatalog
from elicit_widgets.study.state.configuration import ConfigurationState
from elicit_widgets.study.state.feedback import SeenFeedbackLog
from elicit_widgets.study.state.import_history import AmbiguousTimestamp
from elicit_widgets.study.state.panel import ExpertPanelState
from elicit_widgets.study.state.part import AnswerRewrite, IdRename, StatePartWithAnswers

MAX_ROUNDS = 20


class AnswerValidationCache:
    """Caches each answer's validation result until the answer or its question is replaced.

    A state shares this cache with its snapshots, because every render validates every answer.
    """

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], tuple[Answer, Question, str | None]] = {}

    def get_error(
        self, answer: Answer, question: Question, levels: tuple[float, ...]
    ) -> str | None:
        """Return the cached result of `answer.find_validation_error(question, levels)`."""
        key = answer.expert, answer.question
        cached = self._entries.get(key)
        if cached is None or cached[0] is not answer or cached[1] is not question:
            cached = self._entries[key] = (
                answer,
                question,
                answer.find_validation_error(question, levels),
            )
        return cached[2]


class AnswerLog(StatePartWithAnswers):
    """Holds the rounds and the answer history.

    An expert's effective answer is their last complete answer from before any reveal of the truth.
    """

    event_types = (events.RoundOpened,)

    def __init__(
        self,
        catalog: QuestionCatalog,
        panel: ExpertPanelState,
        configuration: ConfigurationState,
        feedback: SeenFeedbackLog,
    ) -> None:
        self._catalog, self._panel = catalog, panel
        self._configuration, self._feedback = configuration, feedback
        self.answers: dict[tuple[str, str], list[Answer]] = {}
        self.retired_answers: list[Answer] = []
        self.round_start_times: dict[int, str] = {}
        self._error_cache = AnswerValidationCache()
        # by round, question, expert
        self._effective: list[dict[str, dict[str, Answer | None]]] = [{}]

    def apply_event(self, event: events.StudyEvent, time: str, revision: int) -> None:
        match event:
            case events.RoundOpened(round):
                self._extend_rounds(round)
                self.round_start_times[round] = time

    def handle_expert_rename(self, rename: IdRename) -> None:
        self.retired_answers = list(map(rename.map_answer_expert, self.retired_answers))
        super().handle_expert_rename(rename)

    def handle_question_rename(self, rename: IdRename) -> None:
        self.retired_answers = list(map(rename.map_answer_question, self.retired_answers))
        super().handle_question_rename(rename)

    def add_answer(self, answer: Answer) -> None:
        """Append `answer` to its history, and update the effective answers from its round on."""
        if answer.round != len(self._effective):
            self._extend_rounds(answer.round)
        history = self.answers.setdefault((answer.expert, answer.question), [])
        history.append(answer)
        if len(history) > 1 and history[-2].round > answer.round:
            history.sort(key=lambda entry: entry.round)
        if not answer.draft and not answer.after_reveal:
            for round in range(answer.round, len(self._effective) + 1):
                column = self._effective[round - 1].setdefault(answer.question, {})
                if round > answer.round and self._has_complete_answer_in_round(history, round):
                    break
                column[answer.expert] = None if answer.value is None else answer

    def rewrite_answers(self, rewrite: AnswerRewrite) -> None:
        answers = [rewrite(answer) for history in self.answers.values() for answer in history]
        self.answers, self._effective = {}, [{} for _ in self._effective]
        for answer in answers:
            if answer.retired:
                self.retired_answers.append(answer)
            else:
                self.add_answer(answer)

    @staticmethod
    def _has_complete_answer_in_round(history: list[Answer], round: int) -> bool:
        return any(
            answer.round == round and not answer.draft and not answer.after_reveal
            for answer in history
        )

    def _extend_rounds(self, round: int) -> None:
        """Add rounds up to `round`, each starting with the previous one's effective answers."""
        if not 1 <= round <= MAX_ROUNDS:
            raise ValueError(f"round {round}")
        while self.round < round:
            self._effective.append(
                {question_id: dict(answers) for question_id, answers in self._effective[-1].items()}
            )

    @property
    def round(self) -> int:
        return len(self._effective)

    def find_round_at_time(self, timestamp: AmbiguousTimestamp) -> int:
        """Return the latest round that may have been open at `timestamp`."""
        later_rounds = (
            round
            for round, time in self.round_start_times.items()
            if timestamp.is_certainly_before(AmbiguousTimestamp.from_iso(time))
        )
        return min(later_rounds, default=self.round + 1) - 1

    def validate_round_or_get_latest(self, round: int | None) -> int:
        """Return `round`, or the latest if it is None. An unknown round raises `InputError`."""
        if round is not None and round not in range(1, self.round + 1):
            raise InputError(f"The study has no round {round!r}: its latest is {self.round}.")
        return self.round if round is None else int(round)

    def get_latest_answer(self, expert_id: str, question_id: str) -> Answer | None:
        """Return the last answer or draft of `expert_id` made before the truth was revealed."""
        history = self.answers.get((expert_id, question_id), ())
        return next((answer for answer in reversed(history) if not answer.after_reveal), None)

    def get_effective_answer(
        self, expert_id: str, question_id: str, round: int | None = None
    ) -> Answer | None:
        """Return the complete answer in effect in `round`, which may come from an earlier round."""
        return self._effective[round - 1 if round else -1].get(question_id, {}).get(expert_id)

    def is_answer_reviewed(self, expert_id: str, question_id: str, round: int) -> bool:
        """Return whether `expert_id` answered, confirmed or skipped `question_id` in `round`."""
        history = self.answers.get((expert_id, question_id), [])
        return self._has_complete_answer_in_round(history, round)

    def is_review_due(self, expert_id: str, question_id: str) -> bool:
        """Return whether `expert_id` has an unlocked answer or skip from an earlier round only."""
        return (
            self.round > 1
            and not self.is_answer_reviewed(expert_id, question_id, self.round)
            and not self._feedback.is_truth_revealed(expert_id, question_id)
            and self.get_answer_status(expert_id, question_id) in ("answered", "skipped")
        )

    def get_answers_by_expert(self, question_id: str, round: int) -> Mapping[str, Answer | None]:
        """Return the effective answers in `round` by expert id, with None for a skip."""
        return self._effective[round - 1].get(question_id, {})

    def list_answers_by_question_then_expert(
        self, question_ids: list[str], expert_ids: list[str], round: int
    ) -> list[Answer | None]:
        """Return a flat list of each expert's effective answer or None, question by question."""
        columns = (self.get_answers_by_expert(question_id, round) for question_id in question_ids)
        return [answer for column in columns for answer in map(column.get, expert_ids)]

    def compute_percentiles(self, question_id: str, value: Any) -> tuple[float, ...]:
        """Return the percentiles, at the levels of the study, of the valid answer `value`."""
        question = self._catalog.questions[question_id]
        return question.kind_definition.compute_percentiles(
            value, question, self._configuration.levels
        )

    def list_last_answer_per_round(self, expert_id: str, question_id: str) -> list[Answer]:
        """Return each round's last complete answer of `expert_id`, then any pending draft."""
        history = self.answers.get((expert_id, question_id), [])
        by_round = {
            answer.round: answer
            for answer in history
            if not answer.draft and not answer.after_reveal
        }
        answers, latest = list(by_round.values()), self.get_latest_answer(expert_id, question_id)
        if latest and latest.draft and not latest.is_blank:
            answers.append(latest)
        return answers

    def list_respondents(self, question_id: str) -> list[str]:
        """Return the ids of the experts with an answer or draft to `question_id` in any round."""
        return [
            expert_id
            for expert_id in self._panel.experts
            if any(
                answer.value is not None
                for answer in self.list_last_answer_per_round(expert_id, question_id)
            )
        ]

    def has_answered(self, expert_id: str) -> bool:
        answers = (
            answer
            for question_id in self._catalog.questions
            for answer in self.list_last_answer_per_round(expert_id, question_id)
        )
        return any(answer.value is not None for answer in answers)

    def get_valid_answer(
        self, expert_id: str, question_id: str, round: int | None = None
    ) -> Answer | None:
        """Return the effective answer in `round`, or None if it is missing or now invalid."""
        answer = self.get_effective_answer(expert_id, question_id, round)
        is_valid = answer and not self._error_cache.get_error(
            answer, self._catalog.questions[question_id], self._configuration.levels
        )
        return answer if is_valid else None

    def get_valid_percentiles(
        self, expert_id: str, question_id: str, round: int | None = None
    ) -> tuple[float, ...] | None:
        answer = self.get_valid_answer(expert_id, question_id, round)
        return self.compute_percentiles(question_id, answer.value) if answer else None

    def get_uncorrected_answer(
        self, expert_id: str, question_id: str, round: int | None = None
    ) -> Answer | None:
        """Return the valid answer, or its predecessor if it was adopted from a correction."""
        answer = self.get_valid_answer(expert_id, question_id, round)
        if answer is None or not answer.adopted:
            return answer
        history = self.answers[expert_id, question_id]
        position = next(index for index, entry in enumerate(history) if entry is answer)
        for earlier in reversed(history[:position]):
            if not (earlier.adopted or earlier.draft or earlier.value is None):
                return (
                    None
                    if earlier.find_validation_error(
                        self._catalog.questions[question_id], self._configuration.levels
                    )
                    else earlier
                )
        return None

    def iter_effective_answers(self, round: int | None = None) -> Iterator[Answer]:
        resolved_round = self.validate_round_or_get_latest(round)
        for expert_id in self._panel.experts:
            for question_id in self._catalog.questions:
                if answer := self.get_effective_answer(expert_id, question_id, resolved_round):
                    yield answer

    def get_answer_status(self, expert_id: str, question_id: str) -> str:
        """Return "open", "draft", "skipped", "invalid", "answered" or "locked" for this answer."""
        answer = self.get_latest_answer(expert_id, question_id)
        if self._feedback.is_truth_revealed(expert_id, question_id):
            return "locked" if self.get_effective_answer(expert_id, question_id) else "skipped"
        if answer is None or answer.is_blank:
            return "open"
        if answer.draft:
            return "draft"
        if answer.value is None:
            return "skipped"
        return (
            "invalid"
            if answer.find_validation_error(
                self._catalog.questions[question_id], self._configuration.levels
            )
            else "answered"
        )

    def describe_unscored_answers(self, aliases: Mapping[str, str] | None = None) -> list[str]:
        """Return one message per reason why answers cannot be scored, using any `aliases`."""
        by_error: dict[str, list[str]] = {}
        for expert_id, question_id in (
            pair for pair in self.answers if not self.get_valid_answer(*pair)
        ):
            answer = self.get_latest_answer(expert_id, question_id)
            if answer and answer.value is not None:
                question = self._catalog.questions[question_id]
                error = (
                    "unfinished or out of order"
                    if answer.draft
                    else answer.find_validation_error(question, self._configuration.levels)
                )
                label = f"{aliases[expert_id] if aliases else expert_id} on {question_id}"
                by_error.setdefault(str(error), []).append(label)
        return [
            f"{format_count(len(labels), 'answer')} kept but not scored ({error}): "
            f"{format_list(labels)}."
            for error, labels in by_error.items()
        ]

    def list_participating_experts(self) -> list[str]:
        """Return the ids of the experts who began this round's interview or answered a seed."""
        seed_respondents = set(self.list_seed_respondents())
        return [
            expert_id
            for expert_id, question_id in self._panel.experts.items()
            if question_id or expert_id in seed_respondents
        ]

    def list_seed_respondents(self) -> list[str]:
        """Return the ids of the experts who have answered at least one seed question."""
        seed_ids = [
            seed_id for seed_id, question in self._catalog.questions.items() if question.is_seed
        ]
        return [
            expert_id
            for expert_id in self._panel.experts
            if any(self.get_effective_answer(expert_id, seed_id) for seed_id in seed_ids)
        ]
