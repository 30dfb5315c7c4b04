"""The base class of the custom widgets, and a view's connection to the browser."""

import re
import weakref
from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from elicit_widgets.report.html_pages import STATIC_DIRECTORY
from elicit_widgets.ui.plot import Plot
from elicit_widgets.ui.svg import render_svg

CHARTS_BY_MODEL_ID: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


class BundledAnyWidget(anywidget.AnyWidget):
    """A widget that js/src/widgets renders. The `_kind` trait selects the front-end view."""

    _esm = (STATIC_DIRECTORY / "widgets.js").read_text(encoding="utf-8")
    _css = (STATIC_DIRECTORY / "widgets.css").read_text(encoding="utf-8")


class HeartbeatAndDownloadWidget(BundledAnyWidget):
    """Calls `on_heartbeat` every second while a browser displays it, and sends it downloads."""

    _kind = traitlets.Unicode("connection").tag(sync=True)

    def __init__(self, on_heartbeat: Callable[[], None]) -> None:
        super().__init__()
        self._on_heartbeat = on_heartbeat
        self._active_view_id = ""  # the view in the browser tab that was clicked last
        self.on_msg(self._on_message)

    def _on_message(self, _widget: object, message: dict[str, str], _buffers: object) -> None:
        if message["kind"] == "heartbeat":
            self._on_heartbeat()
            self.send({"kind": "heartbeat"})
        elif message["kind"] == "activate":
            self._active_view_id = message["view_id"]
        elif (chart := CHARTS_BY_MODEL_ID.get(message["chart"])) and chart.plot:
            self.download_chart(chart.plot, message["format"])

    def download_chart(self, plot: Plot, extension: str) -> None:
        self.download_file(f"{plot.title}.{extension}", render_svg(plot).encode())

    def download_file(self, file_name: str, data: bytes) -> None:
        """Make the browser save `data`. It rasterizes SVG data if `file_name` ends in .png."""
        self.send_request("download", [data], name=re.sub(r"[^\w .-]+", "_", file_name))

    def send_request(self, kind: str, buffers: list[bytes] | None = None, **details: str) -> None:
        """Send a request of type `kind` to the active browser tab, even if the view is hidden."""
        self.send({"kind": kind, "view_id": self._active_view_id, **details}, buffers)
