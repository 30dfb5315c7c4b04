"""Builders of input files, and a reader of the answers that a study holds."""

import io
import json
import re
import zipfile
from datetime import UTC, datetime, timedelta

import openpyxl

from elicit_widgets.report.expert_workbook import render_expert_workbook

LONG_HEADER = "expert,question,p5,p50,p95,rationale\n"
FORM_HEADER = "Timestamp,Name,flow - 5%,flow - 50%,flow - 95%\n"


def get_percentiles_by_pair(study):
    """Return the percentiles in `study` as lists, keyed by (expert id, question id)."""
    return {pair: list(row) for pair, row in study.percentiles().iterrows()}


def write_text_file(directory, filename, text, encoding="utf-8"):
    (directory / filename).parent.mkdir(exist_ok=True, parents=True)
    (directory / filename).write_bytes(text.encode(encoding))
    return directory / filename


def write_test_workbook(path, **sheets):
    """Save and return a workbook with one sheet of rows for each keyword in `sheets`."""
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return workbook


def get_time_from_now(seconds):
    return datetime.now(UTC) + timedelta(seconds=seconds)


def load_expert_workbook(study, expert_id):
    """Add `expert_id` to `study`, and return that expert's blank workbook."""
    study.add_expert(expert_id)
    return openpyxl.load_workbook(io.BytesIO(render_expert_workbook(study, expert_id)))


def save_filled_workbook(workbook, path, modified_time=None, **rows):
    """Fill in `workbook`, save it to `path` with an optional `modified_time`, and return `path`.

    `rows` maps question ids to the 5th, 50th and 95th percentiles and an optional rationale.
    """
    for cells in workbook["Percentiles"].iter_rows(min_row=2, max_col=8):
        if cells[1].value in rows:
            low, median, high, *rationales = [*rows[cells[1].value], None]
            for cell, value in zip(cells[4:], (low, high, median, rationales[0]), strict=True):
                cell.value = value
    data = io.BytesIO()
    workbook.save(data)
    with zipfile.ZipFile(data) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            part = source.read(name)
            if modified_time and name == "docProps/core.xml":
                timestamp = f"{modified_time:%Y-%m-%dT%H:%M:%SZ}".encode()
                part = re.sub(rb"(<dcterms:modified[^>]*>)[^<]*", rb"\g<1>" + timestamp, part)
            target.writestr(name, part)
    return path


def write_answer_file(study, path, expert, time, round=None, **rows):
    """Write `expert`'s questionnaire answer file to `path`, and return `path`.

    `rows` maps question ids to the percentiles followed by a rationale.
    """
    state, entries = study.get_current_state(), []
    for question_id, (*value, rationale) in rows.items():
        entry = {
            "question": question_id,
            "fingerprint": state.questions[question_id].fingerprint(state.levels),
        }
        content = {"value": value, "typed": [], "finished": True, "rationale": rationale}
        entries.append(entry | content | {"time": time.isoformat()})
    metadata = {"study": state.id, "round": round or state.round, "revision": state.revision}
    contents = {"format": "elicit-answers", "version": 1, "expert": expert, "answers": entries}
    path.write_text(json.dumps(contents | metadata))
    return path
