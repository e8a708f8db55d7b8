// A lane, with the test in the place of the nodes. It connects to nothing.
import assert from "node:assert/strict";
import { EventEmitter, on } from "node:events";
import { test, type TestContext } from "node:test";

import { SeqdError } from "../src/errors.js";
import { Lane, type Request } from "../src/lane.js";
import { Nodes } from "../src/nodes.js";

interface Sent extends Request {
  address: string;
  keys: string[];
  answer: (...outcomes: (number | SeqdError)[]) => void;
}

const unavailable = new SeqdError("UNAVAILABLE", "no owner");

function rig(t: TestContext, maxPending = 1000) {
  const nodes = new Nodes(["127.0.0.1:1", "127.0.0.1:2"], { timeout: 60_000 });
  const wire = new EventEmitter<{ sent: [Sent] }>();
  const requests: AsyncIterator<Sent[], undefined> = on(wire, "sent");
  const lane = new Lane<number>(nodes, maxPending, ({ address }, request) => new Promise((resolve) => {
    wire.emit("sent", { ...request, address, keys: request.items.map(({ key }) => key), answer: (...outcomes) => resolve(outcomes) });
  }));
  t.after(() => {
    lane.close();
    nodes.close();
  });
  return {
    call: (key: string, signal?: AbortSignal) => lane.call(key, 0, nodes.limit({ signal })),
    sent: async (...keys: string[]): Promise<Sent> => {
      const [request] = (await requests.next()).value ?? [];
      assert.ok(request);
      assert.deepEqual(request.keys, keys);
      return request;
    },
  };
}

test("calls of one turn share a request, and a later call never joins it", async (t) => {
  const { call, sent } = rig(t);
  const early = [call("a"), call("b")];
  const first = await sent("a", "b");
  const late = call("a");
  (await sent("a")).answer(2);
  first.answer(1, 7);
  assert.deepEqual(await Promise.all([...early, late]), [1, 7, 2]);
});

test("a resend keeps its idempotency key, and a new batch has another", async (t) => {
  const { call, sent } = rig(t);
  const calls = [call("a"), call("b")];
  const first = await sent("a", "b");
  first.answer(1, unavailable);
  const resend = await sent("b");
  resend.answer(1);
  calls.push(call("b"));
  const later = await sent("b");
  later.answer(2);
  assert.deepEqual(await Promise.all(calls), [1, 1, 2]);
  assert.equal(resend.idempotencyKey, first.idempotencyKey);
  assert.notEqual(later.idempotencyKey, first.idempotencyKey);
});

test("a resend without an earlier repeat of its key has a new idempotency key", async (t) => {
  const { call, sent } = rig(t);
  const calls = [call("a"), call("a")];
  const first = await sent("a", "a");
  first.answer(1, unavailable);
  const resend = await sent("a");
  resend.answer(2);
  await Promise.all(calls);
  assert.notEqual(resend.idempotencyKey, first.idempotencyKey);
});

test("a key with no owner is retried apart, at each node, and new calls hurry past it", async (t) => {
  const { call, sent } = rig(t);
  const stuck = call("stuck");
  const first = await sent("stuck");
  first.answer(unavailable);
  const free = call("free");
  const resend = await sent("stuck");
  const hurried = await sent("free");
  hurried.answer(1);
  assert.equal(await free, 1);
  assert.ok(hurried.timeout < first.timeout && resend.timeout === first.timeout);
  resend.answer(unavailable);
  const third = await sent("stuck");
  third.answer(5);
  assert.equal(await stuck, 5);
  assert.notEqual(third.address, first.address);
});

test("a call that was given up is not sent, and makes room", async (t) => {
  const { call, sent } = rig(t, 2);
  const controller = new AbortController();
  const dropped = call("dropped", controller.signal);
  const kept = call("kept");
  await assert.rejects(call("too many"), { code: "RESOURCE_EXHAUSTED" });
  controller.abort(new Error("no longer needed"));
  await assert.rejects(dropped, /no longer needed/);
  const first = await sent("kept");
  const later = call("later");
  (await sent("later")).answer(1);
  first.answer(1);
  await Promise.all([kept, later]);
});
