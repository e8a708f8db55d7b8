import { checkCursor } from "./checks.js";
import type { Connection, Duplex } from "./connection.js";
import { SeqdError } from "./errors.js";
import { stateOf } from "./exchanges.js";
import { SequenceService, type WatchRequestSchema, type WatchResponse, type WatchResponseSchema } from "./gen/seqd/v1/sequence_pb.js";
import { retryPauseMs, type Nodes } from "./nodes.js";
import type { Change, Watcher } from "./types.js";

/** Three of a node's pulses. */
const silenceMs = 3000;
/** Keeps a request small enough that a node need not queue it for memory. */
const requestKeys = 500;

export class StreamWatcher implements Watcher {
  readonly #cursors = new Map<string, number>();
  /** At most one change for each key, so a slow reader costs no more memory. */
  readonly #news = new Map<string, Change>();
  /** The keys to add or remove on the open stream. It is undefined until a stream has answered. */
  #unsent: Set<string> | undefined;
  #stream: Duplex<typeof WatchRequestSchema, typeof WatchResponseSchema> | undefined;
  #sending = false;
  #reconnect: NodeJS.Timeout | undefined;
  /** When a run of nodes that lack `Watch` began. */
  #unimplementedSince: number | undefined;
  #ending: { error: SeqdError | undefined } | undefined;
  #sleepers: (() => void)[] = [];

  constructor(private readonly nodes: Nodes, private readonly onEnd: () => void) {
    this.#follow(nodes.usual());
  }

  add(key: string, cursor: number): void {
    checkCursor(key, cursor);
    if (this.#ending) throw this.#ending.error ?? new SeqdError("CLOSED", "the watcher is closed");
    this.#cursors.set(key, cursor);
    this.#changed(key);
  }

  remove(key: string): void {
    const watched = this.#cursors.delete(key);
    if (watched) this.#changed(key);
  }

  close(): void {
    this.end(undefined);
  }

  end(error: SeqdError | undefined): void {
    if (this.#ending) return;
    this.#ending = { error };
    this.#cursors.clear();
    this.#news.clear();
    clearTimeout(this.#reconnect);
    this.#stream?.cancel();
    this.#wake();
    this.onEnd();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Change, void> {
    try {
      while (!this.#ending) {
        if (this.#news.size === 0) await new Promise<void>((resolve) => this.#sleepers.push(resolve));
        for (const change of this.#news.values()) {
          this.#news.delete(change.key);
          yield change;
        }
      }
      if (this.#ending.error) throw this.#ending.error;
    } finally {
      this.close();
    }
  }

  #wake(): void {
    for (const wake of this.#sleepers.splice(0)) wake();
  }

  #changed(key: string): void {
    this.#news.delete(key);
    this.#unsent?.add(key);
    this.#sendSoon();
  }

  #follow(node: Connection): void {
    const silence = setTimeout(() => stream.cancel(), silenceMs);
    const stream = node.duplex(SequenceService.method.watch, (reply) => {
      silence.refresh();
      if (!this.#unsent) {
        this.#unsent = new Set(this.#cursors.keys());
        this.#sendSoon();
      }
      this.#hear(reply);
    }, (status) => {
      clearTimeout(silence);
      this.#stream = this.#unsent = undefined;
      // A sound node also ends a stream, when a key's owner is away.
      if (!this.#ending) this.#recover(node.failure(status, true));
    });
    stream.on("drain", () => this.#sendSoon());
    this.#stream = stream;
  }

  #recover(error: SeqdError): void {
    const now = performance.now();
    this.#unimplementedSince = error.code === "UNIMPLEMENTED" ? (this.#unimplementedSince ?? now) : undefined;
    const upgrading = this.#unimplementedSince !== undefined && now - this.#unimplementedSince < this.nodes.timeout;
    if (error.code === "UNAVAILABLE" || upgrading) this.#reconnect = setTimeout(() => this.#follow(this.nodes.another()), retryPauseMs);
    else this.end(error);
  }

  /** Judges each change by the key's present cursor, which may have been replaced since it was sent. */
  #hear({ changes }: WatchResponse): void {
    for (const change of changes) {
      const { key } = change;
      const cursor = this.#cursors.get(key);
      const settled = Number(change.settled);
      let state = stateOf(change.state);
      if (cursor === undefined || settled === cursor || (settled < cursor && state !== "AHEAD")) continue;
      if (settled > cursor && state === "AHEAD") state = "UNKNOWN";
      // The reader has yet to hear that it must drop its cursor.
      if (this.#news.get(key)?.state === "AHEAD") state = "AHEAD";
      this.#cursors.set(key, settled);
      this.#news.set(key, { key, settled, state });
    }
    if (this.#news.size > 0) this.#wake();
  }

  #sendSoon(): void {
    if (this.#sending) return;
    this.#sending = true;
    setImmediate(() => {
      this.#sending = false;
      this.#send();
    });
  }

  /** Removals go first, to make room. While the stream is full, changes to a key replace each other in `#unsent`. */
  #send(): void {
    const stream = this.#stream;
    if (!stream || !this.#unsent || stream.writableNeedDrain) return;
    const unsent = [...this.#unsent];
    this.#unsent.clear();
    for (const remove of [true, false]) {
      const all = unsent.filter((key) => this.#cursors.has(key) !== remove);
      for (let at = 0; at < all.length; at += requestKeys) {
        const keys = all.slice(at, at + requestKeys);
        stream.write({ keys, remove, cursors: remove ? [] : keys.map((key) => BigInt(this.#cursors.get(key) ?? 0)) });
      }
    }
  }
}
