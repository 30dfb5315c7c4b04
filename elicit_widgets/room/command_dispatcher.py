"""Executes the commands of all browser tabs in batches, with one disk write per batch."""

import asyncio
import logging
from collections import defaultdict
from itertools import islice
from time import monotonic

from elicit_widgets.errors import InputError, StorageError
from elicit_widgets.room import limits
from elicit_widgets.room.credential_store import AccessToken, ExpertPresence, RoomCredentials
from elicit_widgets.room.tab_session import BrowserTabSession, NumberedCommand, RoomClientConnection
from elicit_widgets.study import events
from elicit_widgets.study.storage.database import use_short_lock_timeout
from elicit_widgets.study.study import Study

REVOKED_MESSAGE = "This link does not work any more. Ask the facilitator for a new one."
_TOO_MANY_TABS_MESSAGE = (
    "Your questions are open in several other tabs. Reload this one to go on here."
)
_RENDER_ERROR_MESSAGE = "Your questions cannot be shown. Please tell the facilitator."
_MAX_PENDING_TABS, _MAX_STALE_TABS = 16, 3  # per batch
_SESSION_TTL_SECONDS = 1800  # how long a disconnected tab keeps its undo and what-if state
_PER_EXPERT_EVENTS = (
    events.AnswerRecorded,
    events.ResumeQuestionSet,
    events.ConsentRecorded,
    events.TruthsRevealed,
    events.FeedbackViewed,
)


class CommandDispatcher:
    """Owns the session of each browser tab, and schedules its commands and redraws.

    Attributes:
        storage_error: Why the study currently cannot be saved, or "" if it can.
    """

    def __init__(self, study: Study) -> None:
        self.study, self.storage_error = study, ""
        self._tabs: dict[tuple[str, str], BrowserTabSession] = {}
        self._pending_tabs: dict[BrowserTabSession, None] = {}
        self._stale_tabs: dict[BrowserTabSession, None] = {}
        self._seen_revision = study.state.revision
        self._work_available = asyncio.Event()

    def connect_tab(
        self, token: AccessToken, expert: str, tab_id: str, connection: RoomClientConnection
    ) -> BrowserTabSession:
        """Attach `connection` to the session for `tab_id`, creating it if needed, and return it.

        The browser chooses `tab_id`. If `expert` has too many tabs, the least recently used
        is dropped, with disconnected tabs first.
        """
        tab = self._tabs.pop((token.secret, tab_id), None) or BrowserTabSession(token, expert)
        if tab.connection:
            tab.connection.reject_client(_TOO_MANY_TABS_MESSAGE)
        expert_tabs = {key: other for key, other in self._tabs.items() if other.expert == expert}
        if len(expert_tabs) >= limits.MAX_TABS_PER_EXPERT:
            self._drop_tab(
                min(
                    expert_tabs,
                    key=lambda key: (bool(expert_tabs[key].connection), expert_tabs[key].last_seen),
                ),
                _TOO_MANY_TABS_MESSAGE,
            )
        self._tabs[token.secret, tab_id], tab.connection, tab.last_seen = (
            tab,
            connection,
            monotonic(),
        )
        self._enqueue_tab(tab, self._pending_tabs)
        return tab

    def disconnect_tab(self, tab: BrowserTabSession, connection: RoomClientConnection) -> None:
        """Detach `connection` from `tab`, and schedule the saving of any edit in progress."""
        if tab.connection is connection:
            tab.connection, tab.last_seen = None, monotonic()
            if tab.session and tab.session.is_editing:
                self._enqueue_tab(tab, self._pending_tabs)

    def enqueue_command(self, tab: BrowserTabSession, command: NumberedCommand) -> None:
        tab.enqueue_command(command)
        tab.last_seen = monotonic()
        self._enqueue_tab(tab, self._pending_tabs)

    def _enqueue_tab(self, tab: BrowserTabSession, queue: dict[BrowserTabSession, None]) -> None:
        queue[tab] = None
        self._work_available.set()

    def _drop_tab(self, key: tuple[str, str], message: str) -> None:
        """Discard the session under `key`, and close its connection with `message`."""
        tab = self._tabs.pop(key)
        self._pending_tabs.pop(tab, None)
        self._stale_tabs.pop(tab, None)
        connection, tab.connection = tab.connection, None
        if connection:
            connection.reject_client(message)

    async def run(self) -> None:
        """Process batches until cancelled, retrying every second after a storage error."""
        while True:
            await self._work_available.wait()
            self._work_available.clear()
            self._process_batch()
            await asyncio.sleep(1 if self.storage_error else 0)
            if self._pending_tabs or self._stale_tabs:
                self._work_available.set()

    def _process_batch(self) -> None:
        """Execute a batch of tabs' commands in one transaction, then acknowledge them."""
        batch: list[BrowserTabSession] = []
        try:
            with use_short_lock_timeout(), self.study.transaction():
                self._schedule_stale_tab_redraws()
                stale = (tab for tab in self._stale_tabs if tab not in self._pending_tabs)
                batch = [
                    *islice(self._pending_tabs, _MAX_PENDING_TABS),
                    *islice(stale, _MAX_STALE_TABS),
                ]
                batch = [tab for tab in batch if self._execute_commands_or_drop_tab(tab)]
        except (StorageError, InputError) as error:
            for tab in batch:
                tab.session = None  # its state assumes that the write succeeded
            self._set_and_broadcast_storage_error(str(error))
            return
        self._set_and_broadcast_storage_error("")
        for tab in batch:
            self._pending_tabs.pop(tab, None)
            self._stale_tabs.pop(tab, None)
            tab.acknowledge_commands_and_send_screen()
            if tab.queue:
                self._pending_tabs[tab] = None
        self._schedule_stale_tab_redraws()

    def _execute_commands_or_drop_tab(self, tab: BrowserTabSession) -> bool:
        """Execute the commands of `tab`. If it is revoked or fails, drop it and return False."""
        message = REVOKED_MESSAGE
        if tab.token.resolve_expert_id(self.study.state):
            try:
                tab.execute_commands(self.study)
                return True
            except Exception:
                logging.getLogger(__name__).exception("An expert's screen could not be made")
                message = _RENDER_ERROR_MESSAGE
        self._pending_tabs.pop(tab, None)
        self._stale_tabs.pop(tab, None)
        for key in [key for key, other in self._tabs.items() if other is tab]:
            self._drop_tab(key, message)
        return False

    def _set_and_broadcast_storage_error(self, error: str) -> None:
        """Record `error`, or clear it if it is empty, and notify the connected tabs."""
        if error or self.storage_error:
            for tab in self._tabs.values():
                if tab.connection:
                    tab.connection.send_storage_status(bool(error))
        if error != self.storage_error:
            message = f"The room cannot save answers. {error}"
            logging.getLogger(__name__).warning(message if error else "The room is saving again.")
        self.storage_error = error

    def _schedule_stale_tab_redraws(self) -> None:
        """Schedule a redraw of each connected tab that new events affect.

        An expert's answer changes no other expert's screen, so only that expert's tabs are redrawn.
        """
        history = self.study.state.events
        last_global, last_by_expert = -1, {}
        for index in range(self._seen_revision, len(history)):
            event = history[index].event
            if isinstance(event, _PER_EXPERT_EVENTS):
                last_by_expert[event.expert] = index
            elif not isinstance(event, events.ExpertAdded):
                last_global = index
        self._seen_revision = len(history)
        if last_global >= 0 or last_by_expert:
            for tab in self._tabs.values():
                if tab.connection and tab.rendered_revision <= max(
                    last_global, last_by_expert.get(tab.expert, -1)
                ):
                    self._enqueue_tab(tab, self._stale_tabs)

    def refresh_study_and_schedule_redraws(self) -> bool:
        """Load the facilitator's events and schedule redraws. Return False if the read fails."""
        try:
            with use_short_lock_timeout():
                self.study.refresh_state()
        except StorageError, InputError:
            self._work_available.set()  # the next write will report the error
            return False
        self._schedule_stale_tab_redraws()
        if self.storage_error:
            self._work_available.set()
        return True

    def drop_revoked_tabs(self, credentials: RoomCredentials) -> None:
        valid_secrets = {token.secret for token in credentials.tokens}
        for key in [key for key in self._tabs if key[0] not in valid_secrets]:
            self._drop_tab(key, REVOKED_MESSAGE)

    def refresh_editing_and_drop_expired_tabs(self) -> None:
        """Refresh tabs with an edit in progress, and drop expired sessions.

        Call it every second.
        """
        for key, tab in list(self._tabs.items()):
            if tab.session and tab.session.is_editing:
                self._enqueue_tab(tab, self._stale_tabs)
            elif (
                not tab.connection
                and not tab.queue
                and monotonic() - tab.last_seen > _SESSION_TTL_SECONDS
            ):
                self._drop_tab(key, "")

    def get_presence_by_expert(self) -> dict[str, ExpertPresence]:
        """Return the presence of each connected expert, taken from their most recently used tab."""
        tabs: dict[str, list[BrowserTabSession]] = defaultdict(list)
        for tab in sorted(self._tabs.values(), key=lambda tab: tab.last_seen):
            if tab.connection:
                tabs[tab.expert].append(tab)
        return {
            expert: expert_tabs[-1].get_presence(len(expert_tabs))
            for expert, expert_tabs in tabs.items()
        }
