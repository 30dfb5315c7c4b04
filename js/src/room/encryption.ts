/** The client of room/encryption.py, which describes the handshake. */

/*! Includes libsodium.js. Copyright (c) 2015-2026 Ahmad Ben Mrad, Frank Denis and Ryan Lester.
Permission to use, copy, modify, and/or distribute this software for any purpose with or without fee
is hereby granted, provided that the above copyright notice and this permission notice appear in all
copies. (ISC license) */
import sodium, { type StateAddress } from "libsodium-wrappers";

/** Resolves once `ClientCipher` can be used. Rejects if the browser does not run WebAssembly. */
export const encryptionReady: Promise<void> = sodium.ready;

/** The client's end of one connection's two secret streams. */
export class ClientCipher {
  private keyPair = sodium.crypto_kx_keypair();
  private streams: { push: StateAddress; pull: StateAddress } | null = null;

  get publicKey(): Uint8Array {
    return this.keyPair.publicKey;
  }

  get isEstablished(): boolean {
    return this.streams !== null;
  }

  /** Derives the keys from the server's handshake `frame`, and returns the client's stream header. */
  completeHandshake(frame: Uint8Array): Uint8Array {
    const { sharedRx, sharedTx } = sodium.crypto_kx_client_session_keys(
      this.keyPair.publicKey,
      this.keyPair.privateKey,
      frame.subarray(0, sodium.crypto_kx_PUBLICKEYBYTES),
    );
    const serverHeader = frame.subarray(sodium.crypto_kx_PUBLICKEYBYTES);
    const pull = sodium.crypto_secretstream_xchacha20poly1305_init_pull(serverHeader, sharedRx);
    const { state, header } = sodium.crypto_secretstream_xchacha20poly1305_init_push(sharedTx);
    this.streams = { push: state, pull };
    return header;
  }

  /** Returns the frame for `plaintext`. It is synchronous, so it works while the page unloads. */
  encryptMessage(plaintext: string): Uint8Array {
    return sodium.crypto_secretstream_xchacha20poly1305_push(
      this.streams!.push,
      plaintext,
      null,
      sodium.crypto_secretstream_xchacha20poly1305_TAG_MESSAGE,
    );
  }

  /** Returns the plaintext of `frame`. Throws if it is altered, replayed or out of order. */
  decryptFrame(frame: Uint8Array): string {
    const result = sodium.crypto_secretstream_xchacha20poly1305_pull(
      this.streams!.pull,
      frame,
      null,
    );
    if (!result) throw new Error("The frame failed authentication.");
    return sodium.to_string(result.message);
  }
}
