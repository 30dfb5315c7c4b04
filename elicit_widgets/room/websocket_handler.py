"""The server's end of a browser's WebSocket connection.

js/src/room/room-transport.ts is the client.
"""

import asyncio
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from elicit_widgets.errors import InputError, StorageError
from elicit_widgets.room import messages
from elicit_widgets.room.authentication import Authenticator, TokenBucket
from elicit_widgets.room.command_dispatcher import REVOKED_MESSAGE, CommandDispatcher
from elicit_widgets.room.credential_store import AccessToken, JoinRequest
from elicit_widgets.room.encryption import EncryptionError, ServerCipher
from elicit_widgets.room.static_files import SecureRequestHandler
from elicit_widgets.room.tab_session import BrowserTabSession, NumberedCommand
from elicit_widgets.ui.blocks import AREAS, Area, Screen
from elicit_widgets.ui.commands import AnyCommand
from elicit_widgets.ui.plot import Plot

_ASSET_CHUNK_SIZE = 64 * 1024  # bounds the memory that is buffered for a slow client
_SCREEN_FIELDS = [name for name in Screen.__struct_fields__ if name not in ("plots", "assets")]
_POLICY_VIOLATION = 1008

_decode_message = msgspec.json.Decoder(messages.ClientMessage).decode
_decode_command = msgspec.json.Decoder(AnyCommand).decode


class _QueuedScreen(NamedTuple):
    """An unsent screen, with the sequence number of the last command that it acknowledges."""

    screen: Screen
    last_committed: int


class ExpertSocketHandler(SecureRequestHandler, WebSocketHandler):
    """Handles one browser's WebSocket. It sends only the changes to its own tab's `Screen`."""

    def initialize(self, dispatcher: CommandDispatcher, authenticator: Authenticator) -> None:
        self._dispatcher, self._authenticator = dispatcher, authenticator
        self._token_bucket, self._cipher = TokenBucket(), ServerCipher()
        self._tab: BrowserTabSession | None = None
        self._auth_message: messages.AuthMessage | None = None
        self._sent_fields: dict[str, Any] = {}
        self._sent_plots: dict[Area, Plot | None] = {}
        self._sent_assets: set[str] = set()
        # Only the latest message of each type is kept. A screen is diffed when it is written.
        self._outbox: dict[type, messages.ServerMessage | _QueuedScreen] = {}
        self._write_task: asyncio.Task[None] | None = None
        self._is_closed = False

    def check_origin(self, origin: str) -> bool:
        public_url = urlsplit(self.settings["address"])
        return origin == f"{public_url.scheme}://{public_url.netloc}" or super().check_origin(
            origin
        )

    def open(self, *_args: str, **_kwargs: str) -> None:
        self.set_nodelay(True)
        self._authenticator.unauthenticated[self] = monotonic()
        for connection in self._authenticator.list_connections_to_evict():
            connection.close_connection()

    def on_close(self) -> None:
        self._is_closed = True
        self._authenticator.untrack_connection(self)
        if self._tab:
            self._dispatcher.disconnect_tab(self._tab, self)

    def close_connection(self, reason: str = "") -> None:
        """Close the connection, as a policy violation if there is a `reason`."""
        self.close(_POLICY_VIOLATION if reason else None, reason or None)
        self.on_close()

    def on_message(self, message: str | bytes) -> None:
        if self._is_closed:
            return
        if not self._token_bucket.try_consume(len(message)):
            return self.close_connection("Too many messages")
        if isinstance(message, str):
            return self.close_connection("Not encrypted")
        try:
            if self._cipher.is_established:
                self._dispatch_message(_decode_message(self._cipher.decrypt_frame(message)))
            elif reply := self._cipher.advance_handshake(message):
                self._write_frame_without_waiting(reply)
        except EncryptionError:
            self.close_connection("Decryption failed")
        except msgspec.DecodeError, RecursionError:
            self.close_connection("Not a message of this room")
        except InputError as error:
            self.reject_client(error.message)
        except StorageError:
            self.close_connection()  # the client reconnects and retries

    def _dispatch_message(self, message: messages.ClientMessage) -> None:
        is_unauthenticated = self in self._authenticator.unauthenticated
        match message:
            case messages.Ping():
                self._queue_message(messages.Pong())
            case messages.AuthMessage() if is_unauthenticated:
                self._auth_message = message
                self.authenticate_client()
            case messages.JoinMessage(code, name) if is_unauthenticated:
                self._authenticator.validate_join_code(code)
                request = self._authenticator.add_join_request(name) if name else None
                self._send_and_close(messages.JoinCodeAccepted(request.secret if request else None))
            case messages.CommandMessage(sequence, command) if self._tab:
                numbered_command = NumberedCommand(sequence, None)
                with suppress(msgspec.DecodeError):
                    numbered_command = NumberedCommand(sequence, _decode_command(command))
                self._dispatcher.enqueue_command(self._tab, numbered_command)
            case _:
                self.close_connection("Out of turn")

    def authenticate_client(self) -> None:
        assert self._auth_message
        was_pending = self._authenticator.unauthenticated.pop(self, None) is None
        credential = self._authenticator.find_credential(self._auth_message.secret)
        if credential:
            self._token_bucket = self._authenticator.token_buckets[credential.secret]
        if isinstance(credential, JoinRequest):
            if previous_connection := self._authenticator.pending.get(credential):
                previous_connection.reject_client("You are waiting in another tab.")
            self._authenticator.pending[credential] = self
            return self._queue_message(
                messages.AdmissionPending(credential.name, credential.number)
            )
        if (
            isinstance(credential, AccessToken)
            and credential.revision > self._dispatcher.study.state.revision
            and not self._dispatcher.refresh_study_and_schedule_redraws()
        ):
            return self.close_connection()  # the file is busy, so the client must retry
        if (
            credential is None
            or (expert := credential.resolve_expert_id(self._dispatcher.study.state)) is None
        ):
            return self.reject_client(
                "The facilitator has not let you in." if was_pending else REVOKED_MESSAGE
            )
        self._tab = self._dispatcher.connect_tab(
            credential, expert, self._auth_message.view_id[:40], self
        )

    def reject_client(self, message: str) -> None:
        self._send_and_close(messages.ConnectionRejected(message))

    def _send_and_close(self, message: messages.ServerMessage) -> None:
        self._write_frame_without_waiting(self._encrypt_message(message))
        self.close_connection()

    def _encrypt_message(self, message: messages.ServerMessage) -> bytes:
        return self._cipher.encrypt_message(msgspec.json.encode(message))

    def _write_frame_without_waiting(self, frame: bytes) -> None:
        with suppress(WebSocketClosedError):
            write_future = self.write_message(frame, binary=True)
            write_future.add_done_callback(asyncio.Future.exception)  # ignores a failed delivery

    def send_storage_status(self, has_error: bool) -> None:
        self._queue_message(messages.StorageStatus(has_error))

    def send_screen(self) -> None:
        assert self._tab and self._tab.session
        self._queue_message(_QueuedScreen(self._tab.session.screen, self._tab.last_committed))

    def _queue_message(self, message: messages.ServerMessage | _QueuedScreen) -> None:
        """Queue `message`, replacing any unsent message of the same type."""
        self._outbox[type(message)] = message
        if self._write_task is None or self._write_task.done():
            self._write_task = asyncio.create_task(self._flush_outbox())

    async def _write_json(self, message: messages.ServerMessage) -> None:
        await self.write_message(self._encrypt_message(message), binary=True)

    async def _flush_outbox(self) -> None:
        """Write the queued messages to the socket.

        A slow browser blocks only this task, and receives only the latest screen.
        """
        with suppress(WebSocketClosedError):
            while self._outbox and not self._is_closed:
                message = self._outbox.pop(next(iter(self._outbox)))
                if isinstance(message, _QueuedScreen):
                    await self._send_new_assets(message.screen)
                    message = self._diff_screen_and_mark_sent(
                        message.screen, message.last_committed
                    )
                await self._write_json(message)

    async def _send_new_assets(self, screen: Screen) -> None:
        """Send, in chunks, each asset of `screen` that this connection has not yet received."""
        for key, text in screen.assets.items():
            if key not in self._sent_assets:
                self._sent_assets.add(key)
                for offset in range(0, len(text), _ASSET_CHUNK_SIZE):
                    chunk = text[offset : offset + _ASSET_CHUNK_SIZE]
                    await self._write_json(messages.AssetChunk(key, offset, chunk))

    def _diff_screen_and_mark_sent(
        self, screen: Screen, last_committed: int
    ) -> messages.ScreenUpdate:
        """Return the changes to `screen` since the last call, and record them as sent."""
        fields = {name: getattr(screen, name) for name in _SCREEN_FIELDS}
        plots = {area: screen.plots.get(area) for area in AREAS}
        changed_fields = {
            name: value
            for name, value in fields.items()
            if value != self._sent_fields.get(name, ...)
        }
        changed_plots = {
            area: plot.to_json() if plot else None
            for area, plot in plots.items()
            if plot is not self._sent_plots.get(area, ...)
        }
        self._sent_fields, self._sent_plots = fields, dict(plots.items())
        return messages.ScreenUpdate(last_committed, changed_fields, changed_plots)
