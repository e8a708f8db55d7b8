import type { Connection, Duplex } from "./connection.js";
import { nodeError, type SeqdError } from "./errors.js";
import { SequenceService, type StreamRequestSchema, type StreamResponse, type StreamResponseSchema } from "./gen/seqd/v1/sequence_pb.js";

/** How much later than its timeout a reply may be before the node counts as hung. A standby can take a second. */
const graceMs = 1500;

interface Take {
  keys: string[];
  timeoutMs: number;
  holdMs: number;
  idempotencyKey: string;
}

interface Waiter {
  resolve: (reply: StreamResponse) => void;
  reject: (error: SeqdError) => void;
  watchdog: NodeJS.Timeout;
}

/** Keeps a `Stream` call open to one node, and matches its replies with their requests. */
export class TakeStream {
  #call: Duplex<typeof StreamRequestSchema, typeof StreamResponseSchema> | undefined;
  readonly #waiters = new Map<bigint, Waiter>();
  #lastTag = 0n;

  constructor(private readonly node: Connection) {}

  send(take: Take): Promise<StreamResponse> {
    return new Promise((resolve, reject) => {
      const call = (this.#call ??= this.node.duplex(
        SequenceService.method.stream, (reply) => this.#hear(reply), (status) => this.#end(this.node.failure(status))));
      const tag = ++this.#lastTag;
      // Timers run before sockets are read, so after a pause of this process the reply gets one more turn.
      const watchdog = setTimeout(() => setImmediate(() => this.#waiters.has(tag) && call.cancel()), take.timeoutMs + graceMs);
      this.#waiters.set(tag, { resolve, reject, watchdog });
      call.write({ tag, ...take });
    });
  }

  #hear(reply: StreamResponse): void {
    const waiter = this.#waiters.get(reply.tag);
    if (!waiter) return;
    this.#waiters.delete(reply.tag);
    clearTimeout(waiter.watchdog);
    if (reply.error) waiter.reject(nodeError(this.node.address, reply.error.code, reply.error.message));
    else waiter.resolve(reply);
  }

  #end(error: SeqdError): void {
    this.#call = undefined;
    for (const waiter of this.#waiters.values()) {
      clearTimeout(waiter.watchdog);
      waiter.reject(error);
    }
    this.#waiters.clear();
  }
}
