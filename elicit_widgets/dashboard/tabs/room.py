"""The Room tab: the server's controls, the join code, the participants and the agenda."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from elicit_widgets.dashboard.components.agenda import QuestionAccessList
from elicit_widgets.dashboard.components.room_participants import RoomParticipantList
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_count
from elicit_widgets.room import detached, link_cards, network
from elicit_widgets.room.admin_client import RoomAdminClient
from elicit_widgets.room.credential_store import ServerOptions
from elicit_widgets.study.study import Study
from elicit_widgets.ui.blocks import (
    Block,
    CollapsibleSection,
    HorizontalContainer,
    Image,
    StyledContainer,
    Text,
)
from elicit_widgets.ui.form_page import FormPage

_SUBTAB_LABELS = {
    "people": "People",
    "questions": "Lead and share",
    "projector": "For the projector",
}
_ACCESS_LABELS = {"computer": "This computer only", "network": "This network"}
_HELP_TEXT = (
    "In the room, each expert answers on their own phone or laptop, with live feedback and no "
    "access to the truths. They need no account and install nothing."
)


def _parse_port(text: str) -> int | None:
    if text.strip() and not (text.strip().isdecimal() and 0 < int(text) < 65536):
        raise InputError("A port is a whole number from 1 to 65535.")
    return int(text) if text.strip() else None


class RoomTab(FormPage):
    """Opens, configures and closes the room, and shows its participants and agenda.

    Args:
        download_file: Makes the browser save a file, given its name's suffix and its contents.
        is_presenting: Returns whether names must be hidden.
    """

    def __init__(
        self,
        study: Study,
        download_file: Callable[[str, bytes], None],
        is_presenting: Callable[[], bool] = bool,
    ) -> None:
        super().__init__(study)
        self.client, self._is_presenting = RoomAdminClient(study), is_presenting
        self._subtab = "people"
        self._participants, self._agenda = (
            RoomParticipantList(self, self.client, download_file),
            QuestionAccessList(self),
        )

    def get_unsaved_text_backup(self) -> dict[str, Any]:
        """Return the page's unsaved state without its typed text, which is not worth restoring."""
        return super().get_unsaved_text_backup() | {"unsaved_text": {}}

    def show_join_requests(self) -> None:
        """Select a subtab that lists the join requests first."""
        self._subtab = "questions" if self._is_presenting() else "people"

    @property
    def is_projected(self) -> bool:
        """Whether the subtab for the projector is selected."""
        return self._subtab == "projector"

    def get_non_study_state_key(self) -> object:
        """Return the room's credentials and status, which change the page but not the study."""
        return self.client.store.read_credentials(), self.client.store.get_running_server_status()

    def build_blocks(self) -> list[Block]:
        is_open = self.client.store.get_running_server() is not None
        subtabs = {
            key: label for key, label in _SUBTAB_LABELS.items() if is_open or key != "projector"
        }
        if self._is_presenting() and is_open:
            del subtabs["people"]
        subtab = self._subtab if self._subtab in subtabs else list(subtabs)[-1 if is_open else 0]
        subtab_buttons: list[Block] = [
            self.create_button(
                f"show {key}", label, partial(setattr, self, "_subtab", key), primary=key == subtab
            )
            for key, label in subtabs.items()
        ]
        blocks: list[Block] = [
            StyledContainer(
                "bar",
                "toolbar",
                [
                    StyledContainer("parts", "segments", subtab_buttons),
                    self._compose_open_close_row(is_open),
                ],
            ),
            *self.build_message_blocks("switch"),
        ]
        if storage_error := self.client.store.get_running_server_status().storage_error:
            blocks.append(Text(f"The room cannot save answers. {storage_error}", "error"))
        show_names = not self._is_presenting() and subtab != "projector"
        requests = self._participants.compose_join_requests(show_names=show_names)
        if subtab != "projector":
            blocks += requests
        if subtab == "questions":
            return [*blocks, *self._agenda.compose()]
        if subtab == "projector":
            if network.is_loopback_only(self._get_server_options()):
                blocks.append(Text(self.client.exposure, "warning"))
            # The requests follow the code, so that they cannot push it off the screen.
            return [*blocks, self._compose_join_instructions("projector"), *requests]
        if not is_open:
            if not self.study.state.questions:
                blocks.append(
                    Text("The study has no questions yet. Add some under Prepare.", "note")
                )
            return [*blocks, Text(_HELP_TEXT), *self._compose_network_settings()]
        header = StyledContainer(
            "top",
            "pair",
            [
                StyledContainer("reach", "text-block", self._compose_network_settings()),
                self._compose_join_instructions("join"),
            ],
        )
        return [*blocks, header, *self._participants.compose()]

    def _compose_open_close_row(self, is_open: bool) -> HorizontalContainer:
        if not is_open:
            return HorizontalContainer(
                "switch",
                [
                    self.create_button(
                        "open", "Open the room", self.open_room, "switch", primary=True
                    )
                ],
            )
        close = partial(detached.stop_room_server, self.client)
        connected = Text(
            f"Open, with {format_count(len(self.client.present), 'expert')} connected", "quiet"
        )
        return HorizontalContainer(
            "switch", [connected, self.create_button("close", "Close the room", close, "switch")]
        )

    def open_room(self) -> None:
        detached.open_room(self.client)

    def _get_server_options(self) -> ServerOptions:
        server_info = self.client.store.get_running_server()
        return server_info.options if server_info else self.client.store.read_credentials().options

    def _save_options_and_restart_room(self, **changes: Any) -> None:
        """Save `changes` to the options, and restart an open room. Experts' pages reconnect."""
        options = msgspec.structs.replace(self._get_server_options(), **changes)
        was_open = self.client.store.get_running_server() is not None
        network.create_ssl_context(options)
        with self.client.store.edit_credentials() as credentials:
            credentials.options = options
        if was_open:
            detached.stop_room_server(self.client)
            self.open_room()

    def _set_link_host(self, host: str) -> None:
        with self.client.store.edit_credentials() as credentials:
            credentials.host = host

    def _apply_typed_server_options(self) -> None:
        self._save_options_and_restart_room(
            certificate=self.get_field_text("certificate"),
            key=self.get_field_text("key"),
            address=network.parse_public_address(self.get_field_text("address")),
            port=_parse_port(self.get_field_text("port")),
        )
        self.unsaved_text.clear()
        self.show_message("apply", "Applied.")

    def _compose_network_settings(self) -> list[Block]:
        options = self._get_server_options()
        blocks: list[Block] = [
            self.create_menu(
                "reach",
                "Who can reach the room",
                _ACCESS_LABELS,
                "network" if options.network else "computer",
                lambda access: self._save_options_and_restart_room(network=access == "network"),
                radios=True,
            ),
            *self.build_message_blocks("reach"),
            Text(network.describe_network_exposure(options), "note"),
        ]
        if options.network and not options.address:
            blocks += self._compose_link_host_menu()
        fields: list[Block] = [
            self.create_field(
                "certificate", "Certificate file", options.certificate, hint="fullchain.pem"
            ),
            self.create_field("key", "Its private key", options.key, hint="privkey.pem"),
            self.create_field(
                "address", "Public address", options.address, hint="https://example.org/room/"
            ),
            self.create_field("port", "Port", str(options.port or ""), hint="Any free one"),
        ]
        advanced = [
            StyledContainer("fields", "fields", fields),
            self.create_button("apply", "Apply", self._apply_typed_server_options),
        ]
        return [
            *blocks,
            CollapsibleSection(
                "more",
                "Certificate, proxy and port",
                [*advanced, *self.build_message_blocks("apply")],
            ),
        ]

    def _compose_link_host_menu(self) -> list[Block]:
        labels = {
            address: f"{address} ({interface})"
            for address, interface in network.get_non_loopback_addresses().items()
        }
        if not labels:
            return [Text("This computer is on no network just now.", "error")]
        if len(labels) == 1:
            return []
        selected = self.client.store.read_credentials().host
        selected = selected if selected in labels else next(iter(labels))
        return [self.create_menu("host", "Links lead to", labels, selected, self._set_link_host)]

    def _compose_join_instructions(self, style: str) -> StyledContainer:
        client = self.client
        text_blocks: list[Block] = [
            Text("To join, scan this, or go to"),
            Text(client.address, "heading"),
            Text("and give the code"),
            Text(client.join_code, "heading"),
        ]
        if style == "join":
            text_blocks += [
                self.create_button("code", "Change the code", client.change_code),
                *self.build_message_blocks("code"),
            ]
        qr_image = Image(
            link_cards.render_qr_code(client.join_link), "A QR code for joining the room"
        )
        return StyledContainer(
            style, style, [qr_image, StyledContainer("words", "text-block", text_blocks)]
        )
