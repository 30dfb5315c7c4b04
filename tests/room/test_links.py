"""Tests that links follow a moved study but not a copy, and survive an interrupted room."""

import shutil

import msgspec
import pytest

import elicit_widgets as ew
from elicit_widgets.room import detached
from elicit_widgets.room.credential_store import RoomCredentialStore
from elicit_widgets.room.study_location import StudyLocation
from tests.helpers import pages
from tests.helpers.room_client import ExpertClient, run_room_process, wait_until


def get_link(path):
    with ew.Room(ew.Study(path)) as room:
        return room.link("E1")


def get_secret(path):
    return get_link(path).partition("#")[2]


def test_links_follow_renamed_and_moved_study(study, tmp_path):
    link = get_link(study.path)
    renamed_path = study.path.rename(tmp_path / "renamed.elicit")
    ew.Study(study.path)  # an unrelated study takes the old name
    assert get_link(renamed_path) == link
    (tmp_path / "archive").mkdir()
    moved_path = renamed_path.move_into(tmp_path / "archive")
    with ew.Room(ew.Study(moved_path)):
        assert ExpertClient(link).screen["heading"] == "How deep?"
    assert get_link(moved_path.rename(renamed_path)) == link


def test_copy_that_is_opened_first_does_not_take_moved_studys_links(study, tmp_path):
    secret = get_secret(study.path)
    moved_path = study.path.rename(tmp_path / "moved.elicit")
    assert get_secret(moved_path.copy(tmp_path / "copy.elicit")) != secret
    assert get_secret(moved_path) == secret
    assert get_secret(moved_path.copy(study.path)) != secret
    assert get_secret(moved_path) == secret


def test_copies_have_their_own_links_after_original_is_deleted(study, tmp_path):
    secret = get_secret(study.path)
    opened_path, unopened_path = (study.path.copy(tmp_path / f"{name}.elicit") for name in "ab")
    copy_secret = get_secret(opened_path)
    study.path.unlink()
    assert get_secret(opened_path) == copy_secret != secret
    assert get_secret(unopened_path) not in (secret, copy_secret)


def test_replaced_file_keeps_links_and_its_backup_gets_new_ones(study, tmp_path):
    secret = get_secret(study.path)
    backup_path = study.path.rename(tmp_path / "wells-replaced-1.elicit")
    backup_path.copy(study.path)
    assert get_secret(backup_path) != secret
    assert get_secret(study.path) == secret
    assert get_secret(study.path.rename(tmp_path / "renamed.elicit")) == secret


@pytest.mark.parametrize("is_old_device_mounted", [True, False])
def test_links_follow_move_to_another_device(study, tmp_path, monkeypatch, is_old_device_mounted):
    secret = get_secret(study.path)
    directory = RoomCredentialStore.from_study(study).directory
    location = StudyLocation.read_file(directory)
    if not is_old_device_mounted:
        msgspec.structs.replace(location, device=-2).write_file(directory)
    moved_path = shutil.copy(study.path, tmp_path / "moved.elicit")
    study.path.unlink()
    moved_location = msgspec.structs.replace(
        StudyLocation.from_study(ew.Study(moved_path)), device=-1
    )
    monkeypatch.setattr(StudyLocation, "from_study", lambda _study: moved_location)
    assert (get_secret(moved_path) == secret) == is_old_device_mounted


def test_store_without_location_file_is_found_and_then_follows_a_move(study, tmp_path):
    link = get_link(study.path)
    StudyLocation.delete_file(RoomCredentialStore.from_study(study).directory)
    assert get_link(study.path) == link
    assert get_link(study.path.rename(tmp_path / "renamed.elicit")) == link


def test_room_that_is_open_during_a_rename_is_interrupted(study, tmp_path):
    with ew.Room(study) as room:
        link = room.link("E1")
        renamed_study = ew.Study(study.path.rename(tmp_path / "renamed.elicit"))
        assert RoomCredentialStore.from_study(renamed_study).get_interrupted_server()
        wait_until(lambda: not room._thread.is_alive())
    assert get_link(renamed_study.path) == link


def test_dashboard_reopens_interrupted_room_with_same_links(study):
    dashboard = ew.Dashboard(study, tab="Prepare")

    def is_notice_shown():
        dashboard.refresh()
        return "The room is closed" in str(dashboard.frame.blocks)

    with run_room_process(study.path, "--address", "https://example.org/room/") as (client, _):
        link, port = client.link("E1"), client.store.read_credentials().port
        assert not is_notice_shown()
    assert is_notice_shown()
    try:
        pages.press_buttons(dashboard.frame, "Reopen the room")
        assert not is_notice_shown()
        assert (client.link("E1"), client.store.get_running_server().port) == (link, port)
    finally:
        detached.stop_room_server(client)
    assert not is_notice_shown()

    with ew.Room(study) as room:
        room._interrupt()
    assert is_notice_shown()
    pages.press_buttons(dashboard.frame, "Leave it closed")
    assert not is_notice_shown()
    dashboard.close()
