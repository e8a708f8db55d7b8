import { setTimeout as sleep } from "node:timers/promises";

import { checkTimeout } from "./checks.js";
import { Connection, type Attempt } from "./connection.js";
import { closedError, hasCode, SeqdError, timedOut } from "./errors.js";
import type { CallOptions, ClientOptions } from "./types.js";

export const retryPauseMs = 25;
/** How long a node may keep a key waiting in one attempt. */
export const patienceMs = 1000;
/** Half of the calls that a node allows on a connection by default, so that long polls leave room for commits. */
const maxUnfolded = 5000;

type Ask<T> = (node: Connection, attempt: Attempt) => Promise<T>;

/** When a call gives up, on the clock of `performance.now()`. */
export interface Limit {
  deadline: number;
  signal: AbortSignal | undefined;
}

/** Chooses where calls go. Any node answers any key, so a wrong choice costs only time. */
export class Nodes {
  readonly timeout: number;
  readonly #all: Connection[];
  #current: Connection;
  #lastTried: Connection;
  #unfolded = 0;
  #closed = false;
  /** Until then, some keys are thought to have no owner. */
  troubledUntil = 0;

  constructor(addresses: string[], options: ClientOptions) {
    this.timeout = checkTimeout(options.timeout ?? 15_000);
    this.#all = addresses.map((address) => new Connection(address, options));
    this.#current = this.#lastTried = this.#all.reduce((first) => first);
  }

  limit(options: CallOptions | undefined): Limit {
    const timeout = options?.timeout === undefined ? this.timeout : checkTimeout(options.timeout);
    return { deadline: performance.now() + timeout, signal: options?.signal };
  }

  /** The node for a new call. Keeping to one makes for the largest batches. */
  usual(): Connection {
    if (this.#current.shunnedUntil > performance.now()) this.#current = this.#after(this.#current);
    return this.#current;
  }

  /** The node for a call that keeps failing. These take turns, since the usual one may be cut off from an owner. */
  another(): Connection {
    this.#lastTried = this.#after(this.#lastTried);
    return this.#lastTried;
  }

  /** The next node that is not shunned, or else the one that failed longest ago. */
  #after(node: Connection): Connection {
    const now = performance.now();
    const at = this.#all.indexOf(node) + 1;
    return [...this.#all.slice(at), ...this.#all.slice(0, at)].reduce((best, other) =>
      Math.max(other.shunnedUntil, now) < Math.max(best.shunnedUntil, now) ? other : best);
  }

  /** A node that serves takes over from one that replies, but only with failures. */
  served(node: Connection): void {
    node.shunnedUntil = 0;
    node.servedAt = performance.now();
    if (this.#current.servedAt < node.servedAt - patienceMs) this.#current = node;
  }

  /** Repeats a call that is not folded until it succeeds, fails for good or reaches its limit. */
  async persist<T>(limit: Limit, ask: Ask<T>): Promise<T> {
    if (this.#unfolded >= maxUnfolded) {
      throw new SeqdError("RESOURCE_EXHAUSTED", `${maxUnfolded} calls that are not folded are in progress; use a batch or a watcher`);
    }
    this.#unfolded++;
    try {
      return await this.#repeat(limit, ask);
    } finally {
      this.#unfolded--;
    }
  }

  async #repeat<T>({ deadline, signal }: Limit, ask: Ask<T>): Promise<T> {
    let last: SeqdError | undefined;
    for (let tries = 0; ; tries++) {
      this.checkOpen();
      signal?.throwIfAborted();
      const left = deadline - performance.now();
      if (left <= 0) throw timedOut(last);
      const node = tries < 2 ? this.usual() : this.another();
      try {
        // The time grows, because a narrow generator may need long for a large count.
        const timeout = Math.min(left, patienceMs * 2 ** Math.min(tries, 2));
        const answer = await ask(node, { timeout, hurried: timeout < patienceMs, signal });
        this.served(node);
        return answer;
      } catch (error) {
        if (!hasCode(error, "UNAVAILABLE")) throw error;
        last = error;
      }
      if (tries > 0) await sleep(retryPauseMs);
    }
  }

  checkOpen(): void {
    if (this.#closed) throw closedError();
  }

  close(): void {
    this.#closed = true;
    for (const node of this.#all) node.close();
  }
}
