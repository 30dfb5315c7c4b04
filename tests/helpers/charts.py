"""Assertions on charts in the browser, based on their tick labels and pixel positions."""

import time

import numpy as np
import pytest

from elicit_widgets.ui import plot

_READ_CHART_JS = """(title) => {
  const chart = [...document.querySelectorAll(".ew-chart, .ew-svg-chart")].find(
    (one) => one.checkVisibility() && one.querySelector("h3, h4")?.textContent.includes(title),
  );
  const figure = chart?.querySelector(".bqplot.figure, svg");
  if (!figure) return null;
  const place = (node, x = 0, y = 0) => {
    const point = new DOMPoint(x, y).matrixTransform(node.getScreenCTM());
    return [point.x, point.y];
  };
  if (chart.matches(".ew-svg-chart")) {
    const ticks = (side) => [...figure.querySelectorAll(side)].map((tick) => [
      tick.textContent, ...place(tick, +tick.getAttribute("x"), tick.getAttribute("y") - 4),
    ]);
    return {
      axes: [{ upright: false, ticks: ticks(".ew-x") }, { upright: true, ticks: ticks(".ew-y") }],
      marks: [...figure.querySelectorAll("path[stroke]")].map((path) => ({
        color: getComputedStyle(path).stroke,
        points: [...path.getAttribute("d").matchAll(/[ML]([\\d.]+) ([\\d.]+)/g)].map(
          ([, x, y]) => place(path, +x, +y),
        ),
      })),
      labels: [...figure.querySelectorAll(".ew-label")].map((label) => label.textContent),
    };
  }
  const axes = [...figure.querySelectorAll(".axis")].map((axis) => ({
    upright: axis.getAttribute("text-anchor") === "end",
    ticks: [...axis.querySelectorAll(".tick")].map((tick) => [
      tick.textContent,
      ...place(tick, -0.5, -0.5), // d3 sets ticks half a pixel off, to keep their lines sharp
    ]),
  }));
  const marks = [...figure.querySelectorAll(".curve")].map((curve) => {
    const line = curve.querySelector(".line");
    const points = [...(line.getAttribute("d") ?? "").matchAll(/[ML]([^,]+),([^MLZ]+)/g)];
    return {
      color: line.style.stroke,
      points: points.map(([, x, y]) => place(line, Number(x), Number(y))),
    };
  });
  const labels = [...figure.querySelectorAll(".label")].map((label) => label.textContent);
  return { axes, marks, labels };
}"""


def retry_assertion(assertion, timeout_seconds=20):
    """Call `assertion` until it raises no AssertionError, and return its result.

    Charts render slightly later than the text next to them. The last AssertionError propagates
    after `timeout_seconds`.
    """
    deadline = time.monotonic() + timeout_seconds
    while True:
        try:
            return assertion()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _parse_tick_label(label):
    assert label, "A tick has no label"
    text = label.replace("\u202f", "").replace("−", "-")
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


class ChartAxis:
    """The tick labels and pixel positions of one axis, which must be linear or logarithmic."""

    def __init__(self, labels, pixels):
        self.labels, self.pixels = labels, np.array(pixels)

    def pixels_to_values(self, pixels):
        """Convert `pixels` to data values, and assert that the ticks fit a linear or log scale."""
        values = np.array([_parse_tick_label(label) for label in self.labels])
        assert len(set(values)) == len(values) >= 2, self.labels
        for transform, inverse in ((np.array, np.array), (np.log, np.exp)):
            if transform is np.log and values.min() <= 0:
                continue
            positions = transform(values)
            units_per_pixel = (positions[-1] - positions[0]) / (self.pixels[-1] - self.pixels[0])
            if (
                np.abs(
                    self.pixels[0] + (positions - positions[0]) / units_per_pixel - self.pixels
                ).max()
                < 1
            ):
                return inverse(
                    positions[0] + (np.asarray(pixels) - self.pixels[0]) * units_per_pixel
                )
        raise AssertionError(
            f"The ticks {self.labels} at {self.pixels} fit neither a linear nor a log scale"
        )

    def is_near_pixel(self, value, pixel):
        """Return whether `value` is drawn within one pixel of `pixel`."""
        low, high = sorted(self.pixels_to_values([pixel - 1.01, pixel + 1.01]))
        return low <= value <= high

    def get_nearest_label(self, pixel):
        return self.labels[np.abs(self.pixels - pixel).argmin()]


class RenderedChart:
    """A snapshot of the axes, marks and labels of the visible chart whose title contains
    `title`.
    """

    def __init__(self, page, title):
        chart = page.evaluate(_READ_CHART_JS, title)
        assert chart and len(chart["axes"]) == 2, f"No chart called {title!r}"
        x_axis, y_axis = sorted(chart["axes"], key=lambda axis: axis["upright"])
        self.x = ChartAxis(
            [tick[0] for tick in x_axis["ticks"]], [tick[1] for tick in x_axis["ticks"]]
        )
        self.y = ChartAxis(
            [tick[0] for tick in y_axis["ticks"]], [tick[2] for tick in y_axis["ticks"]]
        )
        self.labels, self._marks = chart["labels"], chart["marks"]

    def get_marks(self, color, min_count=0):
        """Return the pixel coordinates of each mark in `color`, and assert at least `min_count`
        marks.
        """
        style = "rgb({}, {}, {})".format(*bytes.fromhex(color[1:]))
        matches = [
            np.array(mark["points"])
            for mark in self._marks
            if mark["color"] == style and mark["points"]
        ]
        assert len(matches) >= min_count
        return matches


def expect_curve(page, median, truth=None, color=plot.BLUE, title="as a curve"):
    """Assert that the density curve in `color` has half its area on each side of `median`.

    Values are read from the axis labels. The chart must have a line at `truth`, or no such line if
    `truth` is None. Return the chart.
    """

    def assert_chart():
        chart = RenderedChart(page, title)
        points = max(chart.get_marks(color, min_count=1), key=len)
        x, heights = points[:, 0], points[:, 1].max() - points[:, 1]
        cumulative_area = np.r_[0, np.cumsum(np.diff(x) * (heights[1:] + heights[:-1]))]
        # The tolerance allows for an axis that truncates a tail.
        low, high = chart.x.pixels_to_values(
            np.interp([0.49, 0.51], cumulative_area / cumulative_area[-1], x) + np.array([-1, 1])
        )
        assert low <= median <= high, (chart.x.labels, low, high)
        truths = [line[0, 0] for line in chart.get_marks(plot.GREEN)]
        assert len(truths) == (truth is not None)
        assert all(chart.x.is_near_pixel(truth, pixel) for pixel in truths)
        return chart

    return retry_assertion(assert_chart)


def expect_bars(page, title, expected_bounds, color=plot.BLUE):
    """Assert that each row's bar spans the (low, high) that `expected_bounds` maps its label to."""

    def assert_chart():
        chart = RenderedChart(page, title)
        marks = chart.get_marks(color, min_count=1)
        bars = {chart.y.get_nearest_label(bar[0, 1]): bar for bar in marks[0].reshape(-1, 2, 2)}
        assert set(bars) == set(expected_bounds)
        for row_label, bar in bars.items():
            assert all(
                map(chart.x.is_near_pixel, expected_bounds[row_label], bar[:, 0], strict=True)
            ), (
                row_label,
                chart.x.labels,
            )
        return chart

    return retry_assertion(assert_chart)


def expect_calibration(page, truth_levels):
    """Assert that the calibration curve steps up at each of `truth_levels`."""

    def assert_chart():
        chart = RenderedChart(page, "Calibration curve")
        curves = chart.get_marks(plot.BLUE, min_count=1)
        assert chart.x.pixels_to_values(curves[0][[0, -1], 0]) == pytest.approx([0, 1], abs=0.01)
        assert chart.x.pixels_to_values(curves[0][1:-1:2, 0]) == pytest.approx(
            sorted(truth_levels), abs=0.01
        )

    retry_assertion(assert_chart)
