"""The form that creates or edits a question."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count as count_from
from typing import Any

from elicit_widgets.dashboard.prepare.answer_policy import (
    create_answer_policy_radio_group,
    get_answer_policy_labels,
    may_have_answers,
    validate_policy_selected,
)
from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.cells import cell_to_text
from elicit_widgets.formats.tables.questions import build_question_from_cells
from elicit_widgets.formats.tables.writer import question_to_record
from elicit_widgets.formatting import format_count, format_list, format_quantity
from elicit_widgets.number_parsing import FormNumberParser
from elicit_widgets.question_views import PRESENTERS
from elicit_widgets.question_views.field_spec import EditorFieldDefinition
from elicit_widgets.study.kinds.percentiles import find_percentile_validation_error
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.values import convert_unit_value
from elicit_widgets.ui.blocks import (
    Block,
    CollapsibleSection,
    HorizontalContainer,
    StyledContainer,
    Text,
)
from elicit_widgets.ui.form_page import FormPage

NEW_QUESTION_ID = ""  # a placeholder for a question that is not yet saved


COMMON_FIELD_SPECS = {
    "text": EditorFieldDefinition("Question", "As the experts will read it", is_semantic=True),
    "question": EditorFieldDefinition("Id", "A short name, or leave it empty"),
    "short_title": EditorFieldDefinition("Short title", "For menus and the report"),
    "section": EditorFieldDefinition("Section", "Optional"),
    "background_text": EditorFieldDefinition("Background", is_semantic=True),
    "unit": EditorFieldDefinition("Unit", is_semantic=True),
    "truth": EditorFieldDefinition(
        "True value", "If known. It makes this a seed.", is_unit_dependent=True
    ),
    "sign": EditorFieldDefinition(
        "Can it be negative?",
        options={"": "Not said", "positive": "No", "any": "Yes"},
        is_semantic=True,
    ),
    "scale": EditorFieldDefinition(
        "Scale", options={"linear": "Linear", "log": "Log: orders of magnitude"}, is_semantic=True
    ),
    "lower_bound": EditorFieldDefinition(
        "Lower bound", "The least that is possible", is_semantic=True, is_unit_dependent=True
    ),
    "upper_bound": EditorFieldDefinition(
        "Upper bound", "The most that is possible", is_semantic=True, is_unit_dependent=True
    ),
}


def collect_field_specs() -> dict[str, EditorFieldDefinition]:
    """Return the definition of every editor field of every question kind, by column name."""
    field_specs = dict(COMMON_FIELD_SPECS)
    for presenter in PRESENTERS.values():
        field_specs |= presenter.field_specs
    return field_specs


def affects_question_meaning(columns: Iterable[str]) -> bool:
    """Return whether a change to any of `columns` changes what the expert was asked."""
    field_specs = collect_field_specs()
    return any(field_specs[column].is_semantic for column in columns)


def question_to_text_cells(question: Question) -> dict[str, str]:
    """Return the non-empty attributes of `question` as text, by column name."""
    # the form has a separate menu for the kind
    cells = question_to_record(question) | {"question_kind": None}
    return {name: cell_to_text(cell) for name, cell in cells.items() if cell is not None}


def generate_question_id(state: StudyState, reserved_ids: set[str] | None = None) -> str:
    """Return an id that is not in `reserved_ids`, and that no question has or had before a rename.

    Files that were sent before a rename can still refer to the old id.
    """
    candidates = (f"Q{number}" for number in count_from(len(state.questions) + 1))
    return next(
        candidate
        for candidate in candidates
        if candidate not in (reserved_ids or ()) and not state.find_question_versions(candidate)
    )


def parse_question_form_cells(
    base: Question | None,
    question_id: str,
    cells: dict[str, str],
    kind: str = "",
    parser: FormNumberParser | None = None,
) -> Question:
    """Return a copy of `base` updated from the text in `cells`, or a new question if it is None."""
    labels = {column: spec.label for column, spec in collect_field_specs().items()}
    return build_question_from_cells(
        base, question_id, cells, labels, kind, parser or FormNumberParser()
    )


def get_changed_question_fields(old: Question, new: Question) -> dict[str, Any]:
    """Return the constructor keywords of `new` whose values differ from those of `old`."""
    return {name: value for name, value in new.field_values.items() if value != getattr(old, name)}


class QuestionEditor:
    """The form that creates or edits one question.

    It keeps only typed values, so the other fields follow the study while the form is open.

    Args:
        question_id: The question's id, or `NEW_QUESTION_ID`.
        on_close: Called with the question's id and a status message when the form closes.
    """

    def __init__(
        self, page: FormPage, question_id: str, on_close: Callable[[str, str], None]
    ) -> None:
        self._page, self._study, self._question_id, self._on_close = (
            page,
            page.study,
            question_id,
            on_close,
        )
        self._prefix = self.get_field_id_prefix(question_id)

    @staticmethod
    def get_field_id_prefix(question_id: str) -> str:
        return f"editor\t{question_id}\t"

    @property
    def _stored_question(self) -> Question | None:
        return (
            None
            if self._question_id == NEW_QUESTION_ID
            else self._study.state.require_question(self._question_id)
        )

    def _get_stored_cells(self) -> dict[str, str]:
        return question_to_text_cells(self._stored_question) if self._stored_question else {}

    def _get_field_text(self, column: str) -> str:
        """Return the typed text for `column`, or else its stored value."""
        return self._page.unsaved_text.get(
            self._prefix + column, self._get_stored_cells().get(column, "")
        ).strip()

    def _get_question_kind(self) -> str:
        return self._stored_question.kind if self._stored_question else self._get_field_text("kind")

    def _get_changed_cells(self) -> dict[str, str]:
        presenter = PRESENTERS[self._get_question_kind()]
        columns = ["text", "short_title", "section", "background_text"]
        columns += [*presenter.fields, *presenter.advanced_fields]
        stored = self._get_stored_cells()
        return {
            column: self._get_field_text(column)
            for column in columns
            if self._get_field_text(column) != stored.get(column, "")
        }

    def _create_field_or_menu(self, column: str) -> Block:
        spec, control_id, stored = (
            collect_field_specs()[column],
            self._prefix + column,
            self._get_stored_cells().get(column, ""),
        )
        if spec.is_question_reference:
            questions = self._study.state.questions.values()
            options = {
                question.id: question.caption
                for question in questions
                if question.kind_definition.gives_percentiles
            }
            return self._page.create_menu(control_id, spec.label, {"": "Choose…"} | options, stored)
        if spec.options:
            return self._page.create_menu(
                control_id, spec.label, spec.options, stored or next(iter(spec.options))
            )
        hint = PRESENTERS[self._get_question_kind()].hints.get(column, spec.hint)
        rows = 2 if column == "text" else 0
        return self._page.create_field(control_id, spec.label, stored, hint=hint, rows=rows)

    def _create_field_group(self, id: str, *columns: str) -> StyledContainer:
        return StyledContainer(
            id, "fields", [self._create_field_or_menu(column) for column in columns]
        )

    def compose(self) -> StyledContainer:
        page, blocks = self._page, []
        if not page.has_unsaved_text(self._prefix):
            page.base_text[self._prefix] = self._get_stored_cells().get("unit", "")
        if self._stored_question is None:
            kinds = {
                kind: f"{presenter.title}. {presenter.description}"
                for kind, presenter in PRESENTERS.items()
            }
            blocks += [
                page.create_menu(
                    self._prefix + "kind", "What is asked for?", kinds, "", radios=True
                )
            ]
        form = self._compose_fields() if self._get_question_kind() else []
        messages = page.build_message_blocks("editor")
        return StyledContainer(
            self._prefix,
            "form",
            [*blocks, *form, HorizontalContainer("steps", self._compose_buttons()), *messages],
        )

    def _compose_fields(self) -> list[Block]:
        page, presenter, prefix = self._page, PRESENTERS[self._get_question_kind()], self._prefix
        background = self._get_stored_cells().get("background_text", "")
        markdown = page.create_markdown_field(
            prefix + "background_text", "Background", background, hint="Markdown"
        )
        advanced_fields: list[Block] = [
            self._create_field_group("specialist", *presenter.advanced_fields)
        ]
        return [
            self._create_field_or_menu("text"),
            self._create_field_group("names", "question", "short_title", "section"),
            self._create_field_group("main", *presenter.fields),
            *self._compose_percent_bounds_prompt(),
            CollapsibleSection(
                "background", "Background, with links and images", [markdown], bool(background)
            ),
            *(
                [CollapsibleSection("specialist", "Specialist settings", advanced_fields)]
                if presenter.advanced_fields
                else []
            ),
            *self._compose_answer_policy_prompt(),
        ]

    def _compose_percent_bounds_prompt(self) -> list[Block]:
        """Suggest bounds of 0 and 100 if the unit is a percentage and no bounds are set."""
        unit = self._get_field_text("unit").casefold()
        is_percentage = unit.startswith(("%", "percent", "per cent")) and "point" not in unit
        has_bounds = self._get_field_text("lower_bound") or self._get_field_text("upper_bound")
        if not is_percentage or has_bounds or self._get_field_text("sign") == "any":
            return []

        def set_percentage_bounds() -> None:
            values = {"lower_bound": "0", "upper_bound": "100", "sign": "positive"}
            self._page.unsaved_text |= {
                self._prefix + column: text for column, text in values.items()
            }

        button = self._page.create_button("percentage", "Use 0 to 100", set_percentage_bounds)
        return [HorizontalContainer("percentage", [Text("Is it a share of a whole?"), button])]

    def _needs_answer_policy(self) -> bool:
        has_semantic_change = affects_question_meaning(self._get_changed_cells())
        return (
            self._stored_question is not None
            and has_semantic_change
            and may_have_answers(self._study.state, self._question_id)
        )

    def _get_selected_answer_policy(self) -> str | None:
        """Return the selected answer policy, or None if none is needed or validly selected."""
        policy, options = (
            self._get_field_text("fate"),
            get_answer_policy_labels(allow_convert="unit" in self._get_changed_cells()),
        )
        return policy if self._needs_answer_policy() and policy in options else None

    def _compose_answer_policy_prompt(self) -> list[Block]:
        if not self._needs_answer_policy() or self._stored_question is None:
            return []
        page, respondents = self._page, self._study.state.list_respondents(self._question_id)
        reason = "Questionnaires have been sent"
        if self._question_id in self._study.state.consensus:
            reason = f"{self._question_id} has a consensus"
        if respondents:
            reason = f"{self._question_id} has {format_count(len(respondents), 'answer')}"
        label = f"{reason}. What is this edit?"
        blocks: list[Block] = [
            create_answer_policy_radio_group(
                page,
                self._prefix + "fate",
                label,
                allow_convert="unit" in self._get_changed_cells(),
            )
        ]
        if self._get_selected_answer_policy() == "convert":
            units = (
                self._get_field_text("unit") or "new units",
                self._stored_question.unit or "old unit",
            )
            label = "How many {} make one {}?".format(*units)
            blocks.append(
                StyledContainer(
                    "factor", "fields", [page.create_field(self._prefix + "factor", label)]
                )
            )
        if effect := self._describe_policy_effect(self._stored_question):
            blocks.append(Text(effect, "warning"))
        return [StyledContainer("fate", "choice", blocks)]

    def _describe_policy_effect(self, old: Question) -> str:
        """Describe what the selected policy would do to the answers to `old`, or return ""."""
        state, policy = self._study.state, self._get_selected_answer_policy()
        try:
            new = self._build_edited_question()
        except InputError:
            return ""  # saving reports the error
        if policy == "convert":
            converted = convert_unit_value(10, self._parse_conversion_factor() or 1) or 0
            return (
                f"An answer of {format_quantity(10, old.unit)} becomes "
                f"{format_quantity(converted, new.unit)}."
            )
        if policy == "keep":
            answers = [
                answer
                for expert in state.experts
                if (answer := state.get_valid_answer(expert, old.id))
            ]
            invalid_count = sum(
                answer.find_validation_error(new, state.levels) is not None for answer in answers
            )
            parts = [format_count(invalid_count, "answer")] if invalid_count else []
            if (
                consensus := state.get_valid_consensus(old.id)
            ) and find_percentile_validation_error(consensus.value, new, state.levels):
                parts.append("the consensus")
            message = f"{format_list(parts).capitalize()} would no longer fit, and not count."
            return f"{message} Changing it back brings that back." if parts else ""
        if policy == "ask-again" and new.truth is not None and new.truth == old.truth:
            return (
                f"Check that the true value is still {new.kind_definition.format_truth(new)}. "
                f"Whoever has "
                "seen it cannot answer again."
            )
        return ""

    def _parse_conversion_factor(self) -> float | None:
        if self._get_selected_answer_policy() != "convert":
            return None
        factor = self._page.parse_number_field(self._get_field_text("factor"), "The factor")
        if factor is None or factor <= 0:
            raise InputError("Give the factor, a number above 0.")
        return factor

    def _get_unit_converted_question(self) -> Question | None:
        """Return the stored question after any selected unit conversion, or None if it is new."""
        question, factor = self._stored_question, self._parse_conversion_factor()
        if question is None or factor is None:
            return question
        return Question(**question.field_values | question.get_unit_converted_fields(factor))

    def _build_edited_question(self) -> Question:
        question_id = (
            self._question_id
            or self._get_field_text("question")
            or generate_question_id(self._study.state)
        )
        return parse_question_form_cells(
            self._get_unit_converted_question(),
            question_id,
            self._get_changed_cells(),
            self._get_question_kind(),
            self._page.number_parser,
        )

    def _compose_buttons(self) -> list[Block]:
        button = partial(self._page.create_button, location="editor")
        if self._stored_question is None:
            has_kind = bool(self._get_question_kind())
            add = button(
                "add",
                "Add question",
                self._add_question_and_reset_form,
                primary=True,
                enabled=has_kind,
            )
            return [add, button("cancel", "Close", self._cancel_edit)]
        save = button("save", "Save changes", self._save_question_and_close, primary=True)
        return [save, button("cancel", "Cancel", self._cancel_edit)]

    def _cancel_edit(self) -> None:
        self._page.discard_unsaved_text(self._prefix)
        self._on_close(self._question_id, "")

    def _add_question_and_reset_form(self) -> None:
        if not self._get_field_text("text"):
            raise InputError("Write the question first.")
        with self._study.transaction() as state:
            question = self._build_edited_question()
            if question.id in state.questions:
                raise InputError(f"There is already a question {question.id!r}.")
            self._study.add_question(**question.field_values)
        # The next question is likely to be of the same kind, and in the same section.
        carried_over = {
            self._prefix + column: self._get_field_text(column) for column in ("kind", "section")
        }
        self._page.discard_unsaved_text(self._prefix)
        self._page.unsaved_text |= carried_over
        self._page.show_message(
            "editor", f"Added {question.id}, at the end of the list. Write the next one."
        )

    def _validate_no_edit_conflict(self) -> None:
        """Raise `InputError` if an edit conflicts with another view's or with a unit conversion.

        The first kind of conflict is reported only once, so that saving again succeeds.
        """
        initial_values, stored = self._page.base_text, self._get_stored_cells()
        current_values = {
            self._prefix + column: stored.get(column, "") for column in self._get_changed_cells()
        }
        current_values[self._prefix] = stored.get("unit", "")
        if any(initial_values.get(id, text) != text for id, text in current_values.items()):
            initial_values.update(current_values)
            raise InputError(
                f"{self._question_id} was changed elsewhere while you typed. Check the form, with "
                f"its "
                "unit, and save again."
            )
        field_specs = collect_field_specs()
        edited_labels = [
            field_specs[column].label.lower()
            for column in self._get_changed_cells()
            if field_specs[column].is_unit_dependent
        ]
        if edited_labels and self._get_selected_answer_policy() == "convert":
            raise InputError(
                f"The conversion works out the {format_list(edited_labels)}. Put back what was "
                f"there, and "
                "make any correction after converting."
            )

    def _save_question_and_close(self) -> None:
        with self._study.transaction() as state:
            policy, new_id = self._get_selected_answer_policy(), self._get_field_text("question")
            if self._needs_answer_policy():
                validate_policy_selected(policy)
            self._validate_no_edit_conflict()
            old, new = state.require_question(self._question_id), self._build_edited_question()
            changes = get_changed_question_fields(self._get_unit_converted_question() or old, new)
            if policy == "ask-again":
                changes["truth"] = new.truth
            self._study.edit_question(
                self._question_id, answers=policy, factor=self._parse_conversion_factor(), **changes
            )
            self._study.rename_question(self._question_id, new_id)
        self._page.discard_unsaved_text(self._prefix)
        self._on_close(new_id, "Saved.")
