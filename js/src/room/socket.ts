/** An encrypted WebSocket client that reconnects. The server is room/websocket_handler.py. */

import { ClientCipher, encryptionReady } from "./encryption";
import { ClientMessage, ServerMessage } from "./messages";

const PING_AFTER_MS = 3000; // idle time before a ping is sent
const IDLE_TIMEOUT_MS = 10_000; // a network failure does not always fire a close event
const MAX_BACKOFF_MS = 3000;

export class ReconnectingSocket {
  private webSocket: WebSocket | null = null;
  private cipher: ClientCipher | null = null;
  private lastMessageTime = 0;
  private failureCount = 0;
  private reconnectTimer?: number;
  private heartbeatTimer = window.setInterval(() => this.checkHeartbeat(), 1000);
  private isStopped = false;

  constructor(
    private onOpen: () => void,
    private onMessage: (message: ServerMessage) => void,
    private onDisconnect: () => void,
  ) {
    addEventListener("online", () => this.reconnectIfNeeded());
    addEventListener("offline", () => this.scheduleReconnect());
    document.addEventListener("visibilitychange", () => this.reconnectIfNeeded());
    this.connect();
  }

  /** Sends `message` as encrypted JSON. Returns false unless the handshake is complete. */
  sendMessage(message: ClientMessage): boolean {
    if (this.webSocket?.readyState !== WebSocket.OPEN || !this.cipher?.isEstablished) return false;
    this.sendFrame(this.cipher.encryptMessage(JSON.stringify(message, replaceLoneSurrogates)));
    return true;
  }

  stop(): void {
    this.isStopped = true;
    clearInterval(this.heartbeatTimer);
    this.closeSocket();
  }

  private connect(): void {
    this.closeSocket();
    const url = new URL("encrypted-socket", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = (this.webSocket = new WebSocket(url));
    this.lastMessageTime = Date.now();
    socket.binaryType = "arraybuffer";
    socket.onopen = () => void encryptionReady.then(() => this.startHandshake(socket));
    socket.onclose = () => this.scheduleReconnect();
    socket.onmessage = ({ data }) => this.handleFrame(new Uint8Array(data));
  }

  private startHandshake(socket: WebSocket): void {
    if (socket !== this.webSocket) return; // it closed while libsodium was loading
    this.cipher = new ClientCipher();
    this.sendFrame(this.cipher.publicKey);
  }

  private sendFrame(frame: Uint8Array): void {
    this.webSocket?.send(frame as Uint8Array<ArrayBuffer>);
  }

  /** Completes the handshake or delivers a message. An invalid `frame` closes the connection. */
  private handleFrame(frame: Uint8Array): void {
    this.lastMessageTime = Date.now();
    let plaintext: string | null = null;
    try {
      if (this.cipher!.isEstablished) plaintext = this.cipher!.decryptFrame(frame);
      else this.sendFrame(this.cipher!.completeHandshake(frame));
    } catch {
      return this.scheduleReconnect();
    }
    if (plaintext === null) return this.onOpen();
    this.failureCount = 0;
    this.onMessage(JSON.parse(plaintext));
  }

  private closeSocket(): void {
    clearTimeout(this.reconnectTimer);
    if (!this.webSocket) return;
    this.webSocket.onopen = this.webSocket.onclose = this.webSocket.onmessage = null;
    this.webSocket.close();
    this.webSocket = this.cipher = null;
  }

  /** Closes the socket and retries with exponential backoff. Jitter spreads out the clients. */
  private scheduleReconnect(): void {
    if (this.isStopped) return;
    this.closeSocket();
    const delay =
      Math.min(MAX_BACKOFF_MS, 300 * 2 ** this.failureCount++) * (0.5 + Math.random() / 2);
    this.reconnectTimer = window.setTimeout(() => this.connect(), delay);
    this.onDisconnect();
  }

  private checkHeartbeat(): void {
    if (!this.webSocket || document.hidden) return; // timers are throttled in a hidden tab
    const idleTime = Date.now() - this.lastMessageTime;
    if (idleTime > IDLE_TIMEOUT_MS) this.scheduleReconnect();
    else if (idleTime > PING_AFTER_MS) this.sendMessage({ type: "Ping" });
  }

  /** Checks the connection immediately, when the page becomes visible or goes online. */
  private reconnectIfNeeded(): void {
    if (this.isStopped || document.hidden) return;
    if (this.webSocket) this.checkHeartbeat();
    if (!this.webSocket) this.connect();
  }
}

/** A JSON replacer for lone UTF-16 surrogates, which would make the server reject the message. */
function replaceLoneSurrogates(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value;
}
