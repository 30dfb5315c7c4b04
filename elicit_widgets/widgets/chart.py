"""Renders a `Plot` with bqplot, sending only what has changed."""

from typing import Any

import bqplot
import numpy as np

from elicit_widgets.ui import html
from elicit_widgets.ui.plot import Plot, PlotSeries
from elicit_widgets.widgets.axes import AxisRenderer, create_axis_renderer
from elicit_widgets.widgets.boxes import ChildClosingVBox, close_widget_tree, create_html_widget
from elicit_widgets.widgets.connection import CHARTS_BY_MODEL_ID


def preload_bqplot() -> None:
    """Make the browser fetch bqplot's scripts, by creating and closing two bqplot widgets.

    Neither is a mark, since a mark's model raises a TypeError in the browser without its scales.
    """
    for widget in (bqplot.ColorScale(), bqplot.Tooltip()):
        close_widget_tree(widget)


class BqplotFigure:
    """A bqplot figure that is reused for plots with the same kinds of axes."""

    def __init__(self, plot: Plot) -> None:
        self.axis_kinds = plot.x.kind, plot.y.kind
        self._x: AxisRenderer = create_axis_renderer(plot.x, "bottom")
        self._y: AxisRenderer = create_axis_renderer(plot.y, "left")
        self._marks: list[tuple[tuple[str, ...], Any]] = []
        self.widget = bqplot.Figure(
            axes=[self._x.widget, self._y.widget],
            padding_y=0,
            animation_duration=0,
            min_aspect_ratio=0.01,
        )
        self.widget.layout.width = "100%"

    def draw_plot(self, plot: Plot) -> None:
        """Update the figure to `plot`, reusing each bqplot mark whose style is unchanged."""
        self.widget.layout.height = f"{plot.pixel_height}px"
        self._x.update_axis(plot.x, label_offset=34)
        self._y.update_axis(plot.y, label_offset=plot.margins["left"] - 14)
        unused_marks, self._marks = self._marks, []
        for series in plot.series:
            style = series.kind, series.color, str(len(series.texts))
            match_index = next(
                (index for index, old in enumerate(unused_marks) if old[0] == style), None
            )
            bqplot_mark = (
                self._create_mark(series)
                if match_index is None
                else unused_marks.pop(match_index)[1]
            )
            x, y = self._x.to_coordinates(series.x), self._y.to_coordinates(series.y)
            # bqplot positions a hidden label at the last point, and logs an error if that is NaN.
            point_count = np.flatnonzero(~np.isnan(x + y)).max(initial=-1) + 1
            points = {"x": x[:point_count], "y": y[:point_count]}
            with bqplot_mark.hold_sync():
                for name, values in points.items():
                    if not np.array_equal(getattr(bqplot_mark, name), values, equal_nan=True):
                        setattr(bqplot_mark, name, values)
                if series.texts and list(bqplot_mark.text) != list(series.texts):
                    bqplot_mark.text = list(series.texts)
            self._marks.append((style, bqplot_mark))
        with self.widget.hold_sync():
            self.widget.fig_margin = plot.margins
            self.widget.marks = [bqplot_mark for _, bqplot_mark in self._marks]
        for _, bqplot_mark in unused_marks:
            bqplot_mark.close()

    def _create_mark(self, series: PlotSeries) -> Any:
        options = {
            "scales": {"x": self._x.scale, "y": self._y.scale},
            "preserve_domain": {"x": True, "y": True},
            "colors": [series.color],
            "apply_clip": False,
            "enable_hover": False,
        }
        if series.texts:
            return bqplot.Label(
                text=list(series.texts),
                align="middle",
                default_size=12,
                font_weight="normal",
                **options,
            )
        return bqplot.Lines(
            stroke_width=series.stroke_width,
            marker=series.kind if series.has_markers else None,
            marker_size=70,
            line_style="dashed" if series.kind == "dashed" else "solid",
            fill="inside" if series.fill_opacity else "none",
            fill_opacities=[series.fill_opacity],
            **options,
        )


class PlotWidget(ChildClosingVBox):
    """A widget that shows a plot with its title, legend and caption. It is empty without a plot."""

    def __init__(self, plot: Plot | None = None) -> None:
        self.plot: Plot | None = None
        self._figure: BqplotFigure | None = None
        self._header, self._footer = create_html_widget(), create_html_widget()
        super().__init__(self._header, self._footer, css_classes="ew-chart")
        CHARTS_BY_MODEL_ID[self.model_id] = self
        self.show_plot(plot)

    def show_plot(self, plot: Plot | None) -> None:
        if plot is None:
            self._header.value, self._footer.value = "", ""
            self.plot, self._figure = None, None
            self.replace_children(self._header, self._footer)
        elif plot is not self.plot:
            self.plot = plot
            self._header.value = html.render_chart_header(plot, self.model_id)
            self._footer.value = html.render_muted_text(plot.caption)
            # A figure that is created while hidden renders incorrectly, so create it lazily.
            if self._figure is None or self._figure.axis_kinds != (plot.x.kind, plot.y.kind):
                self._figure = BqplotFigure(plot)
            self._figure.draw_plot(plot)
            self.replace_children(self._header, self._figure.widget, self._footer)
