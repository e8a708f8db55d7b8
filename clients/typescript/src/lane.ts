import { randomUUID } from "node:crypto";

import type { Attempt, Connection } from "./connection.js";
import { closedError, hasCode, SeqdError, timedOut } from "./errors.js";
import { patienceMs, retryPauseMs, type Limit, type Nodes } from "./nodes.js";

/** A crowd is split so that its batches overlap: while the node answers one, another's callers run. */
const maxFold = 128;
/** Each of new calls and retries may have this many batches in flight. */
const depth = 16;
/**
 * A reply waits for its slowest key. So while some keys have no owner, new calls get only this long, and the
 * keys that fail wait on in batches of their own. It is not the rule, since a node that gives up on a
 * forwarded key may burn its ID.
 */
const hurriedMs = 50;

export interface Item {
  key: string;
  /** The cursor or the held ID, in a lane that has one. */
  number: number;
}

export interface Request extends Attempt {
  items: readonly Item[];
  idempotencyKey: string;
}

/** One attempt at a batch. It ends within a bounded time, and has an outcome for each item. */
export type Exchange<R> = (node: Connection, request: Request) => Promise<(R | SeqdError)[]>;

interface Call<R> extends Item, Limit {
  resolve: (result: R) => void;
  reject: (error: unknown) => void;
  done: boolean;
  /** Why its last attempt failed. */
  last: SeqdError | undefined;
}

interface Queue<R> {
  /** A call joins only a batch that has not been sent: a node may have answered any other before the call began. */
  batches: Call<R>[][];
  flying: number;
}

/** Folds concurrent calls of one kind into batches, and retries them. */
export class Lane<R> {
  readonly #fresh: Queue<R> = { batches: [], flying: 0 };
  readonly #retries: Queue<R> = { batches: [], flying: 0 };
  readonly #flying = new Set<Call<R>[]>();
  /** These have failed, and join the retries at the next tick. */
  #resting: Call<R>[] = [];
  #pending = 0;
  #flushing = false;
  /** One timer stands in for a timer and a listener on each call. */
  #ticker: NodeJS.Timeout | undefined;

  constructor(private readonly nodes: Nodes, private readonly maxPending: number, private readonly exchange: Exchange<R>) {}

  /** Throws unless so many more calls would be let in. */
  admit(count: number, { signal }: Limit): void {
    this.nodes.checkOpen();
    signal?.throwIfAborted();
    if (this.#pending + count > this.maxPending) {
      throw new SeqdError("RESOURCE_EXHAUSTED", `${this.#pending} keys await an answer, and maxPending is ${this.maxPending}`);
    }
  }

  call(key: string, number: number, limit: Limit): Promise<R> {
    return new Promise((resolve, reject) => {
      this.admit(1, limit);
      this.#pending++;
      enqueue(this.#fresh, { key, number, deadline: limit.deadline, signal: limit.signal, resolve, reject, done: false, last: undefined });
      this.#flushSoon();
    });
  }

  #flushSoon(): void {
    if (this.#flushing) return;
    this.#flushing = true;
    this.#ticker ??= setInterval(() => this.#tick(), retryPauseMs);
    setImmediate(() => {
      this.#flushing = false;
      this.#flush(this.#fresh);
      this.#flush(this.#retries);
    });
  }

  #flush(queue: Queue<R>): void {
    while (queue.flying < depth && queue.batches.length > 0) {
      const calls = this.#alive(queue.batches.shift() ?? [], performance.now());
      if (calls.length > 0) void this.#fly(queue, calls);
    }
  }

  async #fly(queue: Queue<R>, calls: Call<R>[]): Promise<void> {
    const fresh = queue === this.#fresh;
    let idempotencyKey = randomUUID();
    this.#flying.add(calls);
    queue.flying++;
    const hurried = fresh && this.nodes.troubledUntil > performance.now();
    let failed = await this.#attempt(fresh ? this.nodes.usual() : this.nodes.another(), calls, idempotencyKey, hurried);
    queue.flying--;
    if (queue.batches.length > 0) this.#flushSoon();
    if (fresh && failed.length > 0) {
      // The same idempotency key recovers the holds of a lost reply. But a node counts the repeats of a key by
      // position, so without an earlier repeat, a later one would be given that one's ID.
      const gone = new Set(calls.filter((call) => call.done).map((call) => call.key));
      if (failed.some((call) => gone.has(call.key))) idempotencyKey = randomUUID();
      failed = await this.#attempt(this.nodes.usual(), failed, idempotencyKey, false);
    }
    this.#flying.delete(calls);
    this.#resting.push(...failed);
  }

  /** Returns the calls that are to be tried again. */
  async #attempt(node: Connection, calls: Call<R>[], idempotencyKey: string, hurried: boolean): Promise<Call<R>[]> {
    const timeout = Math.min(hurried ? hurriedMs : patienceMs, Math.ceil(this.nodes.timeout / 2));
    let outcomes: (R | SeqdError)[];
    let replied = true;
    try {
      outcomes = await this.exchange(node, { items: calls, idempotencyKey, timeout, hurried });
    } catch (error) {
      replied = false;
      outcomes = calls.map(() => (error instanceof SeqdError ? error : new SeqdError("UNKNOWN", String(error))));
    }
    let stuck = 0;
    calls.forEach((call, i) => {
      const outcome = outcomes[i] ?? new SeqdError("UNKNOWN", `${node.address} answered too few keys`);
      if (!(outcome instanceof SeqdError)) this.#end(call, call.resolve, outcome);
      else if (outcome.code !== "UNAVAILABLE") this.#end(call, call.reject, outcome);
      if (hasCode(outcome, "UNAVAILABLE")) {
        call.last = outcome;
        stuck++;
      }
    });
    if (replied && stuck < calls.length) this.nodes.served(node);
    // A hurried failure proves nothing, and would keep the hurry going by itself.
    if (replied && stuck > 0 && !hurried) this.nodes.troubledUntil = performance.now() + 2 * patienceMs;
    return stuck > 0 ? this.#alive(calls, performance.now()) : [];
  }

  #end<T>(call: Call<R>, settle: (value: T) => void, value: T): void {
    if (call.done) return;
    call.done = true;
    this.#pending--;
    settle(value);
  }

  /** Ends the calls that have reached their limits, and returns those that go on. */
  #alive(calls: Call<R>[], now: number): Call<R>[] {
    for (const call of calls) {
      if (call.done) continue;
      if (call.signal?.aborted) this.#end(call, call.reject, call.signal.reason);
      else if (call.deadline <= now) this.#end(call, call.reject, timedOut(call.last));
    }
    return calls.filter((call) => !call.done);
  }

  #tick(): void {
    for (const call of this.#resting) enqueue(this.#retries, call);
    this.#resting = [];
    // The replies that arrived while this process was busy are read first.
    const now = performance.now();
    setImmediate(() => {
      for (const calls of this.#flying) this.#alive(calls, now);
      for (const queue of [this.#fresh, this.#retries]) {
        queue.batches = queue.batches.map((calls) => this.#alive(calls, now)).filter((calls) => calls.length > 0);
      }
    });
    if (this.#pending > 0) this.#flushSoon();
    else this.#stopTicking();
  }

  #stopTicking(): void {
    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }

  close(): void {
    const error = closedError();
    for (const calls of [...this.#flying, ...this.#fresh.batches, ...this.#retries.batches, this.#resting]) {
      for (const call of calls) this.#end(call, call.reject, error);
    }
    this.#stopTicking();
  }
}

function enqueue<R>({ batches }: Queue<R>, call: Call<R>): void {
  const last = batches.at(-1);
  if (last && last.length < maxFold) last.push(call);
  else batches.push([call]);
}
