/** Times are in milliseconds. */
export interface ClientOptions {
  /** A bearer token. Without `tls` it travels in the clear. */
  token?: string | undefined;
  /** `true` trusts the authorities that Node.js does. */
  tls?: boolean | TlsOptions | undefined;
  /** How long a call goes on trying. The default, 15,000, outlasts a failover. */
  timeout?: number | undefined;
  /** How long a write holds its ID, up to 60,000. The default is 5,000. A slower write is renumbered. */
  hold?: number | undefined;
  /** How many keys may await each kind of answer before more are refused. The default is 200,000. */
  maxPending?: number | undefined;
}

/** Certificates and keys are PEM text, not paths. */
export interface TlsOptions {
  ca?: string | Uint8Array | undefined;
  cert?: string | Uint8Array | undefined;
  key?: string | Uint8Array | undefined;
  /** The name that the nodes' certificates have, if it is not their address. */
  serverName?: string | undefined;
}

export interface CallOptions {
  /** In place of the client's. */
  timeout?: number | undefined;
  /** Rejects the call with the signal's reason. An ID may have been taken all the same. */
  signal?: AbortSignal | undefined;
}

export interface SyncOptions extends CallOptions {
  /** Wait for up to this long, at most 60,000, while the cursor is current. The timeout starts after it. */
  wait?: number | undefined;
}

/** A generator whose layout has a shard field needs one of these two. */
export interface GenerateOptions extends CallOptions {
  shard?: number | undefined;
  shardKey?: string | undefined;
}

export interface Taken {
  id: number;
  /** The ID before this one may never have been issued. */
  jumped: boolean;
}

/**
 * The verdict on a cursor. `UNKNOWN` is `BEHIND` after a jump, when there may be nothing to fetch.
 * `AHEAD` is for a cursor that did not come from this cluster.
 */
export type State = "CURRENT" | "BEHIND" | "UNKNOWN" | "AHEAD";

/** The reader fetches the IDs above its cursor up to `settled`, and then moves its cursor there. */
export interface SyncResult {
  state: State;
  /** At least every ID issued before the call, and below every ID asked for after it. */
  max: number;
  /** The highest ID with no open hold at or below it. */
  settled: number;
  /** False after a jump, until the key's next ID: `max` may then never have been issued. */
  exact: boolean;
}

export interface Cursor {
  key: string;
  cursor: number;
}

export interface Held {
  readonly key: string;
  readonly id: number;
}

export interface Change {
  key: string;
  /** The latest that is known. Values in between may have been skipped. */
  settled: number;
  state: State;
}

/**
 * Follows many keys over one stream, through any outage. Iterating throws only what a retry cannot mend,
 * and leaving the loop closes the watcher.
 */
export interface Watcher extends AsyncIterable<Change> {
  /** Watches a key, or replaces its cursor. A key that is not current is reported at once. */
  add(key: string, cursor: number): void;
  remove(key: string): void;
  /** Ends the iteration. */
  close(): void;
}

/** One of `ids` and `uuids` is filled. */
export interface Generated {
  ids: bigint[];
  uuids: string[];
  /** The UUIDs stand in for numbers, which the generator could not make. */
  fallback: boolean;
}

/** A field that the layout lacks is 0, and a segment has only `plain`. */
export interface Decoded {
  time: Date | undefined;
  datacenter: number;
  worker: number;
  shard: number;
  sequence: number;
  /** The ID before an opaque generator permuted it, and otherwise the ID itself. */
  plain: bigint;
}
