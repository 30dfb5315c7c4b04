"""Helpers that read an interview's `Screen` and send an expert's commands, without a browser."""

import msgspec
import numpy as np

from elicit_widgets.ui import blocks as parts
from elicit_widgets.ui.commands import EditAnswer
from elicit_widgets.ui.form_content import FormValues


def list_screen_blocks(screen):
    all_blocks = [
        *screen.toolbar,
        *screen.notices,
        *screen.introduction,
        *screen.navigation,
        screen.status,
        *screen.messages,
    ]
    all_blocks += [block for panel in screen.panels.values() for block in panel]
    for block in all_blocks:
        all_blocks += getattr(block, "blocks", [])
    return all_blocks


def get_screen_text(screen):
    texts = [block.text for block in list_screen_blocks(screen) if isinstance(block, parts.Text)]
    return " ".join([screen.banner, screen.heading, *texts])


def get_button_commands(screen):
    """Return the command of each enabled button on `screen`, by button id."""
    return {
        block.id: block.command
        for block in list_screen_blocks(screen)
        if isinstance(block, parts.Button) and block.enabled
    }


def press_button(session, button_id):
    return session.handle_command(get_button_commands(session.screen)[button_id])


def enter_answer(session, *values, final=True, gesture="", typed=(), rationale=None):
    """Send `values` as an edit of the current question of `session`, and return the new screen."""
    form = session.screen.form
    rationale = form.content.rationale if rationale is None else rationale
    content = FormValues(
        tuple(None if value is None else float(value) for value in values), typed, True, rationale
    )
    return session.handle_command(EditAnswer(form.question, content, final, gesture, form.what_if))


def parse_answer_table(screen):
    """Return the numbers of the answer table on `screen`, by row label."""
    tables = [block.rows[1:] for block in screen.messages if isinstance(block, parts.Table)]
    return {
        row_label: tuple(float(cell.replace("\u202f", "")) for cell in cells)
        for rows in tables
        for row_label, *cells in rows
    }


def integrate_curve(screen, series_label, values):
    """Return the area under the curve `series_label` between each pair of consecutive `values`."""
    plot = screen.plots["answer"]
    (series,) = [candidate for candidate in plot.series if candidate.label == series_label]
    x, y = np.asarray(series.x), np.asarray(series.y)
    cumulative_area = np.r_[0, np.cumsum(np.diff(x) * (y[1:] + y[:-1]) / 2)]
    return np.diff(
        np.interp(np.log(values) if plot.x.kind == "log" else values, x, cumulative_area)
    )


def serialize_screen(screen):
    """Encode `screen`, including its plots, as JSON bytes that can be compared by value."""
    return msgspec.json.encode(screen, enc_hook=lambda array: np.asarray(array).tolist())
