// A node refuses a bad request whole. So each call is checked before it can spoil a batch that it shares.
import { SeqdError } from "./errors.js";

export const maxBatch = 100_000;
export const maxWaitMs = 60_000;
const maxKeyBytes = 512;
/** The longest that a timer of Node.js can run. */
const maxTimeoutMs = 2 ** 31 - 1;

export const invalid = (message: string): SeqdError => new SeqdError("INVALID_ARGUMENT", message);

export function checkKey(key: string): void {
  // UTF-8 has no lone surrogates, so two keys that differ in one would share a counter.
  if (typeof key !== "string" || !key.isWellFormed()) throw invalid("a key must be a string of well-formed Unicode");
  if (key === "" || (key.length > maxKeyBytes / 3 && Buffer.byteLength(key) > maxKeyBytes)) {
    throw invalid(`the key has ${Buffer.byteLength(key)} bytes; it must have 1 to ${maxKeyBytes}`);
  }
}

export function checkInteger(name: string, value: number, least: number, most = Number.MAX_SAFE_INTEGER): number {
  if (!Number.isInteger(value) || value < least || value > most) {
    throw invalid(`${name} is ${typeof value === "number" ? value : `a ${typeof value}`}; it must be a whole number from ${least} to ${most}`);
  }
  return value;
}

export const checkTimeout = (timeout: number): number => checkInteger("the timeout", timeout, 1, maxTimeoutMs);

export function checkCursor(key: string, cursor: number): void {
  checkKey(key);
  checkInteger("the cursor", cursor, 0);
}

export function checkBatch<T>(items: readonly T[], check: (item: T) => void): void {
  const given: unknown = items;
  if (!Array.isArray(given)) throw invalid("a batch must be an array");
  checkInteger("the size of the batch", items.length, 0, maxBatch);
  for (const item of items) check(item);
}

export function parseAddresses(addresses: string | readonly string[]): string[] {
  const list = (typeof addresses === "string" ? addresses.split(",") : addresses).map((address) => address.trim());
  if (list.length === 0) throw invalid("give at least one address");
  list.forEach((address, i) => {
    const port = /^(?:[\w.-]+|\[[\da-f:.]+\]):(\d+)$/i.exec(address)?.[1];
    // The address is not quoted, because a URL may hold a password.
    if (!(Number(port) <= 65_535)) throw invalid(`address ${i + 1} is not host:port, such as 127.0.0.1:7400`);
  });
  return [...new Set(list)];
}
