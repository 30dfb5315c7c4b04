"""The experts in a study's state."""

from elicit_widgets.errors import InputError
from elicit_widgets.study import events
from elicit_widgets.study.state.part import IdRename, StudyStatePart
from elicit_widgets.study.values import remove_case_accents_and_spaces


class ExpertPanelState(StudyStatePart):
    """Holds the experts, their tags and their consent.

    Attributes:
        experts: The id of each expert's current question, or "", in the order of joining.
        tags: Each expert's tags.
        consents: The text that each expert agreed to.
    """

    event_types = (
        events.ExpertAdded,
        events.ResumeQuestionSet,
        events.RoundOpened,
        events.ExpertTagged,
        events.ConsentRecorded,
    )

    def __init__(self) -> None:
        self.experts: dict[str, str] = {}
        self.tags: dict[str, tuple[str, ...]] = {}
        self.consents: dict[str, str] = {}
        self._ids_by_normalized_name: dict[str, str] = {}

    def apply_event(self, event: events.StudyEvent, time: str, revision: int) -> None:
        match event:
            case events.ResumeQuestionSet(expert_id, question_id):
                self._set_current_question(expert_id, question_id)
            case events.ExpertAdded(expert_id):
                self._set_current_question(expert_id, "")
            case events.RoundOpened():
                self.experts = dict.fromkeys(self.experts, "")  # every interview restarts
            case events.ExpertTagged(expert_id, tags):
                self.tags[expert_id] = tags
            case events.ConsentRecorded(expert_id, text):
                self.consents[expert_id] = text

    def handle_new_expert(self, expert_id: str) -> None:
        self._set_current_question(expert_id, "")

    def handle_expert_rename(self, rename: IdRename) -> None:
        self.experts = rename.map_keys(self.experts)
        self.tags = rename.map_keys(self.tags)
        self.consents = rename.map_keys(self.consents)
        if (
            self._ids_by_normalized_name.get(old_name := remove_case_accents_and_spaces(rename.old))
            == rename.old
        ):
            del self._ids_by_normalized_name[old_name]
        self._set_current_question(rename.new, self.experts[rename.new])

    def handle_question_rename(self, rename: IdRename) -> None:
        self.experts = {
            expert_id: rename.map_id(question_id) for expert_id, question_id in self.experts.items()
        }

    def handle_expert_removal(self, removal: events.ExpertRemoved, revision: int) -> None:
        del self.experts[removal.id]
        self.tags.pop(removal.id, None)
        if not removal.keeps_marks:
            self.consents.pop(removal.id, None)

    def handle_question_removal(self, question_id: str) -> None:
        """Do nothing: an expert's current question id may name a removed question."""

    def _set_current_question(self, expert_id: str, question_id: str) -> None:
        """Set the current question of `expert_id` to `question_id`, adding the expert if new."""
        self.experts[expert_id] = question_id
        self._ids_by_normalized_name[remove_case_accents_and_spaces(expert_id)] = expert_id

    def find_similar_expert(self, expert_id: str) -> str | None:
        """Return another expert's id that differs from `expert_id` only in case, accents or
        spacing.
        """
        other_id = self._ids_by_normalized_name.get(remove_case_accents_and_spaces(expert_id))
        return other_id if other_id != expert_id and other_id in self.experts else None

    def validate_expert_exists(self, expert_id: str) -> None:
        if expert_id not in self.experts:
            raise InputError(f"The study has no expert {expert_id!r}.")
