"""Selects a study's writer, reports unsupported content and replaces files atomically."""

import os
import secrets
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from elicit_widgets.errors import InputError, StorageError
from elicit_widgets.formats import anduryl, excalibur
from elicit_widgets.formats.format_names import FORMAT_NAMES, list_formats_as_text
from elicit_widgets.formats.sources import is_answered_expert_workbook
from elicit_widgets.formats.tables import output, writer
from elicit_widgets.formatting import format_list
from elicit_widgets.study.settings import CLASSICAL_POOLING
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.study.values import has_study_file_suffix

WRITABLE_SUFFIXES = (".elicit", ".csv", ".tsv", ".xlsx", ".dtt", ".json")
_TABLE_FEATURES = {
    *anduryl.SUPPORTED_FEATURES,
    "intrinsic ranges",
    "interval, event and dependence questions",
    "which questions are counts",
    "answers in other forms (their percentiles are written)",
    "groups",
    "rationales",
    "earlier rounds",
    "drafts",
    "tied or crossed answers",
    "which answers were adopted",
    "short titles, signs, sections and backgrounds",
    "derived quantities",
    "experts' tags",
    "the analysis settings",
    "exclusions (the excluded are written like the others)",
}
_FEATURES_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".xlsx"), _TABLE_FEATURES),
    ".json": anduryl.SUPPORTED_FEATURES,
    ".dtt": set[str](),
}


def _detect_used_study_features(state: StudyState) -> dict[str, object]:
    """Map each feature that some format lacks to a truthy value if `state` uses it."""
    questions = state.questions.values()
    answers = [
        answer for pair in state.answers for answer in state.list_last_answer_per_round(*pair)
    ]
    non_empty = [answer for answer in answers if answer.value is not None]
    stale = [
        answer
        for answer in non_empty
        if not answer.matches_question_format(state.questions[answer.question])
    ]
    defaults = StudyState().settings
    return {
        "units": any(question.unit for question in questions),
        "bounds": any(question.bounds != (None, None) for question in questions),
        "overshoots": any(question.overshoot != (None, None) for question in questions),
        "intrinsic ranges": any(question.intrinsic_range != (None, None) for question in questions),
        "which questions are counts": any(question.count for question in questions),
        "interval, event and dependence questions": any(
            not question.kind_definition.gives_percentiles for question in questions
        ),
        "answers in other forms (their percentiles are written)": any(
            question.to_percentile_question() is not question for question in questions
        ),
        "groups": state.groups,
        "derived quantities": state.derived,
        "rationales": any(answer.rationale for answer in answers),
        "earlier rounds": state.round > 1,
        "drafts": any(answer.draft for answer in non_empty),
        "tied or crossed answers": any(
            not answer.draft
            and answer.find_validation_error(state.questions[answer.question], state.levels)
            for answer in non_empty
        ),
        "which answers were adopted": any(answer.adopted for answer in non_empty),
        "short titles, signs, sections and backgrounds": any(
            question.title or question.sign or question.section or question.background
            for question in questions
        ),
        "the briefing, consent, images and shared backgrounds": any(
            [
                state.briefing,
                state.background,
                state.consent,
                state.images,
                *state.sections.values(),
            ]
        ),
        "the consensus, chosen results and your own notes": any(
            [
                state.consensus,
                state.result_choices,
                state.summary,
                *state.discussion.values(),
                *state.comments.values(),
            ]
        ),
        "experts' tags": any(state.tags.values()),
        "the analysis settings": state.settings
        not in (defaults, defaults.with_changes(weights=CLASSICAL_POOLING)),
        "answers to cuts that have changed": stale,
        "the history of revisions": sum(map(len, state.answers.values())) > len(answers),
        "who has seen truths or feedback": state.informed_experts,
        "exclusions (the excluded are written like the others)": any(state.excluded.values()),
    }


def describe_unsupported_features(state: StudyState, suffix: str) -> str:
    """Return a note on the features of `state` that the format of `suffix` lacks, or ""."""
    if suffix not in _FEATURES_BY_SUFFIX:
        return ""
    unsupported = [
        feature
        for feature, is_used in _detect_used_study_features(state).items()
        if is_used and feature not in _FEATURES_BY_SUFFIX[suffix]
    ]
    if not unsupported:
        return ""
    return f"The {FORMAT_NAMES[suffix]} format cannot hold {format_list(unsupported, 20)}."


def serialize_study(study: Study, file_name: str) -> tuple[dict[str, bytes], list[str]]:
    """Serialize `study` in the format of `file_name`.

    Returns:
        The contents of each output file by name, and notes on the values that the writer altered.
    """
    state, notes = study.get_current_state(), list[str]()
    match Path(file_name).suffix.lower():
        case ".elicit":
            data = study.to_bytes()
        case ".csv":
            data = output.serialize_csv(writer.build_long_table(state))
        case ".tsv":
            data = output.serialize_csv(writer.build_long_table(state), "\t")
        case ".xlsx":
            workbook = output.build_workbook(writer.build_workbook_sheets(state), notes)
            data = output.serialize_xlsx(workbook)
        case ".json":
            data = anduryl.serialize_project(state, notes)
        case ".dtt":
            data, truth_data = excalibur.serialize_file_pair(state, notes)
            return {file_name: data, Path(file_name).with_suffix(".rls").name: truth_data}, notes
        case _:
            formats = list_formats_as_text(WRITABLE_SUFFIXES)
            raise InputError(f"{file_name}: the formats that can be written are {formats}.")
    return {file_name: data}, notes


def _is_study_or_source_file(path: Path, study: Study) -> bool:
    """Return whether `path` is a study file or one of the sources of `study`.

    It compares file identity, because links and letter case can give one file several names.
    """
    if not path.exists():
        return False
    study_paths = [other for other in (*study.sources, study.path) if other and other.exists()]
    return has_study_file_suffix(path.resolve()) or any(map(path.samefile, study_paths))


def write_files_atomically(files: Mapping[Path, bytes], study: Study, overwrite: bool) -> None:
    """Write each of `files` completely or not at all.

    Unless `overwrite` is true, refuse to replace a study file, a source of `study` or a workbook
    with an expert's answers.
    """
    for path in files:
        if not overwrite and _is_study_or_source_file(path, study):
            raise InputError(
                f"{path} holds a study. To replace it, pass overwrite=True (--overwrite)."
            )
        if (
            not overwrite
            and path.suffix.lower() == ".xlsx"
            and path.is_file()
            and is_answered_expert_workbook(path)
        ):
            raise InputError(f"{path} holds an expert's answers. Choose another name.")
    temp_paths = {path: path.resolve().with_name(f".{secrets.token_hex(8)}.part") for path in files}
    try:
        for path, data in files.items():
            with temp_paths[path].open("xb") as file:
                if path.is_file():
                    shutil.copymode(path, temp_paths[path])  # before writing private data
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        for path, temp_path in temp_paths.items():
            temp_path.replace(path.resolve())
    except OSError as error:
        raise StorageError(f"{path} could not be written: {error.strerror}.") from error
    finally:
        for temp_path in temp_paths.values():
            with suppress(OSError):  # a read-only volume raises even for a missing file
                temp_path.unlink()
