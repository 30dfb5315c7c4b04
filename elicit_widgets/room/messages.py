"""The JSON messages of the room's WebSocket protocol.

scripts/generate_protocol_types.py generates js/src/room/messages.ts from these classes.
"""

from typing import Any

import msgspec

from elicit_widgets.ui.blocks import Area


class AuthMessage(msgspec.Struct, tag=True):
    """Authenticates with the `secret` of a link or join request. `view_id` names the tab."""

    secret: str
    view_id: str


class JoinMessage(msgspec.Struct, tag=True):
    """Requests to join with `code` and `name`. With an empty `name`, it only validates the code."""

    code: str
    name: str = ""


class CommandMessage(msgspec.Struct, tag=True):
    """Carries an encoded `command` with its `sequence` number."""

    sequence: int
    command: msgspec.Raw


class Ping(msgspec.Struct, tag=True):
    """A keep-alive message, to which the server replies with `Pong`."""


class Pong(msgspec.Struct, tag=True):
    """The server's reply to `Ping`."""


class JoinCodeAccepted(msgspec.Struct, tag=True):
    """Confirms the join code. `secret` identifies the join request, if a name was sent."""

    secret: str | None


class AdmissionPending(msgspec.Struct, tag=True):
    """Reports that join request `number`, made as `name`, awaits the facilitator's decision."""

    name: str
    number: int


class ConnectionRejected(msgspec.Struct, tag=True):
    """Explains why the server closes the connection. The client must not reconnect."""

    reason: str


class StorageStatus(msgspec.Struct, tag=True):
    """Reports that saving the study fails, or that it works again."""

    has_error: bool


class AssetChunk(msgspec.Struct, tag=True):
    """Carries a substring of the entry `key` of `Screen.assets`, and its character offset."""

    key: str
    offset: int
    text: str


class ScreenUpdate(msgspec.Struct, tag=True):
    """Carries the changes to the tab's `Screen` since the last update on this connection.

    Attributes:
        acknowledged: The sequence number of the last command whose effects are on disk.
        fields: The changed fields, other than `plots` and `assets`.
        plots: The JSON of each changed plot, or None for an area that has no plot.
    """

    acknowledged: int
    fields: dict[str, Any]
    plots: dict[Area, dict[str, Any] | None]


ClientMessage = AuthMessage | JoinMessage | CommandMessage | Ping
ServerMessage = (
    Pong
    | JoinCodeAccepted
    | AdmissionPending
    | ConnectionRejected
    | StorageStatus
    | AssetChunk
    | ScreenUpdate
)
