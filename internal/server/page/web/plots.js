// The plots of rate and latency.

import { byId, color, colorAt, element, fill, find, penFor, swatch } from "./dom.js";
import { amount, duration } from "./format.js";
import { maxGapSeconds } from "./rates.js";

/** @import {Rates} from "./rates.js" */
/** @typedef {{name: string, color: string, value: (rates: Rates) => number}} Line */
/** @typedef {{ticks: number[], height: (value: number) => number}} Scale */

export const windowSeconds = 120;
const operations = ["next", "sync", "commit", "generate", "abort", "advance"];

/** @param {Rates[]} history oldest first @param {Rates | undefined} latest is for the legends. */
export function drawPlots(history, latest) {
  /** @type {Line[]} */
  const rates = operations.map((op, i) => ({ name: op, color: colorAt(i), value: (r) => r.keys[op] }));
  rates.push({ name: "failed", color: "bad", value: (r) => r.failures });
  plot("rate", history, latest, rates.filter((line, i) => i === 0 || history.some((r) => line.value(r) > 0)), linear, amount);
  plot("latency", history, latest, [
    { name: "median", color: "c0", value: (r) => r.p50 },
    { name: "99th percentile", color: "c3", value: (r) => r.p99 },
  ], logarithmic, duration);
}

/** @param {number[]} values @returns {Scale} */
function linear(values) {
  const least = Math.max(4, ...values) / 4;
  const step = Math.min(...[1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).filter((n) => n >= least));
  return { ticks: [0, 1, 2, 3, 4].map((n) => n * step), height: (value) => value / (4 * step) };
}

/** @param {number[]} values in seconds @returns {Scale} */
function logarithmic(values) {
  const low = -6;
  const high = Math.ceil(Math.log10(Math.max(1e-3, ...values)));
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i)),
    height: (value) => Math.max(0, Math.log10(value) - low) / (high - low),
  };
}

/**
 * @param {string} id @param {Rates[]} history @param {Rates | undefined} latest @param {Line[]} lines
 * @param {(values: number[]) => Scale} scaleFor @param {(value: number) => string} label
 */
function plot(id, history, latest, lines, scaleFor, label) {
  const canvas = find(id, HTMLCanvasElement);
  const pen = penFor(canvas);
  const [left, right, top, bottom] = [52, canvas.clientWidth - 4, 8, canvas.clientHeight - 22];
  const scale = scaleFor(lines.flatMap((line) => history.map(line.value)).filter(Number.isFinite));
  const now = performance.now() / 1000;
  // The plot starts narrow and widens, so that a page which has just opened is not nearly empty.
  const span = [30, 60].find((seconds) => now - (history[0]?.at ?? now) <= seconds) ?? windowSeconds;
  const x = (/** @type {number} */ at) => right - ((now - at) / span) * (right - left);
  const y = (/** @type {number} */ value) => bottom - scale.height(value) * (bottom - top);

  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.textAlign = "right";
  for (const tick of scale.ticks) {
    pen.fillStyle = color("line");
    pen.fillRect(left, Math.round(y(tick)), right - left, 1);
    pen.fillStyle = color("muted");
    pen.fillText(label(tick), left - 8, y(tick));
  }
  pen.fillText("now", right, bottom + 14);
  pen.textAlign = "left";
  pen.fillText(`${duration(span)} ago`, left, bottom + 14);

  pen.lineWidth = 2;
  pen.lineJoin = pen.lineCap = "round";
  for (const line of lines) {
    pen.beginPath();
    let lastAt = -Infinity;
    for (const rates of history) {
      const value = line.value(rates);
      if (Number.isFinite(value)) {
        if (rates.at - lastAt > maxGapSeconds) pen.moveTo(x(rates.at) - 0.1, y(value));
        pen.lineTo(x(rates.at), y(value));
      }
      lastAt = Number.isFinite(value) ? rates.at : -Infinity;
    }
    pen.strokeStyle = color(line.color);
    pen.stroke();
  }

  fill(byId(`${id}-legend`), ...lines.map((line) => {
    const value = latest ? line.value(latest) : NaN;
    return element("span", "", swatch(line.color), `${line.name} `, element("b", "", Number.isFinite(value) ? label(value) : "–"));
  }));
}
