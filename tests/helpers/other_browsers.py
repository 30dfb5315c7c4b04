"""Drivers for the system's Firefox and WebKit, since Playwright only supports its own builds."""

import json
import os
import signal
import socket
import subprocess
import urllib.request
from contextlib import contextmanager

import websocket

from tests.helpers.programs import find_program
from tests.helpers.room_client import wait_until

_TAB_KEY = "\ue004"


@contextmanager
def _run_on_free_port(build_command, directory):
    """Run `build_command(port)` with `directory` as HOME, and yield the port once it is
    listening.
    """
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    env = os.environ | {"HOME": str(directory)}
    output_options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(
        build_command(port), env=env, start_new_session=True, **output_options
    )

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(is_listening, 60)
        yield port
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _build_key_actions(text):
    keys = text.replace("\t", _TAB_KEY)
    actions = [
        {"type": action_type, "value": key} for key in keys for action_type in ("keyDown", "keyUp")
    ]
    return [{"type": "key", "id": "keyboard", "actions": actions}]


class FirefoxDriver:
    """A minimal WebDriver BiDi client for Firefox."""

    def __init__(self, port):
        address = f"ws://127.0.0.1:{port}/session"
        self._socket = websocket.create_connection(address, timeout=60, suppress_origin=True)
        self._send_command("session.new", capabilities={})
        self._context_id = self._send_command("browsingContext.create", type="tab")["context"]

    def _send_command(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._socket.recv())
        assert reply["type"] == "success", reply
        return reply["result"]

    def open_url(self, url):
        self._send_command(
            "browsingContext.navigate", context=self._context_id, url=url, wait="complete"
        )

    def evaluate(self, code):
        options = {"target": {"context": self._context_id}, "awaitPromise": False}
        return self._send_command("script.evaluate", expression=code, **options)["result"].get(
            "value"
        )

    def type_text(self, text):
        self._send_command(
            "input.performActions", context=self._context_id, actions=_build_key_actions(text)
        )


class WebKitDriver:
    """A minimal WebDriver client for WebKit."""

    def __init__(self, port):
        self._session_url = f"http://127.0.0.1:{port}/session"
        self._session_url += "/" + self._send_command("", capabilities={})["sessionId"]

    def _send_command(self, path, **body):
        request = urllib.request.Request(self._session_url + path, json.dumps(body).encode())
        with urllib.request.urlopen(request, timeout=60) as response:
            return json.load(response)["value"]

    def open_url(self, url):
        self._send_command("/url", url=url)

    def evaluate(self, code):
        return self._send_command("/execute/sync", script=f"return {code}", args=[])

    def type_text(self, text):
        self._send_command("/actions", actions=_build_key_actions(text))


@contextmanager
def launch_firefox(directory):
    command = [find_program("firefox-esr", "firefox"), "--headless", "--profile", directory]
    with _run_on_free_port(
        lambda port: [*command, f"--remote-debugging-port={port}"], directory
    ) as port:
        yield FirefoxDriver(port)


@contextmanager
def launch_webkit(directory):
    command = [find_program("xvfb-run"), "--auto-servernum", find_program("WebKitWebDriver")]
    with _run_on_free_port(lambda port: [*command, f"--port={port}"], directory) as port:
        yield WebKitDriver(port)
