"""Rescue files: the history that a process holds in memory, saved when the study file loses it."""

import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from glob import escape
from itertools import count
from pathlib import Path

lazy from jupyter_core.paths import jupyter_data_dir

from elicit_widgets.errors import InputError, StorageError, translate_write_errors
from elicit_widgets.formatting import format_list
from elicit_widgets.study.events import TimestampedEvent
from elicit_widgets.study.storage import database


def _get_rescue_directories(path: Path) -> tuple[Path, Path]:
    """Return the directory of the study at `path`, and a fallback for when it is not writable."""

    return path.parent, Path(jupyter_data_dir(), "elicit_widgets", "rescue")


def _generate_numbered_paths(directory: Path, path: Path, label: str) -> Iterator[Path]:
    return (directory / f"{path.stem}-{label}-{number}.elicit" for number in count(1))


def _list_rescue_files(directory: Path, path: Path) -> list[Path]:
    try:
        return sorted(directory.glob(f"{escape(path.stem)}-rescue-*[0-9].elicit"))
    except OSError:
        return []


def _read_history(path: Path) -> list[TimestampedEvent]:
    with database.open_transaction(path, write=False) as db:
        return database.read_entries(db, path)


def format_rescue_path(rescue_path: Path, path: Path) -> str:
    """Return the name of `rescue_path` if it is beside the study `path`, else its full path."""
    return rescue_path.name if rescue_path.parent == path.parent else str(rescue_path)


def describe_rescue_files(path: Path) -> str:
    """Return a sentence that names the rescue files beside `path`, or "" if there are none."""
    names = [rescue_path.name for rescue_path in _list_rescue_files(path.parent, path)]
    return f"Its answers may also be in {format_list(names)}." if names else ""


class RescueFileWriter:
    """Writes one journal's history to a rescue file.

    Processes whose histories agree share one file and only append to it, so the file that each
    of them names holds the newest answers of all.

    Attributes:
        path: The rescue file, until the study file is intact again.
    """

    def __init__(self) -> None:
        self.path: Path | None = None
        self._last_write: tuple[int, database.FileSignature] = (0, ())
        self._mode = 0o600

    def mark_study_file_intact(self, path: Path) -> None:
        """Forget the rescue file, and note the permissions of the intact study at `path`."""
        self.path = None
        with suppress(OSError):
            self._mode = stat.S_IMODE(path.stat().st_mode) | 0o600

    def save_and_get_restore_instructions(
        self, path: Path, history: Sequence[TimestampedEvent]
    ) -> str:
        """Rescue the `history` of the study at `path`, and return a message on how to continue."""
        if not self.path or self._last_write != (
            len(history),
            database.get_file_stat_signature(self.path),
        ):
            self.path = None
            try:
                self.path = self._write_file(path, history)
            except OSError as error:
                return (
                    f"No rescue file could be written ({str(error).rstrip('.')}). Keep this open, "
                    "and put the file back, free some space or export a copy."
                )
            self._last_write = len(history), database.get_file_stat_signature(self.path)
        return (
            f"Every saved answer is in the rescue file {format_rescue_path(self.path, path)}. "
            f"To go on, copy the rescue file over {path.name}."
        )

    def _write_file(self, path: Path, history: Sequence[TimestampedEvent]) -> Path:
        study_directory, fallback_directory = _get_rescue_directories(path)
        try:
            return self._write_to_directory(study_directory, path, history)
        except StorageError:
            fallback_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            return self._write_to_directory(fallback_directory, path, history)

    def _write_to_directory(
        self, directory: Path, path: Path, history: Sequence[TimestampedEvent]
    ) -> Path:
        with database.use_lock_timeout(10):  # another process may be writing the same rescue file
            return next(
                candidate
                for candidate in _generate_numbered_paths(directory, path, "rescue")
                if database.create_or_extend_study_file(candidate, history, self._mode)
            )


class RescueFileFinder:
    """Finds rescue files that other processes wrote. It reads each version of a file once."""

    def __init__(self) -> None:
        self._cache: dict[Path, tuple[database.FileSignature, int, bool]] = {}

    def find_file_with_extra_events(
        self, path: Path, history: Sequence[TimestampedEvent]
    ) -> Path | None:
        """Return a rescue file of the study at `path` with events that `history` lacks, or None."""
        for directory in _get_rescue_directories(path):
            for candidate in _list_rescue_files(directory, path):
                with suppress(InputError, StorageError):
                    if self._has_extra_events(candidate, history):
                        return candidate
        return None

    def _has_extra_events(self, candidate: Path, history: Sequence[TimestampedEvent]) -> bool:
        signature = database.get_file_stat_signature(candidate)
        cached_signature, revision, is_unmerged = self._cache.get(candidate, ((), 0, False))
        # A history only grows, so only a positive result can be outdated by a new revision.
        if signature != cached_signature or (is_unmerged and revision != len(history)):
            rescued = _read_history(candidate)
            is_same_study = database.is_history_prefix(history[:1], rescued)
            is_unmerged = is_same_study and not database.is_history_prefix(rescued, history)
            self._cache[candidate] = signature, len(history), is_unmerged
        return is_unmerged


def restore_rescue_file(path: Path, rescue_path: Path) -> None:
    """Put a copy of `rescue_path` at `path`. A file that is already there is renamed and kept."""
    history = _read_history(rescue_path)
    with suppress(InputError, database.HistoryLostError):
        if database.is_history_prefix(history, _read_history(path)):
            return  # another view has restored it
    with translate_write_errors(path.name):
        mode = stat.S_IMODE(rescue_path.stat().st_mode)
        if path.exists():
            target = path.resolve()  # a symbolic link keeps pointing at the study
            backups = _generate_numbered_paths(target.parent, target, "replaced")
            target.rename(next(backup for backup in backups if not backup.exists()))
    if not database.create_or_extend_study_file(path.resolve(), history, mode):
        raise StorageError(f"{path.name} was replaced again. Pause its synchronization, and retry.")
