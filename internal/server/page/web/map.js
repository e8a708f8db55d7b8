// A node's groups as cells, coloured by their heat.

import { byId, color, element, fill, penFor } from "./dom.js";
import { amount } from "./format.js";

/**
 * @typedef {{groups: number[], bare: number[], counted: boolean}} Cells
 * @typedef {{heat: number[], top: number, most: number}} Scale `most` is the largest number of groups in any block.
 */

/** @type {WeakMap<HTMLCanvasElement, (x: number, y: number) => string>} */
const descriptions = new WeakMap();

/** @param {number} group @param {number[]} heat */
export const describeHeat = (group, heat) => `group ${group}: ${amount(heat[group])} keys/s`;

export function newCanvas() {
  const canvas = document.createElement("canvas");
  const point = (/** @type {PointerEvent} */ { offsetX, offsetY }) =>
    fill(byId("pointed"), element("b", "", descriptions.get(canvas)?.(offsetX, offsetY) ?? ""));
  canvas.addEventListener("pointermove", point);
  canvas.addEventListener("pointerdown", point);
  canvas.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && fill(byId("pointed")));
  return canvas;
}

/** @param {HTMLCanvasElement} canvas @param {Cells} cells @param {Scale} scale */
export function drawCells(canvas, { groups, bare, counted }, { heat, top, most }) {
  canvas.hidden = groups.length === 0;
  if (canvas.hidden) return;
  const pitch = Math.max(4, Math.min(26, Math.floor(Math.sqrt((canvas.clientWidth * 76) / most))));
  const columns = Math.max(1, Math.floor(canvas.clientWidth / pitch));
  const side = pitch - (pitch > 10 ? 2 : 1);
  canvas.style.height = `${Math.ceil(groups.length / columns) * pitch}px`;
  const [pen, marked] = [penFor(canvas), new Set(bare)];
  const [cold, warm, hot, text] = ["cold", "warm", "hot", "text"].map(color);
  pen.strokeStyle = mix(color("card"), color("muted"), 0.6);
  groups.forEach((group, i) => {
    const [x, y] = [(i % columns) * pitch, Math.floor(i / columns) * pitch];
    // The root keeps ordinary groups apart from idle ones when one is far hotter than the rest.
    const level = 2 * Math.sqrt(heat[group] / (top || 1));
    pen.fillStyle = level < 1 ? mix(cold, warm, level) : mix(warm, hot, level - 1);
    if (counted) pen.fillRect(x, y, side, side);
    else pen.strokeRect(x + 0.5, y + 0.5, side - 1, side - 1);
    pen.fillStyle = text;
    if (marked.has(group)) pen.fillRect(x + side / 3, y + side / 3, side / 3, side / 3);
  });
  descriptions.set(canvas, (x, y) => {
    const column = Math.floor(x / pitch);
    const group = column < columns ? groups[Math.floor(y / pitch) * columns + column] : undefined;
    if (group === undefined) return "";
    return (counted ? describeHeat(group, heat) : `group ${group}: not counted`) + (marked.has(group) ? ", no standby" : "");
  });
}

/** @param {string} from @param {string} to are colours as #rrggbb. @param {number} part */
function mix(from, to, part) {
  return `rgb(${[1, 3, 5].map((at) => Math.round(channel(from, at) * (1 - part) + channel(to, at) * part)).join()})`;
}

/** @param {string} hex @param {number} at */
const channel = (hex, at) => parseInt(hex.slice(at, at + 2), 16);
