"""Tests that every example notebook and every code sample in the docs runs."""

import re
import shlex
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import elicit_widgets as ew
from elicit_widgets import cli

ROOT = Path(__file__).parents[1]
DOC_PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ipynb")), ids=lambda path: path.stem)
def test_tutorial_runs_and_displays_widget(path, tmp_path):
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    mime_types = [
        mime_type
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        for mime_type in output.get("data", ())
    ]
    assert "application/vnd.jupyter.widget-view+json" in mime_types
    assert "Traceback" not in str(notebook.metadata.widgets)


@pytest.mark.parametrize("page", DOC_PAGES, ids=lambda page: page.stem)
def test_doc_page_samples_run_and_links_resolve(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ew.write(ew.simulated_workshop(), "old.dtt")
    text, namespace = page.read_text("utf-8"), {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if language == "python":
            exec(code, namespace)
        elif language == "csv":
            Path("sample.csv").write_text(code, "utf-8")
            assert ew.read("sample.csv").questions
        for line in re.findall(r"^elicit (?!lab).*", code, re.M):
            monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
            with pytest.raises(SystemExit, match=r"^0$"):
                cli.main()
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_api_reference_lists_every_public_name():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in ew.__all__ if f"`{name}" not in reference] == []
