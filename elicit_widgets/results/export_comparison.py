"""Measures whether, and why, a study's scores and pool change in another program's format."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from elicit_widgets.analysis.pooling import Pool, pool
from elicit_widgets.analysis.scoring import score
from elicit_widgets.array_types import Array
from elicit_widgets.errors import InputError, translate_write_errors
from elicit_widgets.formats import anduryl
from elicit_widgets.formats.format_names import FORMAT_NAMES
from elicit_widgets.formats.reading import load_study
from elicit_widgets.formatting import format_list
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds import DEFAULT_KIND
from elicit_widgets.study.kinds.fields import UNBOUNDED
from elicit_widgets.study.question import Question
from elicit_widgets.study.settings import CLASSICAL_POOLING, AnalysisSettings
from elicit_widgets.study.state.part import AnswerRewrite, StatePartWithAnswers
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study

_RELATIVE_TOLERANCE = 1e-4  # well above the effect of EXCALIBUR's rounding on ordinary numbers
# Rows of numbers by position, since EXCALIBUR shortens ids. A question with no percentiles has
# its id as the key and an empty row: neither format holds it, so only its presence matters.
_ResultRows = dict[int | str, Array]


class _AnalysisResults(NamedTuple):
    """The experts' scores and the pooled percentiles. Each is empty if it cannot be computed."""

    scores: _ResultRows
    pool: _ResultRows


def _compute_analysis_results(study: Study) -> _AnalysisResults:
    state, results = study.state, _AnalysisResults({}, {})
    expert_indices = {expert_id: index for index, expert_id in enumerate(state.experts)}
    percentile_ids = (
        key for key, item in state.questions.items() if item.kind_definition.gives_percentiles
    )
    question_indices = {question_id: index for index, question_id in enumerate(percentile_ids)}
    with suppress(InputError):
        scores = score(study)
        results.scores.update(
            zip([expert_indices[key] for key in scores.index], scores.to_numpy(float), strict=True)
        )
    with suppress(InputError):
        if isinstance(pooled := pool(study), Pool):
            indices = [question_indices[key] for key in pooled.percentiles.index]
            results.pool.update(zip(indices, pooled.percentiles.to_numpy(), strict=True))
    expert_ids = state.list_included_experts()
    for question in state.list_included_questions():
        if question.id not in question_indices and any(
            state.get_valid_answer(expert_id, question.id) for expert_id in expert_ids
        ):
            results.pool[question.id] = np.empty(0)
            if question.is_seed:
                results.scores[question.id] = np.empty(0)
    return results


def _are_rows_different(first: _ResultRows, second: _ResultRows) -> bool:
    return first.keys() != second.keys() or not all(
        np.allclose(first[key], second[key], _RELATIVE_TOLERANCE, 0, equal_nan=True)
        for key in first
    )


def _analyze_exported_files(files: Mapping[str, bytes]) -> _AnalysisResults:
    """Read `files`, the contents by file name, as a study, and return its results."""
    with (
        translate_write_errors("The export's temporary file"),
        tempfile.TemporaryDirectory() as directory,
    ):
        paths = [Path(directory, f"study{Path(name).suffix}") for name in files]
        for path, data in zip(paths, files.values(), strict=True):
            path.write_bytes(data)
        try:
            return _compute_analysis_results(load_study(paths))
        except InputError:  # the export has no percentile question
            return _AnalysisResults({}, {})


def _rewrite_answers(state: StudyState, rewrite: AnswerRewrite) -> None:
    for part in state.parts:
        if isinstance(part, StatePartWithAnswers):
            part.rewrite_answers(rewrite)


def _remove_features_in_turn(state: StudyState, suffix: str) -> Iterator[str]:
    """Remove from the snapshot `state` each feature that the format of `suffix` lacks.

    Yields:
        The name of each feature that `state` used, after its removal.
    """
    questions, is_anduryl = dict(state.questions), suffix == ".json"

    def clear_invalid_value(answer: Answer) -> Answer:
        is_complete = answer.value is not None and not answer.draft
        if is_complete and answer.find_validation_error(questions[answer.question], state.levels):
            return answer._replace(value=None)
        return answer

    def convert_to_percentiles(answer: Answer) -> Answer:
        if answer.value is None or answer.draft or answer.question not in state.questions:
            return answer
        percentiles = state.compute_percentiles(answer.question, answer.value)
        return answer._replace(value=percentiles, kind=DEFAULT_KIND)

    _rewrite_answers(state, clear_invalid_value)  # they could become valid without their bounds
    stored_bounds = {
        question.id: anduryl.select_storable_bounds(question, state) if is_anduryl else (None, None)
        for question in questions.values()
        if question.kind_definition.gives_percentiles
    }
    if len(stored_bounds) < len(questions):
        state.questions = {question_id: questions[question_id] for question_id in stored_bounds}
        yield "interval, event and dependence questions"
    for subject, reasons in state.excluded.items():
        if reasons:
            state.excluded = state.excluded | {subject: {}}
            yield f"the exclusion of {subject}s"
    converted = {key: item.to_percentile_question() for key, item in state.questions.items()}
    if converted != state.questions:
        _rewrite_answers(state, convert_to_percentiles)
        state.questions = converted
        yield "answers in a form other than percentiles"
    bounds_name = "bounds at an answer or at 0 on a log scale" if is_anduryl else "bounds"
    field_resets: list[tuple[str, str, Callable[[Question], Any]]] = [
        ("intrinsic ranges", "intrinsic_range", lambda _: (None, None)),
        (
            "a question's own overshoot",
            "overshoot",
            lambda question: question.overshoot if is_anduryl else (None, None),
        ),
        ("which questions are counts", "count", lambda _: False),
        ("signs", "sign", lambda _: None),
        ("the totals of groups", "share_range", lambda _: UNBOUNDED),
        (bounds_name, "bounds", lambda question: stored_bounds[question.id]),
    ]
    for feature, field, get_stored_value in field_resets:
        if changed := {
            key: Question.from_fields_without_validation(**vars(question) | {field: value})
            for key, question in state.questions.items()
            if (value := get_stored_value(question)) != getattr(question, field)
        }:
            state.questions = state.questions | changed
            yield feature
    defaults = AnalysisSettings()
    setting_resets: dict[str, dict[str, Any]] = {
        "the calibration cut-off": {"alpha": defaults.alpha},
        "the study's overshoot": {"overshoot": defaults.overshoot},
        "the calibration power": {"power": defaults.power},
        "the pooling method (global weights take its place)": {
            "weights": CLASSICAL_POOLING,
            "weights_chosen": True,
        },
    }
    for feature, changes in setting_resets.items():
        if (settings := replace(state.settings, **changes)) != state.settings:
            state.settings = settings
            yield feature


def _list_causes(
    study: Study, suffix: str, original: _AnalysisResults, exported: _AnalysisResults
) -> tuple[list[str], list[str]]:
    """Return the features whose removal from `study` changes the scores, and the pool."""
    reduced = study.copy()
    steps = [
        (feature, _compute_analysis_results(reduced))
        for feature in _remove_features_in_turn(reduced.state, suffix)
    ]
    steps.append(("every digit of the numbers", exported))
    score_causes, pool_causes, previous = [], [], original
    for feature, results in steps:
        if _are_rows_different(previous.scores, results.scores):
            score_causes.append(feature)
        if _are_rows_different(previous.pool, results.pool):
            pool_causes.append(feature)
        previous = results
    return score_causes, pool_causes


def describe_result_changes(study: Study, suffix: str, files: Mapping[str, bytes]) -> str:
    """Return a warning if `files` reopen with other scores or another pool than `study`, or "".

    Args:
        suffix: ".dtt" for EXCALIBUR or ".json" for Anduryl.
        files: The export of `study` in that format, as contents by file name.
    """
    original, exported = _compute_analysis_results(study), _analyze_exported_files(files)
    do_scores_differ = _are_rows_different(original.scores, exported.scores)
    does_pool_differ = _are_rows_different(original.pool, exported.pool)
    if not (do_scores_differ or does_pool_differ):
        return ""
    score_causes, pool_causes = _list_causes(study, suffix, original, exported)
    program = FORMAT_NAMES[suffix]
    if not do_scores_differ:
        return (
            f"In {program} the experts' scores stay the same, but the pool will differ, because "
            f"the format cannot hold {format_list(pool_causes, 20)}."
        )
    warning = (
        f"In {program} the scores will differ, because the format cannot hold "
        f"{format_list(score_causes, 20)}."
    )
    if not does_pool_differ:
        return warning
    if other_causes := format_list((item for item in pool_causes if item not in score_causes), 20):
        return (
            f"{warning} The pool will differ too, since it cannot hold these either: "
            f"{other_causes}."
        )
    return f"{warning} The pool will differ too."
