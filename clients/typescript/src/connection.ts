import { create, fromBinary, toBinary, type DescMessage, type MessageInitShape, type MessageShape } from "@bufbuild/protobuf";
import * as grpc from "@grpc/grpc-js";

import { invalid } from "./checks.js";
import { nodeError, type SeqdError } from "./errors.js";
import type { ClientOptions } from "./types.js";

/** How long a node that has failed is passed over. */
const shunMs = 10_000;

const channelOptions: grpc.ChannelOptions = {
  "grpc.enable_retries": 0,
  "grpc.enable_channelz": 0,
  "grpc.use_local_subchannel_pool": 1,
  "grpc.service_config_disable_resolution": 1,
  // A node that restarts, perhaps under a new IP, is found again within a second.
  "grpc.initial_reconnect_backoff_ms": 50,
  "grpc.max_reconnect_backoff_ms": 1000,
  "grpc.dns_min_time_between_resolutions_ms": 1000,
  // This frees a long poll from a node that hangs. Nodes allow a ping every five seconds.
  "grpc.keepalive_time_ms": 6000,
  "grpc.keepalive_timeout_ms": 3000,
  "grpc.max_receive_message_length": 64 << 20,
};

interface Method<I extends DescMessage, O extends DescMessage> {
  name: string;
  parent: { typeName: string };
  input: I;
  output: O;
}

export type Duplex<I extends DescMessage, O extends DescMessage> = grpc.ClientDuplexStream<MessageInitShape<I>, MessageShape<O>>;

function wire<I extends DescMessage, O extends DescMessage>({ name, parent, input, output }: Method<I, O>) {
  const encode = (request: MessageInitShape<I>): Buffer => {
    const bytes = toBinary(input, create(input, request));
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  };
  return [`/${parent.typeName}/${name}`, encode, (bytes: Buffer): MessageShape<O> => fromBinary(output, bytes)] as const;
}

const pem = (text: string | Uint8Array | undefined): Buffer | null => (text === undefined ? null : Buffer.from(text));

/** The way to one node. It connects on first use. */
export class Connection {
  readonly #client: grpc.Client;
  readonly #metadata = new grpc.Metadata();
  /** Closing a channel leaves its calls running. */
  readonly #calls = new Set<{ cancel(): void }>();
  shunnedUntil = 0;
  servedAt = -Infinity;

  constructor(readonly address: string, { token, tls }: ClientOptions) {
    if (token) {
      if (!/^[ -~]+$/.test(token)) throw invalid("the token must be printable ASCII; look for a trailing newline");
      this.#metadata.set("authorization", `Bearer ${token}`);
    }
    const { ca, key, cert, serverName } = typeof tls === "object" ? tls : {};
    const credentials = tls ? grpc.credentials.createSsl(pem(ca), pem(key), pem(cert)) : grpc.credentials.createInsecure();
    const naming = serverName === undefined ? {} : { "grpc.ssl_target_name_override": serverName };
    this.#client = new grpc.Client(`dns:${address}`, credentials, { ...channelOptions, ...naming });
  }

  /** The node answers shortly before the timeout, with failures for the keys that are still waiting. */
  unary<I extends DescMessage, O extends DescMessage>(
    method: Method<I, O>, request: MessageInitShape<I>, attempt: Attempt,
  ): Promise<MessageShape<O>> {
    const { timeout, hurried, signal } = attempt;
    return new Promise((resolve, reject) => {
      const cancel = (): void => call.cancel();
      const call = this.#client.makeUnaryRequest(...wire(method), request, this.#metadata, { deadline: Date.now() + timeout }, (error, reply) => {
        this.#calls.delete(call);
        signal?.removeEventListener("abort", cancel);
        const blameless = signal?.aborted || (hurried && error?.code === grpc.status.DEADLINE_EXCEEDED);
        if (reply) resolve(reply);
        else reject(this.failure(error ?? { code: grpc.status.INTERNAL, details: "no reply" }, blameless));
      });
      this.#calls.add(call);
      signal?.addEventListener("abort", cancel);
    });
  }

  /** `ended` is called once, after the last reply. */
  duplex<I extends DescMessage, O extends DescMessage>(
    method: Method<I, O>, hear: (reply: MessageShape<O>) => void, ended: (status: Status) => void,
  ): Duplex<I, O> {
    const call = this.#client.makeBidiStreamRequest(...wire(method), this.#metadata);
    this.#calls.add(call);
    call.on("data", hear);
    call.on("error", () => {}); // the status follows
    call.on("status", (status) => {
      this.#calls.delete(call);
      // Replies that have been read but not yet emitted would lose their IDs.
      setImmediate(ended, status.code === grpc.status.OK ? { code: grpc.status.UNAVAILABLE, details: "the stream has ended" } : status);
    });
    return call;
  }

  /** Translates the end of a whole call, and shuns the node if it is at fault. */
  failure({ code, details }: Status, blameless = false): SeqdError {
    const error = nodeError(this.address, grpc.status[code], code === grpc.status.CANCELLED ? "no answer" : details);
    if (error.code === "UNAVAILABLE" && !blameless) this.shunnedUntil = performance.now() + shunMs;
    return error;
  }

  close(): void {
    for (const call of this.#calls) call.cancel();
    this.#client.close();
  }
}

type Status = Pick<grpc.StatusObject, "code" | "details">;

export interface Attempt {
  /** How long the node may take. */
  timeout: number;
  /** The timeout is so short that a sound node may miss it. */
  hurried?: boolean;
  signal?: AbortSignal | undefined;
}
