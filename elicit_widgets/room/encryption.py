"""Encrypts a WebSocket with libsodium's key exchange (`crypto_kx`) and secret stream.

Both ends generate a key pair for each connection. Every frame is binary:

1. The client sends its public key.
2. The server sends its public key, followed by the header of its stream.
3. The client sends the header of its stream.
4. Each later frame is one message of its sender's stream.

The keys are not authenticated, since a party that could replace them could also replace the page.
js/src/room/encryption.ts is the client.
"""

from nacl import bindings as sodium
from nacl.exceptions import CryptoError


class EncryptionError(Exception):
    """Raised for a frame that is malformed, altered, replayed or out of order."""


class ServerCipher:
    """Holds the server's end of one connection's two secret streams.

    Attributes:
        is_established: Whether the handshake is complete, so that frames are messages.
    """

    def __init__(self) -> None:
        self.is_established = False
        self._receive_key = b""
        self._push_state = sodium.crypto_secretstream_xchacha20poly1305_state()
        self._pull_state = sodium.crypto_secretstream_xchacha20poly1305_state()

    def advance_handshake(self, frame: bytes) -> bytes | None:
        """Process the client's handshake `frame`, and return the reply frame if there is one."""
        try:
            if not self._receive_key:
                return self._exchange_keys(frame)
            sodium.crypto_secretstream_xchacha20poly1305_init_pull(
                self._pull_state, frame, self._receive_key
            )
        except CryptoError as error:
            raise EncryptionError("The handshake frame is invalid.") from error
        self.is_established = True
        return None

    def _exchange_keys(self, client_public_key: bytes) -> bytes:
        public_key, secret_key = sodium.crypto_kx_keypair()
        self._receive_key, transmit_key = sodium.crypto_kx_server_session_keys(
            public_key, secret_key, client_public_key
        )
        return public_key + sodium.crypto_secretstream_xchacha20poly1305_init_push(
            self._push_state, transmit_key
        )

    def encrypt_message(self, plaintext: bytes) -> bytes:
        """Return the frame for `plaintext`. Frames must be sent in the order of these calls."""
        if not self.is_established:
            raise EncryptionError("The handshake is incomplete.")
        return sodium.crypto_secretstream_xchacha20poly1305_push(self._push_state, plaintext)

    def decrypt_frame(self, frame: bytes) -> bytes:
        """Return the plaintext of `frame`, which must be the next one in the client's stream."""
        try:
            return sodium.crypto_secretstream_xchacha20poly1305_pull(self._pull_state, frame)[0]
        except CryptoError as error:
            raise EncryptionError("The frame failed authentication.") from error
