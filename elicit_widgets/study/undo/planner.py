"""Computes the history that a study would have had without its last merge.

The merge's events are voided, except those that add an item on which later work depends. A later
event that only labels a removed item, such as a rename, is voided too. A later event that repeats
imported data, such as a question's new title stored with its imported truth, is replaced.
"""

from collections import defaultdict
from typing import Any

from msgspec.structs import asdict, replace

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_ordinal
from elicit_widgets.study import events
from elicit_widgets.study.kinds import KINDS
from elicit_widgets.study.legacy import format2
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.undo.imported_items import ImportedItem, ImportedItemIndex
from elicit_widgets.study.undo.plan import MergeUndoPlan
from elicit_widgets.study.undo.summary import summarize_removals

_ANSWERED_REASON = "It has been answered since the import."
_EDITED_REASON = "You have edited it since the import."
_PARTICIPATED_REASON = "This expert has taken part since the import."
_WEIGHTS_FIELDS = ("weights", "weights_chosen")


def _has_same_definition(old: Question, new: Question) -> bool:
    """Return whether `old` and `new` differ at most in their short title and section."""
    labels = {"title": "", "section": ""}
    return old.field_values | labels == new.field_values | labels


def _has_same_truth(old: Question, event: events.QuestionSaved) -> bool:
    """Return whether `event` stores the truth of `old`, in the same unit or a converted one."""
    converted = old.get_unit_converted_fields(event.factor) if event.answers == "convert" else {}
    return bool(event.to_question().truth == converted.get("truth", old.truth))


def _would_misread_answers(old: Question, event: events.QuestionSaved) -> bool:
    """Return whether `event` is an edit that is valid only while `old` has no answers."""
    new = event.to_question()
    is_new_unit = bool(old.unit) and old.unit != new.unit
    return not event.answers and (is_new_unit or set(old.outcomes) != set(new.outcomes))


class _MergeUndoPlanner:
    """Replays the history of `final_state`, and classifies each event from its last merge on."""

    def __init__(self, final_state: StudyState) -> None:
        self._final_state = final_state
        self._end_revision, self._merge = final_state.merges[-1]
        self._state = StudyState()  # the state before the event that is being classified
        self._items = ImportedItemIndex()
        self._events: dict[int, events.StudyEvent] = {}
        self._void_revisions: set[int] = set()
        # These map a revision to the items whose removal voids its event, clears the event's
        # truth, or deletes an id from the event's list of questions.
        self._subjects: dict[int, list[ImportedItem]] = {}
        self._truths: dict[int, list[ImportedItem]] = {}
        self._listed_questions: dict[int, dict[str, ImportedItem]] = {}
        self._field_changes: dict[int, dict[str, Any]] = defaultdict(dict)
        # The value before the merge of each analysis setting that still has its imported value.
        self._original_settings: dict[str, Any] = {}

    def create_plan(self) -> MergeUndoPlan:
        for revision, entry in enumerate(self._final_state.events):
            event = self._final_state.get_effective_event(revision)
            if event is not None and revision >= self._merge.start:
                self._events[revision] = event
                if revision <= self._end_revision:
                    self._classify_merge_event(revision, event)
                else:
                    self._classify_later_event(revision, event)
            self._state.replay_entry(entry, event)
        self._keep_sections_and_images_in_use()
        self._void_revisions |= {
            revision
            for revision, items in self._subjects.items()
            if not all(item.keep_reason for item in items)
        }
        items = self._items.list_items()
        voided_merge_events = {
            revision: self._events[revision]
            for revision in sorted(self._void_revisions)
            if revision <= self._end_revision
        }
        return MergeUndoPlan(
            self._merge.files,
            summarize_removals(self._final_state, items, voided_merge_events),
            {item.label: item.keep_reason for item in items if item.keep_reason},
            events.MergeUndone(sorted(self._void_revisions), self._build_replacements()),
        )

    def _classify_merge_event(self, revision: int, event: events.StudyEvent) -> None:
        """Register the item that `event` adds, or void `event` if no later work can need it."""
        state, add_item = self._state, self._items.get_or_add
        item = None
        match event:
            case events.ExpertAdded(expert_id):
                item = add_item("expert", expert_id)
            case events.QuestionSaved(question_id) if question_id in state.questions:
                item = add_item("true value", question_id)
            case events.QuestionSaved(question_id):
                item = add_item("question", question_id)
                if event.truth is not None:
                    self._truths[revision] = [add_item("true value", question_id)]
                if event.section and event.section not in state.sections:
                    add_item("section", event.section)
            case events.GroupSaved(group):
                item = add_item("group", group.id)
            case events.DerivedQuantitySaved(derived):
                item = add_item("derived quantity", derived.id)
            case events.SectionSavedOrRemoved(name):
                item = add_item("section", name)
            case events.ImageSavedOrRemoved(name):
                item = add_item("image", name)
            case events.RoundOpened(round):
                item = add_item("round", str(round))
            case events.StudyConfigured(levels=levels) if levels:
                item = add_item("levels", " / ".join(map(format_ordinal, levels)))
            case events.StudyConfigured(settings=settings) if settings:
                new_settings = asdict(format2.upgrade_settings(settings, state.settings))
                self._original_settings = {
                    name: value
                    for name, value in asdict(state.settings).items()
                    if value != new_settings[name] or name in _WEIGHTS_FIELDS
                } | self._original_settings
            case events.AnswerRecorded(expert_id, question_id, value, round):
                for new_round in range(state.round + 1, round + 1):  # the answer opens these
                    add_item("round", str(new_round))
                if value is None and self._had_answer_before_merge(expert_id, question_id):
                    item = add_item("withdrawal", question_id)
                    item.dependencies += self._find_rounds_up_to(round)
            case events.QuestionsReordered(question_ids):
                self._register_question_list(revision, question_ids)
                return
        if item is None:
            self._void_revisions.add(revision)
        else:
            self._subjects[revision] = [item]
            if item.kind != "true value":
                item.dependencies += self._find_dependencies(event)

    def _had_answer_before_merge(self, expert_id: str, question_id: str) -> bool:
        merge_time = self._final_state.events[self._merge.start].time
        history = self._state.answers.get((expert_id, question_id), ())
        return any(answer.time != merge_time and answer.value is not None for answer in history)

    def _find_rounds_up_to(self, last_round: int) -> list[ImportedItem]:
        return self._items.find_items("round", *map(str, range(1, last_round + 1)))

    def _find_dependencies(self, event: events.StudyEvent) -> list[ImportedItem]:
        """Return the imported items that the question, group or quantity in `event` refers to."""
        find_items = self._items.find_items
        match event:
            case events.QuestionSaved():
                return find_items("question", *event.to_question().between)
            case events.DerivedQuantitySaved(derived):
                inputs = derived.inputs
                return find_items("question", *inputs) + find_items("derived quantity", *inputs)
            case events.GroupSaved(group):
                # The total of the parent's group can be what makes the parent a probability.
                parent_group = self._state.structure.find_group_of_question(group.parent or "")
                return find_items("question", *group.questions, group.parent or "") + (
                    find_items("group", parent_group.id) if parent_group else []
                )
        return []

    def _register_question_list(self, revision: int, question_ids: list[str]) -> None:
        self._listed_questions[revision] = {
            item.id: item for item in self._items.find_items("question", *question_ids)
        }

    def _classify_later_event(self, revision: int, event: events.StudyEvent) -> None:
        for items, reason in self._list_items_required_by(event):
            for item in items:
                item.mark_kept(reason)
        match event:
            case events.ValuesImported():
                # A later file that only repeated the undone answers must be able to import them.
                self._void_revisions.add(revision)
            case events.QuestionsReordered(question_ids):
                self._register_question_list(revision, question_ids)
            case (
                events.QuestionsOpenedOrClosed(question_ids)
                | events.AnswerSharingToggled(question_ids)
                | events.FeedbackViewed(questions=question_ids)
            ):
                self._register_question_list(revision, question_ids)
            case events.StudyConfigured(settings=settings) if settings:
                self._remove_imported_settings(revision, event)
            case events.QuestionSaved(question_id) if question_id in self._state.questions:
                if _has_same_truth(self._state.questions[question_id], event):
                    self._truths[revision] = self._items.find_items("true value", question_id)
                else:
                    self._items.pop_items("true value", question_id)
        self._subjects[revision] = self._track_subjects(revision, event)

    def _list_items_required_by(
        self, event: events.StudyEvent
    ) -> list[tuple[list[ImportedItem], str]]:
        """Return (imported items, reason) pairs for the items that the later `event` needs."""
        state, find_items, list_items = self._state, self._items.find_items, self._items.list_items
        referenced = self._find_dependencies(event)
        match event:
            case events.AnswerRecorded(expert_id, question_id, value, round):
                uses_levels = value is not None and KINDS[event.kind].takes_percentiles
                return [
                    (find_items("expert", expert_id), _PARTICIPATED_REASON),
                    (find_items("question", question_id), _ANSWERED_REASON),
                    (
                        self._find_rounds_up_to(round),
                        "Answers have been given in it, or in a later round, since the import.",
                    ),
                    (
                        list_items("levels") if uses_levels else [],
                        "Answers have been given at these levels since the import.",
                    ),
                ]
            case events.TruthsRevealed(expert_id, question_ids):
                return [
                    (find_items("expert", expert_id), "This expert has seen true values since."),
                    (
                        find_items("question", *question_ids)
                        + find_items("true value", *question_ids),
                        "An expert has seen the true value since the import.",
                    ),
                ]
            case (
                events.ConsentRecorded(expert_id)
                | events.ResumeQuestionSet(expert_id)
                | events.FeedbackViewed(expert_id)
            ):
                return [(find_items("expert", expert_id), _PARTICIPATED_REASON)]
            case events.ConsensusSet(question_id):
                items = find_items("question", question_id) + list_items("levels")
                return [(items, "A consensus that was recorded since the import needs it.")]
            case events.DiscussionNotesSaved(question_id) | events.ReportCommentSaved(question_id):
                items = find_items("question", question_id)
                return [(items, "You have written notes on it since the import.")]
            case events.QuestionSaved(question_id):
                old_question = state.questions.get(question_id)
                if old_question and _has_same_definition(old_question, event.to_question()):
                    return []
                edited = find_items("question", question_id)
                if old_question and _would_misread_answers(old_question, event):
                    for withdrawal in find_items("withdrawal", question_id):
                        withdrawal.mark_kept("The question's unit or outcomes have changed since.")
            case events.GroupSaved(group):
                if state.groups.get(group.id) and group == replace(
                    state.groups[group.id], title=group.title
                ):
                    return []
                edited = find_items("group", group.id)
            case events.DerivedQuantitySaved(derived):
                if state.derived.get(derived.id) and derived == replace(
                    state.derived[derived.id], title=derived.title
                ):
                    return []
                edited = find_items("derived quantity", derived.id)
            case _:
                return []
        reason = "A question, group or derived quantity that you saved since the import uses it."
        return [(edited, _EDITED_REASON), (referenced, reason)]

    def _track_subjects(self, revision: int, event: events.StudyEvent) -> list[ImportedItem]:
        """Apply any rename or removal in `event` to the index. Return the items it is about."""
        items = self._items
        match event:
            case events.ExpertOrQuestionRenamed(subject, old_id, new_id):
                if subject == "question":
                    items.rename_items("true value", old_id, new_id)
                    items.rename_items("withdrawal", old_id, new_id)
                return items.rename_items(subject, old_id, new_id)
            case events.QuestionRemoved(question_id):
                items.pop_items("true value", question_id)
                items.pop_items("withdrawal", question_id)
                return items.pop_items("question", question_id)
            case events.ExpertRemoved(expert_id):
                return items.pop_items("expert", expert_id)
            case events.GroupRemoved(group_id):
                return items.pop_items("group", group_id)
            case events.DerivedQuantityRemoved(derived_id):
                return items.pop_items("derived quantity", derived_id)
            case events.ImageSavedOrRemoved(name, data):
                images = items.pop_items("image", name)
                return images if data is None else []  # new data makes it the user's own image
            case events.SectionSavedOrRemoved():
                return self._track_section(revision, event)
            case events.ExclusionAdded(subject, item_id) | events.ExclusionRemoved(
                subject, item_id
            ):
                return items.find_items(subject, item_id)
            case events.ExpertTagged(expert_id):
                return items.find_items("expert", expert_id)
            case events.TextReleasedOrWithheld(expert_id, question_id):
                return items.find_items("expert", expert_id) + items.find_items(
                    "question", question_id
                )
            case (
                events.QuestionSaved(question_id)
                | events.PanelDirectedToQuestion(question_id)
                | events.ResultDistributionChosen(question_id)
            ):
                return items.find_items("question", question_id)
            case events.GroupSaved(group):
                return items.find_items("group", group.id)
            case events.DerivedQuantitySaved(derived):
                return items.find_items("derived quantity", derived.id)
        return []

    def _track_section(
        self, revision: int, event: events.SectionSavedOrRemoved
    ) -> list[ImportedItem]:
        """Apply `event` to the index. A rename is a removal and a save in one transaction."""
        name, old_background = event.name, self._state.sections.get(event.name)
        if event.background is not None:
            sections = self._items.find_items("section", name)
            is_rename = self._subjects.get(revision - 1) == sections
            for section in sections if event.background != old_background and not is_rename else ():
                section.mark_kept(_EDITED_REASON)
            return sections
        entry, *next_entries = self._final_state.events[revision : revision + 2]
        for time, next_event in next_entries:
            if time == entry.time and isinstance(next_event, events.SectionSavedOrRemoved):
                return self._items.rename_items("section", name, next_event.name)
        return self._items.pop_items("section", name)

    def _remove_imported_settings(self, revision: int, event: events.StudyConfigured) -> None:
        """Reset the imported settings in `event`, which also stores those that it leaves alone."""
        assert event.settings is not None
        old = self._state.settings
        new = format2.upgrade_settings(event.settings, old)
        changed = {name for name, value in asdict(new).items() if value != getattr(old, name)}
        if changed & {*_WEIGHTS_FIELDS, "alpha"}:
            changed.update(_WEIGHTS_FIELDS, ["user_weights"] if new.weights == "user" else [])
        if "user_weights" in changed:
            for expert in self._items.find_items("expert", *new.user_weights):
                expert.mark_kept("You have given this expert a weight since the import.")
        for name in changed:
            self._original_settings.pop(name, None)
        if self._original_settings:
            self._field_changes[revision]["settings"] = replace(new, **self._original_settings)

    def _keep_sections_and_images_in_use(self) -> None:
        state = self._final_state
        removed = {
            (item.kind, item.id) for item in self._items.list_items() if not item.keep_reason
        }
        questions = [
            question
            for question in state.questions.values()
            if ("question", question.id) not in removed
        ]
        for section in self._items.find_items("section", *(item.section for item in questions)):
            section.mark_kept("A question that stays is in it.")
            removed.discard(("section", section.id))
        texts = [question.background for question in questions]
        texts += [text for name, text in state.sections.items() if ("section", name) not in removed]
        for revision, event in self._events.items():
            if revision > self._end_revision and isinstance(event, events.StudyConfigured):
                texts += filter(
                    None, (event.briefing, event.background, event.consent, event.summary)
                )
        for image in self._items.list_items("image"):
            if any(image.id in text for text in texts):
                image.mark_kept("A text that stays shows it.")

    def _build_replacements(self) -> list[events.EventReplacement]:
        changes = self._field_changes
        for revision, truths in self._truths.items():
            if not all(truth.keep_reason for truth in truths):
                changes[revision]["truth"] = None
        for revision, items in self._listed_questions.items():
            event = self._events[revision]
            field = "ids" if isinstance(event, events.QuestionsReordered) else "questions"
            if removed_ids := {key for key, item in items.items() if not item.keep_reason}:
                changes[revision][field] = [
                    key for key in getattr(event, field) if key not in removed_ids
                ]
        removed_round_count = sum(not item.keep_reason for item in self._items.list_items("round"))
        for revision, event in self._events.items() if removed_round_count else ():
            if revision > self._end_revision and isinstance(event, events.RoundOpened):
                changes[revision]["round"] = event.round - removed_round_count
        return [
            events.EventReplacement.from_event(revision, replace(self._events[revision], **fields))
            for revision, fields in sorted(changes.items())
            if revision not in self._void_revisions
        ]


def plan_merge_undo(state: StudyState) -> MergeUndoPlan:
    """Return the plan for undoing the last merge in `state`. Raise `InputError` if it has none."""
    if not state.merges:
        raise InputError("There is no merge to undo.")
    return _MergeUndoPlanner(state).create_plan()
