// The page's one word on the cluster, and the sentences at its top.

import { serves } from "./cluster.js";
import { counted, exact, runs, sentence, wholeSeconds } from "./format.js";
import { sum } from "./rates.js";

/** @import {Status} from "./api.js" */
/** @import {Cluster} from "./cluster.js" */
/** @typedef {[label: string, tone: "good" | "warn" | "bad" | "muted", banner: string]} Verdict */

/** @param {Status} status */
function describeRecovery({ recovery_left_ms, recovery_floor, problem }) {
  const when = recovery_left_ms === "0"
    ? `${sentence(problem)} No key gets an ID until that is put right.`
    : `The store lost writes that the nodes could not repair. IDs resume in about ${exact(Math.ceil(Number(recovery_left_ms) / 1000))} s.`;
  return `${when} None will repeat, but every key and segment jumps to about ${(Number(recovery_floor) / 1e15).toFixed(1)}\u00a0×\u00a010¹⁵, ` +
    "which needs a 64-bit column.";
}

/** @param {Status["store"]} store */
const describeRide = (store) => `The store has been away for ${wholeSeconds(store.away_ms)}. ` +
  `This node is serving, and can for up to ${wholeSeconds(store.ride_left_ms)} more if every node stays up.`;

/** @param {Cluster} cluster */
function troublesOf({ status, members }) {
  const troubles = members
    .filter((node) => !["serving", "joining", "leaving"].includes(node.standing))
    .map(({ address, standing }) => {
      if (standing === "isolated") return `${address} cannot exchange calls with the other nodes.`;
      return standing === "unknown" ? `Nothing current is known of ${address}.` : `${address} is ${standing}.`;
    });
  if (status.unowned_groups > 0) troubles.push(`Keys are waiting for an owner in ${counted(status.unowned_groups, "group")}.`);
  return troubles;
}

/** @param {Cluster} cluster @returns {Verdict} */
export function judge(cluster) {
  const { status, members } = cluster;
  const { store } = status;
  if (status.recovery_floor !== "0") return ["Recovering", "bad", describeRecovery(status)];
  if (status.problem) {
    const cause = store.healthy || store.error === status.problem ? "" : ` The store is failing: ${store.error}`;
    return ["Not serving", "bad", `This node is not serving: ${status.problem}.${cause}`];
  }
  if (store.ride_left_ms !== "0") {
    const down = members.filter((node) => !serves(node)).map((node) => ` ${node.address} is ${node.standing}.`);
    return ["Riding out", "warn", describeRide(store) + down.join("")];
  }
  if (!store.healthy) return ["Store failing", "bad", `The store is failing: ${store.error}`];
  const troubles = troublesOf(cluster);
  if (troubles.length > 0) return ["Degraded", "warn", troubles.join(" ")];
  if (!status.ready) return ["Not ready", "warn", "This node is starting or draining."];
  return ["Serving", "good", ""];
}

/** What puts IDs at risk, although the nodes may be serving. @param {Cluster} cluster @returns {[string, string][]} */
export function warningsOf({ status, members }) {
  /** @type {[string, string][]} */
  const warnings = status.store.warnings.map((warning) => ["Store", warning]);
  const bare = sum(members.map((member) => member.bare.length));
  if (bare > 0) {
    const groups = runs(members.flatMap((member) => member.bare).toSorted((a, b) => a - b));
    warnings.push(["Standbys", `Missing for ${counted(bare, "group")} (${groups}), whose keys would jump in a crash.`]);
  }
  return warnings;
}
