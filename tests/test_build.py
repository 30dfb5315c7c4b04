"""Tests of the build hook's Node.js version check."""

import pytest

from scripts.build_frontend import validate_node_version


def install_fake_node(directory, version):
    for name in ("node", "npm"):
        (directory / name).write_text(f"#!/bin/sh\necho {version}\n")
        (directory / name).chmod(0o755)


def test_missing_or_old_node_gives_a_one_line_error(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match=r"^[^\n]*Node.js 26 or newer.*not on the PATH.$"):
        validate_node_version()
    install_fake_node(tmp_path, "v24.1.0")
    with pytest.raises(SystemExit, match=r"^[^\n]*Node.js 26 or newer.*is v24.1.0.$"):
        validate_node_version()
    install_fake_node(tmp_path, "v26.0.0")
    validate_node_version()
