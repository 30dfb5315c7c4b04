"""A room's secrets and status, which its server and the facilitator's processes share on disk.

They are stored in the user's Jupyter data directory and not in the study, so that no copy or
export contains them.
"""

import hashlib
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec
import psutil
from jupyter_core.paths import jupyter_data_dir
from msgspec import field

from elicit_widgets.errors import StorageError
from elicit_widgets.room.study_location import StudyLocation
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study

_CODE_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # omits easily confused characters


def generate_secret() -> str:
    return secrets.token_urlsafe(18)


def generate_join_code() -> str:
    return "".join(secrets.choice(_CODE_ALPHABET) for _ in range(8))


def is_same_secret(expected: str, received: str) -> bool:
    """Compare `expected` with `received` in constant time."""
    return secrets.compare_digest(expected.encode(), received.encode(errors="replace"))


class AccessToken(msgspec.Struct, frozen=True):
    """The credential in a personal link. `expert` is the expert's id at the study's `revision`."""

    secret: str = field(name="secret")
    expert: str = field(name="expert")
    revision: int = field(name="revision")

    def resolve_expert_id(self, state: StudyState) -> str | None:
        """Return the expert's current id in `state`, or None if they have been removed.

        An expert who is added later under the same id does not inherit the token.
        """
        return state.find_current_expert_id(self.expert, self.revision)


class JoinRequest(msgspec.Struct, frozen=True):
    """A pending request to join. Its `number` is on screen, to distinguish identical names."""

    secret: str = field(name="secret")
    name: str = field(name="name")
    number: int = field(name="number")


class ServerOptions(msgspec.Struct, frozen=True):
    """The network options of a room's server. `Room` documents each of them."""

    network: bool = field(name="network", default=False)
    port: int | None = field(name="port", default=None)
    certificate: str = field(name="certificate", default="")
    key: str = field(name="key", default="")
    address: str = field(name="address", default="")


class ProcessIdentity(msgspec.Struct, frozen=True):
    """Identifies a process by its pid and start time, since pids are reused."""

    pid: int = field(name="pid")
    start_time: float = field(name="started")

    @classmethod
    def from_pid(cls, pid: int | None = None) -> ProcessIdentity:
        """Describe the process `pid`, by default the current process."""
        process = psutil.Process(pid)
        return cls(process.pid, process.create_time())

    def is_running(self) -> bool:
        try:
            is_alive = psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
            # The reported start time shifts slightly whenever the system clock is set.
            return (
                is_alive
                and abs(ProcessIdentity.from_pid(self.pid).start_time - self.start_time) < 60
            )
        except psutil.Error:
            return False


class RunningServerInfo(msgspec.Struct, frozen=True):
    """Identifies the server that owns the room. It stops once the credentials lack its `run_id`."""

    run_id: str = field(name="run")
    process: ProcessIdentity = field(name="process")
    options: ServerOptions = field(name="options")
    port: int = field(name="port")

    def as_interrupted(self) -> RunningServerInfo:
        """Return a copy whose `process` matches no running process, as after a crash."""
        return msgspec.structs.replace(self, process=ProcessIdentity(self.process.pid, 0))


class RoomCredentials(msgspec.Struct):
    """The persistent credentials and configuration of a room.

    Attributes:
        join_count: The number of join requests so far, from which each new one is numbered.
        server_info: The server that last opened the room, or None if it was closed on purpose.
        port: The port that was last used, so that links stay valid after a restart.
        options: The options with which the dashboard will open the room.
        host: The address of this machine that the links contain.
    """

    join_code: str = field(name="code", default_factory=generate_join_code)
    tokens: list[AccessToken] = field(name="seats", default_factory=list)
    join_requests: list[JoinRequest] = field(name="joiners", default_factory=list)
    join_count: int = field(name="joined", default=0)
    server_info: RunningServerInfo | None = field(name="serving", default=None)
    port: int = field(name="port", default=0)
    options: ServerOptions = field(name="options", default=ServerOptions())
    host: str = field(name="host", default="")


class ExpertPresence(msgspec.Struct, frozen=True):
    """The page that a connected expert is viewing, and how many tabs they have open."""

    page: Literal["briefing", "question", "end"] = field(name="page")
    question_id: str = field(name="question")
    tab_count: int = field(name="tabs")


class ServerStatus(msgspec.Struct, frozen=True):
    """The status that a running server publishes for the facilitator's processes.

    Attributes:
        presence: The presence of each connected expert, by expert id.
        pending_numbers: The numbers of the join requests whose pages are or just were open.
        storage_error: Why the study currently cannot be saved, or "" if it can.
    """

    run_id: str = field(name="run", default="")
    presence: dict[str, ExpertPresence] = field(name="present", default_factory=dict)
    pending_numbers: list[int] = field(name="waiting", default_factory=list)
    storage_error: str = field(name="trouble", default="")


def _decode_credentials(data: bytes) -> RoomCredentials:
    return msgspec.json.decode(data, type=RoomCredentials) if data else RoomCredentials()


class RoomCredentialStore:
    """Stores a room's credentials in SQLite, and its server's status in a JSON file."""

    def __init__(self, directory: Path, location: StudyLocation | None = None) -> None:
        self.directory, self._location = directory, location
        self._cached_data, self._cached_credentials = b"", RoomCredentials()

    @classmethod
    def from_study(cls, study: Study) -> RoomCredentialStore:
        """Return the store for `study`.

        A moved or renamed study keeps its credentials, and a copy has a separate store.
        """
        identity = f"{study.state.id} {study.path and study.path.resolve()}"
        digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:24]
        location = StudyLocation.from_study(study)
        store = cls(Path(jupyter_data_dir(), "elicit_widgets", "rooms", digest), location)
        if location:
            # A read-only data directory must not prevent the study from opening.
            with suppress(StorageError):
                store._synchronize_location(location)
        return store

    def _synchronize_location(self, location: StudyLocation) -> None:
        """Record a changed `location`, and transfer the credentials of a study that moved there."""
        recorded = StudyLocation.read_file(self.directory)
        if recorded == location:
            return
        is_unused = recorded is None and not self.read_credentials().tokens
        for database_path in self.directory.parent.glob(f"*/{self._database_path.name}"):
            previous = StudyLocation.read_file(database_path.parent)
            if previous and previous.is_moved_to(location, allow_other_device=is_unused):
                self._transfer_credentials(RoomCredentialStore(database_path.parent))
                break
        if self._database_path.exists():
            with self._open_transaction("BEGIN IMMEDIATE"):
                location.write_file(self.directory)

    def _transfer_credentials(self, source: RoomCredentialStore) -> None:
        """Move the credentials of `source` here. A server that still uses `source` then stops."""
        with source._open_transaction("BEGIN IMMEDIATE") as source_db:
            if not (data := self._select_credentials_json(source_db)):
                return  # another process has transferred them
            with self.edit_credentials() as credentials:
                for name, value in msgspec.structs.asdict(_decode_credentials(data)).items():
                    setattr(credentials, name, value)
                if credentials.server_info:
                    credentials.server_info = credentials.server_info.as_interrupted()
            StudyLocation.delete_file(source.directory)
            source_db.execute("DELETE FROM keys")

    @property
    def _database_path(self) -> Path:
        return self.directory / "keys.sqlite"

    @contextmanager
    def _open_transaction(self, begin_statement: str) -> Iterator[sqlite3.Connection]:
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(
                sqlite3.connect(self._database_path, timeout=3, isolation_level=None)
            ) as db:
                db.execute(begin_statement)
                db.execute("CREATE TABLE IF NOT EXISTS keys (id INTEGER PRIMARY KEY, data BLOB)")
                yield db
                db.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            raise StorageError(
                f"The room's links cannot be kept in {self.directory}: {error}."
            ) from error

    @staticmethod
    def _select_credentials_json(db: sqlite3.Connection) -> bytes:
        row = db.execute("SELECT data FROM keys").fetchone()
        return bytes(row[0]) if row else b""

    def read_credentials(self) -> RoomCredentials:
        """Return the credentials, as the same object until they change.

        Modify them only through `edit_credentials`.
        """
        data = b""
        if self._database_path.exists():
            with self._open_transaction("BEGIN") as db:
                data = self._select_credentials_json(db)
        if data != self._cached_data:
            self._cached_data, self._cached_credentials = data, _decode_credentials(data)
        return self._cached_credentials

    @contextmanager
    def edit_credentials(self) -> Iterator[RoomCredentials]:
        """Yield the credentials under a write lock, and save any changes on exit."""
        with self._open_transaction("BEGIN IMMEDIATE") as db:
            before = self._select_credentials_json(db)
            credentials = _decode_credentials(before)
            yield credentials
            if (after := msgspec.json.encode(credentials)) != before:
                db.execute("REPLACE INTO keys VALUES (1, ?)", (after,))
            if self._location and not before:
                self._location.write_file(self.directory)

    def get_running_server(self) -> RunningServerInfo | None:
        """Return the details of the room's server, or None if none is running."""
        server_info = self.read_credentials().server_info
        return server_info if server_info and server_info.process.is_running() else None

    def get_interrupted_server(self) -> RunningServerInfo | None:
        """Return the details of a server that stopped although nobody closed the room, or None."""
        server_info = self.read_credentials().server_info
        return server_info if server_info and not server_info.process.is_running() else None

    def get_running_server_status(self) -> ServerStatus:
        """Return the running server's status, or an empty status if no server is running."""
        server_info = self.get_running_server()
        return (server_info and self.read_status_file(server_info)) or ServerStatus()

    def read_status_file(self, server_info: RunningServerInfo) -> ServerStatus | None:
        """Return the last status of the server `server_info`, or None once it has stopped."""
        with suppress(OSError, msgspec.DecodeError):
            status = msgspec.json.decode(
                (self.directory / "status.json").read_bytes(), type=ServerStatus
            )
            if status.run_id == server_info.run_id:
                return status
        return None

    def try_write_status_file(self, status: ServerStatus) -> bool:
        """Replace the status file atomically, and return whether that succeeded.

        The file need not survive a crash, so it is not synced to disk.
        """
        try:
            temporary_path = self.directory / "status.draft"
            temporary_path.write_bytes(msgspec.json.encode(status))
            temporary_path.replace(self.directory / "status.json")
        except OSError:
            return False
        return True
