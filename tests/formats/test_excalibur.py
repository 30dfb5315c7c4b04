import pytest

import elicit_widgets as ew

HEADER = "* CLASS ASCII OUTPUT FILE. NQ=   3   QU=   5  50  95\n"


def format_dtt_row(expert_number, expert, question_number, question, values, scale="UNI", text=""):
    numbers = " ".join(f"{value: .5E}" for value in values)
    return (
        f"{expert_number:5} {expert:>8}{question_number:5} {question:>14} {scale} {numbers} "
        f"{text}\n"
    )


def write_and_read_dtt(directory, rows, truths=None, encoding="utf-8"):
    """Write `rows` to a .dtt file and any `truths` to its .rls file, and return the study read."""
    (directory / "s.dtt").write_text(HEADER + "".join(rows), encoding=encoding)
    if truths is not None:
        (directory / "S.RLS").write_text(truths, encoding=encoding)
    return ew.read(directory / "s.dtt")


def test_read_handles_unusual_ids_and_missing_values_and_matches_truths_by_id(tmp_path):
    rows = [
        format_dtt_row(1, "Dr 1", 1, "log 2 uni 3", (-1000, 2, 3), text="años en €"),
        "\n",
        format_dtt_row(1, "Dr 1", 2, "b", (1, 2, 3), "log").replace("log ", "log\t"),
        format_dtt_row(2, "01", 1, "log 2 uni 3", (-999.5, -999.5, -999.6)),
        format_dtt_row(2, "01", 2, "b", (1, -999.5, 3), "LOG"),
    ]
    truths = "    1              b  2.50000E+0000 LOG\n    2    log 2 uni 3 -9.99500E+0002 UNI\n"
    study = write_and_read_dtt(tmp_path, rows, truths, "cp1252")
    assert study.experts == ["Dr 1", "01"]
    assert [(q.id, q.text, q.scale, q.truth) for q in study.questions.values()] == [
        ("log 2 uni 3", "años en €", "linear", None),
        ("b", "", "log", 2.5),
    ]
    assert study.percentiles().to_numpy().tolist() == [[-1000, 2, 3], [1, 2, 3]]
    assert "años and €" in study.notes[0] and "out of order): 01 on b" in study.notes[1]


def test_read_keeps_ties_and_notes_missing_truths(tmp_path):
    study = write_and_read_dtt(tmp_path, [format_dtt_row(1, "A", 1, "q", (1, 1, 3))])
    assert study.percentiles().to_numpy().tolist() == [[1, 1, 3]]
    assert "no truths" in study.notes[0] and "tied" in study.notes[1]


def test_identically_truncated_ids_stay_distinct(tmp_path):
    rows = [
        format_dtt_row(expert_number, "Johnson", q, "same", (expert_number, 5, 9 + q))
        for expert_number in (1, 2)
        for q in (1, 2)
    ]
    study = write_and_read_dtt(
        tmp_path, rows, "    1           same  3 UNI\n    2           same  4 UNI\n"
    )
    assert study.experts == ["Johnson", "Johnson (2)"]
    assert {q.id: q.truth for q in study.questions.values()} == {"same": 3, "same (2)": 4}


def test_read_lists_every_malformed_line(tmp_path):
    rows = [
        format_dtt_row(1, "A", 1, "q", (1, 2)),
        format_dtt_row(1, "A", 2, "r", (1, 2, 3)),
        "nonsense\n",
    ]
    with pytest.raises(ew.InputError, match=r"(?s)s\.dtt, line 2.*s\.dtt, line 4"):
        write_and_read_dtt(tmp_path, rows)


def test_all_shared_studies_open(real_studies, shared_directory):
    assert len(real_studies) == 42
    assert all("windows-1252" in note for study in real_studies.values() for note in study.notes)
    assert (real_studies["ICE_2018"].percentiles() == -1000).any(axis=None)
    assert real_studies["San Diego"].questions["HipFrac Dea H"].truth == 53.2
    odd_directory = shared_directory / "studies/excalibur-odd"
    assert len(ew.read(odd_directory / "7quants.dtt").levels) == 7
    assert ew.read(odd_directory / "user quants.rls").levels == (0.1, 0.5, 0.9)
    assert len(ew.read(odd_directory / "PHAC 2009 final 13SEED.DTT").percentiles()) == 130


def test_truncated_names_keep_distinguishing_numbers(tmp_path):
    study = ew.Study()
    study.add_question("q", truth=2)
    for expert_number in (1, 10, 11):
        study.answer(f"Expert {expert_number}", "q", (0, expert_number, 20))
    with pytest.warns(ew.FileNote):
        ew.write(study, tmp_path / "panel.dtt")
    medians = ew.read(tmp_path / "panel.dtt").percentiles()[0.5]
    assert all(expert_id.endswith(f"{median:g}") for (expert_id, _), median in medians.items())
