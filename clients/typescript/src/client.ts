import { setTimeout as sleep } from "node:timers/promises";

import { checkBatch, checkCursor, checkInteger, checkKey, invalid, maxBatch, maxWaitMs, parseAddresses } from "./checks.js";
import { closedError, SeqdError, valuesOf } from "./errors.js";
import { ending, syncing, taking } from "./exchanges.js";
import { SequenceService } from "./gen/seqd/v1/sequence_pb.js";
import { Lane } from "./lane.js";
import { Nodes, retryPauseMs } from "./nodes.js";
import type {
  CallOptions, ClientOptions, Cursor, Decoded, Generated, GenerateOptions, Held, SyncOptions, SyncResult, Taken, Watcher,
} from "./types.js";
import { StreamWatcher } from "./watcher.js";
import { write, type WriteLanes } from "./write.js";

/**
 * Talks to one cluster. Share one client: it folds the calls that are made at the same time into batches.
 * A call for many keys is not atomic, and rejects with a `BatchError` if some of them fail.
 */
export class Client {
  readonly #nodes: Nodes;
  readonly #lanes: WriteLanes & { next: Lane<Taken>; sync: Lane<SyncResult> };
  readonly #watchers = new Set<StreamWatcher>();

  /** `addresses` are `host:port`, as a list or with commas between them. The first call connects. */
  constructor(addresses: string | readonly string[], options: ClientOptions = {}) {
    const hold = checkInteger("the hold", options.hold ?? 5000, 1, maxWaitMs);
    const maxPending = checkInteger("maxPending", options.maxPending ?? 2 * maxBatch, 1);
    const nodes = new Nodes(parseAddresses(addresses), options);
    this.#nodes = nodes;
    this.#lanes = {
      next: new Lane(nodes, maxPending, taking(0)),
      held: new Lane(nodes, maxPending, taking(hold)),
      commit: new Lane(nodes, maxPending, ending("commit")),
      abort: new Lane(nodes, maxPending, ending("abort")),
      sync: new Lane(nodes, maxPending, syncing),
    };
  }

  /** Takes an ID that is larger than any that was returned for the key, to any client, before the call began. */
  async next(key: string, options?: CallOptions): Promise<number> {
    checkKey(key);
    return (await this.#lanes.next.call(key, 0, this.#nodes.limit(options))).id;
  }

  /** Takes `count` consecutive IDs, at most 100,000, and returns the first. */
  async nextN(key: string, count: number, options?: CallOptions): Promise<number> {
    return (await this.take(key, count, options)).id;
  }

  /** Takes an ID for each of at most 100,000 keys. A key that repeats gets increasing IDs. */
  async nextBatch(keys: readonly string[], options?: CallOptions): Promise<number[]> {
    const outcomes = await this.#takeEach(keys, options);
    return valuesOf(outcomes.map((outcome) => (outcome.status === "fulfilled" ? { ...outcome, value: outcome.value.id } : outcome)));
  }

  /** Is `nextN`, and also says whether the first ID jumped. */
  async take(key: string, count = 1, options?: CallOptions): Promise<Taken> {
    checkKey(key);
    checkInteger("the count", count, 1, maxBatch);
    const limit = this.#nodes.limit(options);
    if (count === 1) return this.#lanes.next.call(key, 0, limit);
    const request = { key, count: BigInt(count) };
    const { id, jumped } = await this.#nodes.persist(limit, (node, attempt) => node.unary(SequenceService.method.next, request, attempt));
    return { id: Number(id), jumped };
  }

  /** Is `nextBatch`, and also says which IDs jumped. */
  async takeBatch(keys: readonly string[], options?: CallOptions): Promise<Taken[]> {
    return valuesOf(await this.#takeEach(keys, options));
  }

  async #takeEach(given: readonly string[], options: CallOptions | undefined): Promise<PromiseSettledResult<Taken>[]> {
    checkBatch(given, checkKey);
    const keys = [...given];
    const limit = this.#nodes.limit(options);
    this.#lanes.next.admit(keys.length, limit);
    return orderRepeats(keys, await Promise.allSettled(keys.map((key) => this.#lanes.next.call(key, 0, limit))));
  }

  /**
   * Stores one message so that no reader skips it: holds an ID, awaits `store`, and commits. If the hold has
   * ended by then, it calls `store` again with a higher ID. It returns the ID whose commit succeeded.
   *
   * `store` must be an upsert by the message's own identity that never lowers its ID. What it throws is rethrown.
   * After any error the message may be stored where some readers never see it: writing it again puts that right.
   */
  async write(key: string, store: (id: number) => unknown, options?: CallOptions): Promise<number> {
    checkKey(key);
    const outcomes = await write(this.#nodes, this.#lanes, [key], (held) => Promise.all(held.map(({ id }) => store(id))), options);
    const outcome = outcomes.reduce((only) => only);
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  }

  /** Is `write` for one message to many different keys. Later calls of `store` have only the keys to renumber. */
  async writeBatch(keys: readonly string[], store: (held: Held[]) => unknown, options?: CallOptions): Promise<number[]> {
    checkBatch(keys, checkKey);
    this.#lanes.held.admit(keys.length, this.#nodes.limit(options));
    return valuesOf(await write(this.#nodes, this.#lanes, [...keys], store, options));
  }

  /** Compares a reader's cursor, the ID up to which it has everything, with the key's highest ID. */
  async sync(key: string, cursor: number, options?: SyncOptions): Promise<SyncResult> {
    checkCursor(key, cursor);
    const wait = checkInteger("the wait", options?.wait ?? 0, 0, maxWaitMs);
    const limit = this.#nodes.limit(options);
    if (wait === 0) return this.#lanes.sync.call(key, cursor, limit);

    // A call that waits is not folded, since the news of one key would end the wait of all.
    const over = performance.now() + wait;
    for (;;) {
      const result = await this.#nodes.persist({ ...limit, deadline: limit.deadline + wait }, async (node, attempt) => {
        const left = Math.max(0, Math.floor(over - performance.now()));
        const timeout = Math.min(left + attempt.timeout, limit.deadline + wait - performance.now());
        const [outcome] = await syncing(node, { ...attempt, timeout, items: [{ key, number: cursor }] }, left);
        if (outcome === undefined || outcome instanceof SeqdError) throw outcome ?? new SeqdError("UNKNOWN", `${node.address} gave no result`);
        return outcome;
      });
      if (result.state !== "CURRENT" || over - performance.now() < 2 * retryPauseMs) return result;
      // The node is stopping, or is of a release that does not wait.
      await sleep(retryPauseMs);
    }
  }

  /** Is `sync` for at most 100,000 keys, and does not wait. */
  async syncBatch(cursors: readonly Cursor[], options?: CallOptions): Promise<SyncResult[]> {
    checkBatch(cursors, ({ key, cursor }) => checkCursor(key, cursor));
    const limit = this.#nodes.limit(options);
    this.#lanes.sync.admit(cursors.length, limit);
    return valuesOf(await Promise.allSettled(cursors.map(({ key, cursor }) => this.#lanes.sync.call(key, cursor, limit))));
  }

  /** Returns a watcher with no keys. */
  watch(): Watcher {
    this.#nodes.checkOpen();
    const watcher = new StreamWatcher(this.#nodes, () => this.#watchers.delete(watcher));
    this.#watchers.add(watcher);
    return watcher;
  }

  /** Takes one global ID. It never accepts a fallback on UUIDs, but tries for a number until its timeout. */
  async generate(name = "default", options?: GenerateOptions): Promise<bigint> {
    const request = order(name, 1, options);
    return this.#nodes.persist(this.#nodes.limit(options), async (node, attempt) => {
      const { ids: [id], fallback } = await node.unary(SequenceService.method.generate, request, attempt);
      if (fallback) throw new SeqdError("UNAVAILABLE", `${name} has fallen back on UUIDs, which only generateBatch returns`);
      if (id === undefined) throw invalid(`${name} makes UUIDs; take them with generateBatch`);
      return id;
    });
  }

  /** Takes 1 to 100,000 global IDs, all or none. */
  async generateBatch(name: string, count: number, options?: GenerateOptions): Promise<Generated> {
    const request = order(name, count, options);
    const { ids, uuids, fallback } = await this.#nodes.persist(this.#nodes.limit(options), (node, attempt) =>
      node.unary(SequenceService.method.generate, request, attempt));
    return { ids, uuids, fallback };
  }

  /** Splits an ID that the named generator made. */
  async decode(name: string, id: bigint, options?: CallOptions): Promise<Decoded> {
    if (typeof id !== "bigint" || BigInt.asIntN(64, id) !== id) throw invalid("a global ID must be a bigint of 64 bits");
    const fields = await this.#nodes.persist(this.#nodes.limit(options), (node, attempt) =>
      node.unary(SequenceService.method.decode, { name, id }, attempt));
    return {
      time: fields.time === "" ? undefined : new Date(Number(fields.unixMs)),
      datacenter: Number(fields.datacenter),
      worker: Number(fields.worker), shard: Number(fields.shard), sequence: Number(fields.sequence), plain: fields.plainId,
    };
  }

  /** Drops every connection, so that the process can exit. Calls in progress, and later ones, fail with `CLOSED`. */
  close(): void {
    for (const lane of Object.values(this.#lanes)) lane.close();
    for (const watcher of this.#watchers) watcher.end(closedError());
    this.#nodes.close();
  }
}

function order(name: string, count: number, { shard, shardKey }: GenerateOptions = {}) {
  if (shardKey !== undefined) checkKey(shardKey);
  return {
    name,
    count: BigInt(checkInteger("the count", count, 1, maxBatch)),
    shard: shard === undefined ? undefined : BigInt(checkInteger("the shard", shard, 0)),
    shardKey,
  };
}

/** The repeats of a key may be answered out of order. All were taken during one call, so any may stand in any place. */
function orderRepeats(keys: string[], outcomes: PromiseSettledResult<Taken>[]): PromiseSettledResult<Taken>[] {
  if (new Set(keys).size === keys.length) return outcomes;
  const byKey = new Map<string | undefined, PromiseFulfilledResult<Taken>[]>(keys.map((key) => [key, []]));
  outcomes.forEach((outcome, i) => {
    if (outcome.status === "fulfilled") byKey.get(keys[i])?.push(outcome);
  });
  for (const taken of byKey.values()) taken.sort((a, b) => b.value.id - a.value.id);
  return outcomes.map((outcome, i) => (outcome.status === "fulfilled" ? (byKey.get(keys[i])?.pop() ?? outcome) : outcome));
}
