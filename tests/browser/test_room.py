import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import elicit_widgets as ew
from elicit_widgets.room.admin_client import RoomAdminClient
from elicit_widgets.room.credential_store import RoomCredentialStore
from elicit_widgets.ui import plot
from tests.browser.test_accessibility import list_axe_violations
from tests.helpers import other_browsers
from tests.helpers.charts import expect_bars, retry_assertion
from tests.helpers.lab import (
    click_button,
    drag_handle,
    fill_percentiles,
    get_percentile_input,
    go_to_tab,
    run_jupyter_server,
)
from tests.helpers.phones import read_svg_chart
from tests.helpers.room_client import run_room_process, wait_until
from tests.study.test_background import PNG_BYTES


def expect_expert_bar(page, low, high):
    """Assert that the panel chart's bar labelled "(you)" spans `low` to `high`."""

    def assert_chart():
        x_axis, y_axis, marks = read_svg_chart(page, "group", plot.ORANGE)
        assert marks and "(you)" in y_axis.get_nearest_label(marks[0][0, 1])
        assert x_axis.is_near_pixel(low, marks[0][0, 0]) and x_axis.is_near_pixel(
            high, marks[0][1, 0]
        )

    retry_assertion(assert_chart)


def expect_area_boundaries(page, values):
    """Assert that the answer's curve has a boundary down to the baseline at each of `values`."""

    def assert_chart():
        x_axis, _, marks = read_svg_chart(page, "answer", plot.BLUE)
        baseline_xs = marks[-1][marks[-1][:, 1] == marks[-1][:, 1].max(), 0]
        assert all(any(x_axis.is_near_pixel(value, x) for x in baseline_xs) for value in values)

    retry_assertion(assert_chart)


def test_two_round_workshop_leaks_no_private_data(served_study, server, page, open_phone):
    served_study.configure(briefing="Welcome", consent="I may be quoted", weights="equal")
    for name in ("Annika", "Bartholomew"):
        served_study.add_expert(name)
    server.open_path(page, served_study.path.name)
    click_button(page, "Open the room")
    expect(page.get_by_text("Only this computer can reach")).to_be_visible(timeout=60_000)
    with page.expect_download() as download:
        click_button(page, "Table for a mail merge")
    links = re.findall(r"http\S+", Path(download.value.path()).read_text("utf-8"))
    click_button(page, "Show link for Annika")
    expect(page.get_by_label("Link for Annika", exact=True)).to_have_value(links[0])
    assert list_axe_violations(page, ".ew-view") == []
    address, code = page.locator(".ew-join h3").all_inner_texts()
    click_button(page, "Lead and share")
    page.get_by_label("Led:").check()

    ann, bart, cleo = panel = [open_phone(link) for link in (*links, address)]
    cleo.page.get_by_label("The code").fill(code)
    click_button(cleo.page, "Continue")
    cleo.page.get_by_label("Your name").fill("Cleopatra")
    click_button(cleo.page, "Ask to join")
    cleo.expect_text("Your number is 1")
    cleo.page.reload()
    click_button(page, "Admit Cleopatra")
    for phone in panel:
        click_button(phone.page, "I agree, and start")
        phone.expect_text("Please wait for the facilitator")
        assert "How deep" not in phone.get_received_text()

    click_button(page, "Open Seed questions")
    # Each expert's answers start with these digits.
    prefixes = {ann: "1.0625", bart: "2.0625", cleo: "3.0625"}
    for digit, question in enumerate(("How deep?", "What share?"), 1):
        for phone in panel:
            phone.expect_text(question)
            phone.submit_answer(f"{prefixes[phone]}{digit}", 20, 70)
            click_button(phone.page, "Next")
    click_button(page, "People")
    expect(page.get_by_text("Connected, waiting for you. 2 of 3 answered.")).to_have_count(3)
    assert not any(re.search(r"12\.537|61\.793", phone.get_received_text()) for phone in panel)

    click_button(page, "Lead and share")
    click_button(page, "Reveal depth")
    click_button(page, "Reveal for everyone")
    for phone in panel:
        phone.expect_text("The true value is 12.537 m, inside your 90% interval")
        phone.expect_text("Calibration curve")
        phone.page.evaluate("scrollTo(0, 0)")
        for locator in (
            phone.page.get_by_role("textbox").first,
            phone.page.locator(".ew-plot-answer svg"),
        ):
            expect(locator).to_be_in_viewport(ratio=0.99)
    click_button(page, "Close share")
    click_button(page, "Open flow")
    for phone in panel:
        phone.expect_text("What flow?")
        phone.page.get_by_label("Your reasoning").fill(f"Reason {prefixes[phone]}9")
        phone.submit_answer(f"{prefixes[phone]}3", 20, 70)
    expect_area_boundaries(ann.page, (1.06253, 20, 70))
    assert not any(re.search(prefixes[other], ann.get_received_text()) for other in (bart, cleo))

    served_study.release("Bartholomew", "flow", text="The wells are dry")
    go_to_tab(page, "Questions")
    page.get_by_label("Question", exact=True).select_option("flow: What flow?")
    expect(page.get_by_role("heading", name="What flow?")).to_be_visible()
    page.get_by_label("Notes of the discussion").fill("Mind the drought")
    click_button(page, "Release the notes of the discussion")
    click_button(page, "Share with the panel")
    for phone in panel:
        phone.expect_text("Mind the drought")
        phone.expect_text("The wells are dry")
        expect_expert_bar(phone.page, float(f"{prefixes[phone]}3"), 70)
    go_to_tab(page, "Progress")
    click_button(page, "Open round 2")
    click_button(page, "Open the round")
    bart.expect_text("round 2")
    bart.submit_answer(8.8125, 20, 33)
    cleo.page.get_by_role("button", name="Adopt the corrected values").tap()
    cleo.expect_text("adopted from a correction")
    after = ew.pool(served_study).percentiles.loc["flow"]
    expect(page.get_by_role("row", name="flow").last).to_contain_text(f"{after[0.95]:.3g}")
    go_to_tab(page, "Questions")
    before = ew.pool(served_study, round=1).percentiles.loc["flow"]
    retry_assertion(
        lambda: expect(page.get_by_role("row", name="round 1")).to_contain_text(
            f"{before[0.95]:.3g}"
        )
    )

    names = {ann: "Annika", bart: "Bartholomew", cleo: "Cleopatra"}
    for phone in panel:
        traffic = phone.get_received_text()
        assert "12.537" in traffic and "61.793" not in traffic
        assert ("8.8125" in traffic) == (phone is bart)
        for other in set(panel) - {phone}:
            assert f"{prefixes[other]}3" in traffic and names[other] not in traffic
            assert not re.search(f"{prefixes[other]}[129]", traffic)
        assert {url.split("/")[2] for url in phone.requested_urls} == {address.split("/")[2]}
        files = {response.url.rpartition("/")[2] for response in phone.received}
        assert {name.partition("#")[0] for name in files} == {"", "room.js", "room.css"}
        assert phone.page.evaluate("document.documentElement.scrollWidth") == 360

    server.stop_kernels()
    page.close()
    ann.submit_answer(4, 20, 44)
    assert served_study.percentiles().loc["Annika", "flow"].tolist() == [4, 20, 44]


def test_room_opened_from_dashboard_stops_with_jupyterlab(study, page, monkeypatch):
    with run_jupyter_server(study.path.parent) as server:
        monkeypatch.setenv("JUPYTER_DATA_DIR", str(server.directory / ".jupyter/data"))
        admin_client = RoomAdminClient(study, RoomCredentialStore.from_study(study))
        server.open_path(page, study.path.name)
        click_button(page, "Open the room")
        first = wait_until(admin_client.store.get_running_server, 60)
        click_button(page, "Close the room")
        wait_until(lambda: not first.process.is_running())
        assert admin_client.store.get_interrupted_server() is None
        click_button(page, "Open the room")
        second = wait_until(admin_client.store.get_running_server, 60)
        assert second.port == first.port
    wait_until(lambda: not second.process.is_running())
    assert admin_client.store.get_interrupted_server().port == first.port


def test_input_survives_reload_network_loss_and_server_kill(study, open_phone):
    def get_stored_answer(question):
        answer = study.get_current_state().get_effective_answer("E1", question)
        return answer and (*answer.value, answer.rationale)

    with run_room_process(study.path) as (admin_client, process):
        phone = open_phone(link := admin_client.link("E1"))
        page = phone.page
        phone.submit_answer(3, 10, 40)
        get_percentile_input(page, "95th").press_sequentially("5")
        page.reload()
        typed = float(get_percentile_input(page, "95th").input_value())
        assert typed in (405, 540)
        retry_assertion(lambda: expect(page.locator(".ew-status")).to_have_text("Saved."))
        assert get_stored_answer("depth") == (3, 10, typed, "")

        phone.context.set_offline(True)
        page.get_by_label("Your reasoning").press_sequentially("Typed in a tunnel 🚇")
        phone.expect_text("Not connected")
        phone.expect_text("Not saved yet")
        assert get_stored_answer("depth")[-1] == ""
        phone.context.set_offline(False)
        expect(page.locator(".ew-status")).to_have_text("Saved.")
        assert get_stored_answer("depth")[-1] == "Typed in a tunnel 🚇"

        click_button(page, "Next")
        phone.expect_text("What share?")
        process.kill()
        fill_percentiles(page, 20, 50, 80)
        phone.expect_text("Not saved yet")
    with run_room_process(study.path) as (admin_client, process):
        expect(page.locator(".ew-status")).to_have_text("Saved.")
        assert get_stored_answer("share") == (20, 50, 80, "")
        process.kill()
        get_percentile_input(page, "5th").fill("25")
        phone.expect_text("Not saved yet")
        page.once("dialog", lambda dialog: dialog.accept())
        page.goto("about:blank")
    with run_room_process(study.path) as (admin_client, process):
        page.goto(link)
        expect(get_percentile_input(page, "5th")).to_have_value("25")
        expect(page.locator(".ew-status")).to_have_text("Saved.")
        assert get_stored_answer("share") == (25, 50, 80, "")

        second = phone.context.new_page()
        second.goto(link)
        fill_percentiles(second, 30, 50, 80)
        expect(get_percentile_input(page, "5th")).to_have_value("30")
        page.get_by_label("Your reasoning").fill("x" * 140_000)
        phone.expect_text("too long")
        page.get_by_label("Your reasoning").fill("Short")
        expect(page.locator(".ew-status")).to_have_text("Saved.")
        admin_client.revoke("E1")
        phone.expect_text("This link does not work any more")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_screen_is_accessible_and_fits_a_phone(open_phone, theme):
    study = ew.simulated_workshop(3, 4, 1)
    table = "|a|b|\n|-|-:|\n|1|2|"
    study.configure(briefing=f"{study.add_image(PNG_BYTES, 'map.png')}\n\n{table}")
    study.open_round(truths_seen=True)
    study.set_discussion("T1", "Notes")
    study.release(question="T1", kind="notes")
    study.share(["T1", "dry"])
    with ew.Room(study) as room:
        phone = open_phone(room.link("Simulated 1"), color_scheme=theme, bypass_csp=True)
        page = phone.page

        def assert_screen_is_accessible(text):
            phone.expect_text(text)
            assert list_axe_violations(page, "body") == []
            assert page.evaluate("document.documentElement.scrollWidth") == 360

        assert_screen_is_accessible("Before you start")
        assert page.locator(".ew-rich-text img").evaluate("image => image.naturalWidth") > 0
        click_button(page, "Start")
        assert_screen_is_accessible("Calibration curve")
        page.get_by_label("What if?").check()
        phone.expect_text("What if is on")
        drag_handle(page, 95, 30, steps=60)
        values = [
            float(get_percentile_input(page, ordinal).input_value())
            for ordinal in ("5th", "50th", "95th")
        ]
        assert values[2] > study.percentiles().loc["Simulated 1", "T1"].iloc[2]
        expect_area_boundaries(page, values)
        page.get_by_label("What if?").uncheck()
        click_button(page, "Next")
        click_button(page, "I have finished: show how my answers fit together")
        assert_screen_is_accessible("Your probabilities")
        page.goto(room.join_link)
        assert_screen_is_accessible("Your name")


def test_shared_answers_appear_in_notebook_and_questionnaire(served_study, start_interview, page):
    served_study.reorder(["flow", "depth", "share"])
    served_study.answer("E1", "flow", (3, 10, 40))
    served_study.answer("Other", "flow", (5, 20, 60), rationale="Dry wells")
    served_study.release("Other", "flow")
    served_study.share("flow")
    start_interview()
    page.get_by_label("Go to").select_option(index=2)
    expert_label = page.get_by_text("(you)").first.text_content()
    expect_bars(page, "The panel's answers", {expert_label: (3, 40)}, plot.ORANGE)
    expect(page.get_by_text("Dry wells")).to_be_visible()

    ew.pack(served_study, path := served_study.path.with_suffix(".html"), expert="E1")
    page.goto(path.as_uri())
    for button_label in ("Start", "Next", "Next", "Next"):
        click_button(page, button_label)
    expect_expert_bar(page, 3, 40)
    expect(page.get_by_text("Dry wells")).to_be_visible()


@pytest.mark.parametrize(
    "launch_browser", [other_browsers.launch_firefox, other_browsers.launch_webkit]
)
def test_room_page_works_in_firefox_and_webkit(study, tmp_path_factory, launch_browser):
    study.configure(feedback="after-each")
    with ew.Room(study) as room, launch_browser(tmp_path_factory.mktemp("profile")) as browser:

        def wait_for_text(text):
            wait_until(lambda: text in browser.evaluate("document.body.innerText"))

        browser.open_url(room.link("E1"))
        wait_for_text("How deep?")
        browser.evaluate("document.querySelector('.ew-field input').focus()")
        browser.type_text("3\t40\t10\t")
        wait_for_text("Lock and see the truth")  # a preview shows it before the answer is saved
        wait_until(lambda: len(study.percentiles()))
        assert study.percentiles().loc["E1", "depth"].tolist() == [3, 10, 40]
        browser.evaluate("document.querySelector('[data-id=lock]').click()")
        wait_for_text("The true value is 12.537 m")
        browser.evaluate("setTimeout(() => location.reload()) && 0")
        wait_for_text("Calibration curve")
        width_script = "document.querySelector('.ew-plot-answer path[stroke]')?.getBBox().width"
        wait_until(lambda: (browser.evaluate(width_script) or 0) > 100)


def test_facilitator_actions_do_not_interrupt_typing_or_lose_unsent_edits(study, open_phone):
    def get_stored_answer(question_id, round=None):
        answer = study.get_current_state().get_effective_answer("Ann", question_id, round)
        return answer and (*answer.value, answer.rationale)

    def type_reasoning(text):
        ann.page.keyboard.type(text)
        expect(ann.page.get_by_label("Your reasoning")).to_be_focused()

    study.open_questions("depth")
    with ew.Room(study) as room:
        ann, bart = (open_phone(room.link(name)) for name in ("Ann", "Bart"))
        ann.page.clock.install()
        for phone in (bart, ann):
            phone.submit_answer(3, 10, 40)
        ann.page.get_by_label("Your reasoning").focus()
        type_reasoning("The ")
        expect(ann.page.locator(".ew-status")).to_have_text("Saved.")
        study.open_questions("flow")
        bart.expect_text("What flow?")
        type_reasoning("wells ")
        ann.expect_text("The facilitator has moved on to question 2.")
        study.edit_question("depth", text="How deep is it?", answers="keep")
        ann.expect_text("How deep is it?")
        type_reasoning("are ")
        study.rename_question("depth", "well")
        study.edit_question("well", unit="cm", answers="convert", factor=100)
        ann.expect_text("changed the unit from m to cm")
        ann.expect_text("until you stop typing")
        type_reasoning("dry")
        ann.page.clock.fast_forward(10_000)
        expect(get_percentile_input(ann.page, "95th")).to_have_value(re.compile(r"4\D?000"))
        type_reasoning(".")
        wait_until(lambda: get_stored_answer("well") == (300, 1000, 4000, "The wells are dry."))

        click_button(ann.page, "Go there")
        ann.expect_text("What flow?")
        ann.context.set_offline(True)
        fill_percentiles(ann.page, 5, 6, 7.8125)
        ann.expect_text("Not saved yet")
        ann.page.close()
        study.open_round()
        ann.context.set_offline(False)
        ann.page = ann.context.new_page()
        ann.page.goto(room.link("Bart"))
        ann.expect_text("Bart, round 2")
        stored_text = ann.page.evaluate("JSON.stringify([localStorage, sessionStorage])")
        assert "elicit-unsent" in stored_text and "7.8125" not in stored_text
        assert room.link("Ann").partition("#")[2] not in stored_text
        ann.page.goto(room.link("Ann"))
        wait_until(lambda: get_stored_answer("flow", round=1) == (5, 6, 7.8125, ""))
        wait_until(lambda: ann.page.evaluate("localStorage.length") == 0)
        expect(ann.page.locator("progress")).to_have_js_property("value", 0)
        click_button(ann.page, "Keep this answer")
        expect(ann.page.locator("progress")).to_have_js_property("value", 1)

        ann.context.set_offline(True)
        fill_percentiles(ann.page, 5, 6, 9)
        room.revoke("Ann")
        ann.context.set_offline(False)
        ann.expect_text("Your last change was not sent. You had: 5 / 6 / 9")
        expect(ann.page.locator(".ew-status")).to_be_empty()
