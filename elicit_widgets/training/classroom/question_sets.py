"""Creates a calibration class and adds sets of questions to it."""

from dataclasses import replace
from functools import partial
from itertools import count as counting
from itertools import groupby

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.formatting import format_count
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import CLASS_PURPOSE, StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.training.classroom.record import get_question_set_name
from elicit_widgets.training.question_bank import (
    QUESTION_MIXES,
    TrainingQuestion,
    list_unused_questions,
    read_question_bank,
    select_next_question,
    shuffle_bank,
)
from elicit_widgets.training.scoring import SET_SIZE
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Text
from elicit_widgets.ui.form_page import FormPage

_NEW_SET_KEY = "\nnew"  # no section has this name


def create_calibration_class_study() -> Study:
    study = Study()
    study.configure(title="Calibration class", order="listed", feedback="after-each")
    study.record_purpose(CLASS_PURPOSE)
    study.lead()
    return study


def _get_next_set_name(state: StudyState) -> str:
    used = {question.section for question in state.questions.values()}
    return next(name for name in (f"Set {number}" for number in counting(1)) if name not in used)


def _append_question_to_set(study: Study, entry: TrainingQuestion, section: str) -> None:
    """Add the question of `entry` to `study`, at the end of the set named `section`."""
    study.add_question(**replace(entry.question, section=section).field_values)
    questions = list(study.state.questions.values())
    sections = [question.section for question in questions]
    questions.sort(key=lambda question: sections.index(question.section))
    study.reorder(question.id for question in questions)


def add_question_set(study: Study, mix: str, size: int = SET_SIZE, seed: int | None = None) -> None:
    """Add a new set of `size` unused bank questions in `mix`, or none if too few remain."""
    validate_choice("The kind of question", mix, QUESTION_MIXES)
    entries, section = (
        shuffle_bank(read_question_bank(None), seed),
        _get_next_set_name(study.get_current_state()),
    )
    with study.transaction() as state:
        for _ in range(size):
            if not (entry := select_next_question(entries, state, mix)):
                raise InputError("The bank has too few such questions left for another set.")
            _append_question_to_set(study, entry, section)


class QuestionSetEditor:
    """The page section for choosing a class's questions. It never shows a truth."""

    def __init__(self, page: FormPage) -> None:
        self._page, self._study = page, page.study

    def build_blocks(self) -> list[Block]:
        page, state = self._page, self._study.state
        mix = page.unsaved_text.get("mix", "ranges")
        blocks: list[Block] = [
            Text(
                "Ask one set, discuss it, and then see whether a second goes better. For questions "
                "of your own, use Prepare: give each a true value, and its set as its section.",
            ),
            StyledContainer(
                "mix", "fields", [page.create_menu("mix", "Ask for", QUESTION_MIXES, "ranges")]
            ),
            page.create_button(
                f"draw {_get_next_set_name(state)}",
                "Add a set of ten from the bank",
                partial(add_question_set, self._study, mix),
                "draw",
                primary=True,
            ),
            *page.build_message_blocks("draw"),
            *self._build_question_picker(mix),
        ]
        for index, (title, questions) in enumerate(
            groupby(state.list_interview_questions(), get_question_set_name)
        ):
            rows: list[Block] = [self._build_question_row(question) for question in questions]
            blocks.append(Text(f"{title}: {format_count(len(rows), 'question')}", "heading"))
            blocks.append(StyledContainer(f"set {index}", "list", rows))
        return blocks

    def _build_question_picker(self, mix: str) -> list[Block]:
        page, state = self._page, self._study.state
        unused = {
            entry.question.id: entry
            for entry in list_unused_questions(read_question_bank(None), state, mix)
        }
        if not unused:
            return []
        sections = {
            question.section: question.section
            for question in state.list_interview_questions()
            if question.section
        }
        sections[_NEW_SET_KEY] = f"A new set ({_get_next_set_name(state)})"
        default_section = list(sections)[-2:][0]
        for id, options in (("pick", unused), ("into", sections)):
            if page.unsaved_text.get(id) not in options:
                page.unsaved_text.pop(id, None)
        question_id, section = (
            page.unsaved_text.get("pick", next(iter(unused))),
            page.unsaved_text.get("into", default_section),
        )

        def add_question() -> None:
            with self._study.transaction():
                _append_question_to_set(
                    self._study,
                    unused[question_id],
                    _get_next_set_name(state) if section == _NEW_SET_KEY else section,
                )
            page.unsaved_text.pop("into", None)

        wordings = {id: entry.question.text for id, entry in unused.items()}
        return [
            StyledContainer(
                "pick", "wide", [page.create_menu("pick", "Or pick one", wordings, question_id)]
            ),
            StyledContainer("into", "fields", [page.create_menu("into", "For", sections, section)]),
            page.create_button(f"add {question_id}", "Add this question", add_question, "add"),
            *page.build_message_blocks("add"),
        ]

    def _build_question_row(self, question: Question) -> StyledContainer:
        page, question_id = self._page, question.id
        text_blocks: list[Block] = [Text(question.wording)]
        if not question.is_seed:
            text_blocks.append(
                Text("It has no true value, so the projector passes over it.", "warning")
            )
        remove_button = page.create_button(
            f"remove {question_id}",
            "Remove",
            partial(self._study.remove_question, question_id),
            question_id,
            enabled=question_id not in self._study.state.question_access
            and not self._study.state.list_shareable_answers(question_id),
            name=f"Remove {question.wording}",
        )
        return StyledContainer(
            question_id,
            "item",
            [
                StyledContainer("words", "text-block", text_blocks),
                HorizontalContainer("steps", [remove_button]),
                *page.build_message_blocks(question_id),
            ],
        )
