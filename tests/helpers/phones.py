"""An emulated phone that connects to a room, and a reader of its SVG charts."""

import re

import numpy as np
from playwright.sync_api import expect

from tests.helpers.charts import ChartAxis
from tests.helpers.lab import fill_percentiles
from tests.helpers.room_encryption import ClientCipher

# libsodium takes each random byte from a one-element Uint32Array. Fixing those values fixes the
# page's secret key, with which a test decrypts the frames that the browser received.
_PAGE_SECRET_KEY = b"\x42" * 32
_FIX_SECRET_KEY_JS = """{
  const getRandomValues = crypto.getRandomValues.bind(crypto);
  crypto.getRandomValues = (array) =>
    array instanceof Uint32Array && array.length === 1 ? array.fill(0x42) : getRandomValues(array);
}"""

_READ_CHART_JS = """(chart) => ({
  ticks: [...chart.querySelectorAll(".ew-x")].map((tick) => [tick.textContent, +tick.getAttribute("x")]),
  rows: [...chart.querySelectorAll(".ew-y")].map((tick) => [tick.textContent, tick.getAttribute("y") - 4]),
  paths: [...chart.querySelectorAll("path[stroke]")].map((path) => [path.getAttribute("stroke"), path.getAttribute("d")]),
})"""  # noqa: E501


class Phone:
    """A mobile browser context that records received data, requested URLs and page errors."""

    def __init__(self, browser, link, **options):
        device_options = {
            "viewport": {"width": 360, "height": 740},
            "has_touch": True,
            "is_mobile": True,
        }
        self.context = browser.new_context(**device_options, **options)
        self.context.add_init_script(_FIX_SECRET_KEY_JS)
        self._frames_by_socket = []
        self.page = page = self.context.new_page()
        self.received, self.requested_urls, self.errors = [], [], []
        page.on("request", lambda request: self.requested_urls.append(request.url))
        page.on("response", lambda response: self.received.append(response))
        page.on("websocket", self._record_socket)
        page.on("pageerror", lambda error: self.errors.append(error))
        page.goto(link)

    def _record_socket(self, socket):
        self.requested_urls.append(socket.url)
        self._frames_by_socket.append(frames := [])
        socket.on("framereceived", lambda frame: frames.append(frame))

    def get_received_text(self):
        """Decrypt all WebSocket frames received so far, and return them as one string."""
        self.page.wait_for_timeout(200)
        messages = []
        for handshake, *frames in filter(None, self._frames_by_socket):
            cipher = ClientCipher(_PAGE_SECRET_KEY)
            cipher.complete_handshake(handshake)
            messages += map(cipher.decrypt_frame, frames)
        text = "\n".join(messages)
        assert '"ScreenUpdate"' in text, "No screen was decrypted, so a leak could not be detected"
        return text

    def submit_answer(self, *values):
        fill_percentiles(self.page, *values)
        expect(self.page.locator(".ew-status")).to_have_text("Saved.")

    def expect_text(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()


def read_svg_chart(page, area, color):
    """Return the x axis, the y axis or None, and the points of each `color` mark in plot `area`."""
    chart = page.locator(f".ew-svg-chart.ew-plot-{area}").evaluate(_READ_CHART_JS)
    assert chart["ticks"]
    marks = [
        np.array(re.findall(r"[ML]([\d.]+) ([\d.]+)", path), dtype=float)
        for stroke, path in chart["paths"]
        if stroke == color
    ]
    y_axis = ChartAxis(*zip(*chart["rows"], strict=True)) if chart["rows"] else None
    return ChartAxis(*zip(*chart["ticks"], strict=True)), y_axis, marks
