"""The kernel side of the protocol in js/src/widgets/kernel-transport.ts."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import msgspec
import traitlets

from elicit_widgets.ui.commands import AnyCommand, Command
from elicit_widgets.widgets.connection import BundledAnyWidget


class CommandChannelWidget(BundledAnyWidget):
    """Receives commands from browsers, exactly once and in order, and sends back the view state.

    Previews use a trait, which drops those that the kernel is too busy for. Other commands are
    messages, which the browser resends until `_snapshot` acknowledges them. The commands of one
    message are handled inside one `batch_context`.
    """

    _snapshot = traitlets.Dict().tag(sync=True)
    _assets = traitlets.Dict().tag(sync=True)  # separate, since they are large and seldom change
    _preview = traitlets.Dict().tag(sync=True, echo_update=False)

    def __init__(
        self,
        on_command: Callable[[Command], object],
        batch_context: Callable[[], AbstractContextManager[None]] = nullcontext,
        **options: Any,
    ) -> None:
        self._on_command, self._batch_context = on_command, batch_context
        self._last_handled: dict[str, int] = {}  # the last sequence number from each browser view
        self._view_state: dict[str, Any] = {}
        super().__init__(**options)
        self.on_msg(self._dispatch_and_acknowledge_commands)

    def send_view_state(
        self, view_state: dict[str, Any], assets: Mapping[str, str] | None = None
    ) -> None:
        """Send `view_state`, any new `assets` and the command acknowledgements to the browser."""
        if assets is not None:
            self._assets = dict(assets)
        self._view_state = view_state
        self._snapshot = {"view_state": view_state, "acknowledged": dict(self._last_handled)}

    def _dispatch_command(self, command: dict[str, Any]) -> None:
        self._on_command(msgspec.convert(command, AnyCommand))

    @traitlets.observe("_preview")
    def _dispatch_preview_if_current(self, change: Any) -> None:
        # The browser delays a preview while the kernel is busy, so it can be stale.
        if change.new["sequence"] > self._last_handled.get(change.new["view_id"], 0):
            self._dispatch_command(change.new["command"])

    def _dispatch_and_acknowledge_commands(
        self, _widget: object, message: dict[str, Any], _buffers: object
    ) -> None:
        view_id = message["view_id"]
        unhandled = [
            entry
            for entry in message["queue"]
            if entry["sequence"] > self._last_handled.get(view_id, 0)
        ]
        if not unhandled:
            self.send_state("_snapshot")  # the previous acknowledgement was lost
            return
        with self.hold_sync():
            with self._batch_context():
                for entry in unhandled:
                    self._last_handled[view_id] = entry["sequence"]
                    self._dispatch_command(entry["command"])
            self.send_view_state(self._view_state)
