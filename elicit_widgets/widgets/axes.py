"""Renders the axes of a `Plot` with bqplot.

bqplot redraws an axis on a timer, with the labels that it held when the timer was set. So the
scales hold the real values or names, and a tick with a stale label only loses its formatting.
"""

from typing import Any

import bqplot
import numpy as np
from numpy.typing import ArrayLike

from elicit_widgets.array_types import Array
from elicit_widgets.ui.plot import Axis


class AxisRenderer:
    """The base class of the axis renderers, which itself renders an axis with no ticks.

    Its coordinates are fractions of the axis's length.
    """

    def __init__(self, axis: Axis, side: str) -> None:
        self._axis = axis
        self.scale = self._create_scale()
        self.widget = self._create_widget(side)
        self.widget.grid_lines = "solid" if axis.has_grid else "none"

    def _create_scale(self) -> Any:
        return bqplot.LinearScale(min=0, max=1, allow_padding=False)

    def _create_widget(self, side: str) -> Any:
        return bqplot.Axis(scale=self.scale, side=side, num_ticks=0)

    def update_axis(self, axis: Axis, label_offset: int) -> None:
        self._axis = axis
        with self.widget.hold_sync():
            self.widget.label = axis.label
            self.widget.label_offset = f"{label_offset}px"

    def to_coordinates(self, values: ArrayLike) -> Array:
        """Convert `values` to bqplot coordinates, clipped so `inf` cannot flatten the plot."""
        # Rounded, so that floating-point noise does not resend a mark that has not moved.
        return self._axis.normalize_values(values).clip(0, 1).round(5)


class CategoryAxisRenderer(AxisRenderer):
    """Renders category names on an ordinal scale, whose bands span the scale of the marks."""

    def _create_widget(self, side: str) -> Any:
        return bqplot.Axis(scale=bqplot.OrdinalScale(allow_padding=False), side=side)

    def update_axis(self, axis: Axis, label_offset: int) -> None:
        super().update_axis(axis, label_offset)
        order = np.argsort(axis.normalize_values(list(axis.ticks)))
        names = list(axis.ticks.values())
        self.widget.scale.domain = [names[index] for index in order]


class NumericAxisRenderer(AxisRenderer):
    """Renders a linear, logarithmic or percentage axis with labelled ticks."""

    def _create_scale(self) -> Any:
        scale = bqplot.LogScale if self._axis.kind == "log" else bqplot.LinearScale
        return scale(allow_padding=False)

    def _create_widget(self, side: str) -> Any:
        tick_format = {"linear": ".16~g", "log": ".13~g", "percent": ".4~p"}[self._axis.kind]
        return bqplot.Axis(scale=self.scale, side=side, tick_format=tick_format)

    def update_axis(self, axis: Axis, label_offset: int) -> None:
        super().update_axis(axis, label_offset)
        ticks = self.to_coordinates(list(axis.ticks))
        labels = dict(zip(map(_format_number_as_js_key, ticks), axis.ticks.values(), strict=True))
        if labels != self.widget.tick_labels:
            self.widget.tick_labels = labels
            self.widget.tick_values = ticks
        with self.scale.hold_sync():
            self.scale.min, self.scale.max = self.to_coordinates([axis.low, axis.high]).tolist()

    def to_coordinates(self, values: ArrayLike) -> Array:
        clipped: Array = np.clip(np.asarray(values, dtype=float), self._axis.low, self._axis.high)
        if self._axis.kind == "log":
            clipped = np.exp(clipped.clip(-700, 700))
        return clipped


def _format_number_as_js_key(value: float) -> str:
    """Format `value` as JavaScript does when it uses a number as the key of a tick label."""
    if value == 0 or 1e-6 <= abs(value) < 1e21:
        return np.format_float_positional(value + 0.0, trim="-")
    return np.format_float_scientific(value, trim="-", exp_digits=1)


def create_axis_renderer(axis: Axis, side: str) -> AxisRenderer:
    if axis.kind == "height":
        return AxisRenderer(axis, side)
    if axis.kind == "names":
        return CategoryAxisRenderer(axis, side)
    return NumericAxisRenderer(axis, side)
