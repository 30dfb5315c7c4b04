"""The notice above every tab when the room has stopped although nobody closed it."""

from contextlib import suppress
from functools import partial

from elicit_widgets.errors import StorageError
from elicit_widgets.room import detached
from elicit_widgets.room.admin_client import RoomAdminClient
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Text
from elicit_widgets.ui.form_page import FormPage

_NOTICE_ID = "interrupted room"
_NOTICE_TEXT = (
    "The room is closed, so experts cannot answer. It was open when JupyterLab or this computer "
    "stopped, or when the study was moved. It reopens with the same links."
)


class InterruptedRoomNotice:
    """Builds the notice and its buttons on `page`."""

    def __init__(self, page: FormPage) -> None:
        self._page, self._is_shown = page, False

    def _is_room_interrupted(self) -> bool:
        with suppress(StorageError):  # the Room tab reports it
            return RoomAdminClient(self._page.study).store.get_interrupted_server() is not None
        return False

    def needs_redraw(self) -> bool:
        return self._is_room_interrupted() != self._is_shown

    def compose(self) -> list[Block]:
        page, self._is_shown = self._page, self._is_room_interrupted()
        blocks: list[Block] = []
        if self._is_shown:
            client = RoomAdminClient(page.study)
            reopen = partial(detached.reopen_interrupted_room, client)
            dismiss = partial(detached.stop_room_server, client)
            buttons: list[Block] = [
                page.create_button(
                    "reopen room", "Reopen the room", reopen, _NOTICE_ID, primary=True
                ),
                page.create_button("leave room closed", "Leave it closed", dismiss, _NOTICE_ID),
            ]
            contents: list[Block] = [
                Text(_NOTICE_TEXT, "warning"),
                HorizontalContainer("buttons", buttons),
            ]
            blocks.append(StyledContainer(_NOTICE_ID, "card", contents))
        return [*blocks, *page.build_message_blocks(_NOTICE_ID)]
