"""Time every interface at typical size and ten times that: python -m benchmarks.interfaces"""

import itertools
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from playwright.sync_api import Page, expect, sync_playwright

import elicit_widgets as ew
from benchmarks.intervals import measure_min_seconds
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.ui.commands import EditAnswer
from elicit_widgets.ui.form_content import FormValues
from tests.helpers.lab import (
    CHROMIUM,
    CHROMIUM_FLAGS,
    ELICIT_LAB_COMMAND,
    JupyterServer,
    click_button,
    go_to_tab,
    run_jupyter_server,
)

SIZES = {"8 × 36": (8, 15, 20), "32 × 90": (32, 40, 49)}
EXPECTED_TEXT_BY_TAB = {  # ordered so that each takes one click; Discuss opens on Questions
    "Scores": "Their ranges are",
    "Robustness": "Information without each",
    "Validation": "Has a solution",
    "Files": "Private feedback",
    "Prepare": "List of questions",
    "Discuss": "Pool: equal",
    "Debrief": "Share of the questions",
}
_WAIT_FOR_TEXT_SCRIPT = """(text) => {
  let start;
  for (const kind of ["click", "change"]) {
    addEventListener(kind, (event) => (start ??= event.timeStamp), { capture: true, once: true });
  }
  window.elapsed = new Promise(function poll(resolve) {
    const isVisible = start && document.querySelector(".ew-view")?.textContent.includes(text);
    if (isVisible) resolve(performance.now() - start);
    else requestAnimationFrame(() => poll(resolve));
  });
}"""
Timings = Iterator[tuple[str, float]]


def time_functions(path: Path) -> Timings:
    study = ew.Study(path)
    session, highs = InterviewSession(study, "Simulated 1"), itertools.count(3.0)

    def submit_edit() -> None:
        session.handle_command(EditAnswer("T1", FormValues((1.0, 2.0, next(highs)))))

    tasks: dict[str, Callable[[], object]] = {
        "Study": partial(ew.Study, path),
        "an edit, saved and refitted": submit_edit,
        **{
            function.__name__: partial(function, study)
            for function in (
                ew.score,
                ew.pool,
                ew.correct,
                ew.robustness,
                ew.cross_validate,
                ew.hold_out,
            )
        },
        "write_report": partial(ew.write_report, study, path.with_suffix(".html")),
        "write_report, for Word": partial(ew.write_report, study, path.with_suffix(".docx")),
        "fit_distributions": partial(ew.fit_distributions, study),
        "write_samples": partial(ew.write_samples, study, path.with_name("samples.csv")),
    }
    for suffix in (".dtt", ".csv", ".xlsx"):
        tasks[f"write {suffix}"] = partial(ew.write, study, path.with_suffix(suffix))
        tasks[f"read {suffix}"] = partial(ew.read, path.with_suffix(suffix))
    return ((name, measure_min_seconds(function)) for name, function in tasks.items())


def time_commands(path: Path) -> Timings:
    def time_command(*arguments: object) -> float:
        return measure_min_seconds(
            partial(subprocess.run, arguments, check=True, capture_output=True), 2
        )

    yield "python, and import", time_command(sys.executable, "-c", "import elicit_widgets")
    yield "elicit score", time_command(*ELICIT_LAB_COMMAND[:-1], "score", path)
    for name, suffix in (("convert", ".csv"), ("pack", ".html"), ("report", ".html")):
        yield (
            f"elicit {name}",
            time_command(*ELICIT_LAB_COMMAND[:-1], name, path, "-o", path.with_suffix(suffix)),
        )


def time_dashboard(path: Path, server: JupyterServer, page: Page) -> Timings:
    """Yield timings measured in `page`, from an input event to the frame that shows its result."""

    def time_until_text(action: Callable[[], object], text: str) -> float:
        page.evaluate(_WAIT_FOR_TEXT_SCRIPT, text)
        action()
        return float(page.evaluate("window.elapsed")) / 1000

    server.open_path(page)
    file = page.locator(".jp-DirListing-item", has_text=path.name)
    expect(file).to_be_visible(timeout=60_000)
    yield "double click to dashboard", time_until_text(file.dblclick, "experts answered")
    for tab, text in EXPECTED_TEXT_BY_TAB.items():
        yield f"{tab} tab", time_until_text(partial(click_button, page, tab), text)
        page.wait_for_timeout(500)
    go_to_tab(page, "Scores")
    select_weights = partial(page.get_by_label("Weights", exact=True).select_option, "Item")
    page.wait_for_timeout(1000)
    yield "changing a setting", time_until_text(select_weights, "These are their means")
    server.stop_kernels()


def time_large_merges(directory: Path) -> None:
    durations = []
    for expert_count in (100, 1000):
        rows = [
            (f"E{e}", f"q{q}", q + 0.5, q + e + 1, 2000)
            for e in range(expert_count)
            for q in range(100)
        ]
        pd.DataFrame(rows, columns=["expert", "question", "p5", "p50", "p95"]).to_csv(
            directory / "big.csv"
        )
        start = time.perf_counter()
        ew.merge(ew.Study(directory / f"{expert_count}.elicit"), directory / "big.csv")
        durations.append(time.perf_counter() - start)
    print(
        f"Merging 10,000 and 100,000 answers into a file: {durations[0]:.2f} and "
        f"{durations[1]:.2f} s"
    )


def main() -> None:
    warnings.simplefilter("ignore", ew.FileNote)
    with (
        tempfile.TemporaryDirectory() as directory,
        run_jupyter_server(directory) as server,
        sync_playwright() as driver,
    ):
        browser, table = driver.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS), {}
        for name, size in SIZES.items():
            ew.simulated_workshop(*size).save_as(path := Path(directory, f"s{size[0]}.elicit"))
            page = browser.new_page(viewport={"width": 1400, "height": 1200})
            table[name] = dict(
                [*time_dashboard(path, server, page), *time_functions(path), *time_commands(path)]
            )
            page.close()
        frame = 1000 * pd.DataFrame(table)
        print(f"Milliseconds\n{frame.assign(ratio=frame.iloc[:, 1] / frame.iloc[:, 0]).round(1)}")
        time_large_merges(Path(directory))


if __name__ == "__main__":
    main()
