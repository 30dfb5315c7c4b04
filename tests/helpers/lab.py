"""Helpers that drive Jupyter servers and kernels in Chromium, for tests and benchmarks."""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from elicit_widgets.dashboard.tab_registry import STAGES, TABS

# The headless shell is the same engine without the window, which costs over a second per context.
_CHROMIUM_NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
CHROMIUM = os.environ.get("ELICIT_CHROMIUM") or next(
    filter(None, map(shutil.which, _CHROMIUM_NAMES)), None
)
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-gpu",  # software compositing is faster than an emulated GPU
]
ELICIT_LAB_COMMAND = [sys.executable, "-c", "from elicit_widgets.cli import main; main()", "lab"]


class JupyterServer:
    """A client for a local Jupyter server whose root is `directory`."""

    def __init__(self, directory, port, token):
        self.directory, self.url, self.token = Path(directory), f"http://127.0.0.1:{port}", token

    def call_api(self, path, method="GET"):
        headers = {"Authorization": f"token {self.token}"}
        request = urllib.request.Request(f"{self.url}/api/{path}", headers=headers, method=method)
        with urllib.request.urlopen(request, timeout=30) as response:
            return json.loads(response.read() or "null")

    def open_path(self, page, path=""):
        """Open `path` in `page` in a new JupyterLab workspace, or the launcher if `path` is
        empty.
        """
        tree_path = f"/tree/{path}" if path else ""
        page.goto(
            f"{self.url}/lab/workspaces/w{secrets.token_hex(4)}{tree_path}?token={self.token}"
        )

    def add_kernel(self, name, **env):
        directory = self.directory / ".jupyter/data/kernels" / name
        directory.mkdir(parents=True, exist_ok=True)
        argv = [sys.executable, "-m", "ipykernel", "-f", "{connection_file}"]
        spec = {"argv": argv, "env": env, "display_name": name, "language": "python"}
        (directory / "kernel.json").write_text(json.dumps(spec))

    def write_notebook(self, filename, *cells, kernel="python3"):
        cell_template = {
            "cell_type": "code",
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
        notebook = {
            "cells": [
                cell_template | {"source": cell, "id": f"c{index}"}
                for index, cell in enumerate(cells)
            ],
            "metadata": {"kernelspec": {"name": kernel, "display_name": kernel}},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
        (self.directory / filename).write_text(json.dumps(notebook), encoding="utf-8")

    def run_notebook(self, page, *cells, kernel="python3"):
        filename = f"n{secrets.token_hex(4)}.ipynb"
        self.write_notebook(filename, *cells, kernel=kernel)
        self.open_path(page, filename)
        run_all_cells(page)

    def stop_kernels(self):
        for session in self.call_api("sessions"):
            self.call_api(f"sessions/{session['id']}", "DELETE")


def run_lab_command(page, command_id, **arguments):
    page.evaluate(
        "([c, a]) => { window.jupyterapp.commands.execute(c, a) }", [command_id, arguments]
    )


def run_all_cells(page):
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
    )
    run_lab_command(page, "notebook:run-all-cells")


def set_theme(page, name):
    run_lab_command(page, "apputils:change-theme", theme=f"JupyterLab {name}")
    page.wait_for_selector(f"body[data-jp-theme-name='JupyterLab {name}']", state="attached")
    page.wait_for_selector("#jupyterlab-splash", state="detached")


def get_percentile_input(page, ordinal):
    """Return the locator of the input for the percentile `ordinal`, such as `5th`."""
    return page.get_by_role("textbox", name=re.compile(rf"\b{ordinal} percentile"))


def fill_percentiles(page, low, median, high):
    for ordinal, value in (("5th", low), ("95th", high), ("50th", median)):
        get_percentile_input(page, ordinal).fill(str(value))
    get_percentile_input(page, "50th").blur()


def click_button(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def go_to_tab(page, tab_title):
    """Open the dashboard tab `tab_title` by clicking its stage and then the tab."""
    (stage,) = [STAGES[tab.stage] for tab in TABS.values() if tab.title == tab_title]
    for label in dict.fromkeys((stage, tab_title)):
        button = page.locator(".ew-navigation").get_by_role("button", name=label, exact=True)
        button.click()
        button.and_(page.locator("[aria-current]")).wait_for()


def lock_training_answer(page):
    """Lock the trainer's answer, and confirm it if the trainer warns of a unit error."""
    click_button(page, "Lock and see the truth")
    confirm_button, truth_text = (
        page.get_by_text(text) for text in ("It is what I mean", "The true value is")
    )
    confirm_button.or_(truth_text).wait_for()
    if confirm_button.count():
        confirm_button.click()
    truth_text.wait_for()


def upload_files(page, *paths):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=re.compile("Choose files|Add more files")).click()
    chooser.value.set_files(paths)


def drag_handle(page, percent, pixels, steps=10):
    """Drag the slider handle of the `percent` percentile to the right by `pixels`."""
    handle = page.get_by_role("slider", name=f"the {percent}% value")
    handle.hover()
    box = handle.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + pixels, box["y"] + 10, steps=steps)
    page.mouse.up()


@contextmanager
def run_jupyter_server(directory, command=ELICIT_LAB_COMMAND, env=None):
    """Run `command` in `directory` on a free local port, and yield a `JupyterServer` for it."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = JupyterServer(directory, port, secrets.token_hex(16))
    config_directory = Path(directory) / ".jupyter"
    notifications = config_directory / "lab/user-settings/@jupyterlab/apputils-extension"
    notifications.mkdir(parents=True, exist_ok=True)
    (notifications / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    env = os.environ | (env or {}) | {
        "JUPYTER_TOKEN": server.token,
        "JUPYTER_CONFIG_DIR": str(config_directory),
        "JUPYTER_DATA_DIR": str(config_directory / "data"),
        "IPYTHONDIR": str(config_directory / "ipython"),
    }  # fmt: skip
    options = ["--no-browser", f"--port={port}"]
    if "voila" not in command:
        options += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    log_path = config_directory / "server.log"
    with log_path.open("w") as output:
        process = subprocess.Popen(
            [*command, *options], cwd=directory, env=env, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        for _ in range(300):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None, log_path.read_text()
            time.sleep(0.2)
        yield server
    finally:
        process.terminate()
        process.wait(30)
