"""The questions, groups and derived quantities in a study's state."""

from collections.abc import Callable
from typing import get_args

from msgspec.structs import replace

from elicit_widgets.errors import InputError
from elicit_widgets.study import events
from elicit_widgets.study.groups import DerivedQuantity, QuestionGroup, StudyStructure
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.part import IdRename, QuestionEdit, StudyStatePart


class QuestionCatalog(StudyStatePart):
    """Holds the questions, groups and derived quantities, and keeps them consistent."""

    event_types = (events.QuestionsReordered, *get_args(events.StructureEvent))

    def __init__(self) -> None:
        self.questions: dict[str, Question] = {}
        self.groups: dict[str, QuestionGroup] = {}
        self.derived: dict[str, DerivedQuantity] = {}

    @property
    def structure(self) -> StudyStructure:
        """A snapshot of the questions, groups and derived quantities."""
        return StudyStructure(dict(self.questions), dict(self.groups), dict(self.derived))

    def require_question(self, question_id: str) -> Question:
        """Return the question `question_id`, or raise `InputError` if there is none."""
        if question_id not in self.questions:
            raise InputError(f"The study has no question {question_id!r}.")
        return self.questions[question_id]

    def apply_event(self, event: events.StudyEvent, time: str, revision: int) -> None:
        match event:
            case events.QuestionsReordered(question_ids):
                self.questions = {key: self.questions[key] for key in question_ids}
                return
            case events.GroupSaved(group):
                self.groups[group.id] = group
            case events.GroupRemoved(removed_id):
                self.groups.pop(removed_id, None)
            case events.DerivedQuantitySaved(derived):
                self.derived[derived.id] = derived
            case events.DerivedQuantityRemoved(removed_id):
                self.derived.pop(removed_id, None)
        self._update_share_ranges()

    def handle_question_edit(self, edit: QuestionEdit) -> None:
        question_id = edit.new.id
        self.questions[question_id] = edit.new
        if edit.policy == "convert":
            self._rescale_derived_quantities(question_id, edit.factor)
        if any(group.total and question_id in group.questions for group in self.groups.values()):
            self._update_share_ranges()

    def handle_expert_rename(self, rename: IdRename) -> None:
        """Do nothing: this part holds no expert ids."""

    def handle_question_rename(self, rename: IdRename) -> None:
        self.questions = rename.map_keys(self.questions)
        fields = vars(self.questions[rename.new]) | {"id": rename.new}
        self.questions[rename.new] = Question.from_fields_without_validation(**fields)
        self._rename_references(rename.map_id)

    def handle_expert_removal(self, removal: events.ExpertRemoved, revision: int) -> None:
        """Do nothing: this part holds no expert ids."""

    def handle_question_removal(self, question_id: str) -> None:
        del self.questions[question_id]

    def _update_share_ranges(self) -> None:
        self.questions = self.structure.get_questions_with_share_ranges()

    def _rename_references(self, rename_id: Callable[[str], str]) -> None:
        """Apply `rename_id` to question ids in groups, derived quantities and dependence pairs."""
        for key, group in self.groups.items():
            members = tuple(map(rename_id, group.questions))
            parent = group.parent and rename_id(group.parent)
            self.groups[key] = replace(group, questions=members, parent=parent)
        for key, derived in self.derived.items():
            weights = {rename_id(input_id): weight for input_id, weight in derived.add.items()}
            factors = tuple(map(rename_id, derived.multiply))
            self.derived[key] = replace(derived, add=weights, multiply=factors)
        for key, question in self.questions.items():
            pair = tuple(map(rename_id, question.between))
            if pair != question.between:
                self.questions[key] = Question.from_fields_without_validation(
                    **vars(question) | {"between": pair}
                )

    def _rescale_derived_quantities(self, question_id: str, factor: float) -> None:
        """Keep derived quantities' values unchanged when `question_id` is converted by `factor`."""
        for derived_id, derived in self.derived.items():
            if question_id in derived.add:
                weights = derived.add | {question_id: derived.add[question_id] / factor}
                self.derived[derived_id] = replace(derived, add=weights)
            elif power := derived.multiply.count(question_id):
                self.derived[derived_id] = replace(derived, factor=derived.factor / factor**power)

    def order_by_group(self, questions: list[Question]) -> list[Question]:
        """Return `questions` with each group's members together, where its first member was."""
        if not self.groups:
            return questions
        by_id = {question.id: question for question in questions}
        group_members = {
            question_id: group.questions
            for group in self.groups.values()
            for question_id in group.questions
        }
        runs = dict.fromkeys(
            group_members.get(question_id, (question_id,)) for question_id in by_id
        )
        return [by_id[question_id] for run in runs for question_id in run if question_id in by_id]
