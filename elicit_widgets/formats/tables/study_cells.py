"""Builds the cells that `study_columns` reads. A value that is the default gets no cell."""

import math
from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Any

import msgspec

from elicit_widgets.formats.study_attributes import ExpertAttributes
from elicit_widgets.formats.tables.study_columns import (
    SettingsCell,
    UnaidedAnswerCell,
    is_false_keyword,
)
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.settings import AUTO_WEIGHTS, DEFAULT_POOLING, AnalysisSettings
from elicit_widgets.study.state.state import StudyState

Record = dict[str, Any]


def _encode_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _format_exclusion_reason(reason: str | None) -> str | None:
    """Return `reason`, with a full stop if it would otherwise be read as "not excluded"."""
    return f"{reason}." if reason and is_false_keyword(reason) else reason


def _format_settings(settings: AnalysisSettings) -> str | None:
    defaults = AnalysisSettings()
    keywords = {
        name: getattr(settings, name)
        for name in ("alpha", "overshoot", "power", "method", "show_corrected")
        if getattr(settings, name) != getattr(defaults, name)
    }
    if settings.weights_chosen or settings.weights != DEFAULT_POOLING:
        is_chosen = bool(settings.weights_chosen)
        return _encode_json(SettingsCell(settings.weights, **keywords, weights_chosen=is_chosen))
    return _encode_json(SettingsCell(AUTO_WEIGHTS, **keywords)) if keywords else None


def format_unaided_answer(state: StudyState, answer: Answer) -> str | None:
    """Return the cell for the answer that the adopted `answer` replaced. Corrections fit to it."""
    if not answer.adopted or answer.draft:
        return None
    unaided = state.get_uncorrected_answer(answer.expert, answer.question, answer.round)
    return _encode_json(UnaidedAnswerCell(answer.round, unaided.value)) if unaided else None


def _distribute_over_records[T](
    items: Sequence[T], records: list[Record]
) -> Iterable[tuple[Record, tuple[T, ...]]]:
    """Pair `records` with equal chunks of `items`, since a spreadsheet limits a cell's length."""
    chunk_size = math.ceil(len(items) / (len(records) or 1)) or 1
    return zip(records, batched(items, chunk_size, strict=False), strict=False)


def add_study_cells(
    state: StudyState, answer_records: list[Record], question_records: list[Record]
) -> None:
    """Add the experts' cells to `answer_records`, and all others to `question_records`.

    In a single table, `question_records` includes `answer_records`.
    """
    respondent_ids = dict.fromkeys(record["expert"] for record in answer_records)
    is_in_panel_order = list(respondent_ids) == list(state.experts)
    experts = {
        expert_id: ExpertAttributes(
            None if is_in_panel_order else position,
            _format_exclusion_reason(state.excluded["expert"].get(expert_id)),
            state.settings.user_weights.get(expert_id),
            state.tags.get(expert_id) or None,
        )
        for position, expert_id in enumerate(state.experts, 1)
    }
    for record in answer_records:
        expert = experts[record["expert"]]
        record["expert_excluded"] = expert.excluded
        record["expert_user_weight"] = expert.user_weight
        record["expert_tags"] = expert.tags and _encode_json(expert.tags)
        record["expert_position"] = expert.position
    settings_cell = _format_settings(state.settings)
    last_answered_round = max((record["round"] for record in answer_records), default=1)
    for record in question_records:
        reason = state.excluded["question"].get(record["question"])
        record["question_excluded"] = _format_exclusion_reason(reason)
        record["analysis_settings"] = settings_cell
        record["study_round"] = state.round if state.round > last_answered_round else None
    for record, quantities in _distribute_over_records([*state.derived.values()], question_records):
        record["derived_quantities"] = _encode_json(quantities)
    absent_experts = [item for item in experts.items() if item[0] not in respondent_ids]
    for record, items in _distribute_over_records(absent_experts, question_records):
        record["experts_without_answers"] = _encode_json(dict(items))
