"""Helpers that read a dashboard page and operate its controls by label, without a browser."""

import elicit_widgets as ew
from elicit_widgets.ui import blocks as parts
from elicit_widgets.ui.commands import SetField


def list_page_blocks(page):
    """Redraw `page`, expand its collapsible sections, and return all blocks, including nested
    ones.
    """
    page.redraw()
    for collapsible in page.blocks:
        if (
            isinstance(collapsible, parts.CollapsibleSection)
            and collapsible.command
            and not collapsible.open
        ):
            page.handle_command(collapsible.command)
    all_blocks = list(page.blocks)
    for block in all_blocks:
        all_blocks += getattr(block, "blocks", [])
        all_blocks += [
            control for column in getattr(block, "columns", []) for control in column.controls
        ]
    return all_blocks


def get_page_text(page):
    """Return the text blocks and table rows of `page` as one string."""
    return " ".join(
        block.text if isinstance(block, parts.Text) else str(block.rows)
        for block in list_page_blocks(page)
        if isinstance(block, parts.Text | parts.Table)
    )


def list_page_labels(page):
    return [block.label for block in list_page_blocks(page) if hasattr(block, "label")]


def find_control(page, label):
    """Return the first block named `label`, or else the first whose name starts with `label`."""
    matches = [
        block
        for block in list_page_blocks(page)
        if (getattr(block, "accessible_name", "") or getattr(block, "label", "")).startswith(label)
    ]
    exact_matches = [
        match for match in matches if label in (match.label, getattr(match, "accessible_name", ""))
    ]
    return (exact_matches or matches)[0]


def press_buttons(page, *button_labels):
    for label in button_labels:
        page.handle_command(find_control(page, label).command)


def fill_field(page, label, text):
    page.handle_command(SetField(find_control(page, label).id, text))


def select_option(page, label, option_prefix):
    """Select the only option of the control `label` that starts with `option_prefix`."""
    (match,) = [
        option
        for option in find_control(page, label).options
        if option.label.startswith(option_prefix)
    ]
    page.handle_command(match.command)


def open_dashboard_page(study, title):
    """Create a dashboard for `study`, and return the page model of the tab `title`."""
    return ew.Dashboard(study, tab=title).page


def redirect_downloads(view, directory):
    """Make `view` write its downloads to `directory`."""
    view.model.host = view.model.host._replace(
        download=lambda filename, data: (directory / filename).write_bytes(data)
    )
