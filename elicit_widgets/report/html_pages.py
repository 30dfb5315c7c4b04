"""Renders the HTML page templates of reports, questionnaires and the room."""

from pathlib import Path

from elicit_widgets.ui import html
from elicit_widgets.ui.svg import CHART_WIDTH, compute_chart_width, render_svg
from elicit_widgets.ui.template_renderer import TemplateRenderer

STATIC_DIRECTORY = Path(__file__).parent.parent / "static"

render_template = TemplateRenderer(
    "elicit_widgets.report",
    html=html,
    svg=render_svg,
    is_wide=lambda plot: compute_chart_width(plot) > CHART_WIDTH,
).render_template
