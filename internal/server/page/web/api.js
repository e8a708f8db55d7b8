// Calls to the node. 64-bit values arrive as strings, and stay strings or BigInts.

/**
 * @typedef {{id: string, address: string, standing: string, problem: string, groups: number, lease_ms: number,
 *   silent_ms: number, self: boolean, bad_clock: boolean, standby: boolean, zone: string}} NodeStatus
 * @typedef {{location: string, healthy: boolean, error: string, safety: string, warnings: string[],
 *   advice: string[], away_ms: string, ride_left_ms: string, ride_out_ms: string, repairs: string,
 *   repaired_at_ms: string, repaired_records: string, repaired_nodes: string}} StoreStatus
 * @typedef {{version: string, address: string, ready: boolean, problem: string, floor: string, groups: number,
 *   unowned_groups: number, nodes: NodeStatus[], store: StoreStatus, standby: boolean, recovery_floor: string,
 *   recovery_left_ms: string}} Status
 * @typedef {{name: string, kind: string, opaque: boolean, problem: string, warning: string, layout: string,
 *   expires: string, worker: string, open_shards: number, stock: string, max_id: string, issued: string}} Generator
 * @typedef {{run: string, uptime_seconds: number, keys: Record<string, number>, failures: number, buckets: number[],
 *   heat: Record<number, number> | null, counters: number, counter_bytes: number, max_memory: number,
 *   open_holds: number, unprotected: number[] | null}} Vitals
 * @typedef {{lease_margin_ms: number, bounds_seconds: number[], nodes: string[], owners: number[],
 *   vitals: Record<string, Vitals | undefined>}} Live
 * @typedef {{kind: string, time_ms: string, summary: string, node: string, address: string, groups: string,
 *   group_count: number, jump: boolean}} ClusterEvent
 * @typedef {{quoted_key: string, group: number, owner: string, standby: string, max: string, exact: boolean,
 *   problem: string, summary: string, causes: {event: ClusterEvent, effect: string}[], notes: string[]}} Explanation
 */

const storageKey = "seqd-token";

/** An error that the node itself replied with. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * A browser may forbid storage. The token then lasts only until the page is reloaded.
 * @template T @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

let token = withStorage((storage) => storage.getItem(storageKey)) ?? "";

export const hasToken = () => token !== "";

/** @param {string} value is empty to forget the token. */
export function setToken(value) {
  token = value;
  withStorage((storage) => (value ? storage.setItem(storageKey, value) : storage.removeItem(storageKey)));
}

/**
 * Paths are relative, so that the page works under a proxy's prefix.
 * @param {string} path @param {object} [body] makes the call a POST.
 * @param {number} patienceMs A key may wait 15 s for its owner.
 * @returns {Promise<any>}
 */
export async function call(path, body, patienceMs = 20_000) {
  const response = await fetch(path, {
    ...(body && { method: "POST", body: JSON.stringify(body) }),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(patienceMs),
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.message ?? `HTTP status ${response.status}`);
}
