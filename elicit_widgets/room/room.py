"""`ew.Room`, which serves a room from a background thread of a script or a notebook."""

import os
import tempfile
import threading
from copy import copy
from pathlib import Path
from typing import Self

from elicit_widgets.errors import translate_write_errors
from elicit_widgets.formats.writing import write_files_atomically
from elicit_widgets.room import link_cards
from elicit_widgets.room.admin_client import RoomAdminClient
from elicit_widgets.room.credential_store import RoomCredentialStore, ServerOptions
from elicit_widgets.room.network import parse_public_address
from elicit_widgets.room.server import RoomServer
from elicit_widgets.study.argument_checks import with_method_argument_validation
from elicit_widgets.study.study import Study

FilePath = str | os.PathLike[str]


@with_method_argument_validation
class Room(RoomAdminClient):
    """Serves each expert their interview by link, until `close` or the end of a `with` block.

    To lead the panel and share its answers, use the study's `open_questions`, `close_questions`,
    `reveal_to_all` and `share`.

    Args:
        study: The study that stores the answers. If it has a file, links survive a restart.
        network: Whether to listen on all of this machine's interfaces, instead of loopback only.
        port: The TCP port. By default it is the one that this study last used, or any free one.
        certificate: The path of a PEM certificate, with which the room is served over HTTPS.
        key: The path of the certificate's private key, as a PEM file.
        address: The public base URL of the links, for a proxy or a certificate's host name.

    Examples:
        >>> import elicit_widgets as ew
        >>> with ew.Room(ew.Study()) as room:
        ...     room.link("E1").startswith("http://127.0.0.1:")
        True
    """

    def __init__(
        self,
        study: Study,
        *,
        network: bool = False,
        port: int | None = None,
        certificate: FilePath | None = None,
        key: FilePath | None = None,
        address: str | None = None,
    ) -> None:
        with translate_write_errors("The room's temporary directory"):
            self._temp_directory = None if study.path else tempfile.TemporaryDirectory()
        super().__init__(
            study,
            RoomCredentialStore(Path(self._temp_directory.name)) if self._temp_directory else None,
        )
        certificate, key = (
            str(Path(path).expanduser().absolute()) if path else "" for path in (certificate, key)
        )
        options = ServerOptions(
            bool(network), port, certificate, key, parse_public_address(address or "")
        )
        # A separate instance keeps the server thread from mutating the caller's study.
        server_study = Study(study.path) if study.path else study
        self._server = RoomServer(server_study, copy(self.store), options)
        self._thread = threading.Thread(target=self._server.run, name="elicit room", daemon=True)
        self._thread.start()

    def __repr__(self) -> str:
        return f"<Room at {self.address}>" if self._thread.is_alive() else "<Room, closed>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def write_links(self, path: FilePath) -> None:
        """Write every expert's personal link to a file.

        Args:
            path: An .html file for printable QR cards, or a .csv file for a mail merge.

        Examples:
            >>> import elicit_widgets as ew
            >>> with ew.Room(ew.simulated_workshop(experts=2)) as room:
            ...     room.write_links("links.csv")
        """
        target = Path(path).expanduser()
        write_files_atomically(
            {target: link_cards.render_links_file(self, target.suffix)}, self.study, overwrite=False
        )

    def wait(self) -> None:
        """Block until the room is closed, for example from a dashboard.

        Examples:
            >>> import threading
            >>> import elicit_widgets as ew
            >>> room = ew.Room(ew.Study())
            >>> threading.Timer(0.1, room.close).start()
            >>> room.wait()
        """
        while self._thread.is_alive():
            self._thread.join(0.5)  # Windows cannot interrupt a join without a timeout

    def _interrupt(self) -> None:
        """Stop the server, so that the dashboard offers to reopen the room."""
        self._server.is_interrupted = self._server.is_stopping = True

    def close(self) -> None:
        """Stop the server. Open pages keep their input, and reconnect if the room reopens.

        Examples:
            >>> import elicit_widgets as ew
            >>> room = ew.Room(ew.Study())
            >>> room.close()
            >>> room
            <Room, closed>
        """
        self._server.is_stopping = True
        self.wait()
        if self._temp_directory:
            self._temp_directory.cleanup()
