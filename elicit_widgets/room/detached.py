"""Runs a room in a separate process, which outlives a kernel and exits with JupyterLab."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import msgspec
import psutil
lazy from jupyter_server.serverapp import list_running_servers

from elicit_widgets.errors import (
    InputError,
    StorageError,
    format_error_message,
    translate_write_errors,
)
from elicit_widgets.room.admin_client import RoomAdminClient
from elicit_widgets.room.credential_store import ProcessIdentity, RoomCredentialStore
from elicit_widgets.study.study import Study
lazy from elicit_widgets.room.server import RoomServer

_STARTUP_TIMEOUT = 60  # seconds. A cold start has to read numpy, scipy and pandas from the disk.


def _find_jupyter_server_process() -> ProcessIdentity:
    """Return the Jupyter server that started this kernel, or this process if there is none."""

    server_pids = {server["pid"] for server in list_running_servers()}
    server_pids.add(int(os.environ.get("JPY_PARENT_PID") or 0))
    ancestor_pids = (
        parent.pid for parent in psutil.Process().parents() if parent.pid in server_pids
    )
    return ProcessIdentity.from_pid(next(ancestor_pids, None))


def start_room_process(client: RoomAdminClient) -> None:
    """Start a server process with the options in the store of `client`, and wait until it is up."""
    if client.study.path is None:
        raise InputError("A room needs a study that is saved in a file.")
    if client.store.get_running_server():
        return
    with client.store.edit_credentials():
        log_path = client.store.directory / "log.txt"
    parent_json = msgspec.json.encode(_find_jupyter_server_process()).decode()
    command = [sys.executable, "-P", "-m", __name__, str(client.study.path), parent_json]
    with translate_write_errors(log_path):
        output = log_path.open("wb")
    with output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={name: value for name, value in os.environ.items() if name != "JUPYTER_TOKEN"},
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    threading.Thread(target=process.wait, daemon=True).start()  # reaps the child process
    deadline = time.monotonic() + _STARTUP_TIMEOUT
    while not client.store.get_running_server():
        if process.returncode is not None or time.monotonic() > deadline:
            process.kill()
            last_log_line = (
                log_path.read_text("utf-8", errors="replace").strip().rpartition("\n")[2]
            )
            raise InputError(f"The room did not open. {last_log_line}")
        time.sleep(0.05)


def open_room(client: RoomAdminClient) -> None:
    """Start the room's server, then raise `InputError` if existing links use another port."""
    last_port = client.store.read_credentials().port
    start_room_process(client)
    credentials = client.store.read_credentials()
    if credentials.tokens and last_port != credentials.port and not credentials.options.address:
        raise InputError(
            f"The room is open, but on port {credentials.port} in place of {last_port}. Links "
            "that were handed out before lead to the old port, so hand them out again."
        )


def reopen_interrupted_room(client: RoomAdminClient) -> None:
    """Open the room with the options of its interrupted server, so that its links are the same."""
    with client.store.edit_credentials() as credentials:
        if credentials.server_info:
            credentials.options = credentials.server_info.options
    open_room(client)


def stop_room_server(client: RoomAdminClient) -> None:
    """Stop the room's server, whichever process started it, and wait until its port is free."""
    server_info = client.store.get_running_server()
    with client.store.edit_credentials() as credentials:
        credentials.server_info = None
    deadline = time.monotonic() + 3
    while (
        server_info and client.store.read_status_file(server_info) and time.monotonic() < deadline
    ):
        time.sleep(0.05)


def _run_server(path: Path, parent_process: ProcessIdentity) -> None:

    study = Study(path)
    store = RoomCredentialStore.from_study(study)
    RoomServer(study, store, store.read_credentials().options, parent_process).run()


if __name__ == "__main__":
    try:
        _run_server(Path(sys.argv[1]), msgspec.json.decode(sys.argv[2], type=ProcessIdentity))
    except (InputError, StorageError) as error:
        sys.exit(format_error_message(error))
