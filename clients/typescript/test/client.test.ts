// What the shared scenarios do not reach. e2e/typescript_test.go starts the node.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";

import { BatchError, Client, type ClientOptions } from "../src/index.js";

const { SEQD_ADDR: live = "", DEAD_ADDR: dead = "" } = process.env;

function open(t: TestContext, address: string, options?: ClientOptions): Client {
  const client = new Client(address, { timeout: 60_000, hold: 60_000, ...options });
  t.after(() => client.close());
  return client;
}

test("bad settings are refused, and a password is not quoted", () => {
  for (const address of ["", "localhost", "localhost:70000", "redis://user:hunter2@localhost:7400", `${live},`]) {
    assert.throws(() => new Client(address), { code: "INVALID_ARGUMENT", message: /^address \d is not host:port, such as [\d.:]+$/ });
  }
  for (const options of [{ hold: 0 }, { hold: 60_001 }, { timeout: Number.NaN }, { token: "secret\n" }, { maxPending: 0 }]) {
    assert.throws(() => new Client(live, options), { code: "INVALID_ARGUMENT" });
  }
});

test("what JavaScript allows and the wire does not is refused", async (t) => {
  const client = open(t, live);
  const calls = [client.next("\ud83d"), client.sync("k", 1.5), client.sync("k", 2 ** 53), client.decode("default", 2n ** 64n)];
  await Promise.all(calls.map((call) => assert.rejects(call, { code: "INVALID_ARGUMENT" })));
});

test("a signal or a timeout ends a call that has no answer", async (t) => {
  const client = open(t, dead);
  await assert.rejects(client.next("k", { signal: AbortSignal.timeout(20) }), { name: "TimeoutError" });
  await assert.rejects(client.generate("default", { signal: AbortSignal.abort() }), { name: "AbortError" });
  await assert.rejects(client.next("k", { timeout: 20 }), { code: "UNAVAILABLE" });
  await assert.rejects(client.nextN("k", 2, { timeout: 20 }), { code: "UNAVAILABLE" });
  await assert.rejects(client.nextBatch(["a", "b"], { timeout: 20 }), (error) => error instanceof BatchError && error.failures.length === 2);
  await assert.rejects(open(t, live).sync("idle", 0, { wait: 60_000, signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
});

test("a batch over maxPending is refused whole", async (t) => {
  const client = open(t, live, { maxPending: 2 });
  await assert.rejects(client.nextBatch(["full", "full", "full"]), { code: "RESOURCE_EXHAUSTED" });
  assert.deepEqual(await client.takeBatch(["full", "full"]), [{ id: 1, jumped: false }, { id: 2, jumped: false }]);
});

test("a store that timed out keeps its hold, since its row may yet land", async (t) => {
  const client = open(t, live);
  await assert.rejects(client.write("slow", () => Promise.reject(new DOMException("too slow", "TimeoutError"))), /too slow/);
  await assert.rejects(client.write("broken", () => Promise.reject(new Error("no table"))), /no table/);
  const results = await client.syncBatch([{ key: "slow", cursor: 0 }, { key: "broken", cursor: 0 }]);
  assert.deepEqual(results.map(({ settled }) => settled), [0, 1]);
});

test("a store that always outlasts its hold is given up on", async (t) => {
  const client = open(t, live, { hold: 1 });
  const store = (id: number) => client.sync("late", id - 1, { wait: 60_000 });
  await assert.rejects(client.write("late", store, { timeout: 200 }), { code: "UNAVAILABLE" });
});

test("a watcher follows more keys than one request holds, and leaving its loop closes it", async (t) => {
  const client = open(t, live);
  const keys = Array.from({ length: 12_000 }, (_, i) => `watched:${i}`);
  const watcher = client.watch();
  for (const key of keys) watcher.add(key, 0);
  await client.nextBatch(keys);
  const unheard = new Set(keys);
  for await (const { key, settled } of watcher) {
    assert.ok(unheard.delete(key) && settled === 1);
    if (unheard.size === 0) break;
  }
  assert.throws(() => watcher.add("k", 0), { code: "CLOSED" });
});

test("a global ID goes to its shard, and a UUID is no number", async (t) => {
  const client = open(t, live);
  assert.equal((await client.decode("sharded", await client.generate("sharded", { shard: 9 }))).shard, 9);
  await client.generate("sharded", { shardKey: "u:1" });
  await assert.rejects(client.generate("sharded"), { code: "INVALID_ARGUMENT" });
  await assert.rejects(client.generate("traces"), /generateBatch/);
});
