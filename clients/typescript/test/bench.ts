// One side of the benchmark. clients/README.md has its contract.
import { createInterface } from "node:readline";

import { Redis } from "ioredis";

import { Client } from "../src/index.js";

function connect(side: string, address: string): { next: (key: string) => Promise<number>; close: () => void } {
  if (side === "seqd") {
    const client = new Client(address);
    return { next: (key) => client.next(key), close: () => client.close() };
  }
  const redis = new Redis(`redis://${address}`, { enableAutoPipelining: side === "ioredis-autopipelining" });
  return { next: (key) => redis.incr(key), close: () => redis.disconnect() };
}

const [side = "", address = ""] = process.argv.slice(2);
const { next, close } = connect(side, address);

for await (const line of createInterface(process.stdin)) {
  const [callers = 0, keys = 0, milliseconds = 0] = line.split(" ").map(Number);
  const width = String(keys - 1).length;
  const load = { calls: 0, running: true };
  const began = process.hrtime.bigint();
  const cpuBefore = process.cpuUsage();
  setTimeout(() => (load.running = false), milliseconds);
  await Promise.all(Array.from({ length: callers }, async () => {
    while (load.running) {
      await next(`u:${String(Math.floor(Math.random() * keys)).padStart(width, "0")}`);
      load.calls++;
    }
  }));
  const { user, system } = process.cpuUsage(cpuBefore);
  process.stdout.write(`${load.calls} ${process.hrtime.bigint() - began} ${(user + system) * 1000}\n`);
}
close();
