"""The Room tab's lists of join requests, experts and personal links."""

from collections.abc import Callable
from functools import partial

from elicit_widgets.formatting import format_count
from elicit_widgets.room import link_cards
from elicit_widgets.room.admin_client import RoomAdminClient
from elicit_widgets.room.credential_store import ExpertPresence
from elicit_widgets.ui.blocks import (
    Block,
    CopyableText,
    HorizontalContainer,
    Image,
    StyledContainer,
    Text,
)
from elicit_widgets.ui.form_page import FormPage

_PAGE_SIZE, _MAX_VISIBLE_REQUESTS = 50, 12
_NEW_EXPERT_OPTION = "\nnew"  # no expert has this id


class RoomParticipantList:
    """Lists a room's join requests and experts, with controls to admit them and manage links."""

    def __init__(
        self, page: FormPage, client: RoomAdminClient, download_file: Callable[[str, bytes], None]
    ) -> None:
        self._page, self._client, self._download_file = page, client, download_file
        self._first_index = 0
        self._link_expert_id = self._revoking_expert_id = ""  # link shown; revocation to confirm

    def compose_join_requests(self, *, show_names: bool) -> list[Block]:
        client, page = self._client, self._page
        if not (requests := self._client.get_connected_join_requests()):
            return []
        blocks: list[Block] = [Text(f"Waiting to join ({len(requests)})", "heading")]
        names = [name.casefold() for name in requests.values()]
        new_name_numbers = [
            number
            for number, name in requests.items()
            if not client.find_matching_expert(name) and names.count(name.casefold()) == 1
        ]
        if len(new_name_numbers) > 1:
            admit = partial(self._admit_join_requests, new_name_numbers)
            label = f"Admit the {len(new_name_numbers)} with new names"
            blocks.append(
                page.create_button(f"admit {new_name_numbers}", label, admit, "admit all")
            )
        for number, name in list(requests.items())[:_MAX_VISIBLE_REQUESTS]:
            blocks.append(
                self._compose_named_request_row(number, name)
                if show_names
                else self._compose_anonymous_request_row(number, number in new_name_numbers)
            )
        return [
            StyledContainer("waiting", "card", [*blocks, *page.build_message_blocks("admit all")])
        ]

    def _admit_join_requests(self, numbers: list[int]) -> None:
        for number in numbers:
            self._client.admit(number)

    def _compose_anonymous_request_row(self, number: int, is_new: bool) -> HorizontalContainer:
        row_id = f"joiner {number}"
        control: Block = Text(
            "Say who this is under Room ▸ People, outside presentation mode.", "quiet"
        )
        if is_new:
            control = self._page.create_button(
                f"admit {number}", "Admit", partial(self._client.admit, number), row_id
            )
        return HorizontalContainer(
            row_id, [Text(f"Number {number}"), control, *self._page.build_message_blocks(row_id)]
        )

    def _compose_named_request_row(self, number: int, name: str) -> StyledContainer:
        client, page, row_id = self._client, self._page, f"joiner {number}"
        matching_expert = client.find_matching_expert(name)
        options = {_NEW_EXPERT_OPTION: f"{name} (a new expert)"}
        if matching_expert:
            options = {"": "Choose…", _NEW_EXPERT_OPTION: f"{name} {number} (a new expert)"}
        options |= {expert: expert for expert in client.study.state.experts}
        selected = page.unsaved_text.get(row_id, next(iter(options)))
        expert = {_NEW_EXPERT_OPTION: f"{name} {number}" if matching_expert else None}.get(
            selected, selected
        )
        text_blocks: list[Block] = [
            Text(name, "heading"),
            Text(f"Their screen shows number {number}."),
        ]
        if selected in client.study.state.experts or (matching_expert and not selected):
            existing_expert = selected or matching_expert
            connected_note = ", who is connected now" if existing_expert in client.present else ""
            text_blocks.append(
                Text(
                    f"As {existing_expert}{connected_note}, they could read and change those "
                    f"answers.",
                    "quiet",
                )
            )
        controls: list[Block] = [
            page.create_menu(row_id, "Admit as", options, next(iter(options))),
            page.create_button(
                (
f"admit {number} as {selected}"
), "Admit", partial(client.admit, number, expert), row_id,
                primary=True, enabled=bool(selected), name=f"Admit {name}",
            ),
            page.create_button(
                f"refuse {number}", "Turn away", partial(client.turn_away, number), row_id,
                name=f"Turn away {name}",
            ),
        ]  # fmt: skip
        return StyledContainer(
            row_id,
            "item",
            [
                StyledContainer("words", "text-block", text_blocks),
                HorizontalContainer("steps", controls),
                *page.build_message_blocks(row_id),
            ],
        )

    def compose(self) -> list[Block]:
        page, state = self._page, self._client.study.state
        experts = list(state.experts)
        if not experts:
            message = (
                "No experts yet. They can join by the code, or you can list them under Prepare."
            )
            return [Text(message, "note")]
        toolbar: list[Block] = [
            Text("Personal links", "heading"),
            page.create_button(
                "cards",
                "QR cards to print",
                partial(self._download_personal_links, ".html"),
                "files",
            ),
            page.create_button(
                "table",
                "Table for a mail merge",
                partial(self._download_personal_links, ".csv"),
                "files",
            ),
        ]
        self._first_index = min(self._first_index, (len(experts) - 1) // _PAGE_SIZE * _PAGE_SIZE)
        presence, experts_with_links = (
            self._client.present,
            self._client.get_expert_ids_with_links(),
        )
        rows: list[Block] = [
            self._compose_expert_row(expert, presence.get(expert), expert in experts_with_links)
            for expert in experts[self._first_index : self._first_index + _PAGE_SIZE]
        ]
        return [
            HorizontalContainer("files", toolbar),
            *page.build_message_blocks("files"),
            StyledContainer("people", "list", rows),
            *page.create_pager(
                self._first_index, _PAGE_SIZE, len(experts), partial(setattr, self, "_first_index")
            ),
        ]

    def _download_personal_links(self, suffix: str) -> None:
        self._download_file(f"links{suffix}", link_cards.render_links_file(self._client, suffix))

    def _describe_expert_status(self, expert: str, presence: ExpertPresence | None) -> str:
        state = self._client.study.state
        question_ids = [question.id for question in state.list_included_questions()]
        answered_count = sum(
            state.get_valid_answer(expert, question_id) is not None for question_id in question_ids
        )
        progress = f"{answered_count} of {len(question_ids)} answered."
        if presence is None:
            return f"○ Not connected. {progress}"
        end_label = "waiting for you" if state.is_led else "at the end"
        page_labels = {
            "briefing": "on the briefing",
            "question": f"on {presence.question_id}",
            "end": end_label,
        }
        tabs_note = (
            f" in {format_count(presence.tab_count, 'tab')}" if presence.tab_count > 1 else ""
        )
        return f"● Connected{tabs_note}, {page_labels[presence.page]}. {progress}"

    def _compose_expert_row(
        self, expert: str, presence: ExpertPresence | None, has_link: bool
    ) -> StyledContainer:
        page, row_id = self._page, f"person {expert}"
        is_link_visible = self._link_expert_id == expert and has_link
        label = "Hide link" if is_link_visible else "Show link" if has_link else "Make link"
        toggle_link = partial(self._ensure_and_show_link, "" if is_link_visible else expert)
        revoke = partial(setattr, self, "_revoking_expert_id", expert)
        buttons: list[Block] = [
            page.create_button(
                f"link {row_id}", label, toggle_link, row_id, name=f"{label} for {expert}"
            ),
            page.create_button(
                f"revoke {row_id}",
                "Revoke",
                revoke,
                row_id,
                enabled=has_link,
                name=f"Revoke {expert}",
            ),
        ]
        text_blocks: list[Block] = [
            Text(expert, "heading"),
            Text(self._describe_expert_status(expert, presence)),
        ]
        blocks: list[Block] = [
            StyledContainer("words", "text-block", text_blocks),
            HorizontalContainer("steps", buttons),
        ]
        if is_link_visible:
            link = self._client.link(expert)
            qr_image = Image(link_cards.render_qr_code(link), f"A QR code of the link for {expert}")
            blocks.append(
                StyledContainer(
                    "link", "join", [qr_image, CopyableText(row_id, f"Link for {expert}", link)]
                )
            )
        if self._revoking_expert_id == expert:
            blocks += self._compose_revoke_confirmation(expert, row_id)
        return StyledContainer(row_id, "item", [*blocks, *page.build_message_blocks(row_id)])

    def _ensure_and_show_link(self, expert: str) -> None:
        """Show the link of `expert`, creating it if needed. An empty `expert` hides the link."""
        if expert:
            self._client.link(expert)
        self._link_expert_id = expert

    def _compose_revoke_confirmation(self, expert: str, row_id: str) -> list[Block]:
        def revoke_link() -> None:
            self._client.revoke(expert)
            self._revoking_expert_id = ""

        buttons: list[Block] = [
            self._page.create_button(
                f"end {row_id}", "Revoke the link", revoke_link, row_id, primary=True
            ),
            self._page.create_button(
                "keep the link", "Cancel", partial(setattr, self, "_revoking_expert_id", "")
            ),
        ]
        warning = (
            f"The link of {expert} will stop working, and their page will close. Answers stay."
        )
        return [Text(warning, "warning"), HorizontalContainer("confirm", buttons)]
