"""A recording TCP relay, a self-signed certificate and an nginx proxy, all on loopback."""

import re
import shlex
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from websocket import ABNF
from websocket._abnf import frame_buffer

from tests.helpers.programs import find_program
from tests.helpers.room_client import wait_until

_MANUAL_PATH = Path(__file__).parents[2] / "docs/room.md"


class _RelayHandler(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as upstream:
            arguments = upstream, self.request, "to_client"
            thread = threading.Thread(target=self._forward_stream, args=arguments, daemon=True)
            thread.start()
            self._forward_stream(self.request, upstream, "to_server")
            thread.join()

    def _forward_stream(self, source, target, direction):
        with suppress(OSError), source.makefile("rb") as reader:
            while line := reader.readline():
                self.server.recorded.append(line)
                target.sendall(line)
                if line.lower() == b"upgrade: websocket\r\n":
                    while line.strip():
                        self.server.recorded.append(line := reader.readline())
                        target.sendall(line)
                    self._forward_frames(reader, target, direction)
                elif direction == "to_client" and line.lower().startswith(b"content-length"):
                    self._forward_body(reader, target, int(line.split(b":")[1]))
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def _forward_body(self, reader, target, byte_count):
        while (line := reader.readline()).strip():
            target.sendall(line)
        self.server.recorded.append(body := reader.read(byte_count))
        target.sendall(line + body)

    def _forward_frames(self, reader, target, direction):
        def read_bytes(byte_count):
            if not (data := reader.read(byte_count)):
                raise ConnectionResetError
            return data

        parser = frame_buffer(read_bytes, skip_utf8_validation=True)
        while True:
            frame = parser.recv_frame()
            self.server.recorded.append(frame.data)
            payloads = [frame.data]
            if frame.opcode == ABNF.OPCODE_BINARY and direction in self.server.faults:
                payloads = self.server.faults[direction](frame.data)
            for payload in payloads:
                is_masked = int(direction == "to_server")
                target.sendall(ABNF(1, 0, 0, 0, frame.opcode, is_masked, payload).format())


class RecordingRelay(socketserver.ThreadingTCPServer):
    """Relays TCP connections to `target_port`.

    Attributes:
        recorded: The relayed data. WebSocket payloads are unmasked, as an observer could do.
        faults: By direction, a function from a frame's payload to the payloads sent instead.
    """

    daemon_threads = True

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _RelayHandler)
        self.target_port, self.recorded, self.faults = target_port, [], {}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_error):
        self.shutdown()
        self.server_close()

    def rewrite_link(self, link):
        """Return `link` with the relay's port instead of the room's."""
        return link.replace(f":{self.target_port}/", f":{self.server_address[1]}/")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def create_certificate(directory):
    """Write a self-signed certificate for 127.0.0.1, and return its path and its key's path."""
    certificate_path, key_path = directory / "fullchain.pem", directory / "privkey.pem"
    command = shlex.split(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 "
        "-subj /CN=room -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*command, "-out", certificate_path, "-keyout", key_path], check=True, capture_output=True
    )
    return certificate_path, key_path


@contextmanager
def run_nginx(directory, proxy_port, room_port, certificate_path, key_path):
    """Run nginx with the manual's `location` block, as an HTTPS proxy to `room_port`."""
    program = find_program("nginx", "/usr/sbin/nginx")
    location = re.search(r"```nginx\n(.*?)```", _MANUAL_PATH.read_text("utf-8"), re.DOTALL)[1]
    temporary_paths = "".join(
        f"{name}_temp_path {directory / name};"
        for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    pid_path, configuration_path = directory / "nginx.pid", directory / "nginx.conf"
    configuration_path.write_text(
        f"""daemon off; master_process off; pid {pid_path}; events {{}}
        http {{
            access_log off; {temporary_paths}
            server {{
                listen 127.0.0.1:{proxy_port} ssl;
                ssl_certificate {certificate_path}; ssl_certificate_key {key_path};
                {location.replace(":8765/", f":{room_port}/")}
            }}
        }}"""
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", configuration_path]) as process:
        try:
            wait_until(pid_path.exists)  # nginx writes it after it starts listening
            yield
        finally:
            process.terminate()
