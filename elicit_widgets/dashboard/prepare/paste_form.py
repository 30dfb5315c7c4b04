"""The form for pasting questions, which previews the changes before it applies them."""

from collections.abc import Callable
from dataclasses import dataclass

from elicit_widgets.dashboard.prepare.answer_policy import (
    create_answer_policy_radio_group,
    may_have_answers,
    validate_policy_selected,
)
from elicit_widgets.dashboard.prepare.paste_parser import SEPARATORS, parse_pasted_questions
from elicit_widgets.dashboard.prepare.question_editor import (
    affects_question_meaning,
    collect_field_specs,
    generate_question_id,
    get_changed_question_fields,
    parse_question_form_cells,
    question_to_text_cells,
)
from elicit_widgets.errors import InputError, format_error_message
from elicit_widgets.formatting import format_count, format_list
from elicit_widgets.number_parsing import FormNumberParser
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.values import normalize_id
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Table, Text
from elicit_widgets.ui.form_page import FormPage


@dataclass(frozen=True)
class PastedQuestionChange:
    """A question before and after a paste. `old` is None if the question is new."""

    old: Question | None
    new: Question

    def list_changed_columns(self) -> list[str]:
        before, after = (
            question_to_text_cells(self.old) if self.old else {},
            question_to_text_cells(self.new),
        )
        return [
            column
            for column in collect_field_specs()
            if before.get(column, "") != after.get(column, "")
        ]


def plan_question_changes(
    state: StudyState, rows: list[dict[str, str]], parser: FormNumberParser | None = None
) -> list[PastedQuestionChange]:
    """Return the change that each of `rows` makes to the questions in `state`.

    A row matches an existing question by id, or else by wording. Otherwise it adds a new question.
    """
    ids_by_text = {question.text: question.id for question in state.questions.values()}
    used_ids = {normalize_id(row["question"]) for row in rows if "question" in row}
    changes: dict[str, PastedQuestionChange] = {}
    errors = []
    for row_number, cells in enumerate(rows, 1):
        question_id = normalize_id(cells.pop("question", "")) or ids_by_text.get(
            cells.get("text", "?")
        )
        question_id = question_id or generate_question_id(state, used_ids)
        used_ids.add(question_id)
        old = state.questions.get(question_id)
        try:
            if question_id in changes:
                raise InputError(f"{question_id} is pasted twice.")
            changes[question_id] = PastedQuestionChange(
                old, parse_question_form_cells(old, question_id, cells, parser=parser)
            )
        except InputError as error:
            errors.append(f"Row {row_number}: {format_error_message(error)}")
    if errors:
        raise InputError("\n".join(errors))
    return list(changes.values())


def _build_preview_table(changes: list[PastedQuestionChange]) -> Table:
    columns = ["text", "unit", "scale", "truth"]
    columns += [
        column
        for column in collect_field_specs()
        if column not in (*columns, "question")
        if any(column in change.list_changed_columns() for change in changes)
    ]
    rows = [["Id", "Will be", *(collect_field_specs()[column].label for column in columns)]]
    for change in changes:
        before, after, changed_columns = (
            question_to_text_cells(change.old or change.new),
            question_to_text_cells(change.new),
            change.list_changed_columns(),
        )
        cells = []
        for column in columns:
            old_text, new_text = before.get(column, ""), after.get(column, "")
            cells.append(
                new_text if old_text == new_text else f"{old_text or 'nothing'} → {new_text}"
            )
        outcome = (
            "added" if change.old is None else "changed" if changed_columns else "left as it is"
        )
        rows.append([change.new.id, outcome, *cells])
    return Table(rows, left_aligned=True)


class PasteQuestionsForm:
    """Adds or updates questions from pasted text. It calls `on_close` with a status message."""

    def __init__(self, page: FormPage, on_close: Callable[[str], None]) -> None:
        self._page, self._study, self._on_close = page, page.study, on_close

    def _plan_pasted_changes(self) -> list[PastedQuestionChange]:
        typed = self._page.unsaved_text
        rows = parse_pasted_questions(typed.get("paste text", ""), typed.get("paste separator", ""))
        return plan_question_changes(self._study.state, rows, self._page.number_parser)

    def _list_ids_needing_answer_policy(self, changes: list[PastedQuestionChange]) -> list[str]:
        """Return the ids of the already asked questions whose meaning `changes` may alter."""
        return [
            change.new.id
            for change in changes
            if change.old and affects_question_meaning(change.list_changed_columns())
            if may_have_answers(self._study.state, change.new.id)
        ]

    def compose(self) -> StyledContainer:
        page = self._page
        hint = "The wording, a line each. Or columns, such as: id, question, unit, true value."
        blocks: list[Block] = [
            page.create_field("paste text", "Paste", hint=hint, rows=5),
            StyledContainer(
                "how",
                "fields",
                [page.create_menu("paste separator", "Cells are split by", SEPARATORS, "")],
            ),
        ]
        try:
            changes = self._plan_pasted_changes()
        except InputError as error:
            changes = []
            blocks.append(Text(format_error_message(error), "warning"))
        if changes:
            blocks.append(_build_preview_table(changes))
        if policy_ids := self._list_ids_needing_answer_policy(changes):
            label = (
                f"Experts have already been asked {format_list(policy_ids)}. What is this edit? To "
                "convert a unit, edit that question in the list."
            )
            blocks.append(
                StyledContainer(
                    "fate", "choice", [create_answer_policy_radio_group(page, "paste fate", label)]
                )
            )
        has_changes = any(change.old != change.new for change in changes)
        buttons: list[Block] = [
            page.create_button(
                "apply",
                "Apply",
                self._apply_changes_and_close,
                "paste",
                primary=True,
                enabled=has_changes,
            ),
            page.create_button("close paste", "Cancel", lambda: self._close_form("")),
        ]
        return StyledContainer(
            "paste",
            "form",
            [*blocks, HorizontalContainer("steps", buttons), *page.build_message_blocks("paste")],
        )

    def _close_form(self, message: str) -> None:
        self._page.discard_unsaved_text("paste ")
        self._on_close(message)

    def _apply_changes_and_close(self) -> None:
        policy, added, changed = self._page.unsaved_text.get("paste fate"), [], []
        with self._study.transaction():
            planned_changes = self._plan_pasted_changes()
            policy_ids = self._list_ids_needing_answer_policy(planned_changes)
            if policy_ids:
                validate_policy_selected(policy)
            for change in planned_changes:
                question_id = change.new.id
                if change.old is None:
                    added.append(self._study.add_question(**change.new.field_values).id)
                elif change.old != change.new:
                    keywords = get_changed_question_fields(change.old, change.new)
                    self._study.edit_question(
                        question_id,
                        answers=policy if question_id in policy_ids else None,
                        **keywords,
                    )
                    changed.append(question_id)
        self._close_form(
            f"{format_count(len(added), 'question')} added, and {len(changed)} changed."
        )
