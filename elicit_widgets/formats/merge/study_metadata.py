"""Merges the settings, tags, locks, exclusions and releases that a study file holds."""

import json
from collections.abc import Callable, Mapping

from elicit_widgets.formats import study_file
from elicit_widgets.formats.merge.policy import ChangeFilter, ChangeKind
from elicit_widgets.formatting import format_list
from elicit_widgets.study import events
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.study.undo.summary import list_setting_labels


def _describe_event(event: events.StudyEvent) -> tuple[ChangeKind, list[str], list[str]]:
    """Return the change kind of `event`, the names of its changes, and the experts it needs."""
    match event:
        case events.ExpertAdded(expert_id):
            return "new-experts", [expert_id], []
        case events.RoundOpened(round):
            return "new-rounds", [str(round)], []
        case events.StudyConfigured(settings=settings):
            weighted_ids = list(settings.user_weights) if settings else []
            return "settings", list_setting_labels(event), weighted_ids
        case events.ExpertTagged(expert_id):
            return "tags", [expert_id], [expert_id]
        case events.TruthsRevealed(expert_id) | events.FeedbackViewed(expert_id):
            return "locks", [expert_id], [expert_id]
        case events.ExclusionAdded(subject, item_id):
            return "exclusions", [item_id], [item_id] if subject == "expert" else []
        case events.TextReleasedOrWithheld(expert_id, question_id, original):
            return "releases", [f"{expert_id} {question_id} “{original[:20]}”".strip()], []
    raise TypeError(f"{type(event).__name__} has no change kind.")


class StudyMetadataMerger:
    """Copies a file's metadata into `study`, except the kinds that `changes` leaves out.

    Each step runs on a copy of `study`, and the accepted events are then appended to `study`.
    """

    def __init__(self, study: Study, changes: ChangeFilter) -> None:
        self._study, self._changes = study, changes

    def _would_lock_declined_answer(self, event: events.StudyEvent) -> bool:
        """Return whether `event` would stop a later merge from taking a declined answer."""
        return isinstance(event, events.TruthsRevealed) and any(
            (event.expert, question_id) in self._changes.declined_answers
            for question_id in event.questions
        )

    def _append_accepted_events(self, preview_study: Study) -> bool:
        """Append the accepted new events of `preview_study`. Return whether all were accepted."""
        state, is_complete = self._study.state, True
        for _, event in preview_study.state.events[state.revision :]:
            if self._would_lock_declined_answer(event):
                is_complete = False
                continue
            kind, names, expert_ids = _describe_event(event)
            has_experts = all(expert_id in state.experts for expert_id in expert_ids)
            for name in names if has_experts else ():
                self._changes.offer_change(kind, name)
            if has_experts and not self._changes.is_left_out(kind):
                self._study.journal.append_event(event)
            else:
                is_complete = False
        return is_complete

    def merge_settings(
        self, was_empty: bool, source_key: str, write_settings: Callable[[Study], object]
    ) -> None:
        """Apply `write_settings` to a study that `was_empty`, or that left some out when it was.

        Args:
            source_key: An id by which a later merge recognizes the same file.
        """
        state, key = self._study.state, json.dumps(["pending settings", source_key])
        if not was_empty and not state.import_choices.get(key):
            return
        preview_study = self._study.copy()
        write_settings(preview_study)
        if self._append_accepted_events(preview_study):
            self._study.record_import_choices({key: ""} if key in state.import_choices else {})
        elif state.questions:
            self._study.record_import_choices({key: "yes"})

    def merge_metadata(
        self,
        source: StudyState,
        resolve_expert_id: Callable[[str], str],
        question_ids: Mapping[str, str],
    ) -> list[str]:
        """Apply `study_file.copy_metadata`. Return notes on the locks and exclusions."""
        preview_study = self._study.copy()
        notes = study_file.copy_metadata(preview_study, source, resolve_expert_id, question_ids)
        deferred_ids = [
            event.expert
            for _, event in preview_study.state.events[self._study.state.revision :]
            if isinstance(event, events.TruthsRevealed) and self._would_lock_declined_answer(event)
        ]
        if self._append_accepted_events(preview_study):
            return notes
        # `notes` may name a rejected event, and the merge's result lists the accepted ones.
        message = "These experts are not locked yet, because some of their answers were left out"
        return [f"{message}: {format_list(deferred_ids)}."] if deferred_ids else []
