"""Tests of a study file that a sync service replaces while a room and a dashboard have it open."""

import re
from pathlib import Path

from playwright.sync_api import expect

import elicit_widgets as ew
from tests.helpers.lab import click_button, fill_percentiles, get_percentile_input


def test_workshop_continues_from_rescue_file(served_study, server, page, open_phone):
    served_study.add_expert("E1")
    older = served_study.path.read_bytes()
    server.open_path(page, served_study.path.name)
    click_button(page, "Open the room")
    expect(page.get_by_text("Only this computer can reach")).to_be_visible(timeout=60_000)
    with page.expect_download() as download:
        click_button(page, "Table for a mail merge")
    phone = open_phone(re.findall(r"http\S+", Path(download.value.path()).read_text("utf-8"))[0])
    phone.submit_answer(3, 10, 40)

    served_study.path.write_bytes(older)
    fill_percentiles(phone.page, 3, 20, 40)
    phone.expect_text("Not saved yet")
    rescue_name = f"{served_study.path.stem}-rescue-1.elicit"
    expect(page.locator(".ew-view").get_by_text(rescue_name).first).to_be_visible()
    phone.page.reload()
    phone.expect_text("Your questions appear as soon as saving works")
    page.reload()
    expect(page.locator(".ew-view").get_by_text(rescue_name).first).to_be_visible()

    click_button(page, "Continue from the rescue file")
    expect(phone.page.locator(".ew-status")).to_have_text("Saved.")
    expect(get_percentile_input(phone.page, "50th")).to_have_value("20")
    expect(page.locator(".ew-view").get_by_text(rescue_name)).to_have_count(0)
    assert ew.Study(served_study.path).percentiles()[0.5].tolist() == [20]
