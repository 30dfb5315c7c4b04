"""Tests of the room's server, through real HTTP and WebSocket connections on loopback."""

import csv
import http.client
import re
import socket
import sqlite3
from urllib.parse import urlsplit

import pytest
import websocket

import elicit_widgets as ew
from elicit_widgets.dashboard.tabs.room import RoomTab
from elicit_widgets.room import limits, network
from elicit_widgets.room.credential_store import ServerOptions
from tests.helpers import pages
from tests.helpers.room_client import (
    ExpertClient,
    build_edit_command,
    build_hello_message,
    get_socket_url,
    open_encrypted_socket,
    run_room_process,
    wait_until,
)


@pytest.fixture
def room(study):
    with ew.Room(study) as room:
        yield room


def send_get_request(room, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(room.address).netloc, timeout=10)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.headers, response.read()


def send_join_request(room, name, code=None):
    message = {"type": "JoinMessage", "code": code or room.join_code.lower(), "name": name}
    return ExpertClient(room.address, message).last_message


def connect_pending_client(room, name):
    return ExpertClient(f"{room.address}#{send_join_request(room, name)['secret']}")


def test_answer_is_on_disk_when_screen_shows_saved(room, study):
    client = ExpertClient(room.link("E1"))
    client.run_command(build_edit_command("depth", (3, 10, 40), "Two wells"))
    assert (
        client.status_text == "Saved."
        and client.plots["answer"]["title"] == "Your answer as a curve"
    )
    assert ew.Study(study.path).percentiles().loc["E1", "depth"].tolist() == [3, 10, 40]
    assert wait_until(lambda: room.present)["E1"].question_id == "depth"


def test_room_serves_in_memory_study():
    study = ew.space_debris()
    study.add_question("new")
    with ew.Room(study) as room:
        ExpertClient(room.link("New")).run_command(build_edit_command("new", (1, 2, 3)))
    assert study.percentiles().loc["New", "new"].tolist() == [1, 2, 3]
    with pytest.raises(ew.InputError, match="not open"):
        room.link("New")


def test_answer_updates_only_tabs_of_same_expert(room):
    first, second, other = (ExpertClient(room.link(name)) for name in ("E1", "E1", "E2"))
    first.run_command(build_edit_command("depth", (3.25, 10, 40)))
    second.receive_until(lambda: second.form_values == [3.25, 10, 40])
    other.send_message({"type": "Ping"})
    assert other.receive_message() == {"type": "Pong"}


def test_resent_command_executes_once(room, study):
    link = room.link("E1")
    client = ExpertClient(link, build_hello_message(link, "tab"))
    for values in ((1, 2, 3), (4, 5, 6)):
        client.run_command(build_edit_command("depth", values))
    client.run_command({"type": "UndoEdit"})
    client.socket.close()
    reconnected = ExpertClient(link, build_hello_message(link, "tab"))
    reconnected.command_number = 2
    reconnected.send_command({"type": "UndoEdit"})
    reconnected.receive_message()
    assert reconnected.handled_number == 3 and reconnected.form_values == [1, 2, 3]


def test_edit_in_progress_is_saved_on_disconnect(room, study):
    client = ExpertClient(room.link("E1"))
    client.run_command(build_edit_command("depth", (3, 10, 40), final=False))
    assert study.percentiles().empty
    client.socket.close()
    wait_until(lambda: len(study.percentiles()))


def test_link_survives_restart_and_rename_until_revoked(study):
    with ew.Room(study) as room:
        link, join_link = room.link("E1"), room.join_link
        assert room.link("E1") == link != room.link("E2")
    study.rename_expert("E1", "Ana")
    study.add_expert("E1")
    with ew.Room(study) as room:
        assert (room.link("Ana"), room.join_link) == (link, join_link) and room.link("E1") != link
        client = ExpertClient(link)
        assert client.screen["title"].endswith("Ana")
        room.revoke("Ana")
        assert "does not work" in client.receive_remaining()[-1]["reason"]
        assert ExpertClient(link).last_message["type"] == "ConnectionRejected"
        assert ExpertClient(room.link("Ana")).last_message["type"] == "ScreenUpdate"


def test_removed_experts_link_is_invalid_for_new_expert_with_same_id(room, study):
    link = room.link("E1")
    client = ExpertClient(link)
    study.remove_expert("E1")
    assert client.receive_remaining()[-1]["type"] == "ConnectionRejected" and study.experts == []
    study.add_expert("E1")
    assert (
        room.link("E1") != link and ExpertClient(link).last_message["type"] == "ConnectionRejected"
    )
    study.rename_expert("E1", "Renamed")
    assert ExpertClient(link).last_message["type"] == "ConnectionRejected"


def test_link_survives_rename_to_removed_experts_id(room, study):
    study.add_expert("E1"), study.add_expert("Twin")
    link = room.link("Twin")
    study.remove_expert("E1"), study.rename_expert("Twin", "E1")
    assert ExpertClient(link).screen and room.link("E1") == link


def test_study_file_and_copy_contain_no_secret(room, study, tmp_path):
    secret = room.link("E1").partition("#")[2]
    ExpertClient(room.link("E1")).run_command(build_edit_command("depth", (3, 10, 40)))
    ew.write(study, tmp_path / "copy.elicit")
    for file in tmp_path.iterdir():
        assert secret.encode() not in file.read_bytes()
    with ew.Room(ew.Study(tmp_path / "copy.elicit")) as copy_room:
        assert (
            ExpertClient(f"{copy_room.address}#{secret}").last_message["type"]
            == "ConnectionRejected"
        )
    assert room.store.directory.stat().st_mode & 0o077 == 0


def test_room_rejects_already_served_study_and_busy_port(room, study):
    with pytest.raises(ew.InputError, match="open already"):
        ew.Room(study)
    with pytest.raises(ew.InputError, match="is in use"):
        ew.Room(ew.Study(), port=urlsplit(room.address).port)


def test_pending_client_receives_no_screen_until_admitted(room, study):
    study.answer("Ana", "depth", (1, 2, 3))
    assert "not this room's code" in send_join_request(room, "Bo", code="AAAAAAAA")["reason"]
    bo, impostor = connect_pending_client(room, " Bo "), connect_pending_client(room, "ANA")
    assert bo.last_message == {"type": "AdmissionPending", "name": "Bo", "number": 1}
    assert room.waiting == {1: "Bo", 2: "ANA"} and study.experts == ["Ana"]
    with pytest.raises(ew.InputError, match="already has 'Ana'"):
        room.admit(2)
    room.turn_away(2)
    assert [message["reason"] for message in impostor.receive_remaining()] == [
        "The facilitator has not let you in."
    ]
    assert room.admit(1) == "Bo"
    bo.receive_until(lambda: bo.screen)
    assert bo.screen["heading"] == "How deep?" and room.waiting == {}

    unadmitted = connect_pending_client(room, "Cy")
    unadmitted.send_command(build_edit_command("depth", (1, 2, 3)))
    assert unadmitted.receive_remaining() == []
    old_code = room.join_code
    room.change_code()
    assert (
        send_join_request(room, "Di", code=old_code)["type"] == "ConnectionRejected"
        and room.waiting == {}
    )


def test_join_request_stays_listed_while_its_page_reloads(room, monkeypatch):
    reloading_client = connect_pending_client(room, "Bo")
    wait_until(lambda: room.store.get_running_server_status().pending_numbers == [1])
    reloading_client.socket.close()
    other_client = connect_pending_client(room, "Cy")
    wait_until(lambda: 2 in room.store.get_running_server_status().pending_numbers)
    assert room.store.get_running_server_status().pending_numbers == [1, 2]
    monkeypatch.setattr(limits, "RECONNECT_GRACE_SECONDS", 0)
    wait_until(lambda: room.store.get_running_server_status().pending_numbers == [2])
    other_client.socket.close()


def test_new_link_is_not_rejected_while_study_file_is_locked(room, study, monkeypatch):
    def raise_busy_error():
        raise ew.StorageError("The file is busy.")

    with monkeypatch.context() as patch:
        patch.setattr(room._server._study, "refresh_state", raise_busy_error)
        link = room.link("E1")
        assert ExpertClient(link).last_message is None
    assert ExpertClient(link).screen["heading"] == "How deep?"


def test_presentation_mode_admits_without_showing_names(room, study):
    study.add_expert("Annika")
    pending_clients = [connect_pending_client(room, name) for name in ("Bartholomew", "annika")]
    wait_until(lambda: len(room.store.get_running_server_status().pending_numbers) == 2)
    page = RoomTab(study, print, lambda: True)
    assert not re.search("nnika|Bartholomew", str(pages.list_page_blocks(page)))
    pages.press_buttons(page, "Admit")
    pending_clients[0].receive_until(lambda: pending_clients[0].screen)
    assert study.experts == ["Annika", "Bartholomew"]


def test_waiting_people_show_on_every_tab_and_follow_the_projected_code(room, study):
    pending_clients = [connect_pending_client(room, name) for name in ("Annika", "Bartholomew")]
    wait_until(lambda: len(room.get_connected_join_requests()) == len(pending_clients))
    dashboard = ew.Dashboard(study, tab="Prepare")
    assert "2 waiting to join: Annika and Bartholomew" in pages.list_page_labels(dashboard.frame)
    pages.press_buttons(dashboard.frame, "2 waiting")
    pages.press_buttons(dashboard.page, "For the projector")
    text = pages.get_page_text(dashboard.page)
    assert [block.id for block in dashboard.page.blocks[-2:]] == ["projector", "waiting"]
    assert "Annika" not in text and "2 waiting to join" in pages.list_page_labels(dashboard.frame)
    dashboard.show_tab("Class")
    assert "Admit the 2 with new names" in pages.list_page_labels(dashboard.page)
    dashboard.show_tab("Progress")
    dashboard.model.set_presentation_mode(True)
    assert "2 waiting to join" in pages.list_page_labels(dashboard.frame)


def test_server_serves_only_room_page_with_strict_csp(room, study):
    status, headers, body = send_get_request(room, "/")
    policy = headers["Content-Security-Policy"]
    assert status == 200 and b"wells" not in body and headers["Referrer-Policy"] == "no-referrer"
    assert "default-src 'none'" in policy and re.findall(r"[\w-]*unsafe[\w-]*", policy) == [
        "wasm-unsafe-eval"
    ]
    for path in ("/wells.elicit", "/api/kernels", "/lab", "/../room.js", "/widgets.js"):
        assert send_get_request(room, path)[0] == 404
    assert send_get_request(room, "/", Host="example.org")[0] == 403
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        ExpertClient(room.link("E1"), origin="http://example.org")


@pytest.mark.parametrize(
    "command",
    [
        {"type": "ClickButton", "id": "open"},
        {"type": "ContinueTrainingInFile", "text": "stolen"},
        {"type": "LockAndRevealTruths", "question": "depth"},
        {"type": "GoToQuestion", "question": "nowhere"},
        {"type": "Nonsense"},
        build_edit_command("depth", (1, 2)),
        build_edit_command("depth", (1, 2, 1e300)),
        build_edit_command("depth", (1e-320, 2, 1e308), final=False),
    ],
)
def test_invalid_command_changes_nothing_and_leaks_no_truth(room, study, command):
    client = ExpertClient(room.link("E1"))
    client.run_command(command)
    client.run_command(build_edit_command("share", (1, 2, 3)))
    assert list(study.percentiles().index) == [("E1", "share")] and not study.state.revealed
    assert "12.5" not in "".join(client.received_frames)


def test_limits_reject_only_offending_client(room, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JOIN_REQUESTS", 2)
    normal_client = ExpertClient(room.link("Calm"))
    for message in ("x" * (limits.MAX_MESSAGE_BYTES + 1), "not JSON", "[" * 9000):
        client = ExpertClient(room.link("Faulty"))
        client.send_message(message)
        assert client.receive_remaining() == []
    flooding_client = ExpertClient(room.link("Flood"))
    pings = (
        flooding_client.cipher.encrypt_message({"type": "Ping"})
        for _ in range(2 * limits.MESSAGE_BURST)
    )
    flooding_client.socket.sock.sendall(
        b"".join(
            websocket.ABNF.create_frame(ping, websocket.ABNF.OPCODE_BINARY).format()
            for ping in pings
        )
    )
    assert len(flooding_client.receive_remaining()) < limits.MESSAGE_BURST + 20

    tabs = [ExpertClient(room.link("Tabs")) for _ in range(limits.MAX_TABS_PER_EXPERT + 1)]
    assert "other tabs" in tabs[0].receive_remaining()[-1]["reason"]
    pending_clients = [connect_pending_client(room, name) for name in "AB"]
    assert "Too many people" in send_join_request(room, "C")["reason"]
    assert "up to 80" in send_join_request(room, "C" * 81)["reason"]
    pending_clients[0].socket.close()
    wait_until(lambda: send_join_request(room, "C")["type"] == "JoinCodeAccepted")

    monkeypatch.setattr(limits, "MAX_UNAUTHENTICATED", 2)
    idle = [websocket.create_connection(get_socket_url(room.address), timeout=5) for _ in range(3)]
    assert idle[0].recv() == ""
    monkeypatch.setattr(limits, "MAX_CONNECTIONS", 3)
    with pytest.raises(ConnectionError):
        send_get_request(room, "/")
    assert normal_client.run_command(build_edit_command("depth", (3, 10, 40)))["saved"]


def test_stalled_client_does_not_block_other_clients(room, study):
    study.configure(briefing="x" * 4_000_000)
    link = room.link("Slow")
    stalled_socket, cipher = open_encrypted_socket(
        link, sockopt=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)]
    )
    stalled_socket.send_binary(cipher.encrypt_message(build_hello_message(link)))
    wait_until(lambda: "Slow" in room.present)
    assert (
        ExpertClient(room.link("Quick")).run_command({"type": "StartInterview"})["heading"]
        == "How deep?"
    )


def test_answer_is_not_acknowledged_while_database_is_locked(room, study):
    client = ExpertClient(room.link("E1"))
    reader = sqlite3.connect(study.path, isolation_level=None)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM events").fetchall()  # a read lock blocks only the commit
    client.send_command(build_edit_command("depth", (3, 10, 40)))
    assert client.receive_message() == {"type": "StorageStatus", "has_error": True}
    assert "in use by another program" in wait_until(
        lambda: room.store.get_running_server_status().storage_error
    )
    reader.close()
    client.receive_until(lambda: client.handled_number == 1)
    assert client.status_text == "Saved." and len(study.percentiles()) == 1


def test_killed_server_loses_no_acknowledged_answer(study, tmp_path):
    for expert_id in "ABC":
        study.add_expert(expert_id)
    with run_room_process(study.path, "--links", tmp_path / "links.csv") as (admin, process):
        wait_until((tmp_path / "links.csv").exists)
        with (tmp_path / "links.csv").open(encoding="utf-8-sig") as file:
            links = {row["expert"]: row["link"] for row in csv.DictReader(file)}
        assert links == admin.links()
        clients = {expert_id: ExpertClient(link) for expert_id, link in links.items()}
        for high in range(101, 141):
            for client in clients.values():
                client.send_command(build_edit_command("depth", (1, 2, high)))
        clients["A"].receive_until(lambda: clients["A"].handled_number >= 8)
        process.kill()
        for client in clients.values():
            client.receive_remaining()
        output = process.stdout.read().decode()
    stored = ew.Study(study.path).percentiles()[0.95]
    for expert_id, client in clients.items():
        assert stored.get((expert_id, "depth"), 100) >= 100 + client.handled_number
    assert not any(link.partition("#")[2] in output for link in links.values())
    assert admin.store.read_credentials().join_code not in output
    with run_room_process(study.path):
        assert ExpertClient(links["A"]).form_values == [1, 2, stored["A", "depth"]]


def test_public_address_sets_links_and_allowed_origin(study):
    with ew.Room(study, address="https://Example.org/room") as room:
        link, local_url = room.link("E1"), f"http://127.0.0.1:{room.store.read_credentials().port}/"
        assert link.startswith("https://example.org/room/#") and "HTTPS protects" in room.exposure
        local_link = link.replace("https://example.org/room/", local_url)
        assert (
            ExpertClient(local_link, origin="https://example.org").screen["heading"] == "How deep?"
        )
    with pytest.raises(ew.InputError, match="public address looks like"):
        ew.Room(study, address="example.org")


def test_exposure_text_and_base_url_follow_options(monkeypatch):
    monkeypatch.setattr(
        network, "get_non_loopback_addresses", lambda: {"192.168.1.7": "wlan0", "10.0.0.2": "eth0"}
    )
    network_options = ServerOptions(network=True)
    assert "Only this computer" in network.describe_network_exposure(ServerOptions())
    assert "Anyone on this computer's networks" in network.describe_network_exposure(
        network_options
    )
    assert "could still alter the page" in network.describe_network_exposure(network_options)
    assert network.get_base_url(network_options, 80, "10.0.0.2") == "http://10.0.0.2:80/"
    assert network.get_base_url(network_options, 80, "10.9.9.9") == "http://192.168.1.7:80/"
    assert network.get_base_url(ServerOptions(), 80, "10.0.0.2") == "http://127.0.0.1:80/"


def test_write_links_escapes_names_in_html_and_csv(room, study, tmp_path):
    study.add_expert("=1+1 <b>")
    room.write_links(tmp_path / "cards.html")
    room.write_links(tmp_path / "links.csv")
    cards = (tmp_path / "cards.html").read_text("utf-8")
    assert "=1+1 &lt;b&gt;" in cards and room.link("=1+1 <b>") in cards
    assert "'=1+1" in (tmp_path / "links.csv").read_text("utf-8-sig")
