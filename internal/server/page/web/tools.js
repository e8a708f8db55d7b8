// The two forms. Both only read.

import { call, Refusal } from "./api.js";
import { byId, element, fill, fillFacts, find } from "./dom.js";
import { eventItem } from "./events.js";
import { sentence } from "./format.js";

/** @import {Explanation, Generator} from "./api.js" */
/** @typedef {[string, import("./dom.js").Content][]} Facts */

const layout = find("layout", HTMLSelectElement);

/** @param {string} id names a form. @param {() => Promise<Facts>} answer */
function onSubmit(id, answer) {
  const result = byId(`${id}-result`);
  let latest = 0;
  byId(id).addEventListener("submit", async (event) => {
    event.preventDefault();
    const turn = ++latest;
    fillFacts(result, [["Asking", "…"]]);
    const facts = await answer().catch((error) => failed(error instanceof Refusal ? error.message : "the node does not answer"));
    if (turn === latest) fillFacts(result, facts);
  });
}

/** @param {string} message @returns {Facts} */
const failed = (message) => [["Error", element("span", "bad", message)]];

/** Marks what a reader could not see in a key. @param {string} key */
function spelled(key) {
  const parts = key.split(/([\p{C}\p{Z}\p{Default_Ignorable_Code_Point}])/u).map((part, i) => {
    if (i % 2 === 0) return part;
    if (part === " ") return element("mark", "space", part);
    return element("mark", "", `U+${part.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`);
  });
  return element("code", "", '"', ...parts, '"');
}

/** @param {Explanation} e */
function describeMax(e) {
  if (!e.exact) return `${e.max} (only a bound)`;
  return e.max === "0" ? "0 (no ID yet)" : e.max;
}

onSubmit("lookup", async () => {
  const key = find("key", HTMLInputElement).value;
  /** @type {[Explanation, {results: {settled: string}[], failures: object[]} | undefined]} */
  const [e, sync] = await Promise.all([call("v1/explain", { key }), call("v1/sync", { keys: [key] }).catch(() => undefined)]);
  /** @type {Facts} */
  const facts = [["Key", spelled(key)], ["Group", `${e.group}, on ${e.owner || "no node"}`], ["Standby", e.standby || (e.problem ? "not known" : "none")]];
  facts.push(["Max", e.problem ? element("span", "bad", `not known: ${e.problem}`) : describeMax(e)]);
  if (sync?.failures.length === 0) facts.push(["Settled", sync.results[0].settled]);
  facts.push(["Verdict", sentence(e.summary)]);
  const causes = e.causes.map(({ event, effect }) => eventItem(event, `${sentence(event.summary)} ${sentence(effect)}`));
  if (causes.length > 0) facts.push(["Jumps", element("ol", "", ...causes)]);
  for (const note of e.notes) facts.push(["Note", element("span", "warn", sentence(note))]);
  return facts;
});

onSubmit("decode", async () => {
  const id = find("id", HTMLInputElement).value.trim();
  if (!/^\d+$/.test(id) || BigInt(id) >= 2n ** 63n) return failed("an ID is a whole number in decimal, below 2⁶³");
  const [by, name] = layout.value.split(/:(.*)/);
  const parts = await call("v1/decode", { id: BigInt(id).toString(), [by]: name });
  /** @type {Facts} */
  const facts = [["Read as", `${by === "preset" ? "preset" : "generator"} ${name}`], ["Layout", parts.layout || "none: a segment only counts"]];
  facts.push(["Plain ID", parts.plain_id]);
  for (const heading of ["Time", "Datacenter", "Worker", "Shard", "Sequence"]) {
    const field = heading.toLowerCase();
    if (parts.layout.includes(`${field}:`)) facts.push([heading, parts[field]]);
  }
  return facts;
});

/**
 * The chosen generator stays on offer even when it has gone, or the next ID would be read by another's layout.
 * @param {Generator[]} generators
 */
export function offerLayouts(generators) {
  const chosen = layout.value;
  const options = generators.filter((g) => g.kind !== "uuid").map((g) => new Option(g.name, `name:${g.name}`));
  if (chosen.startsWith("name:") && !options.some((option) => option.value === chosen)) {
    options.push(new Option(`${chosen.slice("name:".length)} (removed)`, chosen));
  }
  fill(byId("own-layouts"), ...options);
  if (layout.value !== chosen) layout.value = chosen;
}
