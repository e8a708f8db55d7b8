// @ts-check
import { post, Refusal } from "./api.js";

/** @typedef {{uid: string, to: string, text: string, at: number, refused?: string}} Queued */

/**
 * The messages that a user has written and the backend has yet to acknowledge. They are in
 * localStorage, so they outlive the tab, and any tab of that user sends them. Each has a key of its
 * own, so two tabs never overwrite each other's.
 */
export class Outbox {
  /** @type {Map<string, Queued>} Shown until this tab has synced them, which is after their acknowledgement. */
  #shown = new Map();

  /** @param {string} user */
  constructor(user) {
    this.user = user;
    this.prefix = `outbox:${user}:`;
  }

  /** @returns {Queued[]} */
  #stored() {
    return Object.entries(localStorage)
      .filter(([key]) => key.startsWith(this.prefix))
      .map(([, value]) => JSON.parse(value))
      .sort((a, b) => a.at - b.at);
  }

  /** @param {Queued} message */
  #store(message) {
    localStorage.setItem(this.prefix + message.uid, JSON.stringify(message));
  }

  /**
   * Queues a message under the identity that all its retries carry. Throws if the storage is full.
   * @param {string} to
   * @param {string} text
   * @param {string} uid
   */
  add(to, text, uid = crypto.randomUUID()) {
    const last = this.#stored().at(-1)?.at ?? 0;
    this.#store({ uid, to, text, at: Math.max(Date.now(), last + 1) });
  }

  /** @param {string} uid */
  remove(uid) {
    localStorage.removeItem(this.prefix + uid);
  }

  /**
   * Returns what to show below the messages that have arrived.
   * @param {(uid: string) => boolean} hasArrived
   */
  waiting(hasArrived) {
    for (const [uid, message] of this.#shown) {
      if (message.refused) this.#shown.delete(uid); // it may have been discarded
    }
    for (const message of this.#stored()) this.#shown.set(message.uid, message);
    for (const uid of this.#shown.keys()) {
      if (hasArrived(uid)) this.#shown.delete(uid);
    }
    return [...this.#shown.values()].sort((a, b) => a.at - b.at);
  }

  /**
   * Sends one message at a time, which keeps their order. The lock spares the backend a copy from
   * each tab. One that comes all the same is stored once, by its uid.
   */
  async flush() {
    const next = () => this.#stored().find((m) => !m.refused);
    await navigator.locks.request(this.prefix, async () => {
      for (let message = next(); message; message = next()) {
        try {
          await post("send", { uid: message.uid, from: this.user, to: message.to, text: message.text });
          this.remove(message.uid);
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          this.#store({ ...message, refused: error.message });
        }
      }
    });
  }
}
