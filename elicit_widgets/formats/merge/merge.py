"""`ew.merge`, which imports files into a study in order, in one transaction."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.formats import sources as source_files
from elicit_widgets.formats.import_batch import (
    ImportBatch,
    describe_similar_ids,
    raise_import_errors,
)
from elicit_widgets.formats.import_choices import ImportOptions, format_keyword
from elicit_widgets.formats.merge.file_merge import FileMerger, LevelMismatchError
from elicit_widgets.formats.merge.policy import ChangeFilter, MergePolicy
from elicit_widgets.formats.merge.result import FileMergeReport, MergeResult
from elicit_widgets.formatting import format_list
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.events import ValuesImported
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.storage.journal import suspend_gc
from elicit_widgets.study.study import Study


def _validate_round_takes_effect(batches: list[ImportBatch], round: int | None) -> None:
    """Raise `InputError` if `round` is given, but the files name another for every answer."""
    file_rounds = {
        0 if batch.versions is not None else record.answer.round
        for batch in batches
        for record in batch.records
    }
    if round and file_rounds - {round} and 0 not in file_rounds:
        raise InputError(
            f"round={round} has no effect, since the files name each answer's round.",
            f"For a table, also say {format_keyword('columns', {'round': 'ignore'})}.",
        )


class PendingImport:
    """Files that have been read for a study, which can be previewed on a copy and then applied."""

    def __init__(
        self,
        study: Study,
        sources: Any,
        options: ImportOptions,
        add_questions: bool | Collection[str] | None = None,
        round: int | None = None,
        policy: MergePolicy | None = None,
    ) -> None:
        self._options, self._add_questions, self._round = options, add_questions, round
        options.saved_selections = dict(study.get_current_state().import_choices)
        self._notes: list[str] = []
        groups = source_files.group_sources(sources, self._notes, combine_tables=False)
        state = study.create_snapshot()
        batches = [self._read_batch(state, parts) for parts in groups]
        question_lists = [batch for batch in batches if batch.questions and not batch.records]
        if question_lists and len(question_lists) < len(batches):
            # Parsing answers needs their questions, which may be in another of the files.
            preview_study = study.copy()
            self._batches = question_lists
            self._merge_batches(preview_study, ChangeFilter())
            answer_groups = [
                parts
                for parts, batch in zip(groups, batches, strict=True)
                if batch not in question_lists
            ]
            options.prompts = {
                key: prompt for key, prompt in options.prompts.items() if prompt.topic != "question"
            }
            batches = question_lists + [
                self._read_batch(preview_study.state, parts) for parts in answer_groups
            ]
        if any(batch.versions is not None for batch in batches):
            options.consume_keyword("expert")  # the merge checks it against a returned file's
        if not any(batch.errors for batch in batches):
            options.validate_layout_keywords_took_effect()
            _validate_round_takes_effect(batches, round)
        self._batches, self._policy = batches, policy or MergePolicy()

    @suspend_gc()
    def _read_batch(self, state: StudyState, parts: list[Any]) -> ImportBatch:
        """Read the sources in `parts` into a new batch, which records any `InputError`."""
        batch = ImportBatch(self._options, state, self._round)
        try:
            source_files.read_sources_into_batch(batch, parts)
            batch.validate_cell_count(len(batch.experts))
        except InputError as error:
            batch.discard_with_error(error)
        return batch

    def _merge_batches(self, study: Study, changes: ChangeFilter) -> list[FileMergeReport]:
        """Merge each batch into `study` in order, and return their reports."""
        reports: list[FileMergeReport] = []
        had_questions = bool(study.state.questions)
        for batch in self._batches:
            add_questions = self._add_questions
            if add_questions is None:
                add_questions = not batch.records or not had_questions
            earlier_files = [report.name for report in reports if report.name != batch.name]
            merger = FileMerger(study, batch, earlier_files, changes)
            try:
                reports.append(merger.merge_batch(add_questions, not had_questions))
            except LevelMismatchError as error:
                for table in batch.tables:
                    table.leave_out_table("its levels are not the study's")
                report = FileMergeReport(batch.name, batch.paths, errors=[str(error)])
                reports.append(replace(report, tables=batch.tables))
        return reports

    @suspend_gc()
    def apply(self, study: Study, *, skip_faulty: bool = True) -> MergeResult:
        """Merge the files into `study`. Unless `skip_faulty`, any error rolls back the merge."""
        result = MergeResult(general_notes=list(self._notes))
        changes = ChangeFilter(self._policy)
        with study.transaction() as state:
            start_revision, expert_count, round = state.revision, len(state.experts), state.round
            result.files = self._merge_batches(study, changes)
            if not result.faults:
                result.general_notes += self._options.describe_unused_mapping_items()
            result.taken = changes.list_changes(is_left_out=False)
            result.declined = changes.list_changes(is_left_out=True)
            queries = {query.message: query for file in result.files for query in file.queries}
            result.queries = list(queries.values())
            if result.faults and not skip_faulty:
                advice = "Nothing was merged. skip_faulty=True (--skip-faulty) brings in the rest."
                raise_import_errors(
                    result.faults, "\n".join([advice, *result.format_query_lines()])
                )
            self._validate_argument_names(state)
            effects = {change.effect for change in result.changes} - {"unchanged", "left out"}
            result.has_changes = bool(effects) or any(
                not isinstance(event, ValuesImported) for _, event in state.events[start_revision:]
            )
            study.record_import_choices(self._options.get_selections_to_save())
            if result.has_changes:
                study.record_merge(start_revision, [file.name for file in result.files])
            if state.round > round:
                result.general_notes.append(f"The study moves on to round {state.round}.")
            if new_experts := list(state.experts)[expert_count:]:
                result.general_notes.append(f"These experts are new: {format_list(new_experts)}.")
            if effects:
                result.general_notes += (
                    describe_similar_ids(state) + state.describe_unscored_answers()
                )
        return result

    def _validate_argument_names(self, merged_state: StudyState) -> None:
        """Raise `InputError` if `newer`, `take` or `add_questions` names nothing that exists."""
        for file_name in self._policy.newer:
            validate_choice("newer", file_name, [batch.name for batch in self._batches])
        for expert_id, question_id in self._policy.take:
            merged_state.validate_expert_exists(expert_id)
            merged_state.require_question(question_id)
        if isinstance(self._add_questions, Collection):
            file_ids = {key for batch in self._batches for key in batch.questions}
            if unknown_ids := sorted(set(self._add_questions) - file_ids):
                raise InputError(
                    f"add_questions names {format_list(unknown_ids)}, but no file does."
                )

    def preview_merge(self, study: Study) -> MergeResult:
        """Merge the files into a copy of `study`, and return the result as a dry run."""
        result = self.apply(study.copy())
        result.dry_run = True
        return result


def _wrap_string(value: str | Sequence[str]) -> Sequence[str]:
    return [value] if isinstance(value, str) else value


@with_argument_validation
def merge(
    study: Study,
    *sources: Any,
    dry_run: bool = False,
    skip_faulty: bool = False,
    force: bool = False,
    add_questions: bool | Sequence[str] | None = None,
    round: int | None = None,
    columns: Mapping[str, object] | None = None,
    headings: str | None = None,
    header_rows: Sequence[int] | None = None,
    outcomes: Mapping[str, str] | None = None,
    swap: bool = False,
    questions: Mapping[str, str] | None = None,
    experts: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    expert: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    leave_out: str | Sequence[str] = (),
    take: Sequence[tuple[str, str]] = (),
    newer: str | Sequence[str] = (),
) -> MergeResult:
    """Import the answers of another study, or of any source that `read` accepts.

    docs/importing.md has the rules. `Study.undo_merge` reverts the merge.

    Args:
        study: The study to merge into.
        sources: Other studies, paths and DataFrames.
        dry_run: Whether to change nothing and return what would happen, including any errors.
        skip_faulty: Whether to import the rest when an invalid row or file would abort the merge.
        force: Whether to take the files' answers even if the study's are, or may be, newer.
        add_questions: Whether to add unknown questions, or the ids of those to add. By default they
            are added from a list with no answers, and to a study with no questions.
        round: The round for all answers without a round column. The default is the round that the
            file was sent in or dated in, or else the latest.
        questions: Maps the files' headings or ids to the study's question ids.
        experts: Maps names in the files to the study's expert ids, or as for `read`.
        units: Maps the files' headings or ids to the unit of their numbers, as the study spells it.
        columns, headings, header_rows, outcomes, swap, expert, decimal, dates, encoding: As for
            `read`.
        leave_out: The kinds of change not to make: "new-answers", "changed-answers", "withdrawals",
            "skips", "new-questions", "true-values", "new-experts", "new-rounds", "settings",
            "exclusions", "locks", "consents", "tags" or "releases". A later merge can make them.
        take: The (expert id, question id) pairs for which the files' answers replace the study's,
            even if they are, or may be, older.
        newer: The names of undated files, newest first. Each is newer than any file not named.

    Returns:
        The answers that were added, changed, withdrawn, unchanged and left out, and any queries.

    Examples:
        >>> import pandas as pd
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", "How deep is the aquifer?")
        >>> row = {"expert": "E1", "question": "depth", "p5": 3, "p50": 10, "p95": 40}
        >>> ew.merge(study, pd.DataFrame([row])).added
        [('E1', 'depth')]
    """
    study.get_current_state().validate_round_or_get_latest(round)
    options = ImportOptions(
        columns,
        questions,
        experts,
        units,
        expert,
        decimal,
        dates,
        encoding,
        force,
        headings,
        header_rows,
        outcomes,
        swap,
    )
    policy = MergePolicy(_wrap_string(leave_out), take, _wrap_string(newer))
    if isinstance(add_questions, str):
        add_questions = [add_questions]
    pending_import = PendingImport(study, sources, options, add_questions, round, policy)
    return (
        pending_import.preview_merge(study)
        if dry_run
        else pending_import.apply(study, skip_faulty=skip_faulty)
    )
