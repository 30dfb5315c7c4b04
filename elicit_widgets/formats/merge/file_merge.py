"""Merges the contents of one file into a study."""

import re
from collections import Counter
from collections.abc import Collection
from functools import partial

from elicit_widgets.errors import InputError
from elicit_widgets.formats import study_file
from elicit_widgets.formats.import_batch import ImportBatch, ImportRecord
from elicit_widgets.formats.merge import matching, queries
from elicit_widgets.formats.merge.conflicts import (
    AMBIGUOUS_ACTIONS,
    SKIP_REASONS,
    ConflictResolver,
    may_withdraw,
)
from elicit_widgets.formats.merge.file_questions import QuestionMerger
from elicit_widgets.formats.merge.policy import ChangeFilter, ChangeKind, format_leave_out_reason
from elicit_widgets.formats.merge.result import (
    AnswerChange,
    ChangeType,
    FileMergeReport,
)
from elicit_widgets.formats.merge.study_metadata import StudyMetadataMerger
from elicit_widgets.formats.merge.three_way import (
    FileContext,
    MergeAction,
    ThreeWayComparison,
    find_answer_to_replace,
    is_continuation_of_returned_copy,
    is_same_answer,
    restore_rounded_value,
)
from elicit_widgets.formats.study_attributes import StudyAttributes
from elicit_widgets.formats.tables.report import RowOutcome, get_record_key
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.state.import_history import AmbiguousTimestamp, ImportedAnswer
from elicit_widgets.study.study import Study

_CHANGE_KINDS: dict[ChangeType, ChangeKind] = {
    "added": "new-answers",
    "changed": "changed-answers",
    "withdrawn": "withdrawals",
    "skipped": "skips",
}
# added to duplicate downloads
_COPY_SUFFIX = re.compile(r"( ?\(\d+\)|( -)? copy( \d+)?)+(?=\.\w+$)", re.I)
_PREVIEW_ROW_COUNT = 8  # for each table


class LevelMismatchError(InputError):
    """Raised, before any change, if a file's percentile levels differ from the study's."""


class FileMerger:
    """Merges one import batch into a study, and records the changes in `report`.

    Args:
        earlier_files: The names of the files that preceded this one in the same merge.
        changes: The filter that the files of the merge share. By default, all changes are taken.
    """

    def __init__(
        self,
        study: Study,
        batch: ImportBatch,
        earlier_files: list[str],
        changes: ChangeFilter | None = None,
    ) -> None:
        self._changes = changes or ChangeFilter()
        self._study, self._state, self._batch = study, study.state, batch
        self._options = batch.options
        self.report = FileMergeReport(
            batch.name, batch.paths, errors=batch.list_unique_errors(), notes=list(batch.notes)
        )
        self._questions = QuestionMerger(study, batch, self.report, self._changes)
        self._expert_ids: dict[str, str] = {}
        self._history_entries: list[tuple[str, str, ImportedAnswer]] = []
        self._conflicts = ConflictResolver(batch, self.report, self._changes.policy, earlier_files)
        self._preview_counts = Counter[str]()

    def merge_batch(
        self, add_questions: bool | Collection[str], set_levels: bool
    ) -> FileMergeReport:
        """Apply the batch to the study, and return the report.

        Args:
            add_questions: Whether to add the questions that the study lacks, or their ids.
            set_levels: Whether a study without answers adopts the file's percentile levels.
        """
        batch, was_empty = self._batch, not self._state.questions
        self._adopt_or_validate_levels(set_levels)
        self._match_experts()
        self.report.levels = self._state.levels
        self._questions.merge_questions(add_questions)
        metadata = StudyMetadataMerger(self._study, self._changes)
        if batch.study:
            write_settings = partial(study_file.copy_settings, source=batch.study)
            metadata.merge_settings(was_empty, batch.study.id, write_settings)
        else:
            self._merge_table_attributes(metadata, was_empty)
        self._merge_final_records()
        self._study.record_imported_values(self._history_entries)
        self._merge_consents()
        if batch.study:
            question_ids = {
                source_id: question_id
                for source_id, (question_id, _) in self._questions.matches.items()
            }
            self.report.notes += metadata.merge_metadata(
                batch.study, self._get_expert_id, question_ids
            )
        return self.report

    def _merge_table_attributes(self, metadata: StudyMetadataMerger, was_empty: bool) -> None:
        """Give a new study the table's settings and exclusions, or else note any that differ."""
        batch, attributes = self._batch, self._batch.study_attributes
        question_ids = {source_id: match[0] for source_id, match in self._questions.matches.items()}
        if attributes == StudyAttributes():
            return

        def write_attributes(study: Study) -> None:
            attributes.apply_to_new_study(study, batch.experts, self._get_expert_id, question_ids)

        metadata.merge_settings(was_empty, batch.name, write_attributes)
        if differences := attributes.list_differences(
            self._state, self._get_expert_id, question_ids
        ):
            self.report.notes.append(
                f"The study keeps its own settings, and does not take these: "
                f"{'; '.join(differences)}."
            )

    def _merge_final_records(self) -> None:
        """Merge the batch's last answers, and report what that means for its tables' rows."""
        report, all_records = self.report, self._batch.list_final_records()
        records = self._deduplicate_records(all_records)
        context = self._build_file_context(records)
        duplicate = RowOutcome("superseded", "is superseded by a row under another name or heading")
        rejections = {get_record_key(record.answer): duplicate for record in all_records}
        for record in records:
            change_count, error_count = len(report.changes), len(report.errors)
            self._merge_record(record, context)
            key = get_record_key(record.answer)
            if len(report.errors) > error_count:
                rejections[key] = RowOutcome("faulty", report.errors[-1])
            elif len(report.changes) > change_count and report.changes[-1].effect == "left out":
                rejections[key] = RowOutcome("left out", report.changes[-1].reason)
            else:
                del rejections[key]
        report.tables = [table.with_rejected_answers(rejections) for table in self._batch.tables]

    def _merge_consents(self) -> None:
        state = self._state
        for source_id, text in self._batch.consents.items():
            expert = self._get_expert_id(source_id)
            is_new = expert in state.experts and state.consents.get(expert) != text
            if is_new and text == state.consent and self._changes.offer_change("consents", expert):
                self._study.record_consent(expert, text)

    def _adopt_or_validate_levels(self, set_levels: bool) -> None:
        """Adopt the file's percentile levels if they differ, or raise `LevelMismatchError`.

        They are adopted only if `set_levels` is true and the study has no answers.
        """
        levels, state = self._batch.levels, self._state
        answers = (
            record.answer for record in self._batch.records if record.answer.value is not None
        )
        if (
            levels
            and levels != state.levels
            and any(answer.kind_definition.takes_percentiles for answer in answers)
        ):
            if state.answers or not set_levels:
                remedy = (
                    "" if state.answers else " Until anyone answers, the study's can be changed."
                )
                raise LevelMismatchError(
                    f"{self._batch.name} has the levels {levels}, and the study {state.levels}."
                    + remedy
                )
            self._study.set_levels(levels)

    def _match_experts(self) -> None:
        batch, state, candidates = self._batch, self._state, list(self._state.experts)
        answers_by_expert: dict[str, list[Answer]] = {}
        for answer, *_ in batch.records:
            answers_by_expert.setdefault(answer.expert, []).append(answer)
        for source_id, answers in answers_by_expert.items():
            if batch.versions is not None:
                expert_id = matching.resolve_returned_file_author(
                    state, source_id, batch.sent_revision, batch.name, self._options
                )
            else:
                expert_id = source_id
                if source_id in batch.numbered_respondents and source_id not in (
                    self._options.experts or {}
                ):
                    expert_id = matching.resolve_numbered_respondent(
                        state, source_id, answers, batch.name
                    )
                expert_id = matching.resolve_expert_id(state, expert_id, candidates, self._options)
            self._expert_ids[source_id] = expert_id
            if expert_id not in state.experts:
                if source_id not in (self._options.experts or {}) and (
                    similar_ids := matching.find_similar_names(expert_id, candidates)
                ):
                    self.report.queries.append(queries.build_expert_query(source_id, similar_ids))
                candidates.append(expert_id)

    def _get_expert_id(self, source_id: str) -> str:
        return self._expert_ids.get(source_id) or self._state.resolve_expert_id(source_id)

    def _deduplicate_records(self, records: list[ImportRecord]) -> list[ImportRecord]:
        """Keep the latest of `records` for each resolved expert, question, round and draft flag.

        Two headings can resolve to one question, and two names to one expert.
        """
        matches = self._questions.matches
        records_by_key: dict[tuple[str, str, int, bool], ImportRecord] = {}
        for record in records:
            answer = record.answer
            question_id = (
                matches[answer.question][0] if answer.question in matches else answer.question
            )
            key = self._get_expert_id(answer.expert), question_id, answer.round, answer.draft
            other = records_by_key.setdefault(key, record)
            if other is record or answer.value is None or is_same_answer(answer, other.answer):
                continue
            if other.answer.value is None or other.is_before(record):
                records_by_key[key] = record
            elif not record.is_before(other):
                self.report.errors.append(
                    f"{record.location}: {key[0]} has a different answer to {question_id!r} in "
                    f"{other.location}."
                )
        return list(records_by_key.values())

    def _convert_to_study_answer(self, file_answer: Answer) -> Answer:
        """Return `file_answer` in the study's ids and current unit."""
        question_id, version = self._questions.matches.get(
            file_answer.question, (file_answer.question, None)
        )
        return (
            version.convert_answer_to_current_unit(file_answer) if version else file_answer
        )._replace(
            expert=self._get_expert_id(file_answer.expert),
            question=question_id,
            round=file_answer.round or self._batch.round,
            source=file_answer.source or self._batch.name,
        )

    def _copy_with_resolved_round(self, record: ImportRecord, answer: Answer) -> Answer:
        """Return `answer` with the round that it is merged into.

        An edit to an old file belongs to the round that was open at the time.
        """
        batch, file_round = self._batch, record.answer.round
        if file_round and batch.versions is None:
            return answer
        if batch.has_explicit_round:
            return answer._replace(round=batch.round)
        if record.timestamp is None or (
            file_round and find_answer_to_replace(self._state, answer) is None
        ):
            return answer
        return answer._replace(
            round=max(file_round, self._state.find_round_at_time(record.timestamp))
        )

    def _resolve_record_answer(self, record: ImportRecord) -> Answer:
        """Return the answer of `record` in the study's ids, unit, round and precision."""
        answer = self._convert_to_study_answer(record.answer)
        if self._batch.name.lower().endswith(".dtt"):  # its fixed-width columns round numbers
            answer = restore_rounded_value(self._state, answer)
        return self._copy_with_resolved_round(record, answer)

    def _build_file_context(self, records: list[ImportRecord]) -> FileContext:
        batch, state = self._batch, self._state
        if not state.answers:
            return FileContext()
        answers = [self._resolve_record_answer(record) for record in records]
        repeated = [
            old
            for answer in answers
            for old in state.answers.get((answer.expert, answer.question), ())
            if is_same_answer(old, answer)
        ]
        # An export is in a format for whole studies, or is a table that names each round.
        is_export = batch.versions is None and (
            not batch.is_table or all(record.answer.round for record in records)
        )
        base_name = _COPY_SUFFIX.sub("", batch.name)
        sources = {old.source for old in repeated}
        # A recovered or restored study file may be shorter than it was at the export.
        sent_entries = state.events[: batch.sent_revision or 0][-1:]
        return FileContext(
            may_be_old_copy=is_export or len({old.expert for old in repeated}) > 1,
            related_files={name for name in sources if _COPY_SUFFIX.sub("", name) == base_name},
            sent_time=AmbiguousTimestamp.from_iso(sent_entries[0].time) if sent_entries else None,
            continues_returned_copy=is_continuation_of_returned_copy(
                ThreeWayComparison(state, record, answer, FileContext())
                for record, answer in zip(records, answers, strict=True)
                if record.was_sent
            ),
        )

    def _merge_record(self, record: ImportRecord, context: FileContext) -> None:
        answer = self._resolve_record_answer(record)
        is_blank = answer.value is None and not answer.rationale
        table_name = record.location.rpartition(", row")[0]
        if self._preview_counts[table_name] < _PREVIEW_ROW_COUNT and not is_blank:
            self._preview_counts[table_name] += 1
            self.report.preview_rows.append((record.location, answer))
        if skip_reason := self._questions.get_skip_reason(record.answer.question, answer):
            if not is_blank:
                self._add_change_to_report(
                    "left out", find_answer_to_replace(self._state, answer), answer, skip_reason
                )
            return
        comparison = ThreeWayComparison(self._state, record, answer, context)
        old, decision = (
            comparison.current,
            self._conflicts.decide_with_user_overrides(record, comparison, is_blank),
        )
        if decision.action is MergeAction.UPDATE:
            if not self._try_store_answer(record, old, decision.answer):
                return
        elif decision.action is MergeAction.UNCHANGED:
            if not is_blank:
                self._add_change_to_report("unchanged", old, answer)
        elif not is_blank or may_withdraw(record, decision):
            self._add_change_to_report("left out", old, answer, SKIP_REASONS[decision.action])
            if decision.action in AMBIGUOUS_ACTIONS:
                pair = answer.expert, answer.question
                self.report.queries.append(queries.build_conflict_query(pair, self._batch.name))
        # Record an empty row only if a later, filled-in copy may have been imported first.
        should_record = not is_blank or record.was_sent or record.withdraws or old is not None
        if decision.history_entry and should_record and answer.expert in self._state.experts:
            self._history_entries.append((answer.expert, answer.question, decision.history_entry))

    def _try_store_answer(self, record: ImportRecord, old: Answer | None, new: Answer) -> bool:
        """Store `new`, or report why it is rejected. Return whether it was stored."""
        state, pair = self._state, (new.expert, new.question)
        if state.is_truth_revealed(*pair):
            self._add_change_to_report(
                "left out", old, new, "the expert has already seen the truth"
            )
            return False
        question, is_complete = (
            state.questions[new.question],
            new.value is not None and not new.draft,
        )
        if is_complete and (problem := new.find_validation_error(question, state.levels)):
            entry_error = new.kind_definition.find_import_error(new.value, question, state.levels)
            if entry_error and self._batch.is_table:
                error = (
                    f"{record.location}: In {new.expert}'s answer to {new.question!r}, "
                    f"{entry_error}."
                )
                self.report.errors.append(error)
                return False
            if old and state.get_valid_answer(*pair, min(new.round, state.round)):
                self._add_change_to_report(
                    "left out", old, new, f"{problem}, and the earlier answer is sound"
                )
                return False
        had_answer = old is not None and old.value is not None
        effect: ChangeType
        if new.value is None:
            effect = "withdrawn" if had_answer else "skipped"
        else:
            effect = "changed" if had_answer else "added"
        if rejected_kind := self._offer_answer_changes(effect, new):
            self._changes.declined_answers.add(pair)
            self._add_change_to_report("left out", old, new, format_leave_out_reason(rejected_kind))
            return False
        if new.expert not in state.experts:
            self._study.add_expert_without_validation(new.expert)
        if record.unaided_answer:
            unaided = self._convert_to_study_answer(record.unaided_answer)
            if all(stored.round < unaided.round for stored in state.answers.get(pair, ())):
                self._study.record_unvalidated_answer(unaided)
        self._study.record_unvalidated_answer(new)
        self._add_change_to_report(effect, old, new)
        return True

    def _offer_answer_changes(self, effect: ChangeType, answer: Answer) -> ChangeKind | None:
        """Offer `answer`, and any new expert or round that it needs. Return a rejected kind."""
        state, changes = self._state, self._changes
        offers: list[tuple[ChangeKind, str]] = []
        if answer.expert not in state.experts:
            offers.append(("new-experts", answer.expert))
        offers += [("new-rounds", str(round + 1)) for round in range(state.round, answer.round)]
        name = f"{answer.expert} on {answer.question} in round {answer.round}"
        offers.append((_CHANGE_KINDS[effect], name + (" (unfinished)" if answer.draft else "")))
        # If one part is rejected the others do not happen, so they are not counted.
        rejected = [(kind, name) for kind, name in offers if changes.is_left_out(kind)]
        for kind, name in rejected or offers:
            changes.offer_change(kind, name)
        return rejected[0][0] if rejected else None

    def _add_change_to_report(
        self, effect: ChangeType, old: Answer | None, new: Answer, reason: str = ""
    ) -> None:
        self.report.changes.append(AnswerChange(effect, old, new, reason))
