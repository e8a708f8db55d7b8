// Polls the node, and says how it stands.

import { call, hasToken, Refusal, setToken } from "./api.js";
import { byId, fill, find } from "./dom.js";
import { counted, duration, wholeSeconds } from "./format.js";
import { drawMap } from "./map.js";
import { drawPlots, windowSeconds } from "./plots.js";
import { ratesBetween } from "./rates.js";
import { isSilent, showFigures, showGenerators, showNodes, showStore } from "./tables.js";
import { offerLayouts } from "./tools.js";

/** @import {Generator, Live, Status} from "./api.js" */
/** @typedef {[label: string, tone: "good" | "warn" | "bad", banner: string]} Verdict */

const pollMs = 1000;

/** @type {{status: Status, live: Live, at: Date} | undefined} */
let last;
/** @type {import("./rates.js").Rates[]} */
let history = [];

/** @param {Status["store"]} store */
const describeRide = (store) => `The store has been away for ${wholeSeconds(store.away_ms)}. ` +
  `This node is serving, and can for up to ${wholeSeconds(store.ride_left_ms)} more if every node stays up.`;

/** @param {Status} status @returns {Verdict} */
function judge(status) {
  const silent = status.nodes.filter(isSilent).map((node) => node.address);
  const isolated = status.nodes.filter((node) => node.state === "isolated").map((node) => node.address);
  if (status.problem) return ["Not serving", "bad", `This node is not serving: ${status.problem}.`];
  if (status.store.ride_left_ms !== "0") return ["Riding out", "warn", describeRide(status.store)];
  if (!status.store.healthy) return ["Store failing", "bad", `The store is failing: ${status.store.error}`];
  if (status.unowned_groups > 0) return ["Degraded", "warn", `Keys are waiting for an owner in ${counted(status.unowned_groups, "group")}.`];
  if (silent.length > 0) return ["Degraded", "warn", `No heartbeat from ${silent.join(", ")}.`];
  if (isolated.length > 0) return ["Degraded", "warn", `${isolated.join(", ")} cannot exchange calls with the other nodes.`];
  if (!status.ready) return ["Not ready", "warn", "This node is starting or draining."];
  return ["Serving", "good", ""];
}

/** @param {Verdict} verdict */
function announce([label, tone, banner]) {
  document.title = `${label} · seqd ${last?.status.address ?? ""}`;
  fill(byId("state"), label);
  byId("state").className = `badge ${tone}`;
  fill(byId("banner"), banner);
  Object.assign(byId("banner"), { className: tone, hidden: !banner });
}

function draw() {
  if (!last) return;
  history = history.filter((rates) => performance.now() / 1000 - rates.at < windowSeconds);
  drawPlots(history);
  drawMap(last.status, last.live, history);
}

async function refresh() {
  /** @type {[Status, Live, {generators: Generator[]}]} */
  const [status, live, { generators }] = await Promise.all([call("v1/status"), call("page/live"), call("v1/generators")]);
  const rates = ratesBetween(last?.live, live);
  if (rates) history.push(rates);
  last = { status, live, at: new Date() };

  byId("login").hidden = true;
  byId("forget").hidden = !hasToken();
  byId("main").hidden = false;
  byId("main").classList.remove("stale");
  fill(byId("identity"), `${status.address} · ${status.version} · up ${duration(Math.floor(live.uptime_seconds))}`);
  announce(judge(status));
  showFigures(status, live, rates);
  showNodes(status);
  showStore(status);
  showGenerators(generators);
  offerLayouts(generators);
  draw();
}

/** @param {unknown} error */
function showOutage(error) {
  const since = last ? ` What you see is from ${last.at.toLocaleTimeString()}.` : "";
  const what = error instanceof Refusal ? `The node refuses: ${error.message}.` : "This node is not answering.";
  announce([error instanceof Refusal ? "Refusing" : "Not answering", "bad", `${what}${since} The page keeps trying.`]);
  byId("main").classList.add("stale");
}

/** Resolves when a token has been entered. Polling stops meanwhile. */
function askForToken() {
  const [input, form] = [find("token", HTMLInputElement), byId("login")];
  fill(byId("login-error"), hasToken() ? "This node does not know that token." : "");
  setToken("");
  announce(["Locked", "warn", ""]);
  byId("main").hidden = byId("forget").hidden = true;
  form.hidden = false;
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      const token = input.value.trim();
      // Anything else could not be sent in a header.
      if (!/^[!-~]+$/.test(token)) return fill(byId("login-error"), "A token is printable ASCII with no space.");
      input.value = "";
      resolve(setToken(token));
    };
  });
}

byId("forget").addEventListener("click", () => {
  setToken("");
  location.reload();
});
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);

for (;;) {
  try {
    await refresh();
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) {
      await askForToken();
      continue;
    }
    showOutage(error);
  }
  await new Promise((resolve) => setTimeout(resolve, pollMs));
}
