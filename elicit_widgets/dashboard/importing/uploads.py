"""Stores the Import tab's uploaded files in a temporary directory."""

import filecmp
import tempfile
from pathlib import Path, PureWindowsPath

from elicit_widgets.errors import InputError, translate_write_errors
from elicit_widgets.formats.import_batch import MAX_FILE_BYTES
from elicit_widgets.ui.commands import UploadChunk


class UploadStore:
    """Assembles upload chunks into files.

    Attributes:
        paths: The complete files, in the order of upload.
    """

    def __init__(self) -> None:
        with translate_write_errors("A temporary directory for uploads"):
            self._directory = tempfile.TemporaryDirectory(prefix="elicit-")
        self.paths: list[Path] = []
        self._incoming_paths: list[Path] = []
        self._expected_sizes: dict[Path, int] = {}

    def write_chunk(self, chunk: UploadChunk) -> None:
        """Append `chunk` to its file, and register the uploaded files after the last chunk."""
        if chunk.offset == 0:
            self._incoming_paths.append(
                self._allocate_upload_path(PureWindowsPath(chunk.name).name)
            )
        if not self._incoming_paths or chunk.offset + len(chunk.data) > MAX_FILE_BYTES:
            raise InputError(f"{chunk.name} did not arrive whole. Choose it again.")
        with translate_write_errors(chunk.name), self._incoming_paths[-1].open("ab") as file:
            file.write(chunk.data)
        self._expected_sizes[self._incoming_paths[-1]] = chunk.size
        if not chunk.has_more:
            for path in self._incoming_paths:
                # Drop incomplete files from an interrupted upload, and duplicates.
                same_name_paths = (other for other in self.paths if other.name == path.name)
                is_complete = path.stat().st_size == self._expected_sizes[path]
                if is_complete and not any(
                    filecmp.cmp(path, other, shallow=False) for other in same_name_paths
                ):
                    self.paths.append(path)
            self._incoming_paths = []

    def _allocate_upload_path(self, name: str) -> Path:
        """Return an unused path for the file `name`.

        Files share one directory, as EXCALIBUR's pairs must. A duplicate name gets a subdirectory.
        """
        path = Path(self._directory.name, name)
        with translate_write_errors(name):
            return Path(tempfile.mkdtemp(dir=self._directory.name), name) if path.exists() else path

    def delete_files(self, paths: list[Path]) -> None:
        for path in paths:
            self.paths.remove(path)
            path.unlink()

    def delete_directory(self) -> None:
        self._directory.cleanup()
