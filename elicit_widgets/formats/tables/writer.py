"""Exports a study as a long table, which the table reader can import again."""

from collections.abc import Iterator

from elicit_widgets.formats import workbook_metadata
from elicit_widgets.formats.merge.file_groups import build_group_cells
from elicit_widgets.formats.tables.columns import COMMON_COLUMNS
from elicit_widgets.formats.tables.headers import format_level_header
from elicit_widgets.formats.tables.kinds import CODECS
from elicit_widgets.formats.tables.output import Rows
from elicit_widgets.formats.tables.study_cells import Record, add_study_cells, format_unaided_answer
from elicit_widgets.formats.tables.study_columns import STUDY_COLUMNS
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.groups import StudyStructure
from elicit_widgets.study.kinds import DEFAULT_KIND
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState


def question_to_record(question: Question) -> Record:
    """Return the cells that define `question`, by column name."""
    record: Record = {"question": question.id}
    codec = CODECS[question.kind]
    for columns in (*COMMON_COLUMNS, *codec.field_columns):
        record |= columns.format_cells(getattr(question, columns.field))
    if question.is_seed:
        record["truth"] = codec.format_truth(question)
    if question.kind != DEFAULT_KIND and not question.kind_definition.requires_implying_field:
        record["question_kind"] = question.kind
    return record


def _build_record_with_group(structure: StudyStructure, question: Question) -> Record:
    """Return the cells that define `question` and its group membership, by column name."""
    return question_to_record(question) | build_group_cells(
        structure.find_group_of_question(question.id), question.id
    )


def _list_writable_answers(state: StudyState, expert_id: str, question: Question) -> list[Answer]:
    """Return each round's last answer and any pending draft, in a form that the reader accepts.

    An answer that the reader would reject, such as crossed percentiles, becomes a draft, or is
    omitted if its format is outdated. A skip then withdraws any earlier round's answer.
    """
    answers, writable = state.list_last_answer_per_round(expert_id, question.id), list[Answer]()
    draft_rounds = {answer.round for answer in answers if answer.draft}
    for answer in answers:
        is_current_format = answer.value is None or answer.matches_question_format(question)
        is_rejected = not (answer.value is None or answer.draft) and (
            not is_current_format
            or answer.kind_definition.find_import_error(answer.value, question, state.levels)
        )
        if is_rejected and any(not earlier.draft for earlier in writable):
            writable.append(answer._replace(value=None, rationale=""))
        if is_current_format and not is_rejected:
            writable.append(answer)
        elif is_current_format and answer.round not in draft_rounds:
            writable.append(answer._replace(draft=True))
    return writable


def _get_answer_status(answer: Answer) -> str:
    """Return the status cell of `answer`: "draft", "skipped", "adopted" or "answered"."""
    if answer.draft:
        return "draft"
    if answer.value is None:
        return "skipped"
    return "adopted" if answer.adopted else "answered"


def _answer_to_records(state: StudyState, answer: Answer, question: Question) -> Iterator[Record]:
    head = {"expert": answer.expert, "question": answer.question}
    tail = {
        "rationale": answer.rationale,
        "round": answer.round,
        "status": _get_answer_status(answer),
        "unaided_answer": format_unaided_answer(state, answer),
    }
    codec = CODECS[answer.kind]
    for cells in (
        [{}] if answer.value is None else codec.format_rows(answer, question, state.levels)
    ):
        value_cells = {
            key if isinstance(key, str) else format_level_header(key): cells[key] for key in cells
        }
        yield head | value_cells | tail


def _list_answer_records(state: StudyState, question: Question) -> list[Record]:
    return [
        record
        for expert_id in state.experts
        for answer in _list_writable_answers(state, expert_id, question)
        for record in _answer_to_records(state, answer, question)
    ]


def _records_to_rows(records: list[Record], required_columns: list[str]) -> Rows:
    """Return a header and a row per record. The study columns come last."""
    used = (name for record in records for name, value in record.items() if value not in (None, ""))
    header = sorted(dict.fromkeys([*required_columns, *used]), key=STUDY_COLUMNS.__contains__)
    return [header, *([record.get(name) for name in header] for record in records)]


def _list_required_columns(state: StudyState) -> list[str]:
    return ["expert", "question", *map(format_level_header, state.levels)]


def build_long_table(state: StudyState) -> Rows:
    """Return `state` as one table. A question with no answers gets a row with no expert."""
    records, structure = [], state.structure
    for question in state.questions.values():
        question_record = _build_record_with_group(structure, question)
        records += [
            answer | question_record for answer in _list_answer_records(state, question)
        ] or [question_record]
    add_study_cells(state, [record for record in records if "expert" in record], records)
    return _records_to_rows(records, _list_required_columns(state))


def build_workbook_sheets(state: StudyState) -> dict[str, Rows]:
    questions, structure = state.questions.values(), state.structure
    answers = [record for question in questions for record in _list_answer_records(state, question)]
    question_records = [_build_record_with_group(structure, question) for question in questions]
    add_study_cells(state, answers, question_records)
    return {
        "Answers": _records_to_rows(answers, _list_required_columns(state)),
        "Questions": _records_to_rows(question_records, ["question", "text"]),
        workbook_metadata.SHEET_TITLE: workbook_metadata.build_about_rows(
            workbook_metadata.CONTENT_STUDY
        ),
    }
