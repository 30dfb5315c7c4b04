"""The room's HTTP server. It has a separate port, and routes only to experts' sessions."""

import asyncio
import secrets
import sys
from contextlib import suppress
from itertools import count
from typing import Any
lazy import resource

from tornado.httpserver import HTTPServer
from tornado.iostream import IOStream
from tornado.web import Application

from elicit_widgets.errors import InputError, StorageError
from elicit_widgets.room import limits, network
from elicit_widgets.room.authentication import Authenticator
from elicit_widgets.room.command_dispatcher import CommandDispatcher
from elicit_widgets.room.credential_store import (
    ProcessIdentity,
    RoomCredentials,
    RoomCredentialStore,
    RunningServerInfo,
    ServerOptions,
    ServerStatus,
)
from elicit_widgets.room.static_files import StaticFileHandler
from elicit_widgets.room.websocket_handler import ExpertSocketHandler
from elicit_widgets.study.study import Study

_POLLS_PER_SECOND = 5


class _ConnectionLimitedServer(HTTPServer):
    """An HTTP server that refuses connections beyond `limits.MAX_CONNECTIONS`."""

    def initialize(self, *args: Any, **kwargs: Any) -> None:
        super().initialize(*args, **kwargs)
        self.streams: set[IOStream] = set()

    def handle_stream(self, stream: IOStream, address: tuple[Any, ...]) -> None:
        if len(self.streams) >= limits.MAX_CONNECTIONS:
            self.remove_closed_streams()
        if len(self.streams) >= limits.MAX_CONNECTIONS:
            stream.close()
        else:
            self.streams.add(stream)
            super().handle_stream(stream, address)

    def remove_closed_streams(self) -> None:
        self.streams = {stream for stream in self.streams if not stream.closed()}


def _increase_open_file_limit() -> None:
    """Raise the soft limit on open files to fit all connections. On macOS it starts at 256."""
    if sys.platform != "win32":
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        required = limits.MAX_CONNECTIONS + 1000
        if 0 <= soft < required:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(required, hard) if hard > 0 else required, hard)
            )


class RoomServer:
    """Serves a study's room. The constructor binds the port and claims the room, and `run` serves.

    Args:
        parent_process: A process whose exit stops the server.
    """

    def __init__(
        self,
        study: Study,
        store: RoomCredentialStore,
        options: ServerOptions,
        parent_process: ProcessIdentity | None = None,
    ) -> None:
        self._study, self._store, self._options, self._parent_process = (
            study,
            store,
            options,
            parent_process,
        )
        self._ssl_context = network.create_ssl_context(options)
        self._run_id, self.is_stopping = secrets.token_hex(8), False
        self.is_interrupted = False  # whether it stops although nobody closed the room
        with store.edit_credentials() as credentials:
            if credentials.server_info and credentials.server_info.process.is_running():
                raise InputError(
                    f"This study's room is open already, on port {credentials.server_info.port}."
                )
            self._socket = network.create_listening_socket(options, credentials.port)
            credentials.port = self._socket.getsockname()[1]
            credentials.server_info = RunningServerInfo(
                self._run_id, ProcessIdentity.from_pid(), options, credentials.port
            )
        store.try_write_status_file(ServerStatus(self._run_id))
        _increase_open_file_limit()

    def run(self) -> None:
        """Serve until stopped, then release the port and the claim on the room."""
        try:
            asyncio.run(self._serve_requests())
        except BaseException:
            self.is_interrupted = True
            raise
        finally:
            self._socket.close()
            self._store.try_write_status_file(ServerStatus())
            with suppress(StorageError):
                self._release_room()

    def _release_room(self) -> None:
        # Credentials that were transferred to a moved study must not be created again here.
        if self._is_registered_server(self._store.read_credentials()):
            with self._store.edit_credentials() as credentials:
                if (server_info := credentials.server_info) and self._is_registered_server(
                    credentials
                ):
                    credentials.server_info = (
                        server_info.as_interrupted() if self.is_interrupted else None
                    )

    def _is_registered_server(self, credentials: RoomCredentials) -> bool:
        return (
            credentials.server_info is not None and credentials.server_info.run_id == self._run_id
        )

    async def _serve_requests(self) -> None:
        dispatcher, authenticator = CommandDispatcher(self._study), Authenticator(self._store)
        application = Application(
            [
                (
                    # Pages of release 0.1.0 would send their secret in clear if "/socket" opened.
                    "/encrypted-socket",
                    ExpertSocketHandler,
                    {"dispatcher": dispatcher, "authenticator": authenticator},
                ),
                ("/(.*)", StaticFileHandler),
            ],
            address=self._options.address,
            log_function=lambda _handler: None,
            websocket_max_message_size=limits.MAX_MESSAGE_BYTES,
            websocket_ping_interval=20,
        )
        server = _ConnectionLimitedServer(
            application,
            ssl_options=self._ssl_context,
            idle_connection_timeout=limits.AUTH_TIMEOUT_SECONDS,
            body_timeout=limits.AUTH_TIMEOUT_SECONDS,
            max_header_size=32 * 1024,
            max_body_size=1024,
            max_buffer_size=4 * limits.MAX_MESSAGE_BYTES,
        )
        self._socket.setblocking(False)
        server.add_socket(self._socket)
        dispatch_task = asyncio.create_task(dispatcher.run())
        try:
            await self._poll_until_stopped(dispatcher, authenticator, server, dispatch_task)
        finally:
            server.stop()
            for stream in server.streams:
                stream.close()
            await asyncio.sleep(0.05)  # lets edits in progress be saved

    async def _poll_until_stopped(
        self,
        dispatcher: CommandDispatcher,
        authenticator: Authenticator,
        server: _ConnectionLimitedServer,
        dispatch_task: asyncio.Task[None],
    ) -> None:
        """Poll the study and credentials, expire connections and write the status, in a loop."""
        credentials, written_status = None, None
        for tick in count():
            await asyncio.sleep(1 / _POLLS_PER_SECOND)
            if dispatch_task.done():
                dispatch_task.result()  # re-raises, since the task ends only with an exception
            # Also before stopping, so that a lost history is still rescued.
            dispatcher.refresh_study_and_schedule_redraws()
            if self.is_stopping:
                return
            with suppress(StorageError):
                if (latest := self._store.read_credentials()) is not credentials:
                    if not self._is_registered_server(credentials := latest):
                        return
                    dispatcher.drop_revoked_tabs(credentials)
                    for connection in authenticator.pop_decided_join_connections():
                        connection.authenticate_client()
            if tick % _POLLS_PER_SECOND:
                continue
            if self._parent_process and not self._parent_process.is_running():
                self.is_interrupted = True
                return
            dispatcher.refresh_editing_and_drop_expired_tabs()
            server.remove_closed_streams()
            for connection in authenticator.list_connections_to_evict():
                connection.close_connection()
            status = ServerStatus(
                self._run_id,
                dispatcher.get_presence_by_expert(),
                authenticator.list_waiting_numbers(),
                dispatcher.storage_error,
            )
            if status != written_status and self._store.try_write_status_file(status):
                written_status = status
