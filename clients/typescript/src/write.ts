import { hasCode, SeqdError, timedOut } from "./errors.js";
import type { Lane } from "./lane.js";
import type { Limit, Nodes } from "./nodes.js";
import type { CallOptions, Held, Taken } from "./types.js";

/** An abort only spares readers the rest of a hold, so it is not worth a long wait. */
const abortMs = 1000;

export interface WriteLanes {
  held: Lane<Taken>;
  commit: Lane<true>;
  abort: Lane<true>;
}

/** Takes, stores and commits. It goes round again, with new IDs, for the keys whose holds were lost. */
export async function write(
  nodes: Nodes, lanes: WriteLanes, keys: readonly string[], store: (held: Held[]) => unknown, options: CallOptions | undefined,
): Promise<PromiseSettledResult<number>[]> {
  const outcomes: PromiseSettledResult<number>[] = [];
  const fail = (index: number, reason: unknown): [] => {
    outcomes[index] = { status: "rejected", reason };
    return [];
  };
  // The first take and commit have a timeout each, so that a slow store uses up neither. Renumbering has one in all.
  let renumbering: Limit | undefined;
  let todo = keys.map((key, index) => ({ key, index }));
  while (todo.length > 0) {
    const taking = renumbering ?? nodes.limit(options);
    const held = await gather(todo, ({ key, index }) =>
      lanes.held.call(key, 0, taking).then(({ id }) => [{ key, index, id }], (error: unknown) => fail(index, error)));
    if (held.length === 0) break;

    try {
      await store(held.map(({ key, id }) => ({ key, id })));
    } catch (error) {
      if (!mayStillLand(error, options?.signal)) {
        const aborting = nodes.limit({ timeout: abortMs });
        await Promise.allSettled(held.map(({ key, id }) => lanes.abort.call(key, id, aborting)));
      }
      for (const { index } of held) fail(index, error);
      break;
    }

    const committing = renumbering ?? nodes.limit(options);
    todo = await gather(held, async ({ key, index, id }) => {
      try {
        await lanes.commit.call(key, id, committing);
        outcomes[index] = { status: "fulfilled", value: id };
        return [];
      } catch (error) {
        return hasCode(error, "ABORTED") ? [{ key, index }] : fail(index, error);
      }
    });
    renumbering ??= nodes.limit(options);
    if (renumbering.deadline <= performance.now()) break;
  }
  return keys.map((_, index) => outcomes[index] ?? { status: "rejected", reason: neverCommitted() });
}

async function gather<T, U>(items: T[], each: (item: T) => Promise<U[]>): Promise<U[]> {
  return (await Promise.all(items.map(each))).flat();
}

const neverCommitted = (): SeqdError => timedOut(new SeqdError("ABORTED", "the hold ended before the write was committed; see the option hold"));

/** After a timeout or a cancellation the row may yet be stored, so its hold is left to expire. */
function mayStillLand(error: unknown, signal: AbortSignal | undefined): boolean {
  if (signal?.aborted) return true;
  return error instanceof Error && (["AbortError", "TimeoutError"].includes(error.name) || ("code" in error && error.code === "ETIMEDOUT"));
}
