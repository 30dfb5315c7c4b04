"""Reads the JSON answer file that the offline questionnaire saves, for merging into its study."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch, ImportRecord, read_bytes
from elicit_widgets.formats.merge.matching import find_version_by_fingerprint
from elicit_widgets.formats.workbook_metadata import validate_study_id
from elicit_widgets.formatting import format_list
from elicit_widgets.study.legacy import exports as legacy_exports
from elicit_widgets.study.state.import_history import AmbiguousTimestamp
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.values import parse_id

_FORMAT = "elicit-answers"


def is_answer_data(data: Any) -> bool:
    return isinstance(data, dict) and data.get("format") == _FORMAT


def is_answer_file(path: Path) -> bool:
    return path.suffix.lower() == ".json" and _FORMAT.encode() in read_bytes(path)[:200]


def read_json(batch: ImportBatch, path: Path, data: dict[str, Any]) -> None:
    """Read `data`, the parsed JSON of the answer file at `path`, into `batch`."""
    state = batch.target
    if state is None:
        raise InputError(f"{path.name} holds one expert's answers. Merge it into its study.")
    if data.get("version") != 1:
        raise InputError(f"{path.name} is from a newer elicit_widgets. Upgrade to read it.")
    validate_study_id(state, data.get("study"), path.name)
    try:
        _read_answers(batch, state, data)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path.name}: The file is damaged ({error!r}).") from error


def _read_answers(batch: ImportBatch, state: StudyState, data: dict[str, Any]) -> None:
    batch.set_levels(state.levels)
    revision = int(data.get("revision") or legacy_exports.find_last_legacy_revision(state))
    # A name that the expert typed may be newer than the questionnaire.
    batch.sent_revision = revision if data.get("addressed") else None
    expert, round = (
        parse_id(data["expert"], "an expert"),
        state.validate_round_or_get_latest(data["round"]),
    )
    if data.get("consent"):
        batch.consents[expert] = str(data["consent"])
    batch.versions, changed_ids = {}, []
    for entry in data["answers"]:
        source_id = str(entry["question"])
        match = find_version_by_fingerprint(state, source_id, entry["fingerprint"], revision)
        if match is None or match[1].factor is None:
            changed_ids.append(source_id)
            continue
        batch.versions[source_id] = match
        batch.questions[source_id] = replace(match[1].question, truth=None)
        with batch.collect_errors(f"{batch.name}, question {source_id}"):
            batch.add_record(_build_record(batch, expert, round, entry))
    if changed_ids:
        batch.notes.append(
            f"Left out the answers of {expert} to {format_list(changed_ids)}: the question has "
            f"changed or "
            "gone since the questionnaire was made. If you only corrected its wording, restore "
            "the old wording, then make the change again and choose “A mend”."
        )


def _build_record(
    batch: ImportBatch, expert: str, round: int, entry: dict[str, Any]
) -> ImportRecord:
    fields, typed_texts = entry["value"], [str(text) for text in entry["typed"]]
    is_cleared = not typed_texts and all(field is None for field in fields)
    if "order" in entry:
        fields = dict(zip(entry["order"], fields, strict=True))
    answer = batch.build_answer(
        expert,
        str(entry["question"]),
        fields,
        rationale=str(entry["rationale"] or ""),
        round=round,
        draft=not entry["finished"] and not is_cleared,
        typed=typed_texts,
        layout=entry.get("layout", ""),
    )
    timestamp = None
    if "time" in entry:  # release 0.1.0 wrote no timestamps
        timestamp = AmbiguousTimestamp.from_iso(entry["time"])
    source = "a questionnaire" if timestamp else batch.name
    return ImportRecord(
        answer,
        batch.name,
        source,
        timestamp,
        timestamp is not None,
        is_complete=True,
        withdraws=True,
    )
