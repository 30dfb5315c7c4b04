"""Makes a history with lost events consistent, and keeps every other event at its revision."""

from collections.abc import Sequence

from elicit_widgets.study import events
from elicit_widgets.study.events import TimestampedEvent
from elicit_widgets.study.kinds import DEFAULT_KIND
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.storage.database import DECODE_ERRORS

NO_OP = events.StudyConfigured()
_PLACEHOLDER_TEXT = "The wording of this question was lost when the study file was damaged."


class EventHistoryRepairer:
    """Replays a history that has lost events, changing it until every event applies.

    Args:
        history: The entries, with `NO_OP` for each lost event.
        lost: The indices of the lost events.

    Attributes:
        placeholders: The ids of the questions recreated to hold their intact answers, by index.
        rejected: The intact events that cannot apply without a lost one, by index.
    """

    def __init__(self, history: Sequence[TimestampedEvent], lost: Sequence[int]) -> None:
        self.history, self._free_indices = list(history), sorted(lost)
        self._first_lost = min(lost, default=len(history))
        self.placeholders: dict[int, str] = {}
        self.rejected: dict[int, events.StudyEvent] = {}
        while not self._replay_and_repair():
            pass

    def _replace_event_with_no_op(self, index: int) -> None:
        time, self.rejected[index] = self.history[index]
        self.history[index] = TimestampedEvent(time, NO_OP)

    def _list_missing_questions(self, event: events.StudyEvent) -> list[str]:
        match event:
            case events.AnswerRecorded(question=question_id) | events.ExpertOrQuestionRenamed(
                "question", question_id
            ):
                question_ids = [question_id]
            case events.QuestionsReordered(ids):
                question_ids = ids
            case events.TruthsRevealed(questions=questions):
                question_ids = questions
            case events.GroupSaved(group):
                question_ids = list(group.questions)
            case _:
                question_ids = []
        return [
            question_id for question_id in question_ids if question_id not in self.state.questions
        ]

    def _try_insert_placeholder_question(self, question_id: str, before: int) -> bool:
        """Recreate `question_id` at the last free index below `before`.

        Return False if impossible.
        """
        index = max((index for index in self._free_indices if index < before), default=None)
        if index is None or question_id in self.placeholders.values():
            return False
        answers = (
            event
            for _, event in self.history[index:]
            if isinstance(event, events.AnswerRecorded) and event.question == question_id
        )
        answer = next(answers, None)
        kind = answer.kind if answer else DEFAULT_KIND
        # A kind with no cuts ignores the key.
        spec = {"cuts": tuple(cut for cut in answer.cuts if cut is not None)} if answer else {}
        self._free_indices.remove(index)
        self.placeholders[index] = question_id
        question = events.QuestionSaved(question_id, kind, spec, _PLACEHOLDER_TEXT)
        self.history[index] = TimestampedEvent(self.history[index].time, question)
        return True

    def _replay_and_repair(self) -> bool:
        """Replay the history into `state`. Return False if a repair requires another replay."""
        self.state = StudyState()
        for index, (time, event) in enumerate(self.history):
            if index > self._first_lost:
                if missing := self._list_missing_questions(event):
                    if self._try_insert_placeholder_question(missing[0], index):
                        return False
                    if not isinstance(event, events.TruthsRevealed):
                        self._replace_event_with_no_op(index)
                elif isinstance(event, events.QuestionsReordered):
                    # After a lost rename, the list omits an id that still has answers.
                    answered = {question_id for _, question_id in self.state.answers} - set(
                        event.ids
                    )
                    omitted_ids = [
                        question_id
                        for question_id in self.state.questions
                        if question_id in answered
                    ]
                    self.history[index] = TimestampedEvent(
                        time, events.QuestionsReordered(event.ids + omitted_ids)
                    )
            try:
                self.state.apply_and_append_event(self.history[index])
            except (*DECODE_ERRORS, events.UnknownRecordTypeError):
                self._replace_event_with_no_op(index)
                return False
        return True

    def find_affected_questions(self, gaps: Sequence[int]) -> list[str]:
        """Return the ids of included questions whose answers the lost events in `gaps` may affect.

        A conversion, rename or reveal affects later answers, and an undo affects earlier merges.
        """
        state, rename = self.state, self.state.renames["question"].get_id_after_renames
        question_ids = {
            rename(question_id, index) for index, question_id in self.placeholders.items()
        }
        merged = {
            index
            for end, merge in state.merges
            if gaps and end < max(gaps)
            for index in range(max(merge.start, 0), end)
        }
        first_gap = min(gaps, default=len(self.history))
        for index, (_, event) in enumerate(self.history):
            if isinstance(event, events.AnswerRecorded) and (index > first_gap or index in merged):
                question_ids.add(rename(event.question, index))
        return [
            question.id
            for question in state.list_included_questions()
            if question.id in question_ids
        ]
