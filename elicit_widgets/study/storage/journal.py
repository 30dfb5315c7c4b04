"""Keeps a study's in-memory state synchronized with its file."""

import gc
import sqlite3
import threading
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

from elicit_widgets.errors import InputError, StorageError, format_error_message
from elicit_widgets.study import events
from elicit_widgets.study.settings import DEFAULT_POOLING
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.storage import database
from elicit_widgets.study.storage.rescue import RescueFileWriter, describe_rescue_files

_STUDY_PACKAGE_DIRECTORY = str(Path(__file__).parents[1])


@contextmanager
def suspend_gc() -> Iterator[None]:
    """Suspend the cyclic garbage collector, which takes a third of a large study's load time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class EventJournal:
    """Appends a study's events to its state and its file, in transactions."""

    def __init__(self, path: str | PathLike[str] | None, levels: tuple[float, ...]) -> None:
        self.path = None if path is None else Path(path).expanduser().absolute()
        self.state = StudyState()
        self._lock = threading.RLock()  # a kernel runs cells and widget events on two threads
        self._transaction_time = ""  # empty outside a transaction
        self._checkpoint = database.LeadingRowsChecksum()
        self._signature: database.FileSignature = ()  # when the file last matched the state
        self._is_open = False
        self.rescue_writer = RescueFileWriter()
        if self.path and self.path.exists() and self.path.stat().st_size:
            self.refresh_state()
        else:
            with self.transaction(create=True):
                if not self.state.events:
                    self.append_event(
                        events.StudyCreated(uuid.uuid4().hex, levels, DEFAULT_POOLING)
                    )
        self._is_open = True

    def refresh_state(self) -> StudyState:
        """Apply the events that other processes have written to the file, and return the state."""
        with self._lock:
            if self.path and not self._transaction_time:
                with (
                    self._rescue_on_history_loss(),
                    database.open_transaction(self.path, write=False) as db,
                ):
                    self._apply_new_entries(db, self.path)
        return self.state

    def get_current_state(self) -> StudyState:
        """Refresh and return the state. If the file is unreadable, warn and return the last state.

        The fallback lets the user save a copy of a study whose file has been lost.
        """
        try:
            return self.refresh_state()
        except StorageError as error:
            warnings.warn(
                f"{error} Using the answers as last read.",
                skip_file_prefixes=(_STUDY_PACKAGE_DIRECTORY,),
            )
            return self.state

    @contextmanager
    def transaction(self, *, create: bool = False) -> Iterator[StudyState]:
        """Yield the state, and store the events appended meanwhile atomically. Calls may nest."""
        with self._lock:
            if self._transaction_time:
                yield self.state
                return
            with self._rescue_on_history_loss(), self._begin_transaction(create):
                yield self.state

    @contextmanager
    def _begin_transaction(self, create: bool) -> Iterator[None]:
        connection = (
            database.open_transaction(self.path, write=True, create=create) if self.path else None
        )
        start = None
        try:
            with connection or nullcontext() as db:
                if db and self.path:
                    self._apply_new_entries(db, self.path, create)
                start = self.state.revision
                self._transaction_time = datetime.now(UTC).isoformat()
                yield
                if db:
                    database.append_entries(db, self.state.events[start:])
                    checkpoint = self._checkpoint.extend_to_row_count(db, self.state.revision)
            if db and self.path and self.state.revision > start:
                self._checkpoint, self._signature = (
                    checkpoint,
                    database.get_file_stat_signature(self.path),
                )
        except BaseException:
            if start is not None and len(self.state.events) > start:
                self._rebuild_state(self.state.events[:start])
            raise
        finally:
            self._transaction_time = ""

    @contextmanager
    def _rescue_on_history_loss(self) -> Iterator[None]:
        """Save a rescue file if the study file has lost events, and raise an error naming it."""
        try:
            yield
        except (database.DamagedFileError, database.HistoryLostError) as error:
            if error.path != self.path:  # another study, read inside a transaction
                raise
            if not self._is_open:
                if rescue_files := describe_rescue_files(error.path):
                    raise InputError(f"{format_error_message(error)} {rescue_files}") from error
                raise
            is_damaged = isinstance(error, database.DamagedFileError)
            reason = f"{error.path.name} has been damaged." if is_damaged else str(error)
            instructions = self.rescue_writer.save_and_get_restore_instructions(
                error.path, self.state.events
            )
            raise StorageError(f"{reason} {instructions}") from error

    def save_as(self, path: str | PathLike[str]) -> None:
        """Write the history to the new file `path`, and append all later events to that file."""
        target = Path(path).expanduser().absolute()
        if target.exists() and target.stat().st_size:
            raise InputError(f"{target.name} exists already.")
        with self._lock:
            history = self.get_current_state().events
            with database.open_transaction(target, write=True, create=True) as db:
                database.append_entries(db, history)
                checkpoint = database.LeadingRowsChecksum().extend_to_row_count(db, len(history))
            self.path, self._checkpoint, self._signature = target, checkpoint, ()

    def create_snapshot(self) -> StudyState:
        """Return a copy of the state as it was last read, which later changes do not affect."""
        with self._lock:
            return self.state.create_snapshot()

    def append_event(self, event: events.StudyEvent) -> None:
        """Apply and store `event`, in the current transaction or else in a new one."""
        with self.transaction():
            self.state.apply_and_append_event(
                events.TimestampedEvent(self._transaction_time, event)
            )

    def _rebuild_state(self, entries: Iterable[events.TimestampedEvent]) -> None:
        state = StudyState()
        for entry in entries:
            state.apply_and_append_event(entry)
        self.state = state

    @suspend_gc()
    def _apply_new_entries(self, db: sqlite3.Connection, path: Path, create: bool = False) -> None:
        """Verify the history in `db` if the file has changed, and apply the new entries."""
        signature = database.get_file_stat_signature(path)
        if signature != self._signature or database.count_events(db) < self.state.revision:
            self._verify_file_has_known_events(db, path)
        entries = database.read_entries(db, path, self.state.revision)
        with database.translate_decode_errors(path):
            for entry in entries:
                self.state.apply_and_append_event(entry)
            if not self.state.events and not create:
                raise ValueError("it holds no events")
        self._checkpoint = self._checkpoint.extend_to_row_count(db, self.state.revision)
        if signature != self._signature:
            self.rescue_writer.mark_study_file_intact(path)
        self._signature = signature

    def _verify_file_has_known_events(self, db: sqlite3.Connection, path: Path) -> None:
        """Raise unless the file still begins with every event in the state."""
        self._signature = ()
        checkpoint = database.LeadingRowsChecksum().extend_to_row_count(db, self.state.revision)
        # The same events have another checksum in a copy that was written in a later format.
        if checkpoint != self._checkpoint and not database.is_history_prefix(
            self.state.events, database.read_entries(db, path)
        ):
            raise database.HistoryLostError(
                path, "has been replaced by an older or different copy."
            )
        self._checkpoint = checkpoint
