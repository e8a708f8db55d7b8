// What each kind of batch is on the wire. The IDs of keys stay below 2^53, so a number holds them.
import type { Attempt, Connection } from "./connection.js";
import { nodeError, type SeqdError } from "./errors.js";
import { SequenceService, State as WireState, type Failure } from "./gen/seqd/v1/sequence_pb.js";
import type { Exchange, Item } from "./lane.js";
import { TakeStream } from "./stream.js";
import type { State, SyncResult, Taken } from "./types.js";

const states: Partial<Record<WireState, State>> = {
  [WireState.CURRENT]: "CURRENT", [WireState.BEHIND]: "BEHIND", [WireState.AHEAD]: "AHEAD",
};

export const stateOf = (state: WireState): State => states[state] ?? "UNKNOWN";

const keysOf = (items: readonly Item[]): string[] => items.map((item) => item.key);
const numbersOf = (items: readonly Item[]): bigint[] => items.map((item) => BigInt(item.number));

function withFailures<R>(node: Connection, outcomes: (R | SeqdError)[], failures: Failure[]): (R | SeqdError)[] {
  const byCode: Record<string, SeqdError> = {};
  for (const { index, code, message } of failures) outcomes[index] = byCode[code] ??= nodeError(node.address, code, message);
  return outcomes;
}

/** With a hold of 0, the IDs settle at once. */
export function taking(holdMs: number): Exchange<Taken> {
  const streams = new Map<Connection, TakeStream>();
  return async (node, { items, timeout, idempotencyKey }) => {
    const stream = streams.get(node) ?? new TakeStream(node);
    streams.set(node, stream);
    const reply = await stream.send({ keys: keysOf(items), timeoutMs: timeout, holdMs, idempotencyKey: holdMs > 0 ? idempotencyKey : "" });
    const jumped = new Set(reply.jumped);
    return withFailures(node, reply.ids.map((id, i) => ({ id: Number(id), jumped: jumped.has(i) })), reply.failures);
  };
}

export function ending(how: "commit" | "abort"): Exchange<true> {
  return async (node, request) => {
    const { items } = request;
    const reply = await node.unary(SequenceService.method.commit, { keys: keysOf(items), ids: numbersOf(items), abort: how === "abort" }, request);
    return withFailures<true>(node, items.map(() => true), reply.failures);
  };
}

export async function syncing(node: Connection, request: Attempt & { items: readonly Item[] }, waitMs = 0): Promise<(SyncResult | SeqdError)[]> {
  const { items } = request;
  const reply = await node.unary(SequenceService.method.sync, { keys: keysOf(items), cursors: numbersOf(items), waitMs }, request);
  const results = reply.results.map(({ state, max, settled, exact }) => ({ state: stateOf(state), max: Number(max), settled: Number(settled), exact }));
  return withFailures(node, results, reply.failures);
}
