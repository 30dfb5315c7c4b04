"""Renders a `Plot` as a standalone SVG image, for reports and saved charts.

The image has a fixed width and fixed colours. On screen, js/src/screen/chart.ts draws the same
`Plot` at the page's width and in its theme.
"""

import math
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from elicit_widgets.ui.plot import Plot, PlotSeries
from elicit_widgets.ui.template_renderer import TemplateRenderer

CHART_WIDTH, _MAX_MARGIN = 450, 170
_TEMPLATES = TemplateRenderer("elicit_widgets.ui")


def _lay_out_legend(plot: Plot) -> list[tuple[int, int, PlotSeries]]:
    """Return (x, y, series) for each legend entry of `plot`, wrapped to the chart width."""
    entries, x, line = [], 4, 0
    for series in plot.series:
        if series.label:
            width = 30 + round(6.2 * len(series.label))
            x, line = (4, line + 1) if x + width > CHART_WIDTH else (x, line)
            entries.append((x, 34 + 16 * line, series))
            x += width
    return entries


def _build_svg_path(series: PlotSeries, xs: Sequence[float], ys: Sequence[float]) -> str:
    segments, command = [], "M"
    for x, y in zip(xs, ys, strict=True):
        if math.isnan(x + y):
            command = "M"
        elif series.kind == "diamond":
            segments.append(f"M{x} {y}m0 -7l4.5 7l-4.5 7l-4.5 -7z")
        elif series.kind == "circle":
            segments.append(f"M{x} {y}m-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0")
        else:
            segments.append(f"{command}{x} {y}")
            command = "L"
    return "".join(segments)


def _build_legend_symbol_path(series: PlotSeries, x: int, y: int) -> str:
    """Return the SVG path of the legend symbol for `series`, since a font may lack the glyph."""
    if series.has_markers:
        return _build_svg_path(series, [x + 7], [y])
    return f"M{x} {y - 4}h14v8h-14z" if series.fill_opacity else f"M{x} {y}h14"


def compute_chart_width(plot: Plot) -> int:
    """Return the width of `plot` in pixels, enlarged so long labels or titles do not crowd it."""
    margins, width = plot.margins, CHART_WIDTH
    if margins["left"] > _MAX_MARGIN:
        ticks = sum(round(6.8 * len(label)) + 24 for label in plot.x.ticks.values())
        width = margins["left"] + max(CHART_WIDTH - _MAX_MARGIN, ticks + margins["right"])
    return max(width, min(2 * CHART_WIDTH, 8 * len(plot.title)))


def render_svg(plot: Plot) -> Markup:
    """Render `plot` as a standalone SVG image for printing, with its title and legend."""
    legend, margins, width = _lay_out_legend(plot), plot.margins, compute_chart_width(plot)
    header_height = legend[-1][1] + 4 if legend else 22
    left, right = margins["left"], width - margins["right"]
    top, bottom = (
        header_height + margins["top"],
        header_height + plot.pixel_height - margins["bottom"],
    )

    def scale_x(values: Any) -> list[float]:
        pixels = left + (right - left) * plot.x.normalize_values(values).clip(0, 1)
        return list(pixels.round(1).tolist())

    def scale_y(values: Any) -> list[float]:
        pixels = bottom + (top - bottom) * plot.y.normalize_values(values).clip(0, 1)
        return list(pixels.round(1).tolist())

    paths = [
        (series, _build_svg_path(series, scale_x(series.x), scale_y(series.y)))
        for series in plot.series
        if not series.texts
    ]
    paths += [(series, _build_legend_symbol_path(series, x, y - 4)) for x, y, series in legend]
    labels = [
        label
        for series in plot.series
        if series.texts
        for label in zip(scale_x(series.x), scale_y(series.y), series.texts, strict=True)
    ]
    frame = {"left": left, "right": right, "top": top, "bottom": bottom, "width": width}
    return Markup(
        _TEMPLATES.render_template(
            "chart.svg",
            plot=plot,
            keys=legend,
            height=header_height + plot.pixel_height,
            paths=paths,
            labels=labels,
            x_ticks=zip(scale_x(list(plot.x.ticks)), plot.x.ticks.values(), strict=True),
            y_ticks=zip(scale_y(list(plot.y.ticks)), plot.y.ticks.values(), strict=True),
            **frame,
        )
    )
