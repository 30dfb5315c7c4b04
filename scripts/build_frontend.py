"""The build hook that compiles js/ with the machine's Node.js."""

import json
import re
import shutil
import subprocess
from pathlib import Path

lazy from hatch_jupyter_builder import npm_builder

_PACKAGE_FILE = Path(__file__).parents[1] / "js/package.json"


def _parse_major_version(text: str) -> int:
    match = re.search(r"\d+", text)
    return int(match[0]) if match else 0


def validate_node_version() -> None:
    """Exit with a one-line error unless `node` and `npm` meet `engines` in js/package.json."""
    required = _parse_major_version(json.loads(_PACKAGE_FILE.read_bytes())["engines"]["node"])
    problem = "node or npm is not on the PATH"
    if (node := shutil.which("node")) and shutil.which("npm"):
        version = subprocess.run([node, "--version"], capture_output=True, text=True).stdout.strip()
        if _parse_major_version(version) >= required:
            return
        problem = f"{node} is {version}"
    raise SystemExit(f"Building elicit_widgets needs Node.js {required} or newer, but {problem}.")


def build_frontend(target_name: str, version: str) -> None:
    """Run `npm install` and `npm run build`. hatch passes `target_name` and `version`."""
    validate_node_version()
    npm_builder(target_name, version, path="js", build_cmd="build", npm=["npm"])
