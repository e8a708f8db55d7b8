// Building the page. Strings only ever become text nodes.

/** @typedef {Node | string} Content */

/**
 * @template {HTMLElement} T
 * @param {string} id @param {new () => T} type
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => find(id, HTMLElement);

/** @param {string} tag @param {string} className @param {Content[]} children */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * Leaves alone what has not changed, so that text stays selected while the page refreshes.
 * @param {HTMLElement} parent @param {Content[]} children
 */
export function fill(parent, ...children) {
  const nodes = children.map((child) => (typeof child === "string" ? new Text(child) : child));
  if (nodes.length !== parent.childNodes.length) return parent.replaceChildren(...nodes);
  nodes.forEach((node, i) => node.isEqualNode(parent.childNodes[i]) || parent.childNodes[i].replaceWith(node));
}

/** @param {HTMLElement} list @param {[string, Content][]} facts */
export function fillFacts(list, facts) {
  fill(list, ...facts.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

/** @param {string} name is a colour of the style sheet. */
export const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {number} position in a list of lines */
export const colorAt = (position) => `c${position % 6}`;

/** @param {string} name is a colour of the style sheet. */
export function swatch(name) {
  const made = element("i", "swatch");
  made.style.background = `var(--${name})`;
  return made;
}

/**
 * Clears a canvas, and returns a pen that draws in CSS pixels at the screen's sharpness.
 * @param {HTMLCanvasElement} canvas
 */
export function penFor(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}
