"""Builds the workbook for an expert who prefers a spreadsheet. It contains no truths."""

import re
from typing import Any

from openpyxl.styles import Alignment, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from elicit_widgets.formats import workbook_metadata
from elicit_widgets.formats.tables import output
from elicit_widgets.formatting import format_list, format_number, format_quantity
from elicit_widgets.question_views import PRESENTERS
from elicit_widgets.question_views.presenter import AnswerWorksheet
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.study.values import MAX_MAGNITUDE

_SKIP_INSTRUCTION = (
    "Leave a question empty to skip it. Any answer that you gave in another way then stands."
)
_REVISE_INSTRUCTION = "Your last answers are filled in. Change any, or empty one to withdraw it."
_COLUMN_WIDTHS = {"expert": 18, "question": 22, "text": 60, "range": 34, "rationale": 50}


def _build_range_validation(low: float, high: float) -> Any:
    constraints = ["Type a number"]
    if low == 1 / MAX_MAGNITUDE:
        constraints.append("above 0")
    elif low > -MAX_MAGNITUDE:
        constraints.append(f"at least {format_number(low, 15)}")
    if high < MAX_MAGNITUDE:
        constraints.append(f"at most {format_number(high, 15)}")
    return DataValidation(
        "decimal",
        repr(max(low, -MAX_MAGNITUDE)),
        repr(min(high, MAX_MAGNITUDE)),
        operator="between",
        allow_blank=True,
        showErrorMessage=True,
        errorTitle="Check this number",
        error=", ".join(constraints) + ".",
    )


def _add_styles_and_validation(sheet: Any, answer_sheet: AnswerWorksheet) -> None:
    for column_number, name in enumerate(answer_sheet.rows[0], 1):
        column = sheet.column_dimensions[get_column_letter(column_number)]
        column.width, column.hidden = (
            _COLUMN_WIDTHS.get(name, column.width),
            name in answer_sheet.hidden_columns,
        )
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    for row, limits in zip(sheet.iter_rows(min_row=2), answer_sheet.limits, strict=True):
        for cell in row:
            cell.alignment = Alignment(wrap_text=True, vertical="top")
        for cell in row[answer_sheet.input_columns.start :]:
            cell.fill = PatternFill("solid", fgColor="FFF7DB")
        validation = _build_range_validation(*limits)
        validation.add(
            f"{row[answer_sheet.input_columns[0]].coordinate}:{row[answer_sheet.input_columns[-1]].coordinate}"
        )
        sheet.add_data_validation(validation)


def _build_background_lines(state: StudyState, questions: list[Question]) -> list[str]:
    """Return the briefing, consent and backgrounds as Markdown source, without images.

    A cell cannot render Markdown.
    """
    texts = [("Briefing", state.briefing), ("Background", state.background)]
    texts.append(("By sending this back, you agree to the following", state.consent))
    for section in dict.fromkeys(question.section for question in questions):
        texts.append((f"Background to {section}", state.sections.get(section, "")))
    texts += [
        (f"Background to question {question.id}", question.background) for question in questions
    ]
    lines = []
    for heading, text in texts:
        if text:
            lines += ["", f"{heading}:", re.sub(r"!\[([^]]*)\]\([^)]*\)", r"[Image: \1]", text)]
    return lines


def _describe_group_totals(state: StudyState, questions: list[Question]) -> list[str]:
    questions_by_id = {question.id: question for question in questions}
    return [
        f"{format_list(group.questions, 20)} are shares of "
        f"{format_quantity(group.total, questions_by_id[group.questions[0]].unit)}. Check that "
        f"they fit together."
        for group in state.groups.values()
        if group.total is not None and set(group.questions) <= set(questions_by_id)
    ]


def _get_prefilled_answers(
    state: StudyState, questions: list[Question], expert: str
) -> dict[str, Answer]:
    """Return the valid answers of `expert` by question id, or none in the first round."""
    if state.round == 1:
        return {}
    return {
        question.id: answer
        for question in questions
        if (answer := state.get_valid_answer(expert, question.id))
    }


def _build_rows_with_full_text(state: StudyState, sheet: AnswerWorksheet) -> output.Rows:
    """Return the rows of `sheet` with each question's full text, including its condition.

    A worksheet has no group headings that could state the condition.
    """
    header, *rows = map(list, sheet.rows)
    structure, id_column, text_column = (
        state.structure,
        header.index("question"),
        header.index("text"),
    )
    for row in rows:
        question = state.questions[row[id_column]]
        row[text_column] = structure.get_wording_with_condition(question.id)
    return [header, *rows]


def render_expert_workbook(study: Study, expert: str) -> bytes:
    state = study.get_current_state()
    questions, sheets = state.require_unlocked_questions(expert), []
    prefilled = _get_prefilled_answers(state, questions, expert)
    for kind, presenter in PRESENTERS.items():
        if kind_questions := [question for question in questions if question.kind == kind]:
            sheets.append(presenter.build_answer_sheet(state, kind_questions, expert, prefilled))
    instructions = [
        f"Questions for {expert}",
        "Fill in the yellow cells on the other sheets, then save this file and send it back.",
        *(line for sheet in sheets for line in sheet.instructions),
        *_describe_group_totals(state, questions),
        _REVISE_INSTRUCTION if prefilled else _SKIP_INSTRUCTION,
        *_build_background_lines(state, questions),
    ]
    rows_by_title: dict[str, output.Rows] = {"Instructions": [[line] for line in instructions]}
    rows_by_title |= {sheet.title: _build_rows_with_full_text(state, sheet) for sheet in sheets}
    workbook = output.build_workbook(
        rows_by_title
        | {
            workbook_metadata.SHEET_TITLE: workbook_metadata.build_expert_about_rows(
                study, expert, questions, prefilled
            )
        },
        [],
    )
    workbook["Instructions"].column_dimensions["A"].width = 110
    for (cell,) in workbook["Instructions"].iter_rows():
        cell.alignment = Alignment(wrap_text=True, vertical="top")
    for sheet in sheets:
        _add_styles_and_validation(workbook[sheet.title], sheet)
    return output.serialize_xlsx(workbook)
