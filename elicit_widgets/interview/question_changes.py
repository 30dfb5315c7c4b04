"""Detects the facilitator's changes to the questions that an expert has seen."""

from collections.abc import Iterable

from elicit_widgets.study import events
from elicit_widgets.study.state.state import StudyState


class QuestionChangeTracker:
    """Remembers the revision at which `expert_id` saw each question, until they dismiss a change.

    A new session starts from the revision of their last answer to each unlocked question.
    """

    def __init__(self, state: StudyState, expert_id: str) -> None:
        self._seen_revisions: dict[int, int] = {}  # by the revision that added the question
        if all(len(versions) == 1 for versions in state.versions.values()):
            return
        get_current_id = state.renames["question"].get_id_after_renames
        for revision, (_, event) in enumerate(state.events):
            if (
                isinstance(event, events.AnswerRecorded)
                and state.resolve_expert_id(event.expert, revision) == expert_id
                and (question_id := get_current_id(event.question, revision)) in state.questions
                and not state.is_truth_revealed(expert_id, question_id)
            ):
                self._seen_revisions[state.versions[question_id][0].since] = revision

    def mark_as_seen(self, state: StudyState, question_ids: Iterable[str]) -> None:
        """Start tracking those of `question_ids` that are not tracked yet."""
        for question_id in question_ids:
            self._seen_revisions.setdefault(state.versions[question_id][0].since, state.revision)

    def dismiss_changes(self, revision: int) -> None:
        """Stop reporting the changes that precede `revision`."""
        self._seen_revisions = dict.fromkeys(self._seen_revisions, revision)

    def describe_change(self, state: StudyState, question_id: str, is_displayed: bool) -> str:
        """Return a message on how `question_id` has changed since it was seen, or "".

        A new wording alone is reported only if the question `is_displayed`.
        """
        versions = state.versions[question_id]
        seen_revision = self._seen_revisions.get(versions[0].since, state.revision)
        seen_count = sum(version.since < seen_revision for version in versions)
        if seen_count in (0, len(versions)):
            return ""
        old, new = versions[seen_count - 1].question, versions[-1].question
        policies = {
            event.answers
            for version in versions[seen_count:]
            if isinstance(event := state.events[version.since].event, events.QuestionSaved)
        }
        sentences = []
        if old.unit != new.unit:
            sentences.append(
                f"The facilitator has changed the unit from {old.unit or 'none'} to "
                f"{new.unit or 'none'}."
            )
        if "ask-again" in policies:
            sentences.append(
                "The facilitator is asking this anew, so earlier answers do not count."
            )
        elif sentences:
            outcome = "converted" if "convert" in policies else "not converted"
            sentences.append(f"Any numbers that you gave were {outcome}.")
        elif state.semantic_revisions[question_id] >= seen_revision:
            sentences.append("The facilitator has changed the fields. Please check your answer.")
        elif is_displayed and old.text != new.text:
            sentences.append("The facilitator has changed the wording.")
        return " ".join(sentences)
