"""Administration of a room: personal links, join requests and connected experts.

The client works from any process, and communicates with the server only through the credential
store.
"""

from collections.abc import Iterable

from elicit_widgets.errors import InputError
from elicit_widgets.room import network
from elicit_widgets.room.credential_store import (
    AccessToken,
    ExpertPresence,
    JoinRequest,
    RoomCredentialStore,
    RunningServerInfo,
    generate_join_code,
    generate_secret,
)
from elicit_widgets.study.study import Study


class RoomAdminClient:
    """Manages the personal links, join code and join requests of a study's room."""

    def __init__(self, study: Study, store: RoomCredentialStore | None = None) -> None:
        self.study, self.store = study, store or RoomCredentialStore.from_study(study)

    def _require_running_server(self) -> RunningServerInfo:
        """Return the running server's details, or raise `InputError` if the room is not open."""
        if (server_info := self.store.get_running_server()) is None:
            raise InputError("The room is not open.")
        return server_info

    @property
    def address(self) -> str:
        """The URL of the room's page, which asks for the join code."""
        server_info = self._require_running_server()
        return network.get_base_url(
            server_info.options, server_info.port, self.store.read_credentials().host
        )

    @property
    def exposure(self) -> str:
        """A description of who can reach the room, and of what its encryption protects against."""
        return network.describe_network_exposure(self._require_running_server().options)

    @property
    def join_code(self) -> str:
        """The code with which anyone can request to join, formatted as XXXX-XXXX."""
        code = self.store.read_credentials().join_code
        return f"{code[:4]}-{code[4:]}"

    @property
    def join_link(self) -> str:
        """The shared URL with the join code. Visitors enter a name there, and wait for `admit`."""
        return f"{self.address}#join={self.store.read_credentials().join_code}"

    def change_code(self) -> None:
        """Generate a new join code and reject all pending join requests.

        Personal links remain valid.

        Examples:
            >>> import elicit_widgets as ew
            >>> with ew.Room(ew.Study()) as room:
            ...     old_code = room.join_code
            ...     room.change_code()
            ...     room.join_code == old_code
            False
        """
        with self.store.edit_credentials() as credentials:
            credentials.join_code, credentials.join_requests = generate_join_code(), []

    def _get_or_create_links(self, experts: Iterable[str]) -> dict[str, str]:
        """Return the personal link of each of `experts`, creating any missing access tokens."""
        # Browsers never send the URL fragment, so the secret reaches no proxy or log.
        address, state, links = self.address, self.study.get_current_state(), {}
        with self.store.edit_credentials() as credentials:
            tokens = {
                token.resolve_expert_id(state): token for token in reversed(credentials.tokens)
            }
            for expert in experts:
                if expert not in tokens:
                    tokens[expert] = AccessToken(generate_secret(), expert, state.revision)
                    credentials.tokens.append(tokens[expert])
                links[expert] = f"{address}#{tokens[expert].secret}"
        return links

    def link(self, expert: str) -> str:
        """Return an expert's personal link, which stays the same until it is revoked.

        Args:
            expert: The expert's id. An unknown id is added to the study.

        Returns:
            The room's URL, with the expert's secret as its fragment.

        Examples:
            >>> import elicit_widgets as ew
            >>> with ew.Room(ew.Study()) as room:
            ...     room.link("E1") == room.link("E1")
            True
        """
        self._require_running_server()
        expert = self.study.add_expert(expert)
        return self._get_or_create_links([expert])[expert]

    def links(self) -> dict[str, str]:
        """Return the personal link of each expert who is not excluded.

        Returns:
            The links by expert id.

        Examples:
            >>> import elicit_widgets as ew
            >>> with ew.Room(ew.simulated_workshop(experts=2)) as room:
            ...     list(room.links())
            ['Simulated 1', 'Simulated 2']
        """
        state = self.study.get_current_state()
        return self._get_or_create_links(state.list_included_experts())

    def get_connected_join_requests(self) -> dict[int, str]:
        """Return the name in each join request whose page is open, by request number."""
        numbers = self.store.get_running_server_status().pending_numbers
        if not numbers:
            return {}
        return {number: name for number, name in self.waiting.items() if number in numbers}

    def get_expert_ids_with_links(self) -> set[str | None]:
        """Return the ids of the experts who have a personal link, with None for removed experts."""
        return {
            token.resolve_expert_id(self.study.state)
            for token in self.store.read_credentials().tokens
        }

    def revoke(self, expert: str) -> None:
        """Invalidate an expert's links and disconnect their pages. Their answers are kept.

        Args:
            expert: The expert's id. The next call of `link` creates a new link.

        Examples:
            >>> import elicit_widgets as ew
            >>> with ew.Room(ew.Study()) as room:
            ...     old_link = room.link("E1")
            ...     room.revoke("E1")
            ...     room.link("E1") == old_link
            False
        """
        state = self.study.get_current_state()
        state.validate_expert_exists(expert)
        with self.store.edit_credentials() as credentials:
            credentials.tokens = [
                token for token in credentials.tokens if token.resolve_expert_id(state) != expert
            ]

    @property
    def waiting(self) -> dict[int, str]:
        """The name in each pending join request, by the number on the requester's screen."""
        return {
            request.number: request.name for request in self.store.read_credentials().join_requests
        }

    @property
    def present(self) -> dict[str, ExpertPresence]:
        """The current page of each connected expert, by expert id. It is updated every second."""
        return self.store.get_running_server_status().presence

    def find_matching_expert(self, name: str) -> str | None:
        """Return the id of the expert whose id equals or resembles `name`, or None."""
        state = self.study.state
        return name if name in state.experts else state.find_similar_expert(name)

    def _get_join_request(self, requests: list[JoinRequest], number: int) -> JoinRequest:
        for request in requests:
            if request.number == number:
                return request
        raise InputError(f"Nobody with the number {number} is waiting.")

    def admit(self, number: int, expert: str | None = None) -> str:
        """Accept a pending join request.

        Args:
            number: The request's number, which is a key of `waiting`.
            expert: The id to admit the requester as. By default they become a new expert, with the
                name that they entered.

        Returns:
            The expert's id in the study.

        Examples:
            >>> import elicit_widgets as ew
            >>> with ew.Room(ew.Study()) as room:
            ...     [room.admit(number) for number in room.waiting]  # nobody has asked yet
            []
        """
        self.study.refresh_state()
        name = self._get_join_request(self.store.read_credentials().join_requests, number).name
        if expert is None and (matching_expert := self.find_matching_expert(name)):
            raise InputError(f"The study already has {matching_expert!r}. Say who this person is.")
        expert = self.study.add_expert(name if expert is None else expert)
        with self.store.edit_credentials() as credentials:
            request = self._get_join_request(credentials.join_requests, number)
            credentials.join_requests.remove(request)
            credentials.tokens.append(
                AccessToken(request.secret, expert, self.study.state.revision)
            )
        return expert

    def turn_away(self, number: int) -> None:
        """Reject a pending join request.

        Args:
            number: The request's number, which is a key of `waiting`.

        Examples:
            >>> import elicit_widgets as ew
            >>> with ew.Room(ew.Study()) as room:
            ...     for number in room.waiting:
            ...         room.turn_away(number)
        """
        with self.store.edit_credentials() as credentials:
            credentials.join_requests.remove(
                self._get_join_request(credentials.join_requests, number)
            )
