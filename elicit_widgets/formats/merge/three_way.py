"""Three-way merge of an imported answer, its source's previous value and the study's answer.

If the source's value is unchanged, nothing happens, even if the study's answer has changed. A
changed value is an update, even if it restores an earlier value. Between two sources, the later
timestamp wins. Without usable timestamps, the result is a conflict.
"""

import math
from collections.abc import Container, Iterable
from decimal import Decimal
from enum import Enum, auto
from typing import Any, NamedTuple

from elicit_widgets.formats.import_batch import ImportRecord
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.state.import_history import AmbiguousTimestamp, ImportedAnswer
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.values import Value

_MIN_EXPORTED_DIGITS = 6  # significant digits in the narrowest number of a .dtt file


class MergeAction(Enum):
    """The outcome of comparing an imported answer with the study's."""

    UNCHANGED = auto()  # the study has the same answer
    BLANK = auto()  # an empty row that is not a withdrawal
    ALREADY_IMPORTED = auto()  # the source is unchanged, and the study has changed since
    STALE = auto()
    CONFLICT = auto()
    RESET = auto()  # a workbook row is as it was sent, in a copy that may never have been filled in
    UPDATE = auto()


class MergeDecision(NamedTuple):
    """The result of a three-way comparison.

    Attributes:
        answer: The answer to store if `action` is `UPDATE`.
        history_entry: The entry to add to the import history, or None if nothing is new.
    """

    action: MergeAction
    answer: Answer
    history_entry: ImportedAnswer | None = None


def _is_close(left: Any, right: Any) -> bool:
    """Compare two optional numbers with a tolerance, since spreadsheets keep only 15 digits."""
    return left is right if None in (left, right) else math.isclose(left, right, rel_tol=1e-13)


def is_same_value(left: Value, right: Value) -> bool:
    if left is None or right is None or type(left) is not type(right):
        return left is right
    if isinstance(left, dict) and isinstance(right, dict):
        return list(left) == list(right) and is_same_value((*left.values(),), (*right.values(),))
    return left == right or (
        len(left) == len(right) and all(map(_is_close, left, right, strict=True))
    )


def is_same_answer(left: Answer | ImportedAnswer, right: Answer | ImportedAnswer) -> bool:
    return left.draft == right.draft and is_same_value(left.value, right.value)


def _is_same_text(left: str | None, right: str | None) -> bool:
    return (left or "").split() == (right or "").split()


def find_answer_to_replace(state: StudyState, answer: Answer) -> Answer | None:
    """Return the stored answer that `answer` would replace, or None.

    Skips count. A stored draft counts only if `answer` is also a draft.
    """
    history: list[Answer] = state.answers.get((answer.expert, answer.question), [])
    for old in history[::-1]:
        if old.round <= answer.round and not old.after_reveal and (answer.draft or not old.draft):
            return old
    return None


def restore_rounded_value(state: StudyState, answer: Answer) -> Answer:
    """Return `answer` with the stored value that it is a rounded copy of, if there is one."""

    def is_rounded_copy(number: float | None, exact: float | None) -> bool:
        if number is None or exact is None:
            return number is exact
        digit_count = len(Decimal(repr(number)).normalize().as_tuple().digits)
        return number == float(f"{exact:.{max(digit_count, _MIN_EXPORTED_DIGITS)}g}")

    for old in reversed(state.answers.get((answer.expert, answer.question), ())):
        if (
            isinstance(answer.value, tuple)
            and isinstance(old.value, tuple)
            and len(old.value) == len(answer.value)
            and all(map(is_rounded_copy, answer.value, old.value, strict=True))
        ):
            return answer._replace(value=old.value)
    return answer


class FileContext(NamedTuple):
    """What a file as a whole shows about the age of its records.

    Attributes:
        may_be_old_copy: Whether a value that the study has replaced may be a leftover, as in an
            export, and not a deliberate reversion.
        related_files: Earlier files that this file is a copy of, judging by their names.
        sent_time: For a file that was exported for an expert, the time of the last event before.
        continues_returned_copy: For a workbook, whether it was edited from a copy that was
            imported earlier, and not from the copy that was sent.
    """

    may_be_old_copy: bool = False
    related_files: Container[str] = ()
    sent_time: AmbiguousTimestamp | None = None
    continues_returned_copy: bool = True


def is_continuation_of_returned_copy(comparisons: Iterable[ThreeWayComparison]) -> bool:
    """Return whether the workbook of `comparisons` was edited from an already imported copy.

    It was if it still has an answer from that copy, or if one cleared row is its only edit.
    """
    comparisons = list(comparisons)
    if any(comparison.retains_returned_answer() for comparison in comparisons):
        return True
    edited = [comparison for comparison in comparisons if comparison.differs_from_base()]
    return len(edited) == 1


class ThreeWayComparison:
    """Compares an imported record with its source's previous value and the study's answer.

    Args:
        record: The answer as the file has it.
        answer: The same answer, in the study's ids, unit and round.
    """

    def __init__(
        self, state: StudyState, record: ImportRecord, answer: Answer, context: FileContext
    ) -> None:
        self._record, self._answer, self._context = record, answer, context
        pair, file_round = (answer.expert, answer.question), record.answer.round
        round = file_round if file_round == answer.round else 0
        self.current = find_answer_to_replace(state, answer)
        # A file without a round applies to whichever is open, so every round is relevant.
        self._history = [old for old in state.answers.get(pair, ()) if round in (0, old.round)]
        self._imported_values = [
            imported
            for imported in state.import_history.values_by_key.get(pair, ())
            if imported.draft <= answer.draft and (not round or imported.round in (0, round))
        ]
        same_source = [
            imported
            for imported in self._imported_values
            if (imported.source, imported.round) == (record.source, file_round)
        ]
        self._base = same_source[-1] if same_source else record.prefilled
        self._source_history = same_source

    def _is_as_sent(self, answer: Answer | ImportedAnswer) -> bool:
        """Return whether `answer` is what the workbook's row held when it was sent."""
        if prefilled := self._record.prefilled:
            return is_same_answer(answer, prefilled) and _is_same_text(
                answer.rationale, prefilled.rationale
            )
        return answer.value is None and not answer.rationale

    def retains_returned_answer(self) -> bool:
        """Return whether the record repeats an answer that an imported copy had filled in."""
        answer, base = self._record.answer, self._base
        return bool(base and answer.value is not None and is_same_answer(answer, base)) and not (
            self._record.prefilled and is_same_answer(answer, self._record.prefilled)
        )

    def differs_from_base(self) -> bool:
        return any(self._detect_source_changes())

    def _is_reset_to_sent_row(self) -> bool:
        """Return whether the record is as it was sent, but an imported copy had filled it in."""
        return (
            self._record.was_sent
            and self._is_as_sent(self._record.answer)
            and not all(map(self._is_as_sent, self._source_history))
        )

    def decide_action(self) -> MergeDecision:
        record, base, answer = self._record, self._base, self._answer
        if self._is_older_than_any([base] if base else []):
            return MergeDecision(
                MergeAction.UNCHANGED if self._matches_stored_answer(answer) else MergeAction.STALE,
                answer,
            )
        value_changed, rationale_changed = self._detect_source_changes()
        answer = self._build_merged_answer(value_changed, rationale_changed)
        if not (value_changed or rationale_changed):
            action = (
                MergeAction.UNCHANGED
                if self._matches_stored_answer(self.get_answer_with_rationale())
                else MergeAction.ALREADY_IMPORTED
            )
            if record.answer.value is None and not (base and base.is_counted):
                action = MergeAction.BLANK if action is MergeAction.ALREADY_IMPORTED else action
        elif self._matches_stored_answer(answer):
            action = MergeAction.UNCHANGED
        elif answer.value is None and self._should_ignore_blank():
            action = MergeAction.BLANK
        elif value_changed or self._may_restore_old_rationale():
            action = self._resolve_by_timestamp()
        else:
            action = MergeAction.UPDATE
        if self._is_reset_to_sent_row() and (
            action is MergeAction.BLANK
            or (
                action in (MergeAction.UPDATE, MergeAction.CONFLICT)
                and not self._context.continues_returned_copy
            )
        ):
            action = MergeAction.RESET
        is_applied = value_changed and action in (MergeAction.UNCHANGED, MergeAction.UPDATE)
        is_new = value_changed or rationale_changed or not self._matches_base_timestamp()
        return MergeDecision(
            action, answer, record.to_history_entry(is_applied) if is_new else None
        )

    def _may_restore_old_rationale(self) -> bool:
        """Return whether the record is from an undated workbook, and the study has a rationale."""
        record, current = self._record, self.current
        is_undated_workbook = record.was_sent and record.timestamp is None
        return is_undated_workbook and bool(current and current.rationale)

    def get_answer_with_rationale(self) -> Answer:
        """Return the imported answer, with the study's rationale if the file just omits one."""
        answer, current = self._answer, self.current
        if answer.rationale or self._record.is_complete or current is None:
            return answer
        return answer._replace(rationale=current.rationale)

    def _matches_base_timestamp(self) -> bool:
        """Return whether the record is undated or has the timestamp of its source's last value."""
        record_time, base_time = self._record.timestamp, self._base and self._base.timestamp
        return (
            record_time.is_possibly_same_time(base_time)
            if record_time and base_time
            else record_time is None
        )

    def _detect_source_changes(self) -> tuple[bool, bool]:
        """Return whether the value and the rationale differ from the source's previous ones."""
        record, base = self._record, self._base
        if base is None or (record.is_answer_time and not self._matches_base_timestamp()):
            has_content = (
                record.answer.value is not None
                or record.is_complete
                or bool(record.answer.rationale)
            )
            return has_content or record.withdraws, bool(record.answer.rationale)
        rationale_changed = record.has_rationale and not _is_same_text(
            record.answer.rationale, base.rationale
        )
        return not is_same_answer(record.answer, base), rationale_changed

    def _build_merged_answer(self, value_changed: bool, rationale_changed: bool) -> Answer:
        """Return the answer that combines the source's changed parts with the study's others."""
        answer, current = self._answer, self.current
        if not rationale_changed:
            answer = (
                self.get_answer_with_rationale()
                if self._base is None or self._record.is_answer_time
                else answer
            )
            if current and self._base and not self._record.is_answer_time:
                answer = answer._replace(rationale=current.rationale)
        if current and not value_changed:
            answer = current._replace(rationale=answer.rationale, round=answer.round)
        return answer

    def _matches_stored_answer(self, answer: Answer) -> bool:
        if self.current is None:
            return answer.value is None and not (answer.rationale or self._record.withdraws)
        rationales = answer.rationale, self.current.rationale
        return is_same_answer(answer, self.current) and _is_same_text(*rationales)

    def _should_ignore_blank(self) -> bool:
        """Return whether an empty row leaves the study's answer in effect.

        It withdraws the answer only explicitly, or if the same workbook supplied that answer.
        """
        record, current, base = self._record, self.current, self._base
        if current is None or current.value is None or record.withdraws:
            return False
        return not (record.was_sent and base and base.value is not None)

    def _is_older_than_any(self, others: list[ImportedAnswer]) -> bool:
        timestamp = self._record.timestamp
        return timestamp is not None and any(
            other.timestamp and timestamp.is_certainly_before(other.timestamp) for other in others
        )

    def _resolve_by_timestamp(self) -> MergeAction:
        current, timestamp, base = self.current, self._record.timestamp, self._base
        if current is None or current not in self._history:
            return MergeAction.UPDATE
        applied = [imported for imported in self._imported_values if imported.is_counted]
        if self._is_older_than_any(applied):
            return MergeAction.STALE
        stored_time = AmbiguousTimestamp.from_iso(current.time)
        is_base_undated = bool(self._source_history and not self._source_history[-1].timestamp)
        if self._record.was_sent and not current.draft and (timestamp is None or is_base_undated):
            # Copies of a workbook come back in any order, and each is later than its export.
            has_returned = any(imported.is_counted for imported in self._source_history)
            earliest_time = timestamp or (None if has_returned else self._context.sent_time)
            is_later = earliest_time and earliest_time.is_certainly_not_before(stored_time)
            return MergeAction.UPDATE if is_later else MergeAction.CONFLICT
        if timestamp is None:
            return (
                MergeAction.UPDATE
                if base or not self._repeats_superseded_answer()
                else MergeAction.CONFLICT
            )
        if not current.source and timestamp.is_certainly_before(stored_time):
            return MergeAction.STALE
        submitted_time = applied[-1].timestamp if current.source and applied else None
        return (
            MergeAction.UPDATE
            if base or timestamp.is_certainly_not_before(submitted_time or stored_time)
            else MergeAction.CONFLICT
        )

    def _repeats_superseded_answer(self) -> bool:
        """Return whether an undated answer is an old copy of one that the study has replaced.

        Such an answer counts as a deliberate reversion only if it comes from a one-off file.
        """
        current, answer, context = self.current, self._answer, self._context

        def is_repeated_by_answer(old: Answer) -> bool:
            return is_same_answer(old, answer) and _is_same_text(old.rationale, answer.rationale)

        matches = [old for old in self._history if is_same_answer(old, answer)]
        if current is not None and is_same_answer(current, answer):  # only the rationale differs
            matches = list(filter(is_repeated_by_answer, matches))
        if current is None or not matches:
            return False
        is_repeated = (not old.source or old.source in context.related_files for old in matches)
        return context.may_be_old_copy or not current.source or any(is_repeated)
