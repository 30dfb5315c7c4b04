"""The widgets with which the tutorial notebooks show each step beside the widget it concerns."""

from collections.abc import Callable
from inspect import cleandoc
from typing import Any, NamedTuple

import ipywidgets
lazy import pandas as pd

from elicit_widgets.ui import html
from elicit_widgets.ui.markdown import get_markdown_parser
from elicit_widgets.widgets.boxes import create_hbox, create_html_widget


class TutorialStep(NamedTuple):
    """One instruction of a `Tutorial`.

    Attributes:
        text: The instruction as Markdown, which may be indented. Bold marks a label on the screen.
        widget: The widget that `text` concerns. Steps can share a widget, which keeps its state.
    """

    title: str
    widget: Any
    text: str


class Tutorial(ipywidgets.VBox):
    """A widget that shows one of `steps` at a time, whose text stays in view during scrolling."""

    def __init__(self, *steps: TutorialStep) -> None:
        self.steps, self.step_index = steps, 0
        self.previous_button = ipywidgets.Button(description="Previous step")
        self.next_button = ipywidgets.Button(description="Next step", button_style="primary")
        self.previous_button.on_click(lambda _: self._show_step(self.step_index - 1))
        self.next_button.on_click(lambda _: self._show_step(self.step_index + 1))
        self._heading, self._text = create_html_widget(), create_html_widget()
        self._body = ipywidgets.VBox(_dom_classes=["ew-tutorial-body"])
        buttons = create_hbox(self.previous_button, self.next_button)
        panel = ipywidgets.Box(
            [self._heading, buttons, self._text], _dom_classes=["ew-tutorial-step"]
        )
        super().__init__([panel, self._body], _dom_classes=["ew", "ew-tutorial"])
        self._show_step(0)

    def __repr__(self) -> str:
        return "<Tutorial widget>"  # the default repr lists every child

    def _show_step(self, index: int) -> None:
        if not 0 <= index < len(self.steps):
            return  # a click can arrive before its button is disabled
        self.step_index, step = index, self.steps[index]
        heading = f"Step {index + 1} of {len(self.steps)}: {step.title}"
        self._heading.value = html.render_element("h4", heading)
        self._text.value = get_markdown_parser().render(cleandoc(step.text))
        self._body.children = [step.widget]
        self.previous_button.disabled = index == 0
        self.next_button.disabled = index == len(self.steps) - 1


class LiveTable(ipywidgets.VBox):
    """A table below `inputs`, which is computed again whenever one of them changes.

    Args:
        compute_table: Returns the table for the values of `inputs`, which it takes in order.
        inputs: Widgets with a `value`. The table is hidden while a value is None.

    Attributes:
        table: The displayed values, rounded to two decimals, or None if the table is hidden.
    """

    def __init__(self, compute_table: Callable[..., pd.DataFrame], *inputs: Any) -> None:
        self.inputs, self._compute_table = inputs, compute_table
        self.table: pd.DataFrame | None = None
        self._output = create_html_widget()
        super().__init__([*inputs, self._output], _dom_classes=["ew-live-table"])
        for widget in inputs:
            widget.observe(self._update_table, "value")
        self._update_table()

    def _update_table(self, _change: object = None) -> None:
        values = [widget.value for widget in self.inputs]
        if None in values:
            self.table = None
            self._output.value = html.render_muted_text("The table needs a complete answer.")
            return
        self.table = self._compute_table(*values).round(2)
        rows = [[self.table.index.name or "", *self.table.columns]]
        rows += [
            [label, *(f"{cell:g}" for cell in cells)] for label, *cells in self.table.itertuples()
        ]
        self._output.value = html.render_table(rows)
