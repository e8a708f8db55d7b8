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
  const [size, name] = units.findLast(([size]) => value >= size * 0.9995) ?? units[0];
  return `${plain.format(value / size)} ${name}`;
}

/** @param {number} seconds */
export const duration = (seconds) =>
  seconds === 0 ? "0 s" : inUnits(seconds, [[1e-6, "µs"], [1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "d"]]);

/** @param {string} n */
export const bytes = (n) => inUnits(Number(n), [[1, "B"], [2 ** 10, "KiB"], [2 ** 20, "MiB"], [2 ** 30, "GiB"]]);

/** @param {string} ms */
export const wholeSeconds = (ms) => `${exact(Math.round(Number(ms) / 1000))} s`;
