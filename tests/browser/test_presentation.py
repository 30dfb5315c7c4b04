"""Tests that presentation mode hides private text and names, on a simulated panel."""

from playwright.sync_api import expect

import elicit_widgets as ew
from tests.helpers.lab import click_button, go_to_tab


def test_presentation_mode_hides_private_text_and_names(server, page):
    study = ew.simulated_workshop(4, 10, 1)
    study.rename_expert("Simulated 1", "Hall")
    study.rename_question("T1", "hall_nitrate")
    study.edit_question("hall_nitrate", background="See Hall and Mothes for the method.")
    study.set_consensus("hall_nitrate", (5, 20, 60))
    study.configure(weights="global")
    study.save_as(server.directory / "presentation.elicit")
    server.open_path(page, study.path.name)
    go_to_tab(page, "Questions")
    dashboard = page.locator(".ew").filter(has_text="Presentation mode").first
    notes, minutes = (
        page.get_by_role("textbox", name=label, exact=True)
        for label in ("Notes of the discussion", "Minutes")
    )
    notes.fill("Hall has seen the data")
    expect(page.locator("mark")).to_have_text("Hall")

    page.get_by_label("Presentation mode").check()
    expect(page.get_by_text("Text that is not released is kept")).to_be_visible()
    expect(notes).to_have_value("")
    expect(dashboard).not_to_contain_text("hall_nitrate")
    minutes.press_sequentially("Hall said", delay=20)
    page.wait_for_timeout(600)  # longer than the delay after which the kernel receives a draft
    page.keyboard.type(" 700, 850 or 1000")
    click_button(page, "Save the consensus")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    expect(minutes).to_have_value("Hall said 700, 850 or 1000")
    expect(page.get_by_label("Agreed 5th")).to_have_value("5")
    study.add_question("late", truth=850)
    expect(minutes).to_have_value("")
    click_button(page, "Results")
    page.get_by_label("Family").select_option("Gamma")
    expect(page.get_by_text("The preview is Gamma")).to_be_visible()

    page.get_by_label("Presentation mode").uncheck()
    expect(page.get_by_text("1 released text private again")).to_be_visible()
    go_to_tab(page, "Rationales")
    expect(page.get_by_text("This is private again")).to_be_visible()
    go_to_tab(page, "Files")
    page.get_by_label("Keep “Hall” here", exact=True).check()
    expect(page.get_by_text("They now omit 1 of 2")).to_be_visible()
    page.get_by_text("Key to the aliases").click()
    expect(page.get_by_role("row", name=f"{study.aliases['Hall']} Hall")).to_be_visible()
