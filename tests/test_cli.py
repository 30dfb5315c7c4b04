import sys
from pathlib import Path

import pytest

import elicit_widgets as ew
from elicit_widgets import cli, launcher
from tests.helpers.panels import create_random_study


@pytest.fixture
def run_cli(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    ew.write(create_random_study(0, integer_values=True), "panel.dtt")

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["elicit", *arguments])
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
        return exit_info.value.code, capsys.readouterr().out

    return run_command


def test_score_prints_experts_and_decision_makers(run_cli, tmp_path):
    status, output = run_cli("score", "panel.dtt", "panel.rls", "-o", "results.xlsx")
    calibration = ew.score(ew.read("panel.dtt")).calibration["E2"]
    assert status == 0 and output.count("Global weights, optimised") == 1
    assert any(line.split()[:2] == ["E2", f"{calibration:.4g}"] for line in output.splitlines())
    assert (tmp_path / "results.xlsx").exists()


def test_convert_merges_and_requires_overwrite_flag(run_cli, tmp_path):
    assert run_cli("convert", "panel.dtt", "-o", "p.elicit")[0] == 0
    assert "--overwrite" in run_cli("convert", "panel.dtt", "-o", "p.elicit")[0]
    (tmp_path / "more.csv").write_text("who,question,p5,p50,p95\nNew,q0,1,2,3\n")
    _, output = run_cli(
        "convert", "more.csv", "-o", "p.elicit", "--merge", "--column", "who=expert"
    )
    assert "1 answer added" in output and "New" in ew.Study("p.elicit").experts


def test_invalid_input_gives_single_line_error(run_cli, tmp_path):
    (tmp_path / "bad.csv").write_text("expert,question,p5,p50,p95\nA,q,x,2,3\nB,q,\x1b[2J,2,3\n")
    status, _ = run_cli("score", "bad.csv")
    assert "row 2" in status and "row 3" in status and status.isprintable()


def test_launcher_reuses_converted_study_only_for_same_source(run_cli, tmp_path):
    path, _ = launcher.prepare_study_file(tmp_path / "panel.dtt")
    ew.Study(path).answer("New", "q0", (1, 2, 3))
    assert (
        launcher.prepare_study_file(tmp_path / "panel.dtt")[0] == path == tmp_path / "panel.elicit"
    )
    ew.write(create_random_study(1, integer_values=True), "panel.dtt")
    assert launcher.prepare_study_file(tmp_path / "panel.dtt")[0] == tmp_path / "panel-2.elicit"


def test_commands_default_to_study_settings(run_cli, tmp_path):
    study = ew.read("panel.dtt")
    study.configure(weights="equal")
    study.save_as("p.elicit")
    assert run_cli("score", "p.elicit")[1].count("20.0%") == 5
    assert run_cli("score", "p.elicit", "--weights", "global")[1].count("20.0%") < 5
    run_cli("report", "p.elicit", "-o", "r.html")
    assert "equal-weight linear pool" in (tmp_path / "r.html").read_text("utf-8")


def test_merge_supports_dry_run_and_undo(run_cli, study, tmp_path):
    (tmp_path / "t.csv").write_text("who,Q1_5,Q1_50,Q1_95\na,1,2,3\nb,3,2,1")
    merge_arguments = [
        "convert",
        "t.csv",
        "--merge",
        "-o",
        "wells.elicit",
        "--column",
        "who=expert",
    ]
    merge_arguments += ["--question", "Q1=flow", "--person", "a=A"]
    status, output = run_cli(*merge_arguments, "--dry-run")
    assert status == 0 and "1 / 2 / 3" in output and "row 3" in output and study.experts == []
    assert "--skip-faulty" in run_cli(*merge_arguments)[0]
    assert run_cli(*merge_arguments, "--skip-faulty")[0] == 0
    assert list(study.percentiles().index) == [("A", "flow")]
    assert (
        run_cli("undo-merge", "wells.elicit") == (0, "Took back t.csv.\n") and study.experts == []
    )


def test_score_writes_names_only_on_request(run_cli):
    ew.simulated_workshop(3, 5, 1).save_as("workshop.elicit")
    assert "times as wide" in run_cli("score", "workshop.elicit", "-o", "anonymous.csv")[1]
    run_cli("score", "workshop.elicit", "-o", "named.csv", "--names")
    assert "Simulated 1" not in Path("anonymous-scores.csv").read_text("utf-8")
    assert "Simulated 1" in Path("named-scores.csv").read_text("utf-8")
