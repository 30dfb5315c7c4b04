"""Matches a file's questions to those of the study that it is merged into."""

from collections.abc import Collection
from dataclasses import replace

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formats.merge import file_groups, matching, queries
from elicit_widgets.formats.merge.policy import ChangeFilter, format_leave_out_reason
from elicit_widgets.formats.merge.result import FileMergeReport
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.lineage import VersionMatch
from elicit_widgets.study.study import Study
from elicit_widgets.study.values import convert_unit_value

QUESTION_CHANGED_REASON = "the question has changed since the file was made"
DIFFERENT_TEXT_REASON = "the study's question with that id is worded otherwise"
UNKNOWN_UNIT_REASON = "it may be in another unit"


class QuestionMerger:
    """Matches a batch's questions to the study's, and imports new questions and truths.

    Attributes:
        matches: The study's question id and version for each question id in the file.
    """

    def __init__(
        self, study: Study, batch: ImportBatch, report: FileMergeReport, changes: ChangeFilter
    ) -> None:
        self._changes = changes
        self._study, self._state, self._batch, self._report = study, study.state, batch, report
        self.matches: dict[str, VersionMatch] = dict(batch.versions or {})
        self._unmatched: dict[str, str] = {}  # the reason, by question id in the file

    def merge_questions(self, add_questions: bool | Collection[str]) -> None:
        if self._batch.versions is None:
            self._add_questions(self._match_and_list_new_questions(add_questions))
        self._merge_truths()

    def _match_and_list_new_questions(
        self, add_questions: bool | Collection[str]
    ) -> list[Question]:
        """Fill `matches`, and return the questions to add to the study."""
        batch, state, new_questions = self._batch, self._state, []
        for source_id, question in batch.questions.items():
            can_add = (
                add_questions if isinstance(add_questions, bool) else source_id in add_questions
            )
            question_id = matching.resolve_question_id(
                state, source_id, question.text, batch.options, can_add
            )
            if question_id != matching.NEW_QUESTION and (question_id or not can_add):
                self._match_existing_question(question, question_id)
            elif not self._changes.offer_change("new-questions", source_id):
                self._unmatched[source_id] = format_leave_out_reason("new-questions")
            elif question.is_seed and not self._changes.offer_change("true-values", source_id):
                new_questions.append(replace(question, truth=None))
            else:
                new_questions.append(question)
        if not batch.records:
            mismatched_ids = [
                source_id
                for source_id, reason in self._unmatched.items()
                if reason in (DIFFERENT_TEXT_REASON, UNKNOWN_UNIT_REASON)
            ]
            self._report.add_id_list_note(
                "These questions are left out, because the study words them otherwise or uses "
                "another unit",
                mismatched_ids,
            )
        return new_questions

    def _match_existing_question(self, question: Question, question_id: str) -> None:
        """Match the file's `question` to a version of `question_id`, or else report a query."""
        batch, state, source_id = self._batch, self._state, question.id
        if match := matching.find_closest_question_version(state, question_id, question):
            if unit_match := matching.resolve_version_by_unit(
                state, match, question, batch.name, batch.options
            ):
                self.matches[source_id] = unit_match
                return
            self._unmatched[source_id] = UNKNOWN_UNIT_REASON
            units = matching.map_units_to_versions(state, match[0])
            query = queries.build_unit_query(source_id, batch.name, units)
        elif versions := state.find_question_versions(source_id):
            self._unmatched[source_id] = DIFFERENT_TEXT_REASON
            query = queries.build_question_query(source_id, [versions[0][0]], can_add=False)
        else:
            similar_ids = matching.list_most_similar_question_ids(state, question)
            query = queries.build_question_query(source_id, similar_ids, can_add=True)
        self._report.queries.append(query)

    def _add_questions(self, new_questions: list[Question]) -> None:
        source, state = self._batch.study, self._state
        for question in new_questions:
            if source and question.section not in ("", *state.sections):
                self._study.set_section(question.section, source.sections[question.section])
        file_groups.add_questions(self._study, new_questions)
        self.matches |= {
            question.id: (question.id, state.versions[question.id][-1])
            for question in new_questions
        }
        self._add_groups_and_derived({question.id for question in new_questions})
        for name, image in source.images.items() if source and new_questions else ():
            if name not in state.images:
                self._study.add_image(image, name)
        self._report.added_questions = [question.id for question in new_questions]

    def _add_groups_and_derived(self, new_ids: set[str]) -> None:
        """Add only the groups that contain `new_ids`, so that a removed group is not restored."""
        groups = [group for group in self._batch.groups if new_ids & set(group.questions)]
        derived = self._batch.derived if new_ids else []
        for reason in file_groups.add_missing_groups_and_derived(self._study, groups, derived):
            self._report.notes.append(f"Not taken: {reason}")

    def _merge_truths(self) -> None:
        updated_ids, conflicts = [], []
        for source_id, (question_id, version) in self.matches.items():
            truth, question = (
                self._batch.questions[source_id].truth,
                self._state.questions[question_id],
            )
            if (
                truth is not None
                and version.factor not in (None, 1)
                and question.kind_definition.is_quantity
            ):
                truth = convert_unit_value(truth, version.factor or 1)
            if truth is None or truth == question.truth:
                continue
            if question.truth is not None or version.factor is None:
                conflicts.append(question_id)
                continue
            if not self._changes.offer_change("true-values", question_id):
                continue
            try:
                updated_ids.append(self._study.edit_question(question_id, truth=truth).id)
            except InputError as error:
                self._report.errors.append(f"{self._batch.name}: {error}")
        self._report.add_id_list_note("New true values are given for", updated_ids)
        self._report.add_id_list_note("The study keeps its own true value for", conflicts)

    def get_skip_reason(self, source_id: str, answer: Answer) -> str:
        """Return why `answer` to the file's question `source_id` fits no study question, or ""."""
        if source_id not in self.matches:
            was_sent = self._batch.versions is not None
            return (
                QUESTION_CHANGED_REASON
                if was_sent
                else self._unmatched.get(source_id, "the study has no such question")
            )
        if self.matches[source_id][1].factor is None:
            return QUESTION_CHANGED_REASON
        fits = answer.value is None or answer.matches_question_format(
            self._state.questions[answer.question]
        )
        return "" if fits else "the question's kind or cuts are different now"
