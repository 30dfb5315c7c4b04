"""Renders a session's screens in a notebook: charts with bqplot, the rest with js/src/screen."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import traitlets

from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.ui.blocks import AREAS, Screen
from elicit_widgets.ui.commands import Command, RetrySavesAndReload
from elicit_widgets.widgets.channel import CommandChannelWidget
from elicit_widgets.widgets.chart import PlotWidget
from elicit_widgets.widgets.view import TopLevelView


class InterviewScreenWidget(CommandChannelWidget):
    """The widget that renders a session's `Screen` in the browser, and receives its commands."""

    _kind = traitlets.Unicode("screen").tag(sync=True)
    # A separate trait, since the table is large and a preview does not change it.
    _table = traitlets.Dict(None, allow_none=True).tag(sync=True)

    def show_screen(self, screen: Screen) -> None:
        view_state = screen.to_json()
        with self.hold_sync():
            self._table = view_state.pop("table", None)
            self.send_view_state(view_state, screen.assets)


class InterviewSessionView(TopLevelView):
    """A stateless view of an `InterviewSession`, which is available as `model`."""

    def __init__(self, session: InterviewSession) -> None:
        super().__init__()
        self.model = session
        self.channel = InterviewScreenWidget(self._handle_command, self._defer_rendering)
        self.charts = {area: PlotWidget().add_class(f"ew-plot-{area}") for area in AREAS}
        self.body.add_class("ew-screen")
        self.body.children = self.channel, *self.charts.values()
        session.observe(self._render_screen, "screen")
        self._render_screen()

    def _handle_command(self, command: Command) -> None:
        self.run_and_display_errors(lambda: self.model.handle_command(command))

    @contextmanager
    def _defer_rendering(self) -> Iterator[None]:
        """Render only the last screen of this context, since each redraw is slow in the browser."""
        self.model.unobserve(self._render_screen, "screen")
        try:
            yield
        finally:
            self.model.observe(self._render_screen, "screen")
            self.run_and_display_errors(self._render_screen, keep_alert=True)

    def refresh(self) -> None:
        self.model.handle_command(RetrySavesAndReload())

    def _render_screen(self, _change: Any = None) -> None:
        screen = self.model.screen
        for area, chart in self.charts.items():
            chart.show_plot(screen.plots.get(area))
        self.channel.show_screen(screen)
