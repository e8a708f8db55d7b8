// What one poll says of each node, put together from the status and the nodes' vitals.

/** @import {Live, NodeStatus, Status, Vitals} from "./api.js" */
/**
 * A node with no vitals is not counted in any figure. Its `bare` groups are those known to have no standby.
 * @typedef {NodeStatus & {vitals: Vitals | undefined, owned: number[], bare: number[]}} Member
 * @typedef {{status: Status, live: Live, members: Member[], own: Vitals | undefined, ownerless: number[]}} Cluster
 */

/** @param {Status} status @param {Live} live @returns {Cluster} */
export function clusterOf(status, live) {
  const owners = live.owners.map((position) => live.nodes[position]);
  const groupsWhere = (/** @type {(owner: string) => boolean} */ fits) => owners.flatMap((owner, group) => (fits(owner) ? [group] : []));
  const members = listed(status).map((node) => {
    const vitals = live.vitals[node.id];
    const owned = groupsWhere((owner) => owner === node.id);
    const unprotected = new Set(node.standby ? vitals?.unprotected : owned);
    return Object.assign({ vitals, owned, bare: status.standby ? owned.filter((group) => unprotected.has(group)) : [] }, node);
  });
  return {
    status,
    live,
    members: members.toSorted((a, b) => a.address.localeCompare(b.address, "en", { numeric: true })),
    own: members.find((member) => member.self)?.vitals,
    ownerless: groupsWhere((owner) => !members.some((member) => member.id === owner)),
  };
}

/** A node that has no heartbeat is missing from its own list. @param {Status} status @returns {NodeStatus[]} */
function listed({ nodes, address, problem }) {
  if (nodes.some((node) => node.self)) return nodes;
  const self = { id: "", address, standing: "not serving", problem, self: true };
  return [...nodes, { ...self, groups: 0, lease_ms: 0, silent_ms: 0, bad_clock: false, standby: true, zone: "" }];
}

/** @param {NodeStatus} node */
export const serves = (node) => node.standing === "serving" || node.standing === "riding out";

/** @param {Cluster} cluster says which nodes the figures cover. */
export function scopeOf({ members }) {
  const counted = members.filter((member) => member.vitals).length;
  if (counted < members.length) return `on ${counted} of ${members.length} nodes`;
  return ["on this node", "on both nodes"][counted - 1] ?? `on all ${counted} nodes`;
}
