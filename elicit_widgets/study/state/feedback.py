"""The true values and the feedback that each expert has seen."""

from elicit_widgets.study import events
from elicit_widgets.study.state.part import IdRename, QuestionEdit, StudyStatePart


class SeenFeedbackLog(StudyStatePart):
    """Holds what each expert has seen.

    Attributes:
        revealed: By expert id, the ids of the questions whose truth they have seen.
        viewed_feedback: By expert id, the ids of the questions whose other feedback they have seen.
        informed_experts: The ids of the experts who have seen any feedback.
    """

    event_types = (events.TruthsRevealed, events.FeedbackViewed)

    def __init__(self) -> None:
        self.revealed: dict[str, set[str]] = {}
        self.viewed_feedback: dict[str, set[str]] = {}
        self.informed_experts: set[str] = set()

    def apply_event(self, event: events.StudyEvent, time: str, revision: int) -> None:
        match event:
            case events.TruthsRevealed(expert_id, question_ids):
                self.revealed.setdefault(expert_id, set()).update(question_ids)
                self.informed_experts.add(expert_id)
            case events.FeedbackViewed(expert_id, question_ids):
                self.viewed_feedback.setdefault(expert_id, set()).update(question_ids)
                self.informed_experts.add(expert_id)

    def handle_question_edit(self, edit: QuestionEdit) -> None:
        if edit.old and edit.policy == "ask-again":
            self._mark_feedback_unseen(edit.new.id, is_same_truth=edit.old.truth == edit.new.truth)

    def handle_expert_rename(self, rename: IdRename) -> None:
        self.revealed = rename.map_keys(self.revealed)
        self.viewed_feedback = rename.map_keys(self.viewed_feedback)
        self.informed_experts = set(map(rename.map_id, self.informed_experts))

    def handle_question_rename(self, rename: IdRename) -> None:
        for question_ids in (*self.revealed.values(), *self.viewed_feedback.values()):
            if rename.old in question_ids:
                question_ids.remove(rename.old)
                question_ids.add(rename.new)

    def handle_expert_removal(self, removal: events.ExpertRemoved, revision: int) -> None:
        if not removal.keeps_marks:
            self.revealed.pop(removal.id, None)
            self.viewed_feedback.pop(removal.id, None)
            self.informed_experts.discard(removal.id)

    def handle_question_removal(self, question_id: str) -> None:
        self._mark_feedback_unseen(question_id)

    def _mark_feedback_unseen(self, question_id: str, *, is_same_truth: bool = False) -> None:
        """Mark the feedback on `question_id` as unseen, and its truth unless `is_same_truth`."""
        for question_ids in self.viewed_feedback.values():
            question_ids.discard(question_id)
        if not is_same_truth:
            for question_ids in self.revealed.values():
                question_ids.discard(question_id)

    def is_truth_revealed(self, expert_id: str, question_id: str) -> bool:
        """Return whether `expert_id` has seen the truth of `question_id`."""
        return question_id in self.revealed.get(expert_id, ())
