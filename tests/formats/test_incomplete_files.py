"""Tests that empty, shifted or misnamed EXCALIBUR and Elicipy files are not skipped silently."""

import pytest

import elicit_widgets as ew
from tests.helpers.files import get_percentiles_by_pair, write_text_file

SUBMISSION_HEADER = "First Name,Last Name,Depth - 5%ile,Depth - 50%ile,Depth - 95%ile\n"


@pytest.fixture
def elicipy_directory(tmp_path):
    text = "IDX,SHORT Q,SCALE,QUEST_TYPE,REALIZATION\n1,Depth,uni,seed,2\n"
    return write_text_file(tmp_path, "elicipy/questionnaire.csv", text).parent


def test_empty_rls_file_is_rejected(study, tmp_path):
    study.answer("E1", "depth", (1, 2, 3))
    ew.write(study, tmp_path / "s.dtt")
    write_text_file(tmp_path, "s.rls", "\r\n")
    with pytest.raises(ew.InputError, match=r"s\.rls is empty"):
        ew.read(tmp_path / "s.dtt")


@pytest.mark.parametrize(
    ("rows", "expected_message"), [("", "no rows below"), ("E,1,1,5,20,30\n", "row 2.*more cells")]
)
def test_empty_or_shifted_submission_is_rejected(elicipy_directory, rows, expected_message):
    write_text_file(elicipy_directory, "seed/a.csv", SUBMISSION_HEADER + rows)
    with pytest.raises(ew.InputError, match=expected_message):
        ew.read(elicipy_directory)


def test_every_submission_file_is_read_or_noted(elicipy_directory):
    write_text_file(elicipy_directory, "seed/a.CSV", SUBMISSION_HEADER + "E,1,1,2,3\n")
    write_text_file(elicipy_directory, "seed/b.xlsx", "")
    study = ew.read(elicipy_directory)
    assert get_percentiles_by_pair(study) == {("E 1", "S1"): [1, 2, 3]}
    assert "Not read, since it is not a CSV file: seed/b.xlsx." in study.notes
