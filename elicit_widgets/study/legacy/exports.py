"""Support for the workbooks, answer files and results that release 0.1.0 exported."""

from collections.abc import Iterable
from pathlib import Path

from elicit_widgets.study import events
from elicit_widgets.study.state.lineage import VersionMatch, find_newest_preferred_version
from elicit_widgets.study.state.state import StudyState

WORKBOOK_ID = "a workbook of release 0.1.0"  # shared by all of them, since they store no id
_RESULT_FILE_SUFFIXES = (
    "tags",
    "derived",
    "shares",
    "paths",
    "dirichlet",
    "scores",
    "pools",
    "weights",
    "pooled",
    "classical",
    "distributions",
    "corrected",
    "intervals",
)
_RESULT_SHEET_TITLES = {"Scores", "Pools", "Weights", "Pooled", "Corrected"}


def is_results_workbook(sheet_titles: Iterable[str]) -> bool:
    """Return whether `sheet_titles` identify a results workbook, which had no About sheet."""
    return set(sheet_titles) >= _RESULT_SHEET_TITLES


def is_results_csv(path: Path) -> bool:
    """Return whether `path` is a results CSV file, which only its sibling files identify."""
    stem, _, suffix = path.stem.rpartition("-")
    return suffix in _RESULT_FILE_SUFFIXES and all(
        path.with_stem(f"{stem}-{sibling}").exists() for sibling in ("scores", "pools")
    )


def is_instructions_sheet(title: str, first_cell: str) -> bool:
    """Return whether a sheet's `title` and `first_cell` identify an expert's workbook."""
    return title == "Instructions" and first_cell.startswith("Questions for")


def find_last_legacy_revision(state: StudyState) -> int:
    """Return the last revision of `state` at which release 0.1.0 could have exported a file.

    Its files store no revision, but it wrote neither renames nor edits with an answer policy.
    """
    for index, (_, event) in enumerate(state.events):
        has_answer_policy = isinstance(event, events.QuestionSaved) and event.answers
        if has_answer_policy or isinstance(event, events.ExpertOrQuestionRenamed):
            return index
    return state.revision


def find_question_version_by_text(
    state: StudyState, question_id: str, text: str
) -> VersionMatch | None:
    """Return the version of `question_id` with `text`, for a workbook without fingerprints."""
    revision = find_last_legacy_revision(state)
    matches = [
        candidate
        for candidate in state.find_question_versions(question_id)
        if candidate[1].question.text.split() == text.split()
    ]
    return find_newest_preferred_version(matches, lambda version: version.since < revision)
