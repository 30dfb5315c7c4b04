"""Edit-to-redraw time in Chromium: python -m benchmarks.redraw

An edit is an input event in the page. It ends at the frame after the charts' last change.
"""

import json
import os
import shutil
import statistics
import tempfile
from collections.abc import Callable
from contextlib import ExitStack

from playwright.sync_api import Locator, Page, sync_playwright

import elicit_widgets as ew
from benchmarks.peers import install_peer_environment
from tests.helpers.lab import (
    CHROMIUM,
    CHROMIUM_FLAGS,
    JupyterServer,
    drag_handle,
    get_percentile_input,
    run_jupyter_server,
)
from tests.helpers.room_client import run_room_process

INTERVIEW_CODE = """
import elicit_widgets as ew
view = ew.Interview(ew.space_debris(), "Expert 2")
view.model.what_if = True
view
"""
# The same charts, replaying precomputed plots.
NO_MODEL_CODE = """
import elicit_widgets as ew
from elicit_widgets.ui.commands import EditAnswer
from elicit_widgets.ui.form_content import FormValues
view = ew.Interview(ew.space_debris(), "Expert 2")
view.model.what_if, frames = True, {}
for high in %s:
    edit = EditAnswer("Q1", FormValues((0, 1.1, high)), what_if=True)
    frames[high] = view.model.handle_command(edit).plots
def replay(edit):
    for area, plot in frames[edit.content.value[2]].items():
        view.charts[area].show_plot(plot)
view.channel._on_command = replay
view
"""
INTERVALS_CODE = """
import elicit_widgets as ew
study = ew.Study()
study.add_question("q", cuts=[1, 2, 3])
study.answer("E1", "q", ew.simulate_intervals(1).answers[0])
ew.Interview(study, "E1", live=True)
"""
ROULETTE_CODE = """
import elicit_widgets as ew
study = ew.space_debris()
study.add_question("r", kind="roulette", bounds=(0, 100))
study.answer("Expert 2", "r", [0, 1, 3, 5, 4, 3, 2, 1, 1, 0])
study.bookmark("Expert 2", "r")
ew.Interview(study, "Expert 2")
"""
# One of 72 answers, alone or as a row of a grid.
GRID_CODE = """
import elicit_widgets as ew
study = ew.Study()
grid = study.add_grid("g", "{row} {column}", range(18), range(4))
for name in grid.questions:
    study.answer("E1", name, (0, 1.1, 3))
if not %s:
    study.remove_group("g")
ew.Interview(study, "E1")
"""
PRELIZ_CODE = """
%matplotlib widget
import preliz
tool = preliz.QuartileInt(q1=1, q2=2, q3=3, dist_names=["Normal"])
"""
UPPER_PERCENTILES = [round(3.1 + 0.13 * step, 2) for step in range(30)]

_OBSERVE_REDRAWS_SCRIPT = """() => {
  window.drawn = 0;
  const changed = () => requestAnimationFrame(() => (window.drawn = performance.now()));
  const { drawImage } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.drawImage = function (...image) {
    drawImage.apply(this, image);
    changed();
  };
  new MutationObserver((changes) => {
    if (changes.some((change) => change.target.closest?.("svg"))) changed();
  }).observe(document.querySelector(".jp-OutputArea, main"), {
    subtree: true, childList: true, attributes: true,
  });
  window.settled = async (start, quiet) => {
    while (window.drawn < start || performance.now() - window.drawn < quiet) {
      if (performance.now() - start > 20000) throw new Error("The charts did not redraw.");
      await new Promise((wake) => setTimeout(wake, 20));
    }
    return window.drawn - start;
  };
}"""
_TIME_EDIT_SCRIPT = """(input, [value, event]) => {
  const start = performance.now();
  input.value = value;
  const key = { key: "ArrowUp", bubbles: true };
  input.dispatchEvent(event === "keydown" ? new KeyboardEvent(event, key) : new Event(event, key));
  return window.settled(start, 250);
}"""
_TIME_AFTER_DRAG_SCRIPT = """async () => {
  await new Promise((wake) => setTimeout(wake, 3000));
  return Math.max(0, window.drawn - window.released);
}"""


def open_view(
    server: JupyterServer,
    page: Page,
    code: str,
    locate_input: Callable[[Page], Locator],
    kernel: str = "python3",
) -> Locator:
    page.set_default_timeout(120_000)
    server.run_notebook(page, code, kernel=kernel)
    locate_input(page).wait_for()
    page.wait_for_timeout(3000)
    page.evaluate(_OBSERVE_REDRAWS_SCRIPT)
    return locate_input(page)


def open_room(page: Page, link: str) -> Locator:
    page.goto(link)
    page.get_by_label("What if?").check()
    page.get_by_text("What if is on").wait_for()
    page.evaluate(_OBSERVE_REDRAWS_SCRIPT)
    return get_percentile_input(page, "95th")


def main() -> None:
    with ExitStack() as stack:
        server = stack.enter_context(
            run_jupyter_server(stack.enter_context(tempfile.TemporaryDirectory()))
        )
        kernel = server.directory / ".jupyter/data/kernels/preliz"
        kernel.mkdir(parents=True)
        python = install_peer_environment("preliz")
        extension_path = "labextensions/jupyter-matplotlib"
        shutil.copytree(
            python.parents[1] / "share/jupyter" / extension_path, kernel.parents[1] / extension_path
        )
        argv = [str(python), "-m", "ipykernel", "-f", "{connection_file}"]
        spec = {"argv": argv, "display_name": "PreliZ", "language": "python"}
        (kernel / "kernel.json").write_text(json.dumps(spec))
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)

        def create_page() -> Page:
            return browser.new_page(viewport={"width": 1400, "height": 1400})

        def locate_upper_field(page: Page) -> Locator:
            return get_percentile_input(page, "95th").first

        def locate_first_interval(page: Page) -> Locator:
            return page.get_by_label("Less than 1")

        def locate_third_spinbutton(page: Page) -> Locator:
            return page.get_by_role("spinbutton").nth(2)

        example = ew.space_debris()
        example.save_as(server.directory / "room.elicit")
        os.environ["JUPYTER_DATA_DIR"] = str(server.directory)
        admin_client, _ = stack.enter_context(run_room_process(example.path))
        views = {
            "Room": (open_room(create_page(), admin_client.link("Expert 2")), "input"),
            "Interview": (
                open_view(server, create_page(), INTERVIEW_CODE, locate_upper_field),
                "input",
            ),
            "No model": (
                open_view(
                    server, create_page(), NO_MODEL_CODE % UPPER_PERCENTILES, locate_upper_field
                ),
                "input",
            ),
            "Intervals": (
                open_view(server, create_page(), INTERVALS_CODE, locate_first_interval),
                "input",
            ),
            "Roulette": (
                open_view(server, create_page(), ROULETTE_CODE, locate_third_spinbutton),
                "keydown",
            ),
            "No grid": (
                open_view(server, create_page(), GRID_CODE % False, locate_upper_field),
                "input",
            ),
            "Grid": (
                open_view(server, create_page(), GRID_CODE % True, locate_upper_field),
                "input",
            ),
            "PreliZ": (
                open_view(server, create_page(), PRELIZ_CODE, locate_third_spinbutton, "preliz"),
                "change",
            ),
        }
        times: dict[str, list[float]] = {name: [] for name in views}
        # interleaved, so that load variation affects all views equally
        for value in UPPER_PERCENTILES:
            for name, (input_field, event) in views.items():
                times[name].append(input_field.evaluate(_TIME_EDIT_SCRIPT, [value, event]))
                input_field.page.wait_for_timeout(500)
        medians = {name: statistics.median(durations[3:]) for name, durations in times.items()}
        for name, median in medians.items():
            print(f"{name:10} {median:6.0f} ms  {median / medians['Interview']:5.2f} × Interview")

        interview_page = views["Interview"][0].page
        interview_page.evaluate(
            "addEventListener('pointerup', () => (window.released = performance.now()))"
        )
        before = locate_upper_field(interview_page).input_value()
        drag_handle(interview_page, 95, -120, steps=200)
        assert locate_upper_field(interview_page).input_value() != before, (
            "The drag missed its handle."
        )
        print(
            f"After a drag of 200 moves, the charts settle in "
            f"{interview_page.evaluate(_TIME_AFTER_DRAG_SCRIPT):.0f} ms"
        )


if __name__ == "__main__":
    main()
