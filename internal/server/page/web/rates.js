// The cluster's rates and quantiles, from the differences between two readings of each node's counts.

/** @import {Live, Vitals} from "./api.js" */
/** @typedef {{keys: Record<string, number>, failures: number, calls: number[], heat: Map<number, number>}} NodeRates */
/**
 * @typedef {{at: number, keys: Record<string, number>, failures: number, p50: number, p99: number,
 *   byNode: Map<string, NodeRates>}} Rates
 */

/** Readings further apart than this leave a gap in the plots. */
export const maxGapSeconds = 5;

/** @param {number[]} values */
export const sum = (values) => values.reduce((a, b) => a + b, 0);

/**
 * Each node is timed by its own clock, so that a late or cached answer does not bend its rate.
 * @param {Vitals | undefined} before @param {Vitals | undefined} now @param {NodeRates | undefined} last
 * @returns {NodeRates | undefined} nothing if the readings cannot be compared
 */
function nodeRates(before, now, last) {
  if (!before || before.run !== now?.run) return undefined;
  const seconds = now.uptime_seconds - before.uptime_seconds;
  if (seconds === 0) return last;
  if (seconds < 0 || seconds > maxGapSeconds) return undefined;
  return {
    keys: Object.fromEntries(Object.entries(now.keys).map(([op, n]) => [op, (n - before.keys[op]) / seconds])),
    failures: (now.failures - before.failures) / seconds,
    calls: now.buckets.map((n, i) => (n - before.buckets[i]) / seconds),
    heat: new Map(Object.entries(now.heat ?? {}).map(([group, n]) => [Number(group), ((n - (before.heat?.[Number(group)] ?? 0)) >>> 0) / seconds])),
  };
}

/**
 * @param {Live | undefined} before @param {Live} now @param {Rates | undefined} last
 * @returns {Rates | undefined} nothing if no node's readings can be compared
 */
export function ratesBetween(before, now, last) {
  /** @type {Map<string, NodeRates>} */
  const byNode = new Map();
  for (const [id, vitals] of Object.entries(now.vitals)) {
    const rates = nodeRates(before?.vitals[id], vitals, last?.byNode.get(id));
    if (rates) byNode.set(id, rates);
  }
  const each = [...byNode.values()];
  if (each.length === 0) return undefined;
  const total = (/** @type {(rates: NodeRates) => number | undefined} */ part) => sum(each.map((rates) => part(rates) ?? 0));
  const calls = each[0].calls.map((_, i) => total((rates) => rates.calls[i]));
  return {
    at: performance.now() / 1000,
    keys: Object.fromEntries(Object.keys(each[0].keys).map((op) => [op, total((rates) => rates.keys[op])])),
    failures: total((rates) => rates.failures),
    p50: quantile(0.5, now.bounds_seconds, calls),
    p99: quantile(0.99, now.bounds_seconds, calls),
    byNode,
  };
}

/**
 * Averages each group's keys a second over a few readings, since a quiet group has no key in most of them.
 * @param {Rates[]} history @param {number} groups
 */
export function recentHeat(history, groups) {
  const heat = Array.from({ length: groups }, () => 0);
  const recent = history.slice(-5).filter((rates) => performance.now() / 1000 - rates.at < 2 * maxGapSeconds);
  for (const node of recent.flatMap((rates) => [...rates.byNode.values()])) {
    for (const [group, rate] of node.heat) if (group < groups) heat[group] += rate / recent.length;
  }
  return heat;
}

/**
 * Interpolates within a bucket, as Prometheus does. With no calls it returns NaN.
 * @param {number} q @param {number[]} bounds @param {number[]} calls has one more entry than bounds.
 */
function quantile(q, bounds, calls) {
  let rank = q * sum(calls);
  if (rank === 0) return NaN;
  for (const [i, upper] of bounds.entries()) {
    const lower = bounds[i - 1] ?? 0;
    if (rank <= calls[i]) return lower + ((upper - lower) * rank) / calls[i];
    rank -= calls[i];
  }
  return bounds[bounds.length - 1];
}
