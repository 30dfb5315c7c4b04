"""Retake the manual's screenshots in real JupyterLab: python -m scripts.screenshots"""

import base64
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

import elicit_widgets as ew
from tests.helpers.lab import (
    CHROMIUM,
    CHROMIUM_FLAGS,
    JupyterServer,
    click_button,
    fill_percentiles,
    go_to_tab,
    lock_training_answer,
    run_jupyter_server,
    run_lab_command,
    set_theme,
    upload_files,
)

IMAGE_DIRECTORY = Path(__file__).parents[1] / "docs/images"
IMPORT_CSV = """expert,question,p5,p50,p95,rationale
Simulated 1,T1,4,9,22,Two nearby wells
simulated 2,T1,5,11,30,
Simulated 3,T1,9,5,20,
"""


def save_screenshot(page: Page, name: str, height: int) -> None:
    page.set_viewport_size({"width": 1180, "height": height})
    page.mouse.move(0, 0)
    page.evaluate("document.activeElement.blur()")
    page.wait_for_timeout(2500)
    page.screenshot(path=IMAGE_DIRECTORY / f"{name}.png")


def capture_room(server: JupyterServer, page: Page, prepare_page: Callable[[str], None]) -> None:
    study = ew.simulated_workshop(5)
    study.answer("Simulated 2", "T1", (6, 14, 35), rationale="The nearest wells have gone dry.")
    study.release("Simulated 2", "T1")
    study.set_discussion("T1", "Pumping is expected to double.")
    study.release(question="T1", kind="notes")
    study.share("T1")
    study.open_round(truths_seen=False)
    study.save_as(server.directory / "room.elicit")
    server.open_path(page, "room.elicit")
    prepare_page("Presentation mode")
    go_to_tab(page, "Room")
    click_button(page, "Open the room")
    with page.expect_download() as download:
        click_button(page, "Table for a mail merge")
    links = re.findall(r"http\S+", Path(download.value.path()).read_text("utf-8"))
    phones = []
    for option_index, link in zip((15, 15, 17), links, strict=False):
        phones.append(page.context.browser.new_page(viewport={"width": 360, "height": 640}))
        phones[-1].goto(link)
        phones[-1].get_by_label("Go to").select_option(index=option_index)
    save_screenshot(page, "room", 700)
    images_html = "".join(
        f'<img src="data:image/png;base64,{image}" style="border: 1px solid #999; margin: 6px">'
        for image in (
            _capture_scrolled(phones[0], selector) for selector in ("body", ".ew-plot-group")
        )
    )
    phones[1].set_viewport_size({"width": 770, "height": 672})
    phones[1].goto("about:blank")
    phones[1].set_content(images_html)
    phones[1].screenshot(path=IMAGE_DIRECTORY / "phone.png")


def capture_roulette(
    server: JupyterServer, page: Page, prepare_page: Callable[[str], None]
) -> None:
    study = ew.Study(server.directory / "chips.elicit")
    text = "What is the mean length of stay?"
    study.add_question("stay", text, kind="roulette", unit="days", bounds=(0, 20))
    study.answer("Simulated 1", "stay", [0, 3, 6, 5, 3, 2, 1, 0, 0, 0])
    code = "import elicit_widgets as ew\new.Interview(ew.Study('chips.elicit'), 'Simulated 1')"
    server.run_notebook(page, code)
    prepare_page("20 chips")
    save_screenshot(page, "roulette", 800)


def capture_class(server: JupyterServer, page: Page, prepare_page: Callable[[str], None]) -> None:
    study, random = ew.calibration_class(seed=5), np.random.default_rng(0)
    question = next(candidate for candidate in study.questions.values() if candidate.log)
    study.open_questions(question.id)
    for number in range(20):
        logs = random.normal(0, 0.6) + random.uniform(0.2, 0.8) * np.array([-1, 0, 1])
        study.answer(f"Simulated {number}", question.id, question.truth * np.exp(logs))
    study.reveal_to_all(question.id)
    study.save_as(server.directory / "class.elicit")
    server.open_path(page, "class.elicit")
    prepare_page("The answer")
    save_screenshot(page, "class", 800)


def capture_shares(server: JupyterServer, page: Page, prepare_page: Callable[[str], None]) -> None:
    study = ew.Study(server.directory / "shares.elicit")
    answers = {
        "food": (30, 50, 70),
        "water": (5, 15, 35),
        "animals": (5, 20, 40),
        "travel": (1, 5, 15),
    }
    wording, title = "What share of infections comes from {row}?", "Where do infections come from?"
    study.add_grid(
        "from", wording, list(answers), title=title, unit="%", bounds=(0, 100), total=100
    )
    for name, values in answers.items():
        study.answer("Simulated 1", f"from {name}", values)
    code = "import elicit_widgets as ew\new.Interview(ew.Study('shares.elicit'), 'Simulated 1')"
    server.run_notebook(page, code)
    prepare_page("add up to")
    save_screenshot(page, "shares", 680)


def _capture_scrolled(phone: Page, selector: str) -> str:
    """Scroll `phone` to `selector`, and return a screenshot as base64."""
    phone.locator(selector).evaluate("element => element.scrollIntoView()")
    return base64.b64encode(phone.screenshot()).decode()


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        run_jupyter_server(directory) as server,
        sync_playwright() as driver,
    ):
        ew.simulated_workshop().save_as(Path(directory, "workshop.elicit"))
        page = driver.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS).new_page()

        def prepare_page(text: str) -> None:
            page.get_by_text(text).first.wait_for()
            run_lab_command(page, "application:toggle-left-area")

        server.run_notebook(page, "import elicit_widgets as ew\new.Trainer(seed=3)")
        prepare_page("Set 1")
        for _ in range(3):
            fill_percentiles(page, 5, 30, 85)
            lock_training_answer(page)
            click_button(page, "Next question")
            page.wait_for_timeout(500)
        fill_percentiles(page, 5, 30, 85)
        save_screenshot(page, "trainer", 1000)
        capture_room(server, page, prepare_page)
        capture_roulette(server, page, prepare_page)
        capture_class(server, page, prepare_page)
        capture_shares(server, page, prepare_page)
        server.open_path(page, "example.elicit")
        prepare_page("true values fell outside")
        save_screenshot(page, "interview", 900)
        server.open_path(page, "workshop.elicit")
        prepare_page("experts answered")
        for tab, height in (("Summary", 900), ("Prepare", 760), ("Questions", 1000)):
            go_to_tab(page, tab)
            save_screenshot(page, tab.lower(), height)
        go_to_tab(page, "Distributions")
        page.get_by_label("Family").select_option("Gamma")
        save_screenshot(page, "distributions", 1000)
        csv_path = Path(directory, "typed-up.csv")
        csv_path.write_text(IMPORT_CSV, "utf-8")
        go_to_tab(page, "Import")
        upload_files(page, csv_path)
        save_screenshot(page, "import", 1000)
        go_to_tab(page, "Questions")
        set_theme(page, "Dark")
        page.get_by_label("Presentation mode").check()
        save_screenshot(page, "presentation", 1000)


if __name__ == "__main__":
    main()
