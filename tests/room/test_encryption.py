"""Tests that the room's server accepts only an intact encrypted stream."""

import json
import ssl

import pytest
import websocket

import elicit_widgets as ew
from tests.helpers.room_client import (
    ExpertClient,
    build_edit_command,
    build_hello_message,
    get_socket_url,
)
from tests.helpers.room_network import RecordingRelay, create_certificate


@pytest.fixture
def room(study):
    with ew.Room(study) as room:
        yield room


def receive_close_reason(socket):
    """Skip data frames, and return the reason in the close frame."""
    while (frame := socket.recv_frame()).opcode != websocket.ABNF.OPCODE_CLOSE:
        pass
    return frame.data[2:].decode()


@pytest.mark.parametrize(
    ("build_payloads", "expected_medians"),
    [
        pytest.param(lambda first, _: [first[:-1] + bytes([first[-1] ^ 1])], [], id="altered"),
        pytest.param(lambda first, _: [first[:5]], [], id="truncated"),
        pytest.param(lambda first, second: [second, first], [], id="reordered"),
        pytest.param(lambda first, second: [first, first, second], [10], id="replayed"),
    ],
)
def test_invalid_frame_closes_connection(study, build_payloads, expected_medians):
    buffered = []

    def replace_two_frames(payload):
        buffered.append(payload)
        return build_payloads(*buffered) if len(buffered) == 2 else []

    with ew.Room(study) as room, RecordingRelay(room.store.read_credentials().port) as relay:
        client = ExpertClient(relay.rewrite_link(room.link("E1")))
        relay.faults["to_server"] = replace_two_frames
        client.send_command(build_edit_command("depth", (3, 10, 40)))
        client.send_command(build_edit_command("share", (3, 20, 40)))
        assert receive_close_reason(client.socket) == "Decryption failed"
    assert [
        answer.value[1] for answer in study.get_current_state().iter_effective_answers()
    ] == expected_medians


def test_frames_of_earlier_connection_are_rejected(room):
    link = room.link("E1")
    with RecordingRelay(room.store.read_credentials().port) as relay:
        payloads = []
        relay.faults["to_server"] = lambda payload: payloads.append(payload) or [payload]
        assert ExpertClient(relay.rewrite_link(link)).screen
    socket = websocket.create_connection(get_socket_url(link), timeout=20)
    for payload in payloads:
        socket.send_binary(payload)
    assert receive_close_reason(socket) == "Decryption failed"


def test_plaintext_and_invalid_public_key_are_rejected(room):
    link = room.link("E1")
    hello = json.dumps(build_hello_message(link))
    for payload in (hello, hello.encode(), bytes(32), b""):
        socket = websocket.create_connection(get_socket_url(link), timeout=20)
        (socket.send if isinstance(payload, str) else socket.send_binary)(payload)
        assert socket.recv_frame().opcode == websocket.ABNF.OPCODE_CLOSE
    with pytest.raises(websocket.WebSocketBadStatusException, match="404"):
        websocket.create_connection(get_socket_url(link).replace("encrypted-", ""))


def test_certificate_enables_https(study, tmp_path):
    certificate_path, key_path = create_certificate(tmp_path)
    with ew.Room(study, certificate=certificate_path, key=key_path) as room:
        ssl_options = {"context": ssl.create_default_context(cafile=certificate_path)}
        assert room.address.startswith("https://")
        assert ExpertClient(room.link("E1"), sslopt=ssl_options).screen["heading"] == "How deep?"
    with pytest.raises(ew.InputError, match="matching pair"):
        ew.Room(study, certificate=certificate_path)
