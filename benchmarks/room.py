"""Load-test a room on the loopback interface: python -m benchmarks.room [EXPERTS]

Simulated experts have seen their truths and the panel's answers, so each edit is refitted and
rendered with all its feedback. Latency runs from sending an edit to receiving its acknowledgement.
"""

import asyncio
import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from tornado.websocket import websocket_connect

import elicit_widgets as ew
from tests.helpers.room_client import (
    build_edit_command,
    build_hello_message,
    get_socket_url,
    run_room_process,
)
from tests.helpers.room_encryption import ClientCipher

EDIT_PERIOD_SECONDS, DURATION_SECONDS = 2.0, 40


async def simulate_expert(
    link: str, period: float, duration: float, latencies: list[float]
) -> None:
    """Connect to `link`, and edit about every `period` seconds, appending to `latencies`."""
    socket = await websocket_connect(get_socket_url(link))
    cipher = ClientCipher()
    await socket.write_message(cipher.public_key, binary=True)
    await socket.write_message(cipher.complete_handshake(await socket.read_message()), binary=True)
    await socket.write_message(cipher.encrypt_message(build_hello_message(link)), binary=True)
    sequence_number = 0

    async def send_command(command: dict) -> float:
        nonlocal sequence_number
        sequence_number, start = sequence_number + 1, time.perf_counter()
        message = {"type": "CommandMessage", "sequence": sequence_number, "command": command}
        await socket.write_message(cipher.encrypt_message(message), binary=True)
        reply = {}
        while reply.get("acknowledged") != sequence_number:
            reply = json.loads(cipher.decrypt_frame(await socket.read_message()))
        return time.perf_counter() - start

    question_id = f"T{random.randint(1, 20)}"
    await send_command({"type": "GoToQuestion", "question": question_id})
    await asyncio.sleep(period * random.uniform(2, 3))  # wait until every expert has connected
    end = time.perf_counter() + duration
    while time.perf_counter() < end:
        latency = await send_command(
            build_edit_command(question_id, (1, 10, random.uniform(20, 90)))
        )
        latencies.append(latency)
        await asyncio.sleep(max(0, period * random.uniform(0.5, 1.5) - latency))
    socket.close()


async def measure_latencies_ms(links: list[str], period: float, duration: float) -> np.ndarray:
    latencies: list[float] = []
    await asyncio.gather(*(simulate_expert(link, period, duration, latencies) for link in links))
    return 1000 * np.array(latencies)


def main(expert_count: int) -> None:
    with tempfile.TemporaryDirectory() as directory:
        os.environ["JUPYTER_DATA_DIR"] = directory
        study = ew.simulated_workshop(expert_count)
        study.share([f"T{number}" for number in range(1, 21)])
        study.open_round()
        study.save_as(Path(directory, "room.elicit"))
        with run_room_process(study.path) as (admin_client, process):
            links, server = list(admin_client.links().values()), psutil.Process(process.pid)
            idle_latency = np.median(asyncio.run(measure_latencies_ms(links[:1], 0.1, 10)))
            loaded_latencies = asyncio.run(
                measure_latencies_ms(links, EDIT_PERIOD_SECONDS, DURATION_SECONDS)
            )
            memory = server.memory_info().rss / 1e6
    median, high = np.percentile(loaded_latencies, [50, 95])
    print(f"An idle room's median reply: {idle_latency:.1f} ms")
    print(
        f"{expert_count} experts, {len(loaded_latencies) / DURATION_SECONDS:.0f} edits a second, "
        f"{memory:.0f} MB"
    )
    print(
        f"Median {median:.1f} ms, 95th percentile {high:.1f} ms: {high / idle_latency:.1f} × idle"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
