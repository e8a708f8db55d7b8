// Drives the Redis port with ioredis, for a test. e2e/redisclients/README.md has the steps.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Cluster, Redis } from "ioredis";

const [alone, seed] = process.argv.slice(2).map((address) => `redis://${address}`);

/** @type {(key: string, client: Redis | Cluster) => Promise<void>} */
async function play(key, client) {
  const replies = [
    (await client.exists(key)) === 1,
    (await client.setnx(key, 40)) === 1,
    await client.set(key, 50, "NX"),
    (await client.multi().incr(key).expire(key, 60).exec())?.[0][1],
    await client.call("SEQ.NEXT", key, "HOLD", 60_000),
    await client.call("SEQ.COMMIT", key, 42),
    await client.call("SEQ.SYNC", key, 41, "WAIT", 1000),
    /** @type {string[]} */ (await client.call("SEQ.GENERATE", "default")).length,
  ];
  console.log(key, "replies", JSON.stringify(replies));
}

/** @type {(client: Cluster, key: string, attempts: number) => Promise<number>} */
async function take(client, key, attempts) {
  for (let attempt = 1; attempt < attempts; attempt++) {
    try {
      return await client.incr(key);
    } catch (error) {
      console.error(key, "is tried again after", String(error));
      await sleep(100);
    }
  }
  return client.incr(key);
}

const standalone = new Redis(alone);
await play("ioredis", standalone);
standalone.disconnect();

const name = "ioredis-cluster";
const cluster = new Cluster([seed]);
await play(name, cluster);
const keys = Array.from({ length: 24 }, (_, i) => `${name}:${i}`);
console.log(name, "before", ...(await Promise.all(keys.map((key) => take(cluster, key, 1)))));
console.log("ready");
await once(process.stdin.resume(), "end");
console.log(name, "after", ...(await Promise.all(keys.map((key) => take(cluster, key, 200)))));
cluster.disconnect();
