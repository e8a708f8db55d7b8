// Quantities as people read them. IDs never pass through here.

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} n */
export const amount = (n) => short.format(n);

/** @param {string | number} n is a whole number. */
export const exact = (n) => BigInt(n).toLocaleString("en");

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} value @param {[number, string][]} units smallest first */
function inUnits(value, units) {
  const [size, name] = units.findLast(([least]) => value >= least * 0.9995) ?? units[0];
  return `${plain.format(value / size)} ${name}`;
}

/** @param {number} seconds */
export const duration = (seconds) =>
  seconds === 0 ? "0 s" : inUnits(seconds, [[1e-6, "µs"], [1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "d"]]);

/** @param {number} n */
export const bytes = (n) => inUnits(n, [[1, "B"], [2 ** 10, "KiB"], [2 ** 20, "MiB"], [2 ** 30, "GiB"]]);

/** @param {string} ms */
export const wholeSeconds = (ms) => `${exact(Math.round(Number(ms) / 1000))} s`;

/** @param {string} ms is a Unix time. The day is left out if it is today. */
export function moment(ms) {
  const at = new Date(Number(ms));
  const time = at.toLocaleTimeString("en-GB");
  return at.toDateString() === new Date().toDateString() ? time : `${at.toLocaleDateString("en", { month: "short", day: "numeric" })}, ${time}`;
}

/** @param {string} text */
export const sentence = (text) => text.replace(/^[a-z]/, (first) => first.toUpperCase()).replace(/([^.])$/, "$1.");

/** @param {number[]} groups rising. It names the first few runs, as in "1, 4–7 and 30 more". */
export function runs(groups) {
  const starts = groups.flatMap((group, i) => (groups[i - 1] === group - 1 ? [] : [i]));
  const shown = starts.slice(0, 6).map((from, i) => {
    const to = (starts[i + 1] ?? groups.length) - 1;
    return from === to ? groups[from] : `${groups[from]}–${groups[to]}`;
  });
  return shown.join(", ") + (starts.length > shown.length ? ` and ${exact(groups.length - starts[shown.length])} more` : "");
}
