"""Tests of the room's page through a recording relay, with a certificate, and behind nginx."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

import elicit_widgets as ew
from tests.helpers.lab import click_button, fill_percentiles, get_percentile_input
from tests.helpers.room_client import wait_until
from tests.helpers.room_network import (
    RecordingRelay,
    create_certificate,
    find_free_port,
    run_nginx,
)


def test_relay_records_nothing_readable_and_page_rejects_invalid_frames(study, page):
    def get_stored_rationale():
        return study.get_current_state().get_effective_answer("Cleopatra", "depth").rationale

    with ew.Room(study) as room, RecordingRelay(room.store.read_credentials().port) as relay:
        page.goto(relay.rewrite_link(room.join_link))
        page.get_by_label("Your name").fill("Cleopatra")
        click_button(page, "Ask to join")
        expect(page.get_by_text("Your number is 1")).to_be_visible()
        room.admit(1)
        fill_percentiles(page, 3.0625, 10, 40)
        expect(page.locator(".ew-status")).to_have_text("Saved.")

        for high, build_payloads in (
            (50, lambda payload: [payload[:-1] + bytes([payload[-1] ^ 1])]),
            (60, lambda payload: [payload, payload]),
        ):

            def corrupt_one_frame(payload, build_payloads=build_payloads):
                del relay.faults["to_client"]
                return build_payloads(payload)

            with page.expect_websocket():  # the page closes the connection and opens another
                relay.faults["to_client"] = corrupt_one_frame
                get_percentile_input(page, "95th").fill(str(high))
                get_percentile_input(page, "95th").blur()
            expect(page.locator(".ew-connection")).to_have_text("")
            expect(page.locator(".ew-status")).to_have_text("Saved.")
            wait_until(lambda high=high: study.percentiles().iloc[0, 2] == high)

        page.get_by_label("Your reasoning").fill("Typed just before closing")
        page.goto("about:blank")
        wait_until(lambda: get_stored_rationale() == "Typed just before closing")

        traffic = b"".join(relay.recorded)
        assert b"GET /room.js" in traffic and b"GET /encrypted-socket" in traffic
        secret, join_code = room.link("Cleopatra").partition("#")[2], room.join_link[-8:]
        for text in (secret, join_code, "Cleopatra", "3.0625", "Typed just", "How deep", '"type"'):
            assert text.encode() not in traffic


def test_page_without_webassembly_explains_why_it_cannot_connect(study, page):
    with ew.Room(study) as room:
        page.add_init_script("delete globalThis.WebAssembly")
        page.goto(room.link("E1"))
        expect(page.get_by_role("alert")).to_contain_text("cannot encrypt your answers")


@pytest.mark.parametrize("option", ["certificate", "proxy"])
def test_page_works_over_https(study, open_phone, tmp_path, option):
    certificate_path, key_path = create_certificate(tmp_path)
    with ExitStack() as stack:
        if option == "certificate":
            room = stack.enter_context(ew.Room(study, certificate=certificate_path, key=key_path))
        else:
            proxy_port = find_free_port()
            address = f"https://127.0.0.1:{proxy_port}/room/"
            room = stack.enter_context(ew.Room(study, address=address))
            room_port = room.store.read_credentials().port
            stack.enter_context(
                run_nginx(tmp_path, proxy_port, room_port, certificate_path, key_path)
            )
        phone = open_phone(room.link("E1"), ignore_https_errors=True)
        phone.submit_answer(3, 10, 40)
        assert "How deep?" in phone.get_received_text()
        assert {url.partition(":")[0] for url in phone.requested_urls} == {"https", "wss"}
    assert study.percentiles().loc["E1", "depth"].tolist() == [3, 10, 40]
