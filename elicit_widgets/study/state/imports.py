"""The merges of a study, with the values and choices that they imported."""

from elicit_widgets.study import events
from elicit_widgets.study.state.import_history import ImportedAnswerHistory
from elicit_widgets.study.state.part import IdRename, StudyStatePart


class ImportLog(StudyStatePart):
    """Holds the imported values, the saved import choices, and the merges that can be undone."""

    event_types = (events.ValuesImported, events.ImportChoicesSaved, events.MergeCompleted)

    def __init__(self) -> None:
        self.import_history = ImportedAnswerHistory()
        self.import_choices: dict[str, str] = {}
        self.merges: list[tuple[int, events.MergeCompleted]] = []  # (revision, event)

    def apply_event(self, event: events.StudyEvent, time: str, revision: int) -> None:
        match event:
            case events.ValuesImported(encoded):
                self.import_history = self.import_history.with_values(encoded)
            case events.ImportChoicesSaved(choices):
                self.import_choices |= choices
            case events.MergeCompleted():
                self.merges.append((revision, event))

    def handle_expert_rename(self, rename: IdRename) -> None:
        self.import_history = self.import_history.map_keys(
            lambda expert_id, question_id: (rename.map_id(expert_id), question_id)
        )

    def handle_question_rename(self, rename: IdRename) -> None:
        self.import_history = self.import_history.map_keys(
            lambda expert_id, question_id: (expert_id, rename.map_id(question_id))
        )

    def handle_expert_removal(self, removal: events.ExpertRemoved, revision: int) -> None:
        self.import_history = self.import_history.map_keys(
            lambda expert_id, question_id: (
                None if expert_id == removal.id else (expert_id, question_id)
            )
        )

    def handle_question_removal(self, question_id: str) -> None:
        self.import_history = self.import_history.map_keys(
            lambda expert_id, other_id: None if other_id == question_id else (expert_id, other_id)
        )
