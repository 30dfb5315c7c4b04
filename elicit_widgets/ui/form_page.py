"""The base class of facilitator pages, whose form state is held in Python, not in the browser."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import traitlets
from msgspec.structs import replace

from elicit_widgets.errors import InputError, StorageError, format_error_message
from elicit_widgets.number_parsing import FormNumberParser
from elicit_widgets.study.anonymization.redaction import ExpertNameRedactor
from elicit_widgets.study.content_limits import MAX_IMAGE_BYTES, sanitize_image_name
from elicit_widgets.study.study import Study
from elicit_widgets.ui.blocks import (
    Block,
    Button,
    CollapsibleSection,
    FileInput,
    HorizontalContainer,
    Menu,
    MenuOption,
    RadioGroup,
    StyledContainer,
    Switch,
    Text,
    TextField,
    Tone,
)
from elicit_widgets.ui.commands import (
    ClickButton,
    Command,
    RestoreUnsavedText,
    SetField,
    SetSwitch,
    UploadChunk,
)
from elicit_widgets.ui.markdown import MarkdownAssetStore

CommitCallback = Callable[[str], object]
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


@dataclass(frozen=True)
class _RegisteredControl:
    """A registered control.

    Attributes:
        location: The key of the location where the control's messages appear.
        action: The callback that handles the control's command.
        stored: The stored text of a text field, or None for any other control.
    """

    location: str
    action: Callable[..., object] | None
    stored: str | None = None


class FormPage(traitlets.HasTraits):
    """A page of fields and buttons that handles their commands.

    Subclasses implement `build_blocks` with the `create_*` methods, which register each callback.
    """

    blocks: Any = traitlets.List(help="Replaced after every command and change to the study.")

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.study = study
        self.assets = MarkdownAssetStore({})
        self.unsaved_text: dict[str, str] = {}
        """The text that is entered but not yet stored, by field id."""
        self.base_text: dict[str, str] = {}
        """The stored text at the start of each edit, by field id, to detect conflicts."""
        self.switch_states: dict[str, bool] = {}
        """The state of each toggled switch that has no commit callback, by id."""
        self.is_busy = False
        """Whether a background job is running, so that the page needs a redraw soon."""
        self.number_parser = FormNumberParser()
        """The parser for typed numbers, which follows the browser's languages."""
        self._pending_confirmation: tuple[str, str, Callable[[], object]] | None = None
        self._unconfirmed_fields: set[str] = set()  # their text awaits Save or Discard
        self._failed_commits: dict[str, CommitCallback] = {}  # by field, after a StorageError
        self._token = secrets.token_hex(4)
        self._controls: dict[str, _RegisteredControl] = {}
        self._message: tuple[str, Text] | None = None
        self._is_message_rendered = False

    def build_blocks(self) -> list[Block]:
        """Return the page's blocks for the current state."""
        raise NotImplementedError

    def get_non_study_state_key(self) -> object:
        """Return a comparable value of any state outside the study that affects the page."""
        return None

    def on_deactivate(self) -> None:
        """Clear transient state before another tab is shown."""
        self.clear_message()

    def clear_message(self) -> None:
        self._message = self._pending_confirmation = None

    def has_control_for_command(self, command: Command) -> bool:
        return getattr(command, "id", "") in self._controls

    def redraw(self) -> None:
        """Rebuild `blocks` and the registry of controls."""
        self._controls, self._is_message_rendered = {}, False
        self.assets = MarkdownAssetStore(self.study.state.images)
        blocks = self.build_blocks()
        if self._message and not self._is_message_rendered:  # its control was removed
            blocks.insert(0, self._message[1])
        self.blocks = blocks

    def get_unsaved_text_backup(self) -> dict[str, Any]:
        """Return the unsaved text, which the browser stores and restores after a kernel restart."""
        base_text = {id: text for id, text in self.base_text.items() if self.has_unsaved_text(id)}
        name = f"{self.study.state.id} {type(self).__name__}"
        return {
            "name": name,
            "token": self._token,
            "unsaved_text": dict(self.unsaved_text),
            "base_text": base_text,
        }

    def get_field_text(self, id: str) -> str:
        """Return the current text of the field `id`, whether or not it is saved."""
        return self.unsaved_text.get(id, self._controls[id].stored or "").strip()

    def parse_number_field(self, text: str, label: str) -> float | None:
        """Parse `text` as a number, or return None if it is blank. Errors start with `label`."""
        try:
            return self.number_parser(text.strip())
        except InputError as error:
            raise InputError(f"{label}: {error.message}") from error

    def has_unsaved_text(self, prefix: str) -> bool:
        """Return whether a field whose id starts with `prefix` has unsaved text."""
        return any(field_id.startswith(prefix) for field_id in self.unsaved_text)

    def _restore_unsaved_text(self, command: RestoreUnsavedText) -> None:
        self.unsaved_text, self.base_text = (
            command.unsaved_text | self.unsaved_text,
            self.base_text | command.base_text,
        )
        self._unconfirmed_fields |= set(command.unsaved_text)
        message = "What you had typed is back in its fields, and is not saved yet."
        self._message = "restored", Text(message, "warning")
        self.redraw()

    def handle_command(self, command: Command, *, redraw: bool = True) -> None:
        """Execute `command` and show any error. Ignore it if its control has left the page."""
        if isinstance(command, RestoreUnsavedText):
            self._restore_unsaved_text(command)
        control = self._controls.get(getattr(command, "id", ""))
        if control is None:
            return
        try:
            self._apply_command_to_control(command, control)
        except (InputError, StorageError) as error:
            self._show_error(control.location, error)
        if redraw:
            self.redraw()

    def _show_error(self, location: str, error: InputError | StorageError) -> None:
        message = format_error_message(error)
        if self.study.state.is_presenting:  # an error can quote a stored id or a path
            message = ExpertNameRedactor(self.study.state).redact_identifier(message)
        self._message = location, Text(message, "error")

    def _apply_command_to_control(self, command: Command, control: _RegisteredControl) -> None:
        if isinstance(command, SetField):
            if command.decimal_comma:
                self.number_parser = FormNumberParser(uses_decimal_comma=True)
            if self.unsaved_text.get(command.id) != command.text:
                self._unconfirmed_fields.discard(command.id)
                self._failed_commits.pop(command.id, None)
            self.unsaved_text[command.id] = command.text
            is_menu = control.stored is None
            if not command.final or (control.action is None and not is_menu):
                return
        if isinstance(command, SetSwitch) and control.action is None:
            self.switch_states[command.id] = command.on
        self.clear_message()
        if control.action is None:
            return
        match command:
            case SetField(field_id, text):
                if control.stored not in (None, text, self.base_text.get(field_id)):
                    self._unconfirmed_fields.add(field_id)
                    raise InputError(
                        f"Not saved. It was changed elsewhere meanwhile, to: {control.stored}"
                    )
                self._commit_field(field_id, control.action)
            case UploadChunk():
                control.action(command)
            case SetSwitch(_, on):
                control.action(on)
            case ClickButton():
                control.action()

    def _commit_field(self, id: str, commit: CommitCallback) -> None:
        try:
            commit(self.unsaved_text[id])
        except StorageError:
            self._failed_commits[id] = commit
            raise
        self._discard_field_text(id)

    def retry_failed_saves(self) -> bool:
        """Store each text whose save failed. Return whether the page needs a redraw."""
        commits, self._failed_commits = self._failed_commits, {}
        for field_id in commits.keys() & self.unsaved_text.keys():
            self.clear_message()
            try:
                self._commit_field(field_id, commits[field_id])
            except (InputError, StorageError) as error:
                self._show_error(field_id, error)
        return bool(commits)

    def _discard_field_text(self, id: str) -> None:
        self.unsaved_text.pop(id, None)
        self._unconfirmed_fields.discard(id)

    def show_message(self, location: str, text: str, tone: Tone = "success") -> None:
        """Show `text` at `location` on the next redraw, replacing any other message."""
        self._message = location, Text(text, tone)

    def request_confirmation(
        self, location: str, warning: str, label: str, action: Callable[[], object]
    ) -> None:
        """Show `warning` at `location`, with a `label` button that runs irreversible `action`."""
        self.show_message(location, warning, "warning")
        self._pending_confirmation = location, label, action

    def build_message_blocks(self, location: str) -> list[Block]:
        """Return the message and any confirmation buttons that belong at `location`."""
        blocks: list[Block] = []
        if self._message and self._message[0] == location:
            self._is_message_rendered = True
            blocks.append(self._message[1])
        if self._pending_confirmation and self._pending_confirmation[0] == location:
            _, label, action = self._pending_confirmation
            confirm_button = self.create_button(
                f"{location} yes", label, action, location, primary=True
            )
            blocks.append(
                HorizontalContainer(
                    "confirm",
                    [
                        confirm_button,
                        self.create_button(f"{location} no", "Cancel", self.clear_message),
                    ],
                )
            )
        control = self._controls.get(location)
        if (
            location in self._unconfirmed_fields
            and location in self.unsaved_text
            and control
            and control.action
        ):
            store = partial(self._commit_field, location, control.action)
            buttons: list[Block] = [
                self.create_button(
                    f"{location} store", "Save my text", store, location, primary=True
                ),
                self.create_button(
                    f"{location} discard", "Discard it", partial(self._discard_field_text, location)
                ),
            ]
            blocks.append(HorizontalContainer("held back", buttons))
        return blocks

    def discard_unsaved_text(self, prefix: str) -> None:
        """Discard the unsaved text of the fields whose ids start with `prefix`."""
        self.unsaved_text = {
            key: text for key, text in self.unsaved_text.items() if not key.startswith(prefix)
        }

    def create_button(
        self,
        id: str,
        label: str,
        action: Callable[[], object],
        location: str = "",
        *,
        primary: bool = False,
        enabled: bool = True,
        name: str = "",
    ) -> Button:
        """Create a button that calls `action`. Its errors appear at `location`, by default `id`."""
        if enabled:
            self._controls[id] = _RegisteredControl(location or id, action)
        return Button(id, label, ClickButton(id), primary, enabled, name)

    def create_field(
        self,
        id: str,
        label: str,
        stored: str = "",
        commit: CommitCallback | None = None,
        *,
        hint: str = "",
        rows: int = 0,
    ) -> TextField:
        """Create a text field. On blur, its text goes to `commit` if given, or stays unsaved."""
        self._controls[id] = _RegisteredControl(id, commit, stored)
        if id not in self.unsaved_text:
            self.base_text[id] = stored
        return TextField(id, label, self.unsaved_text.get(id, stored), SetField(id, ""), hint, rows)

    def create_menu(
        self,
        id: str,
        label: str,
        options: Mapping[str, str],
        stored: str,
        commit: CommitCallback | None = None,
        *,
        radios: bool = False,
    ) -> Menu:
        """Create a menu from `options`, which maps each value to its label."""
        self._controls[id] = _RegisteredControl(id, commit)
        value = stored if commit else self.unsaved_text.get(id, stored)
        selected_index = list(options).index(value) if value in options else -1
        choices = [MenuOption(text, SetField(id, option)) for option, text in options.items()]
        return (RadioGroup if radios else Menu)(id, label, choices, selected_index)

    def create_grouped_menu(
        self,
        id: str,
        label: str,
        groups: Mapping[str, Mapping[str, str]],
        stored: str,
        commit: CommitCallback,
    ) -> Menu:
        """Create a menu whose `groups` each have a title, or "", and their labels by value."""
        options = {value: text for labels in groups.values() for value, text in labels.items()}
        menu = self.create_menu(id, label, options, stored, commit)
        titles = (title for title, labels in groups.items() for _ in labels)
        choices = zip(menu.options, titles, strict=True)
        return replace(menu, options=[replace(option, group=title) for option, title in choices])

    def create_switch(
        self, id: str, label: str, on: bool, commit: Callable[[bool], object] | None = None
    ) -> Switch:
        """Create a switch. Without `commit`, it starts as `on`, and `switch_states` tracks it."""
        self._controls[id] = _RegisteredControl(id, commit)
        on = on if commit else self.switch_states.get(id, on)
        return Switch(id, label, on, SetSwitch(id, not on))

    def create_collapsible(
        self, id: str, title: str, build_content: Callable[[], list[Block]]
    ) -> CollapsibleSection:
        """Create a collapsible section that calls the slow `build_content` only while open."""
        self._controls[id] = _RegisteredControl(id, None)
        is_open = self.switch_states.get(id, False)
        return CollapsibleSection(
            id, title, build_content() if is_open else [], is_open, SetSwitch(id, not is_open)
        )

    def create_pager(
        self, start: int, page_size: int, total: int, on_change: Callable[[int], None]
    ) -> list[Block]:
        """Create pagination buttons for `total` items. `on_change` receives the new `start`."""
        if total <= page_size:
            return []
        end = min(total, start + page_size)
        blocks: list[Block] = [
            self.create_button(
                "earlier", "Earlier", partial(on_change, start - page_size), enabled=start > 0
            ),
            self.create_button("later", "Later", partial(on_change, end), enabled=end < total),
            Text(f"{start + 1:,} to {end:,} of {total:,}", "quiet"),
        ]
        return [HorizontalContainer("pager", blocks)]

    def create_file_input(
        self,
        id: str,
        label: str,
        max_bytes: int,
        suffixes: Sequence[str],
        on_chunk: Callable[[UploadChunk], object],
        location: str,
        *,
        multiple: bool = False,
    ) -> FileInput:
        """Create a file input that passes each chunk to `on_chunk`. Errors appear at `location`."""
        self._controls[id] = _RegisteredControl(location, on_chunk)
        return FileInput(id, label, max_bytes, UploadChunk(id), list(suffixes), multiple)

    def create_markdown_field(
        self,
        id: str,
        label: str,
        stored: str,
        commit: CommitCallback | None = None,
        *,
        hint: str = "",
    ) -> StyledContainer:
        """Create a multi-line field with an image upload and a preview of the rendered Markdown."""
        field = self.create_field(id, label, stored, commit, hint=hint, rows=4)

        def attach_image(file: UploadChunk) -> None:
            name, data = file.name, file.data  # an image always fits in one chunk
            markdown = self.study.add_image(data, self._make_unique_image_name(name, data))
            text = f"{self.unsaved_text.get(id, stored)}\n\n{markdown}".strip()
            self._apply_command_to_control(SetField(id, text), self._controls[id])

        blocks = [
            field,
            *self.build_message_blocks(id),
            self.create_file_input(
                f"{id} image", "Add an image", MAX_IMAGE_BYTES, _IMAGE_SUFFIXES, attach_image, id
            ),
        ]
        if field.text.strip():
            blocks.append(
                CollapsibleSection(
                    f"{id} look", "How it looks", [self.assets.create_rich_text_block(field.text)]
                )
            )
        return StyledContainer(id, "markdown", blocks)

    def _make_unique_image_name(self, name: str, data: bytes) -> str:
        """Return `name`, with a numeric prefix if an image other than `data` already has it."""
        images, candidate, number = self.study.state.images, sanitize_image_name(name), 1
        while images.get(candidate, data) != data:
            number += 1
            candidate = f"{number}-{sanitize_image_name(name)}"
        return candidate
