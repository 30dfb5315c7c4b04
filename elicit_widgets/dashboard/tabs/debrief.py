"""The Debrief tab, which shows one expert's feedback for a private conversation."""

from functools import partial

from elicit_widgets.dashboard.model import DashboardModel
from elicit_widgets.dashboard.tabs.base import BaseResultsTab
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_count, format_list
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.training.classroom.record import get_feedback_answers
from elicit_widgets.ui.blocks import Block, HorizontalContainer, Text


class ExpertDebriefTab(BaseResultsTab):
    """Shows the selected expert's interview with the truths revealed, on a copy of the study.

    Attributes:
        session: The session on the copy, which the host renders under the blocks.
    """

    def __init__(self, model: DashboardModel) -> None:
        super().__init__(model)
        self.session: InterviewSession | None = None
        self._cache_key: object = None

    def on_deactivate(self) -> None:
        super().on_deactivate()
        self.session = self._cache_key = None

    def compose_body(self) -> list[Block]:
        state = self.results.state
        if not state.answers:
            self.on_deactivate()
            raise InputError("Nobody has answered yet.")
        expert = self.unsaved_text.get("expert", "")
        expert = expert if expert in state.experts else next(iter(state.experts))
        seeds = list(get_feedback_answers(state, expert))
        # Other experts' answers must not reset a what-if that is in progress.
        expert_answers = [
            (question, state.get_latest_answer(expert, question.id))
            for question in state.questions.values()
        ]
        if (cache_key := (expert, state.settings.method, expert_answers)) != self._cache_key:
            self._cache_key, self.session = cache_key, self._create_debrief_session(expert, seeds)
        controls: list[Block] = []
        if len(state.experts) > 1:
            controls.append(
                self.create_menu("expert", "Expert", {key: key for key in state.experts}, expert)
            )
        if unlocked_ids := [key for key in seeds if not state.is_truth_revealed(expert, key)]:
            warning = (
                f"This shows the truths of {format_count(len(unlocked_ids), 'answer')} that can "
                "still be changed."
            )
            request_lock = partial(self._request_lock_confirmation, expert, unlocked_ids)
            controls += [
                Text(warning, "quiet"),
                self.create_button(f"lock {expert}", "Lock them", request_lock, "lock"),
            ]
        return [HorizontalContainer("choice", controls), *self.build_message_blocks("lock")]

    def _request_lock_confirmation(self, expert: str, seed_ids: list[str]) -> None:
        """Ask for confirmation before locking the answers of `expert` to `seed_ids`."""
        questions = (self.results.state.questions[seed_id] for seed_id in seed_ids)
        names = (f"“{question.title or question.wording}”" for question in questions)
        self.request_confirmation(
            "lock",
            f"{expert} will never be able to change the answers to "
            f"{format_list(names, len(seed_ids))}, and will see their true values.",
            f"Yes, lock {format_count(len(seed_ids), 'answer')}",
            partial(self.study.reveal, expert, seed_ids),
        )

    def _create_debrief_session(self, expert: str, seed_ids: list[str]) -> InterviewSession:
        """Create a what-if session for `expert` on a copy of the study, `seed_ids` revealed."""
        study_copy = self.study.copy()
        study_copy.lead(False)
        study_copy.reveal(expert, seed_ids)
        study_copy.record_consent(expert, study_copy.state.consent)  # skips the briefing
        study_copy.bookmark(expert, [*seed_ids, *study_copy.state.questions][0])
        session = InterviewSession(study_copy, expert, feedback="at-end", live=True, dry_run=True)
        session.what_if = True
        return session
