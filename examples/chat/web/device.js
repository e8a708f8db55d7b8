// @ts-check
import { post } from "./api.js";
import { Outbox } from "./outbox.js";

/** @typedef {{uid: string, id: number, position: number, conversation: string, from: string, text: string, read: boolean}} Message */
/** @typedef {{conversation: string, count: number}} Unread */
/** @typedef {{reset: boolean, messages: Message[], cursor: number, more: boolean, unread: Unread[]}} Page */

/** One device's copy of a user's inbox. Let each async method finish before calling another. */
export class Device {
  /** This device has every message up to this ID. */
  cursor = 0;
  /** @type {Message[]} By rising position. */
  messages = [];
  /** @type {Unread[]} */
  unread = [];

  /**
   * Each tab has its own sessionStorage, and so is a device.
   * @param {string} user
   */
  constructor(user) {
    this.user = user;
    this.outbox = new Outbox(user);
    const saved = JSON.parse(sessionStorage.getItem(`chat:${user}`) ?? "{}");
    if (saved.outbox) {
      // The first release saved its outbox here, and messages with no position: fetch those again.
      for (const { to, text, uid } of saved.outbox) this.outbox.add(to, text, uid);
      this.#save();
    } else {
      Object.assign(this, saved);
    }
  }

  /** One write, so that the cursor is never saved without its messages. */
  #save() {
    const { cursor, messages, unread } = this;
    try {
      sessionStorage.setItem(`chat:${this.user}`, JSON.stringify({ cursor, messages, unread }));
    } catch {
      // The storage is full. After a reload, the device goes on from the last copy that fitted.
    }
  }

  async catchUp() {
    for (let more = true; more; ) {
      const page = /** @type {Page} */ (await post("sync", { user: this.user, cursor: this.cursor }));
      // A message that comes again was renumbered, and replaces its first copy.
      const arrived = new Set(page.messages.map((m) => m.uid));
      const kept = page.reset ? [] : this.messages.filter((m) => !arrived.has(m.uid));
      // Pages come in order of ID, which differs from one member to the next.
      this.messages = [...kept, ...page.messages].sort((a, b) => a.position - b.position);
      this.cursor = page.cursor;
      this.unread = page.unread;
      this.#save();
      more = page.more;
    }
  }

  /** Returns what the user has written and this device has yet to sync. */
  waiting() {
    return this.outbox.waiting((uid) => this.messages.some((m) => m.uid === uid));
  }

  /** @param {string} conversation */
  async markRead(conversation) {
    const seen = this.messages.filter((m) => m.conversation === conversation && !m.read).slice(0, 1000);
    if (seen.length === 0) return;
    await post("read", { user: this.user, uids: seen.map((m) => m.uid) });
    for (const m of seen) m.read = true;
    await this.catchUp(); // for the new counts
  }
}
