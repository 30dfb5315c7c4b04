"""The room's resource limits. docs/room.md states each of them."""

MAX_MESSAGE_BYTES = 128 * 1024  # js/src/room/room-transport.ts has it too
MESSAGES_PER_SECOND = 60  # per expert. Every 4 KB of a message counts as one more message.
MESSAGE_BURST = 200
MAX_CONNECTIONS = 1500
MAX_UNAUTHENTICATED = 250  # connections that have not yet sent a secret or a join code
AUTH_TIMEOUT_SECONDS = 10
MAX_TABS_PER_EXPERT = 4
MAX_JOIN_REQUESTS = 200
RECONNECT_GRACE_SECONDS = 30  # how long a disconnected join request stays listed
MAX_NAME_LENGTH = 80
