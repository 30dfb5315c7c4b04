"""The experts and questions that are excluded from a study's analyses."""

from collections.abc import Iterable

from elicit_widgets.study import events
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.catalog import QuestionCatalog
from elicit_widgets.study.state.panel import ExpertPanelState
from elicit_widgets.study.state.part import IdRename, StudyStatePart


class ExclusionState(StudyStatePart):
    """Holds the reason for each exclusion, by subject ("expert" or "question") and id."""

    event_types = (events.ExclusionAdded, events.ExclusionRemoved)

    def __init__(self, catalog: QuestionCatalog, panel: ExpertPanelState) -> None:
        self._catalog, self._panel = catalog, panel
        self.excluded: dict[str, dict[str, str]] = {"expert": {}, "question": {}}

    def apply_event(self, event: events.StudyEvent, time: str, revision: int) -> None:
        match event:
            case events.ExclusionAdded(subject, entity_id, reason):
                self.excluded[subject][entity_id] = reason
            case events.ExclusionRemoved(subject, entity_id):
                self.excluded[subject].pop(entity_id, None)

    def handle_expert_rename(self, rename: IdRename) -> None:
        self.excluded["expert"] = rename.map_keys(self.excluded["expert"])

    def handle_question_rename(self, rename: IdRename) -> None:
        self.excluded["question"] = rename.map_keys(self.excluded["question"])

    def handle_expert_removal(self, removal: events.ExpertRemoved, revision: int) -> None:
        if not removal.keeps_marks:
            self.excluded["expert"].pop(removal.id, None)

    def handle_question_removal(self, question_id: str) -> None:
        self.excluded["question"].pop(question_id, None)

    def list_included_experts(self, candidates: Iterable[str] | None = None) -> list[str]:
        """Return the ids in `candidates`, by default all experts, that are not excluded."""
        expert_ids = self._panel.experts if candidates is None else candidates
        return [expert_id for expert_id in expert_ids if expert_id not in self.excluded["expert"]]

    def list_included_questions(self) -> list[Question]:
        return [
            question
            for question in self._catalog.questions.values()
            if question.id not in self.excluded["question"]
        ]
