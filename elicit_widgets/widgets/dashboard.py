"""The facilitator's dashboard."""

from functools import cache, partial
from typing import Any, Self

import msgspec
import traitlets

from elicit_widgets.dashboard.components.frame import DashboardFrame
from elicit_widgets.dashboard.model import DashboardModel, DashboardViewCallbacks
from elicit_widgets.dashboard.tab_registry import TABS, choose_initial_tab, preload_slow_tab_modules
from elicit_widgets.errors import validate_choice
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.study import Study
from elicit_widgets.ui.blocks import StyledContainer
from elicit_widgets.ui.commands import ClickButton, Command, RetrySavesAndReload
from elicit_widgets.ui.form_page import FormPage
from elicit_widgets.widgets.boxes import create_hbox
from elicit_widgets.widgets.channel import CommandChannelWidget
from elicit_widgets.widgets.view import ConfirmationPrompt, TopLevelView
lazy from elicit_widgets.widgets.chart import preload_bqplot
lazy from elicit_widgets.widgets.interview import Interview
lazy from elicit_widgets.widgets.session_view import InterviewSessionView


class DashboardBlocksWidget(CommandChannelWidget):
    """The widget that renders the dashboard's blocks in the browser, and receives its commands."""

    _kind = traitlets.Unicode("blocks").tag(sync=True)


def _resolve_tab_id(tab: str) -> str:
    """Return the id of `tab`, which is a tab's id or title."""
    ids_by_title = {definition.title: tab_id for tab_id, definition in TABS.items()}
    if tab not in TABS:
        validate_choice("tab", tab, ids_by_title)
    return ids_by_title.get(tab, tab)


@cache
def _preload_tabs_and_bqplot() -> None:
    """Load the slowest tabs and bqplot, once, while the dashboard is idle."""
    preload_slow_tab_modules()
    preload_bqplot()


class Dashboard(TopLevelView):
    """The facilitator's widget for preparing a study, monitoring it, and scoring and pooling.

    Args:
        study: The study to display and edit. Settings that are chosen here are stored in it.
        tab: The initial tab, such as "Scores". The default depends on the study's progress.

    Attributes:
        model: The dashboard's observable state, including `results`.

    Examples:
        >>> import elicit_widgets as ew
        >>> dashboard = ew.Dashboard(ew.simulated_workshop(), tab="Scores")
        >>> dashboard.close()
    """

    @with_argument_validation
    def __init__(self, study: Study, *, tab: str | None = None) -> None:
        self._initialize_view(study, tab, "")

    @classmethod
    def resume_session(cls, study: Study, expert_id: str) -> Self:
        """Create a dashboard that opens on the interview of `expert_id`, if the study has them.

        In that case the dashboard's own content, which includes truths, is never rendered.
        """
        view = cls.__new__(cls)
        view._initialize_view(study, None, expert_id if expert_id in study.state.experts else "")
        return view

    def _initialize_view(self, study: Study, tab: str | None, expert_id: str) -> None:
        requested_tab = tab and _resolve_tab_id(tab)
        super().__init__()
        host = DashboardViewCallbacks(
            self.download_file, self._connection.download_chart, self.show_tab, self.open_room
        )
        self.model = model = DashboardModel(study, host)
        self.frame = DashboardFrame(model, requested_tab or choose_initial_tab(study.state))
        self._channel: DashboardBlocksWidget | None = None
        self._embedded_view: Any = None
        self._rendered_key: tuple[object, ...] = ()
        self._is_handling_command = False
        model.set_interviewed_expert(expert_id)
        model.observe(self._show_dashboard_or_interview, ["active_expert", "dry_run"])
        model.observe(
            lambda change: self._connection.send_request("active-expert", expert_id=change.new),
            "active_expert",
        )
        model.observe(self._render_unless_handling_command, "results")
        self._show_dashboard_or_interview()

    @property
    def page(self) -> FormPage:
        return self.frame.page

    def _show_dashboard_or_interview(self, _change: object = None) -> None:
        """Show the dashboard or an interview, which removes the dashboard from the browser."""
        model, self._channel, self._embedded_view = self.model, None, None
        self.frame.on_deactivate()
        if not model.active_expert and not model.dry_run:
            self._channel = DashboardBlocksWidget(self._handle_command)
            self._render_dashboard()
            return

        if model.active_expert:
            prompt = ConfirmationPrompt(self)
            warning = "For the facilitator only: the dashboard shows truths and other experts."
            exit_control = partial(
                prompt.request_confirmation,
                warning,
                "Show the dashboard",
                partial(model.set_interviewed_expert, ""),
            )
            interview = Interview(model.study, model.active_expert)
            self.body.replace_children(
                interview, create_hbox(self.create_button("End interview", exit_control)), prompt
            )
        else:
            exit_control = self.create_button(
                "End the dry run", partial(setattr, model, "dry_run", False)
            )
            self.body.replace_children(
                create_hbox(exit_control), Interview(model.study, "Dry run", dry_run=True)
            )

    def show_tab(self, tab: str) -> None:
        """Switch to the tab whose title is `tab`. Presentation mode has only some of the tabs."""
        self.frame.select_tab(_resolve_tab_id(tab))
        self._render_unless_handling_command()

    def open_room(self) -> None:
        """Go to the Room tab, and open the room if it is closed."""
        self.frame.select_tab("room")
        self.page.redraw()
        self.page.handle_command(ClickButton("open"))
        self._render_unless_handling_command()

    def _handle_command(self, command: Command) -> None:
        if isinstance(command, RetrySavesAndReload):
            return self.run_and_display_errors(self.refresh, keep_alert=True)
        self._is_handling_command = True
        self.run_and_display_errors(partial(self.frame.dispatch_command, command))
        self.run_and_display_errors(self.model.refresh_study, keep_alert=True)
        self._is_handling_command = False
        self.run_and_display_errors(self._render_dashboard, keep_alert=True)

    def _render_unless_handling_command(self, _change: object = None) -> None:
        """Render, unless a command is running.

        A command's changes are rendered once, at its end.
        """
        if not self._is_handling_command:
            self._render_dashboard()

    def _get_render_cache_key(self) -> tuple[object, ...]:
        """Return a value that changes whenever the dashboard needs to be rendered again."""
        pages = self.frame, self.page
        return self.model.presenting, *(page.get_non_study_state_key() for page in pages)

    def refresh(self) -> None:
        if self._channel:
            self.model.refresh_study()
            if (
                self.frame.retry_failed_saves()
                or self._get_render_cache_key() != self._rendered_key
                or self.page.is_busy
                or self.frame.room_notice.needs_redraw()
            ):
                self._render_dashboard()
            else:
                _preload_tabs_and_bqplot()

    def _render_dashboard(self) -> None:
        if self._channel is None:
            return
        frame, page = self.frame, self.page
        if self._rendered_key and self._rendered_key[0] != self.model.presenting:
            self.show_message("")  # clear messages from the previous mode
            for component in (frame, page):
                component.clear_message()
        self._rendered_key = self._get_render_cache_key()
        frame.redraw()
        page.redraw()
        blocks = [
            StyledContainer("frame", "dashboard-header", frame.blocks),
            StyledContainer(frame.tab, "page", page.blocks),
        ]
        view_state = {
            "blocks": msgspec.to_builtins(blocks),
            "unsaved": page.get_unsaved_text_backup(),
            "busy": page.is_busy,
        }
        self._channel.send_view_state(view_state, page.assets)
        self._show_embedded_session(getattr(page, "session", None))

    def _show_embedded_session(self, session: Any) -> None:
        if session is None:
            self._embedded_view = None
        elif self._embedded_view is None or self._embedded_view.model is not session:
            self._embedded_view = InterviewSessionView(session).add_class("ew-embedded-session")
        self.body.replace_children(*filter(None, (self._channel, self._embedded_view)))

    def close(self) -> None:
        """Close the dashboard and release its widgets."""
        if self.comm:  # `comm` is unset if the constructor rejected its arguments
            self.frame.on_deactivate()
        super().close()
