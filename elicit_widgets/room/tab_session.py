"""The server-side session of one browser tab, which survives a dropped connection."""

import logging
from collections import deque
from time import monotonic
from typing import NamedTuple, Protocol

from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.room.credential_store import AccessToken, ExpertPresence
from elicit_widgets.study.study import Study
from elicit_widgets.training.classroom.session import create_interview_session
from elicit_widgets.ui import commands

_MAX_COMMANDS_PER_BATCH = 4  # per tab, so that other tabs are not starved
_COMMAND_FAILED_MESSAGE = "That could not be done. Your saved answers are safe."


class RoomClientConnection(Protocol):
    """The interface of a connection to a browser."""

    def send_screen(self) -> None:
        """Send the tab's screen as soon as the browser can receive it."""

    def send_storage_status(self, has_error: bool) -> None:
        """Tell the browser whether saving the study currently fails."""

    def reject_client(self, message: str) -> None:
        """Send `message` and close the connection, so that the browser does not reconnect."""

    def close_connection(self) -> None:
        """Close the connection. The browser may reconnect."""

    def authenticate_client(self) -> None:
        """Start a session, wait for admission or reject the client, according to its secret."""


class NumberedCommand(NamedTuple):
    """A command with its sequence number. `command` is None if it could not be decoded."""

    number: int
    command: commands.Command | None


class BrowserTabSession:
    """The expert session and command queue of one browser tab.

    Attributes:
        last_received: The sequence number of the last command that was queued.
        last_committed: The sequence number of the last command whose effects are on disk.
        rendered_revision: The study's revision when the tab's screen was last built.
    """

    def __init__(self, token: AccessToken, expert: str) -> None:
        self.token, self.expert = token, expert
        self.session: InterviewSession | None = None
        self.connection: RoomClientConnection | None = None
        self.last_seen = monotonic()
        self.queue: deque[NumberedCommand] = deque()
        self.last_received = self.last_committed = self.rendered_revision = 0
        self._uncommitted_count = 0

    def enqueue_command(self, command: NumberedCommand) -> None:
        """Queue `command`, unless it is a duplicate that was resent after a dropped connection."""
        if command.number > self.last_received:
            self.last_received = command.number
            self.queue.append(command)

    def execute_commands(self, study: Study) -> None:
        """Execute the next queued commands, inside the caller's transaction on `study`.

        The commands stay in the queue until `acknowledge_commands_and_send_screen`.
        """
        batch = list(self.queue)[:_MAX_COMMANDS_PER_BATCH]
        self._uncommitted_count = len(batch)
        if self.session is None:
            self.session = create_interview_session(
                study, self.token.resolve_expert_id(study.state) or self.expert
            )
        try:
            for _, command in batch or [NumberedCommand(0, commands.RetrySavesAndReload())]:
                if command is None:
                    self.session.show_error(_COMMAND_FAILED_MESSAGE)
                else:
                    self.session.handle_command(command)
            if self.connection is None:
                self.session.commit_active_edit()
        except Exception:
            logging.getLogger(__name__).exception("An expert's command failed")
            self.session = create_interview_session(study, self.session.expert)
            self.session.show_error(_COMMAND_FAILED_MESSAGE)
        self.expert, self.rendered_revision = self.session.expert, study.state.revision

    def acknowledge_commands_and_send_screen(self) -> None:
        """Dequeue the commands that have been committed, and send the updated screen."""
        for _ in range(self._uncommitted_count):
            self.last_committed = self.queue.popleft().number
        if self.connection:
            self.connection.send_screen()

    def get_presence(self, tab_count: int) -> ExpertPresence:
        if self.session is None or self.session.shows_briefing:
            return ExpertPresence("briefing", "", tab_count)
        question_id = self.session.current_question_id
        return ExpertPresence("question" if question_id else "end", question_id or "", tab_count)
