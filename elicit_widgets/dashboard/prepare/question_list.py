"""The Prepare tab's list of questions, with inline editing."""

from dataclasses import replace
from functools import partial
from itertools import count as count_from

from elicit_widgets.dashboard.prepare.paste_form import PasteQuestionsForm
from elicit_widgets.dashboard.prepare.question_editor import NEW_QUESTION_ID, QuestionEditor
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_count
from elicit_widgets.question_views import get_presenter, list_question_details
from elicit_widgets.study.question import Question
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Text
from elicit_widgets.ui.form_page import FormPage

_EMPTY_MESSAGE = (
    "There are no questions yet. Write one, or paste some. Those with a true value are seeds, on "
    "which the experts are scored: 10 to 15 of them is usual."
)


class QuestionListEditor:
    """Lists the questions, with controls to add, edit, reorder, duplicate and remove them."""

    def __init__(self, page: FormPage) -> None:
        self._page, self._study = page, page.study
        self._editing_id: str | None = None
        self._is_pasting = False
        self._removing_id: str | None = None

    def compose_toolbar(self) -> list[Block]:
        page, is_empty = self._page, not self._study.state.questions
        return [
            page.create_button(
                "new", "New question", partial(self._open_editor, NEW_QUESTION_ID), primary=is_empty
            ),
            page.create_button("paste", "Paste questions", self._open_paste_form),
        ]

    def compose(self) -> list[Block]:
        page, questions = self._page, self._study.state.questions
        self._structure = self._study.state.structure
        blocks = page.build_message_blocks("list")
        if self._is_pasting:
            blocks.append(PasteQuestionsForm(page, self._close_paste_form).compose())
        elif self._editing_id == NEW_QUESTION_ID:
            blocks.append(QuestionEditor(page, NEW_QUESTION_ID, self._close_editor).compose())
        elif not questions:
            blocks.append(Text(_EMPTY_MESSAGE, "note"))
        items = [
            self._compose_question_row(question, index)
            for index, question in enumerate(questions.values())
        ]
        return [*blocks, StyledContainer("questions", "list", list(items))]

    def _compose_question_row(self, question: Question, index: int) -> StyledContainer:
        page, question_id = self._page, question.id
        description = StyledContainer(
            "words",
            "text-block",
            [
                Text(f"{index + 1}. {question.label}", "heading"),
                Text(question.text),
                self._compose_question_details(question),
            ],
        )
        blocks: list[Block] = [
            description,
            HorizontalContainer("actions", self._compose_row_buttons(question_id, index)),
        ]
        if self._removing_id == question_id:
            blocks.append(self._compose_remove_confirmation(question_id))
        if self._editing_id == question_id:
            blocks += [
                QuestionEditor(page, question_id, self._close_editor).compose(),
                self._compose_position_menu(question_id, index),
            ]
        return StyledContainer(
            f"question {question_id}",
            "item",
            blocks + page.build_message_blocks(f"row {question_id}"),
        )

    def _compose_question_details(self, question: Question) -> Text:
        state = self._study.state
        details = [
            get_presenter(question).get_role_or_kind_label(question),
            question.section,
            question.unit,
        ]
        details += list_question_details(question)
        if group := self._structure.find_group_of_question(question.id):
            details.append(f"in the group {group.id}")
        if question.truth is not None:
            details.append(f"true value {question.kind_definition.format_truth(question)}")
        if respondents := state.list_respondents(question.id):
            details.append(format_count(len(respondents), "answer"))
        if invalid_count := sum(
            state.get_answer_status(expert, question.id) == "invalid" for expert in respondents
        ):
            details.append(f"{invalid_count} of them not counted, as the question now stands")
        if question.id in state.consensus and not state.get_valid_consensus(question.id):
            details.append("its consensus no longer fits")
        if question.id in state.excluded["question"]:
            details.append("excluded")
        if (
            self._page.has_unsaved_text(QuestionEditor.get_field_id_prefix(question.id))
            and self._editing_id != question.id
        ):
            details.append("has changes that are not saved")
        return Text(" · ".join(detail for detail in details if detail), "quiet")

    def _compose_row_buttons(self, question_id: str, index: int) -> list[Block]:
        last_index = len(self._study.state.questions) - 1
        actions = [
            (
                "edit",
                "Edit",
                "Edit",
                partial(self._open_editor, question_id),
                self._editing_id != question_id,
            ),
            ("up", "↑", "Move up", partial(self._move_question, question_id, index - 1), index > 0),
            (
                "down",
                "↓",
                "Move down",
                partial(self._move_question, question_id, index + 1),
                index < last_index,
            ),
            (
                "copy",
                "Duplicate",
                "Duplicate",
                partial(self._duplicate_and_edit_question, question_id),
                True,
            ),
            (
                "remove",
                "Remove",
                "Remove",
                partial(self._validate_and_prompt_removal, question_id),
                True,
            ),
        ]
        return [
            self._page.create_button(
                f"{id} {question_id}",
                label,
                action,
                f"row {question_id}",
                enabled=enabled,
                name=f"{verb} {question_id}",
            )
            for id, label, verb, action, enabled in actions
        ]

    def _compose_position_menu(self, question_id: str, index: int) -> HorizontalContainer:
        """Build a menu that moves `question_id` from `index` to any position in the list."""
        positions = {
            str(position): str(position + 1) for position in range(len(self._study.state.questions))
        }
        menu = self._page.create_menu(
            f"row {question_id}",
            "Place in the list",
            positions,
            str(index),
            lambda selected: self._move_question(question_id, int(selected)),
        )
        return HorizontalContainer("place", [menu])

    def _compose_remove_confirmation(self, question_id: str) -> HorizontalContainer:
        def cancel_removal() -> None:
            self._removing_id = None

        def remove_question() -> None:
            self._study.remove_question(question_id)
            self._page.discard_unsaved_text(QuestionEditor.get_field_id_prefix(question_id))
            self._removing_id = None

        return HorizontalContainer(
            "removal",
            [
                Text(f"Remove {question_id} for good?"),
                self._page.create_button(
                    "really remove", "Remove it", remove_question, f"row {question_id}"
                ),
                self._page.create_button("keep", "Keep it", cancel_removal),
            ],
        )

    def _open_editor(self, question_id: str) -> None:
        self._editing_id, self._is_pasting = question_id, False

    def _close_editor(self, question_id: str, message: str) -> None:
        self._editing_id = None
        if message:
            self._page.show_message(f"row {question_id}", message)

    def _open_paste_form(self) -> None:
        self._editing_id, self._is_pasting = None, True

    def _close_paste_form(self, message: str) -> None:
        self._is_pasting = False
        if message:
            self._page.show_message("list", message)

    def _validate_and_prompt_removal(self, question_id: str) -> None:
        """Prompt to confirm removing `question_id`. Raise `InputError` if it has answers."""
        if self._study.get_current_state().list_respondents(question_id):
            raise InputError(
                f"{question_id} has answers, so it stays. You can exclude it under Progress."
            )
        self._removing_id = question_id

    def _move_question(self, question_id: str, new_index: int) -> None:
        with self._study.transaction() as state:
            question_ids = [other_id for other_id in state.questions if other_id != question_id]
            question_ids.insert(new_index, question_id)
            self._study.reorder(question_ids)

    def _duplicate_and_edit_question(self, question_id: str) -> None:
        """Insert a copy of `question_id` after it, without the truth, and open its editor."""
        with self._study.transaction() as state:
            candidates = (f"{question_id}-{number}" for number in count_from(2))
            copy_id = next(
                candidate for candidate in candidates if not state.find_question_versions(candidate)
            )
            self._study.add_question(
                **replace(state.require_question(question_id), id=copy_id, truth=None).field_values
            )
            self._move_question(copy_id, list(state.questions).index(question_id) + 1)
        self._open_editor(copy_id)
