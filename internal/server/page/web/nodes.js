// A card for each node, and for each that was lost lately.

import { byId, element, fill } from "./dom.js";
import { amount, bytes, counted, duration, runs, sentence } from "./format.js";
import { describeHeat, drawCells, newCanvas } from "./map.js";
import { recentHeat, sum } from "./rates.js";

/** @import {Cluster, Member} from "./cluster.js" */
/** @import {Cells} from "./map.js" */
/** @import {Rates} from "./rates.js" */
/** @typedef {Cells & {name: string, aside: string, standing: string, lines: HTMLElement[]}} Card */

/** @type {Record<string, string | undefined>} */
const tones = { serving: "good", "riding out": "warn", joining: "warn", leaving: "warn", unknown: "muted" };

/** As in the alert SeqdMemoryNearLimit. */
const nearlyFull = 0.85;

/** @param {string} tone @param {string} text */
const line = (tone, text) => element("p", tone, text);

/** @param {Member} node @param {Cluster} cluster @param {Rates | undefined} rates @returns {Card} */
function cardOf(node, { status }, rates) {
  const { vitals, owned, bare } = node;
  const heat = rates?.byNode.get(node.id)?.heat;
  const facts = [...(node.zone ? [`zone ${node.zone}`] : []), counted(owned.length, "group")];
  if (vitals) facts.push(`${heat ? amount(Math.round(sum([...heat.values()]))) : "–"}\u00a0keys/s`, bytes(vitals.counter_bytes).replace(" ", "\u00a0"));
  else facts.push(node.standing === "serving" ? "not counted: an older release" : "not counted");
  const lines = [line("muted", facts.join(" · "))];
  if (node.silent_ms > node.lease_ms / 2 && status.store.healthy) lines.push(line("bad", `No heartbeat for ${duration(node.silent_ms / 1000)}.`));
  // The banner has this node's own problem, and a failed call's error is only noise.
  if (node.problem && !node.self && node.standing !== "not answering") lines.push(line("muted", sentence(node.problem)));
  if (vitals && vitals.counter_bytes > nearlyFull * vitals.max_memory) {
    lines.push(line("warn", `Its counters are near --max-memory, ${bytes(vitals.max_memory)}, at which keys jump.`));
  }
  if (node.bad_clock) lines.push(line("warn", "Its clock is far from the others', or steps back."));
  if (status.standby && !node.standby) lines.push(line("warn", "It runs without --standby."));
  else if (bare.length > 0) lines.push(line("warn", `No standby for ${bare.length === 1 ? "group" : "groups"} ${runs(bare)}.`));
  const aside = node.self ? "this node" : "";
  return { name: node.address, aside, standing: node.standing, lines, groups: owned, bare, counted: vitals !== undefined };
}

/** @param {string} name @param {string} standing @param {string} text @param {number[]} groups @returns {Card} */
const absence = (name, standing, text, groups) => ({ name, aside: "", standing, lines: [line("muted", text)], groups, bare: [], counted: false });

/**
 * @param {Cluster} cluster @param {Rates[]} history @param {{address: string, story: string}[]} losses
 * @param {boolean} current is false when the cluster may have changed since, so that no node's standing is known.
 */
export function showNodes(cluster, history, losses, current) {
  const { members, ownerless, live } = cluster;
  const heat = recentHeat(history, live.owners.length);
  const cards = members.map((member) => cardOf(member, cluster, history.at(-1)));
  if (!current) {
    cards.forEach((card, i) => Object.assign(card, {
      standing: "unknown", counted: false, bare: [], lines: [line("muted", `${counted(members[i].owned.length, "group")} when last heard of`)],
    }));
  }
  for (const loss of losses) {
    if (!cards.some((card) => card.name === loss.address)) cards.push(absence(loss.address, "lost", loss.story, []));
  }
  if (ownerless.length > 0) cards.push(absence("No owner", "waiting", counted(ownerless.length, "group"), ownerless));

  // The canvases are kept, so that a pointer which rests on one keeps its reading.
  const list = byId("nodes");
  while (list.children.length > cards.length) list.lastElementChild?.remove();
  while (list.children.length < cards.length) list.append(element("article", "", element("div", ""), newCanvas()));
  const measured = cards.flatMap((card) => (card.counted ? card.groups : []));
  const hottest = measured.reduce((a, b) => (heat[b] > heat[a] ? b : a), measured[0]);
  const scale = { heat, top: heat[hottest] ?? 0, most: Math.max(...cards.map((card) => card.groups.length)) };
  cards.forEach((card, i) => {
    const [text, canvas] = /** @type {[HTMLElement, HTMLCanvasElement]} */ ([...list.children[i].children]);
    list.children[i].className = card.standing === "lost" ? "lost" : "";
    const name = element("span", "", element("b", "", card.name), " ", element("small", "", card.aside));
    fill(text, element("h3", "", name, " ", element("span", `badge ${tones[card.standing] ?? "bad"}`, card.standing)), ...card.lines);
    drawCells(canvas, card, scale);
  });
  fill(byId("hottest"), scale.top > 0 ? describeHeat(hottest, heat) : "no keys lately");
  byId("bare-legend").hidden = cards.every((card) => card.bare.length === 0);
  byId("uncounted-legend").hidden = measured.length === live.owners.length;
}
