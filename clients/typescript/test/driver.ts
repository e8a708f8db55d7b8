// The driver of the shared scenarios. clients/README.md has its protocol.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

import { BatchError, Client, SeqdError, type Change, type Code, type Held, type Watcher } from "../src/index.js";

type Word = string | number | bigint | boolean;

const clients = new Map<string, Client>();
const watchers = new Map<string, { watcher: Watcher; changes: AsyncIterator<Change> }>();
const stores = new Map<string, (verdict: string) => void>();
const storeFailed = new Error("the store failed");

const kinds: Partial<Record<Code, string>> = {
  INVALID_ARGUMENT: "invalid", NOT_FOUND: "invalid", RESOURCE_EXHAUSTED: "limit", UNAUTHENTICATED: "denied",
  PERMISSION_DENIED: "denied", UNAVAILABLE: "unavailable", CLOSED: "closed",
};

function kindOf(error: unknown): string {
  if (error instanceof SeqdError) return kinds[error.code] ?? "other";
  return error === storeFailed ? "store" : "other";
}

function say(words: Word[]): void {
  process.stdout.write(`${words.join(" ")}\n`);
}

async function store(tag: string, held: Held[]): Promise<void> {
  say([tag, "store", ...held.flatMap(({ key, id }) => [key, id])]);
  const verdict = await new Promise((resolve) => stores.set(tag, resolve));
  stores.delete(tag);
  if (verdict === "fail") throw storeFailed;
}

async function eachId(batch: Promise<number[]>): Promise<Word[]> {
  try {
    return await batch;
  } catch (error) {
    if (!(error instanceof BatchError)) throw error;
    const words = error.results.map(String);
    for (const failure of error.failures) words[failure.index] = `!${kindOf(failure.error)}`;
    return words;
  }
}

function open([addresses = "", ...words]: string[]): Client {
  const settings = new Map(words.map((word) => [word.slice(0, word.indexOf("=")), word.slice(word.indexOf("=") + 1)]));
  const [ca, cert, key] = ["ca", "cert", "key"].map((name) => settings.get(name)).map((path) => path && readFileSync(path));
  return new Client(addresses, {
    hold: Number(settings.get("hold")), timeout: Number(settings.get("timeout")), token: settings.get("token"), tls: ca ? { ca, cert, key } : false,
  });
}

async function call(client: Client, tag: string, verb: string, args: string[]): Promise<Word[]> {
  const [key = "", second = "", third = ""] = args;
  switch (verb) {
    case "close":
      client.close();
      return [];
    case "next":
      return [await client.next(key)];
    case "jumped": {
      const { id, jumped } = await client.take(key);
      return [id, jumped];
    }
    case "nextn":
      return [await client.nextN(key, Number(second))];
    case "batch":
      return eachId(client.nextBatch(args));
    case "write":
      return [await client.write(key, (id) => store(tag, [{ key, id }]))];
    case "writebatch":
      return eachId(client.writeBatch(args, (held) => store(tag, held)));
    case "sync": {
      const { state, max, settled, exact } = await client.sync(key, Number(second), { wait: Number(third) });
      return [state, max, settled, exact];
    }
    case "generate": {
      const { ids, uuids } = await client.generateBatch(key, Number(second));
      return [...ids, ...uuids];
    }
    case "decode": {
      const { time, datacenter, worker, shard, sequence } = await client.decode(key, BigInt(second));
      return [Number(time), datacenter, worker, shard, sequence];
    }
    case "watch": {
      const watcher = client.watch();
      watchers.set(key, { watcher, changes: watcher[Symbol.asyncIterator]() });
      return [];
    }
    default:
      throw new Error(`a client cannot ${verb}`);
  }
}

async function answer(tag: string, verb: string, name: string, args: string[]): Promise<Word[]> {
  const client = clients.get(name);
  if (client) return call(client, tag, verb, args);
  const watching = watchers.get(name);
  const [key = "", cursor] = args;
  if (!watching) clients.set(name, open(args));
  else if (verb === "add") watching.watcher.add(key, Number(cursor));
  else if (verb === "remove") watching.watcher.remove(key);
  else if (verb === "close") watching.watcher.close();
  else {
    const next = await watching.changes.next();
    if (next.done) throw new SeqdError("CLOSED", "the watcher is closed");
    return [next.value.key, next.value.settled, next.value.state];
  }
  return [];
}

for await (const line of createInterface(process.stdin)) {
  const [tag = "", verb = "", name = "", ...args] = line.split(" ");
  if (verb === "stored") stores.get(tag)?.(name);
  else {
    answer(tag, verb, name, args).then(
      (words) => say([tag, "ok", ...words]),
      (error: unknown) => say([tag, "error", kindOf(error), String(error).replaceAll("\n", " ")]));
  }
}
for (const client of clients.values()) client.close();
