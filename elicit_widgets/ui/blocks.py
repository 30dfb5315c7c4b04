"""The view model of an expert's screen, as plain data. Hosts render it and add no content.

scripts/generate_protocol_types.py generates js/src/screen/types.ts from these classes.
"""

from typing import Any, Literal, get_args

import msgspec

from elicit_widgets.formatting import Table as Rows
from elicit_widgets.ui.commands import Command
from elicit_widgets.ui.form_content import FormValues
from elicit_widgets.ui.plot import Plot

Tone = Literal["plain", "quiet", "title", "heading", "note", "success", "warning", "error"]
Area = Literal["methods", "headline", "group", "answer", "calibration", "detail", "record"]
AREAS: tuple[Area, ...] = get_args(Area)


class Block(msgspec.Struct, frozen=True, tag=True):
    """The base class of screen elements. In JSON, the "type" key holds the class name."""


class Text(Block, frozen=True):
    """A paragraph or heading, styled by `tone`."""

    text: str
    tone: Tone = "plain"


class HighlightedText(Block, frozen=True):
    """Text with highlights: every second item of `segments` is highlighted."""

    segments: list[str]


class RichText(Block, frozen=True):
    """Rendered Markdown. The HTML can be large, so `key` refers to it in `Screen.assets`."""

    key: str


class Table(Block, frozen=True):
    """A table of strings. If `left_aligned` is true, the cells are left-aligned."""

    rows: Rows
    left_aligned: bool = False


class Button(Block, frozen=True):
    """A button that sends `command`.

    On a form with several pages, the ids "next" and "back" first move between those pages.

    Attributes:
        accessible_name: The name for screen readers, where `label` is insufficient.
        current: Whether the button is the selected tab.
    """

    id: str
    label: str
    command: Command
    primary: bool = False
    enabled: bool = True
    accessible_name: str = ""
    current: bool = False


class MenuOption(msgspec.Struct, frozen=True):
    """A menu item that sends `command` when it is selected. Adjacent items can share a `group`."""

    label: str
    command: Command
    group: str = ""


class Menu(Block, frozen=True):
    """A drop-down menu. `selected_index` is the index of the selected option, or -1 for none."""

    id: str
    label: str
    options: list[MenuOption]
    selected_index: int


class RadioGroup(Menu, frozen=True):
    """A menu that is rendered as radio buttons."""


class TextField(Block, frozen=True):
    """A text input, multi-line if `rows` is set. It sends `command` with its content as `text`."""

    id: str
    label: str
    text: str
    command: Command
    placeholder: str = ""
    rows: int = 0


class FileInput(Block, frozen=True):
    """A file input that sends `command` for each chunk of each file of up to `max_bytes`."""

    id: str
    label: str
    max_bytes: int
    command: Command
    suffixes: list[str]
    multiple: bool = False


class Switch(Block, frozen=True):
    """A toggle switch that sends `command` when it is clicked."""

    id: str
    label: str
    on: bool
    command: Command


class TextFieldWithButton(Block, frozen=True):
    """A text input and a button that sends `command` with the input's content as `text`."""

    id: str
    label: str
    text: str
    button_label: str
    command: Command


class CopyableText(Block, frozen=True):
    """A line of text, with a button that copies it."""

    id: str
    label: str
    text: str


class CodeSnippets(Block, frozen=True):
    """Code snippets by language in `snippets`, each with a button that copies and displays it."""

    id: str
    label: str
    snippets: dict[str, str]


class Image(Block, frozen=True):
    """An image. `source` is a data URL, and `alt_text` is the alt text."""

    source: str
    alt_text: str


class Figure(Block, frozen=True):
    """A chart. `plot_json` is the serialized plot, which a host can forward without parsing."""

    id: str
    plot_json: str
    download_buttons: list[Button]


class HorizontalContainer(Block, frozen=True):
    """A horizontal container of `blocks`."""

    id: str
    blocks: list[Block]


class StyledContainer(Block, frozen=True):
    """A container of `blocks`. `style` names a layout in js/src/screen/screen.css."""

    id: str
    style: str
    blocks: list[Block]


class CollapsibleSection(Block, frozen=True):
    """A collapsible section. It follows changes of `open`, and a toggle sends any `command`."""

    id: str
    title: str
    blocks: list[Block]
    open: bool = False
    command: Command | None = None


class GridColumn(msgspec.Struct, frozen=True):
    """One column of a `ControlGrid`: its `controls`, its `heading` and then its `cells`."""

    heading: str
    controls: list[Block]
    cells: list[str]
    emphasis: Literal["plain", "muted", "highlighted"]


class ControlGrid(Block, frozen=True):
    """A table of text with controls above each column. `label` names it for screen readers."""

    id: str
    label: str
    row_labels: list[str]
    columns: list[GridColumn]


class QuestionForm(msgspec.Struct, frozen=True):
    """The input fields of one question.

    Attributes:
        spec: The options for the control of the question's kind. It never contains a truth.
        what_if: Whether the form is in What if mode, whose edits have no rationale.
        semantic_revision: A revision that changes whenever the interpretation of the numbers
            changes.
        creation_revision: The revision that added the question, which identifies it across edits.
        round: The round to which the form's edits belong.
        overlay: A curve for the control to draw over its fields, in the control's units.
    """

    question: str
    spec: dict[str, Any]
    content: FormValues
    editable: bool
    what_if: bool
    semantic_revision: int | None = None
    creation_revision: int | None = None
    round: int | None = None
    overlay: list[tuple[float, float]] = []


class GroupTableRow(msgspec.Struct, frozen=True):
    """The labels of one question in a group table. Consecutive rows can share a `heading`."""

    question: str
    heading: str
    label: str
    question_text: str


class GroupTableLayout(msgspec.Struct, frozen=True):
    """The title, row labels and required total of a group table."""

    id: str
    title: str
    rows: list[GroupTableRow]
    total: float | None


class GroupTable(msgspec.Struct, frozen=True):
    """A group's questions, with a form and a note for each row."""

    layout: GroupTableLayout
    forms: list[QuestionForm]
    notes: list[str]


class Screen(msgspec.Struct, frozen=True, kw_only=True):
    """The complete view state of an expert's screen.

    Attributes:
        toolbar: Controls for the whole interview, beside its title.
        banner: A notice about the whole interview, such as that nothing is stored.
        notices: The messages about changes that the expert did not make, above the form.
        context: The background texts for the question.
        position: Text such as "Question 2 of 15", above the `heading`.
        introduction: The blocks between the heading and the form.
        table: The question's group, if it has one. `form` is then one of its rows.
        navigation: The buttons under the form.
        status: A message that says whether the form's content is saved.
        messages: The messages after the status: errors, the truth, advice and the next action.
        plots, panels: The chart and the text in each area beside or below the form.
        saved: False while any edit is not yet stored in the study.
        storage_key: The key under which the browser stores unsaved edits, or "" if it need not.
        assets: The HTML and images of the `RichText` blocks, by key.
    """

    title: str
    progress: tuple[int, int]
    toolbar: list[Block] = []
    banner: str = ""
    notices: list[Block] = []
    context: list[Block] = []
    position: str = ""
    heading: str
    introduction: list[Block] = []
    form: QuestionForm | None = None
    table: GroupTable | None = None
    navigation: list[Block] = []
    status: Text = Text("")
    messages: list[Block] = []
    plots: dict[Area, Plot] = {}
    panels: dict[Area, list[Block]] = {}
    saved: bool = True
    storage_key: str = ""
    assets: dict[str, str] = {}

    def to_json(self) -> dict[str, Any]:
        """Return the screen as JSON data. `plots` and `assets` are empty, and sent separately."""
        data: dict[str, Any] = msgspec.to_builtins(
            msgspec.structs.replace(self, plots={}, assets={})
        )
        return data
