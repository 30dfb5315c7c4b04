import io

import openpyxl
import pandas as pd
import pytest

import elicit_widgets as ew
from elicit_widgets.report.expert_workbook import render_expert_workbook


def build_answer_frame(*rows):
    return pd.DataFrame(rows, columns=["expert", "question", "p5", "p50", "p95"])


def test_merge_reports_added_changed_and_skipped_and_is_idempotent(study):
    study.answer("Smith", "flow", (1, 2, 3))
    study.answer("Smith", "depth", (1, 2, 3))
    study.reveal("Smith")
    rows = build_answer_frame(
        *(
            (expert_id, question_id, 4, 5, 6)
            for expert_id in ("Smith", "smith")
            for question_id in ("flow", "depth", "flux")
        )
    )
    merged = ew.merge(study, rows)
    assert merged.added == [("smith", "flow"), ("smith", "depth")] and merged.changed == [
        ("Smith", "flow")
    ]
    assert [len(pairs) for pairs in merged.left_out.values()] == [1, 2]
    assert "kept apart: 'Smith' and 'smith'" in repr(merged)
    assert study.history().query("expert == 'Smith' and question == 'flow'").value.tolist() == [
        (1, 2, 3),
        (4, 5, 6),
    ]

    study.answer("smith", "flow", (7, 8, 9))
    before = study.path.read_bytes()
    second_merge = ew.merge(study, rows)
    assert not second_merge.added and not second_merge.changed and study.path.read_bytes() == before


def test_invalid_row_aborts_merge(study):
    with pytest.raises(ew.InputError, match="row 3"):
        ew.merge(study, build_answer_frame(("A", "flow", 1, 2, 3), ("B", "flow", 1, "x", 3)))
    assert ew.Study(study.path).experts == []


def test_merge_uses_latest_round_and_skips_different_unit(study):
    study.open_round()
    merged = ew.merge(
        study,
        build_answer_frame(("A", "flow", 1, 2, 3), ("A", "depth", 1, 2, 3)).assign(
            unit=["l/s", "ft"]
        ),
    )
    assert study.percentiles(round=1).empty and merged.added == [("A", "flow")]


def test_expert_workbook_omits_truths_and_merges_back(study, tmp_path):
    study.add_question("jobs", unit="%", cuts=[8.5, 9])
    study.add_expert("E1")
    workbook = openpyxl.load_workbook(io.BytesIO(render_expert_workbook(study, "E1")))
    cells = [cell.value for sheet in workbook for row in sheet for cell in row]
    assert "How deep?" in cells and "between 8.5% and 9%" in cells and "12.537" not in str(cells)
    sheet = workbook["Percentiles"]
    assert [(rule.formula1, rule.formula2) for rule in sheet.data_validations.dataValidation][
        1
    ] == ("0.0", "100.0")
    sheet["E2"], sheet["F2"], sheet["G2"], sheet["H2"] = 3, 40, "10,5", "Wells"
    workbook["Ranges"]["H2"], workbook["Ranges"]["H3"] = 20, "35%"
    workbook.save(tmp_path / "back.xlsx")
    merged = ew.merge(study, tmp_path / "back.xlsx")
    assert merged.added == [("E1", "depth"), ("E1", "jobs")] and not merged.list_messages()
    first, second = study.history().itertuples()
    assert (first.value, first.rationale) == ((3, 10.5, 40), "Wells")
    assert list(second.value.values())[:3] == [0.2, 0.35, None]


def test_merging_older_copy_reverts_nothing(study):
    study.answer("A", "flow", (1, 2, 3))
    older = study.copy()
    study.answer("A", "flow", (4, 5, 6))
    assert list(ew.merge(study, older).left_out) == ["the study holds a later revision"]
    assert study.percentiles()[0.5].tolist() == [5]


def test_merge_accepts_duplicate_sources_and_rejects_conflicting_ones(study, tmp_path):
    for filename, median in (("a.json", 2), ("b.json", 2.5)):
        ew.write(ew.read(build_answer_frame(("A", "flow", 1, median, 3))), tmp_path / filename)
    with pytest.raises(ew.InputError, match="one at a time"):
        ew.merge(study, tmp_path / "a.json", tmp_path / "b.json")
    duplicates = (
        build_answer_frame(("A", "flow", 1, 2, 3)),
        build_answer_frame(("A", "flow", "1.0", "2", 3)),
    )
    assert ew.merge(study, *duplicates).added == [("A", "flow")]
