"""The .elicit file: an append-only table of events in SQLite."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from elicit_widgets.errors import InputError, StorageError, translate_write_errors
from elicit_widgets.study import events
from elicit_widgets.study.events import FORMAT_VERSION, TimestampedEvent
from elicit_widgets.study.legacy import format1

_TAGGED_FORMATS = {str(version) for version in range(2, FORMAT_VERSION + 1)}
APPLICATION_ID = 0x454C4354  # "ELCT"
_CORRUPTION_ERRORS = ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR", "SQLITE_TOOBIG")
_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE events (seq INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL,"
    " data TEXT NOT NULL)",
    *(
        f"CREATE TRIGGER no_{verb} BEFORE {verb} ON events"
        " BEGIN SELECT RAISE(ABORT, 'the history is append-only'); END"
        for verb in ("update", "delete")
    ),
)

DECODE_ERRORS = (
    ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError,
)  # fmt: skip
"""What decoding or applying a corrupt record can raise."""

FileSignature = tuple[int, ...]


class DamagedFileError(InputError):
    """The file at `path` is corrupt, or is not a study file."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(
            f"{path.name} {reason} The command elicit recover saves its intact events.",
            f'Run: elicit recover "{path.name}" -o recovered.elicit',
        )
        self.path = path


class HistoryLostError(StorageError):
    """The file at `path` no longer holds the events that were read from it."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path.name} {reason}")
        self.path = path


_lock_timeout = ContextVar("lock_timeout", default=30.0)  # seconds


@contextmanager
def use_lock_timeout(seconds: float) -> Iterator[None]:
    """Wait up to `seconds` for a locked study file, within this context."""
    token = _lock_timeout.set(seconds)
    try:
        yield
    finally:
        _lock_timeout.reset(token)


def use_short_lock_timeout() -> AbstractContextManager[None]:
    """Return a context with a 0.4 s lock timeout, so a live view reports a busy file promptly."""
    return use_lock_timeout(0.4)


@contextmanager
def open_transaction(
    path: Path, *, write: bool, create: bool = False
) -> Iterator[sqlite3.Connection]:
    """Yield a transaction on `path`, on a new connection so that a moved file is detected."""
    # Not as_uri(), whose form for a Windows network share SQLite refuses.
    uri_path = quote(os.fsencode(path.as_posix()))
    mode = "rwc" if create else "rw"
    uri = f"file://{'' if uri_path.startswith('/') else '/'}{uri_path}?mode={mode}"
    try:
        connection = sqlite3.connect(
            uri, uri=True, timeout=_lock_timeout.get(), isolation_level=None
        )
        with closing(connection) as db:
            if write:
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute(
                    "PRAGMA fullfsync = ON"
                )  # macOS flushes no further than the drive's cache
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if create and not path.stat().st_size:
                for statement in _SCHEMA:
                    db.execute(statement)
            _validate_file_format(db, path)
            yield db
            db.execute("COMMIT")
    except (sqlite3.Error, UnicodeDecodeError) as error:
        # An error with no SQLite name means that Python could not decode stored text.
        cause = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if cause == "SQLITE_BUSY":
            raise StorageError(
                f"{path.name} is in use by another program. Close it there, or try again."
            ) from error
        if cause.startswith(_CORRUPTION_ERRORS):
            raise DamagedFileError(path, "is not a study file, or is damaged.") from error
        if create or path.exists():
            verb = "saved" if write else "read"
            raise StorageError(f"{path.name} could not be {verb}: {error}.") from error
        raise HistoryLostError(path, "has been moved, renamed or deleted.") from error


def _validate_file_format(db: sqlite3.Connection, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise DamagedFileError(path, "is not a study file, or is damaged.")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
        raise InputError(
            f"{path.name} has format {version}, from a newer elicit_widgets. Upgrade to open it."
        )


def _compute_record_checksum(seq: int, time: str, label: str, data: str) -> str:
    return f"{zlib.crc32(f'{seq} {time} {label} {data}'.encode()):08x}"


def encode_record(seq: int, entry: TimestampedEvent) -> tuple[int, str, str, str]:
    """Return the table row for `entry` at the 1-based sequence number `seq`."""
    label = f"{events.EVENT_TAGS[type(entry.event)]}/{FORMAT_VERSION}"
    data = json.dumps(msgspec.to_builtins(entry.event))
    checksum = _compute_record_checksum(seq, entry.time, label, data)
    return seq, entry.time, f"{label}:{checksum}", data


def decode_record(seq: int, time: str, kind: str, data: str) -> TimestampedEvent:
    """Decode a table row into a timestamped event, verifying its checksum if it has one.

    `kind` has the form "Answered/3:<checksum>" in format 3, "Answered/2" in format 2, and
    "answer" in format 1.
    """
    label, separator, checksum = kind.partition(":")
    if separator and checksum != _compute_record_checksum(seq, time, label, data):
        raise ValueError(f"event {seq} does not match its checksum")
    name, _, version = label.partition("/")
    if not version:
        return TimestampedEvent(time, format1.decode_event(name, json.loads(data)))
    if version not in _TAGGED_FORMATS or name not in events.EVENT_TYPES:
        raise events.UnknownRecordTypeError(kind)
    # Format 3 only adds events, and fields that have defaults, to format 2.
    try:
        event = msgspec.json.decode(data, type=events.EVENT_TYPES[name])
    except msgspec.DecodeError:  # only the slower `json` reads lone surrogates and Infinity
        event = msgspec.convert(json.loads(data), events.EVENT_TYPES[name])
    return TimestampedEvent(time, event)


@contextmanager
def translate_decode_errors(path: Path) -> Iterator[None]:
    """Convert errors from decoding or applying the records of `path` into an `InputError`."""
    try:
        yield
    except events.UnknownRecordTypeError as error:
        raise InputError(
            f"{path.name} was saved by a newer elicit_widgets. Upgrade to open it. "
            "If it is damaged instead, the command elicit recover saves its intact events."
        ) from error
    except DECODE_ERRORS as error:
        raise DamagedFileError(path, f"is damaged: {str(error).rstrip('.')}.") from error


def read_entries(db: sqlite3.Connection, path: Path, start: int = 0) -> list[TimestampedEvent]:
    """Return the entries in `db` that follow the first `start`. Errors name the file `path`."""
    query = "SELECT seq, time, kind, data FROM events WHERE seq > ? ORDER BY seq"
    rows = db.execute(query, (start,)).fetchall()
    with translate_decode_errors(path):
        entries = [decode_record(*row) for row in rows]
        for expected_seq, row in enumerate(rows, start + 1):
            if row[0] != expected_seq:
                raise ValueError(f"event {expected_seq} is missing")
    return entries


def is_history_prefix(
    prefix: Sequence[TimestampedEvent], history: Sequence[TimestampedEvent]
) -> bool:
    """Return whether `history` starts with `prefix`.

    Entries are also compared in their stored form, since JSON turns a tuple into a list.
    """

    def normalize_entry(entry: TimestampedEvent) -> TimestampedEvent:
        return decode_record(*encode_record(1, entry))

    return len(prefix) <= len(history) and all(
        left == right or normalize_entry(left) == normalize_entry(right)
        for left, right in zip(prefix, history, strict=False)
    )


def get_file_stat_signature(path: Path) -> FileSignature:
    """Return a value that changes whenever the file at `path` does, or () if it is missing.

    It uses only stat, because closing a descriptor releases this process's SQLite locks.
    """
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class LeadingRowsChecksum(NamedTuple):
    """The CRC-32 of a file's first `row_count` rows, which is much faster than decoding them."""

    row_count: int = 0
    checksum: int = 0

    def extend_to_row_count(self, db: sqlite3.Connection, row_count: int) -> LeadingRowsChecksum:
        """Return this checksum extended to cover the first `row_count` rows of `db`."""
        query = (
            "SELECT CAST(group_concat(seq || time || kind || data, '') AS BLOB)"
            " FROM events WHERE seq > ? AND seq <= ?"
        )
        checksum = self.checksum
        for start in range(self.row_count, row_count, 1000):
            (data,) = db.execute(query, (start, min(start + 1000, row_count))).fetchone()
            checksum = zlib.crc32(data or b"", checksum)
        return LeadingRowsChecksum(row_count, checksum)


def count_events(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT max(seq) FROM events").fetchone()[0] or 0)


def append_entries(db: sqlite3.Connection, entries: Sequence[TimestampedEvent]) -> None:
    """Insert `entries` into `db`. The first insertion upgrades an older file's format version."""
    if not entries:
        return
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    rows = (encode_record(seq, entry) for seq, entry in enumerate(entries, count_events(db) + 1))
    db.executemany("INSERT INTO events (seq, time, kind, data) VALUES (?, ?, ?, ?)", rows)


def create_or_extend_study_file(
    path: Path, history: Sequence[TimestampedEvent], mode: int = 0o666
) -> bool:
    """Create the file at `path` with `mode`, or append the part of `history` that it lacks.

    Returns:
        False, with the file unchanged, if it holds a diverged history or is not a study file.
    """
    is_created = False
    try:
        with translate_write_errors(path.name), suppress(FileExistsError):
            path.touch(mode, exist_ok=False)
            is_created = True
        with open_transaction(path, write=True, create=True) as db:
            stored = read_entries(db, path)
            if not is_history_prefix(stored[: len(history)], history):
                return False
            append_entries(db, history[len(stored) :])
    except InputError:
        return False
    except StorageError:
        with suppress(OSError):
            if is_created and not path.stat().st_size:
                path.unlink()
        raise
    return True


def serialize_as_study_file(entries: Sequence[TimestampedEvent]) -> bytes:
    """Return the bytes of a .elicit file that holds `entries`."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(";".join(_SCHEMA))
        append_entries(db, entries)
        db.commit()
        return db.serialize()
