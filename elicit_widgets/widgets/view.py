"""The base class of the top-level views, with error display and confirmation prompts."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets

from elicit_widgets.errors import InputError, StorageError, format_error_message
from elicit_widgets.study.storage.database import use_short_lock_timeout
from elicit_widgets.study.storage.rescue import (
    RescueFileFinder,
    format_rescue_path,
    restore_rescue_file,
)
from elicit_widgets.study.study import Study
from elicit_widgets.ui import html
from elicit_widgets.widgets.boxes import ChildClosingVBox, create_hbox, create_html_widget
from elicit_widgets.widgets.connection import HeartbeatAndDownloadWidget


class TopLevelView(ChildClosingVBox):
    """A top-level widget that refreshes on a heartbeat and displays its callbacks' errors."""

    def __init__(self) -> None:
        self._alert = create_html_widget().add_class("ew-alert")
        self._connection = HeartbeatAndDownloadWidget(self._on_heartbeat)
        self._has_storage_error = False
        self.body = ChildClosingVBox()
        self._rescue_panel = RescueFilePrompt(self)
        super().__init__(
            self._connection, self._alert, self._rescue_panel, self.body, css_classes="ew ew-view"
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} widget>"  # the default repr lists every child

    def refresh(self) -> None:
        """Load changes to the study. A displayed view calls this on every heartbeat."""

    def _on_heartbeat(self) -> None:
        try:
            with use_short_lock_timeout():
                self.refresh()
        except Exception as error:
            self.show_error(error)
        else:
            if self._has_storage_error:
                self._has_storage_error, self._alert.value = False, ""
        if model := getattr(self, "model", None):
            with use_short_lock_timeout():
                self._rescue_panel.update_restore_prompt(model.study)

    def download_file(self, file_name: str, data: bytes) -> None:
        self._connection.download_file(file_name, data)

    def open_document(self, file_name: str, expert_id: str) -> None:
        """Make JupyterLab open the study `file_name`, showing the interview of `expert_id`.

        `file_name` is relative to the kernel's working directory.
        """
        self._connection.send_request("open", name=file_name, expert_id=expert_id)

    def show_message(self, message: str) -> None:
        """Show `message` until the user's next action."""
        self._alert.value = html.render_message_box(message)

    def show_error(self, error: Exception) -> None:
        message, self._has_storage_error = (
            format_error_message(error),
            isinstance(error, StorageError),
        )
        if not isinstance(error, InputError | StorageError):
            logging.getLogger(__name__).debug("A view's callback failed", exc_info=error)
            message = f"Something went wrong ({type(error).__name__}: {error})."
        self._alert.value = html.render_message_box(message, "error")

    def run_and_display_errors(
        self, action: Callable[[], object], *, keep_alert: bool = False
    ) -> None:
        """Run `action` and show any exception.

        Success clears the alert unless `keep_alert` is set.
        """
        try:
            with use_short_lock_timeout():
                action()
            if not keep_alert:
                self._alert.value = ""
        except Exception as error:
            self.show_error(error)

    def create_button(
        self, label: str, action: Callable[[], object], *, is_primary: bool = False
    ) -> Any:
        button = ipywidgets.Button(description=label, button_style="primary" if is_primary else "")
        button.on_click(lambda _: self.run_and_display_errors(action))
        return button


class RescueFilePrompt(ChildClosingVBox):
    """A panel that offers to continue from a rescue file, whichever process wrote it."""

    def __init__(self, view: TopLevelView) -> None:
        super().__init__(css_classes="ew-recovery")
        self._view, self._finder = view, RescueFileFinder()
        self._displayed: tuple[Path | None, bool] = (None, False)

    def update_restore_prompt(self, study: Study) -> None:
        """Offer to restore a rescue file that holds changes missing from `study`, if one exists."""
        if (path := study.path) is None:
            return
        is_reported = study.rescue_writer.path is not None  # by the error that the view is showing
        rescue_path = study.rescue_writer.path or self._finder.find_file_with_extra_events(
            path, study.state.events
        )
        if (rescue_path, is_reported) == self._displayed:
            return
        self._displayed = rescue_path, is_reported
        if rescue_path is None:
            self.replace_children()
            return
        message = (
            "If you continue from the rescue file, the room's links keep working and waiting "
            f"edits are saved. The file that is now called {path.name} is renamed, not deleted. "
        )
        if is_reported:
            message += "To work in that file instead, close the room and this tab, and reopen it."
        else:
            message = (
                f"The rescue file {format_rescue_path(rescue_path, path)} holds changes that "
                f"{path.name} lacks. {message}You can instead add its answers on the dashboard's "
                "Import tab, and then move it to another folder."
            )
        restore = partial(restore_rescue_file, path, rescue_path)
        button = self._view.create_button("Continue from the rescue file", restore, is_primary=True)
        self.replace_children(
            create_html_widget(html.render_message_box(message, "warning")), create_hbox(button)
        )


class ConfirmationPrompt(ChildClosingVBox):
    """An inline prompt that asks the user to confirm an irreversible action."""

    def __init__(self, view: TopLevelView) -> None:
        super().__init__(css_classes="ew-confirm")
        self._view = view

    def request_confirmation(self, warning: str, label: str, action: Callable[[], object]) -> None:
        """Show `warning`, a Cancel button, and a button named `label` that runs `action`."""

        def on_confirm() -> None:
            self.replace_children()
            action()

        confirm_button, cancel_button = (
            self._view.create_button(label, on_confirm, is_primary=True),
            self._view.create_button("Cancel", self.replace_children),
        )
        self.replace_children(
            create_html_widget(html.render_message_box(warning, "warning")),
            create_hbox(confirm_button, cancel_button),
        )
