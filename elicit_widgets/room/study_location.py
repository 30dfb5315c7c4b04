"""Records where a room's study file is, to distinguish a moved study from a copy."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import field

from elicit_widgets.errors import InputError, StorageError
from elicit_widgets.study.study import Study

_FILE_NAME = "location.json"


class StudyLocation(msgspec.Struct, frozen=True):
    """The path and file system identity of a study file. A move keeps `inode`, unlike a copy."""

    study_id: str = field(name="study")
    path: bytes = field(name="path")  # a file name need not be valid Unicode
    device: int = field(name="device")
    inode: int = field(name="inode")

    @classmethod
    def from_study(cls, study: Study) -> StudyLocation | None:
        """Return the location of the file of `study`, or None if it has no file."""
        if study.path is None:
            return None
        try:
            path = study.path.resolve()
            status = path.stat()
        except OSError:
            return None
        return cls(study.state.id, bytes(path), status.st_dev, status.st_ino)

    @classmethod
    def read_file(cls, directory: Path) -> StudyLocation | None:
        """Return the location that is recorded in the store `directory`, or None."""
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((directory / _FILE_NAME).read_bytes(), type=cls)
        return None

    def write_file(self, directory: Path) -> None:
        """Record this location in the store `directory`, unless the study has since left it."""
        if Path(os.fsdecode(self.path)).exists():
            temporary_path = directory / "location.draft"
            temporary_path.write_bytes(msgspec.json.encode(self))
            temporary_path.replace(directory / _FILE_NAME)

    @staticmethod
    def delete_file(directory: Path) -> None:
        (directory / _FILE_NAME).unlink(missing_ok=True)

    def is_moved_to(self, current: StudyLocation, *, allow_other_device: bool) -> bool:
        """Return whether the file that was at this location is now the file at `current`.

        A move to another device changes the inode. With `allow_other_device`, it is inferred
        if the file has left a device that is still mounted.
        """
        if self.study_id != current.study_id:
            return False
        path = Path(os.fsdecode(self.path))
        try:
            is_same_file = self.inode == current.inode or (
                allow_other_device
                and self.device != current.device
                and next(filter(Path.exists, path.parents)).stat().st_dev == self.device
            )
            # A file of the same study at the old path keeps the links, as after a rescue.
            return is_same_file and not (
                path.is_file() and path.stat().st_size and Study(path).state.id == self.study_id
            )
        except OSError, InputError, StorageError, StopIteration:
            return False  # the old path is unreadable, so the study may still be there
