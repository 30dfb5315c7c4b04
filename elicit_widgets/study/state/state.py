"""`StudyState`, which computes a study's current state by applying its events in order."""

import random
from functools import cache
from operator import attrgetter
from typing import Any, Self

from elicit_widgets.errors import InputError
from elicit_widgets.study import events
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.groups import DerivedQuantity, QuestionGroup, StudyStructure
from elicit_widgets.study.kinds import KINDS
from elicit_widgets.study.kinds.event import order_probabilities_by_outcome
from elicit_widgets.study.legacy import format1
from elicit_widgets.study.question import Question
from elicit_widgets.study.settings import AnalysisSettings
from elicit_widgets.study.state.answer_log import AnswerLog
from elicit_widgets.study.state.catalog import QuestionCatalog
from elicit_widgets.study.state.configuration import ConfigurationState
from elicit_widgets.study.state.exclusions import ExclusionState
from elicit_widgets.study.state.facilitation import LiveSessionState, NavigationRequest
from elicit_widgets.study.state.feedback import SeenFeedbackLog
from elicit_widgets.study.state.id_history import RenameAndVersionHistory
from elicit_widgets.study.state.import_history import ImportedAnswerHistory
from elicit_widgets.study.state.imports import ImportLog
from elicit_widgets.study.state.lineage import QuestionVersion, RenameLog
from elicit_widgets.study.state.panel import ExpertPanelState
from elicit_widgets.study.state.part import (
    IdRename,
    QuestionEdit,
    StatePartWithAnswers,
    StudyStatePart,
)
from elicit_widgets.study.state.privacy import NameMatch, PrivacyState, ReleasableText
from elicit_widgets.study.state.results import ConsensusAndResultState, ResultDistributionChoice

# The values of `StudyState.purpose`.
CLASS_PURPOSE, TRAINING_PURPOSE, TRIAL_PURPOSE = "class", "training", "trial"


def _create_delegating_property(path: str) -> Any:
    """Return a property that reads and assigns `path`, which has the form "part.attribute"."""
    part_name, attribute = path.split(".")

    def set_value(state: StudyState, value: object) -> None:
        setattr(getattr(state, part_name), attribute, value)

    return property(attrgetter(path), set_value)


@cache
def _map_events_to_parts(
    part_types: tuple[type[StudyStatePart], ...],
) -> dict[type[events.StudyEvent], list[int]]:
    """Return, for each event type, the indices in `part_types` of the parts that apply it."""
    indices: dict[type[events.StudyEvent], list[int]] = {}
    for index, part_type in enumerate(part_types):
        for event_type in part_type.event_types:
            indices.setdefault(event_type, []).append(index)
    return indices


class StudyState:
    """The current state of a study, which `apply_and_append_event` updates one event at a time.

    The data belongs to `parts`, whose classes document it. `StudyState` routes events to the parts
    and exposes their attributes and queries. Assign to an attribute only on a snapshot.
    """

    questions: dict[str, Question] = _create_delegating_property("_catalog.questions")
    groups: dict[str, QuestionGroup] = _create_delegating_property("_catalog.groups")
    derived: dict[str, DerivedQuantity] = _create_delegating_property("_catalog.derived")
    structure: StudyStructure = _create_delegating_property("_catalog.structure")

    experts: dict[str, str] = _create_delegating_property("_panel.experts")
    tags: dict[str, tuple[str, ...]] = _create_delegating_property("_panel.tags")
    consents: dict[str, str] = _create_delegating_property("_panel.consents")

    id: str = _create_delegating_property("_configuration.id")
    title: str = _create_delegating_property("_configuration.title")
    levels: tuple[float, ...] = _create_delegating_property("_configuration.levels")
    order: str = _create_delegating_property("_configuration.order")
    feedback: str = _create_delegating_property("_configuration.feedback")
    settings: AnalysisSettings = _create_delegating_property("_configuration.settings")
    source: str = _create_delegating_property("_configuration.source")
    corrected_by: str = _create_delegating_property("_configuration.corrected_by")
    purpose: str = _create_delegating_property("_configuration.purpose")
    has_sent_files: bool = _create_delegating_property("_configuration.has_sent_files")
    briefing: str = _create_delegating_property("_configuration.briefing")
    background: str = _create_delegating_property("_configuration.background")
    consent: str = _create_delegating_property("_configuration.consent")
    summary: str = _create_delegating_property("_configuration.summary")
    sections: dict[str, str] = _create_delegating_property("_configuration.sections")
    images: dict[str, bytes] = _create_delegating_property("_configuration.images")

    excluded: dict[str, dict[str, str]] = _create_delegating_property("_exclusions.excluded")

    revealed: dict[str, set[str]] = _create_delegating_property("_feedback_log.revealed")
    viewed_feedback: dict[str, set[str]] = _create_delegating_property(
        "_feedback_log.viewed_feedback"
    )
    informed_experts: set[str] = _create_delegating_property("_feedback_log.informed_experts")

    answers: dict[tuple[str, str], list[Answer]] = _create_delegating_property(
        "_answer_log.answers"
    )
    retired_answers: list[Answer] = _create_delegating_property("_answer_log.retired_answers")
    round_start_times: dict[int, str] = _create_delegating_property("_answer_log.round_start_times")
    round: int = _create_delegating_property("_answer_log.round")

    is_led: bool = _create_delegating_property("_facilitation.is_led")
    question_access: dict[str, bool] = _create_delegating_property("_facilitation.question_access")
    navigation_request: NavigationRequest | None = _create_delegating_property(
        "_facilitation.navigation_request"
    )
    shared_answers: dict[str, tuple[Answer, ...]] = _create_delegating_property(
        "_facilitation.shared_answers"
    )
    discussion: dict[str, str] = _create_delegating_property("_facilitation.discussion")

    consensus: dict[str, Answer] = _create_delegating_property("_results.consensus")
    result_choices: dict[str, ResultDistributionChoice] = _create_delegating_property(
        "_results.result_choices"
    )
    comments: dict[str, str] = _create_delegating_property("_results.comments")

    import_history: ImportedAnswerHistory = _create_delegating_property(
        "_import_log.import_history"
    )
    import_choices: dict[str, str] = _create_delegating_property("_import_log.import_choices")
    merges: list[tuple[int, events.MergeCompleted]] = _create_delegating_property(
        "_import_log.merges"
    )

    renames: dict[str, RenameLog] = _create_delegating_property("_id_history.renames")
    removed_experts: list[tuple[int, str]] = _create_delegating_property(
        "_id_history.removed_experts"
    )
    versions: dict[str, tuple[QuestionVersion, ...]] = _create_delegating_property(
        "_id_history.versions"
    )
    semantic_revisions: dict[str, int] = _create_delegating_property(
        "_id_history.semantic_revisions"
    )

    released: dict[ReleasableText, str | None] = _create_delegating_property("_privacy.released")
    revoked: dict[ReleasableText, str] = _create_delegating_property("_privacy.revoked")
    kept_names: set[NameMatch] = _create_delegating_property("_privacy.kept_names")
    aliased_experts: list[str] = _create_delegating_property("_privacy.aliased_experts")
    late_experts: list[str] = _create_delegating_property("_privacy.late_experts")
    is_presenting: bool = _create_delegating_property("_privacy.is_presenting")

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        """Discard all events, and replace every part by an empty one."""
        self.events: list[events.TimestampedEvent] = []
        self.undone_revisions: set[int] = set()
        self._replaced_events: dict[int, events.StudyEvent] = {}  # by revision
        self._catalog = catalog = QuestionCatalog()
        self._panel = panel = ExpertPanelState()
        self._configuration = configuration = ConfigurationState()
        self._exclusions = ExclusionState(catalog, panel)
        self._feedback_log = feedback_log = SeenFeedbackLog()
        self._answer_log = answer_log = AnswerLog(catalog, panel, configuration, feedback_log)
        self._facilitation = LiveSessionState(catalog, panel, feedback_log, answer_log)
        self._results = ConsensusAndResultState(catalog, configuration, answer_log)
        self._import_log = ImportLog()
        self._id_history = RenameAndVersionHistory(catalog, panel, configuration)
        self._privacy = PrivacyState(panel)
        # Parts are updated in this order, so each one follows the parts that it reads.
        self.parts: tuple[StudyStatePart, ...] = (
            self._catalog,
            self._panel,
            self._configuration,
            self._exclusions,
            self._feedback_log,
            self._answer_log,
            self._facilitation,
            self._results,
            self._import_log,
            self._id_history,
            self._privacy,
        )
        self._part_indices = _map_events_to_parts(tuple(map(type, self.parts)))
        self._bind_part_query_methods()

    def _bind_part_query_methods(self) -> None:
        """Expose the parts' query methods. Binding them avoids a wrapper call in inner loops."""
        self.require_question = self._catalog.require_question
        self.find_similar_expert = self._panel.find_similar_expert
        self.validate_expert_exists = self._panel.validate_expert_exists
        self.list_included_experts = self._exclusions.list_included_experts
        self.list_included_questions = self._exclusions.list_included_questions
        self.is_truth_revealed = self._feedback_log.is_truth_revealed
        self.find_round_at_time = self._answer_log.find_round_at_time
        self.validate_round_or_get_latest = self._answer_log.validate_round_or_get_latest
        self.get_latest_answer = self._answer_log.get_latest_answer
        self.get_effective_answer = self._answer_log.get_effective_answer
        self.is_answer_reviewed = self._answer_log.is_answer_reviewed
        self.is_review_due = self._answer_log.is_review_due
        self.get_answers_by_expert = self._answer_log.get_answers_by_expert
        self.list_answers_by_question_then_expert = (
            self._answer_log.list_answers_by_question_then_expert
        )
        self.compute_percentiles = self._answer_log.compute_percentiles
        self.list_last_answer_per_round = self._answer_log.list_last_answer_per_round
        self.list_respondents = self._answer_log.list_respondents
        self.has_answered = self._answer_log.has_answered
        self.get_valid_answer = self._answer_log.get_valid_answer
        self.get_valid_percentiles = self._answer_log.get_valid_percentiles
        self.get_uncorrected_answer = self._answer_log.get_uncorrected_answer
        self.iter_effective_answers = self._answer_log.iter_effective_answers
        self.get_answer_status = self._answer_log.get_answer_status
        self.describe_unscored_answers = self._answer_log.describe_unscored_answers
        self.list_participating_experts = self._answer_log.list_participating_experts
        self.list_seed_respondents = self._answer_log.list_seed_respondents
        self.list_shareable_answers = self._facilitation.list_shareable_answers
        self.is_question_visible = self._facilitation.is_question_visible
        self.is_question_closed = self._facilitation.is_question_closed
        self.list_unlocked_respondents = self._facilitation.list_unlocked_respondents
        self.get_shared_answers = self._facilitation.get_shared_answers
        self.get_valid_consensus = self._results.get_valid_consensus
        self.get_result_choice = self._results.get_result_choice
        self.list_current_and_former_expert_ids = (
            self._id_history.list_current_and_former_expert_ids
        )
        self.create_sensitive_text_finder = self._id_history.create_sensitive_text_finder
        self.resolve_expert_id = self._id_history.resolve_expert_id
        self.find_current_expert_id = self._id_history.find_current_expert_id
        self.find_question_versions = self._id_history.find_question_versions
        self.get_released_text = self._privacy.get_released_text
        self.contains_withheld_text = self._privacy.contains_withheld_text
        self.replace_released_suffix = self._privacy.replace_released_suffix

    @property
    def revision(self) -> int:
        return len(self.events)

    def create_snapshot(self) -> Self:
        """Return a copy that later events do not affect, such as for another thread."""
        snapshot = type(self)()
        snapshot.events = self.events.copy()
        snapshot.undone_revisions = self.undone_revisions.copy()
        snapshot._replaced_events = self._replaced_events.copy()
        for part, source in zip(snapshot.parts, self.parts, strict=True):
            part.copy_from(source)
        return snapshot

    def apply_and_append_event(self, entry: events.TimestampedEvent) -> None:
        """Update the state with the event in `entry`, and append `entry` to `events`."""
        event = entry.event
        match event:
            case events.AnswerRecorded():
                self._apply_answer(event, entry.time)
            case events.ResumeQuestionSet(expert_id) | events.ExpertAdded(expert_id):
                if expert_id not in self._panel.experts:
                    self._add_expert(expert_id)
                self._route_event(entry)
            case events.QuestionSaved():
                self._apply_question_saved(event)
            case events.ExpertOrQuestionRenamed("expert", old, new):
                for part in self.parts:
                    part.handle_expert_rename(IdRename(self.revision, old, new))
            case events.ExpertOrQuestionRenamed("question", old, new):
                for part in self.parts:
                    part.handle_question_rename(IdRename(self.revision, old, new))
            case events.ExpertRemoved():
                for part in self.parts:
                    part.handle_expert_removal(event, self.revision)
            case events.QuestionRemoved(question_id):
                for part in self.parts:
                    part.handle_question_removal(question_id)
            case events.MergeUndone():
                self._apply_merge_undone(event)
            case _:
                self._route_event(entry)
        self.events.append(entry)

    def _route_event(self, entry: events.TimestampedEvent) -> None:
        """Pass the event in `entry` to each part that lists it in `event_types`."""
        for index in self._part_indices.get(type(entry.event), ()):
            self.parts[index].apply_event(entry.event, entry.time, len(self.events))

    def _add_expert(self, expert_id: str) -> None:
        for part in self.parts:
            part.handle_new_expert(expert_id)

    def _apply_answer(self, event: events.AnswerRecorded, time: str) -> None:
        if event.kind not in KINDS:
            raise events.UnknownRecordTypeError(event.kind)
        saw_feedback = (
            event.expert in self._feedback_log.informed_experts
            or event.question in self._facilitation.shared_answers
        )
        answer = Answer(
            event.expert,
            event.question,
            event.value,
            event.rationale,
            event.round,
            event.draft,
            event.typed or (),
            event.adopted,
            event.cuts,
            event.layout,
            saw_feedback=event.saw_feedback or saw_feedback,
            after_reveal=self._feedback_log.is_truth_revealed(event.expert, event.question),
            time=time,
            kind=event.kind,
            source=event.source,
        )
        if answer.value is not None and not answer.kind_definition.is_answer_well_formed(
            answer, self._configuration.levels
        ):
            raise ValueError(f"an answer reads {answer.value}")
        if event.expert not in self._panel.experts:
            self._add_expert(event.expert)
        self._answer_log.add_answer(answer)
        if self._privacy.is_presenting:
            self._privacy.freeze_aliases()

    def _apply_question_saved(self, event: events.QuestionSaved) -> None:
        has_releases = bool(self._privacy.released)  # which a new truth may revoke
        previous_truths = self._id_history.collect_truths([event.id]) if has_releases else set()
        old = self._catalog.questions.get(event.id)
        policy: events.AnswerPolicy = "" if old is None else event.answers
        edit = QuestionEdit(self.revision, old, event.to_question(), policy, event.factor)
        for part in self.parts:
            part.handle_question_edit(edit)
        if has_releases:
            new_truths = self._id_history.collect_truths([event.id]) - previous_truths
            self._privacy.revoke_releases_containing(truths=new_truths)

    def get_effective_event(self, revision: int) -> events.StudyEvent | None:
        """Return the event that a replay applies at `revision`, or None if it applies none."""
        return self._resolve_event(revision, self.events[revision].event)

    def _resolve_event(self, revision: int, stored: events.StudyEvent) -> events.StudyEvent | None:
        if revision in self.undone_revisions or isinstance(stored, events.MergeUndone):
            return None
        return self._replaced_events.get(revision, stored)

    def replay_entry(
        self, entry: events.TimestampedEvent, effective_event: events.StudyEvent | None
    ) -> None:
        """Append `entry` to `events` unchanged, but apply `effective_event`, if any, instead."""
        if effective_event is None:
            self.events.append(entry)
        else:
            self.apply_and_append_event(events.TimestampedEvent(entry.time, effective_event))
            self.events[-1] = entry

    def _apply_merge_undone(self, undo: events.MergeUndone) -> None:
        """Rebuild the state from its events, skipping and replacing those that any undo names.

        Skipped events keep their indices, because files that were sent refer to revisions.
        """
        history, previous_privacy = self.events, self._privacy
        previous_truths = self._id_history.collect_truths(self.questions)
        undone = self.undone_revisions.union(undo.void)
        replaced = self._replaced_events | {
            replacement.revision: replacement.to_event() for replacement in undo.replacements
        }
        self._reset()
        self.undone_revisions, self._replaced_events = undone, replaced
        for revision, entry in enumerate(history):
            self.replay_entry(entry, self._resolve_event(revision, entry.event))
        self._privacy.restore_after_undo(previous_privacy)
        # An undo can restore a former true value.
        restored_truths = self._id_history.collect_truths(self.questions) - previous_truths
        self._privacy.revoke_releases_containing(truths=restored_truths)

    def rename_outcomes(self, question_id: str, outcomes: tuple[str, ...]) -> None:
        """Rename the outcomes of `question_id`, also in its answers. Use only on a snapshot."""
        old = self.questions[question_id]
        truth = dict(zip(old.outcomes, outcomes, strict=True)).get(old.truth)
        self.questions[question_id] = Question.from_fields_without_validation(
            **vars(old) | {"outcomes": outcomes, "truth": truth}
        )

        def rename_answer_outcomes(answer: Answer) -> Answer:
            if (
                answer.question != question_id
                or answer.value is None
                or not answer.matches_question_format(old)
            ):
                return answer
            return answer._replace(
                value=dict(
                    zip(outcomes, order_probabilities_by_outcome(answer.value, old), strict=True)
                )
            )

        for part in self.parts:
            if isinstance(part, StatePartWithAnswers):
                part.rewrite_answers(rename_answer_outcomes)

    def has_consented(self, expert_id: str) -> bool:
        return not self.consent or self.consents.get(expert_id) == self.consent

    def require_unlocked_questions(self, expert_id: str | None) -> list[Question]:
        """Return the questions that `expert_id` can still answer, or raise if there are none."""
        if expert_id is not None:
            self.validate_expert_exists(expert_id)
        questions = [
            question
            for question in self.list_interview_questions()
            if not self.is_truth_revealed(expert_id or "", question.id)
        ]
        if not questions:
            raise InputError("There are no open questions to ask.")
        return questions

    @property
    def requested_question_id(self) -> str | None:
        """The id of the question that the facilitator last directed the panel to, or None."""
        return self.navigation_request.question_id if self.navigation_request else None

    @property
    def is_training(self) -> bool:
        """Whether this is a trainer's file."""
        is_format1_training = format1.is_training_study(self.title, self.experts)
        return len(self.experts) == 1 and (self.purpose == TRAINING_PURPOSE or is_format1_training)

    def get_shuffle_seed(self, question: Question) -> str:
        """Return the random seed for presenting `question`, which is stable across renames."""
        return self.id + self.renames["question"].get_original_id(question.id)

    def list_interview_questions(self) -> list[Question]:
        """Return the included questions in the order in which an interview presents them."""
        questions = self.list_included_questions()
        if self.order == "mixed":
            # A sort key per question keeps the others' order when a question is added.
            questions.sort(
                key=lambda question: random.Random(self.get_shuffle_seed(question)).random()
            )
        elif self.order == "seeds-first":
            questions.sort(key=lambda question: not question.is_seed)
        return self._catalog.order_by_group(questions)
