// Polls the node, and hands what it says to the parts of the page.

import { call, hasToken, Refusal, setToken } from "./api.js";
import { clusterOf, scopeOf } from "./cluster.js";
import { byId, element, fill, find } from "./dom.js";
import { recentLosses, refreshEvents } from "./events.js";
import { duration, moment } from "./format.js";
import { showNodes } from "./nodes.js";
import { drawPlots, windowSeconds } from "./plots.js";
import { ratesBetween } from "./rates.js";
import { showFigures, showGenerators, showStore } from "./tables.js";
import { offerLayouts } from "./tools.js";
import { judge, warningsOf } from "./verdict.js";

/** @import {Generator, Live, Status} from "./api.js" */
/** @import {Rates} from "./rates.js" */
/** @import {Verdict} from "./verdict.js" */

const pollMs = 1000;
/** A node answers a poll within a quarter of a second whatever its peers do, so a late one means that it has stalled. */
const patienceMs = 2000;

/** @type {{cluster: import("./cluster.js").Cluster, generators: Generator[], rates: Rates | undefined, at: number} | undefined} */
let last;
/** Whether the last poll is still news. */
let current = false;
/** @type {Rates[]} */
let history = [];

/** @param {Verdict} verdict */
function announce([label, tone, banner]) {
  document.title = `${label} · seqd ${last?.cluster.status.address ?? ""}`;
  fill(byId("state"), label);
  byId("state").className = `badge ${tone}`;
  fill(byId("banner"), banner);
  Object.assign(byId("banner"), { className: `notice ${tone}`, hidden: !banner });
}

function draw() {
  if (!last) return;
  const { cluster, generators, rates } = last;
  history = history.filter(({ at }) => performance.now() / 1000 - at < windowSeconds);
  byId("main").classList.toggle("stale", !current);
  for (const scope of document.querySelectorAll(".scope")) scope.textContent = scopeOf(cluster);
  showFigures(cluster, rates, current);
  showNodes(cluster, history, recentLosses(), current);
  drawPlots(history, current ? rates : undefined);
  showStore(cluster.status, current);
  showGenerators(generators);
}

async function refresh() {
  /** @type {Promise<[Status, Live, {generators: Generator[]}]>} */
  const replies = Promise.all([poll("v1/status"), poll("page/live"), poll("v1/generators")]);
  const [status, live, { generators }] = await replies;
  const [cluster, rates] = [clusterOf(status, live), ratesBetween(last?.cluster.live, live, last?.rates)];
  if (rates) history.push(rates);
  [last, current] = [{ cluster, generators, rates, at: Date.now() }, true];

  byId("login").hidden = true;
  byId("forget").hidden = !hasToken();
  byId("main").hidden = false;
  const uptime = cluster.own ? ` · up ${duration(Math.floor(cluster.own.uptime_seconds))}` : "";
  fill(byId("identity"), `${status.address} · ${status.version}${uptime}`);
  announce(judge(cluster));
  fill(byId("warnings"), ...warningsOf(cluster).map(([topic, text]) => element("p", "notice warn", element("b", "", topic), " ", text)));
  offerLayouts(generators);
  draw();
  void refreshEvents();
}

/** @param {string} path */
const poll = (path) => call(path, undefined, patienceMs);

/** @param {Verdict} verdict */
function doubt(verdict) {
  current = false;
  announce(verdict);
  fill(byId("warnings"));
  draw();
}

/** @param {unknown} error */
function showOutage(error) {
  const since = last ? ` What you see is from ${moment(String(last.at))}, and other nodes may still be serving.` : "";
  const what = error instanceof Refusal ? `The node refuses: ${error.message}.` : "This node is not answering.";
  doubt([error instanceof Refusal ? "Refusing" : "Not answering", "bad", `${what}${since} The page keeps trying.`]);
}

/** Resolves when a token has been entered. Polling stops meanwhile. */
function askForToken() {
  const [input, form] = [find("token", HTMLInputElement), byId("login")];
  fill(byId("login-error"), hasToken() ? "This node does not know that token." : "");
  setToken("");
  doubt(["Locked", "warn", ""]);
  byId("main").hidden = byId("forget").hidden = true;
  form.hidden = false;
  input.focus();
  return new Promise((resolve) => {
    const listening = new AbortController();
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const token = input.value.trim();
      // Anything else could not be sent in a header.
      if (!/^[!-~]+$/.test(token)) return fill(byId("login-error"), "A token is printable ASCII with no space.");
      input.value = "";
      listening.abort();
      resolve(setToken(token));
    }, { signal: listening.signal });
  });
}

byId("forget").addEventListener("click", () => {
  setToken("");
  location.reload();
});
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
// A browser all but stops the polls of a tab that is out of sight.
document.addEventListener("visibilitychange", () => {
  if (current && last && Date.now() - last.at > pollMs + patienceMs) doubt(["Updating", "muted", ""]);
});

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
