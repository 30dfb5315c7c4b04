"""Helpers that follow a tutorial notebook's steps in order, without a browser."""

import ast
import json
import re
from pathlib import Path

import ipywidgets
import nbformat

import elicit_widgets as ew
from elicit_widgets.ui import blocks
from elicit_widgets.ui.commands import SetField
from elicit_widgets.widgets.tutorial import LiveTable
from tests.helpers.pages import list_page_blocks
from tests.helpers.screens import enter_answer, list_screen_blocks
from tests.helpers.widgets import iter_descendants

TUTORIAL_PATHS = {
    int(path.name.split("-")[0]): path
    for path in Path(__file__).parents[2].glob("examples/*.ipynb")
}


def _label_matches(label, name):
    """Return whether `label` is `name`, or `name` followed by punctuation and an explanation."""
    return re.fullmatch(rf"{re.escape(name)}([.:?].*| \(.*)?", label) is not None


def _list_block_labels(block):
    """Return the labels of `block`, including those of its options, rows and columns."""
    labels = [getattr(block, name, "") for name in ("label", "title")]
    labels += [option.label for option in getattr(block, "options", [])]
    labels += getattr(block, "snippets", [])
    if isinstance(block, blocks.Table):
        labels += [*block.rows[0], *(row[0] for row in block.rows)]
    return labels


class TutorialReader:
    """Follows the steps of the tutorial `number` in order, as its reader would.

    Only the current step's widget can be operated, and only by a label that the step names. Each
    bold label of a step must have been displayed by the time that the reader leaves the step.

    Attributes:
        variables: The notebook's global variables.
    """

    def __init__(self, number):
        (code,) = [
            cell.source
            for cell in nbformat.read(TUTORIAL_PATHS[number], 4).cells
            if cell.cell_type == "code"
        ]
        *statements, last_expression = ast.parse(code).body
        self.variables = {}
        exec(compile(ast.Module(statements), "tutorial", "exec"), self.variables)
        self._tutorial = eval(ast.unparse(last_expression), self.variables)
        self._displayed_labels = set()
        self._record_labels()

    @property
    def widget(self):
        return self._tutorial.steps[self._tutorial.step_index].widget

    @property
    def step_text(self):
        return " ".join(self._tutorial.steps[self._tutorial.step_index].text.split())

    @property
    def session(self):
        """The displayed interview's session, or None if there is none."""
        views = [
            view
            for view in iter_descendants(self.widget)
            if isinstance(view, ew.Interview | ew.Trainer)
        ]
        return views[0].model if views else None

    @property
    def plots(self):
        """The dashboard's charts as JSON data."""
        return [json.loads(block.plot_json) for block in self._list_blocks(blocks.Figure)]

    @property
    def screen_text(self):
        """The displayed sentences and table cells."""
        texts = [block.text for block in self._list_blocks(blocks.Text)]
        return " ".join(texts + [str(table.rows) for table in self._list_blocks(blocks.Table)])

    def get_table_row(self, row_label):
        """Return the cells of the first displayed table row named `row_label`, by heading."""
        return next(
            dict(zip(table.rows[0], row, strict=True))
            for table in self._list_blocks(blocks.Table)
            for row in table.rows[1:]
            if _label_matches(row[0], row_label)
        )

    def assert_step_says(self, *phrases):
        for phrase in phrases:
            assert phrase in self.step_text.replace("**", "")

    def go_to_next_step(self):
        self._assert_bold_labels_were_displayed()
        assert not self._tutorial.next_button.disabled
        self._tutorial.next_button.click()
        self._displayed_labels.clear()
        if isinstance(self.widget, ew.Dashboard):
            self.widget.refresh()  # as its heartbeat does
        self._record_labels()

    def finish_tutorial(self):
        self._assert_bold_labels_were_displayed()
        assert self._tutorial.next_button.disabled, "The test stops before the last step."

    def press_buttons(self, *labels):
        """Press the buttons or switches named `labels`, in order."""
        for label in labels:
            self.assert_step_says(label)
            native_buttons = [
                button
                for button in iter_descendants(self.widget)
                if isinstance(button, ipywidgets.Button) and button.description == label
            ]
            if native_buttons:
                native_buttons[0].click()
                self._record_labels()
            else:
                control = self._find_control(label, blocks.Button | blocks.Switch)
                assert getattr(control, "enabled", True), f"The button {label!r} is disabled."
                self.send_command(control.command)

    def select_option(self, menu_label, option_pattern):
        """Select the first option of the menu `menu_label` that starts with `option_pattern`."""
        options = self._find_control(menu_label, blocks.Menu).options
        self.send_command(
            next(option.command for option in options if re.match(option_pattern, option.label))
        )

    def fill_field(self, label, text):
        self.send_command(SetField(self._find_control(label, blocks.TextField).id, text))

    def enter_answer(self, *values):
        enter_answer(self.session, *values)
        self._record_labels()

    def set_input_value(self, value):
        """Set the input of the current `LiveTable` to `value`, and return the new table."""
        (input_widget,) = self.widget.inputs
        input_widget.value = value
        self._record_labels()
        return self.widget.table

    def send_command(self, command):
        if self.session:
            self.session.handle_command(command)
            assert not self.session.command_error
        else:
            self.widget._handle_command(command)
            assert not self.widget._alert.value
        self._record_labels()

    def _list_blocks(self, block_type=blocks.Block):
        if self.session:
            displayed_blocks = list_screen_blocks(self.session.screen)
        else:
            displayed_blocks = list_page_blocks(self.widget.frame)
            displayed_blocks += list_page_blocks(self.widget.page)
        return [block for block in displayed_blocks if isinstance(block, block_type)]

    def _find_control(self, label, block_type):
        controls = self._list_blocks(block_type)
        matches = [control for control in controls if _label_matches(control.label, label)]
        assert matches, f"{label!r} is not among {[control.label for control in controls]}."
        return matches[0]

    def _record_labels(self):
        labels = [getattr(child, "description", "") for child in iter_descendants(self.widget)]
        if isinstance(self.widget, LiveTable):
            labels += [*self.widget.table.index, *self.widget.table.columns]
        else:
            labels += [
                label for block in self._list_blocks() for label in _list_block_labels(block)
            ]
        self._displayed_labels.update(labels)

    def _assert_bold_labels_were_displayed(self):
        for bold_text in re.findall(r"\*\*(.+?)\*\*", self.step_text):
            for name in bold_text.split(" ▸ "):
                assert any(_label_matches(label, name) for label in self._displayed_labels), (
                    f"{name!r} is not among {sorted(self._displayed_labels)}."
                )
