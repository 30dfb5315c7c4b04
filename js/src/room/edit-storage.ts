import sodium from "libsodium-wrappers";
import { EditAnswer } from "../screen/types";
import { EditStorage } from "../screen/unsaved-edits";

/**
 * Creates a storage in localStorage, which outlasts the tab `viewId`. Its entries are named and
 * encrypted with keys derived from the link's `secret`, so only that link can find or read them.
 * Its methods require `sodium.ready`.
 */
export function createEncryptedEditStorage(secret: string, viewId: string): EditStorage {
  const deriveKey = (subkeyId: number) =>
    sodium.crypto_kdf_derive_from_key(
      sodium.crypto_secretbox_KEYBYTES,
      subkeyId,
      "ew-edits",
      sodium.crypto_generichash(sodium.crypto_kdf_KEYBYTES, secret, null),
    );
  const getNamePrefix = () => `elicit-unsent ${sodium.to_hex(deriveKey(1))} `;
  const loadedEntries = new Map<string, string>();

  function encryptEdits(edits: EditAnswer[]): string {
    const nonce = sodium.randombytes_buf(sodium.crypto_secretbox_NONCEBYTES);
    const ciphertext = sodium.crypto_secretbox_easy(JSON.stringify(edits), nonce, deriveKey(2));
    return `${sodium.to_base64(nonce)} ${sodium.to_base64(ciphertext)}`;
  }

  function decryptEdits(entry: string): EditAnswer[] {
    const [nonce, ciphertext] = entry.split(" ").map((part) => sodium.from_base64(part));
    return JSON.parse(sodium.crypto_secretbox_open_easy(ciphertext, nonce, deriveKey(2), "text"));
  }

  return {
    loadEdits() {
      const prefix = getNamePrefix();
      for (const name of Object.keys(localStorage).filter((key) => key.startsWith(prefix)))
        loadedEntries.set(name, localStorage.getItem(name)!);
      return [...loadedEntries.values()].flatMap(decryptEdits);
    },
    saveEdits(edits) {
      const ownName = getNamePrefix() + viewId;
      if (edits.length) localStorage.setItem(ownName, encryptEdits(edits));
      else localStorage.removeItem(ownName);
      // Another open tab may have added an edit to its entry since it was loaded.
      for (const [name, entry] of loadedEntries)
        if (localStorage.getItem(name) === entry) localStorage.removeItem(name);
      loadedEntries.clear();
    },
  };
}
