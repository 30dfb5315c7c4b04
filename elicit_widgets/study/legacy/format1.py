"""Support for file format 1, which the first release wrote.

Each record is converted to a current event when it is read. The file keeps the original record.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from elicit_widgets.study import events

_QUESTION_FIELDS = (
    "id", "text", "unit", "scale", "bounds", "truth", "intrinsic_range", "overshoot", "cuts",
    "ordering", "layout",
)  # fmt: skip
_ANSWER_FIELDS = (
    "expert", "question", "value", "rationale", "round", "draft", "typed", "adopted", "cuts",
    "layout", "saw_feedback",
)  # fmt: skip
_UNCHANGED_EVENT_TYPES: dict[str, type[events.StudyEvent]] = {
    "presenting": events.PresentationModeToggled,
    "questions": events.QuestionsReordered,
    "reveal": events.TruthsRevealed,
    "feedback": events.FeedbackViewed,
}


def _infer_question_kind(data: dict[str, Any]) -> str:
    return "intervals" if data.get("cuts") else "percentiles"


def _upgrade_record(
    record_type: str, data: dict[str, Any]
) -> tuple[type[events.StudyEvent], dict[str, Any]]:
    """Return the current event class and fields for the format-1 `record_type` and its `data`."""
    match record_type:
        case "answer":
            return events.AnswerRecorded, data | {"kind": _infer_question_kind(data)}
        case "question":
            return events.QuestionSaved, data | {"kind": _infer_question_kind(data), "spec": data}
        case "settings" if "id" in data:
            return events.StudyCreated, data
        case "settings" if "round" in data:
            return events.RoundOpened, data
        case "settings":  # "seated", the interview that a dashboard was showing, is dropped
            return events.StudyConfigured, data
        case "merge":  # a digest of the file, which nothing uses
            return events.StudyConfigured, {}
        case "expert" if "place" in data:
            return events.ResumeQuestionSet, {"expert": data["id"], "question": data["place"]}
        case "expert":
            return events.ExpertAdded, data
        case "expert-removed":
            return events.ExpertRemoved, data | {"keeps_marks": True}
        case "exclude":
            return events.ExclusionAdded, data | {"subject": data["kind"]}
        case "include":
            return events.ExclusionRemoved, data | {"subject": data["kind"]}
        case _ if record_type in _UNCHANGED_EVENT_TYPES:
            return _UNCHANGED_EVENT_TYPES[record_type], data
    raise events.UnknownRecordTypeError(record_type)


def decode_event(record_type: str, data: dict[str, Any]) -> events.StudyEvent:
    """Convert the format-1 record with `record_type` and `data` to a current event."""
    event_type, fields = _upgrade_record(record_type, data)
    return msgspec.convert(fields, event_type, strict=False)


def is_answer_record(record_type: bytes) -> bool:
    """Return whether `record_type`, the raw `kind` column of a row, marks a format-1 answer."""
    return record_type == b"answer"


def is_training_study(title: str, expert_ids: Iterable[str]) -> bool:
    """Return whether `title` and `expert_ids` identify a trainer's file, which had no purpose."""
    return not title and list(expert_ids) == ["You"]


def compute_question_and_answer_digest(
    levels: Sequence[float], history: Iterable[events.TimestampedEvent]
) -> str:
    """Hash `levels` and the questions and answers in `history`, ignoring when they were imported.

    Saved studies and answer files hold these digests, so the hash still covers format-1 records.
    """
    records = []
    for _, event in history:
        if isinstance(event, events.QuestionSaved):
            question = event.to_question()
            records.append(
                {name: getattr(question, name) for name in _QUESTION_FIELDS} | {"round": 0}
            )
        elif isinstance(event, events.AnswerRecorded):
            fields = {name: value for name in _ANSWER_FIELDS if (value := getattr(event, name))}
            records.append(fields | {"value": event.value, "round": 0})
    return hashlib.sha256(json.dumps([levels, records]).encode()).hexdigest()
