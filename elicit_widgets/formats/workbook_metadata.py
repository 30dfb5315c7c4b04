"""Writes and parses the About sheet, which identifies each workbook that this package exports."""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from elicit_widgets.errors import InputError
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.legacy import exports as legacy_exports
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.study.values import Value, has_study_file_suffix

SHEET_TITLE = "About"
_SIGNATURE = "Made by elicit_widgets"
CONTENT_QUESTIONS, CONTENT_STUDY, CONTENT_RESULTS = (
    "questions for one expert",
    "a copy of a study",
    "results",
)
RESULT_COLUMN = "correction"  # distinguishes corrected percentiles from answers in any format


class ResultsFileError(InputError):
    """Raised when an imported file contains exported results instead of answers."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} holds results, which are never read as answers.")


class WorkbookMetadata(NamedTuple):
    """The metadata of a workbook that was exported for an expert.

    Attributes:
        workbook_id: An id that all copies of this workbook share, and no other workbook has.
        revision: The study's revision at export.
        fingerprints: The fingerprint of each question, by its id at export.
        prefilled: The value and rationale that were filled in at export, by question id.
    """

    workbook_id: str
    study_id: str = ""
    round: int | None = None
    revision: int | None = None
    fingerprints: dict[str, str] | None = None
    prefilled: Mapping[str, tuple[Value, str]] = {}


def get_stable_study_id(study: Study) -> str:
    """Return the id that exported files use to refer to `study`.

    A study read from another format gets a new id each time, so it uses its source digest.
    """
    state = study.state
    is_persistent = study.path or any(has_study_file_suffix(path) for path in study.sources)
    return state.id if is_persistent else state.source or state.id


def validate_study_id(state: StudyState, study_id: object, file_name: str) -> None:
    if not study_id or study_id not in (state.id, state.source):
        raise InputError(f"{file_name} answers the questions of another study.")


def build_about_rows(content_type: str) -> list[list[Any]]:
    return [[_SIGNATURE, content_type], ["time", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"]]


def build_expert_about_rows(
    study: Study, expert: str, questions: Iterable[Question], prefilled: Mapping[str, Answer]
) -> list[list[Any]]:
    """Return the About rows of the workbook for `expert`, which `parse_metadata` reads."""
    state = study.state
    return [
        *build_about_rows(CONTENT_QUESTIONS),
        ["note", "Leave this sheet as it is. It tells the study what was asked."],
        ["study", get_stable_study_id(study)],
        ["expert", expert],
        ["round", str(state.round)],
        ["revision", str(state.revision)],
        ["mark", secrets.token_hex(8)],
        *(["question", question.id, question.fingerprint(state.levels)] for question in questions),
        *(
            ["start", question_id, json.dumps(answer.value), answer.rationale]
            for question_id, answer in prefilled.items()
        ),
    ]


def is_about_sheet(rows: Sequence[Sequence[str]]) -> bool:
    return bool(rows) and rows[0][0] == _SIGNATURE


def is_results_workbook(about_rows: Sequence[Sequence[str]], sheet_titles: Iterable[str]) -> bool:
    """Return whether `about_rows` or `sheet_titles` identify a workbook of exported results."""
    is_labelled = bool(about_rows) and CONTENT_RESULTS in about_rows[0]
    return is_labelled or legacy_exports.is_results_workbook(sheet_titles)


def parse_metadata(rows: Sequence[Sequence[str]], file_name: str) -> WorkbookMetadata | None:
    """Parse the About sheet's `rows`. Return None if it is not an expert workbook."""
    if CONTENT_QUESTIONS not in rows[0]:
        return None
    try:
        values = {row[0]: row[1] for row in rows if len(row) > 1}
        fingerprints = {row[1]: row[2] for row in rows if row[0] == "question"}
        prefilled = {
            row[1]: (msgspec.json.decode(row[2], type=Value), "".join(row[3:4]))
            for row in rows
            if row[0] == "start"
        }
        round, revision = int(values["round"]), int(values["revision"])
        return WorkbookMetadata(
            values["mark"], values["study"], round, revision, fingerprints, prefilled
        )
    except (LookupError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{file_name}: its {SHEET_TITLE} sheet has been altered.") from error
