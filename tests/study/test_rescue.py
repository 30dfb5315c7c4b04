"""Tests of a study file that loses events while a process has it open."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import elicit_widgets as ew
from elicit_widgets.study.storage import database, rescue
from tests.helpers.room_client import ExpertClient, build_edit_command, run_room_process, wait_until
from tests.helpers.widgets import get_widget_text, type_answer
from tests.widgets.test_faults import simulate_full_disk


def replace_by_rename(path, older):
    path.with_name("incoming").write_bytes(older)
    path.with_name("incoming").replace(path)


def replace_with_diverged_copy(path, older):
    other_path = path.with_name("other.elicit")
    other_path.write_bytes(older)
    for median in range(2, 9):
        ew.Study(other_path).answer("E9", "flow", (1, median, 10))
    other_path.replace(path)


FILE_FAULTS = {
    "older in place": Path.write_bytes,
    "older by rename": replace_by_rename,
    "diverged": replace_with_diverged_copy,
    "deleted": lambda path, _: path.unlink(),
    "emptied": lambda path, _: path.write_bytes(b""),
    "truncated": lambda path, _: path.write_bytes(path.read_bytes()[:-1]),
    "header": lambda path, _: path.write_bytes(bytes(100) + path.read_bytes()[100:]),
    "early event": lambda path, _: path.write_bytes(path.read_bytes().replace(b"12.537", b"92.5")),
    "digit": lambda path, _: path.write_bytes(path.read_bytes().replace(b"12.537", b"92.537")),
}


def read_medians(path):
    return [value[1] for value in ew.Study(path).history().value]


def list_rescue_names(directory):
    return sorted(path.name for path in directory.glob("*-rescue-*"))


@pytest.mark.parametrize("fault", FILE_FAULTS)
def test_interview_writes_rescue_file_and_saves_pending_edit_after_restore(study, tmp_path, fault):
    view, older = ew.Interview(study, "E1"), study.path.read_bytes()
    type_answer(view, 3, 10, 40)
    FILE_FAULTS[fault](study.path, older)
    damaged_bytes = study.path.read_bytes() if study.path.exists() else None
    type_answer(view, 3, 20, 40)
    rescue_path = tmp_path / "wells-rescue-1.elicit"
    signature = database.get_file_stat_signature(rescue_path)
    for _ in range(3):
        view._on_heartbeat()
    assert rescue_path.name in get_widget_text(view) and "Not saved yet" in get_widget_text(view)
    assert list_rescue_names(tmp_path) == [rescue_path.name]
    assert database.get_file_stat_signature(rescue_path) == signature
    assert read_medians(rescue_path) == [10]

    for _ in range(2):  # Simulates two users who both restore the file.
        rescue.restore_rescue_file(study.path, rescue_path)
    view._on_heartbeat()
    assert read_medians(study.path) == [10, 20] and "rescue" not in get_widget_text(view)
    backups = [path.read_bytes() for path in tmp_path.glob("*-replaced-*")]
    assert backups == ([] if damaged_bytes is None else [damaged_bytes])


def test_second_rescue_preserves_unrelated_and_diverged_files(study, tmp_path):
    (tmp_path / "wells-rescue-1.elicit").write_text("My notes")
    older = study.path.read_bytes()
    for median, expected_name in [(2, "wells-rescue-2.elicit"), (3, "wells-rescue-3.elicit")]:
        study.answer("E1", "flow", (1, median, 9))
        current = study.path.read_bytes()
        study.path.write_bytes(older)
        with pytest.raises(ew.StorageError, match=expected_name):
            study.answer("E1", "flow", (1, 8, 9))
        ew.Study(tmp_path / expected_name).answer("E2", "flow", (1, 7, 9))
        study.path.write_bytes(current)
    assert (tmp_path / "wells-rescue-1.elicit").read_text() == "My notes"
    assert read_medians(tmp_path / "wells-rescue-2.elicit") == [2, 7]
    assert read_medians(tmp_path / "wells-rescue-3.elicit") == [2, 3, 7]


def test_concurrent_processes_share_one_complete_rescue_file(study, tmp_path):
    script = (
        "import sys, elicit_widgets as ew; study = ew.Study(sys.argv[1]); print(flush=True);"
        "input(); study.refresh_state()"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    processes = []
    for median in (2, 3, 4):
        study.answer("E1", "flow", (1, median, 9))
        processes.append(subprocess.Popen([sys.executable, "-c", script, study.path], **pipes))
        processes[-1].stdout.readline()
    study.path.unlink()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    assert all(b"wells-rescue-1.elicit" in process.communicate()[1] for process in processes)
    assert list_rescue_names(tmp_path) == ["wells-rescue-1.elicit"]
    assert read_medians(tmp_path / "wells-rescue-1.elicit") == [2, 3, 4]


def test_an_unwritable_directory_falls_back_to_jupyters_data_directory(study, tmp_path):
    (tmp_path / "volume").mkdir()
    study.answer("E1", "flow", (1, 2, 3))
    study.save_as(tmp_path / "volume/unmounted.elicit")
    study.path.chmod(0o600)
    study.refresh_state()
    shutil.rmtree(tmp_path / "volume")
    with pytest.raises(ew.StorageError) as error_info:
        study.refresh_state()
    assert str(study.rescue_writer.path) in str(error_info.value)
    assert read_medians(study.rescue_writer.path) == [2]
    assert sys.platform == "win32" or study.rescue_writer.path.stat().st_mode & 0o777 == 0o600


def test_failed_rescue_is_reported_and_retried(study, tmp_path):
    study.answer("E1", "flow", (1, 2, 3))
    study.path.unlink()
    with (
        simulate_full_disk(None),
        pytest.raises(ew.StorageError, match="No rescue file could be written"),
    ):
        study.refresh_state()
    assert list_rescue_names(tmp_path) == []
    with pytest.raises(ew.StorageError, match="Every saved answer"):
        study.refresh_state()
    assert read_medians(tmp_path / "wells-rescue-1.elicit") == [2]


def test_a_format_1_study_continues_from_its_rescue_file(tmp_path):
    path = Path(shutil.copy(Path(__file__).parent / "saved/format-1.elicit", tmp_path))
    study = ew.Study(path)
    path.unlink()
    with pytest.raises(ew.StorageError):
        study.refresh_state()
    rescue.restore_rescue_file(path, study.rescue_writer.path)
    study.add_expert("C")
    assert ew.Study(path).history().equals(study.history())


def test_a_dashboard_names_the_rescue_file_of_a_room_process(study, tmp_path):
    with run_room_process(study.path) as (admin_client, process):
        client = ExpertClient(admin_client.link("E1"))
        older = study.path.read_bytes()
        client.run_command(build_edit_command("depth", (3, 10, 40)))
        replace_by_rename(study.path, older)
        assert "wells-rescue-1.elicit" in wait_until(
            lambda: admin_client.store.get_running_server_status().storage_error
        )
        # This process never read the answer, so it accepts the older copy.
        view = ew.Dashboard(study)
        view._on_heartbeat()
        assert "wells-rescue-1.elicit holds changes" in get_widget_text(view)
        rescue.restore_rescue_file(study.path, tmp_path / "wells-rescue-1.elicit")
        wait_until(lambda: not admin_client.store.get_running_server_status().storage_error)
        view._on_heartbeat()
        assert "rescue" not in get_widget_text(view) and read_medians(study.path) == [10]
    output = process.stdout.read().decode()
    assert output.count("wells-rescue-1.elicit") == 1 and "saving again" in output
