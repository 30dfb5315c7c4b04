"""Separate virtual environments for the packages that the benchmarks compare against."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from elicit_widgets import Study, read

_PACKAGES = {
    "anduryl": ["anduryl==1.2.2", "numpy<2", "pydantic<2"],
    "preliz": ["preliz==0.24.*", "pytensor<3", "matplotlib<3.11", "ipympl", "ipykernel"],
}


def install_peer_environment(peer: str) -> Path:
    """Install the package `peer` in its own environment, and return that Python executable."""
    directory = Path(tempfile.gettempdir()) / f"elicit-benchmark-{peer}"
    if not directory.exists():
        subprocess.run(["uv", "venv", "-q", "--python=3.11", directory], check=True)
    subprocess.run(
        ["uv", "pip", "install", "-q", "--no-config", "-p", directory, *_PACKAGES[peer]], check=True
    )
    return directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def read_excalibur_studies(directory: str | Path) -> dict[str, Study]:
    paths = sorted(path for path in Path(directory).iterdir() if path.suffix.lower() == ".dtt")
    return {path.stem: read(path) for path in paths}


def run_anduryl(task: str, repeats: int, paths: list[Path]) -> dict[str, dict[str, float]]:
    """Run `task` in Anduryl `repeats` times on each of `paths`, and return the fastest results."""
    script = Path(__file__).with_name("anduryl_side.py")
    command = [install_peer_environment("anduryl"), "-Wignore", script, task, str(repeats), *paths]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])
