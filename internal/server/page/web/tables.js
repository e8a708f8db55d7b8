// The parts of the page that are text: figures, nodes, the store and generators.

import { byId, colorAt, element, fill, fillFacts, swatch } from "./dom.js";
import { amount, bytes, counted, duration, exact, wholeSeconds } from "./format.js";
import { sum } from "./rates.js";

/** @import {Generator, Live, NodeStatus, Status} from "./api.js" */
/** @import {Content} from "./dom.js" */
/** @import {Rates} from "./rates.js" */

/** @param {Status} status @param {Live} live @param {Rates | undefined} rates */
export function showFigures(status, live, rates) {
  const own = status.nodes.find((node) => node.self);
  const figures = [
    ["Keys a second", rates ? amount(sum(Object.values(rates.keys))) : "–", rates?.failures ? `${amount(rates.failures)} failing` : "none failing"],
    ["Latency", rates?.p99 ? duration(rates.p99) : "–", "99th percentile"],
    ["Groups here", exact(own?.groups ?? 0), `of ${exact(status.groups)} on ${counted(status.nodes.length, "node")}`],
    ["Keys in memory", amount(Number(status.keys)), `${bytes(status.counter_bytes)} of ${bytes(live.max_memory)}`],
    ["Open holds", exact(status.open_holds), "on this node"],
    status.store.ride_left_ms === "0"
      ? ["Lease left", duration(live.lease_margin_ms / 1000), own ? `of ${duration(own.lease_ms / 1000)}` : "not joined"]
      : ["Ride left", wholeSeconds(status.store.ride_left_ms), "without the store"],
  ];
  fill(byId("figures"), ...figures.map(([name, value, note]) =>
    element("div", "", element("dt", "", name), element("dd", "", value, element("small", "", note)))));
}

/** @param {NodeStatus} node */
export const isSilent = (node) => node.silent_ms > node.lease_ms / 2;

const cell = (/** @type {Content[]} */ ...content) => element("td", "", ...content);

/** @param {NodeStatus} node @param {Status["store"]} store @returns {[tone: string, state: string]} */
function standingOf(node, store) {
  // What a node knows of the others, it reads from the store.
  if (store.away_ms !== "0") {
    if (!node.self) return ["muted", `last seen ${node.state}`];
    return store.ride_left_ms === "0" ? ["bad", "no lease"] : ["warn", "riding out"];
  }
  if (isSilent(node)) return ["bad", "not renewing"];
  const state = node.state + (node.bad_clock ? ", bad clock" : "");
  return [state === "serving" ? "good" : node.state === "isolated" ? "bad" : "warn", state];
}

/** @param {Status} status */
export function showNodes({ nodes, store }) {
  fill(byId("nodes"), ...nodes.map((node, i) => {
    const [tone, state] = standingOf(node, store);
    return element("tr", "",
      cell(swatch(colorAt(i)), node.address, element("span", "muted", node.self ? " (this)" : "")),
      cell(element("span", tone, state)),
      element("td", "number", exact(node.groups)),
      element("td", "number", duration(node.silent_ms / 1000)));
  }));
}

/** @param {Status["store"]} store */
const describeRepair = (store) => `At ${new Date(Number(store.repaired_at_ms)).toISOString()} the store had lost writes, ` +
  `and ${counted(Number(store.repaired_nodes), "node")} wrote back ${counted(Number(store.repaired_records), "record")}. ` +
  `No ID moved (${counted(Number(store.repairs), "repair")} in this era).`;

/** @param {Status} status */
export function showStore({ store, floor }) {
  /** @type {[string, Content][]} */
  const facts = [
    ["Location", store.location],
    ["Health", store.healthy ? element("span", "good", "answering") : element("span", "bad", store.error)],
  ];
  if (store.away_ms !== "0") facts.push(["Away", `for ${wholeSeconds(store.away_ms)}, with --ride-out ${wholeSeconds(store.ride_out_ms)}`]);
  if (store.repairs !== "0") facts.push(["Repair", element("span", "warn", describeRepair(store))]);
  facts.push(["Safety", store.safety]);
  for (const warning of store.warnings) facts.push(["Warning", element("span", "warn", warning)]);
  for (const advice of store.advice) facts.push(["Advice", advice]);
  if (floor !== "0") facts.push(["Floor", `${floor}, from a recovery at ${new Date(Number(BigInt(floor) / 1000n)).toISOString()}`]);
  fillFacts(byId("store"), facts);
}

/** @param {Generator} g */
function stateOf(g) {
  if (g.problem || g.warning) return element("span", g.problem ? "bad" : "warn", g.problem || g.warning);
  if (g.kind === "segment") return `${exact(g.stock)} in stock`;
  if (g.kind === "ordered") return `${counted(g.open_shards, "shard")} open`;
  if (g.kind === "snowflake") return g.worker === "-1" ? "no worker ID yet" : `worker ${g.worker}`;
  return "ready";
}

/** @param {Generator[]} generators */
export function showGenerators(generators) {
  fill(byId("generators"), ...generators.map((g) => element("tr", "",
    cell(g.name),
    cell(g.kind + (g.opaque ? ", opaque" : "")),
    cell(stateOf(g)),
    element("td", "number", g.kind === "uuid" ? "–" : exact(g.issued)),
    cell(g.kind === "segment" ? `at ${g.max_id}` : g.expires.split("T")[0] || "never"),
    element("td", "muted", g.layout || "–"))));
}
