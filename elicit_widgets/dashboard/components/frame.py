"""The dashboard's header above every tab: the title, the navigation and the settings."""

from functools import partial

import msgspec

from elicit_widgets.dashboard.components.interrupted_room import InterruptedRoomNotice
from elicit_widgets.dashboard.components.settings_bar import AnalysisSettingsBar
from elicit_widgets.dashboard.model import DashboardModel
from elicit_widgets.dashboard.tab_registry import STAGES, TABS
from elicit_widgets.errors import StorageError
from elicit_widgets.formatting import format_count, format_list, truncate_text
from elicit_widgets.room.admin_client import RoomAdminClient
from elicit_widgets.study.operations.releases import list_free_texts
from elicit_widgets.ui.blocks import Block, StyledContainer, Text
from elicit_widgets.ui.commands import Command
from elicit_widgets.ui.form_page import FormPage
lazy from elicit_widgets.dashboard.tabs.room import RoomTab


class DashboardFrame(FormPage):
    """Renders the dashboard's header, and routes commands to the current tab's page.

    Pages are cached once shown, so that unsaved input survives a change of tab.
    """

    def __init__(self, model: DashboardModel, tab: str) -> None:
        super().__init__(model.study)
        self._model, self._settings_bar = model, AnalysisSettingsBar(self, model)
        self.room_notice = InterruptedRoomNotice(self)
        self._pages: dict[str, FormPage] = {}
        self._last_tab_by_stage: dict[str, str] = {}
        self._tab = tab
        self._room_client = RoomAdminClient(model.study)

    @property
    def tab(self) -> str:
        """The current tab's id. Presentation mode replaces a private tab with the Questions tab."""
        if self._model.presenting and not TABS[self._tab].is_presentable:
            # Permanent, or leaving the mode in another view would project the private tab.
            self._tab = "questions"
        return self._tab

    @property
    def page(self) -> FormPage:
        """The current tab's page, which is created on first access."""
        if self.tab not in self._pages:
            self._pages[self.tab] = TABS[self.tab].create_page(self._model)
        return self._pages[self.tab]

    def select_tab(self, tab: str) -> None:
        """Make `tab` current without rendering, and deactivate the pages if it changed."""
        if tab != self.tab:
            self.on_deactivate()
        self._tab = self._last_tab_by_stage[TABS[tab].stage] = tab

    def on_deactivate(self) -> None:
        super().on_deactivate()
        for page in self._pages.values():
            page.on_deactivate()

    def retry_failed_saves(self) -> bool:
        retried = [page.retry_failed_saves() for page in self._pages.values()]
        return super().retry_failed_saves() or any(retried)

    def dispatch_command(self, command: Command) -> None:
        """Pass `command` to the frame if it owns the control, and otherwise to the current page."""
        target = self if self.has_control_for_command(command) else self.page
        target.handle_command(command, redraw=False)

    def _create_navigation_button(self, id: str, title: str, tab: str, is_current: bool) -> Block:
        return msgspec.structs.replace(
            self.create_button(id, title, partial(self.select_tab, tab)), current=is_current
        )

    def _compose_navigation(self) -> list[Block]:
        state, current_stage = self.study.state, TABS[self.tab].stage
        available_tabs = [
            tab_id
            for tab_id, tab in TABS.items()
            if (tab.is_applicable(state) or tab_id == self.tab)
            and (tab.is_presentable or not self._model.presenting)
        ]
        stages, tabs = [], []
        for stage, title in STAGES.items():
            if not (
                stage_tabs := [tab_id for tab_id in available_tabs if TABS[tab_id].stage == stage]
            ):
                continue
            last_tab = self._last_tab_by_stage.get(stage, "")
            stages.append(
                self._create_navigation_button(
                    f"stage {stage}",
                    title,
                    last_tab if last_tab in stage_tabs else stage_tabs[0],
                    stage == current_stage,
                )
            )
            if stage == current_stage and len(stage_tabs) > 1:
                tabs = [
                    self._create_navigation_button(
                        f"tab {tab_id}", TABS[tab_id].title, tab_id, tab_id == self.tab
                    )
                    for tab_id in stage_tabs
                ]
        return [
            StyledContainer(
                "navigation",
                "navigation",
                [
                    StyledContainer("stages", "stages", stages),
                    StyledContainer("tabs", "tabs", tabs),
                ],
            )
        ]

    def _format_counts_and_round(self) -> str:
        state = self.study.state
        experts = format_count(len(state.list_included_experts()), "expert")
        if excluded_count := len(state.experts) - len(state.list_included_experts()):
            experts += f" and {excluded_count} excluded"
        parts = [experts, format_count(len(state.questions), "question")]
        return ", ".join([*parts, f"round {state.round}"] if state.round > 1 else parts)

    def get_non_study_state_key(self) -> dict[int, str]:
        """Return the names of the people who wait to join the room, by request number."""
        try:
            return self._room_client.get_connected_join_requests()
        except StorageError:  # the Room tab reports it, and no other tab needs the room
            return {}

    def _compose_waiting_button(self) -> list[Block]:
        """Build the title bar's button that counts the join requests, and opens their list."""
        if not (requests := self.get_non_study_state_key()):
            return []
        label, page = f"{len(requests)} waiting to join", self.page
        is_projected = self.tab == "class" or (isinstance(page, RoomTab) and page.is_projected)
        if not self._model.presenting and not is_projected:
            label += f": {truncate_text(format_list(requests.values(), 2), 40)}"
        return [self.create_button("waiting", label, self._show_join_requests, primary=True)]

    def _show_join_requests(self) -> None:
        self.select_tab("room")
        if isinstance(page := self.page, RoomTab):
            page.show_join_requests()

    def _compose_revoked_text_warning(self) -> list[Block]:
        """Warn that released texts have become private again.

        Presentation mode omits the warning, since it results from a check against the truths.
        """
        state = self.study.state
        if self._model.presenting or not state.revoked:
            return []
        if not (revoked_count := len(state.revoked.keys() & list_free_texts(state))):
            return []
        notice = (
            f"A new name or true value has made {format_count(revoked_count, 'released text')} "
            f"private "
            "again. You can review that under Rationales."
        )
        return [Text(notice, "warning")]

    def build_blocks(self) -> list[Block]:
        model, settings = self._model, TABS[self.tab].settings
        header: list[Block] = [
            Text(model.results.title, "title"),
            Text(self._format_counts_and_round(), "quiet"),
            *self._compose_waiting_button(),
            self.create_switch(
                "presenting", "Presentation mode", model.presenting, model.set_presentation_mode
            ),
        ]
        blocks = [
            StyledContainer("top", "title-bar", header),
            *self.build_message_blocks("presenting"),
            *self._compose_navigation(),
        ]
        blocks += self.room_notice.compose()
        blocks += self._compose_revoked_text_warning()
        if settings:
            blocks += self._settings_bar.compose(show_corrections=settings == "corrections")
        return blocks
