const codes = [
  "INVALID_ARGUMENT", "NOT_FOUND", "UNAUTHENTICATED", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED",
  "FAILED_PRECONDITION", "ABORTED", "UNIMPLEMENTED", "UNAVAILABLE", "UNKNOWN", "CLOSED",
] as const;

/** The name of a gRPC status, or `CLOSED`. After `UNAVAILABLE` the call is safe to repeat. */
export type Code = (typeof codes)[number];

export class SeqdError extends Error {
  override readonly name = "SeqdError";

  constructor(readonly code: Code, message: string) {
    super(message);
  }
}

export interface Failure {
  /** The key's position in the batch. */
  index: number;
  /** A `SeqdError`, what the store callback threw, or the signal's reason. */
  error: unknown;
}

/** Some keys of a batch failed. The others succeeded, and have their places in `results`. */
export class BatchError<T = unknown> extends Error {
  override readonly name = "BatchError";

  constructor(readonly results: (T | undefined)[], readonly failures: Failure[]) {
    const cause = failures[0]?.error;
    super(`${failures.length} of ${results.length} keys failed, the first with ${String(cause)}`, { cause });
  }
}

export function valuesOf<T>(outcomes: PromiseSettledResult<T>[]): T[] {
  const failures: Failure[] = [];
  const values: T[] = [];
  outcomes.forEach((outcome, index) => {
    if (outcome.status === "fulfilled") values.push(outcome.value);
    else failures.push({ index, error: outcome.reason });
  });
  if (failures.length === 0) return values;
  throw new BatchError(outcomes.map((outcome) => (outcome.status === "fulfilled" ? outcome.value : undefined)), failures);
}

// INTERNAL is how gRPC reports a stream that a proxy has reset.
const transient = new Set(["DEADLINE_EXCEEDED", "CANCELLED", "INTERNAL"]);

/** Whatever is worth a retry becomes `UNAVAILABLE`. */
export function nodeError(address: string, status: string, message: string): SeqdError {
  const code = transient.has(status) ? "UNAVAILABLE" : (codes.find((known) => known === status) ?? "UNKNOWN");
  return new SeqdError(code, `${address}: ${message}`);
}

export function hasCode(error: unknown, code: Code): error is SeqdError {
  return error instanceof SeqdError && error.code === code;
}

export const closedError = (): SeqdError => new SeqdError("CLOSED", "the client is closed");

export function timedOut(last: SeqdError | undefined): SeqdError {
  return new SeqdError("UNAVAILABLE", `timed out: ${last?.message ?? "no node has answered"}`);
}
