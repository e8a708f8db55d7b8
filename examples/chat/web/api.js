// @ts-check

/** The backend's answer to a request that would fail again. */
export class Refusal extends Error {}

/**
 * @param {string} call
 * @param {object} body
 * @returns {Promise<unknown>}
 */
export async function post(call, body) {
  const reply = await fetch(`/api/${call}`, { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(30_000) });
  if (reply.ok) return reply.json();
  throw new (reply.status < 500 ? Refusal : Error)(await reply.text());
}
