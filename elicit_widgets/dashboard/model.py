"""The observable state that a dashboard's tabs share."""

from collections.abc import Callable
from typing import NamedTuple

import traitlets

from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.events import ResumeQuestionSet
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.ui.plot import Plot


class DashboardViewCallbacks(NamedTuple):
    """The callbacks through which a tab controls the view that displays it.

    Attributes:
        download: Makes the browser save a file with the given name and contents.
        save_chart: Makes the browser save a plot in the format "svg" or "png".
        show_tab: Switches to the tab with the given id.
        open_room: Switches to the Room tab, and opens the room.
    """

    download: Callable[[str, bytes], object]
    save_chart: Callable[[Plot, str], object]
    show_tab: Callable[[str], object]
    open_room: Callable[[], object]


class DashboardModel(traitlets.HasTraits):
    """The view state of one dashboard. The study stores the settings and the presentation mode."""

    presenting = traitlets.Bool(False, help="Hide names, truths and all that follows from them.")
    round = traitlets.Int(None, allow_none=True, help="The round shown, or None for the latest.")
    question_id = traitlets.Unicode(help="The question last looked at.")
    active_expert = traitlets.Unicode(help="The expert whose interview has taken over the view.")
    dry_run = traitlets.Bool(False, help="A trial of the questionnaire has taken over the view.")
    exports_names = traitlets.Bool(False, help="Results files and saved charts show names.")
    results = traitlets.Instance(
        StudyResults, help="Replaced whenever the study or a setting changes."
    )

    def __init__(self, study: Study, host: DashboardViewCallbacks) -> None:
        super().__init__()
        self.study, self.host = study, host
        self._seen_revision = 0
        self._stored_presenting = False
        self._last_active_expert = ""
        self.refresh_study()

    def set_interviewed_expert(self, expert: str) -> None:
        """Replace the dashboard with the interview of `expert`, or restore it if `expert` is ""."""
        self._last_active_expert = expert or self.active_expert
        self.active_expert = expert

    def suggest_next_expert(self) -> str:
        """Return the id of the next expert who has no answer in this round, or "" if none."""
        state = self.results.state
        started = {
            answer.expert
            for answer in state.iter_effective_answers()
            if answer.round == state.round
        }
        experts = self.results.experts
        last_expert = state.resolve_expert_id(self._last_active_expert)
        candidates = (
            experts[experts.index(last_expert) + 1 :] if last_expert in experts else experts
        )
        return next((expert_id for expert_id in candidates if expert_id not in started), "")

    def set_presentation_mode(self, enabled: bool) -> None:
        """Enable or disable presentation mode, which hides names and truths.

        The study stores the mode, so that it also applies to other views and after a restart.
        """
        if enabled:
            self.presenting = True  # even if the file cannot be written
        self.study.set_presentation_mode(enabled)
        self.presenting = enabled

    def get_results_for_export(self) -> StudyResults:
        """Return the `StudyResults` for an exported file, anonymized unless `exports_names` is set.

        In presentation mode they are the displayed results, which hide names and truths.
        """
        if self.presenting:
            return self.results
        self.study.get_current_state()
        return StudyResults(self.study, round=self.round, anonymous=not self.exports_names)

    def download_file(self, name_suffix: str, data: bytes) -> None:
        """Download `data` as a file named with the study's anonymized title and `name_suffix`."""
        self.host.download(f"{StudyResults(self.study, anonymous=True).title} {name_suffix}", data)

    def refresh_study(self) -> None:
        """Load the events that this or another kernel has written to the study."""
        self.sync_with_state(self.study.refresh_state())

    def sync_with_state(self, state: StudyState) -> None:
        """Update the presentation mode and the results for the new events in `state`."""
        # An expert's current position affects no result.
        has_changes = any(
            not isinstance(event, ResumeQuestionSet)
            for _, event in state.events[self._seen_revision :]
        )
        self._seen_revision = state.revision
        was_presenting = self.presenting
        if state.is_presenting != self._stored_presenting:
            self.presenting = self._stored_presenting = state.is_presenting
        if has_changes and self.presenting == was_presenting:
            self._recompute_results()

    @traitlets.observe("round", "presenting")
    def _recompute_results(self, _change: object = None) -> None:
        is_presenting = self.presenting
        self.results = StudyResults(
            self.study,
            round=self.round,
            anonymous=is_presenting,
            hide_truths=is_presenting,
            private=True,
        )
