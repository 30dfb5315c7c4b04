"""Server-side authentication and rate limiting of the room's connections."""

import re
from collections import defaultdict
from time import monotonic

from elicit_widgets.errors import InputError
from elicit_widgets.room import limits
from elicit_widgets.room.credential_store import (
    AccessToken,
    JoinRequest,
    RoomCredentialStore,
    generate_secret,
    is_same_secret,
)
from elicit_widgets.room.tab_session import RoomClientConnection
from elicit_widgets.study.values import parse_id


class TokenBucket:
    """Limits a client's message rate to `limits.MESSAGES_PER_SECOND`, with short bursts allowed."""

    def __init__(self) -> None:
        self._tokens, self._refilled_at = float(limits.MESSAGE_BURST), monotonic()

    def try_consume(self, byte_count: int) -> bool:
        """Deduct the cost of a message of `byte_count` bytes, and return whether it is allowed."""
        now = monotonic()
        refill = (now - self._refilled_at) * limits.MESSAGES_PER_SECOND
        self._tokens, self._refilled_at = min(limits.MESSAGE_BURST, self._tokens + refill), now
        cost = 1 + byte_count / 4096
        if cost > self._tokens:
            return False
        self._tokens -= cost
        return True


class Authenticator:
    """Verifies secrets and join codes, and tracks the connections that are not yet admitted.

    Attributes:
        unauthenticated: The opening time of each connection that has sent no credentials yet.
        pending: The connection of each join request whose page is open.
        token_buckets: The rate limiters by secret, so that reconnecting does not reset a limit.
    """

    def __init__(self, store: RoomCredentialStore) -> None:
        self.store = store
        self.unauthenticated: dict[RoomClientConnection, float] = {}
        self.pending: dict[JoinRequest, RoomClientConnection] = {}
        self._disconnected_at: dict[JoinRequest, float] = {}
        self.token_buckets: dict[str, TokenBucket] = defaultdict(TokenBucket)

    def find_credential(self, secret: str) -> AccessToken | JoinRequest | None:
        """Return the access token or join request that has `secret`, or None."""
        credentials = self.store.read_credentials()
        candidates: list[AccessToken | JoinRequest] = [
            *credentials.tokens,
            *credentials.join_requests,
        ]
        matches = [
            candidate for candidate in candidates if is_same_secret(candidate.secret, secret)
        ]
        return matches[0] if matches else None

    def validate_join_code(self, code: str) -> None:
        """Raise `InputError` unless `code` is the join code, ignoring case, spaces and hyphens."""
        if not is_same_secret(
            self.store.read_credentials().join_code, re.sub(r"[\s-]", "", code).upper()
        ):
            raise InputError("That is not this room's code. Check it, or ask the facilitator.")

    def add_join_request(self, name: str) -> JoinRequest:
        """Queue a join request for `name`. A full queue evicts its oldest disconnected request."""
        if (
            len(name := parse_id(name, "a person")) > limits.MAX_NAME_LENGTH
            or not name.isprintable()
        ):
            raise InputError(f"Give a name of up to {limits.MAX_NAME_LENGTH} ordinary characters.")
        with self.store.edit_credentials() as credentials:
            if len(credentials.join_requests) >= limits.MAX_JOIN_REQUESTS:
                disconnected = [
                    request for request in credentials.join_requests if request not in self.pending
                ]
                if not disconnected:
                    raise InputError("Too many people are waiting. Try again in a moment.")
                credentials.join_requests.remove(disconnected[0])
            credentials.join_count += 1
            credentials.join_requests.append(
                JoinRequest(generate_secret(), name, credentials.join_count)
            )
            return credentials.join_requests[-1]

    def pop_decided_join_connections(self) -> list[RoomClientConnection]:
        """Remove and return the connections whose join requests have been accepted or rejected."""
        unresolved = set(self.store.read_credentials().join_requests)
        return [
            self.pending.pop(request) for request in list(self.pending) if request not in unresolved
        ]

    def untrack_connection(self, connection: RoomClientConnection) -> None:
        self.unauthenticated.pop(connection, None)
        for request in [request for request, other in self.pending.items() if other is connection]:
            del self.pending[request]
            self._disconnected_at[request] = monotonic()

    def list_waiting_numbers(self) -> list[int]:
        """Return the numbers of the join requests whose pages are open or have just disconnected.

        Otherwise a reload would remove the Admit button while the facilitator clicks it.
        """
        deadline = monotonic() - limits.RECONNECT_GRACE_SECONDS
        self._disconnected_at = {
            request: time for request, time in self._disconnected_at.items() if time > deadline
        }
        return sorted({request.number for request in (*self.pending, *self._disconnected_at)})

    def list_connections_to_evict(self) -> list[RoomClientConnection]:
        """Return the unauthenticated connections that have timed out or exceed the limit.

        The oldest go first, so that idle connections cannot lock an expert out.
        """
        surplus = len(self.unauthenticated) - limits.MAX_UNAUTHENTICATED
        deadline = monotonic() - limits.AUTH_TIMEOUT_SECONDS
        entries = enumerate(self.unauthenticated.items())
        return [
            connection
            for index, (connection, opened_at) in entries
            if index < surplus or opened_at < deadline
        ]
