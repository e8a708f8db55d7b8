// The record of events. It is fetched apart from the rest, which must not wait for it.

import { call, Refusal } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { counted, moment, sentence } from "./format.js";
import { sum } from "./rates.js";

/** @import {ClusterEvent} from "./api.js" */

const refreshMs = 2500;
const fewEvents = 4;
/** A lost node keeps its card for this long, unless it comes back. */
const traceMs = 60 * 60 * 1000;

/** @type {ClusterEvent[]} newest first */
let events = [];
let dueAt = 0;
let showsAll = false;

/** @param {ClusterEvent} loss */
function storyOf(loss) {
  const moved = (/** @type {string} */ kind) => sum(events.filter((e) => e.kind === kind && e.node === loss.node).map((e) => e.group_count));
  const [kept, jumped] = [moved("standby-takeover"), moved("takeover")];
  return [
    `At ${moment(loss.time_ms)}.`,
    kept > 0 ? `Standbys took over ${counted(kept, "group")}, with no jump.` : "",
    jumped > 0 ? `The keys of ${counted(jumped, "group")} jumped.` : "",
  ].join(" ");
}

/** The last few nodes that were lost, and at whose address none has joined since. */
export function recentLosses() {
  const changes = events.filter((event) => ["joined", "left", "lost"].includes(event.kind));
  return changes
    .filter((event) => event.kind === "lost" && Date.now() - Number(event.time_ms) < traceMs)
    .filter((loss) => changes.find((event) => event.address === loss.address) === loss)
    .slice(0, fewEvents)
    .map((loss) => ({ address: loss.address, story: storyOf(loss) }));
}

/** @param {ClusterEvent} event @param {string} text */
export function eventItem(event, text) {
  const time = element("time", "muted", moment(event.time_ms));
  time.title = new Date(Number(event.time_ms)).toISOString();
  const tone = event.jump || event.kind === "lost" ? "bad" : ["joined", "left", "standby-takeover"].includes(event.kind) ? "good" : "warn";
  return element("li", "", time, element("i", `dot ${tone}`), element("span", "", text));
}

function showEvents() {
  const shown = showsAll ? events : events.slice(0, fewEvents);
  fill(byId("events"), ...shown.map((event) => eventItem(event, sentence(event.summary))));
  const more = byId("more-events");
  fill(more, showsAll ? "Show the latest" : `Show all ${events.length}`);
  Object.assign(more, { hidden: events.length <= fewEvents, ariaExpanded: String(showsAll) });
}

/** @param {string[]} notes */
const showNotes = (notes) => fill(byId("event-notes"), ...notes.map((note) => element("p", "", sentence(note))));

export async function refreshEvents() {
  if (performance.now() < dueAt) return;
  dueAt = Infinity;
  try {
    /** @type {{events: ClusterEvent[], notes: string[]}} */
    const reply = await call("v1/events");
    events = reply.events;
    showEvents();
    showNotes(events.length + reply.notes.length > 0 ? reply.notes : ["Nothing has happened yet"]);
  } catch (error) {
    showNotes([`The list may be out of date: ${error instanceof Refusal ? error.message : "the node does not answer"}`]);
  }
  dueAt = performance.now() + refreshMs;
}

byId("more-events").addEventListener("click", () => {
  showsAll = !showsAll;
  showEvents();
});
