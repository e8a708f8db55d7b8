// @ts-check
import { Device } from "./device.js";
import { Job } from "./job.js";
import { listen } from "./push.js";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const input = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * All that users wrote enters the page here or by textContent, so it is never parsed as HTML.
 * @param {string} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
function element(tag, className, ...children) {
  const e = document.createElement(tag);
  e.className = className;
  e.append(...children);
  return e;
}

/**
 * A long name is cut short, so its tooltip has all of it.
 * @param {HTMLElement} e
 * @param {string} name
 */
function named(e, name) {
  e.textContent = e.title = name;
  return e;
}

/**
 * Leaves in place the items that have not changed. That keeps the selection and the focus, and lets the
 * browser hold the view still when a message arrives above it.
 * @param {HTMLElement} list
 * @param {HTMLElement[]} items
 */
function fill(list, items) {
  const wanted = new Map(items.map((item) => [item.id, item]));
  for (const child of [...list.children]) {
    if (!child.isEqualNode(wanted.get(child.id) ?? null)) child.remove();
  }
  let next = list.firstElementChild;
  for (const item of items) {
    if (item.id === next?.id) next = next.nextElementSibling;
    else list.insertBefore(document.getElementById(item.id) ?? item, next);
  }
}

/** @param {Device} device */
function run(device) {
  let open = "";
  /** @type {Map<string, string>} What was left in the text box of each other conversation. */
  const drafts = new Map();
  let session = new AbortController();
  const online = input("online");
  const text = input("text");
  const list = byId("messages");

  const atEnd = () => list.scrollHeight - list.scrollTop - list.clientHeight < 20;
  const toEnd = () => (list.scrollTop = list.scrollHeight);
  /** @param {string} name */
  const unread = (name) => device.unread.find((u) => u.conversation === name)?.count ?? 0;
  const conversations = () =>
    new Set([...device.messages.map((m) => m.conversation), ...device.waiting().map((m) => m.to), ...drafts.keys()]);

  /** @param {() => Promise<void>} work */
  const whileOnline = (work) => new Job(async () => (online.checked ? work() : undefined), render);
  const sending = whileOnline(() => device.outbox.flush());
  const syncing = whileOnline(async () => {
    await device.catchUp();
    render();
    if (!document.hidden && atEnd()) await device.markRead(open);
  });
  const listening = whileOnline(() => listen(device.user, woken, session.signal));

  function woken() {
    listening.problem = "";
    syncing.wake();
  }

  /** @param {string} name */
  function tab(name) {
    const button = element("button", name === open ? "open" : "", named(element("span", "name"), name));
    if (unread(name)) button.append(element("span", "unread", String(unread(name))));
    button.id = `conversation-${name}`;
    button.dataset.conversation = name;
    button.onclick = () => show(name);
    return button;
  }

  /**
   * @param {{uid: string, from: string, text: string}} message
   * @param {string} note
   */
  function bubble({ uid, from, text }, note) {
    const about = element("div", "about", named(element("b", "from"), from), element("small", "note", note));
    const item = element("li", from === device.user ? "mine" : "", about, element("p", "text", text));
    item.id = `message-${uid}`;
    return item;
  }

  /** @param {import("./outbox.js").Queued} message */
  function queuedBubble(message) {
    const item = bubble({ ...message, from: device.user }, message.refused ?? "waiting");
    item.classList.add("draft");
    if (message.refused) {
      item.appendChild(element("button", "discard", "Discard")).onclick = () => {
        device.outbox.remove(message.uid);
        render();
      };
    }
    return item;
  }

  function render() {
    const following = atEnd();
    const problem = syncing.problem || sending.problem || listening.problem;
    const state = problem ? `retrying: ${problem}` : `cursor ${device.cursor}`;
    named(byId("status"), online.checked ? state : "offline");
    named(byId("title"), open || "Open a conversation");
    byId("compose").hidden = !open;
    fill(byId("conversations"), [...conversations().add(open)].filter(Boolean).sort().map(tab));
    fill(list, [
      ...device.messages.filter((m) => m.conversation === open).map((m) => bubble(m, `inbox ID ${m.id}`)),
      ...device.waiting().filter((m) => m.to === open).map(queuedBubble),
    ]);
    if (following) toEnd();
    byId("newer").hidden = following || !unread(open);
  }

  /** @param {string} name */
  function show(name) {
    if (text.value) drafts.set(open, text.value);
    open = name;
    text.value = drafts.get(open) ?? "";
    drafts.delete(open);
    list.replaceChildren(); // so that it opens at its end
    render();
    byId(`conversation-${open}`).scrollIntoView({ block: "nearest", inline: "nearest" });
    text.focus();
    syncing.wake();
  }

  /**
   * Queues a message, and says whether that worked.
   * @param {string} to
   * @param {string} message
   */
  function write(to, message) {
    try {
      device.outbox.add(to, message);
    } catch {
      alert("This browser's storage is full, so the message was not queued.");
      return false;
    }
    render();
    toEnd();
    sending.wake();
    return true;
  }

  function connect() {
    session.abort();
    session = new AbortController();
    render();
    for (const job of [sending, syncing, listening]) job.wake();
  }

  byId("start").onsubmit = (event) => {
    event.preventDefault();
    const name = input("to").value;
    input("to").value = "";
    if (name.startsWith("#") && !conversations().has(name)) write(name, "joined the room");
    show(name);
  };
  byId("compose").onsubmit = (event) => {
    event.preventDefault();
    const queued = write(open, text.value);
    if (queued) text.value = "";
  };
  byId("newer").onclick = toEnd;
  // What has come into view is marked as read.
  list.onscroll = document.onvisibilitychange = () => {
    if (atEnd() && unread(open)) syncing.wake();
  };
  // Another tab has changed the outbox, and may close before it has sent it.
  window.onstorage = () => {
    render();
    sending.wake();
  };
  online.onchange = connect;
  connect();
}

const user = new URLSearchParams(location.search).get("user");
byId(user ? "chat" : "login").hidden = false;
if (user) {
  document.title = user;
  named(byId("me"), user);
  run(new Device(user));
}
