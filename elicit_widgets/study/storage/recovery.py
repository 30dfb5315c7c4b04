"""`ew.recover`: saves the intact events of a damaged study file, and reports what was lost."""

import re
import stat
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from os import PathLike
from pathlib import Path

import msgspec

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_count, format_list
from elicit_widgets.study import events
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.events import FORMAT_VERSION, TimestampedEvent
from elicit_widgets.study.legacy import format1
from elicit_widgets.study.settings import DEFAULT_POOLING
from elicit_widgets.study.storage import database
from elicit_widgets.study.storage.repair import NO_OP, EventHistoryRepairer
from elicit_widgets.study.storage.rescue import describe_rescue_files
from elicit_widgets.study.storage.salvage import SalvagedRows, UndecodedEventRow, salvage_rows
from elicit_widgets.study.values import has_study_file_suffix, parse_levels

# Event types that affect the meaning of no other answer.
_INDEPENDENT_KIND = re.compile(
    rb"(Answered|Bookmarked|ExpertAdded|Tagged|Commented|Discussed|Cued|Gated|Led|Sent)"
    rb"/\d(:\w{8})?"
)
_ANSWER_IDS = re.compile(rb'"expert": "([^"]*)", "question": "([^"]*)", "value"')
_EXCLUSION_REASON = "Its answers need a check, because the study file was damaged."


@dataclass(frozen=True, repr=False)
class Recovery:
    """The report that `recover` returns. An event's number is its 1-based index in the history.

    Attributes:
        saved_count: The number of intact events that were saved.
        lost: The numbers of the events that are known to be lost.
        is_end_lost: Whether an unknown number of events may be lost after the last intact one.
        excluded: The ids of the questions that are excluded until you have checked their answers.
        notes: The report as a list of sentences.

    Examples:
        >>> import elicit_widgets as ew
        >>> _ = ew.Study("intact.elicit").add_expert("E1")
        >>> recovery = ew.recover("intact.elicit", "intact-copy.elicit")
        >>> recovery.lost, recovery.is_end_lost
        ([], False)
    """

    saved_count: int
    lost: list[int]
    is_end_lost: bool
    excluded: list[str]
    notes: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.notes)


def _decode_intact_rows(rows: Iterable[UndecodedEventRow]) -> dict[int, TimestampedEvent]:
    """Return the intact entries in `rows` by sequence number, dropping numbers that occur twice."""
    candidates = defaultdict(list)
    for seq, time, kind, data in rows:
        with suppress(*database.DECODE_ERRORS, events.UnknownRecordTypeError):
            entry = database.decode_record(seq, time.decode(), kind.decode(), data.decode())
            datetime.fromisoformat(entry.time)
            candidates[seq].append(entry)
    return {seq: entries[0] for seq, entries in candidates.items() if len(entries) == 1 and seq > 0}


def _salvage_entries(source: Path) -> tuple[SalvagedRows, dict[int, TimestampedEvent]]:
    """Return the raw rows of the damaged file `source`, and its intact events by number."""
    try:
        data = source.read_bytes()
    except OSError as error:
        raise InputError(f"{source} could not be read: {error.strerror}.") from error
    salvage = salvage_rows(data)
    version = int.from_bytes(data[60:64])
    if version > FORMAT_VERSION and any(b"/%d" % version in row.kind for row in salvage.rows):
        raise InputError(f"{source.name} has format {version}. Upgrade elicit_widgets to read it.")
    max_seq = len(data) + salvage.max_unread_rows
    entries = _decode_intact_rows(row for row in salvage.rows if row.seq <= max_seq)
    if not entries:
        message = f"{source.name} holds no intact events. {describe_rescue_files(source)}"
        raise InputError(message.strip())
    return salvage, entries


def _build_study_created_event(source: Path, levels: Sequence[float] | None) -> events.StudyCreated:
    if levels is None:
        raise InputError(
            f"{source.name} has lost the record of which percentiles it asks for.",
            "Name them, as in levels=(0.05, 0.5, 0.95) or --level 0.05 --level 0.5 --level 0.95.",
        )
    return events.StudyCreated(uuid.uuid4().hex, parse_levels(levels), DEFAULT_POOLING)


def _describe_lost_events(
    lost: list[int], entries: dict[int, TimestampedEvent], rows: set[UndecodedEventRow]
) -> list[str]:
    notes = []
    for _, run in groupby(enumerate(lost), lambda pair: pair[1] - pair[0]):
        seqs = [seq for _, seq in run]
        span = f"Event {seqs[0]} is" if len(seqs) == 1 else f"Events {seqs[0]} to {seqs[-1]} are"
        previous = entries.get(seqs[0] - 1)
        when = f", after {previous.time[:19].replace('T', ' ')} UTC" if previous else ""
        notes.append(f"{span} lost{when}.")
    lost_seqs = set(lost)
    matches = (_ANSWER_IDS.search(row.data) for row in sorted(rows) if row.seq in lost_seqs)
    pairs = (b" to ".join(match.groups()).decode(errors="replace") for match in matches if match)
    notes += [f"An answer of {pair} appears to be lost." for pair in dict.fromkeys(pairs)]
    return notes


def _describe_repair(repair: EventHistoryRepairer, excluded: list[str]) -> list[str]:
    notes = [
        f"The question {question_id} was lost or renamed. A stand-in with no wording, unit or "
        f"truth holds "
        "its answers."
        for index, question_id in repair.placeholders.items()
        if index not in repair.rejected
    ]
    notes += [
        f"Event {index + 1} is left out, since it does not fit the events before it: "
        f"{events.EVENT_TAGS[type(event)]} {msgspec.json.encode(event).decode()}"
        for index, event in sorted(repair.rejected.items())
        if index not in repair.placeholders
    ]
    if excluded:
        notes.append(
            "A lost event may have been a question, a rename, a change of unit, a reveal or an "
            "undo, so these questions are excluded until you check their answers and include them: "
            f"{format_list(excluded, len(excluded))}."
        )
    return notes


@with_argument_validation
def recover(
    path: str | PathLike[str],
    output_path: str | PathLike[str],
    *,
    levels: Sequence[float] | None = None,
) -> Recovery:
    """Save the intact events of a damaged study file, and report what was lost.

    Args:
        path: The damaged file, which is never changed.
        output_path: A .elicit file that does not exist yet.
        levels: The study's percentile levels. They are used only if their record is lost.

    Returns:
        A `Recovery` with the number of saved events, the lost events and the excluded questions.

    Examples:
        >>> import elicit_widgets as ew
        >>> _ = ew.Study("original.elicit").add_expert("E1")
        >>> ew.recover("original.elicit", "recovered.elicit").saved_count
        2
    """
    source, target = Path(path).expanduser().absolute(), Path(output_path).expanduser().absolute()
    if not has_study_file_suffix(target) or target.exists():
        raise InputError(f"{target.name} must be a .elicit file that does not exist yet.")
    salvage, entries = _salvage_entries(source)
    now = datetime.now(UTC).isoformat()
    end = max(*entries, salvage.last_seq or 0)
    is_end_lost = salvage.last_seq != end
    lost = [seq for seq in range(1, end + 1) if seq not in entries]

    history = [entries.get(seq, TimestampedEvent(now, NO_OP)) for seq in range(1, end + 1)]
    if 1 not in entries:
        history[0] = TimestampedEvent(now, _build_study_created_event(source, levels))
    repair = EventHistoryRepairer(history, [seq - 1 for seq in lost if seq > 1])
    if 0 in repair.rejected:
        repair = EventHistoryRepairer(
            [TimestampedEvent(now, _build_study_created_event(source, levels)), *history[1:]],
            [seq - 1 for seq in lost if seq > 1],
        )
    rejected = repair.rejected.keys() - repair.placeholders.keys()
    independent = {
        row.seq - 1
        for row in salvage.rows
        if _INDEPENDENT_KIND.fullmatch(row.kind) or format1.is_answer_record(row.kind)
    }
    gaps = ({seq - 1 for seq in lost if seq > 1} | rejected) - independent
    excluded = repair.find_affected_questions(sorted(gaps))

    # Files that were sent carry revisions, so no later event may take a lost one's revision.
    padding = [NO_OP] * (salvage.max_unread_rows if is_end_lost else 0)
    exclusions = [
        events.ExclusionAdded("question", question_id, _EXCLUSION_REASON)
        for question_id in excluded
    ]
    must_clear_releases = bool(gaps or is_end_lost) and any(repair.state.released.values())
    safeguards = [*exclusions, *([events.AllTextReleasesRevoked()] if must_clear_releases else [])]
    recovered = [
        *repair.history,
        *(TimestampedEvent(now, event) for event in (*padding, *safeguards)),
    ]
    if not database.create_or_extend_study_file(
        target, recovered, stat.S_IMODE(source.stat().st_mode) | 0o600
    ):
        raise InputError(f"{target.name} exists already.")

    saved_count = len(entries) - len(rejected)
    total = f"at least {end:,}" if is_end_lost else f"{end:,}"
    notes = [f"Saved {format_count(saved_count, 'intact event')} of {total} in {target.name}."]
    notes += _describe_lost_events(lost, entries, salvage.rows)
    if is_end_lost:
        notes.append(
            f"The end of the file is unreadable. If anything was saved after "
            f"{history[-1].time[:19].replace('T', ' ')} UTC, it is lost."
        )
    if repair.history[0] != entries.get(1):
        notes.append("The study's id is lost, so files that were sent count as another study's.")
    notes += _describe_repair(repair, excluded)
    if gaps or is_end_lost:
        notes.append(
            "Before experts continue, repeat any reveal, exclusion, undo or edit of a question or "
            "its true value that was lost."
        )
    if must_clear_releases:
        notes.append("All released text is private again. Review and release it under Rationales.")
    if any(b":" not in row.kind and _decode_intact_rows([row]) for row in salvage.rows):
        notes.append(
            "Events from formats 1 and 2 have no checksum, so a changed digit or letter in one "
            "cannot be detected."
        )
    notes += filter(None, [describe_rescue_files(source)])
    return Recovery(saved_count, lost, is_end_lost, excluded, notes)
