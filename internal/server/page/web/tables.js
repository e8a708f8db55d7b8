// The parts of the page that are only text: figures, the store and generators.

import { scopeOf, serves } from "./cluster.js";
import { byId, element, fill, fillFacts } from "./dom.js";
import { amount, counted, duration, exact, wholeSeconds } from "./format.js";
import { sum } from "./rates.js";

/** @import {Generator, Status} from "./api.js" */
/** @import {Cluster} from "./cluster.js" */
/** @import {Content} from "./dom.js" */
/** @import {Rates} from "./rates.js" */
/** @typedef {[name: string, value: string, note: string, tone?: string]} Figure */

/** @param {Cluster} cluster @returns {Figure} */
function standbyFigure({ status, members }) {
  if (!status.standby) return ["Standbys", "off", "a crash makes IDs jump"];
  const vouching = members.filter((member) => member.vitals && serves(member));
  const covered = sum(vouching.map((member) => member.owned.length - member.bare.length));
  const tone = covered < status.groups || covered === 0 ? "warn" : "";
  return ["With a standby", exact(covered), `of ${counted(status.groups, "group")}`, tone];
}

/** @param {Cluster} cluster @returns {Figure} */
function leaseFigure({ status, live, members }) {
  if (status.recovery_left_ms !== "0") return ["IDs resume in", `${exact(Math.ceil(Number(status.recovery_left_ms) / 1000))} s`, "after a jump", "bad"];
  if (status.store.ride_left_ms !== "0") return ["Ride left", wholeSeconds(status.store.ride_left_ms), "without the store", "warn"];
  const leaseMs = members.find((member) => member.self)?.lease_ms;
  const note = leaseMs ? `of ${duration(leaseMs / 1000)}, on this node` : "not joined";
  return ["Lease left", duration(live.lease_margin_ms / 1000), note, live.lease_margin_ms > 0 ? "" : "bad"];
}

/** @param {Cluster} cluster @param {Rates | undefined} rates @param {boolean} current */
export function showFigures(cluster, rates, current) {
  const { members } = cluster;
  const vitals = members.flatMap((member) => member.vitals ?? []);
  const serving = members.filter(serves).length;
  const zones = new Set(members.filter(serves).map((member) => member.zone).filter(Boolean)).size;
  const riding = members.some((member) => member.standing === "riding out");
  /** @type {Figure[]} */
  const figures = [
    ["Keys a second", rates ? amount(sum(Object.values(rates.keys))) : "–",
      rates?.failures ? `${amount(rates.failures)} failing` : scopeOf(cluster), rates?.failures ? "bad" : ""],
    ["Latency", rates?.p99 ? duration(rates.p99) : "–", "99th percentile"],
    ["Nodes", `${serving} of ${members.length}`, riding ? "riding out" : zones ? `serving, in ${counted(zones, "zone")}` : "serving",
      serving === 0 ? "bad" : serving < members.length || riding ? "warn" : ""],
    standbyFigure(cluster),
    ["Keys in memory", amount(sum(vitals.map((v) => v.counters))), counted(sum(vitals.map((v) => v.open_holds)), "open hold")],
    leaseFigure(cluster),
  ];
  fill(byId("figures"), ...figures.map(([name, value, note, tone = ""]) => element("div", "",
    element("dt", "", name), element("dd", tone, current ? value : "–", element("small", "", current ? note : "not known")))));
}

/** @param {Status["store"]} store */
const describeRepair = (store) => `At ${new Date(Number(store.repaired_at_ms)).toISOString()} the store had lost writes, ` +
  `and ${counted(Number(store.repaired_nodes), "node")} wrote back ${counted(Number(store.repaired_records), "record")}. ` +
  `No ID moved (${counted(Number(store.repairs), "repair")} in this era).`;

/** @param {Status} status @param {boolean} current */
export function showStore({ store, floor }, current) {
  const health = store.healthy ? element("span", "good", "answering") : element("span", "bad", store.error);
  /** @type {[string, Content][]} */
  const facts = [
    ["Location", store.location],
    ["Health", current ? health : "not known"],
  ];
  if (store.away_ms !== "0") facts.push(["Away", `for ${wholeSeconds(store.away_ms)}, with --ride-out ${wholeSeconds(store.ride_out_ms)}`]);
  if (store.repairs !== "0") facts.push(["Repair", element("span", "warn", describeRepair(store))]);
  facts.push(["Safety", store.safety]);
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

/** The heading is repeated in the cell, for a narrow screen. @param {string} heading @param {Content} content */
function cell(heading, content, className = "") {
  const made = element("td", className, content);
  made.dataset.heading = heading;
  return made;
}

/** @param {Generator[]} generators */
export function showGenerators(generators) {
  fill(byId("generators"), ...generators.map((g) => element("tr", "",
    cell("Name", g.name),
    cell("Kind", g.kind + (g.opaque ? ", opaque" : "")),
    cell("State", stateOf(g)),
    cell("Issued", g.kind === "uuid" ? "–" : exact(g.issued), "number"),
    cell("Runs out", g.kind === "segment" ? `at ${g.max_id}` : g.expires.split("T")[0] || "never"),
    cell("Layout", g.layout || "–", "muted"))));
}
