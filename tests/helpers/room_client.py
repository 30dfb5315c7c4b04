"""A WebSocket client that acts as an expert's browser, and helpers that run a room server."""

import json
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

import websocket

import elicit_widgets as ew
from elicit_widgets.room.admin_client import RoomAdminClient
from tests.helpers.room_encryption import ClientCipher

ELICIT_COMMAND = [sys.executable, "-c", "from elicit_widgets.cli import main; main()"]


def get_socket_url(link):
    return link.partition("#")[0].replace("http", "ws", 1) + "encrypted-socket"


def build_hello_message(link, view_id=None):
    return {
        "type": "AuthMessage",
        "secret": link.partition("#")[2],
        "view_id": view_id or secrets.token_hex(4),
    }


def build_edit_command(question_id, values, rationale="", **extra_fields):
    content = {"value": list(values), "finished": True, "rationale": rationale}
    return {"type": "EditAnswer", "question": question_id, "content": content, **extra_fields}


def wait_until(condition, timeout_seconds=20):
    """Poll `condition` until its result is truthy and return it. Fail after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition is still false after {timeout_seconds} s"
        time.sleep(0.05)
    return result


@contextmanager
def run_room_process(path, *options):
    """Run `elicit room` on the study at `path`, and yield its admin client and its process."""
    process = subprocess.Popen(
        [*ELICIT_COMMAND, "room", str(path), *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    try:
        admin_client = RoomAdminClient(ew.Study(path))
        wait_until(
            lambda: admin_client.store.get_running_server() or process.poll() is not None, 60
        )
        yield admin_client, process
    finally:
        process.terminate()
        process.wait(20)


def open_encrypted_socket(link, **options):
    """Connect to the room at `link` and complete the handshake. Return the socket and cipher."""
    socket = websocket.create_connection(get_socket_url(link), timeout=20, **options)
    cipher = ClientCipher()
    socket.send_binary(cipher.public_key)
    socket.send_binary(cipher.complete_handshake(socket.recv()))
    return socket, cipher


class ExpertClient:
    """A WebSocket connection to a room that tracks the screen sent to one expert."""

    def __init__(self, link, first_message=None, **options):
        self.socket, self.cipher = open_encrypted_socket(link, **options)
        self.screen, self.plots, self.received_frames = {}, {}, []
        self.command_number = self.handled_number = 0
        self.send_message(first_message or build_hello_message(link))
        self.last_message = self.receive_message()

    def send_message(self, message):
        self.socket.send_binary(self.cipher.encrypt_message(message))

    def receive_message(self):
        """Return the next message other than an asset, or None if the connection is closed."""
        try:
            frame = self.socket.recv()
        except websocket.WebSocketConnectionClosedException, ConnectionError:
            frame = b""
        text = self.cipher.decrypt_frame(frame) if frame else ""
        self.received_frames.append(text)
        self.last_message = json.loads(text) if text else None
        if self.last_message and self.last_message["type"] == "AssetChunk":
            return self.receive_message()
        if self.last_message and self.last_message["type"] == "ScreenUpdate":
            self.screen |= self.last_message["fields"]
            self.plots |= self.last_message["plots"]
            self.handled_number = self.last_message["acknowledged"]
        return self.last_message

    def send_command(self, command):
        """Send `command` without waiting for the server to handle it."""
        self.command_number += 1
        self.send_message(
            {"type": "CommandMessage", "sequence": self.command_number, "command": command}
        )

    def run_command(self, command):
        """Send `command`, wait until the server has handled it, and return the screen."""
        self.send_command(command)
        self.receive_until(lambda: self.handled_number >= self.command_number)
        return self.screen

    def receive_until(self, condition):
        while not condition():
            assert self.receive_message(), "The server closed the connection"

    def receive_remaining(self):
        """Return all messages received until the server closes the connection."""
        messages = []
        while message := self.receive_message():
            messages.append(message)
        return messages

    @property
    def status_text(self):
        return self.screen["status"]["text"]

    @property
    def form_values(self):
        return self.screen["form"]["content"]["value"]
