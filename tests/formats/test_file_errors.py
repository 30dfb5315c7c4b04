"""Tests of explicit encodings and of writes to a full disk."""

import gc
from pathlib import Path

import pytest

import elicit_widgets as ew
from tests.widgets.test_faults import simulate_full_disk

EXPERT_NAME = "Łukasz Żółć"
TABLE = f"expert,question,p5,p50,p95\n{EXPERT_NAME},flow,1,2,3\n"


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".dtt", ".json"])
def test_explicit_encoding_is_strict_in_every_reader(study, suffix):
    study.answer("Lukasz", "depth", (1, 2, 3))
    ew.write(study, path := Path(f"s{suffix}"))
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    path.write_bytes(data.replace(b"Lukasz", "Łukasz".encode("windows-1250")))
    with pytest.raises(ew.InputError, match=rf"s\{suffix} is not valid utf-8 text"):
        ew.read(path, encoding="utf-8")
    assert ew.read(path, encoding="windows-1250").experts == ["Łukasz"]


@pytest.mark.parametrize(("saved_as", "encoding"), [("utf-8-sig", "utf-8"), ("utf-16", "utf-16")])
def test_a_byte_order_mark_is_not_part_of_the_text(saved_as, encoding):
    Path("t.csv").write_text(TABLE, encoding=saved_as)
    assert ew.read("t.csv", encoding=encoding).experts == [EXPERT_NAME]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("function", "suffix"),
    [
        *(("write", suffix) for suffix in (".xlsx", ".csv", ".dtt", ".json", ".elicit")),
        ("pack", ".xlsx"),
        ("pack", ".html"),
        ("write_report", ".docx"),
    ],
)
def test_a_full_disk_raises_storage_error_and_keeps_the_existing_file(function, suffix, tmp_path):
    study, path = ew.space_debris(), tmp_path / f"existing{suffix}"
    write_file = getattr(ew, function)
    options = {"overwrite": True} if function == "write" else {}
    if (function, suffix) == ("pack", ".xlsx"):
        options = {"expert": "New"}
        study.add_expert("New")
    write_file(study, path, **options)
    expected = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with simulate_full_disk(path), pytest.raises(ew.StorageError, match="could not be written"):
        write_file(study, path, **options)
    gc.collect()  # openpyxl's abandoned sheet writer
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == expected
