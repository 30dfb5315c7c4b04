"""The client's end of the room's encryption, which shares no code with the server's."""

import json

from nacl import bindings as sodium
from nacl.utils import random


class ClientCipher:
    """Holds a client's key pair and its end of one connection's two secret streams."""

    def __init__(self, secret_key=None):
        self._secret_key = secret_key or random(sodium.crypto_kx_SECRET_KEY_BYTES)
        self.public_key = sodium.crypto_scalarmult_base(self._secret_key)
        self._push_state = sodium.crypto_secretstream_xchacha20poly1305_state()
        self._pull_state = sodium.crypto_secretstream_xchacha20poly1305_state()

    def complete_handshake(self, frame):
        """Derive the keys from the server's handshake `frame`, and return the client's header."""
        key_length = sodium.crypto_kx_PUBLIC_KEY_BYTES
        receive_key, transmit_key = sodium.crypto_kx_client_session_keys(
            self.public_key, self._secret_key, frame[:key_length]
        )
        sodium.crypto_secretstream_xchacha20poly1305_init_pull(
            self._pull_state, frame[key_length:], receive_key
        )
        return sodium.crypto_secretstream_xchacha20poly1305_init_push(
            self._push_state, transmit_key
        )

    def encrypt_message(self, message):
        """Return the frame for `message`, which is a string or a JSON-serializable value."""
        text = message if isinstance(message, str) else json.dumps(message)
        return sodium.crypto_secretstream_xchacha20poly1305_push(self._push_state, text.encode())

    def decrypt_frame(self, frame):
        return sodium.crypto_secretstream_xchacha20poly1305_pull(self._pull_state, frame)[
            0
        ].decode()
